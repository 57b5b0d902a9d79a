// Package arith proves formulas over the integers. Start with [Prove], which searches for a
// certificate that [proves] in theories/Check/Arith.v accepts.
//
// Nothing here is trusted: a wrong certificate only fails its check.
package arith

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/internal/term"
)

// Effort limits a search, in steps.
type Effort uint8

// The efforts.
const (
	// Quick is for speculative questions, which are usually false.
	Quick Effort = iota
	// Normal is for candidate invariants, and for whether a sum wraps.
	Normal
	// Full is for obligations.
	Full
)

// Proof shows that some hypotheses imply a goal.
type Proof struct {
	// Uses lists the positions of the hypotheses that are needed, in increasing order.
	Uses []int
	// Certificate is checked against exactly those hypotheses.
	Certificate *Certificate
}

var budgets = [...]int{Quick: 20_000, Normal: 200_000, Full: 30_000_000}

// Prove returns nil if it finds no proof. It is safe for concurrent use.
func Prove(ctx context.Context, hypotheses []*term.Term, goal *term.Term, effort Effort) *Proof {
	if goal.IsTrue() {
		return &Proof{Certificate: node("ByAssumption")}
	}
	if i := slices.Index(hypotheses, goal); i >= 0 {
		return &Proof{Uses: []int{i}, Certificate: node("ByAssumption")}
	}
	s := &state{
		tableau: tableau{scale: one, budget: &budget{budgets[effort]}, variables: make([]variable, 0, 2*len(hypotheses)+8)},
		search:  &search{ctx: ctx, effort: effort, index: make(map[uint64]int, 2*len(hypotheses)), facts: map[*law]*fact{}},
	}
	s.assume(&fact{formula: formulaOf(false, goal), index: len(hypotheses)})
	for _, i := range relevant(hypotheses, goal, effort == Full) {
		if s.absurdity == nil {
			s.assume(&fact{formula: formulaOf(true, hypotheses[i]), index: i})
		}
	}
	if r := s.refute(); r != nil {
		return proofOf(r, hypotheses, goal)
	}
	return nil
}
