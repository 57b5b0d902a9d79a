// Package interp runs kernels, for the search for witnesses and for `cuq trace`. Start with [Compile].
//
// It is not trusted: Coq replays each witness under its own semantics.
package interp

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Machine runs a launch one step at a time, as theories/Trusted/Semantics.v does, with each load
// reading the latest write. It never takes a faulty step: it reports the fault and stays as it
// was. So its execution is always clean, and every fault that it reports is a first fault in the
// sense of theories/Trusted/Properties.v, however many it has reported before.
type Machine struct {
	program *Program
	launch  *kernel.Launch
	inputs  []number
	runners map[kernel.Thread]*Runner
	blocks  map[[3]int64]*blockState
	memory  map[wordKey]*word
	// started has the runners by id.
	started pool[Runner]
	words   pool[word]
	// turns hold the steps taken so far, and choices the answers in each turn that has any.
	turns   []turn
	choices map[int][]*big.Int
	steps   int
	// progress counts the steps that could let a waiting or spinning thread go on.
	progress int
	// event is the step under way, if there is an observer.
	observer func(Event)
	event    Event
}

// turn is a [kernel.Turn] of the thread with this id. A run may have millions.
type turn struct{ id, steps int32 }

// Runner is the state of one thread. As a [term.Env], it gives the thread's locals.
type Runner struct {
	Thread kernel.Thread
	frame
	// Choices answer the next [Choose] instructions. Without any, they take their realistic value.
	Choices []*big.Int

	id       int
	block    *blockState
	rank     int
	code     []operation // what remains of the current block
	steps    int
	returned bool
	// waitsAt is the meeting between the thread's arrival and its departure.
	waitsAt *barrierInstance
	syncHistory
	view
	lastPoll poll
	spinning bool
}

// Step is one step of a thread, with the access that it makes, if any.
type Step struct {
	Thread kernel.Thread
	Site   kernel.Site
	// Count is the number of steps that the thread had taken before.
	Count  int
	Access *Access
}

// Cause says which rule a fault breaks.
type Cause uint8

// The causes.
const (
	Unmet         Cause = iota // a requirement fails, or the thread reaches an [Abort]
	Unordered                  // a race
	Diverged                   // two threads go to different meetings, or one of them returns
	Uninitialised              // a read of shared memory that nobody has written
	OutOfTurn                  // two threads reach one barrier in different iterations
	Deadlocked                 // lanes wait for each other in a ring
)

// Fault is a step that the machine refused.
type Fault struct {
	Property kernel.Property
	Cause    Cause
	Step
	// Other is the earlier step of a fault of two threads.
	Other *Step
	// Ring has the earlier arrivals of a deadlock, from Other on. Each thread waits for the next,
	// and the last for the one that faults.
	Ring []Step
	// Reason and Condition are those of an unmet requirement. An [Abort] has no condition.
	Reason    string
	Condition *term.Term
}

// Start begins an execution in which no thread has run. The launch must not change while it lasts.
func (p *Program) Start(launch *kernel.Launch) *Machine {
	m := &Machine{}
	m.Restart(p, launch)
	return m
}

// Restart is [Program.Start] in the space of this execution, whose runners and snapshots become void.
func (m *Machine) Restart(p *Program, launch *kernel.Launch) {
	*m = Machine{
		program: p, launch: launch, inputs: inputsOf(launch),
		runners: emptied(m.runners), blocks: emptied(m.blocks), memory: emptied(m.memory), choices: emptied(m.choices),
		started: pool[Runner]{all: m.started.all}, words: pool[word]{all: m.words.all}, turns: m.turns[:0],
	}
}

// emptied keeps a map's space unless that is large, since clearing takes time in proportion to it.
func emptied[K comparable, V any](m map[K]V) map[K]V {
	if m == nil || len(m) > 1<<12 {
		return map[K]V{}
	}
	clear(m)
	return m
}

// Runner returns the state of one of the launch's threads.
func (m *Machine) Runner(t kernel.Thread) *Runner {
	if r := m.runners[t]; r != nil {
		return r
	}
	r := m.started.take()
	*r = Runner{
		Thread: t, id: len(m.runners), block: m.blockAt(t.Block), rank: int(kernel.RankOf(m.launch.BlockDim(), t.Index)),
		frame: frame{vars: append(r.vars[:0], make([]number, len(m.program.types))...), inputs: m.inputs, launch: m.launch},
		code:  m.program.blocks[0],
	}
	for axis := range 3 {
		r.vars[kernel.ThreadX+axis].small, r.vars[kernel.BlockX+axis].small = t.Index[axis], t.Block[axis]
	}
	m.runners[t], r.block.members[r.rank] = r, r
	return r
}

// Site is where the thread's next step is.
func (r *Runner) Site() kernel.Site { return r.code[0].site }

// Steps is the number of steps that the thread has taken.
func (r *Runner) Steps() int { return r.steps }

