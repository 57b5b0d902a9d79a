package memory

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// maxUnrolled is the most elements that a bulk operation handles without a loop.
const maxUnrolled = 16

// behindElement lowers work on one of the elements from a pointer on.
func (mem *Model) behindElement(v values.Value, index *term.Term, work func(Place) values.Value) values.Value {
	return mem.Behind(mem.Offset(mem.PointerOf(v), v.Type.Elem, index).Value(v.Type), work)
}

// eachIndex runs body for each number below count.
func (mem *Model) eachIndex(count *term.Term, body func(index *term.Term)) {
	known, ok := mem.Simplify(count).Small()
	if !ok || known > maxUnrolled && mem.Evaluation == nil {
		mem.repeat(count, body)
		return
	}
	for i := range known {
		body(term.Int(i))
	}
}

// requireAligned checks a pointer that a bulk operation may not access at all.
func (mem *Model) requireAligned(v values.Value) {
	mem.ByTarget(mem.PointerOf(v), func(p values.Pointer) values.Value {
		if _, isTarget := mem.TargetOf(p.Allocation); !isTarget {
			_, align := mem.SizeOf(v.Type.Elem)
			mem.Defined(term.IsMultiple(term.Add(mem.Base(p.Allocation), p.Offset), align), "uses a misaligned pointer")
		}
		return values.Unit
	})
}

func (mem *Model) requireApart(a, b values.Value, count *term.Term) {
	from, to := mem.PointerOf(a), mem.PointerOf(b)
	mem.refuseStoredPair(from, to, true)
	mem.ByTarget(from, func(from values.Pointer) values.Value {
		size := term.Mul(term.Int(mem.stride(from, a.Type.Elem)), count)
		apart := term.Or(term.AtMost(term.Add(from.Offset, size), to.Offset), term.AtMost(term.Add(to.Offset, size), from.Offset))
		mem.Defined(term.Or(term.NotEqual(from.Allocation, to.Allocation), apart), "copies between ranges that overlap")
		return values.Unit
	})
}

// CopyElements copies count elements from one pointer to another.
func (mem *Model) CopyElements(source, destination values.Value, count *term.Term, mayOverlap bool) {
	if mem.IsZeroSized(source.Type.Elem) {
		return
	}
	source, destination, count = mem.Snapshot(source), mem.Snapshot(destination), mem.Wrap(term.U64, count)
	mem.refuseStoredPair(mem.PointerOf(source), mem.PointerOf(destination), true)
	mem.requireAligned(source)
	mem.requireAligned(destination)
	if !mayOverlap && mem.copyAsBytes(source, destination, count) {
		return
	}
	backwards := term.Zero
	if from, to := mem.PointerOf(source), mem.PointerOf(destination); mayOverlap {
		backwards = mem.Wrap(term.Bool, term.And(term.Equal(from.Allocation, to.Allocation), term.Less(from.Offset, to.Offset)))
		if len(mem.BuffersIn(mem.OptionsOf(from.Allocation))) > 1 { // only buffers that share an allocation have addresses for offsets
			mem.IgnoreTests(ir.OrderTest)
		}
	} else {
		mem.requireApart(source, destination, count)
	}
	mem.eachIndex(count, func(index *term.Term) {
		index = term.If(backwards, term.Sub(term.Sub(count, term.One), index), index)
		element := mem.behindElement(source, index, mem.LoadPlace)
		mem.behindElement(destination, index, func(p Place) values.Value { return mem.StorePlace(p, element) })
	})
}

// copyAsBytes handles a copy of bytes that fills or reads a whole local of another type, which is
// how core reads and writes without alignment.
func (mem *Model) copyAsBytes(source, destination values.Value, count *term.Term) bool {
	for _, end := range []values.Value{destination, source} {
		p := mem.PointerOf(end)
		local, ok := mem.TargetOf(p.Allocation)
		if !ok || local.Variable == nil || end.Type.Elem.String() != "u8" || mem.Interchangeable(local.Element, types.U8) {
			continue
		}
		whole := types.ArrayOf(local.Element, local.Width)
		if size, _ := mem.SizeOf(whole); p.Offset != term.Zero || count != term.Int(size) || mem.PointerOf(source).Allocation == mem.PointerOf(destination).Allocation {
			return false
		}
		v := mem.unaligned(source, whole, mem.LoadPlace)
		mem.unaligned(destination, whole, func(p Place) values.Value { return mem.StorePlace(p, v) })
		return true
	}
	return false
}

