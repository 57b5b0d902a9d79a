package isa

import (
	"cmp"
	"fmt"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/meetings"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

// A barrier that counts arrivals is an atomic cell of the block. An arrival releases, and a wait that succeeds acquires.

// The fields of an mbarrier, by their first bits. Its bytes in flight may be negative, and wrap.
const (
	pendingAt  = 0
	expectedAt = 20
	bytesAt    = 40
	parityAt   = 62
	// maxCount is the most arrivals or bytes.
	maxCount = 1<<expectedAt - 1
)

func shifted(n *term.Term, first int) *term.Term { return term.Mul(term.Pow2(term.Int(first)), n) }

func (e *Executor) mbarrierAt(address ptx.Address, space ptx.Space) kernel.Address {
	return e.inShared(Access{address, space, term.Zero, term.U64, term.U64.Size(), true})
}

func (e *Executor) requireLive(state *term.Term) {
	e.Defined(term.NotEqual(term.BitField(state, expectedAt, bytesAt-expectedAt), term.Zero), "uses an mbarrier that is not initialised")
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
		e.Undecided(kernel.Memory, term.One, "misuses an mbarrier")
		e.Defined(term.Less(term.Zero, count), "gives an mbarrier a count of 0")
		e.Emit(kernel.Store{Type: term.U64, Address: e.mbarrierAt(*in.Address, in.Space), Value: term.Add(count, shifted(count, expectedAt))})
	case "inval":
		e.Emit(kernel.Store{Type: term.U64, Address: e.mbarrierAt(*in.Address, in.Space), Value: term.Zero})
	case "arrive":
		e.setResult(0, term.U64, e.advance(*in.Address, in.Space, ordering, count, term.Zero))
	case "expect_tx":
		e.advance(*in.Address, in.Space, kernel.Relaxed, term.Zero, count)
	default:
		e.setResult(0, term.U64, e.advance(*in.Address, in.Space, ordering, term.One, count))
	}
}

// advance adds to an mbarrier's arrivals and to the bytes that it expects, and returns its state before.
func (e *Executor) advance(address ptx.Address, space ptx.Space, ordering kernel.Ordering, arrivals, bytes *term.Term) *term.Term {
	pending := func(state *term.Term) *term.Term {
		return term.Sub(term.BitField(state, pendingAt, expectedAt), arrivals)
	}
	before := e.Update(term.U64, e.mbarrierAt(address, space), ir.Update{Success: ordering, Scope: kernel.Cta, Change: func(old *term.Term) (_, _ *term.Term) {
		expected, parity := term.BitField(old, expectedAt, bytesAt-expectedAt), term.BitField(old, parityAt, 1)
		awaited := term.BitField(term.Add(term.BitField(old, bytesAt, parityAt-bytesAt), bytes), 0, parityAt-bytesAt)
		next := term.Add(expected, shifted(term.Sub(term.One, parity), parityAt))
		same := term.Add(pending(old), term.Add(shifted(awaited, bytesAt), shifted(parity, parityAt)))
		completes := term.And(term.Equal(pending(old), term.Zero), term.Equal(awaited, term.Zero))
		return term.One, term.Add(shifted(expected, expectedAt), term.If(completes, next, same))
	}})
	e.requireLive(before)
	e.Defined(term.AtMost(term.Zero, pending(before)), "arrives at an mbarrier more often than its phase expects")
	return before
}

// testMbarrier is an update that changes nothing, since only that acquires on success alone.
func (e *Executor) testMbarrier() {
	in := e.Current
	parity := term.BitField(e.word(0), 0, 1)
	if in.Mode != "parity" {
		parity = term.BitField(e.Number(in.Sources[0], term.U64), parityAt, 1)
	}
	isOver := func(state *term.Term) *term.Term { return term.NotEqual(term.BitField(state, parityAt, 1), parity) }
	state := e.Update(term.U64, e.mbarrierAt(*in.Address, in.Space), ir.Update{
		Success: orderings[cmp.Or(in.Semantics, ptx.Acquire)], Scope: kernel.Cta,
		Change: func(old *term.Term) (_, _ *term.Term) { return isOver(old), old },
	})
	e.requireLive(state)
	e.setResult(0, term.Bool, isOver(state))
}

const (
	blockBarriers = 16
	// A counter has the threads that have arrived in its low bits, and above them the number of its phase.
	phaseAt = 16
)

