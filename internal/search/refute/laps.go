package refute

import (
	"math/big"
	"math/rand/v2"
	"slices"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	// mostResident is the most blocks that a hang starts.
	mostResident = 1024
	// A hang lets usualActive threads take steps, or up to mostActive if the contract has no smaller launch.
	usualActive, mostActive = 4096, 65_536
	// stepsEach bounds the steps before a hang is found, for each of those threads. Coq replays up to twice as many.
	stepsEach = 50
	// unevenRounds are those at the start in which a seed decides who goes how far.
	unevenRounds = 6
)

// pace says how the threads of a run take turns. A turn ends when its thread goes round a loop or arrives at a meeting.
type pace struct {
	// backwards starts the last block first if it may, and gives the last thread the first turn.
	backwards bool
	// together lets all blocks run at once, if they may.
	together bool
	// byAccess ends a turn at an atomic access too.
	byAccess bool
	// untrapped looks only for a state that comes back.
	untrapped bool
	// seed, unless it is zero, makes the first rounds uneven.
	seed uint64
}

// laps is a run in rounds, each of which gives one turn to every thread of the blocks that run. So the
// state after a round decides all later ones.
type laps struct {
	*hunter
	pace
	hang    *Hang
	machine *interp.Machine
	running [][]*interp.Runner
	threads int
	// dormant is set if a block has started whose threads get no turn, since there are too many.
	dormant bool
	round   int
	visited flow.Set
}

var zeroChoice = []*big.Int{zero}

func (h *hunter) newLaps(launch *kernel.Launch, p pace) *laps {
	hang := &Hang{Launch: launch.Clone(), ResidentInput: h.kernel.ResidentBlocks().Index, pace: p}
	hang.Resident = h.chooseRoom(&hang.Launch, p.together)
	return &laps{hunter: h, pace: p, hang: hang, machine: h.program.Start(&hang.Launch), visited: flow.Set{}}
}

// chooseRoom lets all blocks run at once, or else as few as the contract allows.
func (h *hunter) chooseRoom(launch *kernel.Launch, together bool) int64 {
	blocks, input := kernel.Volume(launch.GridDim()), h.kernel.ResidentBlocks().Index
	wishes := []int64{1, blocks}
	if together && blocks <= h.active/kernel.Volume(launch.BlockDim()) {
		wishes = []int64{blocks, 1}
	}
	if input > len(launch.Inputs) {
		return wishes[0]
	}
	drawn := launch.Inputs[input-1]
	for _, wish := range wishes {
		if launch.Inputs[input-1] = big.NewInt(wish); h.allows(launch) {
			return wish
		}
	}
	launch.Inputs[input-1] = drawn
	return max(rangeOf(term.I64).Clamp(drawn).Int64(), 1)
}

// until looks for a state that comes back as Brent's algorithm does, and for traps as it goes.
func (l *laps) until(rounds int) *Hang {
	var last *interp.Snapshot
	var covered flow.Set
	var since, mark, window, trapsAt int
	for ; l.round < rounds && int64(l.machine.Steps()) < stepsEach*l.active; l.round++ {
		if l.admit() {
			last, since, window, trapsAt = nil, l.round, 1, l.round+9
		}
		if len(l.running) == 0 || len(l.hang.Stem) > mostResident || !l.takeTurns() {
			return nil
		}
		if last != nil && l.machine.IsBackAt(last) && isSubset(l.visited, covered) && l.isFull() {
			return l.confirm(last, mark, l.round-since)
		}
		if l.round >= trapsAt && !l.untrapped {
			if tried := l.setTraps(); l.hang.Traps != nil {
				return l.hang
			} else if tried {
				trapsAt = 6 * l.round
			}
		}
		if l.round+1-since >= window && !l.dormant && !l.isUneven() {
			covered, l.visited, l.hang.Drift = l.visited, flow.Set{}, l.driftIn(l.visited)
			last, mark, since, window = l.machine.Snapshot(l.hang.Drift), len(*l.turns()), l.round, 2*window
			l.work += l.threads
		}
	}
	return nil
}

func isSubset(some, all flow.Set) bool {
	for member := range some {
		if !all[member] {
			return false
		}
	}
	return true
}

func (l *laps) isUneven() bool { return l.seed != 0 && l.round < unevenRounds }

func (l *laps) turns() *[]kernel.Turn { return &l.hang.Stem[len(l.hang.Stem)-1].Turns }

func (l *laps) haveAllStarted() bool {
	return int64(len(l.hang.Stem)) == kernel.Volume(l.hang.Launch.GridDim())
}

