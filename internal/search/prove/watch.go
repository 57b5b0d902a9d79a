package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// storedOperands lists the locals, other than its own target, that decide what an access stores.
func storedOperands(instruction kernel.Instruction) (operands []*term.Term) {
	switch in := instruction.(type) {
	case kernel.Store:
		return []*term.Term{in.Value}
	case kernel.Update:
		for _, local := range slices.Concat(in.Condition.Vars(), in.Value.Vars()) {
			if local != in.Target {
				operands = append(operands, term.Var(local))
			}
		}
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Load, kernel.Fence, kernel.Meet:
	}
	return operands
}

// followsValues reports whether a protocol needs the values of an access, and if so names what it stores.
func (e *explorer) followsValues(p *path, instruction kernel.Instruction, focus *int) bool {
	if _, accesses := kernel.AddressOf(instruction); !accesses || !e.HasRingIn(*focus) &&
		!slices.ContainsFunc(e.Protocols, func(protocol *outline.Protocol) bool { return protocol.Involves(*focus) }) {
		return false
	}
	for _, t := range storedOperands(instruction) {
		e.operand(p, t)
	}
	return true
}

// watch proves that a step keeps to the protocols, or else ends the exploration. A survey only takes notes.
func (e *explorer) watch(p *path, s kernel.Statement, step *outline.Step, summary *outline.Summary) {
	var touch *outline.Touch
	if summary != nil {
		touch = summary.Touch
	}
	if touch != nil && e.transfers != nil {
		e.transfers[summary] = e.Transfer(p.Context, s.Instruction)
	}
	if e.phasing != nil {
		e.watchRings(p, s, step, summary)
		return
	}
	if _, fences := s.Instruction.(kernel.Fence); len(e.Protocols) == 0 || touch == nil && !fences {
		return
	}
	legal := e.Watch(p.Context, s.Instruction, touch)
	if !outline.Trivial(legal.Claim) && !e.probing {
		why := e.solver.prove(legal, arith.Full)
		if why == nil {
			e.err = &violation{s.Span}
		}
		step.Checks = append(step.Checks, why)
	}
	e.settleNotes(p)
}

// settleNotes rewrites each note without the conditions that p decides.
func (e *explorer) settleNotes(p *path) {
	for _, slot := range e.Notes() {
		e.rewrite(p, slot, e.decided(p, p.Store[slot]))
	}
}

func (e *explorer) decided(p *path, t *term.Term) *term.Term {
	if !t.Is(term.OpIf) {
		return t
	}
	switch condition, yes, no := t.Args[0], t.Args[1], t.Args[2]; {
	case yes == no || e.solver.prove(p.Goal(condition), arith.Normal) != nil:
		return e.decided(p, yes)
	case e.solver.prove(p.Goal(term.Not(condition)), arith.Normal) != nil:
		return e.decided(p, no)
	default:
		if yes, no = e.decided(p, yes), e.decided(p, no); yes == no {
			return yes
		}
		return term.If(condition, yes, no)
	}
}

// boundsOnNotes guesses that an iteration draws from a counter at most once, and that the flags
// which it raises come after those of earlier iterations.
func (e *explorer) boundsOnNotes(g *probe) (claims []*term.Term) {
	for _, v := range lists.Filter(g.variables, func(v *variable) bool { return v.slot.Kind == outline.NotedSlot && v.isOpen() }) {
		protocol, note := v.slot.Note()
		if note == outline.Spent {
			claims = append(claims, term.AtMost(v.symbol, term.Add(v.first, g.counter)))
		}
		for _, s := range g.body.allSummaries() {
			if t := s.Touch; note == outline.Marked && t != nil && t.Allocation == e.Protocols[protocol].Cells.Allocation && g.atHeader(t.Offset) {
				claims = append(claims, term.AtMost(v.symbol, idealised(t.Offset)))
			}
		}
	}
	return claims
}
