package mir

import (
	"math/big"
	"slices"
)

// Statement is a step that does not branch.
type Statement struct {
	Kind StatementKind
	Text string // as printed
	Site
}

// StatementKind is an *Assign, *SetDiscriminant, *StorageLive, *StorageDead,
// *PlaceMention, *Assume, *CopyNonOverlapping, *Nop or *Unsupported.
type StatementKind interface{ statement() }

// Assign is Place = Value.
type Assign struct {
	Place Place
	Value Rvalue
}

// SetDiscriminant makes the enum at Place the variant with the given index.
type SetDiscriminant struct {
	Place   Place
	Variant int
}

// StorageLive gives a local fresh, uninitialised storage.
type StorageLive struct{ Local int }

// StorageDead ends a local's storage.
type StorageDead struct{ Local int }

// PlaceMention evaluates a place without loading from it.
type PlaceMention struct{ Place Place }

// Assume is undefined behaviour unless Cond holds.
type Assume struct{ Cond Operand }

// CopyNonOverlapping copies Count elements from Src to Dst.
type CopyNonOverlapping struct{ Dst, Src, Count Operand }

// Nop does nothing at run time: nop, ConstEvalCounter.
type Nop struct{}

// Terminator ends a block. Unwind edges are not kept: a GPU aborts on a panic.
type Terminator struct {
	Kind TerminatorKind
	Text string // as printed
	Site
}

// TerminatorKind is a *Goto, *SwitchInt, *Return, *Unreachable, *Unwind, *Drop,
// *Call, *Assert, *InlineAsm or *Unsupported.
type TerminatorKind interface{ terminator() }

// NoBlock is the target of a call or asm! block that does not return.
const NoBlock = -1

// Successors lists the blocks that can come next, with that of Otherwise last.
func (terminator Terminator) Successors() []int {
	var all []int
	switch t := terminator.Kind.(type) {
	case *Goto:
		all = []int{t.Target}
	case *SwitchInt:
		for _, arm := range t.Cases {
			all = append(all, arm.Target)
		}
		all = append(all, t.Otherwise)
	case *Drop:
		all = []int{t.Target}
	case *Call:
		all = []int{t.Target}
	case *Assert:
		all = []int{t.Target}
	case *InlineAsm:
		all = []int{t.Target}
	case *Return, *Unreachable, *Unwind, *Unsupported:
	}
	return slices.DeleteFunc(all, func(block int) bool { return block == NoBlock })
}

// Goto jumps.
type Goto struct{ Target int }

// SwitchInt jumps to the target of the case that equals Value, else to Otherwise.
type SwitchInt struct {
	Value     Operand
	Cases     []Case
	Otherwise int
}

// Case is an arm of a [SwitchInt]. Bits is unsigned: -1_i8 is 255.
type Case struct {
	Bits   *big.Int
	Target int
}

// Return returns local 0.
type Return struct{}

// Unreachable is undefined behaviour.
type Unreachable struct{}

// Unwind ends a cleanup block: resume or terminate.
type Unwind struct{}

// Drop runs the drop glue of the value at Place.
type Drop struct {
	Place  Place
	Target int
}

// Call stores the result of Func(Args) in Dest. Func is a *FnConst unless the
// call is indirect.
type Call struct {
	Dest   Place
	Func   Operand
	Args   []Operand
	Target int
}

// Assert panics unless Cond equals Expected. Message is a format string, such
// as "attempt to compute `{} + {}`, which would overflow", that Args fill.
type Assert struct {
	Cond     Operand
	Expected bool
	Message  string
	Args     []Operand
	Target   int
}

// InlineAsm is an asm! block.
type InlineAsm struct {
	Template string // a format string: braces are doubled, and {0} is Operands[0]
	Operands []AsmOperand
	Options  []string // such as "PURE", "NOMEM", "NORETURN"
	Target   int
}

// AsmOperandKind says which fields of an [AsmOperand] apply.
type AsmOperandKind uint8

// The kinds of asm! operand.
const (
	AsmIn        AsmOperandKind = iota // Register, In
	AsmOut                             // Register, Out, Late
	AsmInOut                           // Register, In, Out, Late
	AsmConst                           // In
	AsmSymFn                           // In
	AsmSymStatic                       // Symbol
)

// AsmOperand is an operand of an asm! block.
type AsmOperand struct {
	Kind     AsmOperandKind
	Register string // such as "reg32"
	In       Operand
	Out      *Place // nil if the output is discarded
	Symbol   string // the static's path, starting with its crate's name
	Late     bool   // the output may share its register with an input: lateout, inlateout
}

func (*Assign) statement()             {}
func (*SetDiscriminant) statement()    {}
func (*StorageLive) statement()        {}
func (*StorageDead) statement()        {}
func (*PlaceMention) statement()       {}
func (*Assume) statement()             {}
func (*CopyNonOverlapping) statement() {}
func (*Nop) statement()                {}
func (*Unsupported) statement()        {}

func (*Goto) terminator()        {}
func (*SwitchInt) terminator()   {}
func (*Return) terminator()      {}
func (*Unreachable) terminator() {}
func (*Unwind) terminator()      {}
func (*Drop) terminator()        {}
func (*Call) terminator()        {}
func (*Assert) terminator()      {}
func (*InlineAsm) terminator()   {}
func (*Unsupported) terminator() {}
