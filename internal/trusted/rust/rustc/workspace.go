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

// Workspace is what `cargo metadata` says.
type Workspace struct {
	Root           string    `json:"workspace_root"`
	Packages       []Package `json:"packages"`
	DefaultMembers []string  `json:"workspace_default_members"`
}

type Package struct {
	ID           string        `json:"id"`
	Name         string        `json:"name"`
	Manifest     string        `json:"manifest_path"`
	Targets      []CargoTarget `json:"targets"`
	Dependencies []struct {
		Name     string   `json:"name"`
		Kind     string   `json:"kind"` // empty unless it is for tests or the build script
		Optional bool     `json:"optional"`
		Features []string `json:"features"`
	} `json:"dependencies"`
	Features map[string][]string `json:"features"`
}

func (p Package) dialect() Dialect {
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

type CargoTarget struct {
	Name     string   `json:"name"`
	Kind     []string `json:"kind"`
	Source   string   `json:"src_path"`
	Features []string `json:"required-features"`
}

// Ships reports whether a plain `cargo build` makes the target.
func (t CargoTarget) Ships() bool { return t.isLibrary() || slices.Contains(t.Kind, "bin") }

func (t CargoTarget) isLibrary() bool {
	return slices.ContainsFunc(t.Kind, func(kind string) bool { return strings.HasSuffix(kind, "lib") })
}

func (p Package) Dir() string { return filepath.Dir(p.Manifest) }

// configuredFrom returns the folder to run cargo in. That is top, unless the package has a configuration
// of its own further down, which cargo would not read from there.
func (p Package) configuredFrom(top string) string {
	for dir := p.Dir(); dir != top && Within(top, dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".cargo", "config.toml")) || exists(filepath.Join(dir, ".cargo", "config")) {
			return dir
		}
	}
	return top
}

// NeedsStd reports whether the package is taken for the host's. It has to be told before any build,
// since a host's build script may need tools that cuq does not.
func (p Package) NeedsStd() bool {
	return p.dialect() == Stock && !slices.ContainsFunc(p.Targets, func(t CargoTarget) bool {
		source, err := os.ReadFile(t.Source)
		return t.Ships() && (err != nil || contract.IsNoStd(string(source)))
	})
}

// PackageIn returns the member whose folder is dir, or nil.
func (w *Workspace) PackageIn(dir string) *Package {
	if i := slices.IndexFunc(w.Packages, func(p Package) bool { return p.Dir() == dir }); i >= 0 {
		return &w.Packages[i]
	}
	return nil
}

func readWorkspace(ctx context.Context, cargo *invocation, manifest string) (*Workspace, error) {
	text, err := cargo.run(ctx, "metadata", "--no-deps", "--format-version=1", "--manifest-path", manifest)
	if err != nil {
		return nil, fmt.Errorf("cargo cannot read %s:\n%w", manifest, err)
	}
	var w Workspace
	return &w, json.Unmarshal(text, &w)
}

// selectPackages returns the packages that were asked for. By default those are
// cargo's, less the host programs that share a workspace with the kernels. If that
// leaves none, they are the kernels' packages below dir, as cuda-oxide's always are.
func (w *Workspace) selectPackages(dir string, opts Options) ([]Package, error) {
	var names []string
	var selected []Package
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
	isHost := Package.NeedsStd
	if slices.ContainsFunc(w.Packages, func(p Package) bool { return dialectOf(p.Name) != Stock }) {
		// In a dialect's own repository, the other no_std packages are parts of its runtime.
		isHost = func(p Package) bool { return p.dialect() == Stock }
	}
	forDevice := slices.DeleteFunc(slices.Clone(selected), isHost)
	none := len(forDevice) == 0
	for _, p := range w.Packages {
		below := strings.HasPrefix(p.Manifest, dir+string(filepath.Separator))
		if below && !isHost(p) && (none || p.dialect() == CUDAOxide) && !slices.ContainsFunc(forDevice, func(q Package) bool { return q.ID == p.ID }) {
			forDevice = append(forDevice, p)
		}
	}
	if len(forDevice) == 0 {
		return selected, nil
	}
	for _, p := range selected {
		if p.NeedsStd() {
			opts.progress("skipping package %s, which is not no_std", p.Name)
		}
	}
	return forDevice, nil
}
