package tidy

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/internal/trusted/validate"
)

// liveAtStart gives, for each block, the locals whose values can reach an effect, a check, a branch or a hint.
func liveAtStart(k *kernel.Kernel) flow.Liveness {
	return flow.Live(k, func(live flow.Set, _ kernel.Site, instruction kernel.Instruction) {
		if kept := validate.Needed(k, instruction, live); kept != nil {
			validate.StepBack(live, kept)
		}
	})
}

// LiveAt lists the locals whose values matter from the start of a block on.
func LiveAt(k *kernel.Kernel, block int) []int {
	return slices.Sorted(maps.Keys(liveAtStart(k)[block]))
}

func removeDeadCode(s *validate.Session) { s.Prune(liveAtStart(s.Draft)) }

// conflicts gives, for each local, those that are live where it is set to something else.
func conflicts(k *kernel.Kernel, starts flow.Liveness) map[int]flow.Set {
	all := map[int]flow.Set{}
	add := func(a, b int) {
		if all[a] == nil {
			all[a] = flow.Set{}
		}
		all[a][b] = true
	}
	inArrays := arrayLocals(k)
	for _, block := range k.Blocks {
		live := starts.AtExit(block)
		for _, statement := range slices.Backward(block.Statements) {
			if in, ok := statement.Instruction.(kernel.Update); ok {
				live.AddVars(in.Condition, in.Value)
			}
			if target, ok := kernel.Target(statement.Instruction); ok && !inArrays[target] {
				_, source := copied(k, statement.Instruction)
				for other := range live {
					if other != target && other != source && !inArrays[other] {
						add(target, other)
						add(other, target)
					}
				}
			}
			validate.StepBack(live, statement.Instruction)
		}
	}
	return all
}

// copied returns the two locals of a copy between equal types, or zeroes.
func copied(k *kernel.Kernel, instruction kernel.Instruction) (target, source int) {
	in, ok := instruction.(kernel.Assign)
	if !ok || in.Value.Kind != term.KindVar || in.Value.Index < kernel.FirstLocal || k.Type(in.Target) != k.Type(in.Value.Index) {
		return 0, 0
	}
	return in.Target, in.Value.Index
}

// coalesce merges the two locals of a copy if they never hold different values that are both needed.
// The kernel must have no dead code.
func coalesce(s *validate.Session) {
	k := s.Draft
	live := liveAtStart(k)
	clashes, inArrays, merged := conflicts(k, live), arrayLocals(k), map[int]int{}
	find := func(local int) int {
		for merged[local] != 0 {
			local = merged[local]
		}
		return local
	}
	k.EachInstruction(func(instruction kernel.Instruction) {
		target, source := copied(k, instruction)
		target, source = find(target), find(source)
		if target == source || inArrays[target] || inArrays[source] || isTag(k, target) != isTag(k, source) {
			return
		}
		for other := range clashes[source] {
			if find(other) == target {
				return
			}
		}
		shareName(k, target, source)
		merged[source] = target
		if clashes[target] == nil {
			clashes[target] = flow.Set{}
		}
		maps.Copy(clashes[target], clashes[source])
	})
	holders := make([]int, kernel.FirstLocal+len(k.Locals))
	for local := range holders {
		holders[local] = find(local)
	}
	s.Rename(live, holders, k.Locals)
}
