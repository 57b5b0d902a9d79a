package spec

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/network"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// One ghost program shows what each thread of a team feeds into a fold. This file guides its proof.

func (plan *Plan) isFolded() bool { return plan.Network != nil || plan.Tally != nil }

func (in team) has() *term.Term {
	return network.At(term.All(in.conditions...), term.Div(network.Rank, warpSize))
}

// feeder mirrors [feeding_in], with [no_duty] or [tally_duty].
func (s *search) feeder(plan *Plan) *ghostProgram {
	own := &Plan{ReadOnly: plan.ReadOnly, Method: Added, Result: Element{0, term.U8, term.Zero}, Owner: plan.team.reader, Network: plan.Network, Tally: plan.Tally}
	o := &ghostProgram{kernel: s.kernel, plan: own, feeds: true, claim: term.One}
	if y := plan.Tally; y != nil {
		between := network.Operation{Before: y.Before}.Between(network.Span{From: network.Rank, To: term.Add(network.Rank, term.One)})
		own.Result, o.claim = y.Bin, term.Implies(y.Counting, term.Equal(o.the(given), term.Wrap(y.Bin.Type, between)))
	}
	return o
}

// gathering is the guidance of a feeder while it is put together.
type gathering struct {
	*search
	prove.Guidance
	plan   *Plan
	feeder *ghostProgram
	built  *kernel.Kernel
}

func (g *gathering) step(block int, claims ...*term.Term) {
	for _, claim := range claims {
		site := kernel.Site{Block: block}
		g.Steps[site] = append(g.Steps[site], term.Implies(g.plan.team.has(), claim))
	}
}

func (g *gathering) hint(l *flow.Loop, claims ...*term.Term) {
	header := &g.built.Blocks[l.Header]
	for _, claim := range claims {
		if claim = term.Implies(g.plan.team.has(), claim); !claim.IsConst() {
			header.Invariants = append(slices.Clip(header.Invariants), kernel.Invariant{Condition: claim})
		}
	}
}

// guideFeeder sets the team apart, and says what its threads have gathered by the start of each iteration.
// If that is not enough, a second attempt unrolls the loops.
func (s *search) guideFeeder(built *kernel.Kernel, o *ghostProgram, plan *Plan, p *prepared, unrolls bool) prove.Guidance {
	g := &gathering{search: s, plan: plan, feeder: o, built: built, Guidance: prove.Guidance{Sure: !unrolls, Steps: steps{}}}
	g.Cases = []*term.Term{plan.team.has()}
	if plan.team.place != network.Rank && plan.team.place.Args[0] != network.Rank {
		g.step(0, term.Equal(term.Var(kernel.ThreadY), term.Zero), term.Equal(term.Var(kernel.ThreadZ), term.Zero))
	}
	for _, condition := range plan.team.conditions {
		g.step(0, network.At(condition, term.Div(network.Rank, warpSize)))
	}
	if thread := term.Var(kernel.ThreadX); plan.team.byWarp && !plan.ByLatest {
		// What the first thread of the warp works out about its place, the others do too.
		for _, from := range s.sources(plan.Result, p) {
			g.step(0, from.Equations...)
		}
		g.step(0, term.Equal(thread, term.Add(plan.Owner[0], plan.team.place)), term.Equal(term.Div(thread, warpSize), normal(term.Div(plan.Owner[0], warpSize))))
	}
	if plan.Tally == nil && plan.Network.Before == nil {
		g.candidates(p)
	} else if terms, ok := s.termsOf(*plan, p); ok {
		g.partialSums(terms)
	}
	return g.Guidance
}

// loadsIn counts the loads of an allocation in a loop.
func (s *search) loadsIn(l *flow.Loop, allocation int) (count int) {
	for _, block := range l.Blocks {
		for _, statement := range s.kernel.Blocks[block].Statements {
			if in, ok := statement.Instruction.(kernel.Load); ok && in.Address.Allocation == term.Int(allocation) {
				count++
			}
		}
	}
	return count
}

