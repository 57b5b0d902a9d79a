package arith

import (
	"cmp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	// longestDescent limits the digits that one bound replaces, and widestDescent the facts tried for each.
	longestDescent, widestDescent = 24, 3
	// mostDeadEnds is how often the descent for one bound may turn back.
	mostDeadEnds = 6
	// uniformUnits is the budget for a question about the inputs alone.
	uniformUnits = 60_000
)

// isUniform holds if a is the same for all threads.
func (a *atom) isUniform() bool {
	isSymbol := func(x *atom) bool { return x.term.Kind == term.KindVar }
	return !isSymbol(a) && !slices.ContainsFunc(a.inner, isSymbol)
}

func (m *monomial) isUniform() bool {
	return !slices.ContainsFunc(m.atoms, func(a *atom) bool { return !a.isUniform() })
}

func (p Poly) isUniform() bool {
	return !slices.ContainsFunc(p.summands, func(s summand) bool { return !s.monomial.isUniform() })
}

// isLinear holds if no product occurs in p, at any depth.
func (p Poly) isLinear() bool {
	return !slices.ContainsFunc(p.summands, func(s summand) bool {
		return len(s.monomial.atoms) > 1 || slices.ContainsFunc(s.monomial.atoms[0].operands, func(q Poly) bool { return !q.isLinear() })
	})
}

// reduction writes scale * p as poly + multiplier * by, where poly lacks one of p's digits.
type reduction struct {
	poly, multiplier Poly
	scale            number
	by               *fact
}

