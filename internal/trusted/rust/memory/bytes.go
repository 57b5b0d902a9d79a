package memory

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/paths"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// A reader gives the number of a type at a byte offset of a value, and a writer takes one.
type (
	writer func(offset int, ty term.Type, number *term.Term)
)

// Decode builds a value of a type from the bytes at an offset. An invalid value is a fault.
func (mem *Model) Decode(t *mir.Type, offset int, read types.Reader) values.Value {
	mem.TakeApart(1)
	parts := mem.Strip(t)
	switch {
	case parts.Count > values.MaxElements:
		mem.Unsupported("moving an array of more than %d elements", values.MaxElements)
	case types.IsPointer(t) && mem.stored.loading != nil:
		return mem.loadPointer(*mem.stored.loading, t, offset, read)
	case types.IsPointer(parts.Element) && (mem.stored.loading == nil || parts.MaybeUninit):
		mem.Unsupported("a pointer that is made from bytes")
	case t.Kind == mir.TypeArray:
		stride, _ := mem.SizeOf(t.Elem)
		mem.TakeApart(mem.Length(t))
		elements := make([]values.Value, mem.Length(t))
		for i := range elements {
			elements[i] = mem.Decode(t.Elem, offset+i*stride, read)
		}
		return values.Array(t, elements)
	case types.IsScalar(parts.Element) && parts.Count == 1 && !parts.MaybeUninit && !mem.WrapsArray(t):
		bits := read(offset, mem.ScalarType(t))
		mem.requireValid(t, bits, mem.Validity(t, bits))
		return mem.Scalar(t, bits)
	case mem.Unwrap(t) != nil:
		return mem.Retype(mem.Decode(mem.Unwrap(t), offset, read), t)
	}
	layout := mem.Layout(t)
	if layout.Kind == rustc.Enum {
		return mem.decodeEnum(t, layout, offset, read)
	}
	return mem.decodeFields(t, "", layout.Fields, offset, read)
}

func (mem *Model) decodeFields(t *mir.Type, variant string, fields []rustc.Field, offset int, read types.Reader) values.Value {
	decoded := make([]values.Value, len(fields))
	for i, field := range fields {
		decoded[i] = mem.Decode(mem.FieldType(t, field), offset+int(field.Offset), read)
	}
	return values.Record(t, paths.Plain(variant), decoded...)
}

func (mem *Model) decodeEnum(t *mir.Type, layout *rustc.Layout, offset int, read types.Reader) values.Value {
	discriminant := mem.decodeDiscriminant(t, layout, offset, read)
	var from func(variants []rustc.Variant) values.Value
	from = func(variants []rustc.Variant) values.Value {
		if len(variants) == 0 {
			return values.Value{Type: t}
		}
		return mem.Either(term.Equal(discriminant, mem.Discriminant(variants[0])), func() values.Value {
			return mem.decodeFields(t, variants[0].Name, variants[0].Fields, offset, read)
		}, func() values.Value { return from(variants[1:]) })
	}
	withFields := slices.DeleteFunc(slices.Clone(layout.Variants), func(v rustc.Variant) bool { return len(v.Fields) == 0 })
	return from(withFields).Tagged(discriminant)
}

func (mem *Model) decodeDiscriminant(t *mir.Type, layout *rustc.Layout, offset int, read types.Reader) *term.Term {
	if layout.Tag == nil {
		if len(layout.Variants) != 1 {
			mem.Unsupported("the enum `%s`, which stores no tag, as bytes", t)
		}
		return mem.Discriminant(layout.Variants[0])
	}
	tag := read(offset+int(layout.Tag.Offset), types.TagType(layout))
	mem.requireValid(t, tag, types.TagValidity(layout, tag))
	// The variant without bits of its own, if there is one, takes all the others.
	rest := max(0, slices.IndexFunc(layout.Variants, func(v rustc.Variant) bool { return v.TagBits == nil }))
	discriminant := mem.Discriminant(layout.Variants[rest])
	for i, variant := range layout.Variants {
		if i != rest {
			discriminant = term.If(term.Equal(tag, mem.TagBits(t, variant)), mem.Discriminant(variant), discriminant)
		}
	}
	return mem.Hold(values.TagKind, discriminant)
}

