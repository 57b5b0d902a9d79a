package cache_test

import (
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

func TestAFileThatHasSettledIsReadAgainOnceItChanges(t *testing.T) {
	root, builds := t.TempDir(), 0
	open := func() string {
		dir, err := cache.Entry(t.Context(), root, "entry", func(dir string) error {
			builds++
			return os.WriteFile(filepath.Join(dir, "result"), []byte("good"), 0o644)
		})
		require.NoError(t, err)
		return filepath.Join(dir, "result")
	}
	file, yesterday := open(), time.Now().Add(-24*time.Hour)
	require.NoError(t, os.Chtimes(file, yesterday, yesterday))
	open()
	assert.Equal(t, 1, builds, "another time alone is no damage")
	require.NoError(t, os.WriteFile(file, []byte("junk"), 0o644))
	open()
	assert.Equal(t, 2, builds)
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
