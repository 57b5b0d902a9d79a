package lower

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// maxElements is the most scalars in one column of a local array or a constant.
const maxElements = 1 << 14

// variable stores a MIR local or a constant. It gains a run whenever a new column is written.
type variable struct {
	name string
	typ  *mir.Type
	runs []run
	// temporary is set if it lives for one MIR statement, and constant if its runs are fixed.
	temporary, constant bool
	// borrowed is set once a pointer to it exists.
	borrowed bool
	// walked is set once the user has a raw pointer to one of its fields, which may move on to others.
	walked bool
	// word is the size of its elements if it is flat, and zero otherwise.
	word int
}

// run stores a column in consecutive locals, or as fixed numbers.
type run struct {
	path         string
	kind         kernel.Local
	first, count int
	fixed        []*term.Term
}

// region is all the elements at one path of a variable: rows of width elements. It has several rows
// if it is a field of an array's elements, and only the elements of one row are neighbours in memory.
type region struct {
	variable    *variable
	path        string
	rows, width int
	// maybeUninit is set if its elements have the flags of [lowering.flagged].
	maybeUninit bool
}

// slot is count elements of a region, from a position in a row.
type slot struct {
	region
	row, position *term.Term
	count         int
}

func (v *variable) whole() slot {
	return slot{region: region{variable: v, rows: 1, width: 1}, row: term.Zero, position: term.Zero, count: 1}
}

func (s slot) index() *term.Term { return term.Add(term.Mul(s.row, term.Int(s.width)), s.position) }

func fieldPath(variant string, field int) string {
	if variant == "" {
		return fmt.Sprint("/", field)
	}
	return fmt.Sprint("/", variant, "/", field)
}

// constantVariable stores a value that holds only numbers.
func constantVariable(name string, v value) *variable {
	stored := &variable{name: name, constant: true}
	for _, c := range v.columns {
		stored.runs = append(stored.runs, run{path: c.path, kind: c.kind, count: len(c.terms), fixed: c.terms})
	}
	return stored
}

// contents returns the values in a run.
func (l *lowering) contents(r run, from, count int) []*term.Term {
	if r.fixed != nil {
		return r.fixed[from : from+count]
	}
	terms := make([]*term.Term, count)
	for i := range terms {
		terms[i] = l.Get(r.first + from + i)
	}
	return terms
}

// checkSlot requires that a slot lies in its row, and returns its first element's index if that is known.
func (l *lowering) checkSlot(s slot) (int, bool) {
	inside := l.Simplify(term.And(term.AtMost(term.Zero, s.position), term.AtMost(s.position, term.Int(s.width-s.count))))
	known, isKnown := l.Simplify(s.index()).Small()
	if s.rows > 1 || s.count > 1 || isKnown {
		// Otherwise each Pick and Put makes the same check.
		l.Defined(inside, "reaches outside a local array")
	}
	return known, isKnown && inside.IsTrue() && 0 <= known && known+s.count <= s.rows*s.width
}

func (l *lowering) readColumns(s slot) []column {
	var columns []column
	if s.count == 0 {
		return nil
	}
	start, known := l.checkSlot(s)
	for _, r := range s.variable.runs {
		path, ok := under(r.path, s.path)
		if !ok {
			continue
		}
		each := r.count / (s.rows * s.width)
		c := column{path, r.kind, make([]*term.Term, each*s.count)}
		if known {
			c.terms = l.contents(r, start*each, len(c.terms))
		} else {
			for i := range c.terms {
				c.terms[i] = l.pick(r, term.Add(term.Mul(s.index(), term.Int(each)), term.Int(i)))
			}
		}
		if slices.ContainsFunc(c.terms, func(t *term.Term) bool { return t != nil }) {
			columns = append(columns, c)
		}
	}
	return columns
}

// pick reads a run at an index that is not known.
func (l *lowering) pick(r run, index *term.Term) *term.Term {
	index = l.Simplify(index)
	table, fixed := make([]*big.Int, r.count), true
	var present []*term.Term
	for i, t := range l.contents(r, 0, r.count) {
		table[i] = new(big.Int)
		if t != nil {
			present, table[i], fixed = append(present, t), t.Value, fixed && t.IsConst()
		}
	}
	if fixed {
		l.Defined(term.Within(term.Zero, index, term.Int(r.count)), "reaches outside a local or constant array")
	}
	present = slices.Compact(present)
	switch {
	case len(present) == 0:
		return nil
	case fixed && len(present) == 1:
		return present[0]
	}
	result := l.Temporary(r.kind)
	if fixed {
		l.Emit(kernel.Assign{Target: result, Value: term.Lookup(table, index)})
	} else {
		l.Emit(kernel.Pick{Target: result, First: r.first, Count: r.count, Index: index})
	}
	if r.kind.Tag {
		l.State[result] = l.OptionsOf(present[0])
		for _, t := range present {
			l.State[result] = l.State[result].Union(l.OptionsOf(t))
		}
	}
	return l.Get(result)
}

