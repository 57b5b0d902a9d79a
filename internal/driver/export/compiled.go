package export

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/cuq-verifier/cuq/theories"
)

// AddCompiled copies into a translation what the cache has compiled of its library, so that make does not compile it again.
func AddCompiled(ctx context.Context, dir string, library theories.Copy) error {
	cached := library.Cached(ctx)
	if cached == "" {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	now := time.Now() // for all alike, so that none is older than one that it requires
	for source := range library {
		compiled, err := os.ReadFile(filepath.Join(cached, source+"o"))
		file := path.Join("theories", source+"o")
		if old, _ := root.ReadFile(file); errors.Is(err, fs.ErrNotExist) || err == nil && bytes.Equal(old, compiled) {
			continue
		}
		if err != nil {
			return err
		}
		if err := errors.Join(root.WriteFile(file, compiled, 0o644), root.Chtimes(file, now, now)); err != nil {
			return err
		}
	}
	return nil
}
