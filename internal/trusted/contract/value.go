package contract

import "github.com/cuq-verifier/cuq/internal/trusted/term"

// Scope gives the names in a contract their values. The launch (`block_dim`, `grid_dim`,
// `dynamic_shared`) and the constants of primitive types (`u32::MAX`) need no Scope.
type Scope interface {
	// Lookup resolves a parameter, a variable or a constant: "n", "TILE", "config::TILE".
	Lookup(path string) (Value, bool)
	// FreshInput adds an unbounded input to the kernel, for a number that a clause says exists.
	FreshInput(name string) *term.Term
	// FreshTable adds an allocation that the kernel cannot reach, and returns its number.
	FreshTable(name string) int
}

// Value is an [Int], a [Bool], a [Float], a [Pointer], a [Struct], an [Array] or an [Opaque].
type Value interface {
	// kind completes "this is ...", for messages.
	kind() string
}

// Int is an integer. The caller guarantees that Term is in the range of Type.
type Int struct {
	Term *term.Term
	Type term.Type
}

// Bool is a condition whose Term is zero or one.
type Bool struct{ Term *term.Term }

// Float is a floating-point number, as a bit pattern.
type Float struct {
	Bits   *term.Term
	Format term.Format
}

// Pointer is a raw pointer, a reference or a slice: Length elements, from byte Offset of an
// allocation whose first byte has the address Base. The stride is Element.Size. A reference to an
// array is given as a pointer to the array's elements. No term is nil, and Length is never negative.
type Pointer struct {
	Allocation           int
	Base, Offset, Length *term.Term
	// Null is the condition under which it is null, and has no elements.
	Null    *term.Term
	Element Layout
	// Beside holds the fields of a wrapper around the pointer, such as a DisjointSlice's row_width.
	Beside map[string]Value
}

// Struct is a struct or a tuple. A tuple's fields are named "0", "1" and so on.
type Struct struct{ Fields map[string]Value }

// Array is an array that is held by value.
type Array struct{ Elements []Value }

// Opaque is a value that a contract cannot speak of. A clause that uses it is [NotBuilt].
type Opaque struct {
	// What describes the value: "an enum".
	What string
}

func (Int) kind() string      { return "an integer" }
func (Bool) kind() string     { return "a bool" }
func (f Float) kind() string  { return [...]string{"an f32", "an f64"}[f.Format] }
func (Pointer) kind() string  { return "a pointer" }
func (Struct) kind() string   { return "a struct" }
func (Array) kind() string    { return "an array" }
func (o Opaque) kind() string { return o.What }

// Shape tells the kinds of [Layout] apart.
type Shape uint8

// The shapes. An atomic or a cell has the layout of what it holds.
const (
	OpaqueShape  Shape = iota // anything else, such as an enum
	IntShape                  // Type, which is term.Bool for a bool
	FloatShape                // Format
	StructShape               // Fields
	ArrayShape                // Count times Element
	PointerShape              // Stored
)

// Layout says how a value lies in memory.
type Layout struct {
	Shape Shape
	// Size is in bytes, with padding. Every shape has one.
	Size    int
	Type    term.Type
	Format  term.Format
	Fields  map[string]Field
	Element *Layout
	Count   int
	// Stored is the pointer that the launch leaves at an offset of the allocation.
	Stored func(offset *term.Term) Value
}

// Field is a part of a struct, at a byte offset from its start.
type Field struct {
	Offset int
	Layout Layout
}
