package compiled

import (
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/lists"
)

const (
	// maxRun is the most steps of one sampled thread.
	maxRun = 4000
	// maxVisits is after how many iterations a run skips the rest of a loop that has no operation.
	maxVisits = 8
)

// run is what one thread does, so far as that does not depend on memory.
type run struct {
	launch *kernel.Launch
	values map[int]*big.Int
	// passed lists the steps with operations.
	passed   []int
	returned bool
	// stays is the first branch around an operation that the run could not decide, or none. Only
	// the first few operations are then sure, and the rest assume that it does as much as it can.
	stays, sure int
}

func (r *run) Var(index int) *big.Int             { return r.values[index] }
func (r *run) Input(index int) *big.Int           { return r.launch.Inputs[index-1] }
func (r *run) InitialByte(int, *big.Int) (b byte) { return b }

// follow runs one thread, with every load unknown. It skips a branch on an unknown value unless that holds an operation.
func (p *program) follow(launch *kernel.Launch, t kernel.Thread, arguments map[int]*big.Int) *run {
	r := &run{launch: launch, values: map[int]*big.Int{}, stays: none}
	maps.Copy(r.values, arguments)
	for axis := range 3 {
		r.values[kernel.ThreadX+axis], r.values[kernel.BlockX+axis] = big.NewInt(t.Index[axis]), big.NewInt(t.Block[axis])
	}
	at := 0
	visits := make([]int, len(p.steps))
	for range maxRun {
		s := &p.steps[at]
		known := !slices.ContainsFunc(s.uses, func(v int) bool { return r.values[v] == nil })
		if visits[at]++; s.condition != nil && visits[at] > maxVisits && p.forks(at) && !p.synchronises(p.region(at)) {
			known = known && !slices.Contains(p.region(at), at)
		}
		if s.op != nil {
			r.passed = append(r.passed, at)
		}
		var value *big.Int
		if known && s.value != nil {
			value = s.value.Eval(r)
		}
		for _, v := range s.sets {
			r.values[v] = value
		}
		switch {
		case len(s.next) == 0:
			r.returned = s.returns
			return r
		case s.condition == nil || known && s.condition.Eval(r).Sign() != 0:
			at = s.next[0]
		case known:
			at = s.next[1]
		default:
			if at = r.skip(p, at); at < 0 {
				return r
			}
		}
	}
	return r
}

// skip returns where a run goes on after a branch that it cannot decide, or none.
func (r *run) skip(p *program, branch int) int {
	s := p.steps[branch]
	if !p.forks(branch) {
		return s.next[slices.IndexFunc(s.next, func(next int) bool { return p.rejoins[next] != stuck })]
	}
	region := p.region(branch)
	if p.rejoins[branch] == stuck || p.synchronises(region) {
		if r.stays == none {
			r.stays, r.sure = branch, len(r.passed)
		}
		return p.busierSide(branch, region)
	}
	for _, at := range region {
		for _, v := range p.steps[at].sets {
			delete(r.values, v)
		}
	}
	r.returned = p.rejoins[branch] == none
	return p.rejoins[branch]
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

// arguments gives values to the PTX's parameters, if those of the kernel line up with them one to one.
func (c *checker) arguments(launch *kernel.Launch) map[int]*big.Int {
	values := map[int]*big.Int{}
	declared := c.entry.Parameters
	if len(declared) != len(c.kernel.Parameters) ||
		slices.ContainsFunc(c.kernel.Parameters, func(p kernel.Parameter) bool { return strings.ContainsAny(p.Name, ".[") }) {
		return values
	}
	eval := kernel.NewEvaluator()
	eval.Use(launch)
	set := func(index, offset int, value *big.Int) {
		if slot, read := c.slots[[2]int{index, offset}]; read {
			values[slot] = new(big.Int).Set(value)
		}
	}
	for i, p := range c.kernel.Parameters {
		if p.Value != nil {
			set(i, 0, eval.Eval(p.Value))
			continue
		}
		// Allocations lie far apart, and a slice is its address and then its length.
		address := new(big.Int).Lsh(big.NewInt(int64(p.Allocation)), 52)
		set(i, 0, address.Add(address, eval.Eval(p.Offset)))
		set(i, 8, eval.Eval(p.Length))
	}
	return values
}

// sampleThreads lists a few threads of the first and the last block, block by block.
func sampleThreads(launch *kernel.Launch) [][]kernel.Thread {
	grid, size := launch.GridDim(), kernel.Volume(launch.BlockDim())
	var blocks [][]kernel.Thread
	for _, block := range slices.Compact([][3]int64{{}, {grid[0] - 1, grid[1] - 1, grid[2] - 1}}) {
		var threads []kernel.Thread
		for _, rank := range slices.Compact([]int64{0, min(1, size/2), size / 2, size - 1}) {
			threads = append(threads, kernel.Thread{Index: kernel.Point(launch.BlockDim(), rank), Block: block})
		}
		blocks = append(blocks, threads)
	}
	return blocks
}

func (p *program) count(r *run, kind Kind) int {
	return len(lists.Filter(r.passed, func(at int) bool { return p.steps[at].op.Kind == kind }))
}

func (p *program) barriers(r *run) []int {
	sure := r.passed
	if r.stays != none {
		sure = sure[:r.sure]
	}
	return lists.Filter(sure, func(at int) bool { return p.steps[at].op.meetsBlock() })
}
