package arith

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Compile turns a term over the variables 1, 2, ... into a function of their values, for callers that try many.
// The function fails if the result is no int64. The term mentions no input, no memory and no float.
func Compile(t *term.Term) func(values []int64) (int64, bool) {
	f := compile(t)
	return func(values []int64) (int64, bool) {
		result := f(values)
		return result.small, result.large == nil
	}
}

func compile(t *term.Term) func([]int64) number {
	switch t.Kind {
	case term.KindConst:
		n := fromBig(t.Value)
		return func([]int64) number { return n }
	case term.KindVar, term.KindInput:
		return func(values []int64) number { return number{small: values[t.Index-1]} }
	case term.KindApply:
	}
	a, b, c := compile(t.Args[0]), compile(t.Args[1]), compile(t.Args[2])
	switch {
	case t.Is(term.OpAdd):
		return func(values []int64) number { return a(values).add(b(values)) }
	case t.Is(term.OpSub):
		return func(values []int64) number { return a(values).sub(b(values)) }
	case slices.ContainsFunc([]term.Code{term.OpIf, term.OpAnd}, t.Is):
		return func(values []int64) number {
			if a(values).isZero() {
				return c(values)
			} else if t.Op.Code == term.OpIf {
				return b(values)
			}
			return truth(!b(values).isZero())
		}
	default:
		return func(values []int64) number { return compute(t.Op, [3]number{a(values), b(values)}) }
	}
}
