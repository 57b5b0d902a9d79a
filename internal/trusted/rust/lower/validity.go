package lower

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// assumeValid lists that the host passes one of a type's values, where not all its bit patterns are.
func (l *lowering) assumeValid(what string, t *mir.Type) {
	l.Assume("%s is a valid %s at launch", what, t)
}

// assumeValidElements says that memory which the launch initialises holds values of its type.
func (l *lowering) assumeValidElements(allocation int, offset, length *term.Term, t *mir.Type, name string) {
	for t.Kind == mir.TypeArray {
		length, t = term.Mul(term.Int(l.length(t)), length), t.Elem
	}
	size, _ := l.sizeOf(t)
	index := kernel.Binder{Var: kernel.FirstLocal, Low: term.Zero, Limit: length}
	start := term.Mul(term.Var(index.Var), term.Int(size))
	if offset != term.Zero {
		start = term.Add(offset, start)
	}
	var valid *term.Term
	// Where the type cannot be taken apart, no load of it can either.
	if l.Attempt(func() {
		valid = l.storedValidity(t, 0, func(at int, ty term.Type) *term.Term {
			return term.Initial(allocation, ty, term.Add(start, term.Int(at)))
		})
	}) == nil && !valid.IsTrue() {
		l.Given(valid, "each element of "+name+" is a valid "+t.String(), index)
		l.assumeValid("each element of "+name, t)
	}
	l.takeApart(0) // a type that is only too large can still be loaded in parts
}

// storedValidity says that the bytes at an offset hold a value of a type.
func (l *lowering) storedValidity(t *mir.Type, offset int, read reader) *term.Term {
	l.takeApart(1)
	var parts []*term.Term
	add := func(condition *term.Term) {
		if !condition.IsTrue() {
			parts = append(parts, condition)
		}
	}
	addFields := func(guard *term.Term, fields []rustc.Field) {
		for _, field := range fields {
			if valid := l.storedValidity(l.fieldType(t, field), offset+int(field.Offset), read); guard.IsTrue() {
				add(valid)
			} else if !valid.IsTrue() {
				add(term.Implies(guard, valid))
			}
		}
	}
	switch stripped := l.strip(t); {
	case stripped.maybeUninit || stripped.element.Kind == mir.TypePtr && l.unwrap(t) == nil:
	case isPointer(stripped.element):
		add(term.NotEqual(read(offset, term.U64), term.Zero))
	case t.Kind == mir.TypeArray:
		stride, _ := l.sizeOf(t.Elem)
		for i := 0; i < l.length(t) && (i == 0 || len(parts) > 0); i++ {
			add(l.storedValidity(t.Elem, offset+i*stride, read))
		}
	case isScalar(stripped.element) && !l.wrapsArray(t):
		add(l.validity(t, read(offset, term.IntegerType(stripped.element.Bits, stripped.element.Signed))))
	case l.unwrap(t) != nil:
		add(l.storedValidity(l.unwrap(t), offset, read))
	default:
		layout := l.layout(t)
		addFields(term.One, layout.Fields)
		if layout.Tag == nil {
			for _, variant := range layout.Variants {
				addFields(term.One, variant.Fields)
			}
			break
		}
		tag := read(offset+int(layout.Tag.Offset), tagType(layout))
		add(tagValidity(layout, tag))
		for _, variant := range layout.Variants {
			addFields(selects(layout, variant, tag), variant.Fields)
		}
	}
	return term.All(parts...)
}

// selects says that a stored tag means a variant.
func selects(layout *rustc.Layout, variant rustc.Variant, tag *term.Term) *term.Term {
	if variant.TagBits != nil {
		return term.Equal(tag, term.Const(variant.TagBits))
	}
	var others []*term.Term
	for _, other := range layout.Variants {
		if other.TagBits != nil {
			others = append(others, term.NotEqual(tag, term.Const(other.TagBits)))
		}
	}
	return term.All(others...)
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
}

// keepValid finds the cells of an allocation that holds elements of a type from its start.
func (l *lowering) keepValid(allocation int, element *mir.Type) {
	var cells []cell
	if l.known.punsBuffers || l.Attempt(func() { cells = l.cellsOf(element, 0) }) != nil || len(cells) > maxCells {
		return
	}
	for i := range cells {
		cells[i].stride, _ = l.sizeOf(element)
	}
	l.cells[term.Int(allocation)] = cells
}

