package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// lateCopy says where the bytes end that a thread's late bulk copy may still write.
type lateCopy struct {
	// local holds that offset, or zero.
	local, ring int
	// Over the copy's step as the [moment], the offset lies from low to high.
	low, high *term.Term
	// isGeneral is unset for a copy outside a loop, whose terms say nothing of other steps.
	isGeneral bool
}

// fitLateCopies reads each copy's destination off the value that it may give to such a local.
func (e *explorer) fitLateCopies(u ringUse, operations []*ringOperation) {
	for _, op := range operations {
		if u.Slack == 0 || !op.gives() || e.concerns(u.Ring, op) == term.Zero {
			continue
		}
		taken := takenFromMbarrier(op)
		size := onTime(taken)
		if size == taken {
			continue
		}
		piece := slices.Max(taken.Vars())
		for _, slot := range op.after.Slots() {
			end := op.after[slot]
			if slot.Kind != outline.LocalSlot || !end.Is(term.OpIf) || !slices.Contains(end.Args[1].Vars(), piece) {
				continue
			}
			at := func(pieces *term.Term) *term.Term {
				return e.overStep(u, op, end.Args[1].Replace(map[*term.Term]*term.Term{term.Var(piece): pieces}))
			}
			found := lateCopy{slot.Local, u.number, at(term.One), at(term.Div(size, term.Int(term.U128.Size()))), !u.note(op, outline.Finished).IsConst()}
			if found.low != nil && found.high != nil {
				e.phasing.late = lists.AppendNew(e.phasing.late, found)
			}
		}
	}
}

// lateCopies guesses that a late copy is of the step from which its thread has withheld a part.
func (e *explorer) lateCopies(g *probe) (claims []*term.Term) {
	if e.Phased == nil {
		return nil
	}
	x := g.atHead()
	for _, copies := range groupBy(e.phasing.late, func(c lateCopy) int { return c.local }) {
		end := x.Store[outline.Local(copies[0].local)]
		if end == nil || !mentions(end, g.changes) {
			continue
		}
		cases := []*term.Term{term.Equal(end, term.Zero)}
		if general := lists.Filter(copies, func(c lateCopy) bool { return c.isGeneral }); len(general) > 0 {
			copies = general
		}
		for _, c := range copies {
			withheld := x.Store[outline.OfRing(c.ring, outline.Withheld)]
			at := map[*term.Term]*term.Term{moment: term.Sub(withheld, term.One)}
			cases = lists.AppendNew(cases, term.All(term.Less(term.Zero, withheld), term.AtMost(withheld, x.Store[outline.OfRing(c.ring, outline.Finished)]),
				term.AtMost(c.low.Replace(at), end), term.AtMost(end, c.high.Replace(at))))
		}
		claims, e.phasing.lateClaims[g.inForms(term.Any(cases...))] = append(claims, term.Any(cases...)), true
	}
	return claims
}

// bulkCopiers has the position of each thread that alone makes the bulk copies of a ring.
func (e *explorer) bulkCopiers() (all []outline.Owner) {
	for _, r := range e.PhaseRings() {
		if r.Slack != 0 && r.Givers == term.One {
			at := func(axis int) *term.Term {
				return r.GiverAt[axis].Replace(map[*term.Term]*term.Term{outline.Key: term.Zero})
			}
			all = append(all, outline.Owner{at(0), at(1), at(2)})
		}
	}
	return all
}
