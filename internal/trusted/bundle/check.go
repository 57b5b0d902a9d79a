package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/textfile"
	"github.com/cuq-verifier/cuq/theories"
)

var moduleName, siteModule = regexp.MustCompile(`^[A-Z]\w*$`), regexp.MustCompile(`^[A-Z]\w*_site\d+$`)

// Rejected is the error for a bundle that does not establish what it says.
type Rejected struct{ Reason error }

func (r *Rejected) Error() string { return r.Reason.Error() }

func (r *Rejected) Unwrap() error { return r.Reason }

// Options say how to check a bundle.
type Options struct {
	// Deep has coqchk also check all that the bundle's modules load.
	Deep bool
	// Libraries are the compiled libraries that people's proofs may load.
	Libraries []coq.Binding
	// Progress, which may be nil, is told before a library is compiled, and before a person's files are run.
	Progress func(string)
}

// Checked is what a valid bundle establishes.
type Checked struct {
	Kernels []Kernel
	// Release names the version of cuq whose definitions the verdicts have. It is empty for this one.
	Release string
	// theories are those that the bundle carries, if it is a release's.
	theories theories.Copy
}

// Check has coqc and then coqchk check the theorems behind each verdict in dir. Any error but a
// [*Rejected] means that the check could not be made.
func Check(ctx context.Context, dir string, options Options) (*Checked, error) {
	found, err := read(os.DirFS(dir))
	if err != nil {
		return nil, &Rejected{err}
	}
	if err := options.provide(found.Kernels); err != nil {
		return nil, err
	}
	build := theories.BuildOwn
	if found.Release != "" {
		build = found.theories.BuildReleased
	}
	library, err := build(ctx, options.Progress)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "cuq-check-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	// The name is not that of the obligations, so that a kernel's two modules can be loaded together.
	err = checker{options, library, coq.Binding{Dir: scratch, Name: "Searched"}}.check(ctx, found.Kernels)
	if _, refused := errors.AsType[*coq.Rejection](err); refused {
		return nil, &Rejected{err}
	}
	return found, err
}

// provide fails if a proof loads a library that the options do not name.
func (o Options) provide(kernels []Kernel) error {
	for _, k := range kernels {
		if k.ByHand == nil {
			continue
		}
		for _, name := range k.ByHand.Libraries {
			if !slices.ContainsFunc(o.Libraries, func(b coq.Binding) bool { return b.Name == name }) {
				return fmt.Errorf("the proofs about `%s` load the library %s, which no bundle holds; add --library %[2]s=DIR", k.Name, name)
			}
		}
	}
	return nil
}

// read returns the kernels with their texts restated, once all else in the bundle is as cuq writes it.
func read(dir fs.FS) (*Checked, error) {
	m, err := ReadManifest(dir)
	switch {
	case err != nil:
		return nil, fmt.Errorf("it is no bundle: %w", err)
	case m.Format != Format:
		return nil, fmt.Errorf("it has format %d, and this cuq reads format %d", m.Format, Format)
	case m.Kind != Verified:
		return nil, errors.New("it holds no verdicts; write a bundle with `cuq verify --out`")
	case m.Theories != theories.Digest() && len(m.Modified) > 0:
		return nil, fmt.Errorf("it was made with --theories, from a copy that differs in %s, and check judges only against the theories in cuq itself; "+
			"verify again without the flag, or check it with a cuq that is built with that copy", strings.Join(m.Modified, ", "))
	case m.Theories == theories.Digest():
		return &Checked{Kernels: m.Kernels}, readKernels(dir, m.Kernels, theories.Embedded(), stateToday)
	}
	r, known := releases[m.Theories]
	if !known {
		return nil, errors.New("it was made with other theories than this cuq's or an earlier release's; check it with the cuq that wrote it, or verify again")
	}
	carried, err := r.admit(dir)
	if err != nil {
		return nil, err
	}
	return &Checked{m.Kernels, string(r), carried}, readKernels(dir, m.Kernels, carried, r.state)
}

func readKernels(dir fs.FS, kernels []Kernel, library theories.Copy, state stater) error {
	all := withCalls(kernels)
	for i, k := range all {
		if err := readKernel(dir, k, all[:i]); err != nil {
			return err
		}
	}
	if err := compare(dir, Contents(library, kernels, nil)); err != nil {
		return err
	}
	for _, k := range all {
		if err := k.restate(state); err != nil {
			return err
		}
	}
	return nil
}

// modules lists the kernel's module as each part of its entry names it.
func (k Kernel) modules() (names []string) {
	if k.Module != "" || len(k.Verdicts) > 0 {
		names = append(names, k.Module)
	}
	if k.ByHand != nil {
		names = append(names, k.ByHand.Module)
	}
	if k.PTX != nil {
		names = append(names, k.PTX.Module)
	}
	return names
}

