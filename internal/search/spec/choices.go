package spec

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// A choice is a stored result that a kernel picks among values, such as their maximum. Its claim
// either bounds one of them, or says that it is among them. Each step then keeps the claim.

// isChoice reports whether a claim has one of those two forms.
func isChoice(p *prepared, result Element) bool {
	if len(p.tables) > 0 {
		return !slices.ContainsFunc(p.tables, func(t table) bool { return t.ty != term.Bool })
	}
	return slices.Contains(finalReads(p.claim), result) && !isEquated(p.claim, result.final())
}

// settles says that the claim holds if a value is stored as the result.
func settles(p *prepared, result Element, value *term.Term) *term.Term {
	if len(p.tables) > 0 {
		return term.Implies(term.Equal(value, result.final()), p.claim)
	}
	return withValue(p.claim, result.final(), value)
}

// candidates guesses that the owner's best value so far settles the claim, for a bound once it has read the value.
func (s *search) candidates(l *flow.Loop, o *ghostProgram, p *prepared) (guesses []*term.Term) {
	now := s.concerns(l, o, p)
	for _, local := range s.accumulators(l, o.plan.Result.Type) {
		settled := settles(p, o.plan.Result, term.Var(local))
		guesses = append(guesses, term.Implies(now, settled))
		for _, from := range s.readers(o.plan.Result, p) {
			if depth := slices.Index(from.Loops, l.Header); depth >= 0 {
				passed := term.Or(from.passed(depth, itself), term.Less(from.At(prove.Trips(l.Header)), term.Zero))
				guesses = append(guesses, term.Implies(term.And(now, passed), settled))
			}
		}
	}
	return guesses
}
