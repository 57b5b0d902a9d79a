package verify

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/internal/search/byhand"
	"github.com/cuq-verifier/cuq/internal/search/evidence"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/search/waits"
	"github.com/cuq-verifier/cuq/internal/trusted/bundle"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// byHandCheck is the check of one kernel's proofs by hand.
type byHandCheck struct {
	*job
	conditional *prove.ConditionalProof
	launch      kernel.Launch
	project     *judge.Project
	// accepted grows by each theorem that Coq accepts, and refused says why it did not accept another.
	accepted bundle.ByHand
	decision judge.Decision
	refused  map[string]error
}

// way adds one theorem to those that a module takes from a person's file.
type way func(emit.ByHand) emit.ByHand

// finishByHand settles what is unknown from the crate's proofs/KERNEL.v, if there is one.
func (j *job) finishByHand(ctx context.Context, t *tools) {
	var open []string
	// The statement's fair runs are not those of a warp that runs in lockstep.
	mayStall := !j.lowered.Kernel.Footprint.SchedulesThreads() && slices.ContainsFunc(flow.Loops(j.lowered.Kernel), func(l *flow.Loop) bool {
		return waits.Polls(j.lowered.Kernel, l)
	})
	for _, p := range j.report.Properties {
		if mayStall = mayStall || p.Name == kernel.Barrier.String() && p.Verdict == judge.Refuted; mayStall && p.Name == judge.Termination {
			continue
		}
		if theorem := j.theoremOf(p.Name); p.Verdict == judge.Unknown && theorem != "" {
			open = append(open, theorem)
		}
	}
	if len(j.proofs) == 0 || j.report.Error != nil || len(open) == 0 {
		return
	}
	f := &byHandCheck{job: j, refused: map[string]error{}}
	if err := f.run(ctx, t, open); err != nil {
		for _, theorem := range open {
			f.refused[theorem] = err
		}
	}
	f.conclude()
}

func (f *byHandCheck) run(ctx context.Context, t *tools, open []string) (err error) {
	library, err := t.whole()
	if err != nil {
		return err
	}
	f.clock = startClock(f.clock.limit)
	libraries, err := f.proofLibraries()
	if err != nil {
		return err
	}
	f.conditional = f.proveConditionally(ctx)
	f.accepted.ByHand = emit.ByHand{Module: f.module, Source: emit.ProofFile(f.entry.Name), Obligations: f.offered(f.conditional)}
	f.accepted.Statements, f.accepted.Sources = f.obligations(f.conditional), f.proofs
	for _, library := range libraries {
		if f.proofs.Mention(library.Name) {
			f.accepted.Libraries = append(f.accepted.Libraries, library.Name)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, f.clock.limit)
	defer cancel()
	if f.launch, err = refute.Launch(ctx, f.lowered.Kernel, t.search); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "cuq-proofs-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if f.project, err = judge.NewProject(ctx, library, libraries, dir, f.module, f.accepted.Statements); err != nil {
		return err
	}
	if err = f.project.Add(ctx, f.proofs); err == nil {
		f.takeTheorems(ctx, open)
	} else {
		f.takeRevised(ctx, open)
	}
	return err
}

// takeRevised saves what it can of proofs that were written for another version of cuq. The
// error of the files as they are explains whatever stays open.
func (f *byHandCheck) takeRevised(ctx context.Context, open []string) {
	compiles := func(sources byhand.Sources) bool { return f.project.Add(ctx, sources) == nil }
	revised, changes := f.proofs.Revise(f.lowered.Kernel, f.module, f.conditional, compiles)
	if revised == nil || !compiles(revised) {
		return
	}
	f.proofs, f.accepted.Sources = revised, revised
	if f.takeTheorems(ctx, open); f.accepted.Text != "" {
		f.report.Warnings = append(f.report.Warnings, Finding{
			Message: fmt.Sprintf("%s is out of date, and Coq accepted it with these changes: %s",
				byhand.Path("", emit.ProofFile(f.entry.Name)), strings.Join(changes, "; ")),
			Locations: f.header(), Help: "`cuq verify --out DIR` writes the file as it was accepted, under DIR/by_hand",
		})
	}
}

