package lower

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// place is a MIR place with one target: a slot of a variable, or bytes of memory.
type place struct {
	typ *mir.Type
	// variant is set between a downcast and the field after it.
	variant string
	access  *term.Term
	// length is set if the type is unsized.
	length *term.Term

	// slot and declared describe a place in a variable. Otherwise slot.variable is nil. A pointer may
	// see the slot at another type than it is declared with.
	slot     slot
	declared stripped
	// outer lists the structs in a variable that it is a field of.
	outer []*mir.Type

	// start is the pointer that the place comes from, if any. In memory, startAlign is what its type asks of it.
	start      pointer
	startAlign int
	// offset is the place's own, and align what follows for it from startAlign.
	offset *term.Term
	align  int
	// raw is set if no reference vouches for the place.
	raw bool
}

func (p place) inVariable() bool { return p.slot.variable != nil }

func (p place) inWords() bool { return p.inVariable() && p.slot.variable.word != 0 }

// at lowers work on a MIR place.
func (l *lowering) at(source mir.Place, work func(place) value) value {
	t := l.frame.body.Locals[source.Local].Type
	return l.project(l.variablePlace(l.frame.variable(source.Local), t), source.Projections, work)
}

func (l *lowering) variablePlace(v *variable, t *mir.Type) place {
	v.typ = t
	if v.word = l.wordOf(v); v.word != 0 {
		return l.flatPlace(v)
	}
	parts := l.strip(t)
	whole := v.whole()
	whole.width, whole.count, whole.maybeUninit = parts.count, parts.count, parts.maybeUninit
	return place{typ: t, access: writable, slot: whole, declared: parts}
}

func (l *lowering) project(p place, steps []mir.Projection, work func(place) value) value {
	for i, step := range steps {
		switch step.Kind {
		case mir.Deref:
			if p.typ.Kind != mir.TypeRef && p.typ.Kind != mir.TypePtr {
				l.Unsupported("dereferencing a `%s`", p.typ)
			}
			return l.byTarget(l.pointer(l.load(p)), func(to pointer) value {
				return l.project(l.pointee(to, p.typ), steps[i+1:], work)
			})
		case mir.Field:
			p = l.field(p, step)
		case mir.Downcast:
			p.variant = step.Variant
		case mir.Retype:
			p.typ = step.Type
		default:
			p = l.index(p, step)
		}
	}
	return work(p)
}

// pointee is the place behind a pointer that has one target. t is the pointer's type.
func (l *lowering) pointee(to pointer, t *mir.Type) place {
	p := l.unalignedPointee(to, t)
	l.requireAlignedWords(p)
	return p
}

func (l *lowering) unalignedPointee(to pointer, t *mir.Type) place {
	p := place{typ: t.Elem, access: to.access, length: to.length, start: to, raw: t.Kind == mir.TypePtr}
	if found, ok := l.targetOf(to.allocation); ok {
		p.slot.region, p.slot.count = l.regionOf(found, t.Elem, !p.raw)
		p.slot.row, p.slot.position = found.split(to.offset)
		p.declared = found.stripped
		return p
	}
	_, p.align = l.sizeOf(t.Elem)
	p.startAlign, p.offset = p.align, to.offset
	return p
}

func (l *lowering) field(p place, step mir.Projection) place {
	parent, variant := p.typ, p.variant
	p.typ, p.variant = step.Type, ""
	if l.isCell(step.Type) {
		p.access = l.replaceAccess(p.access, cellsOnly, writable)
	}
	if !isUnsized(step.Type) {
		p.length = nil
	}
	switch {
	case l.coreName(parent) == "mem::MaybeUninit" && step.Field == 0:
		l.Unsupported("the `uninit` field of a MaybeUninit")
	case l.unwrap(parent) != nil:
		return p
	case variant == "" && l.isUnion(parent):
		return l.fieldOfUnion(p, parent)
	case p.inVariable():
		if p.outer = append(slices.Clip(p.outer), parent); p.inWords() {
			return l.fieldOfWords(p, int(l.layout(parent).Fields[step.Field].Offset))
		}
		return l.fieldOfSlot(p, fieldPath(paths.Plain(variant), step.Field))
	}
	layout := l.layout(parent)
	fields := layout.Fields
	if variant != "" {
		fields = l.variantNamed(parent, layout.Variants, variant).Fields
		p.start.tag = l.aliases.EnterVariant(p.start.tagged())
	}
	if step.Field >= len(fields) {
		l.Unsupported("field %d of `%s` in memory", step.Field, parent)
	}
	return p.advance(int(fields[step.Field].Offset), term.One)
}

