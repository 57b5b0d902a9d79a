package lower

import (
	"context"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/memory"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/mir"
)

// Bind makes a kernel's arguments in b, for a front end that reads its compiled code.
func (e Entry) Bind(ctx context.Context, b *ir.Builder, clauses *contract.Contract) ir.Signature {
	e.Contract = clauses
	l := newLowering(ctx, e, memory.Traits{}, b)
	admit := b.Admit
	b.Admit = func(instruction kernel.Instruction) bool { return l.Evaluation == nil || admit(instruction) }
	isCore, err := l.Crate.IsCore(ctx)
	l.CheckFact(err)
	l.CoreIsReal, l.Frame = isCore, l.NewFrame(l.entryInstance(), nil)
	names, bound := l.parameterNames(), map[string]values.Value{}
	var signature ir.Signature
	for local := 1; local < len(names); local++ {
		v := l.parameter(names[local], l.Frame.Body.Locals[local].Type)
		bound[names[local]] = v
		if size, _ := l.SizeOf(v.Type); size > 0 {
			signature.Arguments = append(signature.Arguments, ir.Argument{Size: size, Fields: l.passedFields(names[local], v, 0)})
		}
	}
	signature.Scope = l.scopeOf(bound)
	return signature
}

// passedFields lists the numbers and pointers of a parameter, at an offset.
func (l *lowering) passedFields(name string, v values.Value, offset int) (fields []ir.Field) {
	const word = 8
	switch t := v.Type; {
	case types.IsScalar(t):
		return []ir.Field{{Offset: offset, Size: l.ScalarType(t).Size(), Number: l.Bits(v)}}
	case types.IsBuffer(t):
		fields = []ir.Field{{Offset: offset, Size: word, Buffer: l.BufferNamed(name)}}
		if types.IsUnsized(t.Elem) {
			fields = append(fields, ir.Field{Offset: offset + word, Size: word, Number: l.BufferNamed(name).Length})
		}
	case types.IsPointer(t) || l.DisjointElement(t) != nil:
		l.Unsupported("a parameter with a `%s`, in emitted code,", t)
	case l.Unwrap(t) != nil:
		return l.passedFields(name, values.Value{Type: l.Unwrap(t), Columns: v.Columns}, offset)
	case t.Kind == mir.TypeArray:
		stride, _ := l.SizeOf(t.Elem)
		for i, m := range l.Members(name, t) {
			fields = append(fields, l.passedFields(m.Name, v.Element(i, l.Length(t), m.Type), offset+i*stride)...)
		}
	case l.Layout(t).Kind == rustc.Enum:
		return l.passedEnum(name, v, offset)
	default:
		for i, m := range l.Members(name, t) {
			fields = append(fields, l.passedFields(m.Name, v.Field(values.FieldPath("", i), m.Type), offset+int(l.Layout(t).Fields[i].Offset))...)
		}
	}
	return fields
}

// passedEnum takes an Option of a pointer, or an enum without fields.
func (l *lowering) passedEnum(name string, v values.Value, offset int) []ir.Field {
	members, layout, tag := l.Members(name, v.Type), l.Layout(v.Type), l.Part(v, values.TagPath)
	if payload := l.NichePayload(v.Type); payload != nil && types.IsPointer(l.Strip(payload).Element) {
		fields := l.passedFields(members[0].Name, v.Field(values.FieldPath("Some", 0), payload), offset)
		fields[0].Present = tag
		return fields
	}
	if len(members) > 0 || layout.Tag == nil {
		l.Unsupported("a parameter with the enum `%s`, in emitted code,", v.Type)
	}
	return []ir.Field{{Offset: offset + int(layout.Tag.Offset), Size: types.TagType(layout).Size(), Number: tag}}
}
