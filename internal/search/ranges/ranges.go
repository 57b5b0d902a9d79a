// Package ranges bounds terms by interval arithmetic, for the searches. Start with [Given].
package ranges

import (
	"math/big"

	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// widest is the exponent of a number beyond all that a kernel or a contract can mean.
const widest = 200

var (
	zero       = big.NewInt(0)
	one        = big.NewInt(1)
	everything = interval.New(negate(power(widest)), power(widest))
	truths     = interval.New(zero, one)
)

func power(exponent int) *big.Int       { return new(big.Int).Lsh(one, uint(exponent)) }
func plus(a *big.Int, n int64) *big.Int { return new(big.Int).Add(a, big.NewInt(n)) }
func negate(a *big.Int) *big.Int        { return new(big.Int).Neg(a) }

// OfType is bounded even for [term.Integer].
func OfType(ty term.Type) interval.Interval { return interval.Of(ty).Meet(everything) }

func magnitude(i interval.Interval) *big.Int { return interval.Spanning(negate(i.Low), i.High).High }

// width is the number of bits that hold the interval in two's complement.
func width(i interval.Interval) int {
	return interval.Spanning(new(big.Int).Not(i.Low), i.High, zero).High.BitLen() + 1
}

// Known has an interval for each leaf that it was told of, and works out those of other terms.
type Known map[*term.Term]interval.Interval

// Of is a bounded interval that holds the values of t.
func (b Known) Of(t *term.Term) interval.Interval {
	if t.IsConst() {
		return interval.New(t.Value, t.Value)
	}
	known, ok := b[t]
	switch {
	case ok:
		return known
	case t.Kind != term.KindApply:
		return everything
	}
	b[t] = b.compute(t.Op, b.Of(t.Args[0]), b.Of(t.Args[1]), b.Of(t.Args[2]))
	return b[t]
}

func (Known) compute(op term.Op, a, b, c interval.Interval) interval.Interval {
	switch op.Code {
	case term.OpAdd:
		return a.Add(b)
	case term.OpSub:
		return a.Sub(b)
	case term.OpMul:
		return a.Mul(b)
	case term.OpDiv, term.OpQuot:
		return quotients(a, b)
	case term.OpMod, term.OpRem:
		return remainders(op.Code, a, b)
	case term.OpPow2:
		exponent := interval.New(zero, big.NewInt(widest)).Clamp(a.High)
		return interval.New(term.Truth(a.Natural()).Value, power(int(exponent.Int64())))
	case term.OpBitAnd, term.OpBitOr, term.OpBitXor:
		return bitwise(op.Code, a, b)
	case term.OpCountOnes, term.OpBitLength:
		return interval.New(zero, big.NewInt(int64(a.High.BitLen())))
	case term.OpIf:
		return b.Hull(c)
	case term.OpTable:
		return interval.Spanning(append([]*big.Int{zero}, op.Table.Entries...)...)
	case term.OpInitial:
		return OfType(op.Type)
	case term.OpFloat:
		return floats(op)
	default:
		return Decide(op.Code, a, b)
	}
}

func quotients(a, b interval.Interval) interval.Interval {
	switch {
	case a.Natural() && b.Positive():
		return interval.New(new(big.Int).Quo(a.Low, b.High), new(big.Int).Quo(a.High, b.Low))
	case a.Natural() && b.Natural():
		return interval.New(zero, a.High)
	default:
		return interval.New(negate(magnitude(a)), magnitude(a))
	}
}

func remainders(code term.Code, a, b interval.Interval) interval.Interval {
	below := interval.New(zero, plus(b.High, -1))
	switch {
	case a.Natural() && b.Positive():
		return below.Meet(interval.New(zero, a.High))
	case code == term.OpMod && b.Positive():
		return below
	case code == term.OpRem || a.Natural() && b.Natural():
		return interval.Spanning(a.Low, a.High, zero)
	default:
		return interval.Spanning(a.Low, a.High, b.Low, b.High, zero)
	}
}

func bitwise(code term.Code, a, b interval.Interval) interval.Interval {
	top := power(max(width(a), width(b)) - 1)
	switch {
	case code == term.OpBitAnd && a.Natural() && b.Natural():
		return interval.New(zero, interval.Spanning(a.High, b.High).Low)
	case code == term.OpBitAnd && a.Natural():
		return interval.New(zero, a.High)
	case code == term.OpBitAnd && b.Natural():
		return interval.New(zero, b.High)
	case a.Natural() && b.Natural():
		return interval.New(zero, plus(top, -1))
	default:
		return interval.New(negate(top), plus(top, -1))
	}
}

func floats(op term.Op) interval.Interval {
	switch op.Float {
	case term.FLess, term.FAtMost, term.FEqual:
		return truths
	case term.FToInteger:
		return everything
	default:
		return OfType(op.Format.Type())
	}
}

// Decide gives the range of a comparison or a connective.
func Decide(code term.Code, a, b interval.Interval) interval.Interval {
	isZero := func(i interval.Interval) bool { return i.Single() && i.Has(zero) }
	var always, never bool
	switch code {
	case term.OpLess:
		always, never = a.Below(b), b.AtMost(a)
	case term.OpAtMost:
		always, never = a.AtMost(b), b.Below(a)
	case term.OpEqual:
		always, never = a.Single() && b.Within(a), a.Meet(b).Empty()
	case term.OpNot:
		always, never = isZero(a), !a.Has(zero)
	case term.OpAnd:
		always, never = !a.Has(zero) && !b.Has(zero), isZero(a) || isZero(b)
	default:
		always, never = !a.Has(zero) || !b.Has(zero), isZero(a) && isZero(b)
	}
	return interval.New(term.Truth(always).Value, term.Truth(!never).Value)
}

// propagationRounds bounds how far one condition's bound travels through the others.
const propagationRounds = 4

// Given works out what conditions say of each leaf alone. It fails if they cannot all hold.
func Given(conditions []*term.Term) (Known, bool) {
	leaves := Known{}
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
func (b Known) scratch(t *term.Term) Known {
	copied := Known{}
	t.Walk(func(sub *term.Term) {
		if known, ok := b[sub]; ok {
			copied[sub] = known
		}
	})
	return copied
}

func (b Known) assume(condition *term.Term) bool {
	if condition.Is(term.OpAnd) {
		return b.assume(condition.Args[0]) && b.assume(condition.Args[1])
	}
	now := b.scratch(condition)
	settled := condition.Substitute(func(leaf *term.Term) *term.Term {
		if now.Of(leaf).Single() {
			return term.Const(now.Of(leaf).Low)
		}
		return nil
	})
	if value := now.Of(settled); value.Single() && value.Has(zero) {
		return false
	}
	gap := int64(0)
	switch {
	case settled.Is(term.OpLess):
		gap = 1
	case settled.Is(term.OpEqual):
		return b.narrow(now, settled.Args[0], now.Of(settled.Args[1])) && b.narrow(now, settled.Args[1], now.Of(settled.Args[0]))
	case !settled.Is(term.OpAtMost):
		return true
	}
	left, right := settled.Args[0], settled.Args[1]
	return b.narrow(now, left, interval.New(now.Of(left).Low, plus(now.Of(right).High, -gap))) &&
		b.narrow(now, right, interval.New(plus(now.Of(left).Low, gap), now.Of(right).High))
}

// narrow records that t lies in to, and passes that down through sums and positive products.
func (b Known) narrow(now Known, t *term.Term, to interval.Interval) bool {
	if to = to.Meet(now.Of(t)); to.Empty() {
		return false
	}
	if t.Kind == term.KindInput || t.Kind == term.KindVar {
		b[t] = to.Meet(b.Of(t))
		return !b[t].Empty()
	}
	for side := range 2 {
		if !t.Is(term.OpAdd) && !t.Is(term.OpMul) {
			break
		}
		part, other := t.Args[side], now.Of(t.Args[1-side])
		limits := to.Sub(other)
		if t.Is(term.OpMul) {
			if !to.Natural() || other.Low.Sign() <= 0 {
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
