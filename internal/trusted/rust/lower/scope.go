package lower

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// scope gives the names in a clause their values: variables first, and then the crate's constants and statics.
type scope struct {
	*lowering
	variables map[string]func() values.Value
}

func (l *lowering) scopeOf(named map[string]values.Value) scope {
	s := scope{l, map[string]func() values.Value{}}
	for name, v := range named {
		s.variables[paths.Plain(name)] = func() values.Value { return v }
	}
	return s
}

func (s scope) FreshInput(name string) *term.Term { return s.NewInput(kernel.Input{Name: name}) }

func (s scope) Lookup(path string) (contract.Value, bool) {
	get := s.variables[paths.Plain(path)]
	if index := slices.Index(s.entry.Function.Generics, path); get == nil && index >= 0 {
		return s.genericArgument(index), true
	}
	if get == nil {
		get = s.item(path)
	}
	if get == nil {
		return nil, false
	}
	var result contract.Value
	s.ResetParts()
	if s.Attempt(func() { result = s.describe(get()) }) != nil {
		return contract.Opaque{What: "a value that cuq cannot compute here"}, true
	}
	return result, true
}

// genericArgument is the value of a const parameter in the kernel's instance.
func (s scope) genericArgument(index int) contract.Value {
	if s.entry.Instance != nil {
		if args := s.entry.Instance.Args(); len(args) == len(s.entry.Function.Generics) && args[index].Value != nil {
			if text := args[index].String(); text == "true" || text == "false" {
				return contract.Bool{Term: term.Const(args[index].Value)}
			}
			return contract.Int{Term: term.Const(args[index].Value)}
		}
	}
	return contract.Opaque{What: "a generic parameter that is no number"}
}

// item finds a constant or a static as seen from the kernel: in its own function or module, or
// else the only one whose path ends so, which a `use` must have brought in.
func (s scope) item(text string) func() values.Value {
	text, fromRoot := strings.CutPrefix(text, "crate::")
	var candidates []string
	if !fromRoot {
		function := s.entry.Function.Name
		module := function[:strings.LastIndex(function, ":")+1]
		if s.Point != nil {
			candidates = append(candidates, function+"::"+text)
		}
		for text = strings.TrimPrefix(text, "self::"); strings.HasPrefix(text, "super::"); text = text[len("super::"):] {
			module = strings.TrimSuffix(module, "::")
			module = module[:strings.LastIndex(module, ":")+1]
		}
		candidates = append(candidates, module+text)
	}
	if matches := s.itemsEndingIn(text); len(matches) == 1 && !fromRoot {
		candidates = append(candidates, matches[0])
	} else if len(matches) == 0 || fromRoot {
		candidates = append(candidates, text)
	}
	for _, candidate := range candidates {
		path, err := mir.ParsePath(candidate)
		if err != nil {
			continue
		}
		if instance, err := s.Crate.Resolve(s.Ctx, path); err == nil && instance.Body.Item.Kind != mir.ItemFn {
			return func() values.Value { return s.itemValue(path, instance) }
		}
	}
	return nil
}

