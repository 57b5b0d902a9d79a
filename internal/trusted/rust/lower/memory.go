package lower

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// A reader gives the number of a type at a byte offset of a value, and a writer takes one.
type (
	reader func(offset int, ty term.Type) *term.Term
	writer func(offset int, ty term.Type, number *term.Term)
)

// decode builds a value of a type from the bytes at an offset. An invalid value is a fault.
func (l *lowering) decode(t *mir.Type, offset int, read reader) value {
	l.takeApart(1)
	parts := l.strip(t)
	switch {
	case parts.count > maxElements:
		l.Unsupported("moving an array of more than %d elements", maxElements)
	case isPointer(parts.element):
		l.Unsupported("a pointer that is stored in memory or made from bytes")
	case t.Kind == mir.TypeArray:
		stride, _ := l.sizeOf(t.Elem)
		l.takeApart(l.length(t))
		elements := make([]value, l.length(t))
		for i := range elements {
			elements[i] = l.decode(t.Elem, offset+i*stride, read)
		}
		return array(t, elements)
	case isScalar(parts.element) && parts.count == 1 && !parts.maybeUninit && !l.wrapsArray(t):
		bits := read(offset, l.scalarType(t))
		l.requireValid(t, bits, l.validity(t, bits))
		return l.scalar(t, bits)
	case l.unwrap(t) != nil:
		return l.retype(l.decode(l.unwrap(t), offset, read), t)
	}
	layout := l.layout(t)
	if layout.Kind == rustc.Enum {
		return l.decodeEnum(t, layout, offset, read)
	}
	return l.decodeFields(t, "", layout.Fields, offset, read)
}

func (l *lowering) wrapsArray(t *mir.Type) bool {
	for ; t != nil; t = l.unwrap(t) {
		if t.Kind == mir.TypeArray {
			return true
		}
	}
	return false
}

func (l *lowering) decodeFields(t *mir.Type, variant string, fields []rustc.Field, offset int, read reader) value {
	values := make([]value, len(fields))
	for i, field := range fields {
		values[i] = l.decode(l.fieldType(t, field), offset+int(field.Offset), read)
	}
	return record(t, paths.Plain(variant), values...)
}

func (l *lowering) decodeEnum(t *mir.Type, layout *rustc.Layout, offset int, read reader) value {
	discriminant := l.decodeDiscriminant(t, layout, offset, read)
	var from func(variants []rustc.Variant) value
	from = func(variants []rustc.Variant) value {
		if len(variants) == 0 {
			return value{typ: t}
		}
		return l.either(term.Equal(discriminant, l.discriminant(variants[0])), func() value {
			return l.decodeFields(t, variants[0].Name, variants[0].Fields, offset, read)
		}, func() value { return from(variants[1:]) })
	}
	withFields := slices.DeleteFunc(slices.Clone(layout.Variants), func(v rustc.Variant) bool { return len(v.Fields) == 0 })
	return from(withFields).tagged(discriminant)
}

func (l *lowering) decodeDiscriminant(t *mir.Type, layout *rustc.Layout, offset int, read reader) *term.Term {
	if layout.Tag == nil {
		if len(layout.Variants) != 1 {
			l.Unsupported("the enum `%s`, which stores no tag, as bytes", t)
		}
		return l.discriminant(layout.Variants[0])
	}
	tag := read(offset+int(layout.Tag.Offset), tagType(layout))
	l.requireValid(t, tag, tagValidity(layout, tag))
	// The variant without bits of its own, if there is one, takes all the others.
	rest := max(0, slices.IndexFunc(layout.Variants, func(v rustc.Variant) bool { return v.TagBits == nil }))
	discriminant := l.discriminant(layout.Variants[rest])
	for i, variant := range layout.Variants {
		if i != rest {
			discriminant = term.If(term.Equal(tag, l.tagBits(t, variant)), l.discriminant(variant), discriminant)
		}
	}
	return l.Hold(tagKind, discriminant)
}

func (l *lowering) tagBits(t *mir.Type, variant rustc.Variant) *term.Term {
	if variant.TagBits == nil {
		l.Unsupported("the layout of `%s`", t)
	}
	return term.Const(variant.TagBits)
}

