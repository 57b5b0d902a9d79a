package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/emit"
	"github.com/cuq-verifier/cuq/theories"
)

var moduleName = regexp.MustCompile(`^[A-Z]\w*$`)

// Rejected is the error for a bundle that does not establish what it says.
type Rejected struct{ Reason error }

func (r *Rejected) Error() string { return r.Reason.Error() }

func (r *Rejected) Unwrap() error { return r.Reason }

// Check has coqc and then coqchk check the theorems behind each verdict in dir, and returns the
// bundle's kernels. If deep, coqchk also checks the theories and Coq's standard library. Any error
// but a [*Rejected] means that the check could not be made.
func Check(ctx context.Context, library *theories.Library, dir string, deep bool) ([]Kernel, error) {
	kernels, err := read(os.DirFS(dir))
	if err != nil {
		return nil, &Rejected{err}
	}
	scratch, err := os.MkdirTemp("", "cuq-check-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	err = checker{library, coq.Binding{Dir: scratch, Name: kernelsName}}.check(ctx, kernels, deep)
	if _, refused := errors.AsType[*coq.Rejection](err); refused {
		return nil, &Rejected{err}
	}
	return kernels, err
}

// read returns the kernels with their texts restated, once all else in the bundle is as cuq writes it.
func read(dir fs.FS) ([]Kernel, error) {
	m, err := readManifest(dir)
	switch {
	case err != nil:
		return nil, fmt.Errorf("it is no bundle: %w", err)
	case m.Format != Format:
		return nil, fmt.Errorf("it has format %d, and this cuq reads format %d", m.Format, Format)
	case m.Kind != Verified:
		return nil, errors.New("it holds no verdicts; write a bundle with `cuq verify --out`")
	case m.Theories != theories.Digest():
		return nil, errors.New("it was made with other theories; check it with the cuq that wrote it, or verify again")
	}
	for i := range m.Kernels {
		if err := readKernel(dir, &m.Kernels[i], m.Kernels[:i]); err != nil {
			return nil, err
		}
	}
	if err := compare(dir, contents(m.Kernels)); err != nil {
		return nil, err
	}
	for i, k := range m.Kernels {
		if k.Module == "" {
			continue
		}
		if m.Kernels[i].Text, err = restate(k); err != nil {
			return nil, err
		}
	}
	return m.Kernels, nil
}

func readKernel(dir fs.FS, k *Kernel, earlier []Kernel) error {
	switch {
	case !maps.Equal(k.Verdicts, Verdicts(k.Claims())), !k.Claims().Movement.IsEmpty() && !k.Claims().ProvesAll():
		return fmt.Errorf("%s: `%s` has a verdict that no theorem can back", manifestFile, k.Name)
	case k.Module == "" && len(k.Verdicts) == 0:
		return nil
	case !moduleName.MatchString(k.Module) || strings.Split(k.Module, "_")[0] != emit.ModuleName(k.Name),
		slices.ContainsFunc(earlier, func(other Kernel) bool { return other.Module == k.Module }):
		return fmt.Errorf("%s: %q is not the module of `%s`", manifestFile, k.Module, k.Name)
	}
	text, err := fs.ReadFile(dir, k.file())
	k.Text = string(text)
	return err
}

// compare fails unless dir has the wanted files, and no other Coq source among them.
func compare(dir fs.FS, wanted map[string]string) error {
	for _, file := range slices.Sorted(maps.Keys(wanted)) {
		if text, err := fs.ReadFile(dir, file); err != nil || string(text) != wanted[file] {
			return fmt.Errorf("%s is missing or differs from cuq's own", file)
		}
	}
	return fs.WalkDir(dir, ".", func(file string, _ fs.DirEntry, err error) error {
		top, _, _ := strings.Cut(file, "/")
		if _, known := wanted[file]; !known && path.Ext(file) == ".v" && (top == kernelsDir || top == theoriesDir) {
			return fmt.Errorf("%s is no part of the bundle", file)
		}
		return err
	})
}

type checker struct {
	library *theories.Library
	scratch coq.Binding
}

func (c checker) check(ctx context.Context, kernels []Kernel, deep bool) error {
	var modules, theorems []string
	failures := make([]error, len(kernels))
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i, k := range kernels {
		if k.Module == "" {
			continue
		}
		modules = append(modules, kernelsName+"."+k.Module)
		for _, theorem := range k.Claims().Theorems() {
			theorems = append(theorems, kernelsName+"."+k.Module+"."+theorem)
		}
		group.Go(func() error {
			if _, err := c.compile(ctx, k.Module, k.Text); err != nil {
				failures[i] = fmt.Errorf("%s: %w", k.file(), err)
			}
			return nil
		})
	}
	if err := errors.Join(append(failures, group.Wait())...); err != nil || len(modules) == 0 {
		return err
	}
	if err := c.audit(ctx, modules, theorems); err != nil {
		return err
	}
	return c.library.Recheck(ctx, modules, deep, c.library.Binding, c.scratch)
}

// audit fails if any of the theorems rests on an axiom or a disabled check.
func (c checker) audit(ctx context.Context, modules, theorems []string) error {
	output, err := c.compile(ctx, "all_theorems", fmt.Sprintf("Require %s.\nDefinition all := (%s).\nPrint Assumptions all.\n",
		strings.Join(modules, " "), strings.Join(append(theorems, "tt"), ", ")))
	if err == nil && strings.TrimSpace(output) != coq.Closed {
		return &coq.Rejection{Tool: "coqc", Output: "the theorems rest on assumptions:\n" + output}
	}
	return err
}

func (c checker) compile(ctx context.Context, module, text string) (string, error) {
	if err := os.WriteFile(filepath.Join(c.scratch.Dir, module+".v"), []byte(text), 0o644); err != nil {
		return "", err
	}
	return c.library.Compile(ctx, c.scratch.Dir, module+".v", c.library.Binding, c.scratch)
}
