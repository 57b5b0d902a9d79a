package operators

import (
	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// Rust's f16 is compared and cast through f32, which holds each of its values. Its arithmetic gives any value.

var (

	// f16Limits has the bit patterns of core's constants.
	f16Limits = map[string]int{
		"INFINITY": 0x7c00, "NEG_INFINITY": 0xfc00, "NAN": 0x7e00, "MAX": 0x7bff, "MIN": 0xfbff, "MIN_POSITIVE": 0x0400, "EPSILON": 0x1400,
	}
	f16Masks = map[string]int{"SIGN_MASK": isa.HalfSign, "EXP_MASK": 0x7c00, "MAN_MASK": 0x03ff, "EXPONENT_MASK": 0x7c00, "MANTISSA_MASK": 0x03ff}
)

func (ops *Operators) asF32(v values.Value) values.Value {
	return ops.Scalar(types.F32, isa.Binary16.Widened(ops.Bits(v)))
}

func (ops *Operators) AnyF16(t *mir.Type, operands ...values.Value) values.Value {
	ops.Assume("arithmetic on `f16` may return any value")
	return ops.Scalar(t, ops.MadeUp(term.U16, "the result of arithmetic on `f16`", ops.AllBits(operands)...))
}

func (ops *Operators) f16Binary(op string, a, b values.Value, t *mir.Type) values.Value {
	if comparisons[op] == nil {
		return ops.AnyF16(t, a, b)
	}
	return ops.Binary(op, ops.asF32(a), ops.asF32(b), t)
}

// f16Cast is `as` between numbers, to or from an f16.
func (ops *Operators) f16Cast(kind string, v values.Value, t *mir.Type) values.Value {
	switch {
	case types.IsF16(v.Type) && types.IsF16(t):
		return v
	case types.IsF16(v.Type):
		return ops.Cast(kind, ops.asF32(v), t)
	case v.Type.Kind == mir.TypeFloat && v.Type.Bits > 32: // it would round twice; an integer that does overflows anyway
		return ops.AnyF16(t, v)
	default:
		return ops.Scalar(t, ops.Narrowed(isa.Binary16, ops.Bits(ops.Cast(kind, v, types.F32))))
	}
}

// F16Function lowers an intrinsic, and reports whether it is one of those that are known for f32.
func (ops *Operators) F16Function(name string, operands []values.Value, result *mir.Type) (values.Value, bool) {
	switch args := ops.AllBits(operands); {
	case name == "fabs":
		return ops.Scalar(result, term.Mod(args[0], term.Int(isa.HalfSign))), true
	case ops.FloatFunction(name, term.F32, args) != nil:
		return ops.AnyF16(result, operands...), true
	default:
		return values.Unit, false
	}
}

func (ops *Operators) F16Limit(t *mir.Type, name string) (values.Value, bool) {
	if mask, ok := f16Masks[name]; ok {
		return ops.Scalar(types.Unsigned(16), term.Int(mask)), true
	}
	if x, ok := mathConstants[name]; ok {
		return ops.Scalar(t, ops.Narrowed(isa.Binary16, term.Const(term.F32.Encode(x)))), true
	}
	bits, ok := f16Limits[name]
	return ops.Scalar(t, term.Int(bits)), ok
}
