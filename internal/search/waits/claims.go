package waits

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// ghost mirrors [ghost_number].
type ghost int

// The parameters, the phase, and the history variables.
const (
	waiterX ghost = iota
	_
	_
	_
	_
	_
	cell
	level
	key
	final
	member
	peerX
	peerY
	peerZ
	phase
	changes
	blocks
	freed
	saw
	wraps
	relayed
	draws
	ticket
	firstSnapshot
)

// snapshot mirrors [snapshot].
type snapshot int

const (
	settled snapshot = iota
	progress
	changed
	passed
	isWaiter
	major
	minor
	snapshotCount
)

func (m snapshot) at(block int) ghost { return firstSnapshot + ghost(int(snapshotCount)*block+int(m)) }

// claims mirrors the terms of theories/Waits/WaitCheck.v, about one wait.
type claims struct {
	kernel *kernel.Kernel
	*Wait
	// assumed is for advice only. Coq knows nothing of it.
	assumed Guarantee
}

func (c claims) local(n ghost) int { return kernel.FirstLocal + len(c.kernel.Locals) + int(n) }

func (c claims) the(n ghost) *term.Term { return term.Var(c.local(n)) }

func (c claims) overLocals(beyond, t *term.Term) *term.Term {
	return t.Substitute(func(leaf *term.Term) *term.Term {
		if leaf.Kind == term.KindVar && leaf.Index >= c.local(0) {
			return beyond
		}
		return nil
	})
}

func applied(f *term.Term, arguments ...*term.Term) *term.Term {
	return f.Substitute(func(leaf *term.Term) *term.Term {
		switch {
		case leaf.Kind != term.KindVar:
			return nil
		case leaf.Index > len(arguments):
			return term.Zero
		default:
			return arguments[leaf.Index-1]
		}
	})
}

func (c claims) hint(f *term.Term, arguments ...*term.Term) *term.Term {
	waiter := c.waiter()
	return applied(f, slices.Concat(waiter[:], []*term.Term{c.the(cell), c.the(level), c.the(key)}, arguments)...)
}

func threadOf(coordinate func(axis int) *term.Term) (t Thread) {
	for axis := range t {
		t[axis] = coordinate(axis)
	}
	return t
}

var me = threadOf(func(axis int) *term.Term { return term.Var(axis + 1) })

func (c claims) waiter() Thread {
	return threadOf(func(axis int) *term.Term { return c.the(waiterX + ghost(axis)) })
}

func (c claims) named(t Thread, arguments ...*term.Term) Thread {
	return threadOf(func(axis int) *term.Term { return c.hint(t[axis], arguments...) })
}

func agreeFrom(first int, t, u Thread) *term.Term {
	same := threadOf(func(axis int) *term.Term { return term.Equal(t[axis], u[axis]) })
	return term.All(same[first:]...)
}

func isMe(t Thread) *term.Term { return agreeFrom(0, me, t) }

func (c claims) besideWaiter(t Thread) *term.Term { return agreeFrom(kernel.BlockX-1, c.waiter(), t) }

func isLaunched(t Thread) *term.Term {
	within := threadOf(func(axis int) *term.Term { return term.Within(term.Zero, t[axis], term.Input(axis+1)) })
	return term.All(within[:]...)
}

func (c claims) hasStarted(t Thread) *term.Term {
	columns, rows := term.Input(kernel.GridDimX), term.Input(kernel.GridDimY)
	number := func(t Thread) *term.Term {
		return term.Add(t[3], term.Mul(columns, term.Add(t[4], term.Mul(rows, t[5]))))
	}
	sooner := term.And(term.Truth(c.kernel.Contract.OrderedBlocks || c.assumed == OrderedBlocks), term.AtMost(number(t), number(c.waiter())))
	resident := term.AtMost(term.Mul(columns, term.Mul(rows, term.Input(kernel.GridDimZ))), c.kernel.ResidentBlocks())
	if c.assumed == ResidentBlocks {
		resident = term.One
	}
	return term.And(isLaunched(t), term.Or(c.besideWaiter(t), term.Or(sooner, resident)))
}

