package refute

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// rescueSteps is how long the blocks that a hang keeps out may run, to show whether they would end it.
const rescueSteps = 3_000_000

// wait is how some threads spend the rest of a hang: at a meeting, or in a loop.
type wait struct {
	thread *interp.Runner
	// others counts those that do the same in the same place.
	others int
	// loop is nil at a meeting.
	loop *flow.Loop
	// polls is an atomic read, in the loop, of a value that stays as it is.
	polls *interp.Event
	// holder is the last change to that value, if another thread made it.
	holder *interp.Event
	// awaited is the thread that would have to act, if there is one.
	awaited *kernel.Thread
	keptOut bool
	// contended says that the loop reads an atomic that another thread keeps changing.
	contended bool
	// iterations counts those of the loop in one lap.
	iterations int
}

// aftermath is a hang, replayed to the end of its first lap.
type aftermath struct {
	*hunter
	hang    *Hang
	machine *interp.Machine
	// changes has the last write that changed each byte, and laps each thread's steps in the lap.
	changes map[memoryByte]change
	laps    map[kernel.Thread][]interp.Event
}

type change struct {
	interp.Event
	inLap bool
}

func (h *hunter) replayHang(found *finding) *aftermath {
	a := &aftermath{hunter: h, hang: found.hang, changes: map[memoryByte]change{}, laps: map[kernel.Thread][]interp.Event{}}
	stem := 0
	for _, turn := range found.hang.StemTurns() {
		stem += turn.Steps
	}
	observe := func(e interp.Event) {
		inLap := a.machine.Steps() >= stem
		if inLap {
			a.laps[e.Thread] = append(a.laps[e.Thread], e)
		}
		if changes(e) {
			a.changes[a.firstByte(e)] = change{e, inLap}
		}
	}
	_, _ = h.program.Replay(&found.witness, func(m *interp.Machine, _ *interp.Runner) { // it has run before
		a.machine = m
		m.Observe(observe)
	})
	return a
}

func changes(e interp.Event) bool {
	return e.Stored != nil && (e.Loaded == nil || e.Loaded.Cmp(e.Stored) != 0)
}

func (a *aftermath) firstByte(e interp.Event) memoryByte {
	first := memoryByte{allocation: e.Access.Allocation, offset: e.Access.Offset}
	if !a.isGlobal(first.allocation) {
		first.block = e.Thread.Block
	}
	return first
}

// waits lists the loops first, since the meetings wait for them.
func (a *aftermath) waits() []*wait {
	var loops, meetings []*wait
	if a.hang.Traps != nil {
		r := a.machine.Runner(a.hang.Stuck[0])
		return []*wait{{thread: r, loop: a.trappingLoop(r)}}
	}
	add := func(all []*wait, w *wait, alike func(*wait) bool) []*wait {
		if i := slices.IndexFunc(all, alike); i >= 0 {
			all[i].others++
			return all
		}
		return append(all, w)
	}
	for _, stuck := range a.hang.Stuck {
		for _, t := range a.hang.Launch.ThreadsOf(stuck.Block) {
			switch r := a.machine.Runner(t); {
			case len(a.laps[t]) > 0:
				own := a.inLoop(r)
				loops = add(loops, own, func(w *wait) bool { return w.loop == own.loop && (len(loops) >= mostLanes || a.pollAlike(w, own)) })
			case r.Waiting():
				own := a.atMeeting(r)
				meetings = add(meetings, own, func(w *wait) bool {
					return w.thread.Site() == r.Site() && (len(loops) > 0 || *w.awaited == *own.awaited)
				})
			}
		}
	}
	return append(loops, meetings...)
}

// loopAround is the innermost loop that has all the steps.
func (a *aftermath) loopAround(steps []interp.Event) *flow.Loop {
	around := a.loops[steps[0].Site.Block]
	for _, step := range steps {
		if !around.Contains[step.Site.Block] {
			around = a.loops[step.Site.Block]
		}
	}
	return around
}

// trappingLoop is the outermost loop whose head is in the thread's trap.
func (a *aftermath) trappingLoop(r *interp.Runner) *flow.Loop {
	around := a.loops[r.Site().Block]
	for _, l := range slices.Backward(flow.Loops(a.kernel)) {
		if a.hang.Traps[0].AtBlocks[l.Header] != nil {
			around = l
		}
	}
	return around
}

func (a *aftermath) pollAlike(v, w *wait) bool {
	return v.polls == nil || w.polls == nil || a.firstByte(*v.polls) == a.firstByte(*w.polls)
}

func (a *aftermath) atMeeting(r *interp.Runner) *wait {
	lacking := a.machine.Awaited(r)
	return &wait{thread: r, awaited: &lacking[max(slices.IndexFunc(lacking, func(r *interp.Runner) bool { return !r.Waiting() }), 0)].Thread}
}

