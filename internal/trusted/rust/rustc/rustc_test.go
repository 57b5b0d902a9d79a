package rustc_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

func TestMain(m *testing.M) {
	rustc.RunAsWrapper()
	os.Exit(m.Run())
}

func writeFiles(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

func build(t *testing.T, source string) *rustc.Crate {
	crates, err := rustc.Build(t.Context(), filepath.Join(writeFiles(t, map[string]string{"k.rs": source}), "k.rs"), rustc.Options{})
	require.NoError(t, err)
	require.Len(t, crates, 1)
	return crates[0]
}

func typeOf(t *testing.T, text string) *mir.Type {
	parsed, err := mir.ParseType(text)
	require.NoError(t, err)
	return parsed
}

func pathOf(t *testing.T, text string) *mir.Path {
	parsed, err := mir.ParsePath(text)
	require.NoError(t, err)
	return parsed
}

func requireUnknown(t *testing.T, err error) {
	t.Helper()
	var unknown *rustc.UnknownError
	require.ErrorAs(t, err, &unknown)
}

func functionNames(t *testing.T, crate *rustc.Crate) []string {
	functions, err := crate.Functions(t.Context())
	require.NoError(t, err)
	var names []string
	for _, function := range functions {
		names = append(names, function.Name)
	}
	return names
}

func TestFunctionsHaveTheirAbiVisibilityAndGenerics(t *testing.T) {
	crate := build(t, `#![feature(abi_ptx)]
pub mod blas { pub unsafe extern "ptx-kernel" fn scale() { let _f = || 1; } }
pub(crate) fn helper<T, const N: usize>() {}
pub struct Wrapper(u8);`)
	functions, err := crate.Functions(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"blas::scale", "helper"}, functionNames(t, crate))
	assert.Equal(t, "ptx-kernel", functions[0].ABI)
	assert.True(t, functions[0].Public)
	assert.Equal(t, 2, functions[0].Span.Line)
	assert.False(t, functions[1].Public)
	assert.Equal(t, []string{"T", "N"}, functions[1].Generics)
}

func TestLayoutsAreRustcs(t *testing.T) {
	crate := build(t, `pub struct Record { tag: u8, value: u32, count: u16 }
#[repr(i8)] pub enum Side { Left = -1, Right = 4 }
pub union Bits { a: u32, b: f32 }
pub fn k(_: &Record, _: Side, _: Option<bool>, _: Bits) {}`)
	record, err := crate.Layout(t.Context(), typeOf(t, "Record"))
	require.NoError(t, err)
	assert.EqualValues(t, 8, record.Size)
	assert.Equal(t, "value", record.Fields[1].Name)
	assert.Zero(t, record.Fields[1].Offset, "rustc moves the widest field to the front")

	side, err := crate.Layout(t.Context(), typeOf(t, "Side"))
	require.NoError(t, err)
	assert.EqualValues(t, -1, side.Variants[0].Discriminant.Int64())
	assert.EqualValues(t, 255, side.Variants[0].TagBits.Int64())

	niche, err := crate.Layout(t.Context(), typeOf(t, "core::option::Option<bool>"))
	require.NoError(t, err)
	assert.EqualValues(t, 2, niche.Variants[0].TagBits.Int64())
	assert.Nil(t, niche.Variants[1].TagBits)

	for name, expected := range map[string]bool{"Bits": true, "Record": false, "core::mem::MaybeUninit<u8>": true} {
		isUnion, err := crate.IsUnion(t.Context(), typeOf(t, name))
		require.NoError(t, err)
		assert.Equal(t, expected, isUnion, name)
	}
	_, err = crate.Layout(t.Context(), typeOf(t, "(u64, Side, u16)"))
	requireUnknown(t, err)
}

func TestCallsResolveToOneInstanceOrNone(t *testing.T) {
	crate := build(t, `pub trait Size { fn size(self) -> u8; }
impl Size for u32 { fn size(self) -> u8 { 4 } }
impl<T: Size> Size for [T; 2] { fn size(self) -> u8 { 8 } }
pub fn twins() { { fn f() {} f() } { fn f() {} f() } }`)
	instance, err := crate.Resolve(t.Context(), pathOf(t, "<[u32; 2] as Size>::size"))
	require.NoError(t, err)
	assert.Equal(t, "[u32; 2]", instance.Body.Locals[1].Type.String())
	assert.Equal(t, 3, instance.Body.Locals[0].Span.Line)

	for _, path := range []string{"<u8 as Size>::size", "twins::f", "core::mem::drop::<u8>"} {
		_, err = crate.Resolve(t.Context(), pathOf(t, path))
		requireUnknown(t, err)
	}
}

func TestOnlyPublicFunctionsOfCoreGetABody(t *testing.T) {
	crate := build(t, "pub fn k() {}")
	instance, err := crate.CoreFunction(t.Context(), pathOf(t, "<u16 as core::iter::Step>::forward"), 2)
	require.NoError(t, err)
	assert.Equal(t, 3, instance.Body.ArgCount)
	assert.Equal(t, "u16", instance.Body.Locals[0].Type.String())
	assert.True(t, crate.InSysroot(instance.Body.Blocks[0].Terminator.Span))

	_, err = crate.CoreFunction(t.Context(), pathOf(t, "core::ptr::swap_nonoverlapping_bytes"), 3)
	requireUnknown(t, err)
}

