package main

import (
	"bufio"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/driver/upkeep"
	"github.com/cuq-verifier/cuq/internal/trusted/cache"
)

// freshCache returns a cache with no verdicts, and copies of what is slow to build.
func freshCache(t *testing.T) string {
	status, _, stderr := execute(t.Context(), ".", nil, "cuq", "translate", "../../examples/saxpy.rs", "--out", t.TempDir())
	require.Zero(t, status, stderr)
	shared, err := cache.Dir()
	require.NoError(t, err)
	sysroots, err := filepath.Glob(filepath.Join(shared, "sysroot-"+strings.Repeat("?", len(cache.Key()))))
	require.NoError(t, err)
	fresh := t.TempDir()
	for _, entry := range append(sysroots, coqtest.Library(t).Dir) {
		require.NoError(t, os.CopyFS(filepath.Join(fresh, strings.TrimPrefix(entry, shared)), os.DirFS(entry)))
	}
	return fresh
}

func TestCacheSurvivesAKillAMoveAndDamage(t *testing.T) {
	t.Parallel()
	dir, crate := freshCache(t), t.TempDir()
	require.NoError(t, os.CopyFS(crate, os.DirFS("../../examples/demo")))
	verify := func(environment ...string) (report string, cached int) {
		status, stdout, stderr := execute(t.Context(), crate, append(environment, "CUQ_CACHE="+dir), "cuq", "verify", "--format", "json")
		require.Equal(t, int(statusRefuted), status, stderr)
		return stdout, strings.Count(stderr, "(cached)")
	}

	killed := exec.CommandContext(t.Context(), "cuq", "verify", "--jobs", "1")
	killed.Dir, killed.Env = crate, append(os.Environ(), "CUQ_CACHE="+dir)
	progress, err := killed.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, killed.Start())
	for lines := bufio.NewScanner(progress); lines.Scan() && !strings.Contains(lines.Text(), "[1/2]"); {
		t.Log(lines.Text())
	}
	require.NoError(t, killed.Process.Kill())
	require.Error(t, killed.Wait())
	first, cached := verify()
	assert.NotZero(t, cached)

	// CI restores the cache, and checks the crate out, under other paths.
	for _, path := range []*string{&dir, &crate} {
		moved := filepath.Join(t.TempDir(), "moved")
		require.NoError(t, os.Rename(*path, moved))
		*path = moved
	}
	again, cached := verify()
	assert.Equal(t, first, again)
	assert.Equal(t, 2, cached)

	for _, part := range []string{"verdicts", "cargo"} {
		require.NoError(t, filepath.WalkDir(filepath.Join(dir, part), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || entry.Name() == ".seal" {
				return err
			}
			// The cache reads a new file time as a use, so the damage must not look recent.
			return errors.Join(os.Truncate(path, 40), os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
		}))
	}
	again, cached = verify("CUQ_CACHE_LIMIT=1K")
	assert.Equal(t, first, again)
	assert.Zero(t, cached)
	builds, err := filepath.Glob(filepath.Join(dir, "cargo", "*.lock"))
	require.NoError(t, err)
	assert.Len(t, builds, 1, "the build under the old path is over the limit")

	status, stdout, stderr := execute(t.Context(), crate, []string{"CUQ_CACHE=" + dir}, "cuq", "clean")
	require.Zero(t, status, stderr)
	assert.Contains(t, stdout, "MiB")
	assert.Zero(t, upkeep.Size(dir))
}

func TestAFirstRunCompilesOnlyTheTheoriesThatItNeeds(t *testing.T) {
	t.Parallel()
	dir, whole := freshCache(t), coqtest.Library(t).Dir
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "theories", filepath.Base(whole))))
	// Taking each compiled file from the shared cache saves minutes.
	require.NoError(t, os.Symlink(filepath.Join(whole, "../files"), filepath.Join(dir, "theories", "files")))
	const kernel = "//@ requires grid_dim.x * block_dim.x == 1 && out.len() >= 1\npub unsafe fn seven(out: *mut u32) { unsafe { *out = 7 } }\n"
	verify := func(clause string) (hasPostconditions bool) {
		file := filepath.Join(t.TempDir(), "seven.rs")
		require.NoError(t, os.WriteFile(file, []byte("#![no_std]\n"+clause+kernel), 0o644))
		status, stdout, stderr := execute(t.Context(), ".", []string{"CUQ_CACHE=" + dir, "CUQ_CACHE_LIMIT=1T"}, "cuq", "verify", file)
		require.Zero(t, status, stdout+stderr)
		assert.Equal(t, 1, strings.Count(stderr, "compiling the Coq library"))
		compiled, err := filepath.Glob(filepath.Join(dir, "theories/*/Spec/PlanProof.vo"))
		require.NoError(t, err)
		return len(compiled) > 0
	}
	assert.False(t, verify(""))
	assert.True(t, verify("//@ ensures out[0] == 7\n"))
}
