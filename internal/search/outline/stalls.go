package outline

import (
	"iter"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Rings mirrors [ring_goals] in Stalls.v.
func (p *Pairs) Rings() iter.Seq[Goal] {
	ascent := func(a, b view) []Goal {
		x, y := a.mask(), b.mask()
		if x == nil || y == nil || x == kernel.EveryLane || y == kernel.EveryLane {
			return nil
		}
		return p.neighboursNever(a, b, term.Less(x, y), invites(a, b), term.Not(invites(b, a)),
			agree(Count(OfBlock), a, b), agree(Count(OfWarp), a, b), sameWarp(a, b))
	}
	return p.goals(round{ascent, p.neighbours, true})
}
