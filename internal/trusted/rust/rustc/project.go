package rustc

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Project is what was asked of cargo, and what it left out.
type Project struct {
	// Dir is the folder of the manifest that was named. File is set if only that file of its package was.
	Dir, File string
	// Narrowed is set if the packages were named one by one.
	Narrowed bool

	workspace    *workspace
	selected     []cargoPackage
	hostPrograms []string // the root files of the binaries that link std

	mutex               sync.Mutex
	local, scriptInputs []string // the folders of the packages that have a path, and what build scripts may read
	failure             error
}

// IsPackage reports whether dir may hold a package: it has a manifest, which is not just the workspace's.
func (p *Project) IsPackage(dir string) bool {
	return PackageOf(filepath.Join(dir, manifestName)) == dir && (dir != p.workspace.Root || p.workspace.packageIn(dir) != nil)
}

// Root is the folder of the workspace.
func (p *Project) Root() string { return p.workspace.Root }

// Selects reports whether the package in dir was built for its own sake.
func (p *Project) Selects(dir string) bool {
	return slices.ContainsFunc(p.selected, func(selected cargoPackage) bool { return selected.dir() == dir })
}

// WhyNotBuilt explains a Rust file that is part of no crate that was built.
func (p *Project) WhyNotBuilt(file string) string {
	owner := p.workspace.packageIn(PackageOf(file))
	switch {
	case owner == nil:
		return "it is in no member of the workspace; name its folder or its file"
	case owner.needsStd():
		return fmt.Sprintf("the package `%s` is not `no_std`; name the file", owner.Name)
	case !p.Selects(owner.dir()):
		return fmt.Sprintf("the package `%s` is not selected; add `--package %[1]s`", owner.Name)
	}
	for _, t := range owner.Targets {
		isRoot := file == t.Source
		switch inFolder := filepath.Base(t.Source) == "main.rs" && filepath.Dir(t.Source) != filepath.Join(owner.dir(), "src") && Within(filepath.Dir(t.Source), file); {
		case !isRoot && !inFolder:
		case !t.ships():
			return fmt.Sprintf("it is in the %s `%s`, and only libraries and binaries are built", t.Kind[0], t.Name)
		case slices.Contains(p.hostPrograms, t.Source):
			return fmt.Sprintf("the binary `%s` is not `no_std`", t.Name)
		case len(t.Features) > 0:
			return fmt.Sprintf("the binary `%s` needs `--features %s`", t.Name, strings.Join(t.Features, ","))
		}
	}
	return "its file is no module of this build"
}

// PackageOf returns the nearest folder above an absolute path that has a manifest, or "".
func PackageOf(path string) string {
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		if exists(filepath.Join(dir, manifestName)) {
			return dir
		}
	}
	return ""
}

// inRealFolder makes a path absolute and resolves the links to its folder, as cargo sees it from there.
func inRealFolder(file string) (string, error) {
	path, err := filepath.Abs(file)
	if err != nil {
		return "", err
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(path))
	return filepath.Join(dir, filepath.Base(path)), err
}

// Within reports whether path is dir or lies below it.
func Within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// SourceTree lists the files below root that can be read. It leaves out build output, vendored
// packages, and the hidden folders that hold no configuration.
func SourceTree(root string) []string {
	var files []string
	// The separator has a root that is a symbolic link followed.
	_ = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, _ error) error {
		switch path = filepath.Clean(path); {
		case entry == nil, entry.IsDir() && path == root:
		case !entry.IsDir():
			if entry.Type()&^fs.ModeSymlink == 0 { // reading a pipe would never end
				files = append(files, path)
			}
		case entry.Name()[0] == '.' && entry.Name() != ".cargo" && entry.Name() != ".config",
			exists(filepath.Join(path, "CACHEDIR.TAG")), exists(filepath.Join(path, ".cargo-checksum.json")):
			return fs.SkipDir
		}
		return nil
	})
	return files
}
