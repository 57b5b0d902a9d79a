// Package arith proves formulas over the integers. Start with [Prove], which searches for a
// certificate that [proves] in theories/Checker/Arith.v accepts.
//
// The search refutes the goal's negation. A simplex solves the facts with each monomial as a free
// variable. While that solution is no true counterexample, a tactic adds a fact that rules it out,
// such as a product of two facts or a law of an operator, or splits on a case.
//
// Nothing here is trusted: a wrong certificate only fails its check.
package arith

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Effort limits a search, in steps.
type Effort uint8

// The efforts.
const (
	// Quick is for speculative questions, which are usually false.
	Quick Effort = iota
	// Normal is for candidate invariants, and for whether a sum wraps.
	Normal
	// Full is for obligations.
	Full
)

// Proof shows that some hypotheses imply a goal.
type Proof struct {
	// Uses lists the positions of the hypotheses that are needed, in increasing order.
	Uses []int
	// Certificate is checked against exactly those hypotheses.
	Certificate *Certificate
}

// attempt is one search. How long a search takes depends much on where it starts, so several short
// ones that differ do better than a long one.
type attempt struct {
	effort Effort
	units  int
	scope  scope
	method method
}

// isAmong reports whether an attempt would repeat one of these, which had as many hypotheses.
func (a attempt) isAmong(others []attempt) bool {
	return slices.ContainsFunc(others, func(b attempt) bool {
		return (b.scope == near || b.scope == enclosed) && a.method == b.method && a.effort == b.effort && a.units <= b.units
	})
}

// method says what leads a search.
type method uint8

const (
	// byModel makes each step attend to all the facts that a model makes false, and byNearest to the nearest alone.
	byModel method = iota
	byNearest
	// byDigits starts with a [descent]. It is only for goals with products.
	byDigits
	// byCongruence knows of shifts only that equal operands give equal results. It is only for goals on the bits of a mask.
	byCongruence
	// byEquality knows no more than that of any operator on bits. It is for a [Guide] that asks for it.
	byEquality
)

var attempts = [...][]attempt{
	Quick: {{Quick, 15_000, linked, byModel}},
	Normal: {
		{Normal, 100_000, linked, byCongruence},
		{Normal, 50_000, familiar, byModel}, {Normal, 20_000, linked, byModel},
		{Normal, 300_000, near, byDigits}, {Normal, 300_000, enclosed, byDigits},
		{Normal, 120_000, near, byModel}, {Normal, 120_000, linked, byModel}, {Normal, 60_000, linked, byNearest},
	},
	Full: {
		{Normal, 600_000, linked, byCongruence},
		{Normal, 50_000, familiar, byModel}, {Normal, 20_000, linked, byModel},
		{Normal, 800_000, near, byDigits}, {Normal, 800_000, enclosed, byDigits}, {Normal, 800_000, linked, byDigits},
		{Normal, 400_000, familiar, byNearest},
		{Normal, 1_500_000, near, byModel}, {Normal, 300_000, everything, byModel}, {Normal, 400_000, everything, byNearest},
		{Normal, 4_000_000, enclosed, byDigits},
		{Full, 1_500_000, familiar, byModel}, {Full, 2_000_000, unbounded, byModel}, {Full, 2_000_000, everything, byNearest},
		{Full, 8_000_000, everything, byModel}, {Full, 4_000_000, unbounded, byNearest},
	},
}

// Prove returns nil if it finds no proof. It is safe for concurrent use.
func Prove(ctx context.Context, hypotheses []*term.Term, goal *term.Term, effort Effort) *Proof {
	return Guide{}.Prove(ctx, hypotheses, goal, effort)
}

// Prove is [Prove] with some of the way known.
func (g Guide) Prove(ctx context.Context, hypotheses []*term.Term, goal *term.Term, effort Effort) *Proof {
	if goal.IsTrue() {
		return &Proof{Certificate: node("ByAssumption")}
	}
	if i := slices.Index(hypotheses, goal); i >= 0 {
		return &Proof{Uses: []int{i}, Certificate: node("ByAssumption")}
	}
	order, links := byRelevance(hypotheses, goal)
	var hopeless int             // how many familiar hypotheses there are, if they have a counterexample
	tried := map[int][]attempt{} // by the number of their hypotheses
	tooLong := false             // whether a descent has spent its budget on fewer hypotheses
	for _, a := range g.attempts(effort) {
		chosen := a.scope.choose(order, links, hypotheses, goal, g.LastPosition)
		if tooLong && a.method == byDigits || a.isAmong(tried[len(chosen)]) {
			continue
		}
		tried[len(chosen)] = append(tried[len(chosen)], a)
		if hopeless > 0 && (a.scope == familiar || len(chosen) == hopeless) || a.method == byCongruence && !slices.ContainsFunc(Atoms(goal), IsOfMask) {
			continue
		}
		s := newState(ctx, a, len(chosen))
		s.follow(g)
		facts := []*fact{{formula: formulaOf(false, goal), index: len(hypotheses)}}
		for distance, i := range chosen {
			facts = append(facts, &fact{formula: formulaOf(true, hypotheses[i]), index: i, distance: 1 + distance})
		}
		if r := s.refuteAll(facts); r != nil {
			return proofOf(r, hypotheses, goal)
		}
		tooLong = a.method == byDigits && s.budget.spent() && !s.disproved
		if a.method == byCongruence || a.method == byEquality { // its models are no counterexamples
			continue
		}
		if s.disproved && a.scope == linked && len(chosen) < len(hypotheses) && effort == Full {
			// The other hypotheses may contradict each other.
			apart := newState(ctx, attempt{Normal, 50_000, everything, byModel}, len(hypotheses))
			facts = facts[:1]
			for _, i := range order[links:] {
				facts = append(facts, &fact{formula: formulaOf(true, hypotheses[i]), index: i, distance: 1})
			}
			if r := apart.refuteAll(facts); r != nil {
				return proofOf(r, hypotheses, goal)
			}
		}
		if s.disproved && (a.scope == linked || len(chosen) == len(hypotheses)) {
			break
		}
		if s.disproved && a.scope == familiar {
			hopeless = len(chosen)
		}
	}
	return nil
}

// IsOfMask holds for one bit of a number at a variable position, and for its number of bits.
func IsOfMask(t *term.Term) bool {
	return t.Is(term.OpBitLength) || t.Is(term.OpMod) && t.Args[1] == term.Int(2) && t.Args[0].Is(term.OpDiv) && t.Args[0].Args[1].Is(term.OpPow2)
}

// refuteAll takes the denial of a goal, and then its hypotheses.
func (s *state) refuteAll(facts []*fact) *refutation {
	denial := facts[0]
	if s.method == byDigits {
		if denial.shape == shapeSurely && len(facts) > 1 { // a path is impossible, most likely by its last condition
			denial = slices.MaxFunc(facts[1:], func(f, g *fact) int { return f.index - g.index })
		}
		linear := true
		if denial.eachInequality(func(f *formula) { linear = linear && f.poly.isLinear() }); linear {
			return nil
		}
	}
	for _, f := range facts {
		if s.absurdity == nil && (f != denial || s.method != byDigits) {
			s.assume(f)
		}
	}
	if s.method == byDigits {
		return s.descend(denial)
	}
	return s.refute()
}

func newState(ctx context.Context, a attempt, hypotheses int) *state {
	room := hypotheses + 16
	return &state{
		tableau: tableau{scale: one, budget: &budget{left: a.units}, variables: make([]variable, 0, room)},
		search:  &search{ctx: ctx, attempt: a, index: make(map[uint64]int, room), facts: map[*law]*fact{}},
	}
}
