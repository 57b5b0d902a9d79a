package tidy

import (
	"maps"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/internal/trusted/validate"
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

// renumberLocals drops the unused locals. It keeps the order of the others, so arrays stay whole.
func renumberLocals(s *validate.Session) {
	k := s.Draft
	used := arrayLocals(k)
	k.MapTerms(func(t *term.Term) *term.Term {
		used.AddVars(t)
		return t
	})
	k.EachInstruction(func(instruction kernel.Instruction) {
		if target, ok := kernel.Target(instruction); ok {
			used[target] = true
		}
	})
	var kept []kernel.Local
	numbers := make([]int, kernel.FirstLocal+len(k.Locals))
	for _, local := range slices.Sorted(maps.Keys(used)) {
		if local >= kernel.FirstLocal {
			numbers[local] = kernel.FirstLocal + len(kept)
			kept = append(kept, k.Locals[local-kernel.FirstLocal])
		}
	}
	s.Rename(liveAtStart(k), numbers, kept)
}

// markFlags makes a tag of each Bool that only holds constants, such as an iterator's "first step".
func markFlags(k *kernel.Kernel) {
	computed := arrayLocals(k)
	k.EachInstruction(func(instruction kernel.Instruction) {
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
