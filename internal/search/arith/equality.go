package arith

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Two lanes that compute alike from equal answers get equal results, whatever they compute. A search by equality
// shows that. It goes by the tableau's solution alone, and knows the meaning of linear operators only.

// isUninterpreted holds for what the search knows only the range of, and that equal operands give equal results.
func (s *state) isUninterpreted(a *atom) bool {
	if s.method != byEquality {
		return false
	}
	switch a.term.Op.Code {
	case term.OpPow2, term.OpBitLength, term.OpCountOnes, term.OpBitOr, term.OpBitXor, term.OpTable, term.OpInitial, term.OpFloat:
		return true
	case term.OpBitAnd:
		return !slices.ContainsFunc(a.operands, Poly.IsConstant)
	case term.OpDiv, term.OpMod, term.OpQuot, term.OpRem:
		return !a.operands[1].IsConstant()
	default:
		return false
	}
}

func equalityTactics() []tactic {
	return []tactic{
		(*state).attendToAll,
		(*state).takeForcedSide,
		(*state).splitGoal,
		(*state).substituteSymbol,
		(*state).factorMultiple,
		(*state).explainLinear,
		(*state).cutFraction,
		(*state).findEquation,
		(*state).explainChoices,
		(*state).splitDisjunction,
		(*state).equateAtoms,
		(*state).equateFactors,
		(*state).multiplyFacts,
		(*state).splitFraction,
	}
}

// attendToAll takes no step. It brings all into focus, and opens each disjunction that the tableau breaks.
func (s *state) attendToAll(m *model) *step {
	m.focus, m.open = nil, nil
	for v := range m.seen {
		if m.seen[v] = !s.variables[v].has(replaced); m.seen[v] && s.variables[v].monomial != nil {
			m.focus = append(m.focus, v)
		}
	}
	for _, f := range s.disjunctions {
		if !s.satisfied(f.formula, m.relaxed, m.denominator) {
			m.open = append(m.open, f)
		}
	}
	return nil
}

// splitGoal lets a probe take the cases of the goal itself, if one side fails at once.
func (s *state) splitGoal(m *model) *step {
	for _, f := range m.open {
		for side := 0; s.probing && f.distance == 0 && side < len(f.sides); side++ {
			if sp := (&split{disjunction: f}); s.refuteLinearly(sp, side) != nil {
				return &step{split: sp, first: 1 - side}
			}
		}
	}
	return nil
}

func (s *state) substituteSymbol(m *model) *step { return s.substituteAbove(m, forSymbol-2) }

// explainLinear gives each atom its range, and its meaning if that takes no cases.
func (s *state) explainLinear(m *model) *step {
	learnt := s.boundAtoms(m) != nil
	for _, v := range s.applications(m) {
		if x := s.variables[v]; !x.has(explained) && !s.isUninterpreted(x.atom) && (x.atom.is(term.OpDiv) || x.atom.is(term.OpMod) || x.atom.is(term.OpBitAnd)) {
			s.variables[v].marks |= explained
			learnt = s.learn(v, lawMeaning.of(x.form)) || learnt
		}
	}
	return progressIf(learnt)
}

// explainChoices adds the meaning of each other atom that the tableau has wrong.
func (s *state) explainChoices(m *model) *step {
	learnt := false
	for _, v := range s.applications(m) {
		x := s.variables[v]
		if x.has(explained) || s.isUninterpreted(x.atom) {
			continue
		}
		var operands [3]number
		for i, operand := range x.operands {
			operands[i] = m.floor(operand)
		}
		if !compute(x.atom.term.Op, operands).equal(m.floorOf(v)) || slices.ContainsFunc(x.inner, s.isChoice) {
			s.variables[v].marks |= explained
			learnt = s.learn(v, lawMeaning.of(x.form)) || learnt
		}
	}
	return progressIf(learnt)
}

func (s *state) isChoice(v int) bool {
	x := &s.variables[v]
	return x.isApplication() && (x.atom.is(term.OpIf) || x.atom.term.Op.Code >= term.OpLess && x.atom.term.Op.Code <= term.OpOr)
}

// equateAtoms says that two atoms with equal operands are equal, where the tableau has only the operands so. It takes
// the innermost, since those around them may then become one.
func (s *state) equateAtoms(m *model) *step {
	unknown := slices.DeleteFunc(s.applications(m), func(v int) bool { return !s.isUninterpreted(s.variables[v].atom) })
	for i, v := range unknown {
		for _, w := range unknown[:i] {
			if x, y := s.variables[v], s.variables[w]; x.atom.term.Op == y.atom.term.Op && !m.relaxed[v].equal(m.relaxed[w]) &&
				slices.EqualFunc(x.operands, y.operands, func(a, b linear) bool { return m.scaled(a).equal(m.scaled(b)) }) &&
				s.learn(v, lawCongruence.of(y.form, x.form)) {
				return progress
			}
		}
	}
	return nil
}

// findEquation looks for two operands that play one part, and that a few cheap steps show to be equal.
func (s *state) findEquation(m *model) *step {
	if s.probing {
		return nil
	}
	for i, v := range m.focus {
		for _, w := range m.focus[:i] {
			gap := s.gapBetween(m, v, w)
			for _, side := range []Poly{gap, gap.neg()} {
				if gap.IsConstant() || slices.Contains(s.unequal, nonNegative(gap).key) || !s.possible(nonNegative(side.opposite())) {
					continue
				}
				if next := s.probeFor(equationRounds, &split{sign: side}, 1); next != nil {
					return next
				}
				s.unequal = append(slices.Clip(s.unequal), nonNegative(gap).key)
			}
		}
	}
	return nil
}

const equationRounds = 16

// gapBetween is the difference of two quotients within other atoms, or of the factors in which two products differ.
// It is zero for any others, and where the tableau has them apart.
func (s *state) gapBetween(m *model, v, w int) Poly {
	x, y := &s.variables[v], &s.variables[w]
	for j, shared := range x.inner {
		if at := slices.Index(y.inner, shared); x.isProduct() && y.isProduct() && at >= 0 && m.relaxed[x.factors[j]].equal(m.relaxed[y.factors[at]]) {
			return s.variables[x.factors[j]].form.Sub(s.variables[y.factors[at]].form)
		}
	}
	if x.isApplication() && y.isApplication() && x.atom.is(term.OpDiv) && y.atom.is(term.OpDiv) && x.atom.operands[1].IsConstant() &&
		x.atom.operands[1].Equal(y.atom.operands[1]) && x.has(nested) && y.has(nested) && m.relaxed[v].equal(m.relaxed[w]) {
		return x.form.Sub(y.form)
	}
	return Poly{}
}

// equateFactors takes a step towards the case in which two products differ only by factors that are equal.
func (s *state) equateFactors(m *model) *step {
	products := slices.DeleteFunc(slices.Clone(m.focus), func(v int) bool { return !s.variables[v].isProduct() })
	for i, v := range products {
		for _, w := range products[:i] {
			gap := s.gapBetween(m, v, w)
			for _, side := range []Poly{gap, gap.neg()} {
				if !gap.IsConstant() && !m.relaxed[v].equal(m.relaxed[w]) && s.possible(nonNegative(side.opposite())) {
					return &step{split: &split{sign: side}, first: 1}
				}
			}
		}
	}
	return nil
}
