package lower_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

// marked returns the line of a kernel's body that ends in a comment with this prefix, and the rest of that comment.
func marked(t *testing.T, entry lower.Entry, prefix string) (line int, text string) {
	source, err := os.ReadFile(entry.Span.File)
	require.NoError(t, err)
	lines := strings.Split(string(source), "\n")
	for i := entry.Span.Line; i < len(lines) && lines[i] != "}"; i++ {
		if _, text, ok := strings.Cut(lines[i], "// "+prefix); ok {
			return i + 1, text
		}
	}
	return 0, ""
}

// behavesAsMarked checks a kernel against the `fault:` or `unsupported:` comment in its body, if it has one.
func behavesAsMarked(t *testing.T, entry lower.Entry) {
	result, err := lower.Lower(t.Context(), entry, lower.Options{})
	if line, words := marked(t, entry, "unsupported: "); line != 0 {
		var unsupported *kernel.Unsupported
		require.ErrorAs(t, err, &unsupported)
		assert.Contains(t, unsupported.What, words)
		assert.Equal(t, entry.Span.File, unsupported.Span.File)
		assert.Equal(t, line, unsupported.Span.Line)
		return
	}
	require.NoError(t, err)
	_, err = interp.Run(result.Kernel, launchOf(result.Kernel, 64, map[string]uint64{
		"n": 64, "view.n": 64, "dynamic_shared": 256,
		"size of x/y": 512, "address of x/y": 1, "position of x": 1, "position of y": 64,
	}))
	line, property := marked(t, entry, "fault: ")
	if line == 0 {
		require.NoError(t, err)
		return
	}
	var fault *interp.Fault
	require.ErrorAs(t, err, &fault)
	assert.Equal(t, property, fault.Property.String())
	assert.Equal(t, line, result.Kernel.SpanAt(fault.Site).Line)
}

func TestNoProofLeavesAnInvalidValue(t *testing.T) {
	for _, k := range lowertest.File(t, "testdata/undecided.rs") {
		open := prove.Prove(t.Context(), k, prove.Options{}).Open
		assert.Equal(t, strings.HasPrefix(k.Name, "open_"), len(open) > 0, k.Name)
	}
}

func TestSourceMeansWhatTheCompilerMakesOfIt(t *testing.T) {
	for _, file := range []string{"runs", "unsupported", "identity", "undefined", "fields", "placement"} {
		for _, entry := range lowertest.Entries(t, "testdata/"+file+".rs") {
			t.Run(file+"/"+entry.Name, func(t *testing.T) { behavesAsMarked(t, entry) })
		}
	}
}

func TestPathsOfDependenciesLeadWhereRustcSays(t *testing.T) {
	const refused = "several items print as"
	cases := map[string][2]string{
		"through_a_facade":     {"facade::LIMIT as u64", "5"},
		"through_a_glob":       {"facade::GLOBBED as u64 + facade::HIDDEN as u64", "32"},
		"renamed_type":         {"size(facade::Alias(1)) + size_of::<facade::Alias>() as u64", "104"},
		"module_like_a_crate":  {"facade::doubled()", "10"},
		"static_in_an_impl":    {"*facade::cell::<u8>() as u64 + *<u8 as Cell>::get() as u64", "12"},
		"renamed_value":        {"facade::LENGTH as u64", refused},
		"crate_like_a_module":  {"::facade::STEP as u64", refused},
		"two_versions_of_type": {"size_of::<old::Item>() as u64", refused},
	}
	source := `#![no_std]
#![feature(abi_ptx)]
#[inline(never)] fn size<T: ::facade::Weight>(t: T) -> u64 { t.weight() }
trait Cell { fn get() -> &'static u32; }
impl Cell for u8 { fn get() -> &'static u32 { static VALUE: &u32 = &4; VALUE } }
mod facade { pub const STEP: u32 = 1; }
pub fn keeps(_: new::Item, _: ::facade::Alias) {}
`
	for name, c := range cases {
		body := strings.NewReplacer("::facade", "::facade", "facade", "::facade").Replace(c[0])
		source += fmt.Sprintf("pub unsafe extern \"ptx-kernel\" fn %s(out: *mut u64) { *out = %s; }\n", name, body)
	}
	manifest := func(name, version, dependencies string) string {
		return fmt.Sprintf("[package]\nname = %q\nversion = %q\nedition = \"2024\"\n[dependencies]\n%s", name, version, dependencies)
	}
	dir := lowertest.WriteFiles(t, map[string]string{
		"Cargo.toml": manifest("k", "1.0.0", `facade = { path = "facade" }
old = { path = "old", package = "items" }
new = { path = "new", package = "items" }`),
		"src/lib.rs":        source,
		"facade/Cargo.toml": manifest("facade", "1.0.0", `base = { path = "../base" }`),
		"facade/src/lib.rs": `#![no_std]
pub use ::base::{LIMIT, Original as Alias, Weight, all::*};
pub use hidden::{SIZE as LENGTH, STEP};
pub const SIZE: u32 = 1;
pub const HIDDEN: u32 = 2;
mod hidden { pub const SIZE: u32 = 8; pub const STEP: u32 = 9; const LIMIT: u32 = 1000; const GLOBBED: u32 = 1000; }
mod base { pub const FACTOR: u64 = 2; }
#[inline(never)] pub fn doubled() -> u64 { base::FACTOR * ::base::FIVE }
pub trait Cell { fn get() -> &'static u32; }
impl Cell for u8 { #[inline(never)] fn get() -> &'static u32 { static VALUE: &u32 = &8; VALUE } }
pub fn cell<T: Cell>() -> &'static u32 { T::get() }`,
		"base/Cargo.toml": manifest("base", "1.0.0", ""),
		"base/src/lib.rs": `#![no_std]
pub const LIMIT: u32 = 5;
pub const FIVE: u64 = 5;
pub mod all { pub const GLOBBED: u32 = 30; pub const HIDDEN: u32 = 1000; }
pub struct Original(pub u32);
pub trait Weight { fn weight(self) -> u64; }
impl Weight for Original { fn weight(self) -> u64 { 100 } }`,
		"old/Cargo.toml": manifest("items", "1.0.0", ""),
		"old/src/lib.rs": "#![no_std]\nmod inner { pub struct Item(u8); }\npub use inner::Item;",
		"new/Cargo.toml": manifest("items", "2.0.0", ""),
		"new/src/lib.rs": "#![no_std]\npub struct Item(u64);",
	})
	crates, err := rustc.Build(t.Context(), dir, rustc.Options{})
	require.NoError(t, err)
	entries, err := lowertest.Discover(t.Context(), crates[0])
	require.NoError(t, err)
	outcomes := map[string]string{}
	for _, entry := range entries {
		if result, err := lower.Lower(t.Context(), entry, lower.Options{}); err != nil {
			outcomes[entry.Name] = err.Error()
		} else {
			outcomes[entry.Name] = runLowered(result.Kernel, [3]uint64{})
		}
	}
	for name, c := range cases {
		if c[1] == refused {
			assert.Contains(t, outcomes[name], refused, name)
		} else {
			assert.Equal(t, c[1], outcomes[name], name)
		}
	}
}
