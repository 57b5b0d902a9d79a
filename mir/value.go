package mir

import "math/big"

// Operand is a *Copy, a *Move, a *RuntimeCheck or a [Constant].
type Operand interface{ operand() }

// Copy reads a place.
type Copy struct{ Place Place }

// Move reads a place that is not used again.
type Move struct{ Place Place }

// RuntimeCheck is a bool that code generation fixes. Name is "UbChecks",
// "OverflowChecks" or "ContractChecks".
type RuntimeCheck struct{ Name string }

// Constant is an *IntConst, *FloatConst, *StrConst, *NamedConst, *FnConst,
// *AllocConst, *IndirectConst, *SliceConst, *StaticConst, *AggregateConst, *TransmuteConst,
// *ZeroSizedConst, *UninitConst or *Unsupported.
type Constant interface {
	Operand
	constant()
}

// IntConst is an integer, bool or char. Value is signed if Type is. rustc's
// i32::MIN and the like are read as numbers.
type IntConst struct {
	Type  *Type
	Value *big.Int
}

// FloatConst is an f32 or f64. If NaN is set, the dump has lost the sign and
// the payload, and Bits is just some NaN.
type FloatConst struct {
	Type *Type
	Bits uint64
	NaN  bool
}

// StrConst is a &str, or a &[u8; N] if Bytes is set.
type StrConst struct {
	Value string
	Bytes bool
}

// NamedConst is a constant that is not evaluated (K, k::promoted[0],
// <T as Tr>::C), a const generic parameter, or an evaluated unit struct or unit
// variant (core::option::Option::<u8>::None). The text does not tell which.
type NamedConst struct {
	Path *Path
	Type *Type // nil for a number, bool or char, and wherever else the dump omits it
}

// FnConst is a function item.
type FnConst struct {
	Path *Path
	Type *Type // a TypeFnDef; nil unless the dump has spans
}

// AllocConst is a pointer into an [Alloc]: {alloc6+0x4: &T}.
type AllocConst struct {
	Alloc  int
	Offset uint64
	Type   *Type
}

// IndirectConst is the value that is stored in an [Alloc] at Offset.
type IndirectConst struct {
	Alloc  int
	Offset uint64
	Type   *Type
}

// SliceConst is a reference to the first Length elements of an [Alloc], such as a C string.
type SliceConst struct {
	Alloc  int
	Length uint64
	Type   *Type
}

// StaticConst is a reference to a static array of bytes whose [Alloc] its name does not tell.
type StaticConst struct {
	DefID string // DefId(0:7 ~ name[385e]::{impl#0}::digit::DIGITS)
	Type  *Type
}

// AggregateConst is an evaluated tuple, array, struct or variant, all of whose
// operands are constants.
type AggregateConst struct{ Aggregate }

// TransmuteConst is a scalar with the given bits: {0x0 as *mut u32}, or
// {transmute(0x01): T}.
type TransmuteConst struct {
	Bits *big.Int
	Type *Type
}

// ZeroSizedConst is the value of a type without bytes, () among them.
type ZeroSizedConst struct{ Type *Type }

// UninitConst is an uninitialised value.
type UninitConst struct{}

// Rvalue is a *Use, *Repeat, *Ref, *RawPtr, *Cast, *BinaryOp, *UnaryOp,
// *Discriminant, *Aggregate or *Unsupported.
type Rvalue interface{ rvalue() }

// Use is the value of an operand. It also stands for deref_copy.
type Use struct{ Operand Operand }

// Repeat is [Operand; Count].
type Repeat struct {
	Operand Operand
	Count   *Type // as Type.Len
}

// Ref is &Place or &mut Place.
type Ref struct {
	Place   Place
	Mutable bool
}

// RawPtr is &raw const Place or &raw mut Place. A Fake one exists only to have
// its metadata read.
type RawPtr struct {
	Place   Place
	Mutable bool
	Fake    bool
}

// Cast is Operand as Type. Kind is rustc's name for it: "IntToInt",
// "IntToFloat", "FloatToInt", "FloatToFloat", "PtrToPtr", "FnPtrToPtr",
// "Transmute", "Subtype", "PointerExposeProvenance" or
// "PointerWithExposedProvenance"; or for a pointer coercion "Unsize",
// "ReifyFnPointer", "ClosureFnPointer", "UnsafeFnPointer", "MutToConstPointer"
// or "ArrayToPointer".
type Cast struct {
	Operand Operand
	Type    *Type
	Kind    string
}

// BinaryOp applies Op, which is rustc's name: "Add", "Sub" or "Mul", each also
// with the suffix "Unchecked" or "WithOverflow"; "Shl" or "Shr", each also with
// "Unchecked"; "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Eq", "Ne", "Lt",
// "Le", "Gt", "Ge", "Cmp" or "Offset".
type BinaryOp struct {
	Op          string
	Left, Right Operand
}

// UnaryOp applies "Not", "Neg" or "PtrMetadata".
type UnaryOp struct {
	Op      string
	Operand Operand
}

// Discriminant is the discriminant value of the enum at Place.
type Discriminant struct{ Place Place }

// AggregateKind says what an [Aggregate] builds.
type AggregateKind uint8

// The kinds of aggregate.
const (
	AggregateTuple   AggregateKind = iota
	AggregateArray                 // [a, b]
	AggregateAdt                   // a struct, union or variant
	AggregateClosure               // the operands are the captures
	AggregateRawPtr                // *const T from (data, metadata)
)

// Aggregate builds a value from its fields, in source order. A union has one
// operand, and rustc names its first field whichever is set.
type Aggregate struct {
	Kind     AggregateKind
	Path     *Path    // of an Adt; that of a variant ends in the variant's name
	Type     *Type    // of a closure or raw pointer
	Names    []string // field or capture names, where they are printed
	Operands []Operand
}

func (*Copy) operand()           {}
func (*Move) operand()           {}
func (*RuntimeCheck) operand()   {}
func (*IntConst) operand()       {}
func (*FloatConst) operand()     {}
func (*StrConst) operand()       {}
func (*NamedConst) operand()     {}
func (*FnConst) operand()        {}
func (*IndirectConst) operand()  {}
func (*SliceConst) operand()     {}
func (*StaticConst) operand()    {}
func (*AllocConst) operand()     {}
func (*AggregateConst) operand() {}
func (*TransmuteConst) operand() {}
func (*ZeroSizedConst) operand() {}
func (*UninitConst) operand()    {}
func (*Unsupported) operand()    {}

func (*IntConst) constant()       {}
func (*FloatConst) constant()     {}
func (*StrConst) constant()       {}
func (*NamedConst) constant()     {}
func (*FnConst) constant()        {}
func (*IndirectConst) constant()  {}
func (*SliceConst) constant()     {}
func (*StaticConst) constant()    {}
func (*AllocConst) constant()     {}
func (*AggregateConst) constant() {}
func (*TransmuteConst) constant() {}
func (*ZeroSizedConst) constant() {}
func (*UninitConst) constant()    {}
func (*Unsupported) constant()    {}

func (*Use) rvalue()          {}
func (*Repeat) rvalue()       {}
func (*Ref) rvalue()          {}
func (*RawPtr) rvalue()       {}
func (*Cast) rvalue()         {}
func (*BinaryOp) rvalue()     {}
func (*UnaryOp) rvalue()      {}
func (*Discriminant) rvalue() {}
func (*Aggregate) rvalue()    {}
func (*Unsupported) rvalue()  {}
