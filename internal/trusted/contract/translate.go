package contract

import (
	"errors"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	// maxClauses bounds what a disjunction of quantified conjunctions multiplies out to.
	maxClauses = 1024
	// maxTermSize bounds a term as it is printed, where `min` and the like repeat their operands.
	maxTermSize = 100_000
)

// Translation is a contract in the kernel language, without the implicit assumptions.
type Translation struct {
	Requires []kernel.Clause
	// Mentions says whether any clause speaks of the launch's x, y and z sizes.
	Mentions [3]bool
	// Overlaps lists where a precondition allows for an overlap that the scope rules out.
	Overlaps []Overlap
	// UnbuiltRequires lists the preconditions that are missing from Requires.
	UnbuiltRequires []NotBuilt
	Ensures         []kernel.Postcondition
	// UnbuiltEnsures lists the postconditions that are missing from Ensures.
	UnbuiltEnsures []NotBuilt
	// Protocols have no allocation yet if their cells are not in the scope.
	Protocols []kernel.Protocol
	// Resident is the input for `resident_blocks`, if a precondition mentions that.
	Resident *term.Term
	// OrderedBlocks and NonTermination are as in the contract.
	OrderedBlocks, NonTermination bool

	// tables is as in [sums].
	tables map[*term.Term]int
}

// Translate checks the types of all clauses, and expresses them. The scope must give
// the two pointers of each [Alias] one allocation. A nil contract has no clauses.
func (c *Contract) Translate(scope Scope) (*Translation, error) {
	result := &Translation{tables: map[*term.Term]int{}}
	if c == nil {
		return result, nil
	}
	result.OrderedBlocks, result.NonTermination = c.OrderedBlocks, c.NonTermination
	for _, alias := range c.MayAlias {
		if err := alias.check(scope); err != nil {
			return nil, err
		}
	}
	for _, condition := range c.Requires {
		for _, part := range condition.conjuncts() {
			if err := result.require(part, scope); err != nil {
				return nil, err
			}
		}
	}
	for _, condition := range c.Ensures {
		if err := result.ensure(condition, scope); err != nil {
			return nil, err
		}
	}
	for _, protocol := range c.Protocols {
		stated, err := protocol.translate(scope)
		if err != nil {
			return nil, err
		}
		result.Protocols = append(result.Protocols, stated)
	}
	for _, condition := range slices.Concat(c.Requires, c.Ensures) {
		for axis, name := range axes {
			result.Mentions[axis] = result.Mentions[axis] || condition.root.contains(func(n *node) bool { return n.word == name && n.isLaunchSize() })
		}
	}
	return result, nil
}

// Translate expresses the invariant as a condition, or a rank as a number. The error is a [*NotBuilt] or an [*Error].
func (i Invariant) Translate(scope Scope) (*term.Term, error) {
	t := newTranslator(invariantWord, i.Condition, scope)
	express := t.condition
	if i.IsRank {
		t.keyword, express = decreasesWord, t.integer
	}
	condition, err := express(i.root)
	if err := t.finish(err); err != nil {
		return nil, err
	}
	return condition, nil
}

func (r *Translation) require(condition Condition, scope Scope) error {
	t := newTranslator(requiresWord, condition, scope)
	t.resident, t.tables = r.Resident, r.tables
	clauses, err := t.clauses(condition.root, true)
	r.Resident = t.resident
	var notBuilt *NotBuilt
	switch err := t.finish(err); {
	case errors.As(err, &notBuilt):
		r.UnbuiltRequires = append(r.UnbuiltRequires, *notBuilt)
		return nil
	case err != nil:
		return err
	}
	r.Overlaps = append(r.Overlaps, t.overlaps...)
	for _, clause := range slices.Concat(t.laws, clauses) {
		clause.Text, clause.Span = condition.Text, condition.Span
		r.Requires = append(r.Requires, clause)
	}
	return nil
}

func (c Condition) conjuncts() []Condition {
	if !c.root.is(binaryForm, "&&") {
		return []Condition{c}
	}
	var parts []Condition
	for _, side := range c.root.args {
		parts = append(parts, Condition{Text: side.text, Span: c.Span, root: side}.conjuncts()...)
	}
	return parts
}

func (a Alias) check(scope Scope) error {
	var allocations [2]int
	for i, name := range []string{a.First, a.Second} {
		path, err := parseCondition(name, a.Span)
		if err != nil {
			return err
		}
		p, err := newTranslator(mayAliasWord, path, scope).pointer(path.root)
		if err != nil {
			return err
		}
		allocations[i] = p.Allocation
	}
	if allocations[0] != allocations[1] {
		return errorAt(a.Span, "`%s` and `%s` cannot share an allocation; name two pointer parameters", a.First, a.Second)
	}
	return nil
}

