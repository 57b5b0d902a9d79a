package verify

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// guessMovement lists the parameters' allocations whose number never flows into a read, or into a
// write. It is only a guess until Coq has checked it.
func guessMovement(k *kernel.Kernel) emit.Movement {
	var reads, writes []*term.Term
	copies := map[int][]*term.Term{}
	for _, block := range k.Blocks {
		for _, statement := range block.Statements {
			switch in := statement.Instruction.(type) {
			case kernel.Load:
				reads = append(reads, in.Address.Allocation)
			case kernel.Store:
				writes = append(writes, in.Address.Allocation)
			case kernel.Update:
				reads, writes = append(reads, in.Address.Allocation), append(writes, in.Address.Allocation)
			}
			noteCopies(copies, statement.Instruction)
		}
	}
	return emit.Movement{Unread: unreached(k, reads, copies), Unwritten: unreached(k, writes, copies)}
}

// noteCopies records what an instruction may put into each local, with nil for an unknown value.
func noteCopies(copies map[int][]*term.Term, instruction kernel.Instruction) {
	switch in := instruction.(type) {
	case kernel.Assign:
		copies[in.Target] = append(copies[in.Target], in.Value)
	case kernel.Pick:
		for i := range in.Count {
			copies[in.Target] = append(copies[in.Target], term.Var(in.First+i))
		}
	case kernel.Put:
		for i := range in.Count {
			copies[in.First+i] = append(copies[in.First+i], in.Value)
		}
	default:
		if target, ok := kernel.Target(in); ok {
			copies[target] = append(copies[target], nil)
		}
	}
}

// unreached lists the parameters' allocations that none of the pending terms can be the number of.
func unreached(k *kernel.Kernel, pending []*term.Term, copies map[int][]*term.Term) []int {
	seen := map[*term.Term]bool{}
	for i := 0; i < len(pending); i++ {
		switch t := pending[i]; {
		case t == nil:
			return nil
		case seen[t], t.IsConst():
		case t.Kind == term.KindVar && t.Index >= kernel.FirstLocal:
			pending = append(pending, copies[t.Index]...)
		case t.Is(term.OpIf):
			pending = append(pending, t.Args[1], t.Args[2])
		default:
			return nil
		}
		seen[pending[i]] = true
	}
	var numbers []int
	for _, p := range k.Parameters {
		if p.Value == nil && !seen[term.Int(int64(p.Allocation))] && !slices.Contains(numbers, p.Allocation) {
			numbers = append(numbers, p.Allocation)
		}
	}
	return numbers
}

// buffers tells accepted claims by parameter. Parameters that may alias share one allocation.
func (j *job) buffers(accepted emit.Movement) []Buffer {
	var all []Buffer
	for _, p := range j.lowered.Kernel.Parameters {
		if p.Value != nil {
			continue
		}
		b := Buffer{Name: p.Name, NeverRead: slices.Contains(accepted.Unread, p.Allocation), NeverWritten: slices.Contains(accepted.Unwritten, p.Allocation)}
		if b.NeverRead || b.NeverWritten {
			b.Theorem = j.module + "." + emit.MovementTheorem
		}
		all = append(all, b)
	}
	return all
}
