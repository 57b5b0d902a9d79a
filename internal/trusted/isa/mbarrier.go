package isa

import (
	"cmp"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

// An mbarrier is an atomic cell of the block. An arrival releases, and a wait that succeeds acquires.

// Mbarrier is its value. From the lowest bit on, the fields are the bytes that it awaits, plus [NoBytes]; the
// arrivals that it awaits; those that each phase expects; and the phase, modulo [MbarrierPhases].
// A phase that is complete stays in the cell until the next operation, which shows whether a wait has seen it.
type Mbarrier struct{ *term.Term }

// The weights and the limits of the fields.
const (
	NoBytes        = 1 << 20
	ArrivalWeight  = 1 << 21
	ExpectedWeight = 1 << 41
	PhaseWeight    = 1 << 61
	MbarrierPhases = 4
	// MostBytes is half of what an mbarrier counts. The rest is room for copies in flight, which shared memory bounds.
	MostBytes = NoBytes / 2
	// maxCount is the most arrivals or bytes of one instruction.
	maxCount = 1<<20 - 1
)

func shifted(n *term.Term, first int) *term.Term { return term.Mul(term.Pow2(term.Int(first)), n) }

func times(weight int64, n *term.Term) *term.Term { return term.Mul(term.Int(weight), n) }

// FreshMbarrier is the value at the start of phase 0.
func FreshMbarrier(count *term.Term) *term.Term {
	return term.Add(times(ExpectedWeight+ArrivalWeight, count), term.Int(NoBytes))
}

// Awaited has the first two fields.
func (b Mbarrier) Awaited() *term.Term { return term.Mod(b.Term, term.Int(int64(ExpectedWeight))) }

// Expected is zero unless the mbarrier is initialised.
func (b Mbarrier) Expected() *term.Term { return term.BitField(b.Term, 41, 20) }

// Phase is the last field.
func (b Mbarrier) Phase() *term.Term { return term.Div(b.Term, term.Int(int64(PhaseWeight))) }

// IsComplete holds if its phase awaits nothing.
func (b Mbarrier) IsComplete() *term.Term { return term.Equal(b.Awaited(), term.Int(NoBytes)) }

// Next is the start of the phase after one that is complete.
func (b Mbarrier) Next() *term.Term {
	return term.Mod(term.Add(term.Add(b.Term, times(ArrivalWeight, b.Expected())), term.Int(int64(PhaseWeight))), term.Pow2(term.Int(63)))
}

// Current is the value in the phase that is not complete.
func (b Mbarrier) Current() Mbarrier { return Mbarrier{term.If(b.IsComplete(), b.Next(), b.Term)} }

// IsPast is the test of a wait for a parity.
func (b Mbarrier) IsPast(parity *term.Term) *term.Term {
	return term.NotEqual(term.Mod(b.Phase(), term.Int(2)), term.Mod(parity, term.Int(2)))
}

func (e *Executor) mbarrierAt(what role, address ptx.Address, space ptx.Space) kernel.Address {
	return e.use(what, e.inShared(Access{address, space, term.Zero, term.U64, term.U64.Size(), true}))
}

func (e *Executor) requireLive(state Mbarrier) {
	e.Defined(term.NotEqual(state.Expected(), term.Zero), "uses an mbarrier that is not initialised")
}

func (e *Executor) changeMbarrier() {
	in, count := e.Current, term.One
	if len(in.Sources) > 0 {
		count = e.word(0)
	}
	ordering := orderings[cmp.Or(in.Semantics, ptx.Release)]
	e.Defined(term.AtMost(count, term.Int(maxCount)), "gives an mbarrier a count of 2^20 or more")
	switch in.Mode {
	case "init":
		e.Defined(term.Less(term.Zero, count), "gives an mbarrier a count of 0")
		e.Emit(kernel.Store{Type: term.U64, Address: e.mbarrierAt(initialises, *in.Address, in.Space), Value: FreshMbarrier(count)})
	case "inval": // the load faults if nothing has initialised it
		e.Emit(kernel.Load{Target: e.Temporary(kernel.Local{Type: term.U64}), Address: e.mbarrierAt(inspects, *in.Address, in.Space)})
		e.Emit(kernel.Store{Type: term.U64, Address: e.mbarrierAt(invalidates, *in.Address, in.Space), Value: term.Zero})
	case "arrive":
		e.Undecided(kernel.Memory, term.Equal(count, term.Zero), "arrives at an mbarrier with a count of 0")
		e.giveToken(e.advance(arrives, *in.Address, in.Space, ordering, count, term.Zero))
	case "expect_tx":
		e.advance(inspects, *in.Address, in.Space, kernel.Relaxed, term.Zero, count)
	default:
		e.giveToken(e.advance(arrives, *in.Address, in.Space, ordering, term.One, count))
	}
}

// lastToken has the locals in which a thread remembers its last token. The token's bits are opaque, so a wait
// takes the phase from here. name is that of the mbarrier, or zero once the thread has synchronised in another way.
type lastToken struct{ bits, state, name int }

func (m *Machine) lastToken() lastToken {
	if m.token == (lastToken{}) {
		first := m.NewLocals(kernel.Local{Type: term.U64}, 2)
		m.token = lastToken{first, first + 1, m.NewLocals(kernel.Local{Type: term.Integer}, 1)}
	}
	return m.token
}

func (e *Executor) giveToken(at kernel.Address, state Mbarrier) {
	if len(e.Current.Results) == 0 || e.Current.Results[0].Kind == ptx.Sink {
		return
	}
	last := e.lastToken()
	// Any value, though in a search for a fault the tokens of two phases differ.
	e.Emit(kernel.Assign{Target: last.bits, Value: term.Wrap(term.U64, term.Add(state.Phase(), e.AnyValue(term.U64, "")))})
	e.Emit(kernel.Assign{Target: last.state, Value: state.Term})
	e.Emit(kernel.Assign{Target: last.name, Value: e.Simplify(nameOf(at))})
	e.setResult(0, term.U64, term.Var(last.bits))
}

// advance takes from the arrivals that an mbarrier awaits and adds to its bytes. It returns its place, and its value before.
func (e *Executor) advance(what role, address ptx.Address, space ptx.Space, ordering kernel.Ordering, arrivals, bytes *term.Term) (kernel.Address, Mbarrier) {
	at, change := e.mbarrierAt(what, address, space), term.Sub(bytes, times(ArrivalWeight, arrivals))
	found := Mbarrier{e.Update(term.U64, at, ir.Update{Success: ordering, Scope: kernel.Cta,
		Change: func(old *term.Term) (_, _ *term.Term) {
			return term.One, term.Add(Mbarrier{old}.Current().Term, change)
		},
	})}
	before := found.Current()
	e.requireLive(before)
	e.Defined(term.AtMost(times(ArrivalWeight, arrivals), before.Awaited()), "arrives at an mbarrier more often than its phase expects")
	e.Undecided(kernel.Memory, found.IsComplete(), "goes on to an mbarrier's next phase before any wait has seen the last")
	// Else the phase could complete with a copy in flight.
	e.Undecided(kernel.Race, term.Less(term.Add(before.Awaited(), change), term.Int(NoBytes)), "copies more bytes than an mbarrier expects")
	if bytes != term.Zero {
		awaited := term.Add(term.Mod(before.Term, term.Int(ArrivalWeight)), bytes)
		e.Undecided(kernel.Memory, term.Not(term.Within(term.Int(NoBytes-MostBytes), awaited, term.Int(NoBytes+MostBytes))),
			"has an mbarrier count more bytes than it can")
	}
	return at, before
}

// testMbarrier is an update, since only that acquires on success alone.
func (e *Executor) testMbarrier() {
	in := e.Current
	what, parity := awaitsParity, e.word(0)
	if in.Mode != "parity" {
		what, parity = awaitsToken, Mbarrier{term.Var(e.lastToken().state)}.Phase()
	}
	at := e.mbarrierAt(what, *in.Address, in.Space)
	if what == awaitsToken {
		isLast := term.And(term.Equal(e.Number(in.Sources[0], term.U64), term.Var(e.token.bits)), term.Equal(nameOf(at), term.Var(e.token.name)))
		e.Undecided(kernel.Memory, term.Not(isLast), "waits with another token than that of its last arrival, or has synchronised since")
		parity = term.If(isLast, parity, e.MadeUp(term.Bool, "the phase of a token"))
	}
	state := Mbarrier{e.Update(term.U64, at, ir.Update{
		Success: orderings[cmp.Or(in.Semantics, ptx.Acquire)], Scope: kernel.Cta,
		Change: func(old *term.Term) (_, _ *term.Term) {
			now := Mbarrier{old}.Current()
			return now.IsPast(parity), now.Term
		},
	})}.Current()
	e.requireLive(state)
	if what == awaitsToken {
		age := term.Mod(term.Sub(state.Phase(), parity), term.Int(MbarrierPhases))
		e.Undecided(kernel.Memory, term.Less(term.One, age), "waits with a token that is not of an mbarrier's last two phases")
	} else {
		e.Undecided(kernel.Memory, term.Less(term.One, parity), "waits for a parity that is neither 0 nor 1")
	}
	e.setResult(0, term.Bool, state.IsPast(parity))
}

func (e *Executor) fenceProxies() {
	if e.Current.Semantics == ptx.Release {
		e.uses[e.marker()] = use{role: fencesInits}
	} else if e.Current.Space == ptx.GenericSpace || e.Current.Space == ptx.SharedSpace {
		e.uses[e.marker()] = use{role: fencesAll}
	}
}
