package main

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Two runs race to fill the empty cache, with the theories and the GPU sysroot.
func TestInstalledBinaryStartsFromAnEmptyCache(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	status, _, stderr := execute(t.Context(), ".", []string{"GOBIN=" + home}, "go", "install", ".")
	require.Zero(t, status, stderr)
	crate := filepath.Join(home, "crate")
	require.NoError(t, os.CopyFS(crate, os.DirFS("../../examples/demo")))

	var runs sync.WaitGroup
	for range 2 {
		runs.Go(func() {
			status, stdout, stderr := execute(t.Context(), crate, []string{"CUQ_CACHE=" + filepath.Join(home, "cache")}, filepath.Join(home, "cuq"), "verify")
			assert.Equal(t, int(statusRefuted), status, stderr)
			assert.Contains(t, stdout, "2 kernels: 1 proved, 1 refuted")
		})
	}
	runs.Wait()
	assert.NoDirExists(t, filepath.Join(crate, "target"))
}
