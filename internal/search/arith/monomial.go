package arith

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// atom is a term that polynomials do not look into. Its operands are in normal form. Atoms are interned.
type atom struct {
	term     *term.Term
	operands []Poly
	inner    []*atom // the atoms of the operands, at any depth, innermost first
	alone    *monomial
}

var atoms memo[*term.Term, *atom]

func atomOf(t *term.Term, operands []Poly) *atom {
	return atoms.get(t, func() *atom {
		a := &atom{term: t, operands: operands}
		a.alone = &monomial{atoms: []*atom{a}, hash: t.Hash}
		for _, operand := range operands {
			a.inner = operand.appendAtoms(a.inner)
		}
		return a
	})
}

func (a *atom) is(code term.Code) bool { return a.term.Is(code) }

func (a *atom) poly() Poly { return a.alone.poly() }

func (a *atom) mentions(other *atom) bool { return a == other || slices.Contains(a.inner, other) }

// monomial is a product of atoms, in the order of their hashes. Monomials are interned.
type monomial struct {
	atoms []*atom
	hash  uint64
}

// unit is the empty product.
var unit = &monomial{}

var sortedProducts, products memo[[2]*monomial, *monomial]

func monomialOf(sorted []*atom) *monomial {
	if len(sorted) == 0 {
		return unit
	}
	m := sorted[0].alone
	for _, a := range sorted[1:] {
		m = sortedProducts.get([2]*monomial{m, a.alone}, func() *monomial {
			return &monomial{atoms: append(slices.Clip(m.atoms), a), hash: mix(mix(m.hash, 1), a.term.Hash)}
		})
	}
	return m
}

func (m *monomial) times(n *monomial) *monomial {
	if m == unit {
		return n
	}
	if n == unit {
		return m
	}
	return products.get([2]*monomial{m, n}, func() *monomial {
		all := slices.Concat(m.atoms, n.atoms)
		slices.SortFunc(all, func(a, b *atom) int { return compareMonomials(a.alone, b.alone) })
		return monomialOf(all)
	})
}

func compareMonomials(m, n *monomial) int {
	switch {
	case m.hash < n.hash:
		return -1
	case m.hash > n.hash:
		return 1
	default:
		return 0
	}
}

func (m *monomial) poly() Poly {
	if m == unit {
		return constant(one)
	}
	return Poly{summands: []summand{{one, m}}}
}

func (m *monomial) mentions(a *atom) bool {
	return slices.ContainsFunc(m.atoms, func(factor *atom) bool { return factor.mentions(a) })
}

// key is the hash of m as a polynomial.
func (m *monomial) key() uint64 { return mix(mix(mix(1, zero.hash()), m.hash), one.hash()) }

var quotients memo[[2]*monomial, *monomial]

// over is m divided by n, or nil if n does not divide it.
func (m *monomial) over(n *monomial) *monomial {
	switch {
	case m == n:
		return unit
	case len(m.atoms) <= len(n.atoms) || !slices.Contains(m.atoms, n.atoms[0]):
		return nil
	}
	return quotients.get([2]*monomial{m, n}, func() *monomial {
		rest := slices.Clone(m.atoms)
		for _, a := range n.atoms {
			i := slices.Index(rest, a)
			if i < 0 {
				return nil
			}
			rest = slices.Delete(rest, i, i+1)
		}
		return monomialOf(rest)
	})
}
