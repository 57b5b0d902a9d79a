package refute

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	// longestEnding is the most steps in a whole execution, all of which Coq has to replay.
	longestEnding = 1_000_000
	// A sampled launch has at most mostThreads, and one that is aimed at a constant mostAimed.
	mostThreads, mostAimed = 4096, 1 << 17
	// mostTerms bounds what one run's postconditions may cost to evaluate.
	mostTerms = 100_000
	// rivals is how many counterexamples compete to be the smallest.
	rivals = 12
	// QuickEndings and ThoroughEndings are amounts of work for [Ensures].
	QuickEndings, ThoroughEndings = 1_000_000, 20_000_000
)

// WrongResult is a counterexample to a postcondition, with what a report says of it.
type WrongResult struct {
	kernel.Counterexample
	Explanation Explanation
	// RestsOn is as for a [Refutation].
	RestsOn *Guess
}

// ending is a whole execution, and an evaluator over the memory that it leaves.
type ending struct {
	*subject
	kernel.Counterexample
	machine *interp.Machine
	turns   turns
	vars    map[int]*big.Int
	terms   int
	// taint is set while failures that rest on a made-up value are passed over. reads is the one
	// that the claim in hand has read, and restsOn is set if the counterexample has one.
	taint          *taint
	reads, restsOn *Guess
}

// turns is an order in which a launch's threads run.
type turns struct {
	backwards bool
	// lockstep has each thread take one step at a time, so that an atomic load and a store lose an update.
	lockstep bool
}

// Ensures runs small launches to their end, and returns one that breaks a postcondition, or nil.
func Ensures(ctx context.Context, k *kernel.Kernel, work int) *WrongResult {
	s := newSubject(ctx, k)
	if s.bounds == nil {
		return nil
	}
	// Any input can reach a result.
	for index := kernel.FirstInput; index <= s.inputCount(); index++ {
		s.steers[term.Input(index)] = true
	}
	for allocation := range k.Allocations {
		s.steersFrom[allocation+1] = true
	}
	storesAtomically := slices.ContainsFunc(k.Blocks, func(b kernel.Block) bool {
		return slices.ContainsFunc(b.Statements, func(s kernel.Statement) bool {
			store, ok := s.Instruction.(kernel.Store)
			return ok && store.Mode.Atomic
		})
	})
	s.steeredByGuesses = len(Guesses(k)) > 0
	var best, doubted *ending
	for sa, found := s.newSampler(5), 0; s.work < work && found < rivals && ctx.Err() == nil; {
		sa.edgy = found == 0 && s.work > work/2 && sa.oneIn(4)
		launch, ok := sa.draw(pick(sa, tiny, tiny, tiny, medium))
		if !ok || !hasAtMost(&launch, mostThreads) {
			continue
		}
		switch e := s.runToEnd(launch, turns{sa.oneIn(3), storesAtomically && sa.oneIn(2)}); {
		case e == nil:
		case e.restsOn != nil:
			doubted = cmp.Or(doubted, e)
		default:
			if found++; best == nil || e.cost() < best.cost() {
				best = e
			}
		}
	}
	if best == nil && work >= ThoroughEndings {
		best = s.pastConstants()
	}
	switch {
	case best != nil:
		best = best.simplified()
		return &WrongResult{Counterexample: best.Counterexample, Explanation: best.explanation()}
	case doubted != nil:
		return &WrongResult{Counterexample: doubted.Counterexample, RestsOn: doubted.restsOn}
	default:
		return nil
	}
}

func hasAtMost(launch *kernel.Launch, threads int64) bool {
	blocks := kernel.Volume(launch.GridDim())
	return blocks <= threads && blocks*kernel.Volume(launch.BlockDim()) <= threads
}

// pastConstants sets each scalar just past each large constant of the kernel or its contract, such as a cap on the grid.
func (s *subject) pastConstants() *ending {
	constants := slices.Clone(s.integers)
	for _, clause := range s.kernel.Contract.Requires {
		clause.Body.Walk(func(t *term.Term) {
			if t.IsConst() && !slices.ContainsFunc(constants, func(n *big.Int) bool { return n.Cmp(t.Value) == 0 }) {
				constants = append(constants, t.Value)
			}
		})
	}
	limit := s.work + ThoroughEndings/2
	for _, constant := range constants {
		for _, scalar := range s.phrases(kernel.Scalar) {
			if s.work > limit || s.ctx.Err() != nil || constant.Cmp(big.NewInt(64)) < 0 || constant.Cmp(big.NewInt(mostAimed)) > 0 {
				continue
			}
			launch := s.smallest()
			launch.Inputs[scalar.term.Index-1] = plus(constant, 1)
			for i := range s.kernel.Allocations {
				s.fillInOrder(&launch, i+1, 1, int64(i))
			}
			if s.repair(&launch, scalar.term.Index) {
				if e := s.runToEnd(launch, turns{}); e != nil && e.restsOn == nil {
					return e
				}
			}
		}
	}
	return nil
}

