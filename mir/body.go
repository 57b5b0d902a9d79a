package mir

import (
	"fmt"
	"math/big"
	"sync"
	"sync/atomic"
)

// Span is a range of Rust source. Lines and columns count from 1. The zero
// Span means that the dump gives no location.
type Span struct {
	File            string // as rustc printed it: absolute, or relative to the folder it ran in
	Line, Col       int
	EndLine, EndCol int
}

// String returns FILE:LINE:COL.
func (s Span) String() string {
	if s.File == "" {
		return "no-location"
	}
	return fmt.Sprintf("%s:%d:%d", s.File, s.Line, s.Col)
}

// Site says where a statement, terminator or declaration comes from.
type Site struct {
	Span     Span
	Scope    int // index in Body.Scopes
	DumpLine int // line in the dump
}

// Body is the control-flow graph of a function, constant or static. A constant
// that rustc prints on one line gets a body that assigns its value to _0.
type Body struct {
	Item     *Item
	ArgCount int     // the parameters are locals 1 to ArgCount
	Locals   []Local // indexed by number; 0 is the result
	Scopes   []Scope // indexed by number; 0 is the outermost
	Vars     []Var
	Blocks   []Block // indexed by number; 0 is the entry
}

// Local is a numbered variable or temporary.
type Local struct {
	Type    *Type
	Mutable bool
	Site    // unset for a parameter: see its Var
}

// Scope is a lexical scope, or the body of an inlined call.
type Scope struct {
	Parent   int    // -1 for scope 0
	Inlined  string // the inlined callee as printed, or ""
	CallSite Span   // where Inlined was called
}

// Callee returns the path of the inlined function. One that is no path, such as a shim's, is a single segment.
func (s Scope) Callee() *Path {
	if known, ok := callees.Load(s.Inlined); ok {
		return known.(*Path)
	}
	path, err := ParsePath(s.Inlined)
	if err != nil {
		path = &Path{Segments: []Segment{{Name: s.Inlined}}}
	}
	if parsedCallees.Add(1)%mostCallees == 0 {
		callees.Clear()
	}
	callees.Store(s.Inlined, path)
	return path
}

// mostCallees bounds the paths that are remembered: that of a closure changes with each edit above it.
const mostCallees = 4096

var (
	callees       sync.Map
	parsedCallees atomic.Int64
)

// Var is a source variable: a `debug` line.
type Var struct {
	Name  string
	Place *Place  // nil if the variable is a constant, or is split into fragments
	Value Operand // set if the variable is a constant
	Site
}

// Block is a basic block.
type Block struct {
	Cleanup    bool // reached only by unwinding
	Statements []Statement
	Terminator Terminator
}

// CallStack returns the span of site and then those of the inlined calls that
// lead to it, innermost first.
func (b *Body) CallStack(site Site) []Span {
	stack := []Span{site.Span}
	for s := site.Scope; s > 0; s = b.Scopes[s].Parent {
		if b.Scopes[s].Inlined != "" {
			stack = append(stack, b.Scopes[s].CallSite)
		}
	}
	return stack
}

// Place is a local and the projections applied to it, innermost first.
type Place struct {
	Local       int
	Projections []Projection
}

// ProjectionKind says which fields of a [Projection] apply.
type ProjectionKind uint8

// The kinds of projection.
const (
	Deref         ProjectionKind = iota // (*p)
	Field                               // (p.Field: Type), in source order
	Index                               // p[_Local]
	ConstantIndex                       // p[From of MinLength]; element len-From if FromEnd
	Subslice                            // p[From..To]; up to len-To if FromEnd
	Downcast                            // (p as Variant)
	Retype                              // (p as Type): an opaque or subtype cast
)

// Projection is one step from a place to a part of it, or to its target.
type Projection struct {
	Kind                ProjectionKind
	Field               int
	Type                *Type
	Local               int
	From, To, MinLength uint64
	FromEnd             bool
	Variant             string
}

// TypeOf returns the type of a place, or nil if the dump does not determine it.
func (b *Body) TypeOf(p Place) *Type {
	t := b.Locals[p.Local].Type
	for _, step := range p.Projections {
		t = step.Apply(t)
	}
	return t
}

// Apply returns the type of the projection of a place of type t, or nil if the
// dump does not determine it. A downcast keeps the enum's type.
func (p Projection) Apply(t *Type) *Type {
	switch {
	case p.Kind == Field || p.Kind == Retype:
		return p.Type
	case t == nil || p.Kind == Downcast:
		return t
	case p.Kind == Deref && (t.Kind == TypeRef || t.Kind == TypePtr):
		return t.Elem
	case p.Kind == Deref || (t.Kind != TypeArray && t.Kind != TypeSlice):
		return nil
	case p.Kind != Subslice:
		return t.Elem
	case t.Kind == TypeSlice:
		return t
	}
	end := p.To
	if p.FromEnd {
		length, ok := t.Length()
		if !ok || length < p.To {
			return nil
		}
		end = length - p.To
	}
	if end < p.From {
		return nil
	}
	return ArrayOf(t.Elem, ConstArg(new(big.Int).SetUint64(end-p.From)))
}

// Unsupported is a construct that this package does not know. It can stand for
// a statement, terminator, rvalue or constant.
type Unsupported struct{ Text string }

// SyntaxError reports text that is not MIR.
type SyntaxError struct {
	File    string
	Line    int
	Message string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message) }
