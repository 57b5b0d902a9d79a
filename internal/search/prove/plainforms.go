package prove

import (
	"cmp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// resolved is t without the choices that p's facts settle, and with inputs for the indices that they fix.
func (e *explorer) resolved(p *path, t *term.Term) *term.Term {
	fixed := map[*term.Term]*term.Term{}
	for _, fact := range p.Facts {
		if a, b := fact.Term.Args[0], fact.Term.Args[1]; fact.Origin == outline.Given && fact.Term.Is(term.OpEqual) && isIndex(fact.Term) && len(b.Vars()) == 0 && (len(a.Vars()) > 0 || isDigit(a) && !has(b, isDigit) && !b.IsConst()) {
			fixed[normal(a)] = b
		}
	}
	var resolve func(*term.Term) *term.Term
	resolve = func(t *term.Term) *term.Term {
		switch dividend, _ := ceilingOf(t); {
		case dividend != nil && isIndex(t): // a loop's count of iterations keeps the form that its header knows
			return t
		case t.Is(term.OpIf):
			condition := e.plainly(p, t.Args[0])
			if condition.IsConst() {
				return resolve(term.If(condition, t.Args[1], t.Args[2]))
			}
			return term.If(condition, resolve(t.Args[1]), resolve(t.Args[2]))
		case len(fixed) > 0 && isIndex(t) && fixed[normal(t)] != nil:
			return fixed[normal(t)]
		case t.Kind != term.KindApply:
			return t
		case t.Is(term.OpPow2) && t.Args[0].Is(term.OpMod) && e.plainly(p, term.Within(term.Zero, t.Args[0].Args[0], t.Args[0].Args[1])).IsTrue():
			return term.Pow2(resolve(t.Args[0].Args[0])) // a shift by less than the width
		case t.Is(term.OpInitial):
			return term.Apply(t.Op, e.plainOffset(p, resolve(t.Args[0]), fixed))
		default:
			if t = term.Apply(t.Op, resolve(t.Args[0]), resolve(t.Args[1]), resolve(t.Args[2])); isDigit(t) {
				return cmp.Or(fixed[normal(t)], t)
			}
			return t
		}
	}
	return resolve(t)
}

func isDigit(t *term.Term) bool {
	return (t.Is(term.OpDiv) || t.Is(term.OpMod)) && !t.Args[1].IsConst()
}

// isIndex reports whether t has nothing to do with the contents of memory.
func isIndex(t *term.Term) bool {
	return !has(t, func(sub *term.Term) bool { return sub.Is(term.OpInitial) || sub.Is(term.OpFloat) })
}

// plainly is a condition that holds on p just when t does, without the parts that p's facts settle.
func (e *explorer) plainly(p *path, t *term.Term) *term.Term {
	a, b := t.Args[0], t.Args[1]
	switch {
	case t.IsConst():
		return t
	case t.Is(term.OpNot):
		t = negated(e.plainly(p, a))
	case t.Is(term.OpAnd):
		if t = e.plainly(p, a); t != term.Zero {
			t = both(t, e.plainly(p, b))
		}
	case t.Is(term.OpOr):
		if t = e.plainly(p, a); !t.IsTrue() {
			t = either(t, e.plainly(p, b))
		}
	case t.Is(term.OpIf):
		if condition := e.plainly(p, a); condition.IsConst() {
			t = e.plainly(p, term.If(condition, b, t.Args[2]))
		} else {
			t = term.If(condition, e.plainly(p, b), e.plainly(p, t.Args[2]))
		}
	default:
		t = e.plainAtom(p, e.resolved(p, t))
	}
	switch {
	case t.IsConst():
		return t
	case p.knowsPlainly(t):
		return term.One
	case p.knowsPlainly(negated(t)):
		return term.Zero
	default:
		return t
	}
}

// knowsPlainly leaves out the facts that goals do not get to see.
func (p *path) knowsPlainly(fact *term.Term) bool {
	return slices.ContainsFunc(p.Facts, func(f outline.Fact) bool { return f.Term == fact && f.Origin != outline.Checked })
}

func negated(t *term.Term) *term.Term {
	if t.Is(term.OpNot) {
		return t.Args[0]
	}
	return term.Not(t)
}

func either(a, b *term.Term) *term.Term {
	switch term.Zero {
	case a:
		return b
	case b:
		return a
	default:
		return term.Or(a, b)
	}
}

func (e *explorer) plainAtom(p *path, t *term.Term) *term.Term {
	if t.Is(term.OpEqual) && normal(term.Sub(t.Args[0], t.Args[1])) == term.Zero {
		return term.One
	}
	if t.IsConst() || !isIndex(t) {
		return t
	}
	simple := lists.Filter(p.Goal(t).Hypotheses(), func(h outline.Hypothesis) bool {
		return h.Origin != outline.Checked && !h.Term.Is(term.OpOr) && isIndex(h.Term)
	})
	asked := [2]*term.Term{t, simple[len(simple)-1].Term}
	switch {
	case e.undecided[asked]:
		return t
	case e.solver.from(simple, t, arith.Quick) != nil:
		return term.One
	case e.solver.from(simple, term.Not(t), arith.Quick) != nil:
		return term.Zero
	}
	e.undecided[asked] = true
	return t
}
