package primitives

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

const specialRegisterPrefix = "llvm.nvvm.read.ptx.sreg."

// nvptxSymbols gives the link names of the functions behind core::arch::nvptx.
var nvptxSymbols = func() map[string]string {
	symbols := map[string]string{"syncthreads": "llvm.nvvm.barrier0"}
	for function, register := range map[string]string{"thread_idx": "tid", "block_idx": "ctaid", "block_dim": "ntid", "grid_dim": "nctaid"} {
		for _, axis := range ir.Axes {
			symbols[function+"_"+axis] = specialRegisterPrefix + register + "." + axis
		}
	}
	return symbols
}()

var (
	shuffleSymbol = regexp.MustCompile(`^llvm\.nvvm\.shfl\.sync\.(up|down|bfly|idx)\.[if]32$`)
	voteSymbol    = regexp.MustCompile(`^llvm\.nvvm\.vote\.(all|any|uni|ballot)\.sync$`)

	// intrinsicInstructions gives the PTX of some of LLVM's intrinsics, by patterns of their names.
	intrinsicInstructions = wrappers{
		{regexp.MustCompile(`^prmt(\.(?:f4e|b4e))?$`), "prmt.b32$1"},
		{regexp.MustCompile(`^prmt\.(rc8|rc16|ecl|ecr)$`), "prmt.b32.$1 {0}, {1}, 0, {2}"},
		{regexp.MustCompile(`^idp4a\.([su])\.([su])$`), "dp4a.${1}32.${2}32"},
		{regexp.MustCompile(`^activemask$`), "activemask.b32"},
		{regexp.MustCompile(`^match\.any\.sync\.i(32|64)$`), "match.any.sync.b$1 {0}, {2}, {1}"},
		{regexp.MustCompile(`^redux\.sync\.(add|min|max)$`), "redux.sync.$1.s32"},
		{regexp.MustCompile(`^redux\.sync\.u(min|max)$`), "redux.sync.$1.u32"},
		{regexp.MustCompile(`^redux\.sync\.(and|or|xor)$`), "redux.sync.$1.b32"},
	}
	// registerIntrinsic matches the first word of those that only compute, and are not named after their opcode.
	registerIntrinsic = regexp.MustCompile(`^((ff?|d|u?i|u?ll)2(b?f16(x2)?|tf32|h|f|d|u?i|u?ll)|f(min|max|abs)|floor|ceil|trunc|round|saturate|mulhi|idp2a)$`)

	membarScopes = map[string]kernel.Scope{"llvm.nvvm.membar.cta": kernel.Cta, "llvm.nvvm.membar.gl": kernel.Gpu, "llvm.nvvm.membar.sys": kernel.Sys}
)

// foreignCall lowers a function that an extern block declares, by its link name.
func (lib *Library) foreignCall(symbol string, c Invocation) values.Value {
	if !values.AllScalar(c.Args) {
		lib.Unsupported("the foreign function `%s`", symbol)
	}
	if name, ok := strings.CutPrefix(symbol, libdevicePrefix); ok && types.IsScalar(c.Result) {
		return lib.libdevice(name, c)
	}
	if name, ok := strings.CutPrefix(symbol, "llvm.nvvm."); ok && types.IsScalar(c.Result) {
		if code := intrinsicInstructions.code(name); code != "" {
			return lib.assembler.AsPTX(code, c.Args, c.Result)
		}
		if first, _, _ := strings.Cut(name, "."); ptx.OnlyComputes(first) || registerIntrinsic.MatchString(first) {
			return lib.unmodelled(c.Path.Last().Name, c)
		}
	}
	result := lib.deviceFunction(symbol, lib.AllBits(c.Args))
	switch {
	case result == nil:
		lib.Unsupported("the foreign function `%s`", symbol)
	case types.IsScalar(c.Result):
		return lib.Scalar(c.Result, result)
	}
	return values.Value{Type: c.Result}
}

// deviceFunction lowers one of LLVM's intrinsics for NVPTX. It returns nil for any other symbol.
func (lib *Library) deviceFunction(symbol string, args []*term.Term) *term.Term {
	word := func(i int) *term.Term { return lib.Wrap(term.U32, args[i]) }
	if register, ok := strings.CutPrefix(symbol, specialRegisterPrefix); ok {
		return lib.assembler.ReadRegister(register)
	}
	if match := shuffleSymbol.FindStringSubmatch(symbol); match != nil && len(args) == 4 {
		received, _ := lib.Shuffle(match[1], word(1), word(2), word(3), word(0))
		return received
	}
	if match := voteSymbol.FindStringSubmatch(symbol); match != nil && len(args) == 2 {
		return lib.Vote(match[1], args[1], word(0))
	}
	if scope, ok := membarScopes[symbol]; ok {
		lib.Emit(kernel.Fence{Ordering: kernel.SeqCst, Scope: scope})
		return term.Zero
	}
	mode, reduces := strings.CutPrefix(symbol, "llvm.nvvm.barrier0.")
	switch {
	case symbol == "llvm.nvvm.barrier0", symbol == "llvm.nvvm.barrier.cta.sync.aligned.all" && slices.Equal(args, ir.Options{term.Zero}):
		return lib.Barrier("sync", term.Zero)
	case reduces && len(args) == 1:
		return lib.Barrier(mode, args[0])
	case symbol == "llvm.nvvm.bar.warp.sync" && len(args) == 1:
		return lib.WarpBarrier(word(0))
	default:
		return nil
	}
}
