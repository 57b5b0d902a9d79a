package tidy

import (
	"math/big"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/internal/trusted/validate"
)

// findScales gives each Integer local a number that divides all its values. A byte offset that moves by
// whole elements can then count elements, so that no proof needs an invariant for its alignment.
func findScales(k *kernel.Kernel) map[int]*big.Int {
	scales, inArrays := map[int]*big.Int{}, arrayLocals(k)
	k.EachInstruction(func(instruction kernel.Instruction) {
		if local, ok := kernel.Target(instruction); ok && k.Type(local) == term.Integer && !inArrays[local] && !isTag(k, local) {
			scales[local] = new(big.Int)
		}
	})
	for changed := true; changed; {
		changed = false
		k.EachInstruction(func(instruction kernel.Instruction) {
			local, _ := kernel.Target(instruction)
			if scales[local] == nil {
				return
			}
			scale := validate.Divisor(instruction, scales)
			changed = changed || scale.Cmp(scales[local]) != 0
			scales[local] = scale
		})
	}
	return scales
}
