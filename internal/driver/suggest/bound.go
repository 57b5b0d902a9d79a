package suggest

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// maxEliminations bounds the work on one demand, and maxDepth the facts that one bound combines.
const (
	maxEliminations = 300
	maxDepth        = 8
)

// inequalities restates the parts of a condition that are orderings, each as p >= 0.
func inequalities(t *term.Term, holds bool) []arith.Poly {
	gap := func(low, high int) arith.Poly { return arith.Expand(term.Sub(t.Args[high], t.Args[low])) }
	switch {
	case t.Is(term.OpNot):
		return inequalities(t.Args[0], !holds)
	case t.Is(term.OpAnd) && holds, t.Is(term.OpOr) && !holds:
		return append(inequalities(t.Args[0], holds), inequalities(t.Args[1], holds)...)
	case t.Is(term.OpLess) && holds:
		return []arith.Poly{gap(0, 1).Plus(-1)}
	case t.Is(term.OpLess):
		return []arith.Poly{gap(1, 0)}
	case t.Is(term.OpAtMost) && holds:
		return []arith.Poly{gap(0, 1)}
	case t.Is(term.OpAtMost):
		return []arith.Poly{gap(1, 0).Plus(-1)}
	case t.Is(term.OpEqual) && holds:
		return []arith.Poly{gap(0, 1), gap(1, 0)}
	}
	return nil
}

// isFixed reports whether the launch determines a term. An element of a buffer counts, wherever it
// lies: a clause about it then covers the whole buffer. So does the page that such an element lies in.
func isFixed(t *term.Term) bool {
	if (t.Is(term.OpDiv) || t.Is(term.OpQuot)) && t.Args[0].Is(term.OpInitial) {
		return isFixed(t.Args[0]) && isFixed(t.Args[1])
	}
	return t.Is(term.OpInitial) && t.Op.Type.Bits() > 16 || len(t.Vars()) == 0
}

// isOfContents reports whether a term depends on the thread only by which elements of buffers it reads.
func isOfContents(t *term.Term) bool {
	return t.Is(term.OpInitial) || t.Kind != term.KindVar && !slices.ContainsFunc(t.Args[:operands(t)], func(arg *term.Term) bool { return !isOfContents(arg) })
}

func varies(monomial arith.Monomial) bool {
	return slices.ContainsFunc(monomial.Atoms, func(atom *term.Term) bool { return !isFixed(atom) })
}

// eliminator removes what varies among threads from an inequality, by adding multiples of facts.
// It takes every atom to be at least zero.
type eliminator struct {
	facts []arith.Poly
	work  int
}

func newEliminator(facts []*term.Term) *eliminator {
	e := &eliminator{}
	for _, fact := range slices.Backward(facts) { // the latest test says the most
		e.facts = append(e.facts, inequalities(fact, true)...)
	}
	for _, fact := range e.facts {
		if span, ok := e.withinSpan(fact); ok {
			e.facts = append([]arith.Poly{span}, e.facts...)
		}
	}
	return e
}

// withinSpan restates `count < span.div_ceil(step)`, which step_by tests, as `count * step < span`.
func (e *eliminator) withinSpan(fact arith.Poly) (arith.Poly, bool) {
	for _, m := range monomials(fact) {
		atom := product(m)
		count, quotient := arith.Expand(atom).Sub(fact).Plus(-1), atom
		if atom.Is(term.OpIf) {
			quotient = atom.Args[1+max(slices.IndexFunc(atom.Args[1:], func(t *term.Term) bool { return t.Is(term.OpDiv) }), 0)]
		}
		if !quotient.Is(term.OpDiv) || m.Coefficient.Cmp(one) != 0 {
			continue
		}
		span, step := quotient.Args[0], quotient.Args[1]
		isRemainder := func(p arith.Poly) bool { return p.Plus(1).Equal(arith.Expand(term.Mod(span, step))) }
		if slices.ContainsFunc(e.facts, isRemainder) { // this path has rounded up
			count = count.Plus(1)
		}
		if isEvident(count) {
			return arith.Expand(span).Sub(count.Mul(arith.Expand(step))).Plus(-1), true
		}
	}
	return arith.Poly{}, false
}

