package lower

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// cuda-oxide's primitives are stubs, which its backend replaces. Each meaning here is that of the
// instruction which the backend emits: see intrinsics/overlay and crates/mir-lower in its repository.

// oxideSymbols gives the intrinsics of LLVM that take a stub's arguments as they are.
var oxideSymbols = func() map[string]string {
	symbols := map[string]string{
		"sync_threads":       "llvm.nvvm.barrier0",
		"threadfence_block":  "llvm.nvvm.membar.cta",
		"threadfence":        "llvm.nvvm.membar.gl",
		"threadfence_system": "llvm.nvvm.membar.sys",
		"warp::sync_mask":    "llvm.nvvm.bar.warp.sync",
		"warp::all_sync":     "llvm.nvvm.vote.all.sync",
		"warp::any_sync":     "llvm.nvvm.vote.any.sync",
		"warp::ballot_sync":  "llvm.nvvm.vote.ballot.sync",
	}
	registers := map[string]string{
		"warp::lane_id": "laneid", "dynamic_smem_size": "dynamic_smem_size",
		"debug::clock": "clock", "debug::clock64": "clock64", "debug::globaltimer": "globaltimer",
		"smid": "smid", "nsmid": "nsmid", "gridid": "gridid", "warp::warpid": "warpid", "warp::nwarpid": "nwarpid",
	}
	for _, relation := range []string{"eq", "lt", "le", "gt", "ge"} {
		registers["warp::lanemask_"+relation] = "lanemask_" + relation
	}
	for _, axis := range ir.Axes {
		for function, register := range map[string]string{"threadIdx_": "tid.", "blockIdx_": "ctaid.", "blockDim_": "ntid.", "gridDim_": "nctaid."} {
			registers[function+axis] = register + axis
		}
	}
	for function, register := range registers {
		symbols[function] = specialRegisterPrefix + register
	}
	return symbols
}()

// oxideInstructions gives the PTX of the stubs that are one instruction.
var oxideInstructions = wrappers{
	{regexp.MustCompile(`^float::(add|mul|div|fma|sqrt|rcp)_rn_(f32|f64)$`), "$1.rn.$2"},
	{regexp.MustCompile(`^float::([a-z0-9]+)_approx_(f32|f64)$`), "$1.approx.$2"},
	{regexp.MustCompile(`^float::([a-z0-9]+)_approx_ftz_(f32|f64)$`), "$1.approx.ftz.$2"},
	{regexp.MustCompile(`^convert::cvt_f16x2_f32$`), "cvt.rn.f16x2.f32 {0}, {2}, {1}"},
	{regexp.MustCompile(`^tcgen05::cvt_f32x2_bf16x2$`), "cvt.rn.bf16x2.f32 {0}, {2}, {1}"},
	{regexp.MustCompile(`^prmt::prmt$`), "prmt.b32"},
	{regexp.MustCompile(`^prmt::prmt_(f4e|b4e)$`), "prmt.b32.$1"},
	{regexp.MustCompile(`^prmt::prmt_(rc8|rc16|ecl|ecr)$`), "prmt.b32.$1 {0}, {1}, 0, {2}"},
	{regexp.MustCompile(`^dotprod::dp4a_([su]32)$`), "dp4a.$1.$1"},
	{regexp.MustCompile(`^dotprod::dp2a_([su]32)$`), "dp2a.lo.$1.$1"},
	{regexp.MustCompile(`^warp::active_mask$`), "activemask.b32"},
	{regexp.MustCompile(`^warp::match_(any|all)_sync$`), "match.$1.sync.b32 {0}, {2}, {1}"},
	{regexp.MustCompile(`^warp::match_(any|all)_i64_sync$`), "match.$1.sync.b64 {0}, {2}, {1}"},
	{regexp.MustCompile(`^warp::redux_sync_add$`), "redux.sync.add.s32 {0}, {2}, {1}"},
	{regexp.MustCompile(`^warp::redux_sync_(min|max)_u32$`), "redux.sync.$1.u32 {0}, {2}, {1}"},
	{regexp.MustCompile(`^warp::redux_sync_(min|max)_i32$`), "redux.sync.$1.s32 {0}, {2}, {1}"},
	{regexp.MustCompile(`^warp::redux_sync_(and|or|xor)$`), "redux.sync.$1.b32 {0}, {2}, {1}"},
	{regexp.MustCompile(`^atomic::atom_add_(b?f16x2)$`), "atom.global.add.noftz.$1 {0}, [{1}], {2}"},
}

