package noalias

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// mark notes what the rule on references needs to know of a place in the code: an access, a
// synchronisation, or the entry of a protector into its call. Its terms hold before the statement there.
type mark struct {
	kernel.Site
	span kernel.Span
	// calls are under way. At an entry there are none.
	calls []Call
	// instruction is nil at an entry, and for an access to a variable.
	instruction kernel.Instruction
	// place is set for an access to a variable, and pointee at an entry.
	place   Place
	pointee *Pointee
	// protector is the one that enters.
	protector int
	// tag is that of the pointer through which an access goes.
	tag *term.Term
	// tags and allocations list what the tag and the pointer's allocation can be.
	tags, allocations ir.Options
	writes            bool
}

func (t *Tracker) addMark(m mark) {
	m.Site, m.span = kernel.Site{Block: t.Block, Index: len(t.Kernel.Blocks[t.Block].Statements)}, t.Span
	if m.pointee == nil {
		m.calls = t.program.OpenCalls()
	}
	if m.tag != nil {
		m.tags = t.OptionsOf(m.tag)
	}
	t.marks[t.Block] = append(t.marks[t.Block], m)
}

// MarkVariable notes an access to a variable that a pointer could reach.
func (t *Tracker) MarkVariable(p Place, tag *term.Term, writes bool) {
	t.addMark(mark{place: p, tag: tag, writes: writes})
}

// ClearBlock forgets the marks of a block that is to be lowered again.
func (t *Tracker) ClearBlock(block int) { delete(t.marks, block) }

// MarkInstruction notes one that is about to be emitted, if it reaches memory or orders accesses.
// The tag is that of the pointer through which an access goes.
func (t *Tracker) MarkInstruction(instruction kernel.Instruction, tag *term.Term) {
	if at, accesses := kernel.AddressOf(instruction); accesses {
		_, onlyReads := instruction.(kernel.Load)
		t.addMark(mark{instruction: instruction, tag: tag, allocations: t.OptionsOf(at.Allocation), writes: !onlyReads})
	} else if Orders(instruction) {
		t.addMark(mark{instruction: instruction})
	}
}

// Orders reports whether an instruction can order the accesses of two threads.
func Orders(instruction kernel.Instruction) bool {
	switch in := instruction.(type) {
	case kernel.Meet:
		return in.OrdersMemory()
	case kernel.Fence:
		return true
	case kernel.Load:
		return in.Mode.Ordering != kernel.Relaxed
	case kernel.Store:
		return in.Mode.Ordering != kernel.Relaxed
	case kernel.Update:
		return in.Success != kernel.Relaxed || in.Failure != kernel.Relaxed
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require:
	}
	return false
}

// derives is the condition under which an access goes through one of some protectors.
func (t *Tracker) derives(m mark, protectors ...int) *term.Term {
	if m.tag == nil {
		return term.Zero
	}
	return byTag(m.tag, m.tags, func(option *term.Term) *term.Term {
		return term.Truth(overlap(t.setOf(option), protectors))
	})
}

func overlap[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(x T) bool { return slices.Contains(b, x) })
}
