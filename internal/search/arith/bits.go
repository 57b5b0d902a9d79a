package arith

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// widestWord limits the constant exponents in laws.
const widestWord = 130

// exponents lists the operands of the powers of two in the model.
func (s *state) exponents(m *model) []Poly {
	var exponents []Poly
	for _, w := range s.peers(m, term.Op{Code: term.OpPow2}) {
		if exponent := s.variables[w].atom.operands[0]; !exponent.IsConstant() {
			exponents = append(exponents, exponent)
		}
	}
	return exponents
}

// powerLaws compares a power of two with the others.
func (s *state) powerLaws(m *model, v int) []*law {
	own := s.variables[v].atom.operands[0]
	if own.IsConstant() {
		return nil
	}
	var found []*law
	exponents := s.exponents(m)
	for _, other := range exponents {
		a, b := own, other
		difference, _ := s.scaledPoly(m, b.Sub(a))
		if difference.sign() < 0 {
			a, b, difference = b, a, difference.neg()
		}
		gap := difference.div(m.denominator)
		if !b.Sub(a).IsConstant() && one.less(gap) {
			gap = one
		}
		if !a.Equal(b) && gap.within(0, widestWord) {
			found = s.appendIfBroken(found, m, lawPowerGap.of(a, b, constant(gap)))
		}
		if rest := own.Sub(other); slices.ContainsFunc(exponents, rest.Equal) {
			found = s.appendIfBroken(found, m, lawPowerSum.of(other, rest))
		} else if sum := own.Add(other); slices.ContainsFunc(exponents, sum.Equal) {
			found = s.appendIfBroken(found, m, lawPowerSum.of(own, other))
		}
	}
	return found
}

// boundPower compares a power of two with the constant one next to its value in the model.
func (s *state) boundPower(m *model) *step {
	for _, v := range s.applications(m) {
		x := &s.variables[v]
		if !x.atom.is(term.OpPow2) || x.atom.operands[0].IsConstant() || m.relaxed[v].sign() <= 0 {
			continue
		}
		exponent, value := x.atom.operands[0], m.floorOf(v)
		above, below := value.bitLength(), value.add(minusOne).bitLength()-1
		if above > widestWord {
			continue
		}
		var l *law
		switch own := m.floor(x.operands[0]); {
		case !own.less(integer(above)):
			l = lawPowerGap.of(constant(integer(above)), exponent, Poly{})
		case !integer(below).less(own):
			l = lawPowerGap.of(exponent, constant(integer(below)), Poly{})
		default:
			continue
		}
		if s.learn(v, l) {
			return progress
		}
	}
	return nil
}

// divisibilityLaws says that a power of two divides the greater ones.
func (s *state) divisibilityLaws(m *model, v int) []*law {
	x := &s.variables[v]
	// Each of small is an exponent one below the divisor's.
	var small, large []Poly
	if divisor := x.atom.operands[1]; divisor.IsConstant() && divisor.constant.equal(powerOfTwo(max(1, divisor.constant.bitLength()-1))) {
		small = append(small, constant(integer(divisor.constant.bitLength()-2)))
	}
	for _, w := range s.peers(m, term.Op{Code: term.OpPow2}) {
		power, exponent := m.relaxed[w], s.variables[w].atom.operands[0]
		if exponent.IsConstant() {
			continue
		}
		if divisor := m.scaled(x.operands[1]); divisor.equal(power.add(power)) && !x.atom.operands[1].IsConstant() {
			small = append(small, exponent)
		} else if divisor.equal(power) && !x.atom.operands[1].IsConstant() {
			small = append(small, exponent.plus(minusOne))
		}
		if x.atom.operands[0].mentions(s.variables[w].atom) || m.scaled(x.operands[0]).equal(power) {
			large = append(large, exponent)
		}
	}
	var found []*law
	for _, a := range small {
		for _, b := range large {
			found = s.appendIfBroken(found, m, lawPowerDivides.of(a, b))
		}
	}
	return found
}

