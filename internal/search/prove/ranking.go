package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Ranking shows that the loops of a script end, but for those that are Unranked.
type Ranking struct {
	// Outline has the script. It need not be the one that establishes the other properties.
	Outline  *outline.Outline
	Ranks    []Rank
	Unranked []*flow.Loop
	// FailedHints are the user's ranks for which no proof was found.
	FailedHints []kernel.Invariant
}

// Rank is a term that is never negative where a loop goes round, and that falls with each round.
type Rank struct {
	CutPoint *outline.CutPoint
	Term     *term.Term
}

// cycle is a loop that an induction has closed, with the paths that come back to its header.
type cycle struct {
	*induction
	head    *outline.CutPoint
	returns []*path
}

// next is t as the path that comes back leaves it.
func (c *cycle) next(back *path, t *term.Term) *term.Term {
	return c.head.WithArguments(back.node.script.Ending.(outline.Enter).Values, t)
}

// falls mirrors [falls] in theories/Termination/Ranking.v.
func (c *cycle) falls(back *path, rank *term.Term) outline.Goal {
	return back.Goal(term.And(term.AtMost(term.Zero, rank), term.Less(c.next(back, rank), rank)))
}

// rankLoops ranks the loops of an attempt's script. If some of those that are left look counted, it tries a
// script that is made for ranks. It returns nil if there is no script.
func (s *search) rankLoops(a *attempt) *Ranking {
	if len(a.Prophecies) > 0 {
		a = s.plainest // a prophecy is for a finite execution
	}
	if a.outline == nil {
		return nil
	}
	ranking := a.rank()
	if !slices.ContainsFunc(ranking.Unranked, a.looksCounted) {
		return ranking
	}
	second := &attempt{explorer: s.explorer(strategy{ranks: true}, outline.Plan{Frozen: a.Frozen})}
	if second.run(); second.outline != nil {
		second.discharge()
	}
	if second.outline != nil {
		if other := second.rank(); len(other.Unranked) < len(ranking.Unranked) {
			return other
		}
	}
	return ranking
}

func (a *attempt) cycles() (all []*cycle) {
	a.root.walk(func(n *node) {
		if n.cycle != nil && len(n.cycle.returns) > 0 {
			all = append(all, n.cycle)
		}
	})
	return all
}

func (a *attempt) looksCounted(l *flow.Loop) bool {
	return slices.ContainsFunc(a.cycles(), func(c *cycle) bool { return c.loop == l && len(c.guards()) > 0 })
}

// rank ends each path that comes back to a header with the fact that the loop's rank falls.
func (a *attempt) rank() *Ranking {
	ranking := &Ranking{Outline: a.outline}
	for _, c := range a.cycles() {
		if slices.Contains(ranking.Unranked, c.loop) {
			continue
		}
		rank, span := a.chooseRank(c, ranking)
		if rank == nil || !every(c.returns, func(back *path) bool { return a.showFall(c, back, rank, span) }) {
			ranking.Unranked = append(ranking.Unranked, c.loop)
			continue
		}
		ranking.Ranks = append(ranking.Ranks, Rank{c.head, rank})
	}
	return ranking
}

// chooseRank takes the first `decreases` that holds, or else a guess. Where goals may stay open, a `decreases`
// without a proof comes third, with its place.
func (a *attempt) chooseRank(c *cycle, ranking *Ranking) (unproved *term.Term, span kernel.Span) {
	for _, hint := range lists.Filter(a.Kernel.Blocks[c.loop.Header].Invariants, func(h kernel.Invariant) bool { return h.IsRank }) {
		rank := a.Operand(c.atHead(), hint.Condition)
		if rank != nil {
			if rank = c.inForms(rank); a.isRank(c, rank, arith.Full) {
				return rank, hint.Span
			}
			unproved, span = rank, hint.Span
		}
		ranking.FailedHints = lists.AppendNew(ranking.FailedHints, hint)
	}
	if guess := a.guessRank(c); guess != nil || a.openGoalLimit == 0 {
		return guess, span
	}
	return unproved, span
}

func (a *attempt) isRank(c *cycle, rank *term.Term, effort arith.Effort) bool {
	return every(c.returns, func(back *path) bool { return a.solver.prove(c.falls(back, rank), effort) != nil })
}

func (a *attempt) showFall(c *cycle, back *path, rank *term.Term, span kernel.Span) bool {
	goal, script := c.falls(back, rank), &back.node.script
	why := a.proveOrLeaveOpen(goal, arith.Full, span)
	if why == nil {
		return false
	}
	moves := slices.Clip(script.Moves)
	settle := func(why *outline.Evidence) {
		if script.Moves = moves; why != nil {
			script.Moves = append(moves, outline.Have{Fact: goal.Claim, Why: why})
		}
	}
	settle(why)
	a.describeOpenGoal(why, "an iteration fails to lower the loop's `decreases`", []kernel.Property{Termination}, settle)
	return true
}

// LoopSpan is the first place at which a loop may end, or else its header's.
func LoopSpan(k *kernel.Kernel, l *flow.Loop) kernel.Span {
	for _, block := range l.Blocks {
		leaves := slices.ContainsFunc(k.Blocks[block].Terminator.Successors(), func(next int) bool {
			_, aborts := k.Blocks[next].Terminator.(kernel.Abort)
			return !l.Contains[next] && !aborts
		})
		if leaves && k.Blocks[block].Span.Line > 0 {
			return k.Blocks[block].Span
		}
	}
	return k.Blocks[l.Header].Span
}
