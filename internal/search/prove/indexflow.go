package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// indexFlow says through what an integer can reach an address, a requirement or a loop's limit.
type indexFlow struct {
	locals flow.Set
	// media are those that some thread writes, each with the type that is read from it.
	media []outline.Channel
}

func indexFlowIn(k *kernel.Kernel) indexFlow {
	f, frozen := indexFlow{locals: flow.Set{}}, Unwritten(k)
	for _, l := range flow.Loops(k) {
		for _, index := range l.Blocks {
			if b, ok := k.Blocks[index].Terminator.(kernel.Branch); ok && l.Contains[b.Yes] != l.Contains[b.No] {
				f.add(b.Condition)
			}
		}
	}
	for _, block := range k.Blocks {
		if b, ok := block.Terminator.(kernel.Branch); ok && slices.ContainsFunc(b.Successors(), func(next int) bool { return aborts(k, next) }) {
			f.add(b.Condition)
		}
	}
	all := instructions[kernel.Instruction](k)
	for known := -1; known != len(f.locals)+len(f.media); {
		known = len(f.locals) + len(f.media)
		for _, in := range slices.Backward(all) {
			f.follow(k, in, frozen)
		}
	}
	return f
}

func (f *indexFlow) follow(k *kernel.Kernel, in kernel.Instruction, frozen []int) {
	needed := f.locals.HasAny(kernel.Written(in))
	f.add(neededOperands(in, needed)...)
	if needed {
		f.locals.Add(kernel.Elements(in)...)
	}
	for _, m := range mediaOf(k, in) {
		carries := slices.ContainsFunc(f.media, func(c outline.Channel) bool { return c.Medium == m })
		if target, _ := kernel.Target(in); needed && !carries && !slices.Contains(frozen, m.Allocation) && k.Type(target).Size() > 0 {
			f.media = append(f.media, outline.Channel{Medium: m, Type: k.Type(target)})
		} else if carries {
			f.add(sentOperands(in)...)
		}
	}
}

// add passes over floats, and over the conditions that choose between values.
func (f *indexFlow) add(terms ...*term.Term) {
	for _, t := range terms {
		switch {
		case t == nil || t.Is(term.OpFloat):
		case t.Kind == term.KindVar:
			f.locals[t.Index] = true
		case t.Is(term.OpIf):
			f.add(t.Args[1:]...)
		case t.Kind == term.KindApply:
			f.add(t.Args[:t.Op.Arity()]...)
		}
	}
}

// mediaOf lists those that an instruction may use.
func mediaOf(k *kernel.Kernel, instruction kernel.Instruction) (all []outline.Medium) {
	if meet, ok := instruction.(kernel.Meet); ok && meet.Kind == kernel.Shuffle {
		return []outline.Medium{{Shuffle: meet.Name}}
	}
	if at, accesses := kernel.AddressOf(instruction); accesses {
		for _, allocation := range k.AllocationsAt(at) {
			all = append(all, outline.Medium{Allocation: allocation})
		}
	}
	return all
}

// sentOperands lists what decides the value that an instruction passes on.
func sentOperands(instruction kernel.Instruction) []*term.Term {
	if meet, ok := instruction.(kernel.Meet); ok {
		return []*term.Term{meet.Value}
	}
	return storedOperands(instruction)
}
