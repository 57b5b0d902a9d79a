package prove

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	// maxRelated variables are compared in pairs.
	maxRelated = 8
	// maxBorrowed of the body's own checks are tried as invariants.
	maxBorrowed = 12
)

// candidate is a guess at an invariant, over the symbols of a probe.
type candidate struct {
	claim  *term.Term
	origin outline.Origin
	// ofPrevious says that the claim is about the iteration before, if there is one.
	ofPrevious bool
	hint       kernel.Invariant
}

func (e *explorer) candidates(l *flow.Loop, g *probe) []candidate {
	if e.probing {
		return nil
	}
	claims := []*term.Term{term.AtMost(term.Zero, g.counter)}
	for _, guard := range g.guards() {
		claims = lists.AppendNew(claims, g.limitsOf(guard)...)
	}
	var rotated []*term.Term
	if e.testsLast(l) {
		rotated = g.rotatedGuards()
	}
	claims = lists.AppendNew(claims, rotated...)
	claims = lists.AppendNew(claims, g.trends()...)
	claims = lists.AppendNew(claims, e.boundsOnNotes(g)...)
	claims = lists.AppendNew(claims, e.boundsOnIndices(g)...)
	claims = lists.AppendNew(claims, g.boundsOnMarks()...)
	claims = lists.AppendNew(claims, e.aboutCarriedMasks(g)...)
	claims = lists.AppendNew(claims, e.lateCopies(g)...)
	claims = lists.AppendNew(claims, g.relations()...)
	claims = lists.AppendNew(claims, g.recollections()...)
	claims = lists.AppendNew(claims, g.borrowedChecks(e.strategy.thorough, term.All(rotated...))...)
	var all []candidate
	if e.strategy.ranks {
		claims, all = lists.AppendNew(claims, g.boundsForRanks()...), g.flagsForRanks()
	}
	if e.strategy.values {
		claims = lists.Filter(claims, func(claim *term.Term) bool { return e.isAboutIndices(g, claim) })
	}
	for _, claim := range claims {
		all = append(all, candidate{claim: claim})
	}
	for _, guard := range g.guards() {
		if !g.mentionsOpen(guard) && (e.strategy.thorough || e.countMatters(l, g)) {
			all = append(all, candidate{claim: guard, ofPrevious: true})
		}
	}
	return slices.Concat(all, e.hints(l, g), e.coverage(g))
}

// guards lists the conditions on changing values under which every iteration goes on to another.
func (g *probe) guards() []*term.Term { return g.guardsAs(idealised) }

func (g *probe) guardsAs(read func(*term.Term) *term.Term) []*term.Term {
	var guards []*term.Term
	for i, back := range g.backs {
		var own []*term.Term
		for _, fact := range back.Facts[g.known:] {
			if fact.Origin == outline.Condition && g.atHeader(fact.Term) {
				own = lists.AppendNew(own, conjuncts(read(fact.Term))...)
			}
		}
		if i == 0 {
			guards = own
		}
		guards = lists.Filter(guards, func(guard *term.Term) bool { return slices.Contains(own, guard) && mentions(guard, g.changes) })
	}
	return guards
}

func (g *probe) mentionsOpen(t *term.Term) bool {
	return slices.ContainsFunc(g.variables, func(v *variable) bool { return v.isOpen() && slices.Contains(t.Vars(), v.symbol.Index) })
}

// limitsOf guesses that a variable stops at the limit of a guard, and does not pass it.
func (g *probe) limitsOf(guard *term.Term) []*term.Term {
	switch {
	case guard.Is(term.OpLess):
		return []*term.Term{term.AtMost(guard.Args[0], guard.Args[1])}
	case guard.Is(term.OpAtMost):
		return []*term.Term{term.AtMost(guard.Args[0], term.Add(guard.Args[1], term.One))}
	case guard.Is(term.OpNot) && guard.Args[0].Is(term.OpEqual):
		a, b := guard.Args[0].Args[0], guard.Args[0].Args[1]
		return []*term.Term{term.AtMost(a, b), term.AtMost(b, a)}
	default:
		return nil
	}
}

