package refute

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/smt"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// These bound the question to the solver.
const (
	mostStallBlocks = 400
	mostStallVisits = 3
	mostStallLoops  = 3
)

// staller runs one thread of the first block symbolically, as if nobody wrote memory. It gathers the
// conditions under which the thread comes back to a loop's head as it was.
type staller struct {
	*hunter
	blocks, symbols int
	stalls          map[int][]*term.Term
}

// passage is the values of the locals at the start of a block.
type passage struct {
	block  int
	values map[int]*term.Term
}

// solve finds the inputs under which a loop stands still, if they are too rare for sampling.
func (h *hunter) solve(solver smt.Solver) *finding {
	s := staller{hunter: h, symbols: kernel.FirstLocal, stalls: map[int][]*term.Term{}}
	facts, values := h.conditions(), map[int]*term.Term{}
	for axis := range 3 {
		values[kernel.ThreadX+axis] = term.Var(kernel.ThreadX + axis)
		facts = append(facts, term.Within(term.Zero, term.Var(kernel.ThreadX+axis), term.Input(kernel.BlockDimX+axis)))
	}
	s.walk(passage{0, values}, term.One, nil)
	heads := slices.Sorted(maps.Keys(s.stalls))
	for _, head := range heads[:min(len(heads), mostStallLoops)] {
		model, err := h.ask(solver, append(facts, term.Any(s.stalls[head]...)), h.inputTerms())
		if err != nil {
			continue
		}
		if launch, ok := h.launchOf(model); ok {
			if found := h.hangIn(&launch, pace{}, 70); found != nil {
				return found
			}
		}
	}
	return nil
}

func (s *staller) walk(at passage, path *term.Term, before []passage) {
	if s.blocks++; s.blocks > mostStallBlocks || path == term.Zero {
		return
	}
	if loop := s.loops[at.block]; loop != nil && loop.Header == at.block {
		earlier := slices.DeleteFunc(slices.Clone(before), func(p passage) bool { return p.block != at.block })
		for _, p := range earlier {
			s.stalls[at.block] = append(s.stalls[at.block], term.And(path, s.same(p, at)))
		}
		if before = append(slices.Clip(before), at); len(earlier)+1 >= mostStallVisits {
			return
		}
	}
	block, now := s.kernel.Blocks[at.block], passage{at.block, maps.Clone(at.values)}
	for _, statement := range block.Statements {
		for _, required := range s.kernel.Requirements(statement.Instruction) {
			path = term.And(path, now.value(required.Condition))
		}
		s.run(now, statement.Instruction)
	}
	for i, next := range block.Terminator.Successors() {
		taken := term.One
		if condition := block.Condition(); condition != nil {
			taken = []*term.Term{now.value(condition), term.Not(now.value(condition))}[i]
		}
		s.walk(passage{next, now.values}, term.And(path, taken), before)
	}
}

func (s *staller) same(first, second passage) *term.Term {
	loop, same := s.loops[first.block], term.One
	drifting := s.driftIn(loop.Contains).Locals
	for _, local := range slices.Sorted(maps.Keys(s.live[first.block])) {
		if loop.Assigns[local] && !slices.Contains(drifting, local) {
			same = term.And(same, term.Equal(first.value(term.Var(local)), second.value(term.Var(local))))
		}
	}
	return same
}

func (p passage) value(t *term.Term) *term.Term {
	return t.Substitute(func(leaf *term.Term) *term.Term {
		if leaf.Kind == term.KindVar && p.values[leaf.Index] == nil {
			return term.Zero
		} else if leaf.Kind == term.KindVar {
			return p.values[leaf.Index]
		}
		return nil
	})
}

func (s *staller) run(now passage, instruction kernel.Instruction) {
	target, sets := kernel.Target(instruction)
	if !sets {
		return
	}
	s.symbols++
	value := term.Var(s.symbols)
	if assign, ok := instruction.(kernel.Assign); ok {
		value = now.value(assign.Value)
	} else if at, ok := kernel.AddressOf(instruction); ok {
		if allocation, known := now.value(at.Allocation).Small(); known && s.isGlobal(allocation) {
			value = term.Initial(allocation, s.kernel.Type(target), now.value(at.Offset))
		}
	}
	now.values[target] = term.Wrap(s.kernel.Type(target), value)
}
