package arith

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// law is an instance of a constructor of [law] in theories/Checker/ArithLaws.v, whose statements
// this file mirrors. Laws are interned.
type law struct {
	name      coq.Ident
	arguments []Poly
	formula   *formula
}

type lawKey struct {
	name      coq.Ident
	arguments [4]uint64
}

var laws memo[lawKey, *law]

// lawSchema states a law in terms of its arguments.
type lawSchema struct {
	name      coq.Ident
	statement func(arguments []*term.Term) *term.Term
}

func (schema lawSchema) of(arguments ...Poly) *law {
	key := lawKey{name: schema.name}
	for i, argument := range arguments {
		key.arguments[i] = argument.hash()
	}
	return laws.get(key, func() *law {
		terms := make([]*term.Term, len(arguments))
		for i, argument := range arguments {
			terms[i] = argument.Term()
		}
		return &law{schema.name, slices.Clone(arguments), formulaOf(true, schema.statement(terms))}
	})
}

var two = term.Int(2)

func natural(a *term.Term) *term.Term  { return term.AtMost(term.Zero, a) }
func positive(a *term.Term) *term.Term { return term.Less(term.Zero, a) }
func negated(a *term.Term) *term.Term  { return term.Sub(term.Zero, a) }
func isZero(a *term.Term) *term.Term   { return term.Equal(a, term.Zero) }

func between(low, a, high *term.Term) *term.Term {
	return term.And(term.AtMost(low, a), term.AtMost(a, high))
}

func isIndex(table *term.Table, a *term.Term) *term.Term {
	return term.Within(term.Zero, a, term.Int(int64(len(table.Entries))))
}

func among(values []*big.Int, x *term.Term) *term.Term {
	return between(term.Const(slices.MinFunc(values, (*big.Int).Cmp)), x, term.Const(slices.MaxFunc(values, (*big.Int).Cmp)))
}

func highestBit(a *term.Term) *term.Term { return term.Pow2(term.Sub(term.BitLength(a), term.One)) }

var lawRange = lawSchema{"LawRange", func(about []*term.Term) *term.Term {
	x := about[0]
	a, b, c := x.Args[0], x.Args[1], x.Args[2]
	switch x.Op.Code {
	case term.OpMod:
		return term.Implies(positive(b), term.Within(term.Zero, x, b))
	case term.OpPow2, term.OpCountOnes, term.OpBitLength:
		return natural(x)
	case term.OpBitAnd:
		return term.And(term.Implies(natural(a), between(term.Zero, x, a)), term.Implies(natural(b), between(term.Zero, x, b)))
	case term.OpLess, term.OpAtMost, term.OpEqual, term.OpNot, term.OpAnd, term.OpOr:
		return between(term.Zero, x, term.One)
	case term.OpFloat:
		if x.Op.Float == term.FLess || x.Op.Float == term.FAtMost || x.Op.Float == term.FEqual {
			return between(term.Zero, x, term.One)
		}
	case term.OpIf:
		return term.If(term.AtMost(b, c), between(b, x, c), between(c, x, b))
	case term.OpTable:
		return among(append([]*big.Int{new(big.Int)}, x.Op.Table.Entries...), x)
	case term.OpInitial:
		return term.Fits(x.Op.Type, x)
	default:
	}
	return term.One
}}

// masked is a & mask, as a sum with one remainder for each end of a run of set bits.
func masked(a *term.Term, mask *big.Int) *term.Term {
	if mask.Sign() < 0 {
		return term.Sub(a, masked(a, new(big.Int).Not(mask)))
	}
	sum, inside := term.Zero, false
	for i := range mask.BitLen() + 1 {
		set := mask.Bit(i) == 1
		if below := term.Mod(a, term.Const(powerOfTwo(i).big())); set && !inside {
			sum = term.Sub(sum, below)
		} else if inside && !set {
			sum = term.Add(sum, below)
		}
		inside = set
	}
	return sum
}

// chosen says that x is the leaf that a tree of choices leads to.
func chosen(x, tree *term.Term) *term.Term {
	if tree.Is(term.OpIf) {
		return term.If(tree.Args[0], chosen(x, tree.Args[1]), chosen(x, tree.Args[2]))
	}
	return term.Equal(x, tree)
}

