package spec

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func instructions(k *kernel.Kernel) (all []kernel.Instruction) {
	for _, block := range k.Blocks {
		for _, s := range block.Statements {
			all = append(all, s.Instruction)
		}
	}
	return all
}

// contended lists the allocations that atomics reach.
func contended(k *kernel.Kernel) (all []int) {
	for _, in := range instructions(k) {
		if at, accesses := kernel.AddressOf(in); accesses && kernel.IsAtomic(in) {
			if allocation, fixed := at.Allocation.Small(); fixed {
				all = append(all, allocation)
			}
		}
	}
	return all
}

func mayAcquire(k *kernel.Kernel, instruction kernel.Instruction) bool {
	switch in := instruction.(type) {
	case kernel.Load:
		return in.Mode.Atomic && in.Mode.Ordering.Acquires()
	case kernel.Store:
		return in.Mode.Atomic && in.Mode.Ordering.Acquires()
	case kernel.Update:
		return in.Success.Acquires() || in.Failure.Acquires()
	case kernel.Fence:
		return in.Ordering.Acquires() && len(contended(k)) > 0
	case kernel.Meet:
		return in.Mask != nil && in.OrdersMemory()
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require:
	}
	return false
}

// synchronises reports whether something other than a barrier may order the kernel's memory.
func synchronises(k *kernel.Kernel) bool {
	return slices.ContainsFunc(instructions(k), func(in kernel.Instruction) bool { return mayAcquire(k, in) })
}

// survey lists the kernel's reads and updates, by running one in which a store stands for each.
// An update's Value is what it would make of zero.
func (s *search) survey() {
	if s.surveyed {
		return
	}
	s.surveyed = true
	shown, atomic := *s.kernel, contended(s.kernel)
	shown.Blocks = slices.Clone(shown.Blocks)
	for b, block := range shown.Blocks {
		var code []kernel.Statement
		for _, statement := range block.Statements {
			add := func(in kernel.Instruction) {
				code = append(code, kernel.Statement{Instruction: in, Span: statement.Span})
			}
			switch in := statement.Instruction.(type) {
			case kernel.Load:
				if a, fixed := in.Address.Allocation.Small(); fixed && !isShared(s.kernel, a) && !slices.Contains(atomic, a) {
					add(kernel.Store{Type: s.kernel.Type(in.Target), Address: in.Address, Value: term.Zero})
				}
				add(in)
			case kernel.Update:
				add(kernel.Store{Type: s.kernel.Type(in.Target), Address: in.Address, Value: in.Value.Replace(bindings{term.Var(in.Target): term.Zero})})
				add(kernel.Choose{Target: in.Target})
			case kernel.Store:
			case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Fence, kernel.Meet:
				add(in)
			}
		}
		shown.Blocks[b].Statements = code
	}
	for _, a := range prove.Accesses(s.ctx, &shown, false, foldingLoops(s.kernel)...) {
		switch {
		case a.Value == nil:
		case slices.Contains(atomic, a.Allocation):
			s.updates = append(s.updates, a)
		default:
			s.reads = append(s.reads, a)
		}
	}
}

// readsIn lists the elements of the launch's memory that a term reads, other than the result and the tables.
func (s *search) readsIn(t *term.Term, result Element) (all []Element) {
	t.Walk(func(sub *term.Term) {
		if a := sub.Op.Allocation; sub.Is(term.OpInitial) && a > 0 && a <= len(s.kernel.Allocations) && a != result.Allocation {
			all = append(all, Element{a, sub.Op.Type, sub.Args[0]})
		}
	})
	return all
}

// updateGuidance is [search.guidance] for the return, where updates write the result.
func (s *search) updateGuidance(built *kernel.Kernel, o *ghostProgram, p *prepared) (g prove.Guidance) {
	if o.plan.Method == Added {
		if g = s.shareGuidance(built, o); o.plan.Tally != nil {
			s.splitAtFlush(&g, o, p)
		}
	} else {
		g = s.extremeGuidance(built, o, p)
	}
	g.Sure, g.Results = true, []int{o.local(given), o.local(peak), o.local(latest)}
	for _, l := range s.loops {
		g.Results = append(g.Results, s.kept(l, o.plan.Result)...)
	}
	return g
}
