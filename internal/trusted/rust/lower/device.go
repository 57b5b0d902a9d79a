package lower

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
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
func (l *lowering) foreignCall(symbol string, c invocation) value {
	if !allScalar(c.args) {
		l.Unsupported("the foreign function `%s`", symbol)
	}
	if name, ok := strings.CutPrefix(symbol, libdevicePrefix); ok && isScalar(c.result) {
		return l.libdevice(name, c)
	}
	if name, ok := strings.CutPrefix(symbol, "llvm.nvvm."); ok && isScalar(c.result) {
		if code := intrinsicInstructions.code(name); code != "" {
			return l.asPTX(code, c)
		}
		if first, _, _ := strings.Cut(name, "."); ptx.OnlyComputes(first) || registerIntrinsic.MatchString(first) {
			return l.unmodelled(c)
		}
	}
	result := l.deviceFunction(symbol, l.allBits(c.args))
	switch {
	case result == nil:
		l.Unsupported("the foreign function `%s`", symbol)
	case isScalar(c.result):
		return l.scalar(c.result, result)
	}
	return value{typ: c.result}
}

// deviceFunction lowers one of LLVM's intrinsics for NVPTX. It returns nil for any other symbol.
func (l *lowering) deviceFunction(symbol string, args []*term.Term) *term.Term {
	word := func(i int) *term.Term { return l.Wrap(term.U32, args[i]) }
	if register, ok := strings.CutPrefix(symbol, specialRegisterPrefix); ok {
		return l.specialRegister(register)
	}
	if match := shuffleSymbol.FindStringSubmatch(symbol); match != nil && len(args) == 4 {
		received, _ := l.Shuffle(match[1], word(1), word(2), word(3), word(0))
		return received
	}
	if match := voteSymbol.FindStringSubmatch(symbol); match != nil && len(args) == 2 {
		return l.Vote(match[1], args[1], word(0))
	}
	if scope, ok := membarScopes[symbol]; ok {
		l.Emit(kernel.Fence{Ordering: kernel.SeqCst, Scope: scope})
		return term.Zero
	}
	mode, reduces := strings.CutPrefix(symbol, "llvm.nvvm.barrier0.")
	switch {
	case symbol == "llvm.nvvm.barrier0", symbol == "llvm.nvvm.barrier.cta.sync.aligned.all" && slices.Equal(args, ir.Options{term.Zero}):
		return l.Barrier("sync", term.Zero)
	case reduces && len(args) == 1:
		return l.Barrier(mode, args[0])
	case symbol == "llvm.nvvm.bar.warp.sync" && len(args) == 1:
		return l.WarpBarrier(word(0))
	default:
		return nil
	}
}

// specialRegister reads one of PTX's, named without its %. It returns nil for one that it does not know.
func (l *lowering) specialRegister(name string) *term.Term {
	read := l.SpecialRegister(name)
	if read != nil && read.Kind == term.KindInput && read.Index < kernel.DynamicShared {
		return l.launchSize(read.Index)
	}
	return read
}

// meetingSite tells the meetings of a kernel apart: each inlined copy of a call is its own.
type meetingSite struct {
	point       *point
	instruction int
}
