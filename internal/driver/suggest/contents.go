package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// isDistinctness recognises the only clauses with two quantifiers over one table.
func isDistinctness(clause string) bool {
	return strings.Count(clause, "forall ") == 2 && strings.Count(clause, ".len()") == 1
}

// elementsIn lists the elements of buffers that terms read.
func elementsIn(terms ...*term.Term) (elements []*term.Term) {
	for _, t := range terms {
		t.Walk(func(part *term.Term) {
			if part.Is(term.OpInitial) {
				elements = lists.AppendNew(elements, part)
			}
		})
	}
	return elements
}

// contents lists what the buffers behind an access may have to hold at the launch.
func contents(k *kernel.Kernel, d demand, steers flow.Set, isRead map[*term.Term]bool) (clauses []string) {
	allocation, _ := d.access.Allocation.Small()
	if buffer := bufferOf(k, allocation); buffer != nil {
		switch in := d.instruction.(type) {
		case kernel.Update:
			if steers[in.Target] {
				clauses = append(clauses, zeroed(k, buffer, d.access.Offset))
			}
			// A slot that is claimed with the value of a free one stays free.
			if expected, ok := comparedWith(in); ok && d.stored.Is(term.OpInitial) {
				clauses = append(clauses, condition(k, term.Not(term.Equal(d.stored, expected))))
			}
		case kernel.Load:
			if in.Mode.Atomic && steers[in.Target] {
				clauses = append(clauses, zeroed(k, buffer, d.access.Offset))
			}
		case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Store, kernel.Fence, kernel.Meet:
		}
	}
	tested := elementsIn(d.facts...)
	for _, element := range elementsIn(d.access.Offset) {
		table := bufferOf(k, element.Op.Allocation)
		if table == nil || table.Type != element.Op.Type || element.Args[0].IsConst() {
			continue
		}
		w := &phraser{kernel: k}
		at := func(index string) string { return table.Name + "[" + index + "]" }
		i, j, all := w.binder(0), w.binder(1), fmt.Sprintf("forall %s in 0..%s.len()", w.binder(0), table.Name)
		skipsSome := table.Type.Signed() && slices.Contains(tested, element)
		if table.Type.Signed() && !skipsSome {
			clauses = append(clauses, fmt.Sprintf("%s: %s >= 0", all, at(i)))
		}
		isNeighbour := func(other *term.Term) bool { return other != element && other.Op.Allocation == element.Op.Allocation }
		switch {
		case !d.writes:
		case slices.ContainsFunc(tested, isNeighbour):
			clauses = append(clauses, fmt.Sprintf("%s - 1: %s <= %s", all, at(i), at(i+" + 1")))
		case isRead[d.access.Allocation]: // as in a histogram without atomics, where equal indices are the point
		case skipsSome:
			clauses = append(clauses, fmt.Sprintf("%s: forall %s in 0..%s: %s >= 0 ==> %s != %s", all, j, i, at(i), at(i), at(j)))
		default:
			clauses = append(clauses, fmt.Sprintf("%s: forall %s in 0..%s: %s != %s", all, j, i, at(i), at(j)))
		}
	}
	return clauses
}

// zeroed says that a counter, a lock or a flag starts as zero.
func zeroed(k *kernel.Kernel, buffer *kernel.Parameter, offset *term.Term) string {
	at, isFixed := offset.Small()
	switch i := (&phraser{kernel: k}).binder(0); {
	case buffer.Length == term.One:
		return "*" + buffer.Name + " == 0"
	case isFixed:
		return fmt.Sprintf("%s[%d] == 0", buffer.Name, at/max(buffer.Stride, 1))
	default:
		return fmt.Sprintf("forall %[1]s in 0..%[2]s.len(): %[2]s[%[1]s] == 0", i, buffer.Name)
	}
}

// comparedWith is the constant that a compare-exchange expects.
func comparedWith(in kernel.Update) (*term.Term, bool) {
	c := in.Condition
	return c.Args[1], c.Is(term.OpEqual) && c.Args[0] == term.Var(in.Target) && c.Args[1].IsConst()
}

// withTestedElements restates a goal and its facts with a symbol for each element that the path
// tests, so that the test bounds it, and no clause about its table has to.
func withTestedElements(goal *term.Term, facts []*term.Term) (*term.Term, []*term.Term) {
	const firstSymbol = 1 << 20 // past the walker's
	symbols := map[*term.Term]*term.Term{}
	for i, element := range elementsIn(facts...) {
		if isFixed(element) && mentions(goal, element) {
			symbols[element] = term.Var(firstSymbol + i)
		}
	}
	restated := make([]*term.Term, len(facts))
	for i, fact := range facts {
		restated[i] = fact.Replace(symbols)
	}
	return goal.Replace(symbols), restated
}
