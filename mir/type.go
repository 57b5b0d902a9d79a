package mir

import (
	"math/big"
	"strings"
)

// TypeKind says which fields of a [Type] apply.
type TypeKind uint8

// The kinds of type.
const (
	TypeOther   TypeKind = iota // coroutines, opaque types and the like: only the text is kept
	TypeBool                    // bool
	TypeChar                    // char
	TypeInt                     // Bits, Signed; usize and isize have 64 bits
	TypeFloat                   // Bits
	TypeStr                     // str
	TypeNever                   // !
	TypeTuple                   // Elems; the unit type has none
	TypeArray                   // Elem, Len
	TypeSlice                   // Elem
	TypeRef                     // Elem, Mutable
	TypePtr                     // Elem, Mutable
	TypeNamed                   // Path: a struct, enum, union, generic parameter or associated type
	TypeClosure                 // Path names the body, and is nil where the dump gives only a span
	TypeFnDef                   // Path names the function; Elems and Elem are its parameters and result
	TypeFnPtr                   // Elems and Elem are the parameters and the result
	TypeDyn                     // a trait object: only the text is kept
	TypePattern                 // Elem, restricted to the values that Pattern describes
	TypeConst                   // not a type but a const generic argument: Value
)

// Type is a Rust type, or a const generic argument. Lifetimes are erased.
// Compare types by [Type.String].
type Type struct {
	Kind    TypeKind
	Bits    int
	Signed  bool
	Mutable bool
	Elem    *Type
	Elems   []*Type
	Len     *Type // a TypeConst, or a TypeNamed in a generic body
	Path    *Path
	Value   *big.Int // false and true are 0 and 1; nil if the argument is no integer
	Pattern string   // as printed, such as "1..=255" or "!null"

	text       string
	qualifiers string // of a function type: unsafe, extern
}

// String returns the canonical text: rustc's, without lifetimes.
func (t *Type) String() string { return t.text }

// IsUnit reports whether t is ().
func (t *Type) IsUnit() bool { return t.Kind == TypeTuple && len(t.Elems) == 0 }

// Length returns the length of an array type, if it is a number.
func (t *Type) Length() (uint64, bool) {
	if t.Kind != TypeArray || t.Len.Value == nil || !t.Len.Value.IsUint64() {
		return 0, false
	}
	return t.Len.Value.Uint64(), true
}

// Name returns the path of a named type without its generic arguments, such as
// "core::option::Option", and "" for any other type.
func (t *Type) Name() string {
	if t.Kind != TypeNamed {
		return ""
	}
	return t.Path.Name()
}

// Args returns the generic arguments of a named type.
func (t *Type) Args() []*Type {
	if t.Kind != TypeNamed {
		return nil
	}
	return t.Path.Last().Args
}

// Path names an item: a::b::<T>::c, or <Self as Trait>::c.
type Path struct {
	Self     *Type // set in <Self>::c and <Self as Trait>::c
	Trait    *Path // set in <Self as Trait>::c
	Segments []Segment
}

// Segment is one step of a [Path].
type Segment struct {
	// Name is an identifier, or as printed: "{closure#0}", "promoted[1]",
	// "<impl [u32]>", "<impl Tr for u8>", "<impl at f.rs:3:1: 3:9>".
	Name      string
	Args      []*Type
	ImplSelf  *Type // set in <impl Self> and <impl Trait for Self>
	ImplTrait *Path // set in <impl Trait for Self>
}

// Last returns the final segment.
func (p *Path) Last() Segment { return p.Segments[len(p.Segments)-1] }

// Args returns the generic arguments of all segments, in order.
func (p *Path) Args() []*Type {
	var args []*Type
	for _, s := range p.Segments {
		args = append(args, s.Args...)
	}
	return args
}

// Name returns the path without the generic arguments of its segments, such as
// "core::intrinsics::atomic_load" or "<Foo<u8> as core::ops::Add<u8>>::add".
func (p *Path) Name() string { return p.format(nil) }

