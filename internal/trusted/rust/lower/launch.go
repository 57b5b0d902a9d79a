package lower

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/internal/trusted/tidy"
)

func (l *lowering) newInput(input kernel.Input) *term.Term {
	l.kernel.Inputs = append(l.kernel.Inputs, input)
	return term.Input(kernel.FirstInput + len(l.kernel.Inputs) - 1)
}

// boundedInput adds an input that lies between two numbers, both included.
func (l *lowering) boundedInput(input kernel.Input, least, most *term.Term) *term.Term {
	t := l.newInput(input)
	l.given(term.AtMost(least, t), fmt.Sprintf("%s >= %s", input.Name, least))
	l.given(term.AtMost(t, most), fmt.Sprintf("%s <= %s", input.Name, most))
	return t
}

// given adds an implicit assumption to the contract.
func (l *lowering) given(condition *term.Term, text string, binders ...kernel.Binder) {
	switch {
	case condition.Is(term.OpAnd):
		l.given(condition.Args[0], text, binders...)
		l.given(condition.Args[1], text, binders...)
	case !condition.IsTrue():
		l.kernel.Contract.Requires = append(l.kernel.Contract.Requires, kernel.Clause{Binders: binders, Body: condition, Text: text})
	}
}

// allocate adds an allocation at any address that is aligned and not null, and returns its number.
func (l *lowering) allocate(allocation kernel.Allocation, align int) int {
	position := l.boundedInput(kernel.Input{Name: "address of " + allocation.Name, Type: term.U64, Role: kernel.Placement}, term.One, greatest(term.U64))
	return l.allocateAt(allocation, l.simplify(term.Mul(term.Int(align), position)))
}

func (l *lowering) allocateAt(allocation kernel.Allocation, base *term.Term) int {
	allocation.Base = base
	l.kernel.Allocations = append(l.kernel.Allocations, allocation)
	return len(l.kernel.Allocations)
}

// separateAddresses keeps apart, and below 2^64, the allocations whose addresses become numbers.
// No other code can tell where an allocation lies.
func (l *lowering) separateAddresses() {
	var seen []kernel.Allocation
	for _, index := range slices.Sorted(maps.Keys(l.addressed)) {
		a := l.kernel.Allocations[index-1]
		end := term.Add(a.Base, a.Extent)
		l.given(term.AtMost(end, greatest(term.U64)), a.Name+" lies within the address space")
		for _, b := range seen {
			apart := term.Or(term.AtMost(end, b.Base), term.AtMost(term.Add(b.Base, b.Extent), a.Base))
			l.given(apart, a.Name+" and "+b.Name+" do not overlap")
		}
		seen = append(seen, a)
	}
}

// assumeLaunch adds what is assumed about the launch's shape. It only fills what the contract and the code leave open.
func (l *lowering) assumeLaunch(written *contract.Translation, strict bool) {
	if l.kernel.Contract.EarlyExit = l.entry.Contract.EarlyExit; l.kernel.Contract.EarlyExit {
		l.assume("allow early_exit: a thread that has returned holds no barrier up")
	}
	if l.entry.Contract.SharedRefWrites {
		l.assume("allow shared_ref_writes: an atomic write through a shared reference is no fault")
	}
	read := leavesOf(l.kernel)
	for input, onlyTested := range l.onlyTested {
		read[term.Input(input)] = read[term.Input(input)] && !onlyTested
	}
	var flat, bounded []string
	for axis, name := range axes {
		block, grid := term.Input(kernel.BlockDimX+axis), term.Input(kernel.GridDimX+axis)
		matters := read[block] || read[grid] || read[term.Var(kernel.ThreadX+axis)] || read[term.Var(kernel.BlockX+axis)]
		if axis > 0 && !strict && !written.Mentions[axis] && !l.sized[axis] && !matters && !l.known.varies[axis] {
			flat = append(flat, name)
			l.given(term.Equal(block, term.One), "block_dim."+name+" == 1")
			l.given(term.Equal(grid, term.One), "grid_dim."+name+" == 1")
			continue
		}
		l.found.varies[axis] = l.found.varies[axis] || l.tookFlat[axis]
		if !strict && !overridesThreadBound(written.Requires, axis) {
			bounded = append(bounded, name)
			l.given(threadBound(axis), fmt.Sprintf("grid_dim.%[1]s * block_dim.%[1]s <= 2^31", name))
		}
	}
	l.assume("the launch is within the hardware's limits")
	if len(flat) > 0 {
		l.assume("the %s sizes are 1", listed(flat))
	}
	if len(bounded) > 0 {
		l.assume("grid_dim * block_dim is at most 2^31 along %s", listed(bounded))
	}
}

// leavesOf holds the variables and the inputs that can influence a tidied kernel.
func leavesOf(k *kernel.Kernel) map[*term.Term]bool {
	leaves := map[*term.Term]bool{}
	for _, block := range k.Blocks {
		for _, t := range tidy.Terms(block) {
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

// isFlat lets a lane take the sizes of y or z to be 1, without its use counting as a read of
// them. If something else makes them vary, the pass starts over.
func (l *lowering) isFlat(axis int) bool {
	l.tookFlat[axis] = true
	return !l.known.varies[axis]
}

// lane is the thread's lane.
func (l *lowering) lane() *term.Term {
	rank, width := term.Var(kernel.ThreadX), term.Input(kernel.BlockDimX)
	switch flatY, flatZ := l.isFlat(1), l.isFlat(2); {
	case !flatY && !flatZ:
		rank = kernel.Rank
	case !flatY:
		rank = term.Add(rank, term.Mul(width, term.Var(kernel.ThreadY)))
	case !flatZ:
		rank = term.Add(rank, term.Mul(width, term.Var(kernel.ThreadZ)))
	}
	return term.Mod(rank, term.Int(kernel.WarpSize))
}

// flatnessTest matches the functions by which cuda-oxide's index_1d and index_2d check that the
// launch has no further dimension. They ask for what the default assumes.
var flatnessTest = regexp.MustCompile(`^cuda_device::(?:\w+::)*(?:one|at_most_two)_dimensional_launch(?:::<|$)`)

// launchSize reads a size of the block or the grid.
func (l *lowering) launchSize(input int) *term.Term {
	inTest := flatnessTest.MatchString(l.frame.name)
	for s := l.site.Scope; s > 0; s = l.frame.body.Scopes[s].Parent {
		inTest = inTest || flatnessTest.MatchString(l.frame.body.Scopes[s].Inlined)
	}
	onlyTested, seen := l.onlyTested[input]
	l.onlyTested[input] = inTest && l.crate.Dialect == rustc.CUDAOxide && (onlyTested || !seen)
	return term.Input(input)
}

// dropFlatAxes removes the tests of the y and z sizes that the dialects make, where the contract has them be 1.
func (l *lowering) dropFlatAxes() {
	flat := map[*term.Term]*term.Term{}
	for _, size := range []int{kernel.BlockDimY, kernel.BlockDimZ, kernel.GridDimY, kernel.GridDimZ} {
		isFixed := func(c kernel.Clause) bool {
			return len(c.Binders) == 0 && c.Body == term.Equal(term.Input(size), term.One)
		}
		if slices.ContainsFunc(l.kernel.Contract.Requires, isFixed) {
			flat[term.Input(size)] = term.One
		}
	}
	if err := tidy.Specialise(l.kernel, flat); err != nil {
		l.unsupported("%v", err)
	}
}
