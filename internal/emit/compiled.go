package emit

import (
	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/compiled"
)

// The theorems about a kernel's emitted instructions.
const (
	CompiledProof      = "ptx_matches"
	CompiledRefutation = "ptx_refuted"
)

// Compiled is a file that proves that the mapping admits each pairing or, if they are weak, none.
func Compiled(pairings []compiled.Pairing, weak bool) *coq.File {
	file := NewFile("Compiled")
	file.Define("the_pairings", coq.App("list", coq.Ident("pairing")), coq.Lines(coq.Map(pairings, func(p compiled.Pairing) coq.Term {
		performs := [...]coq.Ident{"Loading", "Storing", "Updating", "Fencing"}[p.Performs]
		return coq.App("Pairing", performs, mode(p.Asked), mode(p.Before), mode(p.Emitted), mode(p.After))
	})...))
	if weak {
		file.Theorem(CompiledRefutation, coq.App("Forall", coq.Ident("too_weak"), coq.Ident("the_pairings")), "apply none_implements", ByComputation)
	} else {
		file.Theorem(CompiledProof, coq.App("Forall", coq.Ident("implements"), coq.Ident("the_pairings")), "apply all_implement", ByComputation)
	}
	return file
}
