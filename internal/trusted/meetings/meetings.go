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
	numberIterations(k, independent)
	return trackUndefined(k)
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
