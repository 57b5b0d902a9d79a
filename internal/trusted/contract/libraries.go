package contract

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

// proofsTable is the `[proofs]` table of a cuq.toml.
type proofsTable struct {
	// Libraries maps a logical name to a folder of compiled Coq files.
	Libraries map[string]string `toml:"libraries"`
}

// Library is a folder that people's proofs may load under a logical name.
type Library struct{ Name, Dir string }

var logicalName = regexp.MustCompile(`^\pL[\pL\pN_']*(\.\pL[\pL\pN_']*)*$`)

// IsLibraryName reports whether a library under this name would hide none of cuq's or Coq's.
func IsLibraryName(name string) bool {
	first, _, _ := strings.Cut(name, ".")
	return logicalName.MatchString(name) && !slices.Contains([]string{"Coq", "Corelib", "Stdlib", "Cuq", "Kernels", "Proofs", "Theorems", "Searched"}, first)
}

// ProofLibraries lists those that the cuq.toml in dir names, if there is one.
func ProofLibraries(dir string) ([]Library, error) {
	file := filepath.Join(dir, ConfigName)
	text, err := os.ReadFile(file)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var document struct {
		Proofs proofsTable `toml:"proofs"`
	}
	if err := toml.Unmarshal([]byte(textfile.Decode(text)), &document); err != nil {
		return nil, tomlError(file, err)
	}
	var all []Library
	for _, name := range slices.Sorted(maps.Keys(document.Proofs.Libraries)) {
		if !IsLibraryName(name) {
			return nil, errorAt(lineSpan(file, 1), "a library cannot be named `%s`, which is no Coq name, or one that cuq or Coq uses", name)
		}
		folder := document.Proofs.Libraries[name]
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		if folder, err = filepath.Abs(folder); err != nil {
			return nil, err
		}
		all = append(all, Library{name, folder})
	}
	return all, nil
}
