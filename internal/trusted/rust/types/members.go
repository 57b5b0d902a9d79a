package types

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/mir"
)

// maxParameterElements is the most elements of an array that is passed by value.
const maxParameterElements = 1024

// member is a part of a value that is passed by value.
type member struct {
	Name    string
	Variant string
	Type    *mir.Type
}

// Members lists the elements of an array, or the fields of a tuple, a struct or every variant of an enum.
func (tc *Context) Members(name string, t *mir.Type) []member {
	tc.TakeApart(1)
	var all []member
	switch {
	case t.Kind == mir.TypeArray && tc.Strip(t).Count > maxParameterElements:
		tc.Unsupported("a parameter that is an array of more than %d elements", maxParameterElements)
	case t.Kind == mir.TypeArray:
		tc.TakeApart(tc.Length(t))
		for i := range tc.Length(t) {
			all = append(all, member{Name: fmt.Sprintf("%s[%d]", name, i), Type: t.Elem})
		}
	case t.Kind == mir.TypeTuple:
		for i, element := range t.Elems {
			all = append(all, member{Name: fmt.Sprint(name, ".", i), Type: element})
		}
	case tc.DisjointElement(t) != nil:
		fields, err := tc.Crate.DisjointFields(tc.Ctx, t)
		tc.CheckFact(err)
		for _, field := range fields {
			all = append(all, member{Name: name + "." + field.Name, Type: field.Type})
		}
	default:
		layout := tc.Layout(t)
		for _, field := range layout.Fields {
			all = append(all, member{Name: name + "." + field.Name, Type: tc.FieldType(t, field)})
		}
		for _, variant := range layout.Variants {
			for _, field := range variant.Fields {
				all = append(all, member{name + "." + variant.Name + "." + field.Name, variant.Name, tc.FieldType(t, field)})
			}
		}
	}
	return all
}

func (tc *Context) MayHoldCell(t *mir.Type) bool {
	if captures, isClosure := tc.captures[t.String()]; isClosure {
		return slices.ContainsFunc(captures, tc.MayHoldCell)
	}
	return t.Kind == mir.TypeDyn || t.Kind != mir.TypeStr && tc.HoldsCell(t)
}

// FieldsOf lists the types in a tuple, a closure, a struct or a variant.
func (tc *Context) FieldsOf(t *mir.Type, variant string) []*mir.Type {
	t = tc.Strip(t).Element
	if captures, isClosure := tc.captures[t.String()]; isClosure {
		return captures
	}
	var types []*mir.Type
	for _, m := range tc.Members("", t) {
		if paths.Plain(m.Variant) == variant {
			types = append(types, m.Type)
		}
	}
	return types
}

// ScalarsIn counts the scalars of a type. Of an enum it counts the largest variant, without the tag.
func (tc *Context) ScalarsIn(t *mir.Type) int {
	parts := tc.Strip(t)
	if element := parts.Element; IsScalar(element) || IsPointer(element) {
		size, align := tc.SizeOf(element)
		return parts.Count * size / align
	}
	byVariant := map[string]int{"": 0}
	if captures, isClosure := tc.captures[parts.Element.String()]; isClosure {
		for _, capture := range captures {
			byVariant[""] += tc.ScalarsIn(capture)
		}
	} else {
		for _, m := range tc.Members("", parts.Element) {
			byVariant[m.Variant] += tc.ScalarsIn(m.Type)
		}
	}
	return parts.Count * slices.Max(slices.Collect(maps.Values(byVariant)))
}

// NoteCaptures records the types that a closure holds, which no layout gives.
func (tc *Context) NoteCaptures(closure *mir.Type, captures []*mir.Type) {
	tc.captures[closure.String()] = captures
}
