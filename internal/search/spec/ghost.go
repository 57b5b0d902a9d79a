package spec

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/network"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// The ghosts of theories/Spec/GhostProgram.v, in the order of their locals.
const (
	round = iota + 1
	dirty
	when
	current
	loadOffset
	synced
	given
	peak
	latest
)

// The variables of a barrier invariant's terms. The block's index is as in a kernel.
var roundVar, indexVar, valueVar = term.Var(1), term.Var(2), term.Var(3)

// ghostProgram mirrors theories/Spec/GhostProgram.v. It is for a barrier invariant, or for the return if that is nil.
type ghostProgram struct {
	kernel    *kernel.Kernel
	plan      *Plan
	invariant *BarrierInvariant
	// index is the watched element's, for a barrier invariant. claim is what the return asserts.
	index, claim *term.Term
	// shares is the table of the giver's partial sums, in a plan that adds.
	shares table
	// feeds is set if it is to show what a team folds, and not to assume the result.
	feeds bool
}

func (o *ghostProgram) local(ghost int) int { return kernel.FirstLocal + len(o.kernel.Locals) + ghost }

func (o *ghostProgram) the(ghost int) *term.Term { return term.Var(o.local(ghost)) }

func (o *ghostProgram) set(ghost int, value *term.Term) kernel.Instruction {
	return kernel.Assign{Target: o.local(ghost), Value: value}
}

func (o *ghostProgram) nextRound() *term.Term { return term.Add(o.the(round), term.One) }

func assert(claim *term.Term, reason string) kernel.Instruction {
	return kernel.Require{Otherwise: kernel.Panic, Condition: claim, Reason: reason}
}

func (o *ghostProgram) watched() Element {
	if p := o.invariant; p != nil {
		return Element{p.Buffer, p.Type, term.Mul(o.index, term.Int(p.Type.Size()))}
	}
	return o.plan.Result
}

func invariantAt(round, index, value, t *term.Term) *term.Term {
	return t.Replace(map[*term.Term]*term.Term{roundVar: round, indexVar: index, valueVar: value})
}

func isAt(position []*term.Term) *term.Term {
	var same []*term.Term
	for axis, along := range position {
		same = append(same, term.Equal(term.Var(axis+1), along))
	}
	return term.All(same...)
}

func isLaunched(position []*term.Term) *term.Term {
	var valid []*term.Term
	for axis, along := range position {
		valid = append(valid, term.Within(term.Zero, along, term.Input(axis+1)))
	}
	return term.All(valid...)
}

func responsible(position []*term.Term) *term.Term {
	return term.Or(isAt(position), term.Not(isLaunched(position)))
}

// isAboutUpdates reports whether only atomic updates may write the watched element.
func (o *ghostProgram) isAboutUpdates() bool { return o.invariant == nil && o.plan.Method != Stored }

func (o *ghostProgram) trend() Trend {
	if o.invariant != nil {
		return Wanders
	}
	return o.plan.Trend
}

func (o *ghostProgram) soleWriter() *term.Term {
	return term.And(term.Truth(o.invariant == nil && o.plan.Method == Stored && o.plan.Exclusive), o.isOwner())
}

func (o *ghostProgram) mayStore() *term.Term {
	if o.isAboutUpdates() {
		return term.Truth(o.window() != nil)
	}
	return term.Or(term.Truth(o.invariant != nil || !o.plan.Exclusive), o.soleWriter())
}

func (o *ghostProgram) window() *Tally {
	if o.feeds {
		return o.plan.Tally
	}
	return nil
}

// inTime takes nil for what an update stores.
func (o *ghostProgram) inTime(stored, permitted *term.Term) *term.Term {
	switch y := o.window(); {
	case y == nil:
		return permitted
	case stored == nil:
		return term.And(permitted, term.Within(term.Int(y.Opens), o.the(round), term.Int(y.Closes)))
	default:
		return term.And(permitted, term.And(term.Less(o.the(round), term.Int(y.Opens)), term.Equal(stored, term.Zero)))
	}
}

