package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/search/spec"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// The shares of a kernel's time by which the searches about its postconditions have to end.
const (
	plansShare   = 0.75
	endingsShare = 0.88
)

// results is the evidence on a kernel's postconditions. At most one field is set.
type results struct {
	wrong *refute.WrongResult
	plans []*spec.Plan
}

func (r results) claim() emit.Ensures {
	switch {
	case r.wrong != nil:
		return emit.EnsuresRefutation
	case r.plans != nil:
		return emit.EnsuresProof
	default:
		return ""
	}
}

// gatherResults looks for a wrong result, then for a proof, and then harder for a wrong result.
func (j *job) gatherResults(ctx context.Context, found *material) {
	k := j.lowered.Kernel
	j.openEnsures = j.allUnbuilt(j.lowered.UnbuiltEnsures)
	if !slices.Contains(j.properties, judge.Ensures) || len(k.Contract.Ensures) == 0 {
		return
	}
	if found.launch == nil {
		j.openEnsures = j.whyOpen(kernel.Race)
		return
	}
	var guess *refute.Guess
	refuted := func(work int) bool {
		wrong, err := stage(ctx, j.clock, endingsShare, func(ctx context.Context) (*refute.WrongResult, error) { return refute.Ensures(ctx, k, work), nil })
		if err != nil {
			j.openEnsures = append(j.openEnsures, j.failure("searching for a wrong result of", err))
		}
		if wrong != nil && wrong.RestsOn != nil {
			guess, wrong = wrong.RestsOn, nil
		}
		found.results.wrong = wrong
		return wrong != nil
	}
	switch {
	case refuted(refute.QuickEndings):
	case len(found.refutations) > 0:
		j.openEnsures = append(j.openEnsures, Finding{
			Message: fmt.Sprintf("`%s` can fault, and a postcondition says nothing of such a launch", j.entry.Name), Locations: j.header(), Help: "mend the fault first",
		})
	case guess != nil || len(j.lowered.UnbuiltEnsures) > 0 || !j.proveResults(ctx, found):
		refuted(refute.ThoroughEndings)
	}
	if len(found.refutations) == 0 {
		j.openEnsures = j.withGuesses(j.openEnsures, "meets its postconditions", guess, refute.Guesses(k))
	}
}

func (j *job) proveResults(ctx context.Context, found *material) bool {
	type outcome struct {
		plans []*spec.Plan
		open  *spec.Open
	}
	result, err := stage(ctx, j.clock, plansShare, func(ctx context.Context) (o outcome, _ error) {
		o.plans, o.open = spec.Prove(ctx, j.lowered.Kernel)
		return o, nil
	})
	switch {
	case err != nil:
		j.openEnsures = append(j.openEnsures, j.failure("searching for a proof of the postconditions of", err))
	case result.open != nil:
		j.openEnsures = append(j.openEnsures, j.openPostcondition(result.open))
	default:
		found.results.plans = result.plans
	}
	return found.results.plans != nil
}

func (j *job) openPostcondition(open *spec.Open) Finding {
	f := Finding{
		Message:   fmt.Sprintf("found no proof of `ensures %s` for `%s`: %s", open.Postcondition.Text, j.entry.Name, open.Reason),
		Locations: j.orHeader(j.sources.locate(open.Postcondition.Span, "")),
		Help:      "state in a `requires`, or in a loop's `invariant`, what the result depends on; or prove it in Coq, starting from `cuq translate`",
	}
	for _, span := range open.Spans {
		f.Locations = append(f.Locations, j.sources.locate(span, "")...)
	}
	if j.clock.isPast(plansShare) {
		f.Notes = []string{"the search for a proof ran out of time; " + j.timeoutHint()}
	}
	return f
}
