package arith

import (
	"context"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// ProveByCases is [Prove] for a goal that follows by logic and linear arithmetic alone. It spends
// nothing on what the operators mean.
func ProveByCases(ctx context.Context, hypotheses []*term.Term, goal *term.Term) *Proof {
	s := newState(ctx, attempt{Full, 4_000_000, everything, byModel}, len(hypotheses))
	s.casesOnly = true
	s.assume(&fact{formula: formulaOf(false, goal), index: len(hypotheses)})
	for i, h := range hypotheses {
		if s.absurdity == nil {
			s.assume(&fact{formula: formulaOf(true, h), index: i, distance: 1 + i})
		}
	}
	if r := s.refute(); r != nil {
		return proofOf(r, hypotheses, goal)
	}
	return nil
}

// splitAny also splits a disjunction that is true of the operators, but not known to be.
func (s *state) splitAny(m *model) *step {
	if len(m.open) == 0 {
		m.open = s.disjunctions
	}
	if forced := s.takeForcedSide(m); forced != nil {
		return forced
	}
	return s.splitDisjunction(m)
}

func (s *state) tactics() []tactic {
	if s.casesOnly {
		return []tactic{(*state).splitAny}
	}
	if s.method == byEquality {
		return equalityTactics()
	}
	return tactics(s.probing)
}
