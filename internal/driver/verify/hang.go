package verify

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Hang is how a witness against `termination` goes on after its schedule.
type Hang struct {
	ResidentBlocks int64 `json:"resident_blocks"`
	// Lap repeats for ever. It is empty if the stuck threads wait for each other, or stay in a loop whatever the others do.
	Lap   []Turn  `json:"lap"`
	Stuck []Stuck `json:"stuck"`
}

// Stuck is a thread that never returns.
type Stuck struct {
	Thread [3]int64 `json:"thread"`
	Block  [3]int64 `json:"block"`
}

// Runnable is the lap and the stuck threads, as the interpreter takes them.
func (h *Hang) Runnable() (lap []kernel.Turn, stuck []kernel.Thread) {
	for _, turn := range h.Lap {
		lap = append(lap, kernel.Turn{Thread: kernel.Thread{Index: turn.Thread, Block: turn.Block}, Steps: turn.Steps})
	}
	for _, t := range h.Stuck {
		stuck = append(stuck, kernel.Thread{Index: t.Thread, Block: t.Block})
	}
	return lap, stuck
}

// startHangSearch runs beside the search for a fault, until wait is called. A kernel that is proved to end pays nothing for it.
func (j *job) startHangSearch(ctx context.Context, found *material, options refute.Options) (wait func()) {
	if !j.wantsTermination() || found.launch == nil || found.progress.ranking != nil {
		return func() {}
	}
	search := refute.HangOptions{Options: options, Work: refute.ThoroughHangs}
	search.Safe = slices.Contains(found.established, kernel.Memory) && slices.Contains(found.established, kernel.Panic)
	if len(found.refutations) > 0 {
		search.Work = refute.QuickHangs
	}
	return j.hunt(ctx, found, func(ctx context.Context) *refute.Hang { return refute.FindHang(ctx, j.lowered.Kernel, search) })
}

// gatherDeadlock follows a barrier fault, to see whether it leaves threads stuck.
func (j *job) gatherDeadlock(ctx context.Context, found *material) {
	if fault, refuted := found.refutations[kernel.Barrier]; refuted && j.wantsTermination() && found.progress.hang == nil {
		wait := j.hunt(ctx, found, func(ctx context.Context) *refute.Hang {
			return refute.HangIn(ctx, j.lowered.Kernel, &fault.Witness.Launch)
		})
		wait()
	}
}

func (j *job) hunt(ctx context.Context, found *material, search func(context.Context) *refute.Hang) (wait func()) {
	clock := j.clock
	outcome := sync.OnceValues(func() (*refute.Hang, error) {
		return stage(ctx, clock, searchShare, func(ctx context.Context) (*refute.Hang, error) { return search(ctx), nil })
	})
	go func() { _, _ = outcome() }()
	return func() {
		hang, err := outcome()
		if _, crashed := errors.AsType[*crash](err); crashed {
			j.report.Warnings = append(j.report.Warnings, j.failure("searching for a hang in", err))
		}
		found.progress.hang = hang
	}
}

func (j *job) explainHang(accepted material) ([]Finding, *Witness) {
	hang := accepted.progress.hang
	f := j.fault(hang.Explanation)
	if !accepted.claims().ProvesAll() {
		f.Notes = append(f.Notes, "the theorem is that the kernel hangs or has a fault, since not all of `race`, `barrier`, `memory` and `panic` are proved")
	}
	w := j.witness(refute.Refutation{Witness: kernel.Witness{Launch: hang.Launch, Schedule: hang.StemTurns()}, Explanation: hang.Explanation})
	w.Hang = &Hang{ResidentBlocks: hang.Resident, Lap: reported(hang.Lap)}
	for _, t := range hang.Stuck {
		w.Hang.Stuck = append(w.Hang.Stuck, Stuck{t.Index, t.Block})
	}
	return []Finding{f}, w
}
