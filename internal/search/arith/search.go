package arith

import (
	"context"
	"slices"
)

// The costs of steps, in units of about the time that it takes to visit one variable.
const (
	costOfRound     = 40
	costOfProduct   = 20
	costOfLaw       = 60
	costOfRewriting = 40
)

// deepest limits the nesting of splits, each of which holds a copy of the state.
const deepest = 1500

// budget makes a search stop at the same point in every run.
type budget struct {
	left int
	// floor is what a probe must leave.
	floor int
}

func (b *budget) spend(units int) { b.left -= units }

func (b *budget) spent() bool { return b.left < b.floor }

// search is what all branches share.
type search struct {
	ctx context.Context
	attempt
	// index maps the key of a form to its variable, in the branch at hand.
	index map[uint64]int
	facts map[*law]*fact
	// disproved is set once there is a counterexample.
	disproved bool
	// lacksDenial is set while the facts are the hypotheses alone, so that a model of them disproves nothing.
	lacksDenial bool
	casesOnly   bool
	// leading has the disjunctions to split first, and summarised the atoms not to look into.
	leading    map[*formula]bool
	summarised map[*atom]bool
}

// history is what a branch remembers of the way to it, so that no kind of step starves the others.
type history struct {
	// probing is set where only cheap steps are taken, for a few rounds.
	probing bool
	// older lists the disjunctions from before the probe began, which it does not split.
	older []*fact
	// products, cuts and radixSplits count steps of one kind in a row.
	products, cuts, radixSplits int
	// guesses and tables count all steps of their kind.
	guesses, tables int
	// newCases is set if a disjunction was split since quotients were last tried.
	newCases bool
	// pastLeading is set once no leading disjunction is left.
	pastLeading bool
	// digitsTried is set if matching digits has failed in this case.
	digitsTried bool
	// unequal has the keys of the differences that were not shown to be zero.
	unequal []uint64
}

func (s *search) factOf(l *law, owner *atom) *fact {
	f := s.facts[l]
	if f == nil || f.owner != owner {
		f = &fact{formula: l.formula, rule: byLaw, law: l, owner: owner, distance: remote}
		s.facts[l] = f
	}
	return f
}

// step is the outcome of a tactic: it added facts, or asks for a split.
type step struct {
	split *split
	// first is the side to begin with. If a probe has refuted it, closed says how.
	first  int
	closed *closedCase
	// then, if there is one, runs once the second side is assumed.
	then func()
}

var progress = &step{}

// closedCase is a refutation under an assumption.
type closedCase struct {
	assumption *fact
	*refutation
}

// refute returns nil if it finds a counterexample, runs out of ideas, or spends the budget.
func (s *state) refute() *refutation {
	for {
		s.rangeOpaqueAtoms()
		s.boundProducts()
		if absurdity := s.contradiction(); absurdity != nil {
			return &refutation{absurdity: absurdity, cases: absurdity.cases}
		}
		if next := s.leadingCase(); next != nil {
			return s.branch(next)
		}
		s.budget.spend(costOfRound)
		if s.budget.spent() || s.depth > deepest || s.ctx.Err() != nil {
			return nil
		}
		m := s.inspect(s.method == byNearest && !s.probing)
		if m.counterexample {
			if !s.lacksDenial {
				s.budget.left, s.disproved = -1, true
			}
			return nil
		}
		next := s.choose(m)
		if next == nil && s.method == byNearest && !s.probing && s.contradiction() == nil && !s.budget.spent() {
			next = s.choose(s.inspect(false))
		}
		switch {
		case next == nil && s.absurdity == nil:
			return nil
		case next != nil && next.split != nil:
			return s.branch(next)
		}
	}
}

type tactic func(*state, *model) *step

// tactics lists the kinds of step, the cheap and sure ones first.
func tactics(probing bool) []tactic {
	if probing {
		return []tactic{
			(*state).takeForcedSide,
			(*state).boundAtoms,
			(*state).multiplyFacts,
			(*state).explainAtoms,
			(*state).splitDisjunction,
			(*state).cutFraction,
			(*state).explainRest,
			(*state).boundPower,
		}
	}
	return []tactic{
		(*state).takeForcedSide,
		(*state).substitute,
		(*state).factorMultiple,
		(*state).boundAtoms,
		(*state).boundChoice,
		(*state).multiplyFacts,
		(*state).useStructure,
		(*state).tabulate,
		(*state).resolveQuotient,
		(*state).explainAtoms,
		(*state).splitDisjunction,
		(*state).retryQuotients,
		(*state).relateAtoms,
		(*state).substituteProduct,
		(*state).crossSquares,
		(*state).matchDigits,
		(*state).splitRadix,
		(*state).splitZero,
		(*state).splitSign,
		(*state).cutFraction,
		(*state).explainRest,
		(*state).boundPower,
		(*state).enumerate,
		(*state).multiplyHarder,
		(*state).splitFraction,
		(*state).guessValue,
	}
}