func TestDropGlueExistsOnlyWhereADropDoesSomething(t *testing.T) {
	crate := build(t, `pub struct Plain(u32);
pub struct Guard(*mut u32);
impl Drop for Guard { fn drop(&mut self) { unsafe { *self.0 = 0 } } }
pub fn k(_: (Plain, Guard)) {}`)
	glue, err := crate.DropGlue(t.Context(), typeOf(t, "core::option::Option<Plain>"))
	require.NoError(t, err)
	assert.Nil(t, glue)
	glue, err = crate.DropGlue(t.Context(), typeOf(t, "(Plain, Guard)"))
	require.NoError(t, err)
	require.NotNil(t, glue)
	assert.Equal(t, "*mut (Plain, Guard)", glue.Body.Locals[1].Type.String())
}

func TestFactsThatMirHides(t *testing.T) {
	crate := build(t, `#![feature(asm_experimental_arch)]
::core::arch::global_asm!(".shared .b8 table[{}];", const 4 * 4);
mod core {}
unsafe extern "C" { #[link_name = "other"] fn renamed(); fn plain(); }
pub fn defined() {}`)
	for path, expected := range map[string]string{"renamed": "other", "plain": "plain", "defined": ""} {
		symbol, err := crate.LinkName(t.Context(), path)
		require.NoError(t, err)
		assert.Equal(t, expected, symbol)
	}
	texts, err := crate.GlobalAsm(t.Context())
	require.NoError(t, err)
	assert.Contains(t, strings.Join(texts, ""), "table[16];")
	isCore, err := crate.IsCore(t.Context())
	require.NoError(t, err)
	assert.False(t, isCore)
}

func TestBadInputNamesItsPlace(t *testing.T) {
	dir := writeFiles(t, map[string]string{"k.rs": "\npub fn k() -> u8 { true }", "k.mir": "\nnonsense"})
	for input, message := range map[string]string{"k.rs": "k.rs:2", "k.mir": "k.mir:2", ".": "has no Cargo.toml", "missing.rs": "missing.rs"} {
		_, err := rustc.Build(t.Context(), filepath.Join(dir, input), rustc.Options{})
		assert.ErrorContains(t, err, message)
	}
}

func TestASourceThatAnOlderFileReplacesIsCompiledAgain(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"Cargo.toml": "[package]\nname = \"k\"\nedition = \"2024\"",
		"src/lib.rs": "#![no_std]\npub fn newer() {}", "backup": "#![no_std]\npub fn older() {}",
	})
	require.NoError(t, os.Chtimes(filepath.Join(dir, "backup"), time.Time{}, time.Unix(1e9, 0)))
	_, err := rustc.Build(t.Context(), dir, rustc.Options{})
	require.NoError(t, err)
	require.NoError(t, os.Rename(filepath.Join(dir, "backup"), filepath.Join(dir, "src/lib.rs")))
	crates, err := rustc.Build(t.Context(), dir, rustc.Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"older"}, functionNames(t, crates[0]))
}

func TestCargoKeepsTheUsersSettingsAndFolder(t *testing.T) {
	files := map[string]string{
		"Cargo.toml":         "[workspace]\nmembers = [\"device\", \"host\"]\nresolver = \"3\"\n[profile.release]\noverflow-checks = true",
		".cargo/config.toml": "[build]\nrustflags = [\"--cfg\", \"tuned\"]",
		"device/Cargo.toml":  "[package]\nname = \"device\"\nedition = \"2024\"\n[features]\nextra = []",
		"device/src/lib.rs":  "#![no_std]\n#[cfg(tuned)] pub fn tuned() {}\n#[cfg(feature = \"extra\")] pub fn extra() {}",
		"host/Cargo.toml":    "[package]\nname = \"host\"\nedition = \"2024\"",
		"host/src/main.rs":   "fn main() { println!() }",
	}
	dir := writeFiles(t, files)
	crates, err := rustc.Build(t.Context(), dir, rustc.Options{})
	require.NoError(t, err)
	require.Len(t, crates, 1, "the host program is left out")
	assert.True(t, crates[0].OverflowChecks)
	assert.Equal(t, []string{"tuned"}, functionNames(t, crates[0]))

	crates, err = rustc.Build(t.Context(), dir, rustc.Options{Packages: []string{"device"}, Features: []string{"extra"}})
	require.NoError(t, err)
	assert.Equal(t, []string{"tuned", "extra"}, functionNames(t, crates[0]))

	_, err = rustc.Build(t.Context(), dir, rustc.Options{Packages: []string{"absent"}})
	assert.ErrorContains(t, err, `no package "absent"`)

	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			assert.Contains(t, files, path, "the build wrote into the user's folder")
		}
		return err
	}))
}
