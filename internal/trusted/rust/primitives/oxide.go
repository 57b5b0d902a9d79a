package primitives

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/memory"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/operators"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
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
		"warp::uni_sync":     "llvm.nvvm.vote.uni.sync",
		"warp::ballot_sync":  "llvm.nvvm.vote.ballot.sync",
	}
	registers := map[string]string{
		"warp::lane_id": "laneid", "dynamic_smem_size": "dynamic_smem_size", "total_smem_size": "total_smem_size",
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

// rawLibrary has the same stubs as cuda_device, and some more.
const rawLibrary = "cuda_intrinsics"

// rawNames gives cuda_device's names for those that differ.
var rawNames = wrappers{
	{regexp.MustCompile(`^sreg::(thread|block)_idx_([xyz])$`), "${1}Idx_$2"},
	{regexp.MustCompile(`^sreg::(block|grid)_dim_([xyz])$`), "${1}Dim_$2"},
	{regexp.MustCompile(`^sreg::(lane\w+)$`), "warp::$1"},
	{regexp.MustCompile(`^sreg::(cluster\w+)$`), "cluster::$1"},
	{regexp.MustCompile(`^(?:thread|fence|shared)::(\w+)$`), "$1"},
	{regexp.MustCompile(`^convert::(cvt_f32x2_bf16x2)$`), "tcgen05::$1"},
	{regexp.MustCompile(`^matrix::(stmatrix_\w+)_b16$`), "tcgen05::$1"},
	{regexp.MustCompile(`^matrix::ldmatrix_m8n(?:8|16)_(x[124])_\w+$`), "wmma::ldmatrix_$1"}, // each shape has rows of 16 bytes
	{regexp.MustCompile(`^matrix::ldmatrix_m16n16_x1_\w+$`), "wmma::ldmatrix_x2"},
	{regexp.MustCompile(`^matrix::ldmatrix_m16n16_x2_\w+$`), "wmma::ldmatrix_x4"},
	{regexp.MustCompile(`^matrix::(\w+)$`), "wmma::$1"},
}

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
	{regexp.MustCompile(`^cvta_generic_to_shared_offset$`), "cvta.to.shared.u64"},
	{regexp.MustCompile(`^warp::active_mask$`), "activemask.b32"},
	{regexp.MustCompile(`^warp::match_(any|all)_sync$`), "match.$1.sync.b32 {0}, {2}, {1}"},
	{regexp.MustCompile(`^warp::match_(any|all)_i64_sync$`), "match.$1.sync.b64 {0}, {2}, {1}"},
	{regexp.MustCompile(`^warp::redux_sync_add$`), "redux.sync.add.s32 {0}, {2}, {1}"},
	{regexp.MustCompile(`^warp::redux_sync_(min|max)_u32$`), "redux.sync.$1.u32 {0}, {2}, {1}"},
	{regexp.MustCompile(`^warp::redux_sync_(min|max)_i32$`), "redux.sync.$1.s32 {0}, {2}, {1}"},
	{regexp.MustCompile(`^warp::redux_sync_(and|or|xor)$`), "redux.sync.$1.b32 {0}, {2}, {1}"},
	{regexp.MustCompile(`^atomic::atom_add_(b?f16x2)$`), "atom.global.add.noftz.$1 {0}, [{1}], {2}"},
	{regexp.MustCompile(`^wmma::(mma_\w+|movmatrix_trans_b16)$`), "mma.sync.aligned {results}, {arguments}"},
	{regexp.MustCompile(`^wmma::ldmatrix_(x[124])(?:_trans)?$`), "ldmatrix.sync.aligned.m8n8.$1.b16 {results}, [{first}]"},
	{regexp.MustCompile(`^tcgen05::stmatrix_m8n8_x2(?:_trans)?$`), "stmatrix.sync.aligned.m8n8.x2.b16 [{1}], {{{2}, {3}}}"},
	{regexp.MustCompile(`^tcgen05::stmatrix_m8n8_x4(?:_trans)?$`), "stmatrix.sync.aligned.m8n8.x4.b16 [{1}], {{{2}, {3}, {4}, {5}}}"},
	{regexp.MustCompile(`^async_copy::cp_async_(c[ag])_(4|8|16)$`), sharedAddress + "cp.async.$1.shared.global [s], [{2}], $2"},
	{regexp.MustCompile(`^async_copy::cp_async_(c[ag])_zfill_(4|8|16)$`), sharedAddress + "cp.async.$1.shared.global [s], [{2}], $2, {3}"},
	{regexp.MustCompile(`^async_copy::cp_async_(commit_group|wait_all)$`), "cp.async.$1 "},
	{regexp.MustCompile(`^async_copy::cp_async_wait_group$`), "cp.async.wait_group {1}"},
	{regexp.MustCompile(`^barrier::mbarrier_init$`), "mbarrier.init.b64 [{1}], {2}"},
	{regexp.MustCompile(`^barrier::mbarrier_inval$`), "mbarrier.inval.b64 [{1}]"},
	{regexp.MustCompile(`^barrier::mbarrier_arrive$`), "mbarrier.arrive.b64 {0}, [{1}]"},
	{regexp.MustCompile(`^barrier::mbarrier_arrive_expect_tx$`), "mbarrier.arrive.expect_tx.b64 {0}, [{1}], {3}"},
	{regexp.MustCompile(`^barrier::mbarrier_(test|try)_wait$`), ".reg .pred p; mbarrier.${1}_wait.b64 p, [{1}], {2}" + asBool},
	{regexp.MustCompile(`^barrier::mbarrier_try_wait_parity$`), ".reg .pred p; mbarrier.try_wait.parity.b64 p, [{1}], {2}" + asBool},
	{regexp.MustCompile(`^barrier::fence_proxy_async_shared_cta$`), "fence.proxy.async.shared::cta "},
	{regexp.MustCompile(`^barrier::nanosleep$`), "nanosleep.u32 {1}"},
}

