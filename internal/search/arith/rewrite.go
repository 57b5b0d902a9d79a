package arith

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// rewriting replaces an atom, at any depth.
type rewriting struct {
	atom        *atom
	replacement Poly
	atoms       map[*atom]Poly
	// cyclic is set for x = k*(x/k) + c, which leaves x/k as it is.
	cyclic bool
	// tooHeavy is set by a product that the checker might not multiply out.
	tooHeavy bool
}

func (r *rewriting) ofAtom(a *atom) Poly {
	switch {
	case a == r.atom:
		return r.replacement
	case !a.mentions(r.atom):
		return a.poly()
	}
	if p, ok := r.atoms[a]; ok {
		return p
	}
	operands := make([]Poly, len(a.operands))
	for i, operand := range a.operands {
		operands[i] = r.ofPoly(operand)
	}
	p := apply(a.term.Op, operands...)
	if !r.tooHeavy {
		r.atoms[a] = p
	}
	return p
}

func (r *rewriting) ofPoly(p Poly) Poly {
	kept, changed := Poly{constant: p.constant}, Poly{}
	for _, s := range p.summands {
		if !s.monomial.mentions(r.atom) {
			kept.summands = append(kept.summands, s)
			continue
		}
		product, weight := constant(s.coefficient), 1
		for _, a := range s.monomial.atoms {
			factor := r.ofAtom(a)
			if weight *= max(1, factor.weight()); weight > heaviestProduct {
				r.tooHeavy = true
				return p
			}
			product = product.Mul(factor)
		}
		changed = changed.Add(product)
	}
	return kept.Add(changed)
}

// ofFormula returns f itself if nothing changes.
func (r *rewriting) ofFormula(f *formula) *formula {
	if f.shape == shapeBoth || f.shape == shapeEither {
		if sides := [2]*formula{r.ofFormula(f.sides[0]), r.ofFormula(f.sides[1])}; sides != f.sides {
			return conjunction(f.shape == shapeBoth, sides[0], sides[1])
		}
	} else if f.poly.mentions(r.atom) {
		if p := r.ofPoly(f.poly); !p.Equal(f.poly) {
			return nonNegative(p)
		}
	}
	return f
}

// rewritten applies the equations to f until none applies. That ends, since a replacement has no
// atom that was replaced before it.
func (s *state) rewritten(f *fact) *fact {
	if next := s.rewrittenOnce(f); next != f {
		return s.rewritten(next)
	}
	return f
}

// rewrittenOnce applies one equation. A certificate must split the result before the next if it is a
// conjunction, since the checker keeps only the parts of one.
func (s *state) rewrittenOnce(f *fact) *fact {
	for _, equation := range s.rewritings {
		r := equation.rewriting
		if r.atom == f.defines || !f.mentions(r.atom) || s.budget.spent() {
			continue
		}
		s.budget.spend(costOfRewriting)
		r.tooHeavy = false
		if result := r.ofFormula(f.formula); result != f.formula && !r.tooHeavy {
			s.keepSummarised(r)
			next := derived(byRewriting, result, equation, f)
			next.owner, next.defines, next.distance = f.owner, f.defines, f.distance
			return next
		}
	}
	return f
}

// substitute uses an equation to get rid of an atom that is in a product or an operand.
func (s *state) substitute(m *model) *step { return s.substituteAbove(m, forProduct) }

// substituteProduct may raise the degree of products, and looks beyond the focus, so it comes late.
func (s *state) substituteProduct(m *model) *step { return s.substituteAbove(m, 0) }

// The ranks of substitutions.
const (
	forProduct = 1 << (27 + iota)
	forSymbol
	forResolved
	forConstant
)

func (s *state) substituteAbove(m *model, bestRank int) *step {
	best, bestForm, anywhere := -1, -1, bestRank == 0
	for v := range s.variables {
		x := &s.variables[v]
		if !x.isFixed() {
			continue
		}
		candidates := x.entries
		if x.monomial != nil {
			candidates = []entry{{v, one}}
		}
		for _, e := range candidates {
			y := &s.variables[e.variable]
			if y.atom == nil || !y.has(nested) && (!y.has(resolved) || !s.hasProduct(v)) || !m.inFocus(e.variable) && !anywhere && !y.has(resolved) || !e.coefficient.isUnit() {
				continue
			}
			if rank := eliminationRank(y, x.form); rank > bestRank && !s.mentionsReplaced(x.form) {
				best, bestForm, bestRank = e.variable, v, rank
			}
		}
	}
	if best >= 0 {
		s.replace(best, bestForm)
	}
	return progressIf(best >= 0)
}

func (s *state) hasProduct(sum int) bool {
	return slices.ContainsFunc(s.variables[sum].inner, func(v int) bool { return s.variables[v].isProduct() })
}

func (s *state) mentionsReplaced(p Poly) bool {
	return slices.ContainsFunc(s.rewritings, func(equation *fact) bool {
		r := equation.rewriting
		return p.mentions(r.atom) && (!r.cyclic || !r.ofPoly(p).Equal(p))
	})
}

