package store

import "github.com/cuq-verifier/cuq/internal/trusted/term"

// The operands of these connectives are zero or one.

// Not is its own inverse, so that the two sides of a branch can be told by comparing terms.
func Not(t *term.Term) *term.Term {
	switch {
	case t.Is(term.OpLess):
		return term.AtMost(t.Args[1], t.Args[0])
	case t.Is(term.OpAtMost):
		return term.Less(t.Args[1], t.Args[0])
	case t.Is(term.OpNot):
		return t.Args[0]
	}
	return term.Not(t)
}

// And holds when all the conditions do.
func And(conditions ...*term.Term) *term.Term {
	all := term.One
	for _, c := range conditions {
		switch {
		case all == term.One:
			all = c
		case c == Not(all):
			return term.Zero
		case c != term.One && c != all:
			all = term.And(all, c)
		}
	}
	return all
}

// Or holds when a or b does.
func Or(a, b *term.Term) *term.Term {
	switch {
	case a == term.Zero || a == b:
		return b
	case b == term.Zero:
		return a
	case a == Not(b):
		return term.One
	}
	return term.Or(a, b)
}

// If chooses between two numbers.
func If(condition, yes, no *term.Term) *term.Term {
	switch {
	case yes == no:
		return yes
	case yes == term.One && no == term.Zero:
		return condition
	case yes == term.Zero && no == term.One:
		return Not(condition)
	}
	return term.If(condition, yes, no)
}

// Equal compares two numbers. It turns the test of a merged discriminant into the condition of its paths.
func Equal(a, b *term.Term) *term.Term {
	switch {
	case a == b:
		return term.One
	case a.IsConst() && !b.IsConst():
		return Equal(b, a)
	case b == term.One && isCondition(a):
		return a
	case b == term.Zero && isCondition(a):
		return Not(a)
	case b.IsConst() && a.Is(term.OpIf) && (a.Args[1].IsConst() || a.Args[2].IsConst()):
		condition, yes, no := a.Args[0], Equal(a.Args[1], b), Equal(a.Args[2], b)
		switch {
		case yes == term.One:
			return Or(condition, no)
		case no == term.One:
			return Or(Not(condition), yes)
		}
		return Or(And(condition, yes), And(Not(condition), no))
	}
	return term.Equal(a, b)
}

func isCondition(t *term.Term) bool {
	return t.Is(term.OpLess) || t.Is(term.OpAtMost) || t.Is(term.OpEqual) || t.Is(term.OpNot) || t.Is(term.OpAnd) || t.Is(term.OpOr)
}

// Conjuncts splits a condition into parts that all hold just when it does.
func Conjuncts(t *term.Term) []*term.Term {
	switch inner := t.Args[0]; {
	case t.IsTrue():
		return nil
	case t.Is(term.OpAnd):
		return append(Conjuncts(t.Args[0]), Conjuncts(t.Args[1])...)
	case t.Is(term.OpNot) && inner.Is(term.OpOr):
		return append(Conjuncts(Not(inner.Args[0])), Conjuncts(Not(inner.Args[1]))...)
	}
	return []*term.Term{t}
}
