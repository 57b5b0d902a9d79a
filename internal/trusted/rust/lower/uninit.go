package lower

import (
	"cmp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// Each element of a MaybeUninit has a flag that says whether it is initialised. In a kernel that
// fills one field by field, each field of a struct or a tuple has one instead.

// flaggedPart is a part of a MaybeUninit whose elements have a flag each.
type flaggedPart struct {
	stripped
	path string
	// nested is set if a field's own MaybeUninit holds it, so that it keeps its flags outside the outer one.
	nested bool
}

func (p flaggedPart) flags(flag *term.Term) column {
	return column{p.path + initPath, initKind, slices.Repeat([]*term.Term{flag}, p.count)}
}

func maybeUninitOf(t *mir.Type) *mir.Type {
	return mir.Named(&mir.Path{Segments: []mir.Segment{{Name: "core"}, {Name: "mem"}, {Name: "MaybeUninit", Args: []*mir.Type{t}}}})
}

// flagged lists the parts of a type inside a MaybeUninit.
func (l *lowering) flagged(t stripped) []flaggedPart {
	fields, split := l.flaggedFields(t.element)
	if !split {
		return []flaggedPart{{stripped: t}}
	}
	var parts []flaggedPart
	l.takeApart(len(fields))
	for i, field := range fields {
		inner := l.strip(field)
		for _, part := range l.flagged(inner) {
			part.path, part.count = fieldPath("", i)+part.path, l.product(t.count, part.count)
			part.nested = part.nested || inner.maybeUninit
			parts = append(parts, part)
		}
	}
	return parts
}

// flaggedFields lists the types of the fields, if each has flags of its own.
func (l *lowering) flaggedFields(t *mir.Type) (fields []*mir.Type, split bool) {
	switch {
	case !l.known.fillsByField:
		return nil, false
	case t.Kind == mir.TypeTuple:
		return t.Elems, true
	case t.Kind != mir.TypeNamed || coreEnums[l.coreName(t)] != nil || l.layout(t).Kind != rustc.Struct:
		return nil, false
	}
	for _, field := range l.layout(t).Fields {
		fields = append(fields, l.fieldType(t, field))
	}
	return fields, true
}

// hasFlagsByField precedes a step into a field of a MaybeUninit, which must otherwise be initialised.
func (l *lowering) hasFlagsByField(p place) bool {
	if _, split := l.flaggedFields(p.outer[len(p.outer)-1]); split {
		return true
	}
	flag := p.slot
	flag.path += initPath
	if c := l.readColumns(flag); len(c) != 1 || c[0].terms[0] != term.One {
		l.found.fillsByField = true
		l.Unsupported("a field of an enum or a closure in a MaybeUninit that may not be initialised")
	}
	return false
}

func (l *lowering) uninitialised(t *mir.Type) value {
	v := value{typ: t}
	for _, part := range l.flagged(l.strip(t)) {
		if part.count > maxElements {
			l.Unsupported("a local array of more than %d elements", maxElements)
		}
		v.columns = append(v.columns, part.flags(term.Zero))
	}
	return v
}

// withFlags marks as initialised what has no flags yet.
func (l *lowering) withFlags(v value, t stripped) value {
	for _, part := range l.flagged(t) {
		if _, ok := v.column(part.path + initPath); !ok {
			v.columns = append(slices.Clip(v.columns), part.flags(term.One))
		}
	}
	return v
}

// withoutFlags takes a value out of a MaybeUninit, and passes check each part that had flags.
func (l *lowering) withoutFlags(v value, check func(part flaggedPart, flags []*term.Term)) value {
	t := l.strip(v.typ)
	parts := []flaggedPart{{stripped: t}}
	if t.maybeUninit {
		parts = l.flagged(t)
	}
	for _, part := range parts {
		if c, ok := v.column(part.path + initPath); ok && !part.nested {
			check(part, c.terms)
			v = v.without(c.path)
		}
	}
	return v
}

// initialised drops the flags of a value that goes where there are none.
func (l *lowering) initialised(v value) value {
	return l.withoutFlags(v, func(_ flaggedPart, flags []*term.Term) {
		if slices.ContainsFunc(flags, func(flag *term.Term) bool { return flag != term.One }) {
			l.Unsupported("storing a value that may be uninitialised outside a local MaybeUninit")
		}
	})
}

// retype moves a value into or out of MaybeUninit, or between types with the same columns.
func (l *lowering) retype(v value, t *mir.Type) value {
	to := l.strip(t)
	if to.maybeUninit {
		return l.withFlags(value{t, v.columns}, to)
	}
	var zeroes []column
	plain := l.withoutFlags(v, func(part flaggedPart, flags []*term.Term) {
		for _, flag := range flags {
			l.Defined(cmp.Or(flag, term.Zero), "reads an uninitialised local")
		}
		if part.path == "" {
			part.stripped = to
		}
		l.requireValidLeaves(v.field(part.path, nil), part.leaf)
		if _, ok := v.column(part.path); !ok && isScalar(part.element) {
			// No path has set the value, so the check above fails and these zeroes are never used.
			zeroes = append(zeroes, column{part.path, kernel.Local{Type: l.scalarType(part.element)}, slices.Repeat([]*term.Term{term.Zero}, part.count)})
		}
	})
	return value{t, append(slices.Clip(plain.columns), zeroes...)}
}
