package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// phasing is what scripts need, beside the rings, to follow them.
type phasing struct {
	// successes has, for each atomic read that waits, the condition over locals under which the wait is over.
	successes map[kernel.Site]*term.Term
	// outcomes are the locals that hold such a condition.
	outcomes flow.Set
	// operations collects what a survey meets.
	operations []*ringOperation
	surveying  bool
	// threads has the ranks that pass each test.
	threads map[*term.Term][]int
	// late has what the bulk copies of each ring may still write.
	late []lateCopy
	// lateClaims are the invariants about those, which no proof can do without.
	lateClaims map[*term.Term]bool
}

// ringOperation is an atomic access, or a store to a barrier.
type ringOperation struct {
	access
	// success is nil unless it waits.
	success *term.Term
	// finishes has the rings whose step it finishes, and after the slots that it leaves.
	finishes []int
	after    outline.Store
}

func holdsBarriers(k *kernel.Kernel) bool {
	return slices.ContainsFunc(k.Allocations, func(a kernel.Allocation) bool { return a.Holds != 0 })
}

func mayBeBarrier(k *kernel.Kernel, at kernel.Address) bool {
	return slices.ContainsFunc(k.AllocationsAt(at), func(a int) bool { return k.Allocations[a-1].Holds != 0 })
}

// AwaitsBarrier reports whether a loop polls an mbarrier, or a barrier with a number of threads.
func AwaitsBarrier(k *kernel.Kernel, l *flow.Loop) bool {
	return slices.ContainsFunc(l.Blocks, func(block int) bool {
		return slices.ContainsFunc(k.Blocks[block].Statements, func(s kernel.Statement) bool {
			at, accesses := kernel.AddressOf(s.Instruction)
			return accesses && kernel.IsAtomic(s.Instruction) && mayBeBarrier(k, at)
		})
	})
}

func (e *explorer) holdsIn(allocation int) kernel.Barriers {
	if !e.IsShared(allocation) {
		return 0
	}
	return e.Kernel.Allocations[allocation-1].Holds
}

func innermostAt(loops map[int]*flow.Loop, block int) (innermost *flow.Loop) {
	for _, l := range loops {
		if l.Contains[block] && (innermost == nil || len(l.Blocks) < len(innermost.Blocks)) {
			innermost = l
		}
	}
	return innermost
}

func newPhasing(k *kernel.Kernel, loops map[int]*flow.Loop) *phasing {
	f := &phasing{successes: map[kernel.Site]*term.Term{}, outcomes: flow.Set{}, threads: map[*term.Term][]int{}, lateClaims: map[*term.Term]bool{}}
	for b, block := range k.Blocks {
		innermost := innermostAt(loops, b)
		for i, statement := range block.Statements {
			site := kernel.Site{Block: b, Index: i}
			switch in := statement.Instruction.(type) {
			case kernel.Update:
				if mayBeBarrier(k, in.Address) && in.Scope == kernel.Cta && !in.Condition.IsConst() {
					f.exitAfter(k, site, in.Target, innermost)
					f.successes[site] = in.Condition
				}
			case kernel.Load:
				if in.Mode.Atomic {
					f.successes[site] = f.exitAfter(k, site, in.Target, innermost)
				}
			case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Store, kernel.Fence, kernel.Meet:
			}
		}
	}
	return f
}

// exitAfter is the condition on what a read gets under which its loop ends next, or nil.
func (f *phasing) exitAfter(k *kernel.Kernel, site kernel.Site, got int, l *flow.Loop) *term.Term {
	values := map[*term.Term]*term.Term{}
	for block, from, hops := site.Block, site.Index+1, 0; l != nil && hops < 4; from, hops = 0, hops+1 {
		for _, statement := range k.Blocks[block].Statements[from:] {
			if assign, ok := statement.Instruction.(kernel.Assign); ok {
				value := assign.Value.Replace(values)
				if values[term.Var(assign.Target)] = value; slices.Contains(value.Vars(), got) && isTest(value) {
					f.outcomes[assign.Target] = true
				}
			}
		}
		switch end := k.Blocks[block].Terminator.(type) {
		case kernel.Goto:
			block = end.Target
		case kernel.Branch:
			condition := end.Condition.Replace(values)
			if !slices.Contains(condition.Vars(), got) || l.Contains[end.Yes] == l.Contains[end.No] {
				return nil
			}
			return pick(l.Contains[end.No], condition, term.Not(condition))
		case kernel.Return, kernel.Abort:
			return nil
		}
	}
	return nil
}

func isTest(t *term.Term) bool {
	return term.IsComparison(t) || t.Is(term.OpNot) || t.Is(term.OpIf) && t.Args[1] == term.One && t.Args[2] == term.Zero
}

