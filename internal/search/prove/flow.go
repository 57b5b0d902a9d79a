package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// loop is a natural loop, or the whole kernel.
type loop struct {
	header int
	// blocks are in reverse postorder, so the header comes first.
	blocks   []int
	contains map[int]bool
	assigns  map[int]bool
	meets    bool
}

// flow is the shape of a kernel's control-flow graph, which must be reducible.
type flow struct {
	whole *loop
	loops map[int]*loop
}

func newFlow(k *kernel.Kernel) flow {
	order := k.ReversePostorder()
	predecessors, rank := k.Predecessors(order), map[int]int{}
	for i, block := range order {
		rank[block] = i
	}
	f := flow{whole: newLoop(k, order), loops: map[int]*loop{}}
	for _, header := range order {
		pending := slices.DeleteFunc(slices.Clone(predecessors[header]), func(from int) bool { return rank[from] < rank[header] })
		if len(pending) == 0 {
			continue
		}
		inside := map[int]bool{header: true}
		for ; len(pending) > 0; pending = pending[1:] {
			if block := pending[0]; !inside[block] {
				inside[block] = true
				pending = append(pending, predecessors[block]...)
			}
		}
		f.loops[header] = newLoop(k, slices.DeleteFunc(slices.Clone(order), func(block int) bool { return !inside[block] }))
	}
	return f
}

func newLoop(k *kernel.Kernel, blocks []int) *loop {
	l := &loop{header: blocks[0], blocks: blocks, contains: map[int]bool{}, assigns: map[int]bool{}}
	for _, block := range blocks {
		l.contains[block] = true
		for _, statement := range k.Blocks[block].Statements {
			if target, ok := kernel.Target(statement.Instruction); ok {
				l.assigns[target] = true
			}
			switch in := statement.Instruction.(type) {
			case kernel.Put:
				for i := range in.Count {
					l.assigns[in.First+i] = true
				}
			case kernel.Meet:
				l.meets = true
			}
		}
	}
	return l
}

// instructions lists those of a kernel's instructions that have type T.
func instructions[T kernel.Instruction](k *kernel.Kernel) []T {
	var all []T
	for _, block := range k.Blocks {
		for _, statement := range block.Statements {
			if in, ok := statement.Instruction.(T); ok {
				all = append(all, in)
			}
		}
	}
	return all
}
