package arith

import "slices"

// wrongProducts lists the products in focus that are not the product of their factors' values.
func (s *state) wrongProducts(m *model) []int {
	var wrong []int
	for _, v := range m.focus {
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
func (s *state) wrongFactors(m *model) []int {
	var factors []int
	for _, v := range s.wrongProducts(m) {
		for _, factor := range s.variables[v].factors {
			if !slices.Contains(factors, factor) {
				factors = append(factors, factor)
			}
		}
	}
	return factors
}

// multiplyFacts multiplies each factor's bound by what linear reasoning knows of its cofactors.
func (s *state) multiplyFacts(m *model) *step {
	const inARow = 8
	if s.products >= inARow {
		return nil
	}
	var multipliers []*fact
	for _, v := range s.wrongFactors(m) {
		if f := s.signOf(m, v); f != nil {
			multipliers = append(multipliers, f)
		}
	}
	return s.multiplyBy(m, multipliers)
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

// splitSign settles the sign of a factor.
func (s *state) splitSign(m *model) *step {
	for _, v := range s.wrongFactors(m) {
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
	factors := s.wrongFactors(m)
	var multipliers []*fact
	for v := range s.variables {
		x := &s.variables[v]
		isOther := func(inner int) bool { return !slices.Contains(factors, inner) }
		if !isOther(v) || x.monomial == nil && !slices.ContainsFunc(x.inner, isOther) {
			multipliers = append(multipliers, x.bounds[:]...)
		}
	}
	return s.multiplyBy(m, slices.DeleteFunc(multipliers, func(f *fact) bool { return f == nil }))
}

func (s *state) multiplyBy(m *model, multipliers []*fact) *step {
	var products []*fact
	for _, multiplier := range multipliers {
		f := s.partner(m, multiplier)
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
func (s *state) partner(m *model, g *fact) *fact {
	scale, _ := s.scaledPoly(m, g.poly)
	if scale.sign() < 0 {
		return nil
	}
	pins := make([]*number, len(s.variables))
	wrong := false
	for _, v := range s.cofactorsOf(g.form.summands[0].monomial) {
		if value, ok := s.scaledPoly(m, g.poly.shift(s.variables[v].monomial)); ok {
			pins[v] = &value
			wrong = wrong || !value.mul(m.denominator).equal(m.relaxed[v].mul(scale))
		}
	}
	if !wrong {
		return nil
	}
	scaled := s.tableau
	scaled.scale = scale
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

// splitRadix does mixed-radix reasoning. It writes a fact as c*q + r for a factor c, and splits on
// q between its own value and the one that its product with c suggests, if a probe refutes a side.
func (s *state) splitRadix(m *model) *step {
	const inARow = 12
	if s.radixSplits >= inARow {
		return nil
	}
	var radixes []int
	for _, v := range s.wrongProducts(m) {
		radixes = append(append(radixes, s.variables[v].factors...), s.variables[v].inner...)
	}
	slices.Sort(radixes)
	var splits []*split
	for _, c := range slices.Compact(radixes) {
		for _, q := range s.digitsOf(m, c) {
			if sp := s.splitBetween(m, c, q); sp != nil && !slices.ContainsFunc(splits, func(known *split) bool { return known.sign.Equal(sp.sign) }) {
				splits = append(splits, sp)
			}
		}
	}
	// Digits that must agree give a difference and a small threshold.
	oddness := func(sp *split) int {
		odd := 2 * sp.sign.constant.bitLength()
		if len(sp.sign.summands) == 1 {
			odd += 3
		}
		return odd
	}
	slices.SortStableFunc(splits, func(a, b *split) int { return oddness(a) - oddness(b) })
	for _, sp := range splits[:min(len(splits), radixCandidates[s.effort])] {
		for side := range 2 {
			if next := s.probe(sp, side); next != nil {
				s.radixSplits++
				return next
			}
		}
	}
	return nil
}

var radixCandidates = [...]int{Quick: 2, Normal: 4, Full: 12}

// digitsOf lists the cofactors of c in the bounded sums, then their sums and differences.
func (s *state) digitsOf(m *model, c int) []Poly {
	const most = 6
	var digits []Poly
	note := func(q Poly) {
		if f := nonNegative(q); f.shape == shapeNonNegative && !slices.ContainsFunc(digits, f.form.Equal) {
			digits = append(digits, f.form)
		}
	}
	for v := range s.variables {
		x := &s.variables[v]
		matters := m.inFocus(v) || slices.ContainsFunc(x.entries, func(e entry) bool {
			return m.inFocus(e.variable) && s.variables[e.variable].isProduct()
		})
		if matters && x.isBounded() && (x.rests() || x.isFixed()) && len(digits) < most {
			note(x.form.cofactor(one, s.variables[c].monomial))
		}
	}
	for i, q := range slices.Clone(digits) {
		for _, other := range digits[:i] {
			note(q.Sub(other))
		}
	}
	return digits
}

// rests reports whether x has a bound that was given, rather than one that products imply.
func (x *variable) rests() bool {
	return slices.ContainsFunc(x.bounds[:], func(f *fact) bool {
		for f != nil && f.rule == byRewriting {
			f = f.premises[1]
		}
		return f != nil && f.rule != byProduct
	})
}

func (s *state) splitBetween(m *model, c int, q Poly) *split {
	radix := m.relaxed[c]
	own, _ := s.scaledPoly(m, q)
	product, ok := s.scaledPoly(m, q.shift(s.variables[c].monomial))
	if !ok || radix.sign() <= 0 {
		return nil
	}
	order := own.mul(radix).cmp(product.mul(m.denominator))
	if order == 0 {
		return nil
	}
	threshold := product.div(radix)
	if order > 0 || !radix.divides(product) {
		threshold = threshold.add(one)
	}
	return &split{sign: q.plus(threshold.neg())}
}
