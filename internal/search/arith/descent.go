package arith

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// descent follows a plan where a model would lead astray: it takes an index with many axes as a number with a
// digit for each. It bounds every digit, and then bounds the number or matches it with another, digit by digit.
type descent struct {
	*state
	// cuts are the splits so far, of which one side is refuted.
	cuts []cut
	// equations are those between digits, and matched has the keys of the sums that they take the place of.
	equations []*fact
	matched   []uint64
	shown     map[uint64]*fact
	// factors are bounds on inputs that follow from the others.
	factors []*fact
}

type cut struct {
	*step
	depth int
	rest  *fact
}

// descend refutes the denial of a goal, which s does not hold yet.
func (s *state) descend(denial *fact) *refutation {
	d := &descent{state: s, shown: map[uint64]*fact{}}
	denial.eachInequality(func(f *formula) { s.variableOf(f) })
	s.lacksDenial = true
	d.boundDigits()
	if s.lacksDenial = false; !d.matchOverlaps(denial) {
		denial.eachInequality(func(f *formula) {
			if !f.poly.isLinear() && d.absurdity == nil {
				d.keep(d.show(f.poly.opposite()))
			}
		})
		d.assume(denial)
	}
	r := d.refute()
	for _, c := range slices.Backward(d.cuts) {
		switch {
		case !c.closed.cases.has(c.depth):
			r = c.closed.refutation
		case r != nil && r.cases.has(c.depth):
			r = joined(c.step, c.depth, c.closed, &closedCase{c.rest, r})
		}
	}
	return r
}

// take goes on with the other side of a split, and returns its assumption. A nil step gives nil.
func (d *descent) take(next *step) *fact {
	if next == nil || next.closed == nil {
		return nil
	}
	depth := d.depth
	d.cuts = append(d.cuts, cut{next, depth, d.enter(next.split, 1-next.first)})
	return d.cuts[len(d.cuts)-1].rest
}

func (d *descent) keep(facts ...*fact) {
	for _, f := range facts {
		if f != nil {
			d.assume(f)
		}
	}
}

// ruleOut shows that p is negative, if its product with a natural factor contradicts the other facts.
func (d *descent) ruleOut(p Poly, factor *fact, others ...*fact) *fact {
	if p.IsConstant() {
		return nil
	}
	sp, child := &split{sign: p}, d.fork()
	assumption := child.enter(sp, 0)
	for _, f := range others {
		child.assume(f)
	}
	if factor.shape == shapeNonNegative {
		child.assume(factor)
		child.assume(productOf(assumption, factor))
	}
	absurdity := child.contradiction()
	if d.release(child); absurdity == nil {
		return nil
	}
	return d.take(&step{split: sp, closed: &closedCase{assumption, &refutation{absurdity: absurdity, cases: absurdity.cases}}})
}

// propagate takes the other side of each disjunction that has one which fails linearly.
func (d *descent) propagate(wanted func(*fact) bool) {
	d.boundProducts()
	for i := 0; i < len(d.disjunctions) && d.contradiction() == nil && !d.budget.spent(); i++ {
		sp := &split{disjunction: d.disjunctions[i]}
		for side := 0; side < 2 && wanted(sp.disjunction); side++ {
			if sp.disjunction.sides[side].shape != shapeEither && d.take(&step{split: sp, first: side, closed: d.refuteLinearly(sp, side)}) != nil ||
				!d.possible(sp.disjunction.sides[side]) && d.take(d.probe(sp, side)) != nil {
				i--
				break
			}
		}
	}
}

// boundDigits gives quotients, remainders and clamped values their ranges, operands first.
func (d *descent) boundDigits() {
	d.rangeOpaqueAtoms()
	d.propagate(func(*fact) bool { return true })
	for _, uniform := range []bool{true, false} {
		for v := 0; v < len(d.variables) && d.absurdity == nil && !d.budget.spent(); v++ {
			if x := d.variables[v]; x.isApplication() && x.atom.isUniform() == uniform {
				d.boundDigit(v)
			}
		}
	}
}

func (d *descent) boundDigit(v int) {
	x := d.variables[v]
	switch x.atom.term.Op.Code {
	case term.OpMod:
		d.learn(v, lawRange.of(x.form))
		d.explainDigit(v)
	case term.OpDiv:
		d.explainDigit(v)
		d.rangeQuotient(x.atom)
	case term.OpIf:
		d.boundClamped(v)
	case term.OpBitAnd:
		d.learn(v, lawRange.of(x.form))
	default:
		return
	}
	d.propagate(func(f *fact) bool {
		return f.owner == x.atom || f.owner == nil && x.atom.is(term.OpDiv) && f.mentions(x.atom)
	})
}

