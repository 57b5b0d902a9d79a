package store

import (
	"maps"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Cell is a variable, or what lies behind a `&mut` that the run is given.
type Cell struct {
	initial Value
	// isExposed is set once there is a raw pointer to it, after which it may hold anything at any time.
	isExposed bool
	id, born  int
}

// NewCell makes a cell that holds a value until it is written.
func (w *World) NewCell(initial Value) *Cell {
	w.clock++
	return &Cell{initial: initial, id: w.clock, born: w.clock}
}

// CellOf makes a cell that has existed for as long as an opaque value.
func (w *World) CellOf(o *Opaque, initial Value) *Cell {
	cell := w.NewCell(initial)
	cell.born = o.born
	return cell
}

// State is what holds at one point, on some of the paths that lead there.
type State struct {
	world *World
	// Facts hold on these paths. Those of two states at one point exclude each other.
	Facts []*term.Term
	cells map[*Cell]Value
	// IsDead is set if there is no such path.
	IsDead bool
}

// NewState has no facts.
func (w *World) NewState() *State { return &State{world: w, cells: map[*Cell]Value{}} }

// Clone returns a state that changes by itself.
func (s *State) Clone() *State {
	return &State{s.world, slices.Clip(s.Facts), maps.Clone(s.cells), s.IsDead}
}

// Assume keeps the paths on which a condition holds, and returns the state.
func (s *State) Assume(condition *term.Term) *State {
	for _, fact := range Conjuncts(condition) {
		switch {
		case fact == term.Zero || slices.Contains(s.Facts, Not(fact)):
			s.IsDead = true
		case !slices.Contains(s.Facts, fact):
			s.Facts = append(s.Facts, fact)
		}
	}
	return s
}

// Doubt notes that a real run may not get this far.
func (s *State) Doubt(why string) { s.Assume(s.world.Flag(why, Unknown)) }

func (s *State) get(cell *Cell) Value {
	if v, written := s.cells[cell]; written {
		return v
	}
	return cell.initial
}

// Read returns what lies at a place.
func (s *State) Read(at *Borrow) Value {
	if at.Cell.isExposed {
		return s.world.Opaque("a variable to which there is a raw pointer")
	}
	v := meaningOf(s.get(at.Cell))
	for _, key := range at.Path {
		v = s.world.Field(v, key, "")
	}
	return v
}

// Write replaces what lies at a place.
func (s *State) Write(at *Borrow, v Value) {
	if at.Cell.isExposed {
		s.Escape(v)
		return
	}
	s.cells[at.Cell] = s.replaced(s.get(at.Cell), at.Path, v)
}

func (s *State) replaced(whole Value, path []Key, v Value) Value {
	if len(path) == 0 {
		return v
	}
	r := AsRecord(whole)
	if r == nil {
		s.Escape(whole)
		r = &Record{Rest: s.world.Opaque("a value that is built in parts")}
	}
	return r.With(path[0], s.replaced(s.world.Field(r, path[0], ""), path[1:], v))
}

// Release ends a variable's storage.
func (s *State) Release(cell *Cell) { delete(s.cells, cell) }

// Expose notes that a raw pointer to a cell is made.
func (s *State) Expose(cell *Cell) {
	s.Escape(&Borrow{Cell: cell})
	cell.isExposed = true
}

// Holds reports whether one of an [Allocation]'s cells is sure to be set.
func (s *State) Holds(flag *Cell) bool { return s.get(flag) == Bool(term.One) }

// Escape gives a value to code that is not followed. What it may change is forgotten at once, which
// is enough: the borrow checker lets nobody read that until the code is done with it.
func (s *State) Escape(v Value) { s.escape(v, true) }

func (s *State) escape(v Value, owned bool) {
	switch v := v.(type) {
	case *Record:
		if v.Type != nil && v.Type.Path != nil {
			s.world.Escaped[ShortName(v.Type.Path.Name())] = true
		}
		for _, key := range sortedKeys(v.Fields) {
			s.escape(v.Fields[key], owned)
		}
		if v.Rest != nil {
			s.escape(v.Rest, owned)
		}
	case *Opaque:
		s.escape(v.Meaning, owned)
		for _, key := range sortedKeys(v.parts) {
			s.escape(v.parts[key], owned)
		}
	case Shared:
		s.escape(v.Value, owned && v.IsCounted)
	case *Borrow:
		old := s.Read(v)
		if owned {
			s.Write(v, s.world.Opaque("a value that code has changed which cuq does not follow"))
		}
		s.escape(old, owned)
	case *Buffer:
		for _, a := range v.Allocations {
			if s.cells[a.Zeroed] = Bool(term.Zero); owned && v.IsOwner {
				s.cells[a.Live] = Bool(term.Zero)
			}
		}
	case Number, Text, *Iterator: // what an iterator yields has escaped when it was made
	}
}

// ShortName is how [World.Escaped] names a path. It leaves out the impl, which a dump spells in two ways.
func ShortName(path string) string {
	names := strings.Split(path, "::")
	return strings.Join(names[max(len(names)-2, 0):], "::")
}
