package memory

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// Place is a MIR place with one target: a slot of a variable, or bytes of memory.
type Place struct {
	Type *mir.Type
	// variant is set between a downcast and the field after it.
	variant string
	access  *term.Term
	// length is set if the type is unsized.
	length *term.Term

	// slot and declared describe a place in a variable. Otherwise slot.variable is nil. A pointer may
	// see the slot at another type than it is declared with.
	slot     values.Slot
	declared types.Stripped
	// outer lists the structs in a variable that it is a field of.
	outer []*mir.Type

	// Start is the pointer that the place comes from, if any. In memory, startAlign is what its type asks of it.
	Start      values.Pointer
	startAlign int
	// offset is the place's own, and align what follows for it from startAlign.
	offset *term.Term
	Align  int
	// raw is set if no reference vouches for the place.
	raw bool
}

func (p Place) inVariable() bool { return p.slot.Variable != nil }

func (p Place) inWords() bool { return p.inVariable() && p.slot.Variable.Word != 0 }

// At lowers work on a MIR place.
func (mem *Model) At(source mir.Place, work func(Place) values.Value) values.Value {
	t := mem.Frame.Body.Locals[source.Local].Type
	return mem.project(mem.VariablePlace(mem.Frame.Variable(source.Local), t), source.Projections, work)
}

func (mem *Model) VariablePlace(v *values.Variable, t *mir.Type) Place {
	v.Type = t
	if v.Word = mem.WordOf(v); v.Word != 0 {
		return mem.flatPlace(v)
	}
	parts := mem.Strip(t)
	whole := v.Whole()
	whole.Width, whole.Count, whole.MaybeUninit = parts.Count, parts.Count, parts.MaybeUninit
	return Place{Type: t, access: values.Writable, slot: whole, declared: parts}
}

func (mem *Model) project(p Place, steps []mir.Projection, work func(Place) values.Value) values.Value {
	for i, step := range steps {
		switch step.Kind {
		case mir.Deref:
			if p.Type.Kind != mir.TypeRef && p.Type.Kind != mir.TypePtr {
				mem.Unsupported("dereferencing a `%s`", p.Type)
			}
			return mem.ByTarget(mem.PointerOf(mem.LoadPlace(p)), func(to values.Pointer) values.Value {
				return mem.project(mem.Pointee(to, p.Type), steps[i+1:], work)
			})
		case mir.Field:
			p = mem.field(p, step)
		case mir.Downcast:
			p.variant = step.Variant
		case mir.Retype:
			p.Type = step.Type
		default:
			p = mem.index(p, step)
		}
	}
	return work(p)
}

// Pointee is the place behind a pointer that has one target. t is the pointer's type.
func (mem *Model) Pointee(to values.Pointer, t *mir.Type) Place {
	p := mem.unalignedPointee(to, t)
	mem.requireAlignedWords(p)
	return p
}

func (mem *Model) unalignedPointee(to values.Pointer, t *mir.Type) Place {
	p := Place{Type: t.Elem, access: to.Access, length: to.Length, Start: to, raw: t.Kind == mir.TypePtr}
	if found, ok := mem.TargetOf(to.Allocation); ok {
		p.slot.Region, p.slot.Count = mem.regionOf(found, t.Elem, !p.raw)
		p.slot.Row, p.slot.Position = found.Split(to.Offset)
		p.declared = found.Stripped
		return p
	}
	_, p.Align = mem.SizeOf(t.Elem)
	p.startAlign, p.offset = p.Align, to.Offset
	return p
}

