package ptx

// form is one way to write an instruction.
//
// Its modifiers are groups of alternatives, of which an instruction has one each, in any order. A
// group that ends in `?` may be absent, and one that starts with `=` gives the Mode.
//
// Its operands are one letter each:
//
//	d  a result               a  a source of the instruction's type
//	p  a predicate result     q  a predicate source
//	D  d, or d|p              f  a source of the second type
//	P  p, or p|p              u  a 32-bit integer source
//	R  results, by .v2 or .v4 S  sources, likewise
//	U  results to unpack      K  sources to pack
//	m  an address             n  a, or the name of a variable
//	V  a fragment to write    W  a fragment to read
type form struct {
	op                  Op
	modifiers, operands string
}

const (
	unsigned = "u16|u32|u64"
	signed   = "s16|s32|s64"
	integers = unsigned + "|" + signed
	bits     = "b16|b32|b64"
	floats   = "f32|f64"
	scalars  = integers + "|" + bits + "|" + floats
	words    = "u32|s32|u64|s64"
	halves   = "f16|bf16"
	pairs    = "f16x2|bf16x2"
	anyInt   = "u8|s8|" + integers

	ordered   = "=eq|ne|lt|le|gt|ge"
	unordered = ordered + "|equ|neu|ltu|leu|gtu|geu|num|nan"
	combined  = " and|or|xor "

	scopes   = "cta|gpu|sys"
	spaces   = "global|shared|shared::cta"
	eviction = "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate"
	prefetch = " L2::64B|L2::128B|L2::256B?"
	accessed = " v2|v4? b8|u8|s8|" + scalars
	atomic   = "relaxed|acquire|release|acq_rel? " + scopes + "? " + spaces + "? "
	inShared = " shared|shared::cta? b64"
	copied   = "async ca|cg shared|shared::cta global" + prefetch
	reduced  = "relaxed|release? " + scopes + "? " + spaces + "? "
)

