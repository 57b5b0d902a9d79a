package lower

import (
	"cmp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/noalias"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// pointer is a reference, a raw pointer or a function pointer.
type pointer struct {
	// allocation is positive for memory, negative for a [target], and zero without provenance.
	allocation *term.Term
	// offset counts bytes in memory, and elements in a target. Without provenance it is the address.
	offset *term.Term
	access *term.Term
	// length is nil in a thin pointer.
	length *term.Term
	// tag numbers the protectors that it derives from, and is nil if there are none. See [noalias.Tracker].
	tag *term.Term
}

func (p pointer) tagged() *term.Term { return cmp.Or(p.tag, term.Zero) }

// What may be written through a pointer.
var (
	readOnly = term.Int(0)
	writable = term.Int(1)
	// cellsOnly comes from a shared reference to a type that may have an UnsafeCell in some field.
	cellsOnly = term.Int(2)
	// doubtful comes from an address in an allocation that some shared reference has exposed.
	doubtful = term.Int(3)
	// immutable comes from a variable that is not `mut`.
	immutable = term.Int(4)
)

var (
	allocationKind = kernel.Local{Type: term.I32, Tag: true}
	accessKind     = kernel.Local{Type: term.U8, Tag: true}
)

// target is something outside memory that a pointer can point to: a region, a function, or a thing
// that cannot be read.
type target struct {
	region
	// stripped is the type that a region is declared with. Of a function, its element is the pointer's type.
	stripped
	function *mir.Path
	opaque   string
}

// targetNumber gives equal targets one number.
func (l *lowering) targetNumber(to target) *term.Term {
	index := slices.IndexFunc(l.targets, func(other target) bool {
		sameFunction := to.function == other.function || to.function != nil && other.function != nil && to.function.String() == other.function.String()
		return to.region == other.region && to.opaque == other.opaque && sameFunction
	})
	if index < 0 {
		index, l.targets = len(l.targets), append(l.targets, to)
	}
	return term.Int(-1 - index)
}

func (l *lowering) targetOf(allocation *term.Term) (target, bool) {
	n, ok := allocation.Small()
	if !ok || n >= 0 || -1-n >= len(l.targets) {
		return target{}, false
	}
	return l.targets[-1-n], true
}

// opaque numbers a target that is only passed around, such as the text of a panic.
func (l *lowering) opaque(what string) *term.Term { return l.targetNumber(target{opaque: what}) }

func (p pointer) value(t *mir.Type) value {
	v := value{t, []column{
		single(allocationPath, allocationKind, p.allocation), single(offsetPath, offsetKind, p.offset), single(accessPath, accessKind, p.access),
		single(tagsPath, noalias.TagKind, p.tagged()),
	}}
	if p.length != nil {
		v.columns = append(v.columns, single(lengthPath, kernel.Local{Type: term.U64}, p.length))
	}
	return v
}

func (l *lowering) pointer(v value) pointer {
	p := pointer{allocation: l.part(v, allocationPath), offset: l.part(v, offsetPath), access: l.part(v, accessPath), tag: l.part(v, tagsPath)}
	if _, ok := v.column(lengthPath); ok {
		p.length = l.part(v, lengthPath)
	}
	return p
}

func withoutProvenance(address *term.Term) pointer {
	return pointer{allocation: term.Zero, offset: address, access: writable}
}

// byTarget lowers work once for each target that a pointer can have, and once for all of memory.
func (l *lowering) byTarget(p pointer, work func(pointer) value) value {
	known := l.OptionsOf(p.allocation)
	if known == nil {
		l.Unsupported("a pointer whose origin is not known")
	}
	if _, isTarget := l.targetOf(known[0]); len(known) == 1 {
		p.allocation = known[0]
		return work(p)
	} else if !isTarget {
		return work(p)
	}
	p.allocation = l.Hold(allocationKind, p.allocation)
	return l.either(term.Equal(p.allocation, known[0]), func() value {
		first := p
		first.allocation = known[0]
		return work(first)
	}, func() value {
		l.State[p.allocation.Index] = known[1:]
		return l.byTarget(p, work)
	})
}

// regionOf returns the region that a pointer reaches as a pointer to pointee, and the elements in one pointee.
func (l *lowering) regionOf(to target, pointee *mir.Type, typeIsTrusted bool) (region, int) {
	switch {
	case to.function != nil:
		l.Unsupported("reading through a function pointer")
	case to.variable == nil:
		l.Unsupported("the use of a pointer to %s", to.opaque)
	case to.variable.word != 0:
		return to.region, l.elementsIn(to.variable, pointee)
	}
	parts := l.strip(pointee)
	if a, b := to.element, parts.element; !l.interchangeable(a, b) && (!typeIsTrusted || isScalar(a) || isScalar(b)) {
		l.flatten(to.variable)
		l.Unsupported("the use of a local or constant `%s` as a `%s`", a, b)
	}
	if isUnsized(pointee) || parts.count > to.width {
		l.mayLeaveField(to)
	}
	return to.region, parts.count
}

// interchangeable reports whether two stripped types have the same size, and columns at the same paths.
func (l *lowering) interchangeable(a, b *mir.Type) bool {
	switch {
	case isScalar(a) && isScalar(b):
		return a.Bits == b.Bits
	case isPointer(a) && isPointer(b):
		return isUnsized(a.Elem) == isUnsized(b.Elem)
	default:
		return l.crate.SameType(l.ctx, a, b) || isUnsized(b) && a.Name() == b.Name()
	}
}

// split turns an offset into a row and a position. Rows are one element apart, so that a pointer
// to the end of a row differs from one to the start of the next.
func (r region) split(offset *term.Term) (row, position *term.Term) {
	if r.rows == 1 {
		return term.Zero, offset
	}
	return term.Div(offset, term.Int(r.width+1)), term.Mod(offset, term.Int(r.width+1))
}

// stride is by how much the offset of a pointer with one target grows from one pointee to the next.
func (l *lowering) stride(p pointer, pointee *mir.Type) int {
	if to, ok := l.targetOf(p.allocation); ok {
		_, count := l.regionOf(to, pointee, false)
		return count
	}
	size, _ := l.sizeOf(pointee)
	return size
}

// offset moves a pointer by count pointees, within its allocation.
func (l *lowering) offset(p pointer, pointee *mir.Type, count *term.Term) pointer {
	if count == term.Zero {
		return p
	}
	return l.pointer(l.byTarget(p, func(p pointer) value {
		step := term.Mul(term.Int(l.stride(p, pointee)), count)
		from, extent := p.offset, l.Extent(p.allocation)
		if to, ok := l.targetOf(p.allocation); ok {
			l.mayLeaveField(to)
			_, from = to.split(p.offset)
			extent = term.Int(to.width)
			l.staysInField(to.region, spans(term.Add(from, step), term.Zero, extent))
		}
		inside := term.And(spans(term.Add(from, step), term.Zero, extent), l.startsInside(from, extent))
		l.Defined(term.Or(term.Equal(step, term.Zero), inside), "moves a pointer out of its allocation")
		p.offset = l.Hold(offsetKind, term.Add(p.offset, step))
		return p.value(usizeType)
	}))
}

// startsInside says that a pointer which is about to move is in bounds. Only wrapping arithmetic
// makes one that is not, so the check is left out until there is some.
func (l *lowering) startsInside(offset, extent *term.Term) *term.Term {
	if !l.known.pointersWrap {
		return term.One
	}
	return spans(offset, term.Zero, extent)
}

// wrappingOffset moves a pointer by count pointees, to anywhere.
func (l *lowering) wrappingOffset(p pointer, pointee *mir.Type, count *term.Term) pointer {
	l.found.pointersWrap = true
	return l.pointer(l.byTarget(p, func(p pointer) value {
		if _, ok := l.targetOf(p.allocation); ok {
			l.Unsupported("wrapping arithmetic on a pointer to a local or a constant")
		}
		p.offset = l.Wrap(term.I64, term.Add(p.offset, term.Mul(term.Int(l.stride(p, pointee)), count)))
		if slices.Contains(l.OptionsOf(p.allocation), term.Zero) {
			p.offset = l.Hold(offsetKind, term.If(p.allocation, p.offset, l.Wrap(term.U64, p.offset)))
		}
		return p.value(usizeType)
	}))
}

// spans says that size units from an offset lie within an extent.
func spans(offset, size, extent *term.Term) *term.Term {
	return term.And(term.AtMost(term.Zero, offset), term.AtMost(term.Add(offset, size), extent))
}

// address is the number that a pointer converts to.
func (l *lowering) address(p pointer) *term.Term {
	return l.bits(l.byTarget(p, func(p pointer) value {
		if _, ok := l.targetOf(p.allocation); ok {
			l.Unsupported("the address of a local, a constant or a function as a number")
		}
		for _, option := range l.OptionsOf(p.allocation) {
			if allocation, _ := option.Small(); allocation > 0 {
				l.Addressed[allocation] = true
			}
		}
		return l.scalar(usizeType, term.Add(l.Base(p.allocation), p.offset))
	}))
}

func (l *lowering) isNull(p pointer) *term.Term {
	null := term.And(term.Equal(p.allocation, term.Zero), term.Equal(p.offset, term.Zero))
	if !slices.Contains(l.OptionsOf(p.allocation), term.Zero) {
		null = term.Zero
	}
	if !l.known.pointersWrap {
		return l.Simplify(term.Or(null, l.IsNullBuffer(p.allocation, p.offset, l.MayBeNull)))
	}
	return term.Equal(l.bits(l.byTarget(p, func(p pointer) value {
		if _, ok := l.targetOf(p.allocation); ok {
			return l.scalar(usizeType, term.One) // any address but null
		}
		return l.scalar(usizeType, l.address(p))
	})), term.Zero)
}

// testNull is [lowering.isNull] for the kernel's own question. It stays in the code, where
// [ir.Builder.NoteTests] finds it unless the answer is dropped.
func (l *lowering) testNull(p pointer) *term.Term {
	untested := func(b *ir.Buffer) bool { return b.AdmitsNull && !l.MayBeNull(b) }
	return l.Simplify(term.Or(l.isNull(p), l.IsNullBuffer(p.allocation, p.offset, untested)))
}

// comparePointers applies a comparison of numbers to two pointers.
func (l *lowering) comparePointers(a, b pointer, op string) *term.Term {
	compare := comparisons[op]
	if a.length != nil && b.length != nil {
		// The lengths decide between equal addresses.
		first, second := a, b
		first.length, second.length = nil, nil
		return term.If(l.comparePointers(first, second, "Eq"), compare(a.length, b.length), l.comparePointers(first, second, op))
	}
	ours, theirs := l.OptionsOf(a.allocation), l.OptionsOf(b.allocation)
	related := slices.ContainsFunc(ours, func(option *term.Term) bool { return slices.Contains(theirs, option) })
	return l.bits(l.either(term.Equal(a.allocation, b.allocation), func() value {
		if !l.known.pointersWrap || op == "Eq" || op == "Ne" {
			return l.scalar(boolType, compare(a.offset, b.offset))
		}
		// An address that has left its allocation may have wrapped around.
		return l.byTarget(a, func(a pointer) value {
			if _, ok := l.targetOf(a.allocation); ok {
				return l.scalar(boolType, compare(a.offset, b.offset))
			}
			return l.scalar(boolType, compare(l.address(a), l.address(pointer{allocation: a.allocation, offset: b.offset})))
		})
	}, func() value {
		switch {
		case b.allocation == term.Zero && b.offset == term.Zero:
			return l.scalar(boolType, compare(term.Not(l.testNull(a)), term.Zero))
		case a.allocation == term.Zero && a.offset == term.Zero:
			return l.scalar(boolType, compare(term.Zero, term.Not(l.testNull(b))))
		case ours[0].Value.Sign() >= 0 && theirs[0].Value.Sign() >= 0:
			return l.scalar(boolType, compare(l.address(a), l.address(b)))
		case !related:
			l.Unsupported("comparing a pointer to a local with one to something else")
		}
		return l.scalar(boolType, l.AnyValue(term.Bool, ""))
	}))
}

// distance is how many pointees a lies after b.
func (l *lowering) distance(a, b pointer, pointee *mir.Type) *term.Term {
	l.NoteRelated(ir.OrderTest, l.OptionsOf(a.allocation), l.OptionsOf(b.allocation))
	l.Defined(term.Equal(a.allocation, b.allocation), "subtracts pointers into different allocations")
	difference := term.Sub(a.offset, b.offset)
	return l.part(l.byTarget(a, func(a pointer) value {
		if to, ok := l.targetOf(a.allocation); ok {
			ours, _ := to.split(a.offset)
			theirs, _ := to.split(b.offset)
			l.Defined(term.Equal(ours, theirs), "subtracts pointers into different arrays")
		} else {
			inside := term.And(l.startsInside(a.offset, l.Extent(a.allocation)), l.startsInside(b.offset, l.Extent(a.allocation)))
			provenance := term.And(inside, term.NotEqual(a.allocation, term.Zero))
			l.Defined(term.Or(term.Equal(difference, term.Zero), provenance), "subtracts pointers that are out of bounds")
		}
		stride := l.stride(a, pointee)
		l.Defined(term.IsMultiple(difference, stride), "subtracts pointers that are no whole number of elements apart")
		return value{isizeType, []column{single("", offsetKind, l.Hold(offsetKind, term.Div(difference, term.Int(stride))))}}
	}), "")
}

// shared returns what may be written through a shared reference to the t at a pointer.
func (l *lowering) shared(p pointer, t *mir.Type) *term.Term {
	element := l.strip(t).element
	switch {
	case l.isCell(t):
		return p.access
	case isScalar(element) || isPointer(element) || l.isFrozen(p, t):
		return readOnly
	default:
		return l.replaceAccess(p.access, writable, cellsOnly)
	}
}

// isFrozen reports whether a type in memory is known to have no cell. A local needs no such check,
// and may have no layout: no pointer to one can be cast to a cell that it lacks.
func (l *lowering) isFrozen(p pointer, t *mir.Type) (frozen bool) {
	inMemory := slices.ContainsFunc(l.OptionsOf(p.allocation), func(option *term.Term) bool { return option.Value.Sign() > 0 })
	return inMemory && l.Attempt(func() { frozen = !l.holdsCell(t) }) == nil && frozen
}

func (l *lowering) replaceAccess(access, from, to *term.Term) *term.Term {
	known := l.OptionsOf(access)
	if !slices.Contains(known, from) {
		return access
	}
	return l.Hold(accessKind, term.If(term.Equal(access, from), to, access))
}

// requireWritable checks a write of a type through a pointer.
func (l *lowering) requireWritable(access *term.Term, atomic bool) {
	if atomic && l.entry.Contract.SharedRefWrites {
		return
	}
	known := l.OptionsOf(access)
	l.updatesSharedRefs = l.updatesSharedRefs || atomic && slices.Contains(known, readOnly)
	if slices.Contains(known, cellsOnly) {
		l.Unsupported("a write through a shared reference to a struct, outside a field that is a cell,")
	}
	if slices.Contains(known, doubtful) {
		l.Unsupported("a write through an address that may come from a shared reference")
	}
	if slices.Contains(known, immutable) {
		l.Defined(term.NotEqual(access, immutable), "writes to a variable that is not `mut`")
	}
	if slices.Contains(known, readOnly) {
		l.Defined(term.Equal(access, writable), "writes through a shared reference")
	}
}
