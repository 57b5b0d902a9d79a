package rustc

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
)

// workspace is what `cargo metadata` says.
type workspace struct {
	Root           string         `json:"workspace_root"`
	Packages       []cargoPackage `json:"packages"`
	DefaultMembers []string       `json:"workspace_default_members"`
}

type cargoPackage struct {
	ID      string        `json:"id"`
	Name    string        `json:"name"`
	Targets []cargoTarget `json:"targets"`
}

type cargoTarget struct {
	Kind   []string `json:"kind"`
	Source string   `json:"src_path"`
}

func (t cargoTarget) isLibrary() bool {
	return slices.ContainsFunc(t.Kind, func(kind string) bool { return strings.HasSuffix(kind, "lib") })
}

func (p cargoPackage) hasLibrary() bool { return slices.ContainsFunc(p.Targets, cargoTarget.isLibrary) }

// needsStd reports whether the package is sure not to compile for a GPU.
func (p cargoPackage) needsStd() bool {
	return !slices.ContainsFunc(p.Targets, func(t cargoTarget) bool {
		source, err := os.ReadFile(t.Source)
		return err != nil || bytes.Contains(source, []byte("no_std"))
	})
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
// cargo's, less the host programs that share a workspace with the kernels.
func (w *workspace) selectPackages(opts Options) ([]cargoPackage, error) {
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
	forDevice := slices.DeleteFunc(slices.Clone(selected), cargoPackage.needsStd)
	if len(opts.Packages) > 0 || len(forDevice) == 0 {
		return selected, nil
	}
	for _, p := range selected {
		if p.needsStd() {
			opts.progress("skipping package %s, which is not no_std", p.Name)
		}
	}
	return forDevice, nil
}
