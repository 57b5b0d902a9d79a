package refute

import (
	"context"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

var coverEffort = effort{seed: 5, work: 300_000, threads: 256, steps: 50_000, scales: []scale{tiny, tiny, medium}}

// Cover runs small launches, and tells seen of each access that they make until it returns true.
func Cover(ctx context.Context, k *kernel.Kernel, seen func(kernel.Statement) (enough bool)) {
	s := newSubject(ctx, k)
	if s.bounds == nil {
		return
	}
	sa, done, visited := s.newSampler(coverEffort.seed), false, map[kernel.Site]bool{}
	for round := 0; s.work < coverEffort.work && !done && ctx.Err() == nil; round++ {
		s.work += 200
		sa.roomy = round%2 == 0 // an empty buffer ends a run at its first access
		launch, ok := sa.draw(coverEffort.scales[round%len(coverEffort.scales)])
		if !ok {
			continue
		}
		m, plan := s.program.Start(&launch), sa.plan(&launch, coverEffort, 0)
		m.Observe(func(e interp.Event) {
			if e.Access != nil && !visited[e.Site] {
				visited[e.Site] = true
				done = seen(k.Blocks[e.Site.Block].Statements[e.Site.Index]) || done
			}
		})
		plan.OnFault = func(*interp.Fault) bool { return !done }
		m.Run(plan)
		s.work += m.Steps() + threadCost*len(plan.Threads)
	}
}
