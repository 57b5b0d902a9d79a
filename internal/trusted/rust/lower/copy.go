package lower

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// maxUnrolled is the most elements that a bulk operation handles without a loop.
const maxUnrolled = 16

// pointerIntrinsic lowers the intrinsics whose first argument is a pointer.
func (l *lowering) pointerIntrinsic(name string, c invocation) (value, bool) {
	if len(c.args) == 0 || !isPointer(c.args[0].typ) {
		return unit, false
	}
	first, pointee := c.args[0], c.args[0].typ.Elem
	switch name {
	case "arith_offset":
		return l.wrappingOffset(l.pointer(first), pointee, l.bits(c.args[1])).value(c.result), true
	case "ptr_offset_from", "ptr_offset_from_unsigned":
		distance := l.distance(l.pointer(first), l.pointer(c.args[1]), pointee)
		l.Defined(term.Or(term.Truth(c.result.Signed), term.AtMost(term.Zero, distance)), "subtracts a pointer from an earlier one")
		return l.scalar(c.result, distance), true
	case "volatile_load", "read_via_copy":
		return l.behind(first, l.load), true
	case "volatile_store", "nontemporal_store", "write_via_move":
		return l.behind(first, func(p place) value { return l.store(p, c.args[1]) }), true
	case "discriminant_value":
		return l.behind(first, func(p place) value { return l.scalar(c.result, l.discriminantAt(p)) }), true
	case "copy", "copy_nonoverlapping":
		l.copyElements(first, c.args[1], l.bits(c.args[2]), name == "copy")
	case "write_bytes":
		l.fill(first, l.bits(c.args[1]), l.bits(c.args[2]))
	case "typed_swap_nonoverlapping":
		l.swap(first, c.args[1])
	case "compare_bytes":
		return l.scalar(c.result, l.compareBytes(first, c.args[1], l.bits(c.args[2]))), true
	case "raw_eq":
		return l.scalar(boolType, l.equalBytes(l.behind(first, l.load), l.behind(c.args[1], l.load))), true
	default:
		return unit, false
	}
	return unit, true
}

// behind lowers work on the place that a pointer value points to.
func (l *lowering) behind(v value, work func(place) value) value {
	return l.byTarget(l.pointer(v), func(to pointer) value { return work(l.pointee(to, v.typ)) })
}

// behindElement lowers work on one of the elements from a pointer on.
func (l *lowering) behindElement(v value, index *term.Term, work func(place) value) value {
	return l.behind(l.offset(l.pointer(v), v.typ.Elem, index).value(v.typ), work)
}

// eachIndex runs body for each number below count.
func (l *lowering) eachIndex(count *term.Term, body func(index *term.Term)) {
	known, ok := l.Simplify(count).Small()
	if !ok || known > maxUnrolled && l.evaluation == nil {
		l.repeat(count, body)
		return
	}
	for i := range known {
		body(term.Int(i))
	}
}

// requireAligned checks a pointer that a bulk operation may not access at all.
func (l *lowering) requireAligned(v value) {
	l.byTarget(l.pointer(v), func(p pointer) value {
		if _, isTarget := l.targetOf(p.allocation); !isTarget {
			_, align := l.sizeOf(v.typ.Elem)
			l.Defined(term.IsMultiple(term.Add(l.Base(p.allocation), p.offset), align), "uses a misaligned pointer")
		}
		return unit
	})
}

func (l *lowering) requireApart(a, b value, count *term.Term) {
	from, to := l.pointer(a), l.pointer(b)
	l.byTarget(from, func(from pointer) value {
		size := term.Mul(term.Int(l.stride(from, a.typ.Elem)), count)
		apart := term.Or(term.AtMost(term.Add(from.offset, size), to.offset), term.AtMost(term.Add(to.offset, size), from.offset))
		l.Defined(term.Or(term.NotEqual(from.allocation, to.allocation), apart), "copies between ranges that overlap")
		return unit
	})
}

// copyElements copies count elements from one pointer to another.
func (l *lowering) copyElements(source, destination value, count *term.Term, mayOverlap bool) {
	if l.isZeroSized(source.typ.Elem) {
		return
	}
	source, destination, count = l.snapshot(source), l.snapshot(destination), l.Wrap(term.U64, count)
	l.requireAligned(source)
	l.requireAligned(destination)
	if !mayOverlap && l.copyAsBytes(source, destination, count) {
		return
	}
	backwards := term.Zero
	if from, to := l.pointer(source), l.pointer(destination); mayOverlap {
		backwards = l.Wrap(term.Bool, term.And(term.Equal(from.allocation, to.allocation), term.Less(from.offset, to.offset)))
		if len(l.BuffersIn(l.OptionsOf(from.allocation))) > 1 { // only buffers that share an allocation have addresses for offsets
			l.IgnoreTests(ir.OrderTest)
		}
	} else {
		l.requireApart(source, destination, count)
	}
	l.eachIndex(count, func(index *term.Term) {
		index = term.If(backwards, term.Sub(term.Sub(count, term.One), index), index)
		element := l.behindElement(source, index, l.load)
		l.behindElement(destination, index, func(p place) value { return l.store(p, element) })
	})
}

