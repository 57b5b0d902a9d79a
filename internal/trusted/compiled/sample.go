package compiled

import (
	"math/big"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// In a sample, allocations lie far apart, and keep the low bits of their addresses.
const (
	allocationShift = 52
	keptBits        = 20
)

// sample is a launch, as both a kernel and its PTX see it.
type sample struct {
	kernel *kernel.Kernel
	launch *kernel.Launch
	seed   uint64
	// starts has the address of each allocation that the kernel never writes.
	starts map[int]*big.Int
}

func newSample(k *kernel.Kernel, launch *kernel.Launch, seed int) *sample {
	s := &sample{kernel: k, launch: launch, seed: uint64(seed), starts: map[int]*big.Int{}}
	for _, p := range k.Parameters {
		if p.Value == nil {
			s.starts[p.Allocation] = s.fixed(addressOf(k, kernel.Address{Allocation: term.Int(p.Allocation), Offset: term.Zero}))
		}
	}
	for _, op := range operationsOf(k) {
		if op.Kind == Storing || op.Kind == Updating {
			for _, allocation := range k.AllocationsAt(op.address) {
				delete(s.starts, allocation)
			}
		}
	}
	return s
}

// fixed evaluates a term over the launch's inputs.
func (s *sample) fixed(t *term.Term) *big.Int { return t.Eval(&run{sample: s}) }

func addressOf(k *kernel.Kernel, at kernel.Address) *term.Term {
	start := term.Add(term.Mul(at.Allocation, term.Int(1<<allocationShift)), term.Mod(k.Base(at.Allocation), term.Int(1<<keptBits)))
	return term.Add(start, at.Offset)
}

// read is nil unless the address lies in an allocation that the kernel never writes.
func (s *sample) read(address *big.Int, offset int, ty term.Type) *big.Int {
	allocation := int(new(big.Int).Rsh(address, allocationShift).Int64())
	if s.starts[allocation] == nil {
		return nil
	}
	return s.launch.Initial(allocation, new(big.Int).Sub(address, s.starts[allocation]).Int64()+int64(offset), ty)
}

// arguments gives values to the PTX's parameters, if those of the kernel line up with them. It leaves out aggregates.
func (c *checker) arguments(s *sample) map[int]*big.Int {
	values := map[int]*big.Int{}
	var roots []string
	for _, p := range c.kernel.Parameters {
		root, _, _ := strings.Cut(strings.ReplaceAll(p.Name, "[", "."), ".")
		roots = append(roots, root)
	}
	if roots = slices.Compact(roots); len(roots) != len(c.entry.Parameters) || slices.ContainsFunc(roots, func(root string) bool { return strings.Contains(root, " ") }) {
		return values
	}
	for _, p := range c.kernel.Parameters {
		set := func(offset int, value *term.Term) {
			if slot, read := c.slots[[2]int{slices.Index(roots, p.Name), offset}]; read {
				values[slot] = s.fixed(value)
			}
		}
		if p.Value != nil {
			set(0, p.Value)
			continue
		}
		// A slice is its address and then its length.
		at := kernel.Address{Allocation: term.Int(p.Allocation), Offset: p.Offset}
		set(0, term.If(term.Equal(term.Add(c.kernel.Base(at.Allocation), at.Offset), term.Zero), term.Zero, addressOf(c.kernel, at)))
		set(8, p.Length)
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