// encode passes each scalar of a value to write, with its byte offset.
func (mem *Model) encode(v values.Value, offset int, write writer) {
	mem.TakeApart(1)
	t := v.Type
	switch {
	case types.IsPointer(t):
		mem.Unsupported("a pointer that is written to memory or turned into bytes")
	case types.IsScalar(t):
		write(offset, mem.ScalarType(t), mem.Bits(v))
	case t.Kind == mir.TypeArray:
		stride, _ := mem.SizeOf(t.Elem)
		for i := range mem.Length(t) {
			mem.encode(v.Element(i, mem.Length(t), t.Elem), offset+i*stride, write)
		}
	case mem.Unwrap(t) != nil:
		mem.encode(values.Value{Type: mem.Unwrap(t), Columns: mem.initialised(v).Columns}, offset, write)
	default:
		layout := mem.Layout(t)
		mem.encodeFields(v, "", layout.Fields, offset, write)
		for _, variant := range layout.Variants {
			mem.encodeVariant(v, layout, variant, offset, write)
		}
	}
}

func (mem *Model) encodeFields(v values.Value, variant string, fields []rustc.Field, offset int, write writer) {
	for i, field := range fields {
		mem.encode(v.Field(values.FieldPath(paths.Plain(variant), i), mem.FieldType(v.Type, field)), offset+int(field.Offset), write)
	}
}

func (mem *Model) encodeVariant(v values.Value, layout *rustc.Layout, variant rustc.Variant, offset int, write writer) {
	actual, expected := mem.Part(v, values.TagPath), mem.Discriminant(variant)
	if known := mem.OptionsOf(actual); known != nil && !slices.Contains(known, expected) {
		return
	}
	mem.When(term.Equal(actual, expected), func() {
		if layout.Tag != nil && variant.TagBits != nil {
			write(offset+int(layout.Tag.Offset), types.TagType(layout), term.Const(variant.TagBits))
		}
		mem.encodeFields(v, variant.Name, variant.Fields, offset, write)
	})
}

// addressAt is the address of a number at an offset of a place in memory.
func (mem *Model) addressAt(p Place, offset int, ty term.Type) kernel.Address {
	p, mem.AccessTag = p.Advance(offset, term.One), p.Start.Tagged()
	return mem.inHeap(kernel.Address{Allocation: p.Start.Allocation, Offset: mem.Simplify(p.offset), Align: p.Align}, ty)
}

// checkWhole requires what the accesses to a place's scalars do not: that its padding is in bounds,
// and that a raw pointer has the alignment of its own type.
func (mem *Model) checkWhole(p Place) {
	size, _ := mem.SizeOf(p.Type)
	if size == 0 {
		return
	}
	if p.raw && !types.IsScalar(mem.Strip(p.Type).Element) {
		mem.Defined(spans(p.offset, term.Int(size), mem.Extent(p.Start.Allocation)), "reaches out of bounds")
	}
	if p.raw && p.offset != p.Start.Offset {
		mem.Defined(term.AtMost(term.Zero, p.Start.Offset), "reaches out of bounds")
	}
	if p.raw && (p.Align < p.startAlign || !types.IsScalar(mem.Strip(p.Type).Element)) {
		mem.Defined(term.IsMultiple(term.Add(mem.Base(p.Start.Allocation), p.Start.Offset), p.startAlign), "uses a misaligned pointer")
	}
}

func (mem *Model) loadMemory(p Place) (v values.Value) {
	mem.checkWhole(p)
	read := mem.memoryReader(p)
	defer func(outer *Place) { mem.stored.loading = outer }(mem.stored.loading)
	mem.stored.loading = &p
	mem.moving(p, func(accessed func(term.Type)) {
		v = mem.Decode(p.Type, 0, func(offset int, ty term.Type) *term.Term {
			accessed(ty)
			return read(offset, ty)
		})
	})
	return v
}

