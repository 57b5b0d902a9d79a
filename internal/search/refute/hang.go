package refute

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Hang is a launch in which some threads never return. It mirrors [hang] in theories/Hangs/Hang.v.
// Every [kernel.Choose] in it gets zero.
type Hang struct {
	Launch kernel.Launch
	// Resident is how many blocks run at once. Its input is one past the launch's if the contract does not name it.
	Resident      int64
	ResidentInput int
	Stem          []Start
	// Lap repeats for ever after the stem, and brings everything back but Drift. It is empty in a stuck
	// state, and if there are Traps.
	Lap   []kernel.Turn
	Drift interp.Drift
	// Stuck are threads of different blocks that never return, and Traps has one for each or none.
	Stuck []kernel.Thread
	Traps []Trap

	Explanation Explanation
	pace        pace
}

// Start starts a block, and goes on until the next one starts.
type Start struct {
	Block [3]int64
	Turns []kernel.Turn
}

// StemTurns are the turns of all of the stem.
func (h *Hang) StemTurns() (turns []kernel.Turn) {
	for _, part := range h.Stem {
		turns = append(turns, part.Turns...)
	}
	return turns
}

// HangOptions steer [FindHang].
type HangOptions struct {
	Options
	// Work is [QuickHangs] or [ThoroughHangs].
	Work int
	// Safe says that no thread panics or has a memory fault, so that none leaves a loop in that way.
	Safe bool
}

// The amounts of work for [FindHang].
const QuickHangs, ThoroughHangs = 1_000_000, 8_000_000

// hunter is a subject with what the search for a hang needs to know of it.
type hunter struct {
	*subject
	safe bool
	// active is the most threads that take steps.
	active int64
	// loops has the innermost loop around each block that is in one.
	loops  map[int]*flow.Loop
	live   flow.Liveness
	drifts map[string]interp.Drift
}

func newHunter(ctx context.Context, k *kernel.Kernel, safe bool) *hunter {
	h := &hunter{subject: newSubject(ctx, k), safe: safe, loops: map[int]*flow.Loop{}, live: liveLocals(k), drifts: map[string]interp.Drift{}}
	h.program.AllowsRings, h.active = true, usualActive
	if h.bounds != nil {
		least := h.smallest()
		h.active = max(usualActive, min(min(kernel.Volume(least.GridDim()), mostActive)*kernel.Volume(least.BlockDim()), mostActive))
	}
	for _, l := range flow.Loops(k) {
		for _, block := range l.Blocks {
			h.loops[block] = l
		}
	}
	return h
}

// HangIn returns a hang in one launch, such as that of a deadlock, or nil if it finds none.
func HangIn(ctx context.Context, k *kernel.Kernel, launch *kernel.Launch) *Hang {
	h := newHunter(ctx, k, false)
	return h.smallestHang(h.hangIn(launch, pace{together: true}, 600))
}

// FindHang returns a small launch that hangs, or nil if it finds none.
func FindHang(ctx context.Context, k *kernel.Kernel, options HangOptions) *Hang {
	h := newHunter(ctx, k, options.Safe)
	if len(h.loops) == 0 || h.bounds == nil {
		return nil
	}
	found := h.sample(min(options.Work, QuickHangs), 7)
	if found == nil && options.Solver != "" && options.Work > QuickHangs {
		found = h.solve(options.Solver)
	}
	if found == nil {
		found = h.sample(options.Work-QuickHangs, 8)
	}
	return h.smallestHang(found)
}

func (h *hunter) smallestHang(found *finding) *Hang {
	if found == nil {
		return nil
	}
	found = h.simplest(h.shrink(h.simplest(found)))
	found.hang.Explanation = h.explainHang(found)
	return found.hang
}

// sample gives each scale its share of the work, however much one of its runs costs.
func (h *hunter) sample(work int, seed uint64) *finding {
	sa, scales := h.newSampler(seed), []scale{tiny, tiny, tiny, medium, huge}
	spent := make([]int, len(scales))
	for limit := h.work + work; h.work < limit && h.ctx.Err() == nil; {
		share, before := slices.Index(spent, slices.Min(spent)), h.work
		sa.edgy, sa.roomy = sa.oneIn(3), sa.oneIn(2)
		if launch, ok := sa.draw(scales[share]); ok {
			if found := h.hangIn(&launch, sa.pace(), pick(sa, 20, 20, 20, 70, 70, 600, 10_000)); found != nil {
				return found
			}
		}
		h.work += 200
		spent[share] += h.work - before
	}
	return nil
}

func (sa *sampler) pace() pace {
	p := pace{backwards: sa.oneIn(2), together: sa.oneIn(2)}
	if sa.synchronises {
		if p.byAccess = sa.oneIn(2); sa.oneIn(2) {
			p.seed = 1 + sa.random.Uint64N(1<<32)
		}
	}
	return p
}

// simplest prefers a hang that needs no block to be kept out, no luck in the order of its threads, and no trap.
func (h *hunter) simplest(found *finding) *finding {
	together, regular := func(p *pace) { p.together = true }, func(p *pace) { p.seed = 0 }
	forwards, byLoop := func(p *pace) { p.backwards = false }, func(p *pace) { p.byAccess = false }
	repeating := func(p *pace) { p.untrapped = found.hang.Traps != nil && found.steps < usualActive || p.untrapped }
	for _, change := range []func(*pace){together, regular, forwards, byLoop, repeating} {
		p := found.hang.pace
		if change(&p); p != found.hang.pace {
			if other := h.hangIn(&found.witness.Launch, p, max(found.rounds, 70)); other != nil && other.steps <= 4*found.steps+1000 {
				found = other
			}
		}
	}
	return found
}

// hangIn runs a launch for some rounds, and returns a hang that rests on no made-up value.
func (h *hunter) hangIn(launch *kernel.Launch, p pace, rounds int) *finding {
	run := h.newLaps(launch, p)
	hang := run.until(rounds)
	h.work += run.machine.Steps() + threadCost*run.threads
	if hang == nil {
		return nil
	}
	found := &finding{witness: kernel.Witness{Launch: hang.Launch, Schedule: slices.Concat(hang.StemTurns(), hang.Lap)}, hang: hang}
	found.steps, found.rounds = run.machine.Steps(), 2*run.round+20
	found.again = func(other *kernel.Launch) *finding { return h.hangIn(other, p, found.rounds) }
	if h.steeredByGuesses {
		for _, r := range h.taintOf(&found.witness).threads {
			if r.control != nil && !r.Returned() {
				return nil
			}
		}
	}
	return found
}
