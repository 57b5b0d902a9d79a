package interp

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// blockState is the state that the threads of one block share.
type blockState struct {
	id int
	// members has the threads that have started, by rank.
	members  []*Runner
	returned int
	// trace has each synchronisation point with the whole block, as the first thread to get there kept it.
	trace []syncPoint
	// open has the latest meeting of each group.
	open map[group]*barrierInstance
}

// group is the whole block, as the zero group, or some lanes of a warp.
type group struct {
	ofWarp bool
	warp   int
	mask   uint64
}

func (g group) has(rank int) bool {
	return !g.ofWarp || rank/kernel.WarpSize == g.warp && g.mask>>(rank%kernel.WarpSize)&1 == 1
}

// place is a meeting or, as the zero place, a thread's end.
type place struct {
	name  int
	kind  kernel.Collective
	group group
}

type syncPoint struct {
	place place
	step  Step
}

// syncHistory is a thread's record of its synchronisation points.
type syncHistory struct {
	withBlock int
	withLane  *[kernel.WarpSize]int32
	latest    syncPoint
}

// barrierInstance is one meeting of a group.
type barrierInstance struct {
	group    group
	arrivals []arrival
	// iteration is that of all who wait, unless they shuffle or match.
	iteration number
	// Once every member has arrived or is excused, it is over, and the rest is known.
	over   bool
	seen   clock
	tally  int64
	ballot int64
}

type arrival struct {
	by    *Runner
	value number
}

func (m *Machine) blockAt(block [3]int64) *blockState {
	if m.blocks[block] == nil {
		members := make([]*Runner, kernel.Volume(m.launch.BlockDim()))
		m.blocks[block] = &blockState{id: len(m.blocks), members: members, open: map[group]*barrierInstance{}}
	}
	return m.blocks[block]
}

// warp lists the members of a warp by lane.
func (t *blockState) warp(index int) []*Runner {
	return t.members[index*kernel.WarpSize : min((index+1)*kernel.WarpSize, len(t.members))]
}

func (m *Machine) arrive(r *Runner, meet kernel.Meet, op *operation) *Fault {
	var g group
	if meet.Mask != nil {
		g = group{ofWarp: true, warp: r.rank / kernel.WarpSize, mask: op.operands[2](&r.frame).low()}
	}
	at, source, joined := place{meet.Name, meet.Kind, g}, op.operands[1](&r.frame), r.block.open[g]
	if joined == nil || joined.over {
		joined = &barrierInstance{group: g, iteration: source}
	}
	if fault := m.divergence(r, at); fault != nil {
		return fault
	}
	if fault := r.stall(joined, meet.Kind, source, m.program.AllowsRings); fault != nil {
		return fault
	}
	m.keep(r, at)
	r.block.open[g], r.waitsAt = joined, joined
	r.waitsAt.arrivals = append(r.waitsAt.arrivals, arrival{r, op.operands[0](&r.frame)})
	m.progress++
	return nil
}

func (m *Machine) finish(r *Runner) *Fault {
	if !m.program.Kernel.Contract.EarlyExit {
		if fault := m.divergence(r, place{}); fault != nil {
			return fault
		}
		m.keep(r, place{})
	}
	r.returned = true
	r.block.returned++
	m.progress++
	return nil
}

// divergence is the fault of a thread's next synchronisation point, if another thread went elsewhere for it.
func (m *Machine) divergence(r *Runner, at place) *Fault {
	if other := m.disagreement(r, at); other != nil {
		step := other.step
		return &Fault{Property: kernel.Barrier, Cause: Diverged, Step: r.step(), Other: &step}
	}
	return nil
}

// keep records the thread's next synchronisation point.
func (m *Machine) keep(r *Runner, at place) {
	r.latest = syncPoint{at, r.step()}
	if !at.group.ofWarp {
		if r.withBlock == len(r.block.trace) {
			r.block.trace = append(r.block.trace, r.latest)
		}
		r.withBlock++
	}
	if m.program.usesWarps {
		if r.withLane == nil {
			r.withLane = &[kernel.WarpSize]int32{}
		}
		for lane := range r.withLane {
			if at.group.has(r.rank/kernel.WarpSize*kernel.WarpSize + lane) {
				r.withLane[lane]++
			}
		}
	}
}

// disagreement relies on this: a thread cannot pass a synchronisation point until the other thread has kept
// it too, so one that is ahead is still at its latest synchronisation point.
func (m *Machine) disagreement(r *Runner, at place) *syncPoint {
	if trace := r.block.trace; !at.group.ofWarp && r.withBlock < len(trace) && trace[r.withBlock].place != at {
		return &trace[r.withBlock]
	}
	if !m.program.usesWarps {
		return nil
	}
	for lane, other := range r.block.warp(r.rank / kernel.WarpSize) {
		if other == nil || !at.group.has(other.rank) {
			continue
		}
		if other.keptWith(r.rank%kernel.WarpSize) > r.keptWith(lane) && other.latest.place != at {
			return &other.latest
		}
	}
	return nil
}

func (d *syncHistory) keptWith(lane int) int32 {
	if d.withLane == nil {
		return 0
	}
	return d.withLane[lane]
}

// complete reports whether the threads at a barrier instance may leave.
func (m *Machine) complete(t *blockState, g *barrierInstance) bool {
	if !g.over && len(g.arrivals) >= t.expected(g.group, m.program.Kernel.Contract.EarlyExit) {
		g.close()
	}
	return g.over
}

func (t *blockState) expected(g group, earlyExit bool) int {
	if !g.ofWarp {
		if earlyExit {
			return len(t.members) - t.returned
		}
		return len(t.members)
	}
	count := 0
	for lane, member := range t.warp(g.warp) {
		if excused := earlyExit && member != nil && member.returned; g.mask>>lane&1 == 1 && !excused {
			count++
		}
	}
	return count
}

func (g *barrierInstance) close() {
	g.over = true
	var absorbed []clock
	for _, a := range g.arrivals {
		if !slices.ContainsFunc(absorbed, a.by.seen.same) {
			g.seen, absorbed = g.seen.absorb(a.by.seen), append(absorbed, a.by.seen)
		}
		g.seen = g.seen.widen(a.by.id + 1)
		g.seen[a.by.id] = int32(a.by.steps)
		if a.value.holds() {
			g.tally++
			g.ballot |= 1 << (a.by.rank % kernel.WarpSize)
		}
	}
}

func (m *Machine) leave(r *Runner, meet kernel.Meet, op *operation) {
	g := r.waitsAt
	m.complete(r.block, g)
	var answer number
	switch meet.Kind {
	case kernel.Sync:
	case kernel.Tally:
		answer.small = g.tally
	case kernel.Ballot:
		answer.small = g.ballot
	case kernel.Shuffle:
		source := int(op.operands[1](&r.frame).small)
		if i := slices.IndexFunc(g.arrivals, func(a arrival) bool { return a.by.rank%kernel.WarpSize == source }); i >= 0 {
			answer = g.arrivals[i].value
		}
	case kernel.Match:
		source := op.operands[1](&r.frame)
		for _, a := range g.arrivals {
			if a.value.compare(source) == 0 {
				answer.small |= 1 << (a.by.rank % kernel.WarpSize)
			}
		}
	}
	if meet.OrdersMemory() {
		r.seen = g.seen
	}
	m.set(r, meet.Target, answer)
	r.waitsAt = nil
}
