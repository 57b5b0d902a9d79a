package arith

import "slices"

// matchDigits is for an equation c*q + r = 0 with a small r, as between two mixed-radix numbers.
// It shows that q is zero, one sign at a time.
func (s *state) matchDigits(m *model) *step {
	if s.digitsTried {
		return nil
	}
	for v := range m.relaxed {
		x := s.variables[v]
		if !x.isFixed() || !s.hasFocusedProduct(m, v) {
			continue
		}
		for _, c := range s.radixesOf(x.inner) {
			q := nonNegative(x.form.cofactor(one, s.variables[c].monomial))
			if len(q.form.summands) < 2 {
				continue
			}
			for _, apart := range []Poly{q.poly.plus(minusOne), q.poly.opposite()} {
				if !s.possible(nonNegative(apart)) {
					continue
				}
				next := s.probe(&split{sign: apart}, 0)
				if next == nil {
					break
				}
				return next
			}
		}
	}
	s.digitsTried = true
	return nil
}

func (s *state) hasFocusedProduct(m *model, sum int) bool {
	return slices.ContainsFunc(s.variables[sum].inner, func(w int) bool { return m.inFocus(w) && s.variables[w].isProduct() })
}

// radixesOf lists the factors and cofactors of those variables that are products.
func (s *state) radixesOf(variables []int) []int {
	var radixes []int
	for _, v := range variables {
		if x := &s.variables[v]; x.isProduct() {
			radixes = append(append(radixes, x.factors...), x.inner...)
		}
	}
	slices.Sort(radixes)
	return slices.Compact(radixes)
}

// splitRadix writes a fact as c*q + r for a factor c, and splits on
// q between its own value and the one that its product with c suggests, if a probe refutes a side.
func (s *state) splitRadix(m *model) *step {
	const inARow = 12
	if s.radixSplits >= inARow {
		return nil
	}
	var splits []*split
	for _, c := range s.radixesOf(s.wrongProducts(m, m.focus)) {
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
				s.newCases = true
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
	for _, focused := range []bool{true, false} {
		for v := range s.variables {
			x := &s.variables[v]
			isFocused := m.inFocus(v) || s.hasFocusedProduct(m, v)
			if isFocused == focused && (x.hasGivenBound() || x.isFixed()) && len(digits) < most {
				note(x.form.cofactor(one, s.variables[c].monomial))
			}
		}
	}
	for i, q := range slices.Clone(digits) {
		for _, other := range digits[:i] {
			note(q.Sub(other))
		}
	}
	return digits
}

func (x *variable) hasGivenBound() bool {
	return slices.ContainsFunc(x.bounds[:], func(f *fact) bool { return f != nil && f.isGiven() })
}

// largestCarry keeps a search from creeping along a wide range.
const largestCarry = 4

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
	if !threshold.within(-largestCarry, largestCarry) || len(q.summands) == 1 && !threshold.within(-1, 2) {
		return nil
	}
	return &split{sign: q.plus(threshold.neg())}
}
