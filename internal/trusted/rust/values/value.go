// Package values splits Rust's values into scalars, and keeps its variables in a kernel's scalar locals.
package values

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// Locals stores variables, and numbers those that pointers point into.
type Locals struct {
	*types.Context
	targets []Target
}

// Value is a Rust value, split into scalars. Arrays and transparent wrappers add nothing to a
// column's path: [(u8, f32); 4] has the columns "/0" and "/1", each of four terms.
type Value struct {
	Type    *mir.Type
	Columns []Column
}

// Column holds one scalar of each element, within its type's range. A nil term has no value.
type Column struct {
	Path  string
	Kind  kernel.Local
	Terms []*term.Term
}

// The paths of scalars that are no field.
const (
	TagPath        = "/@variant"
	InitPath       = "/@initialised"
	AllocationPath = "/@allocation"
	OffsetPath     = "/@offset"
	accessPath     = "/@access"
	TagsPath       = "/@protectors"
	LengthPath     = "/@length"
)

var (
	TagKind    = kernel.Local{Type: term.I64, Tag: true}
	InitKind   = kernel.Local{Type: term.Bool}
	OffsetKind = kernel.Local{Type: term.Integer}
)

// Unit is the value ().
var Unit = Value{Type: mir.TupleOf()}

func Single(path string, kind kernel.Local, t *term.Term) Column {
	return Column{path, kind, []*term.Term{t}}
}

// Scalar makes a number of a type, wrapping it if need be.
func (ls *Locals) Scalar(t *mir.Type, number *term.Term) Value {
	kind := kernel.Local{Type: ls.ScalarType(t)}
	return Value{t, []Column{Single("", kind, ls.Hold(kind, number))}}
}

func (v Value) Column(path string) (Column, bool) {
	for _, c := range v.Columns {
		if c.Path == path {
			return c, true
		}
	}
	return Column{}, false
}

func (v Value) Without(path string) Value {
	return Value{v.Type, slices.DeleteFunc(slices.Clone(v.Columns), func(c Column) bool { return c.Path == path })}
}

// Part returns the one term at a path.
func (ls *Locals) Part(v Value, path string) *term.Term {
	c, _ := v.Column(path)
	if len(c.Terms) != 1 || c.Terms[0] == nil {
		ls.Unsupported("this use of a `%s` that has no known value", v.Type)
	}
	return c.Terms[0]
}

// Bits returns a scalar's number, or a float's bit pattern.
func (ls *Locals) Bits(v Value) *term.Term { return ls.Part(v, "") }

// Under returns the rest of a path after a prefix of whole steps.
func Under(path, prefix string) (string, bool) {
	rest, ok := strings.CutPrefix(path, prefix)
	return rest, ok && (rest == "" || rest[0] == '/')
}

// Field returns the part of a struct, tuple or enum at a path.
func (v Value) Field(path string, t *mir.Type) Value {
	result := Value{Type: t}
	for _, c := range v.Columns {
		if rest, ok := Under(c.Path, path); ok {
			result.Columns = append(result.Columns, Column{rest, c.Kind, c.Terms})
		}
	}
	return result
}

// Element returns one of an array's count elements.
func (v Value) Element(index, count int, t *mir.Type) Value {
	result := Value{Type: t}
	for _, c := range v.Columns {
		each := len(c.Terms) / count
		result.Columns = append(result.Columns, Column{c.Path, c.Kind, c.Terms[index*each : (index+1)*each]})
	}
	return result
}

// Record makes a struct or a tuple, or the payload of the named variant.
func Record(t *mir.Type, variant string, fields ...Value) Value {
	result := Value{Type: t}
	for i, field := range fields {
		for _, c := range field.Columns {
			result.Columns = append(result.Columns, Column{FieldPath(variant, i) + c.Path, c.Kind, c.Terms})
		}
	}
	return result
}

func Tuple(fields ...Value) Value {
	types := make([]*mir.Type, len(fields))
	for i, field := range fields {
		types[i] = field.Type
	}
	return Record(mir.TupleOf(types...), "", fields...)
}

