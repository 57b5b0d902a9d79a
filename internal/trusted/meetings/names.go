package meetings

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// shareNames lets the calls of one operation meet each other. Calls that all threads take in one order keep
// their own names, which tell a proof more. That is the stricter rule, so no proof rests on the choice.
func shareNames(k *kernel.Kernel) {
	byOperation := map[string][]call{}
	for _, c := range callsOf(k) {
		byOperation[c.Operation] = append(byOperation[c.Operation], c)
	}
	for _, calls := range byOperation {
		if !calls[0].isAligned(true) && len(calls) > 1 && mayCross(k, calls) {
			for _, c := range calls {
				c.Name = calls[0].Name
				c.store(k)
			}
		}
	}
}

// mayCross reports whether a branch or a computed mask may send two threads to different calls.
func mayCross(k *kernel.Kernel, calls []call) bool {
	var masks []*term.Term
	targets := flow.Set{}
	for _, c := range calls {
		if targets[c.Block] = true; c.Mask != nil && !c.Mask.IsConst() {
			masks = lists.AppendNew(masks, c.Mask)
		}
	}
	apart := divergent(k, targets)
	return len(masks) > 1 || slices.ContainsFunc(calls, func(c call) bool { return apart[entryOf(c.Block)] })
}
