package compiled

import (
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	// maxRun is the most steps of one sampled thread.
	maxRun = 4000
	// maxVisits is after how many iterations a run skips the rest of a loop that has no operation.
	maxVisits = 8
	// maxAnswers is after how many operations an informed run ends.
	maxAnswers = 200
)

// run is what one thread does in a sampled launch. A blind run knows nothing of memory, and guesses
// at a branch that it cannot decide. An informed one knows the buffers that nothing writes, has
// made-up results for its atomics, and ends at such a branch.
type run struct {
	*program
	*sample
	informed bool
	// leader is the source's run, whose results an informed run of the PTX takes.
	leader *run

	values map[int]*big.Int
	// missed is set when a term needs a value that is not known.
	missed bool
	// passed lists the steps with operations. Of those, firm has the ones that a compiler may not add or
	// merge, and answers what each of them read.
	passed, firm []int
	answers      []*big.Int
	returned     bool
	// stays is the first branch around an operation that the run could not decide, or none. Only
	// the first few operations are then sure, and the rest assume that it does as much as it can.
	stays, sure int
}

func (r *run) Var(index int) *big.Int {
	if r.values[index] == nil {
		r.missed = true
		return term.Zero.Value
	}
	return r.values[index]
}

func (r *run) Input(index int) *big.Int           { return r.launch.Inputs[index-1] }
func (r *run) InitialByte(int, *big.Int) (b byte) { return b }

// eval is nil if the value is not known.
func (r *run) eval(t *term.Term) *big.Int {
	if r.missed = false; t != nil {
		if value := t.Eval(r); !r.missed {
			return value
		}
	}
	return nil
}

// follow runs one thread. It skips a branch on an unknown value unless that holds an operation.
func (r *run) follow(t kernel.Thread, arguments map[int]*big.Int) *run {
	r.values, r.stays = map[int]*big.Int{}, none
	maps.Copy(r.values, arguments)
	for axis := range 3 {
		r.values[kernel.ThreadX+axis], r.values[kernel.BlockX+axis] = big.NewInt(t.Index[axis]), big.NewInt(t.Block[axis])
	}
	visits := make([]int, len(r.steps))
	for at, left := 0, maxRun; at >= 0 && left > 0; left-- {
		s := &r.steps[at]
		if visits[at]++; !r.execute(at, visits[at]) {
			break
		}
		holds := r.eval(s.condition)
		if holds != nil && visits[at] > maxVisits && r.isIdleLoop(at) {
			holds = nil
		}
		switch {
		case len(s.next) == 0:
			at, r.returned = none, s.returns
		case s.condition == nil || holds != nil && holds.Sign() != 0:
			at = s.next[0]
		case holds != nil:
			at = s.next[1]
		default:
			at = r.skip(at)
		}
	}
	return r
}

// execute sets a step's variables, and reports whether the run goes on.
func (r *run) execute(at, visit int) bool {
	s := &r.steps[at]
	if holds := r.eval(s.needs); holds != nil && holds.Sign() == 0 {
		return false
	}
	if s.op != nil {
		r.passed = append(r.passed, at)
	}
	value := r.eval(s.value)
	switch {
	case r.informed && s.op != nil && s.op.Kind != Fencing && !s.op.optional:
		answer, agrees := r.answer(at, visit)
		if !agrees {
			return false
		}
		if r.firm, r.answers = append(r.firm, at), append(r.answers, answer); answer != nil {
			value = s.reads.Wrap(answer)
		}
	case r.informed && s.loads && !s.stores && s.reads != term.Integer:
		if address := r.eval(s.address); address != nil {
			for i, v := range s.sets {
				r.values[v] = r.read(address, i*s.reads.Size(), s.reads)
			}
			return true
		}
	}
	for _, v := range s.sets {
		r.values[v] = value
	}
	return true
}

// answer gives what an operation reads, or nil. The threads of a launch make like choices, and the PTX gets
// what the source got, for as long as the two agree.
func (r *run) answer(at, visit int) (answer *big.Int, agrees bool) {
	s, n := &r.steps[at], len(r.firm)
	if r.leader != nil {
		if n == len(r.leader.firm) || n > 0 && !isLiteral(r.leader.steps[r.leader.firm[n-1]].op, r.steps[r.firm[n-1]].op) {
			return nil, false
		}
		return r.leader.answers[n], alike(r.leader.steps[r.leader.firm[n]].op, s.op)
	}
	if s.reads == term.Integer {
		return nil, n < maxAnswers
	}
	random := rand.New(rand.NewPCG(r.seed, uint64(at*maxRun+visit)))
	blocks := kernel.Volume(r.launch.GridDim())
	answer = big.NewInt([]int64{0, 0, 1, 1, 2, blocks - 1, blocks}[random.IntN(7)])
	if len(s.comparands) > 0 && random.IntN(2) == 0 {
		if value := r.eval(s.comparands[random.IntN(len(s.comparands))]); value != nil {
			answer = value
		}
	}
	return answer, n < maxAnswers
}

// isLiteral reports whether one instruction does the whole of an operation, and not a loop or a wider one.
func isLiteral(operation, instruction *Operation) bool {
	return operation.size == instruction.size && operation.compares == instruction.compares
}

func (p *program) isIdleLoop(branch int) bool {
	if _, known := p.idle[branch]; !known {
		p.idle[branch] = p.forks(branch) && !p.synchronises(p.region(branch)) && slices.Contains(p.region(branch), branch)
	}
	return p.idle[branch]
}

// skip returns where a run goes on after a branch that it cannot decide, or none.
func (r *run) skip(branch int) int {
	s := r.steps[branch]
	if !r.forks(branch) {
		return s.next[slices.IndexFunc(s.next, func(next int) bool { return r.rejoins[next] != stuck })]
	}
	region := r.region(branch)
	if r.rejoins[branch] == stuck || r.synchronises(region) {
		if r.stays == none {
			r.stays, r.sure = branch, len(r.passed)
		}
		if r.informed {
			return none
		}
		return r.busierSide(branch, region)
	}
	for _, at := range region {
		for _, v := range r.steps[at].sets {
			delete(r.values, v)
		}
	}
	r.returned = r.rejoins[branch] == none
	return r.rejoins[branch]
}

func (p *program) synchronises(steps []int) bool {
	return slices.ContainsFunc(steps, func(at int) bool { return p.steps[at].op != nil })
}

// busierSide is the one side of a branch that has operations, or none if both have or the branch ends a loop.
func (p *program) busierSide(branch int, region []int) int {
	rejoined := func(at int) bool { return at == p.rejoins[branch] }
	busy := lists.Filter(p.steps[branch].next, func(side int) bool {
		return p.synchronises(slices.DeleteFunc(p.reach([]int{side}, rejoined), rejoined))
	})
	if len(busy) != 1 || slices.Contains(region, branch) || p.rejoins[branch] == stuck {
		return none
	}
	return busy[0]
}

func (r *run) count(kind Kind) int {
	return len(lists.Filter(r.passed, func(at int) bool { return r.steps[at].op.Kind == kind }))
}

func (r *run) barriers() []int {
	sure := r.passed
	if r.stays != none {
		sure = sure[:r.sure]
	}
	return lists.Filter(sure, func(at int) bool { return r.steps[at].op.meetsBlock() })
}
