package outline

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Operand is t as a term over symbols, or nil if one of its locals is not known.
func (c *Checker) Operand(x *Context, t *term.Term) *term.Term {
	known := true
	value := c.substitute(t, func(local int) *term.Term {
		known = known && x.Store.Local(local) != nil
		return x.Store.Local(local)
	})
	if !known {
		return nil
	}
	return value
}

// Focused is the operand that an instruction needs as a constant: its allocation or its array index.
func Focused(instruction kernel.Instruction) *term.Term {
	switch in := instruction.(type) {
	case kernel.Pick:
		return in.Index
	case kernel.Put:
		return in.Index
	case kernel.Assign, kernel.Choose, kernel.Require, kernel.Load, kernel.Store, kernel.Update, kernel.Fence, kernel.Meet:
	}
	if address, ok := kernel.AddressOf(instruction); ok {
		return address.Allocation
	}
	return nil
}

// IsShared reports whether an allocation is in shared memory.
func (c *Checker) IsShared(allocation int) bool {
	all := c.Kernel.Allocations
	return allocation > 0 && allocation <= len(all) && all[allocation-1].Space == kernel.Shared
}

// Assignment is what an instruction puts in a local.
type Assignment struct {
	// Target is zero if the instruction sets no local, or an unknown one.
	Target int
	// Value is nil if it is not known. Fits says that it evidently needs no wrap.
	Value *term.Term
	Fits  bool
}

// Assignment says what an instruction would put where. focus is its [Focused] operand, if that is constant.
func (c *Checker) Assignment(x *Context, instruction kernel.Instruction, focus *int) Assignment {
	k := c.Kernel
	of := func(target int, value *term.Term) Assignment {
		return Assignment{target, c.Operand(x, value), includes(k.Type(target), c.evidentType(value))}
	}
	switch in := instruction.(type) {
	case kernel.Assign:
		return of(in.Target, in.Value)
	case kernel.Pick:
		if focus != nil {
			return of(in.Target, term.Var(max(in.First+*focus, 1)))
		}
	case kernel.Put:
		if focus != nil {
			return of(max(in.First+*focus, 1), in.Value)
		}
	case kernel.Load:
		if ty := k.Type(in.Target); slices.Contains(c.Frozen, *focus) && !c.IsShared(*focus) && ty.Size() > 0 {
			return Assignment{in.Target, term.Initial(*focus, ty, c.Operand(x, in.Address.Offset)), true}
		}
	case kernel.Choose, kernel.Require, kernel.Store, kernel.Update, kernel.Fence, kernel.Meet:
	}
	target, _ := kernel.Target(instruction)
	return Assignment{Target: target}
}

func (c *Checker) evidentType(value *term.Term) term.Type {
	switch {
	case value.Kind == term.KindVar:
		return c.Kernel.Type(value.Index)
	case value.Kind == term.KindApply && value.Op.Code >= term.OpLess && value.Op.Code <= term.OpOr:
		return term.Bool
	default:
		return term.Integer
	}
}

func includes(wide, narrow term.Type) bool {
	if wide == term.Integer || narrow == term.Integer {
		return wide == term.Integer
	}
	return wide.Min().Cmp(narrow.Min()) <= 0 && narrow.Limit().Cmp(wide.Limit()) <= 0
}

// Learn gives a local a fresh symbol.
func (c *Checker) Learn(x *Context, local, symbol int) {
	x.NextSymbol = symbol + 1
	x.Store[Local(local)] = term.Var(symbol)
	x.Assume(term.Fits(c.Kernel.Type(local), term.Var(symbol)), Given)
}

func (c *Checker) set(x *Context, a Assignment, how Result) {
	switch {
	case how.Fresh != 0:
		c.Learn(x, a.Target, how.Fresh)
	case how.Exact != nil || how.Computed && a.Fits:
		x.Store[Local(a.Target)] = a.Value
	case how.Computed:
		x.Store[Local(a.Target)] = term.Wrap(c.Kernel.Type(a.Target), a.Value)
	default:
		delete(x.Store, Local(a.Target))
	}
}

// Perform mirrors [perform]: it runs a statement whose requirements x has assumed, and returns its summary, if it has one.
func (c *Checker) Perform(x *Context, statement kernel.Statement, focus *int, how Result) *Summary {
	x.Done++
	assignment := c.Assignment(x, statement.Instruction, focus)
	summary := c.summarise(x, statement, focus)
	if q := c.QueryFor(statement.Instruction); q != nil {
		summary.Query = q.with(func(t *term.Term) *term.Term { return c.Operand(x, t) })
	}
	if meet, ok := statement.Instruction.(kernel.Meet); ok {
		source, vote := c.Operand(x, meet.Source), c.vote(x, meet)
		c.set(x, assignment, how)
		c.noteMeeting(x, meet.Target, summary.Meeting, source, vote)
		return summary
	}
	if assignment.Target != 0 {
		c.set(x, assignment, how)
	}
	switch in := statement.Instruction.(type) {
	case kernel.Put:
		if focus == nil {
			x.Store.forget(func(s Slot) bool { return s.Kind == LocalSlot && s.Local >= in.First && s.Local < in.First+in.Count })
		}
	case kernel.Load:
		c.noteLoad(x, summary.Touch)
	case kernel.Store:
		if c.IsShared(*focus) {
			x.Assume(term.Implies(summary.Touch.Watched(term.Var), term.Var(Written)), Wrote)
		}
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Require, kernel.Update, kernel.Fence, kernel.Meet:
	}
	return summary
}

