package prove

import (
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Unwritten lists the allocations whose number never flows into a write.
func Unwritten(k *kernel.Kernel) []int { return untouched[kernel.Store](k) }

// Unread lists the allocations whose number never flows into a read.
func Unread(k *kernel.Kernel) []int { return untouched[kernel.Load](k) }

// untouched lists the allocations that no update and no instruction of type T can access.
func untouched[T kernel.Instruction](k *kernel.Kernel) []int {
	sources := map[int][]*term.Term{}
	for _, block := range k.Blocks {
		for _, statement := range block.Statements {
			noteSources(sources, statement.Instruction)
		}
	}
	seen, anything := map[*term.Term]bool{}, false
	var follow func(*term.Term)
	follow = func(t *term.Term) {
		if seen[t] {
			return
		}
		seen[t] = true
		switch {
		case t == nil:
			anything = true
		case t.Kind == term.KindVar && t.Index >= kernel.FirstLocal:
			for _, source := range sources[t.Index] {
				follow(source)
			}
		case t.Is(term.OpIf):
			follow(t.Args[1])
			follow(t.Args[2])
		case !t.IsConst():
			anything = true
		}
	}
	for _, access := range instructions[T](k) {
		at, _ := kernel.AddressOf(access)
		follow(at.Allocation)
	}
	for _, update := range instructions[kernel.Update](k) {
		follow(update.Address.Allocation)
	}
	var all []int
	for allocation := 1; allocation <= len(k.Allocations) && !anything; allocation++ {
		if !seen[term.Int(allocation)] {
			all = append(all, allocation)
		}
	}
	return all
}

// noteSources records what an instruction may copy into each local, with nil for an unknown value.
func noteSources(sources map[int][]*term.Term, instruction kernel.Instruction) {
	switch in := instruction.(type) {
	case kernel.Assign:
		sources[in.Target] = append(sources[in.Target], in.Value)
	case kernel.Pick:
		for i := range in.Count {
			sources[in.Target] = append(sources[in.Target], term.Var(in.First+i))
		}
	case kernel.Put:
		for i := range in.Count {
			sources[in.First+i] = append(sources[in.First+i], in.Value)
		}
	case kernel.Choose, kernel.Require, kernel.Load, kernel.Store, kernel.Update, kernel.Fence, kernel.Meet:
		if target, ok := kernel.Target(in); ok {
			sources[target] = append(sources[target], nil)
		}
	}
}
