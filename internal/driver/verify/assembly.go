package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/cuq-verifier/cuq/internal/trusted/emitted"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/ptx"
)

// assemblies finds the PTX of each kernel: in the user's file, or else in a release build.
type assemblies struct {
	given *emitted.Module
	// built has a function that returns a *emitted.Module and an error for each *rustc.Crate.
	built sync.Map
}

func openAssemblies(file string) (*assemblies, error) {
	if file == "" {
		return &assemblies{}, nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read --ptx %s: %w", file, errors.Unwrap(err))
	}
	module, err := emitted.ReadModule(file, text)
	module.Path, _ = filepath.Abs(file) // without a working folder, it is found by its name
	return &assemblies{given: module}, err
}

// errNotEmitted is the answer for a function that is no entry point, and that rustc cannot be asked for.
var errNotEmitted = errors.New("rustc emits it only on request; make it visible from the crate's root, or give it `#[unsafe(no_mangle)]`")

// of finds a kernel's function. Unless an attribute names its symbol, rustc says which it is.
func (a *assemblies) of(ctx context.Context, entry lower.Entry) (emitted.Code, error) {
	symbol, err := entry.Crate.Symbol(ctx, entry.Function)
	if err != nil {
		return emitted.Code{}, err
	}
	if a.given != nil {
		return a.given.Find(cmp.Or(symbol, entry.Name))
	}
	var module *emitted.Module
	if symbol != "" {
		module, err = a.build(ctx, entry.Crate)
	} else {
		module, symbol, err = a.buildWith(ctx, entry)
	}
	if err != nil {
		return emitted.Code{}, err
	}
	return module.Find(symbol)
}

// sharesABuild is false of a kernel whose PTX needs a build of its own.
func (a *assemblies) sharesABuild(ctx context.Context, entry lower.Entry) bool {
	symbol, _ := entry.Crate.Symbol(ctx, entry.Function) // without one, there is nothing to look for
	return a.given != nil || symbol != ""
}

func (a *assemblies) buildWith(ctx context.Context, entry lower.Entry) (module *emitted.Module, symbol string, err error) {
	text, symbol, err := entry.Crate.PTXWith(ctx, entry.Name)
	if err == nil {
		module, err = a.parse(ctx, entry.Crate, text)
	} else if _, failure := a.build(ctx, entry.Crate); failure == nil && ctx.Err() == nil && !entry.Function.Kernel {
		err = errNotEmitted
	}
	return module, symbol, err
}

func (a *assemblies) build(ctx context.Context, crate *rustc.Crate) (*emitted.Module, error) {
	build, _ := a.built.LoadOrStore(crate, sync.OnceValues(func() (*emitted.Module, error) {
		text, err := crate.PTX(ctx)
		if err != nil {
			return nil, err
		}
		return a.parse(ctx, crate, text)
	}))
	return build.(func() (*emitted.Module, error))()
}

// parse gives a module that links to the crate's dependencies, which are compiled when a call first leads there.
func (a *assemblies) parse(ctx context.Context, crate *rustc.Crate, text []byte) (module *emitted.Module, err error) {
	module = &emitted.Module{File: crate.Name + ".ptx", Text: text, Link: func(symbol string) (emitted.Code, bool) {
		for _, dep := range lists.Filter(crate.Deps, func(dep *rustc.Crate) bool { return dep.MayDefine(ctx, symbol) }) {
			// If a dependency that cannot be compiled synchronises, some operation finds no match.
			if other, err := a.build(ctx, dep); err == nil {
				if code, ok := other.Lookup(symbol); ok {
					return code, true
				}
			}
		}
		return emitted.Code{}, false
	}}
	module.Module, err = ptx.ParseModule(module.File, text)
	return module, err
}
