package lower

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/frames"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// namesOfLocals gives each parameter's local its name.
func (l *lowering) namesOfLocals() []string {
	body := l.Frame.Body
	names := make([]string, body.ArgCount+1)
	for local := 1; local <= body.ArgCount; local++ {
		if names[local] = l.Frame.Variable(local).Name; l.entry.GenericBody != nil {
			names[local] = l.sourceName(local)
		}
	}
	return distinguished(names)
}

// parameterNames also places the buffers among them.
func (l *lowering) parameterNames() []string {
	body, names := l.Frame.Body, l.namesOfLocals()
	for local := 1; local <= body.ArgCount; local++ {
		l.findBuffers(names[local], body.Locals[local].Type)
	}
	l.placeBuffers()
	return names
}

// bindParameters gives each parameter a value made of fresh inputs, and returns them by name.
func (l *lowering) bindParameters() map[string]values.Value {
	body, names, bound := l.Frame.Body, l.parameterNames(), map[string]values.Value{}
	for local := 1; local <= body.ArgCount; local++ {
		t := body.Locals[local].Type
		bound[names[local]] = l.parameter(names[local], t)
		l.StorePlace(l.VariablePlace(l.Frame.Variable(local), t), l.Protect(frames.Call{Frame: l.Frame, Scope: 0}, local, bound[names[local]]))
	}
	return bound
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
	if l.CheckFact(err); body.ArgCount < l.Frame.Body.ArgCount {
		l.Unsupported("this form of generic kernel")
	}
	return l.NewFrame(&rustc.Instance{Body: body, Crate: l.Crate}, nil).Variable(local).Name
}

func (l *lowering) findBuffers(name string, t *mir.Type) {
	switch {
	case types.IsBuffer(t):
		b := l.newBuffer(name, t)
		b.IsRaw, b.AdmitsNull = t.Kind == mir.TypePtr, t.Kind == mir.TypePtr
		l.Buffers = append(l.Buffers, b)
	case types.IsScalar(t) || types.IsPointer(t):
	case l.DisjointElement(t) != nil:
		l.Buffers = append(l.Buffers, l.newBuffer(name, mir.PtrTo(l.DisjointElement(t), true)))
	case l.Unwrap(t) != nil:
		if l.findBuffers(name, l.Unwrap(t)); l.CoreName(t) == "ptr::NonNull" && types.IsBuffer(l.Unwrap(t)) {
			l.Buffers[len(l.Buffers)-1].AdmitsNull = false
		}
	default:
		for _, m := range l.Members(name, t) {
			l.findBuffers(m.Name, m.Type)
		}
	}
}

func (l *lowering) newBuffer(name string, t *mir.Type) *ir.Buffer {
	b, element := &ir.Buffer{Name: name}, t.Elem
	switch {
	case types.IsUnsized(t.Elem):
		element = types.SliceElement(t.Elem)
	case t.Kind == mir.TypeRef && t.Elem.Kind == mir.TypeArray:
		element, b.Length = t.Elem.Elem, term.Int(l.Length(t.Elem))
	case t.Kind == mir.TypeRef:
		b.Length = term.One
	}
	if b.Stride, b.Align = l.SizeOf(element); b.Length == nil {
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
			l.KeepValid(b.Allocation, l.elements[b])
			l.NoteTable(b, l.elements[b])
		}
		l.Guard(b.Allocation, b.Offset, l.elements[b])
		l.NoteDeclared(allocation, l.Strip(l.elements[b]).Element.String())
	}
	for _, b := range l.Buffers {
		l.ListTests(b)
		if l.HoldsOnlyBools(term.Int(b.Allocation)) {
			l.AssumeValid("each element of "+b.Name, types.Bool)
		} else {
			l.AssumeValidElements(b.Allocation, b.Offset, b.Length, l.elements[b], b.Name)
		}
	}
}

