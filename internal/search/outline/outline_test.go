package outline_test

import (
	"iter"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	global = iota + 1
	shared
)

const local = kernel.FirstLocal

var (
	thread  = term.Var(kernel.ThreadX)
	barrier = kernel.Meet{Target: local, Name: 1, Value: term.Zero, Source: term.Zero}
)

// newChecker is for a one-dimensional launch with blocks of 64 threads.
func newChecker() *outline.Checker {
	k := &kernel.Kernel{
		Locals:      []kernel.Local{{Type: term.U8}},
		Allocations: []kernel.Allocation{{Space: kernel.Global}, {Space: kernel.Shared}},
	}
	for _, size := range [][2]int{{kernel.BlockDimX, 64}, {kernel.BlockDimY, 1}, {kernel.BlockDimZ, 1}, {kernel.GridDimY, 1}, {kernel.GridDimZ, 1}} {
		k.Contract.Requires = append(k.Contract.Requires, kernel.Clause{Body: term.Equal(term.Input(size[0]), term.Int(size[1]))})
	}
	return outline.NewChecker(k, outline.Plan{Zeroed: []outline.Slot{outline.Count(outline.OfBlock), outline.Count(outline.OfWarp), outline.WarpSyncs}})
}

func at(allocation int, offset *term.Term) kernel.Address {
	return kernel.Address{Allocation: term.Int(allocation), Offset: offset, Align: 1}
}

func store(allocation int, offset *term.Term, ty term.Type, mode kernel.Mode) kernel.Store {
	return kernel.Store{Type: ty, Address: at(allocation, offset), Mode: mode, Value: term.Zero}
}

// run follows one path to its return, and lists its summaries.
func run(c *outline.Checker, x *outline.Context, code ...kernel.Instruction) (all []*outline.Summary) {
	for _, in := range code {
		var focus *int
		if address, ok := kernel.AddressOf(in); ok {
			allocation, _ := address.Allocation.Small()
			focus = &allocation
		}
		all = append(all, c.Perform(x, kernel.Statement{Instruction: in}, focus, outline.Result{}))
	}
	return append(all, x.Summary(kernel.Span{}))
}

func allHold(t *testing.T, goals iter.Seq[outline.Goal]) bool {
	return !slices.ContainsFunc(slices.Collect(goals), func(goal outline.Goal) bool {
		var facts []*term.Term
		for _, h := range goal.Hypotheses() {
			facts = append(facts, h.Term)
		}
		return arith.Prove(t.Context(), facts, goal.Claim, arith.Full) == nil
	})
}

func TestRaceGoalsHoldOnlyWithoutARace(t *testing.T) {
	own, next := store(shared, thread, term.U8, kernel.Mode{}), kernel.Load{Target: local, Address: at(shared, term.Add(thread, term.One))}
	inGrid := term.Add(term.Mul(term.Var(kernel.BlockX), term.Input(kernel.BlockDimX)), thread)
	inBlock, onDevice := kernel.Mode{Atomic: true, Scope: kernel.Cta}, kernel.Mode{Atomic: true, Scope: kernel.Gpu}
	for name, test := range map[string]struct {
		code []kernel.Instruction
		safe bool
	}{
		"a byte each":                     {[]kernel.Instruction{own}, true},
		"words that overlap":              {[]kernel.Instruction{store(shared, thread, term.U32, kernel.Mode{})}, false},
		"a neighbour's byte":              {[]kernel.Instruction{own, next}, false},
		"a neighbour's, after a barrier":  {[]kernel.Instruction{own, barrier, next}, true},
		"the same bytes in every block":   {[]kernel.Instruction{store(global, thread, term.U8, kernel.Mode{})}, false},
		"a byte each in the grid":         {[]kernel.Instruction{store(global, inGrid, term.U8, kernel.Mode{})}, true},
		"an atomic of the device's scope": {[]kernel.Instruction{store(global, term.Zero, term.U32, onDevice)}, true},
		"an atomic of the block's scope":  {[]kernel.Instruction{store(global, term.Zero, term.U32, inBlock)}, false},
	} {
		c := newChecker()
		assert.Equal(t, test.safe, allHold(t, c.Pairs(run(c, c.Start(), test.code...)).Races()), name)
	}
}

func TestABarrierMayDependOnTheBlockButNotOnTheThread(t *testing.T) {
	for position, uniform := range map[int]bool{kernel.BlockX: true, kernel.ThreadX: false} {
		c, condition := newChecker(), term.Less(term.Var(position), term.Int(8))
		taken, skipped := c.Start(), c.Start()
		taken.Assume(condition, outline.Condition)
		skipped.Assume(term.Not(condition), outline.Condition)
		assert.Equal(t, uniform, allHold(t, c.Pairs(append(run(c, taken, barrier), run(c, skipped)...)).Divergences()), condition)
	}
}

func TestAnAssignmentWrapsUnlessItIsForgotten(t *testing.T) {
	c := newChecker()
	x, assign := c.Start(), kernel.Statement{Instruction: kernel.Assign{Target: local, Value: term.Mul(term.Input(kernel.BlockDimX), term.Int(5))}}
	c.Perform(x, assign, nil, outline.Result{Computed: true})
	assert.Equal(t, term.Int(64*5%256), c.Operand(x, term.Var(local)))
	c.Perform(x, assign, nil, outline.Result{})
	assert.Nil(t, c.Operand(x, term.Add(term.Var(local), term.One)))
}
