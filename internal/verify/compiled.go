package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cuq-verifier/cuq/internal/bundle"
	"github.com/cuq-verifier/cuq/internal/cache"
	"github.com/cuq-verifier/cuq/internal/compiled"
	"github.com/cuq-verifier/cuq/internal/emit"
	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/refute"
	"github.com/cuq-verifier/cuq/ptx"
	"github.com/cuq-verifier/cuq/theories"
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

func undecidedPTX(verdict Verdict, reasons ...Finding) ptxOutcome {
	return ptxOutcome{Property: Property{Name: ptxProperty, Verdict: verdict, Findings: reasons}, applies: true}
}

// startPTX checks the PTX beside the search, and returns the function that waits for the check to end.
func (j *job) startPTX(ctx context.Context, t *tools) (wait func()) {
	if !j.judges(ptxProperty) {
		return func() {}
	}
	side := *j // with a clock of its own, and nothing that the search changes
	j.awaitPTX = sync.OnceValue(func() (outcome ptxOutcome) {
		if err := catch(func() { outcome = side.checkPTX(ctx, t) }); err != nil {
			outcome = undecidedPTX(Unknown, side.failure("checking the PTX of", err))
		}
		return outcome
	})
	go j.awaitPTX()
	return func() { j.awaitPTX(); j.badInput = side.badInput }
}

func (j *job) judgePTX(context.Context, *tools) (verdict Property, applies bool) {
	outcome := j.awaitPTX()
	j.report.Module.PTX = outcome.claim
	if outcome.assumption != "" {
		j.report.Assumptions = append(j.report.Assumptions, outcome.assumption)
	}
	return outcome.Property, outcome.applies
}

// limitPTXModel withholds the theorem about PTX's model where one of its hypotheses is false or in doubt.
func (j *job) limitPTXModel() {
	var matches []compiled.Match
	if j.awaitPTX != nil {
		matches = j.awaitPTX().matches
	}
	miscompiled := slices.ContainsFunc(j.report.Properties, func(p Property) bool { return p.Name == ptxProperty && p.Verdict != Proved })
	if miscompiled || !compiled.FitsMapping(j.lowered.Kernel, matches) {
		j.report.PTXModel = nil
	}
}

// checkPTX is the only source of verdicts on the emitted PTX.
func (j *job) checkPTX(ctx context.Context, t *tools) ptxOutcome {
	k, isAskedFor := j.lowered.Kernel, slices.Contains(j.properties, ptxProperty)
	if !isAskedFor && !compiled.Applies(k) {
		return ptxOutcome{Property: Property{Name: ptxProperty, Verdict: Proved}}
	}
	if why := j.sources.crate.WhyNoPTX(); why != "" && t.code.given == nil {
		if widened := compiled.Widened(k); len(widened.Faults)+len(widened.Doubts) > 0 {
			return undecidedPTX(Unknown, j.problems(slices.Concat(widened.Faults, widened.Doubts), false)...)
		}
		outcome := undecidedPTX(Unknown, Finding{Message: fmt.Sprintf("found no PTX for `%s`: %s", j.entry.Name, why), Locations: j.header(), Help: givePTXHelp})
		if outcome.applies = isAskedFor; !isAskedFor {
			outcome.assumption = "the compiled PTX keeps the barriers, fences and atomics, which only `--ptx FILE` checks here"
		}
		return outcome
	}
	code, err := t.code.of(ctx, j.sources.crate, j.entry.Name)
	if err != nil && t.code.given != nil {
		j.badInput = err
		return undecidedPTX(Unknown, Finding{Message: err.Error(), Locations: j.header()})
	} else if err != nil {
		return undecidedPTX(Unknown, Finding{Message: fmt.Sprintf("found no PTX for `%s`: %s", j.entry.Name, abridge(err.Error())), Locations: j.header(), Help: givePTXHelp})
	}
	j.clock = startClock(j.clock.limit)
	result, err := stage(ctx, j.clock, wholeShare, func(ctx context.Context) (*compiled.Result, error) {
		return compiled.Check(k, code, refute.Samples(ctx, k, compiled.Samples))
	})
	_, malformed := errors.AsType[*ptx.SyntaxError](err)
	_, unsupported := errors.AsType[*kernel.Unsupported](err)
	switch {
	case malformed:
		j.badInput = err
		return undecidedPTX(Unknown, Finding{Message: err.Error(), Locations: j.header()})
	case unsupported:
		return undecidedPTX(Unsupported, Finding{Message: err.Error(), Locations: j.header()})
	case err != nil:
		return undecidedPTX(Unknown, j.failure("reading the PTX of", err))
	case len(result.Faults) == 0 && len(result.Doubts) > 0:
		return undecidedPTX(Unknown, j.problems(result.Doubts, t.code.given != nil)...)
	}
	return j.certifyPTX(ctx, t, result)
}

// certifyPTX has Coq check the pairings of a result that is decided.
func (j *job) certifyPTX(ctx context.Context, t *tools, result *compiled.Result) ptxOutcome {
	outcome := ptxOutcome{Property: Property{Name: ptxProperty, Verdict: Proved, Notes: result.Notes()}, applies: true, matches: result.Matches}
	pairings := result.Pairings()
	if len(result.Faults) > 0 {
		outcome.Property = Property{Name: ptxProperty, Verdict: Refuted, Findings: j.problems(result.Faults, t.code.given != nil)}
		if pairings = result.Weak(); len(pairings) == 0 {
			return outcome
		}
	}
	claim := &bundle.Compiled{Module: j.module, Compiled: emit.Compiled{Weak: outcome.Verdict == Refuted}}
	claim.Text = claim.Compiled.Text(pairings)
	if _, err := stage(ctx, j.clock, wholeShare, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, t.stored.provePairings(ctx, t.library, claim)
	}); err != nil {
		return undecidedPTX(Unknown, j.failure("checking the PTX of", err))
	}
	outcome.Theorem, outcome.claim = claim.Name()+"."+claim.Theorem(), claim
	return outcome
}

// provePairings runs coqc unless it has accepted the same text before.
func (m *memory) provePairings(ctx context.Context, library *theories.Library, claim *bundle.Compiled) error {
	prove := func() error { return library.Prove(ctx, claim.Name(), claim.Text, []string{claim.Theorem()}) }
	if m == nil {
		return prove()
	}
	key := cache.Key(m.setting, claim.Text)
	if theorem, found := m.records.Get(key); found && string(theorem) == claim.Theorem() {
		return nil
	}
	if err := prove(); err != nil {
		return err
	}
	_ = m.records.Put(key, []byte(claim.Theorem())) // a full or read-only cache costs only time
	return nil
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
