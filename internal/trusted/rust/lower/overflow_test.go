package lower_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

func TestOverflowIsCheckedAsInTheCrateThatGeneratesTheCode(t *testing.T) {
	t.Parallel()
	const helpers = `#![no_std]
#[inline(never)] pub fn apart(x: u64) -> u64 { [x, 1].iter().sum() }
pub fn plain(x: u64) -> u64 { core::ops::Add::add(x, 1) }
#[inline] pub fn hinted(x: u64) -> u64 { core::ops::Add::add(x, 1) }
#[inline(never)] pub fn generic<T: core::ops::Add>(x: T, y: T) -> T::Output { x + y }
#[inline(never)] pub fn through(x: u64) -> u64 { hinted(x) }
pub struct Method;
impl Method { #[inline(always)] pub fn hinted(x: u64) -> u64 { core::ops::Add::add(x, 1) } }`
	inDependency := map[string]bool{
		"dep::apart(a)": true, "dep::plain(a)": true, "dep::through(a)": true,
		"dep::hinted(a)": false, "dep::generic(a, 1)": false, "dep::Method::hinted(a)": false, "[a, 1].iter().sum()": false,
	}
	source, calls := "#![no_std]\n#![feature(abi_ptx)]\n", map[string]string{}
	for call := range inDependency {
		name := fmt.Sprint("k", len(calls))
		calls[name] = call
		source += fmt.Sprintf("pub unsafe extern \"ptx-kernel\" fn %s(out: *mut u64, a: u64) { *out = %s; }\n", name, call)
	}
	manifest := func(name, rest string) string {
		return fmt.Sprintf("[package]\nname = %q\nedition = \"2024\"\n%s", name, rest)
	}
	for _, checked := range []bool{true, false} {
		crates, err := rustc.Build(t.Context(), lowertest.WriteFiles(t, map[string]string{
			"Cargo.toml": manifest("k", fmt.Sprintf("[dependencies]\ndep = { path = \"dep\" }\n"+
				"[profile.release]\noverflow-checks = %t\n[profile.release.package.dep]\noverflow-checks = %t", !checked, checked)),
			"src/lib.rs": source, "dep/Cargo.toml": manifest("dep", ""), "dep/src/lib.rs": helpers,
		}), rustc.Options{})
		require.NoError(t, err)
		entries, err := lowertest.Discover(t.Context(), crates[0])
		require.NoError(t, err)
		require.Len(t, entries, len(calls))
		for _, entry := range entries {
			result, err := lower.Lower(t.Context(), entry, lower.Options{})
			require.NoError(t, err, calls[entry.Name])
			expected := map[bool]string{true: "panic", false: "0"}[inDependency[calls[entry.Name]] == checked]
			assert.Equal(t, expected, runLowered(result.Kernel, [3]uint64{1<<64 - 1}), "%s, checked in the dependency: %t", calls[entry.Name], checked)
		}
	}
}
