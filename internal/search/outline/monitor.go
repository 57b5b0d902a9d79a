package outline

import (
	"math/big"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// protocolEvent is what one protocol sees of one event. Its methods mirror the terms of Monitor.v.
type protocolEvent struct {
	*Checker
	*Protocol
	position func(int) *term.Term
	note     func(Note) *term.Term

	round, accessing, inGuards, target, offset, size *term.Term
	loads, stores, got, gave                         *term.Term
	plain, strong, acquires, releases                *term.Term
}

var two = term.Int(2)

func (s *protocolEvent) applied(f *term.Term, arguments ...*term.Term) *term.Term {
	return s.substitute(f, func(x int) *term.Term {
		if x > len(arguments) {
			return term.Zero
		}
		return arguments[x-1]
	})
}

func (s *protocolEvent) coordinates(first, limit int) (all []*term.Term) {
	for x := first; x < limit; x++ {
		all = append(all, s.position(x))
	}
	return all
}

func (s *protocolEvent) block() []*term.Term { return s.coordinates(kernel.BlockX, kernel.FirstLocal) }

func (s *protocolEvent) byBlock(f *term.Term) *term.Term { return s.applied(f, s.block()...) }

// Unsigned mirrors [as_unsigned].
func Unsigned(ty term.Type, value *term.Term) *term.Term {
	if ty.Signed() {
		return term.Mod(value, term.Const(ty.Count()))
	}
	return value
}

func numeric(ty term.Type) bool { return ty != term.Integer && ty != term.Bool }

func (s *protocolEvent) pastCell(c Cells) *term.Term {
	return term.Mod(term.Sub(s.offset, term.Const(c.First)), term.Const(c.Spacing))
}

func (s *protocolEvent) reachesInto(allocation int) *term.Term {
	return term.And(s.accessing, term.Equal(s.target, term.Int(allocation)))
}

func (s *protocolEvent) onCell(c Cells) *term.Term {
	return term.And(s.reachesInto(c.Allocation), term.Equal(s.pastCell(c), term.Zero))
}

func (s *protocolEvent) opened(c Cells) *term.Term {
	if s.IsShared(c.Allocation) {
		return s.unlessClosed(c, term.And, term.AtMost(term.Int(c.Opening), s.round))
	}
	return term.One
}

func (s *protocolEvent) unlessClosed(c Cells, join func(a, b *term.Term) *term.Term, otherwise *term.Term) *term.Term {
	if c.Closing != nil && s.IsShared(c.Allocation) {
		return join(term.Less(s.round, s.applied(c.Closing)), otherwise)
	}
	return otherwise
}

func (s *protocolEvent) operation(c Cells) *term.Term {
	return term.All(s.onCell(c), s.opened(c), s.strong)
}
func (s *protocolEvent) sets(c Cells) *term.Term  { return term.And(s.operation(c), s.stores) }
func (s *protocolEvent) draws(c Cells) *term.Term { return term.And(s.sets(c), s.loads) }
func (s *protocolEvent) before() *term.Term       { return s.Quota.Rising(s.got) }
func (s *protocolEvent) after() *term.Term        { return s.Quota.Rising(s.gave) }

// StartsAt holds if the launch leaves the start value in the cell at this offset.
func (c Cells) StartsAt(offset *term.Term) *term.Term {
	return term.Equal(Unsigned(c.Type, term.Initial(c.Allocation, c.Type, offset)), c.startAt(offset))
}

func (c Cells) startAt(offset *term.Term) *term.Term {
	return c.Start.Replace(map[*term.Term]*term.Term{term.Var(1): offset})
}

// AsLaunched is the Start of global cells of which nothing is known.
func (c Cells) AsLaunched() *term.Term {
	return Unsigned(c.Type, term.Initial(c.Allocation, c.Type, term.Var(1)))
}

func (s *protocolEvent) startsRight(c Cells) *term.Term {
	switch {
	case s.IsShared(c.Allocation):
		return term.Truth(!s.Kernel.Contract.EarlyExit)
	case s.Confined:
		return term.And(s.Pin(c.StartsAt(s.offset)), s.isAt(c.Home, term.Zero, s.offset, kernel.BlockX))
	default:
		return term.And(s.Pin(c.StartsAt(s.offset)), term.One)
	}
}

func (s *protocolEvent) keepsCells(c Cells) *term.Term {
	bytes, past := term.Int(c.Type.Size()), s.pastCell(c)
	return term.All(term.Truth(numeric(c.Type) && bytes.Value.Cmp(c.Spacing) <= 0),
		term.Implies(term.And(s.onCell(c), term.Or(s.strong, s.stores)), term.And(term.Equal(s.size, bytes), s.startsRight(c))),
		term.Implies(term.And(s.reachesInto(c.Allocation), s.stores),
			term.If(term.Equal(past, term.Zero),
				term.If(s.opened(c), s.strong, s.unlessClosed(c, term.Implies, term.Equal(s.gave, s.Pin(c.startAt(s.offset))))),
				term.And(term.AtMost(bytes, past), term.AtMost(term.Add(past, s.size), term.Const(c.Spacing))))))
}

// isAt compares three coordinates, from first on.
func (s *protocolEvent) isAt(thread NamedThread, key, cell *term.Term, first int) *term.Term {
	named := make([]*term.Term, 3)
	for i := range named {
		named[i] = s.applied(thread[first-1+i], key, cell)
	}
	return pairwiseEqual(s.coordinates(first, first+3), named)
}

func (s *protocolEvent) isThread(c Cells, thread NamedThread, key *term.Term) *term.Term {
	inBlock := term.One
	if !s.IsShared(c.Allocation) {
		inBlock = s.isAt(thread, key, s.offset, kernel.BlockX)
	}
	return term.And(s.isAt(thread, key, s.offset, kernel.ThreadX), inBlock)
}

func (s *protocolEvent) lastTicket() *term.Term {
	return term.Add(s.applied(s.Quota.Allowance), term.Mul(term.Int(s.Quota.GreatestStep), term.Sub(s.applied(s.Quota.Supply), term.One)))
}

func (s *protocolEvent) key() *term.Term {
	return s.applied(s.Quota.OwnKey, s.coordinates(kernel.ThreadX, kernel.FirstLocal)...)
}

func (s *protocolEvent) drewLast(cell *term.Term) *term.Term {
	return term.All(term.Less(term.Zero, s.note(Draws)), term.Equal(s.note(Drawn), cell), term.AtMost(s.lastTicket(), s.note(DrawnFrom)))
}

func (s *protocolEvent) keepsQuota(c Cells) *term.Term {
	q, key, keys, before, after := s.Quota, s.key(), s.applied(s.Quota.Keys), s.before(), s.after()
	return term.All(
		term.And(term.Truth(q.LeastStep >= 0 && q.GreatestStep > 0), term.AtMost(q.Rising(s.Pin(c.startAt(s.offset))), s.applied(q.Allowance))),
		term.Implies(s.draws(c), term.All(term.Within(term.Zero, key, keys), s.isThread(c, q.Drawer, key),
			term.Less(term.Add(key, term.Mul(s.note(Spent), keys)), s.applied(q.Supply)),
			term.Implies(term.Less(before, s.lastTicket()), term.And(
				term.AtMost(term.Add(before, term.Int(q.LeastStep)), after), term.AtMost(after, term.Add(before, term.Int(q.GreatestStep))))))),
		term.Implies(term.And(s.sets(c), term.Not(s.loads)), term.And(s.drewLast(s.offset), term.AtMost(after, s.lastTicket()))))
}

func (s *protocolEvent) takes() *term.Term {
	mine := term.Zero
	switch s.Rule {
	case kernel.Flag:
		mine = s.applied(s.Test, s.got)
	case kernel.SpinLock, kernel.Claim:
		mine = term.All(s.stores, s.applied(s.Test, s.got), term.Not(s.applied(s.Test, s.gave)))
	case kernel.Turns:
		mine = term.All(term.Not(s.stores), term.AtMost(s.note(Marked), s.got), s.isThread(s.Cells, s.Thread, s.got))
	case kernel.TicketLock:
		gap := term.Const(new(big.Int).Sub(s.Cells.First, s.Tickets.First))
		mine = term.All(term.Not(s.stores), term.Less(s.note(Marked), s.note(Draws)), term.Less(term.Zero, s.note(Draws)),
			term.Equal(s.note(DrawnFrom), s.before()), term.Equal(term.Add(s.note(Drawn), gap), s.offset))
	case kernel.LastOne:
		mine = term.Less(s.lastTicket(), term.Add(s.before(), s.stores))
	case kernel.Counter:
	}
	return term.All(s.operation(s.Cells), s.loads, mine)
}

func (s *protocolEvent) queues() bool { return s.Rule == kernel.Turns || s.Rule == kernel.TicketLock }

func (s *protocolEvent) unlocks() *term.Term {
	if s.Rule == kernel.SpinLock || s.Rule == kernel.Claim {
		return term.And(s.sets(s.Cells), s.applied(s.Test, s.gave))
	}
	return term.And(s.sets(s.Cells), term.Truth(s.queues()))
}

func (s *protocolEvent) raises() *term.Term {
	return term.All(s.sets(s.Cells), s.applied(s.Test, s.gave), term.Not(term.And(s.loads, s.applied(s.Test, s.got))))
}

func (s *protocolEvent) marks() (when, mark *term.Term) {
	switch s.Rule {
	case kernel.Flag:
		return s.raises(), term.Add(s.offset, term.One)
	case kernel.Turns:
		return s.takes(), term.Add(s.got, term.One)
	case kernel.TicketLock:
		return s.takes(), s.note(Draws)
	default:
		return term.Zero, term.Zero
	}
}

func (s *protocolEvent) guarded() *term.Term {
	return term.And(s.inGuards, term.Not(s.onCell(s.Cells)))
}

func (s *protocolEvent) fenceThat(signal *term.Term) *term.Term {
	return term.And(term.Not(s.accessing), signal)
}

func (s *protocolEvent) completes() *term.Term {
	return term.And(s.fenceThat(s.acquires), term.Equal(s.note(Stage), term.One))
}

func (s *protocolEvent) releasedAfter(barriers int) *term.Term {
	return term.If(s.releases, term.AtMost(term.Int(barriers), s.round), term.Less(term.Int(barriers), s.note(Sealed)))
}

func (s *protocolEvent) acquired() *term.Term { return term.Equal(s.note(Stage), two) }

func (s *protocolEvent) hasAcquired(cell *term.Term) *term.Term {
	return term.And(s.acquired(), term.Equal(s.note(Taken), cell))
}

func (s *protocolEvent) relayed() *term.Term { return s.byBlock(s.Relay.Cell) }

func (s *protocolEvent) fillsRelay() *term.Term {
	return term.And(term.Equal(s.offset, term.Int(s.Relay.Offset)), term.Equal(s.size, term.Int(s.Relay.Size)))
}

func (s *protocolEvent) hears() *term.Term {
	r := s.Relay
	if r == nil {
		return term.Zero
	}
	return term.All(s.reachesInto(r.Allocation), s.loads, s.plain, s.fillsRelay(), s.applied(r.Announces, s.got))
}

func (s *protocolEvent) keepsRelay() *term.Term {
	r := s.Relay
	if r == nil {
		return term.One
	}
	tells := term.All(s.reachesInto(r.Allocation), s.stores, term.Less(s.offset, term.Int(r.Offset+r.Size)),
		term.Less(term.Int(r.Offset), term.Add(s.offset, s.size)))
	vouched := term.And(s.hasAcquired(s.relayed()), s.drewLast(s.relayed()))
	if s.Rule == kernel.Counter {
		vouched = term.All(term.Less(term.Zero, s.note(Draws)), term.Equal(s.note(Drawn), s.relayed()), term.Equal(s.note(DrawnFrom), s.gave))
	}
	return term.And(term.Truth(s.IsShared(r.Allocation) && r.Size > 0),
		term.Implies(tells, term.And(s.fillsRelay(), term.Implies(s.applied(r.Announces, s.gave), vouched))))
}

func (s *protocolEvent) news() *term.Term {
	if s.Rule == kernel.Counter {
		return term.Add(s.got, term.One)
	}
	return term.One
}

func (s *protocolEvent) nextNotes() [noteCount]*term.Term {
	takes, drawing, charged := s.takes(), term.Zero, term.Zero
	if c, counts := s.counter(); counts {
		drawing = s.draws(c)
		charged = term.Less(s.applied(s.Quota.Allowance), term.Add(s.before(), term.Int(s.Quota.GreatestStep)))
	}
	unseals := term.Or(s.guarded(), term.Or(takes, s.completes()))
	marks, mark := s.marks()
	return [...]*term.Term{
		Stage: term.If(takes, term.If(s.acquires, two, term.One),
			term.If(s.unlocks(), term.Zero, term.If(s.completes(), two, s.note(Stage)))),
		Taken:     term.If(takes, s.offset, s.note(Taken)),
		Sealed:    term.If(s.fenceThat(s.releases), term.Add(s.round, term.One), term.If(unseals, term.Zero, s.note(Sealed))),
		Marked:    term.If(marks, term.If(term.Less(s.note(Marked), mark), mark, s.note(Marked)), s.note(Marked)),
		Draws:     term.If(drawing, term.Add(s.note(Draws), term.One), s.note(Draws)),
		Spent:     term.If(term.And(drawing, charged), term.Add(s.note(Spent), term.One), s.note(Spent)),
		Drawn:     term.If(drawing, s.offset, s.note(Drawn)),
		DrawnFrom: term.If(drawing, s.before(), s.note(DrawnFrom)),
		DrawnTo:   term.If(drawing, s.after(), s.note(DrawnTo)),
		Told:      term.If(s.hears(), s.news(), s.note(Told)),
	}
}

func (s *protocolEvent) keepsRule() *term.Term {
	switch s.Rule {
	case kernel.Flag:
		return term.And(term.Not(s.applied(s.Test, s.Pin(s.Cells.startAt(s.offset)))),
			term.Implies(s.raises(), term.And(s.isThread(s.Cells, s.Thread, term.Zero), s.releasedAfter(s.Barriers))))
	case kernel.Claim:
		return term.Not(s.unlocks())
	case kernel.TicketLock:
		return term.Truth(s.Quota.LeastStep > 0 && (!s.IsShared(s.Tickets.Allocation) || s.IsShared(s.Cells.Allocation)))
	case kernel.LastOne:
		return term.And(term.Implies(s.draws(s.Cells), s.releasedAfter(s.Barriers)), s.keepsRelay())
	case kernel.Counter:
		return s.keepsRelay()
	default:
		return term.One
	}
}

func (s *protocolEvent) legal() *term.Term {
	counted, heldUntil := term.One, 0
	if s.LeaderAcquire != nil {
		heldUntil = s.LeaderAcquire.ReleaseRound
	}
	if c, counts := s.counter(); counts {
		counted = term.And(s.keepsCells(c), s.keepsQuota(c))
	}
	return term.All(s.keepsCells(s.Cells), counted,
		term.Implies(s.unlocks(), term.And(s.hasAcquired(s.offset), s.releasedAfter(heldUntil))), s.keepsRule())
}

func (s *protocolEvent) guarantee() *term.Term {
	c, counts := s.counter()
	if !counts {
		return term.One
	}
	own := term.Implies(s.draws(c), term.AtMost(s.before(), s.lastTicket()))
	if s.Rule == kernel.Counter && s.Relay != nil {
		return term.And(own, term.Implies(s.hears(), term.AtMost(s.got, s.lastTicket())))
	}
	return own
}
