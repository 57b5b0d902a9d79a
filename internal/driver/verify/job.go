package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/byhand"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/bundle"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/timing"
)

// subject is a kernel before it is lowered.
type subject struct {
	Name     string
	Span     kernel.Span
	Contract *contract.Contract
	lower    func(context.Context) (*translation, error)
	// source is zero unless the kernel is Rust's, and code is nil unless its PTX is what is verified.
	source lower.Entry
	code   codeFinder
}

type translation struct {
	Kernel                                       *kernel.Kernel
	UnbuiltRequires, UnbuiltEnsures, UnusedHints []contract.NotBuilt
	SynchronisingCalls                           []lower.SynchronisingCall
}

// job is the work on one kernel.
type job struct {
	entry   subject
	sources *sources
	// properties names those to report on, in order, and ifApplicable those that may join them.
	properties, ifApplicable []string
	module                   string
	clock                    clock
	coq                      judge.Prover

	lowered *translation
	proofs  byhand.Sources
	// unusedInvariants are warnings about the proofs, which the key of a stored verdict does not cover.
	unusedInvariants []Finding
	// open says why a property has no theorem, if it gets none.
	open                                        map[kernel.Property][]Finding
	openEnsures, openTermination, openResources []Finding
	// oversized is set if the kernel could not be lowered, and its parameters exceed their limit.
	oversized *kernel.Footprint
	report    *Kernel
	// troubled says that a stage crashed, failed or ran out of time, so another run may find more.
	troubled bool
	// badInput is a mistake in the PTX that the user gave.
	badInput error
	// hosts may launch the kernel. If insistsOnLaunch is set, a site that stays open is listed as unknown.
	hosts                     *hosts
	insistsOnLaunch, isStrict bool
	// sourceFootprint is that of the MIR, or empty if that cannot be lowered.
	sourceFootprint func() kernel.Footprint
	// awaitPTX waits for the check of the PTX, which runs beside the search.
	awaitPTX func() ptxOutcome
	// awaitEmitted waits for the search of the PTX, and searchAhead, which may be nil, starts that beside the other work.
	awaitEmitted func() emittedSearch
	searchAhead  func()
}

func newJob(entry subject, files *sources, options Options) *job {
	j := &job{entry: entry, sources: files, open: map[kernel.Property][]Finding{}}
	j.insistsOnLaunch, j.isStrict = options.asksFor(judge.Launch), options.Strict
	clauses := contract.Merge(entry.Contract)
	j.chooseProperties(options, clauses)
	j.report = &Kernel{Name: entry.Name, Verdict: judge.Unknown, Requires: []string{}, Assumptions: []string{}, Properties: []Property{}}
	j.report.Module = bundle.Kernel{Name: entry.Name, Verdicts: map[string]string{}}
	if at := j.header(); len(at) > 0 {
		j.report.Location, j.report.Listing = at[0], files.listing(entry.Span)
	}
	for _, clause := range clauses.Requires {
		j.report.Requires = append(j.report.Requires, clause.Text)
	}
	return j
}

func (j *job) header() []Location { return j.sources.locate(j.entry.Span, "") }

// wanted lists the properties to report on that a theorem can settle.
func (j *job) wanted() []kernel.Property {
	return slices.DeleteFunc(slices.Clone(kernel.Properties), func(p kernel.Property) bool { return !slices.Contains(j.properties, p.String()) })
}

// settle completes the report of a lowered kernel, and says whether it comes from the cache.
func (j *job) settle(ctx context.Context, t *tools) (cached bool) {
	defer j.startPTX(ctx, t)()
	if j.listApplicable(); len(j.ofMIR()) > 0 {
		cached = t.stored.reuseOr(j, func() { j.verify(ctx, t.search) })
		j.report.Warnings = append(j.report.Warnings, j.unusedInvariants...)
		j.finishByHand(ctx, t)
		j.judgeCalls(ctx, t)
		j.notePartialCorrectness()
	}
	j.judgeOptional(ctx, t)
	j.limitPTXModel()
	return cached
}

func (j *job) verify(ctx context.Context, search refute.Options) {
	found, err := j.gather(ctx, search)
	if unsatisfiable, ok := errors.AsType[*refute.Unsatisfiable](err); ok {
		j.reject(j.contradiction(unsatisfiable))
		return
	}
	if j.isVacuous(ctx, found) {
		return
	}
	if j.lacksClause() {
		found.refutations, found.results.wrong, found.progress.hang = nil, nil, nil
	}
	accepted, decision := j.certify(ctx, found)
	if claims := accepted.claims(); !claims.IsEmpty() {
		j.report.Module = bundle.Kernel{Name: j.entry.Name, Module: j.module, Verdicts: bundle.Verdicts(claims), Movement: claims.Movement, Waits: claims.Waits, Text: decision.Text}
	}
	if accepted.claims().ProvesAll() {
		j.report.PTXModel = &PTXModel{Theorem: j.module + "." + emit.PTXTheorem, Hypotheses: ptxHypotheses}
		j.report.Buffers = j.buffers(accepted.movement)
	}
	var properties []Property
	for _, name := range j.ofMIR() {
		properties = append(properties, j.explain(name, decision, accepted))
	}
	j.report.conclude(properties)
}

