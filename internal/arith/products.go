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

// multiplyFacts multiplies each factor's bound by what linear reasoning knows of its cofactors.
// The products in focus may resist while the contradiction lies in others, so those come next.
func (s *state) multiplyFacts(m *model) *step {
	const focusedInARow, inARow = 2, 6
	focused := s.wrongFactors(m, m.focus)
	if s.products >= inARow || len(focused) == 0 {
		return nil
	}
	if s.products < focusedInARow {
		if next := s.multiplyBy(m, s.signsOf(m, focused), false); next != nil {
			return next
		}
	}
	var products []int
	for v := range m.wrong {
		if x := &s.variables[v]; x.isProduct() && !x.has(replaced) {
			products = append(products, v)
		}
	}
	factors := s.wrongFactors(m, products)
	if s.products < focusedInARow {
		factors = slices.DeleteFunc(factors, func(v int) bool { return slices.Contains(focused, v) })
	}
	return s.multiplyBy(m, s.signsOf(m, factors), false)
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
	if x.has(triedSign) || m.relaxed[v].sign() < 0 {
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

// multiplyHarder tries every bound on a sum of factors.
func (s *state) multiplyHarder(m *model) *step {
	const inARow = 16
	if s.products >= inARow {
		return nil
	}
	factors := s.wrongFactors(m, m.focus)
	var multipliers []*fact
	for v := range s.variables {
		x := &s.variables[v]
		isOther := func(inner int) bool { return !slices.Contains(factors, inner) }
		if !isOther(v) || x.monomial == nil && !slices.ContainsFunc(x.inner, isOther) {
			multipliers = append(multipliers, x.bounds[:]...)
		}
	}
	return s.multiplyBy(m, slices.DeleteFunc(multipliers, func(f *fact) bool { return f == nil }), true)
}

func (s *state) multiplyBy(m *model, multipliers []*fact, anyBound bool) *step {
	var products []*fact
	for _, multiplier := range multipliers {
		f := s.partner(m, multiplier, anyBound)
		isKnown := func(known *fact) bool { return known.premises[0] == multiplier && known.premises[1] == f }
		if f != nil && !slices.ContainsFunc(products, isKnown) {
			products = append(products, productOf(f, multiplier))
		}
	}
	for _, product := range products {
		s.assume(product)
	}
	if len(products) == 0 {
		return nil
	}
	s.products++
	return progress
}

// partner finds an inequality that follows linearly, and whose product with g has no new monomial
// and is false in the model.
//
// Multiplying every inequality by g gives the same tableau with its bounds scaled by g's value, in
// which each variable stands for its product with g. The model fixes the products that it knows.
// If those values are impossible, the bounds that say so add up to the inequality.
func (s *state) partner(m *model, g *fact, anyBound bool) *fact {
	scale, _ := s.scaledPoly(m, g.poly)
	if scale.sign() < 0 {
		return nil
	}
	pins := make([]*number, len(s.variables))
	wrong, horizon := false, 0
	for _, v := range s.cofactorsOf(g.form.summands[0].monomial) {
		if value, ok := s.scaledPoly(m, g.poly.shift(s.variables[v].monomial)); ok {
			pins[v], horizon = &value, max(horizon, value.bitLength()-m.denominator.bitLength())
			wrong = wrong || !value.mul(m.denominator).equal(m.relaxed[v].mul(scale))
		}
	}
	if !wrong {
		return nil
	}
	scaled := s.tableau
	scaled.scale = scale
	if !anyBound {
		// The model escapes from a product with a far bound by a tiny move, and its numbers grow.
		scaled.horizon = horizon + 3
	}
	for v, pin := range pins {
		if pin == nil {
			continue
		}
		if side, broken := scaled.brokenSide(v, *pin, one); broken {
			return s.variables[v].bounds[side]
		}
	}
	scaled = scaled.clone()
	s.budget.spend(len(pins))
	for v := range scaled.variables {
		if x := &scaled.variables[v]; x.row == nonBasic && pins[v] != nil {
			x.value = *pins[v]
		} else if x.row == nonBasic {
			x.value = x.value.mul(scale)
		}
	}
	for i := range scaled.rows {
		scaled.recompute(&scaled.rows[i])
	}
	scaled.pins = pins
	if conflict := scaled.solve(); conflict != nil {
		if f := conflict.sum(nil); f.shape == shapeNonNegative {
			return f
		}
	}
	return nil
}

// cofactorsOf lists the variables whose product with an atom is a variable too.
func (s *state) cofactorsOf(factor *monomial) []int {
	var cofactors []int
	for v := range s.variables {
		x := &s.variables[v]
		if i := slices.IndexFunc(x.factors, func(w int) bool { return s.variables[w].monomial == factor }); i >= 0 && !x.has(replaced) {
			cofactors = append(cofactors, x.inner[i])
		}
	}
	return cofactors
}
