package compiled

import (
	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/term"
)

func fromKernel(k *kernel.Kernel) *program {
	starts, total := make([]int, len(k.Blocks)), 0
	for i, block := range k.Blocks {
		starts[i], total = total, total+len(block.Statements)+1
	}
	p := &program{}
	for _, block := range k.Blocks {
		for _, statement := range block.Statements {
			s := sourceStep(k, statement.Instruction)
			if s.next = []int{len(p.steps) + 1}; s.op != nil {
				s.op.Span = statement.Span
			}
			p.add(s)
		}
		var end step
		for _, next := range block.Terminator.Successors() {
			end.next = append(end.next, starts[next])
		}
		if branch, ok := block.Terminator.(kernel.Branch); ok {
			end.condition, end.uses = branch.Condition, branch.Condition.Vars()
		}
		_, end.returns = block.Terminator.(kernel.Return)
		p.add(end)
	}
	p.findRejoins()
	return p
}

func sourceStep(k *kernel.Kernel, instruction kernel.Instruction) step {
	var s step
	if target, ok := kernel.Target(instruction); ok {
		s.sets = []int{target}
	}
	switch in := instruction.(type) {
	case kernel.Assign:
		s.value, s.uses = term.Wrap(k.Type(in.Target), in.Value), in.Value.Vars()
	case kernel.Put:
		for i := range in.Count {
			s.sets = append(s.sets, in.First+i)
		}
	case kernel.Load:
		s.op = &Operation{Kind: Loading, Mode: in.Mode, size: k.Type(in.Target).Size()}
	case kernel.Store:
		s.op = &Operation{Kind: Storing, Mode: in.Mode, size: in.Type.Size()}
	case kernel.Update:
		s.op = &Operation{Kind: Updating, Mode: atomic(in.Success, in.Scope), size: k.Type(in.Target).Size()}
		s.op.failure, s.op.compares = in.Failure, !in.Condition.IsTrue()
	case kernel.Fence:
		s.op = &Operation{Kind: Fencing, Mode: atomic(in.Ordering, in.Scope)}
	case kernel.Meet:
		s.op = &Operation{Kind: meetingKind(in), name: in.Name}
	}
	if s.op != nil && s.op.Kind <= Storing && !s.op.Mode.Atomic {
		s.op = nil
	}
	return s
}

func atomic(ordering kernel.Ordering, scope kernel.Scope) kernel.Mode {
	return kernel.Mode{Atomic: true, Ordering: ordering, Scope: scope}
}

func meetingKind(meet kernel.Meet) Kind {
	switch {
	case meet.Mask == nil && meet.Kind == kernel.Sync:
		return BlockBarrier
	case meet.Mask == nil:
		return BlockVote
	default:
		return [...]Kind{kernel.Sync: WarpBarrier, kernel.Tally: WarpVote, kernel.Ballot: WarpVote, kernel.Shuffle: WarpShuffle}[meet.Kind]
	}
}
