package prove_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/lower/lowertest"
	"github.com/cuq-verifier/cuq/internal/prove"
)

const kernelsDir = "../../testdata/kernels"

// provable lists the files that are labelled proved and are not known to stay open.
func provable(t *testing.T) []string {
	t.Helper()
	open, err := os.ReadFile(filepath.Join(kernelsDir, "open.txt"))
	require.NoError(t, err)
	files, err := filepath.Glob(filepath.Join(kernelsDir, "*", "*.rs"))
	require.NoError(t, err)
	var names []string
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		name := filepath.Base(filepath.Dir(file)) + "/" + filepath.Base(file)
		if strings.Contains(string(source), "//! expect: proved") && !slices.Contains(strings.Fields(string(open)), name) {
			names = append(names, name)
		}
	}
	require.NotEmpty(t, names)
	return names
}

func load(t *testing.T, name string) *kernel.Kernel {
	t.Helper()
	kernels := lowertest.File(t, filepath.Join(kernelsDir, name))
	require.Len(t, kernels, 1)
	return kernels[0]
}

func TestKernels(t *testing.T) {
	t.Parallel()
	for _, name := range provable(t) {
		t.Run(strings.TrimSuffix(name, ".rs"), func(t *testing.T) {
			t.Parallel()
			assert.Empty(t, prove.Prove(t.Context(), load(t, name), prove.Options{}).Open)
		})
	}
}
