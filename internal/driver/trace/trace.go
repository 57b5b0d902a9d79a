// Package trace runs one launch of a kernel and lists what happened: each event with its PTX image,
// reads-from, coherence order and the final buffers. Start with [Run] or [Replay].
//
// A trace is one interleaving on the Go interpreter. It proves nothing, and Coq does not check it.
package trace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

const (
	// MaxThreads is the largest launch that [Run] takes.
	MaxThreads = 1 << 16
	maxSteps   = 1 << 22
	maxEvents  = 1 << 17
)

// Trace is the JSON form of a run.
type Trace struct {
	Schema int      `json:"schema"`
	Kernel string   `json:"kernel"`
	Grid   [3]int64 `json:"grid"`
	Block  [3]int64 `json:"block"`
	Events []Event  `json:"events"`
	// Coherence lists the writes to each place that has more than one, in order.
	Coherence []Order  `json:"coherence"`
	Buffers   []Buffer `json:"buffers"`
	// Outcome is "finished", "fault", "hang" or "unfinished".
	Outcome string `json:"outcome"`
	Fault   *Fault `json:"fault,omitempty"`
	// WrongResult is the first postcondition that a finished run breaks.
	WrongResult *Fault `json:"wrong_result,omitempty"`
	Hang        *Hang  `json:"hang,omitempty"`
}

// Event is a step that another thread could notice. Its ID is its position, counted from 1.
type Event struct {
	ID     int      `json:"id"`
	Thread [3]int64 `json:"thread"`
	Block  [3]int64 `json:"block"`
	File   string   `json:"file"`
	Line   int      `json:"line"`
	// Kind is "load", "store", "update", "fence", "arrive", "leave" or "return".
	Kind string `json:"kind"`
	MIR  string `json:"mir"`
	// PTX is empty for an event that needs no instruction of its own.
	PTX []string `json:"ptx"`
	// ReadsFrom lists the writes that a read takes its bytes from. Zero stands for the launch.
	ReadsFrom []int `json:"reads_from,omitempty"`
}

// Order is the coherence order at one place.
type Order struct {
	Place  string `json:"place"`
	Writes []int  `json:"writes"`
}

// Buffer is a parameter's memory after the run. Values is cut short if Length is large.
type Buffer struct {
	Name   string   `json:"name"`
	Length string   `json:"length"`
	Values []string `json:"values"`
}

