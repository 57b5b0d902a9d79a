package outline

import (
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Derived mirrors [lemma]: a clause that the contract implies. It has Stages or a Step, unless the library proves it.
type Derived struct {
	kernel.Clause
	Stages []LoopStage
	// Step proves the clause by induction on the second of its two binders.
	Step *Evidence
	// Float is the format whose order the clause describes.
	Float *term.Format
	// OfEndBits is set for the clause of [EndBits].
	OfEndBits bool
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

// FloatOrder mirrors the clause of [ByFloatOrder].
func FloatOrder(f term.Format) *Derived {
	sign, infinity := term.Pow2(term.Int(31)), term.Int(0xff<<23)
	if f == term.F64 {
		sign, infinity = term.Pow2(term.Int(63)), term.Int(int64(0x7ff<<52))
	}
	isNumber := func(t *term.Term) *term.Term {
		return term.Or(term.AtMost(t, infinity), term.Within(sign, t, term.Add(term.Add(sign, infinity), term.One)))
	}
	position := func(t *term.Term) *term.Term { return term.If(term.Less(t, sign), t, term.Sub(sign, t)) }
	a, b, limit := term.Var(1), term.Var(2), term.Add(sign, sign)
	compares := func(op term.FloatOp, relation func(a, b *term.Term) *term.Term) *term.Term {
		meaning := term.All(isNumber(a), isNumber(b), relation(position(a), position(b)))
		return term.If(term.Float(op, f, a, b), meaning, term.Not(meaning))
	}
	return &Derived{Float: &f, Clause: kernel.Clause{
		Binders: []kernel.Binder{{Var: 1, Low: term.Zero, Limit: limit}, {Var: 2, Low: term.Zero, Limit: limit}},
		Body: term.All(compares(term.FLess, term.Less), compares(term.FAtMost, term.AtMost), compares(term.FEqual, term.Equal),
			term.Implies(term.Equal(a, b), term.Equal(term.BitAnd(a, b), a))),
	}}
}

// EndBits mirrors the clause of [ByEndBits].
func EndBits() *Derived {
	word := term.Var(1)
	lowest, highest := EndsOf(word)
	return &Derived{OfEndBits: true, Clause: kernel.Clause{
		Binders: []kernel.Binder{{Var: 1, Low: term.One, Limit: term.Const(term.U32.Count())}},
		Body: term.And(term.AtMost(term.BitLength(word), term.Int(term.U32.Bits())),
			term.All(term.AtMost(term.Zero, lowest), term.AtMost(lowest, highest), term.Bit(word, lowest), term.Bit(word, highest),
				term.Equal(term.Mod(word, term.Pow2(lowest)), term.Zero))),
	}}
}

// EndsOf are the positions of the lowest and the highest bit of a word that is not zero.
func EndsOf(word *term.Term) (lowest, highest *term.Term) {
	return term.Sub(term.BitLength(term.BitXor(word, term.Sub(word, term.One))), term.One), term.Sub(term.BitLength(word), term.One)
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
	if o.eachEvidence(note); len(o.Prophecies) > 0 {
		// Their clauses come after all the lemmas.
		cited = append(cited, make([]*Derived, len(o.Lemmas)-len(cited))...)
	}
	return cited
}

func (o *Outline) eachEvidence(visit func(...*Evidence)) {
	o.Main.eachEvidence(visit)
	for _, whys := range [][]*Evidence{o.ForAgreement, o.ForRace, o.ForBarrier, o.ForInitialisation, o.ForProphecies} {
		visit(whys...)
	}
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