// factorMultiple uses x mod k = 0 to write x as k*(x/k), where a product with x is divided by a
// constant. Block sizes that are multiples of the warp's are like that.
func (s *state) factorMultiple(m *model) *step {
	for v := range m.relaxed {
		remainder := s.variables[v]
		if !remainder.isFixed() || !remainder.isApplication() || remainder.has(factored) || !remainder.atom.is(term.OpMod) {
			continue
		}
		x, k := remainder.atom.operands[0].asAtom(), remainder.atom.operands[1]
		if x == nil || !k.IsConstant() || !one.less(k.constant) || !remainder.bounds[lower].limit.isZero() ||
			s.mentionsReplaced(x.poly()) || !slices.ContainsFunc(s.variables, func(y variable) bool { return y.dividesProductOf(x) }) {
			continue
		}
		s.variables[v].marks |= factored
		s.learn(v, lawMeaning.of(remainder.form))
		difference := x.poly().Sub(k.Mul(apply(term.Op{Code: term.OpDiv}, x.poly(), k)))
		if above, below := s.implied(difference), s.implied(difference.neg()); above != nil && below != nil {
			s.bound(above)
			s.bound(below)
			if form := s.variableOf(above.formula); s.variables[form].isFixed() && s.variables[form].bounds[lower].limit.isZero() {
				s.replace(s.variableOfMonomial(x.alone), form)
			}
		}
		return progress
	}
	return nil
}

func (x *variable) dividesProductOf(factor *atom) bool {
	a := x.atom
	return a != nil && !x.has(replaced) && (a.is(term.OpDiv) || a.is(term.OpMod)) && a.operands[1].IsConstant() &&
		a.operands[1].constant.bitLength() <= term.U16.Bits() && !a.operands[0].cofactor(one, factor.alone).IsConstant()
}

// eliminationRank says how much simpler things get if the equation on form replaces x. It is zero
// if they do not.
func eliminationRank(x *variable, form Poly) int {
	plain, newest, linear := true, true, true
	for _, other := range form.summands {
		if other.monomial == x.monomial {
			continue
		}
		if other.monomial.mentions(x.atom) {
			return 0
		}
		linear = linear && len(other.monomial.atoms) == 1
		for _, a := range other.monomial.poly().appendAtoms(nil) {
			plain = plain && a.operands == nil
			newest = newest && age(a) < age(x.atom)
		}
	}
	switch {
	case len(form.summands) == 1:
		return forConstant
	case x.has(resolved):
		return forResolved
	case !linear && !x.has(inOperand) && (plain || newest):
		return forProduct
	case x.isApplication() && (newest || plain && !x.atom.is(term.OpDiv) && !x.atom.is(term.OpMod) && !x.atom.is(term.OpPow2)):
		return forSymbol - 1
	case !x.isApplication() && (plain || newest):
		return forSymbol + age(x.atom)
	default:
		return 0
	}
}

// age orders atoms so that the one an equation defines tends to come last.
func age(a *atom) int {
	const inputs = 1 << 16
	switch {
	case a.term.Kind == term.KindInput:
		return a.term.Index
	case a.term.Kind == term.KindVar:
		return inputs + a.term.Index
	case a.is(term.OpIf) || a.is(term.OpQuot) || a.is(term.OpRem) || a.is(term.OpBitAnd) || a.is(term.OpBitOr):
		return inputs<<8 + len(a.inner)
	default:
		return 0
	}
}

// replace rewrites the atom of variable v everywhere, by the bounds of a fixed form.
func (s *state) replace(v, form int) {
	x := s.variables[v]
	sides := s.variables[form].bounds
	if sides[lower].poly.cofactor(one, x.monomial).constant != one {
		sides[lower], sides[upper] = sides[upper], sides[lower]
	}
	equation := derived(byEquation, surely, sides[0], sides[1])
	equation.rewriting = &rewriting{atom: x.atom, replacement: x.form.Sub(sides[0].poly), atoms: map[*atom]Poly{}}
	equation.rewriting.cyclic = equation.rewriting.replacement.mentions(x.atom)

	var stale []*fact
	for i := range s.variables {
		y := &s.variables[i]
		if y.has(replaced) || i != v && !slices.ContainsFunc(y.inner, func(j int) bool { return s.variables[j].has(replaced) }) {
			continue
		}
		stale = append(stale, y.bounds[:]...)
		y.bounds, y.marks = [2]*fact{}, y.marks&^ranged|replaced
		if y.monomial == nil && y.row >= 0 {
			s.dropRow(i)
		}
	}
	s.disjunctions = slices.DeleteFunc(s.disjunctions, func(f *fact) bool {
		if f.mentions(x.atom) {
			stale = append(stale, f)
		}
		return f.mentions(x.atom)
	})
	s.rewritings = append(s.rewritings, equation)
	for _, f := range stale {
		if f != nil {
			s.assume(f)
		}
	}
	if x.isApplication() && !x.has(resolved) || equation.rewriting.cyclic {
		s.keepDefinition(v, sides)
	}
}

// keepDefinition restores the equation that replaced an operator's value, which its laws still constrain.
func (s *state) keepDefinition(v int, sides [2]*fact) {
	for _, side := range sides {
		kept := derived(bySum, side.formula, side)
		kept.weights, kept.defines, kept.distance = []number{one}, s.variables[v].atom, side.distance
		s.bound(kept)
	}
	for _, known := range s.lemmas {
		if known.owner == v {
			s.relate(v, known.law)
		}
	}
}
