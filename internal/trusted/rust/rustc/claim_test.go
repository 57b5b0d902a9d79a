package rustc

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEvictionKeepsWhatOthersNeed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	metadata := func(name string) string { return filepath.Join(dir, "lib"+name+".rmeta") }
	for name, u := range map[string]unit{
		"program": {Invocation: invocation{Dir: "/left"}, Externs: []string{metadata("member")}},
		"member":  {Invocation: invocation{Dir: "/left"}},
		"shared":  {Invocation: invocation{Dir: "/elsewhere"}},
	} {
		text, err := json.Marshal(u)
		require.NoError(t, err)
		for _, file := range []string{filepath.Join(dir, name+unitSuffix), filepath.Join(dir, name+dumpSuffix), metadata(name)} {
			require.NoError(t, os.WriteFile(file, text, 0o644))
		}
	}
	require.NoError(t, (&cargoBuild{dir: dir}).evict("/left"))
	assert.NoFileExists(t, metadata("program"))
	assert.NoFileExists(t, filepath.Join(dir, "program"+dumpSuffix))
	assert.FileExists(t, metadata("member"))
	assert.FileExists(t, metadata("shared"))
}

func TestIgnoringTheLockfileKeepsTheCachedOne(t *testing.T) {
	t.Parallel()
	b := &cargoBuild{Toolchain: &Toolchain{}, dir: t.TempDir(), workspace: &Workspace{Root: t.TempDir()}}
	for _, step := range []struct {
		ignore       bool
		users, taken string
	}{{true, "first", "first"}, {true, "second", "first"}, {false, "second", "second"}} {
		b.opts.IgnoreLockfile = step.ignore
		require.NoError(t, os.WriteFile(filepath.Join(b.workspace.Root, "Cargo.lock"), []byte(step.users), 0o644))
		require.NoError(t, b.copyLockFile())
		text, err := os.ReadFile(b.lockFile())
		require.NoError(t, err)
		assert.Equal(t, step.taken, string(text))
	}
}
