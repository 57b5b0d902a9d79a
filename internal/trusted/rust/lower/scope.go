package lower

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// scope gives the names in a clause their values: variables first, and then the crate's constants and statics.
type scope struct {
	*lowering
	variables map[string]func() value
}

func (l *lowering) scopeOf(values map[string]value) scope {
	s := scope{l, map[string]func() value{}}
	for name, v := range values {
		s.variables[paths.Plain(name)] = func() value { return v }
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
	s.parts = 0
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
func (s scope) item(text string) func() value {
	text, fromRoot := strings.CutPrefix(text, "crate::")
	var candidates []string
	if !fromRoot {
		function := s.entry.Function.Name
		module := function[:strings.LastIndex(function, ":")+1]
		if s.point != nil {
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
		if instance, err := s.crate.Resolve(s.ctx, path); err == nil && instance.Body.Item.Kind != mir.ItemFn {
			return func() value { return s.itemValue(path, instance) }
		}
	}
	return nil
}

func (s scope) itemsEndingIn(suffix string) []string {
	var names []string
	for _, crate := range s.crate.Near() {
		dump, err := crate.MIR(s.ctx)
		if err != nil {
			return nil
		}
		for _, item := range dump.Items {
			name := item.Name
			if crate != s.crate {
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
func (s scope) itemValue(path *mir.Path, instance *rustc.Instance) value {
	item, t := instance.Body.Item, instance.Body.Locals[0].Type
	if item.Kind == mir.ItemStatic && (item.Mutable || s.holdsCell(t)) {
		return pointer{allocation: term.Int(s.mutableStatic(path.String(), t)), offset: term.Zero, access: writable}.value(mir.RefTo(t, true))
	}
	return s.remember(path.String(), func() value { return s.evaluate(instance) })
}

// describe presents a value to a clause.
func (s scope) describe(v value) contract.Value {
	switch t := v.typ; {
	case t.Kind == mir.TypeBool:
		return contract.Bool{Term: s.bits(v)}
	case isF16(t):
		return contract.Opaque{What: "an `f16`"}
	case t.Kind == mir.TypeFloat:
		return contract.Float{Bits: s.bits(v), Format: s.format(t)}
	case isScalar(t):
		return contract.Int{Term: s.bits(v), Type: s.scalarType(t)}
	case isBuffer(t):
		return s.describePointer(v)
	case isPointer(t):
		return contract.Opaque{What: "a function or a trait object"}
	case s.disjointElement(t) != nil:
		return s.describeDisjoint(v)
	case s.unwrap(t) != nil:
		return s.describe(value{s.unwrap(t), v.columns})
	case t.Kind == mir.TypeArray:
		s.takeApart(s.length(t))
		elements := make([]contract.Value, s.length(t))
		for i := range elements {
			elements[i] = s.describe(v.element(i, len(elements), t.Elem))
		}
		return contract.Array{Elements: elements}
	}
	if payload := s.nichePayload(v.typ); payload != nil && isPointer(s.strip(payload).element) {
		return s.describeOptional(v, payload)
	}
	if _, isEnum := v.column(tagPath); isEnum {
		return contract.Opaque{What: "an enum"}
	}
	fields := map[string]contract.Value{}
	for i, m := range s.members("", v.typ) {
		fields[strings.TrimPrefix(m.name, ".")] = s.describe(v.field(fieldPath("", i), m.typ))
	}
	return contract.Struct{Fields: fields}
}

// describeOptional presents an Option of a reference or a NonNull as the pointer that it is stored as.
func (s scope) describeOptional(v value, payload *mir.Type) contract.Value {
	some := s.describe(v.field(fieldPath("Some", 0), payload))
	p, isPointer := some.(contract.Pointer)
	if !isPointer {
		return some
	}
	p.Null = term.Equal(s.part(v, tagPath), term.Zero)
	p.Length = term.If(p.Null, term.Zero, p.Length)
	return p
}

// describeDisjoint presents a DisjointSlice as a slice, with its row width if it has one.
func (s scope) describeDisjoint(v value) contract.Value {
	fields := map[string]contract.Value{}
	for i, m := range s.members("", v.typ) {
		fields[m.name] = s.describe(v.field(fieldPath("", i), m.typ))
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

func (s scope) describePointer(v value) contract.Value {
	p, element := s.pointer(v), v.typ.Elem
	allocation, ok := p.allocation.Small()
	if !ok || allocation <= 0 {
		return contract.Opaque{What: "a pointer that is not to one buffer"}
	}
	switch {
	case isUnsized(element):
		element = sliceElement(element)
	case v.typ.Kind == mir.TypeRef && element.Kind == mir.TypeArray:
		p.length, element = term.Int(s.length(element)), element.Elem
	case v.typ.Kind == mir.TypeRef:
		p.length = term.One
	}
	layout := s.describeLayout(element)
	for _, b := range s.Buffers {
		if p.length == nil && b.Allocation == allocation && b.Offset == p.offset && s.elements[b].String() == element.String() {
			p.length = b.Length
		}
	}
	if p.length == nil { // a pointer that the kernel has computed reaches to the end of its allocation
		p.length = term.Max(term.Zero, term.Div(term.Sub(s.Extent(p.allocation), p.offset), term.Int(layout.Size)))
	}
	null := s.IsNullBuffer(p.allocation, p.offset, func(b *ir.Buffer) bool { return b.AdmitsNull })
	return contract.Pointer{Allocation: allocation, Base: s.Base(p.allocation), Offset: p.offset, Length: p.length, Null: null, Element: layout}
}

func (s scope) describeLayout(t *mir.Type) contract.Layout {
	s.takeApart(1)
	size, _ := s.sizeOf(t)
	switch {
	case hasFormat(t):
		return contract.Layout{Shape: contract.FloatShape, Size: size, Format: s.format(t)}
	case t.Kind == mir.TypeFloat || isPointer(t):
		return contract.Layout{Size: size}
	case isScalar(t):
		return contract.Layout{Shape: contract.IntShape, Size: size, Type: s.scalarType(t)}
	case s.unwrap(t) != nil:
		return s.describeLayout(s.unwrap(t))
	case t.Kind == mir.TypeArray:
		element := s.describeLayout(t.Elem)
		return contract.Layout{Shape: contract.ArrayShape, Size: size, Element: &element, Count: s.length(t)}
	case s.layout(t).Kind == rustc.Enum:
		return contract.Layout{Size: size}
	}
	fields := map[string]contract.Field{}
	for _, field := range s.layout(t).Fields {
		if field.Type != nil {
			fields[field.Name] = contract.Field{Offset: int(field.Offset), Layout: s.describeLayout(field.Type)}
		}
	}
	return contract.Layout{Shape: contract.StructShape, Size: size, Fields: fields}
}