// countedBarrier is bar.sync or bar.arrive with a number of threads. If they are all, and none only arrives, it is a meeting.
func (e *Executor) countedBarrier() {
	in, id, count := e.Current, e.word(0), e.word(1)
	if e.Kernel.Contract.EarlyExit {
		e.Refuse("PTX does not say what it does under `allow early_exit`")
	}
	e.Seen.Arrives = e.Seen.Arrives || in.Mode == "arrive"
	e.Defined(term.Less(id, term.Int(blockBarriers)), "names a barrier that its block does not have")
	e.Defined(term.And(term.Less(term.Zero, count), term.IsMultiple(count, kernel.WarpSize)), "gives a barrier a count that is no number of whole warps")
	e.counted[e.marker(id)] = true
	warps := term.Sub(e.BlockSize(), term.Sub(e.Rank(), e.Lane()))
	isWhole := term.And(term.Truth(!e.Lifted.Arrives), term.Equal(count, e.BlockSize()))
	e.When(isWhole, func() {
		if in.Aligned {
			e.meet(meetings.Converged, kernel.Ballot, kernel.EveryLane, term.Zero, term.Zero)
		}
		if id.IsConst() {
			e.meet(fmt.Sprint("counted ", id), kernel.Sync, nil, term.Zero, term.Zero)
		} else {
			e.meet("counted", kernel.Sync, nil, term.Zero, id)
		}
	})
	e.When(term.Not(isWhole), func() {
		lanes := term.If(term.Less(warps, term.Int(kernel.WarpSize)), term.Sub(term.Pow2(warps), term.One), kernel.EveryLane)
		e.count(id, count, e.Wrap(term.U32, lanes))
	})
}

// count has the first lane arrive for its warp.
func (e *Executor) count(id, count, lanes *term.Term) {
	if e.counters == 0 {
		size := term.U32.Size()
		e.counters = e.Allocate(kernel.Allocation{Space: kernel.Shared, Extent: term.Int(size * blockBarriers), Name: "barrier", Stride: size, Ghost: true}, size)
	}
	at, waits := e.counterAt(id), e.Current.Mode == "sync"
	phase := func(state *term.Term) *term.Term { return term.BitField(state, phaseAt, phaseAt) }
	e.meet("count."+e.Current.Mode, kernel.Sync, lanes, term.Zero, term.Zero)
	e.Undecided(kernel.Barrier, term.One, "misuses a barrier that counts threads")
	e.When(term.Equal(e.Lane(), term.Zero), func() {
		before := e.Update(term.U32, at, ir.Update{Success: kernel.Release, Scope: kernel.Cta, Change: func(old *term.Term) (_, _ *term.Term) {
			more := term.Add(old, term.Int(kernel.WarpSize))
			return term.One, term.If(term.Less(term.BitField(more, 0, phaseAt), count), more, shifted(term.Add(phase(old), term.One), phaseAt))
		}})
		if waits {
			e.Until(func() *term.Term {
				now := e.Temporary(kernel.Local{Type: term.U32})
				e.Emit(kernel.Load{Target: now, Address: at, Mode: kernel.Mode{Atomic: true, Ordering: kernel.Acquire, Scope: kernel.Cta}})
				return term.NotEqual(phase(term.Var(now)), phase(before))
			})
		}
	})
	if waits {
		e.meet("count.sync", kernel.Sync, lanes, term.Zero, term.Zero)
	}
}

func (m *Machine) counterAt(id *term.Term) kernel.Address {
	return kernel.Address{Allocation: term.Int(m.counters), Offset: m.Simplify(term.Mul(term.Int(term.U32.Size()), id)), Align: term.U32.Size()}
}

// startCounters zeroes them behind a barrier, before which the kernel does nothing.
func (m *Machine) startCounters() {
	if m.counters == 0 {
		return
	}
	for _, block := range flow.Order(m.Kernel) {
		m.Rewrite(block, func(statements []kernel.Statement) {
			if m.Span = m.Kernel.Span; block == 0 {
				m.When(term.Equal(m.Rank(), term.Zero), func() {
					for id := 0; id < blockBarriers; id += rowBytes / term.U32.Size() {
						m.Emit(kernel.Store{Type: bytesType(rowBytes), Address: m.counterAt(term.Int(id)), Value: term.Zero})
					}
				})
				m.meetings[nil] = len(m.meetings) + 1
				m.Emit(kernel.Meet{Target: m.Temporary(kernel.Local{Type: term.U32}), Name: m.meetings[nil], Value: term.Zero, Source: term.Zero})
			}
			for _, statement := range statements {
				m.Span = statement.Span
				m.Emit(statement.Instruction)
				m.refuseMixed(statement.Instruction)
			}
		})
	}
}

// refuseMixed stops at a counted barrier that may be one which the kernel also uses without a count.
func (m *Machine) refuseMixed(instruction kernel.Instruction) {
	marker, ok := instruction.(kernel.Choose)
	if !ok || !m.counted[marker.Target] {
		return
	}
	for id := range blockBarriers {
		if same := m.Simplify(term.Equal(marker.Operands[0], term.Int(id))); m.uncounted[id] && same.IsTrue() {
			m.Unsupported("a barrier that is used both with and without a number of threads")
		} else if m.uncounted[id] {
			m.Undecided(kernel.Barrier, same, "uses a barrier both with and without a number of threads")
		}
	}
}
