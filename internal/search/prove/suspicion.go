package prove

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// suspect describes the launches in which a goal fails, for the search for a witness.
func (a *attempt) suspect(property kernel.Property, goal outline.Goal) {
	if len(a.Prophecies) > 0 {
		return // no launch chooses what their tables hold
	}
	hypotheses := lists.Filter(goal.Hypotheses(), func(h outline.Hypothesis) bool { return h.Origin != outline.Rewrote })
	namings := goal.Symbols
	if len(namings) == 0 {
		namings = []func(int) *term.Term{term.Var}
	}
	s := kernel.Suspicion{Property: property, Facts: []*term.Term{term.Not(goal.Claim)}}
	mentioned := flow.Set{}
	mentioned.AddVars(goal.Claim)
	for _, h := range hypotheses {
		mentioned.AddVars(h.Term)
	}
	for _, symbol := range namings {
		var position [6]*term.Term
		for i := range position {
			position[i] = symbol(kernel.ThreadX + i)
		}
		s.Threads = append(s.Threads, position)
		for _, original := range slices.Sorted(maps.Keys(a.meanings)) {
			switch meaning := a.meanings[original]; {
			case !mentioned[symbol(original).Index]:
			case meaning == nil:
				s.Iterations = append(s.Iterations, symbol(original))
			default:
				hypotheses = append(hypotheses, outline.Hypothesis{Fact: outline.Fact{Term: term.Equal(symbol(original), renamed(meaning, symbol))}})
			}
		}
	}
	for _, h := range slices.Concat(a.solver.contract.clausesFor(goal.Claim, hypotheses), hypotheses) {
		s.Facts = append(s.Facts, h.Term)
	}
	a.suspicions = append(a.suspicions, s)
}

func renamed(t *term.Term, symbol func(int) *term.Term) *term.Term {
	return t.Substitute(func(leaf *term.Term) *term.Term {
		if leaf.Kind == term.KindVar {
			return symbol(leaf.Index)
		}
		return nil
	})
}
