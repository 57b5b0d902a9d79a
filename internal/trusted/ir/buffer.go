package ir

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Buffer is a pointer among the parameters and their fields, to Length elements of Stride bytes.
type Buffer struct {
	Name          string
	Stride, Align int
	Length        *term.Term
	// IsRaw is set unless the type promises alignment, and AdmitsNull unless it rules out null.
	IsRaw, AdmitsNull bool
	// IsStatic marks what stands for a static in an [addressFlow].
	IsStatic bool
	// These are set once all buffers are known, since some may share an allocation.
	Allocation       int
	Offset, Position *term.Term
}

// NewLength adds the input that counts a buffer's elements.
func (b *Builder) NewLength(name string, stride int) *term.Term {
	most := term.Greatest(term.U64)
	if stride > 0 {
		most = term.Div(term.Greatest(term.I64), term.Int(stride))
	}
	return b.BoundedInput(kernel.Input{Name: name + ".len()", Type: term.U64, Role: kernel.Length}, term.Zero, most)
}

// BufferNamed takes a name as a contract writes it, and returns nil if no buffer has it.
func (b *Builder) BufferNamed(name string) *Buffer {
	plain := strings.NewReplacer("r#", "").Replace
	index := slices.IndexFunc(b.Buffers, func(p *Buffer) bool { return plain(p.Name) == plain(name) })
	if index < 0 {
		return nil
	}
	return b.Buffers[index]
}

// aliasGroup is the buffers that share an allocation.
type aliasGroup struct {
	buffers []*Buffer
	// anywhere is set if they may overlap in part. Otherwise any two are equal or apart.
	anywhere bool
}

// aliasGroups puts the buffers that `may_alias` or a test joins in one group.
func (b *Builder) aliasGroups(mayAlias []contract.Alias) []aliasGroup {
	leader, anywhere := map[*Buffer]*Buffer{}, map[*Buffer]bool{}
	for _, p := range b.Buffers {
		leader[p] = p
	}
	join := func(first, second string, inPart bool) {
		kept, replaced := leader[b.BufferNamed(first)], leader[b.BufferNamed(second)]
		anywhere[kept] = inPart || anywhere[kept] || anywhere[replaced]
		for _, p := range b.Buffers {
			if leader[p] == replaced {
				leader[p] = kept
			}
		}
	}
	for _, alias := range mayAlias {
		for _, name := range []string{alias.First, alias.Second} {
			if b.BufferNamed(name) == nil {
				b.Check(&contract.Error{Span: alias.Span, Message: fmt.Sprintf("`%s` is no pointer, reference or slice among the parameters", name)})
			}
		}
		join(alias.First, alias.Second, true)
	}
	// Tests are found in no fixed order, which must not decide the order of the allocations.
	for i, a := range b.Buffers {
		for _, p := range b.Buffers[i+1:] {
			if ordered := b.Lifted.tests.has(OrderTest, a, p); ordered || b.Lifted.tests.has(EqualityTest, a, p) {
				join(a.Name, p.Name, ordered)
			}
		}
	}
	var groups []aliasGroup
	for _, p := range b.Buffers {
		if leader[p] == p {
			groups = append(groups, aliasGroup{slices.DeleteFunc(slices.Clone(b.Buffers), func(other *Buffer) bool { return leader[other] != p }), anywhere[p]})
		}
	}
	return groups
}

// PlaceBuffers gives each buffer its allocation, which it shares with those that may overlap it.
func (b *Builder) PlaceBuffers(mayAlias []contract.Alias) {
	var separate []string
	for _, group := range b.aliasGroups(mayAlias) {
		if len(group.buffers) > 1 {
			b.placeTogether(group)
			continue
		}
		b.placeAlone(group.buffers[0])
		separate = append(separate, group.buffers[0].Name)
	}
	switch len(separate) {
	case 0:
	case 1:
		b.Assume("%s starts its own initialised, aligned allocation", separate[0])
	default:
		b.Assume("%s each start their own initialised, aligned allocation, so they do not overlap", Listed(separate))
	}
}

func (p *Buffer) bytes() *term.Term { return term.Mul(term.Int(p.Stride), p.Length) }

func (b *Builder) placeAlone(p *Buffer) {
	base := b.place(p, "address of "+p.Name, term.One, term.Greatest(term.U64))
	p.Allocation, p.Offset = b.AllocateAt(kernel.Allocation{Extent: b.Simplify(p.bytes()), Name: p.Name, Stride: p.Stride}, base), term.Zero
}

// placeTogether lets each buffer start anywhere in one allocation.
func (b *Builder) placeTogether(group aliasGroup) {
	var names []string
	mostAligned := 1
	for _, p := range group.buffers {
		names, mostAligned = append(names, p.Name), max(mostAligned, p.Align)
	}
	name := strings.Join(names, "/")
	extent := b.BoundedInput(kernel.Input{Name: "size of " + name, Type: term.U64, Role: kernel.Length}, term.Zero, term.Greatest(term.I64))
	allocation := b.Allocate(kernel.Allocation{Extent: extent, Name: name, Stride: group.buffers[0].Stride}, mostAligned)
	end := func(p *Buffer) *term.Term { return term.Add(p.Offset, p.bytes()) }
	for i, p := range group.buffers {
		within := p.Name + " lies within its allocation"
		p.Allocation, p.Offset = allocation, b.place(p, "position of "+p.Name, term.Zero, term.Greatest(term.I64))
		if b.MayBeNull(p) { // its position counts from null, which lies before the allocation
			p.Offset = term.Sub(p.Offset, b.Base(term.Int(allocation)))
			b.Given(term.Or(term.Equal(p.Position, term.Zero), term.AtMost(term.Zero, p.Offset)), within)
		}
		b.Given(term.AtMost(end(p), extent), within)
		for _, a := range group.buffers[:i] {
			if !group.anywhere {
				b.Given(term.Any(term.Equal(a.Offset, p.Offset), term.AtMost(end(a), p.Offset), term.AtMost(end(p), a.Offset)), a.Name+" and "+p.Name+" are equal or do not overlap")
			}
		}
	}
	if group.anywhere {
		b.Assume("%s point anywhere into one initialised allocation, and are aligned", Listed(names))
	} else {
		b.Assume("%s are equal or do not overlap, and are initialised and aligned", Listed(names))
	}
}
