package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// This file follows prophecies through a script. forecast.go guesses them.

func (s *search) needsAtSites(plan outline.Plan) needs {
	return needsWith(s.kernel, len(plan.Protocols) > 0, plan.Channels, func(instruction kernel.Instruction) (terms []*term.Term) {
		if q := plan.QueryFor(instruction); q != nil {
			terms = q.Terms()
		}
		if meet, ok := instruction.(kernel.Meet); ok {
			terms = append(terms, plan.Publishes[meet.Name]...)
		}
		return terms
	})
}

// prepareQuery names the operands of a site.
func (e *explorer) prepareQuery(p *path, instruction kernel.Instruction) {
	if q := e.QueryFor(instruction); q != nil {
		for _, t := range q.Terms() {
			e.unwrap(p, e.operand(p, t))
		}
	}
}

// foresee assumes what is foretold of a step, and goes on with the table's entry in place of its result.
func (e *explorer) foresee(p *path, summary *outline.Summary) {
	if summary == nil || summary.Query == nil {
		return
	}
	q, known := summary.Query, len(p.Facts)
	e.Foresee(p.Context, q)
	slot := outline.Local(q.Target)
	if e.Prophecies[q.In].Tabled {
		e.rewrite(p, slot, e.ResultAt(q.In, q.Index))
	} else if len(p.Facts) > known {
		e.receiveTicket(p, slot, p.Facts[known].Term)
	}
}

// receiveTicket takes a shuffle's promise apart, if its sender has drawn.
func (e *explorer) receiveTicket(p *path, slot outline.Slot, promise *term.Term) {
	if !promise.Is(term.OpOr) {
		return
	}
	drew, told := term.All(conjuncts(term.Not(promise.Args[0]))...), conjuncts(promise.Args[1])
	if !e.have(p, drew, arith.Full) || !every(told, func(fact *term.Term) bool { return e.haveFrom(p, fact, []*term.Term{drew, promise}) }) {
		return
	}
	e.rewrite(p, slot, told[0].Args[1])
	p.retire(drew, promise)
}

// boundsOnMarks guesses that an iteration's keys come after those of earlier ones.
func (g *probe) boundsOnMarks() (claims []*term.Term) {
	for _, v := range lists.Filter(g.variables, func(v *variable) bool { return v.slot.Kind == outline.MarkSlot }) {
		for _, s := range g.body.allSummaries() {
			if s.Query != nil && outline.Mark(s.Query.In) == v.slot && g.atHeader(s.Query.Key) {
				claims = append(claims, term.AtMost(v.symbol, s.Query.Key))
			}
		}
	}
	return claims
}

// retract takes the first promise or prophecy that fails out of a plan, and reports whether there was one.
func (a *attempt) retract(plan *outline.Plan) bool {
	for _, debt := range a.pairs.Debts() {
		if a.isShown(debt.Goal) {
			continue
		}
		a.solver.note("prophecy %d fails\n", debt.Number)
		plan.Prophecies = slices.Clone(plan.Prophecies)
		if debt.OfPromise {
			plan.Prophecies[debt.Number].Promise = term.One
			return true
		}
		// The others keep their numbers, which their promises mention.
		plan.Prophecies[debt.Number] = outline.Prophecy{Promise: term.One}
		plan.Sites = lists.Filter(plan.Sites, func(s outline.ProphecySite) bool { return s.In != debt.Number })
		return true
	}
	return false
}

// onTickets has the clauses about the tickets that a claim mentions.
func (c *contract) onTickets(claim *term.Term) (all []outline.Hypothesis) {
	for number, p := range c.foresight.Prophecies {
		var keys []*term.Term
		for _, read := range c.readsIn(claim) {
			if key := c.foresight.IndexOf(number, read); key != nil && p.Tickets != nil {
				all = append(all, c.checker.OnTickets(c.foresight, number, key))
				for _, other := range keys {
					all = append(all, c.checker.OnTickets(c.foresight, number, other, key))
				}
				keys = append(keys, key)
			}
		}
	}
	return all
}
