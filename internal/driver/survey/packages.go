package survey

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

// isPackage reports whether dir may hold a package: it has a manifest, which is not just the workspace's.
func isPackage(p *rustc.Project, dir string) bool {
	return rustc.PackageOf(filepath.Join(dir, rustc.ManifestName)) == dir && (dir != p.Workspace.Root || p.Workspace.PackageIn(dir) != nil)
}

// selects reports whether the package in dir was built for its own sake.
func selects(p *rustc.Project, dir string) bool {
	return slices.ContainsFunc(p.Selected, func(selected rustc.Package) bool { return selected.Dir() == dir })
}

// whyNotBuilt explains a Rust file that is part of no crate that was built.
func whyNotBuilt(p *rustc.Project, file string) string {
	owner := p.Workspace.PackageIn(rustc.PackageOf(file))
	switch {
	case owner == nil:
		return "it is in no member of the workspace; name its folder or its file"
	case owner.NeedsStd():
		return fmt.Sprintf("the package `%s` is not `no_std`; name the file", owner.Name)
	case !selects(p, owner.Dir()):
		return fmt.Sprintf("the package `%s` is not selected; add `--package %[1]s`", owner.Name)
	}
	for _, t := range owner.Targets {
		isRoot := file == t.Source
		switch inFolder := filepath.Base(t.Source) == "main.rs" && filepath.Dir(t.Source) != filepath.Join(owner.Dir(), "src") && rustc.Within(filepath.Dir(t.Source), file); {
		case !isRoot && !inFolder:
		case !t.Ships():
			return fmt.Sprintf("it is in the %s `%s`, and only libraries and binaries are built", t.Kind[0], t.Name)
		case slices.Contains(p.HostPrograms, t.Source):
			return fmt.Sprintf("the binary `%s` is not `no_std`", t.Name)
		case len(t.Features) > 0:
			return fmt.Sprintf("the binary `%s` needs `--features %s`", t.Name, strings.Join(t.Features, ","))
		}
	}
	return "its file is no module of this build"
}
