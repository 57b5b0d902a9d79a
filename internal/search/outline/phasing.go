package outline

import (
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// ringEvent is what one ring sees of one event. Its methods mirror the terms of Phasing.v.
type ringEvent struct {
	*protocolEvent
	*Ring
	number int
	ghost  func(Slot) *term.Term
}

// phasedEvent sees no signal yet.
func (c *Checker) phasedEvent(position func(int) *term.Term, ghost func(Slot) *term.Term) ringEvent {
	p := &Protocol{Cells: c.Phased.Rings[0].Cells, Confined: c.Phased.Confined}
	return ringEvent{protocolEvent: c.blankEvent(p, position, ghost), Ring: c.Phased.Rings[0], ghost: ghost}
}

func (s ringEvent) ofRing(number int) ringEvent {
	s.Ring, s.number = s.Phased.Rings[number], number
	return s
}

func (s ringEvent) each(f func(ringEvent) *term.Term) (all []*term.Term) {
	for number := range s.Phased.Rings {
		all = append(all, f(s.ofRing(number)))
	}
	return all
}

func (s ringEvent) own(n RingNote) *term.Term { return s.ghost(OfRing(s.number, n)) }

func (s ringEvent) ownKey() *term.Term {
	return s.applied(s.Key, s.coordinates(kernel.ThreadX, kernel.FirstLocal)...)
}

func (s ringEvent) nearGiver() *term.Term {
	inBlock := term.One
	if !s.Confined {
		inBlock = s.isAt(s.GiverAt, s.ownKey(), term.Zero, kernel.BlockX)
	}
	return term.And(term.Within(term.Zero, s.ownKey(), s.applied(s.Givers)), inBlock)
}

func (s ringEvent) isGiver() *term.Term {
	return term.And(s.nearGiver(), s.isAt(s.GiverAt, s.ownKey(), term.Zero, kernel.ThreadX))
}

func (s ringEvent) ifOdd(amount int64) *term.Term {
	if amount == 0 {
		return term.Zero
	}
	first := s.applied(s.FirstOdd)
	return term.If(term.Within(first, s.ownKey(), term.Add(first, s.applied(s.OddOnes))), term.Int(amount), term.Zero)
}

func (s ringEvent) ownShare() *term.Term { return term.Add(term.Int(s.Usual), s.ifOdd(s.Extra)) }
func (s ringEvent) total() *term.Term    { return s.applied(s.Total()) }

func (s ringEvent) inGrains(amount, room *term.Term) *term.Term {
	raised := term.Add(amount, room)
	return term.And(term.AtMost(term.Zero, raised), term.AtMost(term.Mod(raised, term.Int(s.Grain)), term.Add(room, room)))
}

func (s ringEvent) isLazy() bool { return s.Unseen != nil }

func (s ringEvent) isUnseen(value *term.Term) *term.Term {
	if !s.isLazy() {
		return term.Zero
	}
	return s.applied(s.Unseen, value)
}

func (s ringEvent) renewed(value *term.Term) *term.Term {
	if !s.isLazy() {
		return value
	}
	return term.If(s.isUnseen(value), s.applied(s.Renewed, value), value)
}

func (s ringEvent) showsPhase(value, phase *term.Term) *term.Term {
	return term.All(s.applied(s.InPhase, value, phase), s.applied(s.IsLive, value), term.Not(s.isUnseen(value)))
}

func (s ringEvent) signed(value *term.Term) *term.Term { return s.applied(s.IsSigned, value) }
func (s ringEvent) isSigner() *term.Term               { return term.Equal(s.ownKey(), s.applied(s.FirstOdd)) }

func (s ringEvent) begins(value, phase *term.Term) *term.Term {
	return term.All(s.showsPhase(value, phase), term.Equal(s.applied(s.Gathered, value, phase), term.Zero), term.Not(s.signed(value)))
}

func (s ringEvent) isSane() *term.Term {
	first, odd, givers := s.applied(s.FirstOdd), s.applied(s.OddOnes), s.applied(s.Givers)
	counted := term.Less(term.Zero, givers)
	if s.Alone {
		counted = term.Equal(givers, term.One)
	}
	numbers := s.Size > 0 && s.Stride > 0 && s.Grain > 0 && s.Extra >= 0 && s.Play >= 0 && s.Slack >= 0 && s.Slack < s.Usual &&
		s.IsShared(s.Cells.Allocation) == s.Confined && (!s.Alone || s.Slack == 0 && !s.isLazy())
	return term.All(term.Truth(numbers), counted, term.AtMost(term.Zero, first), term.AtMost(term.Zero, odd),
		term.AtMost(term.Add(first, odd), givers), s.begins(s.applied(s.Cells.Start, s.offset), term.Zero))
}

func (s ringEvent) onRing() *term.Term { return term.And(s.operation(s.Cells), s.Has(s.offset)) }

func (s ringEvent) gives() *term.Term {
	if s.isLazy() {
		return term.And(term.And(s.stores, term.Not(s.acquires)), s.onRing())
	}
	return term.And(s.stores, s.onRing())
}

func (s ringEvent) givingPhase() *term.Term { return s.PhaseOf(s.own(Finished)) }

func (s ringEvent) givenAfter() *term.Term {
	after := s.applied(s.Gathered, s.gave, s.givingPhase())
	if s.Alone {
		return after
	}
	return term.Add(s.own(Added), term.Sub(after, s.applied(s.Gathered, s.got, s.givingPhase())))
}

func (s ringEvent) isEnough() *term.Term {
	return term.AtMost(term.Sub(s.ownShare(), term.Int(s.Slack)), s.givenAfter())
}

func (s ringEvent) awaited() *term.Term       { return term.Sub(s.own(Sighted), term.Int(s.HeadStart)) }
func (s ringEvent) acquiredSteps() *term.Term { return term.Sub(s.awaited(), s.own(Unacquired)) }

func (s ringEvent) polls() *term.Term {
	return term.All(term.Not(s.gives()), s.loads, s.onRing(), term.Equal(s.offset, s.CellOf(s.awaited())))
}

func (s ringEvent) sees() *term.Term {
	return term.And(s.polls(), s.applied(s.HasPassed, s.renewed(s.got), s.PhaseOf(s.awaited())))
}

func (s ringEvent) next(n RingNote) *term.Term {
	now, more := s.own(n), term.Add(s.own(n), term.One)
	switch {
	case n == Finished:
		return term.If(term.And(s.gives(), s.isEnough()), more, now)
	case n == Added:
		return term.If(s.gives(), term.If(s.isEnough(), term.Zero, s.givenAfter()), now)
	case n == Withheld && s.Slack != 0:
		return term.If(term.All(s.gives(), s.isEnough(), term.Less(s.givenAfter(), s.ownShare())), term.Add(s.own(Finished), term.One), now)
	case n == Sighted:
		return term.If(s.sees(), more, now)
	case n == Unacquired && s.ByFences:
		return term.If(term.And(s.sees(), term.Not(term.And(s.acquires, term.Equal(now, term.Zero)))), more, term.If(s.fenceThat(s.acquires), term.Zero, now))
	case n == Fenced && s.ByFences:
		return term.If(s.fenceThat(s.releases), term.Add(s.round, term.One), term.Zero)
	default:
		return term.Zero
	}
}

func (s ringEvent) isRipe() *term.Term {
	return s.applied(s.Ripe, append([]*term.Term{s.own(Finished), s.own(Added), s.awaited()}, s.block()...)...)
}

func (s ringEvent) findsOpen() *term.Term {
	others := term.Sub(s.applied(s.Gathered, s.got, s.givingPhase()), s.own(Added))
	return term.All(s.showsPhase(s.got, s.givingPhase()), term.AtMost(others, term.Sub(s.total(), s.ownShare())),
		s.inGrains(others, term.Sub(term.Mul(term.Int(s.Play), s.applied(s.OddOnes)), s.ifOdd(s.Play))),
		term.Not(term.And(s.signed(s.got), s.isSigner())))
}

func greater(a, b *term.Term) *term.Term { return term.If(term.Less(a, b), b, a) }

func (s ringEvent) knownSteps() *term.Term {
	known := s.acquiredSteps()
	for i := len(s.Hearsays) - 1; i >= 0; i-- {
		h := s.Hearsays[i]
		source := s.ofRing(h.From)
		steps := source.acquiredSteps()
		known = greater(known, term.If(term.And(term.Less(term.Zero, steps), term.Within(term.Zero, s.applied(h.Voucher), s.applied(source.Givers))),
			s.applied(h.Vouched, term.Sub(steps, term.One)), term.Zero))
	}
	return known
}

func (s ringEvent) vouchesFor(other ringEvent) *term.Term {
	var all []*term.Term
	for _, h := range other.Hearsays {
		claim := term.One
		if h.From == s.number {
			claim = term.Implies(term.Equal(s.ownKey(), s.applied(h.Voucher)), term.AtMost(s.applied(h.Vouched, s.own(Finished)), other.knownSteps()))
		}
		all = append(all, claim)
	}
	return term.All(all...)
}

func (s ringEvent) mayGive() *term.Term {
	ready := term.One
	if !s.Alone {
		ready = term.And(s.loads, term.Less(term.Sub(s.own(Finished), term.Int(s.Size)), greater(s.knownSteps(), term.Zero)))
	}
	return term.All(s.isGiver(), term.Equal(s.offset, s.CellOf(s.own(Finished))), ready)
}

func (s ringEvent) givesRight() *term.Term {
	phase, bounded, fenced := s.givingPhase(), term.AtMost, term.Zero
	if s.Alone {
		bounded = term.Equal
	}
	if s.ByFences {
		fenced = term.Equal(s.own(Fenced), term.Add(s.round, term.One))
	}
	signs := term.Implies(s.signed(s.gave), term.Or(term.And(s.loads, s.signed(s.got)), term.And(s.isSigner(), s.isEnough())))
	return term.All(s.inGrains(s.givenAfter(), s.ifOdd(s.Play)), bounded(s.givenAfter(), s.ownShare()),
		term.If(term.Equal(s.applied(s.Gathered, s.gave, phase), s.total()),
			s.begins(s.renewed(s.gave), term.Add(phase, term.One)), term.And(s.showsPhase(s.gave, phase), signs)),
		term.Implies(s.isEnough(), term.All(term.Or(s.releases, fenced), s.isRipe(), term.All(s.each(s.vouchesFor)...))))
}

func (s ringEvent) seesRight() *term.Term {
	value, phase, stores, acquires := s.renewed(s.got), s.PhaseOf(s.awaited()), term.One, term.One
	if s.isLazy() {
		stores = s.stores
	}
	if !s.ByFences {
		acquires = s.acquires
	}
	return term.All(stores, acquires, term.Not(term.And(s.applied(s.InPhase, value, phase), term.Less(s.applied(s.Gathered, value, phase), s.total()))))
}

func (s ringEvent) keepsRing() *term.Term {
	return term.All(s.keepsCells(s.Cells), term.Implies(s.onRing(), s.isSane()),
		term.Implies(s.gives(), term.And(s.mayGive(), term.Implies(term.Implies(s.loads, s.findsOpen()), s.givesRight()))),
		term.Implies(term.All(term.Not(s.gives()), s.stores, s.onRing()), term.And(s.loads, term.Equal(s.gave, s.renewed(s.got)))),
		term.Implies(s.sees(), s.seesRight()))
}

func (s ringEvent) ringGuarantee() *term.Term {
	pace, value, step := term.One, s.renewed(s.got), s.awaited()
	if s.isLazy() {
		pace = term.Implies(term.All(s.polls(), s.isGiver(), term.AtMost(term.Zero, step), term.AtMost(s.own(Finished), term.Add(step, term.Int(s.Size)))),
			term.Or(s.applied(s.InPhase, value, s.PhaseOf(step)), s.applied(s.InPhase, value, term.Add(s.PhaseOf(step), term.One))))
	}
	return term.All(term.Implies(term.And(s.gives(), s.loads), s.findsOpen()),
		term.Implies(term.All(term.Not(s.gives()), s.loads, s.onRing()), s.applied(s.IsLive, value)), pace)
}

// staysUnknown says that the first so many steps include none from which the thread has withheld a part.
func (s ringEvent) staysUnknown(steps *term.Term) *term.Term {
	return term.Not(term.And(term.Less(term.Zero, s.own(Withheld)), term.AtMost(s.own(Withheld), steps)))
}

// StaysUnknown is what the guarantee says of a ring with slack, over the notes as they are now.
func (c *Checker) StaysUnknown(x *Context, ring int) *term.Term {
	s := c.phasedEvent(term.Var, func(slot Slot) *term.Term { return x.Store[slot] }).ofRing(ring)
	return s.staysUnknown(s.knownSteps())
}

// Premises are the parts of what an atomic access must show of a ring that do not depend on what it reads.
type Premises struct{ OnRing, MayGive, IsAwaited *term.Term }

// Premises takes the offset of such an access.
func (c *Checker) Premises(x *Context, ring int, offset *term.Term) Premises {
	s := c.phasedEvent(term.Var, func(slot Slot) *term.Term { return x.Store[slot] }).ofRing(ring)
	s.place(s.Cells.Allocation, offset)
	s.strong, s.loads = term.One, term.One
	return Premises{s.onRing(), s.mayGive(), term.Equal(offset, s.CellOf(s.awaited()))}
}

// watchRings is the phased protocol's part of [Checker.Watch].
func (c *Checker) watchRings(x *Context, instruction kernel.Instruction, touch *Touch) (legal, guarantee *term.Term) {
	s := c.phasedEvent(term.Var, func(slot Slot) *term.Term { return x.Store[slot] })
	if !s.sense(x, instruction, touch, touch != nil && c.HasRingIn(touch.Allocation)) {
		return term.Zero, term.One
	}
	next := Store{}
	for _, slot := range c.RingNotes() {
		if x.Store[slot] == nil {
			return term.Zero, term.One
		}
	}
	for _, slot := range c.RingNotes() {
		next[slot] = s.ofRing(slot.Local).next(RingNote(slot.Field))
	}
	legal = term.All(s.keepsCells(s.Cells), term.One, term.One, term.All(s.each(ringEvent.keepsRing)...))
	guarantee = term.All(append(s.each(ringEvent.ringGuarantee), s.each(func(now ringEvent) *term.Term {
		if now.Slack == 0 {
			return term.One
		}
		after := now
		after.ghost = func(slot Slot) *term.Term { return next[slot] }
		return now.staysUnknown(after.knownSteps())
	})...)...)
	for slot, value := range next {
		x.Store[slot] = value
	}
	return legal, guarantee
}
