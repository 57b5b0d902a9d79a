package prove

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	// maxTerm is the size beyond which a value gets a name.
	maxTerm = 160
	// maxCases is the longest local array whose index a script splits on.
	maxCases = 8
)

// statement runs a statement on p, or else returns the cases into which it split p to do so.
func (e *explorer) statement(p *path, s kernel.Statement) (cases []*path) {
	if cases := e.splitHere(p); cases != nil {
		return cases
	}
	if e.strategy.values {
		e.beforeValue(p, s)
		defer e.afterValue(p, s, len(p.Facts))
	}
	needed := e.result[kernel.Site{Block: p.Block, Index: p.Done}]
	_, isAssign := s.Instruction.(kernel.Assign)
	for _, t := range neededOperands(s.Instruction, needed) {
		if t != nil {
			if value := e.operand(p, t); !isAssign {
				e.unwrap(p, value)
			}
		}
	}
	meet, isMeet := s.Instruction.(kernel.Meet)
	if isMeet {
		defer e.compareLanes(p, meet)()
		e.operand(p, term.All(e.Publishes[meet.Name]...))
	}
	e.prepareQuery(p, s.Instruction)
	focus, cases := e.focus(p, s.Instruction, needed)
	if cases != nil {
		return cases
	}
	e.unwrapOffset(p, s.Instruction, focus)
	needed = e.followsValues(p, s.Instruction, focus) || needed
	needed = e.prepareToSend(p, s.Instruction, focus) || needed
	e.prepareRings(p, s.Instruction, focus)
	step := &outline.Step{Checks: e.noChecks()}
	e.require(p, s, step)
	if focus != nil {
		if t := e.Operand(p.Context, outline.Focused(s.Instruction)); !t.IsConst() {
			step.Focus = &outline.Focus{Value: *focus, Why: e.shows(p, term.Equal(t, term.Int(*focus)), arith.Full)}
			if step.Focus.Why == nil {
				e.err = fmt.Errorf("it is unclear which buffer the pointer at %s points into", s.Span)
			}
		}
	}
	assignment := e.Assignment(p.Context, s.Instruction, focus)
	// The ghosts of a meeting keep its answer, and lose the one before if this one is unknown.
	if (needed || isMeet && e.Width > 0) && assignment.Target != 0 {
		e.assign(p, s, step, focus, assignment)
	} else {
		e.perform(p, s, step, focus)
	}
	return nil
}

// focus finds the constant that an instruction's allocation or array index equals, or splits p on it.
func (e *explorer) focus(p *path, instruction kernel.Instruction, needed bool) (focus *int, cases []*path) {
	t := outline.Focused(instruction)
	if t == nil {
		return nil, nil
	}
	t = e.Operand(p.Context, t)
	if n, ok := t.Small(); ok {
		return &n, nil
	}
	var candidates []int
	switch in := instruction.(type) {
	case kernel.Pick:
		if !needed || in.Count > maxCases {
			return nil, nil
		}
		for i := range in.Count {
			candidates = append(candidates, i)
		}
	case kernel.Put:
		return nil, nil
	case kernel.Assign, kernel.Choose, kernel.Require, kernel.Load, kernel.Store, kernel.Update, kernel.Fence, kernel.Meet:
		candidates = e.possibleAllocations(t)
	}
	for _, n := range candidates[:len(candidates)-1] {
		is := term.Equal(t, term.Int(n))
		switch {
		case p.knows(is):
			return &n, nil
		case p.knows(term.Not(is)):
			continue
		}
		yes, no := e.fork(p, is, true)
		return nil, e.feasible(arith.Quick, yes, no)
	}
	return &candidates[len(candidates)-1], nil
}

func (p *path) knows(fact *term.Term) bool {
	return slices.ContainsFunc(p.Facts, func(f outline.Fact) bool { return f.Term == fact })
}

// possibleAllocations is never empty. Any other number fails the access's bounds check.
func (e *explorer) possibleAllocations(t *term.Term) []int {
	options := alternatives(t)
	possible := []int{}
	for allocation := 1; allocation <= len(e.Kernel.Allocations); allocation++ {
		if slices.ContainsFunc(options, func(o *term.Term) bool { return !o.IsConst() || o == term.Int(allocation) }) {
			possible = append(possible, allocation)
		}
	}
	if len(possible) == 0 {
		return []int{0}
	}
	return possible
}

