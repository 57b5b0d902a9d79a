package memory

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/frames"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// Each pointer that a buffer holds at launch starts an allocation of its own. A kernel has a fixed number of
// allocations, so those of one field of a table lie far apart in one heap, each checked against its own length.
//
// While the kernel is lowered, a loaded pointer has the number of a view: an allocation whose address and
// extent are locals. Each access through it goes to the heap.

const (
	pointerBytes = 8
	// maxStoredBytes is the most that a stored pointer reaches.
	maxStoredBytes = 1_000_000_000_000
	// spread is the number of bytes in a heap for each byte of its table.
	spread = maxStoredBytes / pointerBytes
)

type storedPointers struct {
	tables map[*term.Term]*table
	views  map[*term.Term]*view
	sites  map[viewKey]*view
	// loading is the place in memory that is being decoded.
	loading *Place
}

type table struct {
	*ir.Buffer
	element *mir.Type
	// fields are found when first needed.
	fields []*field
	// lengths has the length of each raw pointer, at the offset that the pointer has in the table.
	lengths int
	// loadedAt is a place at which the kernel takes a pointer from it.
	loadedAt *kernel.Span
}

// field is the pointers at one place of each element, and of each array around that place.
type field struct {
	table *table
	typ   *mir.Type
	// name has a %d for the element's index.
	name string
	// first is the offset of the first, and arrays lists the arrays around it, the table itself included.
	first  int
	arrays []array
	heap   int
}

type array struct {
	start, stride int
	length        *term.Term
}

type view struct {
	*field
	number *term.Term
	// The locals from first on hold the offset in the heap, the address, the extent, and whether it is null.
	first int
	// loaded lives as long as the statement that has set them.
	loaded int
}

type viewKey struct {
	point   *frames.Point
	site    mir.Site
	field   *field
	ordinal int
}

// StoredPointer describes one in terms of the launch.
type StoredPointer struct {
	Allocation                 int
	Base, Offset, Length, Null *term.Term
	Element                    *mir.Type
}

// NoteTable lets the kernel load pointers from a buffer that has an allocation to itself.
func (mem *Model) NoteTable(b *ir.Buffer, element *mir.Type) {
	if mem.stored.tables == nil {
		mem.stored = storedPointers{tables: map[*term.Term]*table{}, views: map[*term.Term]*view{}, sites: map[viewKey]*view{}}
	}
	mem.stored.tables[term.Int(b.Allocation)] = &table{Buffer: b, element: element}
}

func (mem *Model) fieldsOf(allocation *term.Term) []*field {
	t := mem.stored.tables[allocation]
	if t == nil {
		return nil
	}
	if t.fields == nil {
		whole := field{table: t, name: t.Name + "[%d]", arrays: []array{{0, t.Stride, t.Length}}}
		t.fields = mem.findFields(whole, t.element)
	}
	return t.fields
}

func (mem *Model) findFields(f field, t *mir.Type) (all []*field) {
	mem.TakeApart(1)
	switch {
	case types.IsPointer(t):
		f.typ = t
		return []*field{&f}
	case types.IsScalar(mem.Strip(t).Element):
		return nil
	case mem.Unwrap(t) != nil:
		return mem.findFields(f, mem.Unwrap(t))
	case t.Kind == mir.TypeArray:
		stride, _ := mem.SizeOf(t.Elem)
		f.name, f.arrays = f.name+"[..]", append(slices.Clip(f.arrays), array{f.first, stride, term.Int(mem.Length(t))})
		return mem.findFields(f, t.Elem)
	case mem.Layout(t).Kind == rustc.Enum || mem.IsUnion(t):
		return nil
	}
	for _, member := range mem.Layout(t).Fields {
		inner := f
		inner.name, inner.first = f.name+"."+member.Name, f.first+int(member.Offset)
		all = append(all, mem.findFields(inner, mem.FieldType(t, member))...)
	}
	return all
}

