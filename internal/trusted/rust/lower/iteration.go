package lower

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// PTX asks that a block's threads agree on every condition around a barrier. The model only compares
// the calls that they reach, so it would accept threads that reach one call in different iterations.
// Where a condition in a loop may let them, the report says what is assumed.

// iterationsMayDiffer reports whether a barrier in a loop is under a condition that may differ
// between the threads of a block. One that only leaves the outermost loop does not count.
func iterationsMayDiffer(k *kernel.Kernel) bool {
	order := flow.Order(k)
	before, checked := flow.Of(k).Reversed(order), flow.Set{}
	for _, block := range order {
		if checked[block] || !hasBarrier(k.Blocks[block]) {
			continue
		}
		leading := flow.SetOf(before.Reach(before(block)...)...)
		if !leading[block] {
			continue
		}
		loop := flow.SetOf(flow.Of(k).Without(func(next int) bool { return !leading[next] }).Reach(block)...)
		divergent := newLoopFlow(k, order, leading, loop).divergent()
		for b := range loop {
			if checked[b] = true; divergent[b] && hasBarrier(k.Blocks[b]) {
				return true
			}
		}
	}
	return false
}

func hasBarrier(block kernel.Block) bool {
	return slices.ContainsFunc(block.Statements, func(s kernel.Statement) bool {
		meet, ok := s.Instruction.(kernel.Meet)
		return ok && meet.Mask == nil
	})
}

// loopFlow holds the ways from the kernel's start to the end of one iteration of an outermost loop.
type loopFlow struct {
	kernel *kernel.Kernel
	next   map[int][]int
	// joins gives the first block that all ways from a block pass.
	joins map[int]int
}

const endOfIteration = -1

func newLoopFlow(k *kernel.Kernel, order []int, leading, loop flow.Set) loopFlow {
	head := order[slices.IndexFunc(order, func(b int) bool { return loop[b] })]
	next := map[int][]int{}
	for block := range leading {
		for _, to := range k.Blocks[block].Terminator.Successors() {
			if !leading[to] {
				continue
			}
			if to == head && loop[block] {
				to = endOfIteration
			}
			next[block] = append(next[block], to)
		}
	}
	return loopFlow{k, next, flow.Edges(next).Reversed(order).Dominators(endOfIteration)}
}

// divergent holds the blocks that only some threads of a block may run.
func (f loopFlow) divergent() flow.Set {
	blocks, varying := flow.Set{}, flow.Set{kernel.ThreadX: true, kernel.ThreadY: true, kernel.ThreadZ: true}
	varies := func(t *term.Term) bool { return varying.HasAny(t.Vars()) }
	for known := 0; known != len(blocks)+len(varying); {
		known = len(blocks) + len(varying)
		for index := range f.next {
			block := f.kernel.Blocks[index]
			for _, statement := range block.Statements {
				spread(statement.Instruction, varying, blocks[index] || slices.ContainsFunc(kernel.Operands(statement.Instruction), varies))
			}
			if branch, ok := block.Terminator.(kernel.Branch); ok && varies(branch.Condition) {
				f.markSides(index, blocks)
			}
		}
	}
	return blocks
}

// markSides adds the blocks between a branch and the place where its sides join.
func (f loopFlow) markSides(branch int, blocks flow.Set) {
	short := flow.Edges(f.next).Without(func(next int) bool { return next == f.joins[branch] })
	blocks.Add(short.Reach(short(branch)...)...)
}

// spread adds the locals that an instruction may set differently in the threads of a block. Plain
// loads from one address agree unless they race.
func spread(instruction kernel.Instruction, varying flow.Set, differs bool) {
	switch in := instruction.(type) {
	case kernel.Pick:
		differs = differs || varying.HasAny(kernel.Elements(in))
	case kernel.Meet:
		differs = in.Mask != nil
	case kernel.Choose:
		differs = true
	case kernel.Assign, kernel.Put, kernel.Require, kernel.Load, kernel.Store, kernel.Update, kernel.Fence:
	}
	if differs || kernel.IsAtomic(instruction) {
		varying.Add(kernel.Written(instruction)...)
	}
}
