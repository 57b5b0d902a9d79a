package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/bundle"
	"github.com/cuq-verifier/cuq/internal/trusted/compiled"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

const givePTXHelp = "name the PTX that you ship with `--ptx FILE`"

// ptxOutcome is what the check of a kernel's PTX adds to its report.
type ptxOutcome struct {
	Property
	applies bool
	// assumption stands in for the check where the PTX cannot be had.
	assumption string
	claim      *bundle.Compiled
	matches    []compiled.Match
}

func undecidedPTX(verdict judge.Verdict, reasons ...Finding) ptxOutcome {
	return ptxOutcome{Property: Property{Name: judge.PTX, Verdict: verdict, Findings: reasons}, applies: true}
}

// startPTX checks the PTX beside the search, and returns the function that waits for the check to end.
func (j *job) startPTX(ctx context.Context, t *tools) (wait func()) {
	if !j.judges(judge.PTX) {
		return func() {}
	}
	side := *j // with a clock of its own, and nothing that the search changes
	j.awaitPTX = sync.OnceValue(func() (outcome ptxOutcome) {
		if err := catch(func() { outcome = side.checkPTX(ctx, t) }); err != nil {
			outcome = undecidedPTX(judge.Unknown, side.failure("checking the PTX of", err))
		}
		return outcome
	})
	var beside sync.WaitGroup
	beside.Go(func() { j.awaitPTX() })
	wanted, abandon := context.WithCancel(ctx)
	ahead := *j
	j.awaitEmitted = sync.OnceValue(func() emittedSearch { return ahead.searchEmitted(ctx, wanted, t) })
	j.searchAhead = func() {
		beside.Go(func() { _ = catch(func() { j.awaitEmitted() }) }) // whoever needs the result meets the same crash
	}
	return func() { abandon(); beside.Wait(); j.badInput = side.badInput }
}

func (j *job) judgePTX(ctx context.Context, _ *tools) (verdict Property, applies bool) {
	outcome := j.awaitPTX()
	j.report.Module.PTX = outcome.claim
	if outcome.assumption != "" {
		j.report.Assumptions = append(j.report.Assumptions, outcome.assumption)
	}
	if outcome.Verdict != judge.Refuted {
		if fault, found := j.refuteEmitted(ctx); found {
			return fault, true
		}
	}
	return outcome.Property, outcome.applies
}

// limitPTXModel withholds the theorem about PTX's model where one of its hypotheses is false or in doubt.
func (j *job) limitPTXModel() {
	var matches []compiled.Match
	if j.awaitPTX != nil {
		matches = j.awaitPTX().matches
	}
	miscompiled := slices.ContainsFunc(j.report.Properties, func(p Property) bool { return p.Name == judge.PTX && p.Verdict != judge.Proved })
	if miscompiled || !compiled.FitsMapping(j.lowered.Kernel, matches) {
		j.report.PTXModel = nil
	}
}

func (j *job) checkPTX(ctx context.Context, t *tools) ptxOutcome {
	k, isAskedFor := j.lowered.Kernel, slices.Contains(j.properties, judge.PTX)
	if !isAskedFor && !compiled.Applies(k) {
		return ptxOutcome{Property: Property{Name: judge.PTX}}
	}
	if why := j.sources.crate.WhyNoPTX(); why != "" && t.code.given == nil {
		return j.withoutPTX(why, isAskedFor)
	}
	code, err := t.code.of(ctx, j.entry.source)
	switch {
	case errors.Is(err, errNotEmitted):
		return j.withoutPTX(err.Error(), isAskedFor)
	case err != nil && t.code.given != nil:
		j.badInput = err
		return undecidedPTX(judge.Unknown, Finding{Message: err.Error(), Locations: j.header()})
	case err != nil:
		return j.noPTX(err.Error())
	}
	target, err := compiled.Read(code)
	if _, unsupported := errors.AsType[*kernel.Unsupported](err); unsupported {
		return undecidedPTX(judge.Unsupported, Finding{Message: err.Error(), Locations: j.header()})
	} else if err != nil {
		j.badInput = err
		return undecidedPTX(judge.Unknown, Finding{Message: err.Error(), Locations: j.header()})
	}
	j.clock = startClock(j.clock.limit) // compiling does not count
	result, err := stage(ctx, j.clock, wholeShare, func(ctx context.Context) (*compiled.Result, error) {
		return compiled.Check(k, target, refute.Samples(ctx, k, compiled.Samples)), nil
	})
	switch {
	case err != nil:
		return undecidedPTX(judge.Unknown, j.failure("reading the PTX of", err))
	case len(result.Faults) == 0 && len(result.Doubts) > 0:
		return undecidedPTX(judge.Unknown, j.problems(result.Doubts, t.code.given != nil)...)
	}
	return j.certifyPTX(ctx, t, result)
}

