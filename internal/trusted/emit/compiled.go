package emit

import (
	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/compiled"
)

// The theorems about a kernel's emitted instructions.
const (
	CompiledProof      = "ptx_matches"
	CompiledRefutation = "ptx_refuted"
)

// Compiled is the theorem about a list of pairings: that the mapping admits each or, if they are Weak, none.
type Compiled struct {
	Weak bool `json:"weak"`
}

// Theorem is its name.
func (c Compiled) Theorem() string {
	if c.Weak {
		return CompiledRefutation
	}
	return CompiledProof
}

// NewFile starts its module.
func (Compiled) NewFile() *coq.File { return NewFile("Compiled") }

// State adds the theorem to a file that defines the pairings.
func (c Compiled) State(file *coq.File) {
	pairings := coq.Ident("the_pairings")
	if !c.Weak {
		file.Theorem(CompiledProof, coq.App("Forall", coq.Ident("implements"), pairings), "apply all_implement", ByComputation)
		return
	}
	file.Theorem("some_pairing", coq.App("not", coq.App("eq", pairings, coq.Ident("nil"))), "discriminate")
	file.Theorem(CompiledRefutation, coq.App("Forall", coq.Ident("too_weak"), pairings), "apply none_implements", ByComputation)
}

// Text is the whole module.
func (c Compiled) Text(pairings []compiled.Pairing) string {
	file := c.NewFile()
	file.Define("the_pairings", coq.App("list", coq.Ident("pairing")), coq.Lines(coq.Map(pairings, func(p compiled.Pairing) coq.Term {
		performs := [...]coq.Ident{"Loading", "Storing", "Updating", "Fencing"}[p.Performs]
		return coq.App("Pairing", performs, mode(p.Asked), mode(p.Before), mode(p.Emitted), mode(p.After))
	})...))
	c.State(file)
	return file.String()
}
