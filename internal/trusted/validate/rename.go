package validate

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Rename moves each local x to holders[x], which is one of the new locals, or zero if the code does not
// use x. Locals may share a holder unless one is set while another is live. It prunes too.
func (s *Session) Rename(live flow.Liveness, holders []int, locals []kernel.Local) {
	k, sharers := s.checked, map[int][]int{}
	for local := kernel.FirstLocal; local < len(holders); local++ {
		if holder := holders[local]; holder != 0 {
			sharers[holder] = append(sharers[holder], local)
			s.require(holder >= kernel.FirstLocal && locals[holder-kernel.FirstLocal].Type == k.Type(local), "a local changes its type")
		}
	}
	rename := func(local int) int {
		if local < kernel.FirstLocal {
			return local
		}
		s.require(holders[local] != 0, "a local is lost")
		return holders[local]
	}
	s.prune(live, func(instruction kernel.Instruction, after flow.Set) {
		elements := kernel.Elements(instruction)
		for i, element := range elements {
			s.require(rename(element) == rename(elements[0])+i, "an array is torn apart")
		}
		if in, ok := instruction.(kernel.Assign); ok && in.Value.Kind == term.KindVar && rename(in.Value.Index) == rename(in.Target) {
			return
		}
		if in, ok := instruction.(kernel.Update); ok { // it reads these after it has set its target
			after.AddVars(in.Condition, in.Value)
		}
		for _, written := range kernel.Written(instruction) {
			for _, other := range sharers[rename(written)] {
				s.require(other == written || !after[other], "a live local is overwritten")
			}
		}
	})
	renameLocals(k, rename)
	k.Locals, s.Draft.Locals = slices.Clone(locals), locals
	s.refresh()
}

// renameLocals also drops the copies of a local to itself that result.
func renameLocals(k *kernel.Kernel, rename func(int) int) {
	k.MapTerms(func(t *term.Term) *term.Term {
		return t.Substitute(func(leaf *term.Term) *term.Term {
			if leaf.Kind != term.KindVar {
				return nil
			}
			return term.Var(rename(leaf.Index))
		})
	})
	for i, block := range k.Blocks {
		for j, statement := range block.Statements {
			block.Statements[j].Instruction = renameTarget(statement.Instruction, rename)
		}
		k.Blocks[i].Statements = slices.DeleteFunc(block.Statements, func(s kernel.Statement) bool { return isIdle(s.Instruction) })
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
