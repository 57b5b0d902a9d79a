package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/coqtest"
)

const hostsDir = "../../testdata/hosts"

var siteLabel = regexp.MustCompile(` // (proved|refuted|unknown)$`)

func TestLaunchSitesGetTheirLabels(t *testing.T) {
	t.Parallel()
	checkLaunchSites(t, hostsDir)
}

// checkLaunchSites wants a site on each labelled line, and on no other.
func checkLaunchSites(t *testing.T, dir string) {
	t.Helper()
	coqtest.Library(t)
	files, err := filepath.Glob(filepath.Join(dir, "with_*", "src", "*.rs"))
	require.NoError(t, err)
	labels := map[string]string{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		name, err := filepath.Rel(dir, file)
		require.NoError(t, err)
		for i, line := range strings.Split(string(text), "\n") {
			if match := siteLabel.FindStringSubmatch(line); match != nil {
				labels[fmt.Sprint(name, ":", i+1)] = match[1]
			}
		}
	}
	require.NotEmpty(t, labels)

	status, stdout, stderr := execute(t.Context(), dir, nil, "cuq", "verify", "--format", "json", "--no-cache", "--timeout", "10m")
	require.Equal(t, 1, status, stderr)
	require.NotContains(t, stdout, "bug in cuq")
	var report struct {
		Kernels []struct {
			Sites []struct {
				File, Verdict string
				Line          int
			} `json:"launch_sites"`
		}
	}
	require.NoError(t, json.Unmarshal([]byte(stdout), &report))
	verdicts := map[string]string{}
	for _, k := range report.Kernels {
		for _, site := range k.Sites {
			verdicts[fmt.Sprint(site.File, ":", site.Line)] = site.Verdict
		}
	}
	assert.Equal(t, labels, verdicts)
}
