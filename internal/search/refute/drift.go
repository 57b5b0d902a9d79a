package refute

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// steadiness is what has to come back with each lap through some blocks, by [is_tame] in theories/Hangs/Cycle.v.
type steadiness struct {
	kernel              *kernel.Kernel
	locals, allocations flow.Set
	answers             bool
}

// driftIn is what some blocks change, and no branch, address or requirement in them depends on.
func (h *hunter) driftIn(visited flow.Set) interp.Drift {
	blocks := slices.Sorted(maps.Keys(visited))
	key := fmt.Sprint(blocks)
	if drift, ok := h.drifts[key]; ok {
		return drift
	}
	s := steadiness{kernel: h.kernel, locals: flow.Set{}, allocations: flow.Set{}}
	var code []kernel.Instruction
	for _, block := range blocks {
		s.locals.AddVars(h.kernel.Blocks[block].Condition())
		for _, statement := range h.kernel.Blocks[block].Statements {
			code = append(code, statement.Instruction)
			for _, required := range h.kernel.Requirements(statement.Instruction) {
				s.locals.AddVars(required.Condition)
			}
		}
	}
	for size, answers := -1, false; size != len(s.locals)+len(s.allocations) || answers != s.answers; {
		size, answers = len(s.locals)+len(s.allocations), s.answers
		for _, instruction := range slices.Backward(code) {
			s.follow(instruction)
		}
	}
	drift := interp.Drift{Answers: !s.answers}
	for _, instruction := range code {
		drift.Locals = append(drift.Locals, kernel.Written(instruction)...)
		drift.Allocations = append(drift.Allocations, storedBy(h.kernel, instruction)...)
	}
	drift.Locals = slices.DeleteFunc(distinct(drift.Locals), func(local int) bool { return s.locals[local] })
	drift.Allocations = slices.DeleteFunc(distinct(drift.Allocations), func(a int) bool { return s.allocations[a] })
	h.drifts[key] = drift
	return drift
}

// storedBy lists the allocations that an instruction may write.
func storedBy(k *kernel.Kernel, instruction kernel.Instruction) []int {
	_, onlyLoads := instruction.(kernel.Load)
	if at, accesses := kernel.AddressOf(instruction); accesses && !onlyLoads {
		return k.AllocationsAt(at)
	}
	return nil
}

func (s *steadiness) follow(instruction kernel.Instruction) {
	kept := s.locals.HasAny(kernel.Written(instruction))
	if at, accesses := kernel.AddressOf(instruction); accesses {
		if s.locals.AddVars(at.Allocation, at.Offset); kept {
			s.allocations.Add(s.kernel.AllocationsAt(at)...)
		}
		kept = s.allocations.HasAny(storedBy(s.kernel, instruction))
	}
	switch in := instruction.(type) {
	case kernel.Pick:
		if s.locals.AddVars(in.Index); kept {
			s.locals.Add(kernel.Elements(in)...)
		}
	case kernel.Put:
		if s.locals.AddVars(in.Index); kept {
			s.locals.AddVars(in.Value)
		}
	case kernel.Meet:
		if s.locals.AddVars(in.Mask); kept || s.answers {
			s.answers = true
			if s.locals.AddVars(in.Value); in.Kind.AsksForSource() {
				s.locals.AddVars(in.Source)
			}
		}
	case kernel.Assign, kernel.Store, kernel.Update:
		if kept {
			s.locals.AddVars(kernel.Operands(in)...)
		}
	case kernel.Choose, kernel.Require, kernel.Load, kernel.Fence:
	}
}
