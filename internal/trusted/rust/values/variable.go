package values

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

// MaxElements is the most scalars in one column of a local array or a constant.
const MaxElements = 1 << 14

// Variable stores a MIR local or a constant. It gains a run whenever a new column is written.
type Variable struct {
	Name string
	Type *mir.Type
	Runs []run
	// Temporary is set if it lives for one MIR statement, and constant if its runs are fixed.
	Temporary, Constant bool
	// Borrowed is set once a pointer to it exists.
	Borrowed bool
	// Walked is set once the user has a raw pointer to one of its fields, which may move on to others.
	Walked bool
	// Word is the size of its elements if it is flat, and zero otherwise.
	Word int
}

// run stores a column in consecutive locals, or as fixed numbers.
type run struct {
	Path         string
	kind         kernel.Local
	First, Count int
	Fixed        []*term.Term
}

// Region is all the elements at one path of a variable: rows of width elements. It has several rows
// if it is a field of an array's elements, and only the elements of one row are neighbours in memory.
type Region struct {
	Variable    *Variable
	Path        string
	Rows, Width int
	// MaybeUninit is set if its elements have the flags that say which are initialised.
	MaybeUninit bool
}

// Slot is count elements of a region, from a position in a row.
type Slot struct {
	Region
	Row, Position *term.Term
	Count         int
}

func (v *Variable) Whole() Slot {
	return Slot{Region: Region{Variable: v, Rows: 1, Width: 1}, Row: term.Zero, Position: term.Zero, Count: 1}
}

func (s Slot) Index() *term.Term { return term.Add(term.Mul(s.Row, term.Int(s.Width)), s.Position) }

func FieldPath(variant string, field int) string {
	if variant == "" {
		return fmt.Sprint("/", field)
	}
	return fmt.Sprint("/", variant, "/", field)
}

// ConstantVariable stores a value that holds only numbers.
func ConstantVariable(name string, v Value) *Variable {
	stored := &Variable{Name: name, Constant: true}
	for _, c := range v.Columns {
		stored.Runs = append(stored.Runs, run{Path: c.Path, kind: c.Kind, Count: len(c.Terms), Fixed: c.Terms})
	}
	return stored
}

// Contents returns the values in a run.
func (ls *Locals) Contents(r run, from, count int) []*term.Term {
	if r.Fixed != nil {
		return r.Fixed[from : from+count]
	}
	terms := make([]*term.Term, count)
	for i := range terms {
		terms[i] = ls.Get(r.First + from + i)
	}
	return terms
}

// checkSlot requires that a slot lies in its row, and returns its first element's index if that is known.
func (ls *Locals) checkSlot(s Slot) (int, bool) {
	inside := ls.Simplify(term.And(term.AtMost(term.Zero, s.Position), term.AtMost(s.Position, term.Int(s.Width-s.Count))))
	known, isKnown := ls.Simplify(s.Index()).Small()
	if s.Rows > 1 || s.Count > 1 || isKnown {
		// Otherwise each Pick and Put makes the same check.
		ls.Defined(inside, "reaches outside a local array")
	}
	return known, isKnown && inside.IsTrue() && 0 <= known && known+s.Count <= s.Rows*s.Width
}

func (ls *Locals) ReadColumns(s Slot) []Column {
	var columns []Column
	if s.Count == 0 {
		return nil
	}
	start, known := ls.checkSlot(s)
	for _, r := range s.Variable.Runs {
		path, ok := Under(r.Path, s.Path)
		if !ok {
			continue
		}
		each := r.Count / (s.Rows * s.Width)
		c := Column{path, r.kind, make([]*term.Term, each*s.Count)}
		if known {
			c.Terms = ls.Contents(r, start*each, len(c.Terms))
		} else {
			for i := range c.Terms {
				c.Terms[i] = ls.pick(r, term.Add(term.Mul(s.Index(), term.Int(each)), term.Int(i)))
			}
		}
		if slices.ContainsFunc(c.Terms, func(t *term.Term) bool { return t != nil }) {
			columns = append(columns, c)
		}
	}
	return columns
}

