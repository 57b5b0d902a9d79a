package watch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

// Neither matches the hidden files in which editors keep their locks and drafts.
var (
	// setting matches the files that change a run by being there.
	setting = regexp.MustCompile(`/(cuq\.toml|Cargo\.(toml|lock)|rust-toolchain(\.toml)?|\.cargo/config(\.toml)?|proofs/[^./][^/]*\.v)$`)
	// source matches those that do once something refers to them.
	source = regexp.MustCompile(`/[^./][^/]*\.(rs|mir|v|cu|cuh)$`)
)

// settingFolders hold settings of the folder that they are in.
var settingFolders = []string{judge.ProofsDir, ".cargo"}

// scope tells which files matter. The folders in its paths are no symbolic links, as in those of events.
type scope struct {
	// Every source below one of the trees matters, and nothing below one of the outputs.
	trees, outputs []string
	// files are those that a run has read. Each of the parents has one of them, or a tree, below it.
	files, parents map[string]bool
	// incomplete is set while any source in a watched folder may be the one that is missing.
	incomplete bool
}

func newScope(paths, outputs []string) (*scope, error) {
	s := &scope{files: map[string]bool{}, parents: map[string]bool{}, incomplete: true}
	for _, output := range outputs {
		s.outputs = append(s.outputs, spellings(output)...)
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
		}
		s.add(path)
		names := spellings(path)
		// The cache may be set to a folder that holds the sources too.
		s.outputs = slices.DeleteFunc(s.outputs, func(output string) bool { return rustc.Within(output, names[0]) })
		owner := rustc.PackageOf(names[0])
		switch {
		case info.IsDir():
			s.trees = append(s.trees, names[len(names)-1])
		case owner != "":
			s.trees = append(s.trees, owner)
		}
		for ; owner != ""; owner = rustc.PackageOf(owner) {
			s.add(filepath.Join(owner, "Cargo.toml")) // it may be the workspace's
		}
	}
	return s, nil
}

// spellings returns a path in its real folder, and then where it leads if it is a symbolic link.
func spellings(path string) []string {
	path, _ = filepath.Abs(path) // without a working folder, no run finds it either
	if dir := filepath.Dir(path); dir != path {
		above := spellings(dir)
		path = filepath.Join(above[len(above)-1], filepath.Base(path))
	}
	if target, err := filepath.EvalSymlinks(path); err == nil && target != path {
		return []string{path, target}
	}
	return []string{path}
}

// add makes files matter, and returns those that did not yet.
func (s *scope) add(files ...string) (added []string) {
	for _, file := range files {
		for _, name := range spellings(file) {
			if s.files[name] {
				continue
			}
			s.files[name], added = true, append(added, name)
			for dir := filepath.Dir(name); !s.parents[dir]; dir = filepath.Dir(dir) {
				s.parents[dir] = true
			}
		}
	}
	return added
}

func below(roots []string, path string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return rustc.Within(root, path) })
}

// matters reports whether a change to a path in a watched folder calls for another run.
func (s *scope) matters(path string) bool {
	return !below(s.outputs, path) && (s.files[path] || s.parents[path] || setting.MatchString(path) ||
		source.MatchString(path) && (s.incomplete || below(s.trees, path)))
}

// enters reports whether a new folder is to be watched.
func (s *scope) enters(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && !s.skips(path) &&
		(s.incomplete || below(s.trees, path) || slices.Contains(settingFolders, filepath.Base(path)))
}

// skips reports whether a folder is hidden, or holds output. An input in it is watched all the same.
func (s *scope) skips(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, "CACHEDIR.TAG"))
	name := filepath.Base(folder)
	return err == nil || below(s.outputs, folder) || name[0] == '.' && !slices.Contains(settingFolders, name)
}

// walk visits each folder from root down before it lists it, so that no new file is missed. It returns the files.
func (s *scope) walk(root string, visit func(folder string) error) (files []string, err error) {
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil:
		case !entry.IsDir():
			files = append(files, path)
		case path != root && s.skips(path):
			return fs.SkipDir
		default:
			return visit(path)
		}
		return nil
	})
	return files, err
}

// eachFolder visits the folders to watch, some of which may not exist. A watch on a file itself would
// end as an editor saves it by renaming another.
func (s *scope) eachFolder(visit func(folder string) error) (err error) {
	for _, tree := range s.trees {
		_, failure := s.walk(tree, visit)
		err = cmp.Or(err, failure)
	}
	folders := map[string]bool{}
	for file := range s.files {
		dir := filepath.Dir(file)
		for _, err := os.Stat(dir); err != nil && dir != filepath.Dir(dir); _, err = os.Stat(dir) {
			dir = filepath.Dir(dir) // it may come back
		}
		folders[dir] = true
	}
	for folder := range folders {
		err = cmp.Or(err, visit(folder))
		for _, name := range settingFolders {
			err = cmp.Or(err, visit(filepath.Join(folder, name)))
		}
	}
	return err
}
