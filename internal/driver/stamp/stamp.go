// Package stamp tells whether files have changed, without reading them.
package stamp

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cuq-verifier/cuq/internal/trusted/cache"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

// coarsest is the longest step of a file system's clock.
const coarsest = 2 * time.Second

// sourceName matches what cuq, cargo or rustup may read because of its name or its place alone.
var sourceName = regexp.MustCompile(`(?i)(\.(rs|toml|v|mir|ptx|cu|lock)|/(config|rust-toolchain|\.tool-versions|\.git)|/\.?cuq[^/]*toml[^/]*)$`)

// Places are absolute paths, which need not exist.
type Places struct {
	// Files are taken whole, and so is all below one that is a folder.
	Files []string
	// Trees stand for the sources and settings below them, and Folders for those directly in them.
	Trees, Folders []string
}

// Add includes more places.
func (p *Places) Add(more Places) {
	merge := func(some, others []string) []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(some, others))))
	}
	*p = Places{merge(p.Files, more.Files), merge(p.Trees, more.Trees), merge(p.Folders, more.Folders)}
}

// Around has the folders in which tools look for the settings of path.
func Around(path string) Places {
	var around Places
	for dir, last := path, ""; dir != last; dir, last = filepath.Dir(dir), dir {
		around.Folders = append(around.Folders, dir, filepath.Join(dir, ".cargo"))
	}
	return around
}

// Stamp is the state of some places.
type Stamp struct {
	// Digest changes when one of their files is written, replaced, added or removed.
	Digest string
	// Latest is no earlier than the last change to one of the files, or to a folder in a tree.
	Latest time.Time
}

// Take stamps the places.
func Take(p Places) Stamp {
	var t taker
	for _, file := range p.Files {
		t.add(file)
		t.addTree(file, func(string) bool { return true })
	}
	for _, tree := range p.Trees {
		t.addTree(tree, sourceName.MatchString)
	}
	for _, folder := range p.Folders {
		entries, _ := os.ReadDir(folder) // one that cannot be read has nothing for the tools either
		for _, entry := range entries {
			if file := filepath.Join(folder, entry.Name()); sourceName.MatchString(file) {
				t.add(file)
			}
		}
	}
	return Stamp{cache.Key(t.parts...), t.latest}
}

type taker struct {
	parts  []string
	latest time.Time
}

// add goes by the time of the inode's last change, which no program can set back.
func (t *taker) add(file string) {
	var status unix.Stat_t
	switch err := unix.Stat(file, &status); {
	case err != nil:
		t.parts = append(t.parts, file, err.Error())
	case status.Mode&unix.S_IFMT == unix.S_IFDIR:
		t.parts = append(t.parts, file, "folder")
	default:
		t.parts = append(t.parts, file, fmt.Sprint(status.Dev, status.Ino, status.Size, status.Mtim, status.Ctim))
		t.note(&status)
	}
	if unix.Lstat(file, &status) == nil && status.Mode&unix.S_IFMT == unix.S_IFLNK {
		t.note(&status)
	}
}

func (t *taker) addTree(root string, counts func(file string) bool) {
	dir := ""
	for _, file := range rustc.SourceTree(root) {
		if counts(file) {
			t.add(file)
		}
		// Only its folder shows that a file was removed.
		if status := new(unix.Stat_t); dir != filepath.Dir(file) && unix.Stat(filepath.Dir(file), status) == nil {
			dir = filepath.Dir(file)
			t.note(status)
		}
	}
}

func (t *taker) note(status *unix.Stat_t) {
	changed := time.Unix(status.Ctim.Unix())
	if changed.Nanosecond() == 0 {
		changed = changed.Add(coarsest)
	}
	if changed.After(t.latest) {
		t.latest = changed
	}
}
