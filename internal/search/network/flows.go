package network

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// flows says where a kernel's values come from, regardless of the order of its instructions.
type flows struct {
	Request
	kernel *kernel.Kernel
	loops  []*flow.Loop
	// rejoins has each block's nearest postdominator, aborts aside. The block past the last stands for the return.
	rejoins map[int]int
	// writers has the sites that write each local, and uses the locals that a site passes on towards the result.
	writers map[int][]kernel.Site
	uses    map[kernel.Site][]int
	// tracked are the shared allocations on that way. cooperates says that there is one, or a shuffle.
	tracked    []int
	cooperates bool
}

func (f *flows) instruction(site kernel.Site) kernel.Instruction {
	return f.kernel.Blocks[site.Block].Statements[site.Index].Instruction
}

// operands are the locals whose values an instruction passes on.
func operands(instruction kernel.Instruction) []int {
	switch in := instruction.(type) {
	case kernel.Assign:
		return in.Value.Vars()
	case kernel.Pick:
		return kernel.Elements(in)
	case kernel.Put:
		return in.Value.Vars()
	case kernel.Store:
		return in.Value.Vars()
	case kernel.Update:
		return in.Value.Vars()
	case kernel.Meet:
		return in.Value.Vars()
	case kernel.Choose, kernel.Require, kernel.Load, kernel.Fence:
	}
	return nil
}

func newFlows(k *kernel.Kernel, r Request) *flows {
	f := &flows{Request: r, kernel: k, loops: flow.Loops(k), writers: map[int][]kernel.Site{}, uses: map[kernel.Site][]int{}}
	stores, backwards, atomic := map[*term.Term][]kernel.Site{}, map[int][]int{}, map[*term.Term]bool{}
	for b, block := range k.Blocks {
		for i, s := range block.Statements {
			for _, x := range kernel.Written(s.Instruction) {
				f.writers[x] = append(f.writers[x], kernel.Site{Block: b, Index: i})
			}
			at, accesses := kernel.AddressOf(s.Instruction)
			if _, loads := s.Instruction.(kernel.Load); accesses && !loads {
				stores[at.Allocation] = append(stores[at.Allocation], kernel.Site{Block: b, Index: i})
			}
			atomic[at.Allocation] = atomic[at.Allocation] || kernel.IsAtomic(s.Instruction)
		}
		onward := block.Terminator.Successors()
		if _, returns := block.Terminator.(kernel.Return); returns {
			onward = []int{len(k.Blocks)}
		}
		for _, next := range onward {
			backwards[next] = append(backwards[next], b)
		}
	}
	f.rejoins = flow.Edges(backwards).Dominators(len(k.Blocks))
	for sites, i := slices.Clone(stores[term.Int(r.Result)]), 0; i < len(sites); i++ {
		instruction := f.instruction(sites[i])
		f.uses[sites[i]] = operands(instruction)
		for _, x := range f.uses[sites[i]] {
			sites = lists.AppendNew(sites, f.writers[x]...)
		}
		if in, ok := instruction.(kernel.Load); ok && !atomic[in.Address.Allocation] {
			if a, fixed := in.Address.Allocation.Small(); fixed && a > 0 && a <= len(k.Allocations) && k.Allocations[a-1].Space == kernel.Shared {
				sites, f.tracked = lists.AppendNew(sites, stores[in.Address.Allocation]...), lists.AppendNew(f.tracked, a)
			}
		}
		meet, meets := instruction.(kernel.Meet)
		f.cooperates = f.cooperates || len(f.tracked) > 0 || meets && meet.Kind == kernel.Shuffle
	}
	return f
}

// firstCommon is the first block that both ways of a branch may come to.
func (f *flows) firstCommon(block int) (_ int, ok bool) {
	order := flow.Order(f.kernel)
	order = order[slices.Index(order, block)+1:]
	forwards, ways := flow.Of(f.kernel).Without(func(b int) bool { return !slices.Contains(order, b) }), f.kernel.Blocks[block].Terminator.Successors()
	yes, no := forwards.Reach(ways[0]), forwards.Reach(ways[1])
	for _, b := range order {
		if slices.Contains(yes, b) && slices.Contains(no, b) {
			return b, true
		}
	}
	return 0, false
}

func (f *flows) isSource(instruction kernel.Instruction) bool {
	in, loads := instruction.(kernel.Load)
	return loads && slices.ContainsFunc(f.Sources, func(a int) bool { return in.Address.Allocation == term.Int(a) })
}

func (f *flows) has(l *flow.Loop, test func(kernel.Instruction) bool) bool {
	return slices.ContainsFunc(l.Blocks, func(b int) bool {
		return slices.ContainsFunc(f.kernel.Blocks[b].Statements, func(s kernel.Statement) bool { return test(s.Instruction) })
	})
}

