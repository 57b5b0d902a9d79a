package assembly

import (
	"cmp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/memory"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
	"github.com/cuq-verifier/cuq/ptx"
)

var ptxSpaces = map[ptx.Space]kernel.Space{ptx.GlobalSpace: kernel.Global, ptx.SharedSpace: kernel.Shared}

// execute lowers the current instruction, without its guard.
func (a *block) execute() {
	if a.current.Op == ptx.Opaque {
		for _, source := range a.current.Sources {
			if p, _, ok := a.address(source); ok {
				a.Expose(p)
			}
		}
	}
	if a.current.Op == ptx.Cvta {
		a.convertAddress()
	} else if !a.moveAddress() {
		a.executor.Execute()
	}
}

// addressIn reads an operand as an address of a space.
func (a *block) addressIn(operand ptx.Operand, space ptx.Space) values.Pointer {
	p, inWindow, ok := a.address(operand)
	if !ok && space == ptx.SharedSpace {
		return a.FromWindow(a.Number(operand, term.IntegerType(cmp.Or(a.Width(operand), 64), false)), a.current.Op == ptx.Cvta)
	} else if !ok {
		p = a.FromExposed(a.Number(operand, term.U64))
	}
	// An access takes the generic address of a variable that it names.
	if inWindow != (space == ptx.SharedSpace) && (operand.Kind != ptx.Symbol || space != ptx.GenericSpace) {
		a.Refuse("its address is of another space")
	}
	a.requireSpace(p, space)
	return p
}

func (a *block) requireSpace(p values.Pointer, space ptx.Space) {
	for _, option := range a.OptionsOf(p.Allocation) {
		if _, isLocal := a.TargetOf(option); isLocal {
			a.Refuse("its address may be that of a local or a constant")
		}
		if space != ptx.GenericSpace && option != term.Zero && !a.IsIn(option, ptxSpaces[space]) {
			a.Defined(term.NotEqual(p.Allocation, option), "uses an address that is not in the "+string(space)+" space")
		}
	}
}

func (a *block) convertAddress() {
	in := a.current
	if in.Mode != "to" {
		a.setAddress(a.addressIn(in.Sources[0], in.Space), false)
		return
	}
	p := a.addressIn(in.Sources[0], ptx.GenericSpace)
	a.requireSpace(p, in.Space)
	a.setAddress(p, in.Space == ptx.SharedSpace)
}

// moveAddress handles an instruction that copies a pointer or adds to one, and reports whether this is one.
func (a *block) moveAddress() bool {
	in := a.current
	copies := (in.Op == ptx.Mov || in.Op == ptx.Cvt && in.Mode == "") && len(in.Sources) == 1 && len(in.Results) == 1
	if !copies && in.Op != ptx.Add || in.Type.IsFloat() || in.Saturate || in.CarryIn || in.CarryOut {
		return false
	}
	index := slices.IndexFunc(in.Sources, func(operand ptx.Operand) bool { _, _, ok := a.address(operand); return ok })
	if index < 0 {
		return false
	}
	p, inWindow, _ := a.address(in.Sources[index])
	if in.Type.Bits < 64 && (!inWindow || in.Type.Bits < 32 || !copies) || in.Op == ptx.Cvt && in.From.Bits < 64 && (!inWindow || in.From.Bits < 32) {
		return false
	}
	if !copies {
		p = a.WrappingOffset(p, types.U8, a.Number(in.Sources[1-index], term.I64))
	}
	a.setAddress(p, inWindow)
	return true
}

// element is the place of one of count numbers that the instruction accesses together.
func (a *block) element(index, count int) memory.Place {
	in := a.current
	t := types.Unsigned(in.Type.Bits)
	if in.Type.Class == 's' {
		t = mir.Primitive("i" + t.String()[1:])
	}
	size := in.Type.Bits / 8
	p := a.addressIn(in.Address.Base, in.Space)
	a.NotePun(p.Allocation, t.String())
	p.Offset = term.Add(p.Offset, term.Int(in.Address.Offset))
	at := a.Pointee(p, mir.PtrTo(t, true))
	at.Align = size * count
	return at.Advance(size, term.Int(index))
}

func (a *block) Locate(access isa.Access) kernel.Address {
	p, t := a.addressIn(access.Base, access.Space), types.Unsigned(access.Type.Bits())
	a.NotePun(p.Allocation, t.String())
	p.Offset = term.Add(term.Add(p.Offset, term.Int(access.Offset)), access.Displacement)
	at := a.Pointee(p, mir.PtrTo(t, true))
	at.Align = access.Align
	return a.Reach(at, access.Writes)
}

func (a *block) Load(index, count int, mode kernel.Mode) *term.Term {
	p := a.element(index, count)
	loaded := a.Bits(a.LoadWith(p, mode))
	if a.current.Mode == "nc" {
		a.NoteReadOnly(p.Start.Allocation)
	}
	return loaded
}

func (a *block) Store(index, count int, mode kernel.Mode, number *term.Term) {
	p := a.element(index, count)
	a.StoreWith(p, mode, a.Scalar(p.Type, number))
}

func (a *block) Modify(u ir.Update) *term.Term { return a.Bits(a.UpdatePlace(a.element(0, 1), u)) }
