package refute

import (
	"gonum.org/v1/gonum/graph/flow"
	"gonum.org/v1/gonum/graph/simple"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// arms is the code between a branch and the block where its paths join, with all that it can change.
type arms struct {
	// join is noJoin if they end apart.
	join                int
	locals, allocations []int
	synchronises        bool
}

const noJoin = -1

// branches finds each branch's arms when it is first asked for.
type branches struct {
	kernel *kernel.Kernel
	// joins has the postdominators among the paths that return.
	joins flow.DominatorTree
	known map[int]*arms
}

func branchesOf(k *kernel.Kernel) *branches {
	reversed := simple.NewDirectedGraph()
	reversed.AddNode(simple.Node(noJoin))
	for index, block := range k.Blocks {
		successors := block.Terminator.Successors()
		if _, returns := block.Terminator.(kernel.Return); returns {
			successors = []int{noJoin}
		}
		for _, next := range successors {
			if next != index {
				reversed.SetEdge(simple.Edge{F: simple.Node(next), T: simple.Node(index)})
			}
		}
	}
	return &branches{k, flow.Dominators(simple.Node(noJoin), reversed), map[int]*arms{}}
}

func (bs *branches) after(branch int) *arms {
	if r := bs.known[branch]; r != nil {
		return r
	}
	r := &arms{join: noJoin}
	if join := bs.joins.DominatorOf(int64(branch)); join != nil {
		r.join = int(join.ID())
	}
	seen := map[int]bool{r.join: true}
	for pending := bs.kernel.Blocks[branch].Terminator.Successors(); len(pending) > 0; pending = pending[1:] {
		if index := pending[0]; !seen[index] {
			seen[index] = true
			for _, statement := range bs.kernel.Blocks[index].Statements {
				r.add(bs.kernel, statement.Instruction)
			}
			pending = append(pending, bs.kernel.Blocks[index].Terminator.Successors()...)
		}
	}
	r.locals, r.allocations = distinct(r.locals), distinct(r.allocations)
	bs.known[branch] = r
	return r
}

func (r *arms) add(k *kernel.Kernel, instruction kernel.Instruction) {
	r.synchronises = r.synchronises || kernel.IsAtomic(instruction)
	if target, ok := kernel.Target(instruction); ok {
		r.locals = append(r.locals, target)
	}
	switch in := instruction.(type) {
	case kernel.Put:
		for i := range in.Count {
			r.locals = append(r.locals, in.First+i)
		}
	case kernel.Store:
		r.allocations = append(r.allocations, k.AllocationsAt(in.Address)...)
	case kernel.Update:
		r.allocations = append(r.allocations, k.AllocationsAt(in.Address)...)
	case kernel.Meet:
		r.synchronises = true
	}
}
