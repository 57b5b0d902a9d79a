package lower

import (
	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// Rust's f16 is compared and cast through f32, which holds each of its values. Its arithmetic gives any value.

var (
	f32Type = mir.Primitive("f32")

	// f16Limits has the bit patterns of core's constants.
	f16Limits = map[string]int{
		"INFINITY": 0x7c00, "NEG_INFINITY": 0xfc00, "NAN": 0x7e00, "MAX": 0x7bff, "MIN": 0xfbff, "MIN_POSITIVE": 0x0400, "EPSILON": 0x1400,
	}
	f16Masks = map[string]int{"SIGN_MASK": isa.HalfSign, "EXP_MASK": 0x7c00, "MAN_MASK": 0x03ff, "EXPONENT_MASK": 0x7c00, "MANTISSA_MASK": 0x03ff}
)

func isF16(t *mir.Type) bool { return t.Kind == mir.TypeFloat && t.Bits == 16 }

func (l *lowering) asF32(v value) value { return l.scalar(f32Type, isa.Binary16.Widened(l.bits(v))) }

func (l *lowering) anyF16(t *mir.Type, operands ...value) value {
	l.Assume("arithmetic on `f16` may return any value")
	return l.scalar(t, l.MadeUp(term.U16, "the result of arithmetic on `f16`", l.allBits(operands)...))
}

func (l *lowering) f16Binary(op string, a, b value, t *mir.Type) value {
	if comparisons[op] == nil {
		return l.anyF16(t, a, b)
	}
	return l.binary(op, l.asF32(a), l.asF32(b), t)
}

// f16Cast is `as` between numbers, to or from an f16.
func (l *lowering) f16Cast(kind string, v value, t *mir.Type) value {
	switch {
	case isF16(v.typ) && isF16(t):
		return v
	case isF16(v.typ):
		return l.cast(kind, l.asF32(v), t)
	case v.typ.Kind == mir.TypeFloat && v.typ.Bits > 32: // it would round twice; an integer that does overflows anyway
		return l.anyF16(t, v)
	default:
		return l.scalar(t, l.Narrowed(isa.Binary16, l.bits(l.cast(kind, v, f32Type))))
	}
}

// f16Function lowers an intrinsic, and reports whether it is one of those that are known for f32.
func (l *lowering) f16Function(name string, c invocation) (value, bool) {
	switch args := l.allBits(c.args); {
	case name == "fabs":
		return l.scalar(c.result, term.Mod(args[0], term.Int(isa.HalfSign))), true
	case l.floatFunction(name, term.F32, args) != nil:
		return l.anyF16(c.result, c.args...), true
	default:
		return unit, false
	}
}

func (l *lowering) f16Limit(t *mir.Type, name string) (value, bool) {
	if mask, ok := f16Masks[name]; ok {
		return l.scalar(unsignedType(16), term.Int(mask)), true
	}
	if x, ok := mathConstants[name]; ok {
		return l.scalar(t, l.Narrowed(isa.Binary16, term.Const(term.F32.Encode(x)))), true
	}
	bits, ok := f16Limits[name]
	return l.scalar(t, term.Int(bits)), ok
}
