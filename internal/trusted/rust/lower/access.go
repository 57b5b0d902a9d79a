package lower

import (
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/noalias"
)

// admit records and checks an instruction that is about to be emitted. A constant's body emits none.
func (l *lowering) admit(instruction kernel.Instruction) bool {
	if l.evaluation != nil {
		if in, ok := instruction.(kernel.Assign); !ok || !in.Value.IsConst() {
			l.Unsupported("a constant whose value depends on memory or on an open result, or whose evaluation fails,")
		}
		return false
	}
	if noalias.Orders(instruction) {
		l.aliases.OutdateVariants()
	}
	switch in := instruction.(type) {
	case kernel.Store:
		l.requireCellsKept(in.Address, in.Type, in.Value)
	case kernel.Update:
		l.requireCellsKept(in.Address, l.Kernel.Type(in.Target), nil)
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Load, kernel.Fence, kernel.Meet:
	}
	l.aliases.MarkInstruction(instruction, l.accessTag)
	return true
}
