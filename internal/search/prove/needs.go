package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// needs says which values can reach a branch, an address or a requirement. A script forgets all
// others, which is most of what a kernel computes.
type needs struct {
	atEntry flow.Liveness
	// result says that what a statement sets is needed.
	result map[kernel.Site]bool
}

// newNeeds can also keep the values of the accesses that a protocol may follow, and those sent to channels.
func newNeeds(k *kernel.Kernel, forProtocols bool, channels ...*outline.Channel) needs {
	return needsWith(k, forProtocols, channels, func(kernel.Instruction) []*term.Term { return nil })
}

// needsWith also keeps some terms before an instruction and, if there are any, its result.
func needsWith(k *kernel.Kernel, forProtocols bool, channels []*outline.Channel, more func(kernel.Instruction) []*term.Term) needs {
	result := map[kernel.Site]bool{}
	atEntry := flow.Live(k, func(live flow.Set, at kernel.Site, instruction kernel.Instruction) {
		result[at] = stepBack(live, instruction)
		if terms := more(instruction); len(terms) > 0 {
			result[at] = true
			live.AddVars(terms...)
		}
		if forProtocols && maySignal(k, instruction) {
			result[at] = true
			live.AddVars(storedOperands(instruction)...)
		}
		if slices.ContainsFunc(channels, func(c *outline.Channel) bool { return slices.Contains(mediaOf(k, instruction), c.Medium) }) {
			live.AddVars(sentOperands(instruction)...)
		}
	})
	return needs{atEntry, result}
}

// stepBack turns what is needed after an instruction into what is needed before it, and reports whether its result is.
func stepBack(live flow.Set, instruction kernel.Instruction) bool {
	needed := live.HasAny(kernel.Written(instruction))
	if target, ok := kernel.Target(instruction); ok {
		delete(live, target)
		if needed {
			live.Add(kernel.Elements(instruction)...)
		}
	}
	live.AddVars(neededOperands(instruction, needed)...)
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
	case kernel.Choose, kernel.Load, kernel.Store, kernel.Update, kernel.Fence:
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
