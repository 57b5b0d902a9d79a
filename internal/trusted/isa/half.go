package isa

import "github.com/cuq-verifier/cuq/internal/trusted/term"

// Half is a float format of 16 bits, by the number of bits in its fraction. The model has
// none, so conversions to and from f32 are spelt out on bit patterns.
type Half int

// The formats, and the weight of their sign.
const (
	Binary16 Half = 10
	BFloat16 Half = 7

	singleFraction = 23
	HalfSign       = 1 << 15
)

// dropped is how many bits of an f32's fraction the format lacks.
func (h Half) dropped() int { return singleFraction - int(h) }

// rebias is how much greater the bias of an f32's exponent is.
func (h Half) rebias() int { return 128 - 1<<(14-h) }

func (h Half) infinity() *term.Term { return term.Int(HalfSign - 1<<h) }

// powerOfTwo is the f32 with a biased exponent and no fraction.
func powerOfTwo(exponent int) *term.Term { return term.Int(exponent << singleFraction) }

// Widened converts to f32. It moves the fields into place, and a product mends the bias, of subnormal numbers too.
func (h Half) Widened(x *term.Term) *term.Term {
	size := term.Mod(x, term.Int(HalfSign))
	moved := term.Add(term.Mul(term.Div(x, term.Int(HalfSign)), term.SignBit(term.F32)), term.Mul(size, term.Int(1<<h.dropped())))
	moved = term.Add(moved, term.If(term.Less(size, h.infinity()), term.Zero, powerOfTwo(2*h.rebias())))
	return term.Float(term.FMul, term.F32, moved, powerOfTwo(127+h.rebias()))
}

// Narrowed converts an f32, to nearest with ties to even. A NaN gives any NaN.
func (m *Machine) Narrowed(h Half, x *term.Term) *term.Term {
	size := m.Wrap(term.U32, term.Magnitude(term.F32, x))
	// In a sum with this power of two, the last place is worth the format's least subnormal number.
	aligner := powerOfTwo(h.rebias() + 1 + h.dropped())
	subnormal := term.Sub(term.Float(term.FAdd, term.F32, size, aligner), aligner)
	halfPlace := term.Add(term.Int(1<<(h.dropped()-1)-1), term.BitField(size, h.dropped(), 1))
	normal := term.Div(term.Add(term.Sub(size, powerOfTwo(h.rebias())), halfPlace), term.Int(1<<h.dropped()))
	rounded := term.If(term.Less(size, powerOfTwo(h.rebias()+1)), subnormal, term.Min(normal, h.infinity()))
	signed := term.Add(term.Mul(term.Div(x, term.SignBit(term.F32)), term.Int(HalfSign)), rounded)
	if unordered := m.Simplify(term.IsNaN(term.F32, x)); unordered != term.Zero {
		signed = term.If(unordered, m.AnyHalfNaN(h), signed)
	}
	return m.Wrap(term.U16, signed)
}

// AnyHalfNaN is a NaN of any sign and payload.
func (m *Machine) AnyHalfNaN(h Half) *term.Term {
	other := m.AnyValue(term.U16, "")
	return term.If(term.Less(h.infinity(), term.Mod(other, term.Int(HalfSign))), other, term.Int(HalfSign-1))
}
