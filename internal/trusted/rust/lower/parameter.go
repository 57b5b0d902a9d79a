package lower

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// maxParameterElements is the most elements of an array that is passed by value.
const maxParameterElements = 1024

// buffer is a pointer among the parameters and their fields.
type buffer struct {
	name    string
	element *mir.Type
	align   int
	// isRaw is set unless the type promises alignment, and admitsNull unless it rules out null.
	isRaw, admitsNull bool
	// isStatic marks what stands for a static in an [addressFlow].
	isStatic bool
	// These are set once all buffers are known, since some may share an allocation. See [lowering.place].
	allocation               int
	offset, length, position *term.Term
}

// bindParameters gives each parameter a value made of fresh inputs, and returns them by name.
func (l *lowering) bindParameters() map[string]value {
	body := l.frame.body
	names := make([]string, body.ArgCount+1)
	for local := 1; local <= body.ArgCount; local++ {
		if names[local] = l.frame.variable(local).name; l.entry.genericBody != nil {
			names[local] = l.sourceName(local)
		}
	}
	names = distinguished(names)
	for local := 1; local <= body.ArgCount; local++ {
		l.findBuffers(names[local], body.Locals[local].Type)
	}
	l.placeBuffers()
	values := map[string]value{}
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
	body, err := l.entry.genericBody.Body()
	if l.check(err); body.ArgCount < l.frame.body.ArgCount {
		l.unsupported("this form of generic kernel")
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
		l.unsupported("a parameter that is an array of more than %d elements", maxParameterElements)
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
		b.isRaw, b.admitsNull = t.Kind == mir.TypePtr, t.Kind == mir.TypePtr
		l.buffers = append(l.buffers, b)
	case isScalar(t) || isPointer(t):
	case l.disjointElement(t) != nil:
		l.buffers = append(l.buffers, l.newBuffer(name, mir.PtrTo(l.disjointElement(t), true)))
	case l.unwrap(t) != nil:
		if l.findBuffers(name, l.unwrap(t)); l.coreName(t) == "ptr::NonNull" && isBuffer(l.unwrap(t)) {
			l.buffers[len(l.buffers)-1].admitsNull = false
		}
	default:
		for _, m := range l.members(name, t) {
			l.findBuffers(m.name, m.typ)
		}
	}
}

func (l *lowering) newBuffer(name string, t *mir.Type) *buffer {
	b := &buffer{name: name, element: t.Elem, length: term.One}
	switch {
	case isUnsized(t.Elem):
		b.element = sliceElement(t.Elem)
	case t.Kind == mir.TypeRef && t.Elem.Kind == mir.TypeArray:
		b.element, b.length = t.Elem.Elem, term.Int(l.length(t.Elem))
		return b
	case t.Kind == mir.TypeRef:
		return b
	}
	size, _ := l.sizeOf(b.element)
	most := greatest(term.U64)
	if size > 0 {
		most = term.Div(greatest(term.I64), term.Int(size))
	}
	b.length = l.boundedInput(kernel.Input{Name: name + ".len()", Type: term.U64, Role: kernel.Length}, term.Zero, most)
	return b
}

func (l *lowering) bufferNamed(name string) *buffer {
	index := slices.IndexFunc(l.buffers, func(b *buffer) bool { return plainName(b.name) == plainName(name) })
	if index < 0 {
		return nil
	}
	return l.buffers[index]
}

func listed(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// parameter makes a value of a type out of fresh inputs.
func (l *lowering) parameter(name string, t *mir.Type) value {
	switch {
	case isBuffer(t):
		return l.bufferParameter(l.bufferNamed(name), t)
	case isPointer(t):
		return l.opaquePointer("the parameter `" + name + "`").value(t)
	case isScalar(t):
		return l.scalarParameter(name, t)
	case l.disjointElement(t) != nil:
		return l.disjointParameter(name, t)
	case l.unwrap(t) != nil:
		if l.coreName(t) == "mem::MaybeUninit" {
			l.assume("%s is initialised", name)
		}
		v := l.retype(l.parameter(name, l.unwrap(t)), t)
		if c, ok := v.column(""); ok && len(c.terms) == 1 && !l.validity(t, c.terms[0]).IsTrue() {
			l.given(l.validity(t, c.terms[0]), name+" is a valid "+t.String())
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
	bits := l.boundedInput(input, term.Const(input.Type.Min()), greatest(input.Type))
	if l.given(l.simplify(l.validity(t, bits)), name+" is a valid "+t.String()); t.Kind == mir.TypeBool || t.Kind == mir.TypeChar {
		l.assumeValid(name, t)
	}
	l.kernel.Parameters = append(l.kernel.Parameters, kernel.Parameter{Name: name, Type: input.Type, IsFloat: hasFormat(t), Value: bits, Primitive: t.String()})
	return value{t, []column{single("", kernel.Local{Type: input.Type}, bits)}}
}

func (l *lowering) enumParameter(name string, t *mir.Type, fields map[string][]value) value {
	result := value{typ: t}
	var discriminants options
	for _, variant := range l.variants(t) {
		result.columns = append(result.columns, record(t, plainName(variant.Name), fields[variant.Name]...).columns...)
		discriminants = append(discriminants, l.discriminant(variant))
	}
	if len(discriminants) == 0 {
		l.unsupported("a parameter of the type `%s`, which has no values,", t)
	}
	slices.SortFunc(discriminants, func(a, b *term.Term) int { return a.Value.Cmp(b.Value) })
	least, most := discriminants[0], discriminants[len(discriminants)-1]
	tag := l.boundedInput(kernel.Input{Name: "discriminant of " + name, Type: term.I64}, least, most)
	if term.Sub(most, least) != term.Int(len(discriminants)-1) {
		var cases []*term.Term
		for _, discriminant := range discriminants {
			cases = append(cases, term.Equal(tag, discriminant))
		}
		l.given(term.Any(cases...), name+" is a valid "+t.String())
	}
	l.kernel.Parameters = append(l.kernel.Parameters, kernel.Parameter{Name: "discriminant of " + name, Type: term.I64, Value: tag})
	for _, variant := range l.variants(t) {
		for i, p := range l.kernel.Parameters {
			if strings.HasPrefix(plainName(p.Name), plainName(name+"."+variant.Name+".")) {
				l.kernel.Parameters[i].Present = term.And(term.Equal(tag, l.discriminant(variant)), cmp.Or(p.Present, term.One))
			}
		}
	}
	l.inputOptions[tag] = discriminants
	l.assumeValid(name, t)
	return result.tagged(tag)
}

func (l *lowering) bufferParameter(b *buffer, t *mir.Type) value {
	size, _ := l.sizeOf(b.element)
	shown := kernel.Parameter{Name: b.name, Allocation: b.allocation, Offset: b.offset, Length: b.length, Stride: size, NonNull: !b.admitsNull}
	if parts := l.strip(b.element); isScalar(parts.element) && parts.count == 1 {
		shown.Type, shown.IsFloat = l.scalarType(b.element), hasFormat(parts.element)
	}
	l.kernel.Parameters = append(l.kernel.Parameters, shown)
	p := pointer{allocation: term.Int(b.allocation), offset: b.offset, access: writable}
	if isUnsized(t.Elem) {
		p.length = b.length
	}
	if t.Kind == mir.TypeRef && !t.Mutable {
		p.access = l.shared(p, t.Elem)
	}
	return p.value(t)
}