// holds says that an offset of the table is that of one of the field's pointers.
func (f *field) holds(offset *term.Term) *term.Term {
	within, start := term.One, 0
	for i, a := range f.arrays {
		offset, start = term.Sub(offset, term.Int(a.start-start)), a.start
		if i > 0 {
			within = term.And(within, term.Within(term.Zero, offset, term.Mul(term.Int(a.stride), a.length)))
		}
		offset = term.Mod(offset, term.Int(a.stride))
	}
	return term.And(within, term.Equal(offset, term.Int(f.first-start)))
}

// pointee is the type of the elements that the field's pointers reach.
func (f *field) pointee() *mir.Type {
	if types.IsUnsized(f.typ.Elem) {
		return types.SliceElement(f.typ.Elem)
	}
	if f.typ.Kind == mir.TypeRef && f.typ.Elem.Kind == mir.TypeArray {
		return f.typ.Elem.Elem
	}
	return f.typ.Elem
}

// at describes the pointer at an offset of the table. read gives a word of an allocation.
func (mem *Model) at(f *field, offset *term.Term, read func(allocation int, offset *term.Term) *term.Term) StoredPointer {
	address, table := read(f.table.Allocation, offset), f.table
	_, align := mem.SizeOf(f.pointee())
	p := StoredPointer{Allocation: f.heap, Length: term.One, Null: term.Zero, Element: f.pointee()}
	p.Base = term.Mul(term.Int(align), term.Div(address, term.Int(align)))
	p.Offset = mem.Simplify(term.Mul(term.Int(spread), term.Sub(offset, term.Int(f.first))))
	switch {
	case types.IsUnsized(f.typ.Elem):
		p.Length = read(table.Allocation, term.Add(offset, term.Int(pointerBytes)))
	case f.typ.Kind == mir.TypePtr:
		p.Length = read(table.lengths, offset)
	case f.typ.Elem.Kind == mir.TypeArray:
		p.Length = term.Int(mem.Length(f.typ.Elem))
	}
	if f.typ.Kind == mir.TypePtr {
		p.Null = term.And(term.Equal(address, term.Zero), term.Equal(p.Length, term.Zero))
	}
	return p
}

func initialWord(allocation int, offset *term.Term) *term.Term {
	return term.Initial(allocation, term.U64, offset)
}

// open gives a field its heap.
func (mem *Model) open(f *field) {
	if f.heap != 0 {
		return
	}
	name, table := strings.Replace(f.name, "%d", "..", 1), f.table
	if f.typ.Kind != mir.TypePtr && f.typ.Kind != mir.TypeRef || f.typ.Elem.Kind == mir.TypeDyn {
		mem.Unsupported("`%s`, a function or a trait object that is stored in memory,", name)
	}
	anything := func(int, term.Type) *term.Term { return term.Var(kernel.FirstLocal) }
	if !mem.StoredValidity(f.pointee(), 0, anything).IsTrue() {
		mem.Unsupported("`%s`, a stored pointer to a type with invalid values,", name)
	}
	stride, _ := mem.SizeOf(f.pointee())
	extent := mem.Kernel.Allocations[table.Allocation-1].Extent
	if table.lengths == 0 && f.typ.Kind == mir.TypePtr {
		lengths := kernel.Allocation{Extent: extent, Name: table.Name, Stride: pointerBytes, Ghost: true}
		table.lengths = mem.AllocateAt(lengths, term.Zero)
	}
	heap := kernel.Allocation{Extent: mem.Simplify(term.Mul(term.Int(spread), extent)), Name: f.name, Stride: stride, Pitch: int64(spread * table.Stride)}
	f.heap = mem.AllocateAt(heap, term.Zero)
	mem.NoteDeclared(term.Int(f.heap), mem.Strip(f.pointee()).Element.String())

	var binders []kernel.Binder
	offset := term.Int(f.first)
	for i, a := range f.arrays {
		binders = append(binders, kernel.Binder{Var: kernel.FirstLocal + i, Low: term.Zero, Limit: a.length})
		offset = term.Add(term.Mul(term.Var(kernel.FirstLocal+i), term.Int(a.stride)), offset)
	}
	length := mem.at(f, offset, initialWord).Length
	mem.Given(term.AtMost(length, term.Int(maxStoredBytes/max(stride, 1))), name+" reaches at most 10^12 bytes", binders...)
	mem.Assume("each of %s starts its own initialised, aligned allocation, of at most 10^12 bytes", name)
}