var lawMeaning = lawSchema{"LawMeaning", func(about []*term.Term) *term.Term {
	x := about[0]
	a, b := x.Args[0], x.Args[1]
	is := func(value *term.Term) *term.Term { return term.Equal(x, value) }
	switch x.Op.Code {
	case term.OpDiv:
		return term.Implies(positive(b), term.Within(term.Zero, term.Sub(a, term.Mul(b, x)), b))
	case term.OpMod:
		return term.Equal(a, term.Add(term.Mul(b, term.Div(a, b)), x))
	case term.OpQuot:
		return term.Implies(positive(b), term.If(natural(a), is(term.Div(a, b)), is(negated(term.Div(negated(a), b)))))
	case term.OpRem:
		return term.Implies(positive(b), term.If(natural(a), is(term.Mod(a, b)), is(negated(term.Mod(negated(a), b)))))
	case term.OpPow2:
		return term.If(natural(a), term.Less(a, x), isZero(x))
	case term.OpBitAnd:
		if b.IsConst() {
			return is(masked(a, b.Value))
		} else if a.IsConst() {
			return is(masked(b, a.Value))
		}
	case term.OpBitOr:
		return is(term.Sub(term.Add(a, b), term.BitAnd(a, b)))
	case term.OpBitXor:
		return is(term.Sub(term.Add(a, b), term.Mul(two, term.BitAnd(a, b))))
	case term.OpCountOnes:
		return term.All(term.AtMost(x, term.BitLength(a)), term.Implies(positive(a), positive(x)),
			term.Implies(is(term.One), term.Equal(a, highestBit(a))))
	case term.OpBitLength:
		return term.If(positive(a), term.And(positive(x), term.Within(highestBit(a), a, term.Mul(two, highestBit(a)))), isZero(x))
	case term.OpLess, term.OpAtMost, term.OpEqual, term.OpNot, term.OpAnd, term.OpOr:
		return term.If(x, is(term.One), isZero(x))
	case term.OpIf:
		return chosen(x, x)
	case term.OpTable:
		if len(x.Op.Table.Entries) > 0 {
			return term.If(isIndex(x.Op.Table, a), among(x.Op.Table.Entries, x), isZero(x))
		}
	default:
	}
	return term.One
}}

// lawQuotient and lawShift are about a Div or a Mod.
var lawQuotient = lawSchema{"LawQuotient", func(about []*term.Term) *term.Term {
	x, q := about[0], about[1]
	divisor := x.Args[1]
	rest := term.Sub(x.Args[0], term.Mul(divisor, q))
	if x.Is(term.OpMod) {
		q = rest
	}
	return term.Implies(term.Within(term.Zero, rest, divisor), term.Equal(x, q))
}}

var lawShift = lawSchema{"LawShift", func(about []*term.Term) *term.Term {
	x, q := about[0], about[1]
	divisor := x.Args[1]
	shifted := term.Apply(x.Op, term.Sub(x.Args[0], term.Mul(divisor, q)), divisor)
	if x.Is(term.OpDiv) {
		shifted = term.Add(q, shifted)
	}
	return term.Implies(positive(divisor), term.Equal(x, shifted))
}}

var lawNestedQuotient = lawSchema{"LawNestedQuotient", func(about []*term.Term) *term.Term {
	a, b, c := about[0], about[1], about[2]
	return term.Implies(term.And(positive(b), positive(c)), term.Equal(term.Div(term.Div(a, b), c), term.Div(a, term.Mul(b, c))))
}}

var lawNestedRemainder = lawSchema{"LawNestedRemainder", func(about []*term.Term) *term.Term {
	a, b, c := about[0], about[1], about[2]
	digits := term.Add(term.Mod(a, b), term.Mul(b, term.Mod(term.Div(a, b), c)))
	return term.Implies(term.And(positive(b), positive(c)), term.Equal(term.Mod(a, term.Mul(b, c)), digits))
}}

var lawOddDivisor = lawSchema{"LawOddDivisor", func(about []*term.Term) *term.Term {
	x := about[0]
	a, b := x.Args[0], x.Args[1]
	cases := func(byZero, byNegative *term.Term) *term.Term {
		return term.And(term.Implies(isZero(b), term.Equal(x, byZero)), term.Implies(term.Less(b, term.Zero), term.Equal(x, byNegative)))
	}
	switch x.Op.Code {
	case term.OpDiv:
		return cases(term.Zero, term.Div(negated(a), negated(b)))
	case term.OpQuot:
		return cases(term.Zero, negated(term.Quot(a, negated(b))))
	case term.OpRem:
		return cases(a, term.Rem(a, negated(b)))
	default:
		return term.One
	}
}}

// lawCongruence and lawInjective are about two atoms with the same operator.
var lawCongruence = lawSchema{"LawCongruence", func(about []*term.Term) *term.Term {
	x, y := about[0], about[1]
	same := func(i int) *term.Term { return term.Equal(x.Args[i], y.Args[i]) }
	return term.Implies(term.All(same(0), same(1), same(2)), term.Equal(x, y))
}}

var lawInjective = lawSchema{"LawInjective", func(about []*term.Term) *term.Term {
	x, y := about[0], about[1]
	a, b, c, d := x.Args[0], x.Args[1], y.Args[0], y.Args[1]
	switch {
	case x.Is(term.OpBitXor):
		cancels := func(u, v *term.Term) *term.Term {
			return term.And(term.Implies(term.Equal(x, y), term.Equal(u, v)), term.Implies(term.Equal(y, u), term.Equal(x, v)))
		}
		return term.And(term.Implies(term.Equal(b, d), cancels(a, c)), term.Implies(term.Equal(a, c), cancels(b, d)))
	case x.Is(term.OpTable) && distinct(x.Op.Table.Entries):
		return term.Implies(term.All(isIndex(x.Op.Table, a), isIndex(x.Op.Table, c), term.Equal(x, y)), term.Equal(a, c))
	default:
		return term.One
	}
}}

