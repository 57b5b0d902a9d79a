package primitives

import (
	"fmt"
	"os"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// launchAttribute reads one of the empty functions that cuda-oxide's attributes call at a kernel's start.
func (lib *Library) launchAttribute(match []string, c Invocation) values.Value {
	argument := func(i int) int { return lib.ConstArgument(c.Path.Last().Args, i, 0) }
	if !lib.InKernelItself() && match[1] != "" {
		return values.Unit // a helper's attributes bind no launch
	}
	switch match[1] {
	case "launch_bounds":
		lib.declared("launch_bounds", term.AtMost(kernel.BlockSize, term.Int(argument(0))), "a block has at most %d threads", argument(0))
	case "launch_contract":
		for axis := range min(argument(0), len(ir.Axes)) {
			lib.Sized[axis] = true
		}
		for axis := argument(0); axis > 0 && axis < len(ir.Axes); axis++ {
			flat := term.And(term.Equal(term.Input(kernel.BlockDimX+axis), term.One), term.Equal(term.Input(kernel.GridDimX+axis), term.One))
			lib.declared("launch_contract", flat, "the %s sizes are 1", ir.Axes[axis])
		}
		for axis, name := range ir.Axes[:argument(1)*len(ir.Axes)] { // none, unless its coordinates are u32
			threads := term.Mul(term.Input(kernel.GridDimX+axis), term.Input(kernel.BlockDimX+axis))
			lib.declared("launch_contract", term.AtMost(threads, term.Const(term.U32.Count())), "grid_dim.%[1]s * block_dim.%[1]s <= 2^32", name)
		}
	case "launch_contract_block":
		for axis, name := range ir.Axes {
			lib.declared("launch_contract", term.Equal(term.Input(kernel.BlockDimX+axis), term.Int(argument(axis))), "block_dim.%s == %d", name, argument(axis))
			lib.Sized[axis] = lib.Sized[axis] || argument(axis) != 1
		}
	case "unchecked_indexing":
		lib.uncheckedIndexing = argument(0) == 1
	case "":
		lib.dynamicAlignment = max(lib.dynamicAlignment, argument(0))
	}
	return values.Unit
}

// DropsBoundsChecks reports whether cuda-oxide's backend does so, for this kernel or for the whole build.
func (lib *Library) DropsBoundsChecks() bool {
	setting := strings.ToLower(os.Getenv("CUDA_OXIDE_UNCHECKED_INDEXING"))
	return lib.uncheckedIndexing || lib.Crate.Dialect == rustc.CUDAOxide && (setting == "1" || setting == "true")
}

// declared assumes what an attribute says of the launch.
func (lib *Library) declared(attribute string, condition *term.Term, format string, args ...any) {
	text, before := fmt.Sprintf(format, args...), len(lib.Kernel.Contract.Assumptions)
	if lib.Assume("#[%s]: %s", attribute, text); len(lib.Kernel.Contract.Assumptions) > before {
		lib.Given(condition, text)
	}
}
