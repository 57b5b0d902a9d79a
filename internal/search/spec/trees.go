package spec

import (
	"cmp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// mostEarlyLevels lets a thread load eight terms of a tree.
const mostEarlyLevels = 3

// level is a step of a tree or a scan, in which a thread reads an element at a distance from its own.
type level struct {
	round    int
	distance *term.Term
}

// levels lists the steps in unrolled loops, in order.
func (b *buffer) levels() (all []level) {
	for _, load := range b.accesses {
		round, fixed := load.Round.Small()
		if load.Value != nil || !fixed || len(all) > 0 && all[len(all)-1].round == round {
			continue
		}
		if distance := b.distance(load, round); distance != term.Zero && len(distance.Vars()) == 0 {
			all = append(all, level{round, distance})
		}
	}
	// A last load that neither doubles nor halves the distance only fetches a result.
	if n := len(all); n > 2 && !isTwice(all[n-1].distance, all[n-2].distance) && !isTwice(all[n-2].distance, all[n-1].distance) {
		return all[:n-1]
	}
	return all
}

func isTwice(a, b *term.Term) bool { return normal(a) == normal(term.Add(b, b)) }

// distance is from the thread's own element to a load. Where two halves of the buffer take turns,
// that element is the one of the round before, and not the one about to be stored.
func (b *buffer) distance(load prove.Access, round int) *term.Term {
	from := func(last int) *term.Term {
		stores := b.stores()
		own := stores[0]
		for _, store := range stores {
			if r, fixed := store.Round.Small(); fixed && r <= last {
				own = store
			}
		}
		return elements(term.Sub(load.Offset, own.Offset), load.Size)
	}
	now, before := from(round), from(round-1)
	if now.IsConst() && before.IsConst() && before.Value.Sign() <= 0 && before.Value.CmpAbs(now.Value) <= 0 {
		return before
	}
	return now
}

// half is how many elements a scan's store lies beyond those of the first round.
func (b *buffer) half(store prove.Access) *term.Term {
	first := b.stores()[0]
	if gap := elements(term.Sub(store.Offset, first.Offset), store.Size); gap.IsConst() && store.Round != first.Round {
		return gap
	}
	return term.Zero
}

// startsLate reports whether a scan's first thread stores a constant, and the others their neighbour's term.
func (b *buffer) startsLate(t table) (late bool) {
	var wanted []*term.Term
	t.summand.Walk(func(read *term.Term) {
		if read.Is(term.OpInitial) {
			wanted = append(wanted, read)
		}
	})
	for _, store := range b.stores() {
		store.Value.Walk(func(read *term.Term) {
			for _, other := range wanted {
				if read.Op == other.Op {
					gap := term.Sub(call(prove.Idealised(read.Args[0])), call(other.Args[0]))
					late = late || arith.Normalize(gap).Constant().Sign() < 0
				}
			}
		})
	}
	return late
}

// sums is the invariant that each element holds a part of the table's sum: every so many terms, in a tree
// that adds halves; the terms from its own on, in one that adds neighbours; those up to its own, in a scan.
func (b *buffer) sums(plan *Plan, t table, levels []level) []BarrierInvariant {
	first, last := levels[0].distance, levels[len(levels)-1].distance
	prefix := func(count *term.Term) *term.Term { return t.entry(term.Add(t.low, count)) }
	present, through := term.Within(term.Zero, indexVar, t.count()), term.Add(indexVar, term.One)
	// part says what an element holds before step n, and when it matters.
	var part func(n int) (matters, value *term.Term)
	width := func(n int) *term.Term {
		if n == len(levels) {
			return normal(term.Mul(term.Int(2), term.Mul(first, last)))
		}
		return normal(term.Mul(first, levels[n].distance))
	}
	takesTurns := false
	switch {
	case first == term.Int(-1):
		if b.startsLate(t) {
			present, through = term.Within(term.Zero, indexVar, term.Add(t.count(), term.One)), indexVar
		}
		takesTurns = slices.ContainsFunc(b.stores(), func(store prove.Access) bool { return b.half(store) != term.Zero })
		part = func(n int) (_, _ *term.Term) {
			return present, term.If(term.AtMost(through, width(n)), prefix(through), term.Wrap(t.ty, term.Sub(prefix(through), prefix(term.Sub(through, width(n))))))
		}
	case first == term.One && len(levels) > 1:
		part = func(n int) (_, _ *term.Term) {
			end := term.Add(indexVar, width(n))
			sum := term.If(term.Less(end, t.count()), prefix(end), t.entry(t.limit))
			return term.And(present, term.Equal(term.Mod(indexVar, width(n)), term.Zero)), term.Wrap(t.ty, term.Sub(sum, prefix(indexVar)))
		}
	default:
		plan.Strides = halves(levels)
		early := 0 // the levels that threads add up as they load
		for plan.Method == Stored && !b.isFedByLoop && early < mostEarlyLevels && term.Less(plan.Strides[0], normal(t.count())).IsTrue() {
			plan.Strides, early = slices.Insert(plan.Strides, 0, term.Mul(term.Int(2), plan.Strides[0])), early+1
		}
		part = func(n int) (_, _ *term.Term) {
			return term.Within(term.Zero, indexVar, plan.Strides[early+n]), t.level(early+n, indexVar)
		}
	}
	inBlock := isInBlockOf(plan.Owner)
	scope := []*term.Term{term.All(inBlock...)}
	if plan.Strides == nil && !takesTurns {
		scope = append(scope, present)
	}
	return b.stepwise(levels, scope, func(n int, store prove.Access) *term.Term {
		matters, value := part(n)
		says := term.Implies(term.All(append(slices.Clip(inBlock), matters)...), term.Equal(valueVar, value))
		if takesTurns {
			says = says.Replace(bindings{indexVar: normal(term.Sub(indexVar, b.half(store)))})
		}
		return says
	})
}

// halves lists how many elements matter before each level of a tree that combines halves, and after the last.
func halves(levels []level) []*term.Term {
	widths := []*term.Term{normal(term.Mul(term.Int(2), levels[0].distance))}
	for _, l := range levels {
		widths = append(widths, l.distance)
	}
	return widths
}

func isInBlockOf(thread [6]*term.Term) (all []*term.Term) {
	for axis := kernel.BlockX; axis <= kernel.BlockZ; axis++ {
		all = append(all, term.Equal(term.Var(axis), thread[axis-1]))
	}
	return all
}

// stepwise makes barrier invariants of what an element holds before each level. Either an element's first
// writer stays its only one; or each step writes all that still matter; or each names its own.
func (b *buffer) stepwise(levels []level, scope []*term.Term, says func(level int, store prove.Access) *term.Term) []BarrierInvariant {
	steady, moving := BarrierInvariant{Says: term.One, scope: scope, carried: b.isCarried(levels)}, BarrierInvariant{scope: scope}
	fresh := moving
	for i, store := range b.stores() {
		round, fixed := store.Round.Small()
		if !fixed {
			continue
		}
		step := slices.IndexFunc(levels, func(l level) bool { return l.round > round })
		if step < 0 {
			step = len(levels)
		}
		steady.Says = term.If(term.Less(store.Round, roundVar), says(step, store), steady.Says)
		from, reaches := b.solve(store)
		isPast, earlier := term.Less(store.Round, roundVar), cmp.Or(fresh.Since, term.Int(-1))
		fresh.answers(from, isPast)
		fresh.Since = term.If(isPast, term.If(reaches, store.Round, term.Int(-1)), earlier)
		if moving.answers(from, reaches); i == 0 || store.Round == steady.sources[0].Round {
			steady.answers(from, reaches)
		}
	}
	if moving.Says, fresh.Says = steady.Says, steady.Says; moving.Since == nil || steady.Since == nil {
		return nil
	}
	if moving.Writer == steady.Writer {
		return []BarrierInvariant{steady}
	}
	return []BarrierInvariant{fresh, moving, steady}
}

// isCarried reports whether a step loads its neighbour's element alone.
func (b *buffer) isCarried(levels []level) bool {
	loads := 0
	for _, a := range b.accesses {
		if a.Value == nil && a.Round == term.Int(levels[0].round) {
			loads++
		}
	}
	return loads == 1
}
