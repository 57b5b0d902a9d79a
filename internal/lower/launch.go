package lower

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/lower/tidy"
	"github.com/cuq-verifier/cuq/internal/term"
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
	allocation.Base = l.simplify(term.Mul(term.Int(align), position))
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

// assumeLaunch adds what is assumed about the launch's shape. mentioned says which axes the contract speaks of.
func (l *lowering) assumeLaunch(mentioned [3]bool, strict bool) {
	if l.kernel.Contract.EarlyExit = l.entry.Contract.EarlyExit; l.kernel.Contract.EarlyExit {
		l.assume("allow early_exit: a thread that has returned holds no barrier up")
	}
	if l.entry.Contract.SharedRefWrites {
		l.assume("allow shared_ref_writes: an atomic write through a shared reference is no fault")
	}
	used := map[int]bool{}
	for _, block := range l.kernel.Blocks {
		for _, t := range tidy.Terms(block) {
			for _, local := range t.Vars() {
				used[local] = true
			}
		}
	}
	var flat, bounded []string
	for axis, name := range axes {
		block, grid := term.Input(kernel.BlockDimX+axis), term.Input(kernel.GridDimX+axis)
		if axis > 0 && !strict && !mentioned[axis] && !l.sized[axis] && !used[kernel.ThreadX+axis] && !used[kernel.BlockX+axis] {
			flat = append(flat, name)
			l.given(term.Equal(block, term.One), "block_dim."+name+" == 1")
			l.given(term.Equal(grid, term.One), "grid_dim."+name+" == 1")
			continue
		}
		l.found.blockHasRows = l.found.blockHasRows || axis > 0 && l.usesLanes
		if !strict {
			bounded = append(bounded, name)
			l.given(term.AtMost(term.Mul(grid, block), term.Pow2(term.Int(31))), fmt.Sprintf("grid_dim.%[1]s * block_dim.%[1]s <= 2^31", name))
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
