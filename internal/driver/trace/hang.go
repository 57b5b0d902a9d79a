package trace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Hang is how a run that never ends goes on.
type Hang struct {
	// RepeatsFrom is the first of the last events, which repeat for ever. It is zero if none does.
	RepeatsFrom int `json:"repeats_from,omitempty"`
	// Stuck names some threads that never return.
	Stuck []string `json:"stuck"`
}

func (h *Hang) String() string {
	text := "hang: " + strings.Join(h.Stuck, " and ") + " can never return"
	if h.RepeatsFrom != 0 {
		text += fmt.Sprintf(", and the events from e%d on repeat for ever", h.RepeatsFrom)
	}
	return text
}

// ReplayHang follows a witness against termination, and then one lap of what repeats.
func ReplayHang(ctx context.Context, k *kernel.Kernel, stem *kernel.Witness, lap []kernel.Turn, stuck []kernel.Thread) (*Trace, error) {
	program := interp.Compile(k)
	program.AllowsRings = true
	before, atStart, err := followCleanly(program, stem)
	if err != nil {
		return nil, err
	}
	r, atEnd, err := followCleanly(program, &kernel.Witness{Launch: stem.Launch, Schedule: slices.Concat(stem.Schedule, lap)})
	if err != nil {
		return nil, err
	}
	movesOn := func(t kernel.Thread) bool {
		return !stem.Launch.Has(t) || atEnd.Runner(t).Returned() || atEnd.Runner(t).Site() != atStart.Runner(t).Site()
	}
	if len(stuck) == 0 || slices.ContainsFunc(stuck, movesOn) {
		return nil, misfit(errors.New("its threads do not stay where they are"))
	}
	t, err := r.conclude(ctx, atEnd, nil, false)
	if err != nil {
		return nil, err
	}
	t.Outcome, t.Hang = "hang", &Hang{}
	if first := len(before.trace.Events); first < len(t.Events) {
		t.Hang.RepeatsFrom = first + 1
	}
	for _, thread := range stuck {
		t.Hang.Stuck = append(t.Hang.Stuck, t.actor(thread.Index, thread.Block))
	}
	return t, nil
}

// followCleanly follows a schedule that has steps, and no fault.
func followCleanly(program *interp.Program, witness *kernel.Witness) (*recorder, *interp.Machine, error) {
	r, machine, fault, err := follow(program, witness)
	switch {
	case err == nil:
		return nil, nil, misfit(fault)
	case !errors.Is(err, interp.ErrNoFault):
		return nil, nil, misfit(err)
	case machine == nil:
		return nil, nil, misfit(errors.New("no thread takes a step"))
	default:
		return r, machine, nil
	}
}
