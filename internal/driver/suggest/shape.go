package suggest

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	oneBlock  = "grid_dim.x == 1"
	oneThread = "block_dim.x == 1"
	ofWarps   = " % 32 == 0"
)

// reads holds the indices and sizes of the launch that a kernel uses, and the sizes of block that it hints at.
type reads struct {
	leaves, tested map[*term.Term]bool
	meets, warps   bool
	// blockScoped is set if an atomic in global memory holds within one block only.
	blockScoped bool
	sizes       []int
}

func readsOf(k *kernel.Kernel) reads {
	r := reads{leaves: map[*term.Term]bool{}, tested: map[*term.Term]bool{}}
	note := func(t *term.Term, leastSize int) {
		t.Walk(func(part *term.Term) {
			r.leaves[part] = true
			if size, ok := part.Small(); ok && size >= leastSize {
				r.hint(size)
			}
		})
	}
	for _, block := range k.Blocks {
		for _, statement := range block.Statements {
			for _, operand := range kernel.Operands(statement.Instruction) {
				note(operand, 8) // smaller numbers are the sizes of elements
			}
			if in, ok := statement.Instruction.(kernel.Update); ok && in.Scope == kernel.Cta {
				allocation, _ := in.Address.Allocation.Small()
				r.blockScoped = r.blockScoped || bufferOf(k, allocation) != nil
			}
			if meet, ok := statement.Instruction.(kernel.Meet); ok {
				r.meets, r.warps = true, r.warps || meet.Mask != nil
			}
		}
		if branch, ok := block.Terminator.(kernel.Branch); ok {
			note(branch.Condition, 4)
			branch.Condition.Walk(func(part *term.Term) { r.tested[part] = true })
		}
	}
	for _, allocation := range k.Allocations {
		if bytes, ok := allocation.Extent.Small(); ok && allocation.Space == kernel.Shared {
			elements := max(bytes/max(allocation.Stride, 1), 1)
			r.hint(elements / 2)
			r.hint(1 << (bits.Len(uint(elements)) - 1)) // without a halo
			r.hint(elements)
		}
	}
	if r.warps {
		r.hint(kernel.WarpSize)
	}
	slices.SortFunc(r.sizes, func(a, b int) int { return b - a })
	return r
}

func (r *reads) hint(size int) {
	if size >= 4 && size <= 1024 && (size&(size-1) == 0 || size%kernel.WarpSize == 0) {
		r.sizes = lists.AppendNew(r.sizes, size)
	}
}

func (r reads) has(index int) bool { return r.leaves[term.Var(index)] }

// shapes lists conditions on the launch that might keep a kernel from racing or diverging, the
// mildest first. None allows only one thread.
func shapes(k *kernel.Kernel) [][]string {
	r, pins := readsOf(k), pinsOf(k)
	var all [][]string
	for _, flat := range r.flattenings(pins) {
		for _, block := range r.blocks(pins) {
			all = append(all, slices.Concat(flat, block))
		}
		if whole := r.wholeWarps(k); len(whole) > 1 {
			all = append(all, slices.Concat(flat, whole))
		}
		for _, pitch := range lists.Filter(pitches(demandsOf(k)), speaksOfLaunch) {
			all = append(all, append(slices.Clone(flat), inequality(k, pitch)))
		}
	}
	return all
}

// flattenings fix the sizes along which the kernel does not tell its threads apart.
func (r reads) flattenings(pins map[*term.Term]*term.Term) [][]string {
	var unused, unusedAlongX, higher []string
	alongOthers := r.has(kernel.ThreadY) || r.has(kernel.BlockY) || r.has(kernel.ThreadZ) || r.has(kernel.BlockZ)
	for index := kernel.ThreadX; index <= kernel.BlockZ; index++ {
		clause := launchNames[index-1] + " == 1"
		switch {
		case pins[term.Input(index)] != nil:
		case index != kernel.ThreadX && index != kernel.BlockX:
			if higher = append(higher, clause); !r.has(index) {
				unused = append(unused, clause)
			}
		case !r.has(index) && (alongOthers || r.has(kernel.ThreadX+kernel.BlockX-index)):
			unusedAlongX = append(unusedAlongX, clause)
		}
	}
	// Nearly every kernel needs the first, and the few others lose it again when the proof is found.
	unused = slices.Concat(unusedAlongX, unused)
	all := [][]string{unused}
	if r.blockScoped && !slices.Contains(unused, oneBlock) {
		all = append(all, append(slices.Clone(unused), oneBlock))
	}
	// A kernel that counts its threads along all three axes is also meant for a line of them.
	if r.has(kernel.ThreadZ) && len(higher) > 0 && len(unusedAlongX) < 2 {
		all = append(all, lists.AppendNew(slices.Clone(unused), higher...))
	}
	return all
}

func (r reads) blocks(pins map[*term.Term]*term.Term) [][]string {
	all := [][]string{nil}
	if pins[term.Input(kernel.BlockDimX)] != nil || !r.has(kernel.ThreadX) {
		return all
	}
	if r.warps || slices.Contains(r.sizes, kernel.WarpSize) {
		all = append(all, []string{"block_dim.x" + ofWarps})
	}
	if r.warps && r.has(kernel.ThreadY) { // a warp for each row
		all = append(all, []string{fmt.Sprint("block_dim.x == ", kernel.WarpSize)})
	}
	if r.meets {
		all = append(all, []string{"block_dim.x.is_power_of_two()"})
	}
	for _, width := range r.sizes {
		if !r.has(kernel.ThreadY) && r.meets && width > 8 {
			all = append(all, []string{fmt.Sprint("block_dim.x <= ", width)}, []string{fmt.Sprint("block_dim.x == ", width)})
			continue
		}
		for _, height := range r.sizes {
			if r.has(kernel.ThreadY) && r.meets && height <= width && width*height <= 1024 {
				all = append(all, []string{fmt.Sprint("block_dim.x == ", width), fmt.Sprint("block_dim.y == ", height)})
			}
		}
	}
	if r.has(kernel.ThreadY) && r.meets {
		all = append(all, []string{"block_dim.x == block_dim.y"})
	}
	for _, width := range r.sizes {
		switch {
		case width < kernel.WarpSize:
		case !r.meets:
			all = append(all, []string{fmt.Sprint("block_dim.x <= ", width)})
		case r.warps && r.has(kernel.ThreadY): // it may read y only to find its lane
			all = append(all, []string{fmt.Sprint("block_dim.x == ", width), "block_dim.y == 1"})
		}
	}
	return all
}

// fullBlock is a shape with the largest block that the clauses under it allow, or nil. An array with a
// cell for each warp bounds the block, and a smaller one leaves cells unwritten.
func fullBlock(shape, clauses []string) []string {
	for _, clause := range clauses {
		if size, ok := strings.CutPrefix(clause, "block_dim.x <= "); ok && size != "1" && !slices.Contains(shape, clause) {
			return append(lists.Filter(shape, func(other string) bool { return !strings.HasPrefix(other, "block_dim.x") }), "block_dim.x == "+size)
		}
	}
	return nil
}

// wholeWarps lets no guard on a size split a warp whose lanes go on to meet.
func (r reads) wholeWarps(k *kernel.Kernel) []string {
	clauses := []string{"block_dim.x" + ofWarps}
	for i, input := range k.Inputs {
		if r.warps && r.tested[term.Input(kernel.FirstInput+i)] && input.Type.Bits() >= 32 && input.Role != kernel.FloatBits {
			clauses = append(clauses, input.Name+ofWarps)
		}
	}
	return clauses
}
