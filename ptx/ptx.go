// Package ptx reads PTX. [ParseTemplate] turns the template of an `asm!` or a `global_asm!` into declarations
// and decoded instructions, with PTX's defaults filled in. [ParseModule] and [Function.Decode] do so for a file.
//
// No proof covers this package, so it never skips or guesses: an opcode, a modifier or an operand
// that it does not know is an [*Error]. An instruction on registers that it does not decode is [Opaque].
package ptx

import (
	"fmt"
	"math/big"
)

// Template is one piece of inline PTX. Its scopes are resolved: each declaration has its own name.
type Template struct {
	Registers    []Register
	Shared       []Shared
	Instructions []Instruction
}

// Register is a `.reg` declaration. It holds no defined value until it is written.
type Register struct {
	Name string
	Type Type
}

// Shared is a `.shared` declaration of Size bytes. An Extern one is the launch's dynamic shared
// memory, and has no Size.
type Shared struct {
	Name        string
	Align, Size int
	Extern      bool
}

// Variable is a declaration in a space of memory. An Extern one in the shared space is as for [Shared].
type Variable struct {
	Name        string
	Space       Space
	Align, Size int
	Extern      bool
	// Contents are the bytes that its initialiser gives, after which come zeroes. They are nil without one, or if it has an address.
	Contents []byte
}

// Type is a PTX type. Its Class is 'b', 'u', 's', 'f', or 'p' for the one bit of a predicate.
// It is 'h' for f16 and 'B' for bf16, of which 32 Bits hold a pair.
type Type struct {
	Class byte
	Bits  int
}

// Instruction is a decoded instruction. A field that does not apply to its Op is zero.
type Instruction struct {
	// Text is the instruction as written, for messages.
	Text string
	// Guard is the predicate under which the instruction runs, or nil.
	Guard *Operand
	Op    Op
	// Mode is the modifier that selects a variant of Op, without its dot. Each [Op] lists its own.
	Mode string
	// Type is the instruction's type. From is its second one, such as the source type of a [Cvt].
	Type, From Type
	Semantics  Semantics
	Scope      Scope
	Space      Space
	// Aligned is `.aligned`, which `bar` implies: all threads run this very instruction.
	Aligned bool
	// FlushToZero is `.ftz`, which only an [Approximate] function accepts.
	FlushToZero bool
	// Saturate is `.sat` on an integer result, or `.clamp` on a number of bits, which otherwise wraps at 32.
	Saturate bool
	// CarryIn is set for addc, subc and madc, and CarryOut by `.cc`.
	CarryIn, CarryOut bool
	// Combine is and, or or xor if a [Setp] or a [Set] joins its test with a predicate, its last source.
	Combine string
	// Results are the operands written, and Sources the ones read, in PTX's order. A vector or a
	// `d|p` pair gives one entry for each of its parts.
	Results, Sources []Operand
	// Address is the operand in brackets.
	Address *Address
	// Further are the later operands in brackets: a copy's source, and then its mbarrier.
	Further []Address
	Matrix  Matrix
}

// Addresses lists the operands in brackets.
func (in Instruction) Addresses() []Address {
	if in.Address == nil {
		return nil
	}
	return append([]Address{*in.Address}, in.Further...)
}

// Op says what an instruction does.
type Op string

