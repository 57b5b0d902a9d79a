package validate

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/simplify"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// DropImpliedChecks removes each check of a pointer that the check or the access right after it makes again.
func (s *Session) DropImpliedChecks() {
	k := s.checked
	defer s.refresh()
	for i, block := range k.Blocks {
		var kept []kernel.Statement
		var upcoming []*term.Term
		for _, statement := range slices.Backward(block.Statements) {
			switch in := statement.Instruction.(type) {
			case kernel.Assign:
				upcoming = slices.DeleteFunc(upcoming, func(t *term.Term) bool { return slices.Contains(t.Vars(), in.Target) })
			case kernel.Require:
				if in.Otherwise != kernel.Memory {
					upcoming = nil
				} else if implied(in.Condition, upcoming) {
					continue
				} else {
					upcoming = append(upcoming, conjuncts(in.Condition)...)
				}
			case kernel.Choose, kernel.Pick, kernel.Put, kernel.Load, kernel.Store, kernel.Update, kernel.Fence, kernel.Meet:
				upcoming = memoryChecks(k, in)
			}
			kept = append(kept, statement)
		}
		slices.Reverse(kept)
		k.Blocks[i].Statements = kept
	}
}

// memoryChecks lists conditions without which an instruction is a memory fault.
func memoryChecks(k *kernel.Kernel, instruction kernel.Instruction) []*term.Term {
	at, accesses := kernel.AddressOf(instruction)
	if !accesses {
		return nil
	}
	checks := []*term.Term{term.AtMost(at.Offset, k.Extent(at.Allocation))}
	for _, requirement := range k.Requirements(instruction) {
		checks = append(checks, requirement.Condition)
	}
	var parts []*term.Term
	for _, check := range checks {
		parts = append(parts, conjuncts(simplify.Term(k, check))...)
	}
	return parts
}

func conjuncts(t *term.Term) []*term.Term {
	if t.Is(term.OpAnd) {
		return append(conjuncts(t.Args[0]), conjuncts(t.Args[1])...)
	}
	return []*term.Term{t}
}

func implied(condition *term.Term, truths []*term.Term) bool {
	switch {
	case condition.Is(term.OpAnd):
		return implied(condition.Args[0], truths) && implied(condition.Args[1], truths)
	case condition.Is(term.OpOr):
		return implied(condition.Args[0], truths) || implied(condition.Args[1], truths)
	default:
		return slices.ContainsFunc(truths, func(truth *term.Term) bool { return truth == condition || isStricter(truth, condition) })
	}
}

// isStricter recognises x + c <= y, which for a natural c implies x <= y.
func isStricter(truth, condition *term.Term) bool {
	if !truth.Is(term.OpAtMost) || !truth.Args[0].Is(term.OpAdd) {
		return false
	}
	x, c := truth.Args[0].Args[0], truth.Args[0].Args[1]
	return c.IsConst() && c.Value.Sign() >= 0 && condition == term.AtMost(x, truth.Args[1])
}
