package verify

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/cuq-verifier/cuq/internal/trusted/compiled"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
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

// of finds a kernel's function. Unless that is emitted under a name that is the kernel's alone, rustc says which it is.
func (a *assemblies) of(ctx context.Context, crate *rustc.Crate, kernel string) (compiled.Code, error) {
	if a.given != nil {
		return a.given.Find(kernel)
	}
	module, err := a.build(ctx, crate)
	if err != nil {
		return compiled.Code{}, err
	}
	functions, err := crate.Functions(ctx)
	if err != nil {
		return compiled.Code{}, err
	}
	if code, ok := module.Lookup(ownName(kernel)); ok {
		namesakes := lists.Filter(functions, func(f rustc.Function) bool {
			return ownName(f.Name) == ownName(kernel) && strings.HasSuffix(f.ABI, "-kernel") == code.Function.Entry
		})
		if len(namesakes) == 1 && namesakes[0].Name == kernel {
			return code, nil
		}
	}
	text, symbol, err := crate.PTXWith(ctx, kernel)
	if err != nil {
		return compiled.Code{}, err
	}
	if module, err = a.parse(ctx, crate, text); err != nil {
		return compiled.Code{}, err
	}
	return module.Find(symbol)
}

func ownName(path string) string {
	return strings.TrimPrefix(path[strings.LastIndex(path, ":")+1:], "r#")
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
