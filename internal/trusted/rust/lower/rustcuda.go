package lower

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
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

// The address spaces of NVVM that are no ordinary global memory, and the symbol of dynamic shared memory.
const (
	sharedSpace   = 3
	constantSpace = 4
	dynamicSymbol = "_Zcuda_std_dyn_shared"
)

// rustCUDACall lowers a foreign function of cuda_std, and reports whether the symbol is one.
func (l *lowering) rustCUDACall(symbol string, c invocation) (value, bool) {
	switch {
	case rustCUDASymbols[symbol] != "":
		return l.foreignCall(rustCUDASymbols[symbol], c), true
	case symbol == "__nvvm_trap", symbol == "__assertfail":
		return l.trap(nil, c), true
	case sineAndCosine.MatchString(symbol) && len(c.args) == 3:
		for i, function := range []string{"sin", "cos"} {
			result := l.libdevice(function, invocation{path: c.path, args: c.args[:1], result: c.args[0].typ})
			l.behind(c.args[1+i], func(p place) value { return l.store(p, result) })
		}
		return unit, true
	case (symbol == "__nvvm_warp_match_all_32" || symbol == "__nvvm_warp_match_all_64") && len(c.args) == 2:
		lanes, agree := l.Match("all", l.scalarType(c.args[1].typ), l.bits(c.args[1]), l.Wrap(term.U32, l.bits(c.args[0])))
		return record(c.result, "", l.scalar(u32Type, lanes), l.scalar(boolType, agree)), true
	case symbol == "__nvvm_warp_shuffle" && len(c.args) == 5:
		word := func(i int) *term.Term { return l.Wrap(term.U32, l.bits(c.args[i])) }
		for code, mode := range shuffleModes {
			if known := l.OptionsOf(word(1)); len(known) == 1 && known[0] == term.Int(code) {
				received, inRange := l.Shuffle(mode, word(2), word(3), word(4), word(0))
				return record(c.result, "", l.scalar(u32Type, received), l.scalar(u8Type, inRange)), true
			}
		}
		l.Unsupported("a shuffle whose mode is no constant")
	}
	return unit, false
}

// asEmitted gives the orderings and the scope of one of core's atomic intrinsics. Rust-CUDA leaves
// those to libNVVM, which makes each a bare `atom`.
func (l *lowering) asEmitted(intrinsic string, orders []kernel.Ordering) ([]kernel.Ordering, kernel.Scope) {
	if l.crate.Dialect != rustc.RustCUDA {
		return orders, kernel.Sys
	}
	if intrinsic == "nand" || strings.HasSuffix(intrinsic, "fence") {
		l.Unsupported("core's atomic `%s`, which Rust-CUDA does not compile,", intrinsic)
	}
	if len(orders) == 2 && orders[1] != orders[0] && (orders[1] == kernel.SeqCst || orders[0] == kernel.Relaxed) {
		l.Require(kernel.Panic, term.Zero, "traps, as Rust-CUDA does where a failure's ordering is the stronger")
	}
	if slices.Max(orders) != kernel.Relaxed {
		l.Assume("core's atomics are relaxed whatever their ordering, as Rust-CUDA compiles them")
	}
	return slices.Repeat([]kernel.Ordering{kernel.Relaxed}, len(orders)), kernel.Gpu
}

// dialectStatic returns a pointer to a static that a dialect puts in shared or constant memory.
func (l *lowering) dialectStatic(dump *mir.Dump, alloc *mir.Alloc, t *mir.Type) (p pointer, ok bool) {
	name := l.staticName(dump, alloc)
	p = pointer{offset: term.Zero, access: writable}
	if l.isSharedArray(t) {
		p.allocation = term.Int(l.sharedArray(name, t))
		return p, true
	}
	if l.crate.Dialect != rustc.RustCUDA {
		return p, false
	}
	if alloc.Extern {
		symbol, err := l.crate.LinkName(l.ctx, name)
		if l.check(err); symbol != dynamicSymbol {
			return p, false
		}
		return l.dynamicShared(dynamicAlignment), true
	}
	space, err := l.crate.AddressSpace(l.ctx, name)
	switch l.check(err); {
	case space < sharedSpace:
		return p, false
	case space == sharedSpace:
		size, align := l.sizeOf(t)
		stride, _ := l.sizeOf(l.strip(t).element)
		p.allocation = term.Int(l.sharedStatic(name, size, align, stride))
	case space == constantSpace: // the host fills it
		p.allocation, p.access = term.Int(l.mutableStatic(name, t)), readOnly
	default:
		l.Unsupported("the static `%s`, in address space %d,", name, space)
	}
	return p, true
}

// isDynamicMarker reports whether a place is the cell by which cuda_std names dynamic shared memory.
// That is only an address, and the launch need not have room for it.
func (l *lowering) isDynamicMarker(p place) bool {
	dynamic := l.allocations[dynamicKey{}]
	return l.crate.Dialect == rustc.RustCUDA && p.typ.String() == "core::cell::UnsafeCell<u128>" &&
		dynamic != 0 && p.start.allocation == term.Int(dynamic) && l.IsIn(p.start.allocation, kernel.Shared)
}
