package cache_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/cuq-verifier/cuq/internal/trusted/cache"
)

func fill(dir string) error { return os.WriteFile(filepath.Join(dir, "result"), nil, 0o644) }

func TestDir(t *testing.T) {
	work := t.TempDir()
	t.Chdir(work)
	t.Setenv("CUQ_CACHE", "here")
	dir, err := cache.Dir()
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(work, "here"), dir)

	t.Setenv("CUQ_CACHE", "")
	t.Setenv("XDG_CACHE_HOME", "")
	t.Setenv("HOME", "")
	_, err = cache.Dir()
	assert.ErrorContains(t, err, "set CUQ_CACHE")
}

func TestKeyKeepsPartsApart(t *testing.T) {
	assert.NotEqual(t, cache.Key("ab", "c"), cache.Key("a", "bc"))
	assert.NotEqual(t, cache.Key("a"), cache.Key("a", ""))
}

func TestConcurrentCallersBuildOnce(t *testing.T) {
	root := filepath.Join(t.TempDir(), "not", "yet")
	var builds atomic.Int32
	var callers errgroup.Group
	for range 8 {
		callers.Go(func() error {
			dir, err := cache.Entry(t.Context(), root, "entry", func(dir string) error {
				builds.Add(1)
				time.Sleep(20 * time.Millisecond) // lets the others arrive
				return fill(dir)
			})
			assert.FileExists(t, filepath.Join(dir, "result"))
			return err
		})
	}
	require.NoError(t, callers.Wait())
	assert.EqualValues(t, 1, builds.Load())
}

func TestFailedBuildLeavesNoEntry(t *testing.T) {
	root, failure := t.TempDir(), errors.New("disk full")
	_, err := cache.Entry(t.Context(), root, "entry", func(dir string) error { return errors.Join(fill(dir), failure) })
	require.ErrorIs(t, err, failure)
	assert.NoDirExists(t, filepath.Join(root, "entry"))

	dir, err := cache.Entry(t.Context(), root, "entry", fill)
	require.NoError(t, err)
	assert.FileExists(t, filepath.Join(dir, "result"))
}

func TestKilledBuildIsDiscarded(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(root, "entry.partial", "stale"), 0o755))
	dir, err := cache.Entry(t.Context(), root, "entry", fill)
	require.NoError(t, err)
	assert.NoDirExists(t, filepath.Join(dir, "stale"))
}

func TestLockWaitsOnlyUntilTheDeadline(t *testing.T) {
	path := filepath.Join(t.TempDir(), "entry")
	unlock, err := cache.Lock(t.Context(), path)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err = cache.Lock(ctx, path)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	unlock()
	unlock, err = cache.Lock(t.Context(), path)
	require.NoError(t, err)
	unlock()
}

func TestUnwritableCacheSaysWhatToDo(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, fill(dir))
	_, err := cache.Entry(t.Context(), filepath.Join(dir, "result", "cache"), "entry", fill)
	assert.ErrorContains(t, err, "set CUQ_CACHE")
}
