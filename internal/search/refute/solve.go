package refute

import (
	"cmp"
	"errors"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/smt"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// solvedBudget is the most steps for which a launch from the solver runs.
const solvedBudget = 2_000_000

// solvedWork is the most work that all such launches get.
const solvedWork = 8_000_000

// patience is how many open answers a search takes before it stops asking. One that used up its time weighs that much.
const patience = 4

// ask spares the solver further questions about a kernel that is too hard for it.
func (s *subject) ask(solver smt.Solver, facts, wanted []*term.Term) (smt.Model, error) {
	if s.undecided >= patience {
		return nil, smt.ErrUndecided
	}
	model, err := solver.SolveWithin(s.ctx, s.solverSteps, facts, wanted)
	if errors.Is(err, smt.ErrTooSlow) {
		s.undecided += patience
	} else if errors.Is(err, smt.ErrUndecided) {
		s.undecided++
	}
	return model, err
}

// sizes limit a model, since a small one is likelier to run to its fault. Zero is no limit.
var sizes = []struct{ iterations, inputs int64 }{{2, 256}, {2, 0}, {2000, 0}}

// question asks for a launch in which the facts of a suspicion hold, with limits on its size.
type question struct {
	kernel.Suspicion
	facts []*term.Term
}

// questions has none twice, though several attempts at a proof fail on one goal.
func (s *subject) questions(suspicions []kernel.Suspicion) (all []question) {
	for _, suspicion := range suspicions {
		for _, size := range sizes {
			facts := slices.Concat(s.conditions(), suspicion.Facts)
			for _, count := range suspicion.Iterations {
				facts = append(facts, term.AtMost(count, term.Int(size.iterations)))
			}
			for index := 1; index <= s.inputCount() && size.inputs != 0; index++ {
				if s.input(index).Role == kernel.Scalar && s.rangeOfInput(index).Has(one) {
					facts = append(facts, term.Within(term.Int(-size.inputs), term.Input(index), term.Int(size.inputs+1)))
				}
			}
			if !slices.ContainsFunc(all, func(q question) bool { return q.Property == suspicion.Property && slices.Equal(q.facts, facts) }) {
				all = append(all, question{suspicion, facts})
			}
		}
	}
	return all
}

// investigate runs the launches that the solver finds in so many steps each, and returns the questions that stay undecided.
func (s *subject) investigate(solver smt.Solver, steps int, questions []question, open []kernel.Property, found *findings) (left []question) {
	s.solverSteps, s.undecided = steps, 0
	limit := s.work + solvedWork
	for _, q := range questions {
		if solver == "" || !slices.Contains(open, q.Property) || found[q.Property] != nil || s.work >= limit {
			continue
		}
		wanted := s.inputTerms()
		for _, position := range q.Threads {
			wanted = append(wanted, position[:]...)
		}
		if model, err := s.ask(solver, q.facts, wanted); errors.Is(err, smt.ErrUndecided) {
			left = append(left, q)
		} else if err == nil {
			if launch, ok := s.launchOf(model); ok {
				found[q.Property] = s.attempt(&launch, q.Property, suspects(model, q.Suspicion, &launch), solvedBudget)
			}
		}
	}
	return left
}

func (s *subject) inputTerms() []*term.Term {
	inputs := make([]*term.Term, s.inputCount())
	for i := range inputs {
		inputs[i] = term.Input(i + 1)
	}
	return inputs
}

// launchOf completes a model, which knows only some instances of a quantified clause, to an allowed launch.
func (s *subject) launchOf(model smt.Model) (kernel.Launch, bool) {
	var launch kernel.Launch
	for _, input := range s.inputTerms() {
		launch.Inputs = append(launch.Inputs, model[input])
	}
	var cells []*term.Term
	for t := range model {
		if t.Is(term.OpInitial) && model[t.Args[0]].IsInt64() {
			cells = append(cells, t)
		}
	}
	slices.SortFunc(cells, func(a, b *term.Term) int { return cmp.Compare(a.Hash, b.Hash) })
	for _, cell := range cells {
		launch.Set(cell.Op.Allocation, model[cell.Args[0]].Int64(), kernel.Bytes(cell.Op.Type, model[cell]))
	}
	if repaired := launch.Clone(); s.repair(&repaired, 0) {
		return repaired, true
	}
	return launch, s.constrainsContents() && s.fillConstrained(&launch)
}

func suspects(model smt.Model, suspicion kernel.Suspicion, launch *kernel.Launch) []kernel.Thread {
	var threads []kernel.Thread
	for _, position := range suspicion.Threads {
		var thread kernel.Thread
		for axis := range 3 {
			thread.Index[axis], thread.Block[axis] = model[position[axis]].Int64(), model[position[3+axis]].Int64()
		}
		if launch.Has(thread) {
			threads = append(threads, thread)
		}
	}
	return distinct(threads)
}

// solveLaunch asks for a launch that sampling did not find.
func (s *subject) solveLaunch(solver smt.Solver) (kernel.Launch, error) {
	model, err := solver.Solve(s.ctx, s.conditions(), s.inputTerms())
	if errors.Is(err, smt.ErrUnsatisfiable) {
		return kernel.Launch{}, s.blame(func(other *subject) bool {
			_, err := solver.Solve(s.ctx, other.conditions(), nil)
			return errors.Is(err, smt.ErrUnsatisfiable)
		})
	}
	if err == nil {
		if launch, ok := s.launchOf(model); ok {
			return launch, nil
		}
	}
	return kernel.Launch{}, ErrNoLaunch
}
