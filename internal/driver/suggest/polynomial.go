package suggest

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

var one = big.NewInt(1)

// monomials lists the longest first and the constant last, as people write them.
func monomials(p arith.Poly) []arith.Monomial {
	all := p.Monomials()
	for _, m := range all {
		slices.SortFunc(m.Atoms, compareAtoms)
	}
	slices.SortFunc(all, func(a, b arith.Monomial) int {
		return cmp.Or(cmp.Compare(len(b.Atoms), len(a.Atoms)), slices.CompareFunc(a.Atoms, b.Atoms, compareAtoms))
	})
	if p.Constant().Sign() != 0 {
		all = append(all, arith.Monomial{Coefficient: p.Constant()})
	}
	return all
}

// compareAtoms puts the grid before the block, as people write them.
func compareAtoms(a, b *term.Term) int {
	rank := func(t *term.Term) int {
		if t.Kind == term.KindInput && t.Index <= 6 {
			return (t.Index-1)%3*2 + 1 - (t.Index-1)/3
		}
		return 6 + t.Index
	}
	return cmp.Or(cmp.Compare(b.Kind, a.Kind), cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Hash, b.Hash))
}

// written is p as a term, in the order of [monomials].
func written(p arith.Poly) *term.Term {
	sum := term.Zero
	for _, m := range monomials(p) {
		sum = term.Add(sum, term.Mul(term.Const(m.Coefficient), product(m)))
	}
	return sum
}

// product is a monomial without its coefficient.
func product(m arith.Monomial) *term.Term {
	return arith.Monomial{Coefficient: one, Atoms: m.Atoms}.Term()
}

func coefficient(p arith.Poly, atom *term.Term) *big.Int {
	for _, m := range p.Monomials() {
		if product(m) == atom {
			return m.Coefficient
		}
	}
	return new(big.Int)
}

// only adds up some of p's monomials.
func only(p arith.Poly, keep func(arith.Monomial) bool) (sum arith.Poly) {
	for _, m := range lists.Filter(monomials(p), keep) {
		sum = sum.Add(arith.Expand(m.Term()))
	}
	return sum
}

func negated(p arith.Poly) arith.Poly { return arith.Poly{}.Sub(p) }

func raises(m arith.Monomial) bool { return m.Coefficient.Sign() > 0 }
func lowers(m arith.Monomial) bool { return m.Coefficient.Sign() < 0 }

// isEvident reports whether p >= 0 wherever no atom is negative.
func isEvident(p arith.Poly) bool { return !slices.ContainsFunc(monomials(p), lowers) }

// divide is the sum of some monomials over a divisor, if that leaves no remainder.
func divide(sum []arith.Monomial, divisor arith.Monomial) (quotient arith.Poly, exact bool) {
	for _, m := range sum {
		atoms := slices.Clone(m.Atoms)
		for _, atom := range divisor.Atoms {
			index := slices.Index(atoms, atom)
			if index < 0 {
				return quotient, false
			}
			atoms = slices.Delete(atoms, index, index+1)
		}
		times, rest := new(big.Int).QuoRem(m.Coefficient, divisor.Coefficient, new(big.Int))
		if rest.Sign() != 0 {
			return quotient, false
		}
		quotient = quotient.Add(arith.Expand(arith.Monomial{Coefficient: times, Atoms: atoms}.Term()))
	}
	return quotient, true
}
