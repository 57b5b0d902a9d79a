package outline

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// This file mirrors what Phasing.v, Pairs.v and Timetable.v say of summaries and rings.

func (c *Checker) ringView(v view, allocation int, offset *term.Term) ringEvent {
	s := c.phasedEvent(v.symbol, v.ghost)
	s.place(allocation, offset)
	return s
}

func (s ringEvent) left(l Level) *term.Term { return s.ghost(Clock(l)) }

// placed is a term over a thread's position, of this thread.
func (s ringEvent) placed(t *term.Term) *term.Term {
	return s.applied(t, s.coordinates(kernel.ThreadX, kernel.BlockX)...)
}

func (s ringEvent) warpAt(l Level) *term.Term {
	if l == OfWarp {
		return s.placed(kernel.Warp)
	}
	return term.Zero
}

func (s ringEvent) learntSteps() *term.Term {
	learnt := s.knownSteps()
	for _, a := range slices.Backward(s.Announcements) {
		left := s.left(a.Level)
		learnt = greater(learnt, term.If(term.Less(term.Zero, left), s.applied(a.Announced, term.Sub(left, term.One), s.warpAt(a.Level)), term.Zero))
	}
	return learnt
}

func (s ringEvent) staysToTheEnd() *term.Term { return term.Truth(!s.Kernel.Contract.EarlyExit) }

func (s ringEvent) announces(a Announcement) *term.Term {
	place, limit, announcer := s.placed(kernel.Rank), s.Pin(kernel.BlockSize), term.Int(a.Announcer)
	if a.Level == OfWarp {
		place, limit = s.placed(kernel.Lane), term.Int(kernel.WarpSize)
	}
	return term.All(s.staysToTheEnd(), term.Within(term.Zero, announcer, limit),
		term.Implies(term.Equal(place, announcer), term.AtMost(s.applied(a.Announced, s.left(a.Level), s.warpAt(a.Level)), s.knownSteps())))
}

func (s ringEvent) isFinishing() *term.Term {
	return term.All(s.opened(s.Cells), term.Equal(s.offset, s.CellOf(s.own(Finished))), s.isGiver(), s.isRipe())
}

func (s ringEvent) meetsGiver(l Level) *term.Term {
	inWarp := term.One
	if l == OfWarp && s.ByFences {
		inWarp = term.Zero
	} else if l == OfWarp {
		at := func(axis int) *term.Term { return s.applied(s.GiverAt[axis], s.ownKey(), term.Zero) }
		inWarp = term.Equal(s.applied(kernel.Warp, at(0), at(1), at(2)), s.warpAt(l))
	}
	return term.All(s.staysToTheEnd(), s.nearGiver(), inWarp)
}

func (s ringEvent) precedesIn(other ringEvent) *term.Term {
	steps, withheld := other.learntSteps(), s.own(Withheld)
	ordered := term.Or(term.All(s.isGiver(), term.Not(s.onCell(s.Cells)), term.Less(s.own(Finished), steps)),
		term.And(term.Less(term.Zero, withheld), term.AtMost(withheld, steps)))
	for _, d := range slices.Backward(s.Deadlines) {
		ordered = term.Or(ordered, term.And(s.meetsGiver(d.Level), term.Less(s.left(d.Level), s.applied(d.After, term.Sub(steps, term.One), s.ownKey()))))
	}
	return term.And(term.Less(term.Zero, steps), ordered)
}

// despiteRings mirrors [despite_rings].
func (c *Checker) despiteRings(inOneBlock bool, a, b view, clashing *term.Term) *term.Term {
	allocation := a.Touch.Allocation
	if c.Phased == nil || clashing == term.Zero || !slices.Contains(c.Phased.Guards, allocation) || !inOneBlock && c.Phased.Confined {
		return clashing
	}
	first, second := c.ringView(a, allocation, a.rename(a.Touch.Offset)), c.ringView(b, allocation, b.rename(b.Touch.Offset))
	for ring := range slices.Backward(c.Phased.Rings) {
		first, second = first.ofRing(ring), second.ofRing(ring)
		clashing = term.And(term.And(clashing, term.Not(first.precedesIn(second))), term.Not(second.precedesIn(first)))
	}
	return clashing
}

// OrdersAt mirrors [orders_at].
func (s *Summary) OrdersAt(l Level) bool {
	return s.Meeting != nil && LevelOf(s.Meeting.Mask) == l && (l == OfBlock || s.Meeting.Kind == kernel.Sync)
}

