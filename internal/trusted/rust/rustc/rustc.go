// Package rustc turns a crate, a lone Rust file or a saved dump into MIR, and
// answers the questions that MIR text leaves open: which functions are kernels,
// how a type is laid out, and which body a call runs. Start with [Build].
//
// No proof covers this package. Where it cannot tell, it returns an
// [*UnknownError] and never a guess.
package rustc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/cuq-verifier/cuq/mir"
)

// Target is the target that kernels are compiled for.
const Target = "nvptx64-nvidia-cuda"

// Options say how to build. The zero value gives cargo's defaults and sm_70.
type Options struct {
	Packages          []string
	Features          []string
	AllFeatures       bool
	NoDefaultFeatures bool
	IgnoreLockfile    bool          // keep the versions of dependencies that the cache was last built with
	Toolchain         string        // a rustup toolchain
	Arch              string        // such as sm_70
	Timeout           time.Duration // for each run of rustc after cargo's; default: none
	CacheDir          string        // default: cache.Dir
	Progress          func(string)  `json:"-"` // told of each slow step; may be nil
	Answers           *sync.Map     `json:"-"` // what rustc has said of itself, which a run's builds share; may be nil
}

// InputKind says what a [Crate] was read from.
type InputKind uint8

// The kinds of input.
const (
	LoneFile InputKind = iota
	CargoPackage
	SavedDump // a .mir file or a mir_dump folder: most facts are unknown
)

// Crate is a compiled crate. It is safe for concurrent use. Its methods run
// rustc again when they first need to.
type Crate struct {
	Facts
	Name string
	Kind InputKind
	Dump *mir.Dump // nil for a dependency; see [Crate.MIR]
	Deps []*Crate  // every crate that it depends on, but core

	Dialect Dialect

	Dir        string // the package's folder, or the input's
	SourceRoot string // the folder that relative spans start from
	// Project is the cargo build that it is part of, or nil.
	Project *Project
	// Local is set for a package that has a path, and so comes from no registry or repository.
	Local bool

	OverflowChecks bool

	toolchain  *Toolchain
	invocation *invocation // nil for a saved dump
	stem       string      // starts the names of its files in cargo's folder
	rootFile   string      // as spans name it

	usesProcMacro bool

	dump       lazy[*mir.Dump]
	depInfo    lazy[[]byte]
	hirTree    lazy[[]byte]
	index      lazy[*itemIndex]
	attributes lazy[*attributes]
	marks      lazy[map[string]marks]
	cfg        lazy[[]string]
	generated  lazy[*generated]
	exported   lazy[*generated]
	released   lazy[[]byte]
	view       lazy[*view]
	uninlined  lazy[*Crate]
	layouts    sync.Map // a *lazy[*Layout] for each type
	emitted    sync.Map // a *lazy[[]*ptx.Function] for each kernel
	coreCalls  sync.Map // a *lazy[*Instance] for each call
	probes     sync.Map // a *lazy[*mir.Body] for each source
}

// UnknownError says that a fact is not to be had. The kernel that needs it is
// unsupported.
type UnknownError struct{ Reason string }

func (e *UnknownError) Error() string { return e.Reason }

func unknown(format string, args ...any) error {
	return &UnknownError{Reason: fmt.Sprintf(format, args...)}
}

// Build compiles or reads input: a folder with a Cargo.toml, a Cargo.toml, a
// .rs file, a .mir file or a mir_dump folder. It returns the library and the
// binaries of each selected package, or those that a .rs file is part of. A program that calls it on a cargo package must call
// [RunAsWrapper] first.
func Build(ctx context.Context, input string, opts Options) ([]*Crate, error) {
	info, err := os.Stat(input)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", input, errors.Unwrap(err))
	}
	manifest := filepath.Join(input, ManifestName)
	switch {
	case info.IsDir() && exists(manifest):
		return buildCargo(ctx, manifest, opts)
	case info.IsDir():
		return only(readDumpFolder(input, opts))
	case filepath.Base(input) == ManifestName:
		return buildCargo(ctx, input, opts)
	case filepath.Ext(input) == ".rs":
		return buildRust(ctx, input, opts)
	case filepath.Ext(input) == ".mir":
		return only(readDump(input, []string{input}, opts))
	}
	return nil, fmt.Errorf("%s is not a crate folder, a Cargo.toml, or a .rs, .mir, .cu or .ptx file", input)
}

func only(crate *Crate, err error) ([]*Crate, error) {
	if err != nil {
		return nil, err
	}
	return []*Crate{crate}, nil
}

// SourcePath returns the absolute path of a span's file, or "" if it has none.
func (c *Crate) SourcePath(span mir.Span) string {
	switch {
	case span.File == "":
		return ""
	case filepath.IsAbs(span.File):
		return filepath.Clean(span.File)
	}
	return filepath.Join(c.SourceRoot, span.File)
}

// InSysroot reports whether a span lies in the source of the standard library.
func (c *Crate) InSysroot(span mir.Span) bool {
	file := filepath.ToSlash(c.SourcePath(span))
	if c.toolchain == nil {
		return strings.HasPrefix(file, "/rustc/") || strings.Contains(file, "/"+librarySource+"/")
	}
	return strings.HasPrefix(file, "/rustc/") || strings.HasPrefix(file, filepath.ToSlash(c.toolchain.Library)+"/")
}

// withDeps returns the crate and then its dependencies.
func (c *Crate) withDeps() []*Crate { return append([]*Crate{c}, c.Deps...) }

func (o Options) progress(format string, args ...any) {
	if o.Progress != nil {
		o.Progress(fmt.Sprintf(format, args...))
	}
}

// lazy holds a value that is computed on first use. A failure that one caller's
// deadline caused is not kept for the others.
type lazy[T any] struct {
	mu    sync.Mutex
	done  bool
	value T
	err   error
}

func (l *lazy[T]) get(ctx context.Context, compute func(context.Context) (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.done {
		l.value, l.err = compute(ctx)
		l.done = l.err == nil || ctx.Err() == nil
	}
	return l.value, l.err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
