package refute

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// The pieces of advice that a report replaces by the dialect's own names.
const (
	BlockBarrier = "`_syncthreads()`"
	WarpBarrier  = "`asm!(\"bar.warp.sync 0xffffffff;\")`"
)

// mostPlaces limits the places at which a barrier is tried.
const mostPlaces = 12

// barrierHelp orders two accesses as they would come if the threads ran in lock step. It names a barrier only
// if the race is gone with it.
func (st *story) barrierHelp(a, b *interp.Step) Advice {
	rank := ranks(st.kernel)
	progress := func(step *interp.Step) []int {
		steps, laps := st.sinceMeeting(step.Thread, kernel.Meet.OrdersMemory), 0
		for i := 1; i < len(steps); i++ {
			if steps[i].site.Index == 0 && rank[steps[i].site.Block] <= rank[steps[i-1].site.Block] && rank[steps[i].site.Block] <= rank[step.Site.Block] {
				laps++
			}
		}
		return []int{laps, rank[step.Site.Block], step.Site.Index}
	}
	if slices.Compare(progress(a), progress(b)) > 0 {
		a, b = b, a
	}
	first, second := st.line(a.Site), st.line(b.Site)
	where := say("between lines ", first, " and ", second)
	switch loops := slices.Compare(progress(a)[1:], progress(b)[1:]) >= 0; {
	case loops:
		where = say("after line ", first, ", before the loop comes back to line ", second)
	case first == second:
		where = say("between the two accesses of line ", first)
	}
	why := "so all writes come before any read"
	switch {
	case !a.Access.Writes:
		why = "so all reads come before any write"
	case b.Access.Writes:
		why = "so the writes come in one order"
	}
	places := st.placesBetween(a.Site, b.Site, rank)
	for _, mask := range []*term.Term{term.Greatest(term.U32), nil} {
		if mask != nil && !st.shareAWarp(a.Thread, b.Thread) {
			continue
		}
		for i, place := range places {
			if st.try(mask, place) != cured {
				continue
			} else if i > 0 && st.try(mask, places[0]) == diverges {
				where = say(where, ", where every thread passes")
			}
			if mask != nil {
				return say("call ", WarpBarrier, " ", where, ", ", why, "; both threads are of one warp")
			}
			return say("call ", BlockBarrier, " ", where, ", ", why)
		}
	}
	// In a loop, each access can come before the other.
	later := st.placesBetween(b.Site, a.Site, rank)
	there := slices.IndexFunc(places, func(place kernel.Site) bool { return st.try(nil, place) != diverges })
	if there >= 0 && slices.ContainsFunc(later, func(back kernel.Site) bool { return st.try(nil, places[there], back) == cured }) {
		return say("call ", BlockBarrier, " twice, where every thread passes: between the two accesses, and again before the loop repeats them")
	}
	if slices.ContainsFunc(places, func(place kernel.Site) bool { return st.try(nil, place) == diverges }) {
		return say("only some threads would reach a barrier ", where, ": put each access under a condition of its own, with ", BlockBarrier, " between them, and let no thread return earlier")
	}
	return say("one barrier does not order these accesses: write to a separate buffer")
}

func (st *story) shareAWarp(a, b kernel.Thread) bool {
	shape := st.launch.BlockDim()
	return kernel.RankOf(shape, a.Index)/kernel.WarpSize == kernel.RankOf(shape, b.Index)/kernel.WarpSize
}

// placesBetween starts right after one site, and goes on through the blocks up to another.
func (st *story) placesBetween(from, to kernel.Site, rank map[int]int) []kernel.Site {
	places := []kernel.Site{{Block: from.Block, Index: from.Index + 1}}
	if from.Block == to.Block && from.Index < to.Index {
		return places
	}
	blocks := make([]int, len(rank))
	for block, position := range rank {
		blocks[position] = block
	}
	for position := rank[from.Block] + 1; len(places) < mostPlaces; position++ {
		block := blocks[position%len(blocks)]
		if places = append(places, kernel.Site{Block: block}); block == to.Block {
			break
		}
	}
	return places
}

// effect is what sampling shows of a kernel with more barriers.
type effect uint8

const (
	cured effect = iota
	stillRaces
	diverges
)

// try puts a barrier before each of some sites. A warp's has to leave no race, and the block's only not this one.
func (st *story) try(mask *term.Term, places ...kernel.Site) effect {
	k, added := *st.kernel, kernel.Span{File: "a hint", Line: 1}
	k.Blocks, k.Locals = slices.Clone(k.Blocks), append(slices.Clip(k.Locals), kernel.Local{Type: term.U32})
	slices.SortFunc(places, func(a, b kernel.Site) int { return b.Index - a.Index })
	for i, place := range places {
		meet := kernel.Meet{Target: kernel.FirstLocal + len(k.Locals) - 1, Name: 1<<20 + i, Mask: mask, Value: term.Zero, Source: term.Zero}
		block := &k.Blocks[place.Block]
		block.Statements = slices.Insert(slices.Clone(block.Statements), place.Index, kernel.Statement{Instruction: meet, Span: added})
	}
	s := newSubject(st.ctx, &k)
	spansOf := func(k *kernel.Kernel, fault *interp.Fault) []kernel.Span {
		if fault.Other == nil {
			return []kernel.Span{k.SpanAt(fault.Site)}
		}
		return []kernel.Span{k.SpanAt(fault.Site), k.SpanAt(fault.Other.Site)}
	}
	judge := func(found findings) effect {
		for _, f := range found {
			if f != nil && slices.Contains(spansOf(&k, f.fault), added) {
				return diverges
			}
		}
		if race := found[kernel.Race]; race != nil {
			now, before := spansOf(&k, race.fault), spansOf(st.kernel, st.fault)
			isApart := race.fault.Other.Thread.Block != race.fault.Thread.Block
			if mask != nil || !isApart && slices.Contains(now, before[0]) && slices.Contains(now, before[1]) {
				return stillRaces
			}
		}
		return cured
	}
	var found findings
	wanted := []kernel.Property{kernel.Race, kernel.Barrier}
	for _, p := range wanted {
		found[p] = s.attempt(st.launch, p, protagonists(st.fault), remedyEffort.steps)
	}
	if outcome := judge(found); outcome == diverges || outcome == stillRaces && (mask != nil || len(places) > 1) {
		return outcome
	}
	s.explore(quickEffort, wanted, &found)
	return judge(found)
}
