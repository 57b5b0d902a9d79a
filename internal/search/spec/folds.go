package spec

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/network"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Tally mirrors [tally]: a shared element that a block zeroes, updates and then reads.
type Tally struct {
	Bin              Element
	Opens, Closes    int
	Counting, Before *term.Term
}

// team is the threads that fold a result together: the owner's block, or its warp.
type team struct {
	byWarp bool
	// place is a thread's rank in it, and conditions say which team it is, as a network's scope does.
	place, size *term.Term
	conditions  []*term.Term
	// chunk is how many terms in a row a mark stands for, and reader the thread whose candidate a choice must beat.
	chunk *term.Term
	// bound is where the terms in runs end.
	bound  *term.Term
	reader [6]*term.Term
}

func (s *search) rankOf(thread [6]*term.Term) *term.Term {
	return call(s.pinned(network.Place(s.kernel, false)), thread[:]...)
}

var warpSize = term.Int(kernel.WarpSize)

func (s *search) teamOf(plan Plan) team {
	t := team{size: normal(s.pinned(kernel.BlockSize)), chunk: term.One, reader: plan.Owner}
	for axis := kernel.BlockX; axis <= kernel.BlockZ && !plan.ByLatest; axis++ {
		t.conditions = append(t.conditions, term.Equal(term.Var(axis), plan.Owner[axis-1]))
	}
	hasBarrier := slices.ContainsFunc(instructions(s.kernel), func(in kernel.Instruction) bool {
		meet, meets := in.(kernel.Meet)
		return meets && meet.Mask == nil
	})
	if t.byWarp = !hasBarrier && !term.AtMost(t.size, warpSize).IsTrue(); t.byWarp {
		if t.size = warpSize; !plan.ByLatest {
			t.conditions = append(t.conditions, term.Equal(network.Argument, normal(term.Div(s.rankOf(plan.Owner), warpSize))))
		}
	}
	if t.place = network.Place(s.kernel, t.byWarp); plan.Method == Added {
		t.conditions = append(t.conditions, call(plan.Sharing.Gives, plan.Owner[:]...))
	}
	return t
}

// foldingLoops lists the headers of the loops in which threads meet, and reach no global memory. Only a network follows those.
// It lists none for a block of a fixed size, where they are quicker to unroll than to give an invariant.
func foldingLoops(k *kernel.Kernel) (headers []int) {
	if outline.NewChecker(k, outline.Plan{}).Pin(kernel.BlockSize).IsConst() {
		return nil
	}
	isGlobal := func(s kernel.Statement) bool {
		at, accesses := kernel.AddressOf(s.Instruction)
		if !accesses {
			return false
		}
		allocation, _ := at.Allocation.Small()
		return !isShared(k, allocation)
	}
	for _, l := range flow.Loops(k) {
		if l.Meets && !slices.ContainsFunc(l.Blocks, func(b int) bool { return slices.ContainsFunc(k.Blocks[b].Statements, isGlobal) }) {
			headers = append(headers, l.Header)
		}
	}
	return headers
}

// folds lists the plans in which a team folds the result.
func (s *search) folds(plan Plan, p *prepared) []Plan {
	plan.team = s.teamOf(plan)
	switch {
	case s.kernel.Contract.EarlyExit || plan.Method == Added && !plan.Sharing.isByTeam:
		return nil
	case plan.Method == Moved || plan.Method == Stored && isChoice(p, plan.Result):
		return s.choices(plan, p)
	case len(p.tables) != 1 || p.tables[0].summand == nil:
		return nil
	}
	terms, ok := s.termsOf(plan, p)
	if !ok {
		return nil
	}
	if tallied, ok := s.tally(plan, p, terms); ok {
		return []Plan{tallied}
	}
	request := s.request(plan, terms.ty)
	request.Before, request.Sources = network.Argument, []int{terms.read.Allocation}
	request.Spans = func(loads []kernel.Load, gathered bool) []network.Span { return s.spans(&plan, terms, loads, gathered) }
	if plan.Network = network.Find(s.ctx, s.kernel, request); plan.Network == nil {
		return nil
	}
	plan.Network.Before = terms.before(plan.team)
	s.bound(&plan, p, terms)
	return []Plan{plan}
}

func (s *search) request(plan Plan, ty term.Type) network.Request {
	return network.Request{Type: ty, Result: plan.Result.Allocation, ByWarp: plan.team.byWarp, Scope: term.All(plan.team.conditions...)}
}

// sumTerms is a sum's table, with one element that each of its terms reads. That offset is over lawVar.
type sumTerms struct {
	table
	read Element
}

