package refute

import (
	"cmp"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// taintCost is what a step costs when made-up values are followed, in plain steps.
const taintCost = 4

// taint follows the made-up values of one execution through data and through branches. Its maps
// give the source of what depends on one, and nil for all else.
type taint struct {
	*subject
	threads map[kernel.Thread]*threadTaint
	bytes   map[memoryByte]*Guess
	// allocations has those that a real run may write in other places.
	allocations map[int]*Guess
	meetings    map[blockMeeting]*Guess
	// steps has those that a real run may skip, or take at another address.
	steps map[stepKey]*Guess
	// ordering is set if a real run may synchronise in another way.
	ordering *Guess
}

type threadTaint struct {
	*interp.Runner
	locals map[int]*Guess
	// control is set from a tainted branch until the block join.
	control *Guess
	join    int
}

type (
	memoryByte struct {
		block      [3]int64
		allocation int
		offset     int64
	}
	blockMeeting struct {
		block [3]int64
		name  int
	}
	stepKey struct {
		thread kernel.Thread
		count  int
	}
)

// Guesses lists the kernel's made-up values.
func Guesses(k *kernel.Kernel) []Guess { return guessesIn(k, func(*term.Term) bool { return true }) }

// SteeringGuesses lists the made-up values on which a fault can depend.
func SteeringGuesses(k *kernel.Kernel) []Guess { return influenceIn(k).guesses() }

func (f influence) guesses() []Guess {
	return guessesIn(f.kernel, func(leaf *term.Term) bool { return f.steers[leaf] })
}

func guessesIn(k *kernel.Kernel, matters func(*term.Term) bool) []Guess {
	var guesses []Guess
	for _, block := range k.Blocks {
		for _, statement := range block.Statements {
			if choose, ok := statement.Instruction.(kernel.Choose); ok && choose.MadeUp != "" && matters(term.Var(choose.Target)) {
				guesses = append(guesses, Guess{choose.MadeUp, statement.Span})
			}
		}
	}
	for i, input := range k.Inputs {
		if input.MadeUp != "" && matters(term.Input(kernel.FirstInput+i)) {
			guesses = append(guesses, Guess{What: input.MadeUp})
		}
	}
	return guesses
}

func (s *subject) taintOf(witness *kernel.Witness) *taint {
	if s.branches == nil {
		s.branches = branchesOf(s.kernel)
	}
	t := &taint{
		subject: s, threads: map[kernel.Thread]*threadTaint{}, bytes: map[memoryByte]*Guess{},
		allocations: map[int]*Guess{}, meetings: map[blockMeeting]*Guess{}, steps: map[stepKey]*Guess{},
	}
	_, _ = s.program.Replay(witness, func(_ *interp.Machine, r *interp.Runner) { t.step(r) }) // it has run before
	return t
}

// guessBehind returns a made-up value on which a fault depends, or nil.
func (s *subject) guessBehind(found *finding) *Guess {
	if !s.steeredByGuesses {
		return nil
	}
	t, fault := s.taintOf(&found.witness), found.fault
	guess := t.steps[stepKey{fault.Thread, fault.Count}]
	if fault.Other != nil {
		guess = cmp.Or(guess, t.steps[stepKey{fault.Other.Thread, fault.Other.Count}])
	}
	switch fault.Cause {
	case interp.Unmet:
		r := t.threads[fault.Thread]
		return cmp.Or(r.control, t.of(r, fault.Condition))
	case interp.Uninitialised:
		return cmp.Or(guess, t.allocations[fault.Access.Allocation], t.ordering)
	default:
		return cmp.Or(guess, t.ordering)
	}
}

// step runs ahead of the machine's.
func (t *taint) step(runner *interp.Runner) {
	t.work += taintCost
	r, site := t.threads[runner.Thread], runner.Site()
	if r == nil {
		r = &threadTaint{Runner: runner, locals: map[int]*Guess{}}
		t.threads[runner.Thread] = r
	}
	if site == (kernel.Site{Block: r.join}) {
		r.control = nil
	}
	instruction, placement := t.kernel.InstructionAt(site), r.control
	var result *Guess
	switch in := instruction.(type) {
	case nil:
		t.branch(r, site.Block)
	case kernel.Assign:
		result = t.of(r, in.Value)
	case kernel.Choose:
		if in.MadeUp != "" {
			result = &Guess{in.MadeUp, t.kernel.SpanAt(site)}
		}
	case kernel.Pick:
		result = cmp.Or(t.of(r, in.Index), r.locals[in.First+int(in.Index.Eval(r).Int64())])
	case kernel.Put:
		t.put(r, in)
	case kernel.Load, kernel.Store, kernel.Update:
		placement, result = t.access(r, in)
	case kernel.Meet:
		meeting := blockMeeting{r.Thread.Block, in.Name}
		t.ordering = cmp.Or(t.ordering, t.of(r, in.Mask))
		t.meetings[meeting] = cmp.Or(t.meetings[meeting], t.of(r, in.Value))
		if !r.Waiting() {
			instruction = nil // the answer comes with the second step
		}
		result = cmp.Or(t.meetings[meeting], t.of(r, in.Mask), t.of(r, in.Source))
	case kernel.Require, kernel.Fence:
	}
	if placement != nil {
		t.steps[stepKey{r.Thread, r.Steps()}] = placement
	}
	if target, ok := kernel.Target(instruction); ok {
		r.locals[target] = cmp.Or(result, r.control)
	}
}

// branch taints all that either arm can change, since a real run may take the other.
func (t *taint) branch(r *threadTaint, block int) {
	branch, ok := t.kernel.Blocks[block].Terminator.(kernel.Branch)
	if !ok || r.control != nil {
		return
	}
	if r.control = t.of(r, branch.Condition); r.control == nil {
		return
	}
	arms := t.branches.after(block)
	r.join = arms.join
	for _, local := range arms.locals {
		r.locals[local] = r.control
	}
	for _, allocation := range arms.allocations {
		t.allocations[allocation] = r.control
	}
	if arms.synchronises {
		t.ordering = r.control
	}
}

func (t *taint) put(r *threadTaint, in kernel.Put) {
	r.locals[in.First+int(in.Index.Eval(r).Int64())] = cmp.Or(t.of(r, in.Value), r.control)
	if guess := t.of(r, in.Index); guess != nil {
		for i := range in.Count {
			r.locals[in.First+i] = guess
		}
	}
}

// access returns the taints of where an instruction accesses memory, and of what it loads.
func (t *taint) access(r *threadTaint, instruction kernel.Instruction) (placement, loaded *Guess) {
	at, _ := kernel.AddressOf(instruction)
	placement = cmp.Or(r.control, t.of(r, at.Allocation), t.of(r, at.Offset))
	first := memoryByte{allocation: int(at.Allocation.Eval(r).Int64()), offset: at.Offset.Eval(r).Int64()}
	if !t.isGlobal(first.allocation) {
		first.block = r.Thread.Block
	}
	if target, loads := kernel.Target(instruction); loads {
		loaded = cmp.Or(placement, t.read(first, t.kernel.Type(target).Size()))
	}
	if kernel.IsAtomic(instruction) {
		t.ordering = cmp.Or(t.ordering, placement)
	}
	switch in := instruction.(type) {
	case kernel.Load:
		return placement, loaded
	case kernel.Store:
		t.write(first, in.Type.Size(), t.of(r, in.Value))
	case kernel.Update:
		r.locals[in.Target] = loaded
		condition := t.anyIn(r, in.Condition)
		t.ordering = cmp.Or(t.ordering, condition)
		t.write(first, t.kernel.Type(in.Target).Size(), cmp.Or(loaded, condition, t.anyIn(r, in.Value)))
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Fence, kernel.Meet:
	}
	if placement != nil {
		for _, allocation := range t.kernel.AllocationsAt(at) {
			t.allocations[allocation] = placement
		}
	}
	return placement, loaded
}

func (t *taint) read(at memoryByte, size int) *Guess {
	guess := t.allocations[at.allocation]
	for range size {
		guess = cmp.Or(guess, t.bytes[at])
		at.offset++
	}
	return guess
}

func (t *taint) write(at memoryByte, size int, guess *Guess) {
	for range size {
		if delete(t.bytes, at); guess != nil {
			t.bytes[at] = guess
		}
		at.offset++
	}
}

// anyIn is the taint of any leaf of a term.
func (t *taint) anyIn(r *threadTaint, e *term.Term) (guess *Guess) {
	leaves, known := t.leaves[e]
	if !known {
		e.Walk(func(part *term.Term) {
			if part.Kind == term.KindVar || part.Kind == term.KindInput && t.input(part.Index).MadeUp != "" {
				leaves = append(leaves, part)
			}
		})
		t.leaves[e] = leaves
	}
	for _, leaf := range leaves {
		if leaf.Kind == term.KindInput {
			return &Guess{t.input(leaf.Index).MadeUp, t.kernel.SpanAt(r.Site())}
		}
		guess = cmp.Or(guess, r.locals[leaf.Index])
	}
	return guess
}

// of is the taint of a term's value. It passes over an operand that another one makes irrelevant.
func (t *taint) of(r *threadTaint, e *term.Term) *Guess {
	if e == nil {
		return nil
	}
	if guess := t.anyIn(r, e); guess == nil || e.Kind != term.KindApply {
		return guess
	}
	holds := func(i int) bool { return e.Args[i].Eval(r).Sign() != 0 }
	first := t.of(r, e.Args[0])
	if e.Is(term.OpIf) && first == nil {
		if holds(0) {
			return t.of(r, e.Args[1])
		}
		return t.of(r, e.Args[2])
	}
	second := t.of(r, e.Args[1])
	if decisive := e.Is(term.OpOr); (decisive || e.Is(term.OpAnd)) && (first == nil && holds(0) == decisive || second == nil && holds(1) == decisive) {
		return nil
	}
	return cmp.Or(first, second, t.of(r, e.Args[2]))
}
