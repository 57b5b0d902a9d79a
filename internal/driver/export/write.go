// Package export writes bundles and translations without harm to the user's files. Start with [Write].
package export

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/bundle"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
	"github.com/cuq-verifier/cuq/theories"
)

// Writable returns an error unless dir is missing, empty, or an earlier bundle whose files are as
// cuq wrote them. Call it before slow work whose result is meant for dir. Whether a translation
// may replace edited proofs is known only to [Write].
func Writable(dir string, kind bundle.Kind) error {
	_, err := replaceable(dir, func(file, _ string) bool { return kind == bundle.Translated && path.Dir(file) == judge.ProofsDir })
	return err
}

// replaceable lists the files in dir that cuq wrote. Each has to be as it was, or else spare.
func replaceable(dir string, isSpare func(file, text string) bool) ([]string, error) {
	entries, err := os.ReadDir(dir)
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == stagingDir })
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write to %s: %w", dir, err)
	}
	earlier, err := bundle.ReadManifest(os.DirFS(dir))
	if err != nil {
		return nil, fmt.Errorf("%s holds files that cuq did not write; give --out a new or empty folder", dir)
	}
	var own []string
	for _, file := range slices.Sorted(maps.Keys(earlier.Files)) {
		saved, err := fs.ReadFile(os.DirFS(dir), file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		// A file's digest may be of CRLF, since releases copied a crate's proofs as they were.
		text := textfile.Normalise(saved)
		if err != nil || !slices.Contains([]string{digest(saved), digest([]byte(text))}, earlier.Files[file]) && !isSpare(file, text) {
			remedy := "move it"
			if path.Dir(file) == judge.ProofsDir {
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
func Write(dir string, kind bundle.Kind, library theories.Copy, kernels []bundle.Kernel) error {
	proofs, bindings := drafts(kernels)
	files := bundle.Contents(library, kernels, proofs, bindings...)
	isSpare := func(file, text string) bool {
		wanted, stays := files[file]
		return isInCrate(kernels, file, text) || stays && wanted == text
	}
	own, err := replaceable(dir, isSpare)
	if err != nil {
		return err
	}
	m := bundle.Manifest{Format: bundle.Format, Kind: kind, Theories: library.Digest(), Modified: library.Changes(), Kernels: kernels, Files: map[string]string{}}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if _, err := fs.Lstat(os.DirFS(dir), file); err == nil && !slices.Contains(own, file) {
			if text, err := textfile.Read(os.DirFS(dir), file); err != nil || !isSpare(file, text) {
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
	files[bundle.ManifestFile] = string(listing) + "\n"
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		return create(dir, files)
	}
	return replace(dir, own, files)
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}