func (l *lowering) cellsOf(t *mir.Type, offset int) []cell {
	l.takeApart(1)
	var cells []cell
	switch {
	case t.Kind == mir.TypeBool || t.Kind == mir.TypeChar:
		cells = append(cells, cell{typ: t, offset: offset, size: t.Bits / 8, valid: func(bits *term.Term) *term.Term { return l.validity(t, bits) }})
	case isScalar(t) || isPointer(t) || l.unwrap(t) != nil:
	case t.Kind == mir.TypeArray:
		stride, _ := l.sizeOf(t.Elem)
		for i := range min(l.length(t), maxCells+1) {
			cells = append(cells, l.cellsOf(t.Elem, offset+i*stride)...)
		}
	default:
		layout := l.layout(t)
		for _, field := range layout.Fields {
			cells = append(cells, l.cellsOf(l.fieldType(t, field), offset+int(field.Offset))...)
		}
		if layout.Tag != nil && !slices.ContainsFunc(layout.Variants, func(v rustc.Variant) bool { return v.TagBits == nil }) {
			valid := func(bits *term.Term) *term.Term { return tagValidity(layout, bits) }
			cells = append(cells, cell{typ: t, offset: offset + int(layout.Tag.Offset), size: int(layout.Tag.Size), valid: valid})
		}
	}
	return cells
}

// past is how far an offset lies after the last start of the cell.
func (c cell) past(offset *term.Term) *term.Term {
	return term.Mod(term.Sub(offset, term.Int(c.offset)), term.Int(c.stride))
}

// requireValid checks a number that is about to become a value of a type, or its tag.
func (l *lowering) requireValid(t *mir.Type, bits, valid *term.Term) {
	at := l.loadedFrom[bits]
	for _, c := range l.cells[at.Allocation] {
		if c.typ.String() == t.String() {
			valid = term.Or(term.Equal(c.past(at.Offset), term.Zero), valid)
		}
	}
	l.Defined(valid, "makes an invalid "+t.String())
}

// requireCellsKept checks a write. stored is nil if the value is not known yet.
func (l *lowering) requireCellsKept(at kernel.Address, ty term.Type, stored *term.Term) {
	for _, option := range l.OptionsOf(at.Allocation) {
		for _, c := range l.cells[option] {
			past := c.past(at.Offset)
			kept := term.And(term.AtMost(term.Int(c.size), past), term.AtMost(past, term.Int(c.stride-ty.Size())))
			if stored != nil && ty.Size() == c.size {
				kept = term.Or(kept, term.And(term.Equal(past, term.Zero), c.valid(term.Wrap(term.IntegerType(8*c.size, false), stored))))
			}
			l.Defined(term.Or(term.NotEqual(at.Allocation, option), kept), "leaves an invalid "+c.typ.String()+" in a buffer")
		}
	}
}

// notePun records that a pointer is used at another type. Such code may write a cell in parts, so
// it is checked at its loads.
func (l *lowering) notePun(allocation *term.Term, name string) {
	l.noteCastTo(allocation, name)
	for _, option := range l.OptionsOf(allocation) {
		l.found.punsBuffers = l.found.punsBuffers || len(l.cells[option]) > 0
	}
}

// noteCast calls notePun unless a cast only adds or removes arrays and wrappers, or is one that core
// makes on its way to the same type.
func (l *lowering) noteCast(v value, from, to *mir.Type) {
	c, _ := v.column(allocationPath)
	if len(c.terms) != 1 || c.terms[0] == nil || from.IsUnit() || to.IsUnit() || l.insideIsNull() {
		return
	}
	if before, after := l.strip(from).element.String(), l.strip(to).element.String(); before != after {
		l.noteDeclared(c.terms[0], before)
		l.notePun(c.terms[0], after)
	}
}

// holdsOnlyBools reports whether every byte of an allocation is a bool, which can be loaded as one bit.
func (l *lowering) holdsOnlyBools(allocation *term.Term) bool {
	cells := l.cells[allocation]
	return len(cells) == 1 && cells[0].typ.Kind == mir.TypeBool && cells[0].stride == 1
}

// requireValidAs checks a value in a local that a pointer writes as one type, or reads as another.
func (l *lowering) requireValidAs(v value, from, to stripped) {
	if to.maybeUninit || !from.maybeUninit && from.leaf.String() == to.leaf.String() {
		return
	}
	if to.leaf.Kind == mir.TypeRef && from.leaf.Kind != mir.TypeRef {
		l.Unsupported("the use of a local `%s` as a `%s`", from.leaf, to.leaf)
	}
	l.requireValidLeaves(v, to.leaf)
}

// requireValidLeaves checks the numbers or the pointers of a value whose elements have a type.
func (l *lowering) requireValidLeaves(v value, leaf *mir.Type) {
	reason := "makes an invalid " + leaf.String()
	numbers, _ := v.column("")
	for _, number := range numbers.terms {
		if number != nil {
			l.Defined(l.validity(leaf, number), reason)
		}
	}
	allocations, _ := v.column(allocationPath)
	offsets, _ := v.column(offsetPath)
	for i, allocation := range allocations.terms {
		if allocation != nil && leaf.Kind != mir.TypePtr {
			l.Defined(term.Not(l.isNull(pointer{allocation: allocation, offset: offsets.terms[i], access: readOnly})), reason)
		}
	}
}
