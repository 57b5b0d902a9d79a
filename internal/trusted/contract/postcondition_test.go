package contract_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func postcondition(t *testing.T, text string) kernel.Postcondition {
	t.Helper()
	translation, err := translate(newLaunch(), "ensures "+text)
	require.NoError(t, err)
	require.Len(t, translation.Ensures, 1)
	return translation.Ensures[0]
}

func TestOnlyOldReadsTheLaunch(t *testing.T) {
	p := postcondition(t, "forall i in 0..n: x[old(x[i])] == old(x[i])")
	final, initial := p.Equation.Actual, p.Equation.Expected
	assert.Positive(t, initial.Op.Allocation)
	assert.Equal(t, -initial.Op.Allocation, final.Op.Allocation)
	assert.Equal(t, term.Equal(final, initial), p.Claim.Value)
	assert.Contains(t, final.Args[0].String(), initial.String())

	_, err := translate(newLaunch(), "ensures old(x)[0] == 1")
	assert.ErrorContains(t, err, "write `old` around the element")
}

func TestASumWrapsEarlyOnlyWhereThatChangesNothing(t *testing.T) {
	for text, ty := range map[string]term.Type{
		"sum(i in 0..n: x[i])":                       term.Integer,
		"sum(i in 0..n: x[i]) as u32":                term.U32,
		"(1 - sum(i in 0..n: x[i])) as u8":           term.U8,
		"(sum(i in 0..n: x[i]) / 2) as u32":          term.Integer,
		"min(sum(i in 0..n: x[i]), 9) as u32":        term.Integer,
		"(sum(i in 0..n: x[i]) as u32 + 1) as u8":    term.U32,
		"(sum(i in 0..n: x[i]) as u8 + 1000) as u32": term.U8,
	} {
		assert.Equal(t, ty, postcondition(t, "x[0] == "+text).Claim.Folds[0].Type, text)
	}
}
