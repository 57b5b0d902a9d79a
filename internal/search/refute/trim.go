package refute

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	trimWork = 2_000_000
	// maxCells is the most elements of a buffer that a witness lists in place of a pattern.
	maxCells = 256
)

// trim finds the same kind of fault in the same launch with fewer threads and steps.
func (s *subject) trim(best *finding) *finding {
	launch, p := &best.witness.Launch, best.witness.Fault
	consider := func(found *finding) {
		if found != nil {
			if found = s.cut(found); found.steps < best.steps || found.steps == best.steps && len(found.witness.Schedule) < len(best.witness.Schedule) {
				best = found
			}
		}
	}
	consider(best)
	try := func(threads []kernel.Thread, quantum int) {
		plan := interp.Plan{Threads: threads, Quantum: quantum, Budget: 2*best.steps + 1000}
		consider(s.run(launch, plan, []kernel.Property{p})[p])
	}
	leads := protagonists(best.fault)
	for _, threads := range [][]kernel.Thread{leads, s.company(launch, leads)} {
		try(threads, 0)
		try(reversed(interp.Plan{Threads: threads}).Threads, 0)
	}
	// What is left are threads that set a flag or draw a ticket, and those that they wait for.
	limit := s.work + trimWork
	for _, bystander := range slices.Backward(s.bystanders(best)) {
		if s.work < limit {
			gone := s.company(launch, []kernel.Thread{bystander})
			try(slices.DeleteFunc(threadsOf(best), func(t kernel.Thread) bool { return slices.Contains(gone, t) }), best.plan.Quantum)
		}
	}
	return best
}

func threadsOf(found *finding) []kernel.Thread {
	var threads []kernel.Thread
	for _, turn := range found.witness.Schedule {
		threads = append(threads, turn.Thread)
	}
	return distinct(threads)
}

// bystanders lists one thread of each company that has no part in the fault.
func (s *subject) bystanders(found *finding) []kernel.Thread {
	var chosen []kernel.Thread
	covered := map[kernel.Thread]bool{}
	for i, t := range slices.Concat(protagonists(found.fault), threadsOf(found)) {
		if covered[t] {
			continue
		}
		for _, companion := range s.company(&found.witness.Launch, []kernel.Thread{t}) {
			covered[companion] = true
		}
		if i >= len(protagonists(found.fault)) {
			chosen = append(chosen, t)
		}
	}
	return chosen
}

// cut stops each thread after its last step that the fault can wait for: its part in the fault, or
// its last arrival before a protagonist of its block leaves a meeting. Failing that, it keeps the
// writes of other threads too.
func (s *subject) cut(found *finding) *finding {
	for _, keepWrites := range []bool{false, true} {
		witness := found.witness
		witness.Schedule = truncate(witness.Schedule, s.neededSteps(found, keepWrites))
		if shorter := s.replay(witness, found.plan); shorter != nil {
			return shorter
		}
	}
	return found
}

func (s *subject) neededSteps(found *finding, keepWrites bool) map[kernel.Thread]int {
	parts := map[kernel.Thread]int{found.fault.Thread: found.fault.Count + 1}
	if other := found.fault.Other; other != nil {
		parts[other.Thread] = other.Count + 1
	}
	for _, arrival := range found.fault.Ring {
		parts[arrival.Thread] = arrival.Count + 1
	}
	needed, arrived := map[kernel.Thread]int{}, map[[3]int64]map[kernel.Thread]int{}
	s.work += found.steps
	_, _ = s.program.Replay(&found.witness, func(_ *interp.Machine, r *interp.Runner) {
		block, matters := r.Thread.Block, r.Steps() < parts[r.Thread]
		switch s.kernel.InstructionAt(r.Site()).(type) {
		case kernel.Store, kernel.Update:
			matters = matters || keepWrites
		case kernel.Meet:
			if arrived[block] == nil {
				arrived[block] = map[kernel.Thread]int{}
			}
			if !r.Waiting() {
				arrived[block][r.Thread] = r.Steps() + 1
			} else if matters || keepWrites {
				for t, steps := range arrived[block] {
					needed[t] = max(needed[t], steps)
				}
				clear(arrived[block])
			}
		case nil:
			// Under early_exit a meeting waits for returns.
			matters = matters || keepWrites && s.kernel.Contract.EarlyExit
		case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Load, kernel.Fence:
		}
		if matters {
			needed[r.Thread] = r.Steps() + 1
		}
	})
	return needed
}