// takeTheorems needs one run of Coq if the file is finished. If not, it adds the theorems one by one.
func (f *byHandCheck) takeTheorems(ctx context.Context, open []string) {
	ways := map[string][]way{}
	var likeliest []way
	for _, theorem := range open {
		if ways[theorem] = f.waysTo(theorem); len(ways[theorem]) > 0 {
			likeliest = append(likeliest, ways[theorem][0])
		}
	}
	if len(likeliest) == 0 {
		return
	}
	rest := f.waysToTheRest(open)
	if len(likeliest)+len(rest) > 1 && f.try(ctx, slices.Concat(likeliest, rest)...) == nil {
		return
	}
	for _, theorem := range open {
		for _, w := range ways[theorem] {
			if f.refused[theorem] = f.try(ctx, w); f.refused[theorem] == nil {
				break
			}
		}
	}
}

// waysTo lists those that the file has the names for.
func (f *byHandCheck) waysTo(theorem string) (ways []way) {
	if f.proofs.Has(theorem) {
		ways = append(ways, func(hand emit.ByHand) emit.ByHand {
			hand.Whole = append(slices.Clip(hand.Whole), theorem)
			return hand
		})
	}
	provable := f.conditional.Provable()
	i := slices.IndexFunc(provable, func(p kernel.Property) bool { return theoremFor(p) == theorem })
	if i < 0 {
		return ways
	}
	var missing []string
	for _, position := range f.conditional.GoalsOf(provable[i]) {
		if goal := emit.GoalName(position); !f.proofs.Has(goal) {
			missing = append(missing, goal)
		}
	}
	if len(missing) > 0 {
		f.refused[theorem] = fmt.Errorf("it has neither %s nor %s", theorem, strings.Join(missing, ", "))
		return ways
	}
	return append(ways, f.fromGoals(provable[i]))
}

func theoremFor(p kernel.Property) string {
	if p == prove.Termination {
		return string(emit.TerminationProof)
	}
	return emit.ProofName(p)
}

// outlined lists what the goals of a module's outline serve.
func outlined(hand emit.ByHand) []kernel.Property {
	if hand.Ranked {
		return append(hand.Outlined(), prove.Termination)
	}
	return hand.Outlined()
}

func (f *byHandCheck) fromGoals(p kernel.Property) way {
	return func(hand emit.ByHand) emit.ByHand {
		outline := p
		if p == prove.Termination {
			hand.Ranked, outline = true, kernel.Barrier
		}
		if theorem := emit.ProofName(outline); !hand.Proves(theorem) {
			hand.FromGoals = append(slices.Clip(hand.FromGoals), theorem)
		}
		hand.Cited = f.conditional.GoalsOf(outlined(hand)...)
		return hand
	}
}

// waysToTheRest proves again what the search has proved, since the PTX model's theorem needs all four in one module.
func (f *byHandCheck) waysToTheRest(open []string) (ways []way) {
	if f.report.PTXModel != nil {
		return nil
	}
	for _, p := range kernel.Properties {
		switch {
		case slices.Contains(open, emit.ProofName(p)):
		case !isProved(f.report.Properties, p.String()) || !slices.Contains(f.conditional.Established, p):
			return nil
		default:
			ways = append(ways, f.fromGoals(p))
		}
	}
	return ways
}

