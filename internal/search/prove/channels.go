package prove

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// maxLimits is how many limits are tried for an index.
const maxLimits = 10

// bound is a guess about an index: it is natural and below the limit, or else it is the sentinel, if there is one.
type bound struct {
	limit    *term.Term
	sentinel *big.Int
}

func (b bound) on(ty term.Type, value *term.Term) *term.Term {
	within := term.Within(term.Zero, value, b.limit)
	if b.sentinel == nil {
		return within
	}
	return term.Or(term.Equal(value, term.Const(ty.Wrap(b.sentinel))), within)
}

// passing is what an explorer keeps about the indices that loops pick and threads pass on.
type passing struct {
	indices      flow.Set
	bounds       []bound
	picksIndices bool
	// described has the invariants that senders suggest, and broken says that a sender could not show one of the plan's.
	described map[outline.Medium][]*term.Term
	broken    bool
	// received has the medium from which each value has come.
	received map[*term.Term]outline.Medium
}

func isOfBlock(t *term.Term) bool { return overBlock(t) != nil }

// likelyBounds takes limits from the contract's bounds on elements, from guards, and from the sizes of buffers.
func (a *attempt) likelyBounds() (all []bound) {
	var limits []*term.Term
	sentinels := []*big.Int{nil}
	for _, q := range a.solver.contract.quantified {
		limits = lists.AppendNew(limits, limitsIn(a.Pin(q.Body), isUniform)...)
	}
	seen := map[*term.Term]bool{}
	for _, s := range a.summaries {
		for _, fact := range s.Path {
			if !seen[fact.Term] && (fact.Origin == outline.Condition || fact.Origin == outline.Asserted) {
				seen[fact.Term], limits = true, lists.AppendNew(limits, limitsIn(idealised(fact.Term), isOfBlock)...)
				limits = lists.AppendNew(limits, lists.Filter(arith.Atoms(fact.Term), func(atom *term.Term) bool {
					return atom.Kind == term.KindInput && atom.Index >= kernel.FirstInput
				})...)
			}
		}
	}
	for _, s := range a.summaries {
		if t := s.Touch; t != nil && t.Allocation > 0 && mentions(t.Offset, a.isReceived) {
			limits = lists.AppendNew(limits, lists.Filter(arith.Atoms(t.Offset), func(atom *term.Term) bool { return atom.Kind == term.KindInput })...)
			limits = lists.AppendNew(limits, normal(term.Div(a.Pin(a.Kernel.Allocations[t.Allocation-1].Extent), term.Int(t.Size))))
		}
	}
	for _, in := range instructions[kernel.Assign](a.Kernel) {
		for _, value := range alternatives(in.Value) {
			if ty := a.Kernel.Type(in.Target); a.indices[in.Target] && value.IsConst() && ty.Bits() >= term.U32.Bits() && len(sentinels) == 1 &&
				(value.Value.Sign() < 0 || value.Value.BitLen() >= term.U32.Bits()-1) {
				sentinels = append(sentinels, value.Value)
			}
		}
	}
	limits = lists.Filter(lists.AppendNew(limits, a.dimension(0)), func(limit *term.Term) bool { return !limit.IsConst() || limit.Value.BitLen() > 1 })
	slices.SortStableFunc(limits, func(x, y *term.Term) int { return term.Truth(x.IsConst()).Value.Cmp(term.Truth(y.IsConst()).Value) })
	for _, limit := range limits[:min(len(limits), maxLimits)] {
		for _, sentinel := range sentinels {
			all = append(all, bound{limit, sentinel})
		}
	}
	return all
}

// limitsIn lists what a condition says that some sum of other things is below.
func limitsIn(condition *term.Term, isLimit func(*term.Term) bool) (limits []*term.Term) {
	for _, part := range conjuncts(condition) {
		if !part.Is(term.OpLess) && !part.Is(term.OpAtMost) {
			continue
		}
		room := arith.Normalize(term.Add(term.Sub(part.Args[1], part.Args[0]), term.Truth(part.Is(term.OpAtMost))))
		limit, below := term.Const(room.Constant()), true
		for _, m := range room.Monomials() {
			if isLimit(m.Term()) {
				limit = term.Add(limit, m.Term())
			} else {
				below = below && m.Coefficient.Sign() < 0
			}
		}
		if limit = normal(limit); below && limit != room.Term() {
			limits = append(limits, limit)
		}
	}
	return limits
}

// isReceived reports whether a symbol is neither a position nor a count of iterations.
func (e *explorer) isReceived(symbol int) bool {
	return symbol >= outline.FirstFreeSymbol && !e.isCounter(symbol)
}

// boundsOnIndices tries each bound on each index that a loop changes by no rule.
func (e *explorer) boundsOnIndices(g *probe) (claims []*term.Term) {
	for _, v := range g.variables {
		if v.slot.Kind == outline.LocalSlot && v.isOpen() && e.indices[v.slot.Local] && v.ty != term.Bool {
			e.picksIndices = true
			for _, b := range e.bounds {
				claims = append(claims, b.on(v.ty, v.symbol))
			}
		}
	}
	return claims
}

func (s *search) guessChannels() (all []*outline.Channel) {
	for _, c := range s.indices.media {
		for _, b := range s.bounds {
			c.Invariants = append(c.Invariants, b.on(c.Type, outline.ChannelValue))
		}
		all = append(all, &c)
	}
	return all
}

// noChecks is what a step has before any requirement.
func (e *explorer) noChecks() []*outline.Evidence {
	return make([]*outline.Evidence, min(1, len(e.Channels)))
}

