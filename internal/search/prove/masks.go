package prove

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// ringOfMasks returns a meeting at which three or more lanes might wait for each other in a ring.
// Divergence compares threads in pairs and would miss that, so the search does not claim `barrier`.
// A ring needs masks that overlap without one containing the other.
func (a *attempt) ringOfMasks() *outline.Summary {
	partial := lists.Filter(a.summaries, func(s *outline.Summary) bool {
		return s.Meeting != nil && s.Meeting.Mask != nil && s.Meeting.Mask != kernel.EveryLane
	})
	for _, s := range partial {
		mask := s.Meeting.Mask
		if !mask.IsConst() && a.changesInALoop(s.Meeting.Name) ||
			slices.ContainsFunc(partial, func(other *outline.Summary) bool { return mayCross(mask, other.Meeting.Mask) }) {
			return s
		}
	}
	return nil
}

func mayCross(a, b *term.Term) bool {
	if !a.IsConst() || !b.IsConst() {
		return a != b
	}
	shared := new(big.Int).And(a.Value, b.Value)
	return shared.Sign() != 0 && shared.Cmp(a.Value) != 0 && shared.Cmp(b.Value) != 0
}

func (a *attempt) changesInALoop(name int) bool {
	for _, l := range a.loops {
		for _, block := range l.Blocks {
			for _, statement := range a.Kernel.Blocks[block].Statements {
				meet, ok := statement.Instruction.(kernel.Meet)
				if ok && meet.Name == name && mentions(meet.Mask, func(local int) bool { return l.Assigns[local] }) {
					return true
				}
			}
		}
	}
	return false
}
