package memory

import (
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

func (mem *Model) atomicType(t *mir.Type) term.Type {
	if !types.IsScalar(t) {
		mem.Unsupported("an atomic `%s`", t)
	}
	return mem.ScalarType(t)
}

// refuseLocal stops at an atomic access to a thread's stack. PTX defines none there, and rustc emits
// them all the same unless it can keep the variable in a register.
func (mem *Model) refuseLocal(p Place) {
	if p.inVariable() {
		mem.Unsupported("an atomic operation on a local or a constant, which PTX does not define,")
	}
}

func (mem *Model) LoadWith(p Place, mode kernel.Mode) values.Value {
	if p.inVariable() && !mode.Atomic {
		return mem.LoadPlace(p)
	}
	mem.refuseLocal(p)
	return mem.Scalar(p.Type, mem.loadScalar(mem.atomicType(p.Type), mem.addressAt(p, 0, mem.atomicType(p.Type)), mode))
}

func (mem *Model) StoreWith(p Place, mode kernel.Mode, v values.Value) values.Value {
	if p.inVariable() && !mode.Atomic {
		return mem.StorePlace(p, v)
	}
	mem.refuseLocal(p)
	mem.requireWritable(p.access, mode.Atomic)
	mem.Emit(kernel.Store{Type: mem.atomicType(p.Type), Address: mem.addressAt(p, 0, mem.atomicType(p.Type)), Mode: mode, Value: mem.Bits(v)})
	return values.Unit
}

func (mem *Model) UpdatePlace(p Place, u ir.Update) values.Value {
	mem.refuseLocal(p)
	mem.requireWritable(p.access, true)
	return mem.Scalar(p.Type, mem.Update(mem.atomicType(p.Type), mem.addressAt(p, 0, mem.atomicType(p.Type)), u))
}

// Reach gives the address for an access that the caller emits next, to a number in memory.
func (mem *Model) Reach(p Place, writes bool) kernel.Address {
	if writes {
		mem.requireWritable(p.access, false)
	}
	return mem.addressAt(p, 0, mem.ScalarType(p.Type))
}
