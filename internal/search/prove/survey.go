package prove

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// loneCell is the spacing of a cell that is in no array.
var loneCell = term.U64.Count()

// access is a summary, with the values that it moves.
type access struct {
	*outline.Summary
	outline.Transfer
}

func (a access) round() (int, bool) { return a.Ghosts[outline.Count(outline.OfBlock)].Small() }
func (a access) stores() bool       { return a.Touch.Writes }
func (a access) onlyLoads() bool    { return !a.Touch.Writes }
func (a access) updates() bool      { return a.Touch.Reads && a.Touch.Writes }

// amount is what an update adds unless the cell wraps, or nil if it does something else.
func (a access) amount() *term.Term {
	for _, gave := range alternatives(idealised(a.Gave)) {
		if step := normal(term.Sub(gave, idealised(a.Got))); a.updates() && a.Stores == term.One &&
			!mentions(step, func(symbol int) bool { return slices.Contains(a.Got.Vars(), symbol) }) {
			return signedStep(a.Type, step)
		}
	}
	return nil
}

// site is some cells, with the atomic operations on them.
type site struct {
	cells      outline.Cells
	operations []access
	// confined says that one block uses each cell.
	confined bool
	// startsAnyhow says that the contract leaves open what the cells start as.
	startsAnyhow bool
}

// survey is a script without protocols, from which to guess them.
type survey struct {
	*explorer
	// accesses are the touches whose values the script knows.
	touches, accesses []access
	// contested lists the allocations on which threads may race, for all that the script knows.
	contested []int
	// stated is the clause that the guesses are to follow, or else zero.
	stated kernel.Protocol
}

func usesAtomics(k *kernel.Kernel) bool {
	return len(instructions[kernel.Update](k)) > 0 ||
		slices.ContainsFunc(instructions[kernel.Store](k), func(s kernel.Store) bool { return s.Mode.Atomic })
}

// maySignal reports whether an access is atomic, or may be to a single shared word.
func maySignal(k *kernel.Kernel, instruction kernel.Instruction) bool {
	var atomic bool
	switch in := instruction.(type) {
	case kernel.Load:
		atomic = in.Mode.Atomic
	case kernel.Store:
		atomic = in.Mode.Atomic
	case kernel.Update:
		return true
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Fence, kernel.Meet:
		return false
	}
	address, _ := kernel.AddressOf(instruction)
	n, fixed := address.Allocation.Small()
	return atomic || !fixed || n > 0 && n <= len(k.Allocations) && k.Allocations[n-1].Space == kernel.Shared &&
		(address.Offset.IsConst() || k.Allocations[n-1].Holds != 0)
}

// newSurvey runs e, and returns nil if it stops.
func newSurvey(e *explorer) *survey {
	e.transfers = map[*outline.Summary]outline.Transfer{}
	root := e.explore()
	if e.stopped() {
		return nil
	}
	s, summaries := &survey{explorer: e}, root.allSummaries()
	for _, summary := range summaries {
		if summary.Touch != nil {
			s.touches = append(s.touches, access{summary, e.transfers[summary]})
		}
	}
	s.accesses = lists.Filter(s.touches, access.IsKnown)
	for goal := range e.Pairs(summaries).Races() {
		if allocation := goal.About[0].Touch.Allocation; !slices.Contains(s.contested, allocation) && e.solver.prove(goal, arith.Normal) == nil {
			s.contested = append(s.contested, allocation)
		}
	}
	return s
}

func (e *explorer) holds(at *outline.Summary, claim *term.Term) bool {
	x := outline.Context{Facts: at.Path}
	return outline.Trivial(claim) || e.solver.prove(x.Goal(claim), arith.Normal) != nil
}