// Returned reports whether the thread has ended.
func (r *Runner) Returned() bool { return r.returned }

// Waiting reports whether the thread has arrived at a meeting and not left it.
func (r *Runner) Waiting() bool { return r.waitsAt != nil }

// Ready reports whether the thread has a next step: it has not returned, and waits for nobody.
func (m *Machine) Ready(r *Runner) bool {
	return !r.returned && (r.waitsAt == nil || m.complete(r.block, r.waitsAt))
}

// Steps is the number of steps that all threads have taken.
func (m *Machine) Steps() int { return m.steps }

// Step takes the next step of a thread that is [Machine.Ready], unless that step is a fault.
func (m *Machine) Step(r *Runner) *Fault {
	op := &r.code[0]
	if r.waitsAt == nil {
		for i := range op.checks {
			if c := &op.checks[i]; !c.holds(&r.frame).holds() {
				return &Fault{Property: c.Otherwise, Step: r.step(), Reason: c.Reason, Condition: c.Condition}
			}
		}
	}
	var fault *Fault
	if m.observer == nil {
		fault = m.execute(r, op)
	} else {
		fault = m.observed(r, op)
	}
	if fault != nil {
		return fault
	}
	m.turns[m.turnOf(r)].steps++
	r.steps++
	m.steps++
	return nil
}

func (r *Runner) step() Step { return Step{Thread: r.Thread, Site: r.Site(), Count: r.steps} }

func (m *Machine) turnOf(r *Runner) int {
	if len(m.turns) == 0 || m.turns[len(m.turns)-1].id != int32(r.id) {
		m.turns = append(m.turns, turn{id: int32(r.id)})
	}
	return len(m.turns) - 1
}

func (m *Machine) execute(r *Runner, op *operation) *Fault {
	f := &r.frame
	switch code := op.code.(type) {
	case kernel.Assign:
		m.set(r, code.Target, op.operands[0](f))
	case kernel.Goto:
		m.jump(r, code.Target)
		return nil
	case kernel.Branch:
		if op.operands[0](f).holds() {
			m.jump(r, code.Yes)
		} else {
			m.jump(r, code.No)
		}
		return nil
	case kernel.Choose:
		m.choose(r, code, op)
	case kernel.Pick:
		m.set(r, code.Target, entry(r.vars, code.First+int(op.operands[0](f).small)))
	case kernel.Put:
		m.set(r, code.First+int(op.operands[0](f).small), op.operands[1](f))
	case kernel.Load, kernel.Store, kernel.Update:
		if fault := m.access(r, op); fault != nil {
			return fault
		}
	case kernel.Fence:
		r.fence(code)
	case kernel.Meet:
		if r.waitsAt == nil {
			return m.arrive(r, code, op)
		}
		m.leave(r, code, op)
	case kernel.Return:
		return m.finish(r)
	case kernel.Abort:
		return &Fault{Property: code.Fault, Step: r.step(), Reason: code.Reason}
	}
	r.code = r.code[1:]
	return nil
}

func (m *Machine) set(r *Runner, local int, value number) {
	if local >= kernel.FirstLocal && local < len(r.vars) {
		r.vars[local] = value.wrap(m.program.types[local])
	}
}

func (m *Machine) jump(r *Runner, block int) {
	r.code = m.program.blocks[min(block, len(m.program.blocks)-1)]
}

func (m *Machine) choose(r *Runner, choose kernel.Choose, op *operation) {
	var choice *big.Int
	if len(r.Choices) > 0 {
		choice, r.Choices = r.Choices[0], r.Choices[1:]
	} else {
		operands := make([]*big.Int, len(op.operands))
		for i, operand := range op.operands {
			operands[i] = operand(&r.frame).big()
		}
		choice = realistic(choose.Function, m.program.Kernel.Type(choose.Target), operands)
	}
	turn := m.turnOf(r)
	m.choices[turn] = append(m.choices[turn], choice)
	m.set(r, choose.Target, fromBig(choice))
}

// Witness is the execution so far, followed by a fault that [Machine.Step] has just reported.
func (m *Machine) Witness(fault *Fault) kernel.Witness {
	schedule := m.Schedule()
	if len(schedule) == 0 || schedule[len(schedule)-1].Thread != fault.Thread {
		schedule = append(schedule, kernel.Turn{Thread: fault.Thread})
	}
	schedule[len(schedule)-1].Steps++
	return kernel.Witness{Launch: m.launch.Clone(), Schedule: schedule, Fault: fault.Property}
}

// Schedule lists the turns so far.
func (m *Machine) Schedule() []kernel.Turn {
	schedule := make([]kernel.Turn, len(m.turns), len(m.turns)+1)
	for i, t := range m.turns {
		schedule[i] = kernel.Turn{Thread: m.started.taken()[t.id].Thread, Steps: int(t.steps), Choices: slices.Clip(m.choices[i])}
	}
	return schedule
}
