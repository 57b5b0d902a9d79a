package prove

import (
	"iter"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
)

// maxOpen is how many of one property's goals may fail before the rest are left untried.
const maxOpen = 2

// attempt is one script, and the proofs of its goals.
type attempt struct {
	*explorer
	wanted     []kernel.Property
	outline    *outline.Outline
	root       *node
	summaries  []*outline.Summary
	pairs      *outline.Pairs
	open       []Obligation
	suspicions []kernel.Suspicion
	openGoals  []OpenGoal
}

func (a *attempt) run() {
	a.root = a.explore()
	if a.stopped() {
		a.abandon(a.err.Error())
		return
	}
	a.summaries = a.root.allSummaries()
	a.pairs = a.Pairs(a.summaries)
	a.outline = &outline.Outline{Plan: a.Plan, Main: &a.root.script}
}

// abandon leaves every property open.
func (a *attempt) abandon(why string) {
	a.outline = nil
	for _, property := range a.wanted {
		a.leaveOpen(Obligation{Property: property, What: "a thread faults", Help: "the search for a proof stopped: " + why})
	}
}

func (a *attempt) leaveOpen(o Obligation) {
	if !slices.ContainsFunc(a.open, func(other Obligation) bool {
		return other.What == o.What && slices.Equal(other.Spans, o.Spans) && other.Property == o.Property
	}) {
		o.Limit = a.limitAt(o.Spans)
		a.open = append(a.open, o)
	}
}

func (a *attempt) failures(property kernel.Property) int {
	return len(lists.Filter(a.open, func(o Obligation) bool { return o.Property == property }))
}

// stands reports whether a property is wanted, and none of its goals has failed.
func (a *attempt) stands(property kernel.Property) bool {
	return slices.Contains(a.wanted, property) && a.failures(property) == 0
}

// discharge proves the goals of the wanted properties.
func (a *attempt) discharge() {
	defer func(o *outline.Outline) { o.Close(a.solver.lemmas, len(a.Clauses)) }(a.outline)
	if !a.dischargeHints() {
		return
	}
	a.enclose()
	var stuck *outline.Goal
	if a.outline.ForAgreement, stuck = a.proveAll(a.pairs.Agreements(), arith.Full); stuck != nil {
		a.abandon("it is unclear whether threads agree on a value at " + stuck.About[0].Span.String())
		return
	}
	if a.outline.ForProphecies, stuck = a.proveAll(a.pairs.ProphecyGoals(), arith.Full); stuck != nil {
		a.abandon("it is unclear what the lanes compute together at " + stuck.About[0].Span.String())
		return
	}
	if a.openGoalLimit > 0 {
		// People's proofs number the open goals in this order.
		a.dischargeOwn(func(pendingGoal) bool { return true })
		a.dischargeMeetings()
		a.dischargeRaces()
		a.dischargeReads()
		return
	}
	ofMemory := func(d pendingGoal) bool { return d.property == kernel.Memory }
	a.inTurn(func() { a.dischargeOwn(ofMemory) }, func() { a.dischargeOwn(func(d pendingGoal) bool { return !ofMemory(d) }) },
		a.dischargeMeetings, a.dischargeRaces, a.dischargeReads)
}

func (a *attempt) dischargeOwn(chosen func(pendingGoal) bool) {
	a.root.walk(func(n *node) {
		for _, d := range lists.Filter(n.pending, chosen) {
			a.dischargePending(d)
		}
	})
}

func (a *attempt) dischargeMeetings() {
	switch {
	case !a.stands(kernel.Barrier):
	case slices.ContainsFunc(a.summaries, func(s *outline.Summary) bool {
		return s.Meeting != nil && s.Meeting.Mask != nil && !s.Meeting.Mask.IsConst()
	}):
		a.solver.withEquality(a.dischargeBarriers)
	default:
		a.dischargeBarriers()
	}
}

func (a *attempt) dischargeRaces() {
	if !a.stands(kernel.Race) {
		return
	}
	var stuck *outline.Goal
	if a.outline.ForRace, stuck = a.proveAll(a.pairs.Races(), arith.Full); stuck != nil {
		a.suspect(kernel.Race, *stuck)
		help := "state in a `requires`, or in a loop's `invariant`, why their indices differ"
		if usesAtomics(a.Kernel) {
			help += "; if atomics keep them apart, state their `protocol`"
		}
		a.leaveOpen(Obligation{
			Property: kernel.Race, What: "two threads access the same bytes with nothing to order them", Spans: spansOf(stuck), Help: help, Goal: a.raceText(stuck),
		})
	}
}

func (a *attempt) dischargeReads() {
	if a.stands(kernel.Memory) {
		a.unconditionalFirst(kernel.Memory, a.initialisation)
	}
}

func (a *attempt) dischargePending(d pendingGoal) {
	if !slices.Contains(a.wanted, d.property) || a.failures(d.property) >= maxOpen {
		return
	}
	if why := a.proveOrLeaveOpen(d.goal, arith.Full, d.span); why != nil {
		d.settle(why)
		a.describeOpenGoal(why, "a thread "+d.reason, []kernel.Property{d.property}, d.settle)
		return
	}
	a.suspect(d.property, d.goal)
	a.leaveOpen(Obligation{
		Property: d.property, What: byAThread(d.reason), Spans: []kernel.Span{d.span}, Goal: a.goalText(d.goal),
		Help: "state in a `requires`, or in a loop's `invariant`, what keeps this from happening",
	})
}

// proveAll returns evidence for every goal, or else the first that fails.
func (a *attempt) proveAll(goals iter.Seq[outline.Goal], effort arith.Effort) (whys []*outline.Evidence, stuck *outline.Goal) {
	for goal := range goals {
		why := a.proveOrLeaveOpen(goal, effort, spansOf(&goal)...)
		if why == nil {
			return nil, &goal
		}
		whys = append(whys, why)
	}
	return whys, nil
}

func spansOf(goal *outline.Goal) []kernel.Span {
	var spans []kernel.Span
	for _, summary := range goal.About[:min(2, len(goal.About))] {
		spans = lists.AppendNew(spans, summary.Span)
	}
	return spans
}

func (a *attempt) isShown(goal outline.Goal) bool { return a.solver.prove(goal, arith.Full) != nil }

func (a *attempt) result() *Result {
	result := &Result{Established: lists.Filter(a.wanted, a.stands), Open: a.open, Suspicions: a.suspicions, attempt: a}
	if result.conditional = a.conditionalProof(result.Established); len(result.Established) > 0 {
		result.Outline = a.outline
	}
	for _, block := range a.Kernel.Blocks {
		result.FailedHints = lists.AppendNew(result.FailedHints, lists.Filter(block.Invariants, func(hint kernel.Invariant) bool { return a.failedHints[hint] })...)
	}
	return result
}
