//go:build network

package guard

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExampleBuildsWithoutToolkitOrWarnings(t *testing.T) {
	dir := t.TempDir()
	for _, example := range []string{"demo", "guarded"} {
		require.NoError(t, os.CopyFS(filepath.Join(dir, example), os.DirFS("../../../examples/"+example)))
	}
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", dir, "../../../cmd/cuq").CombinedOutput()
	require.NoError(t, err, "%s", output)
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	output, err = exec.CommandContext(t.Context(), "cargo", "clippy", "--manifest-path", filepath.Join(dir, "guarded", "Cargo.toml"), "--", "-Dwarnings").CombinedOutput()
	require.NoError(t, err, "%s", output)
}