func distinct(entries []*big.Int) bool {
	ordered := slices.SortedFunc(slices.Values(entries), (*big.Int).Cmp)
	return len(slices.CompactFunc(ordered, func(a, b *big.Int) bool { return a.Cmp(b) == 0 })) == len(entries)
}

var lawPowerGap = lawSchema{"LawPowerGap", func(about []*term.Term) *term.Term {
	a, b, gap := about[0], about[1], about[2]
	scaled := term.Mul(term.Pow2(gap), term.Pow2(a))
	return term.And(term.Implies(term.AtMost(term.Add(a, gap), b), term.AtMost(scaled, term.Pow2(b))),
		term.Implies(term.All(term.AtMost(b, term.Add(a, gap)), natural(a), natural(gap)), term.AtMost(term.Pow2(b), scaled)))
}}

var lawPowerDivides = lawSchema{"LawPowerDivides", func(about []*term.Term) *term.Term {
	a, b := about[0], about[1]
	return term.Implies(term.Within(term.Zero, a, b), isZero(term.Mod(term.Pow2(b), term.Mul(two, term.Pow2(a)))))
}}

var lawPowerSum = lawSchema{"LawPowerSum", func(about []*term.Term) *term.Term {
	a, b := about[0], about[1]
	return term.Implies(term.And(natural(a), natural(b)), term.Equal(term.Pow2(term.Add(a, b)), term.Mul(term.Pow2(a), term.Pow2(b))))
}}

var lawAndCommutes = lawSchema{"LawAndCommutes", func(about []*term.Term) *term.Term {
	a, b := about[0], about[1]
	return term.Equal(term.BitAnd(a, b), term.BitAnd(b, a))
}}

var lawBitsBelow = lawSchema{"LawBitsBelow", func(about []*term.Term) *term.Term {
	a, b, k := about[0], about[1], about[2]
	limit := term.Pow2(k)
	return term.Implies(term.And(term.Within(term.Zero, a, limit), term.Within(term.Zero, b, limit)),
		term.Less(term.Sub(term.Add(a, b), term.BitAnd(a, b)), limit))
}}

var lawLowMask = lawSchema{"LawLowMask", func(about []*term.Term) *term.Term {
	a, b, k := about[0], about[1], about[2]
	limit := term.Add(b, term.One)
	return term.Implies(term.And(natural(k), term.Equal(limit, term.Pow2(k))), term.Equal(term.BitAnd(a, b), term.Mod(a, limit)))
}}

var lawSingleBit = lawSchema{"LawSingleBit", func(about []*term.Term) *term.Term {
	a, b, k := about[0], about[1], about[2]
	return term.Implies(term.Equal(b, term.Pow2(k)), term.Equal(term.BitAnd(a, b), term.Mul(b, term.Mod(term.Div(a, b), two))))
}}

var lawDisjointBits = lawSchema{"LawDisjointBits", func(about []*term.Term) *term.Term {
	a, b, k := about[0], about[1], about[2]
	limit := term.Pow2(k)
	return term.Implies(term.And(isZero(term.Mod(a, limit)), term.Within(term.Zero, b, limit)), isZero(term.BitAnd(a, b)))
}}

var lawPowerTest = lawSchema{"LawPowerTest", func(about []*term.Term) *term.Term {
	a := about[0]
	return term.Implies(term.And(positive(a), isZero(term.BitAnd(a, term.Sub(a, term.One)))), term.Equal(a, highestBit(a)))
}}

var lawOnesBelow = lawSchema{"LawOnesBelow", func(about []*term.Term) *term.Term {
	w, a, b := about[0], about[1], about[2]
	onesBelow := func(position *term.Term) *term.Term { return term.CountOnes(term.Mod(w, term.Pow2(position))) }
	through := term.Add(onesBelow(a), term.Bit(w, a))
	return term.And(term.Implies(term.Within(term.Zero, a, b), term.AtMost(through, onesBelow(b))),
		term.Implies(term.And(natural(a), natural(w)), term.AtMost(through, term.CountOnes(w))))
}}

var lawFewOnes = lawSchema{"LawFewOnes", func(about []*term.Term) *term.Term {
	w, a := about[0], about[1]
	return term.Implies(natural(a), term.AtMost(term.CountOnes(term.Mod(w, term.Pow2(a))), a))
}}

// lawTabulated is only for a claim that has been computed for each value.
var lawTabulated = lawSchema{"LawTabulated", func(about []*term.Term) *term.Term {
	x, first, last, a := about[0], about[1], about[2], about[3]
	return term.Implies(between(first, x, last), natural(a))
}}
