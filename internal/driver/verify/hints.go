package verify

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/search/vacuity"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

// remedyPart is how much of a kernel's time the trial of one hint may take.
const remedyPart = 0.1

// tryRemedies offers a `requires` only if the prover rules the fault out under it, and it makes no access dead.
func (j *job) tryRemedies(ctx context.Context, found *material) {
	for _, p := range kernel.Properties {
		refutation := found.refutations[p]
		if refutation.Explanation.Remedy == nil {
			continue
		}
		k, clause := *j.lowered.Kernel, *refutation.Explanation.Remedy
		clause.Span = k.Span
		k.Contract.Requires = append(slices.Clip(k.Contract.Requires), clause)
		helps, _ := stage(ctx, j.clock, min(j.clock.used()+remedyPart, searchShare), func(ctx context.Context) (bool, error) { // a failure costs only the hint
			if len(vacuity.Check(ctx, &k).Dead) > len(vacuity.Check(ctx, j.lowered.Kernel).Dead) {
				return false, nil
			}
			return slices.Contains(prove.Prove(ctx, &k, prove.Options{Wanted: []kernel.Property{p}, IsRefuted: prove.KnownToFault}).Established, p), nil
		})
		if helps {
			refutation.Explanation.OfferRemedy()
			found.refutations[p] = refutation
		}
	}
}

// inDialect gives the barriers of some advice the names that the kernel's source has for them.
func (j *job) inDialect(advice refute.Advice) refute.Advice {
	var block, warp string
	switch dialect := j.sources.crate.Dialect; {
	case j.entry.source.Crate == nil:
		block, warp = "`__syncthreads()`", "`__syncwarp()`"
	case dialect == rustc.RustCUDA:
		block, warp = "`thread::sync_threads()`", "`warp::sync_warp(u32::MAX)`"
	case dialect == rustc.CUDAOxide:
		block, warp = "`thread::sync_threads()`", "`warp::sync_mask(u32::MAX)`"
	default:
		return advice
	}
	advice = slices.Clone(advice)
	for i, piece := range advice {
		if name, isBarrier := map[string]string{refute.BlockBarrier: block, refute.WarpBarrier: warp}[piece.Text]; isBarrier {
			advice[i].Text = name
		}
	}
	return advice
}