// withoutPTX assumes what cannot be checked, unless the check is asked for or any compiler breaks the kernel.
func (j *job) withoutPTX(why string, isAskedFor bool) ptxOutcome {
	if widened := compiled.Widened(j.lowered.Kernel); len(widened.Faults)+len(widened.Doubts) > 0 {
		return undecidedPTX(judge.Unknown, j.problems(slices.Concat(widened.Faults, widened.Doubts), false)...)
	}
	outcome := j.noPTX(why)
	if outcome.applies = isAskedFor; !isAskedFor {
		outcome.assumption = "the compiled PTX keeps the barriers, fences and atomics, which only `--ptx FILE` checks here"
	}
	return outcome
}

// noPTX puts the first line of the reason in the message, and the first that rustc said in a note.
func (j *job) noPTX(why string) ptxOutcome {
	lines := strings.Split(why, "\n")
	return undecidedPTX(judge.Unknown, Finding{
		Message:   fmt.Sprintf("found no PTX for `%s`: %s", j.entry.Name, strings.TrimSuffix(lines[0], ":")),
		Locations: j.header(), Notes: lines[1:min(2, len(lines))], Help: givePTXHelp,
	})
}

// certifyPTX has Coq check the pairings of a result that is decided.
func (j *job) certifyPTX(ctx context.Context, t *tools, result *compiled.Result) ptxOutcome {
	claim := &bundle.Compiled{Module: j.module, Compiled: emit.Compiled{Weak: len(result.Faults) > 0}}
	decision, err := stage(ctx, j.clock, wholeShare, func(ctx context.Context) (judge.Decision, error) {
		return judge.Decide(ctx, t.stored.caching(j.coq), judge.Compiled{Module: claim.Name(), Result: result})
	})
	if err != nil {
		return undecidedPTX(judge.Unknown, j.failure("checking the PTX of", err))
	}
	outcome := ptxOutcome{Property: ruled(judge.PTX, decision), applies: true, matches: result.Matches}
	if outcome.Findings = j.problems(result.Faults, t.code.given != nil); !claim.Weak {
		outcome.Notes = scopeNotes(result)
	}
	if claim.Text = decision.Text; claim.Text != "" {
		outcome.claim = claim
	}
	return outcome
}

func (j *job) problems(all []compiled.Problem, onDisk bool) []Finding {
	var findings []Finding
	for _, p := range all {
		f := Finding{Message: fmt.Sprintf("in `%s`, %s", j.entry.Name, p.Message), Help: p.Help}
		if p.Asked != nil {
			f.Locations = j.sources.locate(p.Asked.Span, "asked for: "+p.Asked.Describe())
		}
		f.Locations = j.orHeader(f.Locations)
		for _, emitted := range p.Emitted {
			where := fmt.Sprint("line ", emitted.Span.Line, " of the PTX")
			if onDisk {
				where = emitted.Span.String()
			}
			f.Notes = append(f.Notes, fmt.Sprintf("emitted: `%s` (%s), at %s", emitted.Text, emitted.Describe(), where))
		}
		f.Notes = slices.DeleteFunc(append(f.Notes, p.Note), func(note string) bool { return note == "" })
		findings = append(findings, f)
	}
	return findings
}

// scopeNotes says where the PTX is right only within one launch.
func scopeNotes(r *compiled.Result) []string {
	narrowed := map[*compiled.Operation]bool{}
	for _, m := range r.Matches {
		if m.Asked.Mode.Scope == kernel.Sys && m.Emitted.Mode.Scope == kernel.Gpu {
			narrowed[m.Emitted] = true
		}
	}
	if len(narrowed) == 0 {
		return nil
	}
	verb := "have"
	if len(narrowed) == 1 {
		verb = "has"
	}
	return []string{fmt.Sprintf("%d of its instructions %s gpu scope where the source says sys, which is enough within one launch but not towards the host", len(narrowed), verb)}
}
