package rustc_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

func TestNoInputThatAnOlderFileReplacesStaysStale(t *testing.T) {
	t.Parallel()
	const made = `include!(concat!(env!("OUT_DIR"), "/made.rs"))`
	files := map[string]string{
		"Cargo.toml": "[package]\nname = \"k\"\nedition = \"2024\"\n[dependencies]\n",
		"src/lib.rs": `#![no_std] pub fn k() -> [u32; 4] { [include!("included.txt"), declared::made(), silent::made(), forgetful::made()] }`,
	}
	inputs := []string{"src/included.txt"}
	for name, script := range map[string]struct{ prints, reads string }{
		"declared":  {"cargo::rerun-if-changed=../data", "../data/input.txt"},
		"silent":    {"", "input.rs"},
		"forgetful": {"cargo:rerun-if-changed=build.rs", "input.txt"},
	} {
		files["Cargo.toml"] += fmt.Sprintf("%s = { path = %[1]q }\n", name)
		files[name+"/Cargo.toml"] = fmt.Sprintf("[package]\nname = %q\nedition = \"2024\"", name)
		files[name+"/src/lib.rs"] = "#![no_std] pub fn made() -> u32 { " + made + " }"
		files[name+"/build.rs"] = fmt.Sprintf(`fn main() { println!(%q); std::fs::copy(%q, std::env::var("OUT_DIR").unwrap() + "/made.rs").unwrap(); }`,
			script.prints, script.reads)
		inputs = append(inputs, filepath.Join(name, script.reads))
	}
	for _, file := range inputs {
		files[file] = "0"
	}
	dir := writeFiles(t, files)
	_, err := rustc.Build(t.Context(), dir, rustc.Options{})
	require.NoError(t, err)

	for i, file := range inputs {
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), fmt.Append(nil, i+1), 0o644))
		require.NoError(t, os.Chtimes(filepath.Join(dir, file), time.Time{}, time.Unix(1e9, 0)))
	}
	crates, err := rustc.Build(t.Context(), dir, rustc.Options{})
	require.NoError(t, err)
	body, err := crates[0].Dump.Lookup("k")[0].Body()
	require.NoError(t, err)
	var code string
	for _, block := range body.Blocks {
		for _, statement := range block.Statements {
			code += statement.Text
		}
	}
	for i, file := range inputs {
		assert.Contains(t, code, fmt.Sprintf("const %d_u32", i+1), file)
	}
}
