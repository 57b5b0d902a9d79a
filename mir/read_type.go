package mir

import (
	"fmt"
	"math/big"
	"strings"
)

// ParseType reads a type as rustc prints it.
func ParseType(text string) (*Type, error) {
	node, err := typeGrammar(text)
	if err != nil {
		return nil, fmt.Errorf("type %s: %w", excerpt(text), err)
	}
	return node.resolve(), nil
}

// ParsePath reads a path as rustc prints it.
func ParsePath(text string) (*Path, error) {
	node, err := pathGrammar(text)
	if err != nil {
		return nil, fmt.Errorf("path %s: %w", excerpt(text), err)
	}
	return node.resolve(), nil
}

func otherType(text string) *Type { return &Type{Kind: TypeOther, text: text} }

func resolveTypes(nodes []*typeNode) []*Type {
	var types []*Type
	for _, node := range nodes {
		types = append(types, node.resolve())
	}
	return types
}

func (n *typeNode) resolve() *Type {
	switch {
	case n.Never:
		return Primitive("!")
	case n.Ref != nil:
		return RefTo(n.Ref.Elem.resolve(), n.Ref.Mutable)
	case n.Ptr != nil:
		return PtrTo(n.Ptr.Elem.resolve(), n.Ptr.Mutable)
	case n.Array != nil:
		return n.Array.resolve()
	case n.Paren != nil:
		return n.Paren.resolve()
	case n.Fn != nil:
		return n.Fn.resolve()
	case n.Bounded != nil:
		return n.Bounded.resolve()
	case n.Closure != nil:
		return closureType(n.Closure.resolve())
	case n.Opaque != "":
		return opaqueType(n.Opaque)
	case n.Sugar != nil:
		params, result := n.Sugar.resolve()
		return otherType(n.Path.resolve().typeString() + signature(params, result))
	}
	return Named(n.Path.resolve())
}

func closureType(path *Path) *Type {
	return &Type{Kind: TypeClosure, Path: path, text: "{closure@" + path.typeString() + "}"}
}

func opaqueType(text string) *Type {
	if strings.HasPrefix(text, "{closure@") {
		return &Type{Kind: TypeClosure, text: text}
	}
	return otherType(text)
}

func (n *arrayNode) resolve() *Type {
	if n.Len == nil {
		return SliceOf(n.Elem.resolve())
	}
	return ArrayOf(n.Elem.resolve(), n.Len.resolve())
}

func (n *parenNode) resolve() *Type {
	elems := resolveTypes(n.Elems)
	switch {
	case n.Pattern != "":
		if len(elems) != 1 {
			return otherType(TupleOf(elems...).text + " " + n.Pattern)
		}
		return patternType(elems[0], strings.TrimPrefix(n.Pattern, "is "))
	case len(elems) == 1 && !n.Comma:
		return elems[0]
	}
	return TupleOf(elems...)
}

func patternType(base *Type, pattern string) *Type {
	return &Type{Kind: TypePattern, Elem: base, Pattern: pattern, text: "(" + base.text + ") is " + pattern}
}

func (n *sigNode) resolve() (params []*Type, result *Type) {
	if n.Result == nil {
		return resolveTypes(n.Params), TupleOf()
	}
	return resolveTypes(n.Params), n.Result.resolve()
}

func signature(params []*Type, result *Type) string {
	if result.IsUnit() {
		return "(" + joinTypes(params) + ")"
	}
	return "(" + joinTypes(params) + ") -> " + result.text
}

func (n *fnNode) resolve() *Type {
	qualifiers := ""
	if n.Unsafe {
		qualifiers = "unsafe "
	}
	if n.ABI != "" {
		qualifiers += "extern " + n.ABI + " "
	}
	var def *Path
	if n.Def != nil {
		def = n.Def.resolve()
	}
	params, result := n.Sig.resolve()
	return fnType(qualifiers, params, result, def)
}

