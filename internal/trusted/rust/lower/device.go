package lower

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

const specialRegisterPrefix = "llvm.nvvm.read.ptx.sreg."

// nvptxSymbols gives the link names of the functions behind core::arch::nvptx.
var nvptxSymbols = func() map[string]string {
	symbols := map[string]string{"syncthreads": "llvm.nvvm.barrier0"}
	for function, register := range map[string]string{"thread_idx": "tid", "block_idx": "ctaid", "block_dim": "ntid", "grid_dim": "nctaid"} {
		for _, axis := range axes {
			symbols[function+"_"+axis] = specialRegisterPrefix + register + "." + axis
		}
	}
	return symbols
}()

var (
	axes = [3]string{"x", "y", "z"}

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
		l.unsupported("the foreign function `%s`", symbol)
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
		l.unsupported("the foreign function `%s`", symbol)
	case isScalar(c.result):
		return l.scalar(c.result, result)
	}
	return value{typ: c.result}
}

// deviceFunction lowers one of LLVM's intrinsics for NVPTX. It returns nil for any other symbol.
func (l *lowering) deviceFunction(symbol string, args []*term.Term) *term.Term {
	word := func(i int) *term.Term { return l.wrap(term.U32, args[i]) }
	if register, ok := strings.CutPrefix(symbol, specialRegisterPrefix); ok {
		return l.specialRegister(register)
	}
	if match := shuffleSymbol.FindStringSubmatch(symbol); match != nil && len(args) == 4 {
		received, _ := l.shuffle(match[1], word(1), word(2), word(3), word(0))
		return received
	}
	if match := voteSymbol.FindStringSubmatch(symbol); match != nil && len(args) == 2 {
		return l.vote(match[1], args[1], word(0))
	}
	if scope, ok := membarScopes[symbol]; ok {
		l.emit(kernel.Fence{Ordering: kernel.SeqCst, Scope: scope})
		return term.Zero
	}
	mode, reduces := strings.CutPrefix(symbol, "llvm.nvvm.barrier0.")
	switch {
	case symbol == "llvm.nvvm.barrier0", symbol == "llvm.nvvm.barrier.cta.sync.aligned.all" && slices.Equal(args, options{term.Zero}):
		return l.barrier("sync", term.Zero)
	case reduces && len(args) == 1:
		return l.barrier(mode, args[0])
	case symbol == "llvm.nvvm.bar.warp.sync" && len(args) == 1:
		return l.meet(kernel.Sync, word(0), term.Zero, term.Zero)
	default:
		return nil
	}
}

// specialRegister reads one of PTX's, named without its %. It returns nil for one that it does not know.
func (l *lowering) specialRegister(name string) *term.Term {
	family, suffix, _ := strings.Cut(name, ".")
	if axis := slices.Index(axes[:], suffix); axis >= 0 {
		if first, isSize := map[string]int{"ntid": kernel.BlockDimX, "nctaid": kernel.GridDimX}[family]; isSize {
			return l.launchSize(first + axis)
		}
		return map[string]*term.Term{"tid": term.Var(kernel.ThreadX + axis), "ctaid": term.Var(kernel.BlockX + axis)}[family]
	}
	switch name = strings.Replace(name, "lanemask.", "lanemask_", 1); name {
	case "laneid":
		return l.lane()
	case "warpsize":
		return term.Int(kernel.WarpSize)
	case "dynamic_smem_size":
		return term.Input(kernel.DynamicShared)
	case "lanemask_eq":
		return term.Pow2(l.lane())
	case "lanemask_lt":
		return term.Sub(term.Pow2(l.lane()), term.One)
	case "lanemask_le":
		return term.Sub(term.Pow2(term.Add(l.lane(), term.One)), term.One)
	case "lanemask_ge":
		return term.Sub(term.Const(term.U32.Count()), term.Pow2(l.lane()))
	case "lanemask_gt":
		return term.Sub(term.Const(term.U32.Count()), term.Pow2(term.Add(l.lane(), term.One)))
	case "warpid", "nwarpid", "smid", "nsmid":
		return l.anyResult(term.U32, name)
	case "gridid":
		return l.anyResult(term.U64, name)
	case "clock":
		return l.anyValue(term.U32, "")
	case "clock64", "globaltimer":
		return l.anyValue(term.U64, "")
	default:
		return nil
	}
}

// meetingSite tells the meetings of a kernel apart: each inlined copy of a call is its own.
type meetingSite struct {
	point       *point
	instruction int
}

func (l *lowering) meet(kind kernel.Collective, mask, contribution, source *term.Term) *term.Term {
	site := meetingSite{l.point, l.instruction}
	if l.meetings[site] == 0 {
		l.meetings[site] = len(l.meetings) + 1
	}
	answer := l.temporary(kernel.Local{Type: term.U32})
	l.emit(kernel.Meet{Target: answer, Name: l.meetings[site], Kind: kind, Mask: mask, Value: l.simplify(contribution), Source: l.simplify(source)})
	return term.Var(answer)
}

// barrier waits for the block. Its mode is sync, or one of the reductions popc, and, or.
func (l *lowering) barrier(mode string, vote *term.Term) *term.Term {
	switch mode {
	case "sync":
		return l.meet(kernel.Sync, nil, term.Zero, term.Zero)
	case "popc":
		return l.meet(kernel.Tally, nil, vote, term.Zero)
	case "or":
		return notEqual(l.meet(kernel.Tally, nil, vote, term.Zero), term.Zero)
	case "and":
		return term.Equal(l.meet(kernel.Tally, nil, term.Not(vote), term.Zero), term.Zero)
	}
	l.unsupported("the barrier reduction `%s`", mode)
	return nil
}

func (l *lowering) vote(mode string, vote, mask *term.Term) *term.Term {
	if mode == "all" {
		return term.Equal(l.meet(kernel.Ballot, mask, term.Not(vote), term.Zero), term.Zero)
	}
	if mode == "uni" && l.entry.Contract.EarlyExit {
		l.unsupported("`vote.sync.uni` under `allow early_exit`")
	}
	switch lanes := l.meet(kernel.Ballot, mask, vote, term.Zero); mode {
	case "any":
		return notEqual(lanes, term.Zero)
	case "uni":
		return term.Or(term.Equal(lanes, term.Zero), term.Equal(lanes, mask))
	default:
		return lanes
	}
}

// shuffle follows the pseudocode of shfl.sync in the PTX ISA. It also says whether the source lane is in range.
func (l *lowering) shuffle(mode string, contribution, operand, control, mask *term.Term) (received, inRange *term.Term) {
	lane, amount, segment := l.lane(), bitField(operand, 0, 5), l.simplify(bitField(control, 8, 5))
	within := term.Sub(term.Int(kernel.WarpSize-1), segment)
	first := l.simplify(term.BitAnd(lane, segment))
	bound := term.Add(first, term.BitAnd(bitField(control, 0, 5), within))
	source := map[string]*term.Term{
		"up": term.Sub(lane, amount), "down": term.Add(lane, amount), "bfly": term.BitXor(lane, amount),
		"idx": term.Add(first, term.BitAnd(amount, within)),
	}[mode]
	if inRange = term.AtMost(source, bound); mode == "up" {
		inRange = term.AtMost(bound, source)
	}
	inRange = l.wrap(term.Bool, inRange)
	return l.meet(kernel.Shuffle, mask, contribution, term.If(inRange, source, lane)), inRange
}
