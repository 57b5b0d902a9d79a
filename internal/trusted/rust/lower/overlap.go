package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// aliasGroup is the buffers that share an allocation.
type aliasGroup struct {
	buffers []*buffer
	// anywhere is set if they may overlap in part. Otherwise any two are equal or apart.
	anywhere bool
}

// aliasGroups puts the buffers that `may_alias` or a test joins in one group.
func (l *lowering) aliasGroups() []aliasGroup {
	leader, anywhere := map[*buffer]*buffer{}, map[*buffer]bool{}
	for _, b := range l.buffers {
		leader[b] = b
	}
	join := func(first, second string, inPart bool) {
		kept, replaced := leader[l.bufferNamed(first)], leader[l.bufferNamed(second)]
		anywhere[kept] = inPart || anywhere[kept] || anywhere[replaced]
		for _, b := range l.buffers {
			if leader[b] == replaced {
				leader[b] = kept
			}
		}
	}
	for _, alias := range l.entry.Contract.MayAlias {
		for _, name := range []string{alias.First, alias.Second} {
			if l.bufferNamed(name) == nil {
				l.check(&contract.Error{Span: alias.Span, Message: fmt.Sprintf("`%s` is no pointer, reference or slice among the parameters", name)})
			}
		}
		join(alias.First, alias.Second, true)
	}
	// Tests are found in no fixed order, which must not decide the order of the allocations.
	for i, a := range l.buffers {
		for _, b := range l.buffers[i+1:] {
			if ordered := l.known.tests.has(orderTest, a, b); ordered || l.known.tests.has(equalityTest, a, b) {
				join(a.name, b.name, ordered)
			}
		}
	}
	var groups []aliasGroup
	for _, b := range l.buffers {
		if leader[b] == b {
			groups = append(groups, aliasGroup{slices.DeleteFunc(slices.Clone(l.buffers), func(other *buffer) bool { return leader[other] != b }), anywhere[b]})
		}
	}
	return groups
}

func (l *lowering) placeBuffers() {
	for _, b := range l.buffers {
		_, b.align = l.sizeOf(b.element)
	}
	var separate []string
	for _, group := range l.aliasGroups() {
		if len(group.buffers) > 1 {
			l.placeTogether(group)
			continue
		}
		l.placeAlone(group.buffers[0])
		separate = append(separate, group.buffers[0].name)
	}
	switch len(separate) {
	case 0:
	case 1:
		l.assume("%s starts its own initialised, aligned allocation", separate[0])
	default:
		l.assume("%s each start their own initialised, aligned allocation, so they do not overlap", listed(separate))
	}
	for _, b := range l.buffers {
		l.listTests(b)
		if l.holdsOnlyBools(term.Int(b.allocation)) {
			l.assumeValid("each element of "+b.name, boolType)
		} else {
			l.assumeValidElements(b.allocation, b.offset, b.length, b.element, b.name)
		}
	}
}

func (l *lowering) bytesOf(b *buffer) *term.Term {
	size, _ := l.sizeOf(b.element)
	return term.Mul(term.Int(size), b.length)
}

func (l *lowering) placeAlone(b *buffer) {
	stride, _ := l.sizeOf(b.element)
	base := l.place(b, "address of "+b.name, term.One, greatest(term.U64))
	b.allocation, b.offset = l.allocateAt(kernel.Allocation{Extent: l.simplify(l.bytesOf(b)), Name: b.name, Stride: stride}, base), term.Zero
	l.keepValid(b.allocation, b.element)
	l.noteDeclared(term.Int(b.allocation), l.strip(b.element).element.String())
}

// placeTogether lets each buffer start anywhere in one allocation.
func (l *lowering) placeTogether(group aliasGroup) {
	var names []string
	mostAligned := 1
	for _, b := range group.buffers {
		names, mostAligned = append(names, b.name), max(mostAligned, b.align)
	}
	name := strings.Join(names, "/")
	stride, _ := l.sizeOf(group.buffers[0].element)
	extent := l.boundedInput(kernel.Input{Name: "size of " + name, Type: term.U64, Role: kernel.Length}, term.Zero, greatest(term.I64))
	allocation := l.allocate(kernel.Allocation{Extent: extent, Name: name, Stride: stride}, mostAligned)
	end := func(b *buffer) *term.Term { return term.Add(b.offset, l.bytesOf(b)) }
	for i, b := range group.buffers {
		within := b.name + " lies within its allocation"
		b.allocation, b.offset = allocation, l.place(b, "position of "+b.name, term.Zero, greatest(term.I64))
		if l.mayBeNull(b) { // its position counts from null, which lies before the allocation
			b.offset = term.Sub(b.offset, l.base(term.Int(allocation)))
			l.given(term.Or(term.Equal(b.position, term.Zero), term.AtMost(term.Zero, b.offset)), within)
		}
		l.noteDeclared(term.Int(allocation), l.strip(b.element).element.String())
		l.given(term.AtMost(end(b), extent), within)
		for _, a := range group.buffers[:i] {
			if !group.anywhere {
				l.given(term.Any(term.Equal(a.offset, b.offset), term.AtMost(end(a), b.offset), term.AtMost(end(b), a.offset)), a.name+" and "+b.name+" are equal or do not overlap")
			}
		}
	}
	if group.anywhere {
		l.assume("%s point anywhere into one initialised allocation, and are aligned", listed(names))
	} else {
		l.assume("%s are equal or do not overlap, and are initialised and aligned", listed(names))
	}
}
