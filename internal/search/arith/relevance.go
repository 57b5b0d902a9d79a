package arith

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

var symbolLists memo[*term.Term, []*term.Term]

// symbolsOf lists the variables and inputs of t, and a stand-in for each allocation that it reads.
func symbolsOf(t *term.Term) []*term.Term {
	return symbolLists.get(t, func() (symbols []*term.Term) {
		for _, landmark := range landmarksOf(t) {
			if landmark.Kind != term.KindApply {
				symbols = append(symbols, landmark)
			} else if landmark.Is(term.OpInitial) || landmark.Is(term.OpFloat) {
				symbols = append(symbols, term.Apply(landmark.Op))
			}
		}
		return symbols
	})
}

// scope selects hypotheses.
type scope uint8

const (
	// linked is those that share a symbol with the goal, or with one that does, and so on. The
	// others can only contradict each other.
	linked scope = iota
	// familiar is the linked ones that apply no operator to anything that the goal does not.
	familiar
	// unbounded leaves out the ranges of sums and operators, which the search need not satisfy then.
	unbounded
	everything
)

func (sc scope) choose(order []int, links int, hypotheses []*term.Term, goal *term.Term) []int {
	switch sc {
	case linked:
		return order[:links]
	case familiar:
		known := landmarksOf(goal)
		return slices.DeleteFunc(slices.Clone(order[:links]), func(i int) bool {
			return slices.ContainsFunc(landmarksOf(hypotheses[i]), func(t *term.Term) bool {
				return t.Kind == term.KindApply && !slices.Contains(known, t) && !isRemainderOfSymbol(t)
			})
		})
	case unbounded:
		return slices.DeleteFunc(slices.Clone(order[:links]), func(i int) bool { return isTypeRange(hypotheses[i]) })
	default:
		return order
	}
}

func isRemainderOfSymbol(t *term.Term) bool {
	return t.Is(term.OpMod) && t.Args[0].Kind != term.KindApply && t.Args[1].IsConst()
}

func isTypeRange(t *term.Term) bool {
	return t.Is(term.OpAnd) && t.Args[1].Is(term.OpLess) && t.Args[1].Args[0].Kind == term.KindApply &&
		t.Args[1].Args[1].IsConst() && t.Args[1].Args[1].Value.BitLen() >= term.U32.Bits()
}

// byRelevance orders the hypotheses by how many others it takes to link them to the goal, and
// counts those with a link. A goal without symbols is linked to all.
func byRelevance(hypotheses []*term.Term, goal *term.Term) (order []int, links int) {
	symbols := make([][]*term.Term, len(hypotheses))
	waiting := make([]int, len(hypotheses))
	for i, hypothesis := range hypotheses {
		symbols[i], waiting[i] = symbolsOf(hypothesis), i
	}
	reached := make(map[*term.Term]bool, len(hypotheses))
	for _, symbol := range symbolsOf(goal) {
		reached[symbol] = true
	}
	all := len(reached) == 0
	order = make([]int, 0, len(hypotheses))
	for done := -1; done < len(order); {
		done = len(order)
		rest := waiting[:0]
		for _, i := range waiting {
			isLinked := all || len(symbols[i]) == 0
			for _, symbol := range symbols[i] {
				isLinked = isLinked || reached[symbol]
			}
			if isLinked {
				order = append(order, i)
			} else {
				rest = append(rest, i)
			}
		}
		waiting = rest
		for _, i := range order[done:] {
			for _, symbol := range symbols[i] {
				reached[symbol] = true
			}
		}
	}
	return append(order, waiting...), len(order)
}

// Atoms lists the subterms of t that are neither constants, arithmetic nor logic. The caller must not change the list.
func Atoms(t *term.Term) []*term.Term { return landmarksOf(t) }