// fieldOfSlot enters a field of a place, whose type is the field's already.
func (l *lowering) fieldOfSlot(p place, path string) place {
	outer, parts := p.slot, l.strip(p.typ)
	if outer.maybeUninit && l.hasFlagsByField(p) {
		parts.maybeUninit = true
	}
	l.checkRawSlot(p)
	l.Defined(term.Within(term.Zero, outer.position, term.Int(outer.width)), "reaches outside a local array")
	width := parts.count
	if p.length != nil {
		length, ok := p.length.Small()
		if !ok {
			l.Unsupported("a struct whose last field has a length that is not known")
		}
		width *= length
	}
	inner := region{outer.variable, outer.path + path, outer.rows * outer.width, width, parts.maybeUninit}
	p.slot, p.declared = slot{region: inner, row: outer.index(), position: term.Zero, count: parts.count}, parts
	if inner.rows == 1 {
		p.slot.row = term.Zero
	}
	return p
}

// advance moves a place in memory by count strides.
func (p place) advance(stride int, count *term.Term) place {
	p.offset = term.Add(p.offset, term.Mul(term.Int(stride), count))
	if known, ok := count.Small(); ok {
		stride *= known
	}
	if stride != 0 {
		p.align = min(p.align, stride&-stride)
	}
	return p
}

// index applies an Index, a ConstantIndex or a Subslice.
func (l *lowering) index(p place, step mir.Projection) place {
	if p.typ.Kind != mir.TypeArray && p.typ.Kind != mir.TypeSlice || step.Apply(p.typ) == nil {
		l.Unsupported("indexing a `%s`", p.typ)
	}
	length, element := l.lengthOf(p), p.typ.Elem
	first := term.Int(int(step.From))
	p.typ, p.length = step.Apply(p.typ), nil
	switch {
	case step.Kind == mir.Index:
		first = l.bits(l.read(mir.Place{Local: step.Local}))
	case step.Kind == mir.ConstantIndex && step.FromEnd:
		first = term.Sub(length, first)
	case step.Kind == mir.Subslice && p.typ.Kind == mir.TypeSlice:
		p.length = l.Wrap(term.U64, term.Sub(length, term.Int(int(step.From+step.To))))
	}
	if step.Kind == mir.Index {
		l.Defined(term.Less(first, length), "indexes out of bounds")
	}
	if !p.inVariable() {
		size, _ := l.sizeOf(element)
		return p.advance(size, first)
	}
	p.slot.position = l.Simplify(term.Add(p.slot.position, term.Mul(term.Int(l.elementsIn(p.slot.variable, element)), first)))
	p.slot.count = l.elementsIn(p.slot.variable, p.typ)
	return p
}

// lengthOf is the number of elements of an array or a slice.
func (l *lowering) lengthOf(p place) *term.Term {
	if p.typ.Kind == mir.TypeArray {
		return term.Int(l.length(p.typ))
	}
	if p.length == nil {
		l.Unsupported("a `%s` without a length", p.typ)
	}
	return p.length
}

// checkRawSlot precedes the use of a place in a variable.
func (l *lowering) checkRawSlot(p place) {
	if p.raw {
		l.staysInField(p.slot.region, spans(p.slot.position, term.Int(p.slot.count), term.Int(p.slot.width)))
	}
}

func (l *lowering) read(source mir.Place) value { return l.at(source, l.load) }

func (l *lowering) write(destination mir.Place, v value) {
	v = l.passed(destination, v)
	l.at(destination, func(p place) value { return l.store(p, v) })
}

func (l *lowering) load(p place) value {
	if isUnsized(p.typ) {
		l.Unsupported("moving a `%s`", p.typ)
	}
	if !p.inVariable() {
		return l.loadMemory(p)
	}
	l.markVariable(p, false)
	l.checkRawSlot(p)
	if p.inWords() {
		return l.loadWords(p)
	}
	seen := l.strip(p.typ)
	v := l.reinterpret(value{p.typ, l.readColumns(p.slot)}, seen.element)
	if p.slot.maybeUninit {
		v.typ = maybeUninitOf(p.typ)
	}
	l.requireValidAs(v, p.declared, seen)
	return l.retype(v, p.typ)
}

func (l *lowering) store(p place, v value) value {
	l.requireWritable(p.access, false)
	if !p.inVariable() {
		l.storeMemory(p, v)
		return unit
	}
	l.markVariable(p, true)
	l.checkRawSlot(p)
	if p.inWords() {
		l.writeColumns(p.slot, l.words(v, p.typ, p.slot.variable.word))
		return unit
	}
	v = l.reinterpret(v, p.declared.element)
	l.requireValidAs(v, l.strip(p.typ), p.declared)
	if p.slot.maybeUninit {
		v = l.withFlags(v, l.strip(p.typ))
	} else {
		v = l.initialised(value{p.typ, v.columns})
	}
	l.writeColumns(p.slot, v.columns)
	l.endPayloads(p.slot, v.columns)
	return unit
}