// lowerBounds lists fixed polynomials that are at most p.
func (e *eliminator) lowerBounds(p arith.Poly, depth int) []arith.Poly {
	// What lowers p comes first, since a fact about it may also remove what raises p.
	lowersAndVaries := func(m arith.Monomial) bool { return lowers(m) && varies(m) }
	targets := lists.Filter(monomials(p), lowersAndVaries)
	if len(targets) == 0 {
		fixed := only(p, func(m arith.Monomial) bool { return !varies(m) })
		if !isEvident(fixed) && e.isMultipleOfFact(p) {
			return []arith.Poly{{}}
		}
		return []arith.Poly{fixed}
	}
	if e.work++; depth == maxDepth || e.work > maxEliminations {
		return nil
	}
	var bounds []arith.Poly
	target := slices.MaxFunc(targets, func(a, b arith.Monomial) int { return depthOf(a) - depthOf(b) })
	for _, fact := range slices.Concat(e.facts, e.laws(target, depth)) {
		for _, monomial := range lists.Filter(monomials(fact), lowersAndVaries) {
			if times, exact := divide([]arith.Monomial{target}, monomial); exact {
				bounds = append(bounds, e.lowerBounds(p.Sub(fact.Mul(times)), depth+1)...)
			}
		}
	}
	return bounds
}

// isMultipleOfFact reports whether p is at least a fact times some monomial.
func (e *eliminator) isMultipleOfFact(p arith.Poly) bool {
	for _, fact := range e.facts {
		for _, lowering := range lists.Filter(monomials(fact), lowers) {
			if times, exact := divide(lists.Filter(monomials(p), lowers), lowering); exact && isEvident(p.Sub(fact.Mul(times))) {
				return true
			}
		}
	}
	return false
}

// depthOf orders monomials so that each comes before those that its bounds can mention: a loop's
// counter before the thread's indices, and a minimum or a remainder before its operands.
func depthOf(monomial arith.Monomial) int {
	deepest := 0
	for _, atom := range monomial.Atoms {
		if isFixed(atom) {
			continue
		}
		depth := 2 * max(slices.Max(atom.Vars()), kernel.BlockZ)
		if atom.Kind == term.KindApply {
			depth++
		}
		deepest = max(deepest, depth)
	}
	return deepest
}

// laws bounds the atoms of a monomial from above.
func (e *eliminator) laws(monomial arith.Monomial, depth int) []arith.Poly {
	var laws []arith.Poly
	for _, atom := range monomial.Atoms {
		if !isFixed(atom) {
			for _, limit := range e.limits(atom, depth) {
				laws = append(laws, limit.Sub(arith.Expand(atom)))
			}
		}
	}
	return laws
}

func (e *eliminator) limits(atom *term.Term, depth int) []arith.Poly {
	a, b := atom.Args[0], atom.Args[1]
	switch {
	case atom.Is(term.OpMod), atom.Is(term.OpRem):
		return []arith.Poly{arith.Expand(b).Plus(-1), arith.Expand(a)}
	case atom.Is(term.OpBitAnd):
		return []arith.Poly{arith.Expand(a), arith.Expand(b)}
	case atom.Is(term.OpInitial):
		return []arith.Poly{arith.Expand(term.Const(atom.Op.Type.Limit())).Plus(-1)}
	case atom.Is(term.OpIf):
		return e.limitsOfChoice(atom)
	case (atom.Is(term.OpDiv) || atom.Is(term.OpQuot)) && isFixed(b):
		var limits []arith.Poly
		divisor := monomials(arith.Expand(b))
		for _, least := range e.lowerBounds(negated(arith.Expand(a)), depth+1) {
			limit := arith.Expand(term.Div(written(negated(least)), b))
			if len(divisor) == 1 {
				if quotient, exact := divide(monomials(negated(least).Plus(1)), divisor[0]); exact {
					limit = quotient.Plus(-1)
				}
			}
			limits = append(limits, limit)
		}
		return limits
	}
	return nil
}

// limitsOfChoice knows a minimum, and takes any other choice against a constant to be a clamp.
func (e *eliminator) limitsOfChoice(atom *term.Term) []arith.Poly {
	yes, no := arith.Expand(atom.Args[1]), arith.Expand(atom.Args[2])
	for _, tested := range inequalities(atom.Args[0], true) {
		if no.Sub(yes).Sub(tested).IsConstant() {
			return []arith.Poly{yes, no}
		}
	}
	switch {
	case atom.Args[1].IsConst():
		return []arith.Poly{no}
	case atom.Args[2].IsConst():
		return []arith.Poly{yes}
	}
	return nil
}
