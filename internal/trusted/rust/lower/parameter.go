package lower

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// maxParameterElements is the most elements of an array that is passed by value.
const maxParameterElements = 1024

// parameterNames gives each parameter's local its name, and places the buffers among them.
func (l *lowering) parameterNames() []string {
	body := l.frame.body
	names := make([]string, body.ArgCount+1)
	for local := 1; local <= body.ArgCount; local++ {
		if names[local] = l.frame.variable(local).name; l.entry.GenericBody != nil {
			names[local] = l.sourceName(local)
		}
	}
	names = distinguished(names)
	for local := 1; local <= body.ArgCount; local++ {
		l.findBuffers(names[local], body.Locals[local].Type)
	}
	l.placeBuffers()
	return names
}

// bindParameters gives each parameter a value made of fresh inputs, and returns them by name.
func (l *lowering) bindParameters() map[string]value {
	body, names, values := l.frame.body, l.parameterNames(), map[string]value{}
	for local := 1; local <= body.ArgCount; local++ {
		t := body.Locals[local].Type
		values[names[local]] = l.parameter(names[local], t)
		l.store(l.variablePlace(l.frame.variable(local), t), l.protect(call{l.frame, 0}, local, values[names[local]]))
	}
	return values
}

// distinguished numbers the parameters that share a name, as those from different macros can.
func distinguished(names []string) []string {
	unique := slices.Clone(names)
	for i, name := range names {
		if slices.Contains(names[:i], name) || slices.Contains(names[i+1:], name) {
			unique[i] = fmt.Sprint(name, "#", i)
		}
	}
	return unique
}

// sourceName names a parameter of a generic kernel of cuda-oxide, whose entry has made-up names.
func (l *lowering) sourceName(local int) string {
	body, err := l.entry.GenericBody.Body()
	if l.check(err); body.ArgCount < l.frame.body.ArgCount {
		l.Unsupported("this form of generic kernel")
	}
	return l.newFrame(&rustc.Instance{Body: body, Crate: l.crate}, nil).variable(local).name
}

// member is a part of a value that is passed by value.
type member struct {
	name    string
	variant string
	typ     *mir.Type
}

// members lists the elements of an array, or the fields of a tuple, a struct or every variant of an enum.
func (l *lowering) members(name string, t *mir.Type) []member {
	l.takeApart(1)
	var all []member
	switch {
	case t.Kind == mir.TypeArray && l.strip(t).count > maxParameterElements:
		l.Unsupported("a parameter that is an array of more than %d elements", maxParameterElements)
	case t.Kind == mir.TypeArray:
		l.takeApart(l.length(t))
		for i := range l.length(t) {
			all = append(all, member{name: fmt.Sprintf("%s[%d]", name, i), typ: t.Elem})
		}
	case t.Kind == mir.TypeTuple:
		for i, element := range t.Elems {
			all = append(all, member{name: fmt.Sprint(name, ".", i), typ: element})
		}
	case l.disjointElement(t) != nil:
		fields, err := l.crate.DisjointFields(l.ctx, t)
		l.check(err)
		for _, field := range fields {
			all = append(all, member{name: name + "." + field.Name, typ: field.Type})
		}
	default:
		layout := l.layout(t)
		for _, field := range layout.Fields {
			all = append(all, member{name: name + "." + field.Name, typ: l.fieldType(t, field)})
		}
		for _, variant := range layout.Variants {
			for _, field := range variant.Fields {
				all = append(all, member{name + "." + variant.Name + "." + field.Name, variant.Name, l.fieldType(t, field)})
			}
		}
	}
	return all
}

func isBuffer(t *mir.Type) bool {
	return (t.Kind == mir.TypeRef || t.Kind == mir.TypePtr) && t.Elem.Kind != mir.TypeDyn
}

func (l *lowering) findBuffers(name string, t *mir.Type) {
	switch {
	case isBuffer(t):
		b := l.newBuffer(name, t)
		b.IsRaw, b.AdmitsNull = t.Kind == mir.TypePtr, t.Kind == mir.TypePtr
		l.Buffers = append(l.Buffers, b)
	case isScalar(t) || isPointer(t):
	case l.disjointElement(t) != nil:
		l.Buffers = append(l.Buffers, l.newBuffer(name, mir.PtrTo(l.disjointElement(t), true)))
	case l.unwrap(t) != nil:
		if l.findBuffers(name, l.unwrap(t)); l.coreName(t) == "ptr::NonNull" && isBuffer(l.unwrap(t)) {
			l.Buffers[len(l.Buffers)-1].AdmitsNull = false
		}
	default:
		for _, m := range l.members(name, t) {
			l.findBuffers(m.name, m.typ)
		}
	}
}

func (l *lowering) newBuffer(name string, t *mir.Type) *ir.Buffer {
	b, element := &ir.Buffer{Name: name}, t.Elem
	switch {
	case isUnsized(t.Elem):
		element = sliceElement(t.Elem)
	case t.Kind == mir.TypeRef && t.Elem.Kind == mir.TypeArray:
		element, b.Length = t.Elem.Elem, term.Int(l.length(t.Elem))
	case t.Kind == mir.TypeRef:
		b.Length = term.One
	}
	if b.Stride, b.Align = l.sizeOf(element); b.Length == nil {
		b.Length = l.NewLength(name, b.Stride)
	}
	l.elements[b] = element
	return b
}

