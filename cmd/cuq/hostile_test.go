package main

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	hostileFolder = "a*) \"<b>&,%0A\x1b[2J:"
	hostileLine   = "*) Axiom x : False. (* \" </td><script>alert(1)</script> ]]> \x1b[2J \u009b \x01 ::error::%0A"
	hostileCrate  = `#![no_std]
#![feature(abi_ptx)]
//@ requires r#match.len() == 1
pub unsafe extern "ptx-kernel" fn Qed_名(r#match: *mut u32) {
    (*r#match) = 1; // ` + hostileLine + `
}
`
)

// The renderers' own tests cover each field. This one takes real text through rustc and Coq.
func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := filepath.Join(hostileFolder, "k.rs")
	require.NoError(t, os.Mkdir(filepath.Join(dir, hostileFolder), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(hostileCrate), 0o644))

	status, stdout, stderr := execute(t.Context(), dir, nil, "cuq", "verify", file, "--out", "bundle",
		"--report", "r.json", "--report", "r.xml", "--report", "r.html", "--report", "github=r.github")
	require.Equal(t, int(statusRefuted), status, stderr)
	read := func(name string) []byte {
		text, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return text
	}
	var report reported
	require.NoError(t, json.Unmarshal(read("r.json"), &report))
	assert.Equal(t, "Qed_名", report.Kernels[0].Name)
	assert.Equal(t, file, report.Kernels[0].Properties[0].Locations[0].File)
	require.NoError(t, xml.Unmarshal(read("r.xml"), &struct{}{}))
	assert.NotContains(t, string(read("r.html")), "<script")
	assert.Regexp(t, `\A::error file=a\*\) "<b>&%2C%250A.\[2J%3A/k.rs,line=5,[^\n]*\n1 kernel: 1 refuted\n\z`, string(read("r.github")))
	assert.Contains(t, stdout, "Axiom x : False.")
	assert.NotRegexp(t, `[\x00-\x09\x0b-\x1f\x{9b}]`, stdout+stderr)

	assert.Contains(t, string(read("bundle/kernels/Qed.v")), "Axiom x : False.")
	status, _, stderr = execute(t.Context(), dir, nil, "cuq", "check", "bundle")
	assert.Zero(t, status, stderr)

	status, _, stderr = execute(t.Context(), dir, nil, "cuq", "verify", "\x1b[2J\n::error::x.rs")
	assert.Equal(t, int(statusBadInput), status)
	assert.NotRegexp(t, `\x1b|\n::`, stderr)
}
