package host

import (
	"context"
	"fmt"
	"maps"
	"math/big"

	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

var (
	usize, u32 = mir.Primitive("usize"), mir.Primitive("u32")
	unsigned   = map[int]term.Type{8: term.U8, 16: term.U16, 32: term.U32, 64: term.U64, 128: term.U128}
	signed     = map[int]term.Type{8: term.I8, 16: term.I16, 32: term.I32, 64: term.I64, 128: term.I128}
)

// numberOf gives a number of a type, without its term.
func numberOf(t *mir.Type) (n store.Number, ok bool) {
	switch {
	case t == nil:
		return n, false
	case t.Kind == mir.TypeBool:
		return store.Number{Type: term.Bool}, true
	case t.Kind == mir.TypeInt && t.Signed:
		return store.Number{Type: signed[t.Bits]}, true
	}
	return store.Number{Type: unsigned[t.Bits], IsFloat: t.Kind == mir.TypeFloat}, t.Kind == mir.TypeInt || t.Kind == mir.TypeFloat || t.Kind == mir.TypeChar
}

func greatest(ty term.Type) *term.Term { return term.Const(interval.Of(ty).High) }

// sizeOf is zero unless the size of a type is known, as it is if all its numbers have one size.
func (w *walker) sizeOf(t *mir.Type) int {
	unit, count := w.numbersIn(t, deepestCall)
	return unit * count
}

func (w *walker) numbersIn(t *mir.Type, depth int) (unit, count int) {
	if n, ok := numberOf(t); ok {
		return n.Type.Size(), 1
	} else if t == nil || depth == 0 {
		return 0, 0
	} else if t.Name() == "half::f16" || t.Name() == "half::bf16" {
		return 2, 1
	}
	parts, copies := t.Elems, 1
	if length, isArray := t.Length(); isArray && length < 1<<20 {
		parts, copies = []*mir.Type{t.Elem}, int(length)
	} else if d := w.declared.declaration(w.ctx, t); d != nil && d.Kind == rustc.Struct && len(t.Args()) == 0 && !w.declared.mayBeAligned(w.ctx, d) {
		parts = d.Types
	} else if t.Kind != mir.TypeTuple {
		return 0, 0
	}
	for _, part := range parts {
		size, n := w.numbersIn(part, depth-1)
		if size == 0 || unit != 0 && size != unit || n*copies > 1<<20 {
			return 0, 0
		}
		unit, count = size, count+n*copies
	}
	return unit, count
}

// elementOf is nil unless t is an array, a slice or a Vec.
func elementOf(t *mir.Type) *mir.Type {
	switch {
	case t == nil || classOf(t) != "slice":
		return nil
	case t.Kind == mir.TypeNamed:
		return t.Args()[0]
	}
	return t.Elem
}

// expand gives an opaque value the form that its type tells.
func (w *walker) expand(v store.Value, t *mir.Type) store.Value {
	o, isOpaque := v.(*store.Opaque)
	n, isNumber := numberOf(t)
	switch {
	case !isOpaque || t == nil:
		return v
	case o.Meaning != nil:
		return o.Meaning
	case isNumber:
		return w.world.AsNumber(o, n, interval.Of(n.Type))
	case t.Kind == mir.TypeRef && t.Mutable:
		o.Meaning = &store.Borrow{Cell: w.world.CellOf(o, w.pointee(o, store.Exclusive, t.Elem))}
	case t.Kind == mir.TypeRef:
		o.Meaning = store.Shared{Value: w.pointee(o, store.View, t.Elem)}
	case classOf(t) == "Arc":
		o.Meaning = store.Shared{Value: w.pointee(o, store.View, t.Args()[0]), IsCounted: true}
	case classOf(t) == "buffer":
		o.Meaning = w.givenBuffer(o, t)
	case classOf(t) == "slice":
		w.length(o, t)
		return o
	default:
		return o
	}
	return o.Meaning
}

func (w *walker) pointee(reference *store.Opaque, most store.Origin, t *mir.Type) store.Value {
	v := w.world.Field(reference, store.Pointee, "*")
	if o, ok := v.(*store.Opaque); ok {
		o.Name, o.Origin = reference.Name, min(o.Origin, most)
	}
	return w.expand(v, t)
}

// number reads a value of a scalar type, or of any if t is nil.
func (w *walker) number(v store.Value, t *mir.Type) store.Number {
	like, ok := numberOf(t)
	if n, isNumber := v.(store.Number); !ok && isNumber {
		return n
	} else if !ok {
		stop("cuq cannot tell the type of a constant")
	}
	return w.world.AsNumber(v, like, interval.Of(like.Type))
}

// length is that of an array, a slice or a Vec.
func (w *walker) length(v store.Value, t *mir.Type) *term.Term {
	most := greatest(term.U64)
	if size := w.sizeOf(elementOf(t)); size > 0 {
		most = term.Div(greatest(term.I64), term.Int(size))
	}
	values, label := interval.New(new(big.Int), most.Value), ".len()"
	if t != nil && t.Kind == mir.TypeArray {
		if label = ""; t.Len.Value != nil {
			if o, ok := w.world.Field(v, store.Length, "").(*store.Opaque); ok {
				o.Meaning = store.Size(term.Const(t.Len.Value))
			}
			return term.Const(t.Len.Value)
		}
	}
	return w.world.AsNumber(w.world.Field(v, store.Length, label), store.Size(nil), values).Term
}

// elements is a slice of unknown ones.
func (w *walker) elements(length *term.Term) *store.Record {
	return (&store.Record{Rest: w.world.Opaque("an element of a slice")}).With(store.Length, store.Size(length))
}

// tag is the discriminant of an enum.
func (w *walker) tag(v store.Value, t *mir.Type) *term.Term {
	var values interval.Interval
	var all []*big.Int
	for discriminant := range maps.Values(w.declared.discriminants(w.ctx, t)) {
		all = append(all, discriminant.Value)
	}
	label := ""
	if len(all) > 0 {
		if values = interval.Spanning(all...); values.Shift(int64(len(all)-1)).Low.Cmp(values.High) == 0 {
			label = "'s variant"
		}
	}
	return w.world.AsNumber(w.world.Field(v, store.Tag, label), store.Number{}, values).Term
}

// types remembers what the declarations say.
type types struct {
	crate    *rustc.Crate
	declared map[string]*rustc.Declaration
	aligned  map[*rustc.Declaration]bool
}

func newTypes(crate *rustc.Crate) *types {
	return &types{crate, map[string]*rustc.Declaration{}, map[*rustc.Declaration]bool{}}
}

func (ts *types) mayBeAligned(ctx context.Context, d *rustc.Declaration) bool {
	if _, known := ts.aligned[d]; !known {
		ts.aligned[d] = d.MayBeAligned(ctx)
	}
	return ts.aligned[d]
}

// declaration is nil for a type of no crate in the workspace.
func (ts *types) declaration(ctx context.Context, t *mir.Type) *rustc.Declaration {
	if t == nil || t.Kind != mir.TypeNamed || familyOf(t.Path) != own {
		return nil
	}
	if _, known := ts.declared[t.Name()]; !known {
		ts.declared[t.Name()] = ts.crate.Declaration(ctx, t)
	}
	return ts.declared[t.Name()]
}

// isUnion is true too of a type that is not known, and so may be one.
func (ts *types) isUnion(ctx context.Context, t *mir.Type) bool {
	if d := ts.declaration(ctx, t); d != nil {
		return d.Kind == rustc.Union
	}
	return t.Kind == mir.TypeNamed && familyOf(t.Path) == own
}

// label is how a field is written, if code anywhere can choose its value.
func (ts *types) label(ctx context.Context, t *mir.Type, field int) string {
	switch d := ts.declaration(ctx, t); {
	case d != nil && d.Kind == rustc.Struct && len(d.Private) > 0:
		return ""
	case d != nil && d.Kind == rustc.Struct:
		return "." + d.Fields[field]
	case classOf(t) == "LaunchConfig":
		return "." + configFields[field]
	}
	return fmt.Sprint(".", field)
}

var coreVariants = map[string][]string{"Option": {"None", "Some"}, "Result": {"Ok", "Err"}, "ControlFlow": {"Continue", "Break"}}

// discriminants is empty for an enum that is not known.
func (ts *types) discriminants(ctx context.Context, t *mir.Type) map[string]*term.Term {
	all := map[string]*term.Term{}
	for i, name := range coreVariants[classOf(t)] {
		all[name] = term.Int(i)
	}
	if d := ts.declaration(ctx, t); d != nil {
		for _, variant := range d.Variants {
			all[variant.Name] = term.Const(variant.Discriminant)
		}
	}
	return all
}