// try accepts more theorems, if Coq does.
func (f *byHandCheck) try(ctx context.Context, ways ...way) error {
	hand := f.accepted.ByHand
	for _, add := range ways {
		hand = add(hand)
	}
	data := judge.Evidence{Launch: evidence.Launch(f.launch)}
	if hand.HasOutline() {
		data.Outline = evidence.Outline(f.conditional.OutlineFor(outlined(hand)))
	}
	if hand.Ranked {
		data.Argument = evidence.Termination(f.conditional.Ranking, f.conditional.Ranking.Outline)
	}
	decision, err := judge.Decide(ctx, f.project, judge.ByHand{ByHand: hand, Evidence: data})
	if err != nil {
		return err
	}
	f.accepted.ByHand, f.accepted.Text, f.decision = hand, decision.Text, decision
	return nil
}

func (f *byHandCheck) conclude() {
	hand, properties := f.accepted, f.report.Properties
	for i, p := range properties {
		switch theorem := f.theoremOf(p.Name); {
		case p.Verdict != judge.Unknown:
		case hand.Proves(theorem):
			properties[i] = ruled(p.Name, f.decision)
		case f.refused[theorem] != nil:
			properties[i].Findings = slices.Concat([]Finding{f.brokenProof(f.refused[theorem])}, p.Findings)
		}
	}
	if hand.Text != "" {
		f.report.Module.ByHand = &hand
		noteLimits(properties)
	}
	if hand.Proves(emit.PTXTheorem) {
		f.report.PTXModel = &PTXModel{Theorem: hand.Name() + "." + emit.PTXTheorem, Hypotheses: ptxHypotheses}
	}
	if len(hand.Cited) > 0 {
		f.forgetFailedHints(hand.Cited)
	}
	f.report.conclude(properties)
}

// forgetFailedHints drops the warning about each hint that the person has now proved.
func (f *byHandCheck) forgetFailedHints(cited []int) {
	for _, i := range cited {
		for _, span := range f.conditional.OpenGoals[i].Spans {
			proved := f.failedHint(kernel.Invariant{Span: span, IsRank: f.conditional.OpenGoals[i].IsOfRank()}).String()
			f.report.Warnings = slices.DeleteFunc(f.report.Warnings, func(w Finding) bool { return w.String() == proved })
		}
	}
}

func isProved(properties []Property, name string) bool {
	return slices.ContainsFunc(properties, func(p Property) bool { return p.Name == name && p.Verdict == judge.Proved })
}

// noteLimits takes what is now proved out of what the proofs hold up to.
func noteLimits(properties []Property) {
	for i, p := range properties {
		if p.Verdict != judge.Proved || p.Name == judge.Resources {
			continue
		}
		properties[i].UpTo = nil
		for _, fault := range kernel.Properties {
			if !isProved(properties, fault.String()) {
				properties[i].UpTo = append(properties[i].UpTo, fault.String())
			}
		}
	}
}

var placeInProof = regexp.MustCompile(`File "\./([^"]+)\.v", line (\d+)`)

func (j *job) brokenProof(err error) Finding {
	f := Finding{
		Message: fmt.Sprintf("%s does not prove this of `%s`", byhand.Path("", emit.ProofFile(j.entry.Name)), j.entry.Name),
		Notes:   []string{abridge(err.Error())}, Locations: j.header(),
		Help: "`cuq translate` writes the statements as they now are, in a project that a Coq editor opens",
	}
	at := placeInProof.FindStringSubmatch(err.Error())
	if at != nil && slices.ContainsFunc(j.proofs, func(file judge.File) bool { return file.Name == at[1] }) {
		line, _ := strconv.Atoi(at[2]) // the pattern allows only digits
		f.Locations = j.orHeader(j.sources.locate(kernel.Span{File: j.proofPath(at[1]), Line: line, EndLine: line}, ""))
	}
	if errors.Is(err, context.DeadlineExceeded) {
		f.Notes, f.Help = []string{"Coq ran out of time"}, j.timeoutHint()
	}
	return f
}

func (j *job) proofPath(name string) string {
	path, _ := filepath.Abs(byhand.Path(j.sources.crate.Dir, name)) // without a working folder, a finding has no source line
	return path
}
