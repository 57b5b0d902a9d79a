package suggest

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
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
	step := written(arith.Expand(term.Sub(value.Rewrite(withoutWrap), term.Var(local))))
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
	loops := map[int]loop{}
	for _, l := range flow.Loops(k) {
		loops[l.Header] = assignedIn(k, l.Blocks)
	}
	return loops
}

func assignedIn(k *kernel.Kernel, blocks []int) loop {
	values := loop{}
	for _, block := range blocks {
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
func steering(k *kernel.Kernel) flow.Set {
	roots, sources := flow.Set{}, map[int][]int{}
	for _, block := range k.Blocks {
		for _, statement := range block.Statements {
			if in, ok := statement.Instruction.(kernel.Assign); ok {
				sources[in.Target] = append(sources[in.Target], in.Value.Vars()...)
			}
			if in, ok := statement.Instruction.(kernel.Meet); ok {
				sources[in.Target] = append(sources[in.Target], in.Value.Vars()...)
			}
			for _, requirement := range k.Requirements(statement.Instruction) {
				roots.AddVars(requirement.Condition)
			}
		}
		roots.AddVars(block.Condition())
	}
	return flow.SetOf(flow.Edges(sources).Reach(slices.Collect(maps.Keys(roots))...)...)
}
