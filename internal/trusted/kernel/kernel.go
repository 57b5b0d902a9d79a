// Package kernel mirrors theories/Trusted/Syntax.v: MIR after calls are inlined, constants folded and
// aggregates split into scalar locals. Fields marked "for reports" never reach Coq.
package kernel

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Locals 1 to 6 are read-only, and hold the thread's position.
const (
	ThreadX = iota + 1
	ThreadY
	ThreadZ
	BlockX
	BlockY
	BlockZ
	FirstLocal
)

// Inputs 1 to 7 are the shape of the launch. A kernel's own inputs follow.
const (
	BlockDimX = iota + 1
	BlockDimY
	BlockDimZ
	GridDimX
	GridDimY
	GridDimZ
	DynamicShared
	FirstInput
)

// Kernel is one entry point with its contract.
type Kernel struct {
	// Locals[i] describes local FirstLocal+i. Every local starts as zero.
	Locals []Local
	// Allocations[i] is allocation i+1. No other number names any memory.
	Allocations []Allocation
	// Blocks[0] is the entry.
	Blocks   []Block
	Contract Contract
	// Footprint is no part of the kernel in Coq, but a record of its own.
	Footprint Footprint

	// Name is the Rust path within the crate, for reports.
	Name string
	// Span is the function's header, for reports.
	Span Span
	// Inputs[i] describes input FirstInput+i, for reports.
	Inputs []Input
	// Parameters show a launch in the source's terms, for reports.
	Parameters []Parameter
}

// Local is a scalar variable of one thread.
type Local struct {
	Type term.Type
	// Name is the source variable or MIR place, for reports.
	Name string
	// Tag marks a discriminant or an allocation number, whose values a proof keeps apart.
	Tag bool
}

// Type is the type of a local.
func (k *Kernel) Type(local int) term.Type {
	if local < FirstLocal || local >= FirstLocal+len(k.Locals) {
		return term.Integer
	}
	return k.Locals[local-FirstLocal].Type
}

// Role says what an input stands for.
type Role uint8

// The roles of inputs.
const (
	Scalar    Role = iota // an integer among the parameters and their fields, or one that a clause says exists
	FloatBits             // the bit pattern of a float
	Length                // a number of elements or bytes
	Placement             // where an allocation starts, or where a pointer points within one
	Residency             // how many blocks run at once, which the GPU decides
	Backend               // a decision of the compiler; the name of a Bool says what it means to be true
)

// ResidentBlocks is the input that says how many blocks run at once. If the contract does not
// mention it, that is the one after the kernel's last.
func (k *Kernel) ResidentBlocks() *term.Term {
	index := slices.IndexFunc(k.Inputs, func(input Input) bool { return input.Role == Residency })
	if index < 0 {
		index = len(k.Inputs)
	}
	return term.Input(FirstInput + index)
}

// Input is a number that the launch chooses. The contract, not Type, bounds it in Coq.
type Input struct {
	Name string // as a contract writes it: "n", "view.rows", "x.len()"
	Type term.Type
	Role Role
	// MadeUp is as for a [Choose].
	MadeUp string
}

// Parameter is a scalar or a pointer among the function's parameters and their fields.
type Parameter struct {
	Name string
	// Type is the scalar's type, or the element's. It is Integer for an element that is no scalar.
	Type    term.Type
	IsFloat bool
	// Present is set for a field of an enum, and holds when the launch passes its variant.
	Present *term.Term
	// Value is set for a scalar, and Primitive names its type in Rust unless it is a discriminant.
	Value     *term.Term
	Primitive string
	// The rest is set for a pointer: Length elements of Stride bytes, from Offset in Allocation.
	Allocation int
	Offset     *term.Term
	Length     *term.Term
	Stride     int
	// NonNull is set if the pointer's type rules out null.
	NonNull bool
}

// Space says who shares an allocation.
type Space uint8

// The spaces.
const (
	Global Space = iota // one copy, which the launch initialises
	Shared              // one copy for each block, uninitialised
)

// Allocation is a range of bytes. Its terms mention inputs only.
type Allocation struct {
	Space Space
	// Base is the address of the first byte. Only its alignment matters to an access.
	Base *term.Term
	// Extent is the number of bytes.
	Extent *term.Term

	// Name and Stride, the size of an element, let reports write "tile[3]".
	Name   string
	Stride int
	// Ghost marks one that only the model has.
	Ghost bool
	// Holds tells a search which barriers it holds, if any.
	Holds Barriers
	// Pitch is set if it holds the buffers that a table points to, one every Pitch bytes. Name then has a %d for the index.
	Pitch int64
}

// Barriers is a kind of barrier that lies in memory.
type Barriers uint8

// The kinds. Counters stand for the barriers of a block that take a number of threads.
const (
	Mbarriers Barriers = iota + 1
	Counters
)

// Span is a place in the user's source. Lines and columns count from 1, and the end is exclusive.
type Span struct {
	File                             string
	Line, Column, EndLine, EndColumn int
	// Call is where the function around it is called, if that is a helper in the kernel's file. Equal calls are one pointer.
	Call *Span
}

// InAnyCall is the same place in every inlined copy of its function.
func (s Span) InAnyCall() Span {
	s.Call = nil
	return s
}

func (s Span) String() string { return fmt.Sprintf("%s:%d", s.File, s.Line) }

// Property is one of the four kinds of fault that a kernel can be free of.
type Property uint8

// The properties, in the order of reports.
const (
	Race Property = iota
	Barrier
	Memory
	Panic
)

// Properties lists them all.
var Properties = []Property{Race, Barrier, Memory, Panic}

func (p Property) String() string { return [...]string{"race", "barrier", "memory", "panic"}[p] }

// Unsupported is the error for a construct that has no semantics yet.
type Unsupported struct {
	What string
	Span Span
}

func (u *Unsupported) Error() string { return fmt.Sprintf("%s: %s is not supported", u.Span, u.What) }
