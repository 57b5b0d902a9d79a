package refute

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	// exactVisits is how often the ranges at a loop's head may grow before they are widened.
	exactVisits = 3
	// estimateCost is what estimating one term costs, in steps.
	estimateCost = 60
)

// Trap is a set of states that a thread is in and cannot leave. It mirrors theories/Hangs/Trap.v.
type Trap struct {
	AtPresent Ranges
	AtBlocks  map[int]Ranges
}

// trapper grows a trap around one thread.
type trapper struct {
	*hunter
	Trap
	launch  *kernel.Launch
	runner  *interp.Runner
	pending []int
	visits  map[int]int
}

func liveLocals(k *kernel.Kernel) flow.Liveness {
	return flow.Live(k, func(live flow.Set, _ kernel.Site, instruction kernel.Instruction) {
		if target, sets := kernel.Target(instruction); sets {
			delete(live, target)
		}
		live.AddVars(kernel.Operands(instruction)...)
	})
}

// trapAround returns nil if the thread may return. Unless the kernel is safe, it does so if the thread may fault.
func (h *hunter) trapAround(r *interp.Runner, launch *kernel.Launch) *Trap {
	t := trapper{hunter: h, Trap: Trap{Ranges{}, map[int]Ranges{}}, launch: launch, runner: r, visits: map[int]int{}}
	h.eval.Use(launch)
	needed := h.live.AtExit(h.kernel.Blocks[r.Site().Block])
	for _, statement := range h.kernel.Blocks[r.Site().Block].Statements[r.Site().Index:] {
		needed.AddVars(kernel.Operands(statement.Instruction)...)
	}
	for local := range needed {
		if t.tracks(local) {
			t.AtPresent[local] = exactly(r.Var(local))
		}
	}
	closed := t.stays(r.Site(), t.AtPresent)
	for ; closed && len(t.pending) > 0; t.pending = t.pending[1:] {
		closed = t.stays(kernel.Site{Block: t.pending[0]}, t.AtBlocks[t.pending[0]])
	}
	if !closed {
		return nil
	}
	return &t.Trap
}

func (t *trapper) tracks(local int) bool {
	return local >= kernel.FirstLocal && t.steers[term.Var(local)]
}

// stays runs the rest of a block, and adds where it leads to the trap.
func (t *trapper) stays(from kernel.Site, given Ranges) bool {
	block, known := t.kernel.Blocks[from.Block], maps.Clone(given)
	for position := kernel.ThreadX; position < kernel.FirstLocal; position++ {
		known[position] = exactly(t.runner.Var(position))
	}
	for _, statement := range block.Statements[from.Index:] {
		mayFail := func(required kernel.Require) bool { return !t.estimate(known, required.Condition).is(true) }
		if !t.safe && slices.ContainsFunc(t.kernel.Requirements(statement.Instruction), mayFail) {
			return false
		}
		t.run(known, statement.Instruction)
	}
	successors := block.Terminator.Successors()
	switch end := block.Terminator.(type) {
	case kernel.Return:
		return false
	case kernel.Abort:
		return t.safe
	case kernel.Branch:
		if condition := t.estimate(known, end.Condition); condition.is(true) {
			successors = []int{end.Yes}
		} else if condition.is(false) {
			successors = []int{end.No}
		}
	case kernel.Goto:
	}
	for _, next := range successors {
		t.enter(next, known)
	}
	return true
}

func (t *trapper) run(known Ranges, instruction kernel.Instruction) {
	var value *Range
	switch in := instruction.(type) {
	case kernel.Assign:
		value = t.estimate(known, in.Value)
	case kernel.Load:
		value = t.load(known, in)
	case kernel.Put:
		for _, local := range kernel.Elements(in) {
			delete(known, local)
		}
	case kernel.Choose, kernel.Pick, kernel.Require, kernel.Store, kernel.Update, kernel.Fence, kernel.Meet:
	}
	if target, sets := kernel.Target(instruction); sets {
		known[target] = value.wrapped(t.kernel.Type(target))
	}
}

func (t *trapper) enter(block int, known Ranges) {
	old, grown := t.AtBlocks[block], t.AtBlocks[block] == nil
	if grown {
		old = Ranges{}
		for local := range t.live[block] {
			if t.tracks(local) && known[local] != nil {
				old[local] = known[local]
			}
		}
		t.AtBlocks[block] = old
	}
	for local, before := range old {
		if before.includes(known[local]) {
			continue
		}
		after := before.join(known[local])
		if loop := t.loops[block]; loop != nil && loop.Header == block && t.visits[block] >= exactVisits {
			after = after.widened(before, t.kernel.Type(local))
		}
		if grown, old[local] = true, after; after == nil {
			delete(old, local)
		}
	}
	if grown {
		t.visits[block]++
		t.pending = append(t.pending, block)
	}
}

func (t *trapper) estimate(known Ranges, e *term.Term) *Range {
	t.work += estimateCost
	return t.subject.estimate(t.launch, known, e)
}

// load knows what a buffer holds if nobody writes it.
func (t *trapper) load(known Ranges, load kernel.Load) *Range {
	number := t.estimate(known, load.Address.Allocation).only()
	if number == nil || !t.isGlobal(int(number.Int64())) || !t.isReadOnly(int(number.Int64())) {
		return nil
	}
	initial := term.Initial(int(number.Int64()), t.kernel.Type(load.Target), load.Address.Offset)
	return t.estimate(known, initial)
}

func (s *subject) isReadOnly(allocation int) bool {
	return !slices.ContainsFunc(s.kernel.Blocks, func(b kernel.Block) bool {
		return slices.ContainsFunc(b.Statements, func(st kernel.Statement) bool { return slices.Contains(storedBy(s.kernel, st.Instruction), allocation) })
	})
}
