package prove

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

type localSet map[int]bool

func (s localSet) add(terms ...*term.Term) {
	for _, t := range terms {
		if t != nil {
			for _, local := range t.Vars() {
				s[local] = true
			}
		}
	}
}

// needs says which values can reach a branch, an address or a requirement. A script forgets all
// others, which is most of what a kernel computes.
type needs struct {
	atEntry []localSet
	// result[block][i] says that what the statement sets is needed.
	result [][]bool
	// signals picks the accesses whose values a protocol may follow.
	signals func(kernel.Instruction) bool
}

func newNeeds(k *kernel.Kernel, order []int, forProtocols bool) needs {
	n := needs{make([]localSet, len(k.Blocks)), make([][]bool, len(k.Blocks)),
		func(in kernel.Instruction) bool { return forProtocols && maySignal(k, in) }}
	for changed := true; changed; {
		changed = false
		for _, index := range slices.Backward(order) {
			live := n.through(k.Blocks[index], index)
			changed = changed || len(live) != len(n.atEntry[index])
			n.atEntry[index] = live
		}
	}
	return n
}

// atExit is what is needed after a block's statements.
func (n needs) atExit(block kernel.Block) localSet {
	live := localSet{}
	for _, next := range block.Terminator.Successors() {
		maps.Copy(live, n.atEntry[next])
	}
	if branch, ok := block.Terminator.(kernel.Branch); ok {
		live.add(branch.Condition)
	}
	return live
}

func (n needs) through(block kernel.Block, index int) localSet {
	live := n.atExit(block)
	n.result[index] = make([]bool, len(block.Statements))
	for i, statement := range slices.Backward(block.Statements) {
		n.result[index][i] = live.before(statement.Instruction)
		if n.signals(statement.Instruction) {
			n.result[index][i] = true
			live.add(storedOperands(statement.Instruction)...)
		}
	}
	for _, hint := range block.Invariants {
		live.add(hint.Condition)
	}
	return live
}

// before steps back over an instruction, and reports whether its result is needed.
func (s localSet) before(instruction kernel.Instruction) bool {
	target, _ := kernel.Target(instruction)
	needed := s[target]
	delete(s, target)
	switch in := instruction.(type) {
	case kernel.Pick:
		for i := 0; needed && i < in.Count; i++ {
			s[in.First+i] = true
		}
	case kernel.Put:
		for i := range in.Count {
			needed = needed || s[in.First+i]
		}
	}
	s.add(neededOperands(instruction, needed)...)
	return needed
}

// neededOperands lists the operands that a script must know. Some may be nil.
func neededOperands(instruction kernel.Instruction, resultNeeded bool) []*term.Term {
	forResult := func(t *term.Term) *term.Term {
		if resultNeeded {
			return t
		}
		return nil
	}
	switch in := instruction.(type) {
	case kernel.Assign:
		return []*term.Term{forResult(in.Value)}
	case kernel.Pick:
		return []*term.Term{in.Index}
	case kernel.Put:
		return []*term.Term{in.Index, forResult(in.Value)}
	case kernel.Require:
		return []*term.Term{in.Condition}
	case kernel.Meet:
		if in.Kind == kernel.Ballot {
			return []*term.Term{in.Mask, in.Source, forResult(in.Value)}
		}
		return []*term.Term{in.Mask, in.Source}
	}
	if address, ok := kernel.AddressOf(instruction); ok {
		return []*term.Term{address.Allocation, address.Offset}
	}
	return nil
}

// slotsAt lists the known slots that matter from the start of a block on.
func (n needs) slotsAt(block int, known outline.Store) []outline.Slot {
	return slices.DeleteFunc(known.Slots(), func(slot outline.Slot) bool {
		return slot.Kind == outline.LocalSlot && !n.atEntry[block][slot.Local]
	})
}