func tagType(layout *rustc.Layout) term.Type { return term.IntegerType(8*int(layout.Tag.Size), false) }

func tagValidity(layout *rustc.Layout, tag *term.Term) *term.Term {
	var valid []*term.Term
	for _, variant := range layout.Variants {
		if variant.TagBits == nil {
			return term.One
		}
		valid = append(valid, term.Equal(tag, term.Const(variant.TagBits)))
	}
	return term.Any(valid...)
}

// encode passes each scalar of a value to write, with its byte offset.
func (l *lowering) encode(v value, offset int, write writer) {
	l.takeApart(1)
	t := v.typ
	switch {
	case isPointer(t):
		l.Unsupported("a pointer that is stored in memory or turned into bytes")
	case isScalar(t):
		write(offset, l.scalarType(t), l.bits(v))
	case t.Kind == mir.TypeArray:
		stride, _ := l.sizeOf(t.Elem)
		for i := range l.length(t) {
			l.encode(v.element(i, l.length(t), t.Elem), offset+i*stride, write)
		}
	case l.unwrap(t) != nil:
		l.encode(value{l.unwrap(t), l.initialised(v).columns}, offset, write)
	default:
		layout := l.layout(t)
		l.encodeFields(v, "", layout.Fields, offset, write)
		for _, variant := range layout.Variants {
			l.encodeVariant(v, layout, variant, offset, write)
		}
	}
}

func (l *lowering) encodeFields(v value, variant string, fields []rustc.Field, offset int, write writer) {
	for i, field := range fields {
		l.encode(v.field(fieldPath(paths.Plain(variant), i), l.fieldType(v.typ, field)), offset+int(field.Offset), write)
	}
}

func (l *lowering) encodeVariant(v value, layout *rustc.Layout, variant rustc.Variant, offset int, write writer) {
	actual, expected := l.part(v, tagPath), l.discriminant(variant)
	if known := l.OptionsOf(actual); known != nil && !slices.Contains(known, expected) {
		return
	}
	l.when(term.Equal(actual, expected), func() {
		if layout.Tag != nil && variant.TagBits != nil {
			write(offset+int(layout.Tag.Offset), tagType(layout), term.Const(variant.TagBits))
		}
		l.encodeFields(v, variant.Name, variant.Fields, offset, write)
	})
}

// addressAt is the address of the bytes at an offset of a place in memory.
func (l *lowering) addressAt(p place, offset int) kernel.Address {
	p, l.accessTag = p.advance(offset, term.One), p.start.tagged()
	return kernel.Address{Allocation: p.start.allocation, Offset: l.Simplify(p.offset), Align: p.align}
}

// checkWhole requires what the accesses to a place's scalars do not: that its padding is in bounds,
// and that a raw pointer has the alignment of its own type.
func (l *lowering) checkWhole(p place) {
	size, _ := l.sizeOf(p.typ)
	if size == 0 {
		return
	}
	if p.raw && !isScalar(l.strip(p.typ).element) {
		l.Defined(spans(p.offset, term.Int(size), l.Extent(p.start.allocation)), "reaches out of bounds")
	}
	if p.raw && p.offset != p.start.offset {
		l.Defined(term.AtMost(term.Zero, p.start.offset), "reaches out of bounds")
	}
	if p.raw && (p.align < p.startAlign || !isScalar(l.strip(p.typ).element)) {
		l.Defined(term.IsMultiple(term.Add(l.Base(p.start.allocation), p.start.offset), p.startAlign), "uses a misaligned pointer")
	}
}

func (l *lowering) loadMemory(p place) (v value) {
	l.checkWhole(p)
	read := l.memoryReader(p)
	l.moving(p, func(accessed func(term.Type)) {
		v = l.decode(p.typ, 0, func(offset int, ty term.Type) *term.Term {
			accessed(ty)
			return read(offset, ty)
		})
	})
	return v
}

func (l *lowering) memoryReader(p place) reader {
	return func(offset int, ty term.Type) *term.Term {
		if ty == term.Bool {
			return l.loadBool(l.addressAt(p, offset))
		}
		return l.loadScalar(ty, l.addressAt(p, offset), kernel.Mode{})
	}
}

