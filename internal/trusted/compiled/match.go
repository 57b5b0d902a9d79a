package compiled

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
)

// maxStates limits the sets of kernel steps that following the PTX may reach.
const maxStates = 200_000

// matcher aligns the paths of the PTX with those of the kernel, by their synchronising operations.
type matcher struct {
	source, target *program
	// admits says which instructions may implement which operations.
	admits func(link) bool
	after  map[*program]map[int][]int
}

func newMatcher(source, target *program, admits func(link) bool) *matcher {
	return &matcher{source, target, admits, map[*program]map[int][]int{source: {}, target: {}}}
}

// following lists the operations and returns that can come next after a step, or first if that is none.
func (m *matcher) following(p *program, at int) []int {
	if _, known := m.after[p][at]; !known {
		from := []int{0}
		if at != none {
			from = p.steps[at].next
		}
		m.after[p][at] = p.nextOperations(from...)
	}
	return m.after[p][at]
}

// alike reports whether an instruction does what an operation does, however weakly.
func alike(operation, instruction *Operation) bool {
	if operation.Kind == CountedBarrier || operation.Kind == OnMbarrier {
		return operation.Kind == instruction.Kind && operation.Mode == instruction.Mode && operation.compares == instruction.compares
	}
	widened := operation.isNarrowUpdate() && instruction.size == wordSize
	return operation.Kind == instruction.Kind && (operation.size == instruction.size || widened) && (instruction.compares || !operation.compares)
}

// link says that an instruction implements an operation. Both are steps.
type link struct{ operation, instruction int }

// move takes one instruction. It matches an operation or, with none, leaves the kernel where it was.
type move struct{ to, matched int }

// moves lists how the kernel can follow an instruction from its latest operation.
func (m *matcher) moves(latest, instruction int) []move {
	emitted := m.target.steps[instruction].op
	var all []move
	for _, next := range m.following(m.source, latest) {
		if op := m.source.steps[next].op; op != nil && alike(op, emitted) && m.admits(link{next, instruction}) {
			all = append(all, move{next, next})
		}
	}
	if emitted.optional {
		all = append(all, move{latest, none})
	}
	// A loop of compare-and-swaps implements one update.
	if latest != none && emitted.compares && slices.Contains(m.following(m.target, instruction), instruction) {
		op := m.source.steps[latest].op
		if alike(op, emitted) && !isLiteral(op, emitted) && m.admits(link{latest, instruction}) {
			all = append(all, move{latest, latest})
		}
	}
	return all
}

func (m *matcher) mayReturn(p *program, latest int) bool {
	return slices.ContainsFunc(m.following(p, latest), func(at int) bool { return p.steps[at].op == nil })
}

// stray is where a path of the PTX leaves every path of the kernel.
type stray struct {
	// instruction is a step with an operation, or a return. The kernel expects one of those operations.
	instruction int
	expected    []int
}

// firstStray follows all paths of the PTX at once. It returns nil if the kernel can follow each.
func (m *matcher) firstStray() *stray {
	type state struct {
		instruction int
		operations  []int
	}
	seen := map[string]bool{}
	for pending := []state{{none, []int{none}}}; len(pending) > 0; pending = pending[1:] {
		here := pending[0]
		for _, next := range m.following(m.target, here.instruction) {
			reached, returns := map[int]bool{}, false
			for _, latest := range here.operations {
				if m.target.steps[next].op == nil {
					returns = returns || m.mayReturn(m.source, latest)
					continue
				}
				for _, step := range m.moves(latest, next) {
					reached[step.to] = true
				}
			}
			if len(reached) == 0 && !returns || len(seen) > maxStates {
				return &stray{next, m.expectedAfter(here.operations)}
			}
			after := state{next, slices.Sorted(maps.Keys(reached))}
			if key := fmt.Sprint(after); !returns && !seen[key] {
				seen[key], pending = true, append(pending, after)
			}
		}
	}
	return nil
}

func (m *matcher) expectedAfter(operations []int) []int {
	var expected []int
	for _, latest := range operations {
		expected = append(expected, m.following(m.source, latest)...)
	}
	slices.Sort(expected)
	return slices.DeleteFunc(slices.Compact(expected), func(at int) bool { return m.source.steps[at].op == nil })
}

// links lists every way in which an instruction can implement an operation, on paths that end alike.
func (m *matcher) links() []link {
	type edge struct {
		from    link
		matched int
	}
	into := map[link][]edge{{none, none}: nil}
	var ends []link
	for pending := []link{{none, none}}; len(pending) > 0; pending = pending[1:] {
		here := pending[0]
		neverReturns := here.instruction != none && m.target.rejoins[here.instruction] == stuck
		if neverReturns || m.mayReturn(m.source, here.operation) && m.mayReturn(m.target, here.instruction) {
			ends = append(ends, here)
		}
		for _, next := range m.following(m.target, here.instruction) {
			if m.target.steps[next].op == nil {
				continue
			}
			for _, step := range m.moves(here.operation, next) {
				there := link{step.to, next}
				if _, known := into[there]; !known {
					pending = append(pending, there)
				}
				into[there] = append(into[there], edge{here, step.matched})
			}
		}
	}
	found, seen := map[link]bool{}, map[link]bool{}
	for ; len(ends) > 0; ends = ends[1:] {
		if here := ends[0]; !seen[here] {
			seen[here] = true
			for _, e := range into[here] {
				if ends = append(ends, e.from); e.matched != none {
					found[here] = true
				}
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b link) int {
		return slices.Compare([]int{a.operation, a.instruction}, []int{b.operation, b.instruction})
	})
}

// unserved returns an operation that is left over when each gets an instruction of its own, or none.
// Copies of one call in the source count once, and a whole run may show that two share an instruction.
func unserved(source *program, links []link, seen map[link]bool) int {
	serves := map[int]int{}
	var seat func(operation int, tried map[int]bool) bool
	seat = func(operation int, tried map[int]bool) bool {
		for _, l := range links {
			if l.operation == operation && !tried[l.instruction] {
				tried[l.instruction] = true
				if other, taken := serves[l.instruction]; !taken || seat(other, tried) {
					serves[l.instruction] = operation
					return true
				}
			}
		}
		return false
	}
	shown := lists.Filter(source.operations(), func(at int) bool {
		return slices.ContainsFunc(ofOperation(links, at), func(l link) bool { return seen[l] })
	})
	seated := map[Operation]bool{}
	for i, operation := range slices.Concat(shown, source.operations()) {
		op := *source.steps[operation].op
		op.address = kernel.Address{}
		if !seated[op] && !seat(operation, map[int]bool{}) && i >= len(shown) {
			return operation
		}
		seated[op] = true
	}
	return none
}