// sites groups the atomic operations by the cells that they use, and leaves out shared cells with no known start.
func (s *survey) sites() (all []site) {
	atomics := lists.Filter(s.accesses, func(a access) bool { return a.Touch.Mode.Atomic })
	for _, inAllocation := range groupBy(atomics, func(a access) int { return a.Touch.Allocation }) {
		spacing := spacingOf(inAllocation)
		first := func(a access) *big.Int {
			return new(big.Int).Mod(arith.Normalize(idealised(a.Touch.Offset)).Constant(), spacing)
		}
		for _, operations := range groupBy(inAllocation, func(a access) string { return first(a).String() }) {
			some := operations[0]
			found := site{
				cells:      outline.Cells{Allocation: some.Touch.Allocation, First: first(some), Spacing: spacing, Type: some.Type},
				operations: operations, confined: true,
			}
			if s.IsShared(some.Touch.Allocation) && s.findOpening(&found) || s.findStart(&found) {
				s.findHome(&found)
				all = append(all, found)
			}
		}
	}
	return all
}

func spacingOf(accesses []access) *big.Int {
	spacing := new(big.Int)
	for _, a := range accesses {
		for _, monomial := range arith.Normalize(idealised(a.Touch.Offset)).Monomials() {
			spacing.GCD(nil, nil, spacing, monomial.Coefficient)
		}
	}
	if spacing.Sign() == 0 {
		return loneCell
	}
	return spacing
}

// findOpening looks for the first store of a uniform value to shared cells.
func (s *survey) findOpening(found *site) bool {
	c := &found.cells
	for _, a := range s.accesses {
		round, known := a.round()
		elsewhere := a.Touch.Offset.IsConst() && new(big.Int).Mod(a.Touch.Offset.Value, c.Spacing).Cmp(c.First) != 0
		if known && !elsewhere && a.Touch.Allocation == c.Allocation && !a.Touch.Reads && isUniform(a.Gave) && (c.Start == nil || round+1 < c.Opening) {
			c.Start, c.Opening = a.Gave, round+1
		}
	}
	found.operations = lists.Filter(found.operations, func(a access) bool {
		round, known := a.round()
		return !known || round >= c.Opening
	})
	return c.Start != nil && len(found.operations) > 0
}

// findStart tries the stated start, and the values that the contract compares the cells with.
func (s *survey) findStart(found *site) bool {
	c := &found.cells
	numbers, types := []*term.Term{term.Zero}, []term.Type(nil)
	for _, clause := range s.Kernel.Contract.Requires {
		if reads := lists.Filter(s.solver.contract.readsIn(clause.Body), func(read *term.Term) bool { return read.Op.Allocation == c.Allocation }); len(reads) > 0 {
			for _, read := range reads {
				types = lists.AppendNew(types, read.Op.Type)
			}
			clause.Body.Walk(func(sub *term.Term) {
				if sub.Is(term.OpEqual) {
					numbers = lists.AppendNew(numbers, lists.Filter(sub.Args[:2], func(n *term.Term) bool { return isUniform(n) && !n.Is(term.OpInitial) })...)
				}
			})
		}
	}
	if s.stated.Start != nil && s.stated.Allocation == c.Allocation {
		numbers, types = []*term.Term{s.stated.Start}, lists.AppendNew(types, c.Type)
	}
	for _, c.Type = range types {
		for _, n := range numbers {
			c.Start = s.Pin(outline.Unsigned(c.Type, n))
			if every(found.operations, func(a access) bool { return s.holds(a.Summary, c.StartsAt(a.Touch.Offset)) }) {
				return true
			}
		}
	}
	// A lock or a claim works whatever its cell starts as.
	c.Type = found.operations[0].Type
	c.Start, found.startsAnyhow = c.AsLaunched(), true
	return !s.IsShared(c.Allocation)
}

// findHome names the block that uses each global cell, if there is only one.
func (s *survey) findHome(found *site) {
	for x := kernel.ThreadX; x <= kernel.BlockZ; x++ {
		found.cells.Home[x-1] = term.Zero
		if x < kernel.BlockX || s.IsShared(found.cells.Allocation) {
			continue
		}
		if index := s.fixedCoordinate(x, found.cells, found.operations); index != nil {
			found.cells.Home[x-1] = index
		} else {
			found.confined = false
		}
	}
}
