package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/coqtest"
)

const watchedKernel = `#![feature(abi_ptx, stdarch_nvptx)]
//@ requires grid_dim.x == 1 && out.len() >= block_dim.x
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn fill(out: *mut u32) {
    unsafe { *out.add(INDEX) = core::arch::nvptx::_thread_idx_x() as u32 }
}
`

func TestWatchFollowsAKernelFromACompileErrorToItsProof(t *testing.T) {
	t.Parallel()
	coqtest.Library(t)
	dir := t.TempDir()
	save := func(index string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "draft"), []byte(strings.Replace(watchedKernel, "INDEX", index, 1)), 0o644))
		require.NoError(t, os.Rename(filepath.Join(dir, "draft"), filepath.Join(dir, "fill.rs")))
	}
	save("nowhere")
	command := exec.CommandContext(t.Context(), "cuq", "verify", "--watch", "fill.rs", "--report", "report.json", "--out", "bundle")
	output, err := command.StdoutPipe()
	require.NoError(t, err)
	command.Dir, command.Stderr = dir, command.Stdout
	require.NoError(t, command.Start())
	lines := bufio.NewScanner(output)
	nextRun := func() (text string) {
		for lines.Scan() && !strings.Contains(lines.Text(), "watching for edits") {
			text += lines.Text() + "\n"
		}
		return text
	}

	assert.Contains(t, nextRun(), "cannot find value `nowhere`")
	save("0")
	assert.Contains(t, nextRun(), "1 kernel: 1 refuted")
	save("core::arch::nvptx::_thread_idx_x() as usize")
	assert.Contains(t, nextRun(), "1 kernel: 1 proved")
	assert.FileExists(t, filepath.Join(dir, "report.json"))
	save("nowhere")
	assert.Contains(t, nextRun(), "cannot find value `nowhere`")
	assert.NoFileExists(t, filepath.Join(dir, "report.json"), "it would pass for that of the broken source")

	require.NoError(t, command.Process.Signal(os.Interrupt))
	assert.Empty(t, nextRun())
	assert.Equal(t, int(statusInterrupted), exitStatus(command.Wait()))
}

func TestWatchRefusesAWrongCall(t *testing.T) {
	t.Parallel()
	for argument, message := range map[string]string{"missing.rs": "cannot read missing.rs", "--jobs=0": "--jobs must be at least 1"} {
		status, _, stderr := execute(t.Context(), t.TempDir(), nil, "cuq", "verify", "--watch", argument)
		assert.Equal(t, int(statusBadInput), status)
		assert.Contains(t, stderr, message)
	}
}
