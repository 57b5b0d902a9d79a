package term

import "math/big"

// Type is the range of a local. Floats are kept as U32 or U64 bit patterns.
type Type uint8

// The types. Integer is unbounded, never wraps, and has no place in memory.
const (
	Integer Type = iota
	Bool
	U8
	U16
	U32
	U64
	U128
	I8
	I16
	I32
	I64
	I128
)

var (
	typeNames = [...]string{"Integer", "Bool", "U8", "U16", "U32", "U64", "U128", "I8", "I16", "I32", "I64", "I128"}
	typeBits  = [...]int{0, 1, 8, 16, 32, 64, 128, 8, 16, 32, 64, 128}
)

// String is the type's name in Coq.
func (ty Type) String() string { return typeNames[ty] }

// Bits is the type's width.
func (ty Type) Bits() int { return typeBits[ty] }

// Size is the number of bytes that the type takes in memory.
func (ty Type) Size() int { return (ty.Bits() + 7) / 8 }

// Signed reports whether a bounded type has negative values.
func (ty Type) Signed() bool { return ty >= I8 }

// Count is the number of values of a bounded type.
func (ty Type) Count() *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(ty.Bits())) }

// Min is the least value of a bounded type.
func (ty Type) Min() *big.Int {
	if !ty.Signed() {
		return new(big.Int)
	}
	return new(big.Int).Lsh(big.NewInt(-1), uint(ty.Bits()-1))
}

// Limit is one more than the greatest value of a bounded type.
func (ty Type) Limit() *big.Int { return new(big.Int).Add(ty.Min(), ty.Count()) }

// Wrap brings n into the type's range, as a Rust cast does.
func (ty Type) Wrap(n *big.Int) *big.Int {
	if ty == Integer || n.Sign() >= 0 && n.BitLen() < ty.Bits() {
		return n
	}
	wrapped := new(big.Int).Sub(n, ty.Min())
	return wrapped.Add(wrapped.Mod(wrapped, ty.Count()), ty.Min())
}

// Wrap is the term for a, brought into the range of ty.
func Wrap(ty Type, a *Term) *Term {
	switch {
	case ty == Integer:
		return a
	case ty.Signed():
		return Add(Mod(Sub(a, Const(ty.Min())), Const(ty.Count())), Const(ty.Min()))
	default:
		return Mod(a, Const(ty.Count()))
	}
}

// Fits holds when a is in the range of ty.
func Fits(ty Type, a *Term) *Term {
	if ty == Integer {
		return One
	}
	return Within(Const(ty.Min()), a, Const(ty.Limit()))
}