func (o *ghostProgram) isWatched(allocation, offset *term.Term, size int) *term.Term {
	w := o.watched()
	return term.All(term.Truth(size == w.Type.Size()), term.Equal(allocation, term.Int(w.Allocation)), term.Equal(offset, w.Offset))
}

func (o *ghostProgram) beforeWrite(ty term.Type, at kernel.Address, permitted *term.Term, otherwise string) []kernel.Instruction {
	w, exact := o.watched(), o.isWatched(at.Allocation, at.Offset, ty.Size())
	var writable []*term.Term
	for _, a := range o.plan.ReadOnly {
		writable = append(writable, term.Not(term.Equal(at.Allocation, term.Int(a))))
	}
	overlaps := term.All(term.Equal(at.Allocation, term.Int(w.Allocation)),
		term.Less(at.Offset, term.Add(w.Offset, term.Int(w.Type.Size()))), term.Less(w.Offset, term.Add(at.Offset, term.Int(ty.Size()))))
	return []kernel.Instruction{
		assert(term.All(writable...), "writes a buffer that seems to be read-only"),
		assert(term.Implies(overlaps, exact), "writes a part of an element"),
		assert(term.Implies(exact, permitted), otherwise),
	}
}

func (o *ghostProgram) onUpdate(in kernel.Update) []kernel.Instruction {
	ty, got, old := o.kernel.Type(in.Target), term.Var(in.Target), o.watched().initial()
	hit, put := term.And(o.isWatched(in.Address.Allocation, o.the(loadOffset), ty.Size()), in.Condition), term.Wrap(ty, in.Value)
	book := func(account int, changes, value *term.Term) kernel.Instruction {
		return o.set(account, term.If(hit, term.If(changes, value, o.the(account)), o.the(account)))
	}
	return append(o.beforeWrite(ty, in.Address, o.inTime(nil, term.Truth(ty == o.watched().Type)), "updates the element as another type, or out of turn"),
		o.set(loadOffset, in.Address.Offset), kernel.Choose{Target: in.Target},
		assert(term.Implies(hit, o.trend().towards(got, put)), "moves the element the other way"),
		book(given, term.One, term.Wrap(ty, term.Add(o.the(given), term.Sub(in.Value, got)))),
		book(peak, o.trend().towards(term.Add(old, o.the(peak)), put), term.Sub(put, old)),
		book(latest, term.Not(term.Equal(put, got)), term.Sub(put, old)))
}

func (o *ghostProgram) onStore(in kernel.Store) []kernel.Instruction {
	w, allocation, offset, size := o.watched(), in.Address.Allocation, in.Address.Offset, in.Type.Size()
	exact, value := o.isWatched(allocation, offset, size), term.Wrap(in.Type, in.Value)
	return []kernel.Instruction{
		o.set(when, term.If(exact, o.nextRound(), o.the(when))),
		o.set(current, term.If(exact, term.Wrap(w.Type, value), o.the(current))),
		o.set(dirty, term.If(term.Or(term.Equal(o.the(dirty), term.Zero), term.Equal(o.the(dirty), allocation)), allocation, term.Int(-1))),
	}
}

func (o *ghostProgram) isWatchedLoad(allocation int, ty term.Type) *term.Term {
	return term.And(term.Truth(ty == o.watched().Type), o.isWatched(term.Int(allocation), o.the(loadOffset), ty.Size()))
}

func (o *ghostProgram) loadFacts(allocation int, ty term.Type, value *term.Term) []*term.Term {
	if y := o.plan.Tally; y != nil && !o.feeds && y.Bin.Allocation == allocation && y.Bin.Type == ty {
		total := network.Operation{Before: y.Before}.Between(network.Span{From: term.Zero, To: kernel.BlockSize})
		isTotal := term.All(y.Counting, term.Equal(o.the(loadOffset), y.Bin.Offset), term.AtMost(term.Int(y.Closes), o.the(round)))
		return []*term.Term{term.Implies(isTotal, term.Equal(value, term.Wrap(ty, total)))}
	}
	if slices.Contains(contended(o.kernel), allocation) {
		return nil
	}
	facts := []*term.Term{term.Implies(term.And(o.soleWriter(), o.isWatchedLoad(allocation, ty)), term.Equal(value, o.ownValue()))}
	for _, fact := range o.barrierFacts(allocation, ty, value) {
		facts = append(facts, term.Implies(term.Equal(o.the(synced), term.Zero), fact))
	}
	return facts
}

