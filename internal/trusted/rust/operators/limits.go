package operators

import (
	"math"
	"math/big"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// mathConstants are those of core::f32::consts and core::f64::consts.
var mathConstants = map[string]float64{
	"PI": math.Pi, "TAU": 2 * math.Pi, "E": math.E, "SQRT_2": math.Sqrt2, "FRAC_1_SQRT_2": 1 / math.Sqrt2,
	"FRAC_PI_2": math.Pi / 2, "FRAC_PI_3": math.Pi / 3, "FRAC_PI_4": math.Pi / 4, "FRAC_PI_6": math.Pi / 6, "FRAC_PI_8": math.Pi / 8,
	"FRAC_1_PI": 1 / math.Pi, "FRAC_2_PI": 2 / math.Pi, "FRAC_2_SQRT_PI": 2 / math.SqrtPi,
	"LN_2": math.Ln2, "LN_10": math.Ln10, "LOG2_E": math.Log2E, "LOG10_E": math.Log10E,
	"LOG2_10": math.Ln10 / math.Ln2, "LOG10_2": math.Ln2 / math.Ln10,
}

func (ops *Operators) IntegerLimit(t *mir.Type, name string) (values.Value, bool) {
	switch ty := ops.ScalarType(t); name {
	case "MIN":
		return ops.Scalar(t, term.Const(ty.Min())), true
	case "MAX":
		return ops.Scalar(t, term.Greatest(ty)), true
	case "BITS":
		return ops.Scalar(types.U32, term.Int(t.Bits)), true
	default:
		return values.Unit, false
	}
}

func (ops *Operators) FloatLimit(t *mir.Type, name string) (values.Value, bool) {
	f, fraction := ops.Format(t), map[int]int{32: 23, 64: 52}[t.Bits]
	encode := func(x float64) *term.Term { return term.Const(f.Encode(x)) }
	infinity, least := encode(math.Inf(1)), term.Const(new(big.Int).Lsh(big.NewInt(1), uint(fraction)))
	if x, ok := mathConstants[name]; ok {
		return ops.Scalar(t, encode(x)), true
	}
	floats := map[string]*term.Term{
		"INFINITY": infinity, "NEG_INFINITY": term.NegateFloat(f, infinity), "NAN": term.Add(infinity, term.Div(least, term.Int(2))),
		"MAX": term.Sub(infinity, term.One), "MIN": term.NegateFloat(f, term.Sub(infinity, term.One)),
		"MIN_POSITIVE": least, "EPSILON": encode(math.Ldexp(1, -fraction)),
	}
	masks := map[string]*term.Term{
		"SIGN_MASK": term.SignBit(f), "EXP_MASK": infinity, "MAN_MASK": term.Sub(least, term.One),
		"EXPONENT_MASK": infinity, "MANTISSA_MASK": term.Sub(least, term.One),
		"TINY_BITS": term.One, "NEG_TINY_BITS": term.Add(term.SignBit(f), term.One),
	}
	switch {
	case floats[name] != nil:
		return ops.Scalar(t, floats[name]), true
	case masks[name] != nil:
		return ops.Scalar(types.Unsigned(t.Bits), masks[name]), true
	case name == "MANTISSA_DIGITS":
		return ops.Scalar(types.U32, term.Int(fraction+1)), true
	default:
		return values.Unit, false
	}
}
