package memory

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// regionOf returns the region that a pointer reaches as a pointer to pointee, and the elements in one pointee.
func (mem *Model) regionOf(to values.Target, pointee *mir.Type, typeIsTrusted bool) (values.Region, int) {
	switch {
	case to.Function != nil:
		mem.Unsupported("reading through a function pointer")
	case to.Variable == nil:
		mem.Unsupported("the use of a pointer to %s", to.Opaque)
	case to.Variable.Word != 0:
		return to.Region, mem.elementsIn(to.Variable, pointee)
	}
	parts := mem.Strip(pointee)
	if a, b := to.Element, parts.Element; !mem.Interchangeable(a, b) && (!typeIsTrusted || types.IsScalar(a) || types.IsScalar(b)) {
		mem.flatten(to.Variable)
		mem.Unsupported("the use of a local or constant `%s` as a `%s`", a, b)
	}
	if types.IsUnsized(pointee) || parts.Count > to.Width {
		mem.mayLeaveField(to)
	}
	return to.Region, parts.Count
}

// stride is by how much the offset of a pointer with one target grows from one pointee to the next.
func (mem *Model) stride(p values.Pointer, pointee *mir.Type) int {
	if to, ok := mem.TargetOf(p.Allocation); ok {
		_, count := mem.regionOf(to, pointee, false)
		return count
	}
	size, _ := mem.SizeOf(pointee)
	return size
}

// Offset moves a pointer by count pointees, within its allocation.
func (mem *Model) Offset(p values.Pointer, pointee *mir.Type, count *term.Term) values.Pointer {
	if count == term.Zero {
		return p
	}
	return mem.PointerOf(mem.ByTarget(p, func(p values.Pointer) values.Value {
		step := term.Mul(term.Int(mem.stride(p, pointee)), count)
		from, extent := p.Offset, mem.Extent(p.Allocation)
		if to, ok := mem.TargetOf(p.Allocation); ok {
			mem.mayLeaveField(to)
			_, from = to.Split(p.Offset)
			extent = term.Int(to.Width)
			mem.staysInField(to.Region, spans(term.Add(from, step), term.Zero, extent))
		}
		inside := term.And(spans(term.Add(from, step), term.Zero, extent), mem.startsInside(from, extent))
		mem.Defined(term.Or(term.Equal(step, term.Zero), inside), "moves a pointer out of its allocation")
		p.Offset = mem.Hold(values.OffsetKind, term.Add(p.Offset, step))
		return p.Value(types.Usize)
	}))
}

// startsInside says that a pointer which is about to move is in bounds. Only wrapping arithmetic
// makes one that is not, so the check is left out until there is some.
func (mem *Model) startsInside(offset, extent *term.Term) *term.Term {
	if !mem.known.pointersWrap {
		return term.One
	}
	return spans(offset, term.Zero, extent)
}

// WrappingOffset moves a pointer by count pointees, to anywhere.
func (mem *Model) WrappingOffset(p values.Pointer, pointee *mir.Type, count *term.Term) values.Pointer {
	mem.found.pointersWrap = true
	return mem.PointerOf(mem.ByTarget(p, func(p values.Pointer) values.Value {
		if _, ok := mem.TargetOf(p.Allocation); ok {
			mem.Unsupported("wrapping arithmetic on a pointer to a local or a constant")
		}
		p.Offset = mem.Wrap(term.I64, term.Add(p.Offset, term.Mul(term.Int(mem.stride(p, pointee)), count)))
		if slices.Contains(mem.OptionsOf(p.Allocation), term.Zero) {
			p.Offset = mem.Hold(values.OffsetKind, term.If(p.Allocation, p.Offset, mem.Wrap(term.U64, p.Offset)))
		}
		return p.Value(types.Usize)
	}))
}

// spans says that size units from an offset lie within an extent.
func spans(offset, size, extent *term.Term) *term.Term {
	return term.And(term.AtMost(term.Zero, offset), term.AtMost(term.Add(offset, size), extent))
}

// refuseOpaque keeps a kernel from looking at a pointer that may only be passed around. It may be null, and two with one target may differ.
func (mem *Model) refuseOpaque(pointers ...values.Pointer) {
	for _, p := range pointers {
		for _, option := range mem.OptionsOf(p.Allocation) {
			if to, ok := mem.TargetOf(option); ok && to.Opaque != "" {
				mem.Unsupported("the address of %s", to.Opaque)
			}
		}
	}
}

