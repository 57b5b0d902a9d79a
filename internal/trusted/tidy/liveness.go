package tidy

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// liveAtStart gives, for each block, the locals whose values can reach an effect, a check, a branch or a hint.
func liveAtStart(k *kernel.Kernel) []set {
	starts := make([]set, len(k.Blocks))
	for changed := true; changed; {
		changed = false
		for i, block := range slices.Backward(k.Blocks) {
			live := liveAtEnd(block, starts)
			for _, statement := range slices.Backward(block.Statements) {
				live.stepBack(needed(k, statement.Instruction, live))
			}
			for _, hint := range block.Invariants {
				live.addVars(hint.Condition)
			}
			changed = changed || len(live) != len(starts[i])
			starts[i] = live
		}
	}
	return starts
}

// LiveAt lists the locals whose values matter from the start of a block on.
func LiveAt(k *kernel.Kernel, block int) []int {
	return slices.Sorted(maps.Keys(liveAtStart(k)[block]))
}

func liveAtEnd(block kernel.Block, starts []set) set {
	live := set{}
	for _, next := range block.Terminator.Successors() {
		maps.Copy(live, starts[next])
	}
	if branch, ok := block.Terminator.(kernel.Branch); ok {
		live.addVars(branch.Condition)
	}
	return live
}

// stepBack turns the locals that are live after an instruction into those live before it.
func (s set) stepBack(instruction kernel.Instruction) {
	if in, ok := instruction.(kernel.Update); ok {
		s.addVars(in.Condition)
		s.addVars(in.Value)
		instruction = kernel.Load{Target: in.Target, Address: in.Address}
	}
	if target, ok := kernel.Target(instruction); ok {
		delete(s, target)
	}
	if _, ok := instruction.(kernel.Pick); ok {
		for _, local := range elements(instruction) {
			s[local] = true
		}
	}
	for _, operand := range kernel.Operands(instruction) {
		s.addVars(operand)
	}
}

// needed returns what must remain of an instruction, given the locals that are live after it.
func needed(k *kernel.Kernel, instruction kernel.Instruction, live set) kernel.Instruction {
	if slices.ContainsFunc(written(instruction), func(local int) bool { return live[local] }) {
		return instruction
	}
	switch instruction.(type) {
	case kernel.Assign, kernel.Choose:
		return nil
	case kernel.Pick, kernel.Put:
		return k.Requirements(instruction)[0]
	default:
		return instruction
	}
}

func removeDeadCode(k *kernel.Kernel) {
	starts := liveAtStart(k)
	for i, block := range k.Blocks {
		live := liveAtEnd(block, starts)
		var kept []kernel.Statement
		for _, statement := range slices.Backward(block.Statements) {
			if statement.Instruction = needed(k, statement.Instruction, live); statement.Instruction != nil {
				live.stepBack(statement.Instruction)
				kept = append(kept, statement)
			}
		}
		slices.Reverse(kept)
		k.Blocks[i].Statements = kept
	}
}

// conflicts gives, for each local, those that are live where it is set to something else.
func conflicts(k *kernel.Kernel) map[int]set {
	all := map[int]set{}
	add := func(a, b int) {
		if all[a] == nil {
			all[a] = set{}
		}
		all[a][b] = true
	}
	starts, inArrays := liveAtStart(k), arrayLocals(k)
	for _, block := range k.Blocks {
		live := liveAtEnd(block, starts)
		for _, statement := range slices.Backward(block.Statements) {
			if in, ok := statement.Instruction.(kernel.Update); ok {
				live.addVars(in.Condition)
				live.addVars(in.Value)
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
			live.stepBack(statement.Instruction)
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
func coalesce(k *kernel.Kernel) {
	clashes, inArrays, merged := conflicts(k), arrayLocals(k), map[int]int{}
	find := func(local int) int {
		for merged[local] != 0 {
			local = merged[local]
		}
		return local
	}
	eachInstruction(k, func(instruction kernel.Instruction) {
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
			clashes[target] = set{}
		}
		maps.Copy(clashes[target], clashes[source])
	})
	renameLocals(k, find)
}
