package arith

import "slices"

// rule says how a fact is known.
type rule uint8

const (
	byHypothesis rule = iota // index; the negated goal comes after the hypotheses
	byCase                   // one side of a split
	byLaw                    // law
	byPart                   // part index of the conjunction premises[0]
	bySum                    // premises times weights
	byProduct                // of two premises
	byEquation               // two premises that let rewriting replace its atom
	byRewriting              // the equation premises[0], applied to premises[1]
)

// fact is a formula with its derivation.
type fact struct {
	*formula
	rule      rule
	rounded   bool // the sum or product had a common divisor
	index     int
	law       *law
	rewriting *rewriting
	premises  []*fact
	weights   []number
	cases     caseSet
	// distance orders facts by their relevance to the goal. What the search adds is remote.
	distance int

	// owner is the atom whose law this is. Its disjunctions matter only while that atom does.
	owner *atom
	// defines is an atom that this fact ties to its replacement, and so must keep.
	defines *atom
}

// caseSet holds the depths of the splits that something rests on. It is immutable.
type caseSet []uint64

const wordBits = 64

func onlyCase(depth int) caseSet {
	set := make(caseSet, depth/wordBits+1)
	set[depth/wordBits] = 1 << (depth % wordBits)
	return set
}

func (set caseSet) has(depth int) bool {
	return depth/wordBits < len(set) && set[depth/wordBits]>>(depth%wordBits)&1 == 1
}

func (set caseSet) union(other caseSet) caseSet {
	if len(set) < len(other) {
		set, other = other, set
	}
	if len(other) == 0 {
		return set
	}
	set = slices.Clone(set)
	for i, word := range other {
		set[i] |= word
	}
	return set
}

func (set caseSet) without(depth int) caseSet {
	set = slices.Clone(set)
	set[depth/wordBits] &^= 1 << (depth % wordBits)
	return set
}

const remote = 1 << 30

func derived(how rule, f *formula, premises ...*fact) *fact {
	result := &fact{formula: f, rule: how, premises: premises, distance: remote}
	for _, premise := range premises {
		result.cases = result.cases.union(premise.cases)
	}
	return result
}

func derivedInequality(how rule, p Poly, premises ...*fact) *fact {
	result := derived(how, nonNegative(p), premises...)
	result.rounded = one.less(p.content())
	return result
}

func productOf(f, g *fact) *fact { return derivedInequality(byProduct, f.poly.Mul(g.poly), f, g) }

// combination is a sum of inequalities with positive weights.
type combination struct {
	facts   []*fact
	weights []number
}

func (c *combination) add(weight number, f *fact) {
	if f != nil && !weight.isZero() {
		c.facts, c.weights = append(c.facts, f), append(c.weights, weight)
	}
}

// sum adds up all the facts but one, which may be nil.
func (c *combination) sum(except *fact) *fact {
	var kept combination
	divisor := zero
	for i, f := range c.facts {
		if f != except {
			kept.add(c.weights[i], f)
			divisor = divisor.gcd(c.weights[i])
		}
	}
	if len(kept.facts) == 1 {
		return kept.facts[0]
	}
	var total Poly
	for i, f := range kept.facts {
		kept.weights[i] = kept.weights[i].div(divisor)
		total = total.addScaled(kept.weights[i], f.poly)
	}
	result := derivedInequality(bySum, total, kept.facts...)
	result.weights = kept.weights
	return result
}

// split is a disjunction, or else the two signs of a polynomial: side 0 says that it is not negative.
type split struct {
	disjunction *fact
	sign        Poly
}

// assumption is the fact that one side holds, in a split at the given depth.
func (sp split) assumption(side, depth int) *fact {
	f := &fact{rule: byCase, cases: onlyCase(depth), distance: remote - 1}
	switch {
	case sp.disjunction != nil:
		f.formula, f.owner = sp.disjunction.sides[side], sp.disjunction.owner
		f.distance = sp.disjunction.distance
	case side == 0:
		f.formula = nonNegative(sp.sign)
	default:
		f.formula = nonNegative(sp.sign.opposite())
	}
	return f
}

// refutation is a false fact, or a split with a refutation of each side.
type refutation struct {
	absurdity *fact

	split
	assumptions [2]*fact
	branches    [2]*refutation

	cases caseSet
}