// lower reports whether the kernel and all its preconditions are translated. If not, the report is complete.
func (j *job) lower(ctx context.Context) bool {
	defer timing.Start("lower")()
	lowered, err := stage(ctx, j.clock, wholeShare, j.entry.lower)
	if oversized, ok := errors.AsType[*lower.Oversized](err); ok {
		j.oversized = &oversized.Footprint
	}
	if unsupported, ok := errors.AsType[*kernel.Unsupported](err); ok {
		j.abandon(judge.Unsupported, j.unsupported(unsupported))
		return false
	}
	if mistake, ok := errors.AsType[*contract.Error](err); ok {
		j.reject(contractMistake(j.sources, mistake))
		return false
	}
	if err != nil {
		j.abandon(judge.Unknown, j.failure("translating", err))
		return false
	}
	j.lowered = lowered
	j.report.Assumptions = append(j.report.Assumptions, lowered.Kernel.Contract.Assumptions...)
	for _, hint := range lowered.UnusedHints {
		j.report.Warnings = append(j.report.Warnings, j.unbuilt(hint))
	}
	if err := j.readProofs(); err != nil {
		j.reject(Finding{Message: fmt.Sprintf("cannot read the proofs about `%s`: %s", j.entry.Name, err), Locations: j.header()})
		return false
	}
	// Without one of the preconditions, a witness could break the contract. Only [job.settlePartly] goes on.
	if len(lowered.UnbuiltRequires) > 0 {
		j.abandon(judge.Unknown, j.allUnbuilt(lowered.UnbuiltRequires)...)
		return false
	}
	return true
}

func (j *job) subject() judge.Subject {
	return judge.Subject{Kernel: j.lowered.Kernel, Quote: j.sources.line}
}

// abandon gives every property the same verdict, for the same reasons.
func (j *job) abandon(verdict judge.Verdict, reasons ...Finding) {
	properties := make([]Property, len(j.properties))
	for i, name := range j.properties {
		properties[i] = Property{Name: name, Verdict: verdict, Findings: reasons}
	}
	j.report.Module = bundle.Kernel{Name: j.entry.Name, Verdicts: map[string]string{}}
	j.report.conclude(properties)
}

// reject reports a mistake that the user has to mend.
func (j *job) reject(mistake Finding) {
	j.report.Error = &mistake
	j.abandon(judge.Unknown, mistake)
}

// explain gives the ruling on a property its grounds.
func (j *job) explain(name string, decision judge.Decision, accepted material) Property {
	p, fault := ruled(name, decision), slices.Index(propertyNames, name)
	switch refuted := p.Verdict == judge.Refuted; {
	case p.Verdict == judge.Proved:
		for _, other := range kernel.Properties {
			if name != judge.Resources && !slices.Contains(accepted.established, other) {
				p.UpTo = append(p.UpTo, other.String())
			}
		}
	case name == judge.Resources && refuted:
		p.Findings = []Finding{j.excess(accepted.resources.excess)}
	case name == judge.Resources:
		p.Findings = j.openResources
	case name == judge.Termination && refuted:
		p.Findings, p.Witness = j.explainHang(accepted)
	case name == judge.Termination:
		p.Findings = j.whyEndless(accepted)
	case name == judge.Ensures && refuted:
		wrong := accepted.results.wrong
		run := refute.Refutation{Witness: kernel.Witness{Launch: wrong.Launch, Schedule: wrong.Schedule}, Explanation: wrong.Explanation}
		p.Findings, p.Witness = []Finding{j.fault(run.Explanation)}, j.witness(run)
	case name == judge.Ensures:
		p.Findings = j.openEnsures
	case refuted:
		run := accepted.refutations[kernel.Properties[fault]]
		p.Findings, p.Witness = []Finding{j.fault(run.Explanation)}, j.witness(run)
	default:
		p.Findings = j.whyOpen(kernel.Properties[fault])
	}
	return p
}

func ruled(name string, decision judge.Decision) Property {
	ruling := decision.On(name)
	return Property{Name: name, Verdict: ruling.Verdict, Theorem: ruling.Theorem}
}
