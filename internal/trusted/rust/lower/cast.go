package lower

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

func (l *lowering) cast(kind string, v value, t *mir.Type) value {
	switch kind {
	case "IntToInt":
		l.checkBackwardCount(v, t)
		return l.scalar(t, l.bits(v))
	case "IntToFloat":
		return l.scalar(t, term.Float(term.FFromInteger, l.format(t), l.bits(v)))
	case "FloatToInt":
		return l.castToInteger(v, t)
	case "FloatToFloat":
		if l.format(v.typ) == l.format(t) {
			return v
		}
		return l.scalar(t, term.Float(term.FConvert, l.format(t), l.bits(v)))
	case "PtrToPtr", "FnPtrToPtr", "MutToConstPointer", "ArrayToPointer", "UnsafeFnPointer":
		if l.noteCast(v, v.typ.Elem, t.Elem); !isUnsized(t.Elem) {
			v = v.without(lengthPath)
		}
		return value{t, v.columns}
	case "Subtype":
		return value{t, v.columns}
	case "Unsize":
		return l.unsize(v, t)
	case "ReifyFnPointer", "ClosureFnPointer":
		if v.typ.Path != nil {
			return pointer{allocation: l.targetNumber(target{function: v.typ.Path, stripped: stripped{element: t}}), offset: term.Zero, access: readOnly}.value(t)
		}
	case "PointerExposeProvenance":
		return l.scalar(t, l.expose(l.pointer(v)))
	case "PointerWithExposedProvenance":
		return l.fromExposed(l.Wrap(term.U64, l.bits(v))).value(t)
	case "Transmute":
		return l.transmute(v, t)
	}
	l.Unsupported("the cast of `%s` to `%s`", v.typ, t)
	return unit
}

func (l *lowering) unsize(v value, t *mir.Type) value {
	from, to := l.strip(v.typ).element, l.strip(t).element
	if !isPointer(from) || !isPointer(to) {
		l.Unsupported("the conversion of `%s` to `%s`", v.typ, t)
	}
	if to.Elem.Kind == mir.TypeDyn {
		return l.opaquePointer("a trait object").value(t)
	}
	sized := from.Elem
	for isUnsized(to.Elem) && len(sized.Args()) > 0 {
		sized = sized.Args()[0]
	}
	if sized.Kind != mir.TypeArray {
		l.Unsupported("the conversion of `%s` to `%s`", v.typ, t)
	}
	p := l.pointer(v)
	p.length = term.Int(l.length(sized))
	return p.value(t)
}

func (l *lowering) opaquePointer(what string) pointer {
	return pointer{allocation: l.opaque(what), offset: term.Zero, access: readOnly}
}

func (l *lowering) transmute(v value, t *mir.Type) value {
	from, to := l.strip(v.typ), l.strip(t)
	switch {
	case isPointer(from.element) && isPointer(to.element) && from.count == 1 && to.count == 1:
		return l.transmutePointer(l.retype(v, t), from.element, to.element)
	case isPointer(from.element) && l.interchangeable(from.element, to.element) && from.count == to.count && l.crate.InSysroot(l.site.Span):
		return l.retype(v, t) // core turns only valid pointers into references
	case from.count == to.count && !isScalar(to.element) && (l.crate.SameType(l.ctx, from.element, to.element) || from.element.String() == to.element.String() && l.crate.InSysroot(l.site.Span)):
		l.requireValidAs(v, from, to)
		return l.retype(v, t)
	case from.count == to.count && isScalar(from.element) && l.interchangeable(from.element, to.element):
		return l.transmuteScalars(v, t)
	case isPointer(from.element) && t.Kind == mir.TypeInt && l.insideIsNull():
		return l.scalar(t, term.Not(l.testNull(l.pointer(v))))
	case isPointer(from.element) && t.Kind == mir.TypeInt:
		if l.coreCalls(alignOffset) != nil {
			l.IgnoreTests(ir.AlignmentTest)
		}
		return l.scalar(t, l.address(l.pointer(v)))
	case v.typ.Kind == mir.TypeInt && isPointer(to.element) && to.count == 1:
		return l.transmutePointer(withoutProvenance(l.unsigned(l.scalarType(v.typ), l.bits(v))).value(t), mir.PtrTo(u8Type, false), to.element)
	case l.nichePayload(t) != nil && len(v.columns) > 0 && (isScalar(from.element) || isPointer(from.element)):
		return l.optionFromNiche(v, t)
	case l.nichePayload(v.typ) != nil && (isScalar(to.element) || isPointer(to.element)) && to.count == 1:
		return l.nicheFromOption(v, t)
	}
	if from.maybeUninit && !to.maybeUninit {
		v = l.retype(v, arrayType(from.element, from.count))
	}
	return l.transmuteBytes(v, t)
}

// alignOffset matches a function of core that is asked about a greater alignment, and tests the element's own on the way.
var alignOffset = regexp.MustCompile(`^align_offset$`)