// loadBool reads one bit from a buffer of bools, and elsewhere the byte, so that an invalid one shows.
func (l *lowering) loadBool(at kernel.Address) *term.Term {
	known := l.OptionsOf(at.Allocation)
	if !slices.ContainsFunc(known, func(option *term.Term) bool { return !l.holdsOnlyBools(option) }) {
		return l.loadScalar(term.Bool, at, kernel.Mode{})
	}
	bits := l.loadScalar(term.U8, at, kernel.Mode{})
	for _, option := range known {
		if l.holdsOnlyBools(option) {
			bits = term.If(term.Equal(at.Allocation, option), term.Mod(bits, term.Int(2)), bits)
		}
	}
	return bits
}

func (l *lowering) loadScalar(ty term.Type, at kernel.Address, mode kernel.Mode) *term.Term {
	local := l.Temporary(kernel.Local{Type: ty})
	l.Emit(kernel.Load{Target: local, Address: at, Mode: mode})
	l.loadedFrom[term.Var(local)] = at
	return term.Var(local)
}

func (l *lowering) storeMemory(p place, v value) {
	l.checkWhole(p)
	v.typ = p.typ
	v = l.initialised(v)
	l.noteStored(p)
	l.moving(p, func(accessed func(term.Type)) {
		l.encode(v, 0, func(offset int, ty term.Type, number *term.Term) {
			accessed(ty)
			l.Emit(kernel.Store{Type: ty, Address: l.addressAt(p, offset), Value: number})
		})
	})
	l.noteVariantsStored(p, v)
}

// piece is a scalar at a byte offset of a value.
type piece struct {
	offset int
	ty     term.Type
	number *term.Term
}

// piecesReader reads numbers out of little-endian pieces.
func (l *lowering) piecesReader(pieces []piece) reader {
	return func(offset int, ty term.Type) *term.Term {
		sum, covered := term.Zero, 0
		for _, p := range pieces {
			from, to := max(offset, p.offset), min(offset+ty.Size(), p.offset+p.ty.Size())
			if from >= to {
				continue
			}
			bits := term.Div(l.unsigned(p.ty, p.number), term.Pow2(term.Int(8*(from-p.offset))))
			bits = term.Mod(bits, term.Pow2(term.Int(8*(to-from))))
			sum, covered = term.Add(sum, term.Mul(bits, term.Pow2(term.Int(8*(from-offset))))), covered+to-from
		}
		if covered != ty.Size() {
			l.Unsupported("reading padding or uninitialised bytes as a number")
		}
		return l.Wrap(term.IntegerType(8*ty.Size(), ty.Signed()), sum)
	}
}

// transmuteBytes converts a value through its bytes.
func (l *lowering) transmuteBytes(v value, t *mir.Type) value {
	var pieces []piece
	if layout := l.fieldlessEnum(v.typ); layout != nil {
		tag := term.Zero
		for _, variant := range layout.Variants {
			tag = term.If(term.Equal(l.part(v, tagPath), l.discriminant(variant)), l.tagBits(v.typ, variant), tag)
		}
		return l.decode(t, 0, l.piecesReader([]piece{{int(layout.Tag.Offset), tagType(layout), tag}}))
	}
	block := l.Block
	l.encode(v, 0, func(offset int, ty term.Type, number *term.Term) {
		if l.Block != block {
			l.Unsupported("transmuting a `%s` whose variant is not known", v.typ)
		}
		pieces = append(pieces, piece{offset, ty, number})
	})
	return l.decode(t, 0, l.piecesReader(pieces))
}

// fieldlessEnum returns the layout of an enum that is only a tag, and nil for any other type.
func (l *lowering) fieldlessEnum(t *mir.Type) *rustc.Layout {
	if t.Kind != mir.TypeNamed || l.unwrap(t) != nil {
		return nil
	}
	layout := l.layout(t)
	if layout.Tag == nil || slices.ContainsFunc(layout.Variants, func(v rustc.Variant) bool { return len(v.Fields) > 0 }) {
		return nil
	}
	return layout
}
