package refute

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// These keep a launch within what [check_launch] in theories/Replay/Preconditions.v accepts.
const (
	maxCases = 40_000
	// shortRange is the most instances that are quicker to evaluate than to estimate.
	shortRange = 256
)

// allows reports whether the contract allows a launch.
func (s *subject) allows(launch *kernel.Launch) bool {
	s.eval.Use(launch)
	return !slices.ContainsFunc(s.rules, func(r *rule) bool { return !s.obeys(launch, r) })
}

// obeys reports whether a rule holds of the launch that the evaluator uses.
func (s *subject) obeys(launch *kernel.Launch, r *rule) bool {
	return s.eachInstance(launch, r, func() bool { return s.eval.Holds(r.Body) })
}

// eachInstance gives a rule's binders each of their values, but for long ranges over which the rule
// surely holds. It fails if visit does, or if there are too many.
func (s *subject) eachInstance(launch *kernel.Launch, r *rule, visit func() bool) bool {
	if s.work += 2; len(r.Binders) == 0 {
		return visit()
	}
	w := sweep{subject: s, launch: launch, body: r.Body, visit: visit, left: maxCases, ranges: Ranges{}}
	return w.bind(r.Binders)
}

// sweep goes through the instances of one quantified clause, halving ranges as Coq does.
type sweep struct {
	*subject
	launch *kernel.Launch
	body   *term.Term
	visit  func() bool
	left   int
	ranges Ranges
}

func (w *sweep) bind(binders []kernel.Binder) bool {
	if len(binders) == 0 {
		return w.visit()
	}
	return w.cover(binders, w.eval.Eval(binders[0].Low), w.eval.Eval(binders[0].Limit))
}

func (w *sweep) cover(binders []kernel.Binder, low, limit *big.Int) bool {
	count, variable := difference(limit, low), binders[0].Var
	if count.Cmp(big.NewInt(shortRange)) > 0 {
		w.work += 200
		w.ranges[variable] = between(low, plus(limit, -1), one)
		if w.left -= 8; w.left < 0 || w.surely(binders[1:]) {
			return w.left >= 0
		}
		middle := midpoint(low, limit)
		return w.cover(binders, low, middle) && w.cover(binders, middle, limit)
	}
	for n := low; n.Cmp(limit) < 0; n = plus(n, 1) {
		w.work += 4
		if w.eval.SetVar(variable, n); len(binders) > 1 {
			w.ranges[variable] = exactly(n)
		}
		if w.left--; w.left < 0 || !w.bind(binders[1:]) {
			return false
		}
	}
	return true
}

func (w *sweep) surely(binders []kernel.Binder) bool {
	if len(binders) == 0 {
		return w.estimate(w.launch, w.ranges, w.body).is(true)
	}
	low, limit := w.estimate(w.launch, w.ranges, binders[0].Low), w.estimate(w.launch, w.ranges, binders[0].Limit)
	if low == nil || limit == nil {
		return false
	}
	w.ranges[binders[0].Var] = between(low.Least, plus(limit.Most, -1), one)
	return limit.Most.Cmp(low.Least) <= 0 || w.surely(binders[1:])
}
