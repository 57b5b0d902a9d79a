package refute

import (
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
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
	joins map[int]int
	known map[int]*arms
}

func branchesOf(k *kernel.Kernel) *branches {
	toExit := flow.Graph(func(block int) []int {
		if _, returns := k.Blocks[block].Terminator.(kernel.Return); returns {
			return []int{noJoin}
		}
		return k.Blocks[block].Terminator.Successors()
	})
	return &branches{k, toExit.Reversed(flow.Order(k)).Dominators(noJoin), map[int]*arms{}}
}

func (bs *branches) after(branch int) *arms {
	if r := bs.known[branch]; r != nil {
		return r
	}
	r := &arms{join: noJoin}
	if join, ok := bs.joins[branch]; ok {
		r.join = join
	}
	short := flow.Of(bs.kernel).Without(func(block int) bool { return block == r.join })
	for _, index := range short.Reach(short(branch)...) {
		for _, statement := range bs.kernel.Blocks[index].Statements {
			r.add(bs.kernel, statement.Instruction)
		}
	}
	r.locals, r.allocations = distinct(r.locals), distinct(r.allocations)
	bs.known[branch] = r
	return r
}

func (r *arms) add(k *kernel.Kernel, instruction kernel.Instruction) {
	r.synchronises = r.synchronises || kernel.IsAtomic(instruction)
	r.locals = append(r.locals, kernel.Written(instruction)...)
	switch in := instruction.(type) {
	case kernel.Store:
		r.allocations = append(r.allocations, k.AllocationsAt(in.Address)...)
	case kernel.Update:
		r.allocations = append(r.allocations, k.AllocationsAt(in.Address)...)
	case kernel.Meet:
		r.synchronises = true
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Load, kernel.Fence:
	}
}
