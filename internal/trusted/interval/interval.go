// Package interval has the arithmetic of ranges of integers.
package interval

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Interval holds the numbers from Low to High, both included. A nil end is unbounded.
type Interval struct{ Low, High *big.Int }

// New holds the numbers from low to high.
func New(low, high *big.Int) Interval { return Interval{low, high} }

// Between is [New] for small numbers.
func Between(low, high int64) Interval { return Interval{big.NewInt(low), big.NewInt(high)} }

// Spanning is the least interval that holds the values.
func Spanning(values ...*big.Int) Interval {
	return Interval{slices.MinFunc(values, (*big.Int).Cmp), slices.MaxFunc(values, (*big.Int).Cmp)}
}

// Of holds the values of a type.
func Of(ty term.Type) Interval {
	if ty == term.Integer {
		return Interval{}
	}
	return Interval{ty.Min(), new(big.Int).Sub(ty.Limit(), big.NewInt(1))}
}

// atMost reports whether both ends exist, and a <= b.
func atMost(a, b *big.Int) bool { return a != nil && b != nil && a.Cmp(b) <= 0 }

// Bounded reports whether both ends exist.
func (a Interval) Bounded() bool { return a.Low != nil && a.High != nil }

// Natural reports whether no member is negative.
func (a Interval) Natural() bool { return a.Low != nil && a.Low.Sign() >= 0 }

// Positive reports whether all members are above zero.
func (a Interval) Positive() bool { return a.Low != nil && a.Low.Sign() > 0 }

// Empty reports whether a has no member.
func (a Interval) Empty() bool { return a.Below(a) }

// Single reports whether a has just one member.
func (a Interval) Single() bool { return a.Bounded() && a.Low.Cmp(a.High) == 0 }

// Has reports whether n is a member.
func (a Interval) Has(n *big.Int) bool { return Interval{n, n}.Within(a) }

// AtMost reports whether no member of a is above one of b.
func (a Interval) AtMost(b Interval) bool { return atMost(a.High, b.Low) }

// Below reports whether each member of a is below all of b.
func (a Interval) Below(b Interval) bool { return a.AtMost(b) && a.High.Cmp(b.Low) != 0 }

// Within reports whether b holds all of a.
func (a Interval) Within(b Interval) bool {
	return (b.Low == nil || atMost(b.Low, a.Low)) && (b.High == nil || atMost(a.High, b.High))
}

// Hull is the least interval that holds both.
func (a Interval) Hull(b Interval) Interval {
	if b.Low == nil || atMost(b.Low, a.Low) {
		a.Low = b.Low
	}
	if b.High == nil || atMost(a.High, b.High) {
		a.High = b.High
	}
	return a
}

// Meet holds what both hold.
func (a Interval) Meet(b Interval) Interval {
	if a.Low == nil || atMost(a.Low, b.Low) {
		a.Low = b.Low
	}
	if a.High == nil || atMost(b.High, a.High) {
		a.High = b.High
	}
	return a
}

// Clamp is the member that is nearest to n.
func (a Interval) Clamp(n *big.Int) *big.Int {
	if atMost(n, a.Low) {
		n = a.Low
	}
	if atMost(a.High, n) {
		n = a.High
	}
	return n
}

// end computes an end from two others, and is unbounded if one of them is.
func end(operation func(result, a, b *big.Int) *big.Int, a, b *big.Int) *big.Int {
	if a == nil || b == nil {
		return nil
	}
	return operation(new(big.Int), a, b)
}

// Add holds the sums of members.
func (a Interval) Add(b Interval) Interval {
	return Interval{end((*big.Int).Add, a.Low, b.Low), end((*big.Int).Add, a.High, b.High)}
}

// Shift adds n to each member.
func (a Interval) Shift(n int64) Interval { return a.Add(Between(n, n)) }

// Sub holds the differences of members.
func (a Interval) Sub(b Interval) Interval {
	return Interval{end((*big.Int).Sub, a.Low, b.High), end((*big.Int).Sub, a.High, b.Low)}
}

// Mul holds the products of members.
func (a Interval) Mul(b Interval) Interval {
	product := func(x, y *big.Int) *big.Int { return new(big.Int).Mul(x, y) }
	switch {
	case a.Bounded() && b.Bounded():
		return Spanning(product(a.Low, b.Low), product(a.Low, b.High), product(a.High, b.Low), product(a.High, b.High))
	case a.Natural() && b.Natural():
		return Interval{Low: product(a.Low, b.Low)}
	default:
		return Interval{}
	}
}
