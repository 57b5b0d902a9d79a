package rustc

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cuq-verifier/cuq/internal/timing"
	"github.com/cuq-verifier/cuq/mir"
)

var notInCrateName = regexp.MustCompile(`\W`)

func crateName(path string) string {
	name := notInCrateName.ReplaceAllString(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), "_")
	if name == "core" || name == "compiler_builtins" { // every crate links these
		return name + "_"
	}
	return name
}

// newCrate describes an input that is no cargo package. Its spans start from
// the current folder, so they name files as the user did.
func newCrate(input string, kind InputKind) (*Crate, error) {
	root, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	path, err := filepath.Abs(input)
	return &Crate{Name: crateName(path), Kind: kind, Dir: filepath.Dir(path), SourceRoot: root}, err
}

func buildFile(ctx context.Context, file string, opts Options) (*Crate, error) {
	crate, err := newCrate(file, LoneFile)
	if err != nil {
		return nil, err
	}
	t, err := readyToolchain(ctx, crate.Dir, opts)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(file, "-") {
		file = "./" + file
	}
	crate.toolchain, crate.OverflowChecksKnown = t, true
	crate.invocation = t.command(crate.SourceRoot, t.loneFileArgs(crate.Name, file)...)
	// Every run needs the declarations too, and whoever asks for them gets their error.
	var declarations sync.WaitGroup
	declarations.Go(func() { _, _ = crate.declarationsText(ctx) })
	defer declarations.Wait()
	text, err := crate.invocation.run(ctx, "-Zunpretty=mir")
	if err != nil {
		return nil, fmt.Errorf("%s does not compile for %s:\n%w", file, Target, err)
	}
	defer timing.Start("parse")()
	crate.Dump, err = mir.Parse("MIR of "+file, text)
	return crate, err
}

func (t *toolchain) loneFileArgs(name, file string) []string {
	args := []string{
		"--crate-name", name, "--edition=2024", "--crate-type=lib", "-O",
		"--target", Target, t.archFlag(), "--sysroot", t.sysroot,
		"-Zcrate-attr=no_std", // the target has no std, so the file need not say so
	}
	return slices.Concat(args, t.recipe(), []string{file})
}

// finalPasses are the points at which -Zdump-mir shows a finished body, latest first.
var finalPasses = []string{"runtime-optimized.after", "PreCodegen.after"}

func readDumpFolder(dir string, opts Options) (*Crate, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, pass := range finalPasses {
		var files []string
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), "."+pass+".mir") {
				files = append(files, filepath.Join(dir, entry.Name()))
			}
		}
		if len(files) > 0 {
			return readDump(dir, files, opts)
		}
	}
	return nil, fmt.Errorf("%s has no Cargo.toml, and no file that `rustc -Zdump-mir=PreCodegen` writes; "+
		"name a crate's folder, a .rs file or a .mir file", dir)
}

func readDump(input string, files []string, opts Options) (*Crate, error) {
	crate, err := newCrate(input, SavedDump)
	if err != nil {
		return nil, err
	}
	crate.options = opts
	crate.Dump, err = parseFiles(input, files)
	return crate, err
}

func parseFiles(name string, files []string) (*mir.Dump, error) {
	defer timing.Start("parse")()
	dump, err := mir.Parse(name, nil)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if err := dump.Include(file, text); err != nil {
			return nil, err
		}
	}
	return dump, nil
}
