package outline

import (
	"iter"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Pairs mirrors Pairs.v. Its methods list the goals that are not trivial, in Coq's order.
type Pairs struct {
	*Checker
	firsts, neighbours, strangers, laters []view
}

// Pairs prepares the goals about these summaries.
func (c *Checker) Pairs(all []*Summary) *Pairs {
	block := []int{kernel.BlockX, kernel.BlockY, kernel.BlockZ}
	return &Pairs{
		Checker:    c,
		firsts:     viewsOf(all, newNaming(0)),
		neighbours: viewsOf(all, newNaming(1, append(block, WatchedAllocation, WatchedOffset)...)),
		strangers:  viewsOf(all, newNaming(1)),
		laters:     viewsOf(all, newNaming(2, append(block, kernel.ThreadX, kernel.ThreadY, kernel.ThreadZ)...)),
	}
}

// never is the goal that the conditions cannot all hold of the threads, or nothing if that is trivial.
func (p *Pairs) never(linked bool, threads []view, conditions ...*term.Term) []Goal {
	if slices.Contains(conditions, term.Zero) {
		return nil
	}
	goal := Goal{Claim: p.Pin(term.Not(term.All(conditions...)))}
	if Trivial(goal.Claim) {
		return nil
	}
	for _, thread := range threads {
		goal.About, goal.Symbols = append(goal.About, thread.Summary), append(goal.Symbols, thread.symbol)
	}
	goal.Hypotheses = func() []Hypothesis {
		var all []Hypothesis
		for i, thread := range threads {
			all = append(all, thread.hypotheses(OwnFact+ReferenceKind(i))...)
		}
		if linked {
			all = append(all, p.links(threads[0], threads[1])...)
		}
		return all
	}
	return []Goal{goal}
}

func (p *Pairs) neighboursNever(a, b view, conditions ...*term.Term) []Goal {
	return p.never(true, []view{a, b}, conditions...)
}

func (p *Pairs) strangersNever(a, b view, condition *term.Term) []Goal {
	if condition == term.Zero || p.IsShared(a.Touch.Allocation) {
		return nil
	}
	return p.never(false, []view{a, b}, condition, distinct(kernel.BlockX, a, b))
}

// round pairs each first thread with some second threads.
type round struct {
	goals   func(a, b view) []Goal
	seconds []view
	// ordered asks for both orders of each pair.
	ordered bool
}

func (p *Pairs) goals(rounds ...round) iter.Seq[Goal] {
	return func(yield func(Goal) bool) {
		for _, r := range rounds {
			for i, a := range p.firsts {
				if r.ordered {
					i = 0
				}
				for _, b := range r.seconds[i:] {
					for _, goal := range r.goals(a, b) {
						if !yield(goal) {
							return
						}
					}
				}
			}
		}
	}
}

func overlapping(a, b view) *term.Term {
	return intersect(a.rename(a.Touch.Offset), a.Touch.Size, b.rename(b.Touch.Offset), b.Touch.Size)
}

func (p *Pairs) clash(inOneBlock bool, a, b view) *term.Term {
	x, y := a.Touch, b.Touch
	if x == nil || y == nil || x.Allocation != y.Allocation || !x.Writes && !y.Writes {
		return term.Zero
	}
	spansBlocks := x.Mode.Scope != kernel.Cta && y.Mode.Scope != kernel.Cta
	clashing := overlapping(a, b)
	if x.Mode.Atomic && y.Mode.Atomic && x.Size == y.Size && (inOneBlock || spansBlocks) {
		clashing = term.And(clashing, term.Not(term.Equal(a.rename(x.Offset), b.rename(y.Offset))))
	}
	return p.despiteRings(inOneBlock, a, b, p.despiteProtocols(a, b, clashing))
}

// Races mirrors [leader_goals] and then [race_goals].
func (p *Pairs) Races() iter.Seq[Goal] {
	inOneBlock := func(a, b view) []Goal {
		sameCount := agree(Count(OfBlock), a, b)
		if sameCount == term.Zero {
			return nil
		}
		unordered := term.One
		if !p.Kernel.Contract.EarlyExit {
			unordered = term.Implies(sameWarp(a, b), agree(WarpSyncs, a, b))
		}
		return p.neighboursNever(a, b, sameCount, p.clash(true, a, b), distinct(kernel.ThreadX, a, b), unordered)
	}
	inTwoBlocks := func(a, b view) []Goal { return p.strangersNever(a, b, p.clash(false, a, b)) }
	rounds := []round{{inOneBlock, p.neighbours, false}, {inTwoBlocks, p.strangers, false}}
	if p.Kernel.Contract.EarlyExit {
		rounds = append(rounds, round{p.raceAfterExit, p.neighbours, true})
	}
	return func(yield func(Goal) bool) {
		for _, a := range p.firsts {
			for _, goal := range p.leaderFailures(a) {
				if !yield(goal) {
					return
				}
			}
		}
		p.goals(rounds...)(yield)
	}
}

func (p *Pairs) raceAfterExit(a, b view) (goals []Goal) {
	for _, end := range p.laters {
		if end.isEnd() {
			goals = append(goals, p.never(true, []view{a, b, end}, relate(term.One, term.Less, Count(OfBlock), a, b),
				agree(Count(OfBlock), a, end), p.clash(true, a, b), distinct(kernel.ThreadX, a, b))...)
		}
	}
	return goals
}

// atOneSyncPoint is the goal that a condition fails where two threads come to meet each other.
func (p *Pairs) atOneSyncPoint(a, b view, condition *term.Term) []Goal {
	if condition == term.Zero {
		return nil
	}
	conditions := []*term.Term{condition, agree(Count(OfBlock), a, b)}
	if a.mask() == nil && b.mask() == nil {
		conditions = append(conditions, term.Implies(sameWarp(a, b), agree(Count(OfWarp), a, b)))
	} else {
		conditions = append(conditions, agree(Count(OfWarp), a, b), sameWarp(a, b), invites(a, b), invites(b, a))
	}
	return p.neighboursNever(a, b, append(conditions, distinct(kernel.ThreadX, a, b))...)
}

func (p *Pairs) mismatch(a, b view) *term.Term {
	m, n := a.Meeting, b.Meeting
	switch {
	case m == nil || n == nil:
		return term.Truth(!p.Kernel.Contract.EarlyExit && (m != nil && b.isEnd() || n != nil && a.isEnd()))
	case m.Name != n.Name || m.Kind != n.Kind || LevelOf(m.Mask) != LevelOf(n.Mask):
		return term.One
	case m.Mask == nil:
		return term.Zero
	default:
		return term.Not(term.Equal(a.mask(), b.mask()))
	}
}

// Divergences mirrors [barrier_goals].
func (p *Pairs) Divergences() iter.Seq[Goal] {
	return p.goals(round{func(a, b view) []Goal { return p.atOneSyncPoint(a, b, p.mismatch(a, b)) }, p.neighbours, false})
}

// Agreements mirrors [agreement_goals] and then [timetable_goals].
func (p *Pairs) Agreements() iter.Seq[Goal] {
	goals := slices.Collect(p.goals(round{p.disagreement, p.neighbours, false}))
	goals = slices.AppendSeq(goals, p.Overtakings())
	for _, a := range p.firsts {
		if a.Meeting != nil && a.Meeting.Kind == kernel.Shuffle && !p.Kernel.Contract.EarlyExit {
			unbounded := term.One
			if a.mask() != nil {
				unbounded = term.Less(a.mask(), term.Zero)
			}
			goals = append(goals, p.never(false, []view{a}, unbounded)...)
		}
	}
	for _, a := range p.firsts {
		goals = append(goals, p.timetable(a)...)
	}
	return slices.Values(goals)
}

func (p *Pairs) disagreement(a, b view) []Goal {
	if a.Meeting == nil || b.Meeting == nil || a.Meeting.Name != b.Meeting.Name || len(a.Meeting.Published) == 0 {
		return nil
	}
	return p.atOneSyncPoint(a, b, term.Not(pairwiseEqual(a.published(), b.published())))
}

// Overtakings is the part of [agreement_goals] about steady loads.
func (p *Pairs) Overtakings() iter.Seq[Goal] {
	overtakes := func(a, b view) *term.Term {
		load, store := a.Touch, b.Touch
		if load == nil || store == nil || !store.Writes || load.Allocation != store.Allocation || !slices.Contains(p.Steady, load.Into) {
			return term.Zero
		}
		return overlapping(a, b)
	}
	return p.goals(
		round{func(a, b view) []Goal { return p.neighboursNever(a, b, agree(Count(OfBlock), a, b), overtakes(a, b)) }, p.neighbours, true},
		round{func(a, b view) []Goal { return p.strangersNever(a, b, overtakes(a, b)) }, p.strangers, true})
}
