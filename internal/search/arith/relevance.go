package arith

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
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
	// enclosed leaves out the ranges of types, and what is known of variables that only a thread's position ties to the
	// goal, such as the counter of an earlier loop.
	enclosed
	// near also leaves out what is known of the position alone through several operators that the goal lacks, and
	// counts of iterations that the goal lacks.
	near
	// unbounded leaves out the ranges of sums and operators, which the search need not satisfy then.
	unbounded
	everything
)

func (sc scope) choose(order []int, links int, hypotheses []*term.Term, goal *term.Term, lastPosition int) []int {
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
	case enclosed:
		tied := tiedTo(goal, hypotheses, lastPosition)
		return slices.DeleteFunc(slices.Clone(order[:links]), func(i int) bool {
			return isTypeRange(hypotheses[i]) || slices.ContainsFunc(hypotheses[i].Vars(), func(x int) bool { return x > lastPosition && !tied[x] })
		})
	case near:
		known := landmarksOf(goal)
		return slices.DeleteFunc(enclosed.choose(order, links, hypotheses, goal, lastPosition), func(i int) bool {
			others := lists.Filter(landmarksOf(hypotheses[i]), func(t *term.Term) bool {
				return t.Kind == term.KindApply && len(t.Vars()) > 0 && !slices.Contains(known, t) && !isWrap(t)
			})
			return len(others) > 1 && slices.Max(hypotheses[i].Vars()) <= lastPosition || slices.ContainsFunc(others, roundsUp)
		})
	case unbounded:
		return slices.DeleteFunc(slices.Clone(order[:links]), func(i int) bool { return isTypeRange(hypotheses[i]) })
	default:
		return order
	}
}

// tiedTo has the goal's variables, and those that share a hypothesis with one that is tied and no position.
func tiedTo(goal *term.Term, hypotheses []*term.Term, lastPosition int) flow.Set {
	tied := flow.Set{}
	tied.AddVars(goal)
	for known := 0; known < len(tied); {
		known = len(tied)
		for _, h := range hypotheses {
			if slices.ContainsFunc(h.Vars(), func(x int) bool { return x > lastPosition && tied[x] }) {
				tied.AddVars(h)
			}
		}
	}
	return tied
}

// roundsUp holds of a choice by whether a remainder is zero.
func roundsUp(t *term.Term) bool {
	return t.Is(term.OpIf) && t.Args[0].Kind == term.KindApply && slices.Contains(t.Args[0].Args[:2], term.Zero) &&
		slices.ContainsFunc(t.Args[0].Args[:2], func(operand *term.Term) bool { return operand.Is(term.OpMod) })
}

func isWrap(t *term.Term) bool {
	return t.Is(term.OpMod) && t.Args[1].IsConst() && t.Args[1].Value.BitLen() > term.U32.Bits()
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
