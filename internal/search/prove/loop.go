package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	// maxPeeled iterations run before a loop's head, while its tags settle.
	maxPeeled = 2
	// maxPeriod iterations may pass before a loop's tags are as they were.
	maxPeriod = 3
	// maxUnrolled lets a 32-bit value halve to zero.
	maxUnrolled = 34
	// maxUnrolledForRanks lets a constant bit be shifted out of 64.
	maxUnrolledForRanks = 66
	// maxUnrolledAlone is the limit where no other thread waits, so that invariants do nearly as well.
	maxUnrolledAlone = 17
	// maxUnrolledEagerly is the limit for a loop that has no reason of its own to be unrolled.
	maxUnrolledEagerly = 9
)

// loop runs a loop from its header, and returns the paths that leave it.
func (e *explorer) loop(l *flow.Loop, p *path, peeled int) []*path {
	held := e.tagsToHold(l, p)
	guess := e.probe(l, p, held)
	if peeled == 0 {
		if exits, ended := e.unroll(l, p, e.unrollingLimit(l, guess)); ended {
			return exits
		}
	}
	// The ghosts of a loop's loads and meetings follow a pattern only from the second iteration on.
	wantsPeeling := peeled == 0 && l.Meets && e.strategy.uniformValues
	if !guess.drifts && !wantsPeeling {
		if exits, closed := e.induct(l, p, guess); closed {
			return exits
		}
	}
	if peeled == maxPeeled {
		exits, _ := e.induct(l, p, e.probe(l, p, nil))
		return exits
	}
	backs, exits := e.region(l, p)
	for _, back := range e.join(backs) {
		exits = append(exits, e.loop(l, back, peeled+1)...)
	}
	return exits
}

// tagsToHold lists the tags that the loop assigns, with the constants that they start as.
func (e *explorer) tagsToHold(l *flow.Loop, p *path) []outline.Binding {
	var held []outline.Binding
	for _, slot := range e.slotsAt(l.Header, p.Store) {
		if e.isTag(slot) && l.Assigns[slot.Local] && p.Store[slot].IsConst() {
			held = append(held, outline.Binding{Slot: slot, Value: p.Store[slot]})
		}
	}
	return held
}

// around runs iterations until the held tags are as they were. It drifts if that takes too many.
func (e *explorer) around(l *flow.Loop, body *path, held []outline.Binding) (backs, exits []*path, drifts bool) {
	pending := []*path{body}
	for range maxPeriod {
		var strays []*path
		for _, p := range pending {
			returned, left := e.region(l, p)
			exits = append(exits, left...)
			for _, q := range e.decideFlags(returned, held) {
				if every(held, func(tag outline.Binding) bool { return q.Store[tag.Slot] == tag.Value }) {
					backs = append(backs, q)
				} else {
					strays = append(strays, q)
				}
			}
		}
		if pending = e.join(strays); len(pending) == 0 {
			return backs, exits, false
		}
	}
	return backs, exits, true
}

// decideFlags splits paths until each held flag is a constant.
func (e *explorer) decideFlags(paths []*path, held []outline.Binding) []*path {
	for _, tag := range held {
		var decided []*path
		for _, p := range paths {
			flag := p.Store[tag.Slot]
			if flag == nil || flag.IsConst() || e.typeOf(tag.Slot) != term.Bool && !e.isOutcome(tag.Slot) {
				decided = append(decided, p)
				continue
			}
			e.bound(p, tag.Slot)
			yes, no := e.fork(p, flag, true)
			for _, q := range e.feasible(arith.Quick, yes, no) {
				e.rewrite(q, tag.Slot, term.Truth(q == yes))
				e.settleWaits(q)
				decided = append(decided, q)
			}
		}
		paths = decided
	}
	return paths
}

// unrollingLimit is how many iterations are worth running one by one. That suits a loop whose
// variables have no linear closed form, and which therefore is usually short.
func (e *explorer) unrollingLimit(l *flow.Loop, guess *probe) int {
	switch {
	case e.tooLong[l.Header] > 0 || slices.Contains(e.Rolled, l.Header) || e.goesRoundRings(guess):
		return 0
	case e.strategy.ranks:
		if guess.irregular && slices.ContainsFunc(guess.variables, func(v *variable) bool { return v.isOpen() && v.first.IsConst() }) {
			return maxUnrolledForRanks
		}
		return 0
	case guess.irregular && l.Meets || e.strategy.extrema && e.concernsExtrema(l):
		return maxUnrolled
	case guess.irregular || e.strategy.thorough && !e.Sure:
		return maxUnrolledAlone
	case guess.initialises && !e.strategy.keepsFills && !l.Meets && !slices.ContainsFunc(guess.variables, (*variable).stepsByInput):
		return maxUnrolledEagerly
	default:
		return 0
	}
}

// unroll runs iterations until no thread can start another. If that takes more than limit, it
// leaves p as it was. Coq checks that the last guard fails, so no iteration goes unproved.
func (e *explorer) unroll(l *flow.Loop, p *path, limit int) (exits []*path, ended bool) {
	if limit == 0 {
		return nil, false
	}
	restore := e.checkpoint(p)
	e.unrolling = append(slices.Clip(e.unrolling), l)
	defer func() { e.unrolling = e.unrolling[:len(e.unrolling)-1] }()
	pending := []*path{p}
	for range limit {
		var backs []*path
		for _, q := range pending {
			returned, left := e.region(l, q)
			backs, exits = append(backs, returned...), append(exits, left...)
		}
		if pending = e.join(backs); len(pending) == 0 {
			return exits, true
		}
	}
	restore()
	e.tooLong[l.Header] = limit
	return nil, false
}

// checkpoint also takes symbols back, so that a second run asks the solver the same questions.
func (e *explorer) checkpoint(p *path) (restore func()) {
	restorePath, nextSymbol := p.checkpoint(), e.nextSymbol
	return func() {
		restorePath()
		e.nextSymbol = nextSymbol
	}
}