// insideIsNull reports whether the statement is part of core's is_null, which only compares an
// address with zero. So it works on a pointer to a local too, which has no address here.
func (l *lowering) insideIsNull() bool {
	scopes := l.frame.body.Scopes
	for s := l.site.Scope; s > 0 && l.coreIsReal; s = scopes[s].Parent {
		if name := scopes[s].Inlined; strings.HasPrefix(name, "core::ptr::") && strings.Contains(name, "::is_null") {
			return true
		}
	}
	return false
}

// transmutePointer checks a pointer that has taken another type.
func (l *lowering) transmutePointer(v value, from, to *mir.Type) value {
	if _, fat := v.column(lengthPath); fat != isUnsized(to.Elem) {
		l.Unsupported("transmuting `%s` to `%s`", from, to)
	}
	if l.noteCast(v, from.Elem, to.Elem); l.strip(v.typ).maybeUninit {
		return v
	}
	p := l.pointer(v)
	switch {
	case to.Kind == mir.TypeRef && from.String() != to.String() && from.Elem.Kind != mir.TypeStr:
		return l.byTarget(p, func(p pointer) value {
			return l.borrow(l.pointee(p, mir.PtrTo(to.Elem, true)), to.Mutable).value(v.typ)
		})
	case from.Kind == mir.TypePtr && l.strip(v.typ).leaf.Kind != mir.TypePtr:
		l.Defined(term.Not(l.isNull(p)), "makes a null `"+v.typ.String()+"`")
	}
	return v
}

// transmuteScalars converts between numbers, or arrays of them, of one width.
func (l *lowering) transmuteScalars(v value, t *mir.Type) value {
	to := l.strip(t)
	if v = l.reinterpret(l.retype(v, t), to.element); !to.maybeUninit {
		l.requireValidLeaves(v, to.leaf)
	}
	return v
}

// nichePayload returns the T of an Option<T> that Rust promises to store as T, with zero for None.
func (l *lowering) nichePayload(t *mir.Type) *mir.Type {
	if l.coreName(t) != "option::Option" {
		return nil
	}
	payload := t.Args()[0]
	if name := l.coreName(payload); name == "num::NonZero" || name == "ptr::NonNull" || payload.Kind == mir.TypeRef {
		return payload
	}
	return nil
}

func (l *lowering) optionFromNiche(v value, t *mir.Type) value {
	var isNone *term.Term
	if isPointer(l.strip(v.typ).element) {
		isNone = l.testNull(l.pointer(v))
	} else {
		isNone = term.Equal(l.bits(v), term.Zero)
	}
	return l.either(isNone,
		func() value { return l.variant(t, "None") },
		func() value { return l.variant(t, "Some", l.transmute(v, l.nichePayload(t))) })
}

func (l *lowering) nicheFromOption(v value, t *mir.Type) value {
	payload := l.nichePayload(v.typ)
	size, _ := l.sizeOf(payload)
	zeroType := unsignedType(8 * size)
	return l.either(term.Equal(l.part(v, tagPath), term.Zero),
		func() value { return l.transmute(l.scalar(zeroType, term.Zero), t) },
		func() value { return l.transmute(v.field(fieldPath("Some", 0), payload), t) })
}

// expose converts a pointer to a number that may be converted back. The options of l.exposed list
// the allocations for which that has happened on some path.
func (l *lowering) expose(p pointer) *term.Term {
	address := l.address(p)
	l.notePun(p.allocation, "a number")
	l.Join(l.State, ir.State{l.exposed: l.OptionsOf(p.allocation)})
	l.aliases.Expose(p.tagged())
	if !slices.Equal(l.OptionsOf(p.access), ir.Options{writable}) {
		l.Join(l.State, ir.State{l.exposedReadOnly: l.OptionsOf(p.allocation)})
	}
	return address
}

// fromExposed makes a pointer into the exposed allocation that holds an address.
func (l *lowering) fromExposed(address *term.Term) pointer {
	if address == term.Zero {
		return withoutProvenance(address)
	}
	candidates := slices.DeleteFunc(slices.Clone(l.State[l.exposed]), func(option *term.Term) bool { return option == term.Zero })
	if len(candidates) == 0 {
		l.Unsupported("a pointer made from a number that was never a pointer")
	}
	if l.found.pointersWrap = true; len(candidates) > 1 {
		l.IgnoreTests(ir.OrderTest)
	}
	allocation := candidates[0]
	for _, other := range candidates[1:] {
		allocation = term.If(spans(term.Sub(address, l.Base(other)), term.Zero, l.Extent(other)), other, allocation)
	}
	allocation = l.Hold(allocationKind, allocation)
	access := writable
	for _, other := range l.State[l.exposedReadOnly] {
		access = term.If(term.Equal(allocation, other), doubtful, access)
	}
	return pointer{allocation: allocation, offset: l.Wrap(term.I64, term.Sub(address, l.Base(allocation))), access: l.Hold(accessKind, access), tag: l.aliases.ExposedTag()}
}