func readKernel(dir fs.FS, k *Kernel, earlier []*Kernel) error {
	if !maps.Equal(k.Verdicts, Verdicts(k.Claims())) || !k.Claims().Movement.IsEmpty() && !k.Claims().ProvesAll() ||
		k.ByHand != nil && !k.ByHand.isWellFormed() {
		return fmt.Errorf("%s: `%s` has a verdict that no theorem can back", ManifestFile, k.Name)
	}
	for _, name := range k.modules() {
		if !moduleName.MatchString(name) || siteModule.MatchString(name) || strings.Split(name, "_")[0] != emit.ModuleName(k.Name) || name != k.modules()[0] ||
			slices.ContainsFunc(earlier, func(other *Kernel) bool { return slices.Contains(other.modules(), name) }) {
			return fmt.Errorf("%s: %q is not the module of `%s`", ManifestFile, name, k.Name)
		}
	}
	var failures []error
	if k.Module != "" {
		text, err := textfile.Read(dir, k.file())
		k.Text, failures = text, append(failures, err)
	}
	if k.PTX != nil {
		text, err := textfile.Read(dir, k.PTX.file())
		k.PTX.Text, failures = text, append(failures, err)
	}
	for i, s := range k.Sites {
		isTaken := func(other *Site) bool { return other.Module == s.Module }
		if s == nil || !siteModule.MatchString(s.Module) || strings.Split(s.Module, "_")[0] != emit.ModuleName(k.Name) || slices.ContainsFunc(k.Sites[:i], isTaken) ||
			slices.ContainsFunc(earlier, func(other *Kernel) bool { return slices.ContainsFunc(other.Sites, isTaken) }) {
			return fmt.Errorf("%s: launch site %d of `%s` has no module of its own", ManifestFile, i+1, k.Name)
		}
		text, err := textfile.Read(dir, s.file())
		s.Text, failures = text, append(failures, err)
	}
	if k.ByHand != nil {
		failures = append(failures, k.ByHand.read(dir))
	}
	return errors.Join(failures...)
}

func (k *Kernel) restate(state stater) (err error) {
	if k.Module != "" {
		k.Text, err = state.restate(k.file(), k.Text, k.Claims())
	}
	if k.PTX != nil && err == nil {
		k.PTX.Text, err = state.restate(k.PTX.file(), k.PTX.Text, k.PTX.Compiled)
	}
	for _, s := range k.Sites {
		if err == nil {
			s.Text, err = state.restate(s.file(), s.Text, s.Site)
		}
	}
	if k.ByHand != nil && err == nil {
		err = k.ByHand.restate(state)
	}
	return err
}

// compare fails unless dir has the wanted files, and no other Coq source among them.
func compare(dir fs.FS, wanted map[string]string) error {
	for _, file := range slices.Sorted(maps.Keys(wanted)) {
		if text, err := textfile.Read(dir, file); err != nil || text != wanted[file] {
			return fmt.Errorf("%s is missing or differs from cuq's own", file)
		}
	}
	return fs.WalkDir(dir, ".", func(file string, _ fs.DirEntry, err error) error {
		top, _, _ := strings.Cut(file, "/")
		if _, known := wanted[file]; !known && path.Ext(file) == ".v" && slices.Contains([]string{judge.Kernels.Dir, theoriesDir, pairings.Dir, byHandDir}, top) {
			return fmt.Errorf("%s is no part of the bundle", file)
		}
		return err
	})
}

type checker struct {
	Options
	library *theories.Library
	scratch coq.Binding
}

// check runs people's files last, once nothing that they could do matters to the other theorems.
func (c checker) check(ctx context.Context, kernels []Kernel) error {
	if err := c.checkSearched(ctx, kernels); err != nil {
		return err
	}
	for _, k := range kernels {
		if k.ByHand == nil {
			continue
		}
		if err := c.checkByHand(ctx, k); err != nil {
			return fmt.Errorf("%s: %w", k.ByHand.dir(), err)
		}
	}
	return nil
}

// searched is a module that holds only data and cuq's own theorems.
type searched struct{ file, module, text string }

func searchedModules(kernels []Kernel) (all []searched) {
	for _, k := range withCalls(kernels) {
		if k.Module != "" {
			all = append(all, searched{k.file(), k.Module, k.Text})
		}
		if k.PTX != nil {
			// No kernel's module starts in lower case.
			all = append(all, searched{k.PTX.file(), "ptx_" + k.PTX.Module, k.PTX.Text})
		}
		for _, s := range k.Sites {
			all = append(all, searched{s.file(), s.Module, s.Text})
		}
	}
	return all
}

func (c checker) checkSearched(ctx context.Context, kernels []Kernel) error {
	var modules, theorems []string
	all := searchedModules(kernels)
	failures := make([]error, len(all))
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i, m := range all {
		modules = append(modules, c.scratch.Name+"."+m.module)
		for _, theorem := range theoremsIn(m.text) {
			theorems = append(theorems, modules[i]+"."+theorem)
		}
		group.Go(func() error {
			if _, err := c.compile(ctx, m.module, m.text); err != nil {
				failures[i] = fmt.Errorf("%s: %w", m.file, err)
			}
			return nil
		})
	}
	waited := group.Wait()
	if err := errors.Join(append(failures, waited)...); err != nil || len(modules) == 0 {
		return err
	}
	if err := c.audit(ctx, modules, theorems); err != nil {
		return err
	}
	return c.library.Recheck(ctx, modules, c.Deep, c.library.Binding, c.scratch)
}

// audit fails if any of the theorems rests on an axiom or a disabled check.
func (c checker) audit(ctx context.Context, modules, theorems []string) error {
	output, err := c.compile(ctx, "audit", fmt.Sprintf("Require %s.\n%s", strings.Join(modules, " "), coq.Audit(theorems)))
	if err == nil && !coq.IsClosed(output) {
		return &coq.Rejection{Tool: "coqc", Output: "the theorems rest on assumptions:\n" + output}
	}
	return err
}

func (c checker) compile(ctx context.Context, module, text string) (string, error) {
	return c.library.CompileText(ctx, c.scratch.Dir, module, text, c.library.Binding, c.scratch)
}
