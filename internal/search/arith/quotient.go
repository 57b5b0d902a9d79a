package arith

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// resolveQuotient replaces a quotient or remainder by a polynomial. It removes wrap-arounds that
// cannot happen, and reads a digit off a mixed-radix number.
func (s *state) resolveQuotient(m *model) *step {
	for _, v := range s.applications(m) {
		x := s.variables[v]
		if !x.atom.is(term.OpDiv) && !x.atom.is(term.OpMod) {
			continue
		}
		var next *step
		if !x.has(triedQuotient) {
			s.variables[v].marks |= triedQuotient
			next = s.divideOut(m, v)
		}
		if next == nil && !x.has(triedNesting) {
			s.variables[v].marks |= triedNesting
			next = s.unnest(v)
		}
		if next == nil && x.atom.is(term.OpDiv) && x.has(nested) {
			next = s.boundQuotient(v)
		}
		if next != nil {
			return next
		}
	}
	return nil
}

func (s *state) divideOut(m *model, v int) *step {
	x := s.variables[v]
	whole := wholeQuotient(x.atom.operands[0], x.atom.operands[1])
	if guess, ok := s.guessQuotient(m, &x, whole); ok {
		if next := s.establish(v, lawQuotient.of(x.form, guess)); next != nil {
			return next
		}
	}
	if whole.Equal(Poly{}) {
		return nil
	}
	return s.establish(v, lawShift.of(x.form, whole))
}

// unnest splits a division by b*c in two, where the same number is also divided by b alone, or the
// remainder is. All of an index's digits are then taken in the same way.
func (s *state) unnest(v int) *step {
	x := s.variables[v].atom
	dividend, divisor := x.operands[0], x.operands[1]
	if len(divisor.summands) != 1 || !divisor.constant.isZero() {
		return nil
	}
	for w := range s.variables {
		y := s.variables[w].atom
		if y == nil || s.variables[w].has(replaced) || !y.is(term.OpDiv) && !y.is(term.OpMod) || len(y.operands[1].summands) != 1 {
			continue
		}
		b := y.operands[1]
		c := divisor.cofactor(b.summands[0].coefficient, b.summands[0].monomial)
		if c.IsConstant() || !b.Mul(c).Equal(divisor) || !y.operands[0].Equal(dividend) && !y.operands[0].Equal(x.poly()) {
			continue
		}
		if x.is(term.OpDiv) {
			return s.establish(v, lawNestedQuotient.of(dividend, b, c))
		}
		return s.establish(v, lawNestedRemainder.of(dividend, b, c))
	}
	return nil
}

// retryQuotients tries again what may have become true in the case at hand.
func (s *state) retryQuotients(m *model) *step {
	if !s.newCases || s.effort == Quick {
		return nil
	}
	s.newCases = false
	for _, v := range m.focus {
		s.variables[v].marks &^= triedQuotient | triedSign | triedZero
	}
	return s.resolveQuotient(m)
}

// wholeQuotient divides polynomials by the divisor's leading summand.
func wholeQuotient(dividend, divisor Poly) Poly {
	if divisor.IsConstant() {
		return Poly{}
	}
	var best Poly
	lightest := dividend.weight() + 1
	for _, leading := range divisor.summands {
		q := dividend.cofactor(leading.coefficient, leading.monomial)
		if q.weight()*divisor.weight() > heaviestProduct/2 {
			continue
		}
		if weight := dividend.Sub(q.Mul(divisor)).weight(); weight < lightest {
			best, lightest = q, weight
		}
	}
	return best
}

// guessQuotient adds to the whole part what the model suggests, if that is small.
func (s *state) guessQuotient(m *model, x *variable, whole Poly) (Poly, bool) {
	dividend, divisor := x.atom.operands[0], x.atom.operands[1]
	rest, known := s.scaledPoly(m, dividend.Sub(whole.Mul(divisor)))
	size := m.scaled(x.operands[1])
	if !known || size.sign() <= 0 {
		return whole, !divisor.IsConstant()
	}
	extra := rest.div(size)
	if !divisor.IsConstant() && !extra.within(-1, 1) {
		return whole, false
	}
	return whole.plus(extra), extra.within(-2, 2)
}

// boundQuotient shows 0 <= a/b, and then a/b < q for a fact a < b*q. As linear facts, these carry
// over to every product with the quotient.
func (s *state) boundQuotient(v int) *step {
	x := s.variables[v]
	dividend, divisor := x.atom.operands[0], x.atom.operands[1]
	if dividend.IsConstant() || len(divisor.summands) != 1 || isPower(divisor) {
		return nil
	}
	if !x.has(triedNegative) {
		s.variables[v].marks |= triedNegative
		if negative := x.form.opposite(); s.possible(nonNegative(negative)) {
			if next := s.probe(&split{sign: negative}, 0); next != nil {
				return next
			}
		}
	}
	if x.has(triedLimit) {
		return nil
	}
	s.variables[v].marks |= triedLimit
	first, radix := dividend.summands[0], divisor.summands[0]
	for w := range s.variables {
		y := s.variables[w]
		i := slices.IndexFunc(y.form.summands, func(other summand) bool { return other.monomial == first.monomial })
		if i < 0 || !y.hasGivenBound() || y.form.mentions(x.atom) || !y.form.summands[i].coefficient.abs().equal(first.coefficient.abs()) {
			continue
		}
		sign := y.form.summands[i].coefficient.div(first.coefficient)
		limit := dividend.Sub(y.form.scale(sign)).cofactor(radix.coefficient, radix.monomial)
		if beyond := x.form.Sub(limit); !limit.IsConstant() && s.possible(nonNegative(beyond)) {
			if next := s.probe(&split{sign: beyond}, 0); next != nil {
				return next
			}
		}
	}
	return nil
}
