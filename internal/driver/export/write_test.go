package export

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/bundle"
	"github.com/cuq-verifier/cuq/theories"
)

func TestAFailedWriteChangesNothing(t *testing.T) {
	parent, library := t.TempDir(), theories.Copy{"Model/A.v": "one\n"}
	dir := filepath.Join(parent, "bundle")
	unwritable := []bundle.Kernel{{Module: "A", Text: "new\n"}, {Module: strings.Repeat("Long", 100)}}
	require.Error(t, Write(dir, bundle.Verified, library, unwritable))
	left, err := os.ReadDir(parent)
	require.NoError(t, err)
	assert.Empty(t, left)

	require.NoError(t, Write(dir, bundle.Verified, library, []bundle.Kernel{{Module: "A", Text: "old\n"}, {Module: "B"}}))
	require.Error(t, Write(dir, bundle.Verified, library, unwritable))
	text, err := os.ReadFile(filepath.Join(dir, "kernels/A.v"))
	require.NoError(t, err)
	assert.Equal(t, "old\n", string(text))
	assert.FileExists(t, filepath.Join(dir, "kernels/B.v"))
	assert.NoDirExists(t, filepath.Join(dir, stagingDir))

	// A checkout's line ends are no edit.
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kernels/A.v"), []byte("old\r\n"), 0o644))
	require.NoError(t, Write(dir, bundle.Verified, library, unwritable[:1]))
	text, err = os.ReadFile(filepath.Join(dir, "kernels/A.v"))
	require.NoError(t, err)
	assert.Equal(t, "new\n", string(text))
	assert.NoFileExists(t, filepath.Join(dir, "kernels/B.v"))
}
