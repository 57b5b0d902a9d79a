package isa_test

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

// values gives the sources of a formula.
type values []int64

func (v values) Var(index int) *big.Int           { return big.NewInt(v[index-1]) }
func (values) Input(int) *big.Int                 { return nil }
func (values) InitialByte(int, *big.Int) (b byte) { return b }

func formula(t *testing.T, code string) *term.Term {
	t.Helper()
	template, err := ptx.ParseTemplate(code, nil)
	require.NoError(t, err)
	return isa.Formula(template.Instructions[0], []*term.Term{term.Var(1), term.Var(2), term.Var(3)})
}

func TestAFormulaComputesWhatItsInstructionDoes(t *testing.T) {
	for _, c := range []struct {
		code    string
		sources values
		want    int64
	}{
		{"add.u32 {0}, {1}, {2};", values{1<<32 - 1, 3}, 2},
		{"mad.wide.s32 {0}, {1}, {2}, {3};", values{1<<32 - 2, 3, 10}, 4},
		{"shr.s32 {0}, {1}, 1;", values{1<<32 - 8}, -4},
		{"cvt.u64.u16 {0}, {1};", values{0x12345}, 0x2345},
		{"bfe.u32 {0}, {1}, 4, 8;", values{0xabcd}, 0xbc},
		{"{{ .reg .pred p; setp.lt.s32 p, {1}, {2}; }}", values{1<<32 - 1, 0}, 1},
	} {
		assert.Equal(t, c.want, formula(t, c.code).Eval(c.sources).Int64(), c.code)
	}
}

func TestAFormulaLeavesOpenWhatPTXDoes(t *testing.T) {
	for _, code := range []string{"div.u32 {0}, {1}, {2};", "vabsdiff.u32.u32.u32 {0}, {1}, {2};"} {
		assert.Contains(t, formula(t, code).Vars(), isa.Open.Index, code)
	}
}
