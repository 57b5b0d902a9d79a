// Package primitives gives a meaning to the functions that have no body to enter: the intrinsics of core and
// of LLVM, libdevice, and the primitives of each dialect. Start with [Library.Call].
package primitives

import (
	"github.com/cuq-verifier/cuq/internal/trusted/rust/assembly"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/memory"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/operators"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// Library lowers the calls of one kernel.
type Library struct {
	*memory.Model
	operators *operators.Operators
	assembler *assembly.Assembler

	// What cuda-oxide's attributes say: Sized marks the axes that they give more than one thread.
	Sized             [3]bool
	uncheckedIndexing bool
	dynamicAlignment  int
}

// New starts a pass.
func New(ops *operators.Operators, assembler *assembly.Assembler) *Library {
	return &Library{Model: ops.Model, operators: ops, assembler: assembler}
}

// Invocation is a call whose callee and arguments are known.
type Invocation struct {
	Path *mir.Path
	Args []values.Value
	// Result is the type that it returns.
	Result *mir.Type
}

// Call lowers a call that has no body to enter, and reports whether it is one.
func (lib *Library) Call(c Invocation, coreName string, inCore bool) (values.Value, bool) {
	if lib.IsVariant(c.Result, c.Path) || inCore && c.Result.Name() == c.Path.Name() {
		return lib.Construct(c.Result, c.Path, c.Args), true
	}
	if lib.checkPrecondition(c) {
		return values.Unit, true
	}
	if inCore {
		return lib.coreCall(coreName, c)
	}
	if result, ok := lib.oxideCall(c); ok {
		return result, true
	}
	if result, ok := lib.libmCall(c); ok {
		return result, true
	}
	if c.Path.Self != nil {
		return values.Unit, false
	}
	symbol, err := lib.Crate.LinkName(lib.Ctx, c.Path.Name())
	if lib.CheckFact(err); symbol == "" {
		return values.Unit, false
	}
	if symbol == "vprintf" && types.IsScalar(c.Result) {
		return lib.print(nil, c), true
	}
	if lib.Crate.Dialect == rustc.RustCUDA {
		if result, ok := lib.rustCUDACall(symbol, c); ok {
			return result, true
		}
	}
	return lib.foreignCall(symbol, c), true
}

// RuntimeCheck answers a question about the build.
func (lib *Library) RuntimeCheck(name string) values.Value {
	return lib.Scalar(types.Bool, term.Truth(name == "OverflowChecks" && lib.OverflowChecksRun() || name == "UbChecks" && lib.needsPreconditionCheck()))
}