func (r *Ring) isWrittenBy(s *Summary) bool {
	return s.Touch != nil && s.Touch.Writes && s.Touch.Allocation == r.Cells.Allocation
}

func (p Plan) usesWarps() bool {
	return slices.ContainsFunc(p.PhaseRings(), func(r *Ring) bool {
		return slices.ContainsFunc(r.Announcements, func(a Announcement) bool { return a.Level == OfWarp }) ||
			slices.ContainsFunc(r.Deadlines, func(d Deadline) bool { return d.Level == OfWarp })
	})
}

// timetable mirrors [timetable].
func (p *Pairs) timetable(a view) (goals []Goal) {
	holds := func(claim *term.Term) { goals = append(goals, p.never(false, []view{a}, term.Not(claim))...) }
	if p.usesWarps() && a.OrdersAt(OfWarp) {
		holds(term.Equal(a.mask(), kernel.EveryLane))
	}
	for number, r := range p.PhaseRings() {
		for _, said := range r.Announcements {
			if a.OrdersAt(said.Level) {
				holds(p.ringView(a, 0, term.Zero).ofRing(number).announces(said))
			}
		}
		for _, d := range r.Deadlines {
			if r.isWrittenBy(a.Summary) {
				s := p.ringView(a, r.Cells.Allocation, a.rename(a.Touch.Offset)).ofRing(number)
				holds(term.Implies(s.isFinishing(), term.AtMost(s.applied(d.After, s.own(Finished), s.ownKey()), s.left(d.Level))))
			}
		}
	}
	return goals
}

// filledGoals mirrors [filled_goals].
func (p *Pairs) filledGoals(a view, position, unwritten []*term.Term) (goals []Goal) {
	for number, r := range p.PhaseRings() {
		for _, fill := range r.Fills {
			if fill.Allocation != a.Touch.Allocation {
				continue
			}
			var way *Deadline
			if fill.Deadline < len(r.Deadlines) {
				way = &r.Deadlines[fill.Deadline]
			}
			reader := p.ringView(a, 0, term.Zero).ofRing(number)
			knows := term.Less(term.Zero, reader.learntSteps())
			goals = append(goals, p.handedOver(reader, way, a, position, append([]*term.Term{knows}, unwritten...))...)
			unwritten = append([]*term.Term{term.Not(knows)}, unwritten...)
		}
	}
	return append(goals, p.never(false, []view{a}, unwritten...)...)
}

func (p *Pairs) handedOver(reader ringEvent, way *Deadline, a view, position, unwritten []*term.Term) []Goal {
	last, place := term.Sub(reader.learntSteps(), term.One), slices.Concat(position, a.position(kernel.BlockX))
	owner := p.phasedEvent(func(x int) *term.Term { return place[x-1] }, a.ghost).ofRing(reader.number)
	able := owner.isGiver()
	if way != nil {
		able = term.And(owner.meetsGiver(way.Level), term.Less(term.Zero, owner.applied(way.After, last, owner.ownKey())))
	}
	exists := []*term.Term{term.And(term.AtMost(term.Zero, last), able)}
	for i, index := range position {
		exists = append(exists, term.Within(term.Zero, index, term.Input(kernel.BlockDimX+i)))
	}
	goals := p.never(false, []view{a}, slices.Insert(slices.Clone(unwritten), 0, term.Not(term.All(exists...)))...)
	for _, b := range p.neighbours {
		var now *term.Term
		switch {
		case way == nil && reader.isWrittenBy(b.Summary):
			s := p.ringView(b, b.Touch.Allocation, b.rename(b.Touch.Offset)).ofRing(reader.number)
			now = term.And(term.Equal(s.own(Finished), last), s.isFinishing())
		case way != nil && b.OrdersAt(way.Level):
			s := p.ringView(b, reader.Ring.Cells.Allocation, term.Zero).ofRing(reader.number)
			now = term.Equal(term.Add(s.left(way.Level), term.One), s.applied(way.After, last, s.ownKey()))
		default:
			continue
		}
		late := []*term.Term{now, pairwiseEqual(b.position(kernel.ThreadX), position), term.Not(b.symbol(Written))}
		goals = append(goals, p.never(false, []view{a, b}, slices.Concat(late, unwritten)...)...)
	}
	return goals
}
