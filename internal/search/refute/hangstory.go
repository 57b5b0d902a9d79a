package refute

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// hangStory tells who waits for whom.
type hangStory struct {
	*story
	after *aftermath
	waits []*wait
}

func (h *hunter) explainHang(found *finding) Explanation {
	after := h.replayHang(found)
	waits := after.waits()
	first := waits[0]
	st := hangStory{&story{subject: h.subject, launch: &found.hang.Launch, found: found, culprit: first.thread}, after, waits[:min(len(waits), mostLanes-1)]}
	keptOut := int64(len(found.hang.Stem)) < kernel.Volume(st.launch.GridDim())
	if keptOut && first.polls != nil {
		after.rescue(first)
	}
	e := Explanation{Headline: st.headline(first), Launch: h.summarise(found), Timeline: st.timeline(), Help: h.withDecisions(st.help(first), st.launch)}
	if keptOut {
		e.Launch.Arguments = append(e.Launch.Arguments, Argument{"resident_blocks", fmt.Sprint(found.hang.Resident)})
	}
	for _, w := range st.waits {
		if w.holder != nil {
			e.Labels = append(e.Labels, st.label(w.holder.Site, st.who(w.holder.Thread)+" "+st.lastChange(w)))
		}
		e.Labels = append(e.Labels, Label{Span: st.spanOf(w), Text: st.who(w.thread.Thread) + w.company() + " " + st.doing(w), Primary: w == first})
	}
	return e
}

func (st hangStory) headline(w *wait) string {
	switch {
	case w.loop == nil || st.isRing():
		return fmt.Sprintf("threads of `%s` wait for each other for ever", st.kernel.Name)
	case w.keptOut:
		return fmt.Sprintf("a thread of `%s` waits for a block that cannot start until its own has ended", st.kernel.Name)
	case w.polls != nil:
		return fmt.Sprintf("a thread of `%s` spins on %s for ever", st.kernel.Name, st.placeOf(w.polls.Access, "`"))
	case w.contended:
		return fmt.Sprintf("threads of `%s` keep each other in a loop for ever", st.kernel.Name)
	default:
		return fmt.Sprintf("a thread of `%s` never leaves a loop", st.kernel.Name)
	}
}

// isRing reports whether the first wait leads back to itself, through threads that each spin on a cell of their own.
func (st hangStory) isRing() bool {
	w := st.waits[0]
	for range st.waits {
		next := slices.IndexFunc(st.waits, func(v *wait) bool { return v.polls != nil && w.holder != nil && v.thread.Thread == w.holder.Thread })
		if next <= 0 {
			return next == 0
		}
		w = st.waits[next]
	}
	return false
}

func (st hangStory) spanOf(w *wait) kernel.Span {
	switch {
	case w.loop == nil:
		return st.kernel.SpanAt(w.thread.Site())
	case w.polls != nil:
		return st.kernel.SpanAt(w.polls.Site)
	default:
		return prove.LoopSpan(st.kernel, w.loop)
	}
}

func (w *wait) company() string {
	if w.others == 0 {
		return ""
	}
	return fmt.Sprintf(", like %d more,", w.others)
}

func (st hangStory) doing(w *wait) string {
	switch {
	case w.loop == nil:
		return "waits here for " + st.who(*w.awaited)
	case w.keptOut:
		return fmt.Sprintf("waits for %s to change %s, but that block finds no room to start", st.who(*w.awaited), st.placeOf(w.polls.Access, ""))
	case w.polls != nil && st.pollsNaN(w):
		return fmt.Sprintf("tries again for ever, and %s stays a NaN", st.placeOf(w.polls.Access, ""))
	case w.polls != nil:
		return fmt.Sprintf("tries again for ever, and %s stays %s", st.placeOf(w.polls.Access, ""), st.after.polledValue(w))
	case st.after.hang.Traps != nil:
		return "goes round for ever" + st.variables(w, ", and ", st.trapped)
	case w.iterations > 1:
		return fmt.Sprintf("comes back to the same state every %d iterations", w.iterations) + st.variables(w, ": ", st.current)
	default:
		return "comes back to the same state in each iteration" + st.variables(w, ": ", st.current)
	}
}

