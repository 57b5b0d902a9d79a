package memory

import (
	"regexp"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

func (mem *Model) Transmute(v values.Value, t *mir.Type) values.Value {
	from, to := mem.Strip(v.Type), mem.Strip(t)
	switch {
	case types.IsPointer(from.Element) && types.IsPointer(to.Element) && from.Count == 1 && to.Count == 1:
		return mem.transmutePointer(mem.Retype(v, t), from.Element, to.Element)
	case types.IsPointer(from.Element) && mem.Interchangeable(from.Element, to.Element) && from.Count == to.Count && mem.Crate.InSysroot(mem.Site.Span):
		return mem.Retype(v, t) // core turns only valid pointers into references
	case from.Count == to.Count && !types.IsScalar(to.Element) && (mem.Crate.SameType(mem.Ctx, from.Element, to.Element) || from.Element.String() == to.Element.String() && mem.Crate.InSysroot(mem.Site.Span)):
		mem.requireValidAs(v, from, to)
		return mem.Retype(v, t)
	case from.Count == to.Count && types.IsScalar(from.Element) && mem.Interchangeable(from.Element, to.Element):
		return mem.transmuteScalars(v, t)
	case types.IsPointer(from.Element) && t.Kind == mir.TypeInt && mem.InsideIsNull():
		return mem.Scalar(t, term.Not(mem.testNull(mem.PointerOf(v))))
	case types.IsPointer(from.Element) && t.Kind == mir.TypeInt:
		if mem.CoreCalls(alignOffset) != nil {
			mem.IgnoreTests(ir.AlignmentTest)
		}
		return mem.Scalar(t, mem.address(mem.PointerOf(v)))
	case v.Type.Kind == mir.TypeInt && types.IsPointer(to.Element) && to.Count == 1:
		return mem.transmutePointer(values.WithoutProvenance(mem.Unsigned(mem.ScalarType(v.Type), mem.Bits(v))).Value(t), mir.PtrTo(types.U8, false), to.Element)
	case mem.NichePayload(t) != nil && len(v.Columns) > 0 && (types.IsScalar(from.Element) || types.IsPointer(from.Element)):
		return mem.optionFromNiche(v, t)
	case mem.NichePayload(v.Type) != nil && (types.IsScalar(to.Element) || types.IsPointer(to.Element)) && to.Count == 1:
		return mem.nicheFromOption(v, t)
	}
	if from.MaybeUninit && !to.MaybeUninit {
		v = mem.Retype(v, types.ArrayOf(from.Element, from.Count))
	}
	return mem.transmuteBytes(v, t)
}

// alignOffset matches a function of core that is asked about a greater alignment, and tests the element's own on the way.
var alignOffset = regexp.MustCompile(`^align_offset$`)

// transmutePointer checks a pointer that has taken another type.
func (mem *Model) transmutePointer(v values.Value, from, to *mir.Type) values.Value {
	if _, fat := v.Column(values.LengthPath); fat != types.IsUnsized(to.Elem) {
		mem.Unsupported("transmuting `%s` to `%s`", from, to)
	}
	if mem.NoteCast(v, from, to); mem.Strip(v.Type).MaybeUninit {
		return v
	}
	p := mem.PointerOf(v)
	switch {
	case to.Kind == mir.TypeRef && from.String() != to.String() && from.Elem.Kind != mir.TypeStr:
		return mem.ByTarget(p, func(p values.Pointer) values.Value {
			return mem.Borrow(mem.Pointee(p, mir.PtrTo(to.Elem, true)), to.Mutable).Value(v.Type)
		})
	case from.Kind == mir.TypePtr && mem.Strip(v.Type).Leaf.Kind != mir.TypePtr:
		mem.Defined(term.Not(mem.IsNull(p)), "makes a null `"+v.Type.String()+"`")
	}
	return v
}

// transmuteScalars converts between numbers, or arrays of them, of one width.
func (mem *Model) transmuteScalars(v values.Value, t *mir.Type) values.Value {
	to := mem.Strip(t)
	if v = mem.Reinterpret(mem.Retype(v, t), to.Element); !to.MaybeUninit {
		mem.requireValidLeaves(v, to.Leaf)
	}
	return v
}

func (mem *Model) optionFromNiche(v values.Value, t *mir.Type) values.Value {
	var isNone *term.Term
	if types.IsPointer(mem.Strip(v.Type).Element) {
		isNone = mem.testNull(mem.PointerOf(v))
	} else {
		isNone = term.Equal(mem.Bits(v), term.Zero)
	}
	return mem.Either(isNone,
		func() values.Value { return mem.Variant(t, "None") },
		func() values.Value { return mem.Variant(t, "Some", mem.Transmute(v, mem.NichePayload(t))) })
}

func (mem *Model) nicheFromOption(v values.Value, t *mir.Type) values.Value {
	payload := mem.NichePayload(v.Type)
	size, _ := mem.SizeOf(payload)
	zeroType := types.Unsigned(8 * size)
	return mem.Either(term.Equal(mem.Part(v, values.TagPath), term.Zero),
		func() values.Value { return mem.Transmute(mem.Scalar(zeroType, term.Zero), t) },
		func() values.Value { return mem.Transmute(v.Field(values.FieldPath("Some", 0), payload), t) })
}
