package prove

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/internal/arith"
	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/outline"
	"github.com/cuq-verifier/cuq/internal/term"
)

// maxDebts is the most goals that a person is asked to prove about one kernel.
const maxDebts = 12

// Debt mirrors [open_goal] in theories/Spec/Goals.v: a goal that an outline cites without a proof.
type Debt struct {
	Symbols []int
	Givens  []*term.Term
	Wanted  *term.Term
	// Spans are the places that it is about.
	Spans []kernel.Span
	// OfPair says that its symbols are the copies of two threads.
	OfPair bool
}

// OnCredit finds an outline for the kernel's contract with one more clause for each goal that stays open.
func OnCredit(ctx context.Context, k *kernel.Kernel) (*Result, []Debt) {
	s := &search{kernel: k, flow: newFlow(k), solver: newSolver(ctx, outline.NewChecker(k, outline.Plan{})), wanted: kernel.Properties}
	s.needs = newNeeds(k, s.flow.whole.blocks, false)
	a := &attempt{explorer: s.explorer(strategy{}, outline.Plan{Frozen: frozenAllocations(k)}), wanted: s.wanted, onCredit: true}
	if a.run(); a.outline != nil {
		a.discharge()
	}
	return a.result(), a.debts
}

// proveOrOwe returns nil if a goal has no proof, and cannot be a debt.
func (a *attempt) proveOrOwe(goal outline.Goal, effort arith.Effort, spans ...kernel.Span) *outline.Evidence {
	if why := a.solver.prove(goal, effort); why != nil || !a.onCredit || len(a.debts) == maxDebts || a.solver.ctx.Err() != nil {
		return why
	}
	own := filter(goal.Hypotheses(), func(h outline.Hypothesis) bool {
		return !h.Term.IsTrue() && (h.Origin == outline.Given || h.Origin == outline.Condition || h.Origin == outline.Asserted || h.Origin == outline.Lemma)
	})
	hypotheses := connected(slices.Concat(a.solver.contract.clausesFor(goal.Claim, own), own), goal.Claim)
	debt := Debt{Wanted: goal.Claim, Spans: spans, OfPair: len(goal.About) > 0}
	for _, h := range hypotheses {
		debt.Givens = append(debt.Givens, h.Term)
	}
	body := term.Implies(term.All(debt.Givens...), debt.Wanted)
	debt.Symbols = body.Vars()
	cited := outline.Reference{Kind: outline.ContractClause, Number: len(a.Clauses) + len(a.debts)}
	limit := term.Pow2(number(256))
	for _, symbol := range slices.Backward(debt.Symbols) {
		cited.Values = slices.Insert(cited.Values, 0, term.Var(symbol))
		body = term.Implies(term.Within(term.Sub(term.Zero, limit), term.Var(symbol), limit), body)
	}
	hypotheses = append(hypotheses, outline.Hypothesis{Reference: cited})
	found := arith.ProveByCases(a.solver.ctx, append(slices.Clip(debt.Givens), body), goal.Claim)
	if found == nil {
		return nil
	}
	why := &outline.Evidence{Why: found.Certificate}
	for _, position := range found.Uses {
		why.Uses = append(why.Uses, hypotheses[position].Reference)
	}
	a.debts = append(a.debts, debt)
	return why
}

// connected keeps the hypotheses that share a number with the claim, directly or through others.
// A claim that is false by itself is about the latest hypothesis.
func connected(all []outline.Hypothesis, claim *term.Term) []outline.Hypothesis {
	if claim.IsConst() && len(all) > 0 {
		claim = all[len(all)-1].Term
	}
	leaves := map[*term.Term]bool{}
	note := func(t *term.Term) {
		t.Walk(func(sub *term.Term) { leaves[sub] = sub.Kind == term.KindVar || sub.Kind == term.KindInput })
	}
	note(claim)
	for kept := []outline.Hypothesis{}; ; {
		more := filter(all, func(h outline.Hypothesis) bool { return has(h.Term, func(sub *term.Term) bool { return leaves[sub] }) })
		if len(more) == len(kept) {
			return kept
		}
		for _, h := range more {
			note(h.Term)
		}
		kept = more
	}
}
