package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/meetings"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Most masks name a run of lanes. Goals take far fewer cases if they compare a lane with the ends of that run,
// than if they ask for a bit of the mask.

func firstLanes(count *term.Term) *term.Term { return term.Sub(term.Pow2(count), term.One) }

// runOf reads a fact which says that a mask names the first so many lanes. Of any other, both are nil.
func runOf(fact *term.Term) (mask, count *term.Term) {
	if ones := fact.Args[1]; fact.Is(term.OpEqual) && ones.Is(term.OpSub) && ones.Args[0].Is(term.OpPow2) && ones.Args[1] == term.One &&
		ones.Args[0].Args[0].Kind == term.KindVar {
		return fact.Args[0], ones.Args[0].Args[0]
	}
	return nil, nil
}

// bitsIn lists the divisions by which a term asks for bits.
func bitsIn(t *term.Term) (all []*term.Term) {
	t.Walk(func(sub *term.Term) {
		if sub.Is(term.OpDiv) && sub.Args[1].Is(term.OpPow2) {
			all = append(all, sub)
		}
	})
	return all
}

// haveFrom is [explorer.have] from some of the path's facts and instances of lemmas, and nothing else.
func (e *explorer) haveFrom(p *path, claim *term.Term, facts []*term.Term, instances ...outline.Hypothesis) bool {
	if claim.IsTrue() || p.knows(claim) {
		return true
	}
	given := lists.Filter(p.Goal(claim).Hypotheses(), func(h outline.Hypothesis) bool { return slices.Contains(facts, h.Term) })
	why := e.solver.from(append(instances, given...), claim, arith.Full)
	if why != nil {
		p.move(outline.Have{Fact: claim, Why: why})
		p.Assume(claim, outline.Lemma)
	}
	return why != nil
}

// compareLanes precedes a meeting. It states the bits of the mask that the meeting asks for as comparisons,
// and returns the step that does so for the counts after it.
func (e *explorer) compareLanes(p *path, meet kernel.Meet) (afterwards func()) {
	if meet.Mask == nil {
		return func() {}
	}
	mask, peer := e.Operand(p.Context, meet.Mask), term.Var(outline.Peer)
	bit, inRun := term.Bit(mask, peer), kernel.HasLane(mask, peer)
	switch {
	case mask == kernel.EveryLane:
		inRun = bit
	case mask.IsConst() && !e.have(p, term.Equal(bit, inRun), arith.Full):
		inRun = bit
	case !mask.IsConst() && e.solver.hasLemmas:
		if count := e.laneCount(p, mask); count != nil && e.describeRun(p, meet, mask, count) {
			inRun = term.Less(peer, count)
		}
	}
	if source := e.Operand(p.Context, meet.Source); meet.Kind == kernel.Shuffle && !mask.IsConst() && source.Is(term.OpIf) && !e.probing {
		// A lane reads itself in place of one outside the mask. That needs two facts, and the others distract.
		required := e.Kernel.Requirements(meet)
		named, inWarp := e.Operand(p.Context, required[0].Condition), isLane(source.Args[1])
		if e.have(p, named, arith.Full) && e.have(p, inWarp, arith.Normal) {
			e.solver.withEquality(func() { e.haveFrom(p, e.Operand(p.Context, required[1].Condition), []*term.Term{named, inWarp}) })
		}
	}
	return func() {
		for _, slot := range []outline.Slot{outline.Count(outline.OfWarp), outline.WarpSyncs} {
			if count := p.Store[slot]; count != nil && inRun != bit {
				e.rewrite(p, slot, normal(count.Replace(map[*term.Term]*term.Term{bit: inRun})))
			}
		}
	}
}

// laneCount shows that a computed mask names the first so many lanes, if a shift in it suggests how many.
func (e *explorer) laneCount(p *path, mask *term.Term) *term.Term {
	definition, whole := mask, term.Int(kernel.WarpSize)
	for _, fact := range p.Facts {
		if known, count := runOf(fact.Term); known == mask {
			return count
		}
		defines := fact.Term.Is(term.OpOr) || fact.Term.Is(term.OpEqual) && fact.Term.Args[0] == mask
		if fact.Origin == outline.Given && defines && mask.Kind == term.KindVar && slices.Contains(fact.Term.Vars(), mask.Index) {
			definition = term.And(definition, fact.Term)
		}
	}
	var counts []*term.Term
	definition.Walk(func(sub *term.Term) {
		if shift := sub.Args[0]; sub.Is(term.OpPow2) && !e.probing {
			if shift.Is(term.OpMod) && shift.Args[1] == whole {
				shift = shift.Args[0]
			}
			counts = lists.AppendNew(counts, term.Min(shift, whole), normal(term.Sub(whole, shift)))
		}
	})
	for _, value := range counts {
		if !p.InScope(value) || e.shows(p, term.Equal(mask, firstLanes(value)), arith.Full) == nil {
			continue
		}
		count := e.define(p, value)
		for _, symbol := range definition.Vars() {
			if symbol >= outline.FirstFreeSymbol && term.Var(symbol) != mask {
				e.have(p, term.Equal(term.Var(symbol), count), arith.Normal)
			}
		}
		e.have(p, term.Equal(mask, firstLanes(value)), arith.Full)
		p.Facts[len(p.Facts)-1].Origin = outline.Rewrote
		if e.have(p, upToAWarp(count), arith.Full) &&
			e.haveFrom(p, term.Equal(mask, firstLanes(count)), []*term.Term{term.Equal(count, value), term.Equal(mask, firstLanes(value))}) {
			return count
		}
	}
	return nil
}

