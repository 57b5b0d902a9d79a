package arith

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

type shape uint8

const (
	shapeSurely shape = iota
	shapeNever
	shapeNonNegative
	shapeBoth
	shapeEither
)

// formula mirrors [formula] in theories/Checker/ArithPolynomial.v. Certificates name a formula's
// parts by position, so both sides must simplify alike.
type formula struct {
	shape shape
	sides [2]*formula

	// An inequality says 0 <= poly, which bounds form from above or below by limit.
	poly  Poly
	form  Poly // has no constant, and its first coefficient is positive
	key   uint64
	upper bool
	limit number
}

var (
	surely = &formula{shape: shapeSurely}
	never  = &formula{shape: shapeNever}
)

func nonNegative(p Poly) *formula {
	if p.IsConstant() && p.constant.sign() < 0 {
		return never
	} else if p.IsConstant() {
		return surely
	}
	p = p.Tighten()
	f := &formula{shape: shapeNonNegative, poly: p, form: Poly{summands: p.summands}, limit: p.constant.neg()}
	if p.summands[0].coefficient.sign() < 0 {
		f.form, f.upper, f.limit = f.form.neg(), true, p.constant
	}
	f.key = f.form.hash()
	return f
}

func both(f, g *formula) *formula { return join(shapeBoth, never, surely, f, g) }

func either(f, g *formula) *formula { return join(shapeEither, surely, never, f, g) }

func join(kind shape, absorbing, neutral, f, g *formula) *formula {
	switch {
	case f == absorbing || g == neutral:
		return f
	case g == absorbing || f == neutral:
		return g
	default:
		return &formula{shape: kind, sides: [2]*formula{f, g}}
	}
}

// Each of the next four says that its relation has the value truth.

func conjunction(truth bool, f, g *formula) *formula {
	if truth {
		return both(f, g)
	}
	return either(f, g)
}

func atMost(truth bool, p, q Poly) *formula {
	if truth {
		return nonNegative(q.Sub(p))
	}
	return nonNegative(p.Sub(q).plus(minusOne))
}

func equal(truth bool, p, q Poly) *formula {
	return conjunction(truth, atMost(truth, p, q), atMost(truth, q, p))
}

var trueFormulas, falseFormulas memo[*term.Term, *formula]

func formulaOf(truth bool, t *term.Term) *formula {
	known := &falseFormulas
	if truth {
		known = &trueFormulas
	}
	return known.get(t, func() *formula {
		a, b, c := t.Args[0], t.Args[1], t.Args[2]
		switch {
		case t.Is(term.OpAtMost):
			return atMost(truth, Normalize(a), Normalize(b))
		case t.Is(term.OpLess):
			return atMost(!truth, Normalize(b), Normalize(a))
		case t.Is(term.OpEqual):
			return equal(truth, Normalize(a), Normalize(b))
		case t.Is(term.OpNot):
			return formulaOf(!truth, a)
		case t.Is(term.OpAnd):
			return conjunction(truth, formulaOf(truth, a), formulaOf(truth, b))
		case t.Is(term.OpOr):
			return conjunction(!truth, formulaOf(truth, a), formulaOf(truth, b))
		case t.Is(term.OpIf):
			return either(both(formulaOf(true, a), formulaOf(truth, b)), both(formulaOf(false, a), formulaOf(truth, c)))
		default:
			return equal(!truth, Normalize(t), Poly{})
		}
	})
}

// parts lists what the checker's [add] puts among the facts for f, oldest first.
func (f *formula) parts(list []*formula) []*formula {
	switch f.shape {
	case shapeSurely:
		return list
	case shapeBoth:
		return f.sides[1].parts(f.sides[0].parts(list))
	default:
		return append(list, f)
	}
}

// eachInequality visits the leaves of f.
func (f *formula) eachInequality(visit func(*formula)) {
	switch f.shape {
	case shapeNonNegative:
		visit(f)
	case shapeBoth, shapeEither:
		f.sides[0].eachInequality(visit)
		f.sides[1].eachInequality(visit)
	default:
	}
}

// holds evaluates f, given the truth of its inequalities.
func (f *formula) holds(inequality func(*formula) bool) bool {
	switch f.shape {
	case shapeNonNegative:
		return inequality(f)
	case shapeBoth:
		return f.sides[0].holds(inequality) && f.sides[1].holds(inequality)
	case shapeEither:
		return f.sides[0].holds(inequality) || f.sides[1].holds(inequality)
	default:
		return f == surely
	}
}

func (f *formula) mentions(a *atom) bool {
	return f.poly.mentions(a) || slices.ContainsFunc(f.sides[:], func(side *formula) bool { return side != nil && side.mentions(a) })
}
