package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// useLemmas lets evidence cite lemmas. It starts with the order of each buffer whose neighbours a clause compares.
func (s *solver) useLemmas() {
	s.hasLemmas = true
	var found []*outline.Derived
	for _, q := range s.contract.quantified {
		last := len(q.Binders) - 1
		steps := q.Binders[last]
		if last > 0 && (q.Defines == nil || len(steps.Low.Vars()) > 0) || q.Use != kernel.Anywhere {
			continue
		}
		if last > 0 {
			steps.Limit = atLast(q.Binders[:last], steps.Limit)
		}
		for _, t := range q.triggers[last] {
			if slices.Contains(q.triggers[last], trigger{t.op, normal(term.Add(t.start, t.stride)), t.stride}) {
				found = append(found, s.orderOf(t, steps)...)
			}
		}
	}
	for _, lemma := range found {
		all := lemma.Binders[0]
		s.contract.quantify(lemma.Clause, s.addLemma(lemma), normal(s.contract.checker.Pin(all.Low)), normal(s.contract.checker.Pin(term.Sub(all.Limit, term.One))))
	}
}

// addLemma returns the number under which evidence cites it.
func (s *solver) addLemma(lemma *outline.Derived) int {
	s.lemmas = append(s.lemmas, lemma)
	return len(s.contract.checker.Clauses) + len(s.lemmas) - 1
}

// orderOf has the strongest order between any two elements that follows by induction, if there is one.
func (s *solver) orderOf(t trigger, steps kernel.Binder) []*outline.Derived {
	i, j, limit := term.Var(1), term.Var(2), term.Add(steps.Limit, term.One)
	at := func(index *term.Term) *term.Term {
		return term.Apply(t.op, term.Add(t.start, term.Mul(t.stride, index)))
	}
	for _, order := range []*term.Term{
		term.AtMost(term.Add(at(i), term.Sub(j, i)), at(j)), term.AtMost(at(i), at(j)),
		term.AtMost(term.Add(at(j), term.Sub(j, i)), at(i)), term.AtMost(at(j), at(i)),
	} {
		clause := kernel.Clause{Binders: []kernel.Binder{{Var: 1, Low: steps.Low, Limit: limit}, {Var: 2, Low: i, Limit: limit}}, Body: order}
		if why := s.prove(s.contract.checker.InductionStep(clause), arith.Normal); why != nil {
			return []*outline.Derived{{Clause: clause, Step: why}}
		}
	}
	return nil
}

// isAscending reports whether an order may say something about these two indices.
func isAscending(indices []*term.Term) bool {
	gap := normal(term.Sub(indices[1], indices[0]))
	return !gap.IsConst() && indices[1] != term.Zero || gap.IsConst() && gap.Value.Sign() > 0
}
