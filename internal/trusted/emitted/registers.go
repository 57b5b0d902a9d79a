package emitted

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

// A register has no sign, so a sum or a product stays unwrapped until an instruction reads it with one.
const (
	// maxUnwrapped bounds the bits of such a value.
	maxUnwrapped = 200
	// maxGrowth bounds the bits that it can gain in one iteration of a loop.
	maxGrowth = 3
)

func (t *thread) Width(operand ptx.Operand) int {
	if w := t.web(operand); w != nil {
		return w.bits
	}
	return 0
}

func (t *thread) Number(operand ptx.Operand, ty term.Type) *term.Term {
	number := t.Residue(operand, ty)
	if number.Kind == term.KindVar && t.Kernel.Type(number.Index) == ty {
		return number
	}
	return t.Wrap(ty, number)
}

func (t *thread) Residue(operand ptx.Operand, ty term.Type) (number *term.Term) {
	switch w := t.web(operand); {
	case operand.Kind == ptx.Immediate:
		number = term.Const(operand.Value)
	case operand.Kind == ptx.Symbol && !t.isPointer(operand):
		number = t.MadeUp(ty, "the address of a function or of its argument")
	case operand.Kind == ptx.Special:
		number = t.SpecialRegister(operand.Name[1:])
	case w != nil && w.bits < ty.Bits():
	case len(t.provenanceOf(operand).origins) > 0:
		number = t.asNumber(t.pointer(operand))
	case w != nil:
		number = t.valueOf(w)
	}
	if number == nil {
		t.Refuse("one of its operands cannot be read as a number of %d bits", ty.Bits())
	}
	if number.IsConst() {
		number = term.Const(term.IntegerType(ty.Bits(), ty != term.Bool).Wrap(number.Value))
	}
	if operand.Negated {
		return term.Not(number)
	}
	return number
}

func (t *thread) valueOf(w *web) *term.Term {
	if t.force(w); w.known != nil {
		return w.known
	}
	return term.Var(w.value)
}

func (t *thread) SetNumber(result ptx.Operand, ty term.Type, number *term.Term) {
	w := t.web(result)
	if ty.Bits() < w.bits {
		number = t.Wrap(ty, number)
	}
	t.assign(w, pointer{tag: term.Zero, offset: number}, term.IntegerType(min(ty.Bits(), w.bits), ty.Signed() && w.bits > 1))
}

// assign sets a web to a pointer, or to a number as an offset from null. The number would fit a type once wrapped.
func (t *thread) assign(w *web, p pointer, ty term.Type) {
	number := t.Simplify(p.offset)
	size := t.sizeOf(number)
	switch isSingle := len(w.defs) == 1 && len(w.origins) == 0; {
	case isSingle && number.IsConst() && w.deferred == nil:
		w.known = term.Const(ty.Wrap(number.Value))
		return
	case w.value != 0 && t.Kernel.Type(w.value) == term.Integer && t.growthOf(number) > maxGrowth && !isSingle && len(w.origins) == 0:
		number = t.Wrap(term.IntegerType(w.bits, t.isSigned(w)), number)
	case w.value != 0:
	case len(w.origins) > 0 || !isSingle && t.counts(w, map[*web]bool{}):
		w.value = t.NewLocals(kernel.Local{Type: term.Integer}, 1)
		t.sizes[w.value], t.growths[w.value] = w.bits, 1
	case !isSingle:
		w.value = t.NewLocals(kernel.Local{Type: term.IntegerType(w.bits, t.isSigned(w))}, 1)
	default:
		w.value = t.NewLocals(kernel.Local{Type: t.typeFor(number, ty)}, 1)
		t.sizes[w.value], t.growths[w.value] = size, t.growthOf(number)
	}
	if t.Kernel.Type(w.value) == term.Integer && size > maxUnwrapped && len(w.origins) == 0 {
		number = t.Wrap(ty, number)
	}
	t.Emit(kernel.Assign{Target: w.value, Value: number})
	if tag := t.tagOf(w); tag.Kind == term.KindVar {
		t.Emit(kernel.Assign{Target: tag.Index, Value: p.tag})
	}
}

// typeFor chooses the local for a web that is set once, to a number that has a type once wrapped.
func (t *thread) typeFor(number *term.Term, ty term.Type) term.Type {
	own := term.Integer
	switch {
	case number.Kind == term.KindVar:
		own = t.Kernel.Type(number.Index)
	case number.Kind == term.KindInput && number.Index >= kernel.FirstInput:
		own = t.Kernel.Inputs[number.Index-kernel.FirstInput].Type
	}
	if ty == term.Bool || own.Bits() > ty.Bits() || t.sizeOf(number) > maxUnwrapped || t.current.Type.IsFloat() && own == term.Integer {
		return ty
	}
	return own
}

