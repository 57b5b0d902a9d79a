package lower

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
	calls []call
	// instruction is nil at an entry, and for an access to a variable.
	instruction kernel.Instruction
	// slot is set for an access to a variable, and pointer at an entry.
	slot    slot
	pointer *pointer
	// protector is the one that enters.
	protector int
	// tag is that of the pointer through which an access goes.
	tag *term.Term
	// tags and allocations list what the tag and the pointer's allocation can be.
	tags, allocations ir.Options
	writes            bool
}

func (l *lowering) addMark(m mark) {
	m.Site, m.span = kernel.Site{Block: l.Block, Index: len(l.Kernel.Blocks[l.Block].Statements)}, l.Span
	if m.pointer == nil {
		m.calls = l.openCalls()
	}
	if m.tag != nil {
		m.tags = l.OptionsOf(m.tag)
	}
	l.marks[l.Block] = append(l.marks[l.Block], m)
}

func (l *lowering) markEntry(protector int, p pointer) {
	l.addMark(mark{protector: protector, pointer: &p, allocations: l.OptionsOf(p.allocation)})
}

// markVariable notes an access to a variable that a pointer could reach.
func (l *lowering) markVariable(p place, writes bool) {
	if v := p.slot.variable; v.borrowed && !v.constant && l.evaluation == nil {
		l.addMark(mark{slot: p.slot, tag: p.start.tagged(), writes: writes})
	}
}

// markInstruction notes one that is about to be emitted, if it reaches memory or orders accesses.
func (l *lowering) markInstruction(instruction kernel.Instruction) {
	if at, accesses := kernel.AddressOf(instruction); accesses {
		_, onlyReads := instruction.(kernel.Load)
		l.addMark(mark{instruction: instruction, tag: l.accessTag, allocations: l.OptionsOf(at.Allocation), writes: !onlyReads})
	} else if orders(instruction) {
		l.addMark(mark{instruction: instruction})
	}
}

// orders reports whether an instruction can order the accesses of two threads.
func orders(instruction kernel.Instruction) bool {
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

// clearBlock readies a block to be lowered again.
func (l *lowering) clearBlock(block int) {
	l.Kernel.Blocks[block] = kernel.Block{}
	delete(l.marks, block)
}

// derives is the condition under which an access goes through one of some protectors.
func (l *lowering) derives(m mark, protectors ...int) *term.Term {
	if m.tag == nil {
		return term.Zero
	}
	return byTag(m.tag, m.tags, func(option *term.Term) *term.Term {
		return term.Truth(overlap(l.provenance.setOf(option), protectors))
	})
}

func overlap[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(x T) bool { return slices.Contains(b, x) })
}

// edits holds changes to a kernel's code, by the place of a statement in the code as it was lowered.
type edits struct {
	before map[kernel.Site][]kernel.Statement
	// instead replaces a statement by any number of instructions.
	instead map[kernel.Site][]kernel.Instruction
}

func newEdits() edits {
	return edits{map[kernel.Site][]kernel.Statement{}, map[kernel.Site][]kernel.Instruction{}}
}

func (e edits) insert(at mark, instructions ...kernel.Instruction) {
	for _, instruction := range instructions {
		e.before[at.Site] = append(e.before[at.Site], kernel.Statement{Instruction: instruction, Span: at.span})
	}
}

// applied returns a changed copy of some blocks.
func (e edits) applied(blocks []kernel.Block) []kernel.Block {
	blocks = slices.Clone(blocks)
	for b, block := range blocks {
		var code []kernel.Statement
		for i, statement := range block.Statements {
			site := kernel.Site{Block: b, Index: i}
			instructions, replaced := e.instead[site]
			if code = append(code, e.before[site]...); !replaced {
				code = append(code, statement)
			}
			for _, instruction := range instructions {
				code = append(code, kernel.Statement{Instruction: instruction, Span: statement.Span})
			}
		}
		blocks[b].Statements = append(code, e.before[kernel.Site{Block: b, Index: len(block.Statements)}]...)
		blocks[b].Invariants = slices.Clone(block.Invariants)
	}
	return blocks
}
