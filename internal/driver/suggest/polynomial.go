package suggest

import (
	"cmp"
	"maps"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// polynomial maps each monomial, a product of sorted atoms, to its coefficient, which is not zero.
type polynomial map[*term.Term]*big.Int

// maxMonomials stops the expansion of a product, which then counts as an atom.
const maxMonomials = 24

var (
	one      = big.NewInt(1)
	minusOne = big.NewInt(-1)
)

func expand(t *term.Term) polynomial {
	switch {
	case t.IsConst():
		return polynomial{}.plus(t.Value, polynomial{term.One: one})
	case t.Is(term.OpAdd):
		return expand(t.Args[0]).plus(one, expand(t.Args[1]))
	case t.Is(term.OpSub):
		return expand(t.Args[0]).plus(minusOne, expand(t.Args[1]))
	case t.Is(term.OpMul):
		if a, b := expand(t.Args[0]), expand(t.Args[1]); len(a)*len(b) <= maxMonomials {
			return a.times(b)
		}
	}
	return polynomial{t: one}
}

// plus is p + factor * q.
func (p polynomial) plus(factor *big.Int, q polynomial) polynomial {
	sum := maps.Clone(p)
	for monomial, coefficient := range q {
		c := new(big.Int).Mul(factor, coefficient)
		if sum[monomial] = c.Add(c, p.coefficient(monomial)); c.Sign() == 0 {
			delete(sum, monomial)
		}
	}
	return sum
}

func (p polynomial) shifted(by int64) polynomial {
	return p.plus(big.NewInt(by), polynomial{term.One: one})
}

func (p polynomial) negated() polynomial { return polynomial{}.plus(minusOne, p) }

func (p polynomial) times(q polynomial) polynomial {
	result := polynomial{}
	for a, x := range p {
		for b, y := range q {
			result = result.plus(x, polynomial{product(append(atoms(a), atoms(b)...)): y})
		}
	}
	return result
}

func (p polynomial) coefficient(monomial *term.Term) *big.Int {
	return cmp.Or(p[monomial], new(big.Int))
}

func atoms(monomial *term.Term) []*term.Term {
	switch {
	case monomial == term.One:
		return nil
	case monomial.Is(term.OpMul) && !monomial.Args[1].Is(term.OpAdd) && !monomial.Args[1].Is(term.OpSub):
		return append(atoms(monomial.Args[0]), monomial.Args[1])
	}
	return []*term.Term{monomial}
}

func product(factors []*term.Term) *term.Term {
	if len(factors) == 0 {
		return term.One
	}
	slices.SortFunc(factors, compareAtoms)
	result := factors[0]
	for _, factor := range factors[1:] {
		result = term.Mul(result, factor)
	}
	return result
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

// cofactor is a / b for monomials, or nil if b does not divide a.
func cofactor(a, b *term.Term) *term.Term {
	rest := atoms(a)
	for _, atom := range atoms(b) {
		index := slices.Index(rest, atom)
		if index < 0 {
			return nil
		}
		rest = slices.Delete(rest, index, index+1)
	}
	return product(rest)
}

// monomials lists the longest first.
func (p polynomial) monomials() []*term.Term {
	return slices.SortedFunc(maps.Keys(p), func(a, b *term.Term) int {
		return cmp.Or(cmp.Compare(len(atoms(b)), len(atoms(a))), slices.CompareFunc(atoms(a), atoms(b), compareAtoms))
	})
}

func (p polynomial) term() *term.Term {
	sum := term.Zero
	for _, monomial := range p.monomials() {
		sum = term.Add(sum, term.Mul(term.Const(p[monomial]), monomial))
	}
	return sum
}

// sides splits p into the parts with positive and with negative coefficients: p = above - below.
func (p polynomial) sides() (above, below polynomial) {
	above, below = polynomial{}, polynomial{}
	for monomial, coefficient := range p {
		if coefficient.Sign() > 0 {
			above[monomial] = coefficient
		} else {
			below[monomial] = new(big.Int).Neg(coefficient)
		}
	}
	return above, below
}

// isEvident reports whether p >= 0 wherever no atom is negative.
func (p polynomial) isEvident() bool {
	_, below := p.sides()
	return len(below) == 0
}

// reduced is the same inequality p >= 0 with the least coefficients.
func (p polynomial) reduced() polynomial {
	divisor := new(big.Int)
	for monomial, coefficient := range p {
		if monomial != term.One {
			divisor.GCD(nil, nil, divisor, coefficient)
		}
	}
	if divisor.Sign() == 0 {
		return p
	}
	result := polynomial{}
	for monomial, coefficient := range p {
		result = result.plus(new(big.Int).Div(coefficient, divisor), polynomial{monomial: one})
	}
	return result
}

// over is p / divisor if that leaves no remainder, and else nil.
func (p polynomial) over(divisor polynomial) polynomial {
	if len(divisor) != 1 {
		return nil
	}
	by := divisor.monomials()[0]
	result := polynomial{}
	for monomial, coefficient := range p {
		quotient, remainder := new(big.Int).QuoRem(coefficient, divisor[by], new(big.Int))
		if remainder.Sign() != 0 || cofactor(monomial, by) == nil {
			return nil
		}
		result[cofactor(monomial, by)] = quotient
	}
	return result
}
