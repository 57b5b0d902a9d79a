package refute

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	shrinkWork   = 6_000_000
	shrinkRounds = 3
)

// shrinker looks for the same kind of fault in ever smaller launches.
type shrinker struct {
	*subject
	best  *finding
	limit int
	// order lists the inputs by how much their size matters.
	order []int
}

// shrink makes a finding's launch, and then its schedule, as small as it can.
func (s *subject) shrink(found *finding) *finding {
	trim := s.trim
	if found.hang != nil {
		trim = func(hang *finding) *finding { return hang } // every thread has its part in a fair run
	}
	sh := shrinker{subject: s, best: trim(found)}
	for input := kernel.BlockDimX; input <= kernel.GridDimZ; input++ {
		sh.order = append(sh.order, input)
	}
	for _, role := range []kernel.Role{kernel.Scalar, kernel.Length, kernel.Placement, kernel.FloatBits, kernel.Backend} {
		for input := kernel.DynamicShared; input <= s.inputCount(); input++ {
			if s.input(input).Role == role {
				sh.order = append(sh.order, input)
			}
		}
	}
	sh.fitLengths()
	end := s.work + shrinkWork
	sh.limit = end
	for range shrinkRounds {
		before := sh.best
		sh.shrinkContents()
		for _, input := range sh.order {
			// A long search for one input must leave work for the others.
			sh.limit = min(end, s.work+shrinkWork/4)
			sh.shrinkInput(input)
		}
		if sh.limit = end; sh.best == before {
			break
		}
	}
	sh.fitLengths()
	return s.tidyContents(trim(sh.best))
}

func (sh *shrinker) launch() *kernel.Launch { return &sh.best.witness.Launch }

func (sh *shrinker) tired() bool { return sh.work > sh.limit || sh.ctx.Err() != nil }

// fitLengths cuts each buffer to what the contract asks for and the run reaches. That takes one replay each, so it
// needs no budget.
func (sh *shrinker) fitLengths() {
	reach := map[int]*big.Int{}
	_, _ = sh.program.Replay(&sh.best.witness, func(_ *interp.Machine, r *interp.Runner) { // it has run before
		if at, accesses := kernel.AddressOf(sh.kernel.InstructionAt(r.Site())); accesses {
			allocation, end := int(at.Allocation.Eval(r).Int64()), plus(at.Offset.Eval(r), int64(max(at.Align, 1)))
			reach[allocation] = interval.Spanning(end, cmp.Or(reach[allocation], zero)).High
		}
	})
	sh.fit(kernel.DynamicShared, zero)
	for i, a := range sh.kernel.Allocations {
		a.Extent.Walk(func(length *term.Term) {
			if length.Kind != term.KindInput || sh.input(length.Index).Role != kernel.Length || sh.ctx.Err() != nil {
				return
			}
			needed := cmp.Or(reach[i+1], zero)
			if stride := int64(max(a.Stride, 1)); a.Extent != length {
				needed = new(big.Int).Div(plus(needed, stride-1), big.NewInt(stride))
			}
			sh.fit(length.Index, needed)
		})
	}
}

func (sh *shrinker) fit(input int, value *big.Int) {
	launch := sh.launch().Clone()
	launch.Inputs[input-1] = sh.rangeOfInput(input).Clamp(value)
	if sh.repair(&launch, 0) && sh.isSmaller(&launch) {
		sh.best = cmp.Or(sh.follow(&launch, sh.best), sh.best)
	}
}

func (sh *shrinker) shrinkInput(input int) {
	current := func() *big.Int { return sh.launch().Inputs[input-1] }
	try := func(value *big.Int) bool {
		if value.CmpAbs(current()) >= 0 || !sh.rangeOfInput(input).Has(value) || sh.tired() {
			return false
		}
		if sh.eval.SetInput(input, value); !sh.suits(input) {
			return false
		}
		launch := sh.launch().Clone()
		launch.Inputs[input-1] = value
		return sh.try(launch, input)
	}
	if sh.input(input).Role == kernel.FloatBits {
		_ = try(zero) || try(term.F32.Encode(1)) || try(term.F64.Encode(1))
		return
	}
	if least := sh.launch().Clone(); sh.input(input).Role == kernel.Length {
		if least.Inputs[input-1] = sh.rangeOfInput(input).Low; sh.try(least, 0) {
			return
		}
	}
	floor := sh.rangeOfInput(input).Clamp(zero)
	for _, value := range ladder(floor, current()) {
		if try(value) {
			break
		}
		floor = value
	}
	bisect(floor, current(), try)
}

