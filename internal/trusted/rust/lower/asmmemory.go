package lower

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
	"github.com/cuq-verifier/cuq/ptx"
)

var ptxSpaces = map[ptx.Space]kernel.Space{ptx.GlobalSpace: kernel.Global, ptx.SharedSpace: kernel.Shared}

// execute lowers the current instruction, without its guard.
func (a *assembly) execute() {
	if a.current.Op == ptx.Opaque {
		for _, source := range a.current.Sources {
			if p, inWindow, ok := a.address(source); ok && !inWindow {
				a.expose(p)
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
func (a *assembly) addressIn(operand ptx.Operand, space ptx.Space) pointer {
	p, inWindow, ok := a.address(operand)
	if !ok {
		p = a.fromExposed(a.Number(operand, term.U64))
	}
	// An access takes the generic address of a variable that it names.
	if inWindow != (space == ptx.SharedSpace) && (operand.Kind != ptx.Symbol || space != ptx.GenericSpace) {
		a.Refuse("its address is of another space")
	}
	a.requireSpace(p, space)
	return p
}

func (a *assembly) requireSpace(p pointer, space ptx.Space) {
	for _, option := range a.OptionsOf(p.allocation) {
		if _, isLocal := a.targetOf(option); isLocal {
			a.Refuse("its address may be that of a local or a constant")
		}
		if space != ptx.GenericSpace && option != term.Zero && !a.IsIn(option, ptxSpaces[space]) {
			a.Defined(term.NotEqual(p.allocation, option), "uses an address that is not in the "+string(space)+" space")
		}
	}
}

func (a *assembly) convertAddress() {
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
func (a *assembly) moveAddress() bool {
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
		p = a.wrappingOffset(p, u8Type, a.Number(in.Sources[1-index], term.I64))
	}
	a.setAddress(p, inWindow)
	return true
}

// element is the place of one of count numbers that the instruction accesses together.
func (a *assembly) element(index, count int) place {
	in := a.current
	t := unsignedType(in.Type.Bits)
	if in.Type.Class == 's' {
		t = mir.Primitive("i" + t.String()[1:])
	}
	size := in.Type.Bits / 8
	p := a.addressIn(in.Address.Base, in.Space)
	a.notePun(p.allocation, t.String())
	p.offset = term.Add(p.offset, term.Int(in.Address.Offset))
	at := a.pointee(p, mir.PtrTo(t, true))
	at.align = size * count
	return at.advance(size, term.Int(index))
}

func (a *assembly) Load(index, count int, mode kernel.Mode) *term.Term {
	p := a.element(index, count)
	loaded := a.bits(a.loadWith(p, mode))
	if a.current.Mode == "nc" {
		a.NoteReadOnly(p.start.allocation)
	}
	return loaded
}

func (a *assembly) Store(index, count int, mode kernel.Mode, number *term.Term) {
	p := a.element(index, count)
	a.storeWith(p, mode, a.scalar(p.typ, number))
}

func (a *assembly) Modify(u ir.Update) *term.Term { return a.bits(a.update(a.element(0, 1), u)) }
