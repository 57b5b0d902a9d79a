package compiled

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/ptx"
)

var (
	orderings = map[string]kernel.Ordering{
		"relaxed": kernel.Relaxed, "acquire": kernel.Acquire, "release": kernel.Release, "acq_rel": kernel.AcqRel, "sc": kernel.SeqCst,
	}
	// A cluster holds a whole block, and need hold no more.
	scopes = map[string]kernel.Scope{"cta": kernel.Cta, "cluster": kernel.Cta, "gl": kernel.Gpu, "gpu": kernel.Gpu, "sys": kernel.Sys}
)

// modeOf fills in what a statement's modifiers say of a mode that starts with PTX's defaults.
func modeOf(s ptx.Statement, mode kernel.Mode) kernel.Mode {
	for _, modifier := range s.Modifiers {
		if ordering, ok := orderings[modifier]; ok {
			mode.Atomic, mode.Ordering = true, ordering
		}
		if scope, ok := scopes[modifier]; ok {
			mode.Scope = scope
		}
	}
	return mode
}

// operationOf is nil for an instruction that does not synchronise.
func operationOf(s ptx.Statement) *Operation {
	has := func(modifier string) bool { return slices.Contains(s.Modifiers, modifier) }
	size := typesOf(s)[0].Bits / 8
	switch s.Opcode {
	case "ld", "st":
		op := &Operation{Kind: Loading, Mode: modeOf(s, kernel.Mode{Atomic: has("volatile"), Scope: kernel.Sys}), size: size, optional: has("volatile")}
		if s.Opcode == "st" {
			op.Kind = Storing
		}
		if !op.Mode.Atomic {
			return nil
		}
		return op
	case "atom", "red":
		return &Operation{Kind: Updating, Mode: modeOf(s, atomic(kernel.Relaxed, kernel.Gpu)), size: size, compares: has("cas"), discards: s.Opcode == "red"}
	case "membar", "fence":
		if slices.ContainsFunc(s.Modifiers, func(m string) bool { _, known := orderings[m]; _, scope := scopes[m]; return !known && !scope }) {
			return nil // a proxy fence, or one that orders only some accesses
		}
		return &Operation{Kind: Fencing, Mode: modeOf(s, atomic(map[string]kernel.Ordering{"membar": kernel.SeqCst, "fence": kernel.AcqRel}[s.Opcode], kernel.Cta)), optional: true}
	case "bar", "barrier":
		return barrierOf(s, has)
	case "shfl", "vote":
		if has("sync") {
			return &Operation{Kind: map[string]Kind{"shfl": WarpShuffle, "vote": WarpVote}[s.Opcode]}
		}
		return &Operation{Kind: Foreign}
	case "match", "redux", "elect": // a kernel has each as a vote
		return &Operation{Kind: WarpVote}
	case "ldmatrix", "stmatrix", "mma", "wmma", "movmatrix":
		return &Operation{Kind: WarpVote, aligned: true}
	case "mbarrier":
		return mbarrierOf(s, has)
	case "cp":
		if has("mbarrier::complete_tx::bytes") {
			return &Operation{Kind: OnMbarrier, Mode: atomic(kernel.Release, kernel.Cta)}
		}
		return nil
	default:
		return nil
	}
}

func mbarrierOf(s ptx.Statement, has func(string) bool) *Operation {
	usually := func(ordering kernel.Ordering) kernel.Mode { return modeOf(s, atomic(ordering, kernel.Cta)) }
	switch {
	case has("init"), has("inval"): // a kernel has each as a plain store
		return nil
	case has("arrive"):
		return &Operation{Kind: OnMbarrier, Mode: usually(kernel.Release)}
	case has("expect_tx"):
		return &Operation{Kind: OnMbarrier, Mode: usually(kernel.Relaxed)}
	case has("test_wait"), has("try_wait"):
		return &Operation{Kind: OnMbarrier, Mode: usually(kernel.Acquire), compares: true}
	default:
		return &Operation{Kind: Foreign}
	}
}

// barrierOf knows barrier 0 of the whole block, and those with a number of threads.
func barrierOf(s ptx.Statement, has func(string) bool) *Operation {
	numberIs := func(position int) bool { return slices.Equal(s.Arguments[position].Parts, []string{"0"}) }
	aligned := s.Opcode == "bar" || has("aligned")
	switch {
	case has("warp"):
		return &Operation{Kind: WarpBarrier}
	case has("sync") && len(s.Arguments) == 1 && numberIs(0):
		return &Operation{Kind: BlockBarrier, aligned: aligned}
	case (has("sync") || has("arrive")) && len(s.Arguments) == 2:
		return &Operation{Kind: CountedBarrier, Mode: countedMode(has("sync")), aligned: aligned}
	case has("red") && len(s.Arguments) == 3 && numberIs(1):
		return &Operation{Kind: BlockVote, aligned: aligned}
	default:
		return &Operation{Kind: Foreign}
	}
}
