package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/coqtest"
)

const referencesDir = "../../testdata/references"

func TestAReferenceIsTheOnlyWayToItsDataDuringACall(t *testing.T) {
	t.Parallel()
	coqtest.Library(t)
	_, stdout, stderr := execute(t.Context(), referencesDir, nil, "cuq", "verify", "references.rs",
		"--property", "race,memory", "--format", "json", "--timeout", "10m")
	var report reported
	require.NoError(t, json.Unmarshal([]byte(stdout), &report), stderr)
	require.Len(t, report.Kernels, 21)
	broken := 0
	for _, k := range report.Kernels {
		race, memory := k.Properties[0].Verdict, k.Properties[1].Verdict
		switch {
		case k.Name == "racy":
			assert.Equal(t, []string{"refuted", "unknown"}, []string{race, memory})
		case k.Name == "guessed":
			assert.Equal(t, []string{"proved", "unknown"}, []string{race, memory})
		case strings.HasPrefix(k.Name, "bad_"):
			broken++
			assert.Equal(t, []string{"proved", "refuted"}, []string{race, memory}, k.Name)
		default:
			assert.Equal(t, "proved", k.Verdict, k.Name)
		}
	}
	assert.GreaterOrEqual(t, strings.Count(stdout, "pass a raw pointer"), broken)

	saved := filepath.Join(t.TempDir(), "report.json")
	require.NoError(t, os.WriteFile(saved, []byte(stdout), 0o644))
	status, stdout, stderr := execute(t.Context(), referencesDir, nil, "cuq", "trace", "references.rs", "--kernel", "bad_reverse_in_place", "--witness", saved)
	require.Equal(t, 0, status, stderr)
	assert.Contains(t, stderr, "the `&mut` argument `data`")
	assert.Contains(t, stdout, "store data[")
}

func TestABundleHoldsTheTheoremsAboutCalls(t *testing.T) {
	t.Parallel()
	coqtest.Library(t)
	bundle := t.TempDir()
	execute(t.Context(), referencesDir, nil, "cuq", "verify", "references.rs", "--kernel", "own_element", "--kernel", "bad_reverse_in_place",
		"--property", "memory", "--out", bundle, "--timeout", "10m")
	status, stdout, stderr := execute(t.Context(), bundle, nil, "cuq", "check", ".")
	require.Equal(t, 0, status, stderr)
	assert.Regexp(t, `own_element: .*memory proved`, stdout)
	assert.Regexp(t, `bad_reverse_in_place: .*memory refuted`, stdout)
}
