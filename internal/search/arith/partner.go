package arith

import "slices"

// multiplier is an inequality g, with what the model says of its products.
//
// Multiplying every inequality by g gives the same tableau with its bounds scaled by g's value, in
// which each variable stands for its product with g. The model pins the products that it knows.
type multiplier struct {
	*fact
	scaled tableau
	pins   []*number
}

// multiplierOf returns nil if the model has all products with g right.
func (s *state) multiplierOf(m *model, g *fact) *multiplier {
	scale, _ := s.scaledPoly(m, g.poly)
	if scale.sign() < 0 {
		return nil
	}
	s.budget.spend(len(s.variables))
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
	// The model escapes from a product with a far bound by a tiny move, and its numbers grow.
	scaled.scale, scaled.horizon = scale, horizon+3
	return &multiplier{g, scaled, pins}
}

// cofactorsOf lists the variables whose product with a monomial is a variable too.
func (s *state) cofactorsOf(factor *monomial) []int {
	var cofactors []int
	for v := range s.variables {
		if x := &s.variables[v]; x.isProduct() && !x.has(replaced) && x.monomial != factor {
			if rest := x.monomial.over(factor); rest != nil {
				w, _ := s.find(rest)
				cofactors = append(cofactors, w)
			}
		}
	}
	return cofactors
}

// givenPartners lists the given bounds whose product with g has no new monomial and is false in the model.
func (g *multiplier) givenPartners() (found []*fact) {
	isFree := func(e entry) bool { return g.pins[e.variable] == nil }
	for v := range g.scaled.variables {
		x := &g.scaled.variables[v]
		if !x.isBounded() || g.pins[v] == nil && x.monomial != nil || slices.ContainsFunc(x.entries, isFree) {
			continue
		}
		value := zero
		if g.pins[v] != nil {
			value = *g.pins[v]
		}
		for _, e := range x.entries {
			value = value.add(e.coefficient.mul(*g.pins[e.variable]))
		}
		if side, broken := g.scaled.brokenSide(v, value, one); broken && (x.atom != nil || x.bounds[side].isGiven()) {
			found = append(found, x.bounds[side])
		}
	}
	return found
}

// impliedPartner is like givenPartners, for anything that follows linearly. If the pinned values are
// impossible, the bounds that say so add up to such an inequality.
func (g *multiplier) impliedPartner() []*fact {
	for v, pin := range g.pins {
		if pin != nil {
			if side, broken := g.scaled.brokenSide(v, *pin, one); broken {
				return g.scaled.variables[v].bounds[side : side+1]
			}
		}
	}
	t := g.scaled.clone()
	t.budget.spend(len(g.pins))
	for v := range t.variables {
		if x := &t.variables[v]; x.row == nonBasic && g.pins[v] != nil {
			x.value = *g.pins[v]
		} else if x.row == nonBasic {
			x.value = x.value.mul(t.scale)
		}
	}
	for i := range t.rows {
		t.recompute(&t.rows[i])
	}
	t.pins = g.pins
	if conflict := t.solve(); conflict != nil {
		if f := conflict.sum(nil); f.shape == shapeNonNegative {
			return []*fact{f}
		}
	}
	return nil
}

// isGiven is false for a fact that the search made by multiplying.
func (f *fact) isGiven() bool {
	for f.rule == byRewriting {
		f = f.premises[1]
	}
	return f.rule != byProduct && (f.rule != bySum || f.premises[0].rule != byProduct)
}
