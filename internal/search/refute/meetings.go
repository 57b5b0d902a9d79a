package refute

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/meetings"
)

func (st *story) divergence() Explanation {
	other, own := st.fault.Other, &st.fault.Step
	what, ofWarp, returns := "barrier", false, false
	for _, step := range []*interp.Step{other, own} {
		meet, ok := st.kernel.InstructionAt(step.Site).(kernel.Meet)
		if returns = returns || !ok; meet.Mask != nil {
			what, ofWarp = "warp operation", true
		}
	}
	deed := func(step *interp.Step) string {
		if st.kernel.InstructionAt(step.Site) == nil {
			return "returns"
		}
		return "waits here"
	}
	e := Explanation{
		Headline: fmt.Sprintf("two threads of `%s` do not reach the same %s", st.kernel.Name, what),
		Labels:   []Label{st.label(other.Site, st.who(other.Thread)+" "+deed(other)), st.blamed(deed(own))},
	}
	counts := func(meet kernel.Meet) bool { return ofWarp || meet.Mask == nil }
	pair := fmt.Sprintf("threads %s and %s", st.index(other.Thread), st.index(own.Thread))
	if branch, ok := parting(st.sinceMeeting(other.Thread, counts), st.sinceMeeting(own.Thread, counts)); ok && other.Site != own.Site {
		e.Labels = slices.Insert(e.Labels, 0, st.label(branch, pair+" go different ways here"))
		e.Help = say("the condition on line ", st.line(branch), " differs between ", pair, ": move the ", what, " to where both reach it")
	} else {
		e.Help = say(pair, " must pass the same mask to the same ", what)
	}
	if returns {
		e.Help = e.Help.and("if your hardware lets a thread that has returned hold nobody up, add `//@ allow early_exit`")
	}
	return e
}

func (st *story) outOfTurn() Explanation {
	other, own := st.fault.Other, &st.fault.Step
	pair := fmt.Sprintf("threads %s and %s", st.index(other.Thread), st.index(own.Thread))
	what, ofWarp := "barrier", false
	meet, _ := st.kernel.InstructionAt(own.Site).(kernel.Meet)
	if meet.Mask != nil {
		what, ofWarp = "warp operation", true
	}
	e := Explanation{
		Headline: fmt.Sprintf("two threads of `%s` reach a %s in different iterations", st.kernel.Name, what),
		Labels:   []Label{st.label(other.Site, st.who(other.Thread)+" waits here"), st.blamed("waits here in another iteration")},
		Help:     say("move the ", what, " to where ", pair, " reach it in the same iterations"),
	}
	if meet.Operation == meetings.Matrix {
		e.Headline = fmt.Sprintf("two lanes of `%s` run a matrix instruction in different iterations, or on different matrices", st.kernel.Name)
		e.Labels[1], e.Help = st.blamed("does not match it"), say("have ", pair, " run it together, with one address and one stride")
	}
	counts := func(meet kernel.Meet) bool { return ofWarp || meet.Mask == nil }
	if branch, ok := parting(st.sinceMeeting(other.Thread, counts), st.sinceMeeting(own.Thread, counts)); ok {
		e.Labels = slices.Insert(e.Labels, 0, st.label(branch, pair+" go different ways here"))
	}
	return e
}

func (st *story) deadlock() Explanation {
	ring := append(slices.Clone(st.fault.Ring), st.fault.Step)
	e := Explanation{
		Headline: fmt.Sprintf("%d lanes of `%s` wait for each other in a ring", len(ring), st.kernel.Name),
		Help:     say("have all lanes use their masks in one order, such as the smallest mask first"),
	}
	for i, step := range st.fault.Ring {
		e.Labels = append(e.Labels, st.label(step.Site, st.who(step.Thread)+" waits here for thread "+st.index(ring[i+1].Thread)))
	}
	e.Labels = append(e.Labels, st.blamed("waits here for thread "+st.index(ring[0].Thread)))
	return e
}

// withCopyInFlight rewords a race in which an asynchronous copy makes an access again.
func (st *story) withCopyInFlight(e Explanation) Explanation {
	for i, step := range []*interp.Step{st.fault.Other, &st.fault.Step} {
		load, _ := st.kernel.InstructionAt(step.Site).(kernel.Load)
		if store, _ := st.kernel.InstructionAt(step.Site).(kernel.Store); load.InFlight || store.InFlight {
			e.Labels[i].Text += ", by a copy that is still in flight"
			e.Help = say("a barrier completes no copy: wait for the one on line ", st.line(step.Site), " with `cp.async.wait_group`, and then pass a barrier")
		}
	}
	return e
}
