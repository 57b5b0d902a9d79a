package lower

import (
	"context"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

// Bind makes a kernel's arguments in b, for a front end that reads its compiled code.
func (e Entry) Bind(ctx context.Context, b *ir.Builder, clauses *contract.Contract) ir.Signature {
	e.Contract = clauses
	l := newLowering(ctx, e, traits{}, b)
	b.Admit = func(instruction kernel.Instruction) bool { return l.evaluation == nil || l.admit(instruction) }
	isCore, err := l.crate.IsCore(ctx)
	l.check(err)
	l.coreIsReal, l.frame = isCore, l.newFrame(l.entryInstance(), nil)
	names, values := l.parameterNames(), map[string]value{}
	var signature ir.Signature
	for local := 1; local < len(names); local++ {
		v := l.parameter(names[local], l.frame.body.Locals[local].Type)
		values[names[local]] = v
		if size, _ := l.sizeOf(v.typ); size > 0 {
			signature.Arguments = append(signature.Arguments, ir.Argument{Size: size, Fields: l.passedFields(names[local], v, 0)})
		}
	}
	signature.Scope = l.scopeOf(values)
	return signature
}

// passedFields lists the numbers and pointers of a parameter, at an offset.
func (l *lowering) passedFields(name string, v value, offset int) (fields []ir.Field) {
	const word = 8
	switch t := v.typ; {
	case isScalar(t):
		return []ir.Field{{Offset: offset, Size: l.scalarType(t).Size(), Number: l.bits(v)}}
	case isBuffer(t):
		fields = []ir.Field{{Offset: offset, Size: word, Buffer: l.BufferNamed(name)}}
		if isUnsized(t.Elem) {
			fields = append(fields, ir.Field{Offset: offset + word, Size: word, Number: l.BufferNamed(name).Length})
		}
	case isPointer(t) || l.disjointElement(t) != nil:
		l.Unsupported("a parameter with a `%s`, in emitted code,", t)
	case l.unwrap(t) != nil:
		return l.passedFields(name, value{l.unwrap(t), v.columns}, offset)
	case t.Kind == mir.TypeArray:
		stride, _ := l.sizeOf(t.Elem)
		for i, m := range l.members(name, t) {
			fields = append(fields, l.passedFields(m.name, v.element(i, l.length(t), m.typ), offset+i*stride)...)
		}
	case l.layout(t).Kind == rustc.Enum:
		return l.passedEnum(name, v, offset)
	default:
		for i, m := range l.members(name, t) {
			fields = append(fields, l.passedFields(m.name, v.field(fieldPath("", i), m.typ), offset+int(l.layout(t).Fields[i].Offset))...)
		}
	}
	return fields
}

// passedEnum takes an Option of a pointer, or an enum without fields.
func (l *lowering) passedEnum(name string, v value, offset int) []ir.Field {
	members, layout, tag := l.members(name, v.typ), l.layout(v.typ), l.part(v, tagPath)
	if payload := l.nichePayload(v.typ); payload != nil && isPointer(l.strip(payload).element) {
		fields := l.passedFields(members[0].name, v.field(fieldPath("Some", 0), payload), offset)
		fields[0].Present = tag
		return fields
	}
	if len(members) > 0 || layout.Tag == nil {
		l.Unsupported("a parameter with the enum `%s`, in emitted code,", v.typ)
	}
	return []ir.Field{{Offset: offset + int(layout.Tag.Offset), Size: tagType(layout).Size(), Number: tag}}
}