func (st hangStory) pollsNaN(w *wait) bool {
	format, compares := st.after.comparesFloats(w.loop)
	return compares && format.Type().Size() == w.polls.Access.Size && math.IsNaN(format.Decode(w.polls.Loaded))
}

func (st hangStory) lastChange(w *wait) string {
	text := fmt.Sprintf("sets %s to %s", st.placeOf(w.polls.Access, ""), st.after.polledValue(w))
	if st.after.machine.Runner(w.holder.Thread).Returned() {
		return text + ", and returns"
	}
	return text
}

// variables describes the user's variables that decide the loop's course and that it sets, after a lead if there are any.
func (st hangStory) variables(w *wait, lead string, describe func(w *wait, local int, name string) string) string {
	var parts []string
	drifting := st.after.driftIn(w.loop.Contains).Locals
	for _, local := range slices.Sorted(maps.Keys(w.loop.Assigns)) {
		declared := st.kernel.Locals[local-kernel.FirstLocal]
		if st.after.live[w.loop.Header][local] && !slices.Contains(drifting, local) && !declared.Tag && variableName.MatchString(declared.Name) {
			parts = append(parts, describe(w, local, declared.Name))
		}
	}
	if parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" }); len(parts) == 0 {
		return ""
	}
	return lead + strings.Join(parts, ", ")
}

func (st hangStory) current(w *wait, local int, name string) string {
	value := w.thread.Var(local)
	if st.kernel.Type(local) == term.Bool {
		return fmt.Sprint(name, " = ", value.Sign() != 0)
	}
	if format, compares := st.after.comparesFloats(w.loop); compares && st.kernel.Type(local) == format.Type() && st.isFloat(local) {
		return fmt.Sprint(name, " = ", kernel.Parameter{Type: format.Type(), IsFloat: true}.Show(value))
	}
	return fmt.Sprint(name, " = ", value)
}

// isFloat reports whether some assignment gives a local the result of arithmetic on floats.
func (st hangStory) isFloat(local int) bool {
	return slices.ContainsFunc(st.kernel.Blocks, func(b kernel.Block) bool {
		return slices.ContainsFunc(b.Statements, func(s kernel.Statement) bool {
			assign, ok := s.Instruction.(kernel.Assign)
			return ok && assign.Target == local && term.HasPart(assign.Value, func(t *term.Term) bool { return t.Is(term.OpFloat) && t.Op.Float.YieldsNaN() })
		})
	})
}

func (st hangStory) trapped(w *wait, local int, name string) string {
	switch r := st.after.hang.Traps[0].AtBlocks[w.loop.Header][local]; {
	case r == nil:
		return ""
	case r.only() != nil:
		return fmt.Sprint(name, " stays ", r.Least)
	case r.Stride.Cmp(one) == 0:
		return fmt.Sprintf("%s stays between %s and %s", name, r.Least, r.Most)
	default:
		return fmt.Sprintf("%s stays between %s and %s, in steps of %s", name, r.Least, r.Most, r.Stride)
	}
}

func (st hangStory) help(w *wait) Advice {
	switch {
	case w.keptOut && st.endsInOrder():
		return say("if blocks start in the order of their indices, add `//@ allow ordered_blocks`; if all run at once, as in a cooperative launch, ", st.residentClause())
	case w.keptOut:
		return say("if all blocks run at once, as in a cooperative launch, ", st.residentClause())
	case w.loop == nil:
		return say("have all threads meet in one order")
	case w.polls != nil:
		return st.helpWithPoll(w, st.placeOf(w.polls.Access, "`"))
	case w.contended:
		return say("each thread undoes what another has gained: let one of them win, as when all take their locks in one order")
	case st.after.hang.Traps != nil:
		return say("if a counter wraps around before it meets its bound, widen its type, or keep the bound lower with a `requires`")
	default:
		return say("make each iteration come nearer to the loop's end, or rule this input out with a `requires`; if it need not end, add `//@ allow non_termination`")
	}
}

