package types

import (
	"fmt"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// The primitive types that the lowering itself makes values of.
var (
	Bool  = mir.Primitive("bool")
	U8    = mir.Primitive("u8")
	U32   = mir.Primitive("u32")
	Usize = mir.Primitive("usize")
	Isize = mir.Primitive("isize")
)

var F32 = mir.Primitive("f32")

func IsScalar(t *mir.Type) bool {
	return t.Kind == mir.TypeInt || t.Kind == mir.TypeFloat || t.Kind == mir.TypeBool || t.Kind == mir.TypeChar
}

func IsF16(t *mir.Type) bool { return t.Kind == mir.TypeFloat && t.Bits == 16 }

func IsPointer(t *mir.Type) bool {
	return t.Kind == mir.TypeRef || t.Kind == mir.TypePtr || t.Kind == mir.TypeFnPtr
}

func IsBuffer(t *mir.Type) bool {
	return (t.Kind == mir.TypeRef || t.Kind == mir.TypePtr) && t.Elem.Kind != mir.TypeDyn
}

func Unsigned(bits int) *mir.Type { return mir.Primitive(fmt.Sprint("u", bits)) }

func ArrayOf(element *mir.Type, length int) *mir.Type {
	return mir.ArrayOf(element, mir.ConstArg(term.Int(length).Value))
}

func MaybeUninitOf(t *mir.Type) *mir.Type {
	return mir.Named(&mir.Path{Segments: []mir.Segment{{Name: "core"}, {Name: "mem"}, {Name: "MaybeUninit", Args: []*mir.Type{t}}}})
}

// ScalarType is the type of the local that holds a number, or a wrapper of one.
func (tc *Context) ScalarType(t *mir.Type) term.Type {
	element := tc.Strip(t).Element
	switch {
	case element.Kind == mir.TypeBool:
		return term.Bool
	case !IsScalar(element):
		tc.Unsupported("arithmetic on `%s`", t)
	}
	return term.IntegerType(element.Bits, element.Signed)
}

// HasFormat reports whether the model computes with a float type. Reports show any other as a bit pattern.
func HasFormat(t *mir.Type) bool { return t.Kind == mir.TypeFloat && (t.Bits == 32 || t.Bits == 64) }

func (tc *Context) Format(t *mir.Type) term.Format {
	if !HasFormat(t) {
		tc.Unsupported("floating-point arithmetic on `%s`", t)
	}
	return term.FormatOf(t.Bits)
}
