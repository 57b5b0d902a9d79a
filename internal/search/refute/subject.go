package refute

import (
	"context"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/search/ranges"
	"github.com/cuq-verifier/cuq/internal/search/smt"
	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// subject is a kernel with what every stage of the search needs to know of it.
type subject struct {
	ctx     context.Context
	kernel  *kernel.Kernel
	program *interp.Program
	eval    *interp.Evaluator
	// idle has the machines that no run is using.
	idle *[]*interp.Machine
	// rules are the hardware's limits and the contract's clauses, in the order of [rule.turn].
	rules []*rule
	// rulesOf lists, for each input, the rules without binders that mention it.
	rulesOf [][]*rule
	// bounds is nil if the rules contradict each other.
	bounds ranges.Known
	influence
	// steeredByGuesses says that a fault may depend on a made-up value, and doubted holds some that do.
	steeredByGuesses bool
	doubted          [4]*Refutation
	branches         *branches
	leaves           map[*term.Term][]*term.Term
	// work counts the steps, and their like, that the search has spent.
	work int
	// undecided weighs the questions that the solver has left open, in solverSteps each.
	undecided, solverSteps int
	// hidesModes is set if the source does not have the kernel's atomic and plain accesses.
	hidesModes bool
}

// rule is a clause, taken apart for repair.
type rule struct {
	kernel.Clause
	inputs []int
	// cells are the reads of memory, comparisons the orderings and equations, and moduli the divisors.
	cells, comparisons, moduli []*term.Term
}

func newSubject(ctx context.Context, k *kernel.Kernel) *subject {
	s := &subject{ctx: ctx, kernel: k, program: interp.Compile(k), eval: interp.NewEvaluator(), influence: influenceIn(k)}
	s.steeredByGuesses, s.leaves = len(s.guesses()) > 0, map[*term.Term][]*term.Term{}
	s.idle, s.solverSteps = new([]*interp.Machine), smt.MostSteps
	s.setClauses(k.Contract.Requires)
	return s
}

// withClauses is the same kernel under another contract.
func (s *subject) withClauses(clauses []kernel.Clause) *subject {
	other := *s
	other.setClauses(clauses)
	return &other
}

func (s *subject) setClauses(clauses []kernel.Clause) {
	s.rules, s.rulesOf = nil, make([][]*rule, s.inputCount()+1)
	for _, limit := range kernel.Limits {
		s.rules = append(s.rules, newRule(kernel.Clause{Body: limit}))
	}
	for _, clause := range clauses {
		s.rules = append(s.rules, newRule(clause))
	}
	slices.SortStableFunc(s.rules, func(a, b *rule) int { return a.turn() - b.turn() })
	for _, r := range s.rules {
		for _, input := range r.inputs {
			if len(r.Binders) == 0 {
				s.rulesOf[input] = append(s.rulesOf[input], r)
			}
		}
	}
	s.bounds, _ = ranges.Given(s.conditions())
}

// conditions are the rules without binders.
func (s *subject) conditions() []*term.Term {
	var conditions []*term.Term
	for _, r := range s.rules {
		if len(r.Binders) == 0 {
			conditions = append(conditions, r.Body)
		}
	}
	return conditions
}

func newRule(clause kernel.Clause) *rule {
	r := &rule{Clause: clause}
	clause.Body.Walk(func(t *term.Term) {
		switch {
		case t.Kind == term.KindInput:
			r.inputs = append(r.inputs, t.Index)
		case t.Is(term.OpInitial):
			r.cells = append(r.cells, t)
		case isComparison(t):
			r.comparisons = append(r.comparisons, t)
		case t.Is(term.OpMod) || t.Is(term.OpRem):
			r.moduli = append(r.moduli, t.Args[1])
		}
	})
	return r
}

func isComparison(t *term.Term) bool {
	return t.Is(term.OpLess) || t.Is(term.OpAtMost) || t.Is(term.OpEqual)
}

// isUnary reports whether the rule is about one input alone.
func (r *rule) isUnary() bool { return len(r.inputs) == 1 && len(r.cells) == 0 }

func (s *subject) inputCount() int { return kernel.FirstInput - 1 + len(s.kernel.Inputs) }

// input describes any input, the shape of the launch included.
func (s *subject) input(index int) kernel.Input {
	if index >= kernel.FirstInput {
		return s.kernel.Inputs[index-kernel.FirstInput]
	}
	names := [...]string{"block_dim.x", "block_dim.y", "block_dim.z", "grid_dim.x", "grid_dim.y", "grid_dim.z", "dynamic_shared"}
	input := kernel.Input{Name: names[index-1], Type: term.U32}
	if index == kernel.DynamicShared {
		input.Role = kernel.Length
	}
	return input
}

func (s *subject) rangeOfInput(index int) interval.Interval { return s.bounds.Of(term.Input(index)) }

// smallest is the launch in which each input is as near to zero as its bounds allow.
func (s *subject) smallest() kernel.Launch {
	launch := kernel.Launch{Inputs: make([]*big.Int, s.inputCount())}
	for i := range launch.Inputs {
		launch.Inputs[i] = s.rangeOfInput(i + 1).Clamp(zero)
	}
	return launch
}

// blockSizes lists the sizes along one axis that the rules about that size alone allow.
func (s *subject) blockSizes(input int) []int64 {
	var sizes []int64
	limits := s.rangeOfInput(input)
	for size := limits.Low.Int64(); size <= limits.High.Int64(); size++ {
		if s.eval.SetInput(input, big.NewInt(size)); s.suits(input) {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

// suits reports whether the evaluator's value of an input meets the rules about that input alone.
func (s *subject) suits(input int) bool {
	return !slices.ContainsFunc(s.rulesOf[input], func(r *rule) bool { return r.isUnary() && !s.eval.Holds(r.Body) })
}

// element is the type of what a global allocation holds, as far as anything says.
func (s *subject) element(allocation int) (ty term.Type, isFloat bool) {
	for _, p := range s.kernel.Parameters {
		if p.Allocation == allocation && p.Type != term.Integer {
			return p.Type, p.IsFloat
		}
	}
	if ty, ok := s.loadedAs[allocation]; ok {
		return ty, false
	}
	return term.U32, false
}
