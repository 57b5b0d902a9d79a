package verify

import (
	"context"
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/emit"
	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/refute"
	"github.com/cuq-verifier/cuq/theories"
)

// certify returns the evidence that coqc accepts, and the text that it accepted. That takes one run.
// If that run fails, it adds the evidence piece by piece, so that a bad piece costs no other verdict.
func (j *job) certify(ctx context.Context, library *theories.Library, found evidence) (accepted evidence, text string) {
	pieces := found.pieces()
	if len(pieces) > 1 || !found.movement.IsEmpty() {
		share := wholeShare
		if len(pieces) > 1 {
			share = j.clock.partWay(firstCheckPart)
		}
		if text, err := j.check(ctx, library, found, share); err == nil {
			return found, text
		}
		j.troubled = true
	}
	for _, piece := range pieces {
		both := accepted.with(piece)
		longer, err := j.check(ctx, library, both, wholeShare)
		if err != nil {
			claims := piece.claims()
			j.leaveOpen(slices.Concat(claims.Refuted, claims.Proved), j.failure("checking the evidence on", err))
			if claims.Ensures != "" {
				j.openEnsures = []Finding{j.failure("checking the evidence on", err)}
			}
			if claims.Resources != "" {
				j.openResources = []Finding{j.failure("checking the evidence on", err)}
			}
			continue
		}
		accepted, text = both, longer
	}
	return accepted, text
}

// pieces splits evidence into parts that stand alone, the refutations first. They leave data movement out.
func (e evidence) pieces() []evidence {
	var pieces []evidence
	for _, p := range e.claims().Refuted {
		pieces = append(pieces, evidence{launch: e.launch, refutations: map[kernel.Property]refute.Refutation{p: e.refutations[p]}})
	}
	if len(e.established) > 0 {
		pieces = append(pieces, evidence{launch: e.launch, outline: e.outline, established: e.established})
	}
	if e.results.claim() != "" {
		pieces = append(pieces, evidence{launch: e.launch, results: e.results})
	}
	if e.resources.claim() != "" {
		pieces = append(pieces, evidence{launch: e.launch, resources: e.resources})
	}
	return pieces
}

// with adds a piece to the evidence of those before it.
func (e evidence) with(piece evidence) evidence {
	if piece.results.claim() != "" {
		e.launch, e.results = piece.launch, piece.results
		return e
	}
	if piece.resources.claim() != "" {
		e.launch, e.resources = piece.launch, piece.resources
		return e
	}
	refutations := map[kernel.Property]refute.Refutation{}
	maps.Copy(refutations, e.refutations)
	maps.Copy(refutations, piece.refutations)
	piece.refutations = refutations
	return piece
}

func (j *job) check(ctx context.Context, library *theories.Library, e evidence, share float64) (string, error) {
	return stage(ctx, j.clock, share, func(ctx context.Context) (string, error) {
		text := j.write(e)
		return text, library.Prove(ctx, j.module, text, e.claims().Theorems())
	})
}

// write is the module that `cuq check` expects: imports, plain data, and then the claims' theorems.
func (j *job) write(e evidence) string {
	claims := e.claims()
	file := claims.NewFile()
	j.define(file)
	if claims.Ensures != "" {
		emit.DefinePostconditions(file, j.lowered.Kernel.Contract.Ensures)
	}
	file.Define(emit.LaunchName, coq.Ident("sparse_launch"), emit.Launch(*e.launch))
	for _, p := range claims.Refuted {
		file.Define(emit.WitnessName(p), coq.Ident("witness"), emit.Witness(e.refutations[p].Witness))
	}
	if len(claims.Proved) > 0 {
		file.Define(emit.OutlineName, coq.Ident("proof_outline"), emit.Outline(e.outline))
	}
	e.results.define(file)
	e.resources.define(file, j.lowered.Kernel.Footprint)
	claims.State(file)
	return file.String()
}