// countMatters reports whether anything after the loop can depend on how many iterations there were.
func (e *explorer) countMatters(l *flow.Loop, g *probe) bool {
	for _, block := range l.Blocks {
		for _, next := range e.Kernel.Blocks[block].Terminator.Successors() {
			if !l.Contains[next] && slices.ContainsFunc(g.variables, func(v *variable) bool { return e.atEntry[next][v.slot.Local] }) {
				return true
			}
		}
	}
	return l.Meets || slices.ContainsFunc(g.variables, (*variable).isOpen)
}

// trends bounds each variable that has no closed form by where it starts and how fast it moves.
func (g *probe) trends() []*term.Term {
	var claims []*term.Term
	for _, v := range g.variables {
		if !v.isOpen() || v.ty == term.Bool || hasFloat(term.All(v.next...)) {
			continue
		}
		claims = append(claims, term.AtMost(v.first, v.symbol), term.AtMost(v.symbol, v.first), term.Less(term.Zero, v.symbol))
		if v.ty.Signed() {
			claims = append(claims, term.AtMost(term.Zero, v.symbol))
		}
		for _, step := range lists.Filter(v.steps(), g.isInvariant) {
			if step == term.Zero {
				continue
			}
			farthest := term.Add(v.first, term.Mul(g.counter, step))
			claims = append(claims, term.AtMost(v.symbol, farthest), term.AtMost(farthest, v.symbol))
			if n, small := step.Small(); !small || n*n > 1 {
				claims = append(claims, term.Equal(term.Mod(term.Sub(v.symbol, v.first), step), term.Zero))
			}
		}
		for _, next := range lists.Filter(v.next, g.isInvariant) {
			claims = append(claims, term.AtMost(next, v.symbol), term.AtMost(v.symbol, next))
		}
	}
	return claims
}

// relations compares variables that have no closed form with the others.
func (g *probe) relations() []*term.Term {
	var claims []*term.Term
	locals := lists.Filter(g.variables, func(v *variable) bool {
		return v.slot.Kind == outline.LocalSlot && v.ty != term.Bool && !hasFloat(term.All(v.next...))
	})
	for _, v := range lists.Filter(g.variables, (*variable).isOpen) {
		for _, w := range g.variables {
			if v == w {
				continue
			}
			for _, next := range v.next {
				if len(w.next) != 1 {
					break
				}
				if gap := normal(term.Sub(next, w.next[0])); g.isInvariant(gap) {
					claims = append(claims, term.Equal(v.symbol, term.Add(w.symbol, gap)))
				}
			}
			if len(locals) <= maxRelated && slices.Contains(locals, v) && slices.Contains(locals, w) {
				claims = append(claims, term.AtMost(v.symbol, w.symbol), term.AtMost(w.symbol, v.symbol))
			}
		}
	}
	return append(claims, g.conservedSums(lists.Filter(locals, (*variable).isOpen))...)
}

// conservedSums guesses that where one of two variables advances in each iteration, as in a merge,
// their moves add up to the number of iterations; or that, as in a bisection, their sum moves one way.
func (g *probe) conservedSums(open []*variable) []*term.Term {
	var claims []*term.Term
	for i, v := range open[:min(len(open), maxRelated/2)] {
		for _, w := range open[:i] {
			dv, dw := term.Sub(v.symbol, v.first), term.Sub(w.symbol, w.first)
			claims = append(claims, term.Equal(term.Add(dv, dw), g.counter),
				term.Equal(term.Sub(dv, dw), g.counter), term.Equal(term.Sub(dw, dv), g.counter), term.AtMost(term.Add(dv, dw), term.Zero), term.AtMost(term.Zero, term.Add(dv, dw)))
		}
	}
	return claims
}