// Fault is the step that ended a run, or the postcondition that it breaks.
type Fault struct {
	Property string `json:"property"`
	Message  string `json:"message"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	// With is the earlier event of a race or a divergence.
	With int `json:"with,omitempty"`
}

// Run gives each thread of a launch turns of quantum steps, until all have returned or one faults.
func Run(ctx context.Context, k *kernel.Kernel, launch *kernel.Launch, quantum int) (*Trace, error) {
	threads, err := allThreads(launch)
	if err != nil {
		return nil, err
	}
	r, m := newRecorder(k, launch), interp.Compile(k).Start(launch)
	m.Observe(r.record)
	var fault *interp.Fault
	m.Run(interp.Plan{Threads: threads, Quantum: quantum, Budget: maxSteps, OnFault: func(f *interp.Fault) bool { fault = f; return false }})
	return r.conclude(ctx, m, fault, haveReturned(m, threads))
}

func allThreads(launch *kernel.Launch) (threads []kernel.Thread, err error) {
	blocks := kernel.Volume(launch.GridDim())
	if blocks > MaxThreads || blocks*kernel.Volume(launch.BlockDim()) > MaxThreads {
		return nil, fmt.Errorf("a trace is of at most %d threads", MaxThreads)
	}
	for block := range blocks {
		threads = append(threads, launch.ThreadsOf(kernel.Point(launch.GridDim(), block))...)
	}
	return threads, nil
}

func haveReturned(m *interp.Machine, threads []kernel.Thread) bool {
	return !slices.ContainsFunc(threads, func(t kernel.Thread) bool { return !m.Runner(t).Returned() })
}

// Replay follows a witness to its fault.
func Replay(ctx context.Context, k *kernel.Kernel, witness *kernel.Witness) (*Trace, error) {
	r, machine, fault, err := follow(interp.Compile(k), witness)
	if err != nil {
		return nil, misfit(err)
	}
	return r.conclude(ctx, machine, fault, false)
}

// ReplayEnding follows a witness against a postcondition, which is a whole execution, to its wrong result.
func ReplayEnding(ctx context.Context, k *kernel.Kernel, witness *kernel.Witness) (*Trace, error) {
	r, machine, err := followCleanly(interp.Compile(k), witness)
	if err != nil {
		return nil, err
	}
	threads, err := allThreads(&witness.Launch)
	if err != nil {
		return nil, err
	}
	if !haveReturned(machine, threads) {
		return nil, misfit(errors.New("some threads do not return"))
	}
	t, err := r.conclude(ctx, machine, nil, true)
	if err == nil && t.WrongResult == nil {
		return nil, misfit(errors.New("it breaks no postcondition"))
	}
	return t, err
}

func misfit(reason error) error {
	return fmt.Errorf("the witness does not fit this kernel, which may have changed: %w", reason)
}

func follow(program *interp.Program, witness *kernel.Witness) (r *recorder, machine *interp.Machine, fault *interp.Fault, err error) {
	k := program.Kernel
	if len(witness.Launch.Inputs) != kernel.FirstInput-1+len(k.Inputs) {
		return nil, nil, nil, errors.New("its parameters differ")
	}
	if err := checkShape(&witness.Launch); err != nil {
		return nil, nil, nil, err
	}
	r = newRecorder(k, &witness.Launch)
	fault, err = program.Replay(witness, func(m *interp.Machine, _ *interp.Runner) {
		machine = m
		m.Observe(r.record)
	})
	return r, machine, fault, err
}

// cell is one byte of memory.
type cell struct {
	allocation int
	block      [3]int64
	offset     int64
}

type stepKey struct {
	thread kernel.Thread
	count  int
}

type recorder struct {
	kernel *kernel.Kernel
	launch *kernel.Launch
	trace  *Trace
	latest map[cell]int
	writes map[string][]int
	ids    map[stepKey]int
}

func newRecorder(k *kernel.Kernel, launch *kernel.Launch) *recorder {
	t := &Trace{Schema: 1, Kernel: k.Name, Grid: launch.GridDim(), Block: launch.BlockDim(), Events: []Event{}, Coherence: []Order{}}
	return &recorder{k, launch, t, map[cell]int{}, map[string][]int{}, map[stepKey]int{}}
}

func (r *recorder) record(step interp.Event) {
	e, noticeable := r.describe(step)
	if !noticeable || len(r.trace.Events) > maxEvents {
		return
	}
	span := r.spanAt(step.Site)
	e.ID, e.Thread, e.Block, e.File, e.Line = len(r.trace.Events)+1, step.Thread.Index, step.Thread.Block, span.File, span.Line
	if a := step.Access; a != nil {
		at, place := cell{allocation: a.Allocation}, r.place(a)
		if r.kernel.Allocations[a.Allocation-1].Space == kernel.Shared {
			at.block, place = step.Thread.Block, place+" of block "+position(step.Thread.Block, r.trace.Grid)
		}
		for at.offset = a.Offset; at.offset < a.Offset+int64(a.Size); at.offset++ {
			if a.Reads && !slices.Contains(e.ReadsFrom, r.latest[at]) {
				e.ReadsFrom = append(e.ReadsFrom, r.latest[at])
			}
			if a.Writes {
				r.latest[at] = e.ID
			}
		}
		if a.Writes {
			r.writes[place] = append(r.writes[place], e.ID)
		}
	}
	r.ids[stepKey{step.Thread, step.Count}] = e.ID
	r.trace.Events = append(r.trace.Events, e)
}

func (r *recorder) spanAt(site kernel.Site) kernel.Span {
	block := r.kernel.Blocks[site.Block]
	if site.Index < len(block.Statements) {
		return block.Statements[site.Index].Span
	}
	return block.Span
}

func (r *recorder) conclude(ctx context.Context, m *interp.Machine, fault *interp.Fault, finished bool) (*Trace, error) {
	t := r.trace
	if len(t.Events) > maxEvents {
		return nil, fmt.Errorf("the run has more than %d events; trace a smaller launch", maxEvents)
	}
	for _, place := range slices.Collect(maps.Keys(r.writes)) {
		if writes := r.writes[place]; len(writes) > 1 {
			t.Coherence = append(t.Coherence, Order{place, writes})
		}
	}
	slices.SortFunc(t.Coherence, func(a, b Order) int { return a.Writes[0] - b.Writes[0] })
	t.Buffers = r.buffers(m)
	switch {
	case fault != nil:
		t.Outcome, t.Fault = "fault", r.explain(fault)
	case finished:
		t.Outcome = "finished"
		if wrong := refute.WrongAfter(ctx, r.kernel, r.launch, m); wrong != nil {
			at := wrong.Labels[0].Span
			t.WrongResult = &Fault{Property: "ensures", Message: wrong.Headline, File: at.File, Line: at.Line}
		}
	default:
		t.Outcome = "unfinished"
	}
	return t, nil
}

func (r *recorder) explain(fault *interp.Fault) *Fault {
	span := r.spanAt(fault.Site)
	f := &Fault{Property: fault.Property.String(), File: span.File, Line: span.Line}
	if fault.Other != nil {
		f.With = r.ids[stepKey{fault.Other.Thread, fault.Other.Count}]
	}
	what := fault.Reason
	switch fault.Cause {
	case interp.Unordered:
		what = fmt.Sprintf("reaches %s with nothing to order it after e%d", r.place(fault.Access), f.With)
	case interp.Diverged:
		what = fmt.Sprintf("does not go where the thread of e%d went", f.With)
	case interp.OutOfTurn:
		what = fmt.Sprintf("reaches the barrier of e%d in another iteration", f.With)
	case interp.Deadlocked:
		what = fmt.Sprintf("waits for the thread of e%d, in a ring of %d lanes", f.With, len(fault.Ring)+1)
	case interp.Uninitialised:
		what = fmt.Sprintf("reads %s, which no thread has written", r.place(fault.Access))
	case interp.Unmet:
	}
	f.Message = r.trace.actor(fault.Thread.Index, fault.Thread.Block) + " " + what
	return f
}