// parameter makes a value of a type out of fresh inputs.
func (l *lowering) parameter(name string, t *mir.Type) values.Value {
	switch {
	case types.IsBuffer(t):
		return l.bufferParameter(l.BufferNamed(name), t)
	case types.IsPointer(t):
		return l.OpaquePointer("the parameter `" + name + "`").Value(t)
	case types.IsScalar(t):
		return l.scalarParameter(name, t)
	case l.DisjointElement(t) != nil:
		return l.disjointParameter(name, t)
	case l.Unwrap(t) != nil:
		if l.CoreName(t) == "mem::MaybeUninit" {
			l.Assume("%s is initialised", name)
		}
		v := l.Retype(l.parameter(name, l.Unwrap(t)), t)
		if c, ok := v.Column(""); ok && len(c.Terms) == 1 && !l.Validity(t, c.Terms[0]).IsTrue() {
			l.Given(l.Validity(t, c.Terms[0]), name+" is a valid "+t.String())
			l.AssumeValid(name, t)
		}
		return v
	}
	fields := map[string][]values.Value{}
	for _, m := range l.Members(name, t) {
		fields[m.Variant] = append(fields[m.Variant], l.parameter(m.Name, m.Type))
	}
	switch {
	case t.Kind == mir.TypeArray:
		return values.Array(t, fields[""])
	case t.Kind == mir.TypeTuple || l.Layout(t).Kind != rustc.Enum:
		return values.Record(t, "", fields[""]...)
	default:
		return l.enumParameter(name, t, fields)
	}
}

func (l *lowering) scalarParameter(name string, t *mir.Type) values.Value {
	input := kernel.Input{Name: name, Type: l.ScalarType(t)}
	if types.HasFormat(t) {
		input.Role = kernel.FloatBits
	}
	bits := l.BoundedInput(input, term.Const(input.Type.Min()), term.Greatest(input.Type))
	if l.Given(l.Simplify(l.Validity(t, bits)), name+" is a valid "+t.String()); t.Kind == mir.TypeBool || t.Kind == mir.TypeChar {
		l.AssumeValid(name, t)
	}
	l.Kernel.Parameters = append(l.Kernel.Parameters, kernel.Parameter{Name: name, Type: input.Type, IsFloat: types.HasFormat(t), Value: bits, Primitive: t.String()})
	return values.Value{Type: t, Columns: []values.Column{values.Single("", kernel.Local{Type: input.Type}, bits)}}
}

func (l *lowering) enumParameter(name string, t *mir.Type, fields map[string][]values.Value) values.Value {
	result := values.Value{Type: t}
	var discriminants ir.Options
	for _, variant := range l.Variants(t) {
		result.Columns = append(result.Columns, values.Record(t, paths.Plain(variant.Name), fields[variant.Name]...).Columns...)
		discriminants = append(discriminants, l.Discriminant(variant))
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
	for _, variant := range l.Variants(t) {
		for i, p := range l.Kernel.Parameters {
			if strings.HasPrefix(paths.Plain(p.Name), paths.Plain(name+"."+variant.Name+".")) {
				l.Kernel.Parameters[i].Present = term.And(term.Equal(tag, l.Discriminant(variant)), cmp.Or(p.Present, term.One))
			}
		}
	}
	l.InputOptions[tag] = discriminants
	l.AssumeValid(name, t)
	return result.Tagged(tag)
}

func (l *lowering) bufferParameter(b *ir.Buffer, t *mir.Type) values.Value {
	shown := kernel.Parameter{Name: b.Name, Allocation: b.Allocation, Offset: b.Offset, Length: b.Length, Stride: b.Stride, NonNull: !b.AdmitsNull}
	if parts := l.Strip(l.elements[b]); types.IsScalar(parts.Element) && parts.Count == 1 {
		shown.Type, shown.IsFloat = l.ScalarType(l.elements[b]), types.HasFormat(parts.Element)
	}
	l.Kernel.Parameters = append(l.Kernel.Parameters, shown)
	p := values.Pointer{Allocation: term.Int(b.Allocation), Offset: b.Offset, Access: values.Writable}
	if types.IsUnsized(t.Elem) {
		p.Length = b.Length
	}
	if t.Kind == mir.TypeRef && !t.Mutable {
		p.Access = l.SharedAccess(p, t.Elem)
	}
	return p.Value(t)
}

// rowWidth is what contracts call the number that some index spaces keep in a DisjointSlice.
const rowWidth = "row_width"

// disjointParameter makes a DisjointSlice whose length is that of its buffer.
func (l *lowering) disjointParameter(name string, t *mir.Type) values.Value {
	var fields []values.Value
	b := l.BufferNamed(name)
	for _, m := range l.Members(name, t) {
		switch m.Name {
		case name + ".ptr":
			fields = append(fields, l.bufferParameter(b, m.Type))
		case name + ".len":
			fields = append(fields, l.Scalar(types.Usize, b.Length))
		case name + ".space":
			fields = append(fields, l.parameter(name+"."+rowWidth, m.Type))
		default:
			fields = append(fields, l.parameter(m.Name, m.Type))
		}
	}
	return values.Record(t, "", fields...)
}
