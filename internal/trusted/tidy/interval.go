package tidy

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// interval holds the numbers from low to high, both included. A nil end is unbounded.
type interval struct{ low, high *big.Int }

var one = big.NewInt(1)

func between(low, high int64) interval { return interval{big.NewInt(low), big.NewInt(high)} }

func rangeOf(ty term.Type) interval {
	if ty == term.Integer {
		return interval{}
	}
	return interval{ty.Min(), minus(ty.Limit(), one)}
}

// launchLimits are the most threads and blocks in each dimension, as in [kernel.Limits].
var launchLimits = [...]int64{1024, 1024, 64, 1<<31 - 1, 65535, 65535}

// declared is the range that a variable or an input has everywhere.
func declared(k *kernel.Kernel, leaf *term.Term) interval {
	switch {
	case leaf.Kind == term.KindVar && leaf.Index < kernel.FirstLocal:
		return between(0, launchLimits[leaf.Index-kernel.ThreadX]-1)
	case leaf.Kind == term.KindVar:
		return rangeOf(k.Type(leaf.Index))
	case leaf.Index < kernel.DynamicShared:
		return between(1, launchLimits[leaf.Index-kernel.BlockDimX])
	case leaf.Index == kernel.DynamicShared:
		return interval{low: new(big.Int)}
	default:
		return rangeOf(k.Inputs[leaf.Index-kernel.FirstInput].Type)
	}
}

func plus(a, b *big.Int) *big.Int {
	if a == nil || b == nil {
		return nil
	}
	return new(big.Int).Add(a, b)
}

func minus(a, b *big.Int) *big.Int {
	if a == nil || b == nil {
		return nil
	}
	return new(big.Int).Sub(a, b)
}

// atMost reports whether both ends exist, and a <= b.
func atMost(a, b *big.Int) bool { return a != nil && b != nil && a.Cmp(b) <= 0 }

func (a interval) bounded() bool  { return a.low != nil && a.high != nil }
func (a interval) natural() bool  { return a.low != nil && a.low.Sign() >= 0 }
func (a interval) positive() bool { return a.low != nil && a.low.Sign() > 0 }

func (a interval) below(b interval) bool { return atMost(plus(a.high, one), b.low) }

func (a interval) within(b interval) bool {
	return (b.low == nil || atMost(b.low, a.low)) && (b.high == nil || atMost(a.high, b.high))
}

func (a interval) hull(b interval) interval {
	var both interval
	if a.low != nil && b.low != nil {
		both.low = slices.MinFunc([]*big.Int{a.low, b.low}, (*big.Int).Cmp)
	}
	if a.high != nil && b.high != nil {
		both.high = slices.MaxFunc([]*big.Int{a.high, b.high}, (*big.Int).Cmp)
	}
	return both
}

func (a interval) meet(b interval) interval {
	if a.low == nil || atMost(a.low, b.low) {
		a.low = b.low
	}
	if a.high == nil || atMost(b.high, a.high) {
		a.high = b.high
	}
	return a
}

func spanning(values ...*big.Int) interval {
	return interval{slices.MinFunc(values, (*big.Int).Cmp), slices.MaxFunc(values, (*big.Int).Cmp)}
}

func (a interval) times(b interval) interval {
	product := func(x, y *big.Int) *big.Int { return new(big.Int).Mul(x, y) }
	switch {
	case a.bounded() && b.bounded():
		return spanning(product(a.low, b.low), product(a.low, b.high), product(a.high, b.low), product(a.high, b.high))
	case a.natural() && b.natural():
		return interval{low: product(a.low, b.low)}
	default:
		return interval{}
	}
}

// bounds returns an interval that holds every value of t.
func (f *facts) bounds(t *term.Term) interval {
	switch {
	case t.IsConst():
		return interval{t.Value, t.Value}
	case t.Kind != term.KindApply:
		return declared(f.kernel, t).meet(f.ranges[t])
	case isCondition(t):
		return between(0, 1)
	case t.Is(term.OpIf):
		return f.bounds(t.Args[1]).hull(f.bounds(t.Args[2]))
	case t.Is(term.OpTable):
		return spanning(t.Op.Table.Entries...).hull(between(0, 0))
	default:
		return resultBounds(t.Op.Code, f.bounds(t.Args[0]), f.bounds(t.Args[1]))
	}
}

func resultBounds(code term.Code, a, b interval) interval {
	zero := new(big.Int)
	switch {
	case code == term.OpAdd:
		return interval{plus(a.low, b.low), plus(a.high, b.high)}
	case code == term.OpSub:
		return interval{minus(a.low, b.high), minus(a.high, b.low)}
	case code == term.OpMul:
		return a.times(b)
	case code == term.OpDiv && a.natural() && a.bounded() && b.positive() && b.bounded():
		return interval{new(big.Int).Div(a.low, b.high), new(big.Int).Div(a.high, b.low)}
	case code == term.OpDiv && a.natural() && a.bounded() && b.positive():
		return interval{zero, new(big.Int).Div(a.high, b.low)}
	case code == term.OpMod && b.positive():
		return interval{zero, minus(b.high, one)}
	case code == term.OpPow2 && a.natural():
		return interval{low: one}
	default:
		return interval{}
	}
}

// isCondition reports whether t's operator gives only zero and one.
func isCondition(t *term.Term) bool {
	if t.Is(term.OpFloat) {
		return t.Op.Float == term.FLess || t.Op.Float == term.FAtMost || t.Op.Float == term.FEqual
	}
	return t.Is(term.OpLess) || t.Is(term.OpAtMost) || t.Is(term.OpEqual) ||
		t.Is(term.OpNot) || t.Is(term.OpAnd) || t.Is(term.OpOr)
}
