package refute

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const longestPattern = 64

// estimate mirrors [estimate] in theories/Replay/Range.v, and must not be sharper. The evaluator has to use the launch.
func (s *subject) estimate(launch *kernel.Launch, known Ranges, t *term.Term) *Range {
	switch t.Kind {
	case term.KindVar:
		return known[t.Index]
	case term.KindConst, term.KindInput:
		return exactly(s.eval.Eval(t))
	case term.KindApply:
	}
	return s.estimateApply(launch, t.Op, s.estimate(launch, known, t.Args[0]), s.estimate(launch, known, t.Args[1]), s.estimate(launch, known, t.Args[2]))
}

func (s *subject) estimateApply(launch *kernel.Launch, op term.Op, a, b, c *Range) *Range {
	switch code := op.Code; {
	case a.only() != nil && b.only() != nil && c.only() != nil:
		return exactly(s.eval.Eval(term.Apply(op, term.Const(a.Least), term.Const(b.Least), term.Const(c.Least))))
	case code == term.OpInitial:
		return estimateCell(launch, op, a)
	case code == term.OpIf && a.is(true):
		return b
	case code == term.OpIf && a.is(false):
		return c
	case slices.Contains([]term.Code{term.OpLess, term.OpAtMost, term.OpEqual, term.OpNot, term.OpAnd, term.OpOr}, code):
		return cmp.Or(estimateTruth(code, a, b), between(zero, one, one))
	default:
		return estimateArithmetic(code, a, b)
	}
}

func estimateTruth(code term.Code, a, b *Range) *Range {
	switch code {
	case term.OpLess:
		return b.minus(a).atLeast(one)
	case term.OpAtMost:
		return b.minus(a).atLeast(zero)
	case term.OpEqual:
		return a.minus(b).negated()
	case term.OpNot:
		return a.negated()
	default:
		return connect(code == term.OpOr, a, b)
	}
}

func estimateArithmetic(code term.Code, a, b *Range) *Range {
	switch {
	case code == term.OpAdd:
		return a.plus(b)
	case code == term.OpSub:
		return a.minus(b)
	case code == term.OpMul && a.only() != nil:
		return b.scaled(a.only())
	case code == term.OpMul:
		return a.scaled(b.only())
	case code == term.OpDiv && a != nil && b.only() != nil && b.Least.Sign() > 0:
		return between(new(big.Int).Div(a.Least, b.Least), new(big.Int).Div(a.Most, b.Least), one)
	case code == term.OpMod:
		return a.looseRemainder(b)
	default:
		return nil
	}
}

// estimateCell relies on this: away from the patches, one period of offsets gives every value.
func estimateCell(launch *kernel.Launch, op term.Op, offsets *Range) *Range {
	if offsets == nil {
		return nil
	}
	var contents kernel.Contents
	if op.Allocation <= len(launch.Contents) {
		contents = launch.Contents[op.Allocation-1]
	}
	touched := interval.New(offsets.Least, plus(offsets.Most, int64(op.Type.Size())))
	isPatched := slices.ContainsFunc(contents.Patches, func(p kernel.Patch) bool {
		return !touched.Meet(interval.New(big.NewInt(p.Offset), big.NewInt(p.Offset+int64(len(p.Bytes))))).Empty()
	})
	period := int64(max(1, len(contents.Pattern)))
	if isPatched || period > longestPattern {
		return nil
	}
	plain := kernel.Launch{Contents: []kernel.Contents{{Pattern: contents.Pattern}}}
	values := make([]*big.Int, period)
	for step := range period {
		offset := sum(offsets.Least, product(big.NewInt(step), offsets.Stride))
		values[step] = plain.Initial(1, modulo(offset, big.NewInt(period)).Int64(), op.Type)
	}
	return between(interval.Spanning(values...).Low, interval.Spanning(values...).High, one)
}
