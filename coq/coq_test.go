package coq_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/coq"
)

func TestShowBracketsOnlyArguments(t *testing.T) {
	inner := coq.App("f", coq.Int(-5), coq.App("g"))
	assert.Equal(t, "h (f (-5)%Z g) [f (-5)%Z g; None] (1%positive, 2%nat, Some true)",
		coq.Show(coq.App("h", inner, coq.List(inner, coq.None), coq.Pair(coq.Positive(1), coq.Nat(2), coq.Some(coq.Bool(true))))))
}

func TestFileDefinesEachNumeralOnceUnlessItIsPredefined(t *testing.T) {
	f := coq.File{Predefined: func(n coq.Number) bool { return n.Name() == "z0" }}
	f.Define("a", coq.Ident("t"), coq.App("C", coq.Int(0), coq.Int(-7), coq.Int(-7), coq.Nat(5000)))
	assert.Equal(t, `Definition zm7 : Z := (-7)%Z.
Definition n5000 : nat := (Z.to_nat 5000%Z).
Definition a : t := C z0 zm7 zm7 n5000.
`, f.String())
}

func TestNoTextEscapesItsComment(t *testing.T) {
	for _, text := range []string{"*) Axiom a : False. (*", "(*p)", "(*)", "**)", "((*", `say "`, "*", "(", "a\nb", "(\xff*"} {
		code, closed := coq.Uncomment(coq.Show(coq.Beside(coq.Ident("x"), text)))
		assert.True(t, closed, text)
		assert.Equal(t, "x", strings.TrimSpace(code), text)
	}
}

func TestUncommentFollowsNestingAndStrings(t *testing.T) {
	code, closed := coq.Uncomment("a(* (* *) \"*)\"\n*)b \"(*\" c")
	assert.Equal(t, "a \n b \"\" c", code)
	assert.True(t, closed)
	_, closed = coq.Uncomment("(* (* *)")
	assert.False(t, closed)
}

// doubling is two to a power, as a sum with that many leaves.
func doubling(depth int) coq.Term {
	if depth == 0 {
		return coq.Int(1)
	}
	return coq.Shared{Key: depth, Type: "Z", Build: func() coq.Term { return coq.App("Z.add", doubling(depth-1), doubling(depth-1)) }}
}

func TestCoqReadsSharedTermsAndLongListsAsTheyAreMeant(t *testing.T) {
	toolchain, err := coq.Find(t.Context())
	require.NoError(t, err)
	check := func(power int64) error {
		var f coq.File
		f.Command("Require Import BinInt BinNat List. Import ListNotations.")
		numbers := make([]int, 300)
		for i := range numbers {
			numbers[i] = i
		}
		f.Define("long", coq.App("list", coq.Ident("Z")), coq.ListOf(numbers, coq.Int[int]))
		f.Define("power", coq.Ident("Z"), doubling(20))
		f.Theorem("power_is", coq.App("eq", coq.Ident("power"), coq.Int(power)), "vm_compute", "reflexivity")
		f.Theorem("long_is", coq.App("eq", coq.Ident("long"), coq.App("map", coq.Ident("Z.of_nat"), coq.App("seq", coq.Nat(0), coq.Nat(300)))), "vm_compute", "reflexivity")
		assert.Less(t, len(f.String()), 20_000, "the sum is written out")
		_, err := toolchain.CompileText(t.Context(), t.TempDir(), "Test", f.String())
		return err
	}
	require.NoError(t, check(1<<20))
	var rejection *coq.Rejection
	require.ErrorAs(t, check(1<<20+1), &rejection)
	assert.Contains(t, rejection.Output, "Unable to unify")
}

func TestFindTellsAMissingCoqFromAnOldOne(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	t.Setenv(coq.Setting, "")
	var missing *coq.Missing
	_, err := coq.Find(t.Context())
	require.ErrorAs(t, err, &missing)
	assert.ErrorContains(t, err, coq.InstallHint)

	require.NoError(t, os.WriteFile(filepath.Join(dir, coq.Compiler), []byte("#!/bin/sh\necho 8.15.2 4.14.1\n"), 0o755))
	_, err = coq.Find(t.Context())
	assert.ErrorContains(t, err, "needs 8.16 or later")
	assert.NotErrorAs(t, err, &missing)
}