// copyAsBytes handles a copy of bytes that fills or reads a whole local of another type, which is
// how core reads and writes without alignment.
func (l *lowering) copyAsBytes(source, destination value, count *term.Term) bool {
	for _, end := range []value{destination, source} {
		p := l.pointer(end)
		local, ok := l.targetOf(p.allocation)
		if !ok || local.variable == nil || end.typ.Elem.String() != "u8" || l.interchangeable(local.element, u8Type) {
			continue
		}
		whole := arrayType(local.element, local.width)
		if size, _ := l.sizeOf(whole); p.offset != term.Zero || count != term.Int(size) || l.pointer(source).allocation == l.pointer(destination).allocation {
			return false
		}
		v := l.unaligned(source, whole, l.load)
		l.unaligned(destination, whole, func(p place) value { return l.store(p, v) })
		return true
	}
	return false
}

// unaligned lowers work on a value of type t that lies at a pointer to bytes.
func (l *lowering) unaligned(bytes value, t *mir.Type, work func(place) value) value {
	l.noteCastTo(l.pointer(bytes).allocation, l.strip(t).element.String())
	return l.byTarget(l.pointer(bytes), func(to pointer) value {
		p := l.unalignedPointee(to, mir.PtrTo(t, true))
		p.align, p.startAlign = 1, 1
		return work(p)
	})
}

// fill sets every byte of count elements.
func (l *lowering) fill(destination value, byteValue, count *term.Term) {
	t := destination.typ.Elem
	parts := l.strip(t)
	if !isScalar(parts.element) && byteValue != term.Zero {
		l.Unsupported("filling a `%s` with bytes other than zero", t)
	}
	destination = l.snapshot(destination)
	l.requireAligned(destination)
	element := l.snapshot(l.decode(t, 0, func(_ int, ty term.Type) *term.Term {
		ones := term.Div(term.Greatest(term.IntegerType(8*ty.Size(), false)), term.Int(255))
		return l.Wrap(term.IntegerType(8*ty.Size(), ty.Signed()), term.Mul(ones, byteValue))
	}))
	l.eachIndex(count, func(index *term.Term) {
		l.behindElement(destination, index, func(p place) value { return l.store(p, element) })
	})
}

func (l *lowering) swap(a, b value) {
	a, b = l.snapshot(a), l.snapshot(b)
	if !l.isZeroSized(a.typ.Elem) {
		l.requireApart(a, b, term.One)
	}
	first, second := l.snapshot(l.behind(a, l.load)), l.snapshot(l.behind(b, l.load))
	l.behind(a, func(p place) value { return l.store(p, second) })
	l.behind(b, func(p place) value { return l.store(p, first) })
}

func (l *lowering) equalBytes(a, b value) *term.Term {
	if !isScalar(l.strip(a.typ).element) {
		l.Unsupported("comparing the bytes of a `%s`", a.typ)
	}
	ours, _ := a.column("")
	theirs, _ := b.column("")
	if len(ours.terms) != len(theirs.terms) || slices.Contains(ours.terms, nil) || slices.Contains(theirs.terms, nil) {
		l.Unsupported("comparing a `%s` that has no known value", a.typ)
	}
	equal := make([]*term.Term, len(ours.terms))
	for i := range equal {
		equal[i] = term.Equal(ours.terms[i], theirs.terms[i])
	}
	return term.All(equal...)
}

// compareBytes is memcmp. Where one side is a local, both are read in its elements.
func (l *lowering) compareBytes(a, b value, count *term.Term) *term.Term {
	element := u8Type
	for _, option := range slices.Concat(l.OptionsOf(l.pointer(a).allocation), l.OptionsOf(l.pointer(b).allocation)) {
		if local, ok := l.targetOf(option); ok && local.variable != nil {
			element = local.element
		}
	}
	ty, t := l.scalarType(element), mir.PtrTo(element, false)
	if !l.Simplify(term.IsMultiple(count, ty.Size())).IsTrue() && !l.crate.InSysroot(l.site.Span) {
		l.Unsupported("comparing a part of a `%s` as bytes", element)
	}
	order := l.Temporary(kernel.Local{Type: term.I32})
	l.Set(order, term.Zero)
	l.eachIndex(term.Div(count, term.Int(ty.Size())), func(index *term.Term) {
		bigEndian := func(v value) *term.Term {
			at := l.offset(l.pointer(v), element, index).value(t)
			return term.Reversed(8*ty.Size(), 8, l.unsigned(ty, l.bits(l.unaligned(at, element, l.load))))
		}
		x, y := bigEndian(a), bigEndian(b)
		l.Set(order, term.If(l.Get(order), l.Get(order), term.Sub(term.Less(y, x), term.Less(x, y))))
	})
	return l.Get(order)
}
