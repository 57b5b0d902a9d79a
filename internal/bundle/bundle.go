// Package bundle writes kernels and their theorems as a Coq project, and checks such a project
// again. Start with [Write] or [Check].
//
// [Check] takes nothing but data from a bundle: the kernels, their contracts and the evidence. It
// states each theorem itself, against the embedded theories.
package bundle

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
	"strings"

	"github.com/cuq-verifier/cuq/internal/emit"
	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/theories"
)

// Format is the version of the layout and the manifest.
const Format = 1

const (
	manifestFile = "cuq-bundle.json"
	projectFile  = "_CoqProject"
	kernelsDir   = "kernels"
	theoriesDir  = "theories"
	// kernelsName is the logical name of kernelsDir.
	kernelsName = "Kernels"
)

// Kind tells a project with theorems from one with definitions only.
type Kind string

// The kinds of project.
const (
	Verified   Kind = "verified"
	Translated Kind = "translated"
)

// Kernel is one kernel of a bundle.
type Kernel struct {
	Name string `json:"name"`
	// Module names its file. It is empty if there is no theorem, or in a translation no definition.
	Module string `json:"module,omitempty"`
	// Verdicts maps each property with a theorem to "proved" or "refuted".
	Verdicts map[string]string `json:"verdicts"`
	emit.Movement
	// Text is the module's source.
	Text string `json:"-"`
	// Stub is the start of a person's proofs, in a translation.
	Stub string `json:"-"`
}

type manifest struct {
	Format   int      `json:"format"`
	Kind     Kind     `json:"kind"`
	Theories string   `json:"theories"`
	Kernels  []Kernel `json:"kernels"`
	// Files has the digest of each file as it was written, so that a later run replaces only its own.
	Files map[string]string `json:"files"`
}

var ensuresTheorems = map[string]emit.Ensures{"proved": emit.EnsuresProof, "refuted": emit.EnsuresRefutation}

// Verdicts spells claims as a manifest does.
func Verdicts(claims emit.Claims) map[string]string {
	verdicts := map[string]string{}
	for _, p := range claims.Proved {
		verdicts[p.String()] = "proved"
	}
	for _, p := range claims.Refuted {
		verdicts[p.String()] = "refuted"
	}
	for verdict, theorem := range ensuresTheorems {
		if claims.Ensures == theorem {
			verdicts["ensures"] = verdict
		}
	}
	return verdicts
}

// Claims are the theorems that the kernel's verdicts stand for.
func (k Kernel) Claims() emit.Claims {
	claims := emit.Claims{Movement: k.Movement, Ensures: ensuresTheorems[k.Verdicts["ensures"]]}
	for _, p := range kernel.Properties {
		switch k.Verdicts[p.String()] {
		case "proved":
			claims.Proved = append(claims.Proved, p)
		case "refuted":
			claims.Refuted = append(claims.Refuted, p)
		}
	}
	return claims
}

// Path is where the kernel's module lies in the bundle at dir.
func (k Kernel) Path(dir string) string { return path.Join(dir, k.file()) }

func (k Kernel) file() string { return path.Join(kernelsDir, k.Module+".v") }

// contents maps the path of each file but the manifest to its text.
func contents(kernels []Kernel) map[string]string {
	files := map[string]string{}
	for _, file := range theories.Files() {
		files[path.Join(theoriesDir, file)] = theories.Source(file)
	}
	for _, k := range kernels {
		if k.Module != "" {
			files[k.file()] = k.Text
		}
	}
	files[projectFile] = fmt.Sprintf("-Q %s %s\n-Q %s %s\n\n%s\n", theoriesDir, theories.Name, kernelsDir, kernelsName,
		strings.Join(slices.Sorted(maps.Keys(files)), "\n"))
	return files
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

func readManifest(dir fs.FS) (*manifest, error) {
	text, err := fs.ReadFile(dir, manifestFile)
	if err != nil {
		return nil, err
	}
	var m manifest
	if err := json.Unmarshal(text, &m); err != nil {
		return nil, fmt.Errorf("%s: %w", manifestFile, err)
	}
	return &m, nil
}

// Writable returns an error unless dir is missing, empty, or an earlier bundle whose files are as
// cuq wrote them. Call it before slow work whose result is meant for dir.
func Writable(dir string) error {
	_, err := replaceable(dir)
	return err
}

// replaceable lists the files in dir that cuq wrote.
func replaceable(dir string) ([]string, error) {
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
		if err != nil || digest(text) != earlier.Files[file] {
			return nil, fmt.Errorf("%s has changed since cuq wrote it; move it, or give --out another folder", path.Join(dir, file))
		}
		own = append(own, file)
	}
	return own, nil
}

// Write writes a Coq project to dir. It replaces an earlier bundle, and never any other file.
func Write(dir string, kind Kind, kernels []Kernel) error {
	own, err := replaceable(dir)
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
	files := contents(kernels)
	if kind == Translated {
		addStubs(files, kernels)
	}
	m := manifest{Format: Format, Kind: kind, Theories: theories.Digest(), Kernels: kernels, Files: map[string]string{}}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if _, err := root.Lstat(file); err == nil && !slices.Contains(own, file) {
			return fmt.Errorf("cuq did not write %s; move it, or give --out another folder", path.Join(dir, file))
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

func replace(root *os.Root, old []string, files map[string]string) error {
	for _, file := range old {
		if err := root.Remove(file); err != nil {
			return err
		}
	}
	if err := root.MkdirAll(kernelsDir, 0o755); err != nil {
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