const (
	sharedAddress = ".reg .u64 s; cvta.to.shared.u64 s, {1}; "
	asBool        = "; selp.u16 {0}, 1, 0, p"
)

// oxidePrimitives gives the meanings of the other stubs, by patterns of their names.
var oxidePrimitives = []struct {
	name  *regexp.Regexp
	lower func(lib *Library, match []string, c Invocation) values.Value
}{
	{regexp.MustCompile(`^warp::shuffle(?:_(xor|up|down))?(?:_f32|_u64)?_sync$`), (*Library).oxideShuffle},
	{regexp.MustCompile(`^warp::elect_sync$`), (*Library).elect},
	{regexp.MustCompile(`^atomic::(Block|Device|System)Atomic(?:[UI](?:32|64)|F16|F32|F64)::(load|store|swap|compare_exchange_raw|fetch_\w+)$`), (*Library).oxideAtomic},
	{regexp.MustCompile(`^SharedArray::(index|index_mut|as_ptr|as_mut_ptr|as_raw_mut_ptr)$`), (*Library).sharedElement},
	{regexp.MustCompile(`^DynamicSharedArray::(?:get|get_raw|offset)$`), (*Library).dynamicElement},
	{regexp.MustCompile(`^__(launch_bounds|launch_contract|launch_contract_block|unchecked_indexing|unroll)_config$|^__dynamic_shared_alignment$`), (*Library).launchAttribute},
	{regexp.MustCompile(`^ptx::__ptx_asm_(?:out|void)_\d+$`), (*Library).oxideAssembly},
	{regexp.MustCompile(`^debug::(?:trap|__gpu_assertfail)$`), (*Library).trap},
	{regexp.MustCompile(`^debug::(?:__prof_trigger|pmevent)$`), func(*Library, []string, Invocation) values.Value { return values.Unit }},
	{regexp.MustCompile(`^debug::__gpu_vprintf$`), (*Library).print},
}

var (
	// registerModules hold stubs for instructions that only compute a register from registers.
	registerModules = []string{"float", "convert", "f16", "f16x2", "bf16", "bf16x2"}
	// oxideFeatures names what the stubs of a module belong to.
	oxideFeatures = map[string]string{
		"wmma": "tensor cores", "wgmma": "tensor cores", "tcgen05": "tensor cores", "tma": "TMA", "cluster": "clusters", "clc": "clusters",
		"barrier": "asynchronous barriers", "async_copy": "asynchronous copies", "grid": "cooperative launches",
	}
	oxideScopes  = map[string]kernel.Scope{"Block": kernel.Cta, "Device": kernel.Gpu, "System": kernel.Sys}
	oxideUpdates = map[string]string{
		"fetch_add": "xadd", "fetch_sub": "xsub", "fetch_and": "and", "fetch_or": "or", "fetch_xor": "xor",
		"fetch_min": "min", "fetch_max": "max", "swap": "xchg",
	}
)

