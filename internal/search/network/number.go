package network

import (
	"math/big"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// number is an integer. Nearly all in a run are small, and those take no allocation.
type number struct {
	small int64
	// wide is a constant, for a number that is not small.
	wide *term.Term
}

// smallBits keeps the product of two small numbers within an int64.
const smallBits = 31

func whole(n int64) number {
	if n > -1<<smallBits && n < 1<<smallBits {
		return number{small: n}
	}
	return number{wide: term.Int(n)}
}

func numberOf(constant *term.Term) number {
	if constant.Value.BitLen() <= smallBits {
		return number{small: constant.Value.Int64()}
	}
	return number{wide: constant}
}

func truth(holds bool) number {
	if holds {
		return number{small: 1}
	}
	return number{}
}

func (n number) term() *term.Term {
	if n.wide != nil {
		return n.wide
	}
	return term.Int(n.small)
}

func (n number) big() *big.Int { return n.term().Value }

func (n number) isZero() bool { return n == number{} }

func floor(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// compute fails only for a power too large to write down.
func compute(op term.Op, a, b number) (_ number, ok bool) {
	if x, y := a.small, b.small; a.wide == nil && b.wide == nil {
		switch code := op.Code; {
		case code == term.OpAdd:
			return whole(x + y), true
		case code == term.OpSub:
			return whole(x - y), true
		case code == term.OpMul:
			return whole(x * y), true
		case code == term.OpDiv && y > 0:
			return whole(floor(x, y)), true
		case code == term.OpMod && y > 0:
			return whole(x - y*floor(x, y)), true
		case code == term.OpLess, code == term.OpAtMost, code == term.OpEqual:
			return truth(x < y && code != term.OpEqual || x == y && code != term.OpLess), true
		case code == term.OpNot:
			return truth(x == 0), true
		}
	}
	result := term.Apply(op, []*term.Term{a.term(), b.term()}[:op.Arity()]...)
	if !result.IsConst() {
		return number{}, false
	}
	return numberOf(result), true
}

func (n number) with(code term.Code, other number) number {
	result, _ := compute(term.Op{Code: code}, n, other)
	return result
}

func (n number) wrapped(ty term.Type) number {
	if ty == term.Integer || n.wide == nil && n.small >= 0 && ty.Bits() > smallBits {
		return n
	}
	return numberOf(term.Const(ty.Wrap(n.big())))
}
