// Package spec searches for proofs of postconditions. Start with [Prove].
//
// It guesses which thread writes an element, and what shared memory holds at each barrier. From a
// guess it builds ghost programs, which are kernels that assert it, and package prove rules out their panics.
//
// Package network follows what the threads of a block fold together.
//
// Nothing here is trusted: a wrong plan only fails its check in theories/Spec/Plan.v.
package spec

import (
	"context"
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/network"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Plan mirrors [plan]: the proof of one postcondition.
type Plan struct {
	Free       Frontier
	ReadOnly   []int
	Invariants []BarrierInvariant
	// Exclusive says that the owner alone writes the result.
	Exclusive bool
	// Layout and Measure are for the sum's table. With a Network or a Tally, a team folds what Feeding shows it to have.
	Layout  Layout
	Measure *term.Term
	Network *network.Network
	Tally   *Tally
	Feeding *outline.Outline
	// Result is the element that the postcondition is about, and Owner the thread that answers for it.
	Result Element
	Owner  [6]*term.Term
	Method Method
	// Trend and ByLatest are for [Moved], and Sharing for [Added].
	Trend    Trend
	ByLatest bool
	Sharing  Sharing
	// Proofs are for the return, and then for each barrier invariant.
	Proofs []*outline.Outline

	team    team
	binders []kernel.Binder
}

// Method mirrors [method]: how the result gets its value.
type Method uint8

// Plain stores write the result; atomic updates move it one way; atomic updates add to it.
const (
	Stored Method = iota
	Moved
	Added
)

// Frontier is the first input and the first allocation that a kernel does not use.
type Frontier struct{ Input, Allocation int }

// Element is a value in memory.
type Element struct {
	Allocation int
	Type       term.Type
	Offset     *term.Term
}

func (e Element) mayBeAt(at kernel.Address) bool {
	return at.Allocation == term.Int(e.Allocation) && (at.Offset == e.Offset || !at.Offset.IsConst() || !e.Offset.IsConst())
}

func (e Element) initial() *term.Term { return term.Initial(e.Allocation, e.Type, e.Offset) }

func (e Element) final() *term.Term { return term.Initial(-e.Allocation, e.Type, e.Offset) }

// BarrierInvariant mirrors [barrier_invariant]: what a buffer's elements hold after each barrier.
type BarrierInvariant struct {
	Buffer      int
	Type        term.Type
	Says, Since *term.Term
	Writer      [3]*term.Term

	// sources are the stores that it is about.
	sources []source
}

// Open says why a postcondition has no proof.
type Open struct {
	Postcondition kernel.Postcondition
	Reason        string
	// Spans are the places in the kernel that the reason is about.
	Spans []kernel.Span
}

// Prove returns a plan for each of the kernel's postconditions, or else the first that has none.
func Prove(ctx context.Context, k *kernel.Kernel) ([]*Plan, *Open) {
	if reason, span := obstacle(k); reason != "" {
		return nil, &Open{k.Contract.Ensures[0], reason, []kernel.Span{span}}
	}
	kept, unrolled := prove.Accesses(ctx, k, true, foldingLoops(k)...), prove.Accesses(ctx, k, false, foldingLoops(k)...)
	plans, open := proveFrom(ctx, k, kept)
	if open != nil && len(unrolled) != len(kept) && ctx.Err() == nil {
		return proveFrom(ctx, k, unrolled)
	}
	return plans, open
}

func proveFrom(ctx context.Context, k *kernel.Kernel, accesses []prove.Access) ([]*Plan, *Open) {
	s := &search{ctx: ctx, kernel: k, accesses: accesses, loops: flow.Loops(k)}
	var plans []*Plan
	for _, post := range k.Contract.Ensures {
		plan, open := s.prove(ctx, post)
		if open != nil {
			open.Postcondition = post
			return nil, open
		}
		plans = append(plans, plan)
	}
	return plans, nil
}

// obstacle finds an instruction that no ghost program follows.
func obstacle(k *kernel.Kernel) (reason string, at kernel.Span) {
	for _, block := range k.Blocks {
		for _, s := range block.Statements {
			if at, accesses := kernel.AddressOf(s.Instruction); accesses && kernel.IsAtomic(s.Instruction) && !at.Allocation.IsConst() {
				return "an atomic may reach more than one buffer", s.Span
			}
		}
	}
	return "", at
}

type search struct {
	ctx      context.Context
	kernel   *kernel.Kernel
	accesses []prove.Access
	loops    []*flow.Loop
	// reads and updates are the loads from global memory and the atomic updates, once a plan needs them.
	reads, updates []prove.Access
	surveyed       bool
}

// maxGuesses bounds the plans that are tried for one postcondition.
const maxGuesses = 8

func (s *search) prove(ctx context.Context, post kernel.Postcondition) (*Plan, *Open) {
	k := s.kernel
	// One spare allocation gives a postcondition that reads nothing writable an element to watch.
	spare := len(k.Allocations) + 1
	base := Plan{Free: Frontier{kernel.FirstInput + len(k.Inputs), spare + 1}, Result: Element{spare, term.U8, term.Zero}, binders: post.Binders}
	base.ReadOnly = slices.DeleteFunc(prove.Unwritten(k), func(a int) bool { return isShared(k, a) })
	p, reason := prepare(&base, post)
	if p == nil {
		return nil, &Open{Reason: reason}
	}
	results := finalReads(p.claim)
	for _, t := range p.tables {
		if len(results) == 0 {
			results = slices.DeleteFunc(finalReads(t.next), func(e Element) bool { return len(e.Offset.Vars()) > 0 })
		}
	}
	if len(results) > 1 {
		return nil, &Open{Reason: fmt.Sprintf("it relates %d elements that the kernel may write, and a proof follows one", len(results))}
	}
	if len(results) == 1 {
		base.Result = results[0]
	}
	if len(contended(k)) > 0 || isChoice(p, base.Result) {
		s.survey()
	}
	var first *Open
	guesses := s.guesses(base, p)
	for _, thorough := range []bool{false, true} {
		for _, plan := range guesses[:min(len(guesses), maxGuesses)] {
			open := s.attempt(ctx, &plan, post, thorough)
			if open == nil {
				return &plan, nil
			}
			if first == nil {
				first = open
			}
			if ctx.Err() != nil {
				return nil, first
			}
		}
	}
	return nil, first
}

func finalReads(t *term.Term) (all []Element) {
	t.Walk(func(sub *term.Term) {
		if sub.Is(term.OpInitial) && sub.Op.Allocation < 0 {
			all = append(all, Element{-sub.Op.Allocation, sub.Op.Type, sub.Args[0]})
		}
	})
	return all
}

// guesses lists complete plans without their proofs, the likeliest first.
func (s *search) guesses(base Plan, p *prepared) (all []Plan) {
	if slices.Contains(contended(s.kernel), base.Result.Allocation) {
		if all = s.additions(base, p); len(all) > 0 {
			return all
		}
		return s.movements(base, p)
	}
	for _, owner := range owners(s.sources(base.Result, p)) {
		base.Owner = owner
		all = append(all, s.withInvariants(base, p)...)
	}
	if synchronises(s.kernel) {
		for _, plan := range slices.Clone(all) {
			plan.Exclusive = true
			all = append(all, plan)
		}
	}
	return all
}

// attempt fills in the plan's proofs, or says what stays open.
func (s *search) attempt(ctx context.Context, plan *Plan, post kernel.Postcondition, thorough bool) *Open {
	p, _ := prepare(plan, post)
	contract := s.kernel.Contract
	contract.Requires = slices.Concat(contract.Requires, p.laws)
	if plan.Method == Added {
		if open := s.proveSharing(ctx, plan, contract, p.claim, thorough); open != nil {
			return open
		}
		p = plan.shared(p)
		contract.Requires = byTablesAlone(slices.Concat(contract.Requires, p.laws))
	}
	if plan.isFolded() {
		o := s.feeder(plan)
		built := o.build(contract)
		result := s.assertions(plan, built, s.guideFeeder(built, o, plan, p, thorough), true)
		if plan.Feeding = result.Outline; len(result.Established) == 0 {
			return explain(result.Open)
		}
	}
	plan.Proofs = make([]*outline.Outline, 1+len(plan.Invariants))
	// A wrong barrier invariant fails sooner than the return that leans on it.
	for i := range slices.Backward(plan.Proofs) {
		o := &ghostProgram{kernel: s.kernel, plan: plan, index: term.Input(p.reached.Input), claim: p.claim}
		if i > 0 {
			o.invariant = &plan.Invariants[i-1]
		}
		if plan.Method == Added {
			o.shares = p.tables[0]
		}
		built := o.build(contract)
		s.hint(built, o, p)
		// The loops over tiles and over totals have hints that take a full effort.
		g := s.guidance(built, o, p)
		result := s.assertions(plan, built, g, thorough || g.Sure && len(g.Splits) > 0 && (len(plan.Invariants) > 1 || plan.Tally != nil))
		if plan.Proofs[i] = result.Outline; len(result.Established) == 0 {
			return explain(result.Open)
		}
	}
	return nil
}

func (s *search) assertions(plan *Plan, built *kernel.Kernel, g prove.Guidance, thorough bool) *prove.Result {
	if plan.Network != nil {
		g.Rolled = foldingLoops(s.kernel)
	}
	return prove.Assertions(s.ctx, built, g, thorough)
}

func explain(open []prove.Obligation) *Open {
	if len(open) == 0 || len(open[0].Spans) == 0 || open[0].What == "" {
		return &Open{Reason: "cuq could not show that the element ends with that value"}
	}
	return &Open{Reason: "cuq could not rule out that " + open[0].What, Spans: open[0].Spans}
}
