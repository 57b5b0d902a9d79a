package interp

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// stall is the fault of a thread that joins a barrier instance, if [stalls] in theories/Trusted/Properties.v then holds.
func (r *Runner) stall(joined *barrierInstance, kind kernel.Collective, source number, allowsRings bool) *Fault {
	if !kind.AsksForSource() && source != joined.iteration && source.big().Cmp(joined.iteration.big()) != 0 {
		return &Fault{Property: kernel.Barrier, Cause: OutOfTurn, Step: r.step(), Other: new(joined.arrivals[0].by.latest.step)}
	}
	// A lane that is waited for in a ring does not expect the one that waits for it.
	if allowsRings || !joined.group.ofWarp || joined.group.mask == 1<<kernel.WarpSize-1 {
		return nil
	}
	ring := r.awaitedBy(joined)
	if ring == nil {
		return nil
	}
	return &Fault{Property: kernel.Barrier, Cause: Deadlocked, Step: r.step(), Other: &ring[0], Ring: ring}
}

// awaitedBy lists the arrivals of some lanes that each wait for the next, from one that a barrier instance misses
// to one that waits for r. It is nil if there are none.
func (r *Runner) awaitedBy(start *barrierInstance) []Step {
	seen, ways := []*barrierInstance{start}, map[*barrierInstance][]Step{}
	for i := 0; i < len(seen); i++ {
		at := seen[i]
		if at != start && at.group.has(r.rank) {
			return ways[at]
		}
		for _, missing := range r.block.warp(r.rank / kernel.WarpSize) {
			if missing == nil || !at.group.has(missing.rank) {
				continue
			}
			if next := missing.waitsAt; next != nil && !next.over && !slices.Contains(seen, next) {
				seen, ways[next] = append(seen, next), append(slices.Clone(ways[at]), missing.latest.step)
			}
		}
	}
	return nil
}
