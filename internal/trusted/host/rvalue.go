package host

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// rvalue computes a value of type t, which may be nil.
func (f *frame) rvalue(s *store.State, rvalue mir.Rvalue, t *mir.Type) store.Value {
	switch r := rvalue.(type) {
	case *mir.Use:
		return f.operand(s, r.Operand)
	case *mir.Repeat:
		s.Escape(f.operand(s, r.Operand))
		return f.expand(f.world.Opaque("an element of an array"), t)
	case *mir.Ref:
		return f.borrow(s, r.Place, r.Mutable)
	case *mir.RawPtr:
		return f.rawPointer(s, r)
	case *mir.Cast:
		return f.cast(s, r)
	case *mir.BinaryOp:
		left, right := f.operand(s, r.Left), f.operand(s, r.Right)
		a, aIsNumber := left.(store.Number)
		if b, bIsNumber := right.(store.Number); aIsNumber && bIsNumber {
			return f.binary(r.Op, a, b)
		}
		s.Escape(store.Tuple("", left, right))
		return f.world.Opaque("an operation on an address")
	case *mir.UnaryOp:
		return f.unary(s, r)
	case *mir.Discriminant:
		tag, _ := numberOf(t)
		tag.Term = f.tag(f.locate(s, r.Place, false).value, f.body.TypeOf(r.Place))
		return tag
	case *mir.Aggregate:
		return f.aggregate(s, r, t)
	case *mir.Unsupported:
		stop("cuq does not read `%s`", r.Text)
	}
	return nil
}

func (f *frame) aggregate(s *store.State, a *mir.Aggregate, t *mir.Type) store.Value {
	fields := make([]store.Value, len(a.Operands))
	for i, operand := range a.Operands {
		fields[i] = f.operand(s, operand)
	}
	r := store.Tuple("", fields...)
	switch r.Names = a.Names; {
	case a.Kind == mir.AggregateTuple:
		return r
	case a.Kind == mir.AggregateArray:
		return r.With(store.Length, store.Size(term.Int(len(fields))))
	case a.Kind == mir.AggregateClosure:
		if r.Type = a.Type; a.Type.Path == nil {
			stop("cuq cannot name the closure `%s`", a.Type)
		}
		return r
	case a.Kind != mir.AggregateAdt || t == nil || f.declared.isUnion(f.ctx, t):
	case a.Path.Name() == t.Name():
		r.Type = t
		return r
	default:
		name := a.Path.Last().Name
		if tag := f.declared.discriminants(f.ctx, t)[name]; tag != nil {
			return store.Tuple(name, fields...).WithTag(tag)
		}
	}
	s.Escape(r)
	return f.world.Opaque("a value of a type that cuq does not know")
}

func (f *frame) unary(s *store.State, r *mir.UnaryOp) store.Value {
	v := f.operand(s, r.Operand)
	switch n, isNumber := v.(store.Number); {
	case r.Op == "PtrMetadata" && f.typeOf(r.Operand) != nil && f.typeOf(r.Operand).Elem.Kind == mir.TypeSlice:
		return store.Size(f.length(f.behind(s, v).value, f.typeOf(r.Operand).Elem))
	case !isNumber || n.IsFloat:
		return f.world.Opaque("the result of `" + r.Op + "`")
	case n.Type == term.Bool:
		return store.Bool(store.Not(n.Term))
	case r.Op == "Neg":
		return f.wrapped(n, term.Sub(term.Zero, n.Term))
	case n.Type.Signed():
		return f.wrapped(n, term.Sub(term.Int(-1), n.Term))
	default:
		return f.wrapped(n, term.Sub(greatest(n.Type), n.Term))
	}
}

