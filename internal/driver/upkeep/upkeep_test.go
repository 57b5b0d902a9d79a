package upkeep_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/driver/upkeep"
	"github.com/cuq-verifier/cuq/internal/trusted/cache"
)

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
	first, err := upkeep.Use(t.Context())
	require.NoError(t, err)
	second, err := upkeep.Use(t.Context())
	require.NoError(t, err)
	records.Get(cache.Key("a"))
	first()
	assert.Greater(t, upkeep.Size(root), int64(3000))
	second()
	for name, kept := range map[string]bool{"a": true, "b": false, "c": true} {
		_, found := records.Get(cache.Key(name))
		assert.Equal(t, kept, found, name)
	}

	t.Setenv("CUQ_CACHE_LIMIT", "lots")
	_, err = upkeep.Use(t.Context())
	assert.ErrorContains(t, err, "no size")
}

func TestAShortRunTrustsARecentMeasureOnlyUnderTheSameLimit(t *testing.T) {
	root, records := stocked(t)
	run := func(limit string) {
		t.Setenv("CUQ_CACHE_LIMIT", limit)
		end, err := upkeep.Use(t.Context())
		require.NoError(t, err)
		end()
	}
	run("8K")
	require.NoError(t, records.Put(cache.Key("d"), make([]byte, 6000)))
	run("8K")
	assert.Greater(t, upkeep.Size(root), int64(9000))
	run("7.5K")
	assert.Less(t, upkeep.Size(root), int64(8000))
}

func TestCleanWaitsForRunsAndSparesOtherFiles(t *testing.T) {
	root, records := stocked(t)
	release, err := upkeep.Use(t.Context())
	require.NoError(t, err)
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	_, err = upkeep.Clean(ctx, false, giveUp)
	require.ErrorIs(t, err, context.Canceled)

	sysroot, err := cache.Entry(t.Context(), root, "sysroot-alloc-"+cache.Key(), fill)
	require.NoError(t, err)
	removed, err := upkeep.Clean(t.Context(), false, release)
	require.NoError(t, err)
	assert.NoDirExists(t, sysroot)
	assert.Greater(t, removed, int64(3000))
	assert.Zero(t, upkeep.Size(root))
	assert.FileExists(t, filepath.Join(string(records), "result"))
}

func fill(dir string) error { return os.WriteFile(filepath.Join(dir, "result"), nil, 0o644) }
