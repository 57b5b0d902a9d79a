package prove

import (
	"context"
	"slices"
	"time"
)

// The parts of the time left that one step of a proof gets at first, and that all attempts get if ranks follow.
const stepPart, attemptsPart = 0.5, 0.85

// within runs work until a part of the time that is left is gone, and reports whether that was enough.
func (s *solver) within(part float64, work func()) bool {
	whole := s.ctx
	if deadline, limited := whole.Deadline(); limited {
		ctx, cancel := context.WithTimeout(whole, time.Duration(part*float64(time.Until(deadline))))
		defer func() { cancel(); s.ctx = whole }()
		s.ctx = ctx
	}
	work()
	return s.ctx.Err() == nil
}

// inTurn keeps a slow step from taking the time of those after it. It goes on once they are done, with the proofs that it had.
func (a *attempt) inTurn(steps ...func()) {
	var late []func()
	for _, step := range steps[:len(steps)-1] {
		if open, suspicions := slices.Clip(a.open), slices.Clip(a.suspicions); !a.solver.within(stepPart, step) {
			a.open, a.suspicions, late = open, suspicions, append(late, step)
		}
	}
	for _, step := range slices.Concat(steps[len(steps)-1:], late) {
		step()
	}
}
