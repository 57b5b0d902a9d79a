package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/cuq-verifier/cuq/internal/trusted/compiled"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/ptx"
)

// assemblies finds the PTX of each kernel: in the user's file, or else in a release build.
type assemblies struct {
	given *compiled.Module
	// built has a function that returns a *compiled.Module and an error for each *rustc.Crate.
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
	module, err := ptx.ParseModule(file, text)
	return &assemblies{given: &compiled.Module{File: file, Module: module}}, err
}

// errNotEmitted is the answer for a function that is no entry point, and that rustc cannot be asked for.
var errNotEmitted = errors.New("rustc emits it only on request; make it visible from the crate's root, or give it `#[unsafe(no_mangle)]`")

// of finds a kernel's function. Unless an attribute names its symbol, rustc says which it is.
func (a *assemblies) of(ctx context.Context, entry lower.Entry) (compiled.Code, error) {
	symbol, err := entry.Crate.Symbol(ctx, entry.Function)
	if err != nil {
		return compiled.Code{}, err
	}
	if a.given != nil {
		return a.given.Find(cmp.Or(symbol, entry.Name))
	}
	var module *compiled.Module
	if symbol != "" {
		module, err = a.build(ctx, entry.Crate)
	} else {
		module, symbol, err = a.buildWith(ctx, entry)
	}
	if err != nil {
		return compiled.Code{}, err
	}
	return module.Find(symbol)
}

func (a *assemblies) buildWith(ctx context.Context, entry lower.Entry) (module *compiled.Module, symbol string, err error) {
	text, symbol, err := entry.Crate.PTXWith(ctx, entry.Name)
	if err == nil {
		module, err = a.parse(ctx, entry.Crate, text)
	} else if _, failure := a.build(ctx, entry.Crate); failure == nil && ctx.Err() == nil && !entry.Function.Kernel {
		err = errNotEmitted
	}
	return module, symbol, err
}

func (a *assemblies) build(ctx context.Context, crate *rustc.Crate) (*compiled.Module, error) {
	build, _ := a.built.LoadOrStore(crate, sync.OnceValues(func() (*compiled.Module, error) {
		text, err := crate.PTX(ctx)
		if err != nil {
			return nil, err
		}
		return a.parse(ctx, crate, text)
	}))
	return build.(func() (*compiled.Module, error))()
}

// parse gives a module that links to the crate's dependencies, which are compiled when a call first leads there.
func (a *assemblies) parse(ctx context.Context, crate *rustc.Crate, text []byte) (module *compiled.Module, err error) {
	module = &compiled.Module{File: crate.Name + ".ptx", Link: func(symbol string) (compiled.Code, bool) {
		for _, dep := range lists.Filter(crate.Deps, func(dep *rustc.Crate) bool { return dep.MayDefine(ctx, symbol) }) {
			// If a dependency that cannot be compiled synchronises, some operation finds no match.
			if other, err := a.build(ctx, dep); err == nil {
				if code, ok := other.Lookup(symbol); ok {
					return code, true
				}
			}
		}
		return compiled.Code{}, false
	}}
	module.Module, err = ptx.ParseModule(module.File, text)
	return module, err
}
