package survey_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

func discover(t *testing.T, input string, files map[string]string) ([]lower.Entry, error) {
	t.Helper()
	crates, err := rustc.Build(t.Context(), filepath.Join(lowertest.WriteFiles(t, files), input), rustc.Options{})
	require.NoError(t, err)
	return lowertest.Discover(t.Context(), crates[0])
}

func TestAContractReachesItsFunction(t *testing.T) {
	entries, err := discover(t, "my kernels (old)/core.rs", map[string]string{
		"my kernels (old)/core.rs": "//@ requires n > 0\npub fn gro\u0308sse(n: u32) {}\n" + `
macro_rules! kernel { (fn $name:ident($n:ident: u32) $body:block) => {
    //@ requires block_dim.x == 1
    pub fn $name($n: u32) $body
} }
mod inner;`,
		"my kernels (old)/inner.rs": "kernel! {\n//@ requires n > 1\nfn rebuilt(n: u32) {}\n}",
	})
	require.NoError(t, err)
	requires := map[string][]string{}
	for _, entry := range entries {
		for _, condition := range entry.Contract.Requires {
			requires[entry.Name] = append(requires[entry.Name], condition.Text)
		}
	}
	assert.Equal(t, map[string][]string{"gr\u00f6sse": {"n > 0"}, "inner::rebuilt": {"block_dim.x == 1", "n > 1"}}, requires)
}

func TestAContractThatReachesNothingIsAnError(t *testing.T) {
	_, err := discover(t, "k.rs", map[string]string{"k.rs": "mod sizes;\npub fn k() {}", "sizes.rs": "//@ requires n > 0\npub struct Size;"})
	assert.ErrorContains(t, err, "sizes.rs:1: this `//@` line belongs to no function")

	_, err = discover(t, "k.rs", map[string]string{
		"k.rs": "pub fn first() {}", "other.rs": "pub fn second() {}", "cuq.toml": "[kernels.second]\n[kernels.frist]",
	})
	assert.ErrorContains(t, err, "cuq.toml:2: no kernel is named `frist`")

	_, err = discover(t, "k.rs", map[string]string{"k.rs": "pub fn first() {}", "other.rs": "", "cuq.toml": "[kernels.\"absent::first\"]"})
	assert.ErrorContains(t, err, "cuq.toml:1: no kernel is named `absent::first`")

	_, err = discover(t, ".", map[string]string{
		"Cargo.toml": "[workspace]\nmembers = [\"k\"]\nresolver = \"3\"\n[workspace.package]\nedition = \"2024\"", "cuq.toml": "[kernels.k]",
		"k/Cargo.toml": "[package]\nname = \"k\"\nedition = \"2024\"", "k/src/lib.rs": "#![no_std]\npub fn k() {}",
	})
	assert.ErrorContains(t, err, "cuq.toml:1: this file belongs to no package")
}
