package outline

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Transfer is what an access loads and stores, as unsigned numbers. A value that does not exist is
// zero, and one that the script does not know is nil.
type Transfer struct {
	Type                     term.Type
	Loads, Stores, Got, Gave *term.Term
}

// Transfer describes an access that has just run. It has no Type if the instruction is no access.
func (c *Checker) Transfer(x *Context, instruction kernel.Instruction) Transfer {
	got := func(target int) *term.Term {
		if value := x.Store.Local(target); value != nil {
			return Unsigned(c.Kernel.Type(target), value)
		}
		return nil
	}
	low := func(ty term.Type, value *term.Term) *term.Term { return term.Mod(value, term.Const(ty.Count())) }
	switch in := instruction.(type) {
	case kernel.Load:
		return Transfer{c.Kernel.Type(in.Target), term.One, term.Zero, got(in.Target), term.Zero}
	case kernel.Store:
		return Transfer{in.Type, term.Zero, term.One, term.Zero, c.Operand(x, low(in.Type, in.Value))}
	case kernel.Update:
		ty := c.Kernel.Type(in.Target)
		return Transfer{ty, term.One, c.Operand(x, term.If(in.Condition, term.One, term.Zero)), got(in.Target),
			c.Operand(x, term.If(in.Condition, low(ty, in.Value), term.Zero))}
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Fence, kernel.Meet:
	}
	return Transfer{}
}

// IsKnown reports whether a protocol can follow the access.
func (t Transfer) IsKnown() bool {
	return numeric(t.Type) && t.Stores != nil && t.Got != nil && t.Gave != nil
}

// eventOf sees no signal yet.
func (c *Checker) eventOf(protocol int, position func(int) *term.Term, ghost func(Slot) *term.Term) *protocolEvent {
	s := c.blankEvent(c.Protocols[protocol], position, ghost)
	s.note = func(n Note) *term.Term { return ghost(Noted(protocol, n)) }
	return s
}

func (c *Checker) blankEvent(p *Protocol, position func(int) *term.Term, ghost func(Slot) *term.Term) *protocolEvent {
	s := &protocolEvent{Checker: c, Protocol: p, position: position, round: ghost(Count(OfBlock))}
	for _, signal := range []**term.Term{&s.accessing, &s.inGuards, &s.target, &s.offset, &s.size, &s.loads, &s.stores,
		&s.got, &s.gave, &s.plain, &s.strong, &s.acquires, &s.releases} {
		*signal = term.Zero
	}
	return s
}

func (s *protocolEvent) place(allocation int, offset *term.Term) {
	s.accessing, s.inGuards, s.target, s.offset = term.One, term.Truth(slices.Contains(s.Guards, allocation)), term.Int(allocation), offset
}

func (s *protocolEvent) order(m kernel.Mode) {
	strong := m.Atomic && (m.Scope != kernel.Cta || s.Confined)
	both := m.Ordering == kernel.AcqRel || m.Ordering == kernel.SeqCst
	s.plain, s.strong = term.Truth(!m.Atomic), term.Truth(strong)
	s.acquires = term.Truth(strong && (both || m.Ordering == kernel.Acquire))
	s.releases = term.Truth(strong && (both || m.Ordering == kernel.Release))
}

// sense mirrors [instruction_signal], and reports whether all is known.
func (s *protocolEvent) sense(x *Context, instruction kernel.Instruction, touch *Touch, involved bool) bool {
	if fence, ok := instruction.(kernel.Fence); ok {
		s.order(kernel.Mode{Atomic: true, Ordering: fence.Ordering, Scope: fence.Scope})
		return true
	}
	s.place(touch.Allocation, touch.Offset)
	if !involved {
		return true
	}
	t := s.Transfer(x, instruction)
	if !t.IsKnown() {
		return false
	}
	s.size, s.loads, s.stores, s.got, s.gave = term.Int(touch.Size), t.Loads, t.Stores, t.Got, t.Gave
	s.order(touch.Mode)
	if update, ok := instruction.(kernel.Update); ok {
		s.order(kernel.Mode{Atomic: true, Ordering: update.Failure, Scope: update.Scope})
		failed, succeeds := *s, s.Operand(x, update.Condition)
		s.order(kernel.Mode{Atomic: true, Ordering: update.Success, Scope: update.Scope})
		s.acquires, s.releases = term.If(succeeds, s.acquires, failed.acquires), term.If(succeeds, s.releases, failed.releases)
	}
	return true
}

// Watch mirrors [watch]. It follows [Checker.Perform] of a fence, or of an access with this touch,
// and returns the goal that the step was legal.
func (c *Checker) Watch(x *Context, instruction kernel.Instruction, touch *Touch) Goal {
	if c.Phased != nil {
		legal, guaranteed := c.watchRings(x, instruction, touch)
		goal := x.Goal(legal)
		if !Trivial(guaranteed) {
			x.Assume(guaranteed, Reading)
		}
		return goal
	}
	var obligations, guarantees []*term.Term
	for protocol := range c.Protocols {
		s := c.eventOf(protocol, term.Var, func(slot Slot) *term.Term { return x.Store[slot] })
		if !s.sense(x, instruction, touch, touch != nil && s.Involves(touch.Allocation)) {
			return x.Goal(term.Zero)
		}
		obligations, guarantees = append(obligations, s.legal()), append(guarantees, s.guarantee())
		for n, value := range s.nextNotes() {
			x.Store[Noted(protocol, Note(n))] = value
		}
	}
	legal := x.Goal(term.All(obligations...))
	if guaranteed := term.All(guarantees...); !Trivial(guaranteed) {
		x.Assume(guaranteed, Given)
	}
	return legal
}
