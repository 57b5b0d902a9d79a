package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/search/waits"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
)

// progress is the evidence on termination.
type progress struct {
	// ranking is set if it accounts for every loop, but those that waits does.
	ranking *prove.Ranking
	waits   *waits.Proof
	hang    *refute.Hang
}

// terminationClaim has a proof only beside that of `barrier`, which rules out deadlocks.
func (e material) terminationClaim() emit.Termination {
	if e.progress.hang != nil {
		return emit.TerminationRefutation
	}
	if e.progress.ranking != nil && slices.Contains(e.established, kernel.Barrier) {
		return emit.TerminationProof
	}
	return ""
}

func (j *job) wantsTermination() bool { return slices.Contains(j.properties, judge.Termination) }

// takeRanking keeps what the search for a proof found about loops, which is nil if it found no script.
func (j *job) takeRanking(ctx context.Context, found *material, ranking *prove.Ranking) {
	if ranking == nil {
		return
	}
	for _, hint := range ranking.FailedHints {
		j.report.Warnings = append(j.report.Warnings, j.failedHint(hint))
	}
	endless := lists.Filter(ranking.Unranked, func(l *flow.Loop) bool { return !waits.Polls(j.lowered.Kernel, l) })
	if len(ranking.Unranked) == 0 {
		found.progress.ranking = ranking
	} else if len(endless) == 0 {
		if proof := j.proveWaits(ctx, ranking.Unranked); proof != nil {
			found.progress = progress{ranking: ranking, waits: proof}
		}
	}
	for _, loop := range endless {
		f := j.obligation(prove.Obligation{
			What: "a thread stays in this loop for ever", Spans: []kernel.Span{prove.LoopSpan(j.lowered.Kernel, loop)},
			Help: "state in a `requires` what keeps its counter from wrapping or standing still, or above the loop what each round `decreases`; " +
				"if it need not end, add `//@ allow non_termination`",
		}, j.clock.isPast(proveShare))
		if !slices.ContainsFunc(j.openTermination, func(other Finding) bool { return other.String() == f.String() }) {
			j.openTermination = append(j.openTermination, f)
		}
	}
}

// whyEndless explains a termination that stays open.
func (j *job) whyEndless(accepted material) []Finding {
	_, diverges := accepted.refutations[kernel.Barrier]
	switch {
	case diverges:
		return []Finding{{
			Message: fmt.Sprintf("`%s` has a barrier fault, at which its threads may wait for ever", j.entry.Name), Locations: j.header(), Help: "mend the fault first",
		}}
	case len(j.openTermination) > 0:
		return j.openTermination
	default:
		return j.whyOpen(kernel.Barrier)
	}
}

// notePartialCorrectness qualifies a proof of the postconditions that has none of termination beside it.
func (j *job) notePartialCorrectness() {
	properties := j.report.Properties
	for i, p := range properties {
		if p.Name == judge.Ensures && p.Verdict == judge.Proved && !isProved(properties, judge.Termination) {
			properties[i].Notes = append(p.Notes, "this is partial correctness: `termination` is not proved, and a launch that hangs meets any postcondition")
		}
	}
}
