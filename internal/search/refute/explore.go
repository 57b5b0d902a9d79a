package refute

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// finding is a witness, with the fault that ends it and the plan that led there.
type finding struct {
	witness kernel.Witness
	fault   *interp.Fault
	plan    interp.Plan
	steps   int
	// A hang has no fault and no plan. again looks for one like it, within so many rounds, in another launch.
	hang   *Hang
	rounds int
	again  func(*kernel.Launch) *finding
}

// findings holds the best finding for each property.
type findings [4]*finding

func (f *findings) hasAll(properties []kernel.Property) bool {
	return !slices.ContainsFunc(properties, func(p kernel.Property) bool { return f[p] == nil })
}

func (f *findings) add(more findings) {
	for p, found := range more {
		if found != nil && (f[p] == nil || found.steps < f[p].steps) {
			f[p] = found
		}
	}
}

// threadCost is what starting a thread costs, in steps.
const threadCost = 24

// mostDoubts is the number of faults that rest on a made-up value after which a run ends.
const mostDoubts = 4

// vouched returns a finding, or sets it aside and returns nil if it rests on a made-up value.
func (s *subject) vouched(found *finding) *finding {
	guess := s.guessBehind(found)
	if guess == nil {
		return found
	}
	if p := found.witness.Fault; s.doubted[p] == nil {
		s.doubted[p] = &Refutation{Witness: found.witness, RestsOn: guess}
	}
	return nil
}

// run follows a plan until it has shown each wanted property's fault, or ends.
func (s *subject) run(launch *kernel.Launch, plan interp.Plan, wanted []kernel.Property) findings {
	var found findings
	m := new(interp.Machine)
	if last := len(*s.idle) - 1; last >= 0 {
		m, *s.idle = (*s.idle)[last], (*s.idle)[:last]
	}
	defer func() { *s.idle = append(*s.idle, m) }()
	m.Restart(s.program, launch)
	watched, doubts := plan, 0
	watched.OnFault = func(fault *interp.Fault) bool {
		if p := fault.Property; found[p] == nil && doubts < mostDoubts {
			if found[p] = s.vouched(&finding{witness: m.Witness(fault), fault: fault, plan: plan, steps: m.Steps()}); found[p] == nil {
				doubts++
			}
		}
		return !found.hasAll(wanted) && doubts < mostDoubts
	}
	m.Run(watched)
	s.work += m.Steps() + threadCost*min(len(plan.Threads), m.Steps()+1)
	return found
}

func reversed(plan interp.Plan) interp.Plan {
	plan.Threads = slices.Clone(plan.Threads)
	slices.Reverse(plan.Threads)
	return plan
}

// ahead lets a thread run on to its next meeting. One that lacks a barrier then races with the next to run,
// for the steps of one thread and not of all.
func ahead(threads []kernel.Thread, budget int) interp.Plan {
	return interp.Plan{Threads: threads, Budget: budget, Quantum: budget / 2}
}

// effort bounds a campaign of concrete runs.
type effort struct {
	seed uint64
	// work is for the whole campaign, and the other limits are for one run.
	work, threads, steps int
	scales               []scale
	// runsAhead runs one block, by the plan of [ahead].
	runsAhead bool
}

var (
	quickEffort    = effort{seed: 1, work: 500_000, threads: 256, steps: 150_000, scales: []scale{tiny, tiny, tiny, tiny, tiny, tiny, medium, huge}}
	thoroughEffort = effort{seed: 2, work: 12_000_000, threads: 2048, steps: 1_500_000, scales: []scale{tiny, medium, huge}}
	aheadEffort    = effort{seed: 3, work: 4_000_000, steps: 300_000, scales: []scale{tiny, medium}, runsAhead: true}
)

// explore runs sampled launches until it has refuted the wanted properties or spent its effort.
// Each scale gets its share of the work, however much one of its runs costs.
func (s *subject) explore(e effort, wanted []kernel.Property, found *findings) {
	if s.bounds == nil {
		return
	}
	sa := s.newSampler(e.seed)
	tried := map[string]bool{}
	spent := make([]int, len(e.scales))
	for limit := s.work + e.work; s.work < limit && !found.hasAll(wanted) && s.ctx.Err() == nil; {
		share, before := slices.Index(spent, slices.Min(spent)), s.work
		sa.roomy = found[kernel.Memory] != nil && sa.oneIn(2)
		sa.roomy = sa.roomy || e.runsAhead
		launch, ok := sa.draw(e.scales[share])
		style := sa.random.IntN(4)
		if key := fmt.Sprint(launch.Inputs, style); ok && (!tried[key] || len(launch.Contents) > 0) {
			tried[key] = true
			plan := sa.plan(&launch, e, style)
			more := s.run(&launch, plan, wanted)
			if found.add(more); more != (findings{}) && !found.hasAll(wanted) {
				// A thread stops at its first fault, so another order may show another kind.
				found.add(s.run(&launch, reversed(plan), wanted))
			}
		}
		s.work += 200
		spent[share] += s.work - before
	}
}

