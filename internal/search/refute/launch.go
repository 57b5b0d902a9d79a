package refute

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// launchWork is what sampling may spend on a contract that its smallest launch does not lead to.
const launchWork = 2_000_000

func (s *subject) findLaunch(options Options) (kernel.Launch, error) {
	if s.bounds == nil {
		return kernel.Launch{}, s.blame(func(other *subject) bool { return other.bounds == nil })
	}
	if launch, ok := s.sampleLaunch(launchWork); ok {
		return launch, nil
	}
	if err := s.ctx.Err(); err != nil {
		return kernel.Launch{}, err
	}
	if options.Solver != "" {
		return s.solveLaunch(options.Solver)
	}
	return kernel.Launch{}, ErrNoLaunch
}

func (s *subject) sampleLaunch(work int) (kernel.Launch, bool) {
	if launch := s.smallest(); s.repair(&launch, 0) {
		return launch, true
	}
	if launch := s.smallest(); s.constrainsContents() && s.fillConstrained(&launch) {
		return launch, true
	}
	sa := s.newSampler(0)
	for limit := s.work + work; s.work < limit && s.ctx.Err() == nil; {
		if launch, ok := sa.draw(pick(sa, tiny, tiny, medium)); ok {
			return launch, true
		}
	}
	return kernel.Launch{}, false
}

// blame drops each clause that a contradiction does not need, implicit ones first.
func (s *subject) blame(contradictory func(*subject) bool) *Unsatisfiable {
	var written, implicit []kernel.Clause
	for _, clause := range s.kernel.Contract.Requires {
		if clause.Span == (kernel.Span{}) {
			implicit = append(implicit, clause)
		} else {
			written = append(written, clause)
		}
	}
	clauses := slices.Concat(written, implicit)
	for i := len(clauses) - 1; i >= 0; i-- {
		if rest := slices.Concat(clauses[:i], clauses[i+1:]); contradictory(s.withClauses(rest)) {
			clauses = rest
		}
	}
	return &Unsatisfiable{Clauses: clauses}
}
