// Package arith proves formulas over the integers. Start with [Prove], which searches for a
// certificate that [proves] in theories/Checker/Arith.v accepts.
//
// The search refutes the goal's negation. A simplex solves the facts with each monomial as a free
// variable. While that solution is no true counterexample, a tactic adds a fact that rules it out,
// such as a product of two facts or a law of an operator, or splits on a case.
//
// Nothing here is trusted: a wrong certificate only fails its check.
package arith

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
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

// attempt is one search. How long a search takes depends much on where it starts, so several short
// ones that differ do better than a long one.
type attempt struct {
	effort Effort
	units  int
	scope  scope
	// single makes each step attend to one false fact, the nearest, and not to all.
	single bool
}

var attempts = [...][]attempt{
	Quick:  {{Quick, 15_000, linked, false}},
	Normal: {{Normal, 50_000, familiar, false}, {Normal, 120_000, linked, false}, {Normal, 60_000, linked, true}},
	Full: {
		{Normal, 50_000, familiar, false}, {Normal, 300_000, everything, false}, {Normal, 400_000, everything, true},
		{Full, 1_500_000, familiar, false}, {Full, 2_000_000, unbounded, false}, {Full, 2_000_000, everything, true},
		{Full, 8_000_000, everything, false}, {Full, 4_000_000, unbounded, true},
	},
}

// Prove returns nil if it finds no proof. It is safe for concurrent use.
func Prove(ctx context.Context, hypotheses []*term.Term, goal *term.Term, effort Effort) *Proof {
	if goal.IsTrue() {
		return &Proof{Certificate: node("ByAssumption")}
	}
	if i := slices.Index(hypotheses, goal); i >= 0 {
		return &Proof{Uses: []int{i}, Certificate: node("ByAssumption")}
	}
	order, links := byRelevance(hypotheses, goal)
	var hopeless int // how many familiar hypotheses there are, if they have a counterexample
	for _, a := range attempts[effort] {
		chosen := a.scope.choose(order, links, hypotheses, goal)
		if hopeless > 0 && (a.scope == familiar || len(chosen) == hopeless) {
			continue
		}
		s := newState(ctx, a, len(chosen))
		s.assume(&fact{formula: formulaOf(false, goal), index: len(hypotheses)})
		for distance, i := range chosen {
			if s.absurdity == nil {
				s.assume(&fact{formula: formulaOf(true, hypotheses[i]), index: i, distance: 1 + distance})
			}
		}
		if r := s.refute(); r != nil {
			return proofOf(r, hypotheses, goal)
		}
		if s.disproved && (a.scope == linked || len(chosen) == len(hypotheses)) {
			break
		}
		if s.disproved && a.scope == familiar {
			hopeless = len(chosen)
		}
	}
	return nil
}

func newState(ctx context.Context, a attempt, hypotheses int) *state {
	room := hypotheses + 16
	return &state{
		tableau: tableau{scale: one, budget: &budget{left: a.units}, variables: make([]variable, 0, room)},
		search:  &search{ctx: ctx, attempt: a, index: make(map[uint64]int, room), facts: map[*law]*fact{}},
	}
}
