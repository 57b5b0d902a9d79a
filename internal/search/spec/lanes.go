package spec

import (
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// hasTree reports whether the sum, or the giver's share of it, is added up by a block, in a tree that adds halves.
func (o *ghostProgram) hasTree() bool { return len(o.plan.Strides) > 0 }

// feeds reports whether a loop only adds up terms of a type.
func (s *search) feeds(l *flow.Loop, ty term.Type) bool {
	return len(s.accumulators(l, ty)) > 0 && !s.stores(l, func(int) bool { return true })
}

// laneStep is the step of the block's share that the watched element's thread takes in an iteration,
// if the loop feeds the tree. That element is its lane.
func (s *search) laneStep(l *flow.Loop, o *ghostProgram) *term.Term {
	switch done := o.plan.Sharing.done[l.Header]; {
	case !o.hasTree():
		return nil
	case done != nil:
		return term.Add(done, o.index)
	case o.plan.Method == Stored && s.feeds(l, o.shares.ty):
		return term.Add(normal(term.Mul(o.plan.Strides[0], prove.Trips(l.Header))), o.index)
	default:
		return nil
	}
}

func (o *ghostProgram) laneCount() *term.Term {
	if o.shares.low == term.Zero {
		return o.shares.limit
	}
	return o.shares.count()
}

func (o *ghostProgram) isInLane() *term.Term {
	return term.All(append(isInBlockOf(o.plan.Owner), term.Equal(term.Var(kernel.ThreadX), o.index))...)
}

// laneTotals guesses that a thread's accumulator goes through the partial sums of its lane.
func (s *search) laneTotals(l *flow.Loop, o *ghostProgram) (guesses []*term.Term) {
	step := s.laneStep(l, o)
	if step == nil {
		return nil
	}
	guesses = []*term.Term{term.Implies(o.isInLane(), term.Less(step, term.Add(o.laneCount(), o.plan.Strides[0])))}
	for _, local := range s.accumulators(l, o.shares.ty) {
		guesses = append(guesses, term.Implies(o.isInLane(), term.Equal(term.Var(local), o.shares.lane(step))))
	}
	return guesses
}

// guideLanes unfolds a lane by a step in each iteration, and shows at the loop's exit that none of its items is left.
func (s *search) guideLanes(g *prove.Guidance, o *ghostProgram) {
	t, width := o.shares, o.plan.Strides[0]
	for _, l := range s.loops {
		step := s.laneStep(l, o)
		if step == nil {
			continue
		}
		g.Sure, g.Results, g.Steps = true, s.accumulators(l, t.ty), steps{}
		add := func(block int, claims ...*term.Term) {
			for _, claim := range claims {
				g.Steps[kernel.Site{Block: block}] = append(g.Steps[kernel.Site{Block: block}], term.Implies(o.isInLane(), claim))
			}
		}
		add(0, append(isInBlockOf(o.plan.Owner), term.Equal(term.Var(kernel.ThreadX), o.index))...)
		item, value := step, t.summand
		if o.plan.Method == Added {
			item, value = normal(o.plan.Sharing.itemAt(o.plan.Owner, step)), o.plan.Sharing.Value
		}
		plain := normal(item.Replace(bindings{normal(term.Div(o.index, width)): term.Zero, normal(term.Mod(o.index, width)): o.index}))
		here, next, going := t.lane(step), t.lane(term.Add(step, width)), term.Less(step, o.laneCount())
		for _, block := range l.Blocks {
			if block != l.Header {
				add(block, going, term.Equal(item, plain), term.Equal(next, term.Wrap(t.ty, term.Add(here, call(value, plain)))))
			}
			for _, exit := range s.kernel.Blocks[block].Terminator.Successors() {
				if !l.Contains[exit] {
					add(s.firstWithCode(exit), term.AtMost(o.laneCount(), term.Add(step, width)), term.Equal(item, plain), term.Implies(going, term.Equal(next, here)),
						term.Implies(going, term.Equal(next, t.level(0, o.index))), term.Equal(here, t.level(0, o.index)))
				}
			}
		}
	}
}

// firstWithCode skips the blocks that only jump, since steps come ahead of a statement.
func (s *search) firstWithCode(block int) int {
	for range s.kernel.Blocks {
		next := s.kernel.Blocks[block].Terminator.Successors()
		if len(s.kernel.Blocks[block].Statements) > 0 || len(next) != 1 {
			break
		}
		block = next[0]
	}
	return block
}
