package rustc

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
)

// printShallowDeclarations spares rustc long chains of `else if` and deep nests of loops, which it prints in cubic time.
// It returns nil if there are none, or if the sources do not parse without them.
func (c *Crate) printShallowDeclarations(ctx context.Context) []byte {
	if c.invocation == nil || c.Local && c.usesProcMacro {
		return nil
	}
	files := []string{under(c.invocation.Dir, c.rootFile)}
	if c.stem != "" {
		files, _ = c.filesRead(ctx) // one that is left out costs only time
	}
	edited := map[string]string{}
	for _, file := range slices.DeleteFunc(files, func(file string) bool { return filepath.Ext(file) != ".rs" }) {
		source, _ := os.ReadFile(file) // rustc reports what cannot be read
		if text := contract.Flatten(string(source)); text != "" {
			edited[filepath.Clean(file)] = text
		}
	}
	if len(edited) == 0 {
		return nil
	}
	root, err := os.MkdirTemp("", "cuq-overlay-")
	if err != nil {
		return nil
	}
	defer func() { _ = os.RemoveAll(root) }()
	shallow, filter := *c.invocation, declarationsFilter()
	shallow.Dir, shallow.Args = root+shallow.Dir, slices.Clone(shallow.Args)
	if i := slices.Index(shallow.Args, c.rootFile); i >= 0 && filepath.IsAbs(c.rootFile) {
		shallow.Args[i] = root + c.rootFile
	}
	if overlay(root, string(filepath.Separator), edited) != nil || c.timed(ctx, &shallow, filter, printHIR) != nil {
		return nil
	}
	return bytes.ReplaceAll(filter.kept, []byte(root), nil)
}

// overlay makes root+dir look like dir, but for the edited files.
func overlay(root, dir string, edited map[string]string) error {
	entries, err := os.ReadDir(dir)
	err = errors.Join(err, os.MkdirAll(root+dir, 0o700))
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		isAbove := false
		for file := range edited {
			isAbove = isAbove || entry.IsDir() && strings.HasPrefix(file, path+string(filepath.Separator))
		}
		if text, isEdited := edited[path]; isEdited {
			err = errors.Join(err, os.WriteFile(root+path, []byte(text), 0o600))
		} else if isAbove {
			err = errors.Join(err, overlay(root, path, edited))
		} else {
			err = errors.Join(err, os.Symlink(path, root+path))
		}
	}
	return err
}