func (c claims) modulus() *term.Term { return term.Const(c.Type.Count()) }

func (c claims) wrapped(t *term.Term) *term.Term { return term.Mod(t, c.modulus()) }

func isShared(k *kernel.Kernel, buffer int) bool {
	return buffer > 0 && buffer <= len(k.Allocations) && k.Allocations[buffer-1].Space == kernel.Shared
}

func (c claims) startOf(buffer int, place *term.Term) *term.Term {
	if isShared(c.kernel, buffer) {
		return c.wrapped(c.hint(c.StartValue))
	}
	return outline.Unsigned(c.Type, term.Initial(buffer, c.Type, place))
}

func (c claims) firstValue() *term.Term { return c.startOf(c.Buffer, c.the(cell)) }

func (c claims) inCopy(buffer int, s observation) *term.Term {
	near := term.One
	if isShared(c.kernel, buffer) {
		near = c.besideWaiter(me)
	}
	return term.And(term.Truth(s.buffer == buffer), near)
}

func (c claims) isOpen(buffer int) *term.Term {
	if isShared(c.kernel, buffer) {
		return term.AtMost(term.Int(c.Opening), c.the(phase))
	}
	return term.One
}

func (c claims) fits(buffer int, place *term.Term, s observation) *term.Term {
	return term.All(c.inCopy(buffer, s), term.Truth(s.width == c.Type.Size()), term.Equal(s.offset, place))
}

func (c claims) hits(buffer int, place *term.Term, s observation) *term.Term {
	return term.And(c.fits(buffer, place, s), c.isOpen(buffer))
}

func (c claims) writesWhole(buffer int, place *term.Term, s observation) *term.Term {
	overlaps := term.All(c.inCopy(buffer, s), s.stores,
		term.Less(s.offset, term.Add(place, term.Int(c.Type.Size()))), term.Less(place, term.Add(s.offset, term.Int(s.width))))
	return term.Implies(overlaps, term.And(c.fits(buffer, place, s), term.Or(c.isOpen(buffer), term.Equal(s.gave, c.startOf(buffer, place)))))
}

func alters(hit *term.Term, s observation, before, after *term.Term) *term.Term {
	return term.All(hit, s.stores, term.Not(term.And(term.Truth(s.loads), term.Equal(before, after))))
}

func (c claims) viewed(value *term.Term) *term.Term {
	if c.Obligation == LastWrite {
		return c.hint(c.View, value)
	}
	return value
}

func (c claims) dispenserIn() int {
	if c.Obligation == Tickets {
		return c.Dispenser
	}
	return c.Buffer
}

func (c claims) dispenserPlace() *term.Term {
	if c.Obligation == Tickets {
		return c.hint(c.DispenserAt)
	}
	return c.the(cell)
}

func (c claims) onCell(s observation) *term.Term { return c.hits(c.Buffer, c.the(cell), s) }
func (c claims) readsCell(s observation) *term.Term {
	return term.And(c.onCell(s), term.Truth(s.loads))
}
func (c claims) writesCell(s observation) *term.Term { return term.And(c.onCell(s), s.stores) }
func (c claims) isStuck() *term.Term                 { return c.hint(c.Stuck, c.the(final)) }

func (c claims) changesCell(s observation) *term.Term {
	return alters(c.onCell(s), s, c.viewed(s.got), c.viewed(s.gave))
}

func (c claims) drawsTicket(s observation) *term.Term {
	return alters(c.hits(c.dispenserIn(), c.dispenserPlace(), s), s, s.got, s.gave)
}

func (c claims) step() *term.Term {
	if c.Obligation == Arrivals || c.Obligation == Draining {
		return c.hint(c.Step)
	}
	return term.One
}

func (c claims) limited() ghost {
	if c.Obligation == Draining {
		return wraps
	}
	return changes
}

