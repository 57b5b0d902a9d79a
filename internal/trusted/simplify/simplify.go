// Package simplify rewrites terms and instructions with what is known where they stand. The front ends
// fold constants with it, and package validate checks tidying by it. No proof covers it.
package simplify

import (
	"math"
	"math/big"

	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Term returns a term that has t's value wherever k evaluates it.
func Term(k *kernel.Kernel, t *term.Term) *term.Term {
	if t.Kind != term.KindApply {
		return t
	}
	return (&Facts{kernel: k}).Simplify(t)
}

// Simplify returns a term that has t's value wherever the facts hold.
func (f *Facts) Simplify(t *term.Term) *term.Term {
	return t.Rewrite(func(sub *term.Term) *term.Term {
		if value := f.values[sub.Index].term; sub.Kind == term.KindVar && value != nil {
			sub = value
		}
		return f.reduce(sub)
	})
}

// reduce rewrites the root of t until no rule applies.
func (f *Facts) reduce(t *term.Term) *term.Term {
	for {
		next := f.reduceOnce(t)
		if next == t {
			return t
		}
		t = next
	}
}

func (f *Facts) reduceOnce(t *term.Term) *term.Term {
	switch {
	case t.IsConst():
		return t
	case f.isTruthValue(t) && f.holds(t):
		return term.One
	case len(f.truths) > 0 && f.holds(Negate(t)):
		return term.Zero
	case t.Kind != term.KindApply:
		return t
	}
	a, b, c := t.Args[0], t.Args[1], t.Args[2]
	switch t.Op.Code {
	case term.OpAdd, term.OpSub:
		return reduceSum(t, a, b)
	case term.OpMul:
		return reduceProduct(t, a, b)
	case term.OpDiv, term.OpMod, term.OpQuot, term.OpRem:
		return f.reduceDivision(t, a, b)
	case term.OpBitAnd, term.OpBitOr, term.OpBitXor:
		return reduceBitwise(t, a, b)
	case term.OpLess, term.OpAtMost, term.OpEqual:
		return f.reduceComparison(t, a, b)
	case term.OpNot, term.OpAnd, term.OpOr, term.OpIf:
		return f.reduceLogic(t, a, b, c)
	case term.OpFloat:
		if a.IsConst() && b.IsConst() && c.IsConst() {
			// A NaN stays a computation, which shows that Rust does not fix its bits.
			if result := t.Op.Float.Compute(t.Op.Format, a.Value, b.Value, c.Value); !t.Op.Float.YieldsNaN() || !math.IsNaN(t.Op.Format.Decode(result)) {
				return term.Const(result)
			}
		}
	case term.OpPow2, term.OpCountOnes, term.OpBitLength, term.OpTable, term.OpInitial:
	}
	return t
}

// isTruthValue reports whether t is always zero or one.
func (f *Facts) isTruthValue(t *term.Term) bool {
	return isCondition(t) || t.Kind != term.KindApply && !t.IsConst() && declared(f.kernel, t).Within(interval.Of(term.Bool))
}

// Negate returns a condition that holds exactly where t is zero.
func Negate(t *term.Term) *term.Term {
	switch {
	case t.Is(term.OpLess):
		return term.AtMost(t.Args[1], t.Args[0])
	case t.Is(term.OpAtMost):
		return term.Less(t.Args[1], t.Args[0])
	case t.Is(term.OpNot):
		return t.Args[0]
	default:
		return term.Not(t)
	}
}

func reduceSum(t, a, b *term.Term) *term.Term {
	adds := t.Is(term.OpAdd)
	switch {
	case b == term.Zero:
		return a
	case adds && a.IsConst():
		return term.Add(b, a)
	case b.IsConst() && a.Is(term.OpAdd) && a.Args[1].IsConst():
		return term.Add(a.Args[0], term.Apply(t.Op, a.Args[1], b))
	case !adds && a == b:
		return term.Zero
	case !adds && a.Is(term.OpAdd) && a.Args[0] == b:
		return a.Args[1]
	default:
		return t
	}
}

func reduceProduct(t, a, b *term.Term) *term.Term {
	switch {
	case b.IsConst():
		return term.Mul(b, a)
	case a == term.Zero:
		return a
	case a == term.One:
		return b
	case a.IsConst() && b.Is(term.OpMul) && b.Args[0].IsConst():
		return term.Mul(term.Mul(a, b.Args[0]), b.Args[1])
	default:
		return t
	}
}

func (f *Facts) reduceDivision(t, a, b *term.Term) *term.Term {
	divides := t.Is(term.OpDiv) || t.Is(term.OpQuot)
	exact := b.IsConst() && b.Value.Sign() > 0 && new(big.Int).Mod(Factor(a, nil), b.Value).Sign() == 0
	natural := f.bounds(a).Natural() && f.bounds(b).Natural()
	switch {
	case a == term.Zero:
		return a
	case exact && divides:
		return f.divide(a, b.Value)
	case exact:
		return term.Zero
	case t.Is(term.OpMod) && b.IsConst() && b.Value.Sign() > 0 && residue(a, b.Value) != nil:
		return term.Mod(term.Const(residue(a, b.Value)), b)
	case natural && t.Is(term.OpQuot):
		return term.Div(a, b)
	case natural && t.Is(term.OpRem):
		return term.Mod(a, b)
	case natural && t.Is(term.OpMod) && f.bounds(a).Below(f.bounds(b)):
		return a
	default:
		return t
	}
}

func reduceBitwise(t, a, b *term.Term) *term.Term {
	switch {
	case a.IsConst():
		return term.Apply(t.Op, b, a)
	case !b.IsConst():
		return t
	case t.Is(term.OpBitAnd) && b.Value.Sign() >= 0 && term.BitAnd(b, term.Add(b, term.One)) == term.Zero:
		return term.Mod(a, term.Add(b, term.One))
	case b == term.Zero:
		return a
	default:
		return t
	}
}

func (f *Facts) reduceComparison(t, a, b *term.Term) *term.Term {
	left, right := f.bounds(a), f.bounds(b)
	common := gcd(Factor(a, nil), Factor(b, nil))
	switch {
	case a == b:
		return term.Truth(!t.Is(term.OpLess))
	case right.Below(left), t.Is(term.OpLess) && right.AtMost(left):
		return term.Zero
	case left.Below(right):
		return term.Truth(!t.Is(term.OpEqual))
	case t.Is(term.OpAtMost) && left.AtMost(right):
		return term.One
	case common.Cmp(one) > 0:
		return term.Apply(t.Op, f.divide(a, common), f.divide(b, common))
	case a == term.Zero && b.Is(term.OpSub) && !t.Is(term.OpEqual):
		return term.Apply(t.Op, b.Args[1], b.Args[0])
	case !t.Is(term.OpEqual):
		return t
	case a.IsConst():
		return term.Equal(b, a)
	case f.isTruthValue(a) && b == term.One:
		return a
	case f.isTruthValue(a) && b == term.Zero:
		return term.Not(a)
	default:
		return t
	}
}

// covers reports whether a condition holds wherever an equation between a leaf and a number does.
func (f *Facts) covers(condition, equation *term.Term) bool {
	if !equation.Is(term.OpEqual) || equation.Args[0].Kind == term.KindApply || !equation.Args[1].IsConst() {
		return false
	}
	special := condition.Replace(map[*term.Term]*term.Term{equation.Args[0]: equation.Args[1]})
	return special != condition && special.Rewrite(f.reduce).IsTrue()
}

func (f *Facts) reduceLogic(t, a, b, c *term.Term) *term.Term {
	joins := t.Is(term.OpAnd) || t.Is(term.OpOr)
	switch {
	case t.Is(term.OpNot) && f.isTruthValue(Negate(a)):
		return Negate(a)
	// A constant that decides the result is folded already, so one that is left is neutral.
	case joins && (a.IsConst() || a == b) && f.isTruthValue(b):
		return b
	case joins && b.IsConst() && f.isTruthValue(a):
		return a
	case t.Is(term.OpOr) && f.isTruthValue(b) && f.covers(b, a):
		return b
	case t.Is(term.OpIf) && b == c:
		return b
	case t.Is(term.OpIf) && a.Is(term.OpNot):
		return term.If(a.Args[0], c, b)
	case t.Is(term.OpIf) && b == term.One && c == term.Zero && f.isTruthValue(a):
		return a
	default:
		return t
	}
}