func fnType(qualifiers string, params []*Type, result *Type, def *Path) *Type {
	t := &Type{Kind: TypeFnPtr, Elems: params, Elem: result, qualifiers: qualifiers}
	t.text = qualifiers + "fn" + signature(params, result)
	if def != nil {
		t.Kind, t.Path = TypeFnDef, def
		t.text += " {" + def.String() + "}"
	}
	return t
}

func (n *boundNode) resolve() *Type {
	var bounds []string
	for _, bound := range n.Bounds {
		bounds = append(bounds, bound.resolve().text)
	}
	t := otherType(n.Keyword + " " + strings.Join(bounds, " + "))
	if n.Keyword == "dyn" {
		t.Kind = TypeDyn
	}
	return t
}

// implSegment reads the node as the inside of <impl Self> or <impl Trait for Self>.
func (n *typeNode) implSegment() (Segment, bool) {
	if n == nil || n.Bounded == nil || n.Bounded.Keyword != "impl" || len(n.Bounded.Bounds) != 1 {
		return Segment{}, false
	}
	first := n.Bounded.Bounds[0].resolve()
	if n.Bounded.For == nil {
		return implSegment(first, nil), true
	}
	return implSegment(n.Bounded.For.resolve(), traitPath(first)), true
}

func implSegment(self *Type, trait *Path) Segment {
	if trait == nil {
		return Segment{Name: "<impl " + self.text + ">", ImplSelf: self}
	}
	return Segment{Name: "<impl " + trait.typeString() + " for " + self.text + ">", ImplSelf: self, ImplTrait: trait}
}

func traitPath(t *Type) *Path {
	if t.Kind == TypeNamed {
		return t.Path
	}
	return &Path{Segments: []Segment{{Name: t.text}}}
}

func (n *argNode) resolve() *Type {
	switch {
	case n.Lifetime:
		return otherType("'_")
	case n.Binding != nil:
		return otherType(n.Type.resolve().text + " = " + n.Binding.resolve().text)
	case n.Type != nil:
		t := n.Type.resolve()
		if t.Kind == TypeNamed {
			if limit := integerLimit(t.Path); limit != nil {
				return ConstArg(limit.Value)
			}
		}
		return t
	}
	if value, ok := new(big.Int).SetString(n.Literal, 10); ok {
		return ConstArg(value)
	}
	if scalar, ok := scalarConst(n.Literal).(*IntConst); ok {
		return &Type{Kind: TypeConst, Value: scalar.Value, text: n.Literal}
	}
	return &Type{Kind: TypeConst, text: n.Literal}
}

func (n *pathNode) resolve() *Path {
	path := &Path{}
	impl, isImpl := n.Self.implSegment()
	switch {
	case n.Self == nil && n.Head == "std" && len(n.Steps) > 0 && n.Steps[0].Name != "":
		path.Segments = []Segment{{Name: "core"}} // a crate that links std names core's items through it
	case n.Self == nil:
		path.Segments = []Segment{{Name: n.Head}}
	case n.Trait != nil:
		path.Self, path.Trait = n.Self.resolve(), traitPath(n.Trait.resolve())
	case isImpl:
		path.Segments = []Segment{impl}
	default:
		path.Self = n.Self.resolve()
	}
	for i, step := range n.Steps {
		step.appendTo(path, i == len(n.Steps)-1)
	}
	if len(path.Segments) == 0 {
		path.Segments = []Segment{{}}
	}
	return path
}

func (n *stepNode) appendTo(path *Path, last bool) {
	if n.Name != "" {
		path.Segments = append(path.Segments, Segment{Name: n.Name})
		return
	}
	if impl, ok := n.Args[0].Type.implSegment(); ok && n.Colons && !last && len(n.Args) == 1 {
		path.Segments = append(path.Segments, impl)
		return
	}
	if len(path.Segments) == 0 {
		path.Segments = []Segment{{}}
	}
	segment := &path.Segments[len(path.Segments)-1]
	for _, arg := range n.Args {
		if !arg.Lifetime {
			segment.Args = append(segment.Args, arg.resolve())
		}
	}
}
