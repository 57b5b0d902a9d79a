package interp

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func edgeValues() []*big.Int {
	var values []*big.Int
	for _, exponent := range []uint{0, 2, 31, 32, 62, 63, 64, 127} {
		for delta := int64(-1); delta <= 1; delta++ {
			near := new(big.Int).Add(new(big.Int).Lsh(big.NewInt(1), exponent), big.NewInt(delta))
			values = append(values, near, new(big.Int).Neg(near))
		}
	}
	return append(values, big.NewInt(0x7fc00000), big.NewInt(0x7f800000), big.NewInt(0x3f800001))
}

func TestFormulasAgreeWithEval(t *testing.T) {
	a, b := term.Var(1), term.Var(2)
	terms := []*term.Term{term.Pow2(term.Rem(a, term.Int(200))), term.If(a, b, term.One), term.Initial(1, term.I16, term.Mod(a, term.Int(9)))}
	for code := term.OpAdd; code < term.OpIf; code++ {
		if code != term.OpPow2 {
			terms = append(terms, term.Apply(term.Op{Code: code}, a, b))
		}
	}
	for op := term.FAdd; op <= term.FConvert; op++ {
		terms = append(terms, term.Float(op, term.F32, a, b))
	}
	for ty := term.Bool; ty <= term.I128; ty++ {
		terms = append(terms, term.Wrap(ty, a))
	}
	e := NewEvaluator()
	e.Use(&kernel.Launch{Contents: []kernel.Contents{{Pattern: []byte{1, 200, 3}, Patches: []kernel.Patch{{Offset: 4, Bytes: []byte{255}}}}}})
	for _, x := range edgeValues() {
		for _, y := range edgeValues() {
			e.SetVar(1, x)
			e.SetVar(2, y)
			for _, each := range terms {
				require.Zero(t, each.Eval(&e.frame).Cmp(e.Eval(each)), "%s at %s, %s", each, x, y)
			}
		}
	}
}

func TestNumbersWrapAndPassThroughMemory(t *testing.T) {
	for ty := term.Bool; ty <= term.I128; ty++ {
		for _, x := range edgeValues() {
			require.Zero(t, ty.Wrap(x).Cmp(fromBig(x).wrap(ty).big()), "%s as %s", x, ty)
			bytes := fromBig(x).image(ty.Size())
			require.Zero(t, ty.Wrap(x).Cmp(bytes.number(ty).big()), "%s stored as %s", x, ty)
		}
	}
}

func TestAFusedSumIsRoundedOnce(t *testing.T) {
	single := func(x float64) *term.Term { return term.Const(term.F32.Encode(x)) }
	// The exact sum lies just below a tie between two singles, and as a double it is that tie.
	fused := term.Float(term.FFma, term.F32, term.Var(1), single(0x1p-24-0x1p-47), single(1+0x1p-23))
	e := NewEvaluator()
	e.SetVar(1, single(1+0x1p-23).Value)
	require.Equal(t, 1+0x1p-23, term.F32.Decode(e.Eval(fused)))
}