func (s *search) termsOf(plan Plan, p *prepared) (_ sumTerms, ok bool) {
	summand := p.tables[0].summand
	if plan.Method == Added {
		summand = plan.Sharing.Value
	}
	for _, e := range s.readsIn(summand, plan.Result) {
		if len(e.Offset.Vars()) > 0 && !slices.ContainsFunc(s.readsIn(e.Offset, plan.Result), func(inner Element) bool { return len(inner.Offset.Vars()) > 0 }) {
			return sumTerms{p.tables[0], e}, true
		}
	}
	return sumTerms{}, false
}

func (t sumTerms) before(in team) *term.Term {
	if in.chunk == term.One {
		return t.mark(network.Argument)
	}
	return t.mark(term.Mul(in.chunk, network.Argument))
}

// number is that of the term which a load reads, counting from the sum's first.
func (t sumTerms) number(offset *term.Term) *term.Term {
	return normal(term.Div(normal(term.Sub(offset, call(t.read.Offset, term.Zero))), slope(t.read.Offset, lawVar)))
}

// loadsOf lists the loads of a sum's terms, each once.
func (s *search) loadsOf(t sumTerms) (all []prove.Access) {
	s.survey()
	for _, a := range s.reads {
		if a.Allocation == t.read.Allocation && !slices.ContainsFunc(all, func(other prove.Access) bool { return other.Offset == a.Offset }) {
			all = append(all, a)
		}
	}
	return all
}

// spans says which terms a thread feeds in, and lays the plan's table out to suit.
func (s *search) spans(plan *Plan, t sumTerms, loads []kernel.Load, gathered bool) (all []network.Span) {
	in := &plan.team
	if gathered {
		s.layOutByRank(plan, t)
		return []network.Span{{From: in.place, To: term.Add(in.place, term.One)}}
	}
	plan.Layout = InRuns
	for i, load := range loads {
		// Every team is taken to be like the first, whose terms are those of the first element.
		first := bindings{term.Var(kernel.BlockX): term.Zero, term.Var(kernel.BlockY): term.Zero, term.Var(kernel.BlockZ): term.Zero}
		for input := plan.Free.Input; input < plan.Free.Input+len(plan.binders); input++ {
			first[term.Input(input)] = term.Zero
		}
		number := normal(s.pinned(t.number(load.Address.Offset)).Replace(first).Rewrite(func(sub *term.Term) *term.Term {
			if (sub.Is(term.OpDiv) || sub.Is(term.OpMod)) && normal(sub.Args[0]) == term.Zero {
				return term.Zero
			}
			return sub
		}))
		if in.byWarp {
			number = normal(number.Replace(bindings{normal(term.Div(term.Var(kernel.ThreadX), warpSize)): term.Zero}))
			number = number.Replace(bindings{normal(in.place): in.place, in.place: in.place, term.Var(kernel.ThreadX): in.place})
		}
		if plan.Method == Added {
			number = normal(term.Add(in.place, term.Mul(term.Int(i), in.size)))
		}
		all = lists.AppendNew(all, network.Span{From: number, To: term.Add(number, term.One)})
	}
	return all
}

// layOutByRank gives each thread the terms between its rank's mark and the next: one run of them, or else a lane.
func (s *search) layOutByRank(plan *Plan, t sumTerms) {
	loads := s.loadsOf(t)
	plan.Layout, plan.Measure = InLanes, plan.team.size
	if plan.Method == Added {
		if plan.Sharing.Steps == plan.team.size {
			plan.Layout = InRuns
		}
		return
	}
	if len(loads) == 0 {
		return
	}
	number := normal(s.pinned(t.number(loads[0].Offset)))
	if plan.team.byWarp {
		// The number of the warp is the same throughout it, and the lane stands in for the thread.
		lane := term.Input(-1)
		number = number.Rewrite(func(sub *term.Term) *term.Term {
			if sub.Args[1] == warpSize && (sub.Is(term.OpDiv) || sub.Is(term.OpMod)) && slices.Contains(sub.Vars(), kernel.ThreadX) {
				return map[bool]*term.Term{true: lane, false: term.Zero}[sub.Is(term.OpMod)]
			}
			return sub
		}).Replace(bindings{lane: term.Var(kernel.ThreadX)})
	}
	if chunk := slope(number, term.Var(kernel.ThreadX)); isPositional(chunk) && (chunk != term.One || len(loads) == 1 && len(loads[0].Loops) == 0) {
		plan.Layout, plan.team.chunk = InRuns, chunk
	}
}

