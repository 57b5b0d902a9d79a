package survey_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/driver/survey"
	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

const (
	deviceRoot = "#![no_std]\n#![feature(abi_ptx, macro_metavar_expr_concat)]\n"
	binaryRoot = "#![no_main]\n" + deviceRoot + "#[panic_handler] fn stop(_: &core::panic::PanicInfo) -> ! { loop {} }\n"
)

func TestMain(m *testing.M) {
	rustc.RunAsWrapper()
	os.Exit(m.Run())
}

func manifest(name, rest string) string {
	return fmt.Sprintf("[package]\nname = %q\nedition = \"2024\"\n%s", name, rest)
}

func entryPoint(name string) string {
	return fmt.Sprintf("#[unsafe(no_mangle)] pub extern \"ptx-kernel\" fn %s(n: u32) {}\n", name)
}

// kernelsOf gives the `requires` of each kernel, and the reason for each one that is not built.
func kernelsOf(t *testing.T, input string, options rustc.Options) (kernels map[string][]string, notBuilt map[string]string, err error) {
	t.Helper()
	crates, err := rustc.Build(t.Context(), input, options)
	require.NoError(t, err)
	listings, others, err := survey.Crates(t.Context(), crates)
	kernels, notBuilt = map[string][]string{}, map[string]string{}
	for _, listing := range listings {
		if listing.Err != nil {
			err = listing.Err
		}
		for _, entry := range listing.Kernels {
			require.NotContains(t, kernels, entry.Name)
			kernels[entry.Name] = nil
			if entry.Contract != nil {
				for _, condition := range entry.Contract.Requires {
					kernels[entry.Name] = append(kernels[entry.Name], condition.Text)
				}
			}
		}
	}
	for _, n := range others {
		notBuilt[n.Name] = n.Why
	}
	return kernels, notBuilt, err
}

func TestEveryKernelIsListedOrNamedAsNotBuilt(t *testing.T) {
	t.Parallel()
	dir := lowertest.WriteFiles(t, map[string]string{
		"Cargo.toml": manifest("root", "[workspace]\nmembers = [\"used\", \"unused\"]\n[dependencies]\nused = { path = \"used\" }\n"+
			"[features]\nfast = []\n[[bin]]\nname = \"gated\"\nrequired-features = [\"fast\"]"),
		".cargo/config.toml": "[build]\nrustflags = [\"-C\", \"target-cpu=sm_80\", \"--remap-path-prefix\", \"src=/build/src\"]",
		"cuq.toml":           "[kernels.in_binary]\nrequires = [\"n > 1\"]\n[kernels.by_feature]\n[kernels.fill_wide]\n[kernels.\"extra::in_module\"]",
		"src/lib.rs": deviceRoot + "#[cfg(target_feature = \"sm_80\")]\n" + entryPoint("by_arch") + "#[cfg(feature = \"fast\")]\n" + entryPoint("by_feature") + `
#[cfg(feature = "fast")] mod extra;
mod inner;
macro_rules! fill { ($kind:ident) => {
    //@ requires n > 2
    pub extern "ptx-kernel" fn ${concat(fill_, $kind)}(n: u32) { fn helper() {} }
} }
fill!(narrow);
macro_rules! helper { ($t:ty) => { fn helper(_: $t) {} } }
macro_rules! plain { ($name:ident) => {
    //@ requires n > 3
    pub fn $name(n: u32) { helper!(u8); }
} }
plain!(by_contract);
#[cfg(any(test, feature = "fast"))] fill!(wide);`,
		"src/extra.rs":      entryPoint("in_module"),
		"src/inner.rs":      entryPoint("nested"),
		"src/main.rs":       "// The library is no_std.\nfn main() { println!() }\n//@ requires true\nfn on_host() {}",
		"src/bin/device.rs": binaryRoot + entryPoint("in_binary"),
		"src/bin/gated.rs":  binaryRoot + entryPoint("in_gated"),
		"examples/demo.rs":  binaryRoot + entryPoint("in_example"),
		"tests/ui.rs":       "//@ compile-flags: -O\nfn main() {}",
		"used/Cargo.toml":   manifest("used", ""), "used/src/lib.rs": deviceRoot + entryPoint("in_used"),
		"unused/Cargo.toml": manifest("unused", ""), "unused/src/lib.rs": deviceRoot + entryPoint("in_unused"),
	})
	kernels, notBuilt, err := kernelsOf(t, dir, rustc.Options{})
	require.NoError(t, err)
	assert.Equal(t, map[string][]string{"by_arch": nil, "inner::nested": nil, "fill_narrow": {"n > 2"}, "by_contract": {"n > 3"}, "in_binary": {"n > 1"}, "in_used": nil}, kernels)
	assert.Equal(t, map[string]string{
		"by_feature":  "`cfg(feature = \"fast\")` is off",
		"fill!(wide)": "`cfg(any(test, feature = \"fast\"))` is off",
		"fill_wide":   "this entry is taken to be for `fill!(wide)`, which is not built",
		"in_module":   "its file is no module of this build",
		"on_host":     "the binary `root` is not `no_std`",
		"in_gated":    "the binary `gated` needs `--features fast`",
		"in_example":  "it is in the example `demo`, and only libraries and binaries are built",
		"in_unused":   "the package `unused` is not selected; add `--package unused`",
	}, notBuilt)

	kernels, notBuilt, err = kernelsOf(t, dir, rustc.Options{Packages: []string{"root"}})
	require.NoError(t, err)
	assert.NotContains(t, kernels, "in_used")
	assert.Contains(t, notBuilt, "in_used")

	for file, expected := range map[string]map[string][]string{
		"src/inner.rs": {"inner::nested": nil}, "src/bin/device.rs": {"in_binary": {"n > 1"}},
		"src/lib.rs": {"by_arch": nil, "inner::nested": nil, "fill_narrow": {"n > 2"}, "by_contract": {"n > 3"}},
	} {
		kernels, _, err = kernelsOf(t, filepath.Join(dir, file), rustc.Options{})
		require.NoError(t, err, file)
		assert.Equal(t, expected, kernels, file)
	}
}

