package prove

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func normal(t *term.Term) *term.Term { return arith.Normalize(t).Term() }

func has(t *term.Term, wanted func(*term.Term) bool) (found bool) {
	t.Walk(func(sub *term.Term) { found = found || wanted(sub) })
	return found
}

func mentions(t *term.Term, wanted func(symbol int) bool) bool {
	return slices.ContainsFunc(t.Vars(), wanted)
}

func hasFloat(t *term.Term) bool {
	return has(t, func(sub *term.Term) bool { return sub.Is(term.OpFloat) })
}

// exceeds reports whether t has more than limit nodes as a tree, which is how Coq walks it.
func exceeds(t *term.Term, limit int) bool {
	var count func(*term.Term)
	count = func(t *term.Term) {
		if limit--; limit >= 0 && t.Kind == term.KindApply {
			for _, arg := range t.Args[:t.Op.Arity()] {
				count(arg)
			}
		}
	}
	count(t)
	return limit < 0
}

// wrapBits is the width to which t wraps its first operand, or zero if t is no wrap-around.
func wrapBits(t *term.Term) int {
	if !t.Is(term.OpMod) || !t.Args[1].IsConst() {
		return 0
	}
	modulus := t.Args[1].Value
	bits := modulus.BitLen() - 1
	if modulus.Sign() <= 0 || int(modulus.TrailingZeroBits()) != bits || !slices.Contains([]int{8, 16, 32, 64, 128}, bits) {
		return 0
	}
	return bits
}

// withoutBias cancels the constant that a signed wrap-around subtracts and adds again.
func withoutBias(t *term.Term) *term.Term {
	if t.Is(term.OpAdd) && t.Args[0].Is(term.OpSub) && t.Args[0].Args[1] == t.Args[1] {
		return t.Args[0].Args[0]
	}
	return t
}

// idealised is t as if wide integers never wrapped. It is a guess at t's value.
func idealised(t *term.Term) *term.Term {
	return t.Rewrite(func(sub *term.Term) *term.Term {
		if wrapBits(sub) >= 32 {
			return sub.Args[0]
		}
		return withoutBias(sub)
	})
}

// signedStep reads a large constant step as the negative one that wraps to it.
func signedStep(ty term.Type, step *term.Term) *term.Term {
	if ty == term.Integer || ty == term.Bool || !step.IsConst() || step.Value.Sign() < 0 || step.Value.BitLen() < ty.Bits() {
		return step
	}
	return term.Const(new(big.Int).Sub(step.Value, ty.Count()))
}

// conjuncts splits a condition into parts that each hold when it does.
func conjuncts(t *term.Term) []*term.Term {
	switch {
	case t.Is(term.OpAnd):
		return append(conjuncts(t.Args[0]), conjuncts(t.Args[1])...)
	case !t.Is(term.OpNot):
		return []*term.Term{t}
	}
	switch denied := t.Args[0]; {
	case denied.Is(term.OpNot):
		return conjuncts(denied.Args[0])
	case denied.Is(term.OpOr):
		return append(conjuncts(term.Not(denied.Args[0])), conjuncts(term.Not(denied.Args[1]))...)
	case denied.Is(term.OpLess):
		return []*term.Term{term.AtMost(denied.Args[1], denied.Args[0])}
	case denied.Is(term.OpAtMost):
		return []*term.Term{term.Less(denied.Args[1], denied.Args[0])}
	default:
		return []*term.Term{t}
	}
}

// alternatives lists the values that a term of nested conditionals can take.
func alternatives(t *term.Term) []*term.Term {
	if t.Is(term.OpIf) {
		return append(alternatives(t.Args[1]), alternatives(t.Args[2])...)
	}
	return []*term.Term{t}
}

func both(a, b *term.Term) *term.Term {
	switch {
	case a.IsTrue():
		return b
	case b.IsTrue():
		return a
	default:
		return term.And(a, b)
	}
}

func every[T any](all []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(all, func(item T) bool { return !holds(item) })
}

// instructions lists those of a kernel's instructions that have type T.
func instructions[T kernel.Instruction](k *kernel.Kernel) []T {
	var all []T
	for _, block := range k.Blocks {
		for _, statement := range block.Statements {
			if in, ok := statement.Instruction.(T); ok {
				all = append(all, in)
			}
		}
	}
	return all
}
