package arith

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// longestTable is how many values of an atom the checker is asked to go through.
const longestTable = 1024

var tables = [...]int{Quick: 1, Normal: 6, Full: 40}

// tabulate bounds what depends on a single atom through operators that laws describe badly, such
// as a lane's bit in a mask. It computes that for a run of the atom's values.
func (s *state) tabulate(m *model) *step {
	if s.tables >= tables[s.effort] || !slices.ContainsFunc(m.focus, func(v int) bool {
		return s.variables[v].isIrregular() && !s.isOpaque(s.variables[v].atom)
	}) {
		return nil
	}
	var claims []Poly
	for _, lie := range m.lies {
		claims = append(claims, lie.poly.opposite())
	}
	for _, v := range s.applications(m) {
		// Fields that are put together with | or ^ have no bit in common.
		if x := &s.variables[v]; x.atom.is(term.OpBitAnd) && m.actual[v].isZero() && !m.relaxed[v].isZero() {
			claims = append(claims, x.form.neg())
		}
	}
	for _, claim := range claims {
		if pivot, l := s.tableOf(m, claim); l != nil && s.learn(pivot, l) {
			s.tables++
			return progress
		}
	}
	return nil
}

func (x *variable) isIrregular() bool {
	if !x.isApplication() {
		return false
	}
	switch x.atom.term.Op.Code {
	case term.OpPow2, term.OpTable, term.OpCountOnes, term.OpBitLength, term.OpBitAnd, term.OpBitOr, term.OpBitXor:
		return true
	default:
		return false
	}
}

// isLookup reports whether a reads a constant table, or shifts a constant.
func (a *atom) isLookup() bool {
	return a.is(term.OpTable) || a.is(term.OpDiv) && a.operands[0].IsConstant()
}

// tableOf finds an atom on which alone a claim depends, and the run of its values around the model's
// for which 0 <= claim. A run that leaves values out is only worth having for a lookup.
func (s *state) tableOf(m *model, claim Poly) (owner int, best *law) {
	atoms := claim.appendAtoms(nil)
	isLookup := slices.ContainsFunc(atoms, (*atom).isLookup)
	for _, pivot := range slices.Backward(atoms) {
		v, _ := s.find(pivot.alone)
		encloses := func(a *atom) bool {
			w, _ := s.find(a.alone)
			return a != pivot && a.mentions(pivot) && s.variables[w].isIrregular()
		}
		low, high := s.variables[v].bounds[lower], s.variables[v].bounds[upper]
		isNarrow := low != nil && high != nil && high.limit.sub(low.limit).less(integer(longestTable))
		if !slices.ContainsFunc(atoms, encloses) || !isNarrow && (!isLookup || best != nil) {
			continue
		}
		first, last, ok := s.runOf(claim, v, m.floorOf(v))
		if ok && isNarrow && first.equal(low.limit) && last.equal(high.limit) {
			return v, lawTabulated.of(pivot.poly(), constant(first), constant(last), claim)
		}
		if ok && isLookup && (best == nil || isNarrow) {
			owner, best = v, lawTabulated.of(pivot.poly(), constant(first), constant(last), claim)
		}
	}
	return owner, best
}

// runOf extends a value of v both ways, until the claim fails or v leaves its bounds.
func (s *state) runOf(claim Poly, v int, start number) (first, last number, ok bool) {
	holds := func(value number) bool {
		s.budget.spend(claim.weight())
		result, known := claim.valueAt(s.variables[v].atom, value)
		_, outside := s.brokenSide(v, value, one)
		return known && !outside && result.sign() >= 0
	}
	if !holds(start) {
		return zero, zero, false
	}
	isShort := func() bool { return last.sub(first).less(integer(longestTable)) && !s.budget.spent() }
	for first, last = start, start; isShort() && holds(last.add(one)); {
		last = last.add(one)
	}
	for isShort() && holds(first.sub(one)) {
		first = first.sub(one)
	}
	return first, last, isShort()
}

// valueAt computes p for a value of one atom. It fails if p depends on anything else.
func (p Poly) valueAt(x *atom, value number) (number, bool) {
	sum := p.constant
	for _, s := range p.summands {
		product := s.coefficient
		for _, a := range s.monomial.atoms {
			factor, known := a.valueAt(x, value)
			if !known {
				return zero, false
			}
			product = product.mul(factor)
		}
		sum = sum.add(product)
	}
	return sum, true
}

func (a *atom) valueAt(x *atom, value number) (number, bool) {
	if a == x || a.operands == nil || a.isOpaque() {
		return value, a == x
	}
	var operands [3]number
	for i, operand := range a.operands {
		var known bool
		if operands[i], known = operand.valueAt(x, value); !known {
			return zero, false
		}
	}
	if a.is(term.OpPow2) && !operands[0].within(-widestWord, widestWord) {
		return zero, false
	}
	return compute(a.term.Op, operands), true
}