// require assumes a statement's requirements, and leaves their proofs for later.
func (e *explorer) require(p *path, s kernel.Statement, step *outline.Step) {
	_, explicit := s.Instruction.(kernel.Require)
	for _, required := range e.Kernel.Requirements(s.Instruction) {
		condition := e.Operand(p.Context, required.Condition)
		if outline.Trivial(condition) {
			continue
		}
		position := len(step.Checks)
		step.Checks = append(step.Checks, nil)
		p.node.pending = append(p.node.pending, pendingGoal{required.Otherwise, required.Reason, s.Span, p.Goal(condition), func(why *outline.Evidence) {
			step.Checks[position] = why
		}})
		if explicit {
			p.Assume(condition, outline.Asserted)
		} else {
			p.Assume(condition, outline.Checked)
		}
	}
}

func (e *explorer) perform(p *path, s kernel.Statement, step *outline.Step, focus *int) {
	p.move(step)
	passOn := e.passingOn(p, s, step, focus)
	visited := e.visit(p, s.Instruction)
	summary := e.Perform(p.Context, s, focus, step.How)
	defer visited()
	defer e.foresee(p, summary)
	defer e.watch(p, s, step, summary)
	defer passOn()
	if summary == nil {
		return
	}
	if store, stores := s.Instruction.(kernel.Store); stores {
		switch {
		case slices.Contains(e.Frozen, *focus):
			e.err = fmt.Errorf("it is unclear which buffer the pointer at %s points into", s.Span)
		case !e.IsShared(*focus):
		case store.InFlight || p.hasTouched(summary.Touch):
			p.Facts[len(p.Facts)-1].Origin = outline.Rewrote
		default:
			e.firstWrites[summary] = len(e.firstWrites) + 1
		}
	}
	if t := summary.Touch; t != nil && t.Reads && step.How.Fresh != 0 && !e.IsShared(t.Allocation) {
		target, _ := kernel.Target(s.Instruction)
		e.meanings[step.How.Fresh] = term.Initial(t.Allocation, e.Kernel.Type(target), t.Offset)
	}
	p.node.summaries = append(p.node.summaries, summary)
}

// assign runs a statement whose result is needed, and keeps that as free of wrap-arounds as it can.
func (e *explorer) assign(p *path, s kernel.Statement, step *outline.Step, focus *int, a outline.Assignment) {
	if a.Value == nil || exceeds(a.Value, maxTerm) && hasFloat(a.Value) && !e.strategy.values && !e.strategy.extrema && (!e.strategy.channels || !e.indices[a.Target]) {
		step.How.Fresh = e.symbols(1)
		e.name(outline.Local(a.Target), term.Var(step.How.Fresh))
		e.perform(p, s, step, focus)
		return
	}
	slot, ty := outline.Local(a.Target), e.Kernel.Type(a.Target)
	// Lemmas are moves, and so cannot stand between a step's requirements and its effect.
	value := a.Value
	if len(step.Checks) == len(e.noChecks()) {
		value = e.unwrap(p, value)
	}
	var fits *outline.Evidence
	if !a.Fits && ty != term.Integer && !value.IsConst() && !value.Is(term.OpFloat) {
		fits = e.inRange(p, term.Fits(ty, value))
	}
	step.How = outline.Result{Computed: true}
	switch {
	case fits != nil && value == a.Value:
		step.How = outline.Result{Exact: fits}
	case fits == nil && !a.Fits:
		value = term.Wrap(ty, value)
	}
	old := p.Store[slot]
	e.perform(p, s, step, focus)
	e.rewrite(p, slot, value)
	e.rewrite(p, slot, plainCeiling(p.Store[slot]))
	e.lowerFlag(p, slot)
	e.nameRun(p, slot)
	e.describeVotes(p, slot)
	e.followExtremum(p, slot, old)
	e.alias(slot, p.Store[slot])
	if value = p.Store[slot]; exceeds(value, maxTerm) && !e.probing {
		e.rewrite(p, slot, e.define(p, value))
	}
}

// define gives a value a new symbol.
func (e *explorer) define(p *path, value *term.Term) *term.Term {
	symbol := e.symbols(1)
	p.move(outline.Name{Symbol: symbol, Value: value})
	p.NextSymbol = symbol + 1
	p.Assume(term.Equal(term.Var(symbol), value), outline.Given)
	return term.Var(symbol)
}
