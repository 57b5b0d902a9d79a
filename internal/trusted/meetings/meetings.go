// Package meetings gives a kernel's barriers and warp operations the rules of the PTX ISA that span
// more than one call. Both front ends call [Settle] on a finished kernel.
package meetings

import "github.com/cuq-verifier/cuq/internal/trusted/kernel"

// Settle rewrites k in place, and reports whether it has added code that is worth tidying. Each call must have
// a name of its own. independent says that the lanes of a warp have their own program counters, as from sm_70 on.
func Settle(k *kernel.Kernel, independent bool) (grown bool) {
	if independent {
		shareNames(k)
	}
	grown = trackUndefined(k)
	grown = dropRepeats(k) || grown
	numberIterations(k, independent)
	return grown
}

// The operations that are aligned within a warp. A constant Source of theirs asks nothing.
const (
	Matrix    = "matrix"
	Converged = "converged"
)

func (c call) isAligned(independent bool) bool {
	return !independent || c.Operation == "" || c.Operation == Matrix || c.Operation == Converged
}

// dropRepeats leaves out a matrix instruction's meeting if the lanes come straight from that of another.
func dropRepeats(k *kernel.Kernel) (dropped bool) {
	var last call
	for _, c := range callsOf(k) {
		if c.Operation == Matrix && last.Operation == Matrix && c.Block == last.Block && !k.Contract.EarlyExit && c.Source.IsConst() {
			k.Blocks[c.Block].Statements[c.Index].Instruction, dropped = kernel.Assign{Target: c.Target, Value: kernel.EveryLane}, true
			last.Repeats++
			last.store(k)
			continue
		}
		last = c
	}
	return dropped
}

// call is a meeting with its place.
type call struct {
	kernel.Meet
	kernel.Site
}

func callsOf(k *kernel.Kernel) []call {
	var all []call
	for b, block := range k.Blocks {
		for i, statement := range block.Statements {
			if meet, ok := statement.Instruction.(kernel.Meet); ok {
				all = append(all, call{meet, kernel.Site{Block: b, Index: i}})
			}
		}
	}
	return all
}

func (c call) store(k *kernel.Kernel) { k.Blocks[c.Block].Statements[c.Index].Instruction = c.Meet }
