package outline

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// despiteProtocols mirrors [despite_protocols], and the rest of this file the terms of Monitor.v about two accesses.
func (c *Checker) despiteProtocols(a, b view, clashing *term.Term) *term.Term {
	for protocol := range slices.Backward(c.Protocols) {
		first, second := c.protocolView(protocol, a), c.protocolView(protocol, b)
		clashing = term.And(clashing, term.All(term.Not(first.precedes(second)), term.Not(second.precedes(first)),
			term.Not(first.bothHoldLock(second)), term.Not(first.bothClaimed(second)), first.ticketsDiffer(second), first.oneBlockIsTold(second)))
	}
	return clashing
}

func (c *Checker) protocolView(protocol int, v view) *protocolEvent {
	s := c.eventOf(protocol, v.symbol, v.ghost)
	s.place(v.Touch.Allocation, v.rename(v.Touch.Offset))
	return s
}

func (s *protocolEvent) inOneBlock(other *protocolEvent) *term.Term {
	return pairwiseEqual(s.block(), other.block())
}

func (s *protocolEvent) sameCopy(c Cells, other *protocolEvent) *term.Term {
	if s.IsShared(c.Allocation) {
		return s.inOneBlock(other)
	}
	return term.One
}

func (s *protocolEvent) handedOver(other *protocolEvent, thread NamedThread, key, cell, notYet *term.Term) *term.Term {
	near, behind := s.isAt(thread, key, cell, kernel.BlockX), term.Zero
	if s.IsShared(s.Cells.Allocation) {
		near = s.inOneBlock(other)
	}
	if !s.Kernel.Contract.EarlyExit && s.Barriers > 0 {
		behind = term.Less(s.round, term.Int(s.Barriers))
	}
	return term.All(s.guarded(), near, term.Or(term.And(s.isAt(thread, key, cell, kernel.ThreadX), notYet), behind))
}

func (s *protocolEvent) drewFor(other *protocolEvent, cell *term.Term) *term.Term {
	q, key := s.Quota, s.key()
	return term.All(term.Within(term.Zero, key, s.applied(q.Keys)), term.Less(key, s.applied(q.Supply)),
		s.handedOver(other, q.Drawer, key, cell, term.Equal(s.note(Draws), term.Zero)))
}

func (s *protocolEvent) owedTo(other *protocolEvent, cell *term.Term) *term.Term {
	switch s.Rule {
	case kernel.Flag:
		return s.handedOver(other, s.Thread, term.Zero, cell, term.AtMost(s.note(Marked), cell))
	case kernel.LastOne:
		return s.drewFor(other, cell)
	default:
		return term.Zero
	}
}

func (s *protocolEvent) precedes(other *protocolEvent) *term.Term {
	told, led := term.Zero, term.Zero
	if s.Relay != nil {
		told = term.And(other.note(Told), s.owedTo(other, other.relayed()))
	}
	if s.LeaderAcquire != nil {
		led = term.And(other.followsLeader(), s.owedTo(other, other.byBlock(s.LeaderAcquire.Cell)))
	}
	return term.Or(term.And(other.acquired(), s.owedTo(other, other.note(Taken))), term.Or(told, led))
}

func (s *protocolEvent) followsLeader() *term.Term {
	return term.All(term.Truth(!s.Kernel.Contract.EarlyExit), term.Less(term.Int(s.LeaderAcquire.After), s.round), s.byBlock(s.LeaderAcquire.If))
}

// lock mirrors [under_lock] and [lock_held].
func (s *protocolEvent) lock() (under, cell *term.Term) {
	b := s.LeaderAcquire
	if b == nil {
		return term.And(s.guarded(), s.acquired()), s.note(Taken)
	}
	return term.And(s.guarded(), term.Or(s.acquired(), term.And(s.followsLeader(), term.Less(s.round, term.Int(b.ReleaseRound))))),
		term.If(s.acquired(), s.note(Taken), s.byBlock(b.Cell))
}

func (s *protocolEvent) bothHoldLock(other *protocolEvent) *term.Term {
	if s.Rule != kernel.SpinLock && !s.queues() {
		return term.Zero
	}
	first, firstCell := s.lock()
	second, secondCell := other.lock()
	return term.All(first, second, term.Equal(firstCell, secondCell), s.sameCopy(s.Cells, other),
		term.Or(term.And(s.acquired(), other.acquired()), term.Not(s.inOneBlock(other))))
}

