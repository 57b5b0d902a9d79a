package prove

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// What lanes compute from the answer of a vote gets lemmas where it is computed. Goals about two lanes then
// need to know of bits only that equal operands give equal results.

// describeVotes follows an assignment.
func (e *explorer) describeVotes(p *path, slot outline.Slot) {
	if e.probing || !e.solver.hasLemmas {
		return
	}
	for _, atom := range arith.Atoms(p.Store[slot]) {
		switch {
		case atom.Is(term.OpCountOnes) && len(e.Prophecies) > 0:
			e.describeRank(p, atom)
			e.receiveTicketsLate(p)
		case atom.Is(term.OpBitLength) && (len(e.Prophecies) > 0 || e.shufflesUnderComputedMask()):
			e.describeLeader(p, slot, atom)
		}
	}
}

func (e *explorer) shufflesUnderComputedMask() bool {
	return slices.ContainsFunc(instructions[kernel.Meet](e.Kernel), func(meet kernel.Meet) bool {
		return meet.Kind == kernel.Shuffle && meet.Mask != nil && !meet.Mask.IsConst()
	})
}

func isLane(t *term.Term) *term.Term { return term.Within(term.Zero, t, term.Int(kernel.WarpSize)) }

func rankOf(word, lane *term.Term) *term.Term {
	return term.CountOnes(term.BitAnd(word, firstLanes(lane)))
}

// describeFirstRank shows a claim that a lane has rank zero, if that is the lowest lane of the word.
func (e *explorer) describeFirstRank(p *path, claim *term.Term) {
	rank := claim.Args[0]
	if !claim.Is(term.OpEqual) || claim.Args[1] != term.Zero || !rank.Is(term.OpCountOnes) || !rank.Args[0].Is(term.OpBitAnd) {
		return
	}
	word, below := rank.Args[0].Args[0], rank.Args[0].Args[1]
	if !below.Is(term.OpSub) || !below.Args[0].Is(term.OpPow2) {
		return
	}
	lowest, _ := outline.EndsOf(word)
	some, named := term.Within(term.One, word, term.Const(term.U32.Count())), term.And(isLane(lowest), term.Bit(word, lowest))
	same, first := term.Equal(below.Args[0].Args[0], lowest), term.Equal(rankOf(word, lowest), term.Zero)
	clear := term.Equal(term.Mod(word, term.Pow2(lowest)), term.Zero)
	e.solver.withEquality(func() {
		if p.knows(named) && e.haveFrom(p, same, []*term.Term{named}) && e.haveFrom(p, clear, []*term.Term{some}, e.solver.fromLibrary(outline.EndBits(), word)) &&
			e.haveFrom(p, first, []*term.Term{named, clear}) && e.haveFrom(p, claim, []*term.Term{same, first}) {
			p.retire(same, clear, first)
		}
	})
}

// describeRank is for a count of the bits of a word below a lane. If that lane's bit is set, the count is less than
// the whole word's, and than the peer's where that is a higher lane.
func (e *explorer) describeRank(p *path, rank *term.Term) {
	low := rank.Args[0]
	if !low.Is(term.OpBitAnd) && !low.Is(term.OpMod) {
		return
	}
	word, below := low.Args[0], low.Args[1]
	if !word.Is(term.OpInitial) {
		word, below = below, word
	}
	powers := lists.Filter(arith.Atoms(below), func(t *term.Term) bool { return t.Is(term.OpPow2) })
	if !word.Is(term.OpInitial) || len(powers) != 1 {
		return
	}
	lane, peer := powers[0].Args[0], term.Var(outline.Peer)
	if own := normal(term.Sub(lane, term.One)); normal(e.flattened(own)) == normal(e.flattened(e.Pin(kernel.Lane))) {
		e.describeInclusiveRank(p, rank, word, powers[0], own)
		return
	}
	voted, ofPeer := term.Bit(word, lane), rank.Replace(map[*term.Term]*term.Term{powers[0]: term.Pow2(peer)})
	if ranges := []*term.Term{isLane(lane), isLane(peer)}; e.have(p, isLane(lane), arith.Normal) {
		e.haveFrom(p, term.Implies(voted, term.Less(rank, term.CountOnes(word))), ranges)
		e.haveFrom(p, term.Implies(term.And(voted, term.Less(lane, peer)), term.Less(rank, ofPeer)), ranges)
	}
}

