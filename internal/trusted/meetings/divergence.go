package meetings

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// arrival is the node that follows the entry of every target.
const arrival = -1

// entryOf is the node that stands for jumping to a target.
func entryOf(block int) int { return arrival - 1 - block }

// divergent holds the blocks that the threads of one block may run differently often on their way to some
// target blocks, and the entry of each target that only some of them may get to next. A thread that can
// reach no target any more does not count.
func divergent(k *kernel.Kernel, targets flow.Set) flow.Set {
	order := flow.Order(k)
	leading := flow.Of(k).Reversed(order).Reach(slices.DeleteFunc(slices.Clone(order), func(b int) bool { return !targets[b] })...)
	leads, next, nodes := flow.SetOf(leading...), map[int][]int{}, slices.Clone(leading)
	for _, block := range leading {
		for _, to := range k.Blocks[block].Terminator.Successors() {
			if targets[to] {
				next[block] = append(next[block], entryOf(to))
			} else if leads[to] {
				next[block] = append(next[block], to)
			}
		}
		if targets[block] {
			next[entryOf(block)], nodes = []int{arrival}, append(nodes, entryOf(block))
		}
	}
	// joins gives the first node that all ways from a block pass.
	joins := flow.Edges(next).Reversed(nodes).Dominators(arrival)

	blocks, varying := flow.Set{}, flow.SetOf(kernel.ThreadX, kernel.ThreadY, kernel.ThreadZ)
	varies := func(t *term.Term) bool { return varying.HasAny(t.Vars()) }
	unsteady := unsteadyAllocations(k)
	for known := 0; known != len(blocks)+len(varying); {
		known = len(blocks) + len(varying)
		for _, index := range leading {
			block := k.Blocks[index]
			for _, statement := range block.Statements {
				if in := statement.Instruction; blocks[index] || slices.ContainsFunc(kernel.Operands(in), varies) && !pools(in) ||
					isPersonal(k, in, varying, unsteady) {
					varying.Add(kernel.Written(in)...)
				}
			}
			if len(next[index]) > 1 && varies(block.Condition()) {
				sides := flow.Edges(next).Without(func(node int) bool { return node == joins[index] })
				blocks.Add(sides.Reach(sides(index)...)...)
			}
		}
	}
	return blocks
}

// pools reports whether an instruction gives the whole block one answer, whatever each thread puts in.
func pools(instruction kernel.Instruction) bool {
	meet, ok := instruction.(kernel.Meet)
	return ok && meet.Mask == nil
}

// isPersonal reports whether threads can get different results from an instruction whose operands are equal.
func isPersonal(k *kernel.Kernel, instruction kernel.Instruction, varying, unsteady flow.Set) bool {
	switch in := instruction.(type) {
	case kernel.Pick:
		return varying.HasAny(kernel.Elements(in))
	case kernel.Load:
		return in.Mode.Atomic || unsteady.HasAny(k.AllocationsAt(in.Address))
	case kernel.Meet:
		return in.Mask != nil
	case kernel.Choose, kernel.Update:
		return true
	case kernel.Assign, kernel.Put, kernel.Require, kernel.Store, kernel.Fence:
	}
	return false
}

// unsteadyAllocations holds those in which a block's threads can read different values from one address
// between two barriers, without a race. That takes a write, and an acquire or a warp's barrier to order it.
func unsteadyAllocations(k *kernel.Kernel) flow.Set {
	written, orders := flow.Set{}, false
	for _, block := range k.Blocks {
		for _, statement := range block.Statements {
			switch in := statement.Instruction.(type) {
			case kernel.Store:
				written.Add(k.AllocationsAt(in.Address)...)
			case kernel.Update:
				written.Add(k.AllocationsAt(in.Address)...)
				orders = orders || in.Success.Acquires() || in.Failure.Acquires()
			case kernel.Load:
				orders = orders || in.Mode.Ordering.Acquires()
			case kernel.Fence:
				orders = orders || in.Ordering.Acquires()
			case kernel.Meet:
				orders = orders || in.Mask != nil && in.OrdersMemory()
			case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require:
			}
		}
	}
	if !orders {
		return nil
	}
	return written
}
