package arith

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// widestOverlap is the most by which two indices can differ, for their digits to be matched.
const widestOverlap = 64

// matchOverlaps takes each sum that a denial keeps near zero apart into equations between digits. If there is
// one, the search goes on from those equations alone, and the denial is assumed.
func (d *descent) matchOverlaps(denial *fact) bool {
	parts := denial.parts(nil)
	var sums []*formula
	for _, f := range parts {
		if f.shape == shapeNonNegative && !f.upper && f.form.degree() > 1 && !f.form.isUniform() && slices.ContainsFunc(parts, func(g *formula) bool {
			return g.key == f.key && g.upper && g.limit.sub(f.limit).within(0, widestOverlap)
		}) {
			sums = append(sums, f)
		}
	}
	if len(sums) == 0 {
		return false
	}
	d.assume(denial)
	for _, f := range sums {
		if bounds := d.variables[d.variableOf(f)].bounds; d.contradiction() == nil {
			d.match(f.form, bounds[lower].limit, bounds[upper].limit)
		}
	}
	d.matchDividends()
	if d.contradiction() != nil {
		return true
	}
	s := d.afresh(d.budget.left, func(f *fact) bool { return !slices.Contains(d.matched, f.key) || f.shape != shapeNonNegative })
	for _, f := range d.equations {
		s.assume(f)
	}
	d.state = s
	return true
}

// match finds a radix that splits a sum between two limits into high and low digits, and matches each part.
func (d *descent) match(sum Poly, low, high number) {
	if sum.IsConstant() || d.budget.spent() {
		return
	}
	for _, radix := range radixesIn(sum) {
		above := sum.cofactor(radix.summands[0].coefficient, radix.summands[0].monomial)
		below := sum.Sub(radix.Mul(above))
		var needed [3]*fact
		for i, p := range []Poly{radix.Add(below).plus(high.neg()).plus(minusOne), radix.Sub(below).plus(low).plus(minusOne), radix} {
			if needed[i] = d.show(p); needed[i] == nil {
				break
			}
		}
		if needed[2] == nil {
			continue
		}
		atMost, atLeast := d.ruleOut(above.plus(minusOne), needed[2], needed[0]), d.ruleOut(above.opposite(), needed[2], needed[1])
		if atMost == nil || atLeast == nil {
			continue
		}
		d.keep(needed[2], productOf(atMost, needed[2]), productOf(atLeast, needed[2]))
		d.keep(d.follows(below.plus(low.neg())), d.follows(below.neg().plus(high)))
		d.matched = append(d.matched, nonNegative(sum).key)
		d.match(above, zero, zero)
		d.match(below, low, high)
		return
	}
	d.noteEquation(sum.plus(low.neg()), sum.neg().plus(high))
}

func (d *descent) noteEquation(sides ...Poly) {
	for _, side := range sides {
		if f := d.follows(side); f != nil {
			d.equations = append(d.equations, f)
		}
	}
}

// radixesIn lists what some of a sum's digits are multiplied by, what most of them are first.
func radixesIn(sum Poly) (radixes []Poly) {
	var factors []*atom
	for _, s := range sum.summands {
		for _, a := range s.monomial.atoms {
			if a.isUniform() && !s.monomial.isUniform() && !slices.Contains(factors, a) {
				factors = append(factors, a)
			}
		}
	}
	slices.SortStableFunc(factors, func(a, b *atom) int { return sum.cofactor(one, b.alone).Len() - sum.cofactor(one, a.alone).Len() })
	for _, a := range factors {
		common := a.alone
		for _, b := range factors {
			if longer := common.times(b.alone); sum.cofactor(one, longer).Len() == sum.cofactor(one, common).Len() {
				common = longer
			}
		}
		above := sum.cofactor(one, common)
		radix := common.poly().scale(above.content().gcd(above.constant))
		above = sum.cofactor(radix.summands[0].coefficient, common)
		// A radix such as a padded width leaves a multiple of the high digits behind.
		first := above.summands[0]
		if padding := sum.Sub(radix.Mul(above)).cofactor(first.coefficient, first.monomial).constant; !padding.isZero() {
			radix = radix.plus(padding)
		}
		if !slices.ContainsFunc(radixes, radix.Equal) {
			radixes = append(radixes, radix)
		}
	}
	return radixes
}

// matchDividends puts two numbers together again whose quotients and remainders are equal, outermost first.
func (d *descent) matchDividends() {
	var quotients []*atom
	for _, x := range slices.Backward(d.variables) {
		if x.isApplication() && x.atom.is(term.OpDiv) && !x.atom.isUniform() {
			quotients = append(quotients, x.atom)
		}
	}
	slices.SortStableFunc(quotients, func(x, y *atom) int { return len(y.inner) - len(x.inner) })
	for i, x := range quotients {
		for _, y := range quotients[:i] {
			if len(x.inner) == len(y.inner) && x.operands[1].Equal(y.operands[1]) && d.contradiction() == nil && !d.budget.spent() {
				d.matchDividend(x, y)
			}
		}
	}
}

func (d *descent) matchDividend(x, y *atom) {
	equal := func(gap Poly) []*fact {
		if above := d.follows(gap); above != nil {
			if below := d.follows(gap.neg()); below != nil {
				d.keep(above, below)
				return []*fact{above, below}
			}
		}
		return nil
	}
	sides, divisor := equal(x.poly().Sub(y.poly())), d.show(x.operands[1])
	if sides == nil || divisor == nil {
		return
	}
	if divisor.shape == shapeNonNegative {
		d.keep(divisor, productOf(sides[0], divisor), productOf(sides[1], divisor))
	}
	if gap := x.operands[0].Sub(y.operands[0]); equal(gap) != nil {
		d.match(gap, zero, zero)
	}
}
