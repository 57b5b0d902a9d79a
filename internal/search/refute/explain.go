package refute

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func (s *subject) explain(found *finding) Explanation {
	st := s.tell(found)
	var e Explanation
	switch found.fault.Cause {
	case interp.Unordered:
		e = st.withCopyInFlight(st.race())
	case interp.Diverged:
		e = st.divergence()
	case interp.OutOfTurn:
		e = st.outOfTurn()
	case interp.Deadlocked:
		e = st.deadlock()
	case interp.Uninitialised:
		e = st.uninitialised()
	default:
		e = st.unmet()
	}
	if thread, wrapped := st.firstWrap(); wrapped != nil {
		text := fmt.Sprintf("for %s, %s wraps around to %s", st.who(thread), wrapped.exact, wrapped.result)
		e.Labels = slices.Insert(e.Labels, 0, st.label(wrapped.site, text))
		e.Help = say("keep the arithmetic on line ", st.line(wrapped.site), " in range: use a wider type, or check its operands first")
	}
	e.Remedy = st.remedy()
	e.Help = s.withDecisions(e.Help, &found.witness.Launch)
	e.Launch, e.Timeline = s.summarise(found), st.timeline(&found.witness)
	return e
}

func (st *story) firstWrap() (kernel.Thread, *wrap) {
	for _, thread := range protagonists(st.fault) {
		if wrapped := st.trails[thread].origin.wrap; wrapped != nil && (st.fault.Other == nil || st.fault.Property != kernel.Barrier) {
			return thread, wrapped
		}
	}
	return kernel.Thread{}, nil
}

func (st *story) line(site kernel.Site) int { return st.kernel.SpanAt(site).Line }

func (st *story) label(site kernel.Site, text string) Label {
	return Label{Span: st.kernel.SpanAt(site), Text: text}
}

// blamed is the primary label: the faulty thread, and what it does.
func (st *story) blamed(deed string) Label {
	return Label{Span: st.kernel.SpanAt(st.fault.Site), Text: st.who(st.fault.Thread) + " " + deed, Primary: true}
}

func (st *story) placeOf(a *interp.Access, quote string) string {
	return st.place(a.Allocation, big.NewInt(a.Offset), quote)
}

func (st *story) deed(a *interp.Access) string {
	verb := "reads "
	switch {
	case a.Reads && a.Writes:
		verb = "updates "
	case a.Writes:
		verb = "writes "
	}
	if a.Mode.Atomic && !st.hidesModes {
		verb = "atomically " + verb
	}
	return verb + st.placeOf(a, "")
}

func (st *story) race() Explanation {
	other := st.fault.Other
	return Explanation{
		Headline: fmt.Sprintf("two threads of `%s` reach %s in no fixed order", st.kernel.Name, st.placeOf(st.fault.Access, "`")),
		Labels:   []Label{st.label(other.Site, st.who(other.Thread)+" "+st.deed(other.Access)), st.blamed(st.deed(st.fault.Access))},
		Help:     st.raceHelp(other, &st.fault.Step),
	}
}

func (st *story) raceHelp(a, b *interp.Step) Advice {
	apart := a.Thread.Block != b.Thread.Block
	switch stronger := st.strengthening(); {
	case stronger != nil:
		return stronger
	case a.Access.Mode.Atomic && b.Access.Mode.Atomic && a.Access.Size == b.Access.Size:
		return say("give both atomic operations the scope of the whole device, since their threads are in different blocks")
	case st.signals(a, b):
		return say("if an atomic is meant to order these accesses, write it with `Release` and read it with `Acquire`, in a scope that holds both threads")
	case a.Access.Mode.Atomic != b.Access.Mode.Atomic && apart:
		return say("make both accesses atomic, or move one to a later launch: no barrier orders two blocks")
	case a.Access.Writes && b.Access.Writes && a.Site == b.Site:
		return say("give each thread an element of its own, or let only one thread write this one")
	case st.alsoMade(a, b) && st.line(a.Site) == st.line(b.Site):
		return say("make the update atomic, or give each thread an element of its own")
	case apart:
		return say("no barrier orders two blocks: write to a separate buffer, or split the kernel into two launches")
	default:
		return st.barrierHelp(a, b)
	}
}

// signals reports whether the second thread read an atomic before its plain access, and the first could write one after its own.
func (st *story) signals(a, b *interp.Step) bool {
	steps := st.trails[b.Thread].steps
	return !a.Access.Mode.Atomic && slices.ContainsFunc(steps[:len(steps)-1], func(step footprint) bool {
		switch in := st.kernel.InstructionAt(step.site).(type) {
		case kernel.Load:
			return in.Mode.Atomic
		case kernel.Update:
			return st.steers[term.Var(in.Target)] && a.Site != b.Site
		case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Store, kernel.Fence, kernel.Meet:
		}
		return false
	})
}

