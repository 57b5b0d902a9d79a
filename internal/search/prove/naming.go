package prove

import (
	"slices"
	"sort"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// maxStep is the most that a draw of a varying amount may add to a counter.
const maxStep = 1024

func isUniform(t *term.Term) bool { return len(t.Vars()) == 0 }

// conditionsOf lists the branches taken on the way to some accesses.
func conditionsOf(accesses []access) (conditions []*term.Term) {
	for _, a := range accesses {
		for _, fact := range a.Path {
			if fact.Origin == outline.Condition || fact.Origin == outline.Lemma {
				conditions = lists.AppendNew(conditions, conjuncts(idealised(fact.Term))...)
			}
		}
	}
	return conditions
}

// fixedCoordinate finds a term over the cell's offset that coordinate x equals at all these accesses, or nil.
func (s *survey) fixedCoordinate(x int, c outline.Cells, accesses []access) *term.Term {
	own, width := term.Var(x), s.Pin(term.Input(kernel.ThreadX))
	guesses := []*term.Term{term.Zero, term.Sub(s.Pin(term.Input(x)), term.One)}
	for _, condition := range conditionsOf(accesses) {
		if condition.Is(term.OpEqual) {
			gap := term.Sub(condition.Args[0], condition.Args[1])
			guesses = lists.AppendNew(guesses, lists.Filter([]*term.Term{normal(term.Sub(own, gap)), normal(term.Add(own, gap))}, isUniform)...)
		}
	}
	if c.Spacing != loneCell {
		indexAt := func(offset *term.Term) *term.Term {
			return term.Div(term.Sub(offset, term.Const(c.First)), term.Const(c.Spacing))
		}
		index := indexAt(outline.CellOffset)
		if shift := normal(term.Sub(own, indexAt(idealised(accesses[0].Touch.Offset)))); isUniform(shift) {
			guesses = append(guesses, term.Add(index, shift))
		}
		// One of every few threads or blocks uses the cell.
		idealised(accesses[0].Touch.Offset).Walk(func(sub *term.Term) {
			if few := sub.Args[1]; sub.Is(term.OpDiv) && sub.Args[0] == own && few.IsConst() {
				guesses = append(guesses, term.Mul(index, few), term.Sub(term.Mul(term.Add(index, term.One), few), term.One))
			}
		})
		columns := s.Pin(term.Input(kernel.BlockX))
		guesses = append(guesses, map[int][]*term.Term{
			kernel.ThreadX: {term.Mod(index, width)},
			kernel.BlockX:  {term.Div(index, width), term.Mod(index, columns)},
			kernel.BlockY:  {term.Div(index, columns)},
		}[x]...)
	}
	for _, guess := range guesses {
		if every(accesses, func(a access) bool {
			return s.holds(a.Summary, term.Equal(own, guess.Replace(map[*term.Term]*term.Term{outline.CellOffset: a.Touch.Offset})))
		}) {
			return guess
		}
	}
	return nil
}

// keyed numbers the threads that can make these accesses to one cell, by the coordinates that are not fixed.
// Its Keys is One if they are all one thread.
func (s *survey) keyed(c outline.Cells, accesses []access) outline.Quota {
	q, last := outline.Quota{OwnKey: term.Zero, Keys: term.One}, 0
	for x := kernel.ThreadX; x <= kernel.BlockZ; x++ {
		switch stated := s.stated.Thread[x-1]; {
		case x >= kernel.BlockX && s.IsShared(c.Allocation):
			q.Drawer[x-1] = term.Zero
		case stated != nil:
			q.Drawer[x-1] = s.statedTerm(stated, c)
		default:
			q.Drawer[x-1] = s.fixedCoordinate(x, c, accesses)
		}
		switch size := s.Pin(term.Input(x)); {
		case q.Drawer[x-1] != nil:
		case last == 0:
			q.Drawer[x-1], q.OwnKey, q.Keys, last = outline.Key, term.Var(x), size, x
		default:
			q.Drawer[last-1] = term.Mod(q.Drawer[last-1], s.Pin(term.Input(last)))
			q.Drawer[x-1] = term.Div(outline.Key, q.Keys)
			q.OwnKey, q.Keys, last = term.Add(term.Mul(term.Var(x), q.Keys), q.OwnKey), term.Mul(size, q.Keys), x
		}
	}
	return q
}

// ticketLimits lists what a counter's tickets are known to be below, where a thread goes on to some access.
func (s *survey) ticketLimits(counter site) (limits []*term.Term) {
	for _, condition := range conditionsOf(s.touches) {
		if limit := condition.Args[1]; condition.Is(term.OpLess) && isUniform(limit) && len(condition.Args[0].Vars()) == 1 &&
			slices.ContainsFunc(counter.operations, func(a access) bool { return slices.Equal(a.Got.Vars(), condition.Args[0].Vars()) }) {
			limits = lists.AppendNew(limits, limit)
		}
	}
	return limits
}

// quotas guesses how often a counter is drawn from, the tightest first. It finds none unless every update adds.
func (s *survey) quotas(counter site) (all []outline.Quota) {
	draws := lists.Filter(counter.operations, access.updates)
	if len(draws) == 0 || !every(draws, func(a access) bool { return a.amount() != nil }) {
		return nil
	}
	q := s.keyed(counter.cells, draws)
	// The first thread or block may wait for all the others.
	if q.Keys != term.One && every(draws, func(a access) bool { return s.holds(a.Summary, term.Less(term.Zero, q.OwnKey)) }) {
		q.OwnKey, q.Keys = term.Sub(q.OwnKey, term.One), term.Sub(q.Keys, term.One)
		for i, coordinate := range q.Drawer {
			q.Drawer[i] = coordinate.Replace(map[*term.Term]*term.Term{outline.Key: term.Add(outline.Key, term.One)})
		}
	}
	q.Descending = term.Less(draws[0].amount(), term.Zero).IsTrue()
	q.Allowance, q.LeastStep, q.GreatestStep = q.Rising(counter.cells.Start), maxStep, 1
	for _, a := range draws {
		least, fixed := q.Rising(a.amount()).Small()
		greatest := least
		if !fixed && s.stated.Step != nil {
			greatest, fixed = s.stated.Step.Small()
			least = 0
		} else if !fixed {
			least, greatest = 0, sort.Search(maxStep+1, func(n int) bool { return s.holds(a.Summary, term.AtMost(a.amount(), term.Int(n))) })
		}
		if least < 0 || !fixed && greatest > maxStep {
			return nil
		}
		q.LeastStep, q.GreatestStep = min(q.LeastStep, least), max(q.GreatestStep, greatest)
	}
	if stated, ok := s.statedQuota(q, counter.cells); ok {
		return []outline.Quota{stated}
	}
	var once, repeatedly []*term.Term
	for _, condition := range slices.Backward(conditionsOf(draws)) {
		if limit := condition.Args[1]; condition.Is(term.OpLess) && isUniform(limit) {
			once = lists.AppendNew(once, term.If(term.Less(limit, q.Keys), limit, q.Keys))
			repeatedly = lists.AppendNew(repeatedly, limit, term.Mul(limit, q.Keys))
		}
	}
	for _, q.Supply = range lists.AppendNew(append(once, q.Keys), append(repeatedly, term.Mul(term.Int(len(draws)), q.Keys))...) {
		all = append(all, q)
	}
	// In a work queue, a thread draws until its ticket is past a limit.
	q.Supply = q.Keys
	for _, limit := range s.ticketLimits(counter) {
		q.Allowance = term.Add(limit, term.Int(q.GreatestStep-1))
		all = append(all, q)
	}
	return all
}
