package refute

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// These keep a timeline small enough to draw.
const (
	mostLanes         = 4
	mostMoments       = 16
	keptMeetings      = 2
	keptBeforeMeeting = 1
	keptBeforeFault   = 2
)

// Timeline is what a witness's threads do that another thread could notice, in the order of its
// schedule. It ends with the fault, and abridges a long witness.
type Timeline struct {
	// Lanes name the threads shown: those of the fault, and the first few others.
	Lanes   []string
	Moments []Moment
	// Threads counts those that take a step, shown or not.
	Threads int
}

// Moment is one step on a lane.
type Moment struct {
	Lane int
	// Kind is "read", "write", "update", "fence", "barrier", "warp", "return", "fault", or in a hang "loop" or "wait".
	Kind, Text string
	Span       kernel.Span
	// Faulty marks the last step, and the earlier one that it clashes with.
	Faulty bool
	// Skipped counts the moments of its lane just before this one that are left out.
	Skipped int
	// WaitsFor is the lane that would have to act for a loop or a wait to end.
	WaitsFor *int
}

func (st *story) timeline(w *kernel.Witness) Timeline {
	var threads []kernel.Thread
	seen, others := map[kernel.Thread]bool{}, len(st.trails)
	for _, turn := range w.Schedule {
		if !seen[turn.Thread] && (st.trails[turn.Thread] != nil || others < mostLanes) {
			if threads = append(threads, turn.Thread); st.trails[turn.Thread] == nil {
				others++
			}
		}
		seen[turn.Thread] = true
	}
	slices.SortFunc(threads, compareThreads)
	line := Timeline{Threads: len(seen)}
	for _, thread := range threads {
		line.Lanes = append(line.Lanes, st.who(thread))
	}
	_, _ = st.program.Replay(w, func(_ *interp.Machine, r *interp.Runner) { // the witness has run before
		if lane := slices.Index(threads, r.Thread); lane >= 0 {
			if moment := st.moment(r); moment.Kind != "" {
				moment.Lane = lane
				line.Moments = append(line.Moments, moment)
			}
		}
	})
	line.Moments = abridged(line.Moments)
	return line
}

func compareThreads(a, b kernel.Thread) int {
	return slices.Compare(slices.Concat(a.Block[:], a.Index[:]), slices.Concat(b.Block[:], b.Index[:]))
}

// moment describes a thread's next step. It has no kind if the step is the thread's own business.
func (st *story) moment(r *interp.Runner) Moment {
	is := func(step *interp.Step) bool { return step != nil && step.Thread == r.Thread && step.Count == r.Steps() }
	m := Moment{Span: st.kernel.SpanAt(r.Site()), Faulty: st.fault != nil && (is(&st.fault.Step) || is(st.fault.Other))}
	access := func(kind string, at kernel.Address, atomic bool) {
		m.Kind, m.Text = kind, kind+"s "+st.place(int(at.Allocation.Eval(r).Int64()), at.Offset.Eval(r), "")
		if atomic && !st.hidesModes {
			m.Text = "atomically " + m.Text
		}
	}
	switch in := st.kernel.InstructionAt(r.Site()).(type) {
	case kernel.Load:
		access("read", in.Address, in.Mode.Atomic)
	case kernel.Store:
		access("write", in.Address, in.Mode.Atomic)
	case kernel.Update:
		access("update", in.Address, true)
	case kernel.Fence:
		m.Kind, m.Text = "fence", "fence"
	case kernel.Meet:
		if !r.Waiting() && in.Mask == nil {
			m.Kind, m.Text = "barrier", "barrier"
		} else if !r.Waiting() {
			m.Kind, m.Text = "warp", "warp operation"
		}
	case nil:
		if block := r.Site().Block; block < len(st.kernel.Blocks) {
			if _, returns := st.kernel.Blocks[block].Terminator.(kernel.Return); returns {
				m.Kind, m.Text = "return", "returns"
			}
		}
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require:
	}
	if m.Kind == "" && m.Faulty {
		m.Kind, m.Text = "fault", st.fault.Reason
	}
	return m
}

// abridged keeps, on each lane, the last meetings and the faulty moments with what leads up to them.
func abridged(moments []Moment) []Moment {
	if len(moments) <= mostMoments {
		return moments
	}
	keep := make([]bool, len(moments))
	var wanted, meetings [mostLanes]int
	for i, m := range slices.Backward(moments) {
		if m.Kind == "barrier" || m.Kind == "warp" {
			if meetings[m.Lane]++; meetings[m.Lane] <= keptMeetings {
				wanted[m.Lane] = max(wanted[m.Lane], 1+keptBeforeMeeting)
			}
		}
		if m.Faulty {
			wanted[m.Lane] = 1 + keptBeforeFault
		}
		keep[i], wanted[m.Lane] = wanted[m.Lane] > 0, max(wanted[m.Lane]-1, 0)
	}
	var kept []Moment
	var skipped [mostLanes]int
	for i, m := range moments {
		if keep[i] {
			m.Skipped, skipped[m.Lane] = skipped[m.Lane], 0
			kept = append(kept, m)
		} else {
			skipped[m.Lane]++
		}
	}
	return kept
}
