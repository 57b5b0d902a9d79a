package lower

import (
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

type operator func(a, b *term.Term) *term.Term

func flipped(op operator) operator { return func(a, b *term.Term) *term.Term { return op(b, a) } }

var (
	comparisons = map[string]operator{
		"Eq": term.Equal, "Ne": term.NotEqual, "Lt": term.Less, "Le": term.AtMost, "Gt": flipped(term.Less), "Ge": flipped(term.AtMost),
	}
	ringOperators    = map[string]operator{"Add": term.Add, "Sub": term.Sub, "Mul": term.Mul}
	bitOperators     = map[string]operator{"BitAnd": term.BitAnd, "BitOr": term.BitOr, "BitXor": term.BitXor}
	logicalOperators = map[string]operator{"BitAnd": term.And, "BitOr": term.Or, "BitXor": term.NotEqual}
)

// binary applies one of MIR's operators. t is the type of the result.
func (l *lowering) binary(op string, a, b value, t *mir.Type) value {
	switch {
	case op == "Offset":
		return l.offset(l.pointer(a), a.typ.Elem, l.bits(b)).value(t)
	case isPointer(a.typ) && comparisons[op] != nil:
		return l.scalar(t, l.comparePointers(l.pointer(a), l.pointer(b), op))
	case isF16(a.typ):
		return l.f16Binary(op, a, b, t)
	case a.typ.Kind == mir.TypeFloat:
		return l.floatBinary(op, a, b, t)
	}
	ty, x, y := l.scalarType(a.typ), l.bits(a), l.bits(b)
	if name, ok := strings.CutSuffix(op, "WithOverflow"); ok {
		exact := l.integerOperation(name, ty, x, y)
		return tuple(l.scalar(a.typ, exact), l.scalar(boolType, l.overflows(name, ty, x, y)))
	}
	if op == "Cmp" {
		return value{typ: t}.tagged(l.Hold(tagKind, term.If(term.Less(x, y), term.Int(-1), term.If(term.Equal(x, y), term.Zero, term.One))))
	}
	return l.scalar(t, l.openWideShift(op, ty, y, l.integerOperation(op, ty, x, y)))
}

// integerOperation returns the result before it wraps.
func (l *lowering) integerOperation(op string, ty term.Type, a, b *term.Term) *term.Term {
	name, unchecked := strings.CutSuffix(op, "Unchecked")
	switch {
	case comparisons[op] != nil:
		return comparisons[op](a, b)
	case ringOperators[name] != nil:
		exact := ringOperators[name](a, b)
		if unchecked {
			l.Defined(term.Fits(ty, exact), "overflows in unchecked arithmetic")
		}
		return exact
	case ty == term.Bool && logicalOperators[op] != nil:
		return logicalOperators[op](a, b)
	case bitOperators[op] != nil:
		return bitOperators[op](a, b)
	case name == "Shl" || name == "Shr":
		if unchecked {
			l.Defined(term.Within(term.Zero, b, term.Int(ty.Bits())), "shifts by too many bits in an unchecked shift")
		} else {
			b = term.Mod(b, term.Int(ty.Bits()))
		}
		if name == "Shl" {
			return term.Mul(a, term.Pow2(b))
		}
		return term.Div(a, term.Pow2(b))
	case op == "Div":
		l.requireDivisible(ty, a, b)
		return term.Quot(a, b)
	case op == "Rem":
		l.requireDivisible(ty, a, b)
		return term.Rem(a, b)
	}
	l.Unsupported("the operator %s on integers", op)
	return nil
}

func (l *lowering) requireDivisible(ty term.Type, a, b *term.Term) {
	l.Defined(term.NotEqual(b, term.Zero), "divides by zero without a check")
	if ty.Signed() {
		l.Defined(term.Not(term.And(term.Equal(b, term.Int(-1)), term.Equal(a, term.Const(ty.Min())))), "overflows in an unchecked division")
	}
}

func (l *lowering) unary(op string, a value, t *mir.Type) value {
	switch {
	case op == "PtrMetadata" && t.IsUnit():
		return unit
	case op == "PtrMetadata" && t.Kind == mir.TypeInt:
		return l.scalar(t, l.part(a, lengthPath))
	case op == "Neg" && isF16(t):
		return l.scalar(t, term.BitXor(l.bits(a), term.Int(isa.HalfSign)))
	case op == "Neg" && t.Kind == mir.TypeFloat:
		return l.scalar(t, term.NegateFloat(l.format(t), l.bits(a)))
	case op == "Neg":
		return l.scalar(t, term.Sub(term.Zero, l.bits(a)))
	case op == "Not":
		return l.scalar(t, term.Complement(l.scalarType(t), l.bits(a)))
	}
	l.Unsupported("the operator %s on `%s`", op, a.typ)
	return unit
}

// The operations below take a bit pattern: a number that is not negative.

func trailingZeros(bits int, a *term.Term) *term.Term {
	lowest := term.BitXor(a, term.Sub(a, term.One))
	return term.If(term.Equal(a, term.Zero), term.Int(bits), term.Sub(term.BitLength(lowest), term.One))
}

// rotatedLeft returns the result before it wraps.
func rotatedLeft(bits int, a, count *term.Term) *term.Term {
	count = term.Mod(count, term.Int(bits))
	return term.Add(term.Mul(a, term.Pow2(count)), term.Div(a, term.Pow2(term.Sub(term.Int(bits), count))))
}