func (c claims) nextHistory(s observation, variable ghost) *term.Term {
	old, leavesFinal := c.the(variable), term.Equal(c.viewed(s.gave), c.the(final))
	frees := term.And(c.writesCell(s), term.Not(leavesFinal))
	change := map[ghost][2]*term.Term{
		changes: {c.changesCell(s), term.Add(old, term.One)},
		blocks:  {term.Or(c.changesCell(s), frees), term.And(c.isStuck(), leavesFinal)},
		freed:   {frees, term.One},
		saw:     {c.readsCell(s), term.Add(s.got, term.One)},
		wraps:   {term.And(c.changesCell(s), term.Equal(s.got, c.wrapped(term.Sub(c.firstValue(), c.step())))), term.Add(old, term.One)},
		relayed: c.learns(s),
		draws:   {c.drawsTicket(s), term.Add(old, term.One)},
		ticket:  {c.drawsTicket(s), s.got},
	}[variable]
	return term.If(change[0], change[1], old)
}

func (c claims) readsFinal(s observation, v *Wait) *term.Term {
	return term.Implies(term.And(c.the(settled.at(v.Head)), c.readsCell(s)),
		term.And(term.Equal(c.viewed(s.got), c.the(final)), term.Not(c.changesCell(s))))
}

func (c claims) isWaiter() *term.Term {
	is := func(t *term.Term, n ghost) *term.Term { return term.Equal(c.overLocals(term.Zero, t), c.the(n)) }
	return term.All(isMe(c.waiter()), is(c.Offset, cell), is(c.Level, level), is(c.Key, key))
}

func (c claims) snapshotValue(v *Wait, m snapshot) *term.Term {
	return map[snapshot]*term.Term{
		progress: c.overLocals(term.Zero, v.Progress), changed: c.the(c.limited()), passed: c.the(phase), isWaiter: c.isWaiter(),
		major: c.overLocals(c.the(final), v.Major), minor: c.overLocals(c.the(final), v.Minor),
	}[m]
}

func (c claims) unmoved(v *Wait, m snapshot) *term.Term {
	return term.Equal(c.snapshotValue(v, m), c.the(m.at(v.Head)))
}

func (c claims) waiterIteration() *term.Term {
	falls := func(m snapshot) *term.Term {
		return term.Within(term.Zero, c.snapshotValue(c.Wait, m), c.the(m.at(c.Head)))
	}
	ranked := term.Or(c.isStuck(), term.Or(falls(major), term.And(c.unmoved(c.Wait, major), falls(minor))))
	waiter_case := term.All(c.isWaiter(), c.hint(c.Given), term.Implies(c.the(settled.at(c.Head)), ranked))
	return term.Or(falls(progress), term.All(c.unmoved(c.Wait, progress),
		term.AtMost(term.Zero, c.overLocals(term.Zero, c.Level)), term.Implies(c.the(isWaiter.at(c.Head)), waiter_case)))
}

func (c claims) maySpin(t Thread) *term.Term {
	return c.hint(c.Spinner, append([]*term.Term{c.the(phase)}, t[:]...)...)
}

func (c claims) signallerIteration(v *Wait) *term.Term {
	holdsKey := term.One
	switch c.Obligation {
	case Turns, Tickets:
		holdsKey = term.And(c.hasTicket(), term.Equal(c.myTicket(), c.the(key)))
	case Draining:
		holdsKey = term.Implies(c.isStuck(), term.Less(c.the(passed.at(v.Head)), c.the(phase)))
	case Tiles:
		holdsKey = term.Less(term.Add(c.hint(c.Tile), term.One), c.the(relayed))
	case LastWrite, Arrivals:
	}
	holdsKey = term.Implies(term.And(term.Truth(v.Head == c.Head), c.isWaiter()), holdsKey)
	rests := term.And(c.the(settled.at(v.Head)), term.AtMost(c.the(level), c.overLocals(term.Zero, v.Level)))
	return term.Implies(c.unmoved(v, progress),
		term.All(c.unmoved(v, changed), holdsKey, term.Implies(rests, term.And(c.maySpin(me), c.fulfilled()))))
}

func (c claims) atMeeting() *term.Term {
	peer := Thread{c.the(peerX), c.the(peerY), c.the(peerZ), me[3], me[4], me[5]}
	return term.Implies(term.All(isLaunched(peer), term.Not(isMe(peer)), c.maySpin(peer)), c.fulfilled())
}
