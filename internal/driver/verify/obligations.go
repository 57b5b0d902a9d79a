package verify

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/search/byhand"
	"github.com/cuq-verifier/cuq/internal/search/evidence"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/bundle"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/discover"
)

// readProofs finds the crate's proofs about the kernel, and makes their invariants hints of its loops.
func (j *job) readProofs() (err error) {
	name := emit.ProofFile(j.entry.Name)
	if j.proofs, err = byhand.Read(j.sources.crate.Dir, name); err != nil {
		return err
	}
	for _, mistake := range j.proofs.Invariants(j.lowered.Kernel, j.proofPath(name)) {
		fate := "is not used"
		if mistake.Harmless {
			fate = "has a parameter to delete"
		}
		j.unusedInvariants = append(j.unusedInvariants, Finding{
			Message:   fmt.Sprintf("this invariant of `%s` %s: %s", j.entry.Name, fate, mistake.Message),
			Locations: j.sources.locate(mistake.Span, ""), Help: "docs/proofs.md says what an invariant can hold",
		})
	}
	return nil
}

// proofLibraries lists those that the crate's cuq.toml names.
func (j *job) proofLibraries() (all []coq.Binding, err error) {
	dir := j.sources.crate.Dir
	config, err := discover.ReadConfig(dir)
	if config == nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(config.Libraries)) {
		if !judge.IsLibraryName(name) {
			return nil, &contract.Error{
				Span:    kernel.Span{File: filepath.Join(dir, contract.ConfigName), Line: 1},
				Message: fmt.Sprintf("a library cannot be named `%s`, which is no Coq name, or one that cuq or Coq uses", name),
			}
		}
		folder := config.Libraries[name]
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		if folder, err = filepath.Abs(folder); err != nil {
			return nil, err
		}
		all = append(all, coq.Binding{Dir: folder, Name: name})
	}
	return all, nil
}

// translate gives the report a module of obligations, and a file with a stub for each that is open.
func (j *job) translate(ctx context.Context) {
	if !j.lower(ctx) {
		return
	}
	j.report.Warnings = append(j.report.Warnings, j.unusedInvariants...)
	for _, clause := range j.lowered.UnbuiltEnsures {
		j.report.Warnings = append(j.report.Warnings, j.unbuilt(clause))
	}
	libraries, err := j.proofLibraries()
	if err != nil {
		j.reject(Finding{Message: err.Error(), Locations: j.header()})
		return
	}
	conditional := j.proveConditionally(ctx)
	var theorems []string
	for _, p := range kernel.Properties {
		if !slices.Contains(conditional.Established, p) {
			theorems = append(theorems, emit.ProofName(p))
		}
	}
	if j.statesEnsures() {
		theorems = append(theorems, emit.EnsuresProof)
	}
	if conditional.Ranking == nil && j.wantsTermination() {
		theorems = append(theorems, string(emit.TerminationProof))
	}
	j.report.Module.Module, j.report.Module.Text = j.module, j.obligations(conditional)
	j.report.Module.Draft = &bundle.Draft{Sources: j.proofs, Text: j.proofs.WithStubs(j.lowered.Kernel, j.module, conditional, theorems), Libraries: libraries}
}

// proveConditionally establishes nothing if the search fails, so that whole statements are still there to prove.
func (j *job) proveConditionally(ctx context.Context) *prove.ConditionalProof {
	conditional, err := stage(ctx, j.clock, j.clock.partWay(firstCheckPart), func(ctx context.Context) (*prove.ConditionalProof, error) {
		return prove.ProveConditionally(ctx, j.lowered.Kernel), nil
	})
	if err != nil {
		j.report.Warnings = append(j.report.Warnings, j.failure("listing the open goals of", err))
		return &prove.ConditionalProof{}
	}
	return conditional
}

func (j *job) offered(conditional *prove.ConditionalProof) emit.Obligations {
	return emit.Obligations{Goals: len(conditional.OpenGoals), Ensures: j.statesEnsures()}
}

// obligations is the module that people's proofs are written against.
func (j *job) obligations(conditional *prove.ConditionalProof) string {
	return j.subject().Obligations(j.offered(conditional), coq.Map(conditional.OpenGoals, evidence.OpenGoal))
}

func (j *job) statesEnsures() bool {
	return len(j.lowered.Kernel.Contract.Ensures) > 0 && len(j.lowered.UnbuiltEnsures) == 0
}

// theoremOf is empty for a property that no person can prove.
func (j *job) theoremOf(property string) string {
	if i := slices.Index(propertyNames, property); i < len(kernel.Properties) {
		return emit.ProofName(kernel.Properties[i])
	}
	if property == judge.Termination {
		return string(emit.TerminationProof)
	}
	if property == judge.Ensures && j.statesEnsures() {
		return emit.EnsuresProof
	}
	return ""
}
