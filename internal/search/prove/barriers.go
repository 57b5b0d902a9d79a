package prove

import (
	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func isNumbered(meet kernel.Meet) bool {
	return !meet.Kind.AsksForSource() && meet.Source != term.Zero
}

// iterations has what each meeting must publish first, as [iterations_published] in Stalls.v asks.
func iterations(k *kernel.Kernel) map[int][]*term.Term {
	publishes := map[int][]*term.Term{}
	for _, meet := range instructions[kernel.Meet](k) {
		if isNumbered(meet) {
			publishes[meet.Name] = []*term.Term{meet.Source}
		}
	}
	return publishes
}

// dischargeBarriers proves that threads neither diverge nor stall.
func (a *attempt) dischargeBarriers() {
	const uniformity = "make the conditions that lead here the same for the whole block, or state in a `requires` why they are"
	together, stuck := a.proveAll(a.pairs.Divergences(), arith.Full)
	if stuck != nil {
		a.suspect(kernel.Barrier, *stuck)
		a.leaveOpen(Obligation{Property: kernel.Barrier, What: "two threads that must meet go to different places", Spans: spansOf(stuck), Help: uniformity})
		return
	}
	ranked, stuck := a.proveAll(a.pairs.Rings(), arith.Full)
	if stuck != nil {
		a.suspect(kernel.Barrier, *stuck)
		a.leaveOpen(Obligation{Property: kernel.Barrier, What: "lanes wait for each other in a ring", Spans: spansOf(stuck),
			Help: "where two masks overlap, have every lane use the smaller one first"})
		return
	}
	a.outline.ForBarrier = append(together, ranked...)
	for _, block := range a.Kernel.Blocks {
		for _, statement := range block.Statements {
			if meet, ok := statement.Instruction.(kernel.Meet); ok && isNumbered(meet) && len(a.Publishes[meet.Name]) == 0 {
				a.leaveOpen(Obligation{Property: kernel.Barrier, What: "two threads reach a barrier in different iterations", Spans: []kernel.Span{statement.Span}, Help: uniformity})
			}
		}
	}
}
