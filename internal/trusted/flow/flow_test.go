package flow_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// A node dominates another if every path from the root to that one passes it.
func TestDominatorsAgreeWithTheirDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		count, edges := 1+random.IntN(10), map[int][]int{}
		for range random.IntN(3 * count) {
			from := random.IntN(count)
			edges[from] = append(edges[from], random.IntN(count))
		}
		g := flow.Edges(edges)
		reached, dominator := g.Reach(0), g.Dominators(0)
		require.Len(t, dominator, len(reached)-1, edges)
		for _, node := range reached[1:] {
			var want, got []int
			for _, other := range reached {
				avoiding := g.Without(func(n int) bool { return n == other })
				if other == 0 || other != node && !slices.Contains(avoiding.Reach(0), node) {
					want = append(want, other)
				}
			}
			for at := node; at != 0; at = dominator[at] {
				got = append(got, dominator[at])
			}
			require.ElementsMatch(t, want, got, "node %d of %v", node, edges)
		}
	}
}

const (
	row = kernel.FirstLocal + iota
	column
	tile
)

func block(end kernel.Terminator, instructions ...kernel.Instruction) kernel.Block {
	b := kernel.Block{Terminator: end}
	for _, in := range instructions {
		b.Statements = append(b.Statements, kernel.Statement{Instruction: in})
	}
	return b
}

// nested has a loop of one block inside another, and a block that nothing reaches.
var nested = &kernel.Kernel{Blocks: []kernel.Block{
	block(kernel.Goto{Target: 3}, kernel.Assign{Target: row, Value: term.Var(kernel.ThreadX)}),
	block(kernel.Branch{Condition: term.Var(column), Yes: 1, No: 2}, kernel.Put{First: tile, Count: 2, Index: term.Zero, Value: term.One}),
	block(kernel.Goto{Target: 3}, kernel.Fence{}, kernel.Meet{Target: tile}),
	block(kernel.Branch{Condition: term.Var(row), Yes: 1, No: 4}, kernel.Assign{Target: column, Value: term.One}),
	block(kernel.Return{}),
	block(kernel.Goto{Target: 1}),
}}

func TestLoopsComeOutermostFirst(t *testing.T) {
	assert.Equal(t, []int{0, 3, 1, 2, 4}, flow.Order(nested))
	assert.Equal(t, []*flow.Loop{
		{Header: 3, Blocks: []int{3, 1, 2}, Contains: flow.SetOf(1, 2, 3), Assigns: flow.SetOf(column, tile, tile+1), Meets: true},
		{Header: 1, Blocks: []int{1}, Contains: flow.SetOf(1), Assigns: flow.SetOf(tile, tile+1)},
	}, flow.Loops(nested))
}

func TestLivenessGoesRoundLoops(t *testing.T) {
	live := flow.Live(nested, func(live flow.Set, _ kernel.Site, in kernel.Instruction) {
		if target, ok := kernel.Target(in); ok {
			delete(live, target)
		}
		live.AddVars(kernel.Operands(in)...)
	})
	assert.Equal(t, flow.Liveness{flow.SetOf(kernel.ThreadX), flow.SetOf(row, column), flow.SetOf(row), flow.SetOf(row), {}}, live[:5])
	assert.Equal(t, flow.SetOf(row, column), live.AtExit(nested.Blocks[3]))
}