// writeColumns replaces what a slot holds.
func (l *lowering) writeColumns(s slot, columns []column) {
	if s.count == 0 {
		return
	}
	if s.variable.constant {
		l.Defined(term.Zero, "writes to a constant")
		return
	}
	if overlaps(s.variable, columns) {
		columns = l.snapshot(value{columns: columns}).columns
	}
	start, known := l.checkSlot(s)
	if !known {
		l.putColumns(s, columns)
		return
	}
	for _, r := range s.variable.runs {
		// The old columns go, but the options of a variable term come from the state before the write.
		if path, ok := under(r.path, s.path); ok && !slices.ContainsFunc(columns, func(c column) bool { return c.path == path }) {
			each := r.count / (s.rows * s.width)
			for i := range each * s.count {
				l.Set(r.first+start*each+i, nil)
			}
		}
	}
	for _, c := range columns {
		r := l.runFor(s, c)
		for i, t := range c.terms {
			l.Set(r.first+start*len(c.terms)/s.count+i, t)
		}
	}
}

// putColumns writes to a slot whose index is not known.
func (l *lowering) putColumns(s slot, columns []column) {
	start := l.Hold(offsetKind, s.index())
	if len(columns) == 0 {
		l.Defined(term.Within(term.Zero, start, term.Int(s.rows*s.width)), "reaches outside a local array")
	}
	for _, c := range columns {
		r := l.runFor(s, c)
		for i, t := range c.terms {
			if t == nil {
				continue
			}
			index := term.Add(term.Mul(start, term.Int(len(c.terms)/s.count)), term.Int(i))
			l.Emit(kernel.Put{First: r.first, Count: r.count, Index: l.Simplify(index), Value: t})
			reached, stored := ir.State{}, l.OptionsOf(t)
			for j := range r.count {
				reached[r.first+j] = stored
			}
			l.Join(l.State, reached)
		}
	}
}

// overlaps reports whether the columns mention one of the variable's own locals.
func overlaps(v *variable, columns []column) bool {
	for _, c := range columns {
		for _, t := range c.terms {
			if t != nil && slices.ContainsFunc(t.Vars(), v.owns) {
				return true
			}
		}
	}
	return false
}

func (v *variable) owns(local int) bool {
	return slices.ContainsFunc(v.runs, func(r run) bool { return r.first <= local && local < r.first+r.count })
}

// runFor finds or adds the run that stores a column of a slot.
func (l *lowering) runFor(s slot, c column) run {
	v := s.variable
	wanted := run{path: s.path + c.path, kind: c.kind, count: s.rows * s.width * len(c.terms) / s.count}
	for _, r := range v.runs {
		if r.path != wanted.path {
			continue
		}
		if r.kind != wanted.kind || r.count != wanted.count {
			l.Unsupported("the use of one local at two types")
		}
		return r
	}
	if wanted.count > maxElements {
		l.Unsupported("a local array of more than %d elements", maxElements)
	}
	local := c.kind
	local.Name = v.name + strings.NewReplacer("/@", ".", "/", ".").Replace(wanted.path)
	wanted.first = l.NewLocals(local, wanted.count)
	v.runs = append(v.runs, wanted)
	for i := 0; v.temporary && i < wanted.count; i++ {
		l.Temporaries = append(l.Temporaries, wanted.first+i)
	}
	return wanted
}

// release ends a variable's storage. Pointers to it dangle from then on, also once it is live again.
func (l *lowering) release(v *variable) {
	for _, r := range v.runs {
		for i := range r.count {
			delete(l.State, r.first+i)
		}
	}
	if v.borrowed {
		l.invalidate("a local whose scope has ended", func(to target) bool { return to.variable == v })
	}
}

// endPayloads follows a write of some columns. Variants share their bytes but not their locals, so a
// pointer into a variant no longer tells what lies there once the enum is overwritten.
func (l *lowering) endPayloads(s slot, columns []column) {
	for _, c := range columns {
		enum, isTag := strings.CutSuffix(s.path+c.path, tagPath)
		inPayload := func(to target) bool { return to.variable == s.variable && strings.HasPrefix(to.path, enum+"/") }
		if isTag && slices.ContainsFunc(l.targets, inPayload) {
			l.invalidate("a field of an enum that has been overwritten", inPayload)
		}
	}
}

// invalidate makes every pointer to some targets one that cannot be used.
func (l *lowering) invalidate(what string, ended func(target) bool) {
	pointsIn := func(option *term.Term) bool {
		to, ok := l.targetOf(option)
		return ok && ended(to)
	}
	for local, known := range l.State {
		// An i32 of the source has the same type, and only Tag tells it from a pointer's allocation.
		kind := l.Kernel.Locals[local-kernel.FirstLocal]
		if kind.Tag && kind.Type == allocationKind.Type && slices.ContainsFunc(known, pointsIn) {
			others := slices.DeleteFunc(slices.Clone(known), pointsIn)
			l.State[local] = others.Union(ir.Options{l.opaque(what)})
		}
	}
}
