package byhand

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

var a, b = term.Var(kernel.FirstLocal), term.Input(kernel.FirstInput)

// spinning is a loop on a local `a`, with an input `b` and a buffer `x`.
func spinning() *kernel.Kernel {
	return &kernel.Kernel{
		Locals: []kernel.Local{{Type: term.U32, Name: "a"}}, Inputs: []kernel.Input{{Name: "b"}},
		Parameters: []kernel.Parameter{{Name: "x", Type: term.U32, Allocation: 1, Offset: term.Zero, Stride: 4}},
		Blocks:     []kernel.Block{{Terminator: kernel.Branch{Condition: a, Yes: 0, No: 1}}, {Terminator: kernel.Return{}}},
	}
}

func hintsOf(text string) (conditions []*term.Term, mistakes []Mistake) {
	k := spinning()
	mistakes = Sources{{Text: text}}.Invariants(k, "k.v")
	for _, hint := range k.Blocks[0].Invariants {
		conditions = append(conditions, hint.Condition)
	}
	return conditions, mistakes
}

func TestInvariantsHaveCoqsPrecedences(t *testing.T) {
	less, same := term.Less(a, b), term.Equal(a, b)
	for text, want := range map[string][]*term.Term{
		`True`:                        nil,
		`0 <= a < b /\ a <> 0x10`:     {term.AtMost(term.Zero, a), less, term.Not(term.Equal(a, term.Int(16)))},
		`a - b - 1 = a * b mod 010`:   {term.Equal(term.Sub(term.Sub(a, b), term.One), term.Mod(term.Mul(a, b), term.Int(10)))},
		`- a ^ 2 > 2 ^ b / a`:         {term.Less(term.Div(term.Pow2(b), a), term.Sub(term.Zero, term.Mul(a, a)))},
		`~ a < b \/ a = b -> b > a`:   {term.Implies(term.Or(term.Not(less), same), less)},
		`(Z.land a b + x a = b)%Z`:    {term.Equal(term.Add(term.BitAnd(a, b), term.Initial(1, term.U32, term.Add(term.Zero, term.Mul(a, term.Int(4))))), b)},
		`a (* not. "*)" this *) < b `: {less},
	} {
		got, mistakes := hintsOf("Definition invariant_1 (x : Z -> Z) (b a : Z) : Prop := " + text + ".\nLemma other : True.")
		assert.Empty(t, mistakes, text)
		assert.Equal(t, want, got, text)
	}
}

func TestAMistakeInAnInvariantHasItsLine(t *testing.T) {
	for text, want := range map[string]string{
		`invariant_2 := True`:                     "no loop 2; it has 1",
		`invariant_1 (c : Z) := True`:             "has no `c`; it has a, b, x, thread_x",
		`invariant_1 a := a = b`:                  "`b` is no integer among",
		`invariant_1 a x := x = a`:                "`x` is no integer among",
		`invariant_1 a := Z.gcd a a = a`:          "it applies `Z.gcd`",
		`invariant_1 a := a ^ a = a`:              "a power needs",
		`invariant_1 a := forall i, i < a`:        "from `forall i, i < a.` on",
		`invariant_1 (a : nat) := True`:           "from `nat",
		`invariant_1 a := a = 1 + (* open`:        "cannot read",
		`invariant_1 a := a = 2 ^ 99999999999999`: "a power needs",
		`invariant_1 a := a = (a ^ 16) ^ 16`:      "inside another",
	} {
		got, mistakes := hintsOf("(* Definition invariant_1 := False.\n*)\nDefinition " + text + ".")
		assert.Empty(t, got, text)
		require.Len(t, mistakes, 1, text)
		assert.Contains(t, mistakes[0].Message, want)
		assert.Equal(t, 3, mistakes[0].Span.Line)
	}
}

func TestAnInvariantOutlivesAVariableThatItDoesNotUse(t *testing.T) {
	got, mistakes := hintsOf("Definition invariant_1 (gone a b : Z) : Prop := a < b.")
	assert.Equal(t, []*term.Term{term.Less(a, b)}, got)
	require.Len(t, mistakes, 1)
	assert.True(t, mistakes[0].Harmless)
}

func TestStoredProofsFollowTheirGoals(t *testing.T) {
	lemma := func(number int, proof string) string {
		return fmt.Sprintf("Lemma goal_%d : goal_%[1]d_obligation.\nProof. %s.\n", number, proof)
	}
	const header = "From Kernels Require Import K_2.\n"
	first, second := lemma(1, "first. Qed"), lemma(2, "set (b := input L 8). second. Qed")
	stored := "From Kernels Require Import K.\n" + lemma(1, "automatic. Qed") + lemma(2, "first. Qed") + lemma(3, "Admitted") +
		lemma(4, "set (b := input L 9). second. Qed")
	compiles := func(s Sources) bool {
		return strings.TrimSpace(strings.NewReplacer(first, "", second, "").Replace(s.own().Text))+"\n" == header
	}
	conditional := &prove.ConditionalProof{OpenGoals: []prove.OpenGoal{{Wanted: term.One}, {Wanted: term.Less(term.Zero, b)}}}
	revised, changes := Sources{{Name: "k", Text: stored}}.Revise(spinning(), "K_2", conditional, compiles)
	assert.Equal(t, Sources{{Name: "k", Text: header + "\n\n" + first + "\n\n" + second}}, revised)
	assert.Equal(t, []string{
		"the kernel's module is K_2", "goal_1 is left out", "goal_2 proves what is now goal_1", "goal_3 is left out", "goal_4 proves what is now goal_2",
	}, changes)

	revised, _ = Sources{{Name: "k", Text: stored + "Broken."}}.Revise(spinning(), "K_2", conditional, compiles)
	assert.Nil(t, revised)
}

func FuzzInvariants(f *testing.F) {
	f.Add(`Definition invariant_1 (a b : Z) x : Prop := 0 <= a < b -> x (a mod 2) = Z.min a (b ^ 2).`)
	f.Fuzz(func(t *testing.T, text string) {
		_, mistakes := hintsOf(text)
		for _, mistake := range mistakes {
			assert.Positive(t, mistake.Span.Line)
		}
	})
}

func TestReadTakesOnlyWhatIsRequired(t *testing.T) {
	crate := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(crate, judge.ProofsDir), 0o755))
	for name, text := range map[string]string{
		"own":    "From Proofs Require Import First Second.\n(* Require Proofs.Unused. *)\nFrom Coq Require Unused.",
		"First":  "Require Proofs.Second Proofs.own.",
		"Second": "", "Unused": "",
	} {
		require.NoError(t, os.WriteFile(Path(crate, name), []byte(text), 0o644))
	}
	sources, err := Read(crate, "own")
	require.NoError(t, err)
	var names []string
	for _, file := range sources {
		names = append(names, file.Name)
	}
	assert.Equal(t, []string{"Second", "First", "own"}, names)

	sources, err = Read(crate, "absent")
	require.NoError(t, err)
	assert.Empty(t, sources)
}