func (l *lowering) placeBuffers() {
	l.PlaceBuffers(l.entry.Contract.MayAlias)
	for _, b := range l.Buffers {
		allocation := term.Int(b.Allocation)
		if len(l.BuffersIn(ir.Options{allocation})) == 1 {
			l.keepValid(b.Allocation, l.elements[b])
		}
		l.noteDeclared(allocation, l.strip(l.elements[b]).element.String())
	}
	for _, b := range l.Buffers {
		l.ListTests(b)
		if l.holdsOnlyBools(term.Int(b.Allocation)) {
			l.assumeValid("each element of "+b.Name, boolType)
		} else {
			l.assumeValidElements(b.Allocation, b.Offset, b.Length, l.elements[b], b.Name)
		}
	}
}

// parameter makes a value of a type out of fresh inputs.
func (l *lowering) parameter(name string, t *mir.Type) value {
	switch {
	case isBuffer(t):
		return l.bufferParameter(l.BufferNamed(name), t)
	case isPointer(t):
		return l.opaquePointer("the parameter `" + name + "`").value(t)
	case isScalar(t):
		return l.scalarParameter(name, t)
	case l.disjointElement(t) != nil:
		return l.disjointParameter(name, t)
	case l.unwrap(t) != nil:
		if l.coreName(t) == "mem::MaybeUninit" {
			l.Assume("%s is initialised", name)
		}
		v := l.retype(l.parameter(name, l.unwrap(t)), t)
		if c, ok := v.column(""); ok && len(c.terms) == 1 && !l.validity(t, c.terms[0]).IsTrue() {
			l.Given(l.validity(t, c.terms[0]), name+" is a valid "+t.String())
			l.assumeValid(name, t)
		}
		return v
	}
	fields := map[string][]value{}
	for _, m := range l.members(name, t) {
		fields[m.variant] = append(fields[m.variant], l.parameter(m.name, m.typ))
	}
	switch {
	case t.Kind == mir.TypeArray:
		return array(t, fields[""])
	case t.Kind == mir.TypeTuple || l.layout(t).Kind != rustc.Enum:
		return record(t, "", fields[""]...)
	default:
		return l.enumParameter(name, t, fields)
	}
}

func (l *lowering) scalarParameter(name string, t *mir.Type) value {
	input := kernel.Input{Name: name, Type: l.scalarType(t)}
	if hasFormat(t) {
		input.Role = kernel.FloatBits
	}
	bits := l.BoundedInput(input, term.Const(input.Type.Min()), term.Greatest(input.Type))
	if l.Given(l.Simplify(l.validity(t, bits)), name+" is a valid "+t.String()); t.Kind == mir.TypeBool || t.Kind == mir.TypeChar {
		l.assumeValid(name, t)
	}
	l.Kernel.Parameters = append(l.Kernel.Parameters, kernel.Parameter{Name: name, Type: input.Type, IsFloat: hasFormat(t), Value: bits, Primitive: t.String()})
	return value{t, []column{single("", kernel.Local{Type: input.Type}, bits)}}
}

func (l *lowering) enumParameter(name string, t *mir.Type, fields map[string][]value) value {
	result := value{typ: t}
	var discriminants ir.Options
	for _, variant := range l.variants(t) {
		result.columns = append(result.columns, record(t, paths.Plain(variant.Name), fields[variant.Name]...).columns...)
		discriminants = append(discriminants, l.discriminant(variant))
	}
	if len(discriminants) == 0 {
		l.Unsupported("a parameter of the type `%s`, which has no values,", t)
	}
	slices.SortFunc(discriminants, func(a, b *term.Term) int { return a.Value.Cmp(b.Value) })
	least, most := discriminants[0], discriminants[len(discriminants)-1]
	tag := l.BoundedInput(kernel.Input{Name: "discriminant of " + name, Type: term.I64}, least, most)
	if term.Sub(most, least) != term.Int(len(discriminants)-1) {
		var cases []*term.Term
		for _, discriminant := range discriminants {
			cases = append(cases, term.Equal(tag, discriminant))
		}
		l.Given(term.Any(cases...), name+" is a valid "+t.String())
	}
	l.Kernel.Parameters = append(l.Kernel.Parameters, kernel.Parameter{Name: "discriminant of " + name, Type: term.I64, Value: tag})
	for _, variant := range l.variants(t) {
		for i, p := range l.Kernel.Parameters {
			if strings.HasPrefix(paths.Plain(p.Name), paths.Plain(name+"."+variant.Name+".")) {
				l.Kernel.Parameters[i].Present = term.And(term.Equal(tag, l.discriminant(variant)), cmp.Or(p.Present, term.One))
			}
		}
	}
	l.InputOptions[tag] = discriminants
	l.assumeValid(name, t)
	return result.tagged(tag)
}

func (l *lowering) bufferParameter(b *ir.Buffer, t *mir.Type) value {
	shown := kernel.Parameter{Name: b.Name, Allocation: b.Allocation, Offset: b.Offset, Length: b.Length, Stride: b.Stride, NonNull: !b.AdmitsNull}
	if parts := l.strip(l.elements[b]); isScalar(parts.element) && parts.count == 1 {
		shown.Type, shown.IsFloat = l.scalarType(l.elements[b]), hasFormat(parts.element)
	}
	l.Kernel.Parameters = append(l.Kernel.Parameters, shown)
	p := pointer{allocation: term.Int(b.Allocation), offset: b.Offset, access: writable}
	if isUnsized(t.Elem) {
		p.length = b.Length
	}
	if t.Kind == mir.TypeRef && !t.Mutable {
		p.access = l.shared(p, t.Elem)
	}
	return p.value(t)
}