// The operations on memory, and between threads.
const (
	Ld          Op = "ld"            // one result for each element; Mode is "" or "nc"
	St          Op = "st"            // one source for each element
	Atom        Op = "atom"          // Mode: add, and, or, xor, min, max, inc, dec, exch, cas (compared, then new)
	Red         Op = "red"           // as Atom with no result, and neither exch nor cas
	Fence       Op = "fence"         // also membar
	Barrier     Op = "bar"           // Mode: sync, or popc, and, or for bar.red. Sources: the barrier's number, and bar.red's predicate
	WarpBarrier Op = "bar.warp.sync" // Sources: the mask
	Shfl        Op = "shfl.sync"     // Mode: up, down, bfly, idx. Results: d and perhaps p. Sources: a, b, c, the mask
	Vote        Op = "vote.sync"     // Mode: all, any, uni, ballot. Sources: the predicate, the mask
	Redux       Op = "redux.sync"    // Mode: add, min, max, and, or, xor. Sources: a, the mask
	Match       Op = "match.sync"    // Mode: any, all. Results: d, and for all perhaps p. Sources: a, the mask
	Elect       Op = "elect.sync"    // Results: d and p. Sources: the mask
	ActiveMask  Op = "activemask"
	Nanosleep   Op = "nanosleep"
	Trap        Op = "trap"
	Exit        Op = "exit"
)

// The operations of a warp on matrices. Their Sources leave out the numbers in a fragment.
const (
	Ldmatrix  Op = "ldmatrix"   // one result for each matrix of 8 rows of 16 bytes
	Stmatrix  Op = "stmatrix"   // one source for each
	WmmaLoad  Op = "wmma.load"  // Mode: a, b, c
	WmmaStore Op = "wmma.store" // Mode: d
	Mma       Op = "mma"        // also wmma.mma and movmatrix. Mode is as for [Opaque]
)

// The operations that start or complete something later.
const (
	Copy       Op = "cp.async"            // Sources: the size, and perhaps how many of those bytes are read
	CopyUnless Op = "cp.async.ignore-src" // Sources: the size, and a predicate under which it writes zeros
	CopyGroup  Op = "cp.async.group"      // Mode: commit_group, wait_all, or wait_group with the number that may stay pending
	BulkCopy   Op = "cp.async.bulk"       // from global to shared memory. Sources: the size
	ProxyFence Op = "fence.proxy"         // also fence.mbarrier_init
	// CountedBarrier has the Mode sync or arrive. Sources: the barrier's number, and how many threads take part.
	CountedBarrier Op = "bar.count"
	// Mbarrier has the Mode init, inval, arrive or expect_tx. Sources: a count of arrivals or bytes, which arrive may lack.
	Mbarrier Op = "mbarrier"
	// ArriveExpecting is mbarrier.arrive.expect_tx. Sources: the bytes.
	ArriveExpecting Op = "mbarrier.arrive.expect_tx"
	// MbarrierWait is test_wait or try_wait. Its first source is what an arrival gave, or with the Mode parity a parity.
	MbarrierWait Op = "mbarrier.wait"
)

// The operations on control flow, which only a [Step] can have.
const (
	Bra  Op = "bra"  // to its one target; or with a source, as brx.idx, to the target of that index
	Call Op = "call" // Results and Sources name the variables that it passes
	Ret  Op = "ret"
)