func TestRustCUDAsKernelsAreThoseThatTheCompilerMarks(t *testing.T) {
	t.Parallel()
	dir := lowertest.WriteFiles(t, map[string]string{
		"Cargo.toml":          manifest("k", "[workspace]\n[dependencies]\ncuda_std = { path = \"cuda_std\" }"),
		"cuda_std/Cargo.toml": manifest("cuda_std", "[lib]\nproc-macro = true"),
		"cuda_std/src/lib.rs": `use proc_macro::TokenStream;
#[proc_macro_attribute]
pub fn kernel(_: TokenStream, item: TokenStream) -> TokenStream {
    let added: TokenStream = "const _: () = { fn added() {} }; #[nvvm_internal::kernel()]".parse().unwrap();
    added.into_iter().chain(item).collect()
}`,
		"src/lib.rs": `#![feature(macro_metavar_expr_concat)]
use cuda_std::{kernel, kernel as entry};
#[entry] fn aliased() { fn aliased() {} }
#[cfg_attr(target_os = "cuda", entry)] fn on() {}
#[cfg_attr(windows, kernel)] fn off() {}
#[cfg(windows)] #[entry] fn absent() {}
macro_rules! passed { ($(#[$m:meta])* $name:ident) => { $(#[$m])* fn $name() {} } }
passed!(#[kernel] with_attribute);
passed!(without_attribute);
macro_rules! each { ($($item:item)*) => { $(#[nvvm_internal::kernel] $item)* } }
fn after_a_macro() {}
each! {
    //@ requires n > 1
    fn item(n: u32) {}
}
macro_rules! twice { (fn $name:ident($n:ident: u32) $body:block) => {
    //@ requires block_dim.x == 1
    #[kernel] fn $name($n: u32) $body
    #[kernel] fn ${concat($name, _again)}($n: u32) $body
    fn ${concat($name, _on_host)}($n: u32) $body
} }
twice! {
    //@ requires n > 2
    fn written(n: u32) {}
}`,
	})
	kernels, notBuilt, err := kernelsOf(t, dir, rustc.Options{})
	require.NoError(t, err)
	assert.Equal(t, map[string][]string{
		"aliased": nil, "on": nil, "with_attribute": nil, "item": {"n > 1"}, "written": {"block_dim.x == 1", "n > 2"}, "written_again": {"n > 2"},
	}, kernels)
	assert.Equal(t, map[string]string{"off": "the condition of its `cfg_attr` is off", "absent": "`cfg(windows)` is off"}, notBuilt)
}

func TestACuqTomlThatWouldNotBeReadIsAnError(t *testing.T) {
	t.Parallel()
	crate := map[string]string{
		"Cargo.toml": manifest("host", "[workspace]\nmembers = [\"device\"]"), "src/main.rs": "fn k() {}\nfn main() {}",
		"device/Cargo.toml": manifest("device", ""), "device/src/lib.rs": deviceRoot + entryPoint("k"),
		"device/samples/other.rs": deviceRoot + entryPoint("other"), "device/samples/cuq.toml": "[kernels.other]",
	}
	for _, c := range []struct{ file, input, message string }{
		{"device/cuq.toml", ".", ""},
		{"device/Cuq.toml", ".", "Cuq.toml:1: this file is not read; name it cuq.toml"},
		{"device/src/cuq.toml", "device/src/lib.rs", "src/cuq.toml:1: this file belongs to no package"},
		{"device/.cargo/cuq.toml", "device", ".cargo/cuq.toml:1: this entry is not read for `k`"},
		{"cuq.toml", "device", "cuq.toml:1: this entry is not read for `k`"},
		{"device/samples/CUQ.TOML", "device/samples/other.rs", "CUQ.TOML:1: this file is not read"},
	} {
		files := maps.Clone(crate)
		files[c.file] = "[kernels.k]"
		if _, _, err := kernelsOf(t, filepath.Join(lowertest.WriteFiles(t, files), c.input), rustc.Options{}); c.message == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, c.message)
		}
	}
}

func TestALoneFileInAPackageGetsItsContracts(t *testing.T) {
	t.Parallel()
	dir := lowertest.WriteFiles(t, map[string]string{
		"Cargo.toml": manifest("host", ""), "src/main.rs": "fn main() {}", "cuq.toml": "[kernels.a]\nrequires = [\"n > 0\"]\n[kernels.b]",
		"gpu/a.rs": deviceRoot + entryPoint("a"), "gpu/b.rs": deviceRoot + entryPoint("b"),
	})
	kernels, _, err := kernelsOf(t, filepath.Join(dir, "gpu/a.rs"), rustc.Options{})
	require.NoError(t, err)
	assert.Equal(t, map[string][]string{"a": {"n > 0"}}, kernels)
}