// describeInclusiveRank is for a count that takes in the lane's own bit, by a power of two.
func (e *explorer) describeInclusiveRank(p *path, rank, word, power, lane *term.Term) {
	peer := term.Var(outline.Peer)
	ofPeer := rank.Replace(map[*term.Term]*term.Term{power: term.Pow2(term.Add(peer, term.One))})
	if !e.have(p, isLane(lane), arith.Normal) {
		return
	}
	ranges := []*term.Term{isLane(lane), isLane(peer)}
	steps := []*term.Term{
		term.Implies(term.Bit(word, lane), term.Less(rankOf(word, lane), rank)),
		term.Implies(term.Bit(word, peer), term.Less(rankOf(word, peer), ofPeer)),
		term.Implies(term.Less(lane, peer), term.AtMost(rank, rankOf(word, peer))),
	}
	if e.haveFrom(p, term.AtMost(rank, term.CountOnes(word)), ranges) && every(steps, func(step *term.Term) bool { return e.haveFrom(p, step, ranges) }) &&
		e.haveFrom(p, term.Implies(term.Bit(word, lane), term.Less(term.Zero, rank)), steps) &&
		e.haveFrom(p, term.Implies(term.And(term.Bit(word, peer), term.Less(lane, peer)), term.Less(rank, ofPeer)), steps) {
		p.retire(steps...)
		if voted := term.Bit(word, lane); e.have(p, voted, arith.Normal) {
			e.have(p, term.Less(term.Zero, rank), arith.Normal)
		}
	}
}

// describeLeader is for the position of the lowest or the highest bit of a word, which is a lane that the word names.
func (e *explorer) describeLeader(p *path, slot outline.Slot, length *term.Term) {
	word, leader := length.Args[0], term.Sub(length, term.One)
	if word.Is(term.OpBitXor) {
		word = word.Args[0]
	}
	some, named := term.Within(term.One, word, term.Const(term.U32.Count())), term.And(isLane(leader), term.Bit(word, leader))
	if lowest, highest := outline.EndsOf(word); leader != lowest && leader != highest || p.knows(named) || !e.have(p, some, arith.Normal) {
		return
	}
	instance := e.solver.fromLibrary(outline.EndBits(), word)
	e.solver.withEquality(func() {
		if e.haveFrom(p, named, []*term.Term{some}, instance) {
			p.Facts[len(p.Facts)-1].Origin = outline.Given
			e.rewrite(p, slot, leader)
		}
	})
}

// fromLibrary is an instance of a lemma that needs no evidence.
func (s *solver) fromLibrary(lemma *outline.Derived, values ...*term.Term) outline.Hypothesis {
	i := slices.IndexFunc(s.lemmas, func(l *outline.Derived) bool { return l.Body == lemma.Body })
	if i < 0 {
		i = len(s.lemmas)
		s.addLemma(lemma)
	}
	return s.contract.checker.InstanceOf(lemma.Clause, len(s.contract.checker.Clauses)+i, values)
}

// carriedMasks lists the locals that a loop narrows, by a ballot among the lanes that they name.
func carriedMasks(k *kernel.Kernel, loops loopNest) (all []int) {
	for _, l := range loops.loops {
		for _, block := range l.Blocks {
			for _, s := range k.Blocks[block].Statements {
				if meet, ok := s.Instruction.(kernel.Meet); ok && meet.Kind == kernel.Ballot && meet.Mask == term.Var(meet.Target) {
					all = lists.AppendNew(all, meet.Target)
				}
			}
		}
	}
	slices.Sort(all)
	return all
}

// aboutCarriedMasks guesses that such a mask names the lanes that go on, and is what a peer in it heard last.
func (e *explorer) aboutCarriedMasks(g *probe) (claims []*term.Term) {
	if !e.strategy.prophecies {
		return nil
	}
	head, peer := g.atHead().Store, term.Var(outline.Peer)
	for _, local := range carriedMasks(e.Kernel, e.loopNest) {
		mask, answer, name := head.Local(local), head[outline.LastAnswer], head[outline.LastName]
		if mask == nil || answer == nil || name == nil {
			continue
		}
		claims = append(claims, term.Implies(term.Bit(mask, peer), term.Equal(answer, mask)), term.Implies(term.Bit(answer, peer), term.Bit(mask, peer)))
		for _, guard := range g.guards() {
			claims = append(claims, term.Implies(term.Bit(mask, e.Pin(kernel.Lane)), guard))
		}
		for _, meet := range instructions[kernel.Meet](e.Kernel) {
			claims = lists.AppendNew(claims, term.Not(term.Equal(name, term.Int(meet.Name))))
		}
	}
	return claims
}

// restsOnActiveMask reports whether an obligation is that lanes meet, in a kernel that lets `activemask` say who does.
// That may name any lane, so no strategy proves it.
func (s *search) restsOnActiveMask(o Obligation) bool {
	masks := flow.Set{}
	for _, meet := range instructions[kernel.Meet](s.kernel) {
		masks.AddVars(meet.Mask)
	}
	addSources(s.kernel, masks)
	return o.Property == kernel.Barrier && slices.ContainsFunc(instructions[kernel.Choose](s.kernel), func(c kernel.Choose) bool {
		return strings.Contains(c.MadeUp, "`activemask`") && masks[c.Target]
	})
}

// addSources adds the locals from which assignments compute some.
func addSources(k *kernel.Kernel, locals flow.Set) {
	for known := -1; known != len(locals); {
		known = len(locals)
		for _, assign := range instructions[kernel.Assign](k) {
			if locals[assign.Target] {
				locals.AddVars(assign.Value)
			}
		}
	}
}