func (g *gathering) partialSums(t sumTerms) {
	in, looped := g.plan.team, false
	for _, l := range g.loops {
		loads, totals := g.loadsIn(l, t.read.Allocation), g.accumulators(l, t.ty)
		if g.plan.Tally != nil {
			totals = []int{g.feeder.local(given)}
		}
		if loads == 0 || l.Meets || len(totals) == 0 {
			continue
		}
		looped, g.Results = true, append(g.Results, totals...)
		done := term.Mul(term.Int(loads), prove.Trips(l.Header))
		for _, total := range totals {
			g.hint(l, g.gathered(t, term.Var(total), done)...)
		}
		for _, block := range l.Blocks[1:] {
			for i := range loads {
				g.step(block, g.aboutTerm(t, term.Add(done, term.Int(i)))...)
			}
		}
		for _, exit := range g.exits(l) {
			g.step(exit, g.aboutEnd(t, done)...)
		}
	}
	if g.plan.Network != nil && g.plan.Layout == InRuns && in.chunk == term.One {
		g.aboutSpans(t)
	}
	if g.plan.Layout == InLanes {
		g.step(0, term.Equal(t.part(in.place), term.Zero))
	}
	for i := range len(g.loadsOf(t)) {
		if !looped && (g.plan.Layout == InLanes || in.chunk != term.One) {
			g.step(0, g.aboutTerm(t, term.Int(i))...)
		}
	}
}

// mostCases bounds the spans of one feed that split the team.
const mostCases = 8

// aboutSpans groups the threads by how many of their terms there are, where a feed has several, and says what each is.
func (g *gathering) aboutSpans(t sumTerms) {
	for _, site := range g.plan.Network.Sites() {
		feed := g.plan.Network.Notes[site].Feed
		if feed == nil || len(feed.Spans) == 1 || len(feed.Spans) > mostCases {
			continue
		}
		for _, span := range feed.Spans {
			if !isPositional(span.From) {
				continue
			}
			exists, between := term.Less(span.From, g.plan.team.bound), term.Wrap(t.ty, g.plan.Network.Between(span))
			g.Cases = append(g.Cases, exists)
			g.step(0, exists, term.Not(exists), term.Implies(exists, term.Equal(between, term.Wrap(t.ty, call(t.summand, span.From)))),
				term.Implies(term.Not(exists), term.Equal(between, term.Zero)))
		}
	}
}

// next is the number of a thread's term, once it has gathered so many.
func (g *gathering) next(done *term.Term) *term.Term {
	if in := g.plan.team; g.plan.Layout == InRuns {
		return normal(term.Add(term.Mul(in.chunk, in.place), done))
	}
	return normal(term.Add(g.plan.team.place, term.Mul(g.plan.team.size, done)))
}

// gathered says what a total is after so many of a thread's terms.
func (g *gathering) gathered(t sumTerms, total, done *term.Term) []*term.Term {
	next := g.next(done)
	if g.plan.Layout == InRuns {
		return []*term.Term{term.Equal(total, term.Wrap(t.ty, term.Sub(t.mark(next), t.mark(g.next(term.Zero))))), term.AtMost(done, g.plan.team.chunk)}
	}
	return []*term.Term{
		term.Implies(term.Less(next, t.count()), term.Equal(total, t.part(next))),
		term.Implies(term.AtMost(t.count(), next), term.Equal(total, t.lane(g.plan.team.place))),
	}
}

// aboutTerm unfolds a thread's partial sums by one term.
func (g *gathering) aboutTerm(t sumTerms, done *term.Term) []*term.Term {
	in, next, after := g.plan.team, g.next(done), g.next(term.Add(done, term.One))
	going, summand := term.Less(next, t.count()), g.atNext(t.summand, done)
	if g.plan.Layout == InRuns {
		before, first := term.Wrap(t.ty, term.Sub(t.mark(next), t.mark(g.next(term.Zero)))), term.Wrap(t.ty, term.Sub(t.mark(after), t.mark(g.next(term.Zero))))
		return []*term.Term{term.Implies(going, term.Equal(first, term.Wrap(t.ty, term.Add(before, summand))))}
	}
	all := []*term.Term{going, term.Equal(term.Div(next, in.size), done), term.Equal(term.Mod(next, in.size), in.place), term.Equal(term.Mod(after, in.size), in.place)}
	if g.plan.Method == Added && in.byWarp {
		all = append(all, g.aboutProducts(t, done)...)
	}
	return append(all,
		term.Implies(going, term.Equal(t.part(after), term.Wrap(t.ty, term.Add(t.part(next), summand)))),
		term.Implies(term.And(going, term.AtMost(t.count(), after)), term.Equal(t.part(after), t.lane(in.place))))
}