func (c *Checker) summarise(x *Context, statement kernel.Statement, focus *int) *Summary {
	touching := func(at kernel.Address, ty term.Type, touch Touch) *Summary {
		touch.Allocation, touch.Offset, touch.Size = *focus, c.Operand(x, at.Offset), ty.Size()
		summary := x.Summary(statement.Span)
		summary.Touch = &touch
		return summary
	}
	switch in := statement.Instruction.(type) {
	case kernel.Load:
		return touching(in.Address, c.Kernel.Type(in.Target), Touch{Mode: in.Mode, Reads: true, Into: in.Target})
	case kernel.Store:
		return touching(in.Address, in.Type, Touch{Mode: in.Mode, Writes: true})
	case kernel.Update:
		mode := kernel.Mode{Atomic: true, Scope: in.Scope}
		return touching(in.Address, c.Kernel.Type(in.Target), Touch{Mode: mode, Reads: true, Writes: true})
	case kernel.Meet:
		summary := x.Summary(statement.Span)
		summary.Meeting = &Meeting{Name: in.Name, Kind: in.Kind}
		if in.Mask != nil {
			summary.Meeting.Mask = c.Operand(x, in.Mask)
		}
		for _, published := range c.Publishes[in.Name] {
			summary.Meeting.Published = append(summary.Meeting.Published, c.Operand(x, published))
		}
		return summary
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Fence:
	}
	return nil
}

// Watched holds when the access covers the watched byte.
func (t *Touch) Watched(symbol func(int) *term.Term) *term.Term {
	return term.And(term.Equal(symbol(WatchedAllocation), term.Int(t.Allocation)),
		term.Within(t.Offset, symbol(WatchedOffset), term.Add(t.Offset, term.Int(t.Size))))
}

func (c *Checker) noteLoad(x *Context, load *Touch) {
	if !slices.Contains(c.Steady, load.Into) {
		return
	}
	x.Store.update(Loaded(load.Into, roundField), plus(x.Store[Count(OfBlock)], term.One))
	x.Store.update(Loaded(load.Into, allocationField), term.Int(load.Allocation))
	x.Store.update(Loaded(load.Into, offsetField), load.Offset)
	x.Store.update(Loaded(load.Into, valueField), x.Store[Local(load.Into)])
}

func plus(known, amount *term.Term) *term.Term {
	if known == nil {
		return nil
	}
	return term.Add(known, amount)
}

// vote mirrors [vote_of]. It is nil unless the answer has a bit for each lane.
func (c *Checker) vote(x *Context, meet kernel.Meet) *term.Term {
	switch meet.Kind {
	case kernel.Match:
		return c.Operand(x, term.Equal(meet.Value, meet.Source))
	case kernel.Ballot:
		return c.Operand(x, meet.Value)
	default:
		return nil
	}
}

func (c *Checker) noteMeeting(x *Context, target int, meeting *Meeting, source, vote *term.Term) {
	var answer *term.Term
	if c.Kernel.Type(target) == term.U32 {
		answer = x.Store[Local(target)]
	}
	level, counts := LevelOf(meeting.Mask), term.One
	if level == OfWarp && meeting.Mask != kernel.EveryLane {
		counts = term.Bit(meeting.Mask, term.Var(Peer))
	}
	fields := append([]*term.Term{term.Int(meeting.Name), source, answer}, meeting.Published...)
	for field := range c.Width {
		value, old := term.Zero, x.Store[Last(level, field)]
		if field < len(fields) {
			value = fields[field]
		}
		switch {
		case value == nil || counts.IsTrue():
		case old == nil:
			value = nil
		default:
			value = term.If(counts, value, old)
		}
		x.Store.update(Last(level, field), value)
	}
	x.Store.update(Count(level), plus(x.Store[Count(level)], counts))
	if level == OfWarp && meeting.Kind == kernel.Sync {
		x.Store.update(WarpSyncs, plus(x.Store[WarpSyncs], counts))
	}
	if level == OfWarp && vote != nil && answer != nil {
		x.Assume(c.Pin(term.Equal(term.Bit(answer, kernel.Lane), term.Not(term.Not(vote)))), Given)
	}
}
