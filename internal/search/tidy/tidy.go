// Package tidy shortens a freshly lowered kernel, since every statement costs proof time. Start
// with [Kernel].
//
// Package validate checks each step, so a mistake here makes a kernel unsupported.
package tidy

import (
	"errors"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/validate"
)

// ErrIrreducible is the error for a loop that can be entered at two places.
var ErrIrreducible = errors.New("a loop with two entries")

// maxRounds only bounds the effort: the kernel is right after any number of rounds.
const maxRounds = 12

// Kernel rewrites k in place.
func Kernel(k *kernel.Kernel) error { return validate.Optimise(k, Optimise) }

// Optimise is the [validate.Optimiser] of every front end.
func Optimise(s *validate.Session) error {
	for range maxRounds {
		before := size(s.Draft)
		if err := round(s); err != nil {
			return err
		}
		if size(s.Draft) == before {
			break
		}
	}
	s.DropImpliedChecks()
	removeDeadCode(s)
	renumberLocals(s)
	markFlags(s.Draft)
	return nil
}

func round(s *validate.Session) error {
	straighten(s)
	removeDeadCode(s)
	s.Rescale(findScales(s.Draft))
	if err := propagate(s); err != nil {
		return err
	}
	straighten(s)
	removeDeadCode(s)
	coalesce(s)
	straighten(s)
	flattenDiamonds(s)
	straighten(s)
	return nil
}

// size counts the blocks, the statements and the nodes of their terms.
func size(k *kernel.Kernel) [3]int {
	counts := [3]int{len(k.Blocks)}
	for _, block := range k.Blocks {
		counts[1] += len(block.Statements)
		for _, operand := range block.Terms() {
			counts[2] += operand.Size()
		}
	}
	return counts
}