// explainDigit says that a wrap-around does nothing if it can, since its meaning would bring in a huge number.
func (d *descent) explainDigit(v int) {
	x := d.variables[v]
	a, b := x.atom.operands[0], x.atom.operands[1]
	if x.atom.is(term.OpMod) && b.IsConstant() && b.constant.bitLength() > term.U32.Bits() {
		if low, high := d.show(a), d.show(b.Sub(a).plus(minusOne)); low != nil && high != nil {
			d.keep(low, high)
			d.learn(v, lawQuotient.of(x.form, Poly{}))
		}
		return
	}
	d.variables[v].marks |= explained
	d.learn(v, lawMeaning.of(x.form))
	d.propagate(func(f *fact) bool { return f.owner == x.atom })
}

// rangeQuotient shows 0 <= a / b < q wherever 0 <= a < b * q.
func (d *descent) rangeQuotient(x *atom) {
	a, b := x.operands[0], x.operands[1]
	positive := d.show(b)
	if positive == nil || b.Equal(Poly{}) {
		return
	}
	if natural := d.show(a); natural != nil {
		d.ruleOut(x.poly().opposite(), positive, natural)
	}
	for _, limit := range d.limitsOf(a) {
		q := wholeQuotient(limit, b)
		switch {
		case b.IsConstant() && limit.IsConstant():
			q = constant(limit.constant.add(b.constant).add(minusOne).div(b.constant))
		case b.IsConstant():
			q, _ = limit.splitMultiples(b.constant)
		}
		if !limit.IsConstant() && !q.Mul(b).Equal(limit) {
			if q = apply(x.term.Op, limit, b); !d.isDeclared(q) {
				continue
			}
		}
		if below := d.show(limit.Sub(a).plus(minusOne)); below != nil && d.possible(nonNegative(x.poly().Sub(q))) {
			d.ruleOut(x.poly().Sub(q), positive, below)
		}
	}
}

// isDeclared reports whether the tableau has all of p's monomials.
func (s *state) isDeclared(p Poly) bool {
	return !slices.ContainsFunc(p.summands, func(each summand) bool { _, found := s.find(each.monomial); return !found })
}

// limitsOf guesses what a is below, in terms of the inputs.
func (d *descent) limitsOf(a Poly) (limits []Poly) {
	const most = 3
	if a.isUniform() {
		return nil
	}
	for _, first := range d.reductions(a.neg()) {
		rest := first
		for steps := 0; steps < longestDescent && !rest.poly.isUniform() && rest.scale == one; steps++ {
			next := d.reductions(rest.poly)
			if len(next) == 0 {
				break
			}
			rest = next[0]
		}
		if limit := rest.poly.opposite().plus(integer(2)); rest.scale == one && first.scale == one && limit.isUniform() && len(limits) < most &&
			!slices.ContainsFunc(limits, limit.Equal) {
			limits = append(append(limits, limit), d.asProducts(limit)...)
		}
	}
	return limits
}

// asProducts rewrites a size by each equation that makes it a product, as a contract does with the grid's.
func (d *descent) asProducts(size Poly) (products []Poly) {
	for v := range d.variables {
		if x := &d.variables[v]; x.isFixed() && x.form.isUniform() && x.form.degree() > size.degree() {
			for _, equal := range []Poly{size.Add(x.bounds[lower].poly), size.Sub(x.bounds[lower].poly)} {
				if equal.Len() == 1 && equal.degree() > size.degree() {
					products = append(products, equal)
				}
			}
		}
	}
	return products
}

// boundClamped compares a choice with each of its leaves that is the same for all threads.
func (d *descent) boundClamped(v int) {
	x := d.variables[v]
	x.atom.term.Walk(func(sub *term.Term) {
		for _, leaf := range sub.Args[1:] {
			if sub.Is(term.OpIf) && Normalize(leaf).isUniform() {
				gap := x.form.Sub(Normalize(leaf))
				_ = d.take(d.probe(&split{sign: gap.plus(minusOne)}, 0)) != nil || d.take(d.probe(&split{sign: gap.opposite()}, 0)) != nil
			}
		}
	})
}