// address is the number that a pointer converts to.
func (mem *Model) address(p values.Pointer) *term.Term {
	mem.refuseOpaque(p)
	return mem.Bits(mem.ByTarget(p, func(p values.Pointer) values.Value {
		if _, ok := mem.TargetOf(p.Allocation); ok {
			return mem.Scalar(types.Usize, term.Max(term.One, mem.MadeUp(term.U64, "the address of a local, a constant or a function")))
		}
		for _, option := range mem.OptionsOf(p.Allocation) {
			if mem.stored.views[option] != nil {
				mem.Unsupported("the address of a pointer that was loaded from memory, as a number,")
			}
			if allocation, _ := option.Small(); allocation > 0 {
				mem.Addressed[allocation] = true
			}
		}
		return mem.Scalar(types.Usize, term.Add(mem.Base(p.Allocation), p.Offset))
	}))
}

func (mem *Model) IsNull(p values.Pointer) *term.Term {
	null := term.And(term.Equal(p.Allocation, term.Zero), term.Equal(p.Offset, term.Zero))
	if !slices.Contains(mem.OptionsOf(p.Allocation), term.Zero) {
		null = term.Zero
	}
	if !mem.known.pointersWrap {
		return mem.Simplify(term.Or(null, mem.IsNullBuffer(p.Allocation, p.Offset, mem.MayBeNull)))
	}
	return term.Equal(mem.Bits(mem.ByTarget(p, func(p values.Pointer) values.Value {
		if _, ok := mem.TargetOf(p.Allocation); ok {
			return mem.Scalar(types.Usize, term.One) // any address but null
		}
		return mem.Scalar(types.Usize, mem.address(p))
	})), term.Zero)
}

// testNull is [Model.IsNull] for the kernel's own question. It stays in the code, where
// [ir.Builder.NoteTests] finds it unless the answer is dropped.
func (mem *Model) testNull(p values.Pointer) *term.Term {
	mem.refuseOpaque(p)
	untested := func(b *ir.Buffer) bool { return b.AdmitsNull && !mem.MayBeNull(b) }
	return mem.Simplify(term.Any(mem.IsNull(p), mem.IsNullBuffer(p.Allocation, p.Offset, untested), mem.isNullStored(p)))
}

// ComparePointers applies a comparison of numbers to two pointers.
func (mem *Model) ComparePointers(a, b values.Pointer, compare func(a, b *term.Term) *term.Term, isOrder bool) *term.Term {
	if a.Length != nil && b.Length != nil {
		// The lengths decide between equal addresses.
		first, second := a, b
		first.Length, second.Length = nil, nil
		return term.If(mem.ComparePointers(first, second, term.Equal, false), compare(a.Length, b.Length), mem.ComparePointers(first, second, compare, isOrder))
	}
	mem.refuseOpaque(a, b)
	ours, theirs := mem.OptionsOf(a.Allocation), mem.OptionsOf(b.Allocation)
	related := slices.ContainsFunc(ours, func(option *term.Term) bool { return slices.Contains(theirs, option) })
	return mem.Bits(mem.Either(term.Equal(a.Allocation, b.Allocation), func() values.Value {
		if !mem.known.pointersWrap || !isOrder {
			return mem.Scalar(types.Bool, compare(a.Offset, b.Offset))
		}
		// An address that has left its allocation may have wrapped around.
		return mem.ByTarget(a, func(a values.Pointer) values.Value {
			if _, ok := mem.TargetOf(a.Allocation); ok {
				return mem.Scalar(types.Bool, compare(a.Offset, b.Offset))
			}
			return mem.Scalar(types.Bool, compare(mem.address(a), mem.address(values.Pointer{Allocation: a.Allocation, Offset: b.Offset})))
		})
	}, func() values.Value {
		switch {
		case b.Allocation == term.Zero && b.Offset == term.Zero:
			return mem.Scalar(types.Bool, compare(term.Not(mem.testNull(a)), term.Zero))
		case a.Allocation == term.Zero && a.Offset == term.Zero:
			return mem.Scalar(types.Bool, compare(term.Zero, term.Not(mem.testNull(b))))
		case !related || ours[0].Value.Sign() >= 0 && theirs[0].Value.Sign() >= 0:
			return mem.Scalar(types.Bool, compare(mem.address(a), mem.address(b)))
		}
		return mem.Scalar(types.Bool, mem.AnyValue(term.Bool, ""))
	}))
}