// bound says where the terms in runs end: where the sum does, if the team has only that one, or else where its loads do.
func (s *search) bound(plan *Plan, p *prepared, t sumTerms) {
	if plan.Layout != InRuns {
		return
	}
	bound := t.count()
	if plan.Network != nil && plan.Method == Stored && plan.isScan() {
		bound = farthestMark
		for _, load := range s.loadsOf(t) {
			for _, guard := range load.Guards {
				if !guard.Is(term.OpLess) {
					continue
				}
				if limit := normal(term.Add(term.Sub(guard.Args[1], guard.Args[0]), t.number(load.Offset))); len(limit.Vars()) == 0 {
					bound = limit
				}
			}
		}
	}
	// The measure is over the postcondition's own variables.
	binders := bindings{}
	for i, chosen := range p.chosen {
		binders[chosen] = term.Var(plan.binders[i].Var)
	}
	if plan.Measure, plan.team.bound = bound, bound; plan.Method == Stored {
		plan.Measure = bound.Replace(binders)
	}
}

// isScan reports whether the threads of a team end with different parts of the sum.
func (plan *Plan) isScan() bool {
	for _, note := range plan.Network.Notes {
		if slices.ContainsFunc(note.Shows, func(show network.Show) bool { return len(show.Span.To.Vars()) > 0 }) {
			return true
		}
	}
	return false
}

// tally is the plan in which the result is read from a shared element that the block has updated.
func (s *search) tally(plan Plan, p *prepared, t sumTerms) (_ Plan, ok bool) {
	bins := slices.DeleteFunc(contended(s.kernel), func(a int) bool { return !isShared(s.kernel, a) })
	if len(bins) == 0 {
		return plan, false
	}
	s.survey()
	y := &Tally{Counting: term.All(plan.team.conditions...), Opens: -1}
	for _, from := range reaching(slices.Concat(s.accesses, s.updates), plan.Result, p) {
		for _, load := range s.accesses {
			if y.Bin.Offset == nil && load.Value == nil && slices.Contains(bins, load.Allocation) && load.Round == from.Round && load.Size == t.ty.Size() {
				y.Bin = Element{load.Allocation, t.ty, normal(from.At(load.Offset))}
			}
		}
	}
	for _, update := range s.updates {
		if round, fixed := update.Round.Small(); fixed && update.Allocation == y.Bin.Allocation {
			if y.Closes = max(y.Closes, round+1); y.Opens < 0 || round < y.Opens {
				y.Opens = round
			}
		}
	}
	s.layOutByRank(&plan, t)
	s.bound(&plan, p, t)
	y.Before, plan.Tally = t.before(plan.team), y
	return plan, y.Opens >= 0 && len(y.Bin.Offset.Vars()) == 0
}

// choices lists the plans in which a team picks the best of its threads' candidates.
func (s *search) choices(plan Plan, p *prepared) []Plan {
	result, o := plan.Result, &ghostProgram{plan: &plan, claim: p.claim}
	plan.team.reader = owners(s.readers(result, p))[0]
	request := s.request(plan, result.Type)
	for _, from := range s.readers(result, p) {
		request.Sources = lists.AppendNew(request.Sources, from.Allocation)
	}
	for _, rises := range []bool{true, false} {
		request.Operation = network.Operation{Rises: rises, Common: term.One, Reader: s.rankOf(plan.team.reader), Limit: result.final(), Claim: p.claim}
		switch worst := term.Const(result.Type.Min()); {
		case plan.Method == Moved && rises != (plan.Trend == Rises):
			continue
		case plan.ByLatest:
			request.Common, request.Reader = o.ifEndsAs(network.Argument), term.Int(-1)
		case plan.Method == Moved:
			request.Claim = term.Implies(plan.Trend.towards(result.initial(), result.final()), p.claim)
		case len(p.tables) > 0:
			// A thread without a candidate may feed in the worst value. If that wins, so does the first candidate.
			if !rises {
				worst = term.Sub(term.Const(result.Type.Limit()), term.One)
			}
			request.Common = term.Or(term.Equal(network.Argument, worst), settles(p, result, network.Argument))
			request.Claim = term.Implies(term.Equal(result.final(), worst), p.claim)
		}
		if plan.Network = network.Find(s.ctx, s.kernel, request); plan.Network != nil {
			if plan.Method == Moved {
				plan.Owner[0] = normal(term.Mul(plan.team.size, term.Div(plan.Owner[0], plan.team.size)))
				if !plan.team.byWarp {
					plan.Owner[0] = term.Zero
				}
			}
			return []Plan{plan}
		}
	}
	return nil
}
