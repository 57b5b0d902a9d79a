package outline

import (
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Derived mirrors [lemma]: a clause that the contract implies. It has Stages or a Step.
type Derived struct {
	kernel.Clause
	Stages []LoopStage
	// Step proves the clause by induction on the second of its two binders.
	Step *Evidence
}

// LoopStage mirrors [loop_stage]. It is a Condition, or gives the next variable the values from Low
// to Limit, or Low alone.
type LoopStage struct{ Low, Limit, Condition *term.Term }

// Enumerated says that no values get through all the stages.
func Enumerated(stages []LoopStage) *Derived {
	lemma := &Derived{Stages: stages}
	var conditions []*term.Term
	for _, s := range stages {
		if s.Condition != nil {
			conditions = append(conditions, s.Condition)
			continue
		}
		if s.Limit == nil {
			s.Limit = term.Add(s.Low, term.One)
		}
		lemma.Binders = append(lemma.Binders, kernel.Binder{Var: len(lemma.Binders) + 1, Low: s.Low, Limit: s.Limit})
	}
	lemma.Body = term.Not(term.All(conditions...))
	return lemma
}

// InductionStep mirrors [step_goal].
func (c *Checker) InductionStep(clause kernel.Clause) Goal {
	x := &Context{}
	for _, binder := range clause.Binders {
		x.Assume(c.Pin(term.Within(binder.Low, term.Var(binder.Var), binder.Limit)), Given)
	}
	inner := term.Var(clause.Binders[1].Var)
	previous := clause.Body.Replace(map[*term.Term]*term.Term{inner: term.Sub(inner, term.One)})
	x.Assume(c.Pin(term.Or(term.Equal(inner, clause.Binders[1].Low), previous)), Given)
	return x.Goal(c.Pin(clause.Body))
}

// CitedLemmas has nil for each lemma that no evidence cites, which Coq need not check.
func (o *Outline) CitedLemmas() []*Derived {
	var cited []*Derived
	note := func(whys ...*Evidence) {
		for _, why := range whys {
			for i := 0; why != nil && i < len(why.Uses); i++ {
				if n := why.Uses[i].Number - o.Clauses; why.Uses[i].Kind == ContractClause && n >= 0 && n < len(o.Lemmas) {
					cited = append(cited, make([]*Derived, max(0, n+1-len(cited)))...)
					cited[n] = o.Lemmas[n]
				}
			}
		}
	}
	o.Main.eachEvidence(note)
	for _, whys := range [][]*Evidence{o.ForAgreement, o.ForRace, o.ForBarrier, o.ForInitialisation} {
		note(whys...)
	}
	return cited
}

func (s *Script) eachEvidence(visit func(...*Evidence)) {
	for _, m := range s.Moves {
		switch m := m.(type) {
		case *Step:
			visit(m.Checks...)
			if visit(m.How.Exact); m.Focus != nil {
				visit(m.Focus.Why)
			}
		case Have:
			visit(m.Why)
		case Rewrite:
			visit(m.Why)
		case Jump, Learn, Bounded, Name:
		}
	}
	for _, label := range s.Labels {
		label.Body.eachEvidence(visit)
	}
	switch end := s.Ending.(type) {
	case Fork:
		end.Yes.eachEvidence(visit)
		end.No.eachEvidence(visit)
	case Absurd:
		visit(end.Why)
	case Enter:
		visit(end.Whys...)
	case Stop, nil:
	}
}
