package verify

import (
	"context"
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/search/evidence"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// certify returns the evidence that coqc accepts, and its decision. That takes one run.
// If that run fails, it adds the evidence piece by piece, so that a bad piece costs no other verdict.
func (j *job) certify(ctx context.Context, found material) (accepted material, decision judge.Decision) {
	pieces := found.pieces()
	if len(pieces) > 1 || !found.movement.IsEmpty() {
		share := wholeShare
		// Ranks add little to the time that their outline takes.
		if len(pieces) > 2 || len(pieces) == 2 && found.claims().Termination != emit.TerminationProof {
			share = j.clock.partWay(firstCheckPart)
		}
		if decision, err := j.check(ctx, found, share); err == nil {
			return found, decision
		}
		j.troubled = true
	}
	for _, piece := range pieces {
		both := accepted.with(piece)
		if piece.progress != (progress{}) && both.terminationClaim() == "" {
			continue
		}
		longer, err := j.check(ctx, both, wholeShare)
		if err != nil {
			claims := piece.claims()
			j.leaveOpen(slices.Concat(claims.Refuted, claims.Proved), j.failure("checking the evidence on", err))
			if claims.Ensures != "" {
				j.openEnsures = []Finding{j.failure("checking the evidence on", err)}
			}
			if piece.progress != (progress{}) {
				j.openTermination = []Finding{j.failure("checking the evidence on", err)}
			}
			if claims.Resources != "" {
				j.openResources = []Finding{j.failure("checking the evidence on", err)}
			}
			continue
		}
		accepted, decision = both, longer
	}
	return accepted, decision
}

// pieces splits evidence into parts that stand alone, the refutations first. They leave data movement out.
func (e material) pieces() []material {
	var pieces []material
	for _, p := range e.claims().Refuted {
		pieces = append(pieces, material{launch: e.launch, refutations: map[kernel.Property]refute.Refutation{p: e.refutations[p]}})
	}
	if len(e.established) > 0 {
		pieces = append(pieces, material{launch: e.launch, outline: e.outline, established: e.established})
	}
	if e.terminationClaim() != "" {
		pieces = append(pieces, material{launch: e.launch, progress: e.progress})
	}
	if e.results.claim() != "" {
		pieces = append(pieces, material{launch: e.launch, results: e.results})
	}
	if e.resources.claim() != "" {
		pieces = append(pieces, material{launch: e.launch, resources: e.resources})
	}
	return pieces
}

// with adds a piece to the evidence of those before it.
func (e material) with(piece material) material {
	if piece.results.claim() != "" {
		e.launch, e.results = piece.launch, piece.results
		return e
	}
	if piece.resources.claim() != "" {
		e.launch, e.resources = piece.launch, piece.resources
		return e
	}
	if piece.progress != (progress{}) {
		e.launch, e.progress = piece.launch, piece.progress
		return e
	}
	refutations := map[kernel.Property]refute.Refutation{}
	maps.Copy(refutations, e.refutations)
	maps.Copy(refutations, piece.refutations)
	piece.refutations = refutations
	return piece
}

func (j *job) check(ctx context.Context, e material, share float64) (judge.Decision, error) {
	return j.decide(ctx, share, func(ctx context.Context) (judge.Decision, error) {
		return judge.Decide(ctx, j.coq, judge.Searched{Module: j.module, Subject: j.subject(), Claims: e.claims(), Evidence: e.inCoq()})
	})
}

func (e material) inCoq() judge.Evidence {
	data := judge.Evidence{Launch: evidence.Launch(*e.launch), Witnesses: map[kernel.Property]coq.Term{}}
	for p, refutation := range e.refutations {
		data.Witnesses[p] = evidence.Witness(refutation.Witness)
	}
	if len(e.claims().Proved) > 0 {
		data.Outline = evidence.Outline(e.outline)
	}
	if e.terminationClaim() == emit.TerminationProof {
		data.Argument = evidence.Termination(e.progress.ranking, e.outline)
	}
	if e.claims().Waits {
		data.Waits = evidence.Waits(e.progress.waits)
	}
	if e.progress.hang != nil {
		data.Hang = evidence.Hang(e.progress.hang)
	}
	if e.results.wrong != nil {
		data.Counterexample = evidence.Counterexample(e.results.wrong.Counterexample)
	}
	if e.results.plans != nil {
		data.Plans = evidence.Plans(e.results.plans)
	}
	if e.resources.excess != nil {
		data.Excess = evidence.Excess(e.resources.excess)
	}
	return data
}
