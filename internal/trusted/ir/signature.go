package ir

import (
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Signature is what a launch passes to a kernel, as bytes for its code and as names for its contract.
type Signature struct {
	Arguments []Argument
	Scope     contract.Scope
}

// Argument is one parameter. The bytes that no field covers hold anything.
type Argument struct {
	Size   int
	Fields []Field
}

// Field is a number or a pointer at a byte offset of an argument.
type Field struct {
	Offset, Size int
	// Number is nil for a pointer.
	Number *term.Term
	Buffer *Buffer
	// Present is set for an optional pointer, which is null where it does not hold.
	Present *term.Term
}

// NewScalar adds a parameter that is a number of a type. Its Name, Type, IsFloat and Primitive must be set.
func (b *Builder) NewScalar(p kernel.Parameter) *term.Term {
	input := kernel.Input{Name: p.Name, Type: p.Type}
	if p.IsFloat {
		input.Role = kernel.FloatBits
	}
	p.Value = b.BoundedInput(input, term.Const(p.Type.Min()), term.Greatest(p.Type))
	b.Kernel.Parameters = append(b.Kernel.Parameters, p)
	return p.Value
}
