package rustc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const folderUseName = "tenancy.json"

// folderUse records which workspaces have used a folder of the cache, since those of cuda-oxide share one.
type folderUse struct {
	Last   string            // the root of the last one
	Owners map[string]string // for each name of a member, the root that it was last built from
}

// claim readies the folder for this workspace. Cargo would take another's members for ours where their names agree.
func (b *cargoBuild) claim(ctx context.Context) error {
	file, root := filepath.Join(b.dir, folderUseName), b.workspace.Root
	t := folderUse{Last: root, Owners: map[string]string{}}
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &t)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if t.Last != root {
		if err := b.evict(t.Last); err != nil {
			return err
		}
	}
	var namesakes []string
	for _, p := range b.workspace.Packages {
		if owner, known := t.Owners[p.Name]; known && owner != root {
			namesakes = append(namesakes, "--package", p.Name)
		}
		t.Owners[p.Name] = root
	}
	if len(namesakes) > 0 {
		if _, err := b.cargo.run(ctx, slices.Concat([]string{"clean"}, b.commonArguments(), namesakes)...); err != nil {
			return fmt.Errorf("cargo cannot read %s:\n%w", b.manifest, err)
		}
	}
	t.Last = root
	if text, err = json.Marshal(t); err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o644)
}

// evict deletes what was compiled from a workspace. Each run reads the whole folder, so that must not
// grow. What another crate links stays, since a run that is still going may compile that again.
func (b *cargoBuild) evict(root string) error {
	var stems, linked []string
	err := filepath.WalkDir(b.dir, func(file string, _ fs.DirEntry, err error) error {
		stem, isUnit := strings.CutSuffix(file, unitSuffix)
		if err != nil || !isUnit {
			return err
		}
		u, err := readUnit(stem)
		if err == nil && u.Invocation.Dir == root { // cargo compiles a workspace's own packages from its root
			stems, linked = append(stems, stem), append(linked, u.Externs...)
		}
		return err
	})
	for _, stem := range stems {
		dir, name := filepath.Split(stem)
		if metadata := dir + "lib" + name + ".rmeta"; !slices.Contains(linked, metadata) {
			err = errors.Join(err, os.RemoveAll(metadata), forgetPrinted(stem))
		}
	}
	return err
}