// Stored is the pointer that the launch leaves at an offset of a table, in the field that starts at first.
func (mem *Model) Stored(b *ir.Buffer, first int, offset *term.Term) StoredPointer {
	fields := mem.fieldsOf(term.Int(b.Allocation))
	i := slices.IndexFunc(fields, func(f *field) bool { return f.first == first })
	if i < 0 {
		mem.Unsupported("a pointer in `%s`", b.Name)
	}
	mem.open(fields[i])
	p := mem.at(fields[i], offset, initialWord)
	p.Base = term.Sub(p.Base, p.Offset)
	return p
}

// loadPointer loads one of a type from an offset of a place in memory.
func (mem *Model) loadPointer(from Place, t *mir.Type, offset int, read types.Reader) values.Value {
	var fields []*field
	allocations := mem.OptionsOf(from.Start.Allocation)
	for _, allocation := range allocations {
		for _, f := range mem.fieldsOf(allocation) {
			if f.typ.Kind == t.Kind && t.Elem != nil && mem.Crate.SameType(mem.Ctx, f.typ.Elem, t.Elem) {
				fields = append(fields, f)
			}
		}
	}
	if len(fields) == 0 || mem.Evaluation != nil {
		mem.Unsupported("a pointer that is stored in memory, other than as a field or an element of a parameter's buffer,")
	}
	address, at := read(offset, term.U64), mem.Hold(values.OffsetKind, term.Add(from.offset, term.Int(offset)))
	p := values.Pointer{Offset: term.Zero, Access: values.Writable}
	if types.IsUnsized(t.Elem) {
		p.Length = read(offset+pointerBytes, term.U64)
	}
	found := term.Zero
	for _, f := range fields {
		mem.open(f)
		f.table.loadedAt = new(mem.Span)
		v, isThis := mem.viewOf(f), mem.Simplify(term.And(term.Equal(from.Start.Allocation, term.Int(f.table.Allocation)), f.holds(at)))
		mem.When(term.Or(term.Truth(len(fields) == 1), isThis), func() {
			mem.setView(v, mem.at(f, at, func(allocation int, offset *term.Term) *term.Term {
				if allocation != f.table.Allocation {
					return mem.loadScalar(term.U64, kernel.Address{Allocation: term.Int(allocation), Offset: offset, Align: 1}, kernel.Mode{})
				}
				return map[bool]*term.Term{true: address, false: p.Length}[offset == at]
			}))
		})
		if found = term.Or(found, isThis); p.Allocation == nil {
			p.Allocation = v.number
		}
		p.Allocation = term.If(isThis, v.number, p.Allocation)
	}
	mem.Undecided(kernel.Memory, term.Not(found), "loads a pointer from bytes that hold none of its type")
	if p.Allocation = mem.Hold(values.AllocationKind, p.Allocation); t.Kind == mir.TypeRef && !t.Mutable {
		p.Access = mem.SharedAccess(p, t.Elem)
	}
	return p.Value(t)
}

// viewOf gives a load its view. What that load gave earlier can be used no more.
func (mem *Model) viewOf(f *field) *view {
	key := viewKey{mem.Point, mem.Site, f, 0}
	for ; mem.stored.sites[key] != nil; key.ordinal++ {
		if !slices.Contains(mem.Temporaries, mem.stored.sites[key].loaded) {
			break
		}
	}
	v := mem.stored.sites[key]
	if v == nil {
		v = &view{field: f, first: mem.NewLocals(values.OffsetKind, 4)}
		stride := mem.Kernel.Allocations[f.heap-1].Stride
		v.number = term.Int(mem.AllocateAt(kernel.Allocation{Extent: term.Var(v.first + 2), Name: fmt.Sprintf(f.name, 0), Stride: stride, Ghost: true}, term.Var(v.first+1)))
		mem.stored.sites[key], mem.stored.views[v.number], mem.views[v.number] = v, v, mem.views[term.Int(f.heap)]
	}
	v.loaded = mem.Temporary(kernel.Local{Type: term.Bool})
	mem.InvalidateAllocations("what an earlier iteration loaded from memory", func(option *term.Term) bool { return option == v.number })
	return v
}

