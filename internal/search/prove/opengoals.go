package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// maxOpenGoals is the most goals that a person is asked to prove about one kernel.
const maxOpenGoals = 12

// OpenGoal mirrors [open_goal] in theories/Spec/Goals.v: a goal that an outline cites without a proof.
type OpenGoal struct {
	// Premises are the contract's quantified clauses.
	Premises []kernel.Clause
	Symbols  []int
	Givens   []*term.Term
	Wanted   *term.Term
	// What completes "could not rule out that ...", for a goal of one thread.
	What string
	// Spans are the places that it is about.
	Spans []kernel.Span
	// OfPair says that its symbols are the copies of two threads.
	OfPair bool
	// Serves lists the properties that rest on it.
	Serves []kernel.Property

	// why cites it, and settle, for a pending goal, puts evidence into the script.
	why    *outline.Evidence
	settle func(*outline.Evidence)
}

// IsOfRank reports whether the goal is that a `decreases` holds.
func (d OpenGoal) IsOfRank() bool { return slices.Equal(d.Serves, []kernel.Property{Termination}) }

func (d OpenGoal) isNeededFor(properties []kernel.Property) bool {
	return slices.ContainsFunc(properties, func(p kernel.Property) bool { return slices.Contains(d.Serves, p) })
}

// enterLoop is [explorer.entry] for a loop's header. Where goals may stay open, a hint that fails is kept, and its
// proof waits until the script is final.
func (e *explorer) enterLoop(in *induction, p *path, j *outline.CutPoint, iterations *term.Term) (enter outline.Enter, failed []int) {
	e.insistOnHints(in, p, j, iterations)
	enter, unproved := e.entry(p, j, in.arguments(p, iterations))
	if e.openGoalLimit == 0 {
		return enter, unproved
	}
	reason := "an iteration breaks the invariant"
	if iterations == term.Zero {
		reason = "the invariant is false on entry to the loop"
	}
	claims := j.EntryClaims(p.Context, enter.Values)
	for _, position := range unproved {
		later := &outline.Evidence{}
		enter.Whys[slices.Index(enter.Whys, nil)] = later
		if i := position - len(in.variables); i < 0 || in.candidates[i].hint.Condition == nil {
			failed = append(failed, position)
		} else {
			p.node.hints = append(p.node.hints, pendingGoal{
				reason: reason, span: in.candidates[i].hint.Span, goal: p.Goal(claims[position]), settle: func(why *outline.Evidence) { *later = *why },
			})
		}
	}
	return enter, failed
}

// dischargeHints reports whether each hint that was kept has a proof or an open goal.
func (a *attempt) dischargeHints() bool {
	var all []pendingGoal
	a.root.walk(func(n *node) { all = append(all, n.hints...) })
	for _, d := range all {
		why := a.proveOrLeaveOpen(d.goal, arith.Full, d.span)
		if why == nil {
			a.abandon("too much stays open about the invariant at " + d.span.String())
			return false
		}
		d.settle(why)
		a.describeOpenGoal(why, d.reason, everyProperty, nil)
	}
	return true
}

// describeOpenGoal completes the open goal that why cites, if it cites one.
func (a *attempt) describeOpenGoal(why *outline.Evidence, what string, serves []kernel.Property, settle func(*outline.Evidence)) {
	if last := len(a.openGoals) - 1; last >= 0 && a.openGoals[last].why == why {
		a.openGoals[last].What, a.openGoals[last].Serves, a.openGoals[last].settle = what, serves, settle
	}
}

// unconditionalFirst runs a search among guesses with no open goal first, since one makes any guess succeed.
func (a *attempt) unconditionalFirst(property kernel.Property, search func()) {
	limit, open := a.openGoalLimit, slices.Clip(a.open)
	a.openGoalLimit = 0
	search()
	if a.openGoalLimit = limit; len(a.openGoals) < limit && !a.stands(property) {
		a.open = open
		search()
	}
}

// proveOrLeaveOpen returns nil if a goal has no proof, and cannot stay open.
func (a *attempt) proveOrLeaveOpen(goal outline.Goal, effort arith.Effort, spans ...kernel.Span) *outline.Evidence {
	if why := a.solver.prove(goal, effort); why != nil || len(a.openGoals) >= a.openGoalLimit || a.solver.ctx.Err() != nil {
		return why
	}
	own := lists.Filter(goal.Hypotheses(), func(h outline.Hypothesis) bool {
		return !h.Term.IsTrue() && (h.Origin == outline.Given || h.Origin == outline.Condition || h.Origin == outline.Asserted || h.Origin == outline.Lemma)
	})
	hypotheses := connected(slices.Concat(a.solver.contract.clausesFor(goal.Claim, own), own), goal.Claim)
	hypotheses = a.aboutBoundedSymbols(hypotheses)
	open := OpenGoal{Wanted: goal.Claim, Spans: spans, OfPair: len(goal.About) > 0}
	open.Premises = lists.Filter(a.Kernel.Contract.Requires, func(c kernel.Clause) bool { return len(c.Binders) > 0 })
	for _, h := range hypotheses {
		open.Givens = append(open.Givens, h.Term)
	}
	body := term.Implies(term.All(open.Givens...), open.Wanted)
	open.Symbols = body.Vars()
	cited := outline.Reference{Kind: outline.ContractClause, Number: len(a.Clauses) + len(a.openGoals)}
	for _, symbol := range slices.Backward(open.Symbols) {
		cited.Values = slices.Insert(cited.Values, 0, term.Var(symbol))
		body = term.Implies(isWithinLimit(symbol), body)
	}
	hypotheses = append(hypotheses, outline.Hypothesis{Reference: cited})
	found := arith.ProveByCases(a.solver.ctx, append(slices.Clip(open.Givens), body), goal.Claim)
	if found == nil {
		return nil
	}
	why := &outline.Evidence{Why: found.Certificate}
	for _, position := range found.Uses {
		why.Uses = append(why.Uses, hypotheses[position].Reference)
	}
	open.why = why
	a.openGoals = append(a.openGoals, open)
	return why
}

// isWithinLimit is the range over which [as_clause] lets a symbol go.
func isWithinLimit(symbol int) *term.Term {
	limit := term.Pow2(term.Int(256))
	return term.Within(term.Sub(term.Zero, limit), term.Var(symbol), limit)
}

// aboutBoundedSymbols drops the hypotheses on a symbol that they do not bound, such as the iterations
// of a loop that waits. A clause ranges over finitely many values, so it could not be cited for that.
func (a *attempt) aboutBoundedSymbols(hypotheses []outline.Hypothesis) []outline.Hypothesis {
	for {
		var givens []*term.Term
		for _, h := range hypotheses {
			givens = append(givens, h.Term)
		}
		unbounded := lists.Filter(term.All(givens...).Vars(), func(symbol int) bool {
			return arith.ProveByCases(a.solver.ctx, givens, isWithinLimit(symbol)) == nil
		})
		if len(unbounded) == 0 {
			return hypotheses
		}
		hypotheses = lists.Filter(hypotheses, func(h outline.Hypothesis) bool {
			return !mentions(h.Term, func(symbol int) bool { return slices.Contains(unbounded, symbol) })
		})
	}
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
		more := lists.Filter(all, func(h outline.Hypothesis) bool { return has(h.Term, func(sub *term.Term) bool { return leaves[sub] }) })
		if len(more) == len(kept) {
			return kept
		}
		for _, h := range more {
			note(h.Term)
		}
		kept = more
	}
}
