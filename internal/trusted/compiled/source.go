package compiled

import (
	"cmp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func fromKernel(k *kernel.Kernel) *program {
	starts, total := make([]int, len(k.Blocks)), 0
	for i, block := range k.Blocks {
		starts[i], total = total, total+len(inFull(block))+1
	}
	p := &program{}
	for _, block := range k.Blocks {
		for _, statement := range inFull(block) {
			s := sourceStep(k, statement)
			s.next = []int{len(p.steps) + 1}
			p.add(s)
		}
		var end step
		for _, next := range block.Terminator.Successors() {
			end.next = append(end.next, starts[next])
		}
		if branch, ok := block.Terminator.(kernel.Branch); ok {
			end.condition = branch.Condition
		}
		_, end.returns = block.Terminator.(kernel.Return)
		p.add(end)
	}
	p.finish()
	p.dropIdleFences()
	for _, at := range p.operations() {
		p.noteComparands(at)
	}
	return p
}

// inFull has a meeting once for each instruction that it stands for.
func inFull(block kernel.Block) (all []kernel.Statement) {
	for _, statement := range block.Statements {
		meet, _ := statement.Instruction.(kernel.Meet)
		all = append(all, slices.Repeat([]kernel.Statement{statement}, 1+meet.Repeats)...)
	}
	return all
}

// noteComparands looks as far as the first branch after an operation.
func (p *program) noteComparands(at int) {
	for _, later := range p.reach(p.steps[at].next, func(at int) bool { return p.steps[at].condition != nil || p.steps[at].op != nil }) {
		p.steps[at].comparands = append(p.steps[at].comparands, comparandsIn(cmp.Or(p.steps[later].condition, p.steps[later].value, term.Zero), p.steps[at].sets)...)
	}
}

// comparandsIn lists the sides of a term's comparisons that mention none of some variables.
func comparandsIn(t *term.Term, variables []int) (all []*term.Term) {
	t.Walk(func(part *term.Term) {
		if part.Is(term.OpEqual) || part.Is(term.OpLess) || part.Is(term.OpAtMost) {
			all = append(all, lists.Filter(part.Args[:2], func(side *term.Term) bool {
				return !slices.ContainsFunc(side.Vars(), func(v int) bool { return slices.Contains(variables, v) })
			})...)
		}
	})
	return all
}

func sourceStep(k *kernel.Kernel, statement kernel.Statement) step {
	var s step
	if target, ok := kernel.Target(statement.Instruction); ok {
		s.sets = []int{target}
	}
	switch in := statement.Instruction.(type) {
	case kernel.Assign:
		s.value = term.Wrap(k.Type(in.Target), in.Value)
	case kernel.Choose:
		if failsAnUpdate(k, in.Target) {
			s.value = term.Zero // in PTX, a weak compare-exchange is a strong one
		}
	case kernel.Require:
		s.needs = in.Condition
	case kernel.Load:
		s.loads, s.reads, s.address = true, k.Type(in.Target), addressOf(k, in.Address)
	case kernel.Store:
		s.stores = true
	case kernel.Update:
		s.loads, s.stores, s.reads, s.comparands = true, true, k.Type(in.Target), comparandsIn(in.Condition, s.sets)
	case kernel.Put:
		for i := range in.Count {
			s.sets = append(s.sets, in.First+i)
		}
	case kernel.Pick, kernel.Fence, kernel.Meet:
	}
	if op := describeInstruction(k, statement); op != nil && op.synchronises() {
		s.op = op
	}
	return s
}

func failsAnUpdate(k *kernel.Kernel, local int) bool {
	return k.Type(local) == term.Bool && slices.ContainsFunc(k.Blocks, func(block kernel.Block) bool {
		return slices.ContainsFunc(block.Statements, func(statement kernel.Statement) bool {
			update, ok := statement.Instruction.(kernel.Update)
			return ok && slices.Contains(update.Condition.Vars(), local)
		})
	})
}

// describeInstruction is nil unless a statement is an access, plain or atomic, a fence or a meeting.
func describeInstruction(k *kernel.Kernel, statement kernel.Statement) *Operation {
	op := &Operation{Span: statement.Span}
	switch in := statement.Instruction.(type) {
	case kernel.Load:
		op.Kind, op.Mode, op.size, op.address = Loading, in.Mode, k.Type(in.Target).Size(), in.Address
	case kernel.Store:
		op.Kind, op.Mode, op.size, op.address = Storing, in.Mode, in.Type.Size(), in.Address
	case kernel.Update:
		op.Kind, op.Mode, op.size, op.address = Updating, atomic(in.Success, in.Scope), k.Type(in.Target).Size(), in.Address
		op.failure, op.compares = in.Failure, !in.Condition.IsTrue()
	case kernel.Fence:
		op.Kind, op.Mode = Fencing, atomic(in.Ordering, in.Scope)
	case kernel.Meet:
		if op.Kind, op.name = meetingKind(in), in.Name; in.Counted != "" {
			op.Kind, op.Mode = CountedBarrier, countedMode(in.Counted == "sync")
		}
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require:
		return nil
	}
	switch {
	case op.Kind > Updating || !op.Mode.Atomic:
	case holdsOnly(k, op.address, kernel.Counters):
		return nil
	case holdsOnly(k, op.address, kernel.Mbarriers):
		op.Kind, op.size = OnMbarrier, 0
	}
	return op
}

func holdsOnly(k *kernel.Kernel, at kernel.Address, barriers kernel.Barriers) bool {
	all := k.AllocationsAt(at)
	return len(all) > 0 && !slices.ContainsFunc(all, func(a int) bool { return k.Allocations[a-1].Holds != barriers })
}

func countedMode(waits bool) kernel.Mode {
	return atomic(map[bool]kernel.Ordering{false: kernel.Release, true: kernel.AcqRel}[waits], kernel.Cta)
}

// operationsOf lists a kernel's plain accesses too.
func operationsOf(k *kernel.Kernel) (all []*Operation) {
	for _, block := range k.Blocks {
		for _, statement := range block.Statements {
			if op := describeInstruction(k, statement); op != nil {
				all = append(all, op)
			}
		}
	}
	return all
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
		return [...]Kind{
			kernel.Sync: WarpBarrier, kernel.Tally: WarpVote, kernel.Ballot: WarpVote, kernel.Shuffle: WarpShuffle, kernel.Match: WarpVote,
		}[meet.Kind]
	}
}
