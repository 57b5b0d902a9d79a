package lower

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// By default a pointer among the parameters is aligned, not null, and apart from the others. A
// kernel that tests one of these expects either answer, so the test lifts that default.

type testKind uint8

const (
	nullTest testKind = iota
	alignmentTest
	equalityTest
	// orderTest is an ordering or a subtraction, or any other question about how two buffers overlap.
	orderTest
)

// pointerTest names buffers. A test of one buffer names it twice.
type pointerTest struct {
	kind          testKind
	first, second string
}

// unaskedTest is a test that the lowering or core makes, and the user's code does not. All of a
// helper in another file has one span, so only the kind that is made there is ignored.
type unaskedTest struct {
	span kernel.Span
	kind testKind
}

func (l *lowering) ignoreTests(kind testKind) { l.unasked[unaskedTest{l.span, kind}] = true }

// pointerTests never changes, so that passes can compare its address. Nil has no tests.
type pointerTests struct{ all []pointerTest }

func (t *pointerTests) list() []pointerTest {
	if t == nil {
		return nil
	}
	return t.all
}

func (t *pointerTests) has(kind testKind, a, b *buffer) bool {
	return slices.Contains(t.list(), pointerTest{kind, a.name, b.name}) || slices.Contains(t.list(), pointerTest{kind, b.name, a.name})
}

func (l *lowering) noteTest(kind testKind, a, b *buffer) {
	switch {
	case a.isStatic != b.isStatic:
		l.unsupported("comparing the addresses of `%s` and `%s`, a parameter and a static,", a.name, b.name)
	case a.isStatic, kind == nullTest && !a.admitsNull, kind == alignmentTest && !a.isRaw, l.found.tests.has(kind, a, b):
	default:
		l.found.tests = &pointerTests{append(slices.Clip(l.found.tests.list()), pointerTest{kind, a.name, b.name})}
	}
}

// noteRelated notes a test between the buffers in two sets of allocations, unless the sets are the same.
func (l *lowering) noteRelated(kind testKind, ours, theirs options) {
	if slices.Equal(ours, theirs) {
		return
	}
	for _, a := range l.buffersIn(ours) {
		for _, b := range l.buffersIn(theirs) {
			if a.allocation != b.allocation {
				l.noteTest(kind, a, b)
			}
		}
	}
}

func (l *lowering) buffersIn(allocations options) []*buffer {
	return slices.DeleteFunc(slices.Clone(l.buffers), func(b *buffer) bool { return !slices.Contains(allocations, term.Int(b.allocation)) })
}

// noteTests finds the tests of the tidied kernel and of its contract.
func (l *lowering) noteTests(written *contract.Translation, checks addressChecks) {
	var clauses []*term.Term
	collect := func(t *term.Term) *term.Term { clauses = append(clauses, t); return t }
	for _, clause := range written.Requires {
		collect(clause.Body)
	}
	for _, p := range written.Ensures {
		p.Claim.Rewrite(collect)
	}
	for _, o := range written.Overlaps {
		kind := orderTest
		if o.OnlyEqual {
			kind = equalityTest
		}
		l.noteRelated(kind, options{term.Int(o.First)}, options{term.Int(o.Second)})
	}
	l.findPointerTests(clauses, checks)
}

func (l *lowering) mayBeNull(b *buffer) bool { return l.known.tests.has(nullTest, b, b) }

// isNullBuffer says that a pointer is one of the chosen buffers, and that the launch passes null for it.
func (l *lowering) isNullBuffer(p pointer, chosen func(*buffer) bool) *term.Term {
	null := term.Zero
	for _, option := range l.optionsOf(p.allocation) {
		buffers := l.buffersIn(options{option})
		if !slices.ContainsFunc(buffers, chosen) {
			continue
		}
		address := l.kernel.Base(option)
		if len(buffers) > 1 {
			address = term.Add(address, p.offset)
		}
		null = term.Or(null, term.And(term.Equal(p.allocation, option), term.Equal(address, term.Zero)))
	}
	return l.simplify(null)
}

// testNull is [lowering.isNull] for the kernel's own question. It stays in the code, where
// [lowering.findPointerTests] finds it unless the answer is dropped.
func (l *lowering) testNull(p pointer) *term.Term {
	untested := func(b *buffer) bool { return b.admitsNull && !l.mayBeNull(b) }
	return l.simplify(term.Or(l.isNull(p), l.isNullBuffer(p, untested)))
}

// placement is the input that says where an allocation lies.
func (l *lowering) placement(allocation int) (input *term.Term) {
	l.kernel.Allocations[allocation-1].Base.Walk(func(part *term.Term) {
		if part.Kind == term.KindInput {
			input = part
		}
	})
	return input
}

// place adds the input that says where a buffer lies, in units of its alignment.
func (l *lowering) place(b *buffer, name string, least, most *term.Term) *term.Term {
	if l.mayBeNull(b) {
		least = term.Zero
	}
	b.position = l.boundedInput(kernel.Input{Name: name, Type: term.U64, Role: kernel.Placement}, least, most)
	if l.mayBeNull(b) {
		l.given(term.Implies(term.Equal(b.position, term.Zero), term.Equal(b.length, term.Zero)), b.name+" has length 0 if it is null")
	}
	if l.known.tests.has(alignmentTest, b, b) {
		return b.position
	}
	return l.simplify(term.Mul(term.Int(b.align), b.position))
}

// listTests says in the report which defaults do not hold of a buffer.
func (l *lowering) listTests(b *buffer) {
	if l.mayBeNull(b) {
		l.assume("%s may be null instead, and then has length 0", b.name)
	}
	if l.known.tests.has(alignmentTest, b, b) {
		l.assume("%s may be misaligned instead", b.name)
	}
}
