package prove

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// writer is the thread that writes the watched byte at one store, if the condition holds.
type writer struct {
	position  outline.Owner
	condition *term.Term
}

// initialisation shows that each read of shared memory comes after a write.
func (a *attempt) initialisation() {
	reads := lists.Filter(a.summaries, a.ReadsShared)
	shown := map[*outline.Summary]handover{}
	a.outline.Owners = map[int]outline.Owner{}
	for _, group := range groupBy(reads, func(s *outline.Summary) int { return s.Touch.Allocation }) {
		allocation := group[0].Touch.Allocation
		var stuck *outline.Summary
		for guess := range a.owners(allocation) {
			var found map[*outline.Summary]handover
			if found, stuck = a.filledHandovers(group, guess); stuck == nil {
				maps.Copy(shown, found)
				a.outline.Owners[allocation] = guess.owner
				break
			}
		}
		if stuck != nil {
			for _, goal := range a.pairs.ReadGoals(stuck, outline.Owner{term.Zero, term.Zero, term.Zero}, nil) {
				a.suspect(kernel.Memory, goal)
			}
			a.leaveOpen(Obligation{Property: kernel.Memory, What: "a thread reads shared memory that no thread has written", Spans: []kernel.Span{stuck.Span},
				Help: "write each cell before the barrier that precedes this read, at an index that grows evenly with the thread's"})
			return
		}
	}
	for _, read := range reads {
		a.outline.Handovers = append(a.outline.Handovers, shown[read].level)
		a.outline.ForInitialisation = append(a.outline.ForInitialisation, shown[read].whys...)
	}
}

type handover struct {
	level *outline.Level
	whys  []*outline.Evidence
}

// ownership is a guess at the first writer of each byte of an allocation, and how hard to try it.
type ownership struct {
	owner  outline.Owner
	effort arith.Effort
	// tile is nil unless the owners come from a table.
	tile *tile
}

// handovers returns the first read for which it finds none.
func (a *attempt) handovers(reads []*outline.Summary, guess ownership) (map[*outline.Summary]handover, *outline.Summary) {
	found := map[*outline.Summary]handover{}
	for _, read := range reads {
		h, ok := a.handover(read, guess, arith.Normal)
		if !ok && guess.effort == arith.Full {
			h, ok = a.handover(read, guess, arith.Full)
		}
		if !ok {
			return nil, read
		}
		found[read] = h
	}
	return found, nil
}

func (a *attempt) handover(read *outline.Summary, guess ownership, effort arith.Effort) (handover, bool) {
	var levels []*outline.Level
	for _, level := range []outline.Level{outline.OfBlock, outline.OfWarp} {
		if clock := read.Ghosts[outline.Clock(level)]; clock != nil && clock != term.Zero {
			levels = append(levels, &level)
		}
	}
	// A thread that reads its own write needs a single goal.
	position := 0
	if effort == arith.Full {
		position = len(levels)
	}
	for _, level := range slices.Insert(levels, position, nil) {
		goals := a.pairs.ReadGoals(read, guess.owner, level)
		for i, goal := range goals {
			if guess.tile != nil && len(goal.About) > 1 && goal.About[1].Meeting != nil {
				if reached := a.reached(guess.tile, goal.About[1]); reached != nil {
					goals[i] = a.byOwner(goal, guess.tile, reached)
				}
			}
		}
		if whys, stuck := a.proveAll(slices.Values(goals), effort); stuck == nil {
			return handover{level, whys}, true
		}
	}
	return handover{}, false
}

