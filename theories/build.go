package theories

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/cache"
)

// auditFile is compiled with the library, and asks what its main theorems assume.
const auditFile = "Audit.v"

// Library is the compiled library, with the Coq that compiled it.
type Library struct {
	*coq.Toolchain
	coq.Binding
	// Partial says that modules are left out, so a text that Coq rejects may only need the whole library.
	Partial  bool
	key      string
	modified bool
}

// Build returns the compiled library from the cache, and compiles what is missing. Runs may
// overlap. It tells progress, which may be nil, when there is work to do.
func Build(ctx context.Context, progress func(string)) (*Library, error) {
	return Embedded().Build(ctx, progress)
}

// BuildOwn is [Build] for a caller that does not trust the cache. It returns only a library that
// this user's cuq compiled, and so compiles its own beside one that was restored from elsewhere.
func BuildOwn(ctx context.Context, progress func(string)) (*Library, error) {
	return buildOwn(ctx, Embedded().audited(), progress)
}

// BuildReleased is [BuildOwn] for a copy that the caller has recognised as a release's. Its main
// theorems may have other names than today's, so the caller audits what it takes from them.
func (c Copy) BuildReleased(ctx context.Context, progress func(string)) (*Library, error) {
	return buildOwn(ctx, c, progress)
}

func buildOwn(ctx context.Context, sources map[string]string, progress func(string)) (*Library, error) {
	for _, owner := range []string{"", signer()} {
		if library, err := build(ctx, sources, owner, progress); err != nil || isSigned(library.key, library.Dir) {
			return library, err
		}
	}
	return nil, errors.New("the cache holds a Coq library that cuq did not compile; run `cuq clean`")
}

// build shares no entry with a build for another owner.
func build(ctx context.Context, sources Copy, owner string, progress func(string)) (*Library, error) {
	e, err := locate(ctx, sources, owner)
	if err != nil {
		return nil, err
	}
	return e.build(ctx, progress)
}

// entry is the place of a compiled library in the cache.
type entry struct {
	toolchain        *coq.Toolchain
	sources          Copy
	owner, root, key string
}

func locate(ctx context.Context, sources Copy, owner string) (entry, error) {
	toolchain, err := coq.Find(ctx)
	if err != nil {
		return entry{}, err
	}
	root, err := cache.Dir()
	return entry{toolchain: toolchain, owner: owner, root: filepath.Join(root, "theories")}.of(sources), err
}

// of is the entry that the same Coq makes of other sources.
func (e entry) of(sources Copy) entry {
	e.sources, e.key = sources, cache.Key(e.toolchain.Version+e.owner, sources.Digest())
	return e
}

func (e entry) exists() bool {
	_, err := os.Stat(filepath.Join(e.root, e.key))
	return err == nil
}