// gathers reports whether a loop loads terms, and passes none on.
func (f *flows) gathers(l *flow.Loop) bool {
	return !l.Meets && f.has(l, f.isSource) && !f.has(l, func(in kernel.Instruction) bool {
		at, accesses := kernel.AddressOf(in)
		return accesses && slices.ContainsFunc(f.tracked, func(a int) bool { return at.Allocation == term.Int(a) })
	})
}

// loadsBehind lists the loads of terms from which a thread computes a value by itself.
func (f *flows) loadsBehind(value *term.Term) (loads []kernel.Load, gathered bool) {
	for locals, i := slices.Clone(value.Vars()), 0; i < len(locals); i++ {
		for _, site := range f.writers[locals[i]] {
			instruction := f.instruction(site)
			if _, meets := instruction.(kernel.Meet); !meets {
				locals = lists.AppendNew(locals, operands(instruction)...)
			}
			if load, _ := instruction.(kernel.Load); f.isSource(instruction) {
				load.Address.Offset = f.expanded(load.Address.Offset, len(f.kernel.Locals))
				loads = append(loads, load)
				gathered = gathered || slices.ContainsFunc(f.loops, func(l *flow.Loop) bool { return l.Contains[site.Block] && f.gathers(l) })
			}
		}
	}
	return loads, gathered
}

// expanded puts in place of each local that has one definition what that computes.
func (f *flows) expanded(t *term.Term, depth int) *term.Term {
	return t.Substitute(func(leaf *term.Term) *term.Term {
		if leaf.Kind != term.KindVar || len(f.writers[leaf.Index]) != 1 || depth == 0 {
			return nil
		}
		instruction := f.instruction(f.writers[leaf.Index][0])
		if in, ok := instruction.(kernel.Assign); ok && !slices.ContainsFunc(in.Value.Vars(), f.isStepped) {
			return f.expanded(in.Value, depth-1)
		}
		if in, ok := instruction.(kernel.Load); ok && in.Address.Allocation.IsConst() {
			allocation, _ := in.Address.Allocation.Small()
			return term.Initial(allocation, f.kernel.Type(in.Target), f.expanded(in.Address.Offset, depth-1))
		}
		return nil
	})
}

// isStepped reports whether a local has several definitions, so that an earlier copy may differ from it.
func (f *flows) isStepped(x int) bool {
	return len(f.writers[x]) > 1 && slices.ContainsFunc(f.writers[x], func(site kernel.Site) bool {
		return site.Index > 0 && isCopy(f.instruction(kernel.Site{Block: site.Block, Index: site.Index - 1}), x)
	})
}

func isCopy(instruction kernel.Instruction, of int) bool {
	in, assigns := instruction.(kernel.Assign)
	return assigns && in.Value == term.Var(of)
}

// origin goes back from a site over the copies of a local, and out of the loops that fold it, to where it is first held.
func (f *flows) origin(site kernel.Site, x int) (kernel.Site, *term.Term) {
	for i := site.Index - 1; i >= 0; i-- {
		instruction := f.instruction(kernel.Site{Block: site.Block, Index: i})
		if !slices.Contains(kernel.Written(instruction), x) {
			continue
		}
		from := operands(instruction)
		if len(from) != 1 || !isCopy(instruction, from[0]) || f.kernel.Type(from[0]).Size() != f.kernel.Type(x).Size() {
			return site, term.Var(x)
		}
		site.Index, x = i, from[0]
	}
	for _, l := range f.loops {
		if !l.Contains[site.Block] || f.has(l, f.isSource) {
			continue
		}
		for b, block := range f.kernel.Blocks {
			if !l.Contains[b] && slices.Contains(block.Terminator.Successors(), l.Header) {
				entry, first := f.origin(kernel.Site{Block: b, Index: len(block.Statements)}, x)
				return f.since(entry, first.Index), first
			}
		}
	}
	return site, term.Var(x)
}

// since goes back in a block as far as a local keeps its value. The end of a block that enters a loop looks like that
// of the loop's body, and would share its note.
func (f *flows) since(site kernel.Site, x int) kernel.Site {
	for site.Index > 0 {
		before := f.instruction(kernel.Site{Block: site.Block, Index: site.Index - 1})
		if _, meets := before.(kernel.Meet); meets || slices.Contains(kernel.Written(before), x) {
			break
		}
		site.Index--
	}
	return site
}

// paddingOf lists the stores of a constant that a thread makes in place of the store at a site.
func (f *flows) paddingOf(site kernel.Site) (all []kernel.Site) {
	own, stores := f.instruction(site).(kernel.Store)
	for b, block := range f.kernel.Blocks {
		for i, s := range block.Statements {
			if in, ok := s.Instruction.(kernel.Store); ok && stores && b != site.Block && f.rejoins[b] == f.rejoins[site.Block] && in.Value.IsConst() &&
				in.Address.Allocation == own.Address.Allocation &&
				f.expanded(in.Address.Offset, len(f.kernel.Locals)) == f.expanded(own.Address.Offset, len(f.kernel.Locals)) {
				all = append(all, kernel.Site{Block: b, Index: i})
			}
		}
	}
	return all
}
