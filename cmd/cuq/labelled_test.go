package main

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/lowertest"
)

const labelledDir = "../../testdata/kernels"

var (
	label     = regexp.MustCompile(`(?m)^//! expect: (proved|refuted|rejected)(?: (\w+))?$`)
	archLabel = regexp.MustCompile(`(?m)^//! arch: (\w+)$`)
	// safety lists the properties whose proofs hold up to each other's faults.
	safety = []string{"race", "barrier", "memory", "panic"}
)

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
// If a property follows its name there, that alone may stay open.
func TestLabelledKernels(t *testing.T) {
	t.Parallel()
	coqtest.Library(t)
	list, err := os.ReadFile(filepath.Join(labelledDir, "open.txt"))
	require.NoError(t, err)
	files, err := filepath.Glob(filepath.Join(labelledDir, "*", "*.[rc][su]"))
	require.NoError(t, err)
	compiler, err := nvcc()
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		name := filepath.Base(filepath.Dir(file)) + "/" + filepath.Base(file)
		if !lowertest.IsSampled(name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source, err := os.ReadFile(file)
			require.NoError(t, err)
			expected := label.FindStringSubmatch(string(source))
			require.NotNil(t, expected, "the file has no label")

			open := strings.Split(string(list), "\n")
			isOpen, timeout := slices.Contains(open, name), "10m"
			if isOpen {
				timeout = "5s"
			}
			arguments := []string{"verify", name, "--format", "json", "--no-cache", "--timeout", timeout}
			if arch := archLabel.FindStringSubmatch(string(source)); arch != nil {
				arguments = append(arguments, "--arch", arch[1])
			}
			status, stdout, stderr := execute(t.Context(), labelledDir, []string{"CUQ_NVCC=" + compiler}, "cuq", arguments...)
			require.NotContains(t, stdout+stderr, "bug in cuq")
			if expected[1] == "rejected" && status == 2 {
				assert.Regexp(t, regexp.QuoteMeta(filepath.Base(file))+`:\d+`, stdout+stderr, "the error names no line")
				return
			}
			verdicts := verdictsOf(t, status, stdout, stderr)
			maps.DeleteFunc(verdicts, func(property, verdict string) bool {
				return verdict == "unknown" && slices.Contains(open, name+" "+property)
			})
			right, wrong := meets(expected[1], expected[2], verdicts)
			require.False(t, wrong, "WRONG: %v", verdicts)
			assert.True(t, right || isOpen, "expected %s, got %v", expected[1:], verdicts)
		})
	}
}

// meets compares verdicts with a label and the property that it names, if any. They may be neither right nor wrong.
func meets(label, named string, verdicts map[string]string) (right, wrong bool) {
	var all, needed []string
	for name, verdict := range verdicts {
		if all = append(all, verdict); name == named || name == "ensures" || name == "termination" || slices.Contains(safety, name) {
			needed = append(needed, verdict)
		}
	}
	isUnproved := func(verdict string) bool { return verdict != "proved" }
	passes := !slices.ContainsFunc(all, isUnproved)
	switch {
	case label == "proved":
		return !slices.ContainsFunc(needed, isUnproved) && (named == "" || verdicts[named] != ""), slices.Contains(needed, "refuted")
	case label == "rejected":
		return !passes, passes
	case named == "":
		return slices.Contains(all, "refuted"), passes
	default:
		return verdicts[named] == "refuted", passes || verdicts[named] == "proved"
	}
}

// verdictsOf returns the verdicts on a run's one kernel, having checked the report's form.
func verdictsOf(t *testing.T, status int, stdout, stderr string) map[string]string {
	t.Helper()
	var report reported
	require.NoError(t, json.Unmarshal([]byte(stdout), &report), stderr)
	require.Equal(t, 1, report.Schema)
	require.Len(t, report.Kernels, 1)
	k := report.Kernels[0]
	require.Equal(t, map[string]int{"proved": 0, "refuted": 1, "unknown": 3, "unsupported": 3}[k.Verdict], status, stderr)

	verdicts := map[string]string{}
	var unproved []string
	for _, p := range k.Properties {
		if verdicts[p.Name] = p.Verdict; p.Verdict != "proved" {
			unproved = append(unproved, p.Name)
			assert.NotEmpty(t, p.Locations, p.Name)
		}
	}
	require.Subset(t, verdicts, safety)
	if !slices.ContainsFunc(k.Assumptions, func(text string) bool { return strings.HasPrefix(text, "allow non_termination") }) {
		require.Contains(t, verdicts, "termination")
	}
	assert.Equal(t, k.Verdict == "proved", len(unproved) == 0)
	faults := slices.DeleteFunc(unproved, func(name string) bool { return !slices.Contains(safety, name) })
	for _, p := range k.Properties {
		if !slices.Contains(safety, p.Name) && p.Name != "ensures" && p.Name != "termination" {
			continue
		}
		assert.Equal(t, p.Verdict == "proved" || p.Verdict == "refuted", p.Theorem != "", p.Name)
		assert.Equal(t, p.Verdict == "refuted", p.Witness != nil, p.Name)
		if p.Verdict == "proved" {
			assert.ElementsMatch(t, faults, p.UpTo, p.Name)
		}
	}
	return verdicts
}
