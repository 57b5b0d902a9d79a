package suggest

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// loop gives each local that a loop sets the value that it is assigned there, or nil if there is not just one.
type loop map[int]*term.Term

// step is what an iteration adds to a local, in terms of what the loop leaves alone. It is nil if there is no such term.
func (l loop) step(local int) *term.Term {
	if l[local] == nil {
		return nil
	}
	value := l[local]
	for range 3 { // through a few temporaries
		value = value.Substitute(func(leaf *term.Term) *term.Term {
			if leaf.Kind == term.KindVar && leaf.Index != local && l[leaf.Index] != nil && !slices.Contains(l[leaf.Index].Vars(), leaf.Index) {
				return l[leaf.Index]
			}
			return nil
		})
	}
	step := expand(term.Sub(value.Rewrite(withoutWrap), term.Var(local))).term()
	if slices.ContainsFunc(step.Vars(), func(other int) bool { _, set := l[other]; return set }) {
		return nil
	}
	return step
}

// shrinks reports whether the loop only divides a local.
func (l loop) shrinks(local int) bool {
	return l[local] != nil && l[local].Is(term.OpDiv) && l[local].Args[0] == term.Var(local)
}

// loopsOf gives the loop that each block heads, which is empty if it heads none.
func loopsOf(k *kernel.Kernel) map[int]loop {
	predecessors := map[int][]int{}
	for index, block := range k.Blocks {
		for _, next := range block.Terminator.Successors() {
			predecessors[next] = append(predecessors[next], index)
		}
	}
	loops := map[int]loop{}
	for header := range k.Blocks {
		body := map[int]bool{}
		var include func(block int)
		include = func(block int) {
			if block < header || body[block] {
				return
			}
			if body[block] = true; block != header {
				for _, before := range predecessors[block] {
					include(before)
				}
			}
		}
		for _, from := range predecessors[header] {
			include(from)
		}
		loops[header] = assignedIn(k, body)
	}
	return loops
}

func assignedIn(k *kernel.Kernel, blocks map[int]bool) loop {
	values := loop{}
	for block := range blocks {
		for _, statement := range k.Blocks[block].Statements {
			if target, ok := kernel.Target(statement.Instruction); ok {
				in, _ := statement.Instruction.(kernel.Assign)
				if _, again := values[target]; again {
					in.Value = nil
				}
				values[target] = in.Value
			}
		}
	}
	return values
}

// steering finds the locals whose values reach an address, a branch or a check.
func steering(k *kernel.Kernel) map[int]bool {
	steers, sources := map[int]bool{}, map[int][]*term.Term{}
	var roots []*term.Term
	for _, block := range k.Blocks {
		for _, statement := range block.Statements {
			if in, ok := statement.Instruction.(kernel.Assign); ok {
				sources[in.Target] = append(sources[in.Target], in.Value)
			}
			for _, requirement := range k.Requirements(statement.Instruction) {
				roots = append(roots, requirement.Condition)
			}
		}
		if branch, ok := block.Terminator.(kernel.Branch); ok {
			roots = append(roots, branch.Condition)
		}
	}
	for ; len(roots) > 0; roots = roots[1:] {
		for _, local := range roots[0].Vars() {
			if !steers[local] {
				steers[local], roots = true, append(roots, sources[local]...)
			}
		}
	}
	return steers
}