func truncate(schedule []kernel.Turn, steps map[kernel.Thread]int) []kernel.Turn {
	var kept []kernel.Turn
	for _, turn := range schedule {
		if turn.Steps = min(turn.Steps, steps[turn.Thread]); turn.Steps > 0 {
			steps[turn.Thread] -= turn.Steps
			kept = append(kept, turn)
		}
	}
	return kept
}

// cell is a place in global memory that a witness reads.
type cell struct {
	allocation int
	offset     int64
	ty         term.Type
}

// cellsRead lists what a finding's run reads of global memory, in order.
func (s *subject) cellsRead(found *finding) []cell {
	var cells []cell
	_, _ = s.program.Replay(&found.witness, func(_ *interp.Machine, r *interp.Runner) {
		instruction := s.kernel.InstructionAt(r.Site())
		target, reads := kernel.Target(instruction)
		if at, ok := kernel.AddressOf(instruction); ok && reads {
			allocation, offset := int(at.Allocation.Eval(r).Int64()), at.Offset.Eval(r)
			if s.isGlobal(allocation) && offset.IsInt64() && offset.Sign() >= 0 {
				cells = append(cells, cell{allocation, offset.Int64(), s.kernel.Type(target)})
			}
		}
	})
	return distinct(cells)
}

func (s *subject) isGlobal(allocation int) bool {
	return allocation >= 1 && allocation <= len(s.kernel.Allocations) && s.kernel.Allocations[allocation-1].Space == kernel.Global
}

// tidyContents leaves in each buffer only the elements that matter, and makes those small.
func (s *subject) tidyContents(best *finding) *finding {
	limit := s.work + trimWork
	adopt := func(launch kernel.Launch) bool {
		if s.work > limit || !s.allows(&launch) {
			return false
		}
		found := s.follow(&launch, best)
		if found != nil {
			best = found
		}
		return found != nil
	}
	read := s.cellsRead(best)
	for i := range best.witness.Launch.Contents {
		cells := slices.DeleteFunc(slices.Clone(read), func(c cell) bool { return c.allocation != i+1 })
		if len(cells) > maxCells {
			continue
		}
		for _, c := range cells {
			try := func(value *big.Int) bool {
				launch := best.witness.Launch.Clone()
				launch.Set(c.allocation, c.offset, kernel.Bytes(c.ty, value))
				return adopt(launch)
			}
			value := best.witness.Launch.Initial(c.allocation, c.offset, c.ty)
			if _, isFloat := s.element(i + 1); value.Sign() != 0 && !try(zero) && !isFloat && !try(one) {
				bisect(zero, value, try)
			}
		}
		_ = adopt(onlyCells(&best.witness.Launch, i+1, cells)) || adopt(s.withinExtent(&best.witness.Launch, i+1))
	}
	return best
}

// onlyCells zeroes all of an allocation but the given cells.
func onlyCells(launch *kernel.Launch, allocation int, cells []cell) kernel.Launch {
	sparse := launch.Clone()
	sparse.Contents[allocation-1] = kernel.Contents{}
	for _, c := range cells {
		if value := launch.Initial(allocation, c.offset, c.ty); value.Sign() != 0 {
			sparse.Set(allocation, c.offset, kernel.Bytes(c.ty, value))
		}
	}
	return sparse
}

// withinExtent drops the part of an allocation's pattern that lies beyond its end.
func (s *subject) withinExtent(launch *kernel.Launch, allocation int) kernel.Launch {
	shorter := launch.Clone()
	s.eval.Use(launch)
	contents := &shorter.Contents[allocation-1]
	extent := s.eval.Eval(s.kernel.Allocations[allocation-1].Extent)
	contents.Pattern = contents.Pattern[:interval.New(zero, big.NewInt(int64(len(contents.Pattern)))).Clamp(extent).Int64()]
	return shorter
}
