package arith

import "slices"

// wrongProducts lists those of the variables that are not the product of their factors' values.
func (s *state) wrongProducts(m *model, among []int) []int {
	var wrong []int
	for _, v := range among {
		x := &s.variables[v]
		for i, factor := range x.factors {
			if !m.relaxed[v].mul(m.denominator).equal(m.relaxed[factor].mul(m.relaxed[x.inner[i]])) {
				wrong = append(wrong, v)
				break
			}
		}
	}
	return wrong
}

// wrongFactors lists the atoms of the wrong products.
func (s *state) wrongFactors(m *model, among []int) []int {
	var factors []int
	for _, v := range s.wrongProducts(m, among) {
		for _, factor := range s.variables[v].factors {
			if !slices.Contains(factors, factor) {
				factors = append(factors, factor)
			}
		}
	}
	return factors
}

// boundProducts gives each product of natural numbers its least value, before any model is built.
func (s *state) boundProducts() {
	isNatural := func(f *fact) bool { return f != nil && f.limit.sign() >= 0 }
	for v := range s.variables {
		x := &s.variables[v]
		if !x.isProduct() || x.has(replaced|ranged) {
			continue
		}
		f, g := s.variables[x.factors[0]].bounds[lower], s.variables[x.inner[0]].bounds[lower]
		if !isNatural(f) || !isNatural(g) {
			continue
		}
		x.marks |= ranged
		var least combination
		least.add(one, productOf(f, g))
		least.add(g.limit, f)
		least.add(f.limit, g)
		s.assume(least.sum(nil))
	}
}

// multiplyFacts multiplies each factor's bound by what is known of its cofactors.
// The products in focus may resist while the contradiction lies in others, so those come next.
func (s *state) multiplyFacts(m *model) *step {
	focused := s.wrongProducts(m, m.focus)
	if len(focused) == 0 {
		return nil
	}
	var others []int
	for v := range m.wrong {
		if x := &s.variables[v]; x.isProduct() && !x.has(replaced) && !m.inFocus(v) {
			others = append(others, v)
		}
	}
	const focusedInARow, inARow = 2, 5
	others = s.wrongProducts(m, others)
	groups := [][]int{focused, others}
	if s.products >= focusedInARow {
		groups = [][]int{slices.Concat(focused, others)}
	}
	for _, products := range groups {
		multipliers := s.multipliersOf(m, s.signsOf(m, s.radixesOf(products)))
		if next := s.multiplyBy(multipliers, (*multiplier).givenPartners); next != nil {
			return next
		}
		if s.products >= inARow {
			break
		}
		multipliers = slices.DeleteFunc(multipliers, func(g *multiplier) bool { return len(g.form.summands[0].monomial.atoms) > 1 })
		if next := s.multiplyBy(multipliers, (*multiplier).impliedPartner); next != nil {
			s.products++
			return next
		}
	}
	return nil
}

func (s *state) signsOf(m *model, factors []int) []*fact {
	var signs []*fact
	for _, v := range factors {
		if f := s.signOf(m, v); f != nil {
			signs = append(signs, f)
		}
		if x := &s.variables[v]; x.isFixed() {
			signs = append(signs, x.bounds[upper])
		}
	}
	return signs
}

// signOf returns a bound that gives a factor's sign, if there is one.
func (s *state) signOf(m *model, v int) *fact {
	x := &s.variables[v]
	if f := x.bounds[lower]; f != nil && f.limit.sign() >= 0 {
		return f
	}
	if f := x.bounds[upper]; f != nil && f.limit.sign() <= 0 {
		return f
	}
	if x.isProduct() || x.has(triedSign) || m.relaxed[v].sign() < 0 {
		return nil
	}
	x.marks |= triedSign
	f := s.implied(x.form)
	if f != nil {
		s.bound(f)
	}
	return f
}

// splitZero rules out that a factor is zero, where the model has it so and the product is not.
func (s *state) splitZero(m *model) *step {
	for _, v := range s.wrongProducts(m, m.focus) {
		for _, w := range s.variables[v].factors {
			x := &s.variables[w]
			if !m.relaxed[w].isZero() || x.has(triedZero) || s.signOf(m, w) == nil {
				continue
			}
			x.marks |= triedZero
			if next := s.probe(&split{sign: x.form.neg()}, 0); next != nil {
				s.newCases = true
				return next
			}
		}
	}
	return nil
}

// splitSign settles the sign of a factor.
func (s *state) splitSign(m *model) *step {
	for _, v := range s.wrongFactors(m, m.focus) {
		if s.signOf(m, v) == nil {
			if next := s.probe(&split{sign: s.variables[v].form}, 1); next != nil {
				return next
			}
			return &step{split: &split{sign: s.variables[v].form}}
		}
	}
	return nil
}

// crossSquares adds x*y as a variable where there are x*x and y*y, which nothing else would relate.
func (s *state) crossSquares(*model) *step {
	var roots []*monomial
	count := len(s.variables)
	for v := range count {
		if x := s.variables[v]; len(x.factors) == 2 && x.factors[0] == x.factors[1] && !x.has(replaced) {
			root := s.variables[x.factors[0]].monomial
			for _, other := range roots {
				s.variableOfMonomial(root.times(other))
			}
			roots = append(roots, root)
		}
	}
	if len(s.variables) > count {
		s.products = 0
	}
	return progressIf(len(s.variables) > count)
}

// multiplyHarder tries every bound on a sum of factors.
func (s *state) multiplyHarder(m *model) *step {
	const inARow = 16
	if s.products >= inARow {
		return nil
	}
	factors := s.wrongFactors(m, m.focus)
	var bounds []*fact
	for v := range s.variables {
		x := &s.variables[v]
		isOther := func(inner int) bool { return !slices.Contains(factors, inner) }
		if !isOther(v) || x.monomial == nil && !slices.ContainsFunc(x.inner, isOther) {
			bounds = append(bounds, x.bounds[:]...)
		}
	}
	multipliers := s.multipliersOf(m, slices.DeleteFunc(bounds, func(f *fact) bool { return f == nil }))
	for _, g := range multipliers {
		g.scaled.horizon = 0
	}
	s.products++
	return s.multiplyBy(multipliers, (*multiplier).impliedPartner)
}

func (s *state) multipliersOf(m *model, bounds []*fact) []*multiplier {
	var multipliers []*multiplier
	for _, bound := range bounds {
		if g := s.multiplierOf(m, bound); g != nil {
			multipliers = append(multipliers, g)
		}
	}
	return multipliers
}

func (s *state) multiplyBy(multipliers []*multiplier, partners func(*multiplier) []*fact) *step {
	var products []*fact
	for _, g := range multipliers {
		for _, f := range partners(g) {
			if !slices.ContainsFunc(products, func(known *fact) bool { return known.premises[0] == g.fact && known.premises[1] == f }) {
				products = append(products, productOf(f, g.fact))
			}
		}
	}
	for _, product := range products {
		s.budget.spend(costOfProduct)
		s.assume(product)
	}
	return progressIf(len(products) > 0)
}
