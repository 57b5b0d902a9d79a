package types

import (
	"errors"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

// maxSize bounds the sizes and lengths of types, far below where an int overflows.
const maxSize = 1 << 48

func (tc *Context) Product(a, b int) int {
	if b != 0 && a > maxSize/b {
		tc.Unsupported("an array of more than 2^48 bytes")
	}
	return a * b
}

func (tc *Context) Length(t *mir.Type) int {
	length, ok := t.Length()
	if !ok || length > maxSize {
		tc.Unsupported("the array type `%s`", t)
	}
	return int(length)
}

// SizeOf returns the size and the alignment of a type, or of a slice's element.
func (tc *Context) SizeOf(t *mir.Type) (size, align int) {
	parts := tc.Strip(t)
	switch element := parts.Element; {
	case IsScalar(element):
		size, align = element.Bits/8, element.Bits/8
	case element.Kind == mir.TypeStr:
		size, align = 1, 1
	case IsPointer(element) && element.Kind != mir.TypeFnPtr && (IsUnsized(element.Elem) || element.Elem.Kind == mir.TypeDyn):
		size, align = 16, 8
	case IsPointer(element):
		size, align = 8, 8
	default:
		if tc.Crate.EndsUnsized(tc.Ctx, element) {
			tc.Unsupported("the struct `%s`, whose last field has no fixed size,", element)
		}
		layout := tc.Layout(element)
		size, align = int(layout.Size), int(layout.Align)
	}
	return tc.Product(size, parts.Count), align
}

// IsZeroSized needs no layout for a tuple.
func (tc *Context) IsZeroSized(t *mir.Type) bool {
	parts := tc.Strip(t)
	if parts.Element.Kind == mir.TypeTuple {
		return parts.Count == 0 || !slices.ContainsFunc(parts.Element.Elems, func(t *mir.Type) bool { return !tc.IsZeroSized(t) })
	}
	size, _ := tc.SizeOf(t)
	return size == 0
}

// Layout describes a struct, a tuple or an enum in memory.
func (tc *Context) Layout(t *mir.Type) *rustc.Layout {
	switch name := tc.CoreName(t); {
	case t.IsUnit() || t.Kind == mir.TypeNever || t.Kind == mir.TypeFnDef || name == "marker::PhantomData" || name == "convert::Infallible" || tc.IsSharedArray(t):
		return &rustc.Layout{Align: 1}
	case name == "ffi::c_void":
		return &rustc.Layout{Size: 1, Align: 1}
	}
	layout, err := tc.Crate.Layout(tc.Ctx, t)
	tc.CheckFact(err)
	if layout.Kind == rustc.Union {
		return tc.unionLayout(t, layout)
	}
	return layout
}

func (tc *Context) FieldType(of *mir.Type, field rustc.Field) *mir.Type {
	if field.Type == nil {
		tc.Unsupported("the type of field `%s` of `%s`", field.Name, of)
	}
	return field.Type
}

// A variable keeps each field in locals of its own, so a pointer cannot get from one to the next.
// Once one tries, or views it at another type, the variable is flat in the next pass: one array of
// words, in the order of rustc's layout. That takes a type that is nothing but numbers.

// WordSize returns the size of the smallest of the numbers that fill a type, and zero if it is not of that kind.
func (tc *Context) WordSize(t *mir.Type) int {
	parts := tc.Strip(t)
	element := parts.Element
	switch {
	case parts.MaybeUninit || parts.Leaf != element:
		return 0
	case element.Kind == mir.TypeInt || element.Kind == mir.TypeFloat:
		return element.Bits / 8
	case element.Kind == mir.TypeStr:
		return 1
	}
	var layout *rustc.Layout
	if IsScalar(element) || IsPointer(element) || tc.Attempt(func() { layout = tc.Layout(element) }) != nil || layout.Kind != rustc.Struct {
		return 0
	}
	word, padding := 0, int(layout.Size)
	for i, field := range layout.Fields {
		own := tc.WordSize(tc.FieldType(element, field))
		if own == 0 {
			return 0
		}
		if i == 0 || own < word {
			word = own
		}
		size, _ := tc.SizeOf(field.Type)
		padding -= size
	}
	if padding != 0 {
		return 0
	}
	return word
}

// Interchangeable reports whether two stripped types have the same size, and columns at the same paths.
func (tc *Context) Interchangeable(a, b *mir.Type) bool {
	switch {
	case IsScalar(a) && IsScalar(b):
		return a.Bits == b.Bits
	case IsPointer(a) && IsPointer(b):
		return IsUnsized(a.Elem) == IsUnsized(b.Elem)
	default:
		return tc.Crate.SameType(tc.Ctx, a, b) || IsUnsized(b) && a.Name() == b.Name()
	}
}

// HoldsCell reports whether a type can change behind a shared reference.
func (tc *Context) HoldsCell(t *mir.Type) bool {
	tc.TakeApart(1)
	element := tc.Strip(t).Element
	switch {
	case tc.IsCell(t):
		return true
	case IsScalar(element) || IsPointer(element):
		return false
	case element.Kind == mir.TypeTuple:
		return slices.ContainsFunc(element.Elems, tc.HoldsCell)
	}
	layout := tc.Layout(element)
	fields := slices.Clone(layout.Fields)
	for _, variant := range layout.Variants {
		fields = append(fields, variant.Fields...)
	}
	return slices.ContainsFunc(fields, func(f rustc.Field) bool { return tc.HoldsCell(tc.FieldType(element, f)) })
}

// A union of numbers in which every byte has a value is a struct of one field that fills it. Its
// fields are views of those bytes.

// IsUnion tells a union from a struct, which MIR prints alike.
func (tc *Context) IsUnion(t *mir.Type) bool {
	if t.Kind != mir.TypeNamed {
		return false
	}
	isUnion, err := tc.Crate.IsUnion(tc.Ctx, t)
	if _, unknown := errors.AsType[*rustc.UnknownError](err); unknown && tc.Crate.Gaps().Unions {
		tc.Assume("`%s` is not a union", t.Name())
		return false
	}
	if tc.CheckFact(err); !isUnion {
		return false
	}
	layout, err := tc.Crate.Layout(tc.Ctx, t) // the name may be that of a struct too
	tc.CheckFact(err)
	return layout.Kind == rustc.Union
}

func (tc *Context) unionLayout(t *mir.Type, layout *rustc.Layout) *rustc.Layout {
	for _, field := range layout.Fields {
		if field.Offset != 0 || tc.WordSize(tc.FieldType(t, field)) == 0 || tc.HoldsCell(field.Type) {
			tc.Unsupported("the union `%s`, whose field `%s` is not just numbers without padding,", t, field.Name)
		}
	}
	widest := slices.IndexFunc(layout.Fields, func(field rustc.Field) bool {
		size, _ := tc.SizeOf(field.Type)
		return size == int(layout.Size)
	})
	if widest < 0 {
		tc.Unsupported("the union `%s`, which no field fills,", t)
	}
	return &rustc.Layout{Size: layout.Size, Align: layout.Align, Fields: layout.Fields[widest : widest+1]}
}

// NeedsDrop reports whether dropping a value of a type does anything.
func (tc *Context) NeedsDrop(t *mir.Type) bool {
	glue, err := tc.Crate.DropGlue(tc.Ctx, t)
	tc.CheckFact(err)
	return glue != nil
}