// Distance is how many pointees a lies after b.
func (mem *Model) Distance(a, b values.Pointer, pointee *mir.Type) *term.Term {
	mem.refuseOpaque(a, b)
	mem.refuseStoredPair(a, b, false)
	mem.NoteRelated(ir.OrderTest, mem.OptionsOf(a.Allocation), mem.OptionsOf(b.Allocation))
	mem.Defined(term.Equal(a.Allocation, b.Allocation), "subtracts pointers into different allocations")
	difference := term.Sub(a.Offset, b.Offset)
	return mem.Part(mem.ByTarget(a, func(a values.Pointer) values.Value {
		if to, ok := mem.TargetOf(a.Allocation); ok {
			ours, _ := to.Split(a.Offset)
			theirs, _ := to.Split(b.Offset)
			mem.Defined(term.Equal(ours, theirs), "subtracts pointers into different arrays")
		} else {
			inside := term.And(mem.startsInside(a.Offset, mem.Extent(a.Allocation)), mem.startsInside(b.Offset, mem.Extent(a.Allocation)))
			provenance := term.And(inside, term.NotEqual(a.Allocation, term.Zero))
			mem.Defined(term.Or(term.Equal(difference, term.Zero), provenance), "subtracts pointers that are out of bounds")
		}
		stride := mem.stride(a, pointee)
		mem.Defined(term.IsMultiple(difference, stride), "subtracts pointers that are no whole number of elements apart")
		return values.Value{Type: types.Isize, Columns: []values.Column{values.Single("", values.OffsetKind, mem.Hold(values.OffsetKind, term.Div(difference, term.Int(stride))))}}
	}), "")
}

// SharedAccess returns what may be written through a shared reference to the t at a pointer.
func (mem *Model) SharedAccess(p values.Pointer, t *mir.Type) *term.Term {
	element := mem.Strip(t).Element
	switch {
	case mem.IsCell(t):
		return p.Access
	case types.IsScalar(element) || types.IsPointer(element) || mem.isFrozen(p, t):
		return values.ReadOnly
	default:
		return mem.replaceAccess(p.Access, values.Writable, values.CellsOnly)
	}
}

// isFrozen reports whether a type in memory is known to have no cell. A local needs no such check,
// and may have no layout: no pointer to one can be cast to a cell that it lacks.
func (mem *Model) isFrozen(p values.Pointer, t *mir.Type) (frozen bool) {
	inMemory := slices.ContainsFunc(mem.OptionsOf(p.Allocation), func(option *term.Term) bool { return option.Value.Sign() > 0 })
	return inMemory && mem.Attempt(func() { frozen = !mem.HoldsCell(t) }) == nil && frozen
}

func (mem *Model) replaceAccess(access, from, to *term.Term) *term.Term {
	known := mem.OptionsOf(access)
	if !slices.Contains(known, from) {
		return access
	}
	return mem.Hold(values.AccessKind, term.If(term.Equal(access, from), to, access))
}

// requireWritable checks a write of a type through a pointer.
func (mem *Model) requireWritable(access *term.Term, atomic bool) {
	if atomic && mem.contract.SharedRefWrites {
		return
	}
	known := mem.OptionsOf(access)
	mem.UpdatesSharedRefs = mem.UpdatesSharedRefs || atomic && slices.Contains(known, values.ReadOnly)
	if slices.Contains(known, values.CellsOnly) {
		mem.Unsupported("a write through a shared reference to a struct, outside a field that is a cell,")
	}
	if slices.Contains(known, values.Doubtful) {
		mem.Unsupported("a write through an address that may come from a shared reference")
	}
	if slices.Contains(known, values.Immutable) {
		mem.Defined(term.NotEqual(access, values.Immutable), "writes to a variable that is not `mut`")
	}
	if slices.Contains(known, values.ReadOnly) {
		mem.Defined(term.Equal(access, values.Writable), "writes through a shared reference")
	}
}