func (o *ghostProgram) barrierFacts(allocation int, ty term.Type, value *term.Term) []*term.Term {
	size, a, offset := term.Int(ty.Size()), term.Int(allocation), o.the(loadOffset)
	watched := o.isWatchedLoad(allocation, ty)
	recent := term.Equal(o.the(when), o.nextRound())
	untouched := term.Or(term.And(term.Not(term.Equal(o.the(dirty), a)), term.Not(term.Equal(o.the(dirty), term.Int(-1)))), term.And(watched, term.Not(recent)))
	facts := []*term.Term{
		term.Implies(term.And(watched, recent), term.Equal(value, o.the(current))),
		term.Implies(term.All(term.Truth(!isShared(o.kernel, allocation)), untouched, term.Equal(o.the(round), term.Zero)),
			term.Equal(value, term.Initial(allocation, ty, offset))),
	}
	for _, p := range o.plan.Invariants {
		if p.Buffer == allocation && p.Type == ty {
			facts = append(facts, term.Implies(term.All(untouched, term.Less(term.Zero, o.the(round)), term.Equal(term.Mod(offset, size), term.Zero)),
				invariantAt(o.the(round), term.Div(offset, size), value, p.Says)))
		}
	}
	return facts
}

func isShared(k *kernel.Kernel, allocation int) bool {
	return allocation > 0 && allocation <= len(k.Allocations) && k.Allocations[allocation-1].Space == kernel.Shared
}

func (o *ghostProgram) onLoad(in kernel.Load) []kernel.Instruction {
	code, ty := []kernel.Instruction{o.set(loadOffset, in.Address.Offset)}, o.kernel.Type(in.Target)
	allocation, fixed := in.Address.Allocation.Small()
	if fixed && slices.Contains(o.plan.ReadOnly, allocation) {
		return append(code, kernel.Assign{Target: in.Target, Value: term.Initial(allocation, ty, o.the(loadOffset))})
	}
	if code = append(code, kernel.Choose{Target: in.Target}); fixed {
		for _, fact := range o.loadFacts(allocation, ty, term.Var(in.Target)) {
			code = append(code, kernel.Require{Otherwise: kernel.Memory, Condition: fact, Supposed: true})
		}
	}
	return code
}

func (o *ghostProgram) ownValue() *term.Term {
	return term.If(term.Equal(o.the(when), term.Zero), o.watched().initial(), o.the(current))
}

func (o *ghostProgram) wrote() *term.Term { return term.Less(term.Zero, o.the(when)) }

// inCharge holds of the thread that answers for the watched element, at the next barrier or at its return.
func (o *ghostProgram) inCharge() *term.Term {
	if o.invariant == nil {
		return responsible(o.plan.Owner[:])
	}
	var writer []*term.Term
	for _, along := range o.invariant.Writer {
		writer = append(writer, invariantAt(o.nextRound(), o.index, term.Zero, along))
	}
	return responsible(writer)
}

func (o *ghostProgram) onBarrier() []kernel.Instruction {
	if o.invariant == nil {
		return nil
	}
	timely := term.Less(invariantAt(o.nextRound(), o.index, term.Zero, o.invariant.Since), o.the(when))
	claim := invariantAt(o.nextRound(), o.index, o.ownValue(), o.invariant.Says)
	return []kernel.Instruction{
		assert(term.Implies(o.inCharge(), timely), "has not written an element that others read after this barrier"),
		assert(term.Implies(term.Or(o.inCharge(), term.And(o.wrote(), timely)), claim), "leaves another value than cuq guesses for others to read after this barrier"),
	}
}