// alsoMade reports whether one of the threads had itself made the other's access.
func (st *story) alsoMade(a, b *interp.Step) bool {
	made := func(by, step *interp.Step) bool {
		return slices.ContainsFunc(st.trails[by.Thread].steps, func(past footprint) bool {
			return past.site == step.Site && past.offset.Cmp(big.NewInt(step.Access.Offset)) == 0
		})
	}
	return made(a, b) || made(b, a)
}

func (st *story) uninitialised() Explanation {
	place := st.placeOf(st.fault.Access, "`")
	return Explanation{
		Headline: fmt.Sprintf("`%s` reads %s before any thread has written it", st.kernel.Name, place),
		Labels:   []Label{st.blamed(st.deed(st.fault.Access) + ", which is uninitialised")},
		Help: say("shared memory starts uninitialised: have a thread write ", place,
			", and call ", BlockBarrier, " before line ", st.line(st.fault.Site)),
	}
}

func (st *story) unmet() Explanation {
	instruction := st.kernel.InstructionAt(st.fault.Site)
	e := Explanation{Headline: fmt.Sprintf("a thread of `%s` %s", st.kernel.Name, st.fault.Reason)}
	deed, help := st.fault.Reason+st.values(), say("check for this case before line ", st.line(st.fault.Site))
	if at, ok := kernel.AddressOf(instruction); ok {
		allocation := int(at.Allocation.Eval(st.culprit).Int64())
		deed = kernel.Verb(instruction) + " " + st.place(allocation, at.Offset.Eval(st.culprit), "")
		if st.fault.Condition == st.kernel.Requirements(instruction)[0].Condition {
			deed, help = deed+st.capacity(allocation), say("check the index before line ", st.line(st.fault.Site))
		} else {
			deed += fmt.Sprintf(", whose address is no multiple of %d", at.Align)
			help = say("access smaller pieces, or use `read_unaligned` and `write_unaligned`")
		}
	} else if meet, ok := instruction.(kernel.Meet); ok {
		deed = fmt.Sprintf("%s (mask %#x)", st.fault.Reason, meet.Mask.Eval(st.culprit))
		help = say("name in the mask exactly the lanes that take part")
	} else if required, ok := instruction.(kernel.Require); ok && required.Help != "" {
		deed, help = st.fault.Reason, say(required.Help)
	}
	e.Labels, e.Help = []Label{st.blamed(deed)}, help
	return e
}

// capacity is ", but a has 3 elements".
func (st *story) capacity(allocation int) string {
	if allocation < 1 || allocation > len(st.kernel.Allocations) {
		return ""
	}
	a := st.kernel.Allocations[allocation-1]
	count, unit := new(big.Int).Div(a.Extent.Eval(st.culprit), big.NewInt(int64(max(a.Stride, 1)))), "elements"
	if count.Cmp(one) == 0 {
		unit = "element"
	}
	return fmt.Sprintf(", but %s has %s %s", a.Name, count, unit)
}

// values is " (i = 5, n = 4)", for the named variables in the condition that failed.
func (st *story) values() string {
	var parts []string
	if st.fault.Condition != nil {
		st.fault.Condition.Walk(func(t *term.Term) {
			name := ""
			switch {
			case t.Kind == term.KindInput && (st.input(t.Index).Role == kernel.Scalar || st.input(t.Index).Role == kernel.Length):
				name = st.input(t.Index).Name
			case t.Kind == term.KindVar && t.Index >= kernel.FirstLocal && !st.kernel.Locals[t.Index-kernel.FirstLocal].Tag:
				if name = st.kernel.Locals[t.Index-kernel.FirstLocal].Name; !variableName.MatchString(name) {
					name = ""
				}
			}
			if name != "" {
				parts = append(parts, fmt.Sprint(name, " = ", t.Eval(st.culprit)))
			}
		})
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// variableName tells the user's variables from the places that the compiler made up.
var variableName = regexp.MustCompile(`^[a-zA-Z]\w*$`)

// ranks numbers the blocks so that every jump goes forwards, or to the start of a loop around it.
func ranks(k *kernel.Kernel) map[int]int {
	order, nesting := flow.Order(k), map[int][]int{}
	for _, l := range flow.Loops(k) {
		for _, block := range l.Blocks {
			nesting[block] = append(nesting[block], slices.Index(order, l.Header))
		}
	}
	for i, block := range order {
		nesting[block] = append(nesting[block], i)
	}
	slices.SortFunc(order, func(a, b int) int { return slices.Compare(nesting[a], nesting[b]) })
	return flow.Positions(order)
}
