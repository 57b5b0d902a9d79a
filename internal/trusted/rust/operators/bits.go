package operators

import (
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// BitFunction applies an intrinsic to one integer. It returns nil for a name that it does not know.
func (ops *Operators) BitFunction(name string, ty term.Type, a *term.Term) *term.Term {
	name, nonzero := strings.CutSuffix(name, "_nonzero")
	if nonzero {
		ops.Defined(term.NotEqual(a, term.Zero), "counts the zeroes of a number that must not be zero")
	}
	switch a = ops.Unsigned(ty, a); name {
	case "ctpop":
		return term.CountOnes(a)
	case "ctlz":
		return term.LeadingZeros(ty.Bits(), a)
	case "cttz":
		return trailingZeros(ty.Bits(), a)
	case "bswap":
		return term.Reversed(ty.Bits(), 8, a)
	case "bitreverse":
		return term.Reversed(ty.Bits(), 1, a)
	default:
		return nil
	}
}

// IntegerFunction applies an intrinsic to two integers. It returns nil for a name that it does not know.
func (ops *Operators) IntegerFunction(name string, ty term.Type, a, b *term.Term) *term.Term {
	switch name {
	case "integer_min":
		return term.Min(a, b)
	case "integer_max":
		return term.Max(a, b)
	case "saturating_add":
		return ops.saturating("Add", ty, a, b)
	case "saturating_sub":
		return ops.saturating("Sub", ty, a, b)
	case "rotate_left":
		return rotatedLeft(ty.Bits(), ops.Unsigned(ty, a), b)
	case "rotate_right":
		return rotatedLeft(ty.Bits(), ops.Unsigned(ty, a), term.Sub(term.Zero, b))
	case "exact_div":
		ops.requireDivisible(ty, a, b)
		ops.Defined(term.Equal(term.Rem(a, b), term.Zero), "leaves a remainder in an exact division")
		return term.Quot(a, b)
	case "disjoint_bitor":
		ops.Defined(term.Equal(term.BitAnd(a, b), term.Zero), "joins bits that must not overlap")
		return term.BitOr(a, b)
	default:
		return nil
	}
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
