package lower

import (
	"context"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/frames"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/validate"
	"github.com/cuq-verifier/cuq/mir"
)

// Entry is a kernel that is not lowered yet.
type Entry struct {
	// Name is the Rust path within the crate, with the arguments of a generic kernel.
	Name string
	// Span is the function's header. Like every span of the kernel, it names its file as rustc does.
	Span  kernel.Span
	Crate *rustc.Crate
	// Contract holds the clauses of the comments and of cuq.toml.
	Contract *contract.Contract

	// Function is the function that the kernel is, or of which Instance names an instance.
	Function rustc.Function
	Instance *mir.Path
	// GenericBody is the function in which cuda-oxide keeps the code of a generic kernel.
	GenericBody *mir.Item

	// The rest is not trusted.
	Hints     []contract.Invariant
	Optimiser validate.Optimiser
	Namer     frames.Namer
	// Table is a name that means only this kernel in its package's cuq.toml, or "" if none does.
	Table string
}

// withoutInlining returns the same kernel in [rustc.Crate.WithoutInlining], if that can be had.
func (e Entry) withoutInlining(ctx context.Context) (Entry, bool) {
	crate, err := e.Crate.WithoutInlining(ctx)
	if err != nil {
		return e, false
	}
	functions, _ := crate.Functions(ctx) // none on failure
	functions = slices.DeleteFunc(functions, func(f rustc.Function) bool { return f.Name != e.Function.Name || f.Span != e.Function.Span })
	if len(functions) != 1 {
		return e, false
	}
	e.Crate, e.Function = crate, functions[0]
	return e, true
}

// SpanOf is where a function stands.
func SpanOf(crate *rustc.Crate, function rustc.Function) kernel.Span {
	if function.Span.File == "" {
		return frames.DumpSpan(crate, function.Item.Line)
	}
	return frames.SpanOf(function.Span)
}
