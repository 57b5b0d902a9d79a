package refute

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// interval is the integers from low to high, both included.
type interval struct{ low, high *big.Int }

// widest is the exponent of a number beyond all that a kernel or a contract can mean.
const widest = 200

var (
	zero       = big.NewInt(0)
	one        = big.NewInt(1)
	everything = interval{negate(power(widest)), power(widest)}
	truths     = interval{zero, one}
)

func power(exponent int) *big.Int       { return new(big.Int).Lsh(one, uint(exponent)) }
func plus(a *big.Int, n int64) *big.Int { return sum(a, big.NewInt(n)) }
func sum(a, b *big.Int) *big.Int        { return new(big.Int).Add(a, b) }
func difference(a, b *big.Int) *big.Int { return new(big.Int).Sub(a, b) }
func product(a, b *big.Int) *big.Int    { return new(big.Int).Mul(a, b) }
func negate(a *big.Int) *big.Int        { return new(big.Int).Neg(a) }

func midpoint(a, b *big.Int) *big.Int {
	total := sum(a, b)
	return total.Rsh(total, 1)
}

func hull(values ...*big.Int) interval {
	return interval{slices.MinFunc(values, (*big.Int).Cmp), slices.MaxFunc(values, (*big.Int).Cmp)}
}

func rangeOf(ty term.Type) interval {
	if ty == term.Integer {
		return everything
	}
	return interval{ty.Min(), plus(ty.Limit(), -1)}
}

func (i interval) empty() bool            { return i.low.Cmp(i.high) > 0 }
func (i interval) single() bool           { return i.low.Cmp(i.high) == 0 }
func (i interval) natural() bool          { return i.low.Sign() >= 0 }
func (i interval) has(n *big.Int) bool    { return i.low.Cmp(n) <= 0 && n.Cmp(i.high) <= 0 }
func (i interval) within(j interval) bool { return j.has(i.low) && j.has(i.high) }

func (i interval) meet(j interval) interval {
	return interval{hull(i.low, j.low).high, hull(i.high, j.high).low}
}

func (i interval) clamp(n *big.Int) *big.Int { return hull(hull(n, i.low).high, i.high).low }

func (i interval) magnitude() *big.Int { return hull(negate(i.low), i.high).high }

// width is the number of bits that hold the interval in two's complement.
func (i interval) width() int {
	return hull(new(big.Int).Not(i.low), i.high, zero).high.BitLen() + 1
}

// bounds knows an interval for each leaf that it was told of, and works out those of other terms.
type bounds map[*term.Term]interval

func (b bounds) of(t *term.Term) interval {
	if t.IsConst() {
		return interval{t.Value, t.Value}
	}
	known, ok := b[t]
	switch {
	case ok:
		return known
	case t.Kind != term.KindApply:
		return everything
	}
	b[t] = b.compute(t.Op, b.of(t.Args[0]), b.of(t.Args[1]), b.of(t.Args[2]))
	return b[t]
}

func (bounds) compute(op term.Op, a, b, c interval) interval {
	switch op.Code {
	case term.OpAdd:
		return interval{sum(a.low, b.low), sum(a.high, b.high)}
	case term.OpSub:
		return interval{difference(a.low, b.high), difference(a.high, b.low)}
	case term.OpMul:
		return hull(product(a.low, b.low), product(a.low, b.high), product(a.high, b.low), product(a.high, b.high))
	case term.OpDiv, term.OpQuot:
		return quotients(a, b)
	case term.OpMod, term.OpRem:
		return remainders(op.Code, a, b)
	case term.OpPow2:
		exponent := interval{zero, big.NewInt(widest)}.clamp(a.high)
		return interval{term.Truth(a.natural()).Value, power(int(exponent.Int64()))}
	case term.OpBitAnd, term.OpBitOr, term.OpBitXor:
		return bitwise(op.Code, a, b)
	case term.OpCountOnes, term.OpBitLength:
		return interval{zero, big.NewInt(int64(a.high.BitLen()))}
	case term.OpIf:
		return hull(b.low, b.high, c.low, c.high)
	case term.OpTable:
		return hull(append([]*big.Int{zero}, op.Table.Entries...)...)
	case term.OpInitial:
		return rangeOf(op.Type)
	case term.OpFloat:
		return floats(op)
	default:
		return decide(op.Code, a, b)
	}
}

func quotients(a, b interval) interval {
	switch {
	case a.natural() && b.low.Sign() > 0:
		return interval{new(big.Int).Quo(a.low, b.high), new(big.Int).Quo(a.high, b.low)}
	case a.natural() && b.natural():
		return interval{zero, a.high}
	default:
		return interval{negate(a.magnitude()), a.magnitude()}
	}
}

