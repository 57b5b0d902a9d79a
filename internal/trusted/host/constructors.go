package host

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// A struct with a private field is made only by its own crate. So one that an entry is given is what
// one of the crate's functions has returned, but for the fields that some code changes.

// constructed is such a value, or a reference to one. It is nil if the struct's functions do not tell.
func (w *walker) constructed(s *store.State, t *mir.Type, isShared bool) (v store.Value) {
	if t.Kind == mir.TypeRef {
		if v = w.constructed(s, t.Elem, isShared || !t.Mutable); v != nil {
			v = w.referTo(v, t)
		}
		return v
	}
	d := w.declared.declaration(w.ctx, t)
	if d == nil || !d.IsOwn || len(d.Private) == 0 || slices.Contains(w.building, t.Name()) {
		return nil
	}
	w.building = append(w.building, t.Name())
	visits := len(w.visits)
	defer func() { w.building, w.visits = w.building[:len(w.building)-1], w.visits[:visits] }()
	constructors := lists.Filter(w.functions, func(f *function) bool { return builds(f.body, t) && !f.IsDerivedClone })
	which := w.world.Symbol("", interval.Between(0, int64(len(constructors))), store.Chosen)
	result, outcomes := &store.Borrow{Cell: w.world.NewCell(nil)}, make([]*store.State, len(constructors))
	for i, f := range constructors {
		outcomes[i] = s.Clone().Assume(store.Equal(which, term.Int(i)))
		if attempt(func() { outcomes[i].Write(result, w.construct(outcomes[i], f, t)) }) != "" {
			return nil
		}
	}
	after := store.Merge(outcomes)
	if after == nil {
		return nil
	}
	built := store.AsRecord(after.Read(result))
	if built == nil {
		return nil
	}
	share(built, isShared, w.world.Opaque(t.Name()))
	for i, name := range d.Fields {
		key := store.Key{Index: i}
		field := w.world.Field(built, key, "")
		after.Escape(store.Shared{Value: field})
		if !slices.Contains(d.Private, name) || refersOut(field) || slices.ContainsFunc(w.functions, func(f *function) bool {
			return changes(f.body, t, i) || f.IsDerivedClone && builds(f.body, t) && (i >= len(d.Types) || w.mayCloneOtherwise(append(slices.Clip(t.Args()), d.Types[i]), deepestCall))
		}) {
			built = built.With(key, w.world.Opaque("the field `"+name+"`, which can change"))
		}
	}
	if w.world.Escaped[store.ShortName(t.Name())] {
		return nil
	}
	*s = *after
	return built
}

// mayCloneOtherwise reports whether a value of one of some types may hold one whose `clone` is written by hand.
func (w *walker) mayCloneOtherwise(all []*mir.Type, depth int) bool {
	return slices.ContainsFunc(all, func(t *mir.Type) bool {
		if t == nil || depth == 0 {
			return true
		} else if classOf(t) == "Arc" {
			return false
		}
		parts := slices.Concat(t.Args(), t.Elems)
		if t.Kind == mir.TypeArray {
			parts = append(parts, t.Elem)
		} else if d := w.declared.declaration(w.ctx, t); d != nil {
			parts = append(parts, d.Types...)
			if !d.IsOwn || slices.ContainsFunc(w.byName["clone"], func(f *function) bool { // the fields of an enum are not listed
				return !f.IsDerivedClone && (d.Kind == rustc.Enum || f.body.Locals[0].Type.Name() == t.Name())
			}) {
				return true
			}
		}
		return w.mayCloneOtherwise(parts, depth-1)
	})
}

// share notes that another argument may reach the buffers behind a `&` or an Arc, though they were new once.
func share(v store.Value, isShared bool, holder *store.Opaque) {
	switch v := v.(type) {
	case *store.Record:
		for _, field := range v.Fields {
			share(field, isShared, holder)
		}
		if v.Rest != nil {
			share(v.Rest, isShared, holder)
		}
	case *store.Opaque:
		for _, part := range v.Parts() {
			share(part, isShared, holder)
		}
		if share(v.Meaning, isShared, holder); isShared {
			v.Origin = min(v.Origin, store.View)
		}
	case store.Shared:
		share(v.Value, true, holder)
	case *store.Buffer:
		for _, a := range v.Allocations {
			if isShared && a.Origin == store.Exclusive {
				if a.Holder, a.Origin = holder, store.View; v.IsOwner {
					a.Origin = store.Whole
				}
			}
		}
	case store.Number, store.Text, *store.Borrow, *store.Iterator: // a field with a borrow is forgotten
	}
}

