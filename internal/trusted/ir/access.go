package ir

import (
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Update describes an atomic read-modify-write.
type Update struct {
	Success, Failure kernel.Ordering
	Scope            kernel.Scope
	// Change gives the condition under which it stores, and what it stores.
	Change func(old *term.Term) (condition, stored *term.Term)
}

// Update emits one, and returns the old value.
func (b *Builder) Update(ty term.Type, at kernel.Address, u Update) *term.Term {
	old := b.Temporary(kernel.Local{Type: ty})
	condition, stored := u.Change(term.Var(old))
	b.Emit(kernel.Update{
		Target: old, Address: at, Success: u.Success, Failure: u.Failure, Scope: u.Scope,
		Condition: b.Simplify(condition), Value: b.Simplify(stored),
	})
	return term.Var(old)
}

func (b *Builder) noteAccess(instruction kernel.Instruction) {
	switch in := instruction.(type) {
	case kernel.Load:
		b.noteStride(in.Address, b.Kernel.Type(in.Target))
	case kernel.Store:
		b.noteWrite(in.Address, in.Type)
	case kernel.Update:
		b.noteWrite(in.Address, b.Kernel.Type(in.Target))
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Fence, kernel.Meet:
	}
}

func (b *Builder) noteWrite(at kernel.Address, ty term.Type) {
	b.noteStride(at, ty)
	for _, option := range b.OptionsOf(at.Allocation) {
		b.Written[option] = true
	}
}

// noteStride lets reports count shared memory, which has no type, in the elements that are accessed.
func (b *Builder) noteStride(at kernel.Address, ty term.Type) {
	for _, option := range b.OptionsOf(at.Allocation) {
		if number, _ := option.Small(); b.IsIn(option, kernel.Shared) && b.Kernel.Allocations[number-1].Stride == 1 && ty != term.U128 {
			b.Kernel.Allocations[number-1].Stride = ty.Size()
		}
	}
}

// IsIn reports whether a number names an allocation of a space.
func (b *Builder) IsIn(allocation *term.Term, space kernel.Space) bool {
	number, _ := allocation.Small()
	return number > 0 && b.Kernel.Allocations[number-1].Space == space
}

// Extent is the size of an allocation. It looks only at those that the number can name, since more may be added later.
func (b *Builder) Extent(allocation *term.Term) *term.Term {
	return b.byAllocation(allocation, b.Kernel.Extent)
}

// Base is the address of an allocation, likewise.
func (b *Builder) Base(allocation *term.Term) *term.Term {
	return b.byAllocation(allocation, b.Kernel.Base)
}

func (b *Builder) byAllocation(allocation *term.Term, property func(*term.Term) *term.Term) *term.Term {
	known := b.OptionsOf(allocation)
	result := property(known[0])
	for _, option := range known[1:] {
		result = term.If(term.Equal(allocation, option), property(option), result)
	}
	return result
}
