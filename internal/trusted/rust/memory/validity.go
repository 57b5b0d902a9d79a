package memory

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// AssumeValid lists that the host passes one of a type's values, where not all its bit patterns are.
func (mem *Model) AssumeValid(what string, t *mir.Type) {
	mem.Assume("%s is a valid %s at launch", what, t)
}

// AssumeValidElements says that memory which the launch initialises holds values of its type.
func (mem *Model) AssumeValidElements(allocation int, offset, length *term.Term, t *mir.Type, name string) {
	for t.Kind == mir.TypeArray {
		length, t = term.Mul(term.Int(mem.Length(t)), length), t.Elem
	}
	size, _ := mem.SizeOf(t)
	index := kernel.Binder{Var: kernel.FirstLocal, Low: term.Zero, Limit: length}
	start := term.Mul(term.Var(index.Var), term.Int(size))
	if offset != term.Zero {
		start = term.Add(offset, start)
	}
	var valid *term.Term
	// Where the type cannot be taken apart, no load of it can either.
	if mem.Attempt(func() {
		valid = mem.StoredValidity(t, 0, func(at int, ty term.Type) *term.Term {
			return term.Initial(allocation, ty, term.Add(start, term.Int(at)))
		})
	}) == nil && !valid.IsTrue() {
		mem.Given(valid, "each element of "+name+" is a valid "+t.String(), index)
		mem.AssumeValid("each element of "+name, t)
	}
	mem.TakeApart(0) // a type that is only too large can still be loaded in parts
}

// A proof knows nothing of what a load reads from a buffer that the kernel writes, so it could not
// show that a bool or a tag there is valid. Instead each store must keep such cells valid, and then
// a load of one needs no check.

// maxCells is the most cells of one element that are kept valid.
const maxCells = 16

// cell is a scalar in each element of a buffer that must be valid whatever the others hold.
type cell struct {
	// typ is the scalar's type, or the enum that it is the tag of.
	typ                  *mir.Type
	offset, size, stride int
	valid                func(bits *term.Term) *term.Term
	// start is where a guarded buffer lies in its allocation.
	start *term.Term
}

// KeepValid finds the cells of an allocation that holds elements of a type from its start.
func (mem *Model) KeepValid(allocation int, element *mir.Type) {
	var cells []cell
	if mem.known.punsBuffers || mem.Attempt(func() { cells = mem.cellsOf(element, 0) }) != nil || len(cells) > maxCells {
		return
	}
	for i := range cells {
		cells[i].stride, _ = mem.SizeOf(element)
	}
	mem.cells[term.Int(allocation)] = cells
}

func (mem *Model) cellsOf(t *mir.Type, offset int) []cell {
	mem.TakeApart(1)
	var cells []cell
	switch {
	case t.Kind == mir.TypeBool || t.Kind == mir.TypeChar:
		cells = append(cells, cell{typ: t, offset: offset, size: t.Bits / 8, valid: func(bits *term.Term) *term.Term { return mem.Validity(t, bits) }})
	case types.IsScalar(t) || types.IsPointer(t) || mem.Unwrap(t) != nil:
	case t.Kind == mir.TypeArray:
		stride, _ := mem.SizeOf(t.Elem)
		for i := range min(mem.Length(t), maxCells+1) {
			cells = append(cells, mem.cellsOf(t.Elem, offset+i*stride)...)
		}
	default:
		layout := mem.Layout(t)
		for _, field := range layout.Fields {
			cells = append(cells, mem.cellsOf(mem.FieldType(t, field), offset+int(field.Offset))...)
		}
		if layout.Tag != nil && !slices.ContainsFunc(layout.Variants, func(v rustc.Variant) bool { return v.TagBits == nil }) {
			valid := func(bits *term.Term) *term.Term { return types.TagValidity(layout, bits) }
			cells = append(cells, cell{typ: t, offset: offset + int(layout.Tag.Offset), size: int(layout.Tag.Size), valid: valid})
		}
	}
	return cells
}

// Guard finds all the scalars of a buffer's elements that have invalid values. One that is no cell never counts as valid.
func (mem *Model) Guard(allocation int, start *term.Term, element *mir.Type) {
	for element.Kind == mir.TypeArray {
		element = element.Elem
	}
	stride, _ := mem.SizeOf(element)
	never := func(*term.Term) *term.Term { return term.Zero }
	var cells []cell
	if mem.Attempt(func() {
		cells = mem.cellsOf(element, 0)
		sizes := map[int]int{}
		valid := mem.StoredValidity(element, 0, func(at int, ty term.Type) *term.Term {
			sizes[at] = max(sizes[at], ty.Size())
			return term.Var(kernel.FirstLocal + at)
		})
		for _, scalar := range valid.Vars() {
			if at := scalar - kernel.FirstLocal; !slices.ContainsFunc(cells, func(c cell) bool { return c.offset == at }) {
				cells = append(cells, cell{typ: element, offset: at, size: sizes[at], valid: never})
			}
		}
	}) != nil || len(cells) > maxCells {
		cells = []cell{{typ: element, size: stride, valid: never}}
	}
	mem.ResetParts()
	for _, c := range cells {
		c.start, c.stride = start, stride
		mem.guarded[term.Int(allocation)] = append(mem.guarded[term.Int(allocation)], c)
	}
}

