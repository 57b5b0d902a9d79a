package lower

import (
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// halfFormat is a float format of 16 bits, by the number of bits in its fraction. The model has
// none, so conversions to and from f32 are spelt out on bit patterns.
type halfFormat int

const (
	binary16 halfFormat = 10
	bfloat16 halfFormat = 7

	singleFraction = 23
	halfSign       = 1 << 15
)

// dropped is how many bits of an f32's fraction the format lacks.
func (h halfFormat) dropped() int { return singleFraction - int(h) }

// rebias is how much greater the bias of an f32's exponent is.
func (h halfFormat) rebias() int { return 128 - 1<<(14-h) }

func (h halfFormat) infinity() *term.Term { return term.Int(halfSign - 1<<h) }

// powerOfTwo is the f32 with a biased exponent and no fraction.
func powerOfTwo(exponent int) *term.Term { return term.Int(exponent << singleFraction) }

// widened converts to f32. It moves the fields into place, and a product mends the bias, of subnormal numbers too.
func (h halfFormat) widened(x *term.Term) *term.Term {
	size := term.Mod(x, term.Int(halfSign))
	moved := term.Add(term.Mul(term.Div(x, term.Int(halfSign)), signBit(term.F32)), term.Mul(size, term.Int(1<<h.dropped())))
	moved = term.Add(moved, term.If(term.Less(size, h.infinity()), term.Zero, powerOfTwo(2*h.rebias())))
	return term.Float(term.FMul, term.F32, moved, powerOfTwo(127+h.rebias()))
}

// narrowed converts an f32, to nearest with ties to even. A NaN gives any NaN.
func (l *lowering) narrowed(h halfFormat, x *term.Term) *term.Term {
	size := l.wrap(term.U32, magnitude(term.F32, x))
	// In a sum with this power of two, the last place is worth the format's least subnormal number.
	aligner := powerOfTwo(h.rebias() + 1 + h.dropped())
	subnormal := term.Sub(term.Float(term.FAdd, term.F32, size, aligner), aligner)
	halfPlace := term.Add(term.Int(1<<(h.dropped()-1)-1), bitField(size, h.dropped(), 1))
	normal := term.Div(term.Add(term.Sub(size, powerOfTwo(h.rebias())), halfPlace), term.Int(1<<h.dropped()))
	rounded := term.If(term.Less(size, powerOfTwo(h.rebias()+1)), subnormal, minimum(normal, h.infinity()))
	signed := term.Add(term.Mul(term.Div(x, signBit(term.F32)), term.Int(halfSign)), rounded)
	if unordered := l.simplify(isNaN(term.F32, x)); unordered != term.Zero {
		signed = term.If(unordered, l.anyHalfNaN(h), signed)
	}
	return l.wrap(term.U16, signed)
}

func (l *lowering) anyHalfNaN(h halfFormat) *term.Term {
	other := l.anyValue(term.U16, "")
	return term.If(term.Less(h.infinity(), term.Mod(other, term.Int(halfSign))), other, term.Int(halfSign-1))
}
