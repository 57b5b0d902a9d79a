// Package validate checks each step by which an untrusted optimiser shortens a kernel. Start with [Optimise].
//
// A step keeps, for every thread, the sequence of accesses, fences and meetings, the kind of the fault
// that ends it, and whether it ends. No proof covers this package.
package validate

import (
	"cmp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Optimiser shortens a session's draft. It is not trusted.
type Optimiser func(*Session) error

// Session holds a kernel that changes only by checked steps.
type Session struct {
	// Draft is the optimiser's copy, which each step brings up to date. Its locals' names and tags are taken unchecked.
	Draft   *kernel.Kernel
	checked *kernel.Kernel
	err     error
}

// Rejection is the error for a step that may change what a kernel does.
type Rejection struct{ Reason string }

func (r *Rejection) Error() string {
	return "a kernel that cuq shortens wrongly (" + r.Reason + "; please report this)"
}

// Optimise rewrites k in place. It relies on the contract to keep each input within its Type. After an
// error, k is of no use.
func Optimise(k *kernel.Kernel, optimiser Optimiser) error {
	draft := *k
	draft.Locals = slices.Clone(k.Locals)
	s := &Session{Draft: &draft, checked: k}
	s.refresh()
	if err := optimiser(s); err != nil || s.err != nil {
		return cmp.Or(s.err, err)
	}
	for i, local := range draft.Locals {
		k.Locals[i].Name, k.Locals[i].Tag = local.Name, local.Tag
	}
	return nil
}

func (s *Session) require(holds bool, otherwise string) {
	if !holds && s.err == nil {
		s.err = &Rejection{otherwise}
	}
}

func (s *Session) refresh() { s.Draft.Blocks = cloned(s.checked.Blocks) }

func cloned(blocks []kernel.Block) []kernel.Block {
	blocks = slices.Clone(blocks)
	for i, block := range blocks {
		blocks[i].Statements, blocks[i].Invariants = slices.Clone(block.Statements), slices.Clone(block.Invariants)
	}
	return blocks
}
