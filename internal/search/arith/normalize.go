package arith

import "github.com/cuq-verifier/cuq/internal/trusted/term"

const (
	// heaviestProduct limits the product of two factors' weights. Beyond it they are not multiplied out.
	heaviestProduct = 2000
	// largestExponent is the last one for which a power of two is computed.
	largestExponent  = 1024
	longestExpansion = 24
)

var normalForms memo[*term.Term, Poly]

// Normalize multiplies t out, in the operands of its atoms too. It also computes operators on
// constants, and takes multiples of a constant divisor out of a quotient or remainder.
func Normalize(t *term.Term) Poly {
	if t.IsConst() {
		return constant(fromBig(t.Value))
	}
	return normalForms.get(t, func() Poly {
		if t.Kind != term.KindApply {
			return atomOf(t, nil).poly()
		}
		return apply(t.Op, normalOperands(t)...)
	})
}

func normalOperands(t *term.Term) (operands []Poly) {
	for i := 0; t.Kind == term.KindApply && i < t.Op.Arity(); i++ {
		operands = append(operands, Normalize(t.Args[i]))
	}
	return operands
}

// Expand is for text that people read: it leaves atoms as they are written, and takes a product
// of more than [longestExpansion] monomials for one.
func Expand(t *term.Term) Poly {
	switch {
	case t.IsConst():
		return Normalize(t)
	case t.Is(term.OpAdd), t.Is(term.OpSub):
		return apply(t.Op, Expand(t.Args[0]), Expand(t.Args[1]))
	case t.Is(term.OpMul):
		if a, b := Expand(t.Args[0]), Expand(t.Args[1]); a.Len()*b.Len() <= longestExpansion {
			return a.Mul(b)
		}
	}
	return atomOf(t, normalOperands(t)).poly()
}

// apply mirrors [combine] in theories/Checker/ArithPolynomial.v.
func apply(op term.Op, operands ...Poly) Poly {
	a := operands[0]
	switch op.Code {
	case term.OpAdd:
		return a.Add(operands[1])
	case term.OpSub:
		return a.Sub(operands[1])
	case term.OpMul:
		if a.weight()*operands[1].weight() <= heaviestProduct {
			return a.Mul(operands[1])
		}
	case term.OpDiv, term.OpMod:
		if divisor := operands[1]; divisor.IsConstant() && divisor.constant.sign() > 0 {
			high, low := a.splitMultiples(divisor.constant)
			if op.Code == term.OpMod {
				return opaque(op, low, divisor)
			}
			return high.Add(opaque(op, low, divisor))
		}
	case term.OpIf:
		if a.IsConstant() && a.constant.isZero() {
			return operands[2]
		} else if a.IsConstant() {
			return operands[1]
		}
	case term.OpPow2:
		if a.IsConstant() && integer(largestExponent).less(a.constant) {
			// Adding zero to an unknown keeps the power from being computed.
			return atomOf(term.Pow2(term.Add(term.Mul(term.Zero, term.Var(1)), a.Term())), operands).poly()
		}
	default:
	}
	return opaque(op, operands...)
}

// opaque is an atom, unless constant folding leaves a number.
func opaque(op term.Op, operands ...Poly) Poly {
	terms := make([]*term.Term, len(operands))
	for i, operand := range operands {
		terms[i] = operand.Term()
	}
	t := term.Apply(op, terms...)
	if t.IsConst() {
		return Normalize(t)
	}
	return atomOf(t, operands).poly()
}
