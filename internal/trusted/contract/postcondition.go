package contract

import (
	"errors"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// afterwards is what a translator keeps while it reads an `ensures`.
type afterwards struct {
	// final says that an element is read after the launch, which it is outside `old`.
	final bool
	// folds are those of the expression in hand.
	folds []kernel.Fold
}

func (r *Translation) ensure(condition Condition, scope Scope) error {
	t := newTranslator(ensuresWord, condition, scope)
	t.final = true
	all, err := t.postconditions(condition.root)
	if notBuilt, ok := errors.AsType[*NotBuilt](t.finish(err)); ok {
		r.UnbuiltEnsures = append(r.UnbuiltEnsures, *notBuilt)
		return nil
	}
	if err != nil {
		return err
	}
	for _, p := range all {
		p.Text, p.Span, p.Claim = condition.Text, condition.Span, p.Claim.Rewrite(asComputed)
		r.Ensures = append(r.Ensures, p)
	}
	return nil
}

// postconditions expresses n as a conjunction, with as many quantifiers in front as can be.
func (t *translator) postconditions(n *node) ([]kernel.Postcondition, error) {
	switch {
	case n.is(binaryForm, "&&"):
		left, err := t.postconditions(n.args[0])
		if err != nil {
			return nil, err
		}
		right, err := t.postconditions(n.args[1])
		return slices.Concat(left, right), err
	case n.is(binaryForm, "==>"):
		return t.guarded(n)
	case n.is(rangeForm, "forall") && !n.args[0].contains(isRanged) && !n.args[1].contains(isRanged):
		binder, err := t.binder(n)
		if err != nil {
			return nil, err
		}
		defer t.bind(n.variable, term.Var(binder.Var))()
		all, err := t.postconditions(n.args[2])
		for i, p := range all {
			all[i].Binders, all[i].Names = slices.Concat([]kernel.Binder{binder}, p.Binders), slices.Concat([]string{n.variable}, p.Names)
		}
		return all, err
	default:
		p, err := t.claim(n)
		return []kernel.Postcondition{p}, err
	}
}

func isRanged(n *node) bool { return n.form == rangeForm }

func (t *translator) guarded(n *node) ([]kernel.Postcondition, error) {
	guard, err := t.claim(n.args[0])
	if err != nil {
		return nil, err
	}
	all, err := t.postconditions(n.args[1])
	for i, p := range all {
		all[i].Claim = kernel.Expression{Folds: slices.Concat(guard.Claim.Folds, p.Claim.Folds), Value: term.Implies(guard.Claim.Value, p.Claim.Value)}
	}
	return all, err
}

func (t *translator) claim(n *node) (p kernel.Postcondition, err error) {
	t.folds = nil
	first := t.variables
	if p.Claim.Value, err = t.condition(n); err != nil {
		return p, err
	}
	if p.Claim.Folds = t.folds; n.is(binaryForm, "==") {
		// A second reading gives the folds the same variables.
		t.variables = first
		sides, err := t.values(n.args)
		if err != nil {
			return p, err
		}
		p.Equation = equation(n, sides[0], sides[1])
	}
	return p, nil
}

// equation is nil unless both sides are numbers or bools.
func equation(n *node, left, right Value) *kernel.Equation {
	e := &kernel.Equation{Text: n.args[0].text}
	if a, b, ok := both[Int](left, right); ok {
		e.Actual, e.Expected = a.Term, b.Term
	} else if a, b, ok := both[Bool](left, right); ok {
		e.Actual, e.Expected, e.Shown.Type = a.Term, b.Term, term.Bool
	} else if a, b, ok := floatPair(left, right); ok {
		e.Actual, e.Expected, e.Shown = a.Bits, b.Bits, kernel.Parameter{Type: a.Format.Type(), IsFloat: true}
	} else {
		return nil
	}
	if n.args[0].form != indexForm && n.args[1].form == indexForm {
		e.Actual, e.Expected, e.Text = e.Expected, e.Actual, n.args[1].text
	}
	return e
}

// asComputed changes no value. It wraps each float to its width, as a kernel's local does, and
// spells out that floats with the same bits are equal, so that a proof need not look inside one.
func asComputed(t *term.Term) *term.Term {
	return t.Rewrite(func(sub *term.Term) *term.Term {
		if sub.Is(term.OpFloat) && !slices.Contains([]term.FloatOp{term.FLess, term.FAtMost, term.FEqual, term.FToInteger}, sub.Op.Float) {
			return term.Wrap(sub.Op.Format.Type(), sub)
		}
		if equal := sub.Args[0]; sub.Is(term.OpOr) && equal.Is(term.OpFloat) && equal.Op.Float == term.FEqual {
			a, b := Float{equal.Args[0], equal.Op.Format}, Float{equal.Args[1], equal.Op.Format}
			if sub.Args[1] == term.And(a.isNaN(), b.isNaN()) {
				return term.Or(term.Equal(a.Bits, b.Bits), sub)
			}
		}
		return sub
	})
}

// read is the element of p at an index, as the expression in hand sees it.
func (t *translator) read(p Pointer, index *term.Term) Value {
	if t.final {
		p.Allocation = -p.Allocation
	}
	return p.element(index)
}

func (t *translator) old(n *node) (Value, error) {
	defer func(final bool) { t.final = final }(t.final)
	t.final = false
	v, err := t.value(n.args[0])
	if holdsPointer(v) {
		return nil, t.fail("`%s` is a pointer, which never changes; write `old` around the element, as in `old(p[i])`", n.text)
	}
	return v, err
}

func holdsPointer(v Value) bool {
	switch v := v.(type) {
	case Pointer:
		return true
	case Array:
		return slices.ContainsFunc(v.Elements, holdsPointer)
	case Struct:
		for _, field := range v.Fields {
			if holdsPointer(field) {
				return true
			}
		}
	}
	return false
}

// fold expresses a sum or a quantifier, and gives the variable that holds its result.
func (t *translator) fold(n *node, binder kernel.Binder) (Value, error) {
	outer := t.folds
	t.folds = nil
	body, err := t.value(n.args[2])
	if err != nil {
		return nil, err
	}
	total := t.freshVariable()
	f := kernel.Fold{Total: total.Index, Index: binder.Var, Low: binder.Low, Limit: binder.Limit, Next: kernel.Expression{Folds: t.folds}}
	defer func() { t.folds = append(outer, f) }()
	condition, isBool := body.(Bool)
	integer, isInt := body.(Int)
	float, isFloat := asFloat(body, nil)
	switch {
	case n.isQuantifier() && !isBool:
		return nil, t.fail("`%s` is %s, but a bool is needed here", n.args[2].text, body.kind())
	case n.word == "exists":
		f.Type, f.Next.Value = term.Bool, term.Or(total, condition.Term)
		return Bool{total}, nil
	case n.word == "forall":
		f.Type, f.Next.Value = term.Bool, term.Or(total, term.Not(condition.Term))
		return Bool{term.Not(total)}, nil
	case isInt:
		f.Type, f.Next.Value = term.Integer, term.Add(total, integer.Term)
		return Int{Term: total}, nil
	case isFloat:
		f.Type, f.Next.Value = float.Format.Type(), term.Float(term.FAdd, float.Format, total, float.Bits)
		return Float{total, float.Format}, nil
	default:
		return nil, t.fail("`%s` is %s, but `sum` adds numbers", n.args[2].text, body.kind())
	}
}

// wrapSums is called where value is about to wrap to ty. Each sum that value adds or subtracts
// may then wrap at every step, as a kernel's does, with the same result.
func (t *translator) wrapSums(value *term.Term, ty term.Type) {
	if value.Is(term.OpAdd) || value.Is(term.OpSub) {
		t.wrapSums(value.Args[0], ty)
		t.wrapSums(value.Args[1], ty)
	}
	for i, f := range t.folds {
		if value == term.Var(f.Total) && f.Type == term.Integer {
			t.folds[i].Type = ty
		}
	}
}