// String returns the canonical text, with generic arguments written ::<T>.
func (p *Path) String() string {
	return p.format(func(args []*Type) string { return "::<" + joinTypes(args) + ">" })
}

// typeString writes generic arguments as a type does.
func (p *Path) typeString() string {
	return p.format(func(args []*Type) string { return "<" + joinTypes(args) + ">" })
}

func (p *Path) format(generics func([]*Type) string) string {
	var parts []string
	switch {
	case p.Trait != nil:
		parts = append(parts, "<"+p.Self.text+" as "+p.Trait.typeString()+">")
	case p.Self != nil:
		parts = append(parts, "<"+p.Self.text+">")
	}
	for _, s := range p.Segments {
		if generics != nil && len(s.Args) > 0 {
			parts = append(parts, s.Name+generics(s.Args))
		} else {
			parts = append(parts, s.Name)
		}
	}
	return strings.Join(parts, "::")
}

func joinTypes(types []*Type) string {
	texts := make([]string, len(types))
	for i, t := range types {
		texts[i] = t.text
	}
	return strings.Join(texts, ", ")
}

// TupleOf returns the tuple type with the given fields.
func TupleOf(elems ...*Type) *Type {
	text := joinTypes(elems)
	if len(elems) == 1 {
		text += ","
	}
	return &Type{Kind: TypeTuple, Elems: elems, text: "(" + text + ")"}
}

// SliceOf returns [elem].
func SliceOf(elem *Type) *Type {
	return &Type{Kind: TypeSlice, Elem: elem, text: "[" + elem.text + "]"}
}

// ArrayOf returns [elem; length], where length is a const generic argument.
func ArrayOf(elem, length *Type) *Type {
	return &Type{Kind: TypeArray, Elem: elem, Len: length, text: "[" + elem.text + "; " + length.text + "]"}
}

// ConstArg returns the const generic argument with the given value.
func ConstArg(value *big.Int) *Type {
	return &Type{Kind: TypeConst, Value: value, text: value.String()}
}

// RefTo returns &elem or &mut elem.
func RefTo(elem *Type, mutable bool) *Type {
	prefix := "&"
	if mutable {
		prefix = "&mut "
	}
	return &Type{Kind: TypeRef, Elem: elem, Mutable: mutable, text: prefix + elem.text}
}

// PtrTo returns *const elem or *mut elem.
func PtrTo(elem *Type, mutable bool) *Type {
	prefix := "*const "
	if mutable {
		prefix = "*mut "
	}
	return &Type{Kind: TypePtr, Elem: elem, Mutable: mutable, text: prefix + elem.text}
}

// Named returns the type that path names.
func Named(path *Path) *Type {
	if path.Self == nil && len(path.Segments) == 1 && len(path.Segments[0].Args) == 0 {
		if t := Primitive(path.Segments[0].Name); t != nil {
			return t
		}
	}
	return &Type{Kind: TypeNamed, Path: path, text: path.typeString()}
}

// Primitive returns the built-in type with the given name, such as "u32", or nil.
func Primitive(name string) *Type { return primitives[name] }

var primitives = func() map[string]*Type {
	types := map[string]*Type{
		"bool": {Kind: TypeBool, Bits: 8}, "char": {Kind: TypeChar, Bits: 32},
		"str": {Kind: TypeStr}, "!": {Kind: TypeNever},
	}
	for suffix, bits := range map[string]int{"8": 8, "16": 16, "32": 32, "64": 64, "128": 128, "size": 64} {
		types["u"+suffix] = &Type{Kind: TypeInt, Bits: bits}
		types["i"+suffix] = &Type{Kind: TypeInt, Bits: bits, Signed: true}
		if suffix != "8" && suffix != "size" {
			types["f"+suffix] = &Type{Kind: TypeFloat, Bits: bits}
		}
	}
	for name, t := range types {
		t.text = name
	}
	return types
}()
