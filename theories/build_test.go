package theories

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/cache"
)

func TestOwnBuildIgnoresAForgedLibraryAndDamageIsMended(t *testing.T) {
	t.Setenv("CUQ_CACHE", t.TempDir())
	const useSafe = "From Cuq Require Import Safe.\nTheorem anything : safe. Proof. exact I. Qed.\n"
	sources := map[string]string{"Safe.v": "Definition safe := False.\n"}
	honest, err := build(t.Context(), sources, "", nil)
	require.NoError(t, err)
	own, err := buildOwn(t.Context(), sources, nil)
	require.NoError(t, err)
	assert.Equal(t, honest.Dir, own.Dir, "a library compiled here is not compiled again")

	// Whoever prepares a cache can make its checksums fit.
	lax, err := build(t.Context(), map[string]string{"Safe.v": "Definition safe := True.\n"}, "", nil)
	require.NoError(t, err)
	forged, err := os.ReadFile(filepath.Join(lax.Dir, "Safe.vo"))
	require.NoError(t, err)
	reseal, err := cache.Lock(t.Context(), honest.Dir)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(honest.Dir, "Safe.vo"), forged, 0o644))
	reseal()

	restored, err := build(t.Context(), sources, "", nil)
	require.NoError(t, err)
	_, err = restored.Check(t.Context(), "Use", useSafe)
	require.NoError(t, err, "verify trusts the cache")
	own, err = buildOwn(t.Context(), sources, nil)
	require.NoError(t, err)
	_, err = own.Check(t.Context(), "Use", useSafe)
	assert.ErrorContains(t, err, `"safe"`)

	require.NoError(t, os.Truncate(filepath.Join(honest.Dir, "Safe.vo"), 9))
	mended, err := build(t.Context(), sources, "", nil)
	require.NoError(t, err)
	_, err = mended.Check(t.Context(), "Use", useSafe)
	assert.ErrorContains(t, err, `"safe"`)
}

func TestABuildRefusesAnAxiomAndACycle(t *testing.T) {
	t.Setenv("CUQ_CACHE", t.TempDir())
	_, err := build(t.Context(), Copy{auditFile: "Axiom anything : False.\n" + coq.Audit([]string{"anything"})}, "", nil)
	assert.ErrorContains(t, err, "rest on assumptions")
	_, err = build(t.Context(), Copy{"A.v": "From Cuq Require B.\n", "B.v": "From Cuq Require A.\n"}, "", nil)
	assert.ErrorContains(t, err, "require each other")
}

func TestAChangeRecompilesOnlyWhatItReaches(t *testing.T) {
	t.Setenv("CUQ_CACHE", t.TempDir())
	sources := Copy{"A.v": "Definition a := 1.\n", "B.v": "From Cuq Require A.\n", "C.v": "From Cuq Require B.\n", "D.v": "Definition d := 1.\n"}
	before, err := build(t.Context(), sources, "", nil)
	require.NoError(t, err)
	sources["B.v"] += "Definition b := 2.\n"
	sources["Leaf.v"] = "From Cuq Require D.\n"
	after, err := build(t.Context(), sources, "", nil)
	require.NoError(t, err)
	for file, reused := range map[string]bool{"A.vo": true, "B.vo": false, "C.vo": false, "D.vo": true} {
		old, err := os.Stat(filepath.Join(before.Dir, file))
		require.NoError(t, err)
		now, err := os.Stat(filepath.Join(after.Dir, file))
		require.NoError(t, err)
		assert.Equal(t, reused, os.SameFile(old, now), file)
	}
	assert.True(t, isSigned(after.key, after.Dir), "cuq check can use it")
}
