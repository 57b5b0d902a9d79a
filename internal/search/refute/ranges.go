package refute

import (
	"math/big"

	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Range is the numbers from Least to Most in steps of Stride, and nil is any number. This file mirrors
// theories/Replay/Range.v, and must never know more than that does.
type Range struct{ Least, Most, Stride *big.Int }

// Ranges has one for some variables.
type Ranges map[int]*Range

func exactly(n *big.Int) *Range { return &Range{n, n, zero} }

func between(low, high, step *big.Int) *Range {
	if low.Cmp(high) == 0 {
		return exactly(low)
	}
	return &Range{low, high, step}
}

// only is the range's number, or nil if it has several.
func (r *Range) only() *big.Int {
	if r == nil || r.Least.Cmp(r.Most) != 0 {
		return nil
	}
	return r.Least
}

func gcd(a, b *big.Int) *big.Int    { return new(big.Int).GCD(nil, nil, a, b) }
func modulo(a, b *big.Int) *big.Int { return new(big.Int).Mod(a, b) }
func divides(a, b *big.Int) bool    { return gcd(a, b).CmpAbs(a) == 0 }

func (r *Range) includes(narrow *Range) bool {
	return r == nil || narrow != nil && r.Least.Cmp(narrow.Least) <= 0 && narrow.Most.Cmp(r.Most) <= 0 &&
		divides(r.Stride, narrow.Stride) && divides(r.Stride, difference(narrow.Least, r.Least))
}

func (r *Range) join(other *Range) *Range {
	if r == nil || other == nil {
		return nil
	}
	stride := gcd(gcd(r.Stride, other.Stride), difference(r.Least, other.Least))
	return &Range{interval.Spanning(r.Least, other.Least).Low, interval.Spanning(r.Most, other.Most).High, stride}
}

// widened takes each end that has moved since before as far as the type lets it go.
func (r *Range) widened(before *Range, ty term.Type) *Range {
	if r == nil || ty == term.Integer {
		return nil
	}
	wide, greatest := *r, plus(ty.Limit(), -1)
	if r.Least.Cmp(before.Least) < 0 {
		wide.Least = sum(ty.Min(), modulo(difference(r.Least, ty.Min()), r.Stride))
	}
	if r.Most.Cmp(before.Most) > 0 {
		wide.Most = difference(greatest, modulo(difference(greatest, r.Most), r.Stride))
	}
	return r.join(&wide)
}

func (r *Range) plus(other *Range) *Range {
	if r == nil || other == nil {
		return nil
	}
	return &Range{sum(r.Least, other.Least), sum(r.Most, other.Most), gcd(r.Stride, other.Stride)}
}

func (r *Range) scaled(factor *big.Int) *Range {
	if r == nil || factor == nil {
		return nil
	}
	ends := interval.Spanning(product(factor, r.Least), product(factor, r.Most))
	return &Range{ends.Low, ends.High, product(new(big.Int).Abs(factor), r.Stride)}
}

func (r *Range) minus(other *Range) *Range { return r.plus(other.scaled(big.NewInt(-1))) }

func (r *Range) remainder(divisor *big.Int) *Range {
	switch {
	case r == nil:
		return between(zero, plus(divisor, -1), one)
	case r.Least.Sign() >= 0 && r.Most.Cmp(divisor) < 0:
		return r
	default:
		g := gcd(r.Stride, divisor)
		return between(modulo(r.Least, g), sum(modulo(r.Least, g), difference(divisor, g)), g)
	}
}

func (r *Range) looseRemainder(divisors *Range) *Range {
	switch {
	case divisors == nil || divisors.Least.Sign() <= 0:
		return nil
	case divisors.only() != nil:
		return r.remainder(divisors.Least)
	case r != nil && r.Least.Sign() >= 0 && r.Most.Cmp(divisors.Least) < 0:
		return r
	default:
		return between(zero, plus(divisors.Most, -1), one)
	}
}

func (r *Range) wrapped(ty term.Type) *Range {
	if ty == term.Integer {
		return r
	}
	return r.minus(exactly(ty.Min())).remainder(ty.Count()).plus(exactly(ty.Min()))
}

// truth is exactly one if none of the numbers is zero, exactly zero if all are, and else nil.
func (r *Range) truth() *Range {
	switch {
	case r == nil:
		return nil
	case r.Least.Sign() > 0 || r.Most.Sign() < 0 || !divides(r.Stride, r.Least):
		return exactly(one)
	case r.only() != nil:
		return exactly(zero)
	default:
		return nil
	}
}

func (r *Range) is(holds bool) bool {
	return r.truth() != nil && holds == (r.truth().Least.Sign() != 0)
}

func (r *Range) negated() *Range { return exactly(one).minus(r.truth()) }

func (r *Range) atLeast(bound *big.Int) *Range {
	switch {
	case r != nil && bound.Cmp(r.Least) <= 0:
		return exactly(one)
	case r != nil && r.Most.Cmp(bound) < 0:
		return exactly(zero)
	default:
		return nil
	}
}

// connect is a connective whose result is decisive as soon as one operand is.
func connect(decisive bool, a, b *Range) *Range {
	switch {
	case a.is(decisive):
		return a.truth()
	case b.is(decisive) || a.truth() != nil:
		return b.truth()
	default:
		return nil
	}
}
