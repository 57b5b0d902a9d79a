package rustc

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
)

// workspace is what `cargo metadata` says.
type workspace struct {
	Root           string         `json:"workspace_root"`
	Packages       []cargoPackage `json:"packages"`
	DefaultMembers []string       `json:"workspace_default_members"`
}

type cargoPackage struct {
	ID           string        `json:"id"`
	Name         string        `json:"name"`
	Manifest     string        `json:"manifest_path"`
	Targets      []cargoTarget `json:"targets"`
	Dependencies []struct {
		Name     string   `json:"name"`
		Kind     string   `json:"kind"` // empty unless it is for tests or the build script
		Optional bool     `json:"optional"`
		Features []string `json:"features"`
	} `json:"dependencies"`
	Features map[string][]string `json:"features"`
}

func (p cargoPackage) dialect() Dialect {
	found := Stock
	for _, dependency := range p.Dependencies {
		switch {
		case dependency.Name == "cuda_builder":
			return Stock // a host program, which may share types with its kernels through cuda_std
		case dependency.Kind == "":
			found = max(found, dialectOf(dependency.Name))
		}
	}
	return found
}

type cargoTarget struct {
	Name     string   `json:"name"`
	Kind     []string `json:"kind"`
	Source   string   `json:"src_path"`
	Features []string `json:"required-features"`
}

// ships reports whether a plain `cargo build` makes the target.
func (t cargoTarget) ships() bool { return t.isLibrary() || slices.Contains(t.Kind, "bin") }

func (t cargoTarget) isLibrary() bool {
	return slices.ContainsFunc(t.Kind, func(kind string) bool { return strings.HasSuffix(kind, "lib") })
}

func (p cargoPackage) dir() string { return filepath.Dir(p.Manifest) }

// configuredFrom returns the folder to run cargo in. That is top, unless the package has a configuration
// of its own further down, which cargo would not read from there.
func (p cargoPackage) configuredFrom(top string) string {
	for dir := p.dir(); dir != top && Within(top, dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".cargo", "config.toml")) || exists(filepath.Join(dir, ".cargo", "config")) {
			return dir
		}
	}
	return top
}

// needsStd reports whether the package is taken for the host's. It has to be told before any build,
// since a host's build script may need tools that cuq does not.
func (p cargoPackage) needsStd() bool {
	return p.dialect() == Stock && !slices.ContainsFunc(p.Targets, func(t cargoTarget) bool {
		source, err := os.ReadFile(t.Source)
		return t.ships() && (err != nil || contract.IsNoStd(string(source)))
	})
}

// packageIn returns the member whose folder is dir, or nil.
func (w *workspace) packageIn(dir string) *cargoPackage {
	if i := slices.IndexFunc(w.Packages, func(p cargoPackage) bool { return p.dir() == dir }); i >= 0 {
		return &w.Packages[i]
	}
	return nil
}

func readWorkspace(ctx context.Context, cargo *invocation, manifest string) (*workspace, error) {
	text, err := cargo.run(ctx, "metadata", "--no-deps", "--format-version=1", "--manifest-path", manifest)
	if err != nil {
		return nil, fmt.Errorf("cargo cannot read %s:\n%w", manifest, err)
	}
	var w workspace
	return &w, json.Unmarshal(text, &w)
}

// selectPackages returns the packages that were asked for. By default those are
// cargo's, less the host programs that share a workspace with the kernels. If that
// leaves none, they are the kernels' packages below dir, as cuda-oxide's always are.
func (w *workspace) selectPackages(dir string, opts Options) ([]cargoPackage, error) {
	var names []string
	var selected []cargoPackage
	for _, p := range w.Packages {
		names = append(names, p.Name)
		if slices.Contains(opts.Packages, p.Name) || (len(opts.Packages) == 0 && slices.Contains(w.DefaultMembers, p.ID)) {
			selected = append(selected, p)
		}
	}
	for _, name := range opts.Packages {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("%s has no package %q; it has %s", w.Root, name, strings.Join(names, ", "))
		}
	}
	if len(opts.Packages) > 0 {
		return selected, nil
	}
	isHost := cargoPackage.needsStd
	if slices.ContainsFunc(w.Packages, func(p cargoPackage) bool { return dialectOf(p.Name) != Stock }) {
		// In a dialect's own repository, the other no_std packages are parts of its runtime.
		isHost = func(p cargoPackage) bool { return p.dialect() == Stock }
	}
	forDevice := slices.DeleteFunc(slices.Clone(selected), isHost)
	none := len(forDevice) == 0
	for _, p := range w.Packages {
		below := strings.HasPrefix(p.Manifest, dir+string(filepath.Separator))
		if below && !isHost(p) && (none || p.dialect() == CUDAOxide) && !slices.ContainsFunc(forDevice, func(q cargoPackage) bool { return q.ID == p.ID }) {
			forDevice = append(forDevice, p)
		}
	}
	if len(forDevice) == 0 {
		return selected, nil
	}
	for _, p := range selected {
		if p.needsStd() {
			opts.progress("skipping package %s, which is not no_std", p.Name)
		}
	}
	return forDevice, nil
}