func (mem *Model) setView(v *view, p StoredPointer) {
	extent := term.Mul(term.Int(mem.Kernel.Allocations[v.heap-1].Stride), p.Length)
	for i, value := range []*term.Term{p.Offset, p.Base, extent, p.Null} {
		mem.Emit(kernel.Assign{Target: v.first + i, Value: mem.Simplify(value)})
	}
}

func (mem *Model) viewsIn(allocation *term.Term) (all []*view) {
	for _, option := range mem.OptionsOf(allocation) {
		if v := mem.stored.views[option]; v != nil {
			all = append(all, v)
		}
	}
	return all
}

// toHeap takes an offset in a view to one in its heap, and leaves any other.
func (mem *Model) toHeap(allocation, offset *term.Term) (_, _ *term.Term) {
	views := mem.viewsIn(allocation)
	if len(views) == 0 {
		return allocation, offset
	}
	var heap, start *term.Term
	for _, option := range mem.OptionsOf(allocation) {
		here, from := option, term.Zero
		if v := mem.stored.views[option]; v != nil {
			here, from = term.Int(v.heap), term.Var(v.first)
		}
		if heap == nil {
			heap, start = here, from
		}
		heap, start = term.If(term.Equal(allocation, option), here, heap), term.If(term.Equal(allocation, option), from, start)
	}
	return mem.Hold(values.AllocationKind, heap), mem.Hold(values.OffsetKind, term.Add(start, offset))
}

// inHeap checks an access that may go through a view, and returns where it goes.
func (mem *Model) inHeap(at kernel.Address, ty term.Type) kernel.Address {
	if len(mem.viewsIn(at.Allocation)) > 0 {
		mem.Defined(spans(at.Offset, term.Int(ty.Size()), mem.Extent(at.Allocation)), "reaches out of bounds")
		mem.Defined(term.IsMultiple(term.Add(mem.Base(at.Allocation), at.Offset), at.Align), "uses a misaligned pointer")
		at.Allocation, at.Offset = mem.toHeap(at.Allocation, at.Offset)
		at.Align = 1
	}
	return at
}

func (mem *Model) isNullStored(p values.Pointer) *term.Term {
	null := term.Zero
	for _, v := range mem.viewsIn(p.Allocation) {
		null = term.Or(null, term.And(term.Equal(p.Allocation, v.number), term.Var(v.first+3)))
	}
	return null
}

// refuseStoredPair stops where it matters whether two pointers share an allocation, and their views do not tell.
// Unless ofOneHeap is set, that they may share one is the kernel's own claim.
func (mem *Model) refuseStoredPair(a, b values.Pointer, ofOneHeap bool) {
	ours, theirs := mem.viewsIn(a.Allocation), mem.viewsIn(b.Allocation)
	related := !ofOneHeap && len(ours)+len(theirs) > 0 && !slices.Equal(mem.OptionsOf(a.Allocation), mem.OptionsOf(b.Allocation))
	for _, v := range ours {
		related = related || slices.ContainsFunc(theirs, func(w *view) bool { return v != w && v.heap == w.heap })
	}
	if related {
		mem.Unsupported("relating a pointer that was loaded from memory to another")
	}
}

// CheckStoredPointers refuses a table that may change, and empties the views.
func (mem *Model) CheckStoredPointers() {
	for i := range mem.Kernel.Allocations {
		if t := mem.stored.tables[term.Int(i+1)]; t != nil && t.loadedAt != nil && mem.Written[term.Int(i+1)] {
			mem.Span = *t.loadedAt
			mem.Unsupported("a pointer that is stored in `%s`, which the kernel writes,", t.Name)
		}
		if a := &mem.Kernel.Allocations[i]; mem.stored.views[term.Int(i+1)] != nil {
			a.Base, a.Extent = term.Zero, term.Zero
		}
	}
}
