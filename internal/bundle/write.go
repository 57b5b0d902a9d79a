package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/cuq-verifier/cuq/internal/byhand"
	"github.com/cuq-verifier/cuq/theories"
)

// Writable returns an error unless dir is missing, empty, or an earlier bundle whose files are as
// cuq wrote them. Call it before slow work whose result is meant for dir. Whether a translation
// may replace edited proofs is known only to [Write].
func Writable(dir string, kind Kind) error {
	_, err := replaceable(dir, func(file, _ string) bool { return kind == Translated && path.Dir(file) == byhand.Dir })
	return err
}

// replaceable lists the files in dir that cuq wrote. Each has to be as it was, or else spare.
func replaceable(dir string, isSpare func(file, text string) bool) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write to %s: %w", dir, err)
	}
	earlier, err := readManifest(os.DirFS(dir))
	if err != nil {
		return nil, fmt.Errorf("%s holds files that cuq did not write; give --out a new or empty folder", dir)
	}
	var own []string
	for _, file := range slices.Sorted(maps.Keys(earlier.Files)) {
		text, err := fs.ReadFile(os.DirFS(dir), file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil || digest(text) != earlier.Files[file] && !isSpare(file, string(text)) {
			remedy := "move it"
			if path.Dir(file) == byhand.Dir {
				remedy = "copy it to the crate's proofs/"
			}
			return nil, fmt.Errorf("%s has changed since cuq wrote it; %s, or give --out another folder", path.Join(dir, file), remedy)
		}
		own = append(own, file)
	}
	return own, nil
}

// Write writes a Coq project to dir. It replaces an earlier bundle, and of other files only proofs
// of which the crate has a copy.
func Write(dir string, kind Kind, library theories.Copy, kernels []Kernel) error {
	files := contents(library, kernels)
	isSpare := func(file, text string) bool {
		return isInCrate(kernels, file, text) || kind == Translated && files[file] == text
	}
	own, err := replaceable(dir, isSpare)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	m := manifest{Format: Format, Kind: kind, Theories: library.Digest(), Modified: library.Changes(), Kernels: kernels, Files: map[string]string{}}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if _, err := root.Lstat(file); err == nil && !slices.Contains(own, file) {
			if text, err := root.ReadFile(file); err != nil || !isSpare(file, string(text)) {
				return fmt.Errorf("cuq did not write %s; move it, or give --out another folder", path.Join(dir, file))
			}
			own = append(own, file)
		}
		m.Files[file] = digest([]byte(files[file]))
	}
	listing, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	files[manifestFile] = string(listing) + "\n"
	return replace(root, own, files)
}

// replace does not touch a file that stays the same, so that make does not build it again.
func replace(root *os.Root, old []string, files map[string]string) error {
	for _, file := range old {
		wanted, stays := files[file]
		if text, err := root.ReadFile(file); err == nil && stays && string(text) == wanted {
			delete(files, file)
		} else if err := root.Remove(file); err != nil {
			return err
		}
	}
	if err := root.MkdirAll(byhand.Kernels.Dir, 0o755); err != nil {
		return err
	}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if err := root.MkdirAll(path.Dir(file), 0o755); err != nil {
			return err
		}
		if err := root.WriteFile(file, []byte(files[file]), 0o644); err != nil {
			return err
		}
	}
	return nil
}
