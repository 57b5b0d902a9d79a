package host

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/mir"
)

// location is a place with its value.
type location struct {
	value store.Value
	// at is nil if a write to the place changes nothing that is followed.
	at *store.Borrow
}

// locate follows a place. If it is to be changed, an unknown index forgets all the elements.
func (f *frame) locate(s *store.State, p mir.Place, changes bool) location {
	l := location{at: &store.Borrow{Cell: f.cells[p.Local]}}
	l.value = s.Read(l.at)
	t, variant := f.body.Locals[p.Local].Type, ""
	part := func(key store.Key, label string) {
		if l.value = f.world.Field(l.value, key, label); l.at != nil {
			l.at = &store.Borrow{Cell: l.at.Cell, Path: append(slices.Clip(l.at.Path), key)}
		}
	}
	lose := func(what string) {
		if changes && l.at != nil {
			f.lend(s, l.at, t)
		} else {
			s.Escape(l.value)
		}
		l = location{value: f.world.Opaque(what)}
	}
	for _, step := range p.Projections {
		l.value = f.expand(l.value, t)
		switch index, isKnown := f.indexOf(s, step); {
		case step.Kind == mir.Downcast:
			variant = step.Variant
			continue
		case step.Kind == mir.Retype:
		case step.Kind == mir.Deref && t != nil && t.Kind == mir.TypeRef:
			l = f.behind(s, l.value)
		case step.Kind == mir.Deref:
			lose("what a raw pointer or a `Box` points to")
		case step.Kind == mir.Field && t != nil && !f.declared.isUnion(f.ctx, t):
			part(store.Key{Variant: variant, Index: step.Field}, f.declared.label(f.ctx, t, step.Field))
		case isKnown:
			part(store.Key{Index: index}, fmt.Sprintf("[%d]", index))
		default:
			lose("an element that cuq does not follow")
		}
		t, variant = step.Apply(t), ""
	}
	if l.value == nil {
		l.value = f.world.Opaque("a value that is not initialised")
	}
	l.value = f.expand(l.value, t)
	return l
}

func (f *frame) indexOf(s *store.State, step mir.Projection) (index int, isKnown bool) {
	if step.Kind == mir.Index {
		return f.number(s.Read(&store.Borrow{Cell: f.cells[step.Local]}), usize).Term.Small()
	}
	return int(step.From), step.Kind == mir.ConstantIndex && !step.FromEnd
}

// behind follows a reference.
func (w *walker) behind(s *store.State, reference store.Value) location {
	switch r := reference.(type) {
	case store.Shared:
		return location{value: r.Value}
	case *store.Borrow:
		return location{s.Read(r), r}
	case store.Number, store.Text, *store.Record, *store.Buffer, *store.Iterator, *store.Opaque:
	}
	s.Escape(reference)
	return location{value: w.world.Opaque("what a reference points to")}
}

// lend lets code that is not followed change a place of type t. It cannot change the length of a slice.
func (w *walker) lend(s *store.State, at *store.Borrow, t *mir.Type) {
	old := s.Read(at)
	if s.Escape(at); t != nil && (t.Kind == mir.TypeSlice || t.Kind == mir.TypeArray) {
		s.Write(at, w.elements(w.length(old, t)))
	}
}

func (f *frame) assign(s *store.State, p mir.Place, v store.Value) {
	if len(p.Projections) == 0 {
		s.Write(&store.Borrow{Cell: f.cells[p.Local]}, v)
	} else if l := f.locate(s, p, true); l.at != nil {
		s.Write(l.at, v)
	} else {
		s.Escape(v)
	}
}

func (f *frame) borrow(s *store.State, p mir.Place, mutable bool) store.Value {
	switch l := f.locate(s, p, mutable); {
	case !mutable:
		return store.Shared{Value: l.value}
	case l.at != nil:
		return l.at
	default:
		return &store.Borrow{Cell: f.world.NewCell(l.value)}
	}
}

// rawPointer is opaque unless it comes from a `&`, whose value it then keeps for a launch to read.
func (f *frame) rawPointer(s *store.State, r *mir.RawPtr) store.Value {
	l := f.locate(s, r.Place, !r.Fake && r.Mutable)
	if r.Fake || l.at == nil {
		return store.Shared{Value: l.value}
	}
	s.Expose(l.at.Cell)
	return f.world.Opaque("a raw pointer")
}

func (f *frame) statement(s *store.State, statement mir.Statement) {
	switch st := statement.Kind.(type) {
	case *mir.Assign:
		f.assign(s, st.Place, f.rvalue(s, st.Value, f.body.TypeOf(st.Place)))
	case *mir.StorageDead:
		s.Release(f.cells[st.Local])
	case *mir.StorageLive, *mir.PlaceMention, *mir.Nop, *mir.Assume:
	case *mir.SetDiscriminant, *mir.CopyNonOverlapping, *mir.Unsupported:
		stop("cuq does not read `%s`", statement.Text)
	}
}
