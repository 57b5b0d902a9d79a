package outline

import (
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Hypothesis is a fact with the reference by which evidence cites it.
type Hypothesis struct {
	Reference Reference
	Fact
}

// Goal is a claim, with its hypotheses other than the contract's.
type Goal struct {
	Claim      *term.Term
	Hypotheses func() []Hypothesis
	// About lists the summaries from which a goal about two threads arises.
	About []*Summary
	// Symbols gives each of those threads' copies of the script's symbols.
	Symbols []func(int) *term.Term
}

// Trivial reports whether a claim takes no evidence.
func Trivial(claim *term.Term) bool {
	return claim.IsTrue() || claim.Is(term.OpEqual) && claim.Args[0] == claim.Args[1]
}

// Checker holds what stays the same throughout one check.
type Checker struct {
	Kernel *kernel.Kernel
	Plan
	// Clauses are the hardware's limits and then the contract's clauses.
	Clauses []kernel.Clause
	pins    map[*term.Term]*term.Term
}

// NewChecker prepares the check of k under a plan.
func NewChecker(k *kernel.Kernel, plan Plan) *Checker {
	c := &Checker{Kernel: k, Plan: plan, pins: map[*term.Term]*term.Term{}}
	for _, limit := range kernel.Limits {
		c.Clauses = append(c.Clauses, kernel.Clause{Body: limit})
	}
	for _, clause := range k.Contract.Requires {
		c.Clauses = append(c.Clauses, clause)
		input, value := clause.Body.Args[0], clause.Body.Args[1]
		fixes := len(clause.Binders) == 0 && clause.Body.Is(term.OpEqual) && input.Kind == term.KindInput && value.IsConst()
		if fixes && c.pins[input] == nil {
			c.pins[input] = value
		}
	}
	return c
}

// Pin replaces each input that the contract fixes by its value.
func (c *Checker) Pin(t *term.Term) *term.Term { return t.Replace(c.pins) }

// Instance is the hypothesis that a clause gives for these values of its binders.
func (c *Checker) Instance(number int, values []*term.Term) Hypothesis {
	return c.InstanceOf(c.Clauses[number], number, values)
}

// InstanceOf is [Checker.Instance] for a clause that may be a lemma's.
func (c *Checker) InstanceOf(clause kernel.Clause, number int, values []*term.Term) Hypothesis {
	bound := map[int]*term.Term{}
	at := func(t *term.Term) *term.Term {
		return c.substitute(t, func(x int) *term.Term {
			if value := bound[x]; value != nil {
				return value
			}
			return term.Zero
		})
	}
	ranges := make([]*term.Term, len(clause.Binders))
	for i, binder := range clause.Binders {
		ranges[i] = term.Within(at(binder.Low), values[i], at(binder.Limit))
		bound[binder.Var] = values[i]
	}
	body := at(clause.Body)
	for i := len(ranges) - 1; i >= 0; i-- {
		body = term.Implies(ranges[i], body)
	}
	return Hypothesis{Reference{ContractClause, number, values}, Fact{Term: body}}
}

func (c *Checker) substitute(t *term.Term, variable func(int) *term.Term) *term.Term {
	return t.Substitute(func(leaf *term.Term) *term.Term {
		if leaf.Kind == term.KindInput {
			return c.pins[leaf]
		}
		return variable(leaf.Index)
	})
}

func cite(kind ReferenceKind, facts []Fact) []Hypothesis {
	hypotheses := make([]Hypothesis, len(facts))
	for i, fact := range facts {
		hypotheses[i] = Hypothesis{Reference{Kind: kind, Number: i + 1}, fact}
	}
	return hypotheses
}