// aboutProducts equates a term in the giver's digits, as the law has it, with the thread's own, from the reads outwards.
// Arithmetic does not find by itself that products of equal reads are equal.
func (g *gathering) aboutProducts(t sumTerms, done *term.Term) (all []*term.Term) {
	reads := func(sub *term.Term) bool { return len(g.readsIn(sub, g.plan.Result)) > 0 }
	var parts, products []*term.Term
	t.summand.Rewrite(func(sub *term.Term) *term.Term {
		if sub.Is(term.OpInitial) {
			parts = lists.AppendNew(parts, sub.Args[0], sub)
		} else if sub.Is(term.OpMul) && reads(sub.Args[0]) && reads(sub.Args[1]) {
			products = append(products, sub)
		}
		return sub
	})
	if len(products) == 0 {
		return nil
	}
	for _, part := range slices.Concat(parts, products, []*term.Term{t.summand}) {
		equation := term.Equal(call(part, g.next(done)), g.atNext(part, done))
		all, g.Verbatim = append(all, equation), append(g.Verbatim, term.Implies(g.plan.team.has(), equation))
	}
	return all
}

// atNext is part of a summand, at a thread's next term. A giver's step is a number whose digits are the thread's place and its own step.
func (g *gathering) atNext(part, done *term.Term) *term.Term {
	const mark = -1 << 20
	plain := part.Rewrite(func(sub *term.Term) *term.Term {
		switch isDigit := g.plan.Layout == InLanes && sub.Args[1] == g.plan.team.size && normal(sub.Args[0]) == lawVar; {
		case isDigit && sub.Is(term.OpDiv):
			return term.Input(mark)
		case isDigit && sub.Is(term.OpMod):
			return term.Input(mark + 1)
		default:
			return sub
		}
	})
	place := g.plan.team.place
	if g.plan.team.byWarp {
		place = term.Sub(term.Var(kernel.ThreadX), g.plan.Owner[0])
	}
	return plain.Replace(bindings{lawVar: g.next(done), term.Input(mark): done, term.Input(mark + 1): place})
}

// aboutEnd says that a lane's steps after the end of a loop, of which there is at most one, add nothing.
func (g *gathering) aboutEnd(t sumTerms, done *term.Term) []*term.Term {
	if g.plan.Layout != InLanes || g.plan.Method != Added {
		return nil
	}
	next, after := g.next(done), g.next(term.Add(done, term.One))
	going := term.Less(next, t.count())
	return slices.Concat([]*term.Term{term.AtMost(t.count(), after)}, g.aboutTerm(t, done)[1:],
		[]*term.Term{term.Implies(going, term.Equal(t.part(after), t.part(next))), term.Implies(going, term.Equal(t.part(next), t.lane(g.plan.team.place)))})
}

func (s *search) exits(l *flow.Loop) (all []int) {
	for _, block := range l.Blocks {
		all = lists.AppendNew(all, lists.Filter(s.kernel.Blocks[block].Terminator.Successors(), func(next int) bool { return !l.Contains[next] })...)
	}
	return all
}

// candidates guesses that a thread's best value so far is one to feed in, for the reader once it has read its element.
func (g *gathering) candidates(p *prepared) {
	n, readers, isReader := g.plan.Network, g.readers(g.plan.Result, p), g.feeder.isOwner()
	if !g.plan.ByLatest {
		g.Cases = append(g.Cases, isReader)
		g.step(0, g.feeder.aboutOwner(readers)...)
		g.step(0, term.Implies(term.Equal(network.Rank, n.Reader), isReader))
		g.splitAt(&g.Guidance, g.feeder, readers)
	}
	for _, l := range g.loops {
		if l.Meets {
			continue
		}
		for _, local := range g.accumulators(l, n.Type) {
			best := term.Var(local)
			g.Results = append(g.Results, local)
			g.hint(l, network.At(n.Common, best))
			for _, from := range readers {
				if depth := slices.Index(from.Loops, l.Header); depth >= 0 && !g.plan.ByLatest {
					passed := term.Or(from.passed(depth, itself), term.Less(from.At(prove.Trips(l.Header)), term.Zero))
					g.hint(l, term.Implies(term.And(isReader, passed), n.Bounded(best)))
				}
			}
		}
	}
}
