package suggest

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/search/vacuity"
	"github.com/cuq-verifier/cuq/internal/search/waits"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
)

// makeEnd adds what termination needs to a suggestion under which the kernel is safe, if it can find that.
func (s *search) makeEnd(result *Suggestion) {
	needs, ends := s.ends(result.Requires)
	if !ends {
		safe, g := result.Requires, guess(s.under(result.Requires))
		wider := lists.AppendNew(slices.Clone(safe), s.readable(slices.Concat(g.doubts, g.texts(g.ranges), strides(g.kernel), s.own.Shape))...)
		if len(wider) == len(safe) || vacuity.Check(s.ctx, s.under(wider)).IsError() {
			return
		}
		if needs, ends = s.ends(wider); !ends {
			return
		}
		for i := len(wider) - 1; i >= len(safe); i-- {
			fewer := slices.Concat(wider[:i], wider[i+1:])
			if still, ends := s.ends(fewer); ends && still == needs {
				wider = fewer
			}
		}
		result.Requires = wider
	}
	switch needs {
	case waits.OrderedBlocks:
		result.OrderedBlocks = true
		result.Cautions = append(result.Cautions, "its blocks wait for earlier ones, and CUDA does not promise that those start first")
	case waits.ResidentBlocks:
		result.Requires = append(result.Requires, waits.GridSize(s.draft.Kernel)+" <= resident_blocks")
		result.Cautions = append(result.Cautions, "its blocks wait for each other, so it needs a cooperative launch")
	case waits.Nothing, waits.IndependentThreads:
	}
}

// ends reports whether all loops are proved to end, given a guarantee that a contract can state.
func (s *search) ends(clauses []string) (needs waits.Guarantee, ends bool) {
	k := s.under(clauses)
	if len(flow.Loops(k)) == 0 {
		return waits.Nothing, true
	}
	ranking := prove.Prove(s.ctx, k, prove.Options{Wanted: []kernel.Property{kernel.Barrier}, Termination: true}).Ranking
	if ranking == nil || slices.ContainsFunc(ranking.Unranked, func(l *flow.Loop) bool { return !waits.Polls(k, l) }) {
		return waits.Nothing, false
	}
	if len(ranking.Unranked) == 0 {
		return waits.Nothing, true
	}
	result := waits.Prove(s.ctx, k, ranking.Unranked)
	return result.Lacks, result.Proof != nil || result.Lacks == waits.OrderedBlocks || result.Lacks == waits.ResidentBlocks
}

// strides says that no loop's counter stands still.
func strides(k *kernel.Kernel) (clauses []string) {
	for _, step := range lists.Filter(walk(k).steps, isFixed) {
		p := arith.Expand(step)
		if isEvident(negated(p)) {
			p = negated(p)
		}
		if !p.IsConstant() {
			clauses = append(clauses, inequality(k, p.Plus(-1)))
		}
	}
	return clauses
}