// isOutcome reports whether a slot holds the outcome of a wait. Paths keep its values apart, like those of a tag.
func (e *explorer) isOutcome(slot outline.Slot) bool {
	return e.phasing != nil && slot.Kind == outline.LocalSlot && e.phasing.outcomes[slot.Local]
}

// changesNote reports whether a loop may change a ring's note. An iteration has to leave no step half given.
func (e *explorer) changesNote(l *flow.Loop, slot outline.Slot) bool {
	r, note := e.PhaseRings()[slot.Local], outline.RingNote(slot.Field)
	if note == outline.Fenced || note == outline.Unacquired {
		return r.ByFences
	}
	if note == outline.Added || note == outline.Withheld && r.Slack == 0 {
		return false
	}
	for _, block := range l.Blocks {
		for i, statement := range e.Kernel.Blocks[block].Statements {
			at, accesses := kernel.AddressOf(statement.Instruction)
			waits := e.phasing.successes[kernel.Site{Block: block, Index: i}] != nil
			if accesses && waits == (note == outline.Sighted) && slices.Contains(e.Kernel.AllocationsAt(at), r.Cells.Allocation) {
				return true
			}
		}
	}
	return false
}

// prepareRings states, ahead of an atomic access, the lemmas that its goals would each derive many times over.
// They serve only those goals.
func (e *explorer) prepareRings(p *path, instruction kernel.Instruction, allocation *int) {
	at, accesses := kernel.AddressOf(instruction)
	if e.Phased == nil || e.probing || !accesses || !kernel.IsAtomic(instruction) || !every(e.RingNotes(), func(n outline.Slot) bool { return p.Store[n] != nil }) {
		return
	}
	for _, slot := range e.RingNotes() {
		if l := innermostAt(e.loops, p.Block); l == nil || e.changesNote(l, slot) { // a loop expects the others as they were
			e.rewrite(p, slot, e.inRole(p, p.Store[slot]))
		}
	}
	lemma := func(claim *term.Term) bool {
		known := len(p.Facts)
		holds := claim != term.Zero && e.have(p, claim, arith.Normal)
		if len(p.Facts) > known {
			p.Facts[known].Origin = outline.Premise
		}
		return holds
	}
	for number, r := range e.PhaseRings() {
		if r.Cells.Allocation != *allocation {
			continue
		}
		needed := e.Premises(p.Context, number, e.Operand(p.Context, at.Offset))
		switch {
		case !lemma(needed.OnRing):
			lemma(term.Not(needed.OnRing))
		case e.phasing.successes[kernel.Site{Block: p.Block, Index: p.Done}] != nil:
			lemma(needed.IsAwaited)
		default:
			lemma(needed.MayGive)
		}
	}
}

// inRole is t without the tests of a thread's index that its path has decided.
func (e *explorer) inRole(p *path, t *term.Term) *term.Term {
	role := &outline.Context{Facts: lists.Filter(p.Facts, func(f outline.Fact) bool { return isOfThread(f.Term) })}
	return t.Rewrite(func(sub *term.Term) *term.Term {
		switch {
		case !sub.Is(term.OpIf) || !isOfThread(sub.Args[0]):
		case e.solver.prove(role.Goal(sub.Args[0]), arith.Normal) != nil:
			return sub.Args[1]
		case e.solver.prove(role.Goal(term.Not(sub.Args[0])), arith.Normal) != nil:
			return sub.Args[2]
		}
		return sub
	})
}

// watchRings proves that a step keeps to the rings, and gives their notes plain terms, or else ends the exploration.
func (e *explorer) watchRings(p *path, s kernel.Statement, step *outline.Step, summary *outline.Summary) {
	var touch *outline.Touch
	if summary != nil {
		touch = summary.Touch
	}
	if _, fences := s.Instruction.(kernel.Fence); touch == nil && !fences {
		return
	}
	var op *ringOperation
	if touch != nil && (touch.Mode.Atomic || e.holdsIn(touch.Allocation) != 0 || e.Phased == nil) {
		op = &ringOperation{access: access{summary, e.Transfer(p.Context, s.Instruction)}}
		if success := e.phasing.successes[kernel.Site{Block: p.Block, Index: p.Done - 1}]; success != nil {
			op.success = e.Operand(p.Context, success)
		}
		if e.phasing.surveying {
			e.phasing.operations = append(e.phasing.operations, op)
		}
	}
	if e.Phased == nil {
		return
	}
	before, known := p.Clone().Store, len(p.Facts)
	legal := e.Watch(p.Context, s.Instruction, touch)
	if !outline.Trivial(legal.Claim) && !e.probing {
		why := e.solver.prove(legal, arith.Full)
		if why == nil {
			e.err = &violation{s.Span}
			return
		}
		step.Checks = append(step.Checks, why)
	}
	if len(p.Facts) > known && (op == nil || !op.IsKnown() || op.Got.Kind != term.KindVar || !slices.Contains(p.Facts[known].Term.Vars(), op.Got.Index)) {
		p.Facts[known].Origin = outline.Checked
	}
	if op == nil || !e.HasRingIn(touch.Allocation) || legal.Claim == term.Zero && !op.IsKnown() {
		return
	}
	if slices.ContainsFunc(e.RingNotes(), func(n outline.Slot) bool { return before[n] == nil }) {
		e.err = &violation{s.Span}
		return
	}
	e.guessNotes(op, before, s.Instruction)
	for _, slot := range e.RingNotes() {
		if !e.restateNote(p, slot, op.after[slot]) {
			e.err = &violation{s.Span}
			return
		}
	}
}

