package cache_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/cache"
)

func TestDamagedEntryIsBuiltAgain(t *testing.T) {
	root := t.TempDir()
	for _, damaged := range []string{"result", ".seal"} {
		dir, err := cache.Entry(t.Context(), root, "entry", fill)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, damaged), []byte("junk"), 0o644))
		built := false
		_, err = cache.Entry(t.Context(), root, "entry", func(dir string) error { built = true; return fill(dir) })
		require.NoError(t, err)
		assert.True(t, built, damaged)
	}
}

func TestRecordsAreWholeOrMissing(t *testing.T) {
	records := cache.Records(t.TempDir())
	values := []string{strings.Repeat("a", 1<<16), strings.Repeat("b", 1<<16)}
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			assert.NoError(t, records.Put("key", []byte(values[i%2])))
			value, found := records.Get("key")
			assert.True(t, found && (string(value) == values[0] || string(value) == values[1]))
		})
	}
	writers.Wait()

	path := func(key string) string { return filepath.Join(string(records), key) }
	require.NoError(t, os.Link(path("key"), path("other")))
	_, found := records.Get("other")
	assert.False(t, found, "a value under the wrong key")
	require.NoError(t, os.Truncate(path("key"), 100))
	_, found = records.Get("key")
	assert.False(t, found, "a value cut short")
}

// stocked sets up a cache with three records of about 1 KiB, the first the oldest, and a file of the user's.
func stocked(t *testing.T) (root string, records cache.Records) {
	root = t.TempDir()
	t.Setenv("CUQ_CACHE", root)
	records = cache.Records(filepath.Join(root, cache.Verdicts))
	for i, name := range []string{"a", "b", "c"} {
		require.NoError(t, records.Put(cache.Key(name), make([]byte, 1000)))
		require.NoError(t, os.Chtimes(filepath.Join(string(records), cache.Key(name)), time.Time{}, time.Unix(int64(1000+i), 0)))
	}
	require.NoError(t, fill(string(records)))
	return root, records
}

func TestLastRunToEndRemovesTheLeastRecentlyUsed(t *testing.T) {
	root, records := stocked(t)
	t.Setenv("CUQ_CACHE_LIMIT", "2.5K")
	first, err := cache.Use(t.Context())
	require.NoError(t, err)
	second, err := cache.Use(t.Context())
	require.NoError(t, err)
	records.Get(cache.Key("a"))
	first()
	assert.Greater(t, cache.Size(root), int64(3000))
	second()
	for name, kept := range map[string]bool{"a": true, "b": false, "c": true} {
		_, found := records.Get(cache.Key(name))
		assert.Equal(t, kept, found, name)
	}

	t.Setenv("CUQ_CACHE_LIMIT", "lots")
	_, err = cache.Use(t.Context())
	assert.ErrorContains(t, err, "no size")
}

func TestCleanWaitsForRunsAndSparesOtherFiles(t *testing.T) {
	root, records := stocked(t)
	release, err := cache.Use(t.Context())
	require.NoError(t, err)
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	_, err = cache.Clean(ctx, false, giveUp)
	require.ErrorIs(t, err, context.Canceled)

	sysroot, err := cache.Entry(t.Context(), root, "sysroot-alloc-"+cache.Key(), fill)
	require.NoError(t, err)
	removed, err := cache.Clean(t.Context(), false, release)
	require.NoError(t, err)
	assert.NoDirExists(t, sysroot)
	assert.Greater(t, removed, int64(3000))
	assert.Zero(t, cache.Size(root))
	assert.FileExists(t, filepath.Join(string(records), "result"))
}
