// Package discover gives each function of a crate the contract that its comments and cuq.toml state. Start
// with [Read]. No proof covers it, and a contract on the wrong function yields the wrong theorem.
package discover

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

// Function is one of a crate's functions, or an instance of one, with its contract.
type Function struct {
	lower.Entry
	// Declarations are the places in the source that it is made from.
	Declarations []*contract.Function
	// Marked is set if the compiler, an attribute or a contract makes it a kernel.
	Marked bool
}

// File is a Rust file that a crate compiles. Its Path is absolute, and spans have its Name.
type File struct {
	*contract.Source
	Path, Name string
}

// Listing is what one crate holds.
type Listing struct {
	Crate *rustc.Crate
	// Functions are in the order of the dump.
	Functions []Function
	Files     []File
	// Configs are the cuq.toml files that apply, and Names what their entries can mean.
	Configs []*contract.Config
	Names   []string
}

// Read lists a crate. Beside an error it returns what it has found so far.
func Read(ctx context.Context, crate *rustc.Crate) (*Listing, error) {
	l := &Listing{Crate: crate}
	functions, err := crate.Functions(ctx)
	if err == nil {
		l.Functions, err = l.readSources(ctx, functions)
	}
	if crate.Dialect == rustc.CUDAOxide {
		l.Functions = oxideKernels(l.Functions)
	}
	if err == nil {
		err = l.configure(ctx)
	}
	return l, err
}

// oxideKernels keeps the entry points that `#[kernel]` has made, under the names of the source, and the
// functions with a contract. The functions that launch the entry points have those names too.
func oxideKernels(entries []Function) []Function {
	var kernels []Function
	for _, entry := range entries {
		if !entry.Marked {
			continue
		}
		entry.Name = rustc.SourceName(entry.Name)
		index := slices.IndexFunc(entries, func(e Function) bool { return e.Name == entry.Name && !e.Function.Kernel })
		if index >= 0 && entry.Function.Kernel && len(entry.Function.Generics) > 0 {
			entry.GenericBody = entries[index].Function.Item
		}
		kernels = append(kernels, entry)
	}
	return kernels
}