func (e *explorer) restateNote(p *path, slot outline.Slot, value *term.Term) bool {
	if e.stopped() || value == nil || p.Store[slot] == value {
		return !e.stopped()
	}
	why := e.shows(p, term.Equal(p.Store[slot], value), arith.Full)
	if why != nil {
		p.move(outline.Rewrite{Slot: slot, Value: value, Why: why})
		p.Store[slot] = value
	}
	return why != nil
}

// guessNotes says what an operation leaves in the notes of each ring in its allocation.
func (e *explorer) guessNotes(op *ringOperation, before outline.Store, instruction kernel.Instruction) {
	op.after = outline.Store{}
	for slot, value := range before {
		if slot.Kind != outline.RingSlot || outline.RingNote(slot.Field) != outline.Fenced {
			op.after[slot] = value
		}
	}
	for number, r := range e.PhaseRings() {
		concerns := e.concerns(r, op)
		change := func(note outline.RingNote, condition, value *term.Term) {
			if slot := outline.OfRing(number, note); value != before[slot] {
				op.after[slot] = term.If(both(concerns, condition), value, before[slot])
			}
		}
		now := func(note outline.RingNote) *term.Term { return before[outline.OfRing(number, note)] }
		switch {
		case concerns == term.Zero:
		case op.success != nil:
			change(outline.Sighted, op.success, successor(now(outline.Sighted)))
			if load, loads := instruction.(kernel.Load); loads && !load.Mode.Ordering.Acquires() {
				change(outline.Unacquired, op.success, successor(now(outline.Unacquired)))
			}
		case op.stores():
			added, finishes := e.addedBy(op, r, now(outline.Added))
			if !finishes {
				change(outline.Added, term.One, added)
				continue
			}
			op.finishes = append(op.finishes, number)
			change(outline.Finished, term.One, successor(now(outline.Finished)))
			change(outline.Added, term.One, term.Zero)
			if prompt := onTime(added); prompt != added {
				change(outline.Withheld, term.Less(added, prompt), successor(now(outline.Finished)))
			}
		}
	}
}

func successor(t *term.Term) *term.Term {
	if t.Is(term.OpAdd) && t.Args[1].IsConst() {
		return term.Add(t.Args[0], term.Add(t.Args[1], term.One))
	}
	return term.Add(t, term.One)
}

// concerns says for which threads an operation is on a ring, going by its offset in the first iteration of each loop.
func (e *explorer) concerns(r *outline.Ring, op *ringOperation) *term.Term {
	if op.Touch.Allocation != r.Cells.Allocation || !op.Touch.Mode.Atomic {
		return term.Zero
	}
	has := r.Has(e.flattened(op.Touch.Offset).Substitute(func(leaf *term.Term) *term.Term {
		return pick(leaf.Kind == term.KindVar && leaf.Index > kernel.ThreadZ, term.Zero, nil)
	}))
	if has.IsConst() {
		return has
	}
	threads := e.threadsAt(op.Summary)
	inside := lists.Filter(threads, func(rank int) bool { return e.sampled(has, rank, 0) != term.Zero })
	if len(inside) == 0 || len(inside) == len(threads) {
		return term.Truth(len(inside) > 0)
	}
	return term.Within(term.Int(inside[0]), e.rank(), term.Int(inside[len(inside)-1]+1))
}

// addedBy is what a thread has added to its step after an operation, and whether that is its share.
func (e *explorer) addedBy(op *ringOperation, r *outline.Ring, before *term.Term) (added *term.Term, finishes bool) {
	if e.holdsIn(op.Touch.Allocation) != kernel.Mbarriers {
		return term.Zero, true
	}
	added = normal(term.Add(before, takenFromMbarrier(op)))
	share, prompt := r.Usual, onTime(added)
	if r.Extra > 0 && every(e.threadsAt(op.Summary), func(rank int) bool { return e.sampled(r.Key, rank, 0) == r.FirstOdd }) {
		share += r.Extra
	}
	return added, prompt == term.Int(share)
}

