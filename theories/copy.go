package theories

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/cache"
	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
)

// Copy maps each file of the library, or of a modified library, to its source.
type Copy map[string]string

var libraryFile = regexp.MustCompile(`^([A-Za-z]\w*/)+[A-Za-z]\w*\.v$`)

// Embedded is the library in this binary.
func Embedded() Copy {
	sources := Copy{}
	for _, file := range Files() {
		sources[file] = Source(file)
	}
	return sources
}

// Read takes the sources in a folder that is laid out like the library, and no compiled file.
func Read(dir string) (Copy, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return nil, err
	}
	sources := Copy{}
	for _, file := range filesIn(os.DirFS(dir)) {
		if !libraryFile.MatchString(file) {
			return nil, fmt.Errorf("%s cannot be a Coq module; rename it", filepath.Join(dir, file))
		}
		text, err := textfile.Read(os.DirFS(dir), file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", dir, err)
		}
		sources[file] = text
	}
	if _, found := sources["Trusted/Properties.v"]; !found {
		return nil, fmt.Errorf("%s has no Trusted/Properties.v; start from the theories/ that `cuq translate` writes", dir)
	}
	return sources, nil
}

// Digest identifies the copy's contents.
func (c Copy) Digest() string {
	var parts []string
	for _, file := range slices.Sorted(maps.Keys(c)) {
		parts = append(parts, file, c[file])
	}
	return cache.Key(parts...)
}

// Changes lists the files that the copy edits, adds or lacks.
func (c Copy) Changes() []string {
	either := Embedded()
	maps.Copy(either, c)
	original := Embedded()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(either)), func(file string) bool {
		before, had := original[file]
		after, has := c[file]
		return had == has && before == after
	})
}

// Build returns the compiled copy from the cache, and compiles only the files that its changes reach.
func (c Copy) Build(ctx context.Context, progress func(string)) (*Library, error) {
	library, err := build(ctx, c.audited(), "", progress)
	if err == nil {
		library.modified = len(c.Changes()) > 0
	}
	return library, err
}

// audited adds the file that asks what the main theorems assume.
func (c Copy) audited() Copy {
	all := maps.Clone(c)
	all[auditFile] = audit(Embedded())
	return all
}
