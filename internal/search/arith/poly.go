package arith

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Poly is an immutable polynomial with integer coefficients. Its unknowns, the atoms, are the
// terms that are not sums, differences or products. The zero value is the number zero.
type Poly struct {
	constant number
	summands []summand // ordered by monomial; none is zero or constant
}

type summand struct {
	coefficient number
	monomial    *monomial
}

// Monomial is a coefficient times a product of atoms. An atom is listed once for each power.
type Monomial struct {
	Coefficient *big.Int
	Atoms       []*term.Term
}

// Term is the monomial as a term.
func (m Monomial) Term() *term.Term {
	product := term.Const(m.Coefficient)
	for _, factor := range m.Atoms {
		if product == term.One {
			product = factor
		} else {
			product = term.Mul(product, factor)
		}
	}
	return product
}

func constant(n number) Poly { return Poly{constant: n} }

// Constant is p's constant part. The caller must not change it.
func (p Poly) Constant() *big.Int { return p.constant.big() }

// IsConstant reports whether p has no atom.
func (p Poly) IsConstant() bool { return len(p.summands) == 0 }

// Len counts the monomials, and the constant unless it is zero.
func (p Poly) Len() int {
	if p.constant.isZero() {
		return len(p.summands)
	}
	return len(p.summands) + 1
}

// Monomials lists all of p but its constant part, in the same order in every run.
func (p Poly) Monomials() []Monomial {
	monomials := make([]Monomial, len(p.summands))
	for i, s := range p.summands {
		monomials[i].Coefficient = s.coefficient.big()
		for _, a := range s.monomial.atoms {
			monomials[i].Atoms = append(monomials[i].Atoms, a.term)
		}
	}
	return monomials
}

// Term is p as a term. Equal polynomials give the same term.
func (p Poly) Term() *term.Term {
	if a := p.asAtom(); a != nil {
		return a.term
	}
	sum := term.Const(p.Constant())
	for _, m := range p.Monomials() {
		if sum == term.Zero {
			sum = m.Term()
		} else {
			sum = term.Add(m.Term(), sum)
		}
	}
	return sum
}

func (p Poly) String() string { return p.Term().String() }

// Equal reports whether p and q are the same polynomial.
func (p Poly) Equal(q Poly) bool {
	return p.constant.equal(q.constant) && slices.EqualFunc(p.summands, q.summands, func(s, t summand) bool {
		return s.monomial == t.monomial && s.coefficient.equal(t.coefficient)
	})
}

// Add is p + q.
func (p Poly) Add(q Poly) Poly { return p.addScaled(one, q) }

// Sub is p - q.
func (p Poly) Sub(q Poly) Poly { return p.addScaled(minusOne, q) }

// Plus is p + n.
func (p Poly) Plus(n int) Poly { return p.plus(integer(n)) }

// Mul is p * q.
func (p Poly) Mul(q Poly) Poly {
	product := q.scale(p.constant)
	for _, s := range p.summands {
		product = product.addScaled(s.coefficient, q.shift(s.monomial))
	}
	return product
}

// addScaled is p + k*q.
func (p Poly) addScaled(k number, q Poly) Poly {
	if k.isZero() || q.IsConstant() {
		return p.plus(k.mul(q.constant))
	}
	sum := make([]summand, 0, len(p.summands)+len(q.summands))
	left := p.summands
	for _, s := range q.summands {
		for len(left) > 0 && left[0].monomial.hash < s.monomial.hash {
			sum, left = append(sum, left[0]), left[1:]
		}
		s.coefficient = k.mul(s.coefficient)
		if len(left) > 0 && left[0].monomial == s.monomial {
			s.coefficient, left = s.coefficient.add(left[0].coefficient), left[1:]
		}
		if !s.coefficient.isZero() {
			sum = append(sum, s)
		}
	}
	return Poly{p.constant.add(k.mul(q.constant)), append(sum, left...)}
}

func (p Poly) plus(n number) Poly { return Poly{p.constant.add(n), p.summands} }

func (p Poly) scale(k number) Poly {
	if k == one {
		return p
	}
	return Poly{}.addScaled(k, p)
}

func (p Poly) neg() Poly { return p.scale(minusOne) }

