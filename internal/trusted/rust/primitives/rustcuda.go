package primitives

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/memory"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// cuda_std's primitives are inline PTX, LLVM's intrinsics, and foreign functions that Rust-CUDA's
// backend defines in libintrinsics.ll.

// rustCUDASymbols gives the intrinsic that each of those functions calls.
var rustCUDASymbols = func() map[string]string {
	symbols := map[string]string{
		"__nvvm_block_barrier": "llvm.nvvm.barrier0",
		"__nvvm_grid_fence":    "llvm.nvvm.membar.cta", // whatever its name suggests
		"__nvvm_device_fence":  "llvm.nvvm.membar.gl",
		"__nvvm_system_fence":  "llvm.nvvm.membar.sys",
		"__nvvm_warp_size":     specialRegisterPrefix + "warpsize",
	}
	for function, symbol := range nvptxSymbols { // older versions of cuda_std declare the indices too
		if function != "syncthreads" {
			symbols["__nvvm_"+function] = symbol
		}
	}
	return symbols
}()

// sineAndCosine matches the functions of libdevice that store both through pointers.
var sineAndCosine = regexp.MustCompile(`^__nv_(?:fast_)?sincosf?$`)

// shuffleModes are numbered as llvm.nvvm.shfl.sync.i32 numbers them.
var shuffleModes = []string{"idx", "up", "down", "bfly"}

// rustCUDACall lowers a foreign function of cuda_std, and reports whether the symbol is one.
func (lib *Library) rustCUDACall(symbol string, c Invocation) (values.Value, bool) {
	switch {
	case rustCUDASymbols[symbol] != "":
		return lib.foreignCall(rustCUDASymbols[symbol], c), true
	case symbol == "__nvvm_trap", symbol == "__assertfail":
		return lib.trap(nil, c), true
	case sineAndCosine.MatchString(symbol) && len(c.Args) == 3:
		for i, function := range []string{"sin", "cos"} {
			result := lib.libdevice(function, Invocation{Path: c.Path, Args: c.Args[:1], Result: c.Args[0].Type})
			lib.Behind(c.Args[1+i], func(p memory.Place) values.Value { return lib.StorePlace(p, result) })
		}
		return values.Unit, true
	case (symbol == "__nvvm_warp_match_all_32" || symbol == "__nvvm_warp_match_all_64") && len(c.Args) == 2:
		lanes, agree := lib.Match("all", lib.ScalarType(c.Args[1].Type), lib.Bits(c.Args[1]), lib.Wrap(term.U32, lib.Bits(c.Args[0])))
		return values.Record(c.Result, "", lib.Scalar(types.U32, lanes), lib.Scalar(types.Bool, agree)), true
	case symbol == "__nvvm_warp_shuffle" && len(c.Args) == 5:
		word := func(i int) *term.Term { return lib.Wrap(term.U32, lib.Bits(c.Args[i])) }
		for code, mode := range shuffleModes {
			if known := lib.OptionsOf(word(1)); len(known) == 1 && known[0] == term.Int(code) {
				received, inRange := lib.Shuffle(mode, word(2), word(3), word(4), word(0))
				return values.Record(c.Result, "", lib.Scalar(types.U32, received), lib.Scalar(types.U8, inRange)), true
			}
		}
		lib.Unsupported("a shuffle whose mode is no constant")
	}
	return values.Unit, false
}

// asEmitted gives the orderings and the scope of one of core's atomic intrinsics. Rust-CUDA leaves
// those to libNVVM, which makes each a bare `atom`.
func (lib *Library) asEmitted(intrinsic string, orders []kernel.Ordering) ([]kernel.Ordering, kernel.Scope) {
	if lib.Crate.Dialect != rustc.RustCUDA {
		return orders, kernel.Sys
	}
	if intrinsic == "nand" || strings.HasSuffix(intrinsic, "fence") {
		lib.Unsupported("core's atomic `%s`, which Rust-CUDA does not compile,", intrinsic)
	}
	if len(orders) == 2 && orders[1] != orders[0] && (orders[1] == kernel.SeqCst || orders[0] == kernel.Relaxed) {
		lib.Require(kernel.Panic, term.Zero, "traps, as Rust-CUDA does where a failure's ordering is the stronger")
	}
	if slices.Max(orders) != kernel.Relaxed {
		lib.Assume("core's atomics are relaxed whatever their ordering, as Rust-CUDA compiles them")
	}
	return slices.Repeat([]kernel.Ordering{kernel.Relaxed}, len(orders)), kernel.Gpu
}