func (e entry) build(ctx context.Context, progress func(string)) (*Library, error) {
	dir, err := cache.Entry(ctx, e.root, e.key, func(dir string) error {
		if progress != nil {
			progress("compiling the Coq library; later runs reuse it")
		}
		b := builder{entry: e, dir: dir}
		if err := b.compile(ctx); err != nil || b.foreign.Load() {
			return err
		}
		return sign(e.key, dir)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot compile the Coq library with %s (%s): %w", e.toolchain.Path, e.toolchain.Version, err)
	}
	return &Library{Toolchain: e.toolchain, Binding: coq.Binding{Dir: dir, Name: Name}, key: e.key}, nil
}

// Check has coqc check text as the module with this name, in a temporary folder, and returns
// what it printed. If coqc refuses it, the error is a [*coq.Rejection].
func (l *Library) Check(ctx context.Context, module, text string) (string, error) {
	dir, err := os.MkdirTemp("", "cuq-coq-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	return l.CompileText(ctx, dir, module, text, l.Binding)
}

// Prove is [Library.Check] for a module whose theorems verdicts rest on. The audit of the main
// theorems covers all that cuq's modules take from its own library. A modified one may give a name
// another meaning, so there each module is audited.
func (l *Library) Prove(ctx context.Context, module, text string, theorems []string) error {
	if l.modified {
		text += coq.Audit(theorems)
	}
	output, err := l.Check(ctx, module, text)
	if err == nil && l.modified && !coq.IsClosed(output) {
		return &coq.Rejection{Tool: "coqc", Output: "with the modified theories, it rests on an assumption:\n" + output}
	}
	return err
}

// audit asks what the main theorems in these sources assume.
func audit(sources Copy) string {
	var text strings.Builder
	var names []string
	modules := sources.modules()
	for _, main := range mainTheorems {
		if modules[main.module] == "" {
			continue
		}
		fmt.Fprintf(&text, "From %s Require %s.\n", Name, main.module)
		names = append(names, "@"+main.module+"."+main.theorem)
	}
	return text.String() + coq.Audit(names)
}

// builder fills dir with compiled files. It keeps each in the cache under a key that covers its
// source and all that it requires, so a changed library recompiles only what the change reaches.
type builder struct {
	entry
	dir string
	// foreign is set once dir holds a file that is not signed. Whatever is compiled after that could rest on it.
	foreign atomic.Bool
}

func (b *builder) compile(ctx context.Context) error {
	files := slices.Sorted(maps.Keys(b.sources))
	for _, file := range files {
		if err := write(filepath.Join(b.dir, file), []byte(b.sources[file])); err != nil {
			return err
		}
	}
	required, err := b.toolchain.Dependencies(ctx, b.dir, Name, files)
	if err != nil {
		return err
	}
	if file := unreachable(files, required); file != "" {
		return fmt.Errorf("%s rests on files that require each other, or that are not in the library", file)
	}
	group, ctx := errgroup.WithContext(ctx)
	cores := make(chan struct{}, runtime.NumCPU())
	keys := map[string]func() (string, error){}
	for _, file := range files {
		keys[file] = sync.OnceValues(func() (string, error) {
			parts := []string{b.toolchain.Version + b.owner, file, b.sources[file]}
			for _, need := range required[file] {
				key, err := keys[need]()
				if err != nil {
					return "", err
				}
				parts = append(parts, key)
			}
			cores <- struct{}{}
			defer func() { <-cores }()
			return cache.Key(parts...), b.place(ctx, file, cache.Key(parts...))
		})
	}
	for _, file := range files {
		group.Go(func() error { _, err := keys[file](); return err })
	}
	return group.Wait()
}

// unreachable returns a file that no order of compiling gets to, or "".
func unreachable(files []string, required map[string][]string) string {
	done := map[string]bool{}
	for waiting := slices.Clone(files); len(waiting) > 0; {
		before := len(waiting)
		waiting = slices.DeleteFunc(waiting, func(file string) bool {
			done[file] = !slices.ContainsFunc(required[file], func(need string) bool { return !done[need] })
			return done[file]
		})
		if len(waiting) == before {
			return waiting[0]
		}
	}
	return ""
}

// place puts one compiled file into b.dir, where those that it requires already are.
func (b *builder) place(ctx context.Context, file, key string) error {
	const stored = "compiled.vo"
	compiled := filepath.Join(b.dir, file+"o")
	entry, err := cache.Entry(ctx, filepath.Join(b.root, "files"), key, func(entry string) error {
		output, err := b.toolchain.Compile(ctx, b.dir, file, coq.Binding{Dir: ".", Name: Name})
		if err != nil {
			return err
		}
		if file == auditFile && !coq.IsClosed(output) {
			return fmt.Errorf("its main theorems rest on assumptions:\n%s", output)
		}
		if err := os.Rename(compiled, filepath.Join(entry, stored)); err != nil || b.foreign.Load() {
			return err
		}
		return sign(key, entry)
	})
	if err != nil {
		return err
	}
	if !isSigned(key, entry) {
		b.foreign.Store(true)
	}
	if os.Link(filepath.Join(entry, stored), compiled) == nil {
		return nil
	}
	contents, err := os.ReadFile(filepath.Join(entry, stored))
	if err != nil {
		return err
	}
	return write(compiled, contents)
}

func write(path string, contents []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, contents, 0o644)
}