// oxidePrimitives gives the meanings of the other stubs, by patterns of their names.
var oxidePrimitives = []struct {
	name  *regexp.Regexp
	lower func(l *lowering, match []string, c invocation) value
}{
	{regexp.MustCompile(`^warp::shuffle(?:_(xor|up|down))?(?:_f32|_u64)?_sync$`), (*lowering).oxideShuffle},
	{regexp.MustCompile(`^atomic::(Block|Device|System)Atomic(?:[UI](?:32|64)|F16|F32|F64)::(load|store|swap|compare_exchange_raw|fetch_\w+)$`), (*lowering).oxideAtomic},
	{regexp.MustCompile(`^SharedArray::(index|index_mut|as_ptr|as_mut_ptr|as_raw_mut_ptr)$`), (*lowering).sharedElement},
	{regexp.MustCompile(`^DynamicSharedArray::(?:get|get_raw|offset)$`), (*lowering).dynamicElement},
	{regexp.MustCompile(`^__(launch_bounds|launch_contract|launch_contract_block|unchecked_indexing|unroll)_config$|^__dynamic_shared_alignment$`), (*lowering).launchAttribute},
	{regexp.MustCompile(`^ptx::__ptx_asm_(?:out|void)_\d+$`), (*lowering).oxideAssembly},
	{regexp.MustCompile(`^debug::(?:trap|__gpu_assertfail)$`), (*lowering).trap},
	{regexp.MustCompile(`^debug::__gpu_vprintf$`), (*lowering).print},
}

var (
	// registerModules hold stubs for instructions that only compute a register from registers.
	registerModules = []string{"float", "convert", "f16", "f16x2", "bf16", "bf16x2"}
	// oxideFeatures names what the stubs of a module belong to.
	oxideFeatures = map[string]string{
		"wmma": "tensor cores", "wgmma": "tensor cores", "tcgen05": "tensor cores", "tma": "TMA", "cluster": "clusters", "clc": "clusters",
		"barrier": "asynchronous barriers", "async_copy": "asynchronous copies", "grid": "cooperative launches",
	}
	// reexported matches the modules whose items cuda_device also has at its root.
	reexported   = regexp.MustCompile(`^(thread|fence|shared|disjoint|constant|uniform)::`)
	atomicType   = regexp.MustCompile(`^atomic::(?:Block|Device|System)Atomic([UIF]\d\d)$`)
	oxideScopes  = map[string]kernel.Scope{"Block": kernel.Cta, "Device": kernel.Gpu, "System": kernel.Sys}
	oxideUpdates = map[string]string{
		"fetch_add": "xadd", "fetch_sub": "xsub", "fetch_and": "and", "fetch_or": "or", "fetch_xor": "xor",
		"fetch_min": "min", "fetch_max": "max", "swap": "xchg",
	}
)

// oxideName is the path of an item of cuda_device within that crate, and "" for any other path.
func (l *lowering) oxideName(path string) string {
	name, ok := strings.CutPrefix(path, rustc.CUDAOxideLibrary+"::")
	if !ok || l.crate.Dialect != rustc.CUDAOxide {
		return ""
	}
	if shadowed, err := l.crate.Declares(l.ctx, rustc.CUDAOxideLibrary); err != nil || shadowed {
		l.check(err)
		l.Unsupported("`%s`, in a crate that has its own `%s`,", path, rustc.CUDAOxideLibrary)
	}
	return reexported.ReplaceAllString(name, "")
}

// oxideCall lowers a primitive of cuda_device, and reports whether the call is of one.
func (l *lowering) oxideCall(c invocation) (value, bool) {
	name := l.oxideName(c.path.Name())
	if c.path.Self != nil && c.path.Trait != nil && strings.HasPrefix(c.path.Trait.Name(), "core::ops::Index") {
		name = l.oxideName(c.path.Self.Name()) + "::" + c.path.Last().Name
	}
	if symbol := oxideSymbols[name]; symbol != "" {
		return l.foreignCall(symbol, c), true
	}
	if code := oxideInstructions.code(name); code != "" {
		return l.asPTX(code, c), true
	}
	for _, primitive := range oxidePrimitives {
		if match := primitive.name.FindStringSubmatch(name); match != nil {
			return primitive.lower(l, match, c), true
		}
	}
	if name == "" || c.path.Self != nil {
		return unit, false
	}
	module, _, _ := strings.Cut(name, "::")
	instance, err := l.crate.Resolve(l.ctx, c.path)
	if err == nil && !isStub(instance.Body) && module != "cluster" { // some of its stubs return
		return unit, false
	}
	onNumbers := isScalar(c.result) && allScalar(c.args)
	switch {
	case err == nil && slices.Contains(registerModules, module) && onNumbers:
		return l.unmodelled(c), true
	case oxideFeatures[module] != "":
		l.Unsupported("`%s` (%s)", name, oxideFeatures[module])
	}
	return unit, false
}

// isStub reports whether a body never returns, as that of a primitive does not.
func isStub(body *mir.Body) bool {
	return !slices.ContainsFunc(body.Blocks, func(block mir.Block) bool {
		_, returns := block.Terminator.Kind.(*mir.Return)
		return returns
	})
}

// refuseStub keeps a primitive that is missing from the tables from being read as a panic.
func (l *lowering) refuseStub(path *mir.Path, instance *rustc.Instance) {
	if slices.Contains([]string{rustc.CUDAOxideLibrary, "cuda_intrinsics"}, instance.Crate.Name) && l.crate.Dialect == rustc.CUDAOxide && isStub(instance.Body) {
		l.Unsupported("the primitive `%s`", path.Name())
	}
}

