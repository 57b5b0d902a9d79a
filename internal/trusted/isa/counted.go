package isa

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/meetings"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const blockBarriers = 16

// Counter is the value of a barrier that counts warps. From its lowest bit on, it says whether the watched warp
// has arrived, how many warps have, how many the last of them expects, and the number of the phase.
type Counter struct{ *term.Term }

// Arrivals is twice the number of warps that have arrived, plus one if the watched warp is among them.
func (c Counter) Arrivals() *term.Term { return term.Mod(c.Term, term.Int(1<<8)) }

// Expected is a number of warps.
func (c Counter) Expected() *term.Term { return term.BitField(c.Term, 8, 8) }

// Phase wraps at [CounterPhases].
func (c Counter) Phase() *term.Term { return term.Div(c.Term, term.Int(CounterPhases)) }

// HasWatched holds once the watched warp has arrived.
func (c Counter) HasWatched() *term.Term { return term.Mod(c.Term, term.Int(2)) }

// CounterPhases is how many phases a [Counter] tells apart, and also the weight of that field.
const CounterPhases = 1 << 16

// WatchedWarp names the input that picks a warp. A proof covers every pick, so no warp arrives twice in a phase.
const WatchedWarp = "the warp whose arrivals are watched"

// countedCall has a marker with its other two fields as operands.
type countedCall struct {
	marker      int
	id, isWhole *term.Term
}

// countedBarrier is bar.sync or bar.arrive with a number of threads. If they are all, and none only arrives, it is a meeting.
func (e *Executor) countedBarrier() {
	in, id, count := e.Current, e.word(0), e.word(1)
	if e.Kernel.Contract.EarlyExit {
		e.Refuse("PTX does not say what it does under `allow early_exit`")
	}
	e.Seen.Arrives = e.Seen.Arrives || in.Mode == "arrive"
	e.Defined(term.Less(id, term.Int(blockBarriers)), "names a barrier that its block does not have")
	e.Defined(term.And(term.Less(term.Zero, count), term.IsMultiple(count, kernel.WarpSize)), "gives a barrier a count that is no number of whole warps")
	warps := term.Sub(e.BlockSize(), term.Sub(e.Rank(), e.Lane()))
	isWhole := e.Simplify(term.And(term.Truth(!e.Lifted.Arrives), term.Equal(count, e.BlockSize())))
	e.counted = append(e.counted, countedCall{e.marker(id, isWhole), id, isWhole})
	e.When(isWhole, func() {
		if in.Aligned {
			e.meetCounted(true, meetings.Converged, kernel.Ballot, kernel.EveryLane, term.Zero)
		}
		if id.IsConst() {
			e.meetCounted(!in.Aligned, fmt.Sprint("counted ", id), kernel.Sync, nil, term.Zero)
		} else {
			e.meetCounted(!in.Aligned, "counted", kernel.Sync, nil, id)
		}
	})
	e.When(term.Not(isWhole), func() {
		isShort := term.And(term.Not(term.IsMultiple(e.BlockSize(), kernel.WarpSize)), term.Less(warps, term.Int(kernel.WarpSize)))
		lanes := term.If(isShort, term.Sub(term.Pow2(warps), term.One), kernel.EveryLane)
		e.count(id, count, e.Wrap(term.U32, lanes))
	})
}

// meetCounted is a part of a counted barrier. The first part stands for the instruction.
func (e *Executor) meetCounted(isFirst bool, operation string, kind kernel.Collective, mask, source *term.Term) {
	meet := e.meeting(operation, kind, mask, term.Zero, source)
	if meet.Repeats = -1; isFirst {
		meet.Repeats, meet.Counted = 0, e.Current.Mode
	}
	e.Emit(meet)
}

