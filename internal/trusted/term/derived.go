package term

// NotEqual is a != b.
func NotEqual(a, b *Term) *Term { return Not(Equal(a, b)) }

// IsMultiple holds when a number divides t.
func IsMultiple(t *Term, of int) *Term {
	return Equal(Mod(t, Int(of)), Zero)
}

// Min is the lesser of a and b.
func Min(a, b *Term) *Term { return If(Less(b, a), b, a) }

// Max is the greater of a and b.
func Max(a, b *Term) *Term { return If(Less(b, a), a, b) }

// Greatest is the greatest value of a bounded type.
func Greatest(ty Type) *Term { return Sub(Const(ty.Limit()), One) }

// Clamp is the value of a type that is nearest to t.
func Clamp(ty Type, t *Term) *Term {
	least := Const(ty.Min())
	return If(Less(t, least), least, Min(t, Greatest(ty)))
}

// Complement flips every bit of a value of a type.
func Complement(ty Type, a *Term) *Term {
	switch {
	case ty == Bool:
		return Not(a)
	case ty.Signed():
		return Sub(Int(-1), a)
	default:
		return Sub(Greatest(ty), a)
	}
}

// LeadingZeros counts them in a pattern of some width, which is not negative.
func LeadingZeros(bits int, a *Term) *Term {
	return Sub(Int(bits), BitLength(a))
}

// BitField is width bits of a number, from a position.
func BitField(a *Term, position, width int) *Term {
	return Mod(Div(a, Pow2(Int(position))), Pow2(Int(width)))
}

// Reversed reverses the order of the groups of bits in a pattern.
func Reversed(bits, group int, a *Term) *Term {
	sum := Zero
	for at := 0; at < bits; at += group {
		sum = Add(sum, Mul(BitField(a, at, group), Pow2(Int(bits-group-at))))
	}
	return sum
}

// IntegerType is the type of a width. That of one bit is Bool.
func IntegerType(bits int, signed bool) Type {
	ty := map[int]Type{1: Bool, 8: U8, 16: U16, 32: U32, 64: U64, 128: U128}[bits]
	if signed {
		ty += I8 - U8
	}
	return ty
}

// IsComparison reports whether t compares two numbers.
func IsComparison(t *Term) bool {
	return t.Is(OpLess) || t.Is(OpAtMost) || t.Is(OpEqual)
}

// HasPart reports whether some subterm passes a test.
func HasPart(t *Term, test func(*Term) bool) (found bool) {
	t.Walk(func(part *Term) { found = found || test(part) })
	return found
}
