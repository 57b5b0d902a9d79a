package outline

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/term"
)

// despiteProtocols mirrors [despite_protocols], and the rest of this file the terms of Monitor.v about two accesses.
func (c *Checker) despiteProtocols(a, b view, clashing *term.Term) *term.Term {
	for protocol := range slices.Backward(c.Protocols) {
		first, second := c.glance(protocol, a), c.glance(protocol, b)
		clashing = term.And(clashing, term.All(term.Not(first.precedes(second)), term.Not(second.precedes(first)),
			term.Not(first.bothHoldLock(second)), first.ticketsDiffer(second), first.oneBlockIsTold(second)))
	}
	return clashing
}

func (c *Checker) glance(protocol int, v view) *sight {
	s := c.sightOf(protocol, v.symbol, v.ghost)
	s.place(v.Touch.Allocation, v.rename(v.Touch.Offset))
	return s
}

func (s *sight) inOneBlock(other *sight) *term.Term { return pairwiseEqual(s.block(), other.block()) }

func (s *sight) sameCopy(c Cells, other *sight) *term.Term {
	if s.IsShared(c.Allocation) {
		return s.inOneBlock(other)
	}
	return term.One
}

func (s *sight) handedOver(other *sight, thread NamedThread, key, cell, notYet *term.Term) *term.Term {
	near, behind := s.isAt(thread, key, cell, kernel.BlockX), term.Zero
	if s.IsShared(s.Cells.Allocation) {
		near = s.inOneBlock(other)
	}
	if !s.Kernel.Contract.EarlyExit && s.Barriers > 0 {
		behind = term.Less(s.round, number(s.Barriers))
	}
	return term.All(s.guarded(), near, term.Or(term.And(s.isAt(thread, key, cell, kernel.ThreadX), notYet), behind))
}

func (s *sight) drewFor(other *sight, cell *term.Term) *term.Term {
	q, key := s.Quota, s.key()
	return term.All(term.Within(term.Zero, key, s.applied(q.Keys)), term.Less(key, s.applied(q.Supply)),
		s.handedOver(other, q.Drawer, key, cell, term.Equal(s.note(Draws), term.Zero)))
}

func (s *sight) precedes(other *sight) *term.Term {
	cell := other.note(Taken)
	switch s.Rule {
	case Flag:
		return term.And(other.acquired(), s.handedOver(other, s.Thread, term.Zero, cell, term.AtMost(s.note(Marked), cell)))
	case LastOne:
		told := term.Zero
		if s.Relay != nil {
			told = term.And(other.note(Told), s.drewFor(other, other.relayed()))
		}
		return term.Or(term.And(other.acquired(), s.drewFor(other, cell)), told)
	default:
		return term.Zero
	}
}

func (s *sight) bothHoldLock(other *sight) *term.Term {
	if s.Rule != SpinLock && !s.queues() {
		return term.Zero
	}
	return term.All(term.And(s.acquired(), s.guarded()), term.And(other.acquired(), other.guarded()),
		term.Equal(s.note(Taken), other.note(Taken)), s.sameCopy(s.Cells, other))
}

func (s *sight) drewEarlier(c Cells, other *sight) *term.Term {
	return term.All(term.AtMost(term.Add(s.note(DrawnFrom), number(s.Quota.LeastStep)), s.note(DrawnTo)),
		term.AtMost(s.note(DrawnTo), other.note(DrawnFrom)), term.Less(s.note(DrawnFrom), s.lastTicket(c)))
}

func (s *sight) ticketsDiffer(other *sight) *term.Term {
	c, counts := s.counter()
	if !counts {
		return term.One
	}
	return term.Implies(term.All(term.Less(term.Zero, s.note(Draws)), term.Less(term.Zero, other.note(Draws)),
		term.Equal(s.note(Drawn), other.note(Drawn)), s.sameCopy(c, other)),
		term.Or(s.drewEarlier(c, other), other.drewEarlier(c, s)))
}

func (s *sight) oneBlockIsTold(other *sight) *term.Term {
	if s.Relay == nil {
		return term.One
	}
	return term.Implies(term.All(s.note(Told), other.note(Told), term.Equal(s.relayed(), other.relayed()), s.sameCopy(s.Cells, other)),
		s.inOneBlock(other))
}
