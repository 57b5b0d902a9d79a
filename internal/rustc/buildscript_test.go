package rustc_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/rustc"
)

func TestNoInputThatAnOlderFileReplacesStaysStale(t *testing.T) {
	t.Parallel()
	script := func(declaration string) string {
		return `fn main() { println!("` + declaration + `");
			std::fs::copy("data/input.txt", std::env::var("OUT_DIR").unwrap() + "/made.rs").unwrap(); }`
	}
	const made = `include!(concat!(env!("OUT_DIR"), "/made.rs"))`
	dir := writeFiles(t, map[string]string{
		"Cargo.toml": "[package]\nname = \"k\"\nedition = \"2024\"\n[dependencies]\ndep = { path = \"dep\" }",
		"build.rs":   script("cargo::rerun-if-changed=data"), "data/input.txt": "0", "src/included.txt": "0",
		"src/lib.rs":     "#![no_std]\npub fn k() -> [u32; 3] { [" + made + `, include!("included.txt"), dep::made()] }`,
		"dep/Cargo.toml": "[package]\nname = \"dep\"\nedition = \"2024\"", "dep/build.rs": script(""), "dep/data/input.txt": "0",
		"dep/src/lib.rs": "#![no_std]\npub fn made() -> u32 { " + made + " }",
	})
	dump := func() (text string) {
		crates, err := rustc.Build(t.Context(), dir, rustc.Options{})
		require.NoError(t, err)
		body, err := crates[0].Dump.Lookup("k")[0].Body()
		require.NoError(t, err)
		for _, block := range body.Blocks {
			for _, statement := range block.Statements {
				text += statement.Text
			}
		}
		return text
	}
	dump()
	for file, number := range map[string]string{"data/input.txt": "7", "src/included.txt": "8", "dep/data/input.txt": "9"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(number), 0o644))
		require.NoError(t, os.Chtimes(filepath.Join(dir, file), time.Time{}, time.Unix(1e9, 0)))
		assert.Contains(t, dump(), "const "+number+"_u32", file)
	}
}