func (v Value) Tagged(discriminant *term.Term) Value {
	return Value{v.Type, append(slices.Clip(v.Columns), Single(TagPath, TagKind, discriminant))}
}

// Array makes an array. Its elements may have different columns, as variants do.
func Array(t *mir.Type, elements []Value) Value {
	result := Value{Type: t}
	for i, element := range elements {
		for _, c := range element.Columns {
			whole, ok := result.Column(c.Path)
			if !ok {
				whole = Column{c.Path, c.Kind, make([]*term.Term, len(c.Terms)*len(elements))}
				result.Columns = append(result.Columns, whole)
			}
			copy(whole.Terms[i*len(c.Terms):], c.Terms)
		}
	}
	return result
}

// Snapshot returns a value that later assignments do not affect.
func (ls *Locals) Snapshot(v Value) Value {
	result := Value{Type: v.Type}
	for _, c := range v.Columns {
		c.Terms = slices.Clone(c.Terms)
		for i, t := range c.Terms {
			if t != nil {
				c.Terms[i] = ls.Hold(c.Kind, t)
			}
		}
		result.Columns = append(result.Columns, c)
	}
	return result
}

// Variant makes a value of an enum.
func (ls *Locals) Variant(t *mir.Type, name string, fields ...Value) Value {
	return Record(t, paths.Plain(name), fields...).Tagged(ls.Discriminant(ls.VariantNamed(t, ls.Variants(t), name)))
}

func (ls *Locals) AllBits(values []Value) []*term.Term {
	all := make([]*term.Term, len(values))
	for i, v := range values {
		all[i] = ls.Bits(v)
	}
	return all
}

func AllScalar(values []Value) bool {
	return !slices.ContainsFunc(values, func(v Value) bool { return !types.IsScalar(v.Type) })
}

// Unsigned is the bit pattern of a number.
func (ls *Locals) Unsigned(ty term.Type, t *term.Term) *term.Term {
	if !ty.Signed() {
		return t
	}
	return ls.Wrap(term.IntegerType(ty.Bits(), false), t)
}

// Reinterpret gives the scalars of a value another type of the same size.
func (ls *Locals) Reinterpret(v Value, element *mir.Type) Value {
	c, ok := v.Column("")
	if !ok || !types.IsScalar(element) || c.Kind.Type == ls.ScalarType(element) {
		return v
	}
	terms := make([]*term.Term, len(c.Terms))
	for i, t := range c.Terms {
		if t != nil {
			ls.Defined(ls.Validity(element, ls.Unsigned(c.Kind.Type, t)), "makes an invalid "+element.String())
			terms[i] = ls.Wrap(ls.ScalarType(element), t)
		}
	}
	c.Kind.Type, c.Terms = ls.ScalarType(element), terms
	return Value{v.Type, append(v.Without("").Columns, c)}
}

// Either lowers a two-way choice within one MIR statement.
func (ls *Locals) Either(condition *term.Term, yes, no func() Value) Value {
	if condition = ls.Simplify(condition); condition.IsTrue() {
		return yes()
	} else if condition.IsConst() {
		return no()
	}
	arms, after := [2]int{ls.NewBlock(), ls.NewBlock()}, ls.NewBlock()
	ls.End(kernel.Branch{Condition: condition, Yes: arms[0], No: arms[1]})
	before, joined := ls.State, ir.State{}
	result := (&Variable{Temporary: true}).Whole()
	var t *mir.Type
	for i, arm := range []func() Value{yes, no} {
		ls.Block, ls.State = arms[i], before.Clone()
		v := arm()
		t = v.Type
		ls.WriteColumns(result, v.Columns)
		ls.End(kernel.Goto{Target: after})
		ls.Join(joined, ls.State)
	}
	ls.Block, ls.State = after, joined
	return Value{t, ls.ReadColumns(result)}
}

// When lowers an effect that happens only if a condition holds.
func (ls *Locals) When(condition *term.Term, effect func()) {
	ls.Either(condition, func() Value { effect(); return Unit }, func() Value { return Unit })
}
