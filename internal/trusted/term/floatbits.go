package term

// FormatOf is the format of 32 or 64 bits.
func FormatOf(bits int) Format {
	if bits == 64 {
		return F64
	}
	return F32
}

// SignBit is the weight of a float's sign.
func SignBit(f Format) *Term { return Pow2(Int(f.Type().Bits() - 1)) }

// Magnitude clears a float's sign.
func Magnitude(f Format, a *Term) *Term { return Mod(a, SignBit(f)) }

// NegateFloat flips a float's sign.
func NegateFloat(f Format, a *Term) *Term { return BitXor(a, SignBit(f)) }

// WithSignOf gives a float the sign of another.
func WithSignOf(f Format, a, sign *Term) *Term {
	return Add(Magnitude(f, a), Sub(sign, Magnitude(f, sign)))
}

// IsNaN holds of a NaN.
func IsNaN(f Format, a *Term) *Term { return Not(Float(FEqual, f, a, a)) }

// LeastFloat ignores a NaN, and puts -0 below +0 as PTX does.
func LeastFloat(f Format, a, b *Term) *Term {
	first := Or(Float(FLess, f, a, b), IsNaN(f, b))
	return If(first, a, If(Float(FEqual, f, a, b), BitOr(a, b), b))
}

// GreatestFloat is the converse of [LeastFloat].
func GreatestFloat(f Format, a, b *Term) *Term {
	first := Or(Float(FLess, f, b, a), IsNaN(f, b))
	return If(first, a, If(Float(FEqual, f, a, b), BitAnd(a, b), b))
}

// FloatToInteger truncates and saturates.
func FloatToInteger(f Format, ty Type, a *Term) *Term {
	return Clamp(ty, Float(FToInteger, f, a))
}
