// Package tidy shortens a freshly lowered kernel, since every statement costs proof time. Start
// with [Kernel].
//
// No proof covers this package. Each pass keeps, for every thread, the sequence of accesses, fences
// and meetings, and the kind of the fault that ends it.
package tidy

import (
	"errors"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// ErrIrreducible is the error for a loop that can be entered at two places.
var ErrIrreducible = errors.New("a loop with two entries")

// maxRounds only bounds the effort: the kernel is right after any number of rounds.
const maxRounds = 12

// Kernel rewrites k in place. It relies on the contract to keep each input within its Type.
func Kernel(k *kernel.Kernel) error {
	for range maxRounds {
		before := size(k)
		if err := round(k); err != nil {
			return err
		}
		if size(k) == before {
			break
		}
	}
	dropImpliedRequires(k)
	removeDeadCode(k)
	renumberLocals(k)
	markFlags(k)
	return nil
}

// Specialise rewrites k in place for a contract that fixes some inputs.
func Specialise(k *kernel.Kernel, values map[*term.Term]*term.Term) error {
	mapTerms(k, func(t *term.Term) *term.Term { return t.Replace(values) })
	return Kernel(k)
}

func round(k *kernel.Kernel) error {
	straighten(k)
	removeDeadCode(k)
	rescale(k)
	if err := propagate(k); err != nil {
		return err
	}
	straighten(k)
	removeDeadCode(k)
	coalesce(k)
	straighten(k)
	flattenDiamonds(k)
	straighten(k)
	return nil
}

// size counts the blocks, the statements and the nodes of their terms.
func size(k *kernel.Kernel) [3]int {
	counts := [3]int{len(k.Blocks)}
	for _, block := range k.Blocks {
		counts[1] += len(block.Statements)
		for _, operand := range Terms(block) {
			counts[2] += nodes(operand)
		}
	}
	return counts
}
