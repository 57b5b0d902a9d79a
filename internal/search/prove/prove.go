// Package prove searches for proof outlines. Start with [Prove].
//
// Nothing here is trusted: a wrong outline only fails its check in Coq.
package prove

import (
	"context"
	"slices"
	"sync"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// strategy turns on what costs proof time and what most kernels do without.
type strategy struct {
	// listsAccesses is for [Accesses].
	listsAccesses bool
	// uniformValues tracks what threads read alike from memory or from a meeting.
	uniformValues bool
	// publishes has each meeting show that threads agree on their loop variables.
	publishes bool
	// patient tries harder to rule out wrap-arounds, and bounds an index axis by axis.
	patient bool
	// thorough unrolls every short loop, tries more invariants, and tries harder to rule out wrap-arounds.
	thorough bool
	// protocols relies on how threads use atomics.
	protocols bool
	// rings relies on counters that go through phases.
	rings bool
	// keepsFills unrolls no loop for the sake of initialising shared memory.
	keepsFills bool
	// channels bounds the indices that loops pick and that threads pass on.
	channels bool
	// prophecies reads the answers of a warp's meetings, and the tickets of counters, from tables.
	prophecies bool
	// extrema follows which of a few floats a maximum or a minimum is.
	extrema bool
	// values keeps what a kernel computes and assumes, long terms of floats included.
	values bool
	// ranks describes loops for their ranks alone: with more bounds, and no closed form that wraps around.
	ranks bool
}

// loopNest has a kernel's loops by their headers. Each must have one entry.
type loopNest struct {
	whole *flow.Loop
	loops map[int]*flow.Loop
}

func (n loopNest) depth() (deepest int) {
	around := map[int]int{}
	for _, l := range n.loops {
		for _, block := range l.Blocks {
			around[block]++
			deepest = max(deepest, around[block])
		}
	}
	return deepest
}

// search holds what all attempts on one kernel share.
type search struct {
	kernel *kernel.Kernel
	loopNest
	needs  needs
	solver *solver
	wanted []kernel.Property
	// protocols are inferred when an attempt first asks for them.
	protocols       func() []*outline.Protocol
	failedProtocols []FailedProtocol
	// forecast is guessed when an attempt first asks for it, and plainest is the attempt that relies on nothing.
	forecast func() forecast
	plainest *attempt
	// phased is inferred likewise, and is nil if the kernel has no rings.
	phased  func() *outline.Phased
	phasing func() *phasing
	// indices are the locals and the media through which an index may come, and bounds are guesses at their limits.
	indices indexFlow
	bounds  []bound
	// picksIndices says that some loop changes an index by no rule.
	picksIndices bool
	// isPatient is set once patience has paid, or is plainly needed.
	isPatient bool
	// openGoalLimit is how many goals without a proof may stay open.
	openGoalLimit int
}

func newSearch(ctx context.Context, k *kernel.Kernel, wanted []kernel.Property) *search {
	s := &search{
		kernel: k, loopNest: loopNest{flow.Whole(k), flow.ByHeader(flow.Loops(k))}, needs: newNeeds(k, false),
		solver: newSolver(ctx, outline.NewChecker(k, outline.Plan{})), wanted: wanted, indices: indexFlowIn(k),
	}
	s.protocols, s.forecast = sync.OnceValue(s.inferProtocols), sync.OnceValue(s.guessProphecies)
	s.phased = sync.OnceValue(s.inferRings)
	s.phasing = sync.OnceValue(func() *phasing { return newPhasing(k, s.loops) })
	return s
}

// Prove establishes as many of the wanted properties as it can before its context ends.
func Prove(ctx context.Context, k *kernel.Kernel, options Options) *Result {
	s := newSearch(ctx, k, options.Wanted)
	if len(s.wanted) == 0 {
		s.wanted = kernel.Properties
	}
	s.solver.note("%v", k)
	s.solver.useLemmas()
	var best *Result
	part := 1.0
	if options.Termination {
		part = attemptsPart
	}
	s.solver.within(part, func() { best = s.bestAttempt(options) })
	if options.Termination && slices.Contains(best.Established, kernel.Barrier) {
		best.Ranking = s.rankLoops(best.attempt)
	}
	for i, o := range best.Open {
		if s.lacksARule(o) {
			best.Open[i].Help = "cuq has no rule to prove a kernel that does this (docs/modern.md)"
		}
	}
	best.FailedProtocols = s.failedProtocols
	return best
}

func (s *search) bestAttempt(options Options) *Result {
	best := s.try(strategy{rings: s.needsRings()})
	s.plainest = best.attempt
	if len(best.Open) > 0 && options.IsRefuted != nil && options.IsRefuted(nil) {
		return best
	}
	if !s.isPatient && slices.ContainsFunc(best.Suspicions, func(failed kernel.Suspicion) bool { return mayWrap(failed.Facts[0]) || hasManyAxes(failed.Facts[0]) }) {
		if result := s.try(strategy{patient: true}); len(result.Established) > len(best.Established) {
			result.Suspicions, best, s.isPatient = best.Suspicions, result, true
		}
	}
	for _, next := range s.withLemmas(s.fallbacks()) {
		next.patient = s.isPatient
		if len(best.Open) == 0 || s.solver.ctx.Err() != nil || slices.ContainsFunc(best.Open, s.lacksARule) || every(best.Open, s.restsOnActiveMask) {
			break
		}
		if s.isPointless(next) {
			continue
		}
		if next.thorough && !next.protocols && len(best.Suspicions) > 0 && options.IsRefuted != nil && options.IsRefuted(best.Suspicions) {
			break
		}
		result := s.try(next)
		suspicions := slices.Concat(best.Suspicions, result.Suspicions)
		if len(result.Established) > len(best.Established) {
			best = result
		}
		best.Suspicions = suspicions
	}
	return best
}

// lacksARule reports whether an obligation is a requirement that a made-up value alone decides. No strategy proves one.
func (s *search) lacksARule(o Obligation) bool {
	return slices.ContainsFunc(instructions[kernel.Require](s.kernel), func(r kernel.Require) bool {
		return r.Otherwise == o.Property && byAThread(r.Reason) == o.What &&
			slices.ContainsFunc(instructions[kernel.Choose](s.kernel), func(c kernel.Choose) bool {
				return c.MadeUp != "" && len(c.Operands) == 0 && r.Condition == term.Not(term.Var(c.Target))
			})
	})
}

// needsRings reports whether the kernel's barriers lie in rings. No other rule says what their cells hold.
func (s *search) needsRings() bool { return holdsBarriers(s.kernel) && s.phased() != nil }

func (s *search) fallbacks() []strategy {
	var all []strategy
	meets, atomics := s.whole.Meets, s.observesAtomics()
	if s.needsRings() {
		return []strategy{{}, {rings: true, uniformValues: meets}}
	}
	if atomics || len(s.kernel.Contract.Protocols) > 0 {
		all = lists.AppendNew(all, strategy{protocols: true}, strategy{protocols: true, uniformValues: meets}, strategy{rings: true})
	}
	all = append(all, strategy{channels: true})
	if meets {
		all = append(all, strategy{uniformValues: true})
	}
	if len(s.publications()) > 0 {
		all = append(all, strategy{uniformValues: true, publishes: true})
	}
	if len(s.indices.media) > 0 {
		all = lists.AppendNew(all, strategy{channels: true, uniformValues: meets}, strategy{channels: true, uniformValues: meets, protocols: atomics})
	}
	all = append(all, strategy{uniformValues: meets, thorough: true})
	if atomics {
		all = append(all, strategy{protocols: true, uniformValues: meets, thorough: true})
	}
	return all
}

// observesAtomics reports whether what an atomic reads decides a branch or an address, or is told to the block.
// Otherwise no protocol can help.
func (s *search) observesAtomics() (observes bool) {
	flow.Live(s.kernel, func(live flow.Set, _ kernel.Site, instruction kernel.Instruction) {
		if isNeeded := stepBack(live, instruction); kernel.IsAtomic(instruction) {
			observes = observes || isNeeded
		} else if maySignal(s.kernel, instruction) {
			live.AddVars(storedOperands(instruction)...)
		}
	})
	return observes
}

// withLemmas adds the strategies that a proof by hand cannot follow. They come first where a kernel plainly needs them.
func (s *search) withLemmas(all []strategy) []strategy {
	if len(s.soughtExtrema()) > 0 {
		all = slices.Insert(all, 0, strategy{extrema: true})
	}
	if s.aggregates() {
		return slices.Insert(all, 0, strategy{prophecies: true})
	}
	return append(all, strategy{prophecies: true})
}

// isPointless reports whether a strategy has nothing to work with.
func (s *search) isPointless(how strategy) bool {
	return how.protocols && len(s.protocols()) == 0 || how.prophecies && len(s.forecast().Prophecies) == 0 ||
		how.rings && s.phased() == nil ||
		how.channels && len(s.indices.media) == 0 && !s.picksIndices
}

func (s *search) explorer(how strategy, plan outline.Plan) *explorer {
	needs := s.needs
	if how.protocols || how.rings || len(plan.Channels) > 0 {
		needs = newNeeds(s.kernel, how.protocols || how.rings, plan.Channels...)
	}
	if len(plan.Sites) > 0 {
		needs = s.needsAtSites(plan)
	}
	plan.Zeroed = slices.Concat(zeroed(s.kernel, needs, plan), plan.Notes(), plan.RingNotes())
	e := &explorer{Checker: outline.NewChecker(s.kernel, plan), loopNest: s.loopNest, needs: needs, solver: s.solver, strategy: how, openGoalLimit: s.openGoalLimit}
	if how.rings {
		e.phasing = s.phasing()
	}
	if how.extrema {
		e.sought, e.candidatesFor = s.soughtExtrema(), map[*term.Term][]*term.Term{}
	}
	if e.indices = s.indices.locals; how.channels {
		e.bounds = s.bounds
	}
	return e
}

func (s *search) try(how strategy) *Result {
	plan := outline.Plan{Frozen: Unwritten(s.kernel), Publishes: iterations(s.kernel)}
	if how.uniformValues {
		plan.Width, plan.Steady = outline.FirstPublished, s.loadsThatMatter(plan.Frozen)
	}
	if how.protocols {
		plan.Protocols = s.protocols()
	}
	if how.rings {
		plan.Phased = s.freshRings()
	}
	if how.publishes {
		for name, values := range s.publications() {
			plan.Publishes[name] = lists.AppendNew(plan.Publishes[name], values...)
			plan.Width = max(plan.Width, outline.FirstPublished+len(plan.Publishes[name]))
		}
	}
	if how.channels {
		plan.Channels = s.guessChannels()
	}
	if how.prophecies {
		s.forecast().addTo(&plan)
		defer func() { s.solver.contract.foresight = outline.Foresight{} }()
	}
	for first := true; ; first = false {
		s.solver.contract.foresight = plan.Foresight
		s.solver.note("attempt: %+v, steady loads %v, published %v\n", how, plan.Steady, plan.Publishes)
		a := &attempt{explorer: s.explorer(how, plan), wanted: s.wanted}
		if a.run(); a.outline == nil {
			return a.result()
		}
		if how == (strategy{}) {
			s.bounds, s.picksIndices = a.likelyBounds(), a.picksIndices
			if s.isPatient = slices.ContainsFunc(a.summaries, needsPatience); s.isPatient {
				how.patient = true
				continue
			}
		}
		for _, c := range plan.Channels {
			s.solver.note("channel %v keeps %v\n", c.Medium, c.Invariants)
		}
		if !a.reviseChannels(&plan, first) && !a.withdraw(&plan) && !a.retract(&plan) {
			a.discharge()
			return a.result()
		}
	}
}