// owners has at least one guess. Formulas come first, since Coq checks them sooner than a table.
func (a *attempt) owners(allocation int) iter.Seq[ownership] {
	stores := lists.Filter(a.summaries, func(s *outline.Summary) bool { return a.firstWrites[s] != 0 && s.Touch.Allocation == allocation })
	slices.SortFunc(stores, func(s, t *outline.Summary) int { return cmp.Compare(a.firstWrites[s], a.firstWrites[t]) })
	var writers []writer
	for _, store := range stores {
		w, ok := a.writerAt(store)
		if ok && !a.isCovered(w, writers) {
			writers = append(writers, w)
		}
	}
	formulas := lists.AppendNew(a.ownersAmong(writers), a.bulkCopiers()...)
	return func(yield func(ownership) bool) {
		each := func(effort arith.Effort) bool {
			return every(formulas, func(owner outline.Owner) bool { return yield(ownership{owner: owner, effort: effort}) })
		}
		if a.openGoalLimit == 0 && !each(arith.Normal) {
			return
		}
		if t := a.tabulated(stores); t == nil || a.openGoalLimit > 0 || yield(ownership{t.owner, arith.Full, t}) {
			each(arith.Full)
		}
	}
}

func (a *attempt) ownersAmong(writers []writer) []outline.Owner {
	if len(writers) == 0 {
		return []outline.Owner{{term.Zero, term.Zero, term.Zero}}
	}
	if cyclic := a.cyclic(writers[0].position); len(writers) > 1 && every(writers, func(w writer) bool { return a.agrees(w, cyclic) }) {
		return []outline.Owner{cyclic}
	}
	return lists.AppendNew(nil, firstOf(writers), writers[0].position, writers[len(writers)-1].position)
}

// cyclic extends an owner to stores that repeat its pattern after each block's worth of elements.
func (a *attempt) cyclic(owner outline.Owner) outline.Owner {
	for axis, index := range owner {
		if !index.Is(term.OpMod) {
			owner[axis] = term.Mod(index, a.dimension(axis))
		}
	}
	return owner
}

func (e *explorer) dimension(axis int) *term.Term { return e.Pin(term.Input(kernel.BlockDimX + axis)) }

// holds reports whether a claim is true of any thread and any byte of an allocation.
func (a *attempt) holds(claim *term.Term) bool {
	inside := term.AtMost(term.Zero, term.Var(outline.WatchedOffset))
	return a.solver.prove(a.Start().Goal(term.Implies(inside, claim)), arith.Normal) != nil
}

func (a *attempt) agrees(w writer, owner outline.Owner) bool {
	for axis, index := range owner {
		if index != w.position[axis] && !a.holds(term.Implies(w.condition, term.Equal(index, w.position[axis]))) {
			return false
		}
	}
	return true
}

func firstOf(writers []writer) outline.Owner {
	owner := writers[len(writers)-1].position
	for _, w := range slices.Backward(writers[:len(writers)-1]) {
		for axis := range owner {
			if owner[axis] != w.position[axis] {
				owner[axis] = term.If(w.condition, w.position[axis], owner[axis])
			}
		}
	}
	return owner
}

// isCovered reports whether earlier stores write every byte that w does.
func (a *attempt) isCovered(w writer, earlier []writer) bool {
	conditions := make([]*term.Term, len(earlier))
	for i, other := range earlier {
		conditions[i] = other.condition
	}
	return len(earlier) > 0 && a.holds(term.Implies(w.condition, term.Any(conditions...)))
}

func (a *attempt) writerAt(store *outline.Summary) (writer, bool) {
	found := invert(store.Touch, store.Path, a.flattened,
		func(symbol int) bool {
			return symbol <= kernel.ThreadZ || !outline.OwnerMayMention(symbol) && symbol != outline.WatchedAllocation
		})
	allocation := map[*term.Term]*term.Term{term.Var(outline.WatchedAllocation): term.Int(store.Touch.Allocation)}
	w := writer{condition: found.reaches.Replace(allocation)}
	for axis := range w.position {
		w.position[axis] = cmp.Or(found.values[term.Var(kernel.ThreadX+axis)], term.Zero)
		w.condition = both(w.condition, term.Less(w.position[axis], a.dimension(axis)))
	}
	w.condition = term.All(lists.Filter(conjuncts(w.condition), func(part *term.Term) bool { return !a.holds(part) })...)
	return w, !mentions(w.condition, func(symbol int) bool { return !outline.OwnerMayMention(symbol) })
}
