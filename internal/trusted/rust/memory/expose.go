package memory

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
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
	} else if slices.ContainsFunc(candidates, func(option *term.Term) bool { return option.Value.Sign() < 0 }) {
		mem.Unsupported("a pointer made from a number that may be the address of a local, a constant or a function")
	}
	if mem.found.pointersWrap = true; len(candidates) > 1 {
		mem.IgnoreTests(ir.OrderTest)
	}
	return mem.among(candidates, address, term.Zero)
}

// among makes a pointer into the allocation that holds size bytes from an address.
func (mem *Model) among(candidates ir.Options, address, size *term.Term) values.Pointer {
	allocation := candidates[0]
	for _, other := range candidates[1:] {
		allocation = term.If(spans(term.Sub(address, mem.Base(other)), size, mem.Extent(other)), other, allocation)
	}
	allocation = mem.Hold(values.AllocationKind, allocation)
	access := values.Writable
	for _, other := range mem.State[mem.exposedReadOnly] {
		access = term.If(term.Equal(allocation, other), values.Doubtful, access)
	}
	return values.Pointer{Allocation: allocation, Offset: mem.Wrap(term.I64, term.Sub(address, mem.Base(allocation))), Access: mem.Hold(values.AccessKind, access), Tag: mem.Aliases.ExposedTag()}
}

// The shared space is a window into the generic one. Where it lies, no kernel can rely on; a generic
// address that is cut to 32 bits is outside it.
const (
	windowStart = 1<<40 + windowBytes
	windowBytes = 1 << 24
)

// ExposeInWindow is [Model.Expose] for an address of the shared space.
func (mem *Model) ExposeInWindow(p values.Pointer) *term.Term {
	mem.placeInWindow(mem.OptionsOf(p.Allocation))
	return term.Sub(mem.Expose(p), term.Int(windowStart))
}

func (mem *Model) placeInWindow(allocations ir.Options) {
	for _, allocation := range allocations {
		if number, _ := allocation.Small(); mem.IsIn(allocation, kernel.Shared) && !mem.inWindow[number] {
			a := mem.Kernel.Allocations[number-1]
			mem.inWindow[number] = true
			mem.Given(spans(term.Sub(a.Base, term.Int(windowStart)), a.Extent, term.Int(windowBytes)), a.Name+" lies within the shared space")
		}
	}
}

// FromWindow is [Model.FromExposed] for an address of the shared space. It is kept if the code goes on to compute with it.
func (mem *Model) FromWindow(address *term.Term, kept bool) values.Pointer {
	candidates := lists.Filter(mem.State[mem.exposed], func(option *term.Term) bool { return mem.IsIn(option, kernel.Shared) })
	if len(candidates) == 0 {
		mem.Unsupported("an address of the shared space that no shared memory has given")
	}
	mem.placeInWindow(candidates)
	mem.found.pointersWrap = mem.found.pointersWrap || kept
	return mem.among(candidates, term.Add(address, term.Int(windowStart)), term.Int(1))
}