// moves reports whether t depends on the iteration.
func (g *probe) moves(t *term.Term) bool { return mentions(g.inForms(t), g.changes) }

// borrowedChecks guesses that what the body must show holds from the header on. It leaves out what
// a guard on closed forms probably implies, unless it is to be thorough. A guard that the loop tests last holds as it is entered.
func (g *probe) borrowedChecks(thorough bool, entered *term.Term) []*term.Term {
	var claims []*term.Term
	g.body.walk(func(n *node) {
		for _, d := range n.pending {
			needed, guards := d.goal.Claim, entered
			for _, h := range d.goal.Hypotheses()[g.known:] {
				switch {
				case h.Origin == outline.Asserted && d.goal.Claim == term.Zero:
					needed = term.Not(h.Term)
				case h.Origin == outline.Condition && g.atHeader(h.Term):
					guards = both(guards, h.Term)
				}
			}
			switch {
			case !g.atHeader(needed) || !g.moves(needed) || isAlignment(needed):
			case g.mentionsOpen(needed):
				claims = lists.AppendNew(claims, needed, term.Implies(guards, needed))
			case thorough || !g.moves(guards):
				claims = lists.AppendNew(claims, needed)
			}
		}
	})
	return claims[:min(len(claims), maxBorrowed)]
}

// atHead has the variables' symbols, as at the start of any iteration.
func (g *probe) atHead() *outline.Context {
	x := &outline.Context{Store: maps.Clone(g.start)}
	for _, v := range g.variables {
		x.Store[v.slot] = v.symbol
	}
	return x
}

func (e *explorer) hints(l *flow.Loop, g *probe) []candidate {
	x := g.atHead()
	var all []candidate
	for _, hint := range e.Kernel.Blocks[l.Header].Invariants {
		if claim := e.Operand(x, hint.Condition); claim != nil && !hint.IsRank && !mentions(claim.Replace(e.trips), func(x int) bool { return x < 0 }) {
			all = append(all, candidate{claim: e.asHint(g, claim.Replace(e.trips)), hint: hint})
		}
	}
	return all
}

// coverage says, for each store that may initialise shared memory, that if an earlier iteration
// reaches the watched byte then the thread has written it.
func (e *explorer) coverage(g *probe) []candidate {
	var all []candidate
	for _, s := range g.body.allSummaries() {
		if e.firstWrites[s] == 0 {
			continue
		}
		counters := func(symbol int) bool { return symbol >= g.counter.Index }
		ideal := func(t *term.Term) *term.Term { return idealised(g.inForms(t)) }
		// An earlier iteration has passed the loop's own guards.
		inner := lists.Filter(s.Path[g.known:], func(f outline.Fact) bool {
			return !g.atHeader(f.Term) || !every(g.backs, func(back *path) bool { return back.knows(f.Term) })
		})
		found := invert(s.Touch, inner, ideal, counters)
		if e.Phased == nil || len(phasesIn(ideal(s.Touch.Offset))) == 0 { // a table does not tell the stages of a ring apart
			found = e.byTables(g, s, ideal, found)
		}
		all = append(all, g.firstRounds(s, ideal)...)
		if iteration := found.values[g.counter]; iteration != nil && g.isInvariant(found.reaches) {
			earlier := term.And(term.Within(term.Zero, iteration, g.counter), found.reaches)
			all = append(all, candidate{claim: term.Implies(earlier, term.Var(outline.Written)), origin: outline.Wrote})
		} else if g.isInvariant(found.reaches) {
			repeated := term.And(term.Less(term.Zero, g.counter), found.reaches)
			all = append(all, candidate{claim: term.Implies(repeated, term.Var(outline.Written)), origin: outline.Wrote})
		}
	}
	return all
}

func isAlignment(t *term.Term) bool { return t.Is(term.OpEqual) && t.Args[0].Is(term.OpMod) }