// inLoop finds what a thread that takes steps in the lap waits for. A read that moves from cell to cell is no poll.
func (a *aftermath) inLoop(r *interp.Runner) *wait {
	w, cells := &wait{thread: r, loop: a.loopAround(a.laps[r.Thread])}, map[kernel.Site]memoryByte{}
	var polls []interp.Event
	for _, e := range a.laps[r.Thread] {
		if e.Site == (kernel.Site{Block: w.loop.Header}) && !e.Leaves {
			w.iterations++
		}
		if target, _ := kernel.Target(a.kernel.InstructionAt(e.Site)); e.Loaded == nil || !e.Access.Mode.Atomic || slices.Contains(a.hang.Drift.Locals, target) {
			continue
		}
		cell := a.firstByte(e)
		if before, again := cells[e.Site]; again && before != cell {
			polls = slices.DeleteFunc(polls, func(poll interp.Event) bool { return poll.Site == e.Site })
		} else if last := a.changes[cell]; last.inLap {
			w.contended = w.contended || last.Thread != r.Thread
		} else if !again {
			polls = append(polls, e)
		}
		cells[e.Site] = cell
	}
	if len(polls) == 0 {
		return w
	}
	leaves := func(e interp.Event) bool {
		return slices.ContainsFunc(a.kernel.Blocks[e.Site.Block].Terminator.Successors(), func(next int) bool { return !w.loop.Contains[next] })
	}
	w.polls = &polls[max(slices.IndexFunc(polls, leaves), 0)]
	if last, ok := a.changes[a.firstByte(*w.polls)]; ok && last.Thread != r.Thread {
		w.holder, w.awaited = &last.Event, &last.Thread
	}
	return w
}

// writer finds an instruction that may change what a loop polls, other than the poll.
func (a *aftermath) writer(w *wait) (site kernel.Site, found bool) {
	for b, block := range a.kernel.Blocks {
		for i, statement := range block.Statements {
			at, _ := kernel.AddressOf(statement.Instruction)
			if here := (kernel.Site{Block: b, Index: i}); slices.Contains(storedBy(a.kernel, statement.Instruction), w.polls.Access.Allocation) &&
				(!at.Offset.IsConst() || at.Offset == term.Int(w.polls.Access.Offset)) && here != w.polls.Site {
				site, found = here, true
			}
		}
	}
	return site, found
}

// isLocked reports whether another thread has changed the cell by the instruction that polls it, as one takes a lock.
func (w *wait) isLocked() bool { return w.holder != nil && w.holder.Site == w.polls.Site }

// rescue starts the blocks that are kept out, the nearest first, until one changes what a loop polls.
// It spends the machine.
func (a *aftermath) rescue(w *wait) {
	grid, own := a.hang.Launch.GridDim(), kernel.RankOf(a.hang.Launch.GridDim(), w.thread.Thread.Block)
	a.machine.Observe(func(e interp.Event) {
		if !w.keptOut && changes(e) && a.firstByte(e) == a.firstByte(*w.polls) {
			w.holder, w.awaited, w.keptOut = nil, &e.Thread, true
		}
	})
	var threads []kernel.Thread
	limit := a.machine.Steps() + rescueSteps
	admit := func(rank int64) {
		block := kernel.Point(grid, max(rank, 0))
		if rank >= 0 && rank < kernel.Volume(grid) && !slices.ContainsFunc(a.hang.Stem, func(s Start) bool { return s.Block == block }) {
			threads = append(a.hang.Launch.ThreadsOf(block), threads...)
		}
	}
	for reach := int64(1); !w.keptOut && reach < 2*min(kernel.Volume(grid), mostResident) && a.machine.Steps() < limit; reach *= 2 {
		for distance := reach/2 + 1; distance <= reach; distance++ {
			admit(own - distance)
			admit(own + distance)
		}
		a.machine.Run(interp.Plan{Threads: threads, Quantum: 1000, Budget: limit - a.machine.Steps(), OnFault: func(*interp.Fault) bool { return true }})
	}
}

// polledValue is what a loop reads, as its type has it.
func (a *aftermath) polledValue(w *wait) *big.Int {
	target, _ := kernel.Target(a.kernel.InstructionAt(w.polls.Site))
	return a.kernel.Type(target).Wrap(w.polls.Loaded)
}

// comparesFloats returns the format of a comparison of floats in a loop, if it has one.
func (a *aftermath) comparesFloats(l *flow.Loop) (format term.Format, found bool) {
	for _, block := range l.Blocks {
		operands := []*term.Term{a.kernel.Blocks[block].Condition()}
		for _, statement := range a.kernel.Blocks[block].Statements {
			operands = append(operands, kernel.Operands(statement.Instruction)...)
		}
		for _, operand := range slices.DeleteFunc(operands, func(t *term.Term) bool { return t == nil }) {
			operand.Walk(func(t *term.Term) {
				if t.Is(term.OpFloat) && slices.Contains([]term.FloatOp{term.FEqual, term.FLess, term.FAtMost}, t.Op.Float) {
					format, found = t.Op.Format, true
				}
			})
		}
	}
	return format, found
}
