package compiled

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
)

// FitsMapping reports whether a kernel's code leaves room for the hypotheses of [ptx_execution] in
// theories/Trusted/Mapping.v. The matches are nil if its PTX is not known.
func FitsMapping(k *kernel.Kernel, matches []Match) bool {
	all := operationsOf(k)
	some := func(test func(*Operation) bool) bool { return slices.ContainsFunc(all, test) }
	isSeqCst := func(op *Operation) bool { return op.Mode.Atomic && (isSC(op.Mode.Ordering) || isSC(op.failure)) }
	inBlock := func(op *Operation) bool { return op.Mode.Atomic && op.Mode.Scope == kernel.Cta }
	bothWays := func(op *Operation) bool { return acquires(op.Mode.Ordering) && releases(op.Mode.Ordering) }

	breaksChain := func(op *Operation) bool {
		own := lists.Filter(matches, func(m Match) bool { return *m.Asked == *op })
		return op.Kind == Updating && bothWays(op) && (len(own) == 0 || slices.ContainsFunc(own, func(m Match) bool { return !bothWays(m.Emitted) }))
	}
	isUnevenSeqCst := func(op *Operation) bool {
		return op.Kind <= Updating && isSeqCst(op) && some(func(other *Operation) bool {
			return isSeqCst(other) && inBlock(other) || mayShareAllocation(op, other) && other.size != op.size
		})
	}
	return !some((*Operation).isNarrowUpdate) && !some(isUnevenSeqCst) && (!some(inBlock) || !some(breaksChain))
}