// reinterpret gives the scalars of a value another type of the same size.
func (l *lowering) reinterpret(v value, element *mir.Type) value {
	c, ok := v.column("")
	if !ok || !isScalar(element) || c.kind.Type == l.scalarType(element) {
		return v
	}
	terms := make([]*term.Term, len(c.terms))
	for i, t := range c.terms {
		if t != nil {
			l.Defined(l.validity(element, l.unsigned(c.kind.Type, t)), "makes an invalid "+element.String())
			terms[i] = l.Wrap(l.scalarType(element), t)
		}
	}
	c.kind.Type, c.terms = l.scalarType(element), terms
	return value{v.typ, append(v.without("").columns, c)}
}

// unsigned is the bit pattern of a number.
func (l *lowering) unsigned(ty term.Type, t *term.Term) *term.Term {
	if !ty.Signed() {
		return t
	}
	return l.Wrap(term.IntegerType(ty.Bits(), false), t)
}

// checkProjection requires that the fields and indices of a place stay in the allocation of its raw pointer.
func (l *lowering) checkProjection(p place) {
	if p.inVariable() || !p.raw {
		return
	}
	if moved := l.Simplify(term.Sub(p.offset, p.start.offset)); moved != term.Zero {
		extent := l.Extent(p.start.allocation)
		inside := term.And(spans(p.offset, term.Zero, extent), l.startsInside(p.start.offset, extent))
		l.Defined(term.Or(term.Equal(moved, term.Zero), inside), "moves a pointer out of its allocation")
	}
}

// addressOf makes a raw pointer to a place.
func (l *lowering) addressOf(p place) pointer {
	if !p.inVariable() {
		l.checkProjection(p)
		return pointer{p.start.allocation, l.Hold(offsetKind, p.offset), p.access, p.length, p.start.tag}
	}
	p.slot.variable.borrowed = true
	offset := term.Add(term.Mul(p.slot.row, term.Int(p.slot.width+1)), p.slot.position)
	return pointer{l.targetNumber(target{region: p.slot.region, stripped: p.declared}), l.Hold(offsetKind, offset), p.access, p.length, p.start.tag}
}

// refusePacked stops at a raw pointer into a packed local. It may be misaligned, and a local has no address.
func (l *lowering) refusePacked(p place) {
	for _, outer := range p.outer {
		if outer.Kind != mir.TypeNamed || l.coreName(outer) != "" {
			continue
		}
		var own, needed int
		if l.Attempt(func() { _, own = l.sizeOf(outer); _, needed = l.sizeOf(p.typ) }) != nil {
			l.Assume("`%s` is not packed", outer.Name())
		} else if own < needed {
			l.Unsupported("a pointer to a field of a local `%s`, which is packed,", outer)
		}
	}
}

// borrow makes a reference to a place, which must be aligned and in bounds.
func (l *lowering) borrow(p place, mutable bool) pointer {
	if p.raw {
		l.requireReferable(p)
		p.raw = false
	}
	to := l.addressOf(p)
	if !mutable {
		to.access = l.shared(to, p.typ)
	}
	return to
}

func (l *lowering) requireReferable(p place) {
	count := term.One
	if isUnsized(p.typ) && p.typ.Name() != polymorphicIter {
		count = l.lengthOf(p)
	}
	if p.inVariable() {
		size := term.Mul(term.Int(p.slot.count), count)
		l.staysInField(p.slot.region, spans(p.slot.position, size, term.Int(p.slot.width)))
		l.Defined(spans(p.slot.position, size, term.Int(p.slot.width)), "makes a reference that reaches outside a local array")
		return
	}
	if l.isDynamicMarker(p) {
		return
	}
	stride, align := l.sizeOf(p.typ)
	size, at := term.Mul(term.Int(stride), count), p.start
	at.offset = p.offset
	l.Defined(term.Not(term.And(term.Equal(size, term.Zero), l.IsNullBuffer(at.allocation, at.offset, l.MayBeNull))), "makes a null reference")
	empty := term.And(term.Equal(size, term.Zero), term.Not(l.isNull(at)))
	l.Defined(term.Or(empty, spans(p.offset, size, l.Extent(at.allocation))), "makes a reference that reaches out of bounds")
	l.Defined(term.IsMultiple(term.Add(l.Base(at.allocation), p.offset), align), "makes a misaligned reference")
}
