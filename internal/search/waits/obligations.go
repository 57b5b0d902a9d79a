package waits

import "github.com/cuq-verifier/cuq/internal/trusted/term"

// This file mirrors the part of theories/Waits/WaitCheck.v that is about obligations.

func (c claims) myNumber() *term.Term { return c.hint(c.Members.Number, me[:]...) }

func (c claims) isNumbered(n *term.Term) *term.Term {
	return term.Within(term.Zero, n, c.hint(c.Members.Count))
}

func (c claims) isMember() *term.Term {
	return term.And(c.isNumbered(c.myNumber()), isMe(c.named(c.Members.At, c.myNumber())))
}

func (c claims) enrolled() *term.Term {
	t := c.named(c.Members.At, c.the(member))
	return term.And(c.hasStarted(t), term.Equal(c.hint(c.Members.Number, t[:]...), c.the(member)))
}

func (c claims) adds(s observation) *term.Term {
	return term.And(term.Truth(s.loads), term.Equal(s.gave, c.wrapped(term.Add(s.got, c.step()))))
}

func (c claims) counts(variable ghost, s observation) *term.Term {
	return term.All(c.adds(s), c.isMember(), term.Less(c.the(variable), c.hint(c.Members.Most)))
}

func (c claims) hasTicket() *term.Term {
	if c.Obligation == Turns {
		return term.And(term.Equal(c.the(changes), term.Zero), c.isMember())
	}
	return term.Equal(c.the(draws), term.Add(c.the(changes), term.One))
}

func (c claims) myTicket() *term.Term {
	if c.Obligation == Turns {
		return term.Add(c.firstValue(), c.myNumber())
	}
	return c.the(ticket)
}

func (c claims) serves(s observation) *term.Term {
	next := term.Add(c.myTicket(), term.One)
	return term.Implies(c.writesCell(s), term.All(c.changesCell(s), c.hasTicket(), term.Equal(c.the(saw), next),
		term.Or(term.Equal(s.gave, c.wrapped(next)), c.adds(s))))
}

func (c claims) conforms(s observation) *term.Term {
	switch c.Obligation {
	case Arrivals:
		return term.Implies(c.changesCell(s), c.counts(changes, s))
	case Turns:
		return c.serves(s)
	case Tickets:
		return term.All(c.serves(s), c.writesWhole(c.dispenserIn(), c.dispenserPlace(), s),
			term.Implies(c.drawsTicket(s), term.And(c.counts(draws, s), term.Equal(c.the(draws), c.the(changes)))))
	case Draining:
		return term.Implies(c.changesCell(s), c.adds(s))
	case LastWrite, Tiles:
	}
	return term.One
}

func (c claims) fulfilled() *term.Term {
	var done *term.Term
	switch c.Obligation {
	case LastWrite:
		done = term.And(term.Not(c.the(blocks)), term.Implies(isMe(c.named(c.Owner)), c.the(freed)))
	case Arrivals:
		done = term.Implies(c.isMember(), term.AtMost(c.hint(c.Members.Fewest), c.the(changes)))
	case Turns, Tickets:
		done = term.Not(term.And(c.hasTicket(), term.Equal(c.myTicket(), c.the(final))))
	case Draining:
		done = term.One
	case Tiles:
		done = c.hasPublished()
	}
	return term.Implies(c.isStuck(), done)
}

func (c claims) obligationsSuffice() *term.Term {
	switch c.Obligation {
	case LastWrite:
		return term.Or(term.Not(term.Equal(c.viewed(c.firstValue()), c.the(final))), c.hasStarted(c.named(c.Owner)))
	case Draining:
		return c.leaderMovesOn()
	case Tiles:
		return c.tileIsDrawn()
	case Arrivals, Turns, Tickets:
	}
	first, last, n := c.firstValue(), c.the(final), c.the(member)
	count, most := c.hint(c.Members.Count), c.hint(c.Members.Most)
	sane, passedOver := term.And(term.AtMost(term.Zero, count), term.AtMost(term.Zero, most)), term.Not(term.Equal(last, c.the(key)))
	if c.Obligation == Arrivals {
		reached := term.All(term.AtMost(term.Mul(count, c.hint(c.Members.Fewest)), n), term.AtMost(n, term.Mul(count, most)),
			term.Equal(last, c.wrapped(term.Add(first, term.Mul(c.step(), n)))))
		return term.All(sane, term.Implies(c.isNumbered(n), c.enrolled()), term.Not(reached))
	}
	if c.Obligation == Turns {
		return term.All(passedOver, term.Less(term.Add(first, count), c.modulus()),
			term.Implies(term.Within(term.Zero, n, term.Sub(c.the(key), first)), c.enrolled()))
	}
	return term.All(passedOver, sane, term.Less(term.Add(first, term.Mul(count, most)), c.modulus()),
		term.Equal(c.startOf(c.dispenserIn(), c.dispenserPlace()), first))
}
