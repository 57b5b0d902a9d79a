package store

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Merge returns one state for all the paths of some that are not dead, or nil if there are none.
func Merge(states []*State) *State {
	states = lists.Filter(states, func(s *State) bool { return !s.IsDead })
	for len(states) > 1 {
		// The two that parted last come first, so that the conditions of a branch cancel.
		first, second, most := 0, 1, -1
		for j, b := range states {
			for i, a := range states[:j] {
				if n := sharedFacts(a, b); n > most {
					first, second, most = i, j, n
				}
			}
		}
		states[first] = merge(states[first], states[second])
		states = slices.Delete(states, second, second+1)
	}
	if len(states) == 0 {
		return nil
	}
	return states[0]
}

func sharedFacts(a, b *State) (n int) {
	for n < len(a.Facts) && n < len(b.Facts) && a.Facts[n] == b.Facts[n] {
		n++
	}
	return n
}

func merge(a, b *State) *State {
	w, n := a.world, sharedFacts(a, b)
	ours, theirs := a.Facts[n:], b.Facts[n:]
	isOurs := And(ours...)
	if len(ours) > 0 && slices.Contains(theirs, Not(ours[0])) {
		isOurs = ours[0]
	} else if len(theirs) > 0 && slices.Contains(ours, Not(theirs[0])) {
		isOurs = Not(theirs[0])
	}
	j := &joiner{World: w, number: func(x, y *term.Term, _ interval.Interval) *term.Term { return If(isOurs, x, y) }}
	merged := &State{world: w, Facts: slices.Clip(a.Facts[:n]), cells: map[*Cell]Value{}}
	for _, cell := range cellsOf(a, b) {
		merged.cells[cell] = j.join(a.get(cell), b.get(cell))
	}
	for _, v := range j.lost {
		merged.Escape(v)
	}
	return merged.Assume(Or(And(ours...), And(theirs...)))
}

func cellsOf(a, b *State) []*Cell {
	all := slices.AppendSeq(slices.Collect(maps.Keys(a.cells)), maps.Keys(b.cells))
	slices.SortFunc(all, func(x, y *Cell) int { return x.id - y.id })
	return slices.Compact(all)
}

// Widening makes the state at a loop's head stand for every iteration.
type Widening struct {
	Head *State
	// start tells the cells that outlive an iteration, and free what stands for any value already.
	start int
	free  map[any]bool
}

// Widen starts from the state in which the loop is entered.
func Widen(entry *State) *Widening {
	return &Widening{entry.Clone(), entry.world.clock, map[any]bool{}}
}

// Cover forgets what an iteration has changed, and reports whether there was anything.
func (l *Widening) Cover(back *State) (changed bool) {
	w := l.Head.world
	j := &joiner{World: w, free: l.free, number: func(old, next *term.Term, values interval.Interval) *term.Term {
		if old != next && !l.free[old] {
			old = w.Symbol("a number that a loop changes", values, Unknown)
			l.free[old] = true
		}
		return old
	}}
	for range 2 { // a `&mut` that is lost in the first round changes its target for the second
		for _, cell := range cellsOf(l.Head, back) {
			old := meaningOf(l.Head.get(cell))
			if old == nil || cell.born > l.start {
				continue
			}
			if wider := j.join(old, back.get(cell)); wider != old {
				l.Head.cells[cell], changed = wider, true
			}
		}
		for _, v := range j.lost {
			back.Escape(v)
		}
		j.lost = nil
	}
	return changed
}

// joiner makes one value that stands for two. It returns the first itself if that does.
type joiner struct {
	*World
	number func(a, b *term.Term, values interval.Interval) *term.Term
	// shared counts the `&` behind which the values lie.
	shared int
	// free is set for a loop, and gathers what has been made to stand for any iteration.
	free map[any]bool
	// lost holds the values of which the result has lost track.
	lost []Value
}

