package evidence

import (
	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
)

// Termination is a Coq [Ends.argument], for a module that checks the outline beside it.
func Termination(r *prove.Ranking, beside *outline.Outline) coq.Term {
	var own coq.Term = coq.None
	if r.Outline != beside {
		own = coq.Some(Outline(r.Outline))
	}
	ranks := coq.Map(r.Ranks, func(rank prove.Rank) coq.Term {
		return coq.Pair(coq.Positive(rank.CutPoint.FirstSymbol), emit.Term(rank.Term))
	})
	return coq.App("Ends.Argument", own, coq.Lines(ranks...))
}