func (mem *Model) field(p Place, step mir.Projection) Place {
	parent, variant := p.Type, p.variant
	p.Type, p.variant = step.Type, ""
	if mem.IsCell(step.Type) {
		p.access = mem.replaceAccess(p.access, values.CellsOnly, values.Writable)
	}
	if !types.IsUnsized(step.Type) {
		p.length = nil
	}
	switch {
	case mem.CoreName(parent) == "mem::MaybeUninit" && step.Field == 0:
		mem.Unsupported("the `uninit` field of a MaybeUninit")
	case mem.Unwrap(parent) != nil:
		return p
	case variant == "" && mem.IsUnion(parent):
		return mem.fieldOfUnion(p, parent)
	case p.inVariable():
		if p.outer = append(slices.Clip(p.outer), parent); p.inWords() {
			return mem.fieldOfWords(p, int(mem.Layout(parent).Fields[step.Field].Offset))
		}
		return mem.fieldOfSlot(p, values.FieldPath(paths.Plain(variant), step.Field))
	}
	layout := mem.Layout(parent)
	fields := layout.Fields
	if variant != "" {
		fields = mem.VariantNamed(parent, layout.Variants, variant).Fields
		p.Start.Tag = mem.Aliases.EnterVariant(p.Start.Tagged())
	}
	if step.Field >= len(fields) {
		mem.Unsupported("field %d of `%s` in memory", step.Field, parent)
	}
	return p.Advance(int(fields[step.Field].Offset), term.One)
}

// fieldOfSlot enters a field of a place, whose type is the field's already.
func (mem *Model) fieldOfSlot(p Place, path string) Place {
	outer, parts := p.slot, mem.Strip(p.Type)
	if outer.MaybeUninit && mem.hasFlagsByField(p) {
		parts.MaybeUninit = true
	}
	mem.checkRawSlot(p)
	mem.Defined(term.Within(term.Zero, outer.Position, term.Int(outer.Width)), "reaches outside a local array")
	width := parts.Count
	if p.length != nil {
		length, ok := p.length.Small()
		if !ok {
			mem.Unsupported("a struct whose last field has a length that is not known")
		}
		width *= length
	}
	inner := values.Region{Variable: outer.Variable, Path: outer.Path + path, Rows: outer.Rows * outer.Width, Width: width, MaybeUninit: parts.MaybeUninit}
	p.slot, p.declared = values.Slot{Region: inner, Row: outer.Index(), Position: term.Zero, Count: parts.Count}, parts
	if inner.Rows == 1 {
		p.slot.Row = term.Zero
	}
	return p
}

// Advance moves a place in memory by count strides.
func (p Place) Advance(stride int, count *term.Term) Place {
	p.offset = term.Add(p.offset, term.Mul(term.Int(stride), count))
	if known, ok := count.Small(); ok {
		stride *= known
	}
	if stride != 0 {
		p.Align = min(p.Align, stride&-stride)
	}
	return p
}

// index applies an Index, a ConstantIndex or a Subslice.
func (mem *Model) index(p Place, step mir.Projection) Place {
	if p.Type.Kind != mir.TypeArray && p.Type.Kind != mir.TypeSlice || step.Apply(p.Type) == nil {
		mem.Unsupported("indexing a `%s`", p.Type)
	}
	length, element := mem.lengthOf(p), p.Type.Elem
	first := term.Int(int(step.From))
	p.Type, p.length = step.Apply(p.Type), nil
	switch {
	case step.Kind == mir.Index:
		first = mem.Bits(mem.Read(mir.Place{Local: step.Local}))
	case step.Kind == mir.ConstantIndex && step.FromEnd:
		first = term.Sub(length, first)
	case step.Kind == mir.Subslice && p.Type.Kind == mir.TypeSlice:
		p.length = mem.Wrap(term.U64, term.Sub(length, term.Int(int(step.From+step.To))))
	}
	if step.Kind == mir.Index {
		mem.Defined(term.Less(first, length), "indexes out of bounds")
	}
	if !p.inVariable() {
		size, _ := mem.SizeOf(element)
		return p.Advance(size, first)
	}
	p.slot.Position = mem.Simplify(term.Add(p.slot.Position, term.Mul(term.Int(mem.elementsIn(p.slot.Variable, element)), first)))
	p.slot.Count = mem.elementsIn(p.slot.Variable, p.Type)
	return p
}

// lengthOf is the number of elements of an array or a slice.
func (mem *Model) lengthOf(p Place) *term.Term {
	if p.Type.Kind == mir.TypeArray {
		return term.Int(mem.Length(p.Type))
	}
	if p.length == nil {
		mem.Unsupported("a `%s` without a length", p.Type)
	}
	return p.length
}

