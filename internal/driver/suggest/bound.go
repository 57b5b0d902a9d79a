package suggest

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// maxEliminations bounds the work on one demand, and maxDepth the facts that one bound combines.
const (
	maxEliminations = 300
	maxDepth        = 8
)

// inequalities restates the parts of a condition that are orderings, each as p >= 0.
func inequalities(t *term.Term, holds bool) []polynomial {
	gap := func(low, high int) polynomial { return expand(term.Sub(t.Args[high], t.Args[low])) }
	switch {
	case t.Is(term.OpNot):
		return inequalities(t.Args[0], !holds)
	case t.Is(term.OpAnd) && holds, t.Is(term.OpOr) && !holds:
		return append(inequalities(t.Args[0], holds), inequalities(t.Args[1], holds)...)
	case t.Is(term.OpLess) && holds:
		return []polynomial{gap(0, 1).shifted(-1)}
	case t.Is(term.OpLess):
		return []polynomial{gap(1, 0)}
	case t.Is(term.OpAtMost) && holds:
		return []polynomial{gap(0, 1)}
	case t.Is(term.OpAtMost):
		return []polynomial{gap(1, 0).shifted(-1)}
	case t.Is(term.OpEqual) && holds:
		return []polynomial{gap(0, 1), gap(1, 0)}
	}
	return nil
}

// isFixed reports whether the launch determines a term. An element of a buffer counts, wherever it
// lies: a clause about it then covers the whole buffer.
func isFixed(t *term.Term) bool {
	return t.Is(term.OpInitial) && t.Op.Type.Bits() > 16 || len(t.Vars()) == 0
}

func varies(monomial *term.Term) bool {
	return slices.ContainsFunc(atoms(monomial), func(atom *term.Term) bool { return !isFixed(atom) })
}

// eliminator removes what varies among threads from an inequality, by adding multiples of facts.
// It takes every atom to be at least zero.
type eliminator struct {
	facts []polynomial
	work  int
}

func newEliminator(facts []*term.Term) *eliminator {
	e := &eliminator{}
	for _, fact := range slices.Backward(facts) { // the latest test says the most
		e.facts = append(e.facts, inequalities(fact, true)...)
	}
	for _, fact := range e.facts {
		if span := e.withinSpan(fact); span != nil {
			e.facts = append([]polynomial{span}, e.facts...)
		}
	}
	return e
}

// withinSpan restates `count < span.div_ceil(step)`, which step_by tests, as `count * step < span`.
// It returns nil for any other fact.
func (e *eliminator) withinSpan(fact polynomial) polynomial {
	for _, atom := range fact.monomials() {
		count, quotient := polynomial{atom: one}.plus(minusOne, fact).shifted(-1), atom
		if atom.Is(term.OpIf) {
			quotient = atom.Args[1+max(slices.IndexFunc(atom.Args[1:], func(t *term.Term) bool { return t.Is(term.OpDiv) }), 0)]
		}
		if !quotient.Is(term.OpDiv) || fact[atom].Cmp(one) != 0 {
			continue
		}
		span, step := quotient.Args[0], quotient.Args[1]
		isRemainder := func(p polynomial) bool { return p.shifted(1).term() == expand(term.Mod(span, step)).term() }
		if slices.ContainsFunc(e.facts, isRemainder) { // this path has rounded up
			count = count.shifted(1)
		}
		if count.isEvident() {
			return expand(span).plus(minusOne, count.times(expand(step))).shifted(-1)
		}
	}
	return nil
}

// lowerBounds lists fixed polynomials that are at most p.
func (e *eliminator) lowerBounds(p polynomial, depth int) []polynomial {
	// What lowers p comes first, since a fact about it may also remove what raises p.
	monomials := slices.DeleteFunc(p.monomials(), func(m *term.Term) bool { return !varies(m) || p[m].Sign() > 0 })
	if len(monomials) == 0 {
		rest := polynomial{}
		for monomial, coefficient := range p {
			if !varies(monomial) {
				rest[monomial] = coefficient
			}
		}
		return []polynomial{rest}
	}
	if e.work++; depth == maxDepth || e.work > maxEliminations {
		return nil
	}
	var bounds []polynomial
	target := slices.MaxFunc(monomials, func(a, b *term.Term) int { return depthOf(a) - depthOf(b) })
	for _, fact := range slices.Concat(e.facts, e.laws(target, depth)) {
		for _, monomial := range fact.monomials() {
			if fact[monomial].Sign() > 0 || !varies(monomial) || cofactor(target, monomial) == nil {
				continue
			}
			if times, rest := new(big.Int).QuoRem(p[target], fact[monomial], new(big.Int)); rest.Sign() == 0 {
				bounds = append(bounds, e.lowerBounds(p.plus(minusOne, fact.times(polynomial{cofactor(target, monomial): times})), depth+1)...)
			}
		}
	}
	return bounds
}

// depthOf orders monomials so that each comes before those that its bounds can mention: a loop's
// counter before the thread's indices, and a minimum or a remainder before its operands.
func depthOf(monomial *term.Term) int {
	deepest := 0
	for _, atom := range atoms(monomial) {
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
func (e *eliminator) laws(monomial *term.Term, depth int) []polynomial {
	var laws []polynomial
	for _, atom := range atoms(monomial) {
		if !isFixed(atom) {
			for _, limit := range e.limits(atom, depth) {
				laws = append(laws, limit.plus(minusOne, polynomial{atom: one}))
			}
		}
	}
	return laws
}

func (e *eliminator) limits(atom *term.Term, depth int) []polynomial {
	a, b := atom.Args[0], atom.Args[1]
	switch {
	case atom.Is(term.OpMod), atom.Is(term.OpRem):
		return []polynomial{expand(b).shifted(-1), expand(a)}
	case atom.Is(term.OpBitAnd):
		return []polynomial{expand(a), expand(b)}
	case atom.Is(term.OpInitial):
		return []polynomial{expand(term.Const(atom.Op.Type.Limit())).shifted(-1)}
	case atom.Is(term.OpIf):
		return e.limitsOfChoice(atom)
	case (atom.Is(term.OpDiv) || atom.Is(term.OpQuot)) && isFixed(b):
		var limits []polynomial
		for _, negated := range e.lowerBounds(expand(a).negated(), depth+1) {
			if exact := negated.negated().shifted(1).over(expand(b)); exact != nil {
				limits = append(limits, exact.shifted(-1))
			} else {
				limits = append(limits, expand(term.Div(negated.negated().term(), b)))
			}
		}
		return limits
	}
	return nil
}

// limitsOfChoice knows a minimum, and takes any other choice against a constant to be a clamp.
func (e *eliminator) limitsOfChoice(atom *term.Term) []polynomial {
	yes, no := expand(atom.Args[1]), expand(atom.Args[2])
	for _, tested := range inequalities(atom.Args[0], true) {
		if rest := no.plus(minusOne, yes).plus(minusOne, tested); len(rest) == 0 || len(rest) == 1 && rest[term.One] != nil {
			return []polynomial{yes, no}
		}
	}
	switch {
	case atom.Args[1].IsConst():
		return []polynomial{no}
	case atom.Args[2].IsConst():
		return []polynomial{yes}
	}
	return nil
}