func remainders(code term.Code, a, b interval) interval {
	below := interval{zero, plus(b.high, -1)}
	switch {
	case a.natural() && b.low.Sign() > 0:
		return below.meet(interval{zero, a.high})
	case code == term.OpMod && b.low.Sign() > 0:
		return below
	case code == term.OpRem || a.natural() && b.natural():
		return hull(a.low, a.high, zero)
	default:
		return hull(a.low, a.high, b.low, b.high, zero)
	}
}

func bitwise(code term.Code, a, b interval) interval {
	top := power(max(a.width(), b.width()) - 1)
	switch {
	case code == term.OpBitAnd && a.natural() && b.natural():
		return interval{zero, hull(a.high, b.high).low}
	case code == term.OpBitAnd && a.natural():
		return interval{zero, a.high}
	case code == term.OpBitAnd && b.natural():
		return interval{zero, b.high}
	case a.natural() && b.natural():
		return interval{zero, plus(top, -1)}
	default:
		return interval{negate(top), plus(top, -1)}
	}
}

func floats(op term.Op) interval {
	switch op.Float {
	case term.FLess, term.FAtMost, term.FEqual:
		return truths
	case term.FToInteger:
		return everything
	default:
		return rangeOf(op.Format.Type())
	}
}

// decide gives the range of a comparison or a connective.
func decide(code term.Code, a, b interval) interval {
	isZero := func(i interval) bool { return i.single() && i.has(zero) }
	var always, never bool
	switch code {
	case term.OpLess:
		always, never = a.high.Cmp(b.low) < 0, a.low.Cmp(b.high) >= 0
	case term.OpAtMost:
		always, never = a.high.Cmp(b.low) <= 0, a.low.Cmp(b.high) > 0
	case term.OpEqual:
		always, never = a.single() && b.within(a), a.meet(b).empty()
	case term.OpNot:
		always, never = isZero(a), !a.has(zero)
	case term.OpAnd:
		always, never = !a.has(zero) && !b.has(zero), isZero(a) || isZero(b)
	default:
		always, never = !a.has(zero) || !b.has(zero), isZero(a) && isZero(b)
	}
	return interval{term.Truth(always).Value, term.Truth(!never).Value}
}

// propagationRounds bounds how far one condition's bound travels through the others.
const propagationRounds = 4

// inputBounds works out what conditions say of each input alone. It fails if they cannot all hold.
func inputBounds(conditions []*term.Term) (bounds, bool) {
	leaves := bounds{}
	for range propagationRounds {
		for _, condition := range conditions {
			if !leaves.assume(condition) {
				return nil, false
			}
		}
	}
	return leaves, true
}

// scratch is a copy of b for terms whose leaves may yet be narrowed.
func (b bounds) scratch(t *term.Term) bounds {
	copied := bounds{}
	t.Walk(func(sub *term.Term) {
		if known, ok := b[sub]; ok {
			copied[sub] = known
		}
	})
	return copied
}

func (b bounds) assume(condition *term.Term) bool {
	if condition.Is(term.OpAnd) {
		return b.assume(condition.Args[0]) && b.assume(condition.Args[1])
	}
	now := b.scratch(condition)
	settled := condition.Substitute(func(leaf *term.Term) *term.Term {
		if now.of(leaf).single() {
			return term.Const(now.of(leaf).low)
		}
		return nil
	})
	if value := now.of(settled); value.single() && value.has(zero) {
		return false
	}
	gap := int64(0)
	switch {
	case settled.Is(term.OpLess):
		gap = 1
	case settled.Is(term.OpEqual):
		return b.narrow(now, settled.Args[0], now.of(settled.Args[1])) && b.narrow(now, settled.Args[1], now.of(settled.Args[0]))
	case !settled.Is(term.OpAtMost):
		return true
	}
	left, right := settled.Args[0], settled.Args[1]
	return b.narrow(now, left, interval{now.of(left).low, plus(now.of(right).high, -gap)}) &&
		b.narrow(now, right, interval{plus(now.of(left).low, gap), now.of(right).high})
}

// narrow records that t lies in to, and passes that down through sums and positive products.
func (b bounds) narrow(now bounds, t *term.Term, to interval) bool {
	if to = to.meet(now.of(t)); to.empty() {
		return false
	}
	if t.Kind == term.KindInput {
		b[t] = to.meet(b.of(t))
		return !b[t].empty()
	}
	for side := range 2 {
		if !t.Is(term.OpAdd) && !t.Is(term.OpMul) {
			break
		}
		part, other := t.Args[side], now.of(t.Args[1-side])
		limits := interval{difference(to.low, other.high), difference(to.high, other.low)}
		if t.Is(term.OpMul) {
			if !to.natural() || other.low.Sign() <= 0 {
				continue
			}
			limits = quotients(to, other)
		}
		if !b.narrow(now, part, limits) {
			return false
		}
	}
	return true
}
