package noalias

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/internal/trusted/validate"
)

// SynchronisingCall holds a `noalias` reference to written memory while it synchronises with other
// threads. The compiler may move an access through the reference to anywhere in the call.
type SynchronisingCall struct {
	// References describes them, for reports.
	References string
	// Unordered is the kernel with nothing in the call ordering memory, and with only the accesses
	// through the references being plain. If it has no race, the call keeps the rule between threads.
	Unordered *kernel.Kernel
	// FirstRun is the same, but stops a thread that makes the call again, so that none of its races is
	// due to a barrier of another run. It is nil if a race in it might not break the rule.
	FirstRun *kernel.Kernel
	Help     string
}

// synchronisingCalls gives kernels that are still to be finished with [Tracker.Finish].
func (t *Tracker) synchronisingCalls(all []protection, marks []mark) []SynchronisingCall {
	var written ir.Options
	for _, m := range marks {
		if m.writes {
			written = lists.AppendNew(written, m.allocations...)
		}
	}
	var order []Call
	held := map[Call][]protection{}
	for _, p := range all {
		// Without synchronisation in the call, an access that breaks the rule is a race, unless it is atomic.
		synchronises := slices.ContainsFunc(p.during, func(m mark) bool { return Orders(m.instruction) })
		exposed := slices.ContainsFunc(p.accesses, func(m mark) bool {
			return overlap(m.allocations, written) && t.derives(m, p.index) != term.Zero && (synchronises || kernel.IsAtomic(m.instruction))
		})
		if t.Span = p.entries[0].span; exposed && t.program.Reference(p.Protector) != nil && len(t.reserved(p)) > 0 {
			order, held[p.Call] = lists.AppendNew(order, p.Call), append(held[p.Call], p)
		}
	}
	var calls []SynchronisingCall
	for _, c := range order {
		calls = append(calls, t.unorder(held[c], marks, written))
	}
	return calls
}

// reserved lists the accesses to memory through a reference, but for those that the contract allows.
func (t *Tracker) reserved(p protection) []mark {
	allowsAtomics := t.sharedRefWrites && !t.program.Reference(p.Protector).Mutable
	return lists.Filter(p.accesses, func(m mark) bool {
		return m.instruction != nil && t.derives(m, p.index) != term.Zero && (!allowsAtomics || !kernel.IsAtomic(m.instruction))
	})
}

// unorder makes the kernels of a call. They can follow any run of the real kernel step by step, so
// they have a race wherever that run breaks the rule.
func (t *Tracker) unorder(held []protection, marks []mark, written ir.Options) SynchronisingCall {
	var names []string
	plain, exact := map[kernel.Site]bool{}, true
	for _, p := range held {
		r := t.program.Reference(p.Protector)
		names, exact = append(names, r.Description), exact && (r.Mutable || !t.sharedRefWrites)
		for _, m := range t.reserved(p) {
			plain[m.Site] = true
		}
	}
	var indices []int
	for _, p := range held {
		indices = append(indices, p.index)
	}
	kept, changes := keptAllocations(marks, plain), newEdits()
	for _, m := range marks {
		switch inCall := slices.Contains(m.calls, held[0].Call); {
		case m.instruction == nil:
		case plain[m.Site]:
			changes.instead[m.Site], exact = t.asPlain(m.instruction), exact && t.derives(m, indices...) == term.One
		case overlap(m.allocations, kept):
			changes.instead[m.Site] = []kernel.Instruction{asAtomic(m.instruction, inCall)}
		case overlap(m.allocations, written), m.allocations == nil && inCall:
			changes.instead[m.Site] = withoutEffect(m.instruction)
		}
	}
	c := SynchronisingCall{References: ir.Listed(names), Unordered: t.edited(changes), Help: help}
	if exact {
		entered := t.NewLocals(kernel.Local{Type: term.Bool}, 1)
		for _, entry := range held[0].entries {
			changes.insert(entry, kernel.Require{Otherwise: kernel.Panic, Condition: term.Not(term.Var(entered))}, kernel.Assign{Target: entered, Value: term.One})
		}
		c.FirstRun = t.edited(changes)
	}
	return c
}