// reductions lists the ways to put a bound in place of p's heaviest digit, the most promising first.
func (d *descent) reductions(p Poly) (all []reduction) {
	varying := slices.DeleteFunc(slices.Clone(p.summands), func(s summand) bool { return s.monomial.isUniform() })
	if len(varying) == 0 {
		return nil
	}
	target := slices.MaxFunc(varying, func(s, t summand) int {
		return cmp.Or(len(s.monomial.atoms)-len(t.monomial.atoms), s.coefficient.abs().cmp(t.coefficient.abs()))
	})
	d.budget.spend(len(d.variables))
	for v := range d.variables {
		for _, f := range d.variables[v].bounds {
			if f == nil || f.rule == byProduct {
				continue
			}
			for _, s := range f.poly.summands {
				if s.coefficient.sign() != target.coefficient.sign() || target.monomial.over(s.monomial) == nil || s.monomial.isUniform() ||
					f.owner != nil && !slices.Contains(s.monomial.atoms, f.owner) {
					continue
				}
				whole := p.cofactor(one, s.monomial)
				scale := s.coefficient.abs().div(s.coefficient.gcd(whole.content().gcd(whole.constant)))
				multiplier := whole.scale(scale).divide(s.coefficient)
				if multiplier.weight()*f.poly.weight() <= heaviestProduct {
					all = append(all, reduction{p.scale(scale).Sub(multiplier.Mul(f.poly)), multiplier, scale, f})
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b reduction) int {
		return cmp.Or(a.poly.digits()-b.poly.digits(), len(a.poly.summands)-len(b.poly.summands)+a.looseness()-b.looseness())
	})
	return all[:min(len(all), widestDescent)]
}

// looseness marks the range of a type, which seldom is the bound that matters.
func (r reduction) looseness() int {
	if r.by.limit.bitLength() >= term.U16.Bits() {
		return longestDescent
	}
	return 0
}

func (p Poly) digits() (count int) {
	for _, s := range p.summands {
		if !s.monomial.isUniform() {
			count++
		}
	}
	return count
}

// show derives 0 <= p, or returns nil.
func (d *descent) show(p Poly) *fact {
	if p.IsConstant() {
		return d.follows(p)
	}
	if f, asked := d.shown[p.hash()]; asked && (f != nil || p.isUniform()) {
		return f
	}
	deadEnds := 0
	d.shown[p.hash()] = nil
	if steps := d.reduce(p, nil, &deadEnds); steps != nil {
		d.shown[p.hash()] = d.follows(p, steps...)
	}
	return d.shown[p.hash()]
}

// reduce returns facts from which 0 <= p follows linearly, or nil.
func (d *descent) reduce(p Poly, used []*fact, deadEnds *int) []*fact {
	if p.digits() == 0 || len(used) == 0 || p.degree() == 1 {
		if f := d.follows(p); f != nil {
			return []*fact{f}
		}
	}
	if p.isUniform() {
		if _, asked := d.shown[p.hash()]; !asked || len(used) == 0 {
			d.shown[p.hash()] = d.ofInputs(p)
		}
		if f := d.shown[p.hash()]; f != nil {
			return []*fact{f}
		}
	}
	for _, r := range d.reductions(p) {
		if slices.Contains(used, r.by) || len(used) > longestDescent || *deadEnds > mostDeadEnds || d.budget.spent() {
			continue
		}
		natural := d.show(r.multiplier)
		if natural == nil {
			continue
		}
		if steps := d.reduce(r.poly, append(used, r.by), deadEnds); steps != nil && natural.shape == shapeSurely {
			return steps
		} else if steps != nil {
			return append(steps, natural, productOf(natural, r.by))
		}
	}
	if p.isUniform() || len(d.reductions(p)) == 0 {
		*deadEnds++
	}
	return nil
}

func (p Poly) degree() (most int) {
	for _, s := range p.summands {
		most = max(most, len(s.monomial.atoms))
	}
	return most
}

// follows is [state.implied] with some more facts, and with the signs of products.
func (d *descent) follows(p Poly, more ...*fact) *fact {
	if p.IsConstant() {
		if p.constant.sign() < 0 {
			return nil
		}
		return &fact{formula: surely}
	}
	child := d.fork()
	defer d.release(child)
	for _, f := range more {
		child.assume(f)
	}
	child.variableOf(nonNegative(p))
	if child.boundProducts(); child.absurdity != nil {
		return nil
	}
	return child.implied(p)
}

// ofInputs asks an ordinary search, which knows only what is given of the inputs. It starts without the long products.
func (d *descent) ofInputs(p Poly) *fact {
	if p.IsConstant() {
		return nil
	}
	if f := d.follows(p, d.widenings(p)...); f != nil {
		return f
	}
	if d.factors == nil {
		d.boundFactors()
	}
	for _, most := range []int{max(2, p.degree()), len(d.variables)} {
		units, all := min(uniformUnits, d.budget.left), true
		s := d.afresh(units, func(f *fact) bool {
			uniform, short := true, true
			f.eachInequality(func(part *formula) {
				uniform, short = uniform && part.poly.isUniform(), short && part.poly.degree() <= most
			})
			all = all && (short || !uniform)
			return uniform && short
		})
		for _, f := range d.factors {
			s.assume(f)
		}
		s.method = byNearest
		sp := &split{sign: p}
		closed := s.try(sp, 1, unlimited)
		if s.disproved {
			d.budget.spend(units / 8)
		} else {
			d.budget.spend(units - s.budget.left)
		}
		if closed != nil || all {
			return d.take(&step{split: sp, first: 1, closed: closed})
		}
	}
	return nil
}

// widenings says of each product that p subtracts that it is at most any longer one which some fact limits.
func (d *descent) widenings(p Poly) (all []*fact) {
	var limited []*monomial
	for v := range d.variables {
		for _, f := range d.variables[v].bounds {
			for i := 0; f != nil && f.owner == nil && f.isGiven() && i < len(f.poly.summands); i++ {
				if s := f.poly.summands[i]; s.coefficient.sign() < 0 && s.monomial.isUniform() && !slices.Contains(limited, s.monomial) {
					limited = append(limited, s.monomial)
				}
			}
		}
	}
	for _, s := range p.summands {
		for _, longer := range limited {
			if more := longer.over(s.monomial); s.coefficient.sign() < 0 && more != nil && more != unit {
				if natural, positive := d.follows(s.monomial.poly()), d.follows(more.poly().plus(minusOne)); natural != nil && positive != nil {
					all = append(all, natural, positive, productOf(natural, positive))
				}
			}
		}
	}
	return all
}

// boundFactors notes the inputs that are positive since some digit is below them, and those that a product limits.
func (d *descent) boundFactors() {
	d.factors = []*fact{}
	note := func(f *fact) {
		if f != nil {
			d.factors = append(d.factors, f)
		}
	}
	for v := range d.variables {
		if x := d.variables[v]; x.atom != nil && x.atom.isUniform() && x.has(nested) && (x.bounds[lower] == nil || x.bounds[lower].limit.sign() <= 0) {
			note(d.follows(x.form.plus(minusOne)))
		}
	}
	for v := range d.variables {
		x := d.variables[v]
		if !x.isProduct() || !x.monomial.isUniform() || x.bounds[upper] == nil {
			continue
		}
		for i, factor := range x.factors {
			own, others := d.variables[factor].bounds, d.variables[x.inner[i]].bounds[lower]
			if own[lower] != nil && others != nil && others.limit.sign() > 0 && (own[upper] == nil || x.bounds[upper].limit.less(own[upper].limit)) {
				note(d.follows(constant(x.bounds[upper].limit).Sub(d.variables[factor].form), productOf(own[lower], others)))
			}
		}
	}
}

// afresh is a state with those wanted facts of d that are no laws and no products.
func (d *descent) afresh(units int, wanted func(*fact) bool) *state {
	s := newState(d.ctx, attempt{effort: d.effort, units: units}, len(d.variables))
	s.depth = d.depth
	all := slices.Clone(d.disjunctions)
	for v := range d.variables {
		all = append(all, d.variables[v].bounds[:]...)
	}
	for _, f := range all {
		if f != nil && f.owner == nil && f.isGiven() && wanted(f) {
			s.assume(f)
		}
	}
	return s
}
