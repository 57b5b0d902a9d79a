package arith

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// applications lists the operators in focus that nothing simpler has taken the place of.
func (s *state) applications(m *model) []int {
	return slices.DeleteFunc(slices.Clone(m.focus), func(v int) bool {
		return !s.variables[v].isApplication() || s.variables[v].has(resolved)
	})
}

// boundAtoms adds the ranges that need no case split.
func (s *state) boundAtoms(m *model) *step {
	learnt := false
	for _, v := range s.applications(m) {
		if x := &s.variables[v]; !x.has(ranged) {
			x.marks |= ranged
			l := lawRange.of(x.form)
			learnt = (l.formula.shape != shapeEither || !x.atom.is(term.OpIf)) && s.learn(v, l) || learnt
		}
	}
	return progressIf(learnt)
}

// boundChoice finds the least value of a factor that chooses among constants. That often spares
// reasoning about the product once for each of them.
func (s *state) boundChoice(m *model) *step {
	for _, v := range s.wrongFactors(m, m.focus) {
		x := s.variables[v]
		if !x.atom.is(term.OpIf) || x.has(explained|triedLimit) {
			continue
		}
		s.variables[v].marks |= triedLimit
		leaves, constant := s.possibleLeaves(x.atom.term, nil)
		if !constant || len(leaves) < 3 {
			continue
		}
		next := s.probe(&split{sign: x.form.plus(slices.MinFunc(leaves, number.cmp).neg())}, 1)
		if next != nil {
			next.then = func() { s.variables[v].marks |= leastKnown }
			return next
		}
	}
	return nil
}

func (s *state) possibleLeaves(tree *term.Term, leaves []number) (_ []number, constant bool) {
	if tree.IsConst() {
		return append(leaves, fromBig(tree.Value)), true
	}
	constant = tree.Is(term.OpIf)
	for i := 1; constant && i <= 2; i++ {
		if s.possible(formulaOf(i == 1, tree.Args[0])) {
			leaves, constant = s.possibleLeaves(tree.Args[i], leaves)
		}
	}
	return leaves, constant
}

// rangeOpaqueAtoms gives loaded values their ranges, which no model would call for.
func (s *state) rangeOpaqueAtoms() {
	for v := 0; v < len(s.variables); v++ {
		if x := &s.variables[v]; x.isApplication() && s.isOpaque(x.atom) && !x.has(ranged|replaced) {
			x.marks |= ranged
			s.learn(v, lawRange.of(x.form))
		}
	}
}

// explainAtoms adds the defining laws of the atoms whose values are wrong.
func (s *state) explainAtoms(m *model) *step {
	return s.explain(m, false)
}

// explainRest comes late, when simpler ways to deal with those atoms have failed.
func (s *state) explainRest(m *model) *step { return s.explain(m, true) }

// isDistracting holds for a wrap-around, a shift by a variable, and a count of some bits. Their
// meanings bring in huge numbers or new products, which proofs seldom need.
func (a *atom) isDistracting() bool {
	switch a.term.Op.Code {
	case term.OpMod:
		return a.operands[1].IsConstant() && a.operands[1].constant.bitLength() > term.U32.Bits() || isPower(a.operands[1])
	case term.OpDiv:
		return isPower(a.operands[1])
	case term.OpCountOnes:
		return slices.ContainsFunc(a.inner, func(inner *atom) bool { return inner.is(term.OpPow2) })
	default:
		return false
	}
}

func isPower(p Poly) bool {
	_, is := exponentOf(p)
	return is
}

func (s *state) explain(m *model, late bool) *step {
	learnt := false
	for _, v := range s.applications(m) {
		x := s.variables[v]
		if m.isRight(v) || late != (x.atom.isDistracting() || x.has(leastKnown)) {
			continue
		}
		if !x.has(explained) {
			s.variables[v].marks |= explained
			if x.atom.is(term.OpBitAnd) && slices.ContainsFunc(x.atom.operands, Poly.IsConstant) {
				s.variables[v].marks |= resolved
			}
			learnt = s.learn(v, lawMeaning.of(x.form)) || learnt
		} else if len(x.operands) == 2 && m.scaled(x.operands[1]).sign() <= 0 {
			learnt = s.learn(v, lawOddDivisor.of(x.form)) || learnt
		}
	}
	return progressIf(learnt)
}

