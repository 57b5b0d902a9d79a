package lower

import (
	"errors"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

// A union of numbers in which every byte has a value is a struct of one field that fills it. Its
// fields are views of those bytes.

// isUnion tells a union from a struct, which MIR prints alike.
func (l *lowering) isUnion(t *mir.Type) bool {
	if t.Kind != mir.TypeNamed {
		return false
	}
	isUnion, err := l.crate.IsUnion(l.ctx, t)
	if _, unknown := errors.AsType[*rustc.UnknownError](err); unknown && l.crate.Gaps().Unions {
		l.Assume("`%s` is not a union", t.Name())
		return false
	}
	if l.check(err); !isUnion {
		return false
	}
	layout, err := l.crate.Layout(l.ctx, t) // the name may be that of a struct too
	l.check(err)
	return layout.Kind == rustc.Union
}

func (l *lowering) unionLayout(t *mir.Type, layout *rustc.Layout) *rustc.Layout {
	for _, field := range layout.Fields {
		if field.Offset != 0 || l.wordSize(l.fieldType(t, field)) == 0 || l.holdsCell(field.Type) {
			l.Unsupported("the union `%s`, whose field `%s` is not just numbers without padding,", t, field.Name)
		}
	}
	widest := slices.IndexFunc(layout.Fields, func(field rustc.Field) bool {
		size, _ := l.sizeOf(field.Type)
		return size == int(layout.Size)
	})
	if widest < 0 {
		l.Unsupported("the union `%s`, which no field fills,", t)
	}
	return &rustc.Layout{Size: layout.Size, Align: layout.Align, Fields: layout.Fields[widest : widest+1]}
}

// unionOf builds a union from the one field that is set.
func (l *lowering) unionOf(t *mir.Type, fields []value) value {
	layout := l.layout(t)
	if len(fields) != 1 {
		l.Unsupported("this constant of the union `%s`", t)
	}
	if size, _ := l.sizeOf(fields[0].typ); size != int(layout.Size) {
		l.Unsupported("building the union `%s` from a field that does not fill it", t)
	}
	return record(t, "", l.transmuteBytes(fields[0], layout.Fields[0].Type))
}

// fieldOfUnion enters a field of a place, whose type is the field's already.
func (l *lowering) fieldOfUnion(p place, union *mir.Type) place {
	l.layout(union)
	p.outer = append(slices.Clip(p.outer), union)
	switch {
	case !p.inVariable():
		l.noteCastTo(p.start.allocation, l.strip(p.typ).element.String())
		return p
	case !p.inWords():
		l.flatten(p.slot.variable)
		l.Unsupported("the union `%s` in a local `%s`, which is not just numbers without padding,", union, p.slot.variable.typ)
	}
	return l.fieldOfWords(p, 0)
}
