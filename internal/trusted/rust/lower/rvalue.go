package lower

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/memory"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/mir"
)

func (l *lowering) operand(operand mir.Operand) values.Value { return l.operandOf(operand, nil) }

// operandOf evaluates an operand. Its type may be nil, and helps with a constant that shows none.
func (l *lowering) operandOf(operand mir.Operand, t *mir.Type) values.Value {
	switch o := operand.(type) {
	case *mir.Copy:
		return l.Read(o.Place)
	case *mir.Move:
		return l.Read(o.Place)
	case *mir.RuntimeCheck:
		return l.primitives.RuntimeCheck(o.Name)
	default:
		return l.constant(operand, t)
	}
}

func (l *lowering) rvalue(rvalue mir.Rvalue, t *mir.Type) values.Value {
	switch r := rvalue.(type) {
	case *mir.Use:
		return l.operandOf(r.Operand, t)
	case *mir.Repeat:
		return l.repeated(t, l.operandOf(r.Operand, t.Elem))
	case *mir.Ref:
		return l.At(r.Place, func(p memory.Place) values.Value { return l.Borrow(p, r.Mutable).Value(t) })
	case *mir.RawPtr:
		return l.At(r.Place, func(p memory.Place) values.Value { return l.RawPointer(r, p).Value(t) })
	case *mir.Cast:
		return l.operators.Cast(r.Kind, l.operand(r.Operand), r.Type)
	case *mir.BinaryOp:
		return l.operators.Binary(r.Op, l.operand(r.Left), l.operand(r.Right), t)
	case *mir.UnaryOp:
		return l.operators.Unary(r.Op, l.operand(r.Operand), t)
	case *mir.Discriminant:
		return l.At(r.Place, func(p memory.Place) values.Value { return l.Scalar(t, l.DiscriminantAt(p)) })
	case *mir.Aggregate:
		return l.aggregate(r, t)
	case *mir.Unsupported:
		l.Unsupported("the MIR expression `%s`", r.Text)
	}
	l.Unsupported("the MIR expression %T", rvalue)
	return values.Unit
}

func (l *lowering) repeated(t *mir.Type, element values.Value) values.Value {
	if len(element.Columns) == 0 {
		return values.Value{Type: t}
	}
	for _, c := range element.Columns {
		if l.Product(len(c.Terms), l.Length(t)) > values.MaxElements {
			l.Unsupported("a local array of more than %d elements", values.MaxElements)
		}
	}
	return values.Array(t, slices.Repeat([]values.Value{element}, l.Length(t)))
}

// aggregate builds a value of type t, which is nil for a constant inside another.
func (l *lowering) aggregate(a *mir.Aggregate, t *mir.Type) values.Value {
	fields := make([]values.Value, len(a.Operands))
	for i, operand := range a.Operands {
		fields[i] = l.operandOf(operand, partType(t, i))
	}
	switch {
	case a.Kind == mir.AggregateTuple:
		return values.Tuple(fields...)
	case a.Kind == mir.AggregateArray && t != nil:
		return values.Array(t, fields)
	case a.Kind == mir.AggregateArray && len(fields) > 0:
		return values.Array(types.ArrayOf(fields[0].Type, len(fields)), fields)
	case a.Kind == mir.AggregateClosure:
		l.NoteCaptures(a.Type, values.Tuple(fields...).Type.Elems)
		return values.Record(a.Type, "", fields...)
	case a.Kind == mir.AggregateRawPtr && len(fields) == 2:
		made := l.WithMetadata(l.PointerOf(fields[0]), fields[1]).Value(a.Type)
		l.CheckText(made, types.U8, a.Type.Elem, a.Type.Mutable)
		return made
	case a.Kind != mir.AggregateAdt:
		l.Unsupported("a constant whose type MIR does not show")
	case t == nil:
		t = l.TypeBuiltBy(a.Path)
	}
	return l.Construct(t, a.Path, fields)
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
