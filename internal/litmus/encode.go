package litmus

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/coq"
)

var (
	scopeNames    = map[string]coq.Ident{"cta": "Cta", "gpu": "Gpu", "sys": "Sys"}
	orderingNames = map[string]coq.Ident{"relaxed": "Relaxed", "acquire": "Acquire", "release": "Release", "acq_rel": "AcqRel", "sc": "SeqCst"}
)

// encoded is a candidate as Coq reads it and as a user does.
type encoded struct {
	term      coq.Term
	execution *Execution
	// eventAt has the event to which each of Coq's operations belongs. A bar.sync is two operations.
	eventAt []int
}

func (c *candidate) encode() encoded {
	result := encoded{execution: c.describe()}
	var steps []coq.Term
	for i, e := range c.events {
		for _, action := range c.actions(e) {
			step := coq.App("issued", coq.Int(e.thread.gpu), coq.Int(e.thread.cta), coq.Int(e.thread.number), action)
			steps, result.eventAt = append(steps, shared("operation", step)), append(result.eventAt, i)
		}
	}
	position := func(e *event) coq.Term { return coq.Nat(slices.Index(result.eventAt, slices.Index(c.events, e))) }
	var dependencies, sources, places []coq.Term
	for _, i := range result.eventAt {
		e, source, place := c.events[i], coq.Term(coq.None), 0
		if write := c.sources[e]; write != nil {
			source = coq.Some(position(write))
		}
		for _, order := range c.orders {
			place = max(place, slices.Index(order, e))
		}
		dependencies = append(dependencies, coq.ListOf(e.dependsOn, position))
		sources, places = append(sources, source), append(places, coq.Nat(place))
	}
	initial := coq.ListOf(c.test.initial, integer)
	result.term = coq.App("Candidate", shared("program", coq.List(steps...)), initial,
		shared("predecessors", coq.List(dependencies...)), shared("choice", coq.List(sources...)), coq.List(places...))
	return result
}

// shared lets the candidates of one file define a part once.
func shared(typ coq.Ident, term coq.Term) coq.Term {
	return coq.Shared{Key: string(typ) + coq.Show(term), Type: typ, Build: func() coq.Term { return term }}
}

func integer(n int32) coq.Term { return coq.Int(int(n)) }

func (c *candidate) actions(e *event) []coq.Term {
	if e.opcode == opFence {
		return []coq.Term{coq.App("Fence", orderingNames[e.semantics], scopeNames[e.scope])}
	}
	if e.isBarrier() {
		return c.barrierActions(e)
	}
	mode, loaded, stored := coq.Term(coq.Ident("Plain")), coq.Term(coq.None), coq.Term(coq.None)
	if e.semantics != "" {
		mode = coq.App("Atomic", orderingNames[e.semantics], scopeNames[e.scope])
	}
	if e.reads() {
		number, _ := c.loaded(e)
		loaded = coq.Some(integer(number))
	}
	if e.writes() {
		number, _ := c.evaluate(e.stored)
		stored = coq.Some(integer(number))
	}
	kind := coq.Ident(choose(e.opcode == opRed, "Red", "Move"))
	return []coq.Term{coq.App(kind, coq.Ident("Global"), coq.App("cell", coq.Int(e.location), mode, loaded, stored))}
}

func (c *candidate) barrierActions(e *event) []coq.Term {
	index := c.meetingOf(e)
	m := c.barriers[index]
	number := slices.IndexFunc(c.barriers, func(other *meeting) bool { return other.key == m.key })
	use := []coq.Term{coq.App("Numbered", coq.Int(number)), coq.Nat(m.round)}
	var actions []coq.Term
	if slices.Contains(c.arrivals[index], e) {
		actions = append(actions, coq.App("Arrive", use...))
	}
	if e.opcode == opSync {
		actions = append(actions, coq.App("Wait", use...))
	}
	return actions
}

// describe leaves the orders out, because Coq says which of their pairs the execution keeps.
func (c *candidate) describe() *Execution {
	x := &Execution{Events: []Event{}, Coherence: [][2]int{}, FenceSC: [][2]int{}}
	for _, e := range c.events {
		shown := Event{Thread: e.thread.number, Line: e.line, Instruction: e.text}
		if e.reads() {
			number, _ := c.loaded(e)
			shown.Loaded = &number
		}
		if write := c.sources[e]; write != nil {
			shown.Source = new(slices.Index(c.events, write))
		}
		if e.writes() {
			number, _ := c.evaluate(e.stored)
			shown.Stored = &number
		}
		x.Events = append(x.Events, shown)
	}
	for _, term := range c.test.condition.terms() {
		number, _ := c.final(term)
		final := Final{Value: number}
		if term.thread != nil {
			final.Name = fmt.Sprintf("P%d:%s", term.thread.number, term.register)
		} else if term.location != nil {
			final.Name = c.test.locations[*term.location]
		}
		if final.Name != "" && !slices.Contains(x.Final, final) {
			x.Final = append(x.Final, final)
		}
	}
	return x
}