func (o *ghostProgram) onReturn() []kernel.Instruction {
	switch {
	case o.invariant != nil:
		return nil
	case o.feeds:
		return []kernel.Instruction{assert(o.claim, "adds something else than its share of the sum")}
	case o.plan.Method == Moved:
		return []kernel.Instruction{assert(o.movedClaim(), "")}
	case o.plan.Method == Added:
		return []kernel.Instruction{assert(o.shareClaim(), "adds something else than its share of the sum")}
	}
	settled := term.Implies(term.Equal(o.ownValue(), o.watched().final()), o.claim)
	return []kernel.Instruction{assert(term.Implies(term.Or(o.inCharge(), o.wrote()), settled), "")}
}

func (o *ghostProgram) observed(instruction kernel.Instruction) []kernel.Instruction {
	var mark []kernel.Instruction
	if mayAcquire(o.kernel, instruction) {
		mark = append(mark, o.set(synced, term.One))
	}
	switch in := instruction.(type) {
	case kernel.Require:
		return []kernel.Instruction{kernel.Require{Otherwise: kernel.Memory, Condition: in.Condition}}
	case kernel.Load:
		return append(o.onLoad(in), mark...)
	case kernel.Store:
		checks := o.beforeWrite(in.Type, in.Address, o.inTime(in.Value, o.mayStore()), "stores to an element that others write too")
		if in.Mode.Atomic {
			return append(checks, mark...)
		}
		return append(checks, o.onStore(in)...)
	case kernel.Update:
		return append(o.onUpdate(in), mark...)
	case kernel.Meet:
		if in.Mask != nil {
			return append(mark, kernel.Choose{Target: in.Target})
		}
		return append(o.onBarrier(), kernel.Choose{Target: in.Target}, o.set(round, o.nextRound()), o.set(dirty, term.Zero))
	case kernel.Fence:
		return mark
	case kernel.Assign:
		if o.plan.Network != nil && slices.Contains(o.plan.Network.Inner, in) {
			return []kernel.Instruction{kernel.Choose{Target: in.Target}}
		}
	case kernel.Choose, kernel.Pick, kernel.Put:
	}
	return []kernel.Instruction{instruction}
}

// remarks are what a network has the program assert or assume ahead of each site.
func (o *ghostProgram) remarks() map[kernel.Site][]kernel.Instruction {
	all, n := map[kernel.Site][]kernel.Instruction{}, o.plan.Network
	if n == nil {
		return nil
	}
	for b, notes := range n.NotesOf(o.kernel) {
		for i, note := range notes {
			site := kernel.Site{Block: b, Index: i}
			if o.feeds {
				for _, claim := range n.Claims(note, o.kernel.Blocks[b].Terminator) {
					all[site] = append(all[site], assert(claim, "passes on something else than its share of the result"))
				}
				continue
			}
			for _, fact := range n.Givens(note) {
				all[site] = append(all[site], kernel.Require{Otherwise: kernel.Memory, Condition: fact, Supposed: true})
			}
		}
	}
	return all
}

// build returns the ghost program as a kernel under a contract. Coq types the ghosts without being told.
func (o *ghostProgram) build(contract kernel.Contract) *kernel.Kernel {
	built, remarks := *o.kernel, o.remarks()
	built.Contract, built.Blocks = contract, slices.Clone(o.kernel.Blocks)
	built.Locals = slices.Concat(built.Locals, slices.Repeat([]kernel.Local{{Type: term.Integer}}, latest+1))
	for i, block := range built.Blocks {
		var code []kernel.Statement
		add := func(span kernel.Span, instructions ...kernel.Instruction) {
			for _, in := range instructions {
				code = append(code, kernel.Statement{Instruction: in, Span: span})
			}
		}
		for j, statement := range block.Statements {
			add(statement.Span, remarks[kernel.Site{Block: i, Index: j}]...)
			add(statement.Span, o.observed(statement.Instruction)...)
		}
		add(block.Span, remarks[kernel.Site{Block: i, Index: len(block.Statements)}]...)
		switch block.Terminator.(type) {
		case kernel.Return:
			add(block.Span, o.onReturn()...)
		case kernel.Abort:
			built.Blocks[i].Terminator = kernel.Abort{Fault: kernel.Memory}
		case kernel.Goto, kernel.Branch:
		}
		built.Blocks[i].Statements = code
	}
	return &built
}