// construct keeps the paths on which a function returns a struct.
func (w *walker) construct(s *store.State, f *function, t *mir.Type) store.Value {
	returned := f.body.Locals[0].Type
	for _, parameter := range f.body.Locals[1 : 1+f.body.ArgCount] {
		if text := parameter.Type.String(); strings.Contains(text, "&mut ") && strings.Contains(text, t.Name()) {
			stop("it may leave a struct behind a parameter")
		}
	}
	v := w.callFromOutside(s, f, fmt.Sprintf(" (of `%s`)", f.Name))
	if class := classOf(returned); class == "Result" || class == "Option" {
		if class == "Result" {
			s.Escape(w.world.Field(v, store.Key{Variant: "Err"}, ""))
		}
		payload, isThere := w.outcome(v, returned)
		s.Assume(isThere)
		v, returned = payload, returned.Args()[0]
	}
	if returned.Name() != t.Name() || returned.String() != t.String() && len(f.Generics) == 0 {
		stop("it does not return the struct")
	}
	return v
}

func builds(body *mir.Body, t *mir.Type) bool {
	return slices.ContainsFunc(assignments(body), func(a *mir.Assign) bool {
		aggregate, ok := a.Value.(*mir.Aggregate)
		return ok && aggregate.Kind == mir.AggregateAdt && aggregate.Path.Name() == t.Name()
	})
}

func assignments(body *mir.Body) (all []*mir.Assign) {
	for _, block := range body.Blocks {
		for _, statement := range block.Statements {
			if a, ok := statement.Kind.(*mir.Assign); ok {
				all = append(all, a)
			}
		}
	}
	return all
}

// refersOut reports whether a value holds what may change while the value does not.
func refersOut(v store.Value) bool {
	switch v := v.(type) {
	case *store.Record:
		return slices.ContainsFunc(slices.Collect(maps.Values(v.Fields)), refersOut) || v.Rest != nil && refersOut(v.Rest)
	case *store.Opaque:
		return refersOut(v.Meaning) || slices.ContainsFunc(v.Parts(), func(part *store.Opaque) bool { return refersOut(part) })
	case store.Shared:
		return refersOut(v.Value)
	case *store.Borrow:
		return true
	case *store.Buffer:
		return v.IsRaw
	case store.Number, store.Text, *store.Iterator:
	}
	return false
}

// changes reports whether a body may replace a field of a struct, or a part of it.
func changes(body *mir.Body, t *mir.Type, field int) bool {
	isInField := func(p mir.Place) bool {
		outer := body.Locals[p.Local].Type
		for _, step := range p.Projections {
			if step.Kind == mir.Field && step.Field == field && (outer == nil || outer.Name() == t.Name()) {
				return true
			}
			outer = step.Apply(outer)
		}
		return false
	}
	for _, block := range body.Blocks {
		if call, ok := block.Terminator.Kind.(*mir.Call); ok && isInField(call.Dest) {
			return true
		}
	}
	return slices.ContainsFunc(assignments(body), func(a *mir.Assign) bool {
		if raw, ok := a.Value.(*mir.RawPtr); ok && !raw.Fake && isInField(raw.Place) {
			return true
		}
		ref, ok := a.Value.(*mir.Ref)
		return isInField(a.Place) || ok && ref.Mutable && isInField(ref.Place) && (classOf(body.TypeOf(ref.Place)) != "buffer" || !onlyLibrariesGet(body, a.Place, 0))
	})
}

// onlyLibrariesGet reports whether a `&mut` to a buffer is used for nothing but calls of the CUDA libraries.
func onlyLibrariesGet(body *mir.Body, reference mir.Place, reborrows int) bool {
	if len(reference.Projections) > 0 || reference.Local == 0 || reborrows > deepestCall {
		return false
	}
	isIt := func(operand mir.Operand) bool {
		p, ok := placeOf(operand)
		return ok && p.Local == reference.Local
	}
	for _, block := range body.Blocks {
		if call, ok := block.Terminator.Kind.(*mir.Call); ok {
			c := calleeOf(call)
			isLibrary := c.family > std && c.trait != "Clone" || c.class == moduleType
			if slices.ContainsFunc(call.Args, isIt) && !isLibrary || call.Dest.Local == reference.Local {
				return false
			}
		}
	}
	return !slices.ContainsFunc(assignments(body), func(a *mir.Assign) bool {
		if a.Place.Local == reference.Local {
			return len(a.Place.Projections) > 0
		}
		switch r := a.Value.(type) {
		case *mir.Ref:
			return r.Mutable && r.Place.Local == reference.Local && (len(r.Place.Projections) == 0 || !onlyLibrariesGet(body, a.Place, reborrows+1))
		case *mir.RawPtr:
			return r.Place.Local == reference.Local
		case *mir.Use:
			return isIt(r.Operand)
		case *mir.Cast:
			return isIt(r.Operand)
		case *mir.Aggregate:
			return slices.ContainsFunc(r.Operands, isIt)
		case *mir.Repeat, *mir.BinaryOp, *mir.UnaryOp, *mir.Discriminant:
			return false
		case *mir.Unsupported:
		}
		return true
	})
}
