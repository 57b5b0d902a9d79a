package store

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// Value is one of the types below, and never changes. Nil is the value of what is not initialised.
//
//sumtype:decl
type Value interface{ value() }

// Number is an integer, a bool, a char, or the bits of a float.
type Number struct {
	Term    *term.Term
	Type    term.Type
	IsFloat bool
}

// Text is a constant string, or the kernel that is loaded by that name. Index numbers it.
type Text struct{ Index *term.Term }

// Record is a struct, an enum, a tuple, a closure, or the elements of an array, a slice or a Vec.
type Record struct {
	Fields map[Key]Value
	// Rest, if set, has the fields that are not listed.
	Rest *Opaque
	// Type and Names are set if they are known.
	Type  *mir.Type
	Names []string
}

// Key names a field or an element.
type Key struct {
	Variant string
	Index   int
}

// The fields that no source names.
var (
	Tag     = Key{Index: -1}
	Length  = Key{Index: -2}
	Pointee = Key{Index: -3}
)

// Shared is a `&`, with the value that lies behind it for as long as it lives. What is inside an
// UnsafeCell is only ever opaque.
type Shared struct {
	Value Value
	// IsCounted marks an Arc or an Rc, which may be the value's last owner.
	IsCounted bool
}

// Borrow is a `&mut`.
type Borrow struct {
	Cell *Cell
	Path []Key
}

// Iterator has yielded Position items.
type Iterator struct {
	*Items
	Position *term.Term
}

// Items is what an iterator yields.
type Items struct {
	Count *term.Term
	// Has says that a position is below Count.
	Has func(position *term.Term) *term.Term
	At  func(position *term.Term) Value
}

// Opaque is a value that is known only by what is read from it, which is the same each time.
type Opaque struct {
	// Name is an expression if IsChosen is set, as for a [Symbol], and otherwise a description.
	Name     string
	IsChosen bool
	// Origin is that of a buffer which it owns.
	Origin Origin
	// Holder is the outermost value of which it is a part, with no pointer in between.
	Holder *Opaque
	// Meaning is set once its type has told more.
	Meaning Value

	parts map[Key]*Opaque
	born  int
}

func (Number) value()    {}
func (Text) value()      {}
func (*Record) value()   {}
func (Shared) value()    {}
func (*Borrow) value()   {}
func (*Buffer) value()   {}
func (*Iterator) value() {}
func (*Opaque) value()   {}

// Bool is a condition as a value.
func Bool(condition *term.Term) Number { return Number{Term: condition, Type: term.Bool} }

// Size is a usize.
func Size(t *term.Term) Number { return Number{Term: t, Type: term.U64} }

// Tuple has these fields, of the variant if that is not empty.
func Tuple(variant string, fields ...Value) *Record {
	r := &Record{Fields: map[Key]Value{}}
	for i, field := range fields {
		r.Fields[Key{variant, i}] = field
	}
	return r
}

// With is the record with another value in one field.
func (r *Record) With(key Key, field Value) *Record {
	changed := *r
	changed.Fields = map[Key]Value{}
	maps.Copy(changed.Fields, r.Fields)
	changed.Fields[key] = field
	return &changed
}

// WithTag gives an enum its discriminant.
func (r *Record) WithTag(tag *term.Term) *Record { return r.With(Tag, Number{Term: tag}) }

func sortedKeys[V any](all ...map[Key]V) (keys []Key) {
	for _, m := range all {
		keys = slices.AppendSeq(keys, maps.Keys(m))
	}
	slices.SortFunc(keys, func(a, b Key) int { return cmp.Or(cmp.Compare(a.Variant, b.Variant), a.Index-b.Index) })
	return slices.Compact(keys)
}

// Opaque makes a value of which nothing is known.
func (w *World) Opaque(description string) *Opaque {
	w.clock++
	return &Opaque{Name: description, born: w.clock}
}

// Parts lists those that have been read.
func (o *Opaque) Parts() []*Opaque { return slices.Collect(maps.Values(o.parts)) }

// Source is that of the symbols that stand for its numbers.
func (o *Opaque) Source() Source {
	if o.IsChosen {
		return Chosen
	}
	return Unknown
}

// Field reads a field. The label, such as ".len()", is empty unless whoever chooses v also chooses that field.
func (w *World) Field(v Value, key Key, label string) Value {
	r := AsRecord(v)
	switch {
	case r == nil:
		return w.Opaque("a part of a value that cuq does not follow")
	case r.Fields[key] != nil || r.Rest == nil:
		return meaningOf(r.Fields[key])
	}
	o := r.Rest
	if o.parts[key] == nil {
		part := &Opaque{Name: o.Name, IsChosen: o.IsChosen && label != "", Origin: o.Origin, born: o.born}
		if key != Pointee {
			part.Holder = cmp.Or(o.Holder, o)
		}
		if part.IsChosen {
			part.Name += label
		} else if o.IsChosen {
			part.Name = "a private part of `" + o.Name + "`"
		}
		if o.parts == nil {
			o.parts = map[Key]*Opaque{}
		}
		o.parts[key] = part
	}
	return meaningOf(o.parts[key])
}

// AsRecord is nil for a value without fields.
func AsRecord(v Value) *Record {
	if o, ok := meaningOf(v).(*Opaque); ok {
		return &Record{Rest: o}
	}
	r, _ := meaningOf(v).(*Record)
	return r
}

func meaningOf(v Value) Value {
	if o, ok := v.(*Opaque); ok && o.Meaning != nil {
		return o.Meaning
	}
	return v
}

// AsNumber reads a value as a number like the given one. An opaque one gets this range.
func (w *World) AsNumber(v Value, like Number, values interval.Interval) Number {
	v = meaningOf(v)
	if n, ok := v.(Number); ok && n.Type == like.Type && n.IsFloat == like.IsFloat {
		return n
	}
	o, ok := v.(*Opaque)
	if !ok {
		o = w.Opaque("a number that cuq does not follow")
	}
	like.Term = w.Symbol(o.Name, values, o.Source())
	o.Meaning = like
	return like
}

// IsChosen reports whether a value has a part that the run's inputs decide.
func (w *World) IsChosen(s *State, v Value) bool {
	switch v := meaningOf(v).(type) {
	case Number:
		return w.Mentions(v.Term, Chosen)
	case *Record:
		return v.Rest != nil && v.Rest.IsChosen || slices.ContainsFunc(sortedKeys(v.Fields), func(key Key) bool { return w.IsChosen(s, v.Fields[key]) })
	case Shared:
		return w.IsChosen(s, v.Value)
	case *Borrow:
		return w.IsChosen(s, s.Read(v))
	case *Buffer:
		return w.Mentions(v.Length, Chosen)
	case *Iterator:
		return w.Mentions(v.Count, Chosen)
	case *Opaque:
		return v.IsChosen
	case Text:
	}
	return false
}