func (st hangStory) helpWithPoll(w *wait, cell string) Advice {
	switch writer, isWritten := st.after.writer(w); {
	case st.pollsNaN(w):
		return say("a NaN does not equal itself: compare the bits, and not the floats")
	case st.isRing():
		return say("each of these threads holds what another waits for: have all take their locks in one order")
	case w.isLocked() && st.after.machine.Runner(w.holder.Thread).Waiting():
		return say("the thread that holds ", cell, " waits on line ", st.line(st.after.machine.Runner(w.holder.Thread).Site()),
			" for one that needs it: give it up before that line")
	case w.isLocked() && isWritten:
		return say("the thread that takes ", cell, " does not reach line ", st.line(writer), ": give it up on every path")
	case w.isLocked():
		return say("have the loop go on from the value that it finds in ", cell, ", or have the thread that changes it change it back")
	case isWritten:
		return say("no thread is left to change ", cell, " on line ", st.line(writer),
			": have each path reach that line before it waits or returns, or have the loop accept ", st.after.polledValue(w).String())
	default:
		return say("have some thread change ", cell, "; if the host does, add `//@ allow non_termination`")
	}
}

func (st hangStory) residentClause() string {
	blocks := "grid_dim.x"
	for axis, name := range []string{"y", "z"} {
		if st.rangeOfInput(kernel.GridDimY+axis).High.Cmp(one) > 0 {
			blocks += " * grid_dim." + name
		}
	}
	return "add `//@ requires " + blocks + " <= resident_blocks`"
}

// endsInOrder reports whether the launch needs blocks to start out of order, as far as one run shows.
func (st hangStory) endsInOrder() bool {
	return !st.kernel.Contract.OrderedBlocks && st.after.hangIn(st.launch, pace{}, st.found.rounds+mostResident) == nil
}

// timeline has the stem of the threads that wait and of those that they wait for, and then their waits.
func (st hangStory) timeline() Timeline {
	var threads []kernel.Thread
	for _, w := range st.waits {
		if threads = append(threads, w.thread.Thread); w.awaited != nil {
			threads = append(threads, *w.awaited)
		}
	}
	threads = distinct(threads)
	threads = threads[:min(len(threads), mostLanes)]
	slices.SortFunc(threads, compareThreads)
	line := Timeline{Threads: len(distinct(append(threadsOf(st.found), threads...)))}
	for _, t := range threads {
		line.Lanes = append(line.Lanes, st.who(t))
	}
	line.Moments = st.stemMoments(threads)
	for _, w := range st.waits {
		last := Moment{Lane: slices.Index(threads, w.thread.Thread), Kind: "loop", Text: "loops for ever", Span: st.spanOf(w), Faulty: true}
		if w.loop == nil {
			last.Kind, last.Text = "wait", "waits for ever"
		} else if w.polls != nil {
			last.Text = "spins on " + st.placeOf(w.polls.Access, "")
		}
		if w.awaited != nil && slices.Contains(threads, *w.awaited) {
			last.WaitsFor = new(slices.Index(threads, *w.awaited))
		}
		if w.keptOut {
			line.Moments = append(line.Moments, Moment{Lane: *last.WaitsFor, Kind: "wait", Text: "finds no room to start", Faulty: true})
		}
		if last.Lane >= 0 {
			line.Moments = append(line.Moments, last)
		}
	}
	line.Moments = abridged(line.Moments)
	return line
}

// stemMoments leaves out what a thread repeats, and the arrival at which it stays.
func (st hangStory) stemMoments(threads []kernel.Thread) []Moment {
	var moments []Moment
	type deed struct {
		Moment
		inLoop bool
	}
	done := map[deed]bool{}
	_, _ = st.program.Replay(&st.found.witness, func(_ *interp.Machine, r *interp.Runner) { // it has run before
		lane := slices.Index(threads, r.Thread)
		if lane < 0 {
			return
		}
		m, inLoop := st.moment(r), false
		for _, w := range st.waits {
			m.Faulty = m.Faulty || w.holder != nil && w.holder.Thread == r.Thread && w.holder.Count == r.Steps()
			if w.thread.Thread == r.Thread && w.loop == nil && w.thread.Steps() == r.Steps()+1 {
				m.Kind = ""
			}
			inLoop = inLoop || w.thread.Thread == r.Thread && w.loop != nil && w.loop.Contains[r.Site().Block]
		}
		if m.Lane = lane; m.Kind != "" && (!inLoop || !done[deed{m, true}]) {
			moments, done[deed{m, inLoop}] = append(moments, m), true
		}
	})
	return moments
}