// establish proves the premise of a law that equates an atom with something simpler.
func (s *state) establish(v int, l *law) *step {
	markResolved := func() { s.variables[v].marks |= resolved }
	switch l.formula.shape {
	case shapeBoth:
		s.learn(v, l)
		markResolved()
		return progress
	case shapeEither:
		rounds := probeRounds[s.effort]
		if a := s.variables[v].atom; a.operands[0].isPlain() && a.operands[1].IsConstant() {
			// Little rides on it: the atom's meaning is linear too.
			rounds /= 6
		}
		next := s.probeFor(rounds, &split{disjunction: s.factOf(l, s.variables[v].atom)}, 0)
		if next != nil {
			next.then = func() {
				s.relate(v, l)
				if x := s.variables[v]; l.name == lawQuotient.name && x.atom.is(term.OpDiv) {
					// The premise must outlast the atom, which the probe may have relied on.
					s.learn(v, lawMeaning.of(x.form))
				}
				markResolved()
			}
		}
		return next
	default:
		return nil
	}
}

// relateAtoms adds the laws that tie an atom with a wrong value to other atoms.
func (s *state) relateAtoms(m *model) *step {
	learnt := false
	for _, v := range s.applications(m) {
		if x := &s.variables[v]; m.isRight(v) || !x.has(explained) {
			continue
		}
		for _, l := range s.relations(m, v) {
			learnt = s.learn(v, l) || learnt
		}
	}
	return progressIf(learnt)
}

// peers lists the atoms in the model that apply this operator.
func (s *state) peers(m *model, op term.Op) []int {
	var peers []int
	for w := range m.relaxed {
		if y := &s.variables[w]; y.isApplication() && y.atom.term.Op == op && !y.has(replaced) {
			peers = append(peers, w)
		}
	}
	return peers
}

func (s *state) relations(m *model, v int) []*law {
	x := &s.variables[v]
	var found []*law
	isLinear := (x.atom.is(term.OpDiv) || x.atom.is(term.OpMod)) && x.atom.operands[1].IsConstant()
	for _, w := range s.peers(m, x.atom.term.Op) {
		y := &s.variables[w]
		if w == v || isLinear || x.atom.is(term.OpIf) {
			continue
		}
		agree := slices.EqualFunc(x.operands, y.operands, func(a, b linear) bool { return m.scaled(a).equal(m.scaled(b)) })
		if agree && !m.relaxed[v].equal(m.relaxed[w]) {
			found = append(found, lawCongruence.of(s.variables[min(v, w)].form, s.variables[max(v, w)].form))
			break
		}
		if x.atom.is(term.OpBitXor) || x.atom.is(term.OpTable) {
			found = s.appendIfBroken(found, m, lawInjective.of(x.form, y.form), lawInjective.of(y.form, x.form))
		}
	}
	switch x.atom.term.Op.Code {
	case term.OpPow2:
		for _, w := range s.peers(m, term.Op{Code: term.OpMod}) {
			found = append(found, s.divisibilityLaws(m, w)...)
		}
		return append(found, s.powerLaws(m, v)...)
	case term.OpBitAnd:
		return append(found, s.maskLaws(m, v)...)
	case term.OpDiv, term.OpMod:
		return append(found, s.divisibilityLaws(m, v)...)
	default:
		return found
	}
}

// appendIfBroken adds the laws that the model does not satisfy. An inequality about an atom that
// the model lacks counts as false.
func (s *state) appendIfBroken(list []*law, m *model, candidates ...*law) []*law {
	for _, l := range candidates {
		s.budget.spend(costOfLaw / 4)
		holds := s.rewritten(&fact{formula: l.formula}).holds(func(inequality *formula) bool {
			value, known := s.scaledPoly(m, inequality.poly)
			return known && value.sign() >= 0
		})
		if !holds {
			list = append(list, l)
		}
	}
	return list
}