// oxideCall lowers a primitive of cuda_device, and reports whether the call is of one.
func (lib *Library) oxideCall(c Invocation) (values.Value, bool) {
	name := lib.OxideName(c.Path.Name())
	if c.Path.Self != nil && c.Path.Trait != nil && strings.HasPrefix(c.Path.Trait.Name(), "core::ops::Index") {
		name = lib.OxideName(c.Path.Self.Name()) + "::" + c.Path.Last().Name
	}
	if strings.HasPrefix(c.Path.Name(), rawLibrary+"::") && lib.Crate.Dialect == rustc.CUDAOxide {
		offered, err := lib.Crate.OfferedAs(lib.Ctx, rawLibrary, c.Path)
		lib.CheckFact(err)
		name = cmp.Or(rawNames.code(offered), offered)
	}
	if symbol := oxideSymbols[name]; symbol != "" {
		return lib.foreignCall(symbol, c), true
	}
	if code := oxideInstructions.code(name); code != "" {
		return lib.assembler.AsPTX(code, c.Args, c.Result), true
	}
	for _, primitive := range oxidePrimitives {
		if match := primitive.name.FindStringSubmatch(name); match != nil {
			return primitive.lower(lib, match, c), true
		}
	}
	if name == "" || c.Path.Self != nil {
		return values.Unit, false
	}
	module, function, _ := strings.Cut(name, "::")
	instance, err := lib.Crate.Resolve(lib.Ctx, c.Path)
	if err == nil && !isStub(instance.Body) && module != "cluster" { // some of its stubs return
		return values.Unit, false
	}
	onNumbers := types.IsScalar(c.Result) && values.AllScalar(c.Args)
	switch {
	case err == nil && slices.Contains(registerModules, module) && onNumbers:
		return lib.unmodelled(function, c), true
	case oxideFeatures[module] != "":
		lib.Unsupported("`%s` (%s)", name, oxideFeatures[module])
	}
	return values.Unit, false
}

// isStub reports whether a body never returns, as that of a primitive does not.
func isStub(body *mir.Body) bool {
	return !slices.ContainsFunc(body.Blocks, func(block mir.Block) bool {
		_, returns := block.Terminator.Kind.(*mir.Return)
		return returns
	})
}

// RefuseStub keeps a primitive that is missing from the tables from being read as a panic.
func (lib *Library) RefuseStub(path *mir.Path, instance *rustc.Instance) {
	if slices.Contains([]string{rustc.CUDAOxideLibrary, rawLibrary}, instance.Crate.Name) && lib.Crate.Dialect == rustc.CUDAOxide && isStub(instance.Body) {
		lib.Unsupported("the primitive `%s`", path.Name())
	}
}

func (lib *Library) oxideShuffle(match []string, c Invocation) values.Value {
	mode := map[string]string{"": "idx", "xor": "bfly", "up": "up", "down": "down"}[match[1]]
	clamp := term.Int(kernel.WarpSize - 1)
	if mode == "up" {
		clamp = term.Zero
	}
	mask, bits, operand := lib.Wrap(term.U32, lib.Bits(c.Args[0])), lib.Bits(lib.Snapshot(c.Args[1])), lib.Wrap(term.U32, lib.Bits(c.Args[2]))
	received, _ := lib.Shuffle(mode, lib.Wrap(term.U32, bits), operand, clamp, mask)
	if word := term.Const(term.U32.Count()); c.Result.Bits == 64 {
		lib.Instruction = 1
		high, _ := lib.Shuffle(mode, lib.Wrap(term.U32, term.Div(bits, word)), operand, clamp, mask)
		lib.Instruction, received = 0, term.Add(received, term.Mul(word, high))
	}
	return lib.Scalar(c.Result, received)
}

func (lib *Library) elect(_ []string, c Invocation) values.Value {
	leader := lib.Elect(lib.Bits(c.Args[0]))
	return values.Tuple(lib.Scalar(types.U32, leader), lib.Scalar(types.Bool, term.Equal(leader, lib.Lane())))
}