func (j *joiner) join(a, b Value) Value {
	a, b = meaningOf(a), meaningOf(b)
	switch {
	case a == b || b == nil:
		return a
	case a == nil:
		return b
	case j.isFree(a):
		j.lost = append(j.lost, b)
		return a
	}
	if joined := j.joinAlike(a, b); joined != nil {
		return joined
	}
	return j.lose(a, b)
}

func (j *joiner) isFree(v Value) bool {
	for free := range j.free {
		if o, ok := free.(*Opaque); ok && meaningOf(o) == v {
			return true
		}
	}
	return false
}

func (j *joiner) lose(a, b Value) *Opaque {
	j.lost = append(j.lost, a, b)
	o := j.Opaque("a value that differs from path to path")
	if j.free != nil {
		o.Name, j.free[o] = "a value that a loop changes", true
	}
	return o
}

// joinAlike returns nil for values that have nothing in common.
func (j *joiner) joinAlike(a, b Value) Value {
	switch x := a.(type) {
	case Number:
		x.Term = j.number(x.Term, j.AsNumber(b, x, interval.Of(x.Type)).Term, interval.Of(x.Type))
		return x
	case *Opaque:
		if y, ok := b.(Number); ok {
			return j.joinAlike(j.AsNumber(x, y, interval.Of(y.Type)), y)
		} else if y, ok := b.(*Record); ok {
			return j.joinRecords(AsRecord(x), y)
		}
	case *Record:
		if y := AsRecord(b); y != nil {
			return j.joinRecords(x, y)
		}
	case Text:
		if y, ok := b.(Text); ok && j.free == nil {
			return Text{j.number(x.Index, y.Index, interval.Interval{})}
		}
	case Shared:
		if y, ok := b.(Shared); ok {
			j.shared++
			defer func() { j.shared-- }()
			if inner := j.join(x.Value, y.Value); inner != meaningOf(x.Value) {
				return Shared{inner, x.IsCounted}
			}
			return x
		}
	case *Borrow:
		if y, ok := b.(*Borrow); ok && x.Cell == y.Cell && slices.Equal(x.Path, y.Path) {
			return x
		}
	case *Buffer:
		switch y, ok := b.(*Buffer); {
		case !ok || x.Element.String() != y.Element.String():
		case j.free == nil:
			return j.mergeBuffers(x, y)
		case x.isUnique() && y.isUnique() && j.shared == 0:
			return j.widenOwner(x, y)
		}
	case *Iterator:
		if y, ok := b.(*Iterator); ok && x.Items == y.Items {
			if position := j.number(x.Position, y.Position, interval.Of(term.U128)); position != x.Position {
				return &Iterator{x.Items, position}
			}
			return x
		}
	}
	return nil
}

func (j *joiner) joinRecords(a, b *Record) Value {
	joined := &Record{Fields: map[Key]Value{}, Rest: a.Rest, Type: a.Type, Names: a.Names}
	if a.Type != nil && b.Type != nil && a.Type.String() != b.Type.String() { // behind a `dyn`
		return nil
	} else if a.Type == nil {
		joined.Type = b.Type
	}
	switch {
	case a.Rest == nil:
		joined.Rest = b.Rest
	case b.Rest != nil && a.Rest != b.Rest && j.free[a.Rest]:
		j.lost = append(j.lost, b.Rest)
	case b.Rest != nil && a.Rest != b.Rest:
		joined.Rest = j.lose(a.Rest, b.Rest)
	}
	if j.free != nil && a.Rest == nil && b.Rest != nil {
		joined.Rest = j.lose(nil, b.Rest)
	}
	isSame := joined.Rest == a.Rest && joined.Type == a.Type
	for _, key := range sortedKeys(a.Fields, b.Fields) {
		ours, theirs := j.Field(a, key, ""), j.Field(b, key, "")
		if ours == nil && j.free != nil { // it was made in one iteration, and must not pass for that of the next
			ours = j.lose(nil, theirs)
			isSame = false
		}
		joined.Fields[key] = j.join(ours, theirs)
		isSame = isSame && joined.Fields[key] == ours
	}
	if isSame && a.Fields != nil {
		return a
	}
	return joined
}
