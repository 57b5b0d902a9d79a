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

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/contract"
	"github.com/cuq-verifier/cuq/internal/emit"
	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/prove"
	"github.com/cuq-verifier/cuq/internal/refute"
	"github.com/cuq-verifier/cuq/theories"
)

// proofsDir is where a crate keeps the proofs that people wrote.
const proofsDir = "proofs"

// credit is an outline that cites goals which the search could not prove.
type credit struct {
	*prove.Result
	debts []prove.Debt
}

// obligations is the module that people's proofs are written against.
func (j *job) obligations(ctx context.Context) (text string, owed credit) {
	k := j.lowered.Kernel
	owed, err := stage(ctx, j.clock, j.clock.partWay(firstCheckPart), func(ctx context.Context) (c credit, _ error) {
		found := prove.OnCredit(ctx, k)
		c.Result, c.debts = &prove.Result{Established: found.Established, Outline: found.OutlineFor(found.Established)}, found.Debts
		return c, nil
	})
	if err != nil {
		owed = credit{Result: &prove.Result{}}
	}
	file := emit.NewFile()
	j.define(file)
	emit.DefineObligations(file)
	if j.statesEnsures() {
		emit.DefineEnsuresObligation(file, k.Contract.Ensures)
	}
	emit.DefineGoals(file, owed.debts)
	return file.String(), owed
}

func (j *job) statesEnsures() bool {
	return len(j.lowered.Kernel.Contract.Ensures) > 0 && len(j.lowered.UnbuiltEnsures) == 0
}

// stub has the open goals, and each theorem that does not follow from them.
func (j *job) stub(owed credit) string {
	var theorems []string
	for _, p := range kernel.Properties {
		if !slices.Contains(owed.Established, p) {
			theorems = append(theorems, emit.ProofName(p))
		}
	}
	if j.statesEnsures() {
		theorems = append(theorems, emit.EnsuresProof)
	}
	return emit.Stub(j.lowered.Kernel, j.module, owed.debts, theorems)
}

// theoremOf is empty for a property that no person can prove.
func (j *job) theoremOf(property string) string {
	if i := slices.Index(propertyNames, property); i < len(kernel.Properties) {
		return emit.ProofName(kernel.Properties[i])
	}
	if property == ensuresProperty && j.statesEnsures() {
		return emit.EnsuresProof
	}
	return ""
}

// project is a scratch copy of a person's proofs, with what they need.
type project struct {
	library  *theories.Library
	dir      string
	bindings []coq.Binding
}

// finishByHand settles what is unknown from the crate's proofs/KERNEL.v, if there is one.
func (j *job) finishByHand(ctx context.Context, t *tools) {
	name := emit.ProofFile(j.entry.Name)
	path := filepath.Join(j.sources.crate.Dir, proofsDir, name+".v")
	source, err := os.ReadFile(path)
	isOpen := func(p Property) bool { return p.Verdict == Unknown && j.theoremOf(p.Name) != "" }
	if errors.Is(err, os.ErrNotExist) || j.report.Error != nil || !slices.ContainsFunc(j.report.Properties, isOpen) {
		return
	}
	j.clock = startClock(j.clock.limit)
	outcomes := map[string]error{}
	if err == nil {
		err = j.checkByHand(ctx, t, name, string(source), outcomes)
	}
	properties := j.report.Properties
	for i, p := range properties {
		outcome, tried := outcomes[j.theoremOf(p.Name)]
		switch properties[i].Locations = nil; {
		case !isOpen(p) || err == nil && !tried:
		case err == nil && outcome == nil:
			properties[i] = Property{Name: p.Name, Verdict: Proved, Theorem: j.module + "ByHand." + j.theoremOf(p.Name)}
		default:
			properties[i].Findings = slices.Concat([]Finding{j.brokenProof(path, errors.Join(err, outcome))}, p.Findings)
		}
	}
	noteLimits(properties)
	j.report.conclude(properties)
}

// noteLimits takes what is now proved out of what the proofs hold up to.
func noteLimits(properties []Property) {
	for i, p := range properties {
		if p.Verdict != Proved {
			continue
		}
		properties[i].UpTo = nil
		for _, fault := range kernel.Properties {
			if !slices.ContainsFunc(properties, func(q Property) bool { return q.Name == fault.String() && q.Verdict == Proved }) {
				properties[i].UpTo = append(properties[i].UpTo, fault.String())
			}
		}
	}
}

