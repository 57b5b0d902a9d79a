package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/search/smt"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/timing"
)

// material is what the searches found. It says nothing until Coq accepts it.
type material struct {
	// launch satisfies the contract. It is set if anything else is.
	launch      *kernel.Launch
	refutations map[kernel.Property]refute.Refutation
	// doubts has the made-up value behind each fault that is no refutation.
	doubts      map[kernel.Property]*refute.Guess
	outline     *outline.Outline
	established []kernel.Property
	movement    emit.Movement
	results     results
	progress    progress
	resources   resources
}

func (e material) claims() emit.Claims {
	claims := emit.Claims{Movement: e.movement, Ensures: e.results.claim(), Termination: e.terminationClaim(), Resources: e.resources.claim()}
	claims.Waits = claims.Termination == emit.TerminationProof && e.progress.waits != nil
	for _, p := range kernel.Properties {
		if _, refuted := e.refutations[p]; refuted {
			claims.Refuted = append(claims.Refuted, p)
		} else if slices.Contains(e.established, p) {
			claims.Proved = append(claims.Proved, p)
		}
	}
	return claims
}

// unsettled lists those of the properties about which there is no evidence.
func (e material) unsettled(properties []kernel.Property) []kernel.Property {
	return slices.DeleteFunc(slices.Clone(properties), func(p kernel.Property) bool {
		_, refuted := e.refutations[p]
		return refuted || slices.Contains(e.established, p)
	})
}

func newMaterial() material {
	return material{refutations: map[kernel.Property]refute.Refutation{}, doubts: map[kernel.Property]*refute.Guess{}}
}

// gather runs the searches, the cheapest first. A search that fails costs only its own findings,
// so the only error is a [*refute.Unsatisfiable].
func (j *job) gather(ctx context.Context, options refute.Options) (material, error) {
	defer timing.Start("search")()
	k, found := j.lowered.Kernel, newMaterial()
	launch, noLaunch := stage(ctx, j.clock, quickShare, func(ctx context.Context) (kernel.Launch, error) {
		return refute.Launch(ctx, k, options)
	})
	if _, unsatisfiable := errors.AsType[*refute.Unsatisfiable](noLaunch); unsatisfiable {
		return found, noLaunch
	}
	if noLaunch == nil {
		found.launch = &launch
	}
	j.refute(ctx, &found, quickShare, func(ctx context.Context, _ []kernel.Property) []refute.Refutation {
		if noLaunch == nil && !refute.FailsAtOnce(ctx, k) {
			return nil // most kernels are right, and are proved at the first try
		}
		return refute.Quick(ctx, k)
	})
	if len(found.refutations) == 0 && j.searchAhead != nil {
		j.searchAhead()
	}
	if found.launch != nil {
		j.gatherResources(ctx, &found, options)
		options.Suspicions = j.prove(ctx, &found, faultsOf(k, options.Solver))
	} else {
		j.openResources = []Finding{j.noLaunch(noLaunch)}
	}
	awaitHang := j.startHangSearch(ctx, &found, options)
	j.refute(ctx, &found, searchShare, func(ctx context.Context, open []kernel.Property) []refute.Refutation {
		return refute.Search(ctx, k, open, options)
	})
	awaitHang()
	j.gatherDeadlock(ctx, &found)
	for _, p := range found.unsettled(j.wanted()) {
		j.open[p] = j.withGuesses(j.open[p], "faults", found.doubts[p], refute.SteeringGuesses(k))
	}
	if found.launch == nil {
		j.leaveOpen(kernel.Properties, j.noLaunch(noLaunch))
	}
	j.gatherResults(ctx, &found)
	j.tryRemedies(ctx, &found)
	if found.claims().ProvesAll() {
		found.movement = guessMovement(k)
	}
	return found, nil
}

func (j *job) refute(ctx context.Context, found *material, share float64, search func(context.Context, []kernel.Property) []refute.Refutation) {
	open := found.unsettled(j.wanted())
	if len(open) == 0 || found.replayedSteps() > longReplay {
		return
	}
	refutations, err := stage(ctx, j.clock, share, func(ctx context.Context) ([]refute.Refutation, error) { return search(ctx, open), nil })
	if _, crashed := errors.AsType[*crash](err); crashed {
		j.report.Warnings = append(j.report.Warnings, j.failure("searching for a fault in", err))
	}
	found.take(refutations, open)
}

// longReplay is a number of steps that takes Coq seconds. A kernel with such a witness is not searched for more.
const longReplay = 500_000

