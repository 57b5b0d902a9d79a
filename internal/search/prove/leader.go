package prove

import (
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// hasAcquired holds if a thread has acquired a cell of the script's first protocol.
func hasAcquired(s *outline.Summary) *term.Term {
	return term.Equal(s.Ghosts[outline.Noted(0, outline.Stage)], term.Int(2))
}

// overBlock renames a block's indices to the variables 1 to 3. It returns nil if t mentions anything else.
func overBlock(t *term.Term) *term.Term {
	if mentions(t, func(symbol int) bool { return symbol < kernel.BlockX || symbol > kernel.BlockZ }) {
		return nil
	}
	return t.Replace(map[*term.Term]*term.Term{
		term.Var(kernel.BlockX): term.Var(1), term.Var(kernel.BlockY): term.Var(2), term.Var(kernel.BlockZ): term.Var(3)})
}

// leaderAcquire looks for the first barrier at which a block's first thread has acquired a cell of the
// script's one protocol, in all blocks or in those that reach one of its atomics.
func (e *explorer) leaderAcquire(summaries []*outline.Summary) *outline.LeaderAcquire {
	p := e.Protocols[0]
	if p.Rule == kernel.Counter || p.Rule == kernel.Claim || p.Relay != nil {
		return nil
	}
	var operations []access
	for _, s := range summaries {
		if s.Touch != nil && s.Touch.Mode.Atomic && s.Touch.Allocation == p.Cells.Allocation {
			operations = append(operations, access{Summary: s})
		}
	}
	barriers := lists.Filter(summaries, func(s *outline.Summary) bool { return s.Meeting != nil && s.Meeting.Mask == nil })
	for _, poll := range lists.Filter(operations, func(a access) bool { return a.Touch.Reads }) {
		after, known := poll.round()
		cell := idealised(poll.Touch.Offset)
		concerned := term.All(lists.Filter(conditionsOf([]access{poll}), func(t *term.Term) bool { return overBlock(t) != nil })...)
		if !known || overBlock(cell) == nil {
			continue
		}
		next := lists.Filter(barriers, func(s *outline.Summary) bool { return s.Ghosts[outline.Count(outline.OfBlock)] == term.Int(after) })
		leads := term.All(term.Equal(term.Var(kernel.ThreadX), term.Zero), term.Equal(term.Var(kernel.ThreadY), term.Zero),
			term.Equal(term.Var(kernel.ThreadZ), term.Zero), concerned)
		if len(next) > 0 && every(next, func(s *outline.Summary) bool {
			return e.holds(s, term.Implies(leads, term.And(hasAcquired(s), term.Equal(s.Ghosts[outline.Noted(0, outline.Taken)], cell))))
		}) {
			return &outline.LeaderAcquire{After: after, ReleaseRound: releaseRound(operations, after), If: overBlock(concerned), Cell: overBlock(cell)}
		}
	}
	return nil
}

// releaseRound is the first round after a leader's acquire in which the cell is written, or zero.
func releaseRound(operations []access, after int) (first int) {
	for _, a := range operations {
		if round, known := a.round(); known && a.stores() && round > after && (first == 0 || round < first) {
			first = round
		}
	}
	return first
}
