package arith

import "github.com/cuq-verifier/cuq/internal/term"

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

// relevant orders the hypotheses by how many others it takes to link them to the goal. Those
// with no link can only contradict each other, so they are left out unless all are asked for.
func relevant(hypotheses []*term.Term, goal *term.Term, all bool) []int {
	symbols := make([][]*term.Term, len(hypotheses))
	waiting := make([]int, len(hypotheses))
	for i, hypothesis := range hypotheses {
		symbols[i], waiting[i] = symbolsOf(hypothesis), i
	}
	reached := make(map[*term.Term]bool, len(hypotheses))
	for _, symbol := range symbolsOf(goal) {
		reached[symbol] = true
	}
	all = all || len(reached) == 0
	order := make([]int, 0, len(hypotheses))
	for done := -1; done < len(order); {
		done = len(order)
		rest := waiting[:0]
		for _, i := range waiting {
			linked := len(symbols[i]) == 0
			for _, symbol := range symbols[i] {
				linked = linked || reached[symbol]
			}
			if linked {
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
	if all {
		return append(order, waiting...)
	}
	return order
}