func (e material) replayedSteps() (steps int) {
	for _, refutation := range e.refutations {
		for _, turn := range refutation.Witness.Schedule {
			steps += turn.Steps
		}
	}
	return steps
}

// take keeps the refutations of properties that are open.
func (e *material) take(refutations []refute.Refutation, open []kernel.Property) {
	for _, refutation := range refutations {
		if e.launch == nil {
			e.launch = &refutation.Witness.Launch
		}
		switch p := refutation.Witness.Fault; {
		case refutation.RestsOn != nil:
			e.doubts[p] = refutation.RestsOn
		case slices.Contains(open, p):
			e.refutations[p] = refutation
		}
	}
}

// withGuesses adds to the reasons for an open property the made-up value on which a bad run rests, or
// else a note on those that may be in a proof's way.
func (j *job) withGuesses(reasons []Finding, outcome string, culprit *refute.Guess, suspects []refute.Guess) []Finding {
	switch {
	case culprit != nil:
		return slices.Insert(reasons, 0, Finding{
			Message:   fmt.Sprintf("whether `%s` %s depends on %s", j.entry.Name, outcome, culprit.What),
			Locations: j.orHeader(j.sources.locate(culprit.Span, "")),
			Notes:     []string{"cuq does not compute that, so a proof has to hold for any value, and a run with a made-up one refutes nothing"},
		})
	case len(reasons) > 0:
		for _, guess := range suspects {
			if note := "a proof has to hold for any value in place of " + guess.What; !slices.Contains(reasons[0].Notes, note) {
				reasons[0].Notes = append(reasons[0].Notes, note)
			}
		}
	}
	return reasons
}

// faultSearch looks for the faults that a failed proof suspects or, without suspicions, for any that is quick to find.
type faultSearch func(context.Context, []kernel.Suspicion) []refute.Refutation

func faultsOf(k *kernel.Kernel, solver smt.Solver) faultSearch {
	return func(ctx context.Context, suspicions []kernel.Suspicion) []refute.Refutation {
		if suspicions == nil {
			return refute.Quick(ctx, k)
		}
		return refute.Suspected(ctx, k, refute.Options{Solver: solver, Suspicions: suspicions})
	}
}

// prove returns where it suspects faults. Unless search is nil, it tries that before it tries harder.
func (j *job) prove(ctx context.Context, found *material, search faultSearch) []kernel.Suspicion {
	wanted := j.wanted()
	if j.wantsTermination() {
		wanted = lists.AppendNew(wanted, kernel.Barrier)
	}
	if wanted = found.unsettled(wanted); len(wanted) == 0 {
		return nil
	}
	type attempt struct {
		*prove.Result
		faults []refute.Refutation
	}
	k, open, isRefuted := j.lowered.Kernel, found.unsettled(j.wanted()), len(found.refutations) > 0
	result, err := stage(ctx, j.clock, proveShare, func(ctx context.Context) (a attempt, _ error) {
		a.Result = prove.Prove(ctx, k, prove.Options{Wanted: wanted, Termination: j.wantsTermination(), IsRefuted: func(suspicions []kernel.Suspicion) bool {
			if !isRefuted && search != nil {
				a.faults = append(a.faults, search(ctx, suspicions)...)
			}
			return isRefuted || slices.ContainsFunc(a.faults, func(r refute.Refutation) bool { return r.RestsOn == nil && slices.Contains(open, r.Witness.Fault) })
		}})
		return a, nil
	})
	found.take(result.faults, open)
	if err != nil {
		j.leaveOpen(wanted, j.failure("searching for a proof of", err))
		return nil
	}
	found.outline, found.established = result.Outline, slices.DeleteFunc(slices.Clone(wanted), func(p kernel.Property) bool {
		return !slices.Contains(result.Established, p)
	})
	for _, obligation := range result.Open {
		j.open[obligation.Property] = append(j.open[obligation.Property], j.obligation(obligation, j.clock.isPast(proveShare)))
	}
	for _, hint := range result.FailedHints {
		j.report.Warnings = append(j.report.Warnings, j.failedHint(hint))
	}
	for _, failed := range result.FailedProtocols {
		j.report.Warnings = append(j.report.Warnings, j.failedProtocol(failed))
	}
	j.takeRanking(ctx, found, result.Ranking)
	return result.Suspicions
}

// leaveOpen makes reason the only one why the properties have no theorem.
func (j *job) leaveOpen(properties []kernel.Property, reason Finding) {
	for _, p := range properties {
		j.open[p] = []Finding{reason}
	}
}
