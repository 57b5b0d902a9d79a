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

// Prove returns nil if it finds no proof. It is safe for concurrent use.
func Prove(_ context.Context, hypotheses []*term.Term, goal *term.Term, _ Effort) *Proof {
	if goal.IsTrue() {
		return &Proof{Certificate: &Certificate{rule: "ByAssumption"}}
	}
	if i := slices.Index(hypotheses, goal); i >= 0 {
		return &Proof{Uses: []int{i}, Certificate: &Certificate{rule: "ByAssumption"}}
	}
	return nil
}