// pick reads a run at an index that is not known.
func (ls *Locals) pick(r run, index *term.Term) *term.Term {
	index = ls.Simplify(index)
	table, fixed := make([]*big.Int, r.Count), true
	var present []*term.Term
	for i, t := range ls.Contents(r, 0, r.Count) {
		table[i] = new(big.Int)
		if t != nil {
			present, table[i], fixed = append(present, t), t.Value, fixed && t.IsConst()
		}
	}
	if fixed {
		ls.Defined(term.Within(term.Zero, index, term.Int(r.Count)), "reaches outside a local or constant array")
	}
	present = slices.Compact(present)
	switch {
	case len(present) == 0:
		return nil
	case fixed && len(present) == 1:
		return present[0]
	}
	result := ls.Temporary(r.kind)
	if fixed {
		ls.Emit(kernel.Assign{Target: result, Value: term.Lookup(table, index)})
	} else {
		ls.Emit(kernel.Pick{Target: result, First: r.First, Count: r.Count, Index: index})
	}
	if r.kind.Tag {
		ls.State[result] = ls.OptionsOf(present[0])
		for _, t := range present {
			ls.State[result] = ls.State[result].Union(ls.OptionsOf(t))
		}
	}
	return ls.Get(result)
}

// WriteColumns replaces what a slot holds.
func (ls *Locals) WriteColumns(s Slot, columns []Column) {
	if s.Count == 0 {
		return
	}
	if s.Variable.Constant {
		ls.Defined(term.Zero, "writes to a constant")
		return
	}
	if overlaps(s.Variable, columns) {
		columns = ls.Snapshot(Value{Columns: columns}).Columns
	}
	start, known := ls.checkSlot(s)
	if !known {
		ls.putColumns(s, columns)
		return
	}
	for _, r := range s.Variable.Runs {
		// The old columns go, but the options of a variable term come from the state before the write.
		if path, ok := Under(r.Path, s.Path); ok && !slices.ContainsFunc(columns, func(c Column) bool { return c.Path == path }) {
			each := r.Count / (s.Rows * s.Width)
			for i := range each * s.Count {
				ls.Set(r.First+start*each+i, nil)
			}
		}
	}
	for _, c := range columns {
		r := ls.runFor(s, c)
		for i, t := range c.Terms {
			ls.Set(r.First+start*len(c.Terms)/s.Count+i, t)
		}
	}
}

// putColumns writes to a slot whose index is not known.
func (ls *Locals) putColumns(s Slot, columns []Column) {
	start := ls.Hold(OffsetKind, s.Index())
	if len(columns) == 0 {
		ls.Defined(term.Within(term.Zero, start, term.Int(s.Rows*s.Width)), "reaches outside a local array")
	}
	for _, c := range columns {
		r := ls.runFor(s, c)
		for i, t := range c.Terms {
			if t == nil {
				continue
			}
			index := term.Add(term.Mul(start, term.Int(len(c.Terms)/s.Count)), term.Int(i))
			ls.Emit(kernel.Put{First: r.First, Count: r.Count, Index: ls.Simplify(index), Value: t})
			reached, stored := ir.State{}, ls.OptionsOf(t)
			for j := range r.Count {
				reached[r.First+j] = stored
			}
			ls.Join(ls.State, reached)
		}
	}
}

// overlaps reports whether the columns mention one of the variable's own locals.
func overlaps(v *Variable, columns []Column) bool {
	for _, c := range columns {
		for _, t := range c.Terms {
			if t != nil && slices.ContainsFunc(t.Vars(), v.owns) {
				return true
			}
		}
	}
	return false
}

func (v *Variable) owns(local int) bool {
	return slices.ContainsFunc(v.Runs, func(r run) bool { return r.First <= local && local < r.First+r.Count })
}

// runFor finds or adds the run that stores a column of a slot.
func (ls *Locals) runFor(s Slot, c Column) run {
	v := s.Variable
	wanted := run{Path: s.Path + c.Path, kind: c.Kind, Count: s.Rows * s.Width * len(c.Terms) / s.Count}
	for _, r := range v.Runs {
		if r.Path != wanted.Path {
			continue
		}
		if r.kind != wanted.kind || r.Count != wanted.Count {
			ls.Unsupported("the use of one local at two types")
		}
		return r
	}
	if wanted.Count > MaxElements {
		ls.Unsupported("a local array of more than %d elements", MaxElements)
	}
	local := c.Kind
	local.Name = v.Name + strings.NewReplacer("/@", ".", "/", ".").Replace(wanted.Path)
	wanted.First = ls.NewLocals(local, wanted.Count)
	v.Runs = append(v.Runs, wanted)
	for i := 0; v.Temporary && i < wanted.Count; i++ {
		ls.Temporaries = append(ls.Temporaries, wanted.First+i)
	}
	return wanted
}

// Release ends a variable's storage. Pointers to it dangle from then on, also once it is live again.
func (ls *Locals) Release(v *Variable) {
	for _, r := range v.Runs {
		for i := range r.Count {
			delete(ls.State, r.First+i)
		}
	}
	if v.Borrowed {
		ls.invalidate("a local whose scope has ended", func(to Target) bool { return to.Variable == v })
	}
}