// ladder lists the values from floor towards top at which a fault most often begins.
func ladder(floor, top *big.Int) []*big.Int {
	sign := big.NewInt(int64(top.Sign()))
	values := []*big.Int{floor}
	for _, n := range []int64{1, 2, 3} {
		values = append(values, product(sign, big.NewInt(n)))
	}
	for exponent := 2; exponent < top.BitLen(); exponent++ {
		values = append(values, product(sign, power(exponent)), product(sign, plus(power(exponent), 1)))
	}
	return slices.DeleteFunc(values, func(value *big.Int) bool { return value.CmpAbs(floor) < 0 || value.CmpAbs(top) >= 0 })
}

// try adopts a launch if, once repaired, it is smaller and still has the fault.
func (sh *shrinker) try(launch kernel.Launch, pinned int) bool {
	return !sh.tired() && sh.repair(&launch, pinned) && sh.isSmaller(&launch) && sh.adopt(&launch)
}

func (sh *shrinker) isSmaller(launch *kernel.Launch) bool {
	for _, input := range sh.order {
		if order := launch.Inputs[input-1].CmpAbs(sh.launch().Inputs[input-1]); order != 0 {
			return order < 0
		}
	}
	return false
}

func (sh *shrinker) adopt(launch *kernel.Launch) bool {
	budget := 2*sh.best.steps + 2000
	var found *finding
	if sh.best.hang != nil || launch.BlockDim() == sh.launch().BlockDim() && launch.GridDim() == sh.launch().GridDim() {
		found = sh.follow(launch, sh.best)
	}
	if found == nil && sh.best.hang == nil {
		found = sh.attempt(launch, sh.best.witness.Fault, sh.leads(launch), budget)
	}
	if found != nil {
		sh.best = found
	}
	return found != nil
}

// leads carries the fault's threads over to another launch: to the same place, or the nearest.
func (sh *shrinker) leads(launch *kernel.Launch) []kernel.Thread {
	threads := protagonists(sh.best.fault)
	for i := range threads {
		for axis := range 3 {
			threads[i].Index[axis] = min(threads[i].Index[axis], launch.BlockDim()[axis]-1)
			threads[i].Block[axis] = min(threads[i].Block[axis], launch.GridDim()[axis]-1)
		}
	}
	return distinct(threads)
}

func protagonists(fault *interp.Fault) []kernel.Thread {
	if fault.Other == nil {
		return []kernel.Thread{fault.Thread}
	}
	return []kernel.Thread{fault.Other.Thread, fault.Thread}
}

// shrinkContents replaces the contents of whole buffers by zeroes or ones.
func (sh *shrinker) shrinkContents() {
	for i := range sh.launch().Contents {
		ty, isFloat := sh.element(i + 1)
		unit := one
		if isFloat {
			unit = kernel.Parameter{Type: ty}.Format().Encode(1)
		}
		for _, pattern := range [][]byte{nil, kernel.Bytes(ty, unit)} {
			contents := sh.launch().Contents[i]
			if len(contents.Patches) == 0 && slices.Equal(contents.Pattern, pattern) || sh.tired() {
				break
			}
			launch := sh.launch().Clone()
			launch.Contents[i] = kernel.Contents{Pattern: pattern}
			if sh.allows(&launch) && sh.adopt(&launch) {
				break
			}
		}
	}
}

// follow keeps a finding's schedule under another launch, if that still ends in the same kind of fault.
func (s *subject) follow(launch *kernel.Launch, found *finding) *finding {
	if found.hang != nil {
		return found.again(launch)
	}
	witness := found.witness
	witness.Launch = *launch
	if slices.ContainsFunc(witness.Schedule, func(turn kernel.Turn) bool { return len(turn.Choices) > 0 }) {
		return s.run(launch, found.plan, []kernel.Property{witness.Fault})[witness.Fault] // choices must stay realistic
	}
	return s.replay(witness, found.plan)
}

func (s *subject) replay(witness kernel.Witness, plan interp.Plan) *finding {
	steps := 0
	for _, turn := range witness.Schedule {
		steps += turn.Steps
	}
	s.work += steps + threadCost*len(witness.Schedule)
	fault, err := s.program.Replay(&witness, nil)
	if err != nil {
		return nil
	}
	return s.vouched(&finding{witness: witness, fault: fault, plan: plan, steps: steps})
}
