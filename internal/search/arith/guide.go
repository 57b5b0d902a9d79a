package arith

import "github.com/cuq-verifier/cuq/internal/trusted/term"

// Guide tells a search about its hypotheses.
type Guide struct {
	// LastPosition is the last of the variables that place a thread, which most hypotheses mention.
	LastPosition int
	// Cases are hypotheses to split before anything else. Each case gets an effort of its own.
	Cases []*term.Term
	// Summarised are terms of which the hypotheses say all that matters.
	Summarised []*term.Term
	// ByEquality starts with a search that takes the operators on bits for unknown functions.
	ByEquality bool
}

var guidedAttempts = [...][]attempt{
	Quick:  {{Quick, 15_000, linked, byModel}},
	Normal: {{Normal, 100_000, linked, byModel}},
	Full:   {{Normal, 100_000, linked, byModel}, {Normal, 400_000, everything, byNearest}, {Normal, 1_000_000, unbounded, byModel}},
}

func (g Guide) attempts(effort Effort) []attempt {
	all := attempts[effort]
	if len(g.Cases) > 0 {
		all = guidedAttempts[effort]
	}
	if g.ByEquality && effort > Quick {
		return append([]attempt{{Normal, equalityUnits[effort], linked, byEquality}}, all...)
	}
	return all
}

var equalityUnits = [...]int{Normal: 300_000, Full: 1_500_000}

func (s *search) follow(g Guide) {
	if len(g.Cases) == 0 {
		return
	}
	s.leading, s.summarised = map[*formula]bool{}, map[*atom]bool{}
	var lead func(*formula)
	lead = func(f *formula) {
		if f.shape == shapeEither {
			s.leading[f] = true
			lead(f.sides[0])
			lead(f.sides[1])
		}
	}
	for _, t := range g.Cases {
		lead(formulaOf(true, t))
	}
	for _, t := range g.Summarised {
		if all := Normalize(t).summands; len(all) == 1 && all[0].monomial.atoms[0].operands != nil {
			s.summarised[all[0].monomial.atoms[0]] = true
		}
	}
}

// leadingCase splits a leading disjunction, or else starts the case at hand with a whole budget.
func (s *state) leadingCase() *step {
	if s.leading == nil || s.pastLeading || s.probing {
		return nil
	}
	for _, f := range s.disjunctions {
		if s.leading[f.formula] {
			return &step{split: &split{disjunction: f}}
		}
	}
	s.pastLeading, s.budget.left = true, s.units
	return nil
}

// keepSummarised follows each summarised atom to what a rewriting has made of it.
func (s *search) keepSummarised(r *rewriting) {
	for a := range s.summarised {
		if now := r.atoms[a].asAtom(); now != nil && now.operands != nil {
			s.summarised[now] = true
		}
	}
}
