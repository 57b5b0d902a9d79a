package tidy

import (
	"maps"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func isTag(k *kernel.Kernel, local int) bool { return k.Locals[local-kernel.FirstLocal].Tag }

// shareName gives a temporary the name of the source variable that it is copied to or from.
func shareName(k *kernel.Kernel, first, second int) {
	if first < kernel.FirstLocal || second < kernel.FirstLocal {
		return
	}
	a, b := &k.Locals[first-kernel.FirstLocal].Name, &k.Locals[second-kernel.FirstLocal].Name
	unnamed := func(name *string) bool { return *name == "" || strings.HasPrefix(*name, "_") }
	switch {
	case unnamed(a) && !unnamed(b):
		*a = *b
	case unnamed(b) && !unnamed(a):
		*b = *a
	}
}

// renameLocals renames every local, and drops the copies of a local to itself that result.
func renameLocals(k *kernel.Kernel, rename func(int) int) {
	mapTerms(k, func(t *term.Term) *term.Term {
		return t.Substitute(func(leaf *term.Term) *term.Term {
			if leaf.Kind != term.KindVar || leaf.Index < kernel.FirstLocal {
				return nil
			}
			return term.Var(rename(leaf.Index))
		})
	})
	for i, block := range k.Blocks {
		for j, statement := range block.Statements {
			block.Statements[j].Instruction = renameTarget(statement.Instruction, rename)
		}
		k.Blocks[i].Statements = slices.DeleteFunc(block.Statements, func(statement kernel.Statement) bool {
			in, ok := statement.Instruction.(kernel.Assign)
			return ok && in.Value == term.Var(in.Target)
		})
	}
}

func renameTarget(instruction kernel.Instruction, rename func(int) int) kernel.Instruction {
	switch in := instruction.(type) {
	case kernel.Assign:
		in.Target = rename(in.Target)
		return in
	case kernel.Choose:
		in.Target = rename(in.Target)
		return in
	case kernel.Pick:
		in.Target, in.First = rename(in.Target), rename(in.First)
		return in
	case kernel.Put:
		in.First = rename(in.First)
		return in
	case kernel.Load:
		in.Target = rename(in.Target)
		return in
	case kernel.Update:
		in.Target = rename(in.Target)
		return in
	case kernel.Meet:
		in.Target = rename(in.Target)
		return in
	case kernel.Require, kernel.Store, kernel.Fence:
	}
	return instruction
}

// renumberLocals drops the unused locals. It keeps the order of the others, so arrays stay whole.
func renumberLocals(k *kernel.Kernel) {
	used := arrayLocals(k)
	mapTerms(k, func(t *term.Term) *term.Term {
		used.AddVars(t)
		return t
	})
	eachInstruction(k, func(instruction kernel.Instruction) {
		if target, ok := kernel.Target(instruction); ok {
			used[target] = true
		}
	})
	var kept []kernel.Local
	numbers := map[int]int{}
	for _, local := range slices.Sorted(maps.Keys(used)) {
		if local >= kernel.FirstLocal {
			numbers[local] = kernel.FirstLocal + len(kept)
			kept = append(kept, k.Locals[local-kernel.FirstLocal])
		}
	}
	renameLocals(k, func(local int) int { return numbers[local] })
	k.Locals = kept
}

// markFlags makes a tag of each Bool that only holds constants, such as an iterator's "first step".
func markFlags(k *kernel.Kernel) {
	computed := arrayLocals(k)
	eachInstruction(k, func(instruction kernel.Instruction) {
		if in, ok := instruction.(kernel.Assign); !ok || !in.Value.IsConst() {
			target, _ := kernel.Target(instruction)
			computed[target] = true
		}
	})
	for i, local := range k.Locals {
		if local.Type == term.Bool && !computed[kernel.FirstLocal+i] {
			k.Locals[i].Tag = true
		}
	}
}