// fillInOrder repeats so many elements in a buffer, which count up from one more than first.
func (s *subject) fillInOrder(launch *kernel.Launch, allocation int, count, first int64) {
	ty, isFloat := s.element(allocation)
	s.fill(launch, allocation, ty, count, func(n int64) *big.Int {
		if isFloat {
			return kernel.Parameter{Type: ty}.Format().Encode(float64(first + n + 1))
		}
		return ty.Wrap(big.NewInt(first + n + 1))
	})
}

func (e *ending) cost() int {
	cost := e.machine.Steps()
	for _, input := range e.Launch.Inputs {
		cost += input.BitLen()
	}
	return cost
}

// runToEnd returns nil unless the launch ends without a fault, and breaks a postcondition.
func (s *subject) runToEnd(launch kernel.Launch, order turns) *ending {
	grid := launch.GridDim()
	if !hasAtMost(&launch, mostAimed) {
		return nil
	}
	e := &ending{subject: s, turns: order, vars: map[int]*big.Int{}}
	e.Launch = launch.Clone()
	e.machine = s.program.Start(&e.Launch)
	plan := interp.Plan{Budget: longestEnding, OnFault: func(*interp.Fault) bool { return false }}
	for block := range kernel.Volume(grid) {
		plan.Threads = append(plan.Threads, launch.ThreadsOf(kernel.Point(grid, block))...)
	}
	if order.lockstep {
		plan.Quantum = 1
	}
	if order.backwards {
		slices.Reverse(plan.Threads)
	}
	e.machine.Run(plan)
	defer func() { s.work += e.machine.Steps() + 10*(len(plan.Threads)+e.terms) }()
	if slices.ContainsFunc(plan.Threads, func(t kernel.Thread) bool { return !e.machine.Runner(t).Returned() }) {
		return nil
	}
	if !e.findFailure() {
		return nil
	}
	if e.Schedule = e.machine.Schedule(); s.steeredByGuesses {
		if e.taint = s.taintOf(&kernel.Witness{Launch: e.Launch, Schedule: e.Schedule}); e.findFailure() {
			e.restsOn = nil
		}
	}
	return e
}

func (e *ending) findFailure() bool {
	e.terms = 0
	for i, p := range e.kernel.Contract.Ensures {
		if at, fails := e.failure(p, nil); fails {
			e.Broken, e.At = i, at
			return true
		}
	}
	return false
}

// failure finds values for the binders after those chosen, at which p fails. It leaves them bound.
func (e *ending) failure(p kernel.Postcondition, chosen []*big.Int) (at []*big.Int, fails bool) {
	if len(chosen) == len(p.Binders) {
		e.reads = nil
		if fails = e.evaluate(p.Claim).Sign() == 0 && e.terms < mostTerms; fails {
			e.restsOn = cmp.Or(e.restsOn, e.reads)
		}
		return chosen, fails && e.reads == nil
	}
	binder := p.Binders[len(chosen)]
	limit := binder.Limit.Eval(e)
	for n := binder.Low.Eval(e); n.Cmp(limit) < 0 && e.terms < mostTerms; n = plus(n, 1) {
		e.vars[binder.Var] = n
		e.terms++
		if at, fails := e.failure(p, append(slices.Clip(chosen), n)); fails {
			return at, true
		}
	}
	return nil, false
}

func (e *ending) evaluate(expression kernel.Expression) *big.Int {
	for _, f := range expression.Folds {
		e.vars[f.Total] = zero
		limit := f.Limit.Eval(e)
		for n := f.Low.Eval(e); n.Cmp(limit) < 0 && e.terms < mostTerms; n = plus(n, 1) {
			e.vars[f.Index] = n
			e.terms++
			e.vars[f.Total] = f.Type.Wrap(e.evaluate(f.Next))
		}
	}
	return expression.Value.Eval(e)
}

// Var implements [term.Env].
func (e *ending) Var(index int) *big.Int { return e.vars[index] }

// Input implements [term.Env].
func (e *ending) Input(index int) *big.Int { return e.Launch.Inputs[index-1] }

// InitialByte implements [term.Env].
func (e *ending) InitialByte(allocation int, offset *big.Int) byte {
	if allocation > 0 {
		return e.Launch.Byte(allocation, offset.Int64())
	}
	if e.taint != nil {
		e.reads = cmp.Or(e.reads, e.taint.read(memoryByte{allocation: -allocation, offset: offset.Int64()}, 1))
	}
	return byte(e.machine.Read(-allocation, offset.Int64(), term.U8).Uint64())
}