// keptAllocations lists those that the references or atomics reach, and whatever an access to one may reach instead.
func keptAllocations(marks []mark, plain map[kernel.Site]bool) ir.Options {
	var kept ir.Options
	for count := -1; count != len(kept); {
		count = len(kept)
		for _, m := range marks {
			if m.instruction != nil && (plain[m.Site] || kernel.IsAtomic(m.instruction) || overlap(m.allocations, kept)) {
				kept = lists.AppendNew(kept, m.allocations...)
			}
		}
	}
	return kept
}

func (t *Tracker) asPlain(access kernel.Instruction) []kernel.Instruction {
	switch in := access.(type) {
	case kernel.Load:
		in.Mode = kernel.Mode{}
		return []kernel.Instruction{in}
	case kernel.Store:
		in.Mode = kernel.Mode{}
		return []kernel.Instruction{in}
	case kernel.Update:
		stored := term.If(in.Condition, in.Value, term.Var(in.Target))
		return []kernel.Instruction{
			kernel.Load{Target: in.Target, Address: in.Address},
			kernel.Store{Type: t.Kernel.Type(in.Target), Address: in.Address, Value: stored},
		}
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Fence, kernel.Meet:
	}
	panic("not an access")
}

// asAtomic keeps an access from racing with any that is not plain. An atomic keeps its ordering outside the call.
func asAtomic(access kernel.Instruction, inCall bool) kernel.Instruction {
	if kernel.IsAtomic(access) && !inCall {
		return access
	}
	relaxed := kernel.Mode{Atomic: true, Ordering: kernel.Relaxed, Scope: kernel.Sys}
	switch in := access.(type) {
	case kernel.Load:
		in.Mode = relaxed
		return in
	case kernel.Store:
		in.Mode = relaxed
		return in
	case kernel.Update:
		in.Success, in.Failure, in.Scope = kernel.Relaxed, kernel.Relaxed, kernel.Sys
		return in
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Fence, kernel.Meet:
	}
	panic("not an access")
}

// withoutEffect leaves an instruction's result open, and drops all else that it does.
func withoutEffect(instruction kernel.Instruction) []kernel.Instruction {
	if target, ok := kernel.Target(instruction); ok {
		return []kernel.Instruction{kernel.Choose{Target: target}}
	}
	return nil
}

func (t *Tracker) edited(changes edits) *kernel.Kernel {
	return &kernel.Kernel{Locals: slices.Clone(t.Kernel.Locals), Blocks: changes.applied(t.Kernel.Blocks)}
}

func kernelsOf(calls []SynchronisingCall) (all []*kernel.Kernel) {
	for _, c := range calls {
		if all = append(all, c.Unordered); c.FirstRun != nil {
			all = append(all, c.FirstRun)
		}
	}
	return all
}

// InCalls runs a pass on the code of each of the calls' kernels. They share the real one's inputs.
func (t *Tracker) InCalls(calls []SynchronisingCall, pass func()) {
	for _, k := range kernelsOf(calls) {
		swap := func() {
			k.Locals, k.Blocks, t.Kernel.Locals, t.Kernel.Blocks = t.Kernel.Locals, t.Kernel.Blocks, k.Locals, k.Blocks
		}
		swap()
		pass()
		swap()
	}
}

// Finish gives the calls' kernels the launches of the real one, once those are known.
func (t *Tracker) Finish(calls []SynchronisingCall, optimiser validate.Optimiser) {
	for _, k := range kernelsOf(calls) {
		locals, blocks := k.Locals, k.Blocks
		*k = *t.Kernel
		k.Locals, k.Blocks, k.Contract.Ensures = locals, blocks, nil
		if err := validate.Optimise(k, optimiser); err != nil {
			t.Unsupported("%v", err)
		}
	}
}
