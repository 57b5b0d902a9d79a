package rustc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/timing"
	"github.com/cuq-verifier/cuq/mir"
)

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
	crate.Facts = &savedDump{crate: crate, options: opts}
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
