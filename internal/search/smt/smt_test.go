package smt_test

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/search/smt"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const z3 = smt.Solver("z3")

var x, y = term.Var(1), term.Input(1)

func TestOperatorsMeanWhatTermsDo(t *testing.T) {
	t.Parallel()
	operators := []func(a, b *term.Term) *term.Term{
		term.Add, term.Sub, term.Mul, term.Div, term.Mod, term.Quot, term.Rem, term.Less, term.AtMost, term.Equal, term.And, term.Or,
		func(a, b *term.Term) *term.Term { return term.If(b, term.Not(a), term.Pow2(a)) },
		func(_, b *term.Term) *term.Term { return term.Lookup([]*big.Int{big.NewInt(-4), big.NewInt(9)}, b) },
	}
	for _, pair := range [][2]int64{{7, 2}, {-7, 2}, {7, -2}, {-7, -2}, {7, 0}, {0, 1}} {
		a, b := term.Int(pair[0]), term.Int(pair[1])
		var wanted []*term.Term
		for _, operator := range operators {
			wanted = append(wanted, operator(x, y))
		}
		model, err := z3.Solve(t.Context(), []*term.Term{term.Equal(x, a), term.Equal(y, b)}, wanted)
		require.NoError(t, err)
		for i, operator := range operators {
			assert.Equal(t, operator(a, b).Value.String(), model[wanted[i]].String(), "%v at %v", wanted[i], pair)
		}
	}
}

func TestAModelSaysWhatMemoryHoldsWhere(t *testing.T) {
	t.Parallel()
	offset := term.Mul(term.Int(4), x)
	cell := term.Initial(1, term.I8, offset)
	model, err := z3.Solve(t.Context(), []*term.Term{term.Equal(x, term.Int(3)), term.Less(cell, term.Int(-127))}, nil)
	require.NoError(t, err)
	assert.EqualValues(t, 12, model[offset].Int64())
	assert.EqualValues(t, -128, model[cell].Int64())
}

func TestNoModel(t *testing.T) {
	t.Parallel()
	_, err := z3.Solve(t.Context(), []*term.Term{term.Less(x, y), term.Less(y, x)}, nil)
	require.ErrorIs(t, err, smt.ErrUnsatisfiable)
	_, err = smt.Solver("false").Solve(t.Context(), []*term.Term{term.Less(x, y)}, nil)
	require.ErrorIs(t, err, smt.ErrUndecided)
}
