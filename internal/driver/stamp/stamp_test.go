package stamp_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/driver/stamp"
)

func TestOnlyAChangeToAnInputChangesTheDigest(t *testing.T) {
	write := func(name string) func(string) error {
		return func(dir string) error {
			file := filepath.Join(dir, name)
			return errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte("changed"), 0o644))
		}
	}
	for name, c := range map[string]struct {
		edit   func(dir string) error
		counts bool
	}{
		"a source":            {write("crate/src/lib.rs"), true},
		"a new source":        {write("crate/src/bin/tool.rs"), true},
		"included data":       {write("table.bin"), true},
		"a script's data":     {write("generator/deep/sizes.txt"), true},
		"a setting above":     {write(".cargo/config.toml"), true},
		"a misspelt setting":  {write("Cuq.toml.txt"), true},
		"a removed source":    {func(dir string) error { return os.Remove(filepath.Join(dir, "crate/src/lib.rs")) }, true},
		"a log in the crate":  {write("crate/log.txt"), false},
		"a neighbour's crate": {write("other/src/lib.rs"), false},
		"an older file of the same size": {func(dir string) error {
			file, older := filepath.Join(dir, "table.bin"), filepath.Join(dir, "older")
			info, err := os.Stat(file)
			return errors.Join(err, os.WriteFile(older, []byte("b"), 0o644), os.Chtimes(older, time.Time{}, info.ModTime()), os.Rename(older, file))
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for _, file := range []string{"crate/src/lib.rs", "table.bin", "generator/build.rs"} {
				require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o755))
				require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte("a"), 0o644))
			}
			places := stamp.Places{Files: []string{dir + "/table.bin", dir + "/generator"}, Trees: []string{dir + "/crate"}, Folders: []string{dir, dir + "/.cargo"}}
			before := stamp.Take(places)
			require.NoError(t, c.edit(dir))
			assert.Equal(t, c.counts, before.Digest != stamp.Take(places).Digest)
		})
	}
}

func TestSettingBackAFilesTimeDoesNotHideTheChange(t *testing.T) {
	file := filepath.Join(t.TempDir(), "kernel.rs")
	require.NoError(t, os.WriteFile(file, nil, 0o644))
	require.NoError(t, os.Chtimes(file, time.Time{}, time.Now().Add(-48*time.Hour)))
	assert.True(t, stamp.Take(stamp.Places{Files: []string{file}}).Latest.After(time.Now().Add(-24*time.Hour)))
}