func (f *frame) cast(s *store.State, c *mir.Cast) store.Value {
	v := f.operand(s, c.Operand)
	n, isNumber := v.(store.Number)
	_, isShared := v.(store.Shared)
	buffer, isBuffer := v.(*store.Buffer)
	switch to, _ := numberOf(c.Type); {
	case c.Kind == "IntToInt" && isNumber:
		return f.wrapped(to, n.Term)
	case c.Kind == "Subtype", c.Kind == "Unsize" && c.Type.Kind == mir.TypeRef:
		return v
	case isShared && (c.Kind == "PtrToPtr" || c.Kind == "MutToConstPointer") && c.Type.Elem.Kind != mir.TypeSlice:
		return v
	case isBuffer && buffer.IsRaw && (c.Kind == "PointerWithExposedProvenance" || c.Kind == "PtrToPtr" || c.Kind == "MutToConstPointer"):
		return v
	}
	s.Escape(v)
	return f.world.Opaque("a cast to `" + c.Type.String() + "`")
}

func (f *frame) operand(s *store.State, operand mir.Operand) store.Value {
	switch o := operand.(type) {
	case *mir.Copy:
		return f.locate(s, o.Place, false).value
	case *mir.Move:
		return f.locate(s, o.Place, false).value
	case *mir.IntConst:
		n, _ := numberOf(o.Type)
		n.Term = term.Const(o.Value)
		return n
	case *mir.FloatConst:
		if n, ok := numberOf(o.Type); ok && !o.NaN {
			n.Term = term.Const(new(big.Int).SetUint64(o.Bits))
			return n
		}
	case *mir.StrConst:
		if !o.Bytes {
			return store.Shared{Value: f.text(o.Value)}
		}
	case *mir.NamedConst:
		if v := f.constant(s, o.Path); v != nil {
			return v
		}
		return f.expand(f.world.Opaque("the constant `"+o.Path.Last().Name+"`"), o.Type)
	case *mir.FnConst:
		f.miss(lastName(o.Path.Last().Name))
	case *mir.ZeroSizedConst:
		if o.Type.Kind == mir.TypeClosure {
			return f.aggregate(s, &mir.Aggregate{Kind: mir.AggregateClosure, Type: o.Type}, o.Type)
		}
		if o.Type.Kind == mir.TypeFnDef {
			f.miss(lastName(o.Type.Path.Last().Name))
		}
	case *mir.RuntimeCheck, *mir.AllocConst, *mir.IndirectConst, *mir.SliceConst, *mir.StaticConst, *mir.AggregateConst,
		*mir.TransmuteConst, *mir.UninitConst, *mir.Unsupported:
	}
	return f.expand(f.world.Opaque("a constant or a static"), f.typeOf(operand))
}

// constant is nil if the body is not to be had.
func (f *frame) constant(s *store.State, path *mir.Path) store.Value {
	if slices.Contains(f.parameters, path.Name()) || familyOf(path) != own {
		return nil
	}
	instance, err := f.Crate.Resolve(f.ctx, path)
	if err != nil || instance.Body.Item.Kind != mir.ItemConst {
		return nil
	}
	return f.follow(s, instance.Body, nil)
}

func (w *walker) text(value string) store.Text {
	if !slices.Contains(w.texts, value) {
		w.texts = append(w.texts, value)
	}
	return store.Text{Index: term.Int(slices.Index(w.texts, value))}
}

// typeOf is nil where the dump does not say.
func (f *frame) typeOf(operand mir.Operand) *mir.Type {
	if p, ok := placeOf(operand); ok {
		return f.body.TypeOf(p)
	} else if c, ok := operand.(*mir.IntConst); ok {
		return c.Type
	} else if c, ok := operand.(*mir.NamedConst); ok {
		return c.Type
	} else if c, ok := operand.(*mir.FloatConst); ok {
		return c.Type
	}
	return nil
}

func placeOf(operand mir.Operand) (mir.Place, bool) {
	if c, ok := operand.(*mir.Copy); ok {
		return c.Place, true
	} else if m, ok := operand.(*mir.Move); ok {
		return m.Place, true
	}
	return mir.Place{}, false
}
