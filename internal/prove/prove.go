// Package prove searches for proof outlines. Start with [Prove].
//
// Nothing here is trusted: a wrong outline only fails its check in Coq.
package prove

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/outline"
)

// strategy turns on what costs proof time and what most kernels do without.
type strategy struct {
	// uniformValues tracks what threads read alike from memory or from a meeting.
	uniformValues bool
	// thorough unrolls every short loop, and tries more invariants.
	thorough bool
}

// search holds what all attempts on one kernel share.
type search struct {
	kernel *kernel.Kernel
	flow   flow
	needs  needs
	solver *solver
	wanted []kernel.Property
}

// Prove establishes as many of the wanted properties as it can before its context ends.
func Prove(ctx context.Context, k *kernel.Kernel, options Options) *Result {
	s := &search{kernel: k, flow: newFlow(k), solver: newSolver(ctx, outline.NewChecker(k, outline.Plan{})), wanted: options.Wanted}
	s.needs = newNeeds(k, s.flow.whole.blocks)
	if len(s.wanted) == 0 {
		s.wanted = kernel.Properties
	}
	s.solver.note("%v", k)
	best := s.try(strategy{})
	for _, next := range s.fallbacks() {
		if len(best.Open) == 0 || options.Refuted || ctx.Err() != nil {
			break
		}
		result := s.try(next)
		suspicions := slices.Concat(best.Suspicions, result.Suspicions)
		if len(result.Established) > len(best.Established) {
			best = result
		}
		best.Suspicions = suspicions
	}
	return best
}

func (s *search) fallbacks() []strategy {
	var all []strategy
	meets := s.flow.whole.meets
	if meets {
		all = append(all, strategy{uniformValues: true})
	}
	if len(s.flow.loops) > 0 {
		all = append(all, strategy{uniformValues: meets, thorough: true})
	}
	return all
}

func (s *search) try(how strategy) *Result {
	plan := outline.Plan{Frozen: frozenAllocations(s.kernel)}
	if how.uniformValues {
		plan.Width, plan.Steady = outline.FirstPublished, s.loadsThatMatter(plan.Frozen)
	}
	for {
		s.solver.note("attempt: %+v, steady loads %v\n", how, plan.Steady)
		plan.Zeroed = zeroed(s.kernel, s.needs, plan)
		e := &explorer{Checker: outline.NewChecker(s.kernel, plan), flow: s.flow, needs: s.needs, solver: s.solver, strategy: how}
		a := &attempt{explorer: e, wanted: s.wanted}
		if a.run(); a.outline == nil {
			return a.result()
		}
		unsteady := a.unsteady()
		if len(unsteady) == 0 {
			a.discharge()
			return a.result()
		}
		plan.Steady = filter(plan.Steady, func(local int) bool { return !slices.Contains(unsteady, local) })
	}
}

// loadsThatMatter lists the targets of loads whose values are needed, and do not follow from the launch.
func (s *search) loadsThatMatter(frozen []int) []int {
	if s.kernel.Contract.EarlyExit {
		return nil
	}
	var targets []int
	for _, index := range s.flow.whole.blocks {
		for i, statement := range s.kernel.Blocks[index].Statements {
			if load, ok := statement.Instruction.(kernel.Load); ok && s.needs.result[index][i] {
				if allocation, _ := load.Address.Allocation.Small(); !slices.Contains(frozen, allocation) {
					targets = appendNew(targets, load.Target)
				}
			}
		}
	}
	return targets
}