// checkRawSlot precedes the use of a place in a variable.
func (mem *Model) checkRawSlot(p Place) {
	if p.raw {
		mem.staysInField(p.slot.Region, spans(p.slot.Position, term.Int(p.slot.Count), term.Int(p.slot.Width)))
	}
}

func (mem *Model) Read(source mir.Place) values.Value { return mem.At(source, mem.LoadPlace) }

func (mem *Model) Write(destination mir.Place, v values.Value) {
	v = mem.passed(destination, v)
	mem.At(destination, func(p Place) values.Value { return mem.StorePlace(p, v) })
}

func (mem *Model) LoadPlace(p Place) values.Value {
	if types.IsUnsized(p.Type) {
		mem.Unsupported("moving a `%s`", p.Type)
	}
	if !p.inVariable() {
		return mem.loadMemory(p)
	}
	mem.markVariable(p, false)
	mem.checkRawSlot(p)
	if p.inWords() {
		return mem.loadWords(p)
	}
	seen := mem.Strip(p.Type)
	v := mem.Reinterpret(values.Value{Type: p.Type, Columns: mem.ReadColumns(p.slot)}, seen.Element)
	if p.slot.MaybeUninit {
		v.Type = types.MaybeUninitOf(p.Type)
	}
	mem.requireValidAs(v, p.declared, seen)
	return mem.Retype(v, p.Type)
}

func (mem *Model) StorePlace(p Place, v values.Value) values.Value {
	mem.requireWritable(p.access, false)
	if !p.inVariable() {
		mem.storeMemory(p, v)
		return values.Unit
	}
	mem.markVariable(p, true)
	mem.checkRawSlot(p)
	if p.inWords() {
		mem.WriteColumns(p.slot, mem.Words(v, p.Type, p.slot.Variable.Word))
		return values.Unit
	}
	v = mem.Reinterpret(v, p.declared.Element)
	mem.requireValidAs(v, mem.Strip(p.Type), p.declared)
	if p.slot.MaybeUninit {
		v = mem.withFlags(v, mem.Strip(p.Type))
	} else {
		v = mem.initialised(values.Value{Type: p.Type, Columns: v.Columns})
	}
	mem.WriteColumns(p.slot, v.Columns)
	mem.EndPayloads(p.slot, v.Columns)
	return values.Unit
}

// CheckProjection requires that the fields and indices of a place stay in the allocation of its raw pointer.
func (mem *Model) CheckProjection(p Place) {
	if p.inVariable() || !p.raw {
		return
	}
	if moved := mem.Simplify(term.Sub(p.offset, p.Start.Offset)); moved != term.Zero {
		extent := mem.Extent(p.Start.Allocation)
		inside := term.And(spans(p.offset, term.Zero, extent), mem.startsInside(p.Start.Offset, extent))
		mem.Defined(term.Or(term.Equal(moved, term.Zero), inside), "moves a pointer out of its allocation")
	}
}

// AddressOf makes a raw pointer to a place.
func (mem *Model) AddressOf(p Place) values.Pointer {
	if !p.inVariable() {
		mem.CheckProjection(p)
		return values.Pointer{Allocation: p.Start.Allocation, Offset: mem.Hold(values.OffsetKind, p.offset), Access: p.access, Length: p.length, Tag: p.Start.Tag}
	}
	p.slot.Variable.Borrowed = true
	offset := term.Add(term.Mul(p.slot.Row, term.Int(p.slot.Width+1)), p.slot.Position)
	return values.Pointer{Allocation: mem.TargetNumber(values.Target{Region: p.slot.Region, Stripped: p.declared}), Offset: mem.Hold(values.OffsetKind, offset), Access: p.access, Length: p.length, Tag: p.Start.Tag}
}