func (s scope) itemsEndingIn(suffix string) []string {
	var names []string
	for _, crate := range s.Crate.Near() {
		dump, err := crate.MIR(s.Ctx)
		if err != nil {
			return nil
		}
		for _, item := range dump.Items {
			name := item.Name
			if crate != s.Crate {
				name = crate.Name + "::" + name
			}
			if item.Kind != mir.ItemFn && paths.IsSuffix(suffix, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// itemValue is a constant's value, or a reference to a static that can change.
func (s scope) itemValue(path *mir.Path, instance *rustc.Instance) values.Value {
	item, t := instance.Body.Item, instance.Body.Locals[0].Type
	if item.Kind == mir.ItemStatic && (item.Mutable || s.HoldsCell(t)) {
		return values.Pointer{Allocation: term.Int(s.MutableStatic(path.String(), t)), Offset: term.Zero, Access: values.Writable}.Value(mir.RefTo(t, true))
	}
	return s.remember(path.String(), func() values.Value { return s.evaluate(instance) })
}

// describe presents a value to a clause.
func (s scope) describe(v values.Value) contract.Value {
	switch t := v.Type; {
	case t.Kind == mir.TypeBool:
		return contract.Bool{Term: s.Bits(v)}
	case types.IsF16(t):
		return contract.Opaque{What: "an `f16`"}
	case t.Kind == mir.TypeFloat:
		return contract.Float{Bits: s.Bits(v), Format: s.Format(t)}
	case types.IsScalar(t):
		return contract.Int{Term: s.Bits(v), Type: s.ScalarType(t)}
	case types.IsBuffer(t):
		return s.describePointer(v)
	case types.IsPointer(t):
		return contract.Opaque{What: "a function or a trait object"}
	case s.DisjointElement(t) != nil:
		return s.describeDisjoint(v)
	case s.Unwrap(t) != nil:
		return s.describe(values.Value{Type: s.Unwrap(t), Columns: v.Columns})
	case t.Kind == mir.TypeArray:
		s.TakeApart(s.Length(t))
		elements := make([]contract.Value, s.Length(t))
		for i := range elements {
			elements[i] = s.describe(v.Element(i, len(elements), t.Elem))
		}
		return contract.Array{Elements: elements}
	}
	if payload := s.NichePayload(v.Type); payload != nil && types.IsPointer(s.Strip(payload).Element) {
		return s.describeOptional(v, payload)
	}
	if _, isEnum := v.Column(values.TagPath); isEnum {
		return contract.Opaque{What: "an enum"}
	}
	fields := map[string]contract.Value{}
	for i, m := range s.Members("", v.Type) {
		fields[strings.TrimPrefix(m.Name, ".")] = s.describe(v.Field(values.FieldPath("", i), m.Type))
	}
	return contract.Struct{Fields: fields}
}

// describeOptional presents an Option of a reference or a NonNull as the pointer that it is stored as.
func (s scope) describeOptional(v values.Value, payload *mir.Type) contract.Value {
	some := s.describe(v.Field(values.FieldPath("Some", 0), payload))
	p, isPointer := some.(contract.Pointer)
	if !isPointer {
		return some
	}
	p.Null = term.Equal(s.Part(v, values.TagPath), term.Zero)
	p.Length = term.If(p.Null, term.Zero, p.Length)
	return p
}

// describeDisjoint presents a DisjointSlice as a slice, with its row width if it has one.
func (s scope) describeDisjoint(v values.Value) contract.Value {
	fields := map[string]contract.Value{}
	for i, m := range s.Members("", v.Type) {
		fields[m.Name] = s.describe(v.Field(values.FieldPath("", i), m.Type))
	}
	p, isPointer := fields[".ptr"].(contract.Pointer)
	if !isPointer {
		return contract.Opaque{What: "a slice that is not of one buffer"}
	}
	if width, ok := fields[".space"].(contract.Int); ok {
		p.Beside = map[string]contract.Value{rowWidth: width}
	}
	return p
}

func (s scope) describePointer(v values.Value) contract.Value {
	p, element := s.PointerOf(v), v.Type.Elem
	allocation, ok := p.Allocation.Small()
	if !ok || allocation <= 0 {
		return contract.Opaque{What: "a pointer that is not to one buffer"}
	}
	switch {
	case types.IsUnsized(element):
		element = types.SliceElement(element)
	case v.Type.Kind == mir.TypeRef && element.Kind == mir.TypeArray:
		p.Length, element = term.Int(s.Length(element)), element.Elem
	case v.Type.Kind == mir.TypeRef:
		p.Length = term.One
	}
	var table *ir.Buffer
	for _, b := range s.Buffers {
		if b.Allocation == allocation && b.Offset == p.Offset && s.elements[b].String() == element.String() {
			table, p.Length = b, cmp.Or(p.Length, b.Length)
		}
	}
	layout := s.describeLayout(element, table, 0)
	if p.Length == nil { // a pointer that the kernel has computed reaches to the end of its allocation
		p.Length = term.Max(term.Zero, term.Div(term.Sub(s.Extent(p.Allocation), p.Offset), term.Int(layout.Size)))
	}
	null := s.IsNullBuffer(p.Allocation, p.Offset, func(b *ir.Buffer) bool { return b.AdmitsNull })
	return contract.Pointer{Allocation: allocation, Base: s.Base(p.Allocation), Offset: p.Offset, Length: p.Length, Null: null, Element: layout}
}

// describeStored presents the pointer at an offset of a table, which is like that at a byte of its first element.
func (s scope) describeStored(table *ir.Buffer, field int, offset *term.Term) (v contract.Value) {
	if s.Attempt(func() {
		p := s.Stored(table, field, offset)
		v = contract.Pointer{Allocation: p.Allocation, Base: p.Base, Offset: p.Offset, Length: p.Length, Null: p.Null, Element: s.describeLayout(p.Element, nil, 0)}
	}) != nil {
		return contract.Opaque{What: "a stored pointer that cuq cannot follow"}
	}
	return v
}

// describeLayout takes the table in which the value lies, if there is one, and its offset in the first element.
func (s scope) describeLayout(t *mir.Type, table *ir.Buffer, at int) contract.Layout {
	s.TakeApart(1)
	size, _ := s.SizeOf(t)
	switch {
	case types.HasFormat(t):
		return contract.Layout{Shape: contract.FloatShape, Size: size, Format: s.Format(t)}
	case types.IsPointer(t) && table != nil:
		return contract.Layout{Shape: contract.PointerShape, Size: size, Stored: func(offset *term.Term) contract.Value { return s.describeStored(table, at, offset) }}
	case t.Kind == mir.TypeFloat || types.IsPointer(t):
		return contract.Layout{Size: size}
	case types.IsScalar(t):
		return contract.Layout{Shape: contract.IntShape, Size: size, Type: s.ScalarType(t)}
	case s.Unwrap(t) != nil:
		return s.describeLayout(s.Unwrap(t), table, at)
	case t.Kind == mir.TypeArray:
		element := s.describeLayout(t.Elem, table, at)
		return contract.Layout{Shape: contract.ArrayShape, Size: size, Element: &element, Count: s.Length(t)}
	case s.Layout(t).Kind == rustc.Enum:
		return contract.Layout{Size: size}
	}
	fields := map[string]contract.Field{}
	for _, field := range s.Layout(t).Fields {
		if field.Type != nil {
			fields[field.Name] = contract.Field{Offset: int(field.Offset), Layout: s.describeLayout(field.Type, table, at+int(field.Offset))}
		}
	}
	return contract.Layout{Shape: contract.StructShape, Size: size, Fields: fields}
}
