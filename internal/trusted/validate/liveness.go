package validate

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// StepBack turns the locals that are live after an instruction into those live before it.
func StepBack(live flow.Set, instruction kernel.Instruction) {
	if in, ok := instruction.(kernel.Update); ok {
		live.AddVars(in.Condition, in.Value)
		instruction = kernel.Load{Target: in.Target, Address: in.Address}
	}
	if target, ok := kernel.Target(instruction); ok {
		delete(live, target)
	}
	if _, ok := instruction.(kernel.Pick); ok {
		live.Add(kernel.Elements(instruction)...)
	}
	live.AddVars(kernel.Operands(instruction)...)
}

// Needed returns what must remain of an instruction, given the locals that are live after it.
func Needed(k *kernel.Kernel, instruction kernel.Instruction, live flow.Set) kernel.Instruction {
	if live.HasAny(kernel.Written(instruction)) {
		return instruction
	}
	switch instruction.(type) {
	case kernel.Assign, kernel.Choose:
		return nil
	case kernel.Pick, kernel.Put:
		return k.Requirements(instruction)[0]
	case kernel.Require, kernel.Load, kernel.Store, kernel.Update, kernel.Fence, kernel.Meet:
	}
	return instruction
}

// Prune removes the code whose results are not live. Its check is that live solves the equations of liveness.
func (s *Session) Prune(live flow.Liveness) {
	s.prune(live, func(kernel.Instruction, flow.Set) {})
	s.refresh()
}

// prune shows visit each instruction that stays, with the locals that are live after it.
func (s *Session) prune(atStart flow.Liveness, visit func(kernel.Instruction, flow.Set)) {
	k := s.checked
	for i, block := range k.Blocks {
		live := atStart.AtExit(block)
		var kept []kernel.Statement
		for _, statement := range slices.Backward(block.Statements) {
			if statement.Instruction = Needed(k, statement.Instruction, live); statement.Instruction != nil {
				visit(statement.Instruction, live)
				StepBack(live, statement.Instruction)
				kept = append(kept, statement)
			}
		}
		for local := range live {
			s.require(atStart[i][local], "a live local is taken for dead")
		}
		slices.Reverse(kept)
		k.Blocks[i].Statements = kept
	}
}
