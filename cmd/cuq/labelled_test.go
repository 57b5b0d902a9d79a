package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/coqtest"
)

const labelledDir = "../../testdata/kernels"

var label = regexp.MustCompile(`(?m)^//! expect: (proved|refuted)(?: (\w+))?$`)

// reported is the part of the JSON report that scripts rely on.
type reported struct {
	Schema  int
	Kernels []struct {
		Name, Verdict string
		Assumptions   []string
		Properties    []struct {
			Name, Verdict, Theorem string
			UpTo                   []string `json:"up_to"`
			Witness                map[string]any
			Locations              []struct {
				File string
				Line int
			}
		}
	}
}

// Each kernel must get its label's verdict. One that open.txt lists may get none, but no other.
func TestLabelledKernels(t *testing.T) {
	t.Parallel()
	coqtest.Library(t)
	list, err := os.ReadFile(filepath.Join(labelledDir, "open.txt"))
	require.NoError(t, err)
	files, err := filepath.Glob(filepath.Join(labelledDir, "*", "*.rs"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for i, file := range files {
		name := filepath.Base(filepath.Dir(file)) + "/" + filepath.Base(file)
		if testing.Short() && strings.HasPrefix(name, "more_") && i%4 != 0 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source, err := os.ReadFile(file)
			require.NoError(t, err)
			expected := label.FindStringSubmatch(string(source))
			require.NotNil(t, expected, "the file has no label")

			isOpen, timeout := slices.Contains(strings.Split(string(list), "\n"), name), "10m"
			if isOpen {
				timeout = "5s"
			}
			verdict, verdicts := verifyLabelled(t, name, timeout)
			right := verdict == "proved"
			if expected[1] == "proved" {
				require.NotEqual(t, "refuted", verdict, "WRONG: %v", verdicts)
			} else {
				require.NotEqual(t, "proved", verdicts[expected[2]], "WRONG: %v", verdicts)
				right = verdicts[expected[2]] == "refuted"
			}
			assert.True(t, right || isOpen, "expected %s, got %v", expected[1:], verdicts)
		})
	}
}

// verifyLabelled returns the verdicts on a file's one kernel, having checked the report's form.
func verifyLabelled(t *testing.T, file, timeout string) (verdict string, verdicts map[string]string) {
	t.Helper()
	status, stdout, stderr := execute(t.Context(), labelledDir, nil, "cuq", "verify", file, "--format", "json", "--no-cache", "--timeout", timeout)
	var report reported
	require.NoError(t, json.Unmarshal([]byte(stdout), &report), stderr)
	require.Equal(t, 1, report.Schema)
	require.Len(t, report.Kernels, 1)
	k := report.Kernels[0]
	require.Equal(t, map[string]int{"proved": 0, "refuted": 1, "unknown": 3, "unsupported": 3}[k.Verdict], status, stderr)
	require.NotContains(t, stdout, "bug in cuq")

	verdicts = map[string]string{}
	var unproved []string
	for _, p := range k.Properties {
		if verdicts[p.Name] = p.Verdict; p.Verdict != "proved" {
			unproved = append(unproved, p.Name)
			assert.NotEmpty(t, p.Locations, p.Name)
		}
	}
	require.Len(t, verdicts, 4+strings.Count(stdout, `"name": "ensures"`))
	assert.Equal(t, k.Verdict == "proved", len(unproved) == 0)
	for _, p := range k.Properties {
		assert.Equal(t, p.Verdict == "proved" || p.Verdict == "refuted", p.Theorem != "", p.Name)
		assert.Equal(t, p.Verdict == "refuted", p.Witness != nil, p.Name)
		if p.Verdict == "proved" {
			assert.ElementsMatch(t, slices.DeleteFunc(slices.Clone(unproved), func(name string) bool { return name == "ensures" }), p.UpTo, p.Name)
		}
	}
	return k.Verdict, verdicts
}
