package verify

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
)

// guessMovement lists the parameters' allocations whose number never flows into a read, or into a
// write. It is only a guess until Coq has checked it.
func guessMovement(k *kernel.Kernel) emit.Movement {
	ofParameters := func(allocations []int) (numbers []int) {
		for _, p := range k.Parameters {
			if p.Value == nil && slices.Contains(allocations, p.Allocation) {
				numbers = lists.AppendNew(numbers, p.Allocation)
			}
		}
		return numbers
	}
	return emit.Movement{Unread: ofParameters(prove.Unread(k)), Unwritten: ofParameters(prove.Unwritten(k))}
}

// buffers tells accepted claims by parameter. Parameters that may alias share one allocation.
func (j *job) buffers(accepted emit.Movement) []Buffer {
	var all []Buffer
	for _, p := range j.lowered.Kernel.Parameters {
		if p.Value != nil {
			continue
		}
		b := Buffer{Name: p.Name, NeverRead: slices.Contains(accepted.Unread, p.Allocation), NeverWritten: slices.Contains(accepted.Unwritten, p.Allocation)}
		if b.NeverRead || b.NeverWritten {
			b.Theorem = j.module + "." + emit.MovementTheorem
		}
		all = append(all, b)
	}
	return all
}