// doubtGuarded checks a write in a kernel that uses such a buffer at another type. What it leaves invalid it may mend later.
func (mem *Model) doubtGuarded(at kernel.Address, ty term.Type, stored *term.Term) {
	for _, option := range mem.OptionsOf(at.Allocation) {
		for _, c := range mem.guarded[option] {
			offset := term.Sub(at.Offset, c.start)
			kept := term.Not(term.Within(term.One, c.past(offset), term.Int(c.size)))
			for i := range ty.Size() {
				valid := term.Zero
				if stored != nil && i+c.size <= ty.Size() {
					valid = c.valid(term.BitField(stored, 8*i, 8*c.size))
				}
				kept = term.And(kept, term.Or(term.NotEqual(c.past(term.Add(offset, term.Int(i))), term.Zero), valid))
			}
			mem.Undecided(kernel.Memory, term.And(term.Equal(at.Allocation, option), term.Not(kept)), "leaves an invalid "+c.typ.String()+" in a buffer")
		}
	}
}

// past is how far an offset lies after the last start of the cell.
func (c cell) past(offset *term.Term) *term.Term {
	return term.Mod(term.Sub(offset, term.Int(c.offset)), term.Int(c.stride))
}

// requireValid checks a number that is about to become a value of a type, or its tag.
func (mem *Model) requireValid(t *mir.Type, bits, valid *term.Term) {
	at := mem.loadedFrom[bits]
	for _, c := range mem.cells[at.Allocation] {
		if c.typ.String() == t.String() {
			valid = term.Or(term.Equal(c.past(at.Offset), term.Zero), valid)
		}
	}
	mem.Defined(valid, "makes an invalid "+t.String())
}

// requireCellsKept checks a write. stored is nil if the value is not known yet.
func (mem *Model) requireCellsKept(at kernel.Address, ty term.Type, stored *term.Term) {
	if mem.known.punsBuffers {
		mem.doubtGuarded(at, ty, stored)
	}
	for _, option := range mem.OptionsOf(at.Allocation) {
		for _, c := range mem.cells[option] {
			past := c.past(at.Offset)
			kept := term.And(term.AtMost(term.Int(c.size), past), term.AtMost(past, term.Int(c.stride-ty.Size())))
			if stored != nil && ty.Size() == c.size {
				kept = term.Or(kept, term.And(term.Equal(past, term.Zero), c.valid(term.Wrap(term.IntegerType(8*c.size, false), stored))))
			}
			mem.Defined(term.Or(term.NotEqual(at.Allocation, option), kept), "leaves an invalid "+c.typ.String()+" in a buffer")
		}
	}
}

// NotePun records that a pointer is used at another type. Such code may write a cell in parts, so
// it is checked at its loads, and a store that may leave it invalid is undecided.
func (mem *Model) NotePun(allocation *term.Term, name string) {
	mem.noteCastTo(allocation, name)
	mem.noteGuardedPun(allocation)
}

func (mem *Model) noteGuardedPun(allocation *term.Term) {
	for _, option := range mem.OptionsOf(allocation) {
		mem.found.punsBuffers = mem.found.punsBuffers || len(mem.guarded[option]) > 0
	}
}

// NoteCast calls notePun unless a cast only adds or removes arrays and wrappers, or is one that core
// makes on its way to the same type.
func (mem *Model) NoteCast(v values.Value, fromPointer, toPointer *mir.Type) {
	from, to := fromPointer.Elem, toPointer.Elem
	mem.CheckText(v, from, to, toPointer.Mutable)
	c, _ := v.Column(values.AllocationPath)
	if len(c.Terms) != 1 || c.Terms[0] == nil || from.IsUnit() || to.IsUnit() || mem.InsideIsNull() {
		return
	}
	if before, after := mem.Strip(from).Element.String(), mem.Strip(to).Element.String(); before != after {
		mem.NoteDeclared(c.Terms[0], before)
		mem.NotePun(c.Terms[0], after)
	} else if mem.Strip(from).Leaf.String() != mem.Strip(to).Leaf.String() { // as from NonZero to its number
		mem.noteGuardedPun(c.Terms[0])
	}
}

// HoldsOnlyBools reports whether every byte of an allocation is a bool, which can be loaded as one bit.
func (mem *Model) HoldsOnlyBools(allocation *term.Term) bool {
	cells := mem.cells[allocation]
	return len(cells) == 1 && cells[0].typ.Kind == mir.TypeBool && cells[0].stride == 1
}

// requireValidAs checks a value in a local that a pointer writes as one type, or reads as another.
func (mem *Model) requireValidAs(v values.Value, from, to types.Stripped) {
	if to.MaybeUninit || !from.MaybeUninit && from.Leaf.String() == to.Leaf.String() {
		return
	}
	if to.Leaf.Kind == mir.TypeRef && from.Leaf.Kind != mir.TypeRef {
		mem.Unsupported("the use of a local `%s` as a `%s`", from.Leaf, to.Leaf)
	}
	mem.requireValidLeaves(v, to.Leaf)
}

// requireValidLeaves checks the numbers or the pointers of a value whose elements have a type.
func (mem *Model) requireValidLeaves(v values.Value, leaf *mir.Type) {
	reason := "makes an invalid " + leaf.String()
	numbers, _ := v.Column("")
	for _, number := range numbers.Terms {
		if number != nil {
			mem.Defined(mem.Validity(leaf, number), reason)
		}
	}
	allocations, _ := v.Column(values.AllocationPath)
	offsets, _ := v.Column(values.OffsetPath)
	for i, allocation := range allocations.Terms {
		if allocation != nil && leaf.Kind != mir.TypePtr {
			mem.Defined(term.Not(mem.IsNull(values.Pointer{Allocation: allocation, Offset: offsets.Terms[i], Access: values.ReadOnly})), reason)
		}
	}
}