func (mem *Model) memoryReader(p Place) types.Reader {
	return func(offset int, ty term.Type) *term.Term {
		if ty == term.Bool {
			return mem.loadBool(mem.addressAt(p, offset, ty))
		}
		return mem.loadScalar(ty, mem.addressAt(p, offset, ty), kernel.Mode{})
	}
}

// loadBool reads one bit from a buffer of bools, and elsewhere the byte, so that an invalid one shows.
func (mem *Model) loadBool(at kernel.Address) *term.Term {
	known := mem.OptionsOf(at.Allocation)
	if !slices.ContainsFunc(known, func(option *term.Term) bool { return !mem.HoldsOnlyBools(option) }) {
		return mem.loadScalar(term.Bool, at, kernel.Mode{})
	}
	bits := mem.loadScalar(term.U8, at, kernel.Mode{})
	for _, option := range known {
		if mem.HoldsOnlyBools(option) {
			bits = term.If(term.Equal(at.Allocation, option), term.Mod(bits, term.Int(2)), bits)
		}
	}
	return bits
}

func (mem *Model) loadScalar(ty term.Type, at kernel.Address, mode kernel.Mode) *term.Term {
	local := mem.Temporary(kernel.Local{Type: ty})
	mem.Emit(kernel.Load{Target: local, Address: at, Mode: mode})
	mem.loadedFrom[term.Var(local)] = at
	return term.Var(local)
}

func (mem *Model) storeMemory(p Place, v values.Value) {
	mem.checkWhole(p)
	v.Type = p.Type
	v = mem.initialised(v)
	mem.noteStored(p)
	mem.moving(p, func(accessed func(term.Type)) {
		mem.encode(v, 0, func(offset int, ty term.Type, number *term.Term) {
			accessed(ty)
			mem.Emit(kernel.Store{Type: ty, Address: mem.addressAt(p, offset, ty), Value: number})
		})
	})
	mem.noteVariantsStored(p, v)
}

// piece is a scalar at a byte offset of a value.
type piece struct {
	offset int
	ty     term.Type
	number *term.Term
}

// piecesReader reads numbers out of little-endian pieces.
func (mem *Model) piecesReader(pieces []piece) types.Reader {
	return func(offset int, ty term.Type) *term.Term {
		sum, covered := term.Zero, 0
		for _, p := range pieces {
			from, to := max(offset, p.offset), min(offset+ty.Size(), p.offset+p.ty.Size())
			if from >= to {
				continue
			}
			bits := term.Div(mem.Unsigned(p.ty, p.number), term.Pow2(term.Int(8*(from-p.offset))))
			bits = term.Mod(bits, term.Pow2(term.Int(8*(to-from))))
			sum, covered = term.Add(sum, term.Mul(bits, term.Pow2(term.Int(8*(from-offset))))), covered+to-from
		}
		if covered != ty.Size() {
			mem.Unsupported("reading padding or uninitialised bytes as a number")
		}
		return mem.Wrap(term.IntegerType(8*ty.Size(), ty.Signed()), sum)
	}
}

// transmuteBytes converts a value through its bytes.
func (mem *Model) transmuteBytes(v values.Value, t *mir.Type) values.Value {
	var pieces []piece
	if layout := mem.FieldlessEnum(v.Type); layout != nil {
		tag := term.Zero
		for _, variant := range layout.Variants {
			tag = term.If(term.Equal(mem.Part(v, values.TagPath), mem.Discriminant(variant)), mem.TagBits(v.Type, variant), tag)
		}
		return mem.Decode(t, 0, mem.piecesReader([]piece{{int(layout.Tag.Offset), types.TagType(layout), tag}}))
	}
	block := mem.Block
	mem.encode(v, 0, func(offset int, ty term.Type, number *term.Term) {
		if mem.Block != block {
			mem.Unsupported("transmuting a `%s` whose variant is not known", v.Type)
		}
		pieces = append(pieces, piece{offset, ty, number})
	})
	return mem.Decode(t, 0, mem.piecesReader(pieces))
}