// takenFromMbarrier is by how much an operation lowers what an mbarrier awaits.
func takenFromMbarrier(op *ringOperation) *term.Term {
	fresh := isa.FreshMbarrier(term.Int(kernel.WarpSize))
	return normal(term.Sub(fresh, op.Gave.Args[0].Replace(map[*term.Term]*term.Term{op.Got: fresh})))
}

// onTime is an amount where no bulk copy comes late.
func onTime(amount *term.Term) *term.Term {
	for _, m := range arith.Normalize(amount).Monomials() {
		if len(m.Atoms) == 1 && m.Atoms[0].Is(term.OpAnd) {
			amount = normal(term.Sub(amount, m.Term()))
		}
	}
	return amount
}

// settleWaits follows the test of a wait's outcome. It takes the conditions out of the notes.
func (e *explorer) settleWaits(p *path) {
	if e.Phased == nil {
		return
	}
	var tested []int
	for _, fact := range p.Facts[len(p.Facts)-1:] {
		tested = lists.Filter(fact.Term.Vars(), func(symbol int) bool { return symbol >= outline.FirstFreeSymbol })
	}
	if len(tested) == 0 {
		return
	}
	newest, settled := slices.Max(tested), false
	for _, slot := range e.RingNotes() {
		note, t := outline.RingNote(slot.Field), p.Store[slot]
		if note != outline.Sighted && note != outline.Unacquired || t == nil || !t.Is(term.OpIf) || !slices.Contains(t.Args[0].Vars(), newest) {
			continue
		}
		concerns, success := term.One, t.Args[0]
		if success.Is(term.OpAnd) && !slices.Contains(success.Args[0].Vars(), newest) {
			concerns, success = success.Args[0], success.Args[1]
		}
		last := &outline.Context{Facts: p.Facts[len(p.Facts)-1:]}
		if e.solver.prove(last.Goal(success), arith.Quick) != nil {
			settled = e.restateNote(p, slot, term.If(concerns, t.Args[1], t.Args[2]))
		} else if e.solver.prove(last.Goal(term.Not(success)), arith.Quick) != nil {
			e.restateNote(p, slot, t.Args[2])
		}
	}
	for number, r := range e.PhaseRings() {
		if settled && r.Slack != 0 && !e.probing {
			e.recall(p, e.StaysUnknown(p.Context, number), newest)
		}
	}
}

// recall restates what follows from a reading, for goals that do not mention it.
func (e *explorer) recall(p *path, claim *term.Term, reading int) {
	if claim.IsTrue() {
		return
	}
	all := p.Goal(claim).Hypotheses()
	if why := e.solver.from(withoutOtherReadings(lists.Filter(all, isLean), []int{reading}), claim, arith.Full); why != nil {
		p.move(outline.Have{Fact: claim, Why: why})
		p.Assume(claim, outline.Given)
	}
}

func isLean(h outline.Hypothesis) bool {
	return !h.Term.IsTrue() && h.Origin != outline.Checked && h.Origin != outline.Wrote && h.Origin != outline.Rewrote
}

// withoutSpentReadings leaves out what is known of the values of rings' cells that a claim does not mention.
func withoutSpentReadings(all []outline.Hypothesis, claim *term.Term) []outline.Hypothesis {
	if !slices.ContainsFunc(all, func(h outline.Hypothesis) bool { return h.Origin == outline.Reading || h.Origin == outline.Premise }) {
		return all
	}
	return withoutOtherReadings(all, claim.Vars())
}

func withoutOtherReadings(all []outline.Hypothesis, wanted []int) (kept []outline.Hypothesis) {
	var spent []int
	// The premises of a reading follow the one before it. Those of the last may be for an access that is under way.
	serves := true
	for _, h := range slices.Backward(all) {
		if h.Origin == outline.Reading {
			got := slices.Max(h.Term.Vars())
			if serves = slices.Contains(wanted, got); !serves {
				spent = append(spent, got)
			}
		}
		if h.Origin != outline.Premise && h.Origin != outline.Reading || serves && (h.Origin == outline.Reading || h.Reference.Kind == outline.OwnFact) {
			kept = append(kept, h)
		}
	}
	slices.Reverse(kept)
	return lists.Filter(kept, func(h outline.Hypothesis) bool {
		return h.Origin == outline.Reading || !mentions(h.Term, func(symbol int) bool { return slices.Contains(spent, symbol) })
	})
}
