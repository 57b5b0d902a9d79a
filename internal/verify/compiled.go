package verify

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/cuq-verifier/cuq/internal/bundle"
	"github.com/cuq-verifier/cuq/internal/compiled"
	"github.com/cuq-verifier/cuq/internal/emit"
	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/refute"
	"github.com/cuq-verifier/cuq/internal/rustc"
	"github.com/cuq-verifier/cuq/ptx"
	"github.com/cuq-verifier/cuq/theories"
)

// assemblies finds the PTX of each crate: the user's file, or else that of a release build.
type assemblies struct {
	given *assembly
	// built has a function that returns an *assembly and an error for each *rustc.Crate.
	built sync.Map
}

type assembly struct {
	file   string
	module *ptx.Module
}

func openAssemblies(file string) (*assemblies, error) {
	if file == "" {
		return &assemblies{}, nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read --ptx %s: %w", file, errors.Unwrap(err))
	}
	module, err := ptx.ParseModule(file, text)
	return &assemblies{given: &assembly{file, module}}, err
}

func (a *assemblies) of(ctx context.Context, crate *rustc.Crate) (*assembly, error) {
	if a.given != nil {
		return a.given, nil
	}
	build, _ := a.built.LoadOrStore(crate, sync.OnceValues(func() (*assembly, error) {
		text, err := crate.PTX(ctx)
		if err != nil {
			return nil, err
		}
		built := &assembly{file: crate.Name + ".ptx"}
		built.module, err = ptx.ParseModule(built.file, text)
		return built, err
	}))
	return build.(func() (*assembly, error))()
}

// ptxOutcome is what the check of a kernel's PTX adds to its report.
type ptxOutcome struct {
	Property
	claim *bundle.Compiled
}

// startPTX checks the PTX beside the search, and returns the function that ends the check.
func (j *job) startPTX(ctx context.Context, t *tools) (stop func()) {
	if !j.judges(ptxProperty) {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	side := *j // with a clock of its own, and nothing that the search changes
	j.awaitPTX = sync.OnceValue(func() (outcome ptxOutcome) {
		if err := catch(func() { outcome = side.checkPTX(ctx, t.library, t.code) }); err != nil {
			outcome.Property = Property{Name: ptxProperty, Verdict: Unknown, Findings: []Finding{side.failure("checking the PTX of", err)}}
		}
		return outcome
	})
	go j.awaitPTX()
	return func() { cancel(); j.awaitPTX(); j.badInput = side.badInput }
}

func (j *job) judgePTX(context.Context, *tools) (verdict Property, applies bool) {
	outcome := j.awaitPTX()
	j.report.Module.PTX = outcome.claim
	return outcome.Property, true
}

// checkPTX is the only source of verdicts on the emitted PTX.
func (j *job) checkPTX(ctx context.Context, library *theories.Library, all *assemblies) ptxOutcome {
	open := func(verdict Verdict, reasons ...Finding) ptxOutcome {
		return ptxOutcome{Property: Property{Name: ptxProperty, Verdict: verdict, Findings: reasons}}
	}
	code, err := all.of(ctx, j.sources.crate)
	if err != nil {
		return open(Unknown, Finding{Message: fmt.Sprintf("found no PTX for `%s`: %s", j.entry.Name, abridge(err.Error())), Locations: j.header()})
	}
	j.clock = startClock(j.clock.limit)
	result, err := stage(ctx, j.clock, wholeShare, func(ctx context.Context) (*compiled.Result, error) {
		return compiled.Check(j.lowered.Kernel, code.file, code.module, refute.Samples(ctx, j.lowered.Kernel, compiled.Samples))
	})
	_, missing := errors.AsType[*compiled.NotFound](err)
	_, malformed := errors.AsType[*ptx.SyntaxError](err)
	_, unsupported := errors.AsType[*kernel.Unsupported](err)
	switch {
	case missing && all.given == nil:
		return open(Unknown, Finding{Message: err.Error(), Locations: j.header(), Help: "give the kernel `#[unsafe(no_mangle)]`, so that it is emitted under its name"})
	case missing || malformed:
		j.badInput = err
		return open(Unknown, Finding{Message: err.Error(), Locations: j.header()})
	case unsupported:
		return open(Unsupported, Finding{Message: err.Error(), Locations: j.header()})
	case err != nil:
		return open(Unknown, j.failure("reading the PTX of", err))
	case len(result.Faults) == 0 && len(result.Doubts) > 0:
		return open(Unknown, j.problems(result.Doubts, all.given != nil)...)
	}
	verdict := Property{Name: ptxProperty, Verdict: Refuted, Findings: j.problems(result.Faults, all.given != nil)}
	pairings := result.Weak()
	if len(result.Faults) == 0 {
		verdict = Property{Name: ptxProperty, Verdict: Proved, Notes: result.Notes()}
		pairings = result.Pairings()
	} else if len(pairings) == 0 {
		return ptxOutcome{Property: verdict}
	}
	claim := &bundle.Compiled{Module: j.module, Compiled: emit.Compiled{Weak: verdict.Verdict == Refuted}}
	if claim.Text, err = stage(ctx, j.clock, wholeShare, func(ctx context.Context) (string, error) {
		text := claim.Compiled.Text(pairings)
		return text, library.Prove(ctx, claim.Name(), text, []string{claim.Theorem()})
	}); err != nil {
		return open(Unknown, j.failure("checking the PTX of", err))
	}
	verdict.Theorem = claim.Name() + "." + claim.Theorem()
	return ptxOutcome{verdict, claim}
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
