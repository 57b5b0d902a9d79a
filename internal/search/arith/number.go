package arith

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
)

// number is an immutable integer. It allocates only when its magnitude exceeds a machine word.
type number struct {
	small int64 // never math.MinInt64, so that negation is safe
	large *big.Int
}

var (
	zero     = number{}
	one      = number{small: 1}
	minusOne = number{small: -1}
)

func integer(n int) number { return number{small: int64(n)} }

// fromBig keeps n, which nobody may change afterwards.
func fromBig(n *big.Int) number {
	if n.BitLen() < 64 {
		return number{small: n.Int64()}
	}
	return number{large: n}
}

func powerOfTwo(exponent int) number { return fromBig(new(big.Int).Lsh(big.NewInt(1), uint(exponent))) }

func (a number) big() *big.Int {
	if a.large != nil {
		return a.large
	}
	return big.NewInt(a.small)
}

func (a number) String() string { return a.big().String() }

func (a number) isZero() bool { return a == zero }

func (a number) isUnit() bool { return a == one || a == minusOne }

func (a number) sign() int {
	if a.large != nil {
		return a.large.Sign()
	}
	return cmp.Compare(a.small, 0)
}

func (a number) cmp(b number) int {
	switch {
	case a.large == nil && b.large == nil:
		return cmp.Compare(a.small, b.small)
	case a.large == nil:
		return -b.large.Sign()
	case b.large == nil:
		return a.large.Sign()
	default:
		return a.large.Cmp(b.large)
	}
}

func (a number) equal(b number) bool { return a.cmp(b) == 0 }

func (a number) less(b number) bool { return a.cmp(b) < 0 }

func (a number) neg() number {
	if a.large != nil {
		return number{large: new(big.Int).Neg(a.large)}
	}
	return number{small: -a.small}
}

func (a number) abs() number {
	if a.sign() < 0 {
		return a.neg()
	}
	return a
}

func (a number) add(b number) number {
	switch sum := a.small + b.small; {
	case a.large == nil && b.large == nil && (sum > a.small) == (b.small > 0) && sum != math.MinInt64:
		return number{small: sum}
	case a.isZero():
		return b
	case b.isZero():
		return a
	}
	return fromBig(new(big.Int).Add(a.big(), b.big()))
}

func (a number) sub(b number) number {
	if b.large == nil {
		return a.add(number{small: -b.small})
	}
	return fromBig(new(big.Int).Sub(a.big(), b.large))
}

func (a number) mul(b number) number {
	if a.large == nil && b.large == nil {
		if high, low := bits.Mul64(magnitude(a.small), magnitude(b.small)); high == 0 && low <= math.MaxInt64 {
			return number{small: a.small * b.small}
		}
	}
	switch {
	case a.isZero() || b == one:
		return a
	case b.isZero() || a == one:
		return b
	}
	return fromBig(new(big.Int).Mul(a.big(), b.big()))
}

func magnitude(n int64) uint64 { return uint64(max(n, -n)) }

// div rounds down. The divisor is not zero.
func (a number) div(b number) number {
	if b == one {
		return a
	}
	if a.large == nil && b.large == nil {
		quotient := a.small / b.small
		if a.small%b.small != 0 && (a.small < 0) != (b.small < 0) {
			quotient--
		}
		return number{small: quotient}
	}
	quotient, remainder := new(big.Int).QuoRem(a.big(), b.big(), new(big.Int))
	if remainder.Sign()*b.sign() < 0 {
		return fromBig(quotient).add(minusOne)
	}
	return fromBig(quotient)
}

func (a number) mod(b number) number { return a.sub(a.div(b).mul(b)) }

// divides is for a receiver that is not zero.
func (a number) divides(b number) bool {
	if b.large == nil {
		return b.small == 0 || a.large == nil && b.small%a.small == 0
	}
	return b.mod(a).isZero()
}

func (a number) gcd(b number) number {
	if a == one || b == one {
		return one
	}
	if a.large != nil || b.large != nil {
		return fromBig(new(big.Int).GCD(nil, nil, a.big(), b.big()))
	}
	x, y := magnitude(a.small), magnitude(b.small)
	for y != 0 {
		x, y = y, x%y
	}
	return number{small: int64(x)}
}

func (a number) bitLength() int {
	if a.large != nil {
		return a.large.BitLen()
	}
	return bits.Len64(magnitude(a.small))
}

func (a number) hash() uint64 {
	hash := uint64(a.small)
	if a.large != nil {
		hash = uint64(a.large.Sign())
		for _, word := range a.large.Bits() {
			hash = mix(hash, uint64(word))
		}
	}
	return hash
}

func mix(hash, word uint64) uint64 {
	hash = (hash ^ word) * 0x9e3779b97f4a7c15
	return hash ^ hash>>29
}

// cmpProduct compares a with b*k, for a k that is not negative.
func (a number) cmpProduct(b, k number) int {
	switch {
	case k == one:
		return a.cmp(b)
	case !k.isZero() && !b.isZero() && a.bitLength()+1 < b.bitLength()+k.bitLength():
		return -b.sign()
	default:
		return a.cmp(b.mul(k))
	}
}

// nearest is a/b rounded to the nearest integer, and towards zero in a tie. The divisor is positive.
func (a number) nearest(b number) number {
	if a.sign() < 0 {
		return a.neg().nearest(b).neg()
	}
	return a.add(a).add(b).add(minusOne).div(b.add(b))
}

// within reports whether low <= a <= high.
func (a number) within(low, high int) bool {
	return a.large == nil && int64(low) <= a.small && a.small <= int64(high)
}