// checkByHand notes nil for each theorem that Coq accepts, and the reason for each that it does not.
func (j *job) checkByHand(ctx context.Context, t *tools, name, source string, outcomes map[string]error) error {
	text, owed := j.obligations(ctx)
	ctx, cancel := context.WithTimeout(ctx, j.clock.limit)
	defer cancel()
	launch, err := refute.Launch(ctx, j.lowered.Kernel, t.search)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "cuq-proofs-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	p := &project{library: t.library, dir: dir}
	if err := p.build(ctx, j.sources.crate.Dir, j.module, text, name); err != nil {
		return err
	}
	hand := emit.ByHand{Module: j.module, Source: name, Launch: launch}
	if len(owed.debts) > 0 && owed.Outline != nil && strings.Contains(source, emit.GoalName(0)) {
		outcome := p.accepts(ctx, j.module+"ByHand", hand.FromGoals(owed.Result, len(owed.debts)))
		for _, property := range owed.Established {
			outcomes[emit.ProofName(property)] = outcome
		}
	}
	for _, property := range j.report.Properties {
		theorem := j.theoremOf(property.Name)
		if outcome, tried := outcomes[theorem]; property.Verdict == Unknown && theorem != "" && (!tried || outcome != nil) && strings.Contains(source, theorem) {
			outcomes[theorem] = p.accepts(ctx, j.module+"ByHand", hand.Whole(theorem))
		}
	}
	return nil
}

// build compiles the kernel's module, and a copy of the named proof after those beside it that it requires.
func (p *project) build(ctx context.Context, crate, module, text, name string) error {
	kernels, proofs := filepath.Join(p.dir, "kernels"), filepath.Join(p.dir, proofsDir)
	libraries, err := contract.ProofLibraries(crate)
	if err != nil {
		return err
	}
	for _, library := range libraries {
		p.bindings = append(p.bindings, coq.Binding{Dir: library.Dir, Name: library.Name})
	}
	p.bindings = append(p.bindings, p.library.Binding, coq.Binding{Dir: kernels, Name: emit.KernelsName}, coq.Binding{Dir: proofs, Name: emit.ProofsName})
	if err := errors.Join(os.Mkdir(kernels, 0o755), os.Mkdir(proofs, 0o755), os.WriteFile(filepath.Join(kernels, module+".v"), []byte(text), 0o644)); err != nil {
		return err
	}
	files, err := copyProofs(filepath.Join(crate, proofsDir), proofs)
	if err != nil {
		return err
	}
	required, err := p.library.Dependencies(ctx, proofs, emit.ProofsName, files)
	if err != nil {
		return err
	}
	if _, err := p.library.Compile(ctx, kernels, module+".v", p.bindings...); err != nil {
		return err
	}
	for _, file := range inOrder(name+".v", required, map[string]bool{}) {
		if _, err := p.library.Compile(ctx, proofs, file, p.bindings...); err != nil {
			return err
		}
	}
	return nil
}

// copyProofs copies sources only, so that nothing compiled elsewhere is trusted.
func copyProofs(from, to string) (files []string, err error) {
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".v" {
			text, unreadable := os.ReadFile(filepath.Join(from, entry.Name()))
			files, err = append(files, entry.Name()), errors.Join(err, unreadable, os.WriteFile(filepath.Join(to, entry.Name()), text, 0o644))
		}
	}
	return files, err
}

func inOrder(file string, required map[string][]string, seen map[string]bool) (files []string) {
	if seen[file] {
		return nil
	}
	seen[file] = true
	for _, need := range required[file] {
		files = append(files, inOrder(need, required, seen)...)
	}
	return append(files, file)
}

// accepts fails unless the module compiles, and says that its theorems assume nothing.
func (p *project) accepts(ctx context.Context, module, text string) error {
	if err := os.WriteFile(filepath.Join(p.dir, module+".v"), []byte(text), 0o644); err != nil {
		return err
	}
	output, err := p.library.Compile(ctx, p.dir, module+".v", p.bindings...)
	if err == nil && strings.TrimSpace(output) != coq.Closed {
		return &coq.Rejection{Tool: "coqc", Output: "it is unfinished, or rests on an assumption:\n" + output}
	}
	return err
}

var placeInProof = regexp.MustCompile(`File "\./([^"]+)", line (\d+)`)

func (j *job) brokenProof(path string, err error) Finding {
	f := Finding{
		Message: fmt.Sprintf("%s does not prove this of `%s`", filepath.Join(proofsDir, filepath.Base(path)), j.entry.Name),
		Notes:   []string{abridge(err.Error())}, Locations: j.header(),
		Help: "`cuq translate` writes the statements as they now are, in a project that a Coq editor opens",
	}
	if at := placeInProof.FindStringSubmatch(err.Error()); at != nil && at[1] == filepath.Base(path) {
		line, _ := strconv.Atoi(at[2]) // the pattern allows only digits
		absolute, _ := filepath.Abs(path)
		f.Locations = j.orHeader(j.sources.locate(kernel.Span{File: absolute, Line: line, Column: 1, EndLine: line, EndColumn: 1}, ""))
	}
	if errors.Is(err, context.DeadlineExceeded) {
		f.Notes, f.Help = []string{"Coq ran out of time"}, j.timeoutHint()
	}
	return f
}