func (s *protocolEvent) bothClaimed(other *protocolEvent) *term.Term {
	if s.Rule != kernel.Claim {
		return term.Zero
	}
	return term.All(s.note(Stage), other.note(Stage), term.Equal(s.note(Taken), other.note(Taken)), s.sameCopy(s.Cells, other))
}

// leaderFailures mirrors [leader_failures].
func (p *Pairs) leaderFailures(a view) (goals []Goal) {
	for number, protocol := range p.Protocols {
		if b := protocol.LeaderAcquire; b != nil && a.Meeting != nil && a.Meeting.Mask == nil {
			s := p.eventOf(number, a.symbol, a.ghost)
			leads := term.All(term.Equal(s.position(kernel.ThreadX), term.Zero), term.Equal(s.position(kernel.ThreadY), term.Zero),
				term.Equal(s.position(kernel.ThreadZ), term.Zero), term.Equal(s.round, term.Int(int64(b.After))), s.byBlock(b.If))
			goals = append(goals, p.never(false, []view{a}, term.Not(term.Implies(leads, s.hasAcquired(s.byBlock(b.Cell)))))...)
		}
	}
	return goals
}

// flagGoals mirrors the last case of [read_goals].
func (p *Pairs) flagGoals(a view, position, unwritten []*term.Term) []Goal {
	for protocol, flag := range p.Protocols {
		stage, cells, allocation := a.ghost(Noted(protocol, Stage)), flag.Cells, a.Touch.Allocation
		if flag.Rule != kernel.Flag || !p.IsShared(cells.Allocation) || !slices.Contains(flag.Guards, allocation) ||
			allocation == cells.Allocation || stage == term.Zero {
			continue
		}
		goals := p.never(false, []view{a}, slices.Insert(slices.Clone(unwritten), 0, term.Not(term.Equal(stage, two)))...)
		for _, b := range p.neighbours {
			if b.Touch != nil && b.Touch.Writes && b.Touch.Allocation == cells.Allocation {
				late := []*term.Term{term.AtMost(term.Int(cells.Opening), b.ghost(Count(OfBlock))),
					term.Equal(b.rename(b.Touch.Offset), a.ghost(Noted(protocol, Taken))), term.Not(b.symbol(Written))}
				goals = append(goals, p.never(false, []view{a, b}, slices.Concat(late, unwritten)...)...)
			}
		}
		return goals
	}
	return p.filledGoals(a, position, unwritten)
}

func (s *protocolEvent) drewEarlier(other *protocolEvent) *term.Term {
	return term.All(term.AtMost(term.Add(s.note(DrawnFrom), term.Int(s.Quota.LeastStep)), s.note(DrawnTo)),
		term.AtMost(s.note(DrawnTo), other.note(DrawnFrom)), term.Less(s.note(DrawnFrom), s.lastTicket()))
}

func (s *protocolEvent) ticketsDiffer(other *protocolEvent) *term.Term {
	c, counts := s.counter()
	if !counts {
		return term.One
	}
	return term.Implies(term.All(term.Less(term.Zero, s.note(Draws)), term.Less(term.Zero, other.note(Draws)),
		term.Equal(s.note(Drawn), other.note(Drawn)), s.sameCopy(c, other)),
		term.Or(s.drewEarlier(other), other.drewEarlier(s)))
}

func (s *protocolEvent) oneBlockIsTold(other *protocolEvent) *term.Term {
	if s.Relay == nil {
		return term.One
	}
	apart := s.inOneBlock(other)
	if s.Rule == kernel.Counter {
		earlier := func(a, b *protocolEvent) *term.Term {
			return term.AtMost(term.Add(a.note(Told), term.Int(s.Quota.LeastStep)), b.note(Told))
		}
		apart = term.Or(apart, term.Or(earlier(s, other), earlier(other, s)))
	}
	return term.Implies(term.All(s.note(Told), other.note(Told), term.Equal(s.relayed(), other.relayed()), s.sameCopy(s.Cells, other)), apart)
}