func isAlive(r *interp.Runner) bool { return !r.Returned() }

func hasEnded(block []*interp.Runner) bool {
	return block != nil && !slices.ContainsFunc(block, isAlive)
}

// isFull reports whether no block has ended in the last round.
func (l *laps) isFull() bool { return !slices.ContainsFunc(l.running, hasEnded) }

// admit starts blocks while there is room, and reports whether it started one.
func (l *laps) admit() bool {
	launch, before := &l.hang.Launch, len(l.hang.Stem)
	l.running = slices.DeleteFunc(l.running, hasEnded)
	for int64(len(l.running)) < l.hang.Resident && !l.haveAllStarted() && len(l.hang.Stem) <= mostResident {
		rank := int64(len(l.hang.Stem))
		if l.backwards && !l.kernel.Contract.OrderedBlocks {
			rank = kernel.Volume(launch.GridDim()) - 1 - rank
		}
		block := kernel.Point(launch.GridDim(), rank)
		var runners []*interp.Runner
		if l.dormant = l.dormant || int64(len(l.running)+1)*kernel.Volume(launch.BlockDim()) > l.active; !l.dormant {
			for _, t := range launch.ThreadsOf(block) {
				runners = append(runners, l.machine.Runner(t))
			}
		}
		l.hang.Stem, l.running, l.threads = append(l.hang.Stem, Start{Block: block}), append(l.running, runners), l.threads+len(runners)
	}
	return len(l.hang.Stem) > before
}

// takeTurns runs one round, and reports whether it had no fault.
func (l *laps) takeTurns() bool {
	order := slices.Concat(l.running...)
	l.work += len(order) / 8
	length := func() int { return 1 }
	if l.isUneven() {
		random := rand.New(rand.NewPCG(l.seed, uint64(l.round)))
		random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		length = func() int { return [...]int{0, 1, 1, 2, 3, 8}[random.IntN(6)] }
	} else if l.backwards {
		slices.Reverse(order)
	}
	for _, r := range order {
		before := r.Steps()
		for range length() {
			if !l.turn(r) {
				return false
			}
		}
		if r.Steps() > before {
			*l.turns() = append(*l.turns(), kernel.Turn{Thread: r.Thread, Steps: r.Steps() - before})
		}
	}
	return true
}

func (l *laps) turn(r *interp.Runner) bool {
	for l.machine.Ready(r) {
		from := r.Site()
		l.visited[from.Block], r.Choices = true, zeroChoice
		if l.machine.Step(r) != nil {
			return false
		}
		to, loop := r.Site(), l.loops[r.Site().Block]
		if r.Waiting() || to.Index == 0 && loop != nil && loop.Header == to.Block && loop.Contains[from.Block] ||
			l.byAccess && kernel.IsAtomic(l.kernel.InstructionAt(from)) {
			break
		}
	}
	return true
}

// confirm goes round a cycle twice more, since a race may need two laps. It keeps one of those.
func (l *laps) confirm(start *interp.Snapshot, mark, rounds int) *Hang {
	stem := len(*l.turns())
	for range 2 * rounds {
		if !l.takeTurns() {
			return nil
		}
	}
	if !l.machine.IsBackAt(start) {
		return nil
	}
	l.hang.Lap, *l.turns() = slices.Clone((*l.turns())[mark:stem]), (*l.turns())[:stem]
	for _, block := range l.running {
		l.hang.Stuck = append(l.hang.Stuck, block[slices.IndexFunc(block, isAlive)].Thread)
	}
	return l.hang
}

// setTraps looks for a trap around a thread of each block that has to stay, and reports whether any thread was in a loop.
func (l *laps) setTraps() (tried bool) {
	var stuck []kernel.Thread
	var traps []Trap
	for _, block := range l.running {
		candidates := slices.DeleteFunc(slices.Clone(block), func(r *interp.Runner) bool {
			return r.Returned() || r.Waiting() || l.loops[r.Site().Block] == nil
		})
		if last := len(candidates) - 1; last >= 0 {
			tried, candidates = true, distinct([]*interp.Runner{candidates[0], candidates[last], candidates[last/2]})
		}
		for _, r := range candidates {
			if trap := l.trapAround(r, &l.hang.Launch); trap != nil {
				stuck, traps = append(stuck, r.Thread), append(traps, *trap)
				break
			}
		}
		if len(stuck) > 0 && l.haveAllStarted() || int64(len(stuck)) == l.hang.Resident {
			l.hang.Stuck, l.hang.Traps = stuck, traps
			break
		}
		l.work += len(block)
	}
	return tried
}
