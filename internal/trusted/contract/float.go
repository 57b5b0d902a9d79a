package contract

import "github.com/cuq-verifier/cuq/internal/trusted/term"

var formats = []term.Format{term.F32, term.F64}

// untypedFloat is built from literals without a suffix. It holds its value in each format, takes
// the format of the float that it meets, and is otherwise an f64.
type untypedFloat [2]*term.Term

func (untypedFloat) kind() string { return "a float" }

// asFloat settles an untyped float as the format of another value, or as f64.
func asFloat(v, other Value) (Float, bool) {
	if literal, ok := v.(untypedFloat); ok {
		format := term.F64
		if typed, ok := other.(Float); ok {
			format = typed.Format
		}
		return Float{literal[format], format}, true
	}
	f, ok := v.(Float)
	return f, ok
}

func floatPair(left, right Value) (a, b Float, ok bool) {
	a, leftOK := asFloat(left, right)
	b, rightOK := asFloat(right, left)
	return a, b, leftOK && rightOK && a.Format == b.Format
}

// onFloats applies an operation on bit patterns, or is nil unless both values are floats of one format.
func onFloats(left, right Value, operation func(f term.Format, a, b *term.Term) *term.Term) Value {
	if a, b, ok := both[untypedFloat](left, right); ok {
		return untypedFloat{operation(term.F32, a[term.F32], b[term.F32]), operation(term.F64, a[term.F64], b[term.F64])}
	}
	if a, b, ok := floatPair(left, right); ok {
		return Float{operation(a.Format, a.Bits, b.Bits), a.Format}
	}
	return nil
}

func signBit(f term.Format) *term.Term { return term.Pow2(term.Int(f.Type().Bits() - 1)) }

func negateFloat(f term.Format, a, _ *term.Term) *term.Term { return term.BitXor(a, signBit(f)) }

func floatMagnitude(f term.Format, a, _ *term.Term) *term.Term { return term.Mod(a, signBit(f)) }

func (f Float) isNaN() *term.Term { return term.Not(term.Float(term.FEqual, f.Format, f.Bits, f.Bits)) }

func (f Float) isFinite() *term.Term {
	infinity := term.Const(f.Format.Encode(floatConstants["INFINITY"][f.Format]))
	return term.Less(floatMagnitude(f.Format, f.Bits, nil), infinity)
}

var floatArithmetic = map[string]term.FloatOp{"+": term.FAdd, "-": term.FSub, "*": term.FMul, "/": term.FDiv, "%": term.FRem}

// floatBinary is nil where the operator does not apply.
func floatBinary(operator string, left, right Value) Value {
	if op, ok := floatArithmetic[operator]; ok {
		return onFloats(left, right, func(f term.Format, a, b *term.Term) *term.Term { return term.Float(op, f, a, b) })
	}
	a, b, ok := floatPair(left, right)
	if !ok {
		return nil
	}
	if operator == ">" || operator == ">=" {
		a, b = b, a
	}
	same := term.Or(term.Float(term.FEqual, a.Format, a.Bits, b.Bits), term.And(a.isNaN(), b.isNaN()))
	switch operator {
	case "<", ">":
		return Bool{term.Float(term.FLess, a.Format, a.Bits, b.Bits)}
	case "<=", ">=":
		return Bool{term.Float(term.FAtMost, a.Format, a.Bits, b.Bits)}
	case "==":
		return Bool{same}
	case "!=":
		return Bool{term.Not(same)}
	default:
		return nil
	}
}

// floatExtreme is Rust's `min` or `max`, which prefer a number to a NaN.
func floatExtreme(greatest bool, left, right Value) Value {
	return onFloats(left, right, func(f term.Format, a, b *term.Term) *term.Term {
		better := term.Float(term.FLess, f, b, a)
		if greatest {
			better = term.Float(term.FLess, f, a, b)
		}
		return term.If(term.Or(Float{a, f}.isNaN(), better), b, a)
	})
}
