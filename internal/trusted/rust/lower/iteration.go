package lower

import (
	"slices"

	"gonum.org/v1/gonum/graph/flow"
	"gonum.org/v1/gonum/graph/simple"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// PTX asks that a block's threads agree on every condition around a barrier. The model only compares
// the calls that they reach, so it would accept threads that reach one call in different iterations.
// Where a condition in a loop may let them, the report says what is assumed.

// iterationsMayDiffer reports whether a barrier in a loop is under a condition that may differ
// between the threads of a block. One that only leaves the outermost loop does not count.
func iterationsMayDiffer(k *kernel.Kernel) bool {
	order := k.ReversePostorder()
	before, checked := k.Predecessors(order), map[int]bool{}
	for _, block := range order {
		if checked[block] || !hasBarrier(k.Blocks[block]) {
			continue
		}
		leading := closure(before[block], func(b int) []int { return before[b] })
		if !leading[block] {
			continue
		}
		loop := closure([]int{block}, func(b int) []int {
			return slices.DeleteFunc(k.Blocks[b].Terminator.Successors(), func(next int) bool { return !leading[next] })
		})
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

// closure holds some blocks, and all that next leads to from them.
func closure(from []int, next func(int) []int) map[int]bool {
	all := map[int]bool{}
	for pending := slices.Clone(from); len(pending) > 0; pending = pending[1:] {
		if !all[pending[0]] {
			all[pending[0]] = true
			pending = append(pending, next(pending[0])...)
		}
	}
	return all
}

// loopFlow holds the ways from the kernel's start to the end of one iteration of an outermost loop.
type loopFlow struct {
	kernel *kernel.Kernel
	next   map[int][]int
	// joins gives the first block that all ways from a block pass.
	joins flow.DominatorTree
}

const endOfIteration = -1

func newLoopFlow(k *kernel.Kernel, order []int, leading, loop map[int]bool) loopFlow {
	head := order[slices.IndexFunc(order, func(b int) bool { return loop[b] })]
	next, reversed := map[int][]int{}, simple.NewDirectedGraph()
	for block := range leading {
		for _, to := range k.Blocks[block].Terminator.Successors() {
			if !leading[to] {
				continue
			}
			if to == head && loop[block] {
				to = endOfIteration
			}
			if next[block] = append(next[block], to); to != block {
				reversed.SetEdge(simple.Edge{F: simple.Node(to), T: simple.Node(block)})
			}
		}
	}
	return loopFlow{k, next, flow.Dominators(simple.Node(endOfIteration), reversed)}
}

// divergent holds the blocks that only some threads of a block may run.
func (f loopFlow) divergent() map[int]bool {
	blocks, varying := map[int]bool{}, map[int]bool{kernel.ThreadX: true, kernel.ThreadY: true, kernel.ThreadZ: true}
	varies := func(t *term.Term) bool { return slices.ContainsFunc(t.Vars(), func(v int) bool { return varying[v] }) }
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
func (f loopFlow) markSides(branch int, blocks map[int]bool) {
	join := int(f.joins.DominatorOf(int64(branch)).ID())
	short := func(block int) []int {
		return slices.DeleteFunc(slices.Clone(f.next[block]), func(next int) bool { return next == join })
	}
	for block := range closure(short(branch), short) {
		blocks[block] = true
	}
}

// spread adds the locals that an instruction may set differently in the threads of a block. Plain
// loads from one address agree unless they race.
func spread(instruction kernel.Instruction, varying map[int]bool, differs bool) {
	switch in := instruction.(type) {
	case kernel.Put:
		for i := 0; differs && i < in.Count; i++ {
			varying[in.First+i] = true
		}
	case kernel.Pick:
		for i := range in.Count {
			differs = differs || varying[in.First+i]
		}
	case kernel.Meet:
		differs = in.Mask != nil
	case kernel.Choose:
		differs = true
	}
	if target, ok := kernel.Target(instruction); ok && (differs || kernel.IsAtomic(instruction)) {
		varying[target] = true
	}
}