// oxideWrapped returns what one of cuda_device's transparent wrappers holds, and nil for any other type.
func (l *lowering) oxideWrapped(t *mir.Type) *mir.Type {
	name := l.oxideName(t.Name())
	cell := func(inner *mir.Type) *mir.Type {
		return mir.Named(&mir.Path{Segments: []mir.Segment{{Name: "core"}, {Name: "cell"}, {Name: "UnsafeCell", Args: []*mir.Type{inner}}}})
	}
	switch match := atomicType.FindStringSubmatch(name); {
	case match != nil:
		return cell(mir.Primitive(strings.ToLower(match[1])))
	case name == "ConstantMemory":
		return cell(t.Args()[0])
	case name == "Uniform":
		return t.Args()[0]
	}
	return nil
}

func (l *lowering) oxideShuffle(match []string, c invocation) value {
	mode := map[string]string{"": "idx", "xor": "bfly", "up": "up", "down": "down"}[match[1]]
	clamp := term.Int(kernel.WarpSize - 1)
	if mode == "up" {
		clamp = term.Zero
	}
	mask, bits, operand := l.Wrap(term.U32, l.bits(c.args[0])), l.bits(l.snapshot(c.args[1])), l.Wrap(term.U32, l.bits(c.args[2]))
	received, _ := l.Shuffle(mode, l.Wrap(term.U32, bits), operand, clamp, mask)
	if word := term.Const(term.U32.Count()); c.result.Bits == 64 {
		l.instruction = 1
		high, _ := l.Shuffle(mode, l.Wrap(term.U32, term.Div(bits, word)), operand, clamp, mask)
		l.instruction, received = 0, term.Add(received, term.Mul(word, high))
	}
	return l.scalar(c.result, received)
}

func (l *lowering) oxideAtomic(match []string, c invocation) value {
	scope, operation := oxideScopes[match[1]], match[2]
	last := l.orderingOf(c.args[len(c.args)-1])
	mode := kernel.Mode{Atomic: true, Ordering: last, Scope: scope}
	u := ir.Update{Success: last, Scope: scope}
	work := func(p place) value { return l.update(p, u) }
	switch change := atomicUpdates[oxideUpdates[operation]]; {
	case operation == "load" && last != kernel.Release && last != kernel.AcqRel:
		work = func(p place) value { return l.loadWith(p, mode) }
	case operation == "store" && last != kernel.Acquire && last != kernel.AcqRel:
		work = func(p place) value { return l.storeWith(p, mode, c.args[1]) }
	case operation == "compare_exchange_raw" && last != kernel.Release && last != kernel.AcqRel:
		expected, stored := l.bits(l.snapshot(c.args[1])), l.bits(l.snapshot(c.args[2]))
		u.Success, u.Failure = l.orderingOf(c.args[3]), last
		u.Change = func(old *term.Term) (_, _ *term.Term) { return term.Equal(old, expected), stored }
	case change != nil:
		operand := l.bits(l.snapshot(c.args[1]))
		if c.result.Kind == mir.TypeFloat && operation != "swap" {
			change = l.floatUpdate(operation, c.result)
		}
		u.Change = func(old *term.Term) (_, _ *term.Term) { return term.One, change(old, operand) }
	default:
		l.Unsupported("an atomic `%s` with the ordering %v", operation, last)
	}
	cell := value{mir.PtrTo(l.strip(c.args[0].typ.Elem).element, true), c.args[0].columns}
	return l.behind(cell, work)
}

// floatUpdate is atom.add, which the backend also uses to subtract.
func (l *lowering) floatUpdate(operation string, t *mir.Type) operator {
	if operation != "fetch_add" && operation != "fetch_sub" {
		l.Unsupported("an atomic `%s` of floats", operation)
	}
	return func(old, operand *term.Term) *term.Term {
		if isF16(t) {
			return l.bits(l.anyF16(t, l.scalar(t, operand)))
		}
		f := l.format(t)
		if operation == "fetch_sub" {
			operand = term.NegateFloat(f, operand)
		}
		return l.AtomicSum(f, old, operand)
	}
}

func (l *lowering) orderingOf(v value) kernel.Ordering {
	known := l.OptionsOf(l.part(v, tagPath))
	for _, variant := range l.variants(v.typ) {
		if ordering, ok := orderings[variant.Name]; ok && slices.Equal(known, ir.Options{l.discriminant(variant)}) {
			return ordering
		}
	}
	l.Unsupported("an atomic operation whose ordering is no constant")
	return kernel.Relaxed
}

func (l *lowering) trap(_ []string, _ invocation) value {
	l.Require(kernel.Panic, term.Zero, "traps")
	return unit
}

// print is vprintf, which writes nothing that a kernel can read.
func (l *lowering) print(_ []string, c invocation) value {
	l.Assume("printing reads only valid strings")
	return l.scalar(c.result, l.MadeUp(l.scalarType(c.result), "the result of `vprintf`"))
}