func (lib *Library) oxideAtomic(match []string, c Invocation) values.Value {
	scope, operation := oxideScopes[match[1]], match[2]
	last := lib.orderingOf(c.Args[len(c.Args)-1])
	mode := kernel.Mode{Atomic: true, Ordering: last, Scope: scope}
	u := ir.Update{Success: last, Scope: scope}
	work := func(p memory.Place) values.Value { return lib.UpdatePlace(p, u) }
	switch change := atomicUpdates[oxideUpdates[operation]]; {
	case operation == "load" && last != kernel.Release && last != kernel.AcqRel:
		work = func(p memory.Place) values.Value { return lib.LoadWith(p, mode) }
	case operation == "store" && last != kernel.Acquire && last != kernel.AcqRel:
		work = func(p memory.Place) values.Value { return lib.StoreWith(p, mode, c.Args[1]) }
	case operation == "compare_exchange_raw" && last != kernel.Release && last != kernel.AcqRel:
		expected, stored := lib.Bits(lib.Snapshot(c.Args[1])), lib.Bits(lib.Snapshot(c.Args[2]))
		u.Success, u.Failure = lib.orderingOf(c.Args[3]), last
		u.Change = func(old *term.Term) (_, _ *term.Term) { return term.Equal(old, expected), stored }
	case change != nil:
		operand := lib.Bits(lib.Snapshot(c.Args[1]))
		if c.Result.Kind == mir.TypeFloat && operation != "swap" {
			change = lib.floatUpdate(operation, c.Result)
		}
		u.Change = func(old *term.Term) (_, _ *term.Term) { return term.One, change(old, operand) }
	default:
		lib.Unsupported("an atomic `%s` with the ordering %v", operation, last)
	}
	cell := values.Value{Type: mir.PtrTo(lib.Strip(c.Args[0].Type.Elem).Element, true), Columns: c.Args[0].Columns}
	return lib.Behind(cell, work)
}

// floatUpdate is atom.add, which the backend also uses to subtract.
func (lib *Library) floatUpdate(operation string, t *mir.Type) operators.Operator {
	if operation != "fetch_add" && operation != "fetch_sub" {
		lib.Unsupported("an atomic `%s` of floats", operation)
	}
	return func(old, operand *term.Term) *term.Term {
		if types.IsF16(t) {
			return lib.Bits(lib.operators.AnyF16(t, lib.Scalar(t, operand)))
		}
		f := lib.Format(t)
		if operation == "fetch_sub" {
			operand = term.NegateFloat(f, operand)
		}
		return lib.AtomicSum(f, old, operand)
	}
}

func (lib *Library) orderingOf(v values.Value) kernel.Ordering {
	known := lib.OptionsOf(lib.Part(v, values.TagPath))
	for _, variant := range lib.Variants(v.Type) {
		if ordering, ok := orderings[variant.Name]; ok && slices.Equal(known, ir.Options{lib.Discriminant(variant)}) {
			return ordering
		}
	}
	lib.Unsupported("an atomic operation whose ordering is no constant")
	return kernel.Relaxed
}

func (lib *Library) trap(_ []string, _ Invocation) values.Value {
	lib.Require(kernel.Panic, term.Zero, "traps")
	return values.Unit
}

// print is vprintf, which writes nothing that a kernel can read.
func (lib *Library) print(_ []string, c Invocation) values.Value {
	if len(c.Args) != 2 {
		lib.Unsupported("a call of `vprintf` with %d arguments", len(c.Args))
	}
	lib.Print(c.Args[0], c.Args[1])
	return lib.Scalar(c.Result, lib.MadeUp(lib.ScalarType(c.Result), "the result of `vprintf`"))
}

func (lib *Library) oxideAssembly(_ []string, c Invocation) values.Value {
	return lib.assembler.OxideBlock(c.Args, c.Result)
}

// sharedElement lowers the methods of SharedArray. The backend checks no index.
func (lib *Library) sharedElement(match []string, c Invocation) values.Value {
	p := lib.PointerOf(c.Args[0])
	for _, option := range lib.OptionsOf(p.Allocation) {
		if !lib.IsIn(option, kernel.Shared) {
			lib.Unsupported("a `SharedArray` that is not a static of its own")
		}
	}
	if p.Access = values.Writable; !strings.HasPrefix(match[1], "index") {
		return p.Value(c.Result)
	}
	size, _ := lib.SizeOf(c.Result.Elem)
	p.Offset = lib.Hold(values.OffsetKind, term.Add(p.Offset, term.Mul(term.Int(size), lib.Bits(c.Args[1]))))
	return lib.Behind(p.Value(mir.PtrTo(c.Result.Elem, true)), func(element memory.Place) values.Value {
		return lib.Borrow(element, c.Result.Mutable).Value(c.Result)
	})
}

func (lib *Library) dynamicElement(_ []string, c Invocation) values.Value {
	p := lib.DynamicShared(max(lib.dynamicAlignment, lib.ConstArgument(types.ParentOf(c.Path).Last().Args, 1, memory.DynamicAlignment)))
	if len(c.Args) == 1 {
		p = lib.Offset(p, types.U8, lib.Bits(c.Args[0]))
	}
	return p.Value(c.Result)
}
