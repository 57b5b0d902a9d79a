package rustc

import (
	"io/fs"
	"path/filepath"
	"sync"
)

// Project is what was asked of cargo, and what it left out.
type Project struct {
	// Dir is the folder of the manifest that was named. File is set if only that file of its package was.
	Dir, File string
	// Narrowed is set if the packages were named one by one.
	Narrowed bool

	Workspace    *Workspace
	Selected     []Package
	HostPrograms []string // the root files of the binaries that link std

	mutex               sync.Mutex
	local, scriptInputs []string // the folders of the packages that have a path, and what build scripts may read
	failure             error
}

// Root is the folder of the workspace.
func (p *Project) Root() string { return p.Workspace.Root }

// PackageOf returns the nearest folder above an absolute path that has a manifest, or "".
func PackageOf(path string) string {
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		if exists(filepath.Join(dir, ManifestName)) {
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