// prepareToSend names what an instruction sends to a channel, and reports whether that needs its result.
func (e *explorer) prepareToSend(p *path, instruction kernel.Instruction, focus *int) bool {
	if e.ChannelAt(instruction, focus) == nil {
		return false
	}
	for _, t := range sentOperands(instruction) {
		e.unwrap(p, e.operand(p, t))
	}
	_, updates := instruction.(kernel.Update)
	return updates
}

// passingOn returns what to do once a step has run: it assumes what the step receives, and proves what it sends.
func (e *explorer) passingOn(p *path, s kernel.Statement, step *outline.Step, focus *int) func() {
	c := e.ChannelAt(s.Instruction, focus)
	if c == nil {
		return func() {}
	}
	before := p.Clone()
	return func() {
		e.Receive(c, s.Instruction, before, p.Context)
		if target, sets := kernel.Target(s.Instruction); sets && !e.probing && p.Store.Local(target) != nil {
			e.received[p.Store.Local(target)] = c.Medium
		}
		sent, x := e.Sent(c, s.Instruction, before, p.Context), p.Context
		if sent == nil || e.probing {
			return
		}
		if c.Shuffle != 0 {
			x = before
		}
		e.describe(c, sent, x)
		shown := func(invariants ...*term.Term) *outline.Evidence {
			return e.solver.prove(x.Goal(e.Obligation(c, sent, invariants...)), arith.Normal)
		}
		if step.Checks[0] = shown(c.Invariants...); step.Checks[0] != nil {
			return
		}
		// The rest of this script does without what fails, and the next script starts without it.
		failed := lists.Filter(c.Invariants, func(invariant *term.Term) bool { return shown(invariant) == nil })
		if len(failed) == 0 {
			if step.Checks[0] = e.solver.prove(x.Goal(e.Obligation(c, sent, c.Invariants...)), arith.Full); step.Checks[0] != nil {
				return
			}
			failed = c.Invariants
		}
		e.broken = true
		c.Invariants = lists.Filter(c.Invariants, func(invariant *term.Term) bool { return !slices.Contains(failed, invariant) })
	}
}

// describe guesses that a value is what its sender computes from its position, under that sender's guards.
func (e *explorer) describe(c *outline.Channel, sent *outline.Message, x *outline.Context) {
	if sent.Value == nil || sent.Condition != nil || !e.WithinBlock(c.Medium) || hasFloat(sent.Value) {
		return
	}
	ofThread := func(symbol int) bool { return symbol <= kernel.ThreadZ }
	place, size := term.Var(outline.WatchedOffset), c.Type.Size()
	if c.Shuffle != 0 {
		size = 1
	}
	found := invert(&outline.Touch{Offset: sent.Place, Size: size}, x.Facts, e.flattened, ofThread)
	atPlace := func(t *term.Term) *term.Term {
		t = t.Substitute(func(leaf *term.Term) *term.Term {
			if leaf.Kind == term.KindVar && ofThread(leaf.Index) {
				return cmp.Or(found.values[leaf], term.Zero)
			}
			return nil
		})
		if mentions(t, func(symbol int) bool { return symbol >= kernel.FirstLocal && symbol != outline.WatchedOffset }) {
			return nil
		}
		return t.Replace(map[*term.Term]*term.Term{place: outline.ChannelPlace})
	}
	value := atPlace(sent.Value)
	if value == nil || value.IsConst() {
		return
	}
	guesses := []*term.Term{term.Equal(outline.ChannelValue, value)}
	for _, fact := range x.Facts {
		if guard := atPlace(fact.Term); fact.Origin == outline.Condition && guard != nil && !guard.IsConst() {
			guesses = append(guesses, guard)
		}
	}
	e.described[c.Medium] = lists.AppendNew(e.described[c.Medium], guesses...)
}

// describeTest guesses that a test of a received value goes one way, everywhere or in the first cell, where a walk ends.
func (e *explorer) describeTest(condition *term.Term) {
	symbols := condition.Vars()
	if len(symbols) != 1 || hasFloat(condition) {
		return
	}
	if m, received := e.received[term.Var(symbols[0])]; received {
		test := condition.Replace(map[*term.Term]*term.Term{term.Var(symbols[0]): outline.ChannelValue})
		first := term.Equal(outline.ChannelPlace, term.Zero)
		e.described[m] = lists.AppendNew(e.described[m], term.Implies(first, test), term.Implies(first, term.Not(test)))
	}
}

// flattened is t as if nothing wrapped, with zero for the index along each axis that has one thread.
func (e *explorer) flattened(t *term.Term) *term.Term {
	flat := map[*term.Term]*term.Term{}
	for axis := range len(outline.Owner{}) {
		if e.dimension(axis) == term.One {
			flat[term.Var(kernel.ThreadX+axis)] = term.Zero
		}
	}
	return idealised(t).Replace(flat)
}

// reviseChannels gives a plan the invariants that have not failed and, the first time, those that senders
// suggest. It reports whether the script has to run again.
func (a *attempt) reviseChannels(plan *outline.Plan, first bool) (changed bool) {
	var kept []*outline.Channel
	for _, c := range plan.Channels {
		if first && len(a.described[c.Medium]) > 0 {
			c.Invariants, changed = append(c.Invariants, a.described[c.Medium]...), true
		}
		if len(c.Invariants) > 0 {
			kept = append(kept, c)
		}
	}
	changed = changed || len(kept) < len(plan.Channels) || a.broken
	plan.Channels = kept
	return changed
}