// refusePacked stops at a raw pointer into a packed local. It may be misaligned, and a local has no address.
func (mem *Model) refusePacked(p Place) {
	for _, outer := range p.outer {
		if outer.Kind != mir.TypeNamed || mem.CoreName(outer) != "" {
			continue
		}
		var own, needed int
		if mem.Attempt(func() { _, own = mem.SizeOf(outer); _, needed = mem.SizeOf(p.Type) }) != nil {
			mem.Assume("`%s` is not packed", outer.Name())
		} else if own < needed {
			mem.Unsupported("a pointer to a field of a local `%s`, which is packed,", outer)
		}
	}
}

// Borrow makes a reference to a place, which must be aligned and in bounds.
func (mem *Model) Borrow(p Place, mutable bool) values.Pointer {
	if p.raw {
		mem.requireReferable(p)
		p.raw = false
	}
	to := mem.AddressOf(p)
	if !mutable {
		to.Access = mem.SharedAccess(to, p.Type)
	}
	return to
}

func (mem *Model) requireReferable(p Place) {
	count := term.One
	if types.IsUnsized(p.Type) && p.Type.Name() != types.PolymorphicIter {
		count = mem.lengthOf(p)
	}
	if p.inVariable() {
		size := term.Mul(term.Int(p.slot.Count), count)
		mem.staysInField(p.slot.Region, spans(p.slot.Position, size, term.Int(p.slot.Width)))
		mem.Defined(spans(p.slot.Position, size, term.Int(p.slot.Width)), "makes a reference that reaches outside a local array")
		return
	}
	if mem.isDynamicMarker(p) {
		return
	}
	stride, align := mem.SizeOf(p.Type)
	size, at := term.Mul(term.Int(stride), count), p.Start
	at.Offset = p.offset
	mem.Defined(term.Not(term.And(term.Equal(size, term.Zero), mem.IsNullBuffer(at.Allocation, at.Offset, mem.MayBeNull))), "makes a null reference")
	empty := term.And(term.Equal(size, term.Zero), term.Not(mem.IsNull(at)))
	mem.Defined(term.Or(empty, spans(p.offset, size, mem.Extent(at.Allocation))), "makes a reference that reaches out of bounds")
	mem.Defined(term.IsMultiple(term.Add(mem.Base(at.Allocation), p.offset), align), "makes a misaligned reference")
}

func (mem *Model) DiscriminantAt(p Place) *term.Term {
	if p.inVariable() {
		v := mem.LoadPlace(p)
		if _, tagged := v.Column(values.TagPath); !tagged {
			// rustc leaves out the writes of a value that has no bytes.
			if possible := mem.InhabitedVariants(p.Type); len(possible) == 1 {
				return mem.Discriminant(possible[0])
			}
		}
		return mem.Part(v, values.TagPath)
	}
	mem.checkWhole(p)
	return mem.decodeDiscriminant(p.Type, mem.Layout(p.Type), 0, mem.memoryReader(p))
}

// Behind lowers work on the place that a pointer value points to.
func (mem *Model) Behind(v values.Value, work func(Place) values.Value) values.Value {
	return mem.ByTarget(mem.PointerOf(v), func(to values.Pointer) values.Value { return work(mem.Pointee(to, v.Type)) })
}

// Construct makes the struct or the variant that a path names.
func (mem *Model) Construct(t *mir.Type, path *mir.Path, fields []values.Value) values.Value {
	switch {
	case t.Kind == mir.TypeFnDef:
		return values.Value{Type: t}
	case t.Kind != mir.TypeNamed:
	case path.Name() != t.Name() && len(path.Segments) > 1 && types.ParentOf(path).Name() == t.Name():
		return mem.Variant(t, path.Last().Name, fields...)
	case path.Name() != t.Name():
	case mem.CoreName(t) == "mem::MaybeUninit" && len(fields) == 1 && fields[0].Type.IsUnit():
		return mem.Uninitialised(t)
	case mem.Unwrap(t) != nil && len(fields) == 1:
		return mem.Retype(fields[0], t)
	case mem.IsUnion(t):
		return mem.unionOf(t, fields)
	default:
		return values.Record(t, "", fields...)
	}
	mem.Unsupported("building a `%s` with `%s`", t, path)
	return values.Unit
}
