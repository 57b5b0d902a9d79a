package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/report"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

func text(t *testing.T, k *verify.Kernel, coloured bool) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, report.Text(&out, &verify.Result{Kernels: []*verify.Kernel{k}}, report.Options{Coloured: coloured}))
	return out.String()
}

func open(findings ...verify.Finding) *verify.Kernel {
	return &verify.Kernel{Name: "k", Verdict: judge.Unknown, Properties: []verify.Property{
		{Name: "race", Verdict: judge.Unknown, Findings: findings},
	}}
}

func TestExcerptsAlignUnderTabsAndKeepFilesApart(t *testing.T) {
	k := open(verify.Finding{Message: "headline", Help: "try this", Locations: []verify.Location{
		{File: "a.rs", Line: 12, Column: 2, EndColumn: 4, Label: "writes", Source: "\t*é = 1;"},
		{File: "b.rs", Line: 3, Column: 1, EndColumn: 3, Label: "elsewhere", Source: "*p"},
		{File: "a.rs", Line: 9, Column: 9, EndColumn: 11, Label: "reads", Source: "let x = *é;"},
	}})
	assert.Equal(t, `unknown[race]: headline
  --> a.rs:12:2
 9 | let x = *é;
   |         -- reads
...
12 |     *é = 1;
   |     ^^ writes
  ::: b.rs:3:1
 3 | *p
   | -- elsewhere
   = help: try this

1 kernel: 1 unknown
`, text(t, k, false))
}

func TestEscapeCodesComeOnlyFromColour(t *testing.T) {
	k := open(verify.Finding{Message: "headline", Locations: []verify.Location{{File: "a.rs", Line: 1, Source: "x // \x1b[2J"}}})
	assert.NotContains(t, text(t, k, false), "\x1b")
	assert.Contains(t, text(t, k, true), "\x1b[33")
	assert.NotContains(t, text(t, k, true), "\x1b[2J")
}

func TestTextCountsTheFindingsThatItLeavesOut(t *testing.T) {
	k := open(verify.Finding{Message: "a"}, verify.Finding{Message: "b"}, verify.Finding{Message: "c"}, verify.Finding{Message: "fourth"})
	assert.Contains(t, text(t, k, false), "1 more stayed open")
	assert.NotContains(t, text(t, k, false), "fourth")

	var out strings.Builder
	require.NoError(t, report.JSON(&out, &verify.Result{Kernels: []*verify.Kernel{k}}, report.Options{}))
	assert.Contains(t, out.String(), `"message": "fourth"`)
}