// plan chooses the threads that run and their order. Styles 0 and 1 go forwards.
func (sa *sampler) plan(launch *kernel.Launch, e effort, style int) interp.Plan {
	if grid := launch.GridDim(); e.runsAhead {
		return ahead(launch.ThreadsOf(kernel.Point(grid, pick(sa, 0, kernel.Volume(grid)-1))), e.steps)
	}
	threads := sa.sampleThreads(launch, e.threads)
	perThread := pick(sa, 400, 400, 2000, 2000, 20_000)
	if sa.scale == huge {
		perThread = pick(sa, 200, 200, 200, 2000)
	}
	plan := interp.Plan{Threads: threads, Budget: min(e.steps, (len(threads)+4)*perThread)}
	if plan.Quantum = max(plan.Budget/len(threads)/2, 50); style == 2 {
		return reversed(plan)
	}
	if style == 3 {
		sa.random.Shuffle(len(threads), func(i, j int) { threads[i], threads[j] = threads[j], threads[i] })
		plan.Quantum = pick(sa, 1, 1, 3, 20, plan.Quantum)
	}
	return plan
}

// sampleThreads lists all threads of a small launch, and about most of a large one's.
func (s *subject) sampleThreads(launch *kernel.Launch, most int) []kernel.Thread {
	grid, size := launch.GridDim(), kernel.Volume(launch.BlockDim())
	var threads []kernel.Thread
	if count := kernel.Volume(grid); count <= max(3, min(64, int64(most)/size)) {
		for rank := range count {
			threads = append(threads, launch.ThreadsOf(kernel.Point(grid, rank))...)
		}
		return threads
	}
	for i, block := range s.notableBlocks(launch) {
		if i >= 4 && len(threads) >= most {
			break
		}
		members := launch.ThreadsOf(block)
		if blocks, warps := s.program.Meets(); !blocks && !warps && i >= 2 && size > 4 {
			members = slices.Concat(members[:2], members[size-2:])
		}
		threads = append(threads, members...)
	}
	return threads
}

// notableBlocks lists the blocks of a large grid in which indices tend to collide or leave their
// range, the likeliest first: the ends, the powers of two, and where the index meets a constant.
func (s *subject) notableBlocks(launch *kernel.Launch) [][3]int64 {
	grid := launch.GridDim()
	blocks := [][3]int64{{}, {grid[0] - 1, grid[1] - 1, grid[2] - 1}}
	add := func(axis int, index int64) {
		var block [3]int64
		if block[axis] = index; index > 0 && index < grid[axis] && !slices.Contains(blocks, block) {
			blocks = append(blocks, block)
		}
	}
	for axis, size := range grid {
		add(axis, 1<<big.NewInt(size-1).BitLen()/2)
		add(axis, 1)
		add(axis, size-1)
	}
	for axis := range grid {
		for _, n := range slices.Concat(s.integers, launch.Inputs[kernel.FirstInput-1:]) {
			if n.IsInt64() {
				add(axis, n.Int64()/launch.BlockDim()[axis])
				add(axis, n.Int64())
			}
		}
		for exponent := 30; exponent > 0; exponent-- {
			add(axis, 1<<exponent)
		}
	}
	return blocks
}

// company is the given threads, followed by those that they may have to meet.
func (s *subject) company(launch *kernel.Launch, leads []kernel.Thread) []kernel.Thread {
	threads := slices.Clone(leads)
	blocks, warps := s.program.Meets()
	if !blocks && !warps {
		return threads
	}
	warpOf := func(t kernel.Thread) int64 { return kernel.RankOf(launch.BlockDim(), t.Index) / kernel.WarpSize }
	for _, lead := range leads {
		for _, t := range launch.ThreadsOf(lead.Block) {
			if blocks || warpOf(t) == warpOf(lead) {
				threads = append(threads, t)
			}
		}
	}
	return distinct(threads)
}

func distinct[T comparable](all []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(all, func(each T) bool {
		repeated := seen[each]
		seen[each] = true
		return repeated
	})
}

// attempt looks for a fault of one kind in a launch, first among some likely threads and then more widely.
func (s *subject) attempt(launch *kernel.Launch, p kernel.Property, leads []kernel.Thread, budget int) *finding {
	near := s.company(launch, leads)
	wide := distinct(slices.Concat(near, s.sampleThreads(launch, 64)))
	for i, threads := range [][]kernel.Thread{near, wide} {
		if len(threads) == 0 || i > 0 && len(wide) == len(near) {
			continue
		}
		plan := interp.Plan{Threads: threads, Budget: budget, Quantum: max(budget/len(threads)/2, 50)}
		// Only short turns let a thread in between another's acquire and its release.
		lockStep := interp.Plan{Threads: threads, Budget: budget, Quantum: 1}
		plans := []interp.Plan{plan, reversed(plan)}
		if blocks, _ := s.program.Meets(); blocks && p == kernel.Race && i == 0 {
			plans = slices.Insert(plans, 0, ahead(threads, budget))
		}
		if s.synchronises {
			plans = append(plans, lockStep)
		}
		for _, each := range plans {
			if found := s.run(launch, each, []kernel.Property{p})[p]; found != nil {
				return found
			}
		}
	}
	return nil
}
