package main

import (
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/coqtest"
)

// A binary from a clone and one from a release archive race to fill a new cache, with the GPU
// sysroot. It starts with the compiled theories, which take minutes.
func TestInstalledBinariesFillANewCache(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	// With the flags of `make dist`, the two builds share their compiled packages.
	environment := []string{"GOBIN=" + home, "CGO_ENABLED=0", "GIT_CONFIG_GLOBAL=/dev/null"}
	run := func(dir, name string, arguments ...string) string {
		status, stdout, stderr := execute(t.Context(), dir, environment, name, arguments...)
		require.Zero(t, status, stderr)
		return stdout
	}
	origin, clone := filepath.Join(home, "origin.git"), filepath.Join(home, "clone")
	run(home, "git", "init", "--bare", origin)
	run(checkout, "git", "--git-dir", origin, "--work-tree", checkout, "add", "--all")
	run(checkout, "git", "--git-dir", origin, "--work-tree", checkout, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "test")
	run(home, "git", "clone", "file://"+origin, clone)
	run(clone, "go", "install", "-trimpath", "./cmd/cuq")

	release := "cuq-v1.2.3-" + runtime.GOOS + "-" + runtime.GOARCH
	run(clone, "make", "dist", "VERSION=v1.2.3", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	run(home, "tar", "-xzf", filepath.Join(clone, "dist", release+".tar.gz"))
	require.NoError(t, os.RemoveAll(clone))
	unpacked := filepath.Join(home, release)
	assert.Contains(t, run(home, filepath.Join(unpacked, "cuq"), "--version"), "cuq version v1.2.3\n")
	assert.FileExists(t, filepath.Join(unpacked, "LICENSE"))
	assert.FileExists(t, filepath.Join(unpacked, "licenses/github.com/spf13/cobra/LICENSE.txt"))

	crate := filepath.Join(home, "crate")
	require.NoError(t, os.CopyFS(crate, os.DirFS("../../examples/demo")))
	compiled := coqtest.Library(t).Dir
	require.NoError(t, os.CopyFS(filepath.Join(home, "cache/theories", filepath.Base(compiled)), os.DirFS(compiled)))
	var runs sync.WaitGroup
	for _, installed := range []string{home, unpacked} {
		runs.Go(func() {
			status, stdout, stderr := execute(t.Context(), crate, []string{"CUQ_CACHE=" + filepath.Join(home, "cache")}, filepath.Join(installed, "cuq"), "verify")
			assert.Equal(t, int(statusRefuted), status, stderr)
			assert.Contains(t, stdout, "2 kernels: 1 proved, 1 refuted")
		})
	}
	runs.Wait()
	assert.NoDirExists(t, filepath.Join(crate, "target"))
}
