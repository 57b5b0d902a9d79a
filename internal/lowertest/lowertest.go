// Package lowertest gives tests the kernels that the real rustc and the lowering make of Rust source.
package lowertest

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/driver/survey"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

// Discover lists one crate's kernels.
func Discover(ctx context.Context, crate *rustc.Crate) (entries []lower.Entry, err error) {
	listings, _, err := survey.Crates(ctx, []*rustc.Crate{crate})
	for _, k := range listings[0].Kernels {
		entries = append(entries, k.Entry)
	}
	return entries, cmp.Or(listings[0].Err, err)
}

// Entries compiles a lone .rs file and lists its kernels, without lowering them.
func Entries(tb testing.TB, path string) []lower.Entry {
	tb.Helper()
	crates, err := rustc.Build(tb.Context(), path, rustc.Options{})
	require.NoError(tb, err)
	entries, err := Discover(tb.Context(), crates[0])
	require.NoError(tb, err)
	require.NotEmpty(tb, entries, "%s has no kernel", path)
	return entries
}

// File lowers every kernel of a lone .rs file, and fails the test if one is unsupported.
func File(tb testing.TB, path string) []*kernel.Kernel {
	tb.Helper()
	var kernels []*kernel.Kernel
	for _, entry := range Entries(tb, path) {
		result, err := lower.Lower(tb.Context(), entry, lower.Options{})
		require.NoError(tb, err, entry.Name)
		kernels = append(kernels, result.Kernel)
	}
	return kernels
}

// Write puts Rust source in a temporary file, and returns its path.
func Write(tb testing.TB, source string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "kernels.rs")
	require.NoError(tb, os.WriteFile(path, []byte(source), 0o644))
	return path
}

// WriteFiles puts files in a temporary folder, and returns its path.
func WriteFiles(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}
