package export

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/bundle"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

// stagingDir holds a bundle's files until all are written, so that a failure to write one changes nothing.
const stagingDir = ".cuq-partial"

// create makes a new folder appear whole.
func create(dir string, files map[string]string) error {
	parent := filepath.Dir(filepath.Clean(dir))
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return err
	}
	aside, err := os.MkdirTemp(parent, stagingDir)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(aside) }()
	root, err := os.OpenRoot(aside)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := stage(root, files); err != nil {
		return err
	}
	return os.Rename(filepath.Join(aside, stagingDir), dir)
}

// replace renames file by file, since the folder may hold the user's files too, or be a shell's. It
// does not touch a file that stays the same, so that make does not build it again.
func replace(dir string, old []string, files map[string]string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	old = slices.DeleteFunc(old, func(file string) bool { _, stays := files[file]; return stays })
	maps.DeleteFunc(files, func(file, wanted string) bool {
		text, err := root.ReadFile(file)
		return err == nil && string(text) == wanted && file != bundle.ManifestFile
	})
	defer func() { _ = root.RemoveAll(stagingDir) }()
	if err := stage(root, files); err != nil {
		return err
	}
	for _, file := range old {
		if err := root.Remove(file); err != nil {
			return err
		}
	}
	if err := root.MkdirAll(judge.Kernels.Dir, 0o755); err != nil {
		return err
	}
	// The earlier manifest stays to the end, since it says which files a later run may replace.
	delete(files, bundle.ManifestFile)
	for _, file := range append(slices.Sorted(maps.Keys(files)), bundle.ManifestFile) {
		if err := root.MkdirAll(path.Dir(file), 0o755); err != nil {
			return err
		}
		if err := root.Rename(path.Join(stagingDir, file), file); err != nil {
			return err
		}
	}
	return nil
}

func stage(root *os.Root, files map[string]string) error {
	if err := root.MkdirAll(path.Join(stagingDir, judge.Kernels.Dir), 0o755); err != nil {
		return err
	}
	for file, text := range files {
		file = path.Join(stagingDir, file)
		if err := root.MkdirAll(path.Dir(file), 0o755); err != nil {
			return err
		}
		if err := root.WriteFile(file, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