// clauses expresses n, or its negation, as a conjunction of clauses.
func (t *translator) clauses(n *node, positive bool) ([]kernel.Clause, error) {
	switch {
	case n.is(unaryForm, "!") && n.isLogical():
		return t.clauses(n.args[0], !positive)
	case n.isConnective():
		return t.connectiveClauses(n, positive)
	case n.isQuantifier() && (n.word == "forall") == positive:
		return t.universalClauses(n, positive)
	case n.isQuantifier() && t.universals == 0:
		return t.existentialClauses(n, positive)
	default:
		return t.singleClause(n, positive)
	}
}

// isLogical reports whether n is a connective or a quantifier, under any number of negations.
func (n *node) isLogical() bool {
	return n.isConnective() || n.isQuantifier() || n.is(unaryForm, "!") && n.args[0].isLogical()
}

func (n *node) isQuantifier() bool { return n.form == rangeForm && n.word != "sum" }

func (n *node) isConnective() bool {
	return n.form == binaryForm && precedence[n.word] < comparisonLevel
}

func (t *translator) singleClause(n *node, positive bool) ([]kernel.Clause, error) {
	body, err := t.condition(n)
	if err != nil {
		return nil, err
	}
	if !positive {
		body = term.Not(body)
	}
	switch { // a bool parameter that a clause fixes
	case body.Kind == term.KindInput:
		body = term.Equal(body, term.One)
	case body.Is(term.OpNot) && body.Args[0].Kind == term.KindInput:
		body = term.Equal(body.Args[0], term.Zero)
	}
	return []kernel.Clause{{Body: body}}, nil
}

func (t *translator) connectiveClauses(n *node, positive bool) ([]kernel.Clause, error) {
	implication := n.word == "==>"
	conjunction := (n.word == "&&") == positive
	side := func(of *node, positive, split bool) ([]kernel.Clause, error) {
		if split || of.contains((*node).isQuantifier) {
			return t.clauses(of, positive)
		}
		return t.singleClause(of, positive)
	}
	left, err := side(n.args[0], positive != implication, conjunction)
	if err != nil {
		return nil, err
	}
	right, err := side(n.args[1], positive, conjunction || implication)
	switch {
	case err != nil:
		return nil, err
	case conjunction:
		return slices.Concat(left, right), nil
	case len(left)*len(right) > maxClauses:
		return nil, t.notBuilt("it has too many cases")
	}
	var product []kernel.Clause
	for _, a := range left {
		for _, b := range right {
			product = append(product, kernel.Clause{Binders: slices.Concat(a.Binders, b.Binders), Body: term.Or(a.Body, b.Body)})
		}
	}
	return product, nil
}

func (t *translator) universalClauses(n *node, positive bool) ([]kernel.Clause, error) {
	binder, err := t.binder(n)
	if err != nil {
		return nil, err
	}
	defer t.enter(n.variable, binder)()
	t.universals++
	clauses, err := t.clauses(n.args[2], positive)
	t.universals--
	for i := range clauses {
		clauses[i].Binders = slices.Concat([]kernel.Binder{binder}, clauses[i].Binders)
	}
	return clauses, err
}

// existentialClauses lets the launch choose the number that exists. The kernel never reads that
// input, so the same executions are covered.
func (t *translator) existentialClauses(n *node, positive bool) ([]kernel.Clause, error) {
	binder, err := t.binder(n)
	if err != nil {
		return nil, err
	}
	chosen := t.scope.FreshInput(n.variable)
	t.widths[chosen] = max(t.width(binder.Low), t.width(binder.Limit))
	defer t.bind(n.variable, chosen)()
	clauses, err := t.clauses(n.args[2], positive)
	return slices.Concat([]kernel.Clause{{Body: term.AtMost(binder.Low, chosen)}, {Body: term.Less(chosen, binder.Limit)}}, clauses), err
}

// binder evaluates a range, and numbers a variable that no other binder of the condition has.
func (t *translator) binder(n *node) (kernel.Binder, error) {
	low, err := t.integer(n.args[0])
	if err != nil {
		return kernel.Binder{}, err
	}
	limit, err := t.integer(n.args[1])
	if err != nil {
		return kernel.Binder{}, err
	}
	variable := t.freshVariable()
	t.floors[variable] = t.floor(low)
	return kernel.Binder{Var: variable.Index, Low: low, Limit: limit}, nil
}