// forms is every instruction that the package decodes, by its opcode.
var forms = map[string][]form{
	"ld": {
		{Ld, "weak? " + spaces + "? ca|cg|cs|lu|cv|" + eviction + "?" + prefetch + accessed, "Rm"},
		{Ld, "weak|volatile? local|const|param lu?" + accessed, "Rm"},
		{Ld, "=nc global ca|cg|cs|" + eviction + "?" + prefetch + accessed, "Rm"},
		{Ld, "volatile " + spaces + "?" + prefetch + accessed, "Rm"},
		{Ld, "relaxed|acquire " + scopes + " " + spaces + "? " + eviction + "?" + prefetch + accessed, "Rm"},
	},
	"st": {
		{St, "weak? " + spaces + "? wb|cg|cs|wt|" + eviction + "?" + accessed, "mS"},
		{St, "weak|volatile? local|param" + accessed, "mS"},
		{St, "volatile " + spaces + "?" + accessed, "mS"},
		{St, "relaxed|release " + scopes + " " + spaces + "? " + eviction + "?" + accessed, "mS"},
	},
	"atom": {
		{Atom, atomic + "=and|or|xor|exch b32|b64", "dma"},
		{Atom, atomic + "=cas " + bits, "dmaa"},
		{Atom, atomic + "=add|min|max u32|s32|u64|s64", "dma"},
		{Atom, atomic + "=add " + floats, "dma"},
		{Atom, atomic + "=add noftz " + halves + "|" + pairs, "dma"},
		{Atom, atomic + "=inc|dec u32", "dma"},
	},
	"red": {
		{Red, reduced + "=and|or|xor b32|b64", "ma"},
		{Red, reduced + "=add|min|max u32|s32|u64|s64", "ma"},
		{Red, reduced + "=add " + floats, "ma"},
		{Red, reduced + "=add noftz " + halves + "|" + pairs, "ma"},
		{Red, reduced + "=inc|dec u32", "ma"},
	},
	"fence": {
		{Fence, "sc|acq_rel|acquire|release? " + scopes, ""},
		{ProxyFence, "proxy async " + spaces + "?", ""},
		{ProxyFence, "mbarrier_init release cluster", ""},
	},
	"membar": {{Fence, "cta|gl|sys", ""}},
	"bar": {
		{Barrier, "cta? =sync", "u"},
		{Barrier, "cta? red =popc u32", "duq"},
		{Barrier, "cta? red =and|or pred", "puq"},
		{WarpBarrier, "warp sync", "u"},
		{CountedBarrier, "cta? =sync|arrive", "uu"},
	},
	"barrier": {
		{Barrier, "cta? =sync aligned?", "u"},
		{Barrier, "cta? red =popc aligned? u32", "duq"},
		{Barrier, "cta? red =and|or aligned? pred", "puq"},
		{CountedBarrier, "cta? =sync|arrive aligned?", "uu"},
	},
	"mbarrier": {
		{Mbarrier, "=init" + inShared, "mu"},
		{Mbarrier, "=inval" + inShared, "m"},
		{Mbarrier, "=arrive release|relaxed? cta?" + inShared, "dm"},
		{Mbarrier, "=arrive release|relaxed? cta?" + inShared, "dmu"},
		{Mbarrier, "=expect_tx relaxed? cta?" + inShared, "mu"},
		{ArriveExpecting, "arrive expect_tx release|relaxed? cta?" + inShared, "dmu"},
		{MbarrierWait, "test_wait|try_wait acquire|relaxed? cta?" + inShared, "pma"},
		{MbarrierWait, "test_wait|try_wait =parity acquire|relaxed? cta?" + inShared, "pmu"},
		{MbarrierWait, "try_wait acquire|relaxed? cta?" + inShared, "pmau"},
		{MbarrierWait, "try_wait =parity acquire|relaxed? cta?" + inShared, "pmuu"},
	},
	"cp": {
		{Copy, copied, "mmu"},
		{Copy, copied, "mmuu"},
		{CopyUnless, copied, "mmuq"},
		{CopyGroup, "async =commit_group|wait_all", ""},
		{CopyGroup, "async =wait_group", "u"},
		{BulkCopy, "async bulk shared::cta|shared::cluster global mbarrier::complete_tx::bytes", "mmum"},
	},
	"ldmatrix": {{Ldmatrix, matrixRows, "Rm"}},
	"stmatrix": {{Stmatrix, matrixRows, "mS"}},
	"wmma": {
		{WmmaLoad, "load =a|b|c" + wmmaAccess, "Vm"}, {WmmaLoad, "load =a|b|c" + wmmaAccess, "Vmu"},
		{WmmaStore, "store =d" + wmmaAccess, "mW"}, {WmmaStore, "store =d" + wmmaAccess, "mWu"},
	},
	"shfl":       {{Shfl, "sync =up|down|bfly|idx b32", "Dauuu"}},
	"vote":       {{Vote, "sync =all|any|uni pred", "pqu"}, {Vote, "sync =ballot b32", "dqu"}},
	"redux":      {{Redux, "sync =add|min|max u32|s32", "dau"}, {Redux, "sync =and|or|xor b32", "dau"}, {Redux, "sync =min|max abs? NaN? f32", "dau"}},
	"match":      {{Match, "sync =any b32|b64", "dau"}, {Match, "sync =all b32|b64", "Dau"}},
	"elect":      {{Elect, "sync", "Du"}},
	"activemask": {{ActiveMask, "b32", "d"}},
	"nanosleep":  {{Nanosleep, "u32", "u"}},
	"trap":       {{Trap, "", ""}},
	"exit":       {{Exit, "", ""}},

	"mov":  {{Mov, bits, "Ua"}, {Mov, bits, "dK"}, {Mov, scalars, "dn"}, {Mov, "pred", "pq"}},
	"cvta": {{Cvta, "=to? local|const|param|" + spaces + " u64", "dn"}},
	"cvt": {
		{Cvt, "sat? " + anyInt + " " + anyInt, "df"},
		{Cvt, "=rn " + floats + " " + anyInt, "df"},
		{Cvt, "=rni|rzi|rmi|rpi sat? " + anyInt + " " + floats, "df"},
		{Cvt, "=rni|rzi|rmi|rpi f32 f32", "df"},
		{Cvt, "=rni|rzi|rmi|rpi f64 f64", "df"},
		{Cvt, "=rn f32 f64", "df"},
		{Cvt, "f64 f32", "df"},
		{Cvt, "f32 " + halves, "df"},
		{Cvt, "=rn " + halves + " f32", "df"},
		{Cvt, "=rn " + pairs + " f32", "dff"},
		{Cvt, "=pack sat u16|s16 s32", "dff"},
		{Cvt, "=pack sat u8|s8 s32 b32", "dffu"},
	},
	"setp": {
		{Setp, "=eq|ne " + bits, "Paa"},
		{Setp, ordered + " " + integers, "Paa"},
		{Setp, "=lo|ls|hi|hs " + unsigned, "Paa"},
		{Setp, unordered + " " + floats, "Paa"},
		{Setp, "=eq|ne" + combined + bits, "Paaq"},
		{Setp, ordered + combined + integers, "Paaq"},
		{Setp, "=lo|ls|hi|hs" + combined + unsigned, "Paaq"},
		{Setp, unordered + combined + floats, "Paaq"},
	},
	"set":  {{Set, ordered + " u32|s32 " + integers + "|" + floats, "dff"}, {Set, ordered + combined + "u32|s32 " + integers + "|" + floats, "dffq"}},
	"slct": {{Slct, scalars + " s32", "daaf"}},
	"selp": {{Selp, scalars, "daaq"}},

	// Without .rn, the assembler may fuse float operations, so their results are not fixed.
	"add": {{Add, integers, "daa"}, {Add, "sat s32", "daa"}, {Add, "cc " + words, "daa"}, {Add, "rn " + floats, "daa"}},
	"sub": {{Sub, integers, "daa"}, {Sub, "sat s32", "daa"}, {Sub, "cc " + words, "daa"}, {Sub, "rn " + floats, "daa"}},
	"mul": {{Mul, "=lo|hi " + integers, "daa"}, {Mul, "=wide u16|u32|s16|s32", "daa"}, {Mul, "rn " + floats, "daa"}},
	"mad": {
		{Mad, "=lo|hi " + integers, "daaa"}, {Mad, "=wide u16|u32|s16|s32", "daaa"}, {Mad, "=hi sat s32", "daaa"},
		{Mad, "=lo|hi cc " + words, "daaa"}, {Fma, "rn " + floats, "daaa"},
	},
	"addc": {{Add, "cc? " + words, "daa"}},
	"subc": {{Sub, "cc? " + words, "daa"}},
	"madc": {{Mad, "=lo|hi cc? " + words, "daaa"}},
	"div":  {{Div, integers, "daa"}, {Div, "rn " + floats, "daa"}, {Approximate, "approx|full ftz? f32", "daa"}},
	"rem":  {{Rem, integers, "daa"}},
	"min":  {{Min, integers + "|" + floats, "daa"}, {Opaque, "f32", "daaa"}},
	"max":  {{Max, integers + "|" + floats, "daa"}, {Opaque, "f32", "daaa"}},
	"abs":  {{Abs, signed + "|" + floats, "da"}},
	"neg":  {{Neg, signed + "|" + floats, "da"}},
	"and":  {{And, bits, "daa"}, {And, "pred", "pqq"}},
	"or":   {{Or, bits, "daa"}, {Or, "pred", "pqq"}},
	"xor":  {{Xor, bits, "daa"}, {Xor, "pred", "pqq"}},
	"not":  {{Not, bits, "da"}, {Not, "pred", "pq"}},
	"shl":  {{Shl, bits, "dau"}},
	"shr":  {{Shr, bits + "|" + integers, "dau"}},
	"popc": {{Popc, "b32|b64", "da"}},
	"clz":  {{Clz, "b32|b64", "da"}},
	"brev": {{Brev, "b32|b64", "da"}},
	"fma":  {{Fma, "rn " + floats, "daaa"}},
	"sqrt": {{Sqrt, "rn " + floats, "da"}, {Approximate, "approx ftz? f32", "da"}},
	"rcp":  {{Rcp, "rn " + floats, "da"}, {Approximate, "approx ftz? f32", "da"}, {Approximate, "approx ftz f64", "da"}},

	"cnot":     {{Cnot, bits, "da"}},
	"sad":      {{Sad, integers, "daaa"}},
	"mul24":    {{Mul24, "=lo|hi u32|s32", "daa"}},
	"mad24":    {{Mad24, "=lo|hi u32|s32", "daaa"}, {Mad24, "=hi sat s32", "daaa"}},
	"bfind":    {{Bfind, "=shiftamt? " + words, "da"}},
	"bfe":      {{Bfe, words, "dauu"}},
	"bfi":      {{Bfi, "b32|b64", "daauu"}},
	"szext":    {{Szext, "clamp|wrap u32|s32", "dau"}},
	"bmsk":     {{Bmsk, "clamp|wrap b32", "duu"}},
	"shf":      {{Shf, "=l|r clamp|wrap b32", "daau"}},
	"prmt":     {{Prmt, "b32 =f4e|b4e|rc8|ecl|ecr|rc16?", "daaa"}},
	"lop3":     {{Lop3, "b32", "daaau"}},
	"dp4a":     {{Dp4a, "u32|s32 u32|s32", "duuu"}},
	"dp2a":     {{Dp2a, "=lo|hi u32|s32 u32|s32", "duuu"}},
	"copysign": {{Copysign, floats, "daa"}},

	"rsqrt": {{Approximate, "approx ftz? " + floats, "da"}},
	"ex2":   {{Approximate, "approx ftz? f32", "da"}},
	"lg2":   {{Approximate, "approx ftz? f32", "da"}},
	"sin":   {{Approximate, "approx ftz? f32", "da"}},
	"cos":   {{Approximate, "approx ftz? f32", "da"}},
	"tanh":  {{Approximate, "approx f32", "da"}},
}
