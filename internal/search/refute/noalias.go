package refute

import (
	"context"
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// Sharings tells the races of a call's unordered kernel as what they stand for: two threads of the real
// kernel share data that the call holds by reference. It keeps a race only if, in the witness's launch,
// the real kernel makes both accesses without a fault.
func Sharings(ctx context.Context, actual, unordered *kernel.Kernel, found []Refutation, references string) (kept []Refutation) {
	s := newSubject(ctx, unordered)
	s.hidesModes = true
	for _, race := range found {
		fault, err := s.program.Replay(&race.Witness, nil)
		if err != nil || fault.Cause != interp.Unordered || fault.Access.Mode.Atomic && fault.Other.Access.Mode.Atomic ||
			!makesBoth(actual, unordered, &race.Witness.Launch, fault) {
			continue
		}
		st, e := s.tell(&finding{witness: race.Witness, fault: fault}), &race.Explanation
		e.Headline = fmt.Sprintf("two threads of `%s` share %s while it is reserved to %s", actual.Name, st.placeOf(fault.Access, "`"), references)
		e.Labels = []Label{st.label(fault.Other.Site, st.who(fault.Other.Thread)+" "+st.deed(fault.Other.Access)), st.blamed(st.deed(fault.Access))}
		e.Timeline = st.timeline(&race.Witness)
		kept = append(kept, race)
	}
	return kept
}

// makesBoth runs the blocks of a race's threads in the real kernel, until it has made both accesses.
func makesBoth(actual, unordered *kernel.Kernel, launch *kernel.Launch, race *interp.Fault) bool {
	missing := []*interp.Step{race.Other, &race.Step}
	m, writes := interp.Compile(actual).Start(launch), false
	m.Observe(func(e interp.Event) {
		missing = slices.DeleteFunc(missing, func(step *interp.Step) bool {
			same := e.Access != nil && e.Thread == step.Thread && actual.SpanAt(e.Site) == unordered.SpanAt(step.Site) &&
				e.Access.Allocation == step.Access.Allocation && e.Access.Offset == step.Access.Offset && (e.Access.Writes || !step.Access.Writes)
			writes = writes || same && e.Access.Writes
			return same
		})
	})
	plan := interp.Plan{Threads: launch.ThreadsOf(race.Other.Thread.Block), Quantum: 1 << 10, Budget: thoroughEffort.work}
	if race.Thread.Block != race.Other.Thread.Block {
		plan.Threads = append(plan.Threads, launch.ThreadsOf(race.Thread.Block)...)
	}
	// A thread that faults stops there, and the others go on.
	plan.OnFault = func(*interp.Fault) bool { return len(missing) > 0 }
	m.Run(plan)
	return len(missing) == 0 && writes
}
