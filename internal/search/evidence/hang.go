package evidence

import (
	"maps"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Hang is h as a Coq [hang].
func Hang(h *refute.Hang) coq.Term {
	launch := h.Launch.Clone()
	if h.ResidentInput > len(launch.Inputs) {
		launch.Inputs = append(launch.Inputs, big.NewInt(h.Resident))
	}
	start := func(s refute.Start) coq.Term {
		return coq.Pair(thread(kernel.Thread{Block: s.Block}), coq.Lines(schedule(s.Turns)...))
	}
	why := coq.App("Hang.Trapped", coq.Lines(coq.Map(h.Traps, trap)...))
	if h.Traps == nil {
		drift := coq.App("Cycle.Drift", coq.ListOf(h.Drift.Locals, coq.Positive), coq.ListOf(h.Drift.Allocations, coq.Int), coq.Bool(h.Drift.Answers))
		why = coq.App("Hang.Repeats", drift)
	}
	return coq.App("Hang.Hang", Launch(launch), coq.Lines(coq.Map(h.Stem, start)...), coq.Lines(schedule(h.Lap)...), coq.ListOf(h.Stuck, thread), why)
}

func trap(t refute.Trap) coq.Term {
	atBlock := func(block int) coq.Term { return coq.Pair(coq.Nat(block), ranges(t.AtBlocks[block])) }
	return coq.App("Trap.Trap", ranges(t.AtPresent), coq.Lines(coq.Map(slices.Sorted(maps.Keys(t.AtBlocks)), atBlock)...))
}

func ranges(all refute.Ranges) coq.Term {
	return coq.ListOf(slices.Sorted(maps.Keys(all)), func(local int) coq.Term {
		r := all[local]
		return coq.Pair(coq.Positive(local), coq.App("Range.Range", coq.Z(r.Least), coq.Z(r.Most), coq.Z(r.Stride)))
	})
}