// unaligned lowers work on a value of type t that lies at a pointer to bytes.
func (mem *Model) unaligned(bytes values.Value, t *mir.Type, work func(Place) values.Value) values.Value {
	mem.noteCastTo(mem.PointerOf(bytes).Allocation, mem.Strip(t).Element.String())
	return mem.ByTarget(mem.PointerOf(bytes), func(to values.Pointer) values.Value {
		p := mem.unalignedPointee(to, mir.PtrTo(t, true))
		p.Align, p.startAlign = 1, 1
		return work(p)
	})
}

// Fill sets every byte of count elements.
func (mem *Model) Fill(destination values.Value, byteValue, count *term.Term) {
	t := destination.Type.Elem
	parts := mem.Strip(t)
	if !types.IsScalar(parts.Element) && byteValue != term.Zero {
		mem.Unsupported("filling a `%s` with bytes other than zero", t)
	}
	destination = mem.Snapshot(destination)
	mem.requireAligned(destination)
	element := mem.Snapshot(mem.Decode(t, 0, func(_ int, ty term.Type) *term.Term {
		ones := term.Div(term.Greatest(term.IntegerType(8*ty.Size(), false)), term.Int(255))
		return mem.Wrap(term.IntegerType(8*ty.Size(), ty.Signed()), term.Mul(ones, byteValue))
	}))
	mem.eachIndex(count, func(index *term.Term) {
		mem.behindElement(destination, index, func(p Place) values.Value { return mem.StorePlace(p, element) })
	})
}

func (mem *Model) Swap(a, b values.Value) {
	a, b = mem.Snapshot(a), mem.Snapshot(b)
	if !mem.IsZeroSized(a.Type.Elem) {
		mem.requireApart(a, b, term.One)
	}
	first, second := mem.Snapshot(mem.Behind(a, mem.LoadPlace)), mem.Snapshot(mem.Behind(b, mem.LoadPlace))
	mem.Behind(a, func(p Place) values.Value { return mem.StorePlace(p, second) })
	mem.Behind(b, func(p Place) values.Value { return mem.StorePlace(p, first) })
}

func (mem *Model) EqualBytes(a, b values.Value) *term.Term {
	if !types.IsScalar(mem.Strip(a.Type).Element) {
		mem.Unsupported("comparing the bytes of a `%s`", a.Type)
	}
	ours, _ := a.Column("")
	theirs, _ := b.Column("")
	if len(ours.Terms) != len(theirs.Terms) || slices.Contains(ours.Terms, nil) || slices.Contains(theirs.Terms, nil) {
		mem.Unsupported("comparing a `%s` that has no known value", a.Type)
	}
	equal := make([]*term.Term, len(ours.Terms))
	for i := range equal {
		equal[i] = term.Equal(ours.Terms[i], theirs.Terms[i])
	}
	return term.All(equal...)
}

// CompareBytes is memcmp. Where one side is a local, both are read in its elements.
func (mem *Model) CompareBytes(a, b values.Value, count *term.Term) *term.Term {
	element := types.U8
	for _, option := range slices.Concat(mem.OptionsOf(mem.PointerOf(a).Allocation), mem.OptionsOf(mem.PointerOf(b).Allocation)) {
		if local, ok := mem.TargetOf(option); ok && local.Variable != nil {
			element = local.Element
		}
	}
	ty, t := mem.ScalarType(element), mir.PtrTo(element, false)
	if !mem.Simplify(term.IsMultiple(count, ty.Size())).IsTrue() && !mem.Crate.InSysroot(mem.Site.Span) {
		mem.Unsupported("comparing a part of a `%s` as bytes", element)
	}
	order := mem.Temporary(kernel.Local{Type: term.I32})
	mem.Set(order, term.Zero)
	mem.eachIndex(term.Div(count, term.Int(ty.Size())), func(index *term.Term) {
		bigEndian := func(v values.Value) *term.Term {
			at := mem.Offset(mem.PointerOf(v), element, index).Value(t)
			return term.Reversed(8*ty.Size(), 8, mem.Unsigned(ty, mem.Bits(mem.unaligned(at, element, mem.LoadPlace))))
		}
		x, y := bigEndian(a), bigEndian(b)
		mem.Set(order, term.If(mem.Get(order), mem.Get(order), term.Sub(term.Less(y, x), term.Less(x, y))))
	})
	return mem.Get(order)
}
