// Package sites searches for evidence on launch sites: certificates for their demands, or inputs of the
// host that break one. Nothing here is trusted.
package sites

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/host/site"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Proof is the search for that of one goal.
type Proof struct {
	goal site.Goal
	// known has the goal's facts, and then the claim of each step.
	known []*term.Term
	steps []coq.Term
	// tried has the casts that have been looked at.
	tried []*term.Term
}

// Start has proved nothing yet.
func Start(goal site.Goal) *Proof { return &Proof{goal: goal, known: slices.Clone(goal.Facts)} }

// Advance tries the demands that are not proved yet, and lists those that stay so.
func (p *Proof) Advance(ctx context.Context, effort arith.Effort) (open []int) {
	for i, demand := range p.goal.Demands {
		if !p.claim(ctx, demand, arith.Quick) {
			if p.unwrap(ctx, demand); !p.claim(ctx, demand, effort) {
				open = append(open, i)
			}
		}
	}
	return open
}

func (p *Proof) claim(ctx context.Context, claim *term.Term, effort arith.Effort) bool {
	if slices.Contains(p.known, claim) {
		return true
	}
	proof := arith.Prove(ctx, p.known, claim, effort)
	if proof != nil {
		p.known = append(p.known, claim)
		p.steps = append(p.steps, coq.App("Visits.Step", emit.Term(claim), coq.ListOf(proof.Uses, coq.Nat), proof.Certificate.Coq(emit.Term)))
	}
	return proof != nil
}

// unwrap shows, from the inside out, which of the casts in a demand and in the facts change nothing.
func (p *Proof) unwrap(ctx context.Context, demand *term.Term) {
	term.All(append([]*term.Term{term.Equal(demand, term.Var(1))}, p.goal.Facts...)...).Walk(func(part *term.Term) {
		if part.Is(term.OpMod) && part.Args[1].IsConst() && part.Args[1].Value.BitLen() > 31 && !slices.Contains(p.tried, part) {
			p.tried = append(p.tried, part)
			p.claim(ctx, term.Equal(part, part.Args[0]), arith.Normal)
		}
	})
}

// Steps is the evidence on some goals, as Coq data.
func Steps(proofs []*Proof) coq.Term {
	return coq.Lines(coq.Map(proofs, func(p *Proof) coq.Term { return coq.Lines(p.steps...) })...)
}
