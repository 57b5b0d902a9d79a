package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/bundle"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// emittedSearch has the faults of a kernel's PTX that its source lacks, and the job whose kernel they are about.
type emittedSearch struct {
	side   *job
	faults []refute.Refutation
}

// searchEmitted tries a few small launches of a kernel's PTX, for as long as that is wanted. Other kernels share the compiling.
// It proves nothing, so it passes over PTX that cannot be had or read.
func (j *job) searchEmitted(ctx, wanted context.Context, t *tools) emittedSearch {
	source := j.lowered.Kernel
	if !t.code.sharesABuild(ctx, j.entry.source) {
		return emittedSearch{}
	}
	entry := j.entry.inEmittedCode(t.code.finder(j.entry.source), j.sources, t.strict)
	if _, err := guard(ctx, entry.code); err != nil { // compiling does not count
		return emittedSearch{}
	}
	side := &job{
		entry: entry, sources: j.sources, module: j.module + "_ptx", coq: j.coq, clock: startClock(j.clock.limit),
		properties: []string{judge.PTX}, open: map[kernel.Property][]Finding{}, report: &Kernel{Name: j.entry.Name},
	}
	faults, _ := stage(wanted, side.clock, quickShare, func(ctx context.Context) (_ []refute.Refutation, err error) {
		if side.lowered, err = entry.lower(ctx); err != nil || len(side.lowered.UnbuiltRequires) > 0 || !confine(side.lowered.Kernel, source) {
			return nil, err
		}
		return lists.Filter(refute.Quick(ctx, side.lowered.Kernel), func(r refute.Refutation) bool {
			return r.RestsOn == nil && (r.Witness.Fault != kernel.Race || !expandsAtomics(source, side.lowered.Kernel)) && len(refute.Quick(ctx, source)) == 0
		}), nil
	})
	return emittedSearch{side, faults}
}

// refuteEmitted refutes `ptx` if the search of the PTX has found a fault.
func (j *job) refuteEmitted(ctx context.Context) (verdict Property, isRefuted bool) {
	if slices.ContainsFunc(j.report.Properties, func(p Property) bool { return p.Verdict == judge.Refuted }) {
		return verdict, false
	}
	search := j.awaitEmitted()
	side, faults := search.side, search.faults
	if j.troubled = j.troubled || side != nil && side.clock.wasLate(); len(faults) == 0 {
		return verdict, false
	}
	side.clock = startClock(j.clock.limit)
	found, fault := newMaterial(), faults[0].Witness.Fault
	found.launch, found.refutations[fault] = &faults[0].Witness.Launch, faults[0]
	accepted, decision := side.certify(ctx, found)
	verdict = side.explain(fault.String(), decision, accepted)
	if verdict.Name = judge.PTX; verdict.Verdict == judge.Refuted {
		j.report.Module.Emitted = []bundle.Kernel{{Name: j.entry.Name, Module: side.module, Verdicts: bundle.Verdicts(accepted.claims()), Text: decision.Text}}
		verdict.Witness.Emitted = fault.String()
		verdict.Findings[0].Message = fmt.Sprintf("once it is compiled, %s", verdict.Findings[0].Message)
		verdict.Findings[0].Help = "cuq finds no such fault in the source; check what its `asm!` promises, and see `cuq verify --emitted`"
	}
	return verdict, true
}

// confine gives compiled code what is assumed of its source's launches, and reports whether it then has no other launches.
// What is assumed of a static is lost with its name.
func confine(compiled, source *kernel.Kernel) bool {
	isSame := func(a, b kernel.Allocation) bool { return a.Base == b.Base && a.Extent == b.Extent }
	if usesStatics(compiled) || !slices.EqualFunc(compiled.Allocations[:buffersOf(compiled)], source.Allocations[:buffersOf(source)], isSame) {
		return false
	}
	isForeign := func(t *term.Term) bool {
		i := t.Index - kernel.FirstInput
		return t.Is(term.OpInitial) || t.Kind == term.KindInput && i >= 0 && (i >= len(compiled.Inputs) || compiled.Inputs[i] != source.Inputs[i])
	}
	for _, clause := range source.Contract.Requires {
		if len(clause.Binders) == 0 && !term.HasPart(clause.Body, isForeign) &&
			!slices.ContainsFunc(compiled.Contract.Requires, func(own kernel.Clause) bool { return own.Body == clause.Body }) {
			compiled.Contract.Requires = append(compiled.Contract.Requires, clause)
		}
	}
	return true
}

// expandsAtomics reports whether LLVM may have made a loop of an update. It starts one with a plain load, whose race does no harm.
func expandsAtomics(source, compiled *kernel.Kernel) bool {
	has := func(k *kernel.Kernel, wanted func(kernel.Update) bool) bool {
		return slices.ContainsFunc(k.Blocks, func(block kernel.Block) bool {
			return slices.ContainsFunc(block.Statements, func(s kernel.Statement) bool {
				update, isUpdate := s.Instruction.(kernel.Update)
				return isUpdate && wanted(update)
			})
		})
	}
	return has(compiled, func(u kernel.Update) bool { return !u.Condition.IsTrue() }) &&
		has(source, func(u kernel.Update) bool { return u.Condition.IsTrue() || source.Type(u.Target).Bits() < 32 })
}
