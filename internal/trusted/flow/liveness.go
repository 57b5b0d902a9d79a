package flow

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Set holds variables or nodes.
type Set map[int]bool

// SetOf holds the given members.
func SetOf(members ...int) Set {
	s := Set{}
	s.Add(members...)
	return s
}

// Add puts members in s.
func (s Set) Add(members ...int) {
	for _, member := range members {
		s[member] = true
	}
}

// AddVars adds the variables of those terms that are not nil.
func (s Set) AddVars(terms ...*term.Term) {
	for _, t := range terms {
		if t != nil {
			s.Add(t.Vars()...)
		}
	}
}

// HasAny reports whether one of the candidates is in s.
func (s Set) HasAny(candidates []int) bool {
	return slices.ContainsFunc(candidates, func(candidate int) bool { return s[candidate] })
}

// Liveness has the variables that are live on entry to each node.
type Liveness []Set

// Live solves liveness for the nodes below count. Its argument through turns what is live after a
// node into what is live before it, and must not make less of more.
func (g Graph) Live(count int, through func(node int, live Set)) Liveness {
	atEntry := make(Liveness, count)
	for changed := true; changed; {
		changed = false
		for node := count - 1; node >= 0; node-- {
			live := atEntry.union(g(node))
			through(node, live)
			changed = changed || len(live) != len(atEntry[node])
			atEntry[node] = live
		}
	}
	return atEntry
}

func (l Liveness) union(nodes []int) Set {
	live := Set{}
	for _, node := range nodes {
		maps.Copy(live, l[node])
	}
	return live
}

// Live solves liveness for a kernel's blocks. Branches and hints read their variables, and stepBack
// says what an instruction reads and sets.
func Live(k *kernel.Kernel, stepBack func(live Set, at kernel.Site, instruction kernel.Instruction)) Liveness {
	return Of(k).Live(len(k.Blocks), func(index int, live Set) {
		block := k.Blocks[index]
		live.AddVars(block.Condition())
		for i, statement := range slices.Backward(block.Statements) {
			stepBack(live, kernel.Site{Block: index, Index: i}, statement.Instruction)
		}
		for _, hint := range block.Invariants {
			live.AddVars(hint.Condition)
		}
	})
}

// AtExit is what is live after a block's statements.
func (l Liveness) AtExit(block kernel.Block) Set {
	live := l.union(block.Terminator.Successors())
	live.AddVars(block.Condition())
	return live
}
