package memory

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/mir"
)

// unionOf builds a union from the one field that is set.
func (mem *Model) unionOf(t *mir.Type, fields []values.Value) values.Value {
	layout := mem.Layout(t)
	if len(fields) != 1 {
		mem.Unsupported("this constant of the union `%s`", t)
	}
	if size, _ := mem.SizeOf(fields[0].Type); size != int(layout.Size) {
		mem.Unsupported("building the union `%s` from a field that does not fill it", t)
	}
	return values.Record(t, "", mem.transmuteBytes(fields[0], layout.Fields[0].Type))
}

// fieldOfUnion enters a field of a place, whose type is the field's already.
func (mem *Model) fieldOfUnion(p Place, union *mir.Type) Place {
	mem.Layout(union)
	p.outer = append(slices.Clip(p.outer), union)
	switch {
	case !p.inVariable():
		mem.noteCastTo(p.Start.Allocation, mem.Strip(p.Type).Element.String())
		return p
	case !p.inWords():
		mem.flatten(p.slot.Variable)
		mem.Unsupported("the union `%s` in a local `%s`, which is not just numbers without padding,", union, p.slot.Variable.Type)
	}
	return mem.fieldOfWords(p, 0)
}
