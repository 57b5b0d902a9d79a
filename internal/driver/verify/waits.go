package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/search/waits"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// proveWaits accounts for loops that poll, or else notes why one stays open.
func (j *job) proveWaits(ctx context.Context, unranked []*flow.Loop) *waits.Proof {
	k := j.lowered.Kernel
	if i := slices.IndexFunc(unranked, func(l *flow.Loop) bool { return prove.AwaitsBarrier(k, l) }); i >= 0 {
		j.openTermination = []Finding{j.obligation(prove.Obligation{
			What: "a thread waits here for ever", Spans: []kernel.Span{prove.LoopSpan(k, unranked[i])},
			Help: "cuq has no rule to prove that a wait at a barrier that counts ends; `//@ allow non_termination` waives that",
		}, false)}
		return nil
	}
	result, err := stage(ctx, j.clock, proveShare, func(ctx context.Context) (waits.Result, error) { return waits.Prove(ctx, k, unranked), nil })
	switch {
	case err != nil:
		j.openTermination = []Finding{j.failure("searching for a proof of", err)}
	case result.Proof == nil:
		j.openTermination = []Finding{j.openWait(result)}
	}
	return result.Proof
}

func (j *job) openWait(result waits.Result) Finding {
	k := j.lowered.Kernel
	open := prove.Obligation{
		What: "a thread waits here for ever", Spans: []kernel.Span{prove.LoopSpan(k, result.Loop)},
		Help: "state in a `requires` what the awaited cell starts as; docs/termination.md lists the waits that cuq proves to end",
	}
	var notes []string
	switch result.Lacks {
	case waits.OrderedBlocks:
		open.Help = "it ends if blocks start in the order of their indices: `//@ allow ordered_blocks`"
	case waits.ResidentBlocks:
		open.Help = fmt.Sprintf("it ends if all blocks run at once, as in a cooperative launch: `//@ requires %s <= resident_blocks`", waits.GridSize(k))
	case waits.IndependentThreads:
		notes = []string{fmt.Sprintf("on %s, a thread that spins can keep the others of its warp from running", k.Footprint.Arch)}
		open.Help = "build for sm_70 or later"
	case waits.Nothing:
		if culprit := result.Culprit; culprit != nil {
			open.What, open.Spans = open.What+", as "+culprit.What, append(open.Spans, culprit.Spans...)
		}
	}
	f := j.obligation(open, j.clock.isPast(proveShare))
	f.Notes = append(f.Notes, notes...)
	return f
}
