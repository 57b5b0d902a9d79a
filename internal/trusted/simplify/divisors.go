package simplify

import (
	"math/big"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func gcd(a, b *big.Int) *big.Int { return new(big.Int).GCD(nil, nil, a, b) }

// Factor returns a number that divides t, if each local in scales is a multiple of its scale.
// It is zero only if t is.
func Factor(t *term.Term, scales map[int]*big.Int) *big.Int {
	switch {
	case t.IsConst():
		return new(big.Int).Abs(t.Value)
	case t.Kind == term.KindVar && scales[t.Index] != nil:
		return scales[t.Index]
	case t.Is(term.OpAdd), t.Is(term.OpSub):
		return gcd(Factor(t.Args[0], scales), Factor(t.Args[1], scales))
	case t.Is(term.OpIf):
		return gcd(Factor(t.Args[1], scales), Factor(t.Args[2], scales))
	case t.Is(term.OpMul):
		return new(big.Int).Mul(Factor(t.Args[0], scales), Factor(t.Args[1], scales))
	default:
		return one
	}
}

// residue returns a number that t equals modulo a positive modulus, or nil if it finds none.
func residue(t *term.Term, modulus *big.Int) *big.Int {
	a, b := t.Args[0], t.Args[1]
	switch {
	case t.IsConst():
		return t.Value
	case new(big.Int).Mod(Factor(t, nil), modulus).Sign() == 0:
		return new(big.Int)
	case t.Is(term.OpAdd), t.Is(term.OpSub):
		if x, y := residue(a, modulus), residue(b, modulus); x != nil && y != nil {
			return term.Apply(t.Op, term.Const(x), term.Const(y)).Value
		}
	case t.Is(term.OpMul) && a.IsConst():
		if rest := residue(b, new(big.Int).Div(modulus, gcd(a.Value, modulus))); rest != nil {
			return new(big.Int).Mul(a.Value, rest)
		}
	}
	return nil
}

// divide returns t / divisor, for a positive divisor of t's [Factor].
func (f *Facts) divide(t *term.Term, divisor *big.Int) *term.Term {
	a, b, c := t.Args[0], t.Args[1], t.Args[2]
	switch {
	case divisor.Cmp(one) == 0:
		return t
	case t.Is(term.OpAdd), t.Is(term.OpSub):
		return f.reduce(term.Apply(t.Op, f.divide(a, divisor), f.divide(b, divisor)))
	case t.Is(term.OpIf):
		return term.If(a, f.divide(b, divisor), f.divide(c, divisor))
	case t.Is(term.OpMul) && Factor(t, nil).Sign() == 0:
		return term.Zero
	case t.Is(term.OpMul):
		share := gcd(Factor(a, nil), divisor)
		return f.reduce(term.Mul(f.divide(a, share), f.divide(b, new(big.Int).Div(divisor, share))))
	default:
		return term.Div(t, term.Const(divisor))
	}
}
