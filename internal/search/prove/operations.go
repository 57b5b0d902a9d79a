package prove

import (
	"context"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Operation is an access that is atomic, or may be to a word of shared memory. Its terms are over the thread's position, and symbols for whatever else is not known.
type Operation struct{ access }

// Amount is what an update adds unless the cell wraps, or nil if it does something else.
func (o Operation) Amount() *term.Term { return o.amount() }

// Phase is how many of its block's barriers the thread has passed, if that is a number.
func (o Operation) Phase() (int, bool) { return o.round() }

// Probe asks for the value of a term over locals, at the start of a block.
type Probe struct {
	Block int
	Term  *term.Term
}

// Survey is what one symbolic run of a kernel shows of its atomics, and answers to some probes.
type Survey struct {
	Operations []Operation
	survey     *survey
	answers    map[Probe][]*outline.Summary
}

// NewSurvey returns nil if the run stops.
func NewSurvey(ctx context.Context, k *kernel.Kernel, probes []Probe) *Survey {
	// A probe is a store to an allocation of its own, whose offset is the term.
	probed := *k
	probed.Blocks, probed.Allocations = slices.Clone(k.Blocks), slices.Clone(k.Allocations)
	for _, p := range probes {
		probed.Allocations = append(probed.Allocations, kernel.Allocation{Base: term.Zero, Extent: term.Pow2(term.Int(256))})
		at := kernel.Address{Allocation: term.Int(len(probed.Allocations)), Offset: p.Term, Align: 1}
		store := kernel.Statement{Instruction: kernel.Store{Type: term.U8, Address: at, Value: term.Zero}}
		probed.Blocks[p.Block].Statements = append([]kernel.Statement{store}, probed.Blocks[p.Block].Statements...)
	}
	e := newSearch(ctx, &probed, nil).follower()
	e.transfers = map[*outline.Summary]outline.Transfer{}
	root := e.explore()
	if e.stopped() {
		return nil
	}
	s := &Survey{survey: &survey{explorer: e}, answers: map[Probe][]*outline.Summary{}}
	for _, summary := range root.allSummaries() {
		switch a := (access{summary, e.transfers[summary]}); {
		case a.Touch == nil:
		case a.Touch.Allocation > len(k.Allocations):
			p := probes[a.Touch.Allocation-len(k.Allocations)-1]
			s.answers[p] = append(s.answers[p], summary)
		case a.IsKnown():
			s.Operations = append(s.Operations, Operation{a})
		}
	}
	return s
}

// Answer is what holds of a probe on every path.
type Answer struct {
	// Value is nil if it depends on the path.
	Value *term.Term
	// Facts are branches taken, or say what a symbol is.
	Facts []*term.Term
	// Phases lists how many of its block's barriers the thread has passed, on each path.
	Phases []*term.Term
}

// Answer has no phases if no path gets to the probe.
func (s *Survey) Answer(p Probe) (a Answer) {
	for i, summary := range s.answers[p] {
		var own []*term.Term
		for _, fact := range summary.Path {
			describes := fact.Origin == outline.Given && mentions(fact.Term, func(symbol int) bool { return symbol >= outline.FirstFreeSymbol })
			if describes || fact.Origin == outline.Condition || fact.Origin == outline.Asserted {
				own = lists.AppendNew(own, conjuncts(fact.Term)...)
			}
		}
		if i == 0 {
			a.Value, a.Facts = summary.Touch.Offset, own
		}
		if a.Facts = lists.Filter(a.Facts, func(fact *term.Term) bool { return slices.Contains(own, fact) }); a.Value != summary.Touch.Offset {
			a.Value = nil
		}
		a.Phases = lists.AppendNew(a.Phases, summary.Ghosts[outline.Count(outline.OfBlock)])
	}
	return a
}

// Numbering numbers the threads that can make these operations on one cell. Of the quota, it sets the
// fields that name threads. The limits are what the threads know a number to be below.
func (s *Survey) Numbering(operations []Operation) (q outline.Quota, limits []*term.Term) {
	var accesses []access
	for _, o := range operations {
		accesses = append(accesses, o.access)
	}
	first := accesses[0].Touch
	cells := outline.Cells{Allocation: first.Allocation, Spacing: spacingOf(accesses), Start: term.Zero}
	cells.First = new(big.Int).Mod(arith.Normalize(idealised(first.Offset)).Constant(), cells.Spacing)
	s.survey.stated = kernel.Protocol{}
	for _, stated := range s.survey.Kernel.Contract.Protocols {
		if stated.Allocation == first.Allocation {
			s.survey.stated, cells.Type = stated, accesses[0].Type
		}
	}
	for _, condition := range conditionsOf(accesses) {
		if limit := condition.Args[1]; condition.Is(term.OpLess) && isUniform(limit) {
			limits = lists.AppendNew(limits, limit)
		}
	}
	if quotas := s.survey.quotas(site{cells: cells, operations: accesses}); len(quotas) > 0 {
		return quotas[0], limits
	}
	return s.survey.keyed(cells, accesses), limits
}

// Conjuncts splits a condition into parts that each hold when it does.
func Conjuncts(t *term.Term) []*term.Term { return conjuncts(t) }
