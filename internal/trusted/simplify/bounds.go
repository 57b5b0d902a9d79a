package simplify

import (
	"math/big"

	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

var one = big.NewInt(1)

// declared is the range that a variable or an input has everywhere.
func declared(k *kernel.Kernel, leaf *term.Term) interval.Interval {
	switch {
	case leaf.Kind == term.KindVar && leaf.Index < kernel.FirstLocal:
		return interval.Between(0, kernel.Largest[leaf.Index-kernel.ThreadX+kernel.BlockDimX]-1)
	case leaf.Kind == term.KindVar:
		return interval.Of(k.Type(leaf.Index))
	case leaf.Index < kernel.DynamicShared:
		return interval.Between(1, kernel.Largest[leaf.Index])
	case leaf.Index == kernel.DynamicShared:
		return interval.Interval{Low: new(big.Int)}
	default:
		return interval.Of(k.Inputs[leaf.Index-kernel.FirstInput].Type)
	}
}

// bounds returns an interval that holds every value of t.
func (f *Facts) bounds(t *term.Term) interval.Interval {
	switch {
	case t.IsConst():
		return interval.New(t.Value, t.Value)
	case t.Kind != term.KindApply:
		return declared(f.kernel, t).Meet(f.ranges[t])
	case isCondition(t):
		return interval.Between(0, 1)
	case t.Is(term.OpIf):
		return f.bounds(t.Args[1]).Hull(f.bounds(t.Args[2]))
	case t.Is(term.OpTable):
		return interval.Spanning(t.Op.Table.Entries...).Hull(interval.Between(0, 0))
	default:
		return resultBounds(t.Op.Code, f.bounds(t.Args[0]), f.bounds(t.Args[1]))
	}
}

func resultBounds(code term.Code, a, b interval.Interval) interval.Interval {
	zero := new(big.Int)
	switch {
	case code == term.OpAdd:
		return a.Add(b)
	case code == term.OpSub:
		return a.Sub(b)
	case code == term.OpMul:
		return a.Mul(b)
	case code == term.OpDiv && a.Natural() && a.Bounded() && b.Positive() && b.Bounded():
		return interval.New(new(big.Int).Div(a.Low, b.High), new(big.Int).Div(a.High, b.Low))
	case code == term.OpDiv && a.Natural() && a.Bounded() && b.Positive():
		return interval.New(zero, new(big.Int).Div(a.High, b.Low))
	case code == term.OpMod && b.Positive():
		return interval.New(zero, b.Shift(-1).High)
	case code == term.OpPow2 && a.Natural():
		return interval.Interval{Low: one}
	default:
		return interval.Interval{}
	}
}

// isCondition reports whether t's operator gives only zero and one.
func isCondition(t *term.Term) bool {
	if t.Is(term.OpFloat) {
		return t.Op.Float == term.FLess || t.Op.Float == term.FAtMost || t.Op.Float == term.FEqual
	}
	return t.Is(term.OpLess) || t.Is(term.OpAtMost) || t.Is(term.OpEqual) ||
		t.Is(term.OpNot) || t.Is(term.OpAnd) || t.Is(term.OpOr)
}

// Bounds returns an interval that holds every value of t, wherever k evaluates it.
func Bounds(k *kernel.Kernel, t *term.Term) interval.Interval { return (&Facts{kernel: k}).bounds(t) }
