package spec

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// While a store is solved for its thread, these stand for a barrier invariant's round and index, whose own
// variables are those of the thread's position.
var someRound, someIndex = term.Input(-1), term.Input(-2)

func asInvariant(t *term.Term) *term.Term {
	return t.Replace(bindings{someRound: roundVar, someIndex: indexVar})
}

func normal(t *term.Term) *term.Term { return arith.Normalize(t).Term() }

func elements(bytes *term.Term, size int) *term.Term {
	return normal(term.Div(normal(bytes), term.Int(size)))
}

// withInvariants completes a plan with guesses at what its threads fold together, or at what its shared buffers hold.
func (s *search) withInvariants(base Plan, p *prepared) []Plan {
	plans := []Plan{base}
	for allocation := 1; allocation <= len(s.kernel.Allocations) && !s.kernel.Contract.EarlyExit; allocation++ {
		b := s.buffer(allocation)
		if b == nil || slices.Contains(contended(s.kernel), allocation) || !b.shared && synchronises(s.kernel) {
			continue
		}
		var extended []Plan
		for _, plan := range plans {
			extended = append(extended, b.guesses(plan)...)
		}
		plans = extended
	}
	folds := s.folds(base, p)
	if len(folds) > 0 && !s.isStaging() {
		return folds
	}
	return append(folds, plans...)
}

// isStaging reports whether all that a kernel stores in shared memory comes straight from the launch.
func (s *search) isStaging() bool {
	stores := lists.Filter(s.accesses, func(a prove.Access) bool { return a.Value != nil && isShared(s.kernel, a.Allocation) })
	return len(stores) > 0 && len(s.updates) == len(lists.Filter(s.updates, func(a prove.Access) bool { return !isShared(s.kernel, a.Allocation) })) &&
		!slices.ContainsFunc(stores, func(a prove.Access) bool { return !isKnown(a.Value) })
}

// buffer is an allocation that is both written and read, with barriers between.
type buffer struct {
	allocation int
	ty         term.Type
	shared     bool
	// accesses are in the order of their rounds.
	accesses []prove.Access
}

func (s *search) buffer(allocation int) *buffer {
	b, meets := &buffer{allocation: allocation, shared: isShared(s.kernel, allocation)}, false
	for _, block := range s.kernel.Blocks {
		for _, statement := range block.Statements {
			if load, ok := statement.Instruction.(kernel.Load); ok && load.Address.Allocation == term.Int(allocation) {
				b.ty = s.kernel.Type(load.Target)
			}
		}
	}
	for _, a := range s.accesses {
		if meets = meets || a.Round != term.Zero; a.Allocation == allocation && a.Size == b.ty.Size() {
			b.accesses = append(b.accesses, a)
		}
	}
	slices.SortStableFunc(b.accesses, func(x, y prove.Access) int {
		return arith.Normalize(x.Round).Constant().Cmp(arith.Normalize(y.Round).Constant())
	})
	if len(b.stores()) == 0 || !meets {
		return nil
	}
	return b
}

func (b *buffer) stores() []prove.Access {
	return slices.DeleteFunc(slices.Clone(b.accesses), func(a prove.Access) bool { return a.Value == nil })
}

func (b *buffer) guesses(plan Plan) []Plan {
	with := func(plan Plan, invariant BarrierInvariant) Plan {
		invariant.Buffer, invariant.Type = b.allocation, b.ty
		plan.Invariants = append(slices.Clip(plan.Invariants), invariant)
		return plan
	}
	if !b.shared {
		return []Plan{plan, with(plan, b.unchanged())}
	}
	if staged, ok := b.staged(); ok {
		return []Plan{with(plan, staged)}
	}
	return []Plan{plan}
}

// unchanged is the invariant that a global buffer is written after the last barrier only.
func (b *buffer) unchanged() BarrierInvariant {
	initial := term.Initial(b.allocation, b.ty, term.Mul(indexVar, term.Int(b.ty.Size())))
	return BarrierInvariant{Says: term.Equal(valueVar, initial), Since: term.Int(-1), Writer: [3]*term.Term{term.Zero, term.Zero, term.Zero}}
}

// solve finds the thread that a store needs to reach the element, and if it is in a loop with
// barriers, the iteration that comes just before the round. reaches says that there is such a thread.
func (b *buffer) solve(store prove.Access) (from source, reaches *term.Term) {
	from = source{Access: store, Solver: prove.NewSolver(store, kernel.ThreadZ)}
	conditions := []*term.Term{term.Less(store.Round, someRound)}
	if !store.Round.IsConst() {
		conditions[0] = term.Equal(term.Add(store.Round, term.One), someRound)
		from.Equate(term.Add(store.Round, term.One), someRound)
	}
	position := term.Mul(someIndex, term.Int(b.ty.Size()))
	from.Equate(store.Offset, position)
	if len(store.Loops) > 0 && store.Round.IsConst() {
		from.Telescope()
	}
	if !prove.IsIrregular(store.Offset) { // a swizzle leaves no gaps
		conditions = append(conditions, term.Equal(store.Offset, position))
	}
	for axis := kernel.ThreadX; axis <= kernel.ThreadZ; axis++ {
		conditions = append(conditions, term.Within(term.Zero, term.Var(axis), term.Input(axis)))
	}
	for _, header := range store.Loops {
		conditions = append(conditions, term.AtMost(term.Zero, prove.Trips(header)))
	}
	for _, guard := range store.Guards {
		if isKnown(guard) {
			conditions = append(conditions, guard)
		}
	}
	return from, asInvariant(from.At(term.All(conditions...)))
}

// isKnown reports whether t depends on no more than the thread's position and its iterations.
func isKnown(t *term.Term) bool {
	return !slices.ContainsFunc(t.Vars(), func(symbol int) bool { return symbol > kernel.BlockZ })
}

// answers makes a store the one that the barrier invariant expects where a condition holds.
func (p *BarrierInvariant) answers(from source, condition *term.Term) {
	if p.Since == nil {
		p.Since, p.Writer = term.Int(-1), [3]*term.Term{term.Zero, term.Zero, term.Zero}
	}
	p.Since, p.sources = term.If(condition, asInvariant(from.At(from.Round)), p.Since), append(p.sources, from)
	for axis, otherwise := range p.Writer {
		if along := asInvariant(from.At(term.Var(axis + 1))); len(p.sources) == 1 || along == otherwise {
			p.Writer[axis] = along
		} else {
			p.Writer[axis] = term.If(condition, along, otherwise)
		}
	}
}

// staged is the invariant that each element has the value that the latest store to it computes from global memory.
func (b *buffer) staged() (p BarrierInvariant, ok bool) {
	p.Says = term.One
	for _, store := range b.stores() {
		from, reaches := b.solve(store)
		holds := term.One
		if isKnown(store.Value) {
			holds, ok = term.Equal(valueVar, term.Wrap(b.ty, asInvariant(from.At(store.Value)))), true
		}
		p.answers(from, reaches)
		p.Says = term.If(reaches, holds, p.Says)
	}
	return p, ok
}
