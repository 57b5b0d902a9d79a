package lower

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

func (l *lowering) operand(operand mir.Operand) value { return l.operandOf(operand, nil) }

// operandOf evaluates an operand. Its type may be nil, and helps with a constant that shows none.
func (l *lowering) operandOf(operand mir.Operand, t *mir.Type) value {
	switch o := operand.(type) {
	case *mir.Copy:
		return l.read(o.Place)
	case *mir.Move:
		return l.read(o.Place)
	case *mir.RuntimeCheck:
		return l.runtimeCheck(o.Name)
	default:
		return l.constant(operand, t)
	}
}

// runtimeCheck answers a question about the build.
func (l *lowering) runtimeCheck(name string) value {
	return l.scalar(boolType, term.Truth(name == "OverflowChecks" && l.overflowChecksRun() || name == "UbChecks" && l.needsPreconditionCheck()))
}

func (l *lowering) rvalue(rvalue mir.Rvalue, t *mir.Type) value {
	switch r := rvalue.(type) {
	case *mir.Use:
		return l.operandOf(r.Operand, t)
	case *mir.Repeat:
		return l.repeated(t, l.operandOf(r.Operand, t.Elem))
	case *mir.Ref:
		return l.at(r.Place, func(p place) value { return l.borrow(p, r.Mutable).value(t) })
	case *mir.RawPtr:
		return l.at(r.Place, func(p place) value { return l.rawPointer(r, p).value(t) })
	case *mir.Cast:
		v := l.operand(r.Operand)
		if strings.Contains(r.Kind, "Float") && (isF16(v.typ) || isF16(r.Type)) {
			return l.f16Cast(r.Kind, v, r.Type)
		}
		return l.cast(r.Kind, v, r.Type)
	case *mir.BinaryOp:
		return l.binary(r.Op, l.operand(r.Left), l.operand(r.Right), t)
	case *mir.UnaryOp:
		return l.unary(r.Op, l.operand(r.Operand), t)
	case *mir.Discriminant:
		return l.at(r.Place, func(p place) value { return l.scalar(t, l.discriminantAt(p)) })
	case *mir.Aggregate:
		return l.aggregate(r, t)
	case *mir.Unsupported:
		l.Unsupported("the MIR expression `%s`", r.Text)
	}
	l.Unsupported("the MIR expression %T", rvalue)
	return unit
}

func (l *lowering) repeated(t *mir.Type, element value) value {
	if len(element.columns) == 0 {
		return value{typ: t}
	}
	for _, c := range element.columns {
		if l.product(len(c.terms), l.length(t)) > maxElements {
			l.Unsupported("a local array of more than %d elements", maxElements)
		}
	}
	return array(t, slices.Repeat([]value{element}, l.length(t)))
}

func (l *lowering) discriminantAt(p place) *term.Term {
	if p.inVariable() {
		v := l.load(p)
		if _, tagged := v.column(tagPath); !tagged {
			// rustc leaves out the writes of a value that has no bytes.
			if possible := l.inhabitedVariants(p.typ); len(possible) == 1 {
				return l.discriminant(possible[0])
			}
		}
		return l.part(v, tagPath)
	}
	l.checkWhole(p)
	return l.decodeDiscriminant(p.typ, l.layout(p.typ), 0, l.memoryReader(p))
}

// aggregate builds a value of type t, which is nil for a constant inside another.
func (l *lowering) aggregate(a *mir.Aggregate, t *mir.Type) value {
	fields := make([]value, len(a.Operands))
	for i, operand := range a.Operands {
		fields[i] = l.operandOf(operand, partType(t, i))
	}
	switch {
	case a.Kind == mir.AggregateTuple:
		return tuple(fields...)
	case a.Kind == mir.AggregateArray && t != nil:
		return array(t, fields)
	case a.Kind == mir.AggregateArray && len(fields) > 0:
		return array(arrayType(fields[0].typ, len(fields)), fields)
	case a.Kind == mir.AggregateClosure:
		l.captures[a.Type.String()] = tuple(fields...).typ.Elems
		return record(a.Type, "", fields...)
	case a.Kind == mir.AggregateRawPtr && len(fields) == 2:
		return l.withMetadata(l.pointer(fields[0]), fields[1]).value(a.Type)
	case a.Kind != mir.AggregateAdt:
		l.Unsupported("a constant whose type MIR does not show")
	case t == nil:
		t = l.typeBuiltBy(a.Path)
	}
	return l.construct(t, a.Path, fields)
}

// partType is the type of an element of an array or a tuple, and nil for any other type.
func partType(t *mir.Type, index int) *mir.Type {
	switch {
	case t != nil && t.Kind == mir.TypeArray:
		return t.Elem
	case t != nil && t.Kind == mir.TypeTuple && index < len(t.Elems):
		return t.Elems[index]
	default:
		return nil
	}
}

func arrayType(element *mir.Type, length int) *mir.Type {
	return mir.ArrayOf(element, mir.ConstArg(term.Int(length).Value))
}

func (l *lowering) withMetadata(p pointer, metadata value) pointer {
	if p.length = nil; !metadata.typ.IsUnit() {
		p.length = l.bits(metadata)
	}
	return p
}

func parentOf(path *mir.Path) *mir.Path {
	return &mir.Path{Self: path.Self, Trait: path.Trait, Segments: path.Segments[:len(path.Segments)-1]}
}

// typeBuiltBy returns the type of the struct or the variant that a path names.
func (l *lowering) typeBuiltBy(path *mir.Path) *mir.Type {
	if len(path.Segments) > 1 && l.isVariant(mir.Named(parentOf(path)), path) {
		return mir.Named(parentOf(path))
	}
	return mir.Named(path)
}

// isVariant reports whether a path is known to name a variant of a type.
func (l *lowering) isVariant(t *mir.Type, path *mir.Path) bool {
	found := false
	if t.Kind == mir.TypeNamed && len(path.Segments) > 1 && parentOf(path).Name() == t.Name() {
		found = l.Attempt(func() { l.variantNamed(t, l.variants(t), path.Last().Name) }) == nil
	}
	return found
}

// construct makes the struct or the variant that a path names.
func (l *lowering) construct(t *mir.Type, path *mir.Path, fields []value) value {
	switch {
	case t.Kind == mir.TypeFnDef:
		return value{typ: t}
	case t.Kind != mir.TypeNamed:
	case path.Name() != t.Name() && len(path.Segments) > 1 && parentOf(path).Name() == t.Name():
		return l.variant(t, path.Last().Name, fields...)
	case path.Name() != t.Name():
	case l.coreName(t) == "mem::MaybeUninit" && len(fields) == 1 && fields[0].typ.IsUnit():
		return l.uninitialised(t)
	case l.unwrap(t) != nil && len(fields) == 1:
		return l.retype(fields[0], t)
	case l.isUnion(t):
		return l.unionOf(t, fields)
	default:
		return record(t, "", fields...)
	}
	l.Unsupported("building a `%s` with `%s`", t, path)
	return unit
}
