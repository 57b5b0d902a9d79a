package interp

import (
	"errors"
	"fmt"
	"math/big"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Plan says how [Machine.Run] shares out steps.
type Plan struct {
	// Threads take turns in this order. A turn lasts until its thread waits, spins, ends or faults.
	Threads []kernel.Thread
	// Quantum, if it is not zero, ends a turn after this many steps as well.
	Quantum int
	// Budget is the most steps that the run takes.
	Budget int
	// OnFault is told of each fault, and says whether the other threads should go on.
	OnFault func(*Fault) bool
}

// patience is the number of steps for which threads may do nothing but spin.
const patience = 1 << 13

// Run lets threads take turns until none gets any further. A thread that would read uninitialised
// memory tries again in each round, since a write may have turned that fault into a race.
func (m *Machine) Run(plan Plan) {
	limit := m.steps + plan.Budget
	faults := make([]*Fault, len(plan.Threads))
	runners := make([]*Runner, len(plan.Threads))
	for idleSince := m.steps; m.steps-idleSince < patience; {
		steps, progress, busy := m.steps, m.progress, false
		for i, thread := range plan.Threads {
			if m.steps >= limit {
				return
			}
			if faults[i] != nil && faults[i].Cause != Uninitialised {
				continue
			}
			if runners[i] == nil {
				runners[i] = m.Runner(thread)
			}
			fault, cutShort := m.turn(runners[i], plan.Quantum, limit)
			isNews := fault != nil && (faults[i] == nil || fault.Cause != Uninitialised || fault.Count != faults[i].Count)
			if isNews && !plan.OnFault(fault) {
				return
			}
			faults[i], busy = fault, busy || cutShort
		}
		if m.steps == steps {
			return
		}
		if busy || m.progress != progress {
			idleSince = m.steps
		}
	}
}

// turn also reports whether it stopped a thread that was getting on.
func (m *Machine) turn(r *Runner, quantum, limit int) (fault *Fault, cutShort bool) {
	if quantum > 0 {
		limit = min(limit, m.steps+quantum)
	}
	for r.spinning = false; !r.spinning && m.Ready(r); {
		if m.steps >= limit {
			return nil, true
		}
		if fault = m.Step(r); fault != nil {
			return fault, false
		}
	}
	return nil, false
}

// ErrUnfinished says that a thread spins for ever, or needs more steps than a run has.
var ErrUnfinished = errors.New("the launch does not end")

// Run runs every thread of a small launch to its end, and returns the machine, for [Machine.Read].
// It stops at the first fault, which it returns as a [*Fault]. It does not look at the contract.
func Run(k *kernel.Kernel, launch *kernel.Launch) (*Machine, error) {
	m := Compile(k).Start(launch)
	var err error
	plan := Plan{Quantum: 1 << 16, Budget: 1 << 26, OnFault: func(fault *Fault) bool { err = fault; return false }}
	grid := launch.GridDim()
	for block := range kernel.Volume(grid) {
		plan.Threads = append(plan.Threads, launch.ThreadsOf(kernel.Point(grid, block))...)
	}
	m.Run(plan)
	for _, thread := range plan.Threads {
		if err == nil && !m.Runner(thread).returned {
			err = ErrUnfinished
		}
	}
	return m, err
}

func (f *Fault) Error() string {
	what := [...]string{f.Reason, "races", "diverges", "reads uninitialised memory", "comes in another iteration", "deadlocks"}[f.Cause]
	return fmt.Sprintf("%s: thread %v of block %v %s at statement %d of bb%d",
		f.Property, f.Thread.Index, f.Thread.Block, what, f.Site.Index, f.Site.Block)
}

// ErrNoFault is the error of [Program.Replay] for a schedule that runs to its end.
var ErrNoFault = errors.New("the schedule has no fault")

// Replay follows a witness's schedule, and returns the fault of its last step. It fails if that is
// not a first fault of the witness's kind. It calls before, unless that is nil, ahead of each step.
func (p *Program) Replay(w *kernel.Witness, before func(*Machine, *Runner)) (*Fault, error) {
	m := p.Start(&w.Launch)
	zero := []*big.Int{new(big.Int)}
	for i, turn := range w.Schedule {
		if !w.Launch.Has(turn.Thread) {
			return nil, fmt.Errorf("turn %d is of a thread outside the launch", i)
		}
		r := m.Runner(turn.Thread)
		r.Choices = turn.Choices
		for step := range turn.Steps {
			if !m.Ready(r) {
				return nil, fmt.Errorf("the thread of turn %d has no step %d", i, step)
			}
			if len(r.Choices) == 0 {
				r.Choices = zero
			}
			if before != nil {
				before(m, r)
			}
			if fault := m.Step(r); fault != nil {
				if i < len(w.Schedule)-1 || step < turn.Steps-1 || fault.Property != w.Fault {
					return nil, fmt.Errorf("turn %d has another fault: %w", i, fault)
				}
				return fault, nil
			}
		}
	}
	return nil, ErrNoFault
}