// count has the first lane arrive for its warp, with a release. A wait acquires.
func (e *Executor) count(id, count, lanes *term.Term) {
	if e.counters == 0 {
		size := term.U32.Size()
		e.counters = e.Allocate(kernel.Allocation{
			Space: kernel.Shared, Extent: term.Int(size * blockBarriers), Name: "barrier", Stride: size, Ghost: true, Holds: kernel.Counters,
		}, size)
		e.watchedWarp = e.NewInput(kernel.Input{Name: WatchedWarp, Type: term.U8, Role: kernel.Backend})
	}
	const tooMany = 33 // warps for any block
	at, waits := e.counterAt(id), e.Current.Mode == "sync"
	expected := e.Simplify(term.Min(term.Div(count, term.Int(kernel.WarpSize)), term.Int(tooMany)))
	isWatched := term.Equal(term.Div(e.Rank(), term.Int(kernel.WarpSize)), e.watchedWarp)
	// The lanes agree on the operands.
	operation, operands := "count."+e.Current.Mode, e.Simplify(term.Add(id, term.Mul(term.Int(blockBarriers), count)))
	if operands.IsConst() {
		operation, operands = fmt.Sprint(operation, " ", operands), term.Zero
	}
	if e.Current.Aligned {
		operation = aligned
	}
	e.meetCounted(true, operation, kernel.Sync, lanes, operands)
	e.When(term.Equal(e.Lane(), term.Zero), func() {
		before := Counter{e.Update(term.U32, at, ir.Update{Success: kernel.Release, Scope: kernel.Cta, Change: func(old *term.Term) (_, _ *term.Term) {
			c := Counter{old}
			arrivals := term.Add(c.Arrivals(), term.If(term.And(isWatched, term.Not(c.HasWatched())), term.Int(3), term.Int(2)))
			rest := term.If(term.Less(arrivals, shifted(expected, 1)), term.Add(arrivals, shifted(expected, 8)), term.Int(CounterPhases))
			return term.One, term.Add(term.Mul(term.Int(CounterPhases), c.Phase()), rest)
		}})}
		e.Undecided(kernel.Barrier, term.And(isWatched, before.HasWatched()), "arrives at a barrier twice before it resets")
		e.Undecided(kernel.Barrier, term.And(before.Arrivals(), term.NotEqual(before.Expected(), expected)), "gives a barrier another count than the warp before it")
		if waits {
			e.Until(func() *term.Term {
				now := e.Temporary(kernel.Local{Type: term.U32})
				e.Emit(kernel.Load{Target: now, Address: at, Mode: kernel.Mode{Atomic: true, Ordering: kernel.Acquire, Scope: kernel.Cta}})
				return term.NotEqual(Counter{term.Var(now)}.Phase(), before.Phase())
			})
		}
	})
	if waits {
		e.meetCounted(false, "count.left", kernel.Sync, lanes, term.Zero)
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
					for id := range blockBarriers {
						m.Emit(kernel.Store{Type: term.U32, Address: m.counterAt(term.Int(id)), Value: term.Zero})
					}
				})
				m.meetings[nil] = len(m.meetings) + 1
				m.Emit(kernel.Meet{Target: m.Temporary(kernel.Local{Type: term.U32}), Name: m.meetings[nil], Repeats: -1, Value: term.Zero, Source: term.Zero})
			}
			for _, statement := range statements {
				m.Span = statement.Span
				m.Emit(statement.Instruction)
				m.refuseMixed(statement.Instruction)
			}
		})
	}
}

// refuseMixed stops at a counted barrier that may be one which the kernel also uses without a count,
// or as a meeting. Its counter does not see those arrivals.
func (m *Machine) refuseMixed(instruction kernel.Instruction) {
	marker, ok := instruction.(kernel.Choose)
	if !ok || !slices.ContainsFunc(m.counted, func(call countedCall) bool { return call.marker == marker.Target }) {
		return
	}
	// A condition on another call's locals cannot be told here.
	mayHold := func(of, condition *term.Term) *term.Term { return term.Or(term.Truth(len(of.Vars()) > 0), condition) }
	isMet := term.Zero
	for _, other := range m.counted {
		isMet = term.Or(isMet, term.And(mayHold(other.isWhole, other.isWhole), mayHold(other.id, term.Equal(marker.Operands[0], other.id))))
	}
	m.Undecided(kernel.Barrier, term.And(term.Not(marker.Operands[1]), isMet), "uses a barrier both for the whole block and for a part of it")
	for id := range blockBarriers {
		if same := m.Simplify(term.Equal(marker.Operands[0], term.Int(id))); m.uncounted[id] && same.IsTrue() {
			m.Unsupported("a barrier that is used both with and without a number of threads")
		} else if m.uncounted[id] {
			m.Undecided(kernel.Barrier, same, "uses a barrier both with and without a number of threads")
		}
	}
}
