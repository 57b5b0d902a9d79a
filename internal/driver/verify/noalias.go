package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/bundle"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
)

// judgeCalls completes `memory` with the rule on references between threads. Each call that could
// break it has a kernel of its own, which must be free of races.
func (j *job) judgeCalls(ctx context.Context, t *tools) {
	properties := j.report.Properties
	memory := slices.IndexFunc(properties, func(p Property) bool { return p.Name == kernel.Memory.String() })
	if memory < 0 || j.report.Error != nil {
		return
	}
	for i, call := range j.lowered.SynchronisingCalls {
		if properties[memory].Verdict == judge.Refuted {
			break
		}
		side := j.forCall(call, fmt.Sprint(j.module, "_call", i+1))
		t.stored.reuseOr(side, func() { side.verifyCall(ctx, t) })
		j.report.Module.Calls = append(j.report.Module.Calls, side.report.Module)
		switch verdict := side.report.Properties[0]; {
		case verdict.Verdict == judge.Proved:
			continue
		case verdict.Verdict == judge.Unknown && properties[memory].Verdict == judge.Unknown:
			properties[memory].Findings = slices.Concat(properties[memory].Findings, verdict.Findings)
		default:
			if verdict.Name = kernel.Memory.String(); verdict.Witness != nil {
				verdict.Witness.Call = i + 1
			}
			properties[memory] = verdict
		}
		j.report.PTXModel, j.report.Buffers = nil, nil
		noteLimits(properties)
		j.report.conclude(properties)
	}
}

func (j *job) forCall(call lower.SynchronisingCall, module string) *job {
	return &job{
		entry: j.entry, sources: j.sources, module: module, coq: j.coq, clock: startClock(j.clock.limit),
		properties: []string{kernel.Race.String()}, open: map[kernel.Property][]Finding{},
		lowered: &translation{Kernel: j.lowered.Kernel, SynchronisingCalls: []lower.SynchronisingCall{call}},
		report:  &Kernel{Name: j.entry.Name, Module: bundle.Kernel{Name: j.entry.Name, Verdicts: map[string]string{}}},
	}
}

// verifyCall does the work of a job from [job.forCall].
func (j *job) verifyCall(ctx context.Context, t *tools) {
	actual, call, options := j.lowered.Kernel, j.lowered.SynchronisingCalls[0], t.search
	found := newMaterial()
	search := func(share float64, find func(context.Context) []refute.Refutation) {
		if call.FirstRun != nil {
			j.refute(ctx, &found, share, func(ctx context.Context, _ []kernel.Property) []refute.Refutation {
				return refute.Sharings(ctx, actual, call.FirstRun, find(ctx), call.References)
			})
		}
	}
	launch, err := stage(ctx, j.clock, quickShare, func(ctx context.Context) (kernel.Launch, error) { return refute.Launch(ctx, actual, options) })
	search(quickShare, func(ctx context.Context) []refute.Refutation { return refute.Quick(ctx, call.FirstRun) })
	if j.lowered = (&translation{Kernel: call.Unordered}); err == nil {
		found.launch = &launch
		options.Suspicions = j.prove(ctx, &found, nil) // a fault of that kernel need not be one of the real
	}
	search(searchShare, func(ctx context.Context) []refute.Refutation {
		return refute.Search(ctx, call.FirstRun, j.wanted(), options)
	})
	if len(found.refutations) > 0 {
		j.lowered.Kernel = call.FirstRun
	}
	accepted, decision := j.certify(ctx, found)
	verdict := j.explain(kernel.Race.String(), decision, accepted)
	if verdict.Verdict == judge.Unknown {
		verdict.Findings = []Finding{j.mayShare(call, verdict.Findings[0])}
	} else {
		j.report.Module = bundle.Kernel{Name: j.entry.Name, Module: j.module, Verdicts: bundle.Verdicts(accepted.claims()), Text: decision.Text}
	}
	if verdict.Verdict == judge.Refuted {
		verdict.Findings[0].Help = call.Help
	}
	j.report.conclude([]Property{verdict})
}

func (j *job) mayShare(call lower.SynchronisingCall, reason Finding) Finding {
	if j.troubled {
		return reason
	}
	reason.Message = fmt.Sprintf("in `%s`, could not rule out that two threads share data while it is reserved to %s", j.entry.Name, call.References)
	reason.Help = call.Help
	return reason
}