// nameRun gives a mask that is a run of lanes a symbol, of which goals know nothing else.
func (e *explorer) nameRun(p *path, slot outline.Slot) {
	mask := p.Store[slot]
	if e.probing || !e.solver.hasLemmas || mask.Kind != term.KindApply ||
		!slices.ContainsFunc(instructions[kernel.Meet](e.Kernel), func(meet kernel.Meet) bool { return meet.Mask == term.Var(slot.Local) }) {
		return
	}
	// Where branches each set the mask, the count is found after they join.
	if len(lists.Filter(instructions[kernel.Assign](e.Kernel), func(a kernel.Assign) bool { return a.Target == slot.Local })) > 1 {
		return
	}
	count := e.laneCount(p, mask)
	if count == nil {
		return
	}
	name := e.define(p, mask)
	e.name(slot, name)
	spent := []*term.Term{term.Equal(name, mask), term.Equal(mask, firstLanes(count))}
	if e.rewrite(p, slot, name) && e.haveFrom(p, term.Equal(name, firstLanes(count)), spent) {
		p.retire(spent...)
	}
}

// retire keeps facts out of later goals.
func (p *path) retire(facts ...*term.Term) {
	p.Facts = slices.Clone(p.Facts)
	for i, fact := range p.Facts {
		if slices.Contains(facts, fact.Term) {
			p.Facts[i].Origin = outline.Rewrote
		}
	}
}

func upToAWarp(count *term.Term) *term.Term {
	return term.Within(term.Zero, count, term.Int(kernel.WarpSize+1))
}

// describeRun reports whether it has shown what the mask says of the peer.
func (e *explorer) describeRun(p *path, meet kernel.Meet, mask, count *term.Term) bool {
	about := func(lane *term.Term, claim *term.Term) bool {
		return p.knows(claim) || e.have(p, isLane(lane), arith.Full) &&
			e.haveFrom(p, claim, []*term.Term{isLane(lane), upToAWarp(count), term.Equal(mask, firstLanes(count))}, e.solver.aboutRun(count, mask, lane))
	}
	compared := func(lane *term.Term) bool {
		return about(lane, term.Equal(term.Bit(mask, lane), term.Less(lane, count)))
	}
	about(term.Zero, term.Equal(term.BitLength(mask), count))
	for _, required := range e.Kernel.Requirements(meet) {
		for _, asked := range bitsIn(e.Operand(p.Context, required.Condition)) {
			if lane := asked.Args[1].Args[0]; asked.Args[0] == mask && bitsIn(lane) == nil {
				compared(lane)
			}
		}
	}
	return compared(term.Var(outline.Peer))
}

// aboutRun is the instance of a lemma on masks of the first so many lanes.
func (s *solver) aboutRun(count, mask, lane *term.Term) outline.Hypothesis {
	if s.runs == nil {
		count, mask, lane := term.Var(1), term.Var(2), term.Var(3)
		holds := term.And(term.Equal(term.Bit(mask, lane), term.Less(lane, count)), term.Equal(term.BitLength(mask), count))
		s.runs = outline.Enumerated([]outline.LoopStage{
			{Low: term.Zero, Limit: term.Int(kernel.WarpSize + 1)}, {Low: firstLanes(count)},
			{Low: term.Zero, Limit: term.Int(kernel.WarpSize)}, {Condition: term.Not(holds)},
		})
		s.runsNumber = s.addLemma(s.runs)
	}
	return s.contract.checker.InstanceOf(s.runs.Clause, s.runsNumber, []*term.Term{count, mask, lane})
}

// withoutOldMasks leaves out the cases in which a mask was computed, once it is known to be a run, and
// the lemmas on bits at positions that a claim does not ask for.
func withoutOldMasks(all []outline.Hypothesis, claim *term.Term) []outline.Hypothesis {
	asked := bitsIn(claim)
	all = lists.Filter(all, func(h outline.Hypothesis) bool {
		if h.Origin != outline.Lemma || h.Term.Is(term.OpOr) || !slices.ContainsFunc(arith.Atoms(h.Term), arith.IsOfMask) {
			return true
		}
		// The peer stands for the other thread's lane.
		return !slices.ContainsFunc(bitsIn(h.Term), func(bit *term.Term) bool {
			return !slices.Contains(asked, bit) && (bit.Args[1].Args[0].Kind != term.KindVar || len(asked) == 0)
		})
	})
	var masks []int
	for _, h := range all {
		if mask, _ := runOf(h.Term); mask != nil && mask.Kind == term.KindVar {
			masks = append(masks, mask.Index)
		}
	}
	return lists.Filter(all, func(h outline.Hypothesis) bool {
		return len(masks) == 0 || h.Origin != outline.Given || !h.Term.Is(term.OpOr) || !mentions(h.Term, func(symbol int) bool { return slices.Contains(masks, symbol) })
	})
}

// lowerFlag shows that a value is defined as soon as its flag is set, so that no flag grows with each shuffle.
// The kernel's own test may ask for the same bit of the mask in other words.
func (e *explorer) lowerFlag(p *path, slot outline.Slot) {
	if e.probing || e.Kernel.Locals[slot.Local-kernel.FirstLocal].Name != meetings.FlagName {
		return
	}
	flag, bits := p.Store[slot], bitsIn(p.Store[slot])
	for i, a := range bits {
		for _, b := range bits[:i] {
			if same := term.Equal(a.Args[1].Args[0], b.Args[1].Args[0]); a.Args[0] == b.Args[0] && e.have(p, same, arith.Normal) {
				e.haveFrom(p, term.Equal(a, b), []*term.Term{same})
			}
		}
	}
	if len(bits) > 0 {
		e.solver.withEquality(func() { e.have(p, term.Equal(flag, term.Zero), arith.Full) })
	}
	e.rewrite(p, slot, term.Zero)
}
