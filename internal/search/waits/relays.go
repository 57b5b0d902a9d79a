package waits

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// This file is about a leader that draws from a counter, and tells its block through shared memory. The claims
// mirror those of theories/Waits/WaitCheck.v.

func (c claims) standsAt(t Thread) *term.Term { return sameThreadIndex(me, c.named(t)) }

func sameThreadIndex(t, u Thread) *term.Term {
	return term.All(term.Equal(t[0], u[0]), term.Equal(t[1], u[1]), term.Equal(t[2], u[2]))
}

func (c claims) tileCounter() Word {
	if c.Obligation == Tiles {
		return c.Counter
	}
	return c.Relay
}

func (x Word) isAt(s observation) *term.Term {
	return term.And(term.Truth(s.buffer == x.Buffer && s.width == x.Type.Size()), term.Equal(s.offset, term.Int(x.Offset)))
}

func (x Word) isWritten(s observation) *term.Term { return term.And(x.isAt(s), s.stores) }

func (x Word) staysWhole(s observation) *term.Term {
	return term.Implies(term.All(term.Truth(s.buffer == x.Buffer), s.stores,
		term.Less(s.offset, term.Int(x.Offset+x.Type.Size())), term.Less(term.Int(x.Offset), term.Add(s.offset, term.Int(s.width)))), x.isAt(s))
}

func (c claims) hears(s observation) *term.Term {
	return term.All(term.Truth(isShared(c.kernel, c.Relay.Buffer)), c.Relay.isAt(s), term.Truth(s.loads))
}

// learns gives the condition on which an access changes [Relayed], and the new value.
func (c claims) learns(s observation) [2]*term.Term {
	if c.Obligation == Tiles {
		return [2]*term.Term{term.Or(c.Counter.isWritten(s), c.hears(s)), term.Add(s.got, term.One)}
	}
	return [2]*term.Term{c.Relay.isWritten(s), term.Add(s.gave, term.One)}
}

func (c claims) relays(s observation) *term.Term {
	if c.Obligation != Tiles {
		return term.And(c.Relay.staysWhole(s), term.Implies(c.Relay.isWritten(s), c.standsAt(c.Leader)))
	}
	steps := term.Equal(s.gave, term.Mod(term.Add(s.got, term.One), term.Const(c.Counter.Type.Count())))
	return term.All(c.Relay.staysWhole(s), c.Counter.staysWhole(s),
		term.Implies(c.Relay.isWritten(s), term.Equal(term.Add(s.gave, term.One), c.the(relayed))),
		term.Implies(c.Counter.isWritten(s), term.All(c.standsAt(c.Leader), term.Equal(c.the(relayed), term.Zero), term.Truth(s.loads), steps)))
}

func (c claims) hearsAgain(s observation) *term.Term {
	knows := c.standsAt(c.Leader)
	if c.Obligation == Tiles {
		knows = term.Not(term.Equal(c.the(relayed), term.Zero))
	}
	return term.Implies(term.And(c.hears(s), knows), term.Equal(term.Add(s.got, term.One), c.the(relayed)))
}

func (c claims) hasPublished() *term.Term {
	published := term.Implies(term.Equal(c.the(relayed), term.Add(c.hint(c.Tile), term.One)), c.the(freed))
	return term.And(term.Not(c.the(blocks)), term.Implies(c.standsAt(c.Owner), term.And(term.Not(term.Equal(c.the(relayed), term.Zero)), published)))
}

func (c claims) tileIsDrawn() *term.Term {
	first := outline.Unsigned(c.Counter.Type, term.Initial(c.Counter.Buffer, c.Counter.Type, term.Int(c.Counter.Offset)))
	return term.All(term.Truth(!isShared(c.kernel, c.Counter.Buffer)), isLaunched(c.named(c.Owner)), term.AtMost(first, c.hint(c.Tile)))
}

func (c claims) leaderMovesOn() *term.Term {
	first := c.named(c.Leader)
	return term.All(term.Truth(!c.kernel.Contract.EarlyExit), isLaunched(first), c.besideWaiter(first),
		term.Not(c.hint(c.Spinner, append([]*term.Term{c.the(member)}, first[:]...)...)))
}

func wordOf(o prove.Operation) (x Word, fixed bool) {
	offset, fixed := o.Touch.Offset.Small()
	return Word{o.Touch.Allocation, offset, unsignedType(o.Type.Size())}, fixed
}

// soleThread names, in the waiter's block, the first of the threads that can make these operations.
func (s *site) soleThread(survey *prove.Survey, operations []prove.Operation) Thread {
	q, _ := survey.Numbering(operations)
	t := me
	for axis := range kernel.BlockX - 1 {
		t[axis] = applied(q.Drawer[axis], term.Zero, cellVar)
	}
	return t
}

// relayOf looks for a word of shared memory to which a thread stores what it has drawn.
func (s *site) relayOf(survey *prove.Survey, draws []prove.Operation) Word {
	for _, o := range survey.Operations {
		isDrawn := func(draw prove.Operation) bool {
			return len(o.Gave.Vars()) > 0 && slices.Equal(draw.Got.Vars(), o.Gave.Vars())
		}
		if x, fixed := wordOf(o); fixed && o.Touch.Writes && isShared(&s.kernel, x.Buffer) && x.Buffer != s.wait.Buffer && slices.ContainsFunc(draws, isDrawn) {
			return x
		}
	}
	return s.wait.Relay
}

// followLeader lets the threads of a block stay in a work queue for as long as the one that draws does.
func (s *site) followLeader(survey *prove.Survey, draws []prove.Operation) {
	if s.wait.Relay = s.relayOf(survey, draws); s.wait.Relay.Buffer != 0 && s.Meets {
		s.wait.Leader = s.soleThread(survey, draws)
		s.wait.Stuck = term.Not(sameThreadIndex(me, s.wait.Leader))
		s.level = term.If(s.wait.Stuck, term.Pow2(term.Int(256)), term.Zero)
	}
}

// tiles guesses that each block draws a number from a counter, and writes the cell of that number.
func (s *site) tiles(survey *prove.Survey, writes []prove.Operation) (all []Wait) {
	offset := arith.Normalize(prove.Idealised(writes[0].Touch.Offset))
	varying := lists.Filter(offset.Monomials(), func(m arith.Monomial) bool { return !isPositional(m.Term()) })
	if len(varying) != 1 || len(varying[0].Atoms) != 1 {
		return nil
	}
	for _, draw := range survey.Operations {
		if counter, fixed := wordOf(draw); fixed && draw.Amount() == term.One {
			w, draws := s.wait, []prove.Operation{draw}
			w.Counter = counter
			w.Obligation, w.Relay, w.Leader, w.Owner = Tiles, s.relayOf(survey, draws), s.soleThread(survey, draws), s.soleThread(survey, writes)
			w.Tile = term.Div(term.Sub(cellVar, term.Const(offset.Constant())), term.Const(varying[0].Coefficient))
			all = append(all, w)
		}
	}
	return all
}
