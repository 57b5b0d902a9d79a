package ir

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Axes names the dimensions of a launch.
var Axes = [3]string{"x", "y", "z"}

// Launch says what a front end knows of the launch's shape, beside the code and the contract.
type Launch struct {
	// Strict drops the assumptions that go beyond the hardware's limits.
	Strict bool
	// Sized marks the axes that an attribute gives more than one thread.
	Sized [3]bool
	// OnlyTested marks the sizes that nothing reads but a test that they are 1.
	OnlyTested map[int]bool
}

// AssumeLaunch adds what is assumed about the launch's shape. It only fills what the contract and the code leave open.
func (b *Builder) AssumeLaunch(written *contract.Translation, launch Launch) {
	b.assumeScheduling(written)
	read := leavesOf(b.Kernel)
	for input, onlyTested := range launch.OnlyTested {
		read[term.Input(input)] = read[term.Input(input)] && !onlyTested
	}
	var flat, bounded []string
	for axis, name := range Axes {
		block, grid := term.Input(kernel.BlockDimX+axis), term.Input(kernel.GridDimX+axis)
		matters := read[block] || read[grid] || read[term.Var(kernel.ThreadX+axis)] || read[term.Var(kernel.BlockX+axis)]
		if axis > 0 && !launch.Strict && !written.Mentions[axis] && !launch.Sized[axis] && !matters && !b.Lifted.varies[axis] {
			flat = append(flat, name)
			b.Given(term.Equal(block, term.One), "block_dim."+name+" == 1")
			b.Given(term.Equal(grid, term.One), "grid_dim."+name+" == 1")
			continue
		}
		b.Seen.varies[axis] = b.Seen.varies[axis] || b.tookFlat[axis]
		if !launch.Strict && !overridesThreadBound(written.Requires, axis) {
			bounded = append(bounded, name)
			b.Given(threadBound(axis), fmt.Sprintf("grid_dim.%[1]s * block_dim.%[1]s <= 2^31", name))
		}
	}
	b.Assume("the launch is within the hardware's limits")
	if len(flat) > 0 {
		b.Assume("the %s sizes are 1", Listed(flat))
	}
	if len(bounded) > 0 {
		b.Assume("grid_dim * block_dim is at most 2^31 along %s", Listed(bounded))
	}
}

// assumeScheduling adds what the contract says of how blocks start and end.
func (b *Builder) assumeScheduling(written *contract.Translation) {
	if resident := written.Resident; resident != nil {
		input := &b.Kernel.Inputs[resident.Index-kernel.FirstInput]
		input.Type, input.Role = term.U64, kernel.Residency
		b.Given(term.AtMost(term.One, resident), "resident_blocks >= 1")
	}
	if b.Kernel.Contract.OrderedBlocks = written.OrderedBlocks; written.OrderedBlocks {
		b.Assume("allow ordered_blocks: blocks start in the order of their indices")
	}
	if written.NonTermination {
		b.Assume("allow non_termination: a launch may hang")
	}
}

// leavesOf holds the variables and the inputs that can influence a tidied kernel.
func leavesOf(k *kernel.Kernel) map[*term.Term]bool {
	leaves := map[*term.Term]bool{}
	for _, block := range k.Blocks {
		for _, t := range block.Terms() {
			t.Walk(func(part *term.Term) { leaves[part] = part.Kind != term.KindApply })
		}
	}
	return leaves
}

func threadBound(axis int) *term.Term {
	return term.AtMost(term.Mul(term.Input(kernel.GridDimX+axis), term.Input(kernel.BlockDimX+axis)), mostThreads)
}

func overridesThreadBound(written []kernel.Clause, axis int) bool {
	return slices.ContainsFunc(written, func(c kernel.Clause) bool { return sizesGrid(c, term.Input(kernel.GridDimX+axis)) })
}

// IsFlat lets a lane take the sizes of y or z to be 1, without its use counting as a read of
// them. If something else makes them vary, the pass starts over.
func (b *Builder) IsFlat(axis int) bool {
	b.tookFlat[axis] = true
	return !b.Lifted.varies[axis]
}

// Lane is the thread's lane.
func (b *Builder) Lane() *term.Term { return term.Mod(b.Rank(), term.Int(kernel.WarpSize)) }

// BlockSize is the number of threads in a block, likewise.
func (b *Builder) BlockSize() *term.Term {
	size := term.Input(kernel.BlockDimX)
	for axis := 1; axis < len(Axes); axis++ {
		if !b.IsFlat(axis) {
			size = term.Mul(size, term.Input(kernel.BlockDimX+axis))
		}
	}
	return size
}

// Rank is the thread's number in its block, likewise.
func (b *Builder) Rank() *term.Term {
	rank, width := term.Var(kernel.ThreadX), term.Input(kernel.BlockDimX)
	switch flatY, flatZ := b.IsFlat(1), b.IsFlat(2); {
	case !flatY && !flatZ:
		rank = kernel.Rank
	case !flatY:
		rank = term.Add(rank, term.Mul(width, term.Var(kernel.ThreadY)))
	case !flatZ:
		rank = term.Add(rank, term.Mul(width, term.Var(kernel.ThreadZ)))
	}
	return rank
}