// choose takes the first step that the model calls for.
func (s *state) choose(m *model) *step {
	for _, try := range s.tactics() {
		if next := try(s, m); next != nil || s.budget.spent() {
			return next
		}
	}
	return nil
}

func progressIf(made bool) *step {
	if made {
		return progress
	}
	return nil
}

func (s *state) enter(sp *split, side int) *fact {
	assumption := sp.assumption(side, s.depth)
	s.depth++
	s.products = 0
	if sp.disjunction != nil {
		s.disjunctions = slices.DeleteFunc(s.disjunctions, func(f *fact) bool { return f == sp.disjunction })
		s.digitsTried = false
	}
	s.assume(assumption)
	return assumption
}

// try refutes one side of a split in a copy of s. It is a probe if the rounds are limited.
func (s *state) try(sp *split, side, rounds int) *closedCase {
	child := s.fork()
	defer s.release(child)
	if rounds != unlimited {
		child.history = history{probing: true, older: s.disjunctions}
		s.budget.floor = max(0, s.budget.left-rounds*(costOfRound+8*len(s.variables)))
		defer func() { s.budget.floor = 0 }()
	}
	assumption := child.enter(sp, side)
	if r := child.refute(); r != nil {
		return &closedCase{assumption, r}
	}
	return nil
}

const unlimited = 0

// probeRounds limits a probe to the cost of so many rounds without a pivot.
var probeRounds = [...]int{Quick: 12, Normal: 24, Full: 120}

// probe returns a step if a few cheap ones refute the given side.
func (s *state) probe(sp *split, side int) *step { return s.probeFor(probeRounds[s.effort], sp, side) }

func (s *state) probeFor(rounds int, sp *split, side int) *step {
	if closed := s.try(sp, side, rounds); closed != nil {
		return &step{split: sp, first: side, closed: closed}
	}
	return nil
}

// branch refutes both sides of a split. It leaves the split out if one refutation does not need it.
func (s *state) branch(next *step) *refutation {
	depth, first := s.depth, next.closed
	if first == nil {
		if first = s.try(next.split, next.first, unlimited); first == nil {
			return nil
		}
	}
	if !first.cases.has(depth) {
		return first.refutation
	}
	assumption := s.enter(next.split, 1-next.first)
	if next.then != nil {
		next.then()
	}
	second := s.refute()
	if second == nil || !second.cases.has(depth) {
		return second
	}
	return joined(next, depth, first, &closedCase{assumption, second})
}

// joined puts the refutations of a split's two sides together.
func joined(next *step, depth int, first, second *closedCase) *refutation {
	r := &refutation{split: *next.split, cases: first.cases.union(second.cases).without(depth)}
	if r.disjunction != nil {
		r.cases = r.cases.union(r.disjunction.cases)
	}
	r.assumptions[next.first], r.branches[next.first] = first.assumption, first.refutation
	r.assumptions[1-next.first], r.branches[1-next.first] = second.assumption, second.refutation
	return r
}

// takeForcedSide splits a disjunction of which bounds rule out one side.
func (s *state) takeForcedSide(m *model) *step {
	for _, f := range m.open {
		for side, formula := range f.sides {
			if !s.possible(formula) {
				s.newCases = true
				return &step{split: &split{disjunction: f}, first: side}
			}
		}
	}
	return nil
}

// refuteLinearly is a probe that only solves the tableau.
func (s *state) refuteLinearly(sp *split, side int) *closedCase {
	child := s.fork()
	defer s.release(child)
	assumption := child.enter(sp, side)
	if absurdity := child.contradiction(); absurdity != nil {
		return &closedCase{assumption, &refutation{absurdity: absurdity, cases: absurdity.cases}}
	}
	return nil
}

var lookahead = [...]int{Quick: 0, Normal: 3, Full: 12}

// splitDisjunction prefers one with a side that fails at once, and then the one nearest the goal.
func (s *state) splitDisjunction(m *model) *step {
	open := slices.DeleteFunc(slices.Clone(m.open), func(f *fact) bool { return slices.Contains(s.older, f) })
	if len(open) == 0 {
		return nil
	}
	s.newCases, s.cuts, s.radixSplits = true, 0, 0
	for i := 0; len(open) > 1 && i < min(len(open), lookahead[s.effort]); i++ {
		sp := &split{disjunction: open[i]}
		for side := range 2 {
			if closed := s.refuteLinearly(sp, side); closed != nil {
				return &step{split: sp, first: side, closed: closed}
			}
		}
	}
	return &step{split: &split{disjunction: open[0]}}
}
