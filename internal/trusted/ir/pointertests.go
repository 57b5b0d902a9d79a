package ir

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// By default a pointer among the parameters is aligned, not null, and apart from the others. A
// kernel that tests one of these expects either answer, so the test lifts that default.

// TestKind says what a kernel asks about its pointers.
type TestKind uint8

// The tests.
const (
	NullTest TestKind = iota
	AlignmentTest
	EqualityTest
	// OrderTest is an ordering or a subtraction, or any other question about how two buffers overlap.
	OrderTest
)

// pointerTest names buffers. A test of one buffer names it twice.
type pointerTest struct {
	kind          TestKind
	first, second string
}

// unaskedTest is a test that a front end or a library makes, and the user's code does not. All of a
// helper in another file has one span, so only the kind that is made there is ignored.
type unaskedTest struct {
	span kernel.Span
	kind TestKind
}

// IgnoreTests marks those of a kind at the current place as none of the user's.
func (b *Builder) IgnoreTests(kind TestKind) { b.unasked[unaskedTest{b.Span, kind}] = true }

// pointerTests never changes, so that passes can compare its address. Nil has no tests.
type pointerTests struct{ all []pointerTest }

func (t *pointerTests) list() []pointerTest {
	if t == nil {
		return nil
	}
	return t.all
}

func (t *pointerTests) has(kind TestKind, a, p *Buffer) bool {
	return slices.Contains(t.list(), pointerTest{kind, a.Name, p.Name}) || slices.Contains(t.list(), pointerTest{kind, p.Name, a.Name})
}

func (b *Builder) noteTest(kind TestKind, a, p *Buffer) {
	switch {
	case a.IsStatic != p.IsStatic:
		b.Unsupported("comparing the addresses of `%s` and `%s`, a parameter and a static,", a.Name, p.Name)
	case a.IsStatic, kind == NullTest && !a.AdmitsNull, kind == AlignmentTest && !a.IsRaw, b.Seen.tests.has(kind, a, p):
	default:
		b.Seen.tests = &pointerTests{append(slices.Clip(b.Seen.tests.list()), pointerTest{kind, a.Name, p.Name})}
	}
}

// NoteRelated notes a test between the buffers in two sets of allocations, unless the sets are the same.
func (b *Builder) NoteRelated(kind TestKind, ours, theirs Options) {
	if slices.Equal(ours, theirs) {
		return
	}
	for _, a := range b.BuffersIn(ours) {
		for _, p := range b.BuffersIn(theirs) {
			if a.Allocation != p.Allocation {
				b.noteTest(kind, a, p)
			}
		}
	}
}

// BuffersIn lists the buffers that lie in some allocations.
func (b *Builder) BuffersIn(allocations Options) []*Buffer {
	return slices.DeleteFunc(slices.Clone(b.Buffers), func(p *Buffer) bool { return !slices.Contains(allocations, term.Int(p.Allocation)) })
}

// NoteTests finds the tests of the tidied kernel and of its contract.
func (b *Builder) NoteTests(written *contract.Translation, checks AddressChecks) {
	var clauses []*term.Term
	collect := func(t *term.Term) *term.Term { clauses = append(clauses, t); return t }
	for _, clause := range written.Requires {
		collect(clause.Body)
	}
	for _, p := range written.Ensures {
		p.Claim.Rewrite(collect)
	}
	for _, o := range written.Overlaps {
		kind := OrderTest
		if o.OnlyEqual {
			kind = EqualityTest
		}
		b.NoteRelated(kind, Options{term.Int(o.First)}, Options{term.Int(o.Second)})
	}
	b.findPointerTests(clauses, checks)
}

// MayBeNull reports whether the code or the contract tests a buffer for null.
func (b *Builder) MayBeNull(p *Buffer) bool { return b.Lifted.tests.has(NullTest, p, p) }

// IsNullBuffer says that a pointer is one of the chosen buffers, and that the launch passes null for it.
func (b *Builder) IsNullBuffer(allocation, offset *term.Term, chosen func(*Buffer) bool) *term.Term {
	null := term.Zero
	for _, option := range b.OptionsOf(allocation) {
		buffers := b.BuffersIn(Options{option})
		if !slices.ContainsFunc(buffers, chosen) {
			continue
		}
		address := b.Kernel.Base(option)
		if len(buffers) > 1 {
			address = term.Add(address, offset)
		}
		null = term.Or(null, term.And(term.Equal(allocation, option), term.Equal(address, term.Zero)))
	}
	return b.Simplify(null)
}

// placement is the input that says where an allocation lies.
func (b *Builder) placement(allocation int) (input *term.Term) {
	b.Kernel.Allocations[allocation-1].Base.Walk(func(part *term.Term) {
		if part.Kind == term.KindInput {
			input = part
		}
	})
	return input
}

// place adds the input that says where a buffer lies, in units of its alignment.
func (b *Builder) place(p *Buffer, name string, least, most *term.Term) *term.Term {
	if b.MayBeNull(p) {
		least = term.Zero
	}
	p.Position = b.BoundedInput(kernel.Input{Name: name, Type: term.U64, Role: kernel.Placement}, least, most)
	if b.MayBeNull(p) {
		b.Given(term.Implies(term.Equal(p.Position, term.Zero), term.Equal(p.Length, term.Zero)), p.Name+" has length 0 if it is null")
	}
	if b.Lifted.tests.has(AlignmentTest, p, p) {
		return p.Position
	}
	return b.Simplify(term.Mul(term.Int(p.Align), p.Position))
}

// ListTests says in the report which defaults do not hold of a buffer.
func (b *Builder) ListTests(p *Buffer) {
	if b.MayBeNull(p) {
		b.Assume("%s may be null instead, and then has length 0", p.Name)
	}
	if b.Lifted.tests.has(AlignmentTest, p, p) {
		b.Assume("%s may be misaligned instead", p.Name)
	}
}
