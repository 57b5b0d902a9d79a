package memory

import (
	"cmp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// Each element of a MaybeUninit has a flag that says whether it is initialised. In a kernel that
// fills one field by field, each field of a struct or a tuple has one instead.

// flaggedPart is a part of a MaybeUninit whose elements have a flag each.
type flaggedPart struct {
	types.Stripped
	path string
	// nested is set if a field's own MaybeUninit holds it, so that it keeps its flags outside the outer one.
	nested bool
}

func (p flaggedPart) flags(flag *term.Term) values.Column {
	return values.Column{Path: p.path + values.InitPath, Kind: values.InitKind, Terms: slices.Repeat([]*term.Term{flag}, p.Count)}
}

// flagged lists the parts of a type inside a MaybeUninit.
func (mem *Model) flagged(t types.Stripped) []flaggedPart {
	fields, split := mem.flaggedFields(t.Element)
	if !split {
		return []flaggedPart{{Stripped: t}}
	}
	var parts []flaggedPart
	mem.TakeApart(len(fields))
	for i, field := range fields {
		inner := mem.Strip(field)
		for _, part := range mem.flagged(inner) {
			part.path, part.Count = values.FieldPath("", i)+part.path, mem.Product(t.Count, part.Count)
			part.nested = part.nested || inner.MaybeUninit
			parts = append(parts, part)
		}
	}
	return parts
}

// flaggedFields lists the types of the fields, if each has flags of its own.
func (mem *Model) flaggedFields(t *mir.Type) (fields []*mir.Type, split bool) {
	switch {
	case !mem.known.fillsByField:
		return nil, false
	case t.Kind == mir.TypeTuple:
		return t.Elems, true
	case t.Kind != mir.TypeNamed || types.CoreEnums[mem.CoreName(t)] != nil || mem.Layout(t).Kind != rustc.Struct:
		return nil, false
	}
	for _, field := range mem.Layout(t).Fields {
		fields = append(fields, mem.FieldType(t, field))
	}
	return fields, true
}

// hasFlagsByField precedes a step into a field of a MaybeUninit, which must otherwise be initialised.
func (mem *Model) hasFlagsByField(p Place) bool {
	if _, split := mem.flaggedFields(p.outer[len(p.outer)-1]); split {
		return true
	}
	flag := p.slot
	flag.Path += values.InitPath
	if c := mem.ReadColumns(flag); len(c) != 1 || c[0].Terms[0] != term.One {
		mem.found.fillsByField = true
		mem.Unsupported("a field of an enum or a closure in a MaybeUninit that may not be initialised")
	}
	return false
}

func (mem *Model) Uninitialised(t *mir.Type) values.Value {
	v := values.Value{Type: t}
	for _, part := range mem.flagged(mem.Strip(t)) {
		if part.Count > values.MaxElements {
			mem.Unsupported("a local array of more than %d elements", values.MaxElements)
		}
		v.Columns = append(v.Columns, part.flags(term.Zero))
	}
	return v
}

// withFlags marks as initialised what has no flags yet.
func (mem *Model) withFlags(v values.Value, t types.Stripped) values.Value {
	for _, part := range mem.flagged(t) {
		if _, ok := v.Column(part.path + values.InitPath); !ok {
			v.Columns = append(slices.Clip(v.Columns), part.flags(term.One))
		}
	}
	return v
}

// withoutFlags takes a value out of a MaybeUninit, and passes check each part that had flags.
func (mem *Model) withoutFlags(v values.Value, check func(part flaggedPart, flags []*term.Term)) values.Value {
	t := mem.Strip(v.Type)
	parts := []flaggedPart{{Stripped: t}}
	if t.MaybeUninit {
		parts = mem.flagged(t)
	}
	for _, part := range parts {
		if c, ok := v.Column(part.path + values.InitPath); ok && !part.nested {
			check(part, c.Terms)
			v = v.Without(c.Path)
		}
	}
	return v
}

// initialised drops the flags of a value that goes where there are none.
func (mem *Model) initialised(v values.Value) values.Value {
	return mem.withoutFlags(v, func(_ flaggedPart, flags []*term.Term) {
		if slices.ContainsFunc(flags, func(flag *term.Term) bool { return flag != term.One }) {
			mem.Unsupported("storing a value that may be uninitialised outside a local MaybeUninit")
		}
	})
}

// Retype moves a value into or out of MaybeUninit, or between types with the same columns.
func (mem *Model) Retype(v values.Value, t *mir.Type) values.Value {
	to := mem.Strip(t)
	if to.MaybeUninit {
		return mem.withFlags(values.Value{Type: t, Columns: v.Columns}, to)
	}
	var zeroes []values.Column
	plain := mem.withoutFlags(v, func(part flaggedPart, flags []*term.Term) {
		for _, flag := range flags {
			mem.Defined(cmp.Or(flag, term.Zero), "reads an uninitialised local")
		}
		if part.path == "" {
			part.Stripped = to
		}
		mem.requireValidLeaves(v.Field(part.path, nil), part.Leaf)
		if _, ok := v.Column(part.path); !ok && types.IsScalar(part.Element) {
			// No path has set the value, so the check above fails and these zeroes are never used.
			zeroes = append(zeroes, values.Column{Path: part.path, Kind: kernel.Local{Type: mem.ScalarType(part.Element)}, Terms: slices.Repeat([]*term.Term{term.Zero}, part.Count)})
		}
	})
	return values.Value{Type: t, Columns: append(slices.Clip(plain.Columns), zeroes...)}
}
