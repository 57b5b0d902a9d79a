package tidy

import (
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// sortBlocks drops the unreachable blocks and puts the others in reverse postorder, so that an
// edge closes a loop exactly if it does not lead to a later block. It gives the old index of each.
func sortBlocks(k *kernel.Kernel) []int {
	order := flow.Order(k)
	position := flow.Positions(order)
	sorted := make([]kernel.Block, len(order))
	for i, block := range order {
		sorted[i] = k.Blocks[block]
		sorted[i].Terminator = retarget(sorted[i].Terminator, func(target int) int { return position[target] })
	}
	k.Blocks = sorted
	return order
}

// retarget passes each successor of a terminator through change.
func retarget(terminator kernel.Terminator, change func(int) int) kernel.Terminator {
	switch t := terminator.(type) {
	case kernel.Goto:
		return kernel.Goto{Target: change(t.Target)}
	case kernel.Branch:
		return kernel.Branch{Condition: t.Condition, Yes: change(t.Yes), No: change(t.No)}
	case kernel.Return, kernel.Abort:
	}
	return terminator
}

// arrayLocals holds the locals that are reached by index, whose order and types must stay.
func arrayLocals(k *kernel.Kernel) flow.Set {
	all := flow.Set{}
	k.EachInstruction(func(instruction kernel.Instruction) {
		all.Add(kernel.Elements(instruction)...)
	})
	return all
}

// inPlace gives each block itself as its origin.
func inPlace(k *kernel.Kernel) []int {
	origins := make([]int, len(k.Blocks))
	for i := range origins {
		origins[i] = i
	}
	return origins
}
