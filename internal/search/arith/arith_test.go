package arith_test

import (
	"context"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// verdicts collects what Coq's checker must say of some certificates.
type verdicts struct {
	file  *coq.File
	count int
}

func newVerdicts() *verdicts { return &verdicts{file: emit.NewFile("Arith")} }

func (v *verdicts) expect(accepted bool, p problem, proof *arith.Proof) {
	v.count++
	name := coq.Ident(fmt.Sprint("verdict", v.count))
	used := coq.ListOf(proof.Uses, func(i int) coq.Term { return emit.Term(p.hypotheses[i]) })
	v.file.Define(name, coq.Ident("bool"), coq.App("proves", used, emit.Term(p.goal), proof.Certificate.Coq(emit.Term)))
	v.file.Command(fmt.Sprintf(`Goal %s = %t. vm_compute. reflexivity || fail "%s". Qed.`, name, accepted, p.text))
}

func (v *verdicts) check(t *testing.T) { coqtest.Accepts(t, v.file.String()) }

func TestTrueGoalsGetCertificatesThatCoqAccepts(t *testing.T) {
	verdicts := newVerdicts()
	for _, p := range readProblems(t, "testdata/true.txt") {
		start := time.Now()
		proof := arith.Prove(t.Context(), p.hypotheses, p.goal, p.effort)
		if assert.True(t, proof != nil, p.text) {
			t.Logf("%7d us %6d nodes  %s", time.Since(start).Microseconds(), proof.Certificate.Size(), p.text)
			verdicts.expect(true, p, proof)
		}
		assert.True(t, p.effort == arith.Full || arith.Prove(t.Context(), p.hypotheses, p.goal, arith.Full) != nil, "at full effort: "+p.text)
	}
	verdicts.check(t)
}

func TestFalseGoalsGetNoProof(t *testing.T) {
	for _, p := range readProblems(t, "testdata/false.txt") {
		start := time.Now()
		assert.Nil(t, arith.Prove(t.Context(), p.hypotheses, p.goal, p.effort), p.text)
		t.Logf("%7d us  %s", time.Since(start).Microseconds(), p.text)
	}
}

func TestCoqRejectsACertificateForAFalseGoal(t *testing.T) {
	verdicts := newVerdicts()
	for provable, altered := range map[string]string{
		"full: x < y; y < z |- x + 1 < z":                   "full: x < y; y < z |- x + 2 < z",
		"full: x == 1 || x == 3 |- x % 2 == 1":              "full: x == 1 || x == 2 |- x % 2 == 1",
		"full: below(r, m); below(c, n) |- r*n + c < m*n":   "full: below(r, m); below(c, n + 1) |- r*n + c < m*n",
		"full: below(c, n) |- (a*n + c) / n == a":           "full: below(c, n + 1) |- (a*n + c) / n == a",
		"full: below(t, 256); below(j, 256) |- t ^ j < 256": "full: below(t, 256); below(j, 257) |- t ^ j < 256",
		"full: x < 3 |- x < 3":                              "full: x < 3 |- x < 2",
	} {
		p := parseProblem(t, provable)
		proof := arith.Prove(t.Context(), p.hypotheses, p.goal, p.effort)
		require.NotNil(t, proof, provable)
		verdicts.expect(true, p, proof)
		verdicts.expect(false, parseProblem(t, altered), proof)
	}
	verdicts.check(t)
}

func TestProofListsOnlyTheHypothesesThatItUses(t *testing.T) {
	p := parseProblem(t, "quick: a < b; x < y; y < 9 || a < 0; y < z; 0 <= x |- x < z")
	assert.Equal(t, []int{1, 3}, arith.Prove(t.Context(), p.hypotheses, p.goal, p.effort).Uses)
}

func TestCancelledSearchFindsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	p := parseProblem(t, "full: below(c, n) |- (a*n + c) / n == a")
	assert.Nil(t, arith.Prove(ctx, p.hypotheses, p.goal, p.effort))
}

const randomSymbols = 3

type generator struct{ *rand.Rand }

func (g generator) number(depth int) *term.Term {
	if depth == 0 || g.IntN(4) == 0 {
		if g.IntN(3) == 0 {
			return term.Int(g.Int64N(11) - 2)
		}
		return term.Var(1 + g.IntN(randomSymbols))
	}
	a, b := g.number(depth-1), g.number(depth-1)
	switch code := term.Code(g.IntN(int(term.OpFloat) + 6)); {
	case code > term.OpInitial:
		return term.Apply(term.Op{Code: code % 5}, a, b)
	case code == term.OpInitial:
		return term.Initial(1, term.U8, a)
	case code == term.OpTable:
		return term.Lookup([]*big.Int{big.NewInt(3), big.NewInt(1), big.NewInt(4)}, a)
	case code == term.OpPow2:
		return term.Pow2(g.number(0))
	default:
		op := term.Op{Code: code}
		return term.Apply(op, []*term.Term{a, b, g.number(0)}[:op.Arity()]...)
	}
}

func (g generator) condition(depth int) *term.Term {
	if depth > 0 && g.IntN(3) == 0 {
		return term.Apply(term.Op{Code: term.OpAnd + term.Code(g.IntN(2))}, term.Not(g.condition(depth-1)), g.condition(depth-1))
	}
	return term.Apply(term.Op{Code: term.OpLess + term.Code(g.IntN(3))}, g.number(2), g.number(2))
}

type point [randomSymbols]int64

func (p point) Var(index int) *big.Int { return big.NewInt(p[index-1]) }

func (point) Input(int) *big.Int { return new(big.Int) }

func (point) InitialByte(_ int, offset *big.Int) byte { return byte(offset.Int64() * 7 % 5) }

func TestRandomGoalsAreProvedOnlyIfTrue(t *testing.T) {
	const least, count = -2, 8
	g := generator{rand.New(rand.NewPCG(1, 2))}
	verdicts := newVerdicts()
	for range 1500 {
		p := problem{goal: g.condition(2), hypotheses: []*term.Term{g.condition(1), g.condition(1)}}
		for i := range randomSymbols {
			p.hypotheses = append(p.hypotheses, term.Within(term.Int(least*g.Int64N(2)), term.Var(i+1), term.Int(least+count)))
		}
		p.text = fmt.Sprint(p.hypotheses, " |- ", p.goal)
		proof := arith.Prove(t.Context(), p.hypotheses, p.goal, arith.Normal)
		if proof == nil {
			continue
		}
		for i := range int64(count * count * count) {
			at := point{least + i%count, least + i/count%count, least + i/count/count}
			fails := func(i int) bool { return p.hypotheses[i].Eval(at).Sign() == 0 }
			if !slices.ContainsFunc(proof.Uses, fails) && p.goal.Eval(at).Sign() == 0 {
				require.Fail(t, "a false goal was proved", "%s at %v", p.text, at)
			}
		}
		verdicts.expect(true, p, proof)
	}
	assert.Greater(t, verdicts.count, 400)
	verdicts.check(t)
}
