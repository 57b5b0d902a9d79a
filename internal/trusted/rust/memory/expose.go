package memory

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Expose converts a pointer to a number that may be converted back. The options of l.exposed list
// the allocations for which that has happened on some path.
func (mem *Model) Expose(p values.Pointer) *term.Term {
	address := mem.address(p)
	mem.NotePun(p.Allocation, "a number")
	mem.Join(mem.State, ir.State{mem.exposed: mem.OptionsOf(p.Allocation)})
	mem.Aliases.Expose(p.Tagged())
	if !slices.Equal(mem.OptionsOf(p.Access), ir.Options{values.Writable}) {
		mem.Join(mem.State, ir.State{mem.exposedReadOnly: mem.OptionsOf(p.Allocation)})
	}
	return address
}

// FromExposed makes a pointer into the exposed allocation that holds an address.
func (mem *Model) FromExposed(address *term.Term) values.Pointer {
	if address == term.Zero {
		return values.WithoutProvenance(address)
	}
	candidates := slices.DeleteFunc(slices.Clone(mem.State[mem.exposed]), func(option *term.Term) bool { return option == term.Zero })
	if len(candidates) == 0 {
		mem.Unsupported("a pointer made from a number that was never a pointer")
	}
	if mem.found.pointersWrap = true; len(candidates) > 1 {
		mem.IgnoreTests(ir.OrderTest)
	}
	allocation := candidates[0]
	for _, other := range candidates[1:] {
		allocation = term.If(spans(term.Sub(address, mem.Base(other)), term.Zero, mem.Extent(other)), other, allocation)
	}
	allocation = mem.Hold(values.AllocationKind, allocation)
	access := values.Writable
	for _, other := range mem.State[mem.exposedReadOnly] {
		access = term.If(term.Equal(allocation, other), values.Doubtful, access)
	}
	return values.Pointer{Allocation: allocation, Offset: mem.Wrap(term.I64, term.Sub(address, mem.Base(allocation))), Access: mem.Hold(values.AccessKind, access), Tag: mem.Aliases.ExposedTag()}
}