// simplified makes inputs smaller and buffers plainer, so long as the contract holds and the result is wrong.
func (e *ending) simplified() *ending {
	limit := e.work + ThoroughEndings
	accept := func(launch kernel.Launch) bool {
		e.eval.Use(&launch)
		if e.ctx.Err() != nil || e.work > limit || slices.ContainsFunc(e.rules, func(r *rule) bool { return !e.obeys(&launch, r) }) {
			return false
		}
		simpler := e.runToEnd(launch, e.turns)
		if simpler == nil || simpler.restsOn != nil {
			return false
		}
		e = simpler
		return true
	}
	for range 3 {
		for i := range e.Launch.Inputs {
			now := e.Launch.Inputs[i]
			for _, smaller := range []*big.Int{zero, one, big.NewInt(2), new(big.Int).Rsh(now, 1), plus(now, -1)} {
				launch := e.Launch.Clone()
				if launch.Inputs[i] = smaller; e.input(i+1).Role != kernel.FloatBits && smaller.CmpAbs(now) < 0 && accept(launch) {
					break
				}
			}
		}
	}
	for i := range e.kernel.Allocations {
		for _, count := range []int64{0, 1, 16} {
			launch := e.Launch.Clone()
			if e.fillInOrder(&launch, i+1, count, 0); accept(launch) {
				break
			}
		}
	}
	return e
}

func (e *ending) explanation() Explanation {
	explanation := e.contrast()
	explanation.Launch = e.summarise(&finding{witness: kernel.Witness{Launch: e.Launch, Schedule: e.Schedule}})
	if p := e.kernel.Contract.Ensures[e.Broken]; p.Equation != nil {
		explanation.Help = e.advice(p)
	}
	explanation.Help = e.withDecisions(explanation.Help, &e.Launch)
	return explanation
}

// contrast says how the result differs from what the postcondition wants.
func (e *ending) contrast() Explanation {
	p := e.kernel.Contract.Ensures[e.Broken]
	var values []string
	for i, name := range p.Names {
		values = append(values, fmt.Sprint(name, " = ", e.At[i]))
	}
	label := "this is false after the launch"
	if len(values) > 0 {
		label = "this is false for " + strings.Join(values, ", ")
	}
	explanation := Explanation{
		Headline: fmt.Sprintf("`%s` can end with a postcondition false", e.kernel.Name),
		Labels:   []Label{{Span: p.Span, Text: label, Primary: true}},
	}
	if q := p.Equation; q != nil {
		explanation.Headline = fmt.Sprintf("`%s` leaves `%s` as %s, where %s is expected",
			e.kernel.Name, e.nameOf(q), q.Shown.Show(q.Actual.Eval(e)), q.Shown.Show(q.Expected.Eval(e)))
	}
	return explanation
}

// nameOf gives an element its index as a number.
func (e *ending) nameOf(q *kernel.Equation) string {
	for _, p := range e.kernel.Parameters {
		if q.Actual.Is(term.OpInitial) && p.Allocation == -q.Actual.Op.Allocation && p.Stride == q.Actual.Op.Type.Size() && strings.HasPrefix(q.Text, p.Name+"[") {
			return fmt.Sprintf("%s[%d]", p.Name, difference(q.Actual.Args[0].Eval(e), p.Offset.Eval(e)).Int64()/int64(p.Stride))
		}
	}
	return q.Text
}

func (e *ending) advice(p kernel.Postcondition) Advice {
	if actual := p.Equation.Actual; actual.Is(term.OpInitial) && actual.Op.Allocation < 0 && !e.isWritten(-actual.Op.Allocation, actual.Args[0].Eval(e)) {
		return say("no thread writes this element; check the store's index and its guard")
	}
	if p.Equation.Shown.IsFloat && slices.ContainsFunc(p.Claim.Folds, func(f kernel.Fold) bool { return f.Type == p.Equation.Shown.Type }) {
		return say("`sum` adds floats from left to right, and each addition rounds; " +
			"a kernel that adds them in another order, as a tree or through atomics, can get another number")
	}
	return nil
}

func (e *ending) isWritten(allocation int, offset *big.Int) (written bool) {
	_, _ = e.program.Replay(&kernel.Witness{Launch: e.Launch, Schedule: e.Schedule}, func(_ *interp.Machine, r *interp.Runner) {
		instruction := e.kernel.InstructionAt(r.Site())
		_, loads := instruction.(kernel.Load)
		if at, ok := kernel.AddressOf(instruction); ok && !loads && at.Allocation.Eval(r).Int64() == int64(allocation) {
			gap, size := difference(offset, at.Offset.Eval(r)).Int64(), 1
			if store, ok := instruction.(kernel.Store); ok {
				size = store.Type.Size()
			}
			written = written || gap >= 0 && gap < int64(size)
		}
	}) // the schedule has no fault, which is the error
	return written
}