// sizeOf bounds the bits of a polynomial, and is past maxUnwrapped for any other term.
func (t *thread) sizeOf(number *term.Term) int {
	switch a, b := number.Args[0], number.Args[1]; {
	case number.IsConst():
		return number.Value.BitLen()
	case number.Kind == term.KindVar && t.Kernel.Type(number.Index) != term.Integer:
		return t.Kernel.Type(number.Index).Bits()
	case number.Kind == term.KindVar && t.sizes[number.Index] > 0:
		return t.sizes[number.Index]
	case number.Kind != term.KindApply || number.Is(term.OpPow2):
		return t.current.Type.Bits
	case number.Is(term.OpAdd) || number.Is(term.OpSub):
		return max(t.sizeOf(a), t.sizeOf(b)) + 1
	case number.Is(term.OpMul):
		return t.sizeOf(a) + t.sizeOf(b)
	case number.Is(term.OpMod) && b.IsConst() && b != term.Zero:
		return t.sizeOf(b)
	case number.Is(term.OpIf):
		return max(t.sizeOf(b), t.sizeOf(number.Args[2]))
	default:
		return maxUnwrapped + 1
	}
}

// growthOf is one more than the bits by which a number can exceed the unwrapped counters in it, or zero if it has none.
func (t *thread) growthOf(number *term.Term) int {
	switch a, b := number.Args[0], number.Args[1]; {
	case number.Kind == term.KindVar && t.Kernel.Type(number.Index) == term.Integer:
		return t.growths[number.Index]
	case number.Is(term.OpAdd) || number.Is(term.OpSub):
		x, y := t.growthOf(a), t.growthOf(b)
		return max(x, y) + min(x, y, 1)
	case number.Is(term.OpIf):
		return max(t.growthOf(b), t.growthOf(number.Args[2]))
	case number.Is(term.OpMul) && a.IsConst() && t.growthOf(b) > 0:
		return t.growthOf(b) + a.Value.BitLen() - 1
	case number.Is(term.OpMul) && t.growthOf(a)+t.growthOf(b) > 0:
		return maxGrowth + 1
	default:
		return 0
	}
}

// counts reports whether some definition of a web, or of one that is copied to it, adds integers.
func (p *program) counts(w *web, seen map[*web]bool) bool {
	if w == nil || seen[w] {
		return false
	}
	seen[w] = true
	return slices.ContainsFunc(w.defs, func(s *step) bool {
		return (s.Op == ptx.Add || s.Op == ptx.Sub) && isPlain(s) || p.isCopy(s) && p.counts(p.web(s.Sources[0]), seen)
	})
}

// isSigned reports whether an instruction for which it matters takes a web to have a sign. Either answer is right.
func (*program) isSigned(w *web) bool {
	return w.bits > 1 && slices.ContainsFunc(slices.Concat(w.defs, w.uses), func(s *step) bool {
		orders := s.Op == ptx.Setp && s.Mode != "eq" && s.Mode != "ne" || s.Mode == "wide" || slices.Contains([]ptx.Op{ptx.Shr, ptx.Div, ptx.Rem, ptx.Min, ptx.Max}, s.Op)
		return orders && s.Type.Class == 's' || s.Op == ptx.Cvt && s.From.Class == 's'
	})
}

// withSign lets a test for equality read its operands with the sign that they have. Either gives the same answer.
func (t *thread) withSign(in ptx.Instruction) ptx.Instruction {
	if in.Op != ptx.Setp || in.Mode != "eq" && in.Mode != "ne" || in.Type.IsFloat() {
		return in
	}
	in.Type.Class = 'u'
	for _, source := range in.Sources[:2] {
		if w := t.web(source); w != nil && t.Kernel.Type(w.value).Signed() || source.Kind == ptx.Immediate && source.Value.Sign() < 0 {
			in.Type.Class = 's'
		}
	}
	return in
}

// enter gives any value to each register that can be read before it is written, and to local memory.
func (t *thread) enter(s *step) {
	for _, result := range s.Results {
		if w := t.web(result); len(w.uses) > 0 {
			ty := term.IntegerType(w.bits, false)
			t.SetNumber(result, ty, t.MadeUp(ty, "a register that was never written"))
		}
	}
	for _, o := range s.locals {
		for i := range t.elementsOf(o) {
			t.Emit(kernel.Choose{Target: o.first + i, MadeUp: "local memory that was never written"})
		}
	}
}