// The operations on registers. Those on floats round to nearest, ties to even.
const (
	Mov      Op = "mov"  // several results unpack, and several sources pack, lowest bits first
	Cvta     Op = "cvta" // from Space to a generic address; with Mode "to", the other way
	Cvt      Op = "cvt"  // Mode: "" (between integers, or to a wider float), rn (to a float), rni, rzi, rmi, rpi (to an integral value), pack
	Setp     Op = "setp" // Mode: eq, ne, lt, le, gt, ge; for floats also equ, neu, ltu, leu, gtu, geu, num, nan. A second result is the negation
	Set      Op = "set"  // as Setp on sources of type From, with all ones for true
	Slct     Op = "slct" // Sources: a, b, and an s32 that selects a unless it is negative
	Selp     Op = "selp" // Sources: a, b, and the predicate that selects a
	Add      Op = "add"
	Sub      Op = "sub"
	Mul      Op = "mul" // Mode, for integers: lo, hi, wide
	Mad      Op = "mad" // integers only. Mode: lo, hi, wide
	Div      Op = "div"
	Rem      Op = "rem"
	Min      Op = "min"
	Max      Op = "max"
	Abs      Op = "abs"
	Neg      Op = "neg"
	And      Op = "and"
	Or       Op = "or"
	Xor      Op = "xor"
	Not      Op = "not"
	Shl      Op = "shl"
	Shr      Op = "shr"
	Popc     Op = "popc"
	Clz      Op = "clz"
	Brev     Op = "brev"
	Cnot     Op = "cnot"
	Sad      Op = "sad"
	Mul24    Op = "mul24" // Mode: lo, hi
	Mad24    Op = "mad24" // Mode: lo, hi
	Bfind    Op = "bfind" // Mode: "" or shiftamt
	Bfe      Op = "bfe"
	Bfi      Op = "bfi"
	Szext    Op = "szext"
	Bmsk     Op = "bmsk"
	Shf      Op = "shf"  // Mode: l, r
	Prmt     Op = "prmt" // Mode: "", f4e, b4e, rc8, ecl, ecr, rc16
	Lop3     Op = "lop3"
	Dp4a     Op = "dp4a"     // Type and From give the signs of the two sources' parts
	Dp2a     Op = "dp2a"     // likewise. Mode: lo, hi
	Copysign Op = "copysign" // Sources: the sign, the magnitude
	Fma      Op = "fma"
	Sqrt     Op = "sqrt"
	Rcp      Op = "rcp"
	// Approximate has a result that PTX bounds but does not fix. Mode: ex2, lg2, sin, cos, tanh, rsqrt, sqrt, rcp, div.
	Approximate Op = "approx"
	// Opaque is any other instruction that only computes its Results from registers and constants. Mode is
	// its opcode with all its modifiers, and Sources leaves out the numbers.
	Opaque Op = "opaque"
	// Tex is a fetch from a texture object, also by `tld4`. Mode and Sources are as for [Opaque].
	Tex Op = "tex"
)

// Semantics is the ordering of an access or a fence.
type Semantics string

// The semantics.
const (
	Weak     Semantics = "weak"
	Volatile Semantics = "volatile"
	Relaxed  Semantics = "relaxed"
	Acquire  Semantics = "acquire"
	Release  Semantics = "release"
	AcqRel   Semantics = "acq_rel"
	SC       Semantics = "sc"
)

// Scope is the set of threads among which an ordering holds. Weak and volatile accesses have none.
type Scope string

// The scopes.
const (
	CTA Scope = "cta"
	GPU Scope = "gpu"
	Sys Scope = "sys"
)

// Space is the state space that an address belongs to.
type Space string

// The spaces.
const (
	GenericSpace Space = ""
	GlobalSpace  Space = "global"
	SharedSpace  Space = "shared"
	LocalSpace   Space = "local"
	ConstSpace   Space = "const"
	ParamSpace   Space = "param"
)

// Address is `[Base+Offset]`, in bytes.
type Address struct {
	Base   Operand
	Offset int64
}

// OperandKind tells the kinds of [Operand] apart.
type OperandKind uint8

// The kinds of operand.
const (
	Placeholder OperandKind = iota // operand number Index of the `asm!`
	Declared                       // the template's register Name
	Special                        // the special register Name, such as "%tid.x" or "%laneid"
	Symbol                         // the address of the variable Name, plus Index: one of the template's, or one declared elsewhere
	Immediate                      // Value, which may be negative; a float is its bit pattern in the operand's type
	Sink                           // `_`, a result that is dropped
)

// Operand is a scalar operand.
type Operand struct {
	Kind  OperandKind
	Index int
	Name  string
	Value *big.Int
	// Negated is the `!` before a predicate.
	Negated bool
}

// Error is PTX that is malformed, or that this package does not know.
type Error struct {
	// Text is the instruction or the declaration.
	Text   string
	Reason string
}

func (e *Error) Error() string { return fmt.Sprintf("PTX `%s`: %s", e.Text, e.Reason) }