// opposite is not negative exactly where p is negative.
func (p Poly) opposite() Poly { return p.neg().plus(minusOne) }

// shift is p * m.
func (p Poly) shift(m *monomial) Poly {
	shifted := make([]summand, 0, len(p.summands)+1)
	for _, s := range p.summands {
		shifted = append(shifted, summand{s.coefficient, s.monomial.times(m)})
	}
	if !p.constant.isZero() {
		shifted = append(shifted, summand{p.constant, m})
	}
	return sorted(shifted)
}

// sorted adds up summands whose monomials are distinct and not constant.
func sorted(summands []summand) Poly {
	slices.SortFunc(summands, func(s, t summand) int { return compareMonomials(s.monomial, t.monomial) })
	return Poly{summands: summands}
}

// content is the greatest common divisor of the coefficients, the constant apart.
func (p Poly) content() number {
	divisor := zero
	for _, s := range p.summands {
		if divisor = divisor.gcd(s.coefficient); divisor == one {
			break
		}
	}
	return divisor
}

// divide rounds each coefficient down.
func (p Poly) divide(k number) Poly {
	quotient := Poly{p.constant.div(k), slices.Clone(p.summands)}
	for i, s := range quotient.summands {
		quotient.summands[i].coefficient = s.coefficient.div(k)
	}
	return quotient
}

// Tighten divides p by its content, which keeps the integer solutions of p >= 0.
func (p Poly) Tighten() Poly {
	if divisor := p.content(); one.less(divisor) {
		return p.divide(divisor)
	}
	return p
}

// splitMultiples writes p as k*high + low, with the summands that k divides in high. The constant
// stays in low.
func (p Poly) splitMultiples(k number) (high, low Poly) {
	low.constant = p.constant
	for _, s := range p.summands {
		if k.divides(s.coefficient) {
			high.summands = append(high.summands, summand{s.coefficient.div(k), s.monomial})
		} else {
			low.summands = append(low.summands, s)
		}
	}
	return high, low
}

// asAtom returns the atom that p is, if it is one.
func (p Poly) asAtom() *atom {
	if len(p.summands) == 1 && p.constant.isZero() && p.summands[0].coefficient == one && len(p.summands[0].monomial.atoms) == 1 {
		return p.summands[0].monomial.atoms[0]
	}
	return nil
}

// appendAtoms adds p's atoms to a list that lacks them, at any depth and innermost first.
func (p Poly) appendAtoms(list []*atom) []*atom {
	for _, s := range p.summands {
		for _, a := range s.monomial.atoms {
			if slices.Contains(list, a) {
				continue
			}
			for _, inner := range a.inner {
				if !slices.Contains(list, inner) {
					list = append(list, inner)
				}
			}
			list = append(list, a)
		}
	}
	return list
}

// isPlain reports whether p is linear in symbols.
func (p Poly) isPlain() bool {
	return !slices.ContainsFunc(p.summands, func(s summand) bool {
		return len(s.monomial.atoms) > 1 || s.monomial.atoms[0].operands != nil
	})
}

func (p Poly) mentions(a *atom) bool {
	return slices.ContainsFunc(p.summands, func(s summand) bool { return s.monomial.mentions(a) })
}

// weight is the number of coefficients and atoms that it takes to write p.
func (p Poly) weight() int {
	weight := 0
	if !p.constant.isZero() {
		weight++
	}
	for _, s := range p.summands {
		weight += 1 + len(s.monomial.atoms)
	}
	return weight
}

func (p Poly) hash() uint64 {
	hash := mix(1, p.constant.hash())
	for _, s := range p.summands {
		hash = mix(mix(hash, s.monomial.hash), s.coefficient.hash())
	}
	return hash
}

// cofactor is the greatest q for which the summands of q*k*m are among p's.
func (p Poly) cofactor(k number, m *monomial) Poly {
	var summands []summand
	whole := zero
	for _, s := range p.summands {
		switch rest := s.monomial.over(m); {
		case rest == nil || !k.divides(s.coefficient):
		case rest == unit:
			whole = s.coefficient.div(k)
		default:
			summands = append(summands, summand{s.coefficient.div(k), rest})
		}
	}
	return sorted(summands).plus(whole)
}