// maskLaws is about a & b, where neither is a constant.
func (s *state) maskLaws(m *model, v int) []*law {
	x := &s.variables[v]
	a, b := x.atom.operands[0], x.atom.operands[1]
	if a.IsConstant() || b.IsConstant() {
		return nil
	}
	var found []*law
	if b.Equal(a.plus(minusOne)) {
		found = s.appendIfBroken(found, m, lawPowerTest.of(a))
	}
	exponents := s.exponents(m)
	found = append(found, s.shapedMaskLaws(m, a, b, exponents)...)
	if swapped := s.shapedMaskLaws(m, b, a, exponents); len(swapped) > 0 || a.Equal(b.plus(minusOne)) {
		found = append(append(found, swapped...), lawAndCommutes.of(a, b))
	} else if _, known := s.scaledPoly(m, apply(x.atom.term.Op, b, a)); known {
		found = append(found, lawAndCommutes.of(a, b))
	}
	if union := m.floor(x.operands[0]).add(m.floor(x.operands[1])).sub(m.floorOf(v)); union.sign() > 0 && union.bitLength() <= widestWord {
		exponents = append(exponents, constant(integer(union.bitLength()-1)))
	}
	for _, k := range exponents {
		found = s.appendIfBroken(found, m, lawBitsBelow.of(a, b, k))
	}
	return found
}

// shapedMaskLaws covers a mask that is a power of two, one less than that, or below a's lowest bit.
func (s *state) shapedMaskLaws(m *model, a, mask Poly, exponents []Poly) []*law {
	var found []*law
	for _, k := range exponents {
		power := apply(term.Op{Code: term.OpPow2}, k)
		found = s.appendIfBroken(found, m, lawLowMask.of(a, mask, k), lawSingleBit.of(a, mask, k))
		if len(power.summands) == 1 && a.cofactor(one, power.summands[0].monomial).Mul(power).Equal(a) {
			found = s.appendIfBroken(found, m, lawDisjointBits.of(a, mask, k))
		}
	}
	if zeros := a.content().gcd(a.constant).big().TrailingZeroBits(); zeros > 0 && zeros <= widestWord {
		found = s.appendIfBroken(found, m, lawDisjointBits.of(a, mask, constant(integer(int(zeros)))))
	}
	return found
}

// useStructure applies the laws whose shape is plain to see: masks made of a power of two, and the
// rank of a lane among the set bits of a word.
func (s *state) useStructure(m *model) *step {
	for v := range m.wrong {
		x := s.variables[v]
		if !x.isApplication() || x.has(triedStructure|replaced|resolved) {
			continue
		}
		s.variables[v].marks |= triedStructure
		if x.atom.is(term.OpCountOnes) {
			learnt := false
			for _, l := range s.countLaws(m, v) {
				learnt = s.learn(v, l) || learnt
			}
			if learnt {
				return progress
			}
		}
		if x.atom.is(term.OpBitAnd) {
			if next := s.resolveMask(v); next != nil {
				return next
			}
		}
	}
	return nil
}

func (s *state) resolveMask(v int) *step {
	a, mask := s.variables[v].atom.operands[0], s.variables[v].atom.operands[1]
	if k, ok := exponentOf(mask.plus(one)); ok {
		return s.establish(v, lawLowMask.of(a, mask, k))
	}
	if k, ok := exponentOf(mask); ok {
		return s.establish(v, lawSingleBit.of(a, mask, k))
	}
	_, isLow := exponentOf(a.plus(one))
	if _, isBit := exponentOf(a); isBit || isLow {
		return s.establish(v, lawAndCommutes.of(a, mask))
	}
	return nil
}

// exponentOf matches 2^k.
func exponentOf(p Poly) (k Poly, ok bool) {
	if power := p.asAtom(); power != nil && power.is(term.OpPow2) && !power.operands[0].IsConstant() {
		return power.operands[0], true
	}
	return k, false
}

func (s *state) countLaws(m *model, v int) []*law {
	var found []*law
	if word, count, ok := lowBits(s.variables[v].atom.operands[0]); ok {
		found = append(found, lawFewOnes.of(word, count))
	}
	for _, w := range s.peers(m, term.Op{Code: term.OpCountOnes}) {
		for _, pair := range [][2]int{{v, w}, {w, v}} {
			word, a, ok := lowBits(s.variables[pair[0]].atom.operands[0])
			other := s.variables[pair[1]].atom.operands[0]
			if otherWord, b, isLow := lowBits(other); ok && v != w && isLow && word.Equal(otherWord) {
				found = append(found, lawOnesBelow.of(word, a, b))
			} else if ok && word.Equal(other) {
				found = append(found, lawOnesBelow.of(word, a, a))
			}
		}
	}
	return found
}

// lowBits matches word mod 2^count.
func lowBits(p Poly) (word, count Poly, ok bool) {
	if remainder := p.asAtom(); remainder != nil && remainder.is(term.OpMod) {
		count, ok = exponentOf(remainder.operands[1])
		return remainder.operands[0], count, ok
	}
	return word, count, false
}
