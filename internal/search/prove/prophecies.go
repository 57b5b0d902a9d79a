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
	} else if voters := e.Prophecies[q.In].Voters(q); voters != nil && len(p.Facts) > known {
		e.receiveRun(p, p.Store[slot], e.Pin(voters), known)
	} else if len(p.Facts) > known {
		e.receiveTicket(p, p.Facts[known].Term)
	}
}

// receiveRun restates what a path has learnt since so many facts: that a ballot names the first so many lanes.
func (e *explorer) receiveRun(p *path, mask, voters *term.Term, known int) {
	var heard []*term.Term
	for _, fact := range p.Facts[known:] {
		heard = append(heard, fact.Term)
	}
	count := e.define(p, voters)
	if e.have(p, upToAWarp(count), arith.Full) &&
		e.haveFrom(p, term.Equal(mask, firstLanes(count)), []*term.Term{term.Equal(count, voters), heard[len(heard)-1]}) {
		p.retire(heard...)
	}
}

// receiveTicket takes a shuffle's promise apart, if its sender has drawn.
func (e *explorer) receiveTicket(p *path, promise *term.Term) {
	if !promise.Is(term.OpOr) {
		return
	}
	drew, told := term.All(conjuncts(term.Not(promise.Args[0]))...), conjuncts(promise.Args[1])
	e.describeFirstRank(p, drew)
	if !e.have(p, drew, arith.Full) || !every(told, func(fact *term.Term) bool { return e.haveFrom(p, fact, []*term.Term{drew, promise}) }) {
		return
	}
	got, ticket := told[0].Args[0], told[0].Args[1]
	for local := range e.Kernel.Locals {
		slot := outline.Local(kernel.FirstLocal + local)
		if value := p.Store[slot]; value != nil && slices.Contains(value.Vars(), got.Index) {
			e.rewrite(p, slot, value.Replace(map[*term.Term]*term.Term{got: ticket}))
		}
	}
	p.retire(drew, promise)
}

// receiveTicketsLate is for a sender that draws only if some lane has voted, which a lane knows once it takes a rank.
func (e *explorer) receiveTicketsLate(p *path) {
	for _, fact := range p.Facts {
		if fact.Origin != outline.Given || !fact.Term.Is(term.OpOr) {
			continue
		}
		if told := conjuncts(fact.Term.Args[1])[0]; told.Is(term.OpEqual) && told.Args[0].Kind == term.KindVar && told.Args[1].Is(term.OpInitial) {
			e.receiveTicket(p, fact.Term)
		}
	}
}

// withoutTables has zero for each result that a prophecy foretells.
func (e *explorer) withoutTables(t *term.Term) *term.Term {
	for number := range e.Prophecies {
		t = t.Rewrite(func(sub *term.Term) *term.Term {
			if e.IndexOf(number, sub) != nil {
				return term.Zero
			}
			return sub
		})
	}
	return t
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
