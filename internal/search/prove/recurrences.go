package prove

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	// maxCycle bounds the length of a ring, and how long a variable that goes round keeps each value.
	maxCycle = 16
	// maxConditions bounds the tests on which the step of one variable may depend.
	maxConditions = 6
)

// solveRecurrences gives closed forms to the variables whose step depends on a test: the stage and the
// phase bit of a ring, and counts that some threads or some iterations leave alone.
func (g *probe) solveRecurrences() {
	next := map[*variable]*term.Term{}
	for _, v := range g.variables {
		if t := g.nextOf(v); t != nil && (firstCondition(t) != nil || v.isOpen()) {
			next[v], v.forms = t, []*term.Term{v.symbol}
		}
	}
	g.solveOuterCycles(next)
	g.solveCycles(next)
	for _, v := range g.variables {
		if next[v] == nil || !v.isOpen() {
			continue
		}
		step := g.inForms(term.Sub(next[v], v.symbol))
		if sum := g.summed(step, span{}, maxConditions); sum != nil {
			v.forms = []*term.Term{plus(v.first, sum), v.symbol}
		}
	}
}

// nextOf is a variable's value after an iteration, over what is known at its start, or nil.
func (g *probe) nextOf(v *variable) *term.Term {
	var paths []pathFacts
	for _, back := range g.backs {
		var conditions []*term.Term
		for _, fact := range back.Facts[g.known:] {
			if fact.Origin == outline.Condition && g.atHeader(fact.Term) {
				conditions = append(conditions, fact.Term)
			}
		}
		paths = append(paths, pathFacts{conditions, back.Store[v.slot]})
	}
	if len(paths) == 0 {
		return nil
	}
	if next := decide(paths); next != nil && g.atHeader(next) {
		return idealised(next)
	}
	return nil
}

// cycleOf says that a variable has the value ((k + lead) / stay + start) % modulus in iteration k.
type cycleOf struct{ lead, stay, start, modulus int }

func (c cycleOf) at(position, start *term.Term) *term.Term {
	if c.stay > 1 {
		position = term.Div(position, term.Int(c.stay))
	}
	return term.Mod(plus(position, start), term.Int(c.modulus))
}

// solveCycles runs the variables from their first values, or else from zero, and fits a cycle to each.
func (g *probe) solveCycles(next map[*variable]*term.Term) {
	const trips = 2*maxCycle*2 + maxCycle
	values, seen := map[*term.Term]*term.Term{}, map[*variable][]int{}
	cyclic := lists.Filter(g.variables, func(v *variable) bool { return next[v] != nil && v.isOpen() && v.slot.Kind == outline.LocalSlot })
	for _, v := range cyclic {
		values[v.symbol] = pick(v.first.IsConst(), v.first, term.Zero)
	}
	for k := 0; k < trips && len(cyclic) > 0; k++ {
		values[g.counter] = term.Int(k)
		after := map[*term.Term]*term.Term{}
		cyclic = lists.Filter(cyclic, func(v *variable) bool {
			n, isNumber := values[v.symbol].Small()
			seen[v], after[v.symbol] = append(seen[v], n), g.inForms(next[v]).Replace(values)
			return isNumber
		})
		values = after
	}
	// origins has, for each length of a ring, the position on it at which an enclosing loop starts this one.
	cycles, origins := map[*variable]cycleOf{}, map[int]*term.Term{}
	for _, v := range cyclic {
		if c, fits := cycleThrough(seen[v]); fits {
			if cycles[v] = c; c.stay == 1 && !v.first.IsConst() {
				origins[c.modulus] = pick(v.first.Is(term.OpMod), v.first.Args[0], v.first)
			}
		}
	}
	for v, c := range cycles {
		form := c.at(plus(g.counter, term.Int(c.lead)), v.first)
		if origin := origins[pick(c.stay == 1, c.modulus, c.stay)]; origin != nil && !v.first.IsConst() {
			if form = v.first.Replace(map[*term.Term]*term.Term{origin: term.Add(origin, g.counter)}); form == v.first || !form.Is(term.OpMod) {
				form = c.at(term.Add(origin, g.counter), pick(c.stay == 1, term.Zero, v.first))
			}
		}
		v.forms, v.goesRound = []*term.Term{form, v.symbol}, true
	}
}

func cycleThrough(values []int) (c cycleOf, fits bool) {
	c.start, c.modulus = values[0], slices.Max(values)+1
	for c.stay = 1; c.stay <= maxCycle && c.modulus > 1 && c.modulus <= maxCycle; c.stay++ {
		for c.lead = range c.stay {
			fits = true
			for k, value := range values {
				fits = fits && ((k+c.lead)/c.stay+c.start)%c.modulus == value
			}
			if fits {
				return c, true
			}
		}
	}
	return c, false
}

// solveOuterCycles describes a stage and a phase bit that an inner loop moves on, as far in each iteration.
func (g *probe) solveOuterCycles(next map[*variable]*term.Term) {
	for _, stage := range g.variables {
		t := next[stage]
		if t == nil || !stage.isOpen() || !t.Is(term.OpMod) {
			continue
		}
		step := normal(term.Sub(t.Args[0], stage.symbol))
		if !g.isInvariant(step) {
			continue
		}
		position := plus(stage.first, term.Mul(g.counter, step))
		stage.forms = []*term.Term{term.Mod(position, t.Args[1]), stage.symbol}
		for _, phase := range g.variables {
			if u := next[phase]; u != nil && u.Is(term.OpMod) && u.Args[0] == term.Add(term.Div(t.Args[0], t.Args[1]), phase.symbol) {
				phase.forms = []*term.Term{term.Mod(plus(term.Div(position, t.Args[1]), phase.first), u.Args[1]), phase.symbol}
			}
		}
	}
}

// goesRoundRings reports whether a loop uses atomics for as many trips as an input says, so that unrolling is in vain.
func (e *explorer) goesRoundRings(g *probe) bool {
	if e.phasing == nil || !slices.ContainsFunc(g.body.allSummaries(), func(s *outline.Summary) bool { return s.Touch != nil && s.Touch.Mode.Atomic }) {
		return false
	}
	return slices.ContainsFunc(g.guards(), func(guard *term.Term) bool {
		trips := g.tripsOf(idealised(g.inForms(guard)))
		return trips != nil && term.Less(term.Int(maxUnrolled), e.sampled(trips, 0, 0)).IsTrue()
	})
}

// countSteps states what goes round, and the notes of rings, by a loop's number of trips, for the sake of a loop around it.
func (e *explorer) countSteps(in *induction, exit *path, trips *term.Term) {
	if e.phasing == nil || len(e.trips) < 2 && !e.probing {
		return
	}
	if trips.Is(term.OpIf) && e.solver.prove(exit.Goal(term.Equal(trips, trips.Args[1])), arith.Normal) != nil {
		trips = trips.Args[1]
	}
	for _, v := range in.variables {
		if t := exit.Store[v.slot]; t != nil && (v.goesRound || v.slot.Kind == outline.RingSlot) {
			e.rewrite(exit, v.slot, t.Replace(map[*term.Term]*term.Term{in.counter: trips}))
		}
	}
}

func plus(a, b *term.Term) *term.Term {
	switch term.Zero {
	case a:
		return b
	case b:
		return a
	}
	return term.Add(a, b)
}

// firstCondition is that of the outermost conditional in t, or nil.
func firstCondition(t *term.Term) (condition *term.Term) {
	t.Walk(func(sub *term.Term) {
		if sub.Is(term.OpIf) {
			condition = sub.Args[0]
		}
	})
	return condition
}

// assuming is t where its conditionals on a test go one way.
func assuming(t, condition *term.Term, holds bool) *term.Term {
	for condition.Is(term.OpNot) {
		condition, holds = condition.Args[0], !holds
	}
	var resolve func(*term.Term) *term.Term
	resolve = func(t *term.Term) *term.Term {
		switch {
		case t.Kind != term.KindApply:
			return t
		case t.Is(term.OpIf) && t.Args[0].Is(term.OpNot):
			return resolve(term.If(t.Args[0].Args[0], t.Args[2], t.Args[1]))
		case t.Is(term.OpIf) && t.Args[0] == condition:
			return resolve(term.If(term.Truth(holds), t.Args[1], t.Args[2]))
		}
		return term.Apply(t.Op, resolve(t.Args[0]), resolve(t.Args[1]), resolve(t.Args[2]))
	}
	return resolve(t)
}

// span is the iterations from low and below limit. Either may be nil.
type span struct{ low, limit *term.Term }

func (s span) within(other span) span {
	join := func(a, b *term.Term, choose func(a, b *term.Term) *term.Term) *term.Term {
		if a == nil || a == b {
			return b
		} else if b == nil {
			return a
		}
		return choose(a, b)
	}
	return span{join(s.low, other.low, term.Max), join(s.limit, other.limit, term.Min)}
}

// summed adds a step up over the iterations so far that lie in a span, or returns nil.
func (g *probe) summed(step *term.Term, over span, depth int) *term.Term {
	condition := firstCondition(step)
	if condition == nil {
		return g.timesTrips(normal(step), over)
	}
	if depth == 0 {
		return nil
	}
	yes, no := assuming(step, condition, true), assuming(step, condition, false)
	for condition.Is(term.OpNot) {
		condition, yes, no = condition.Args[0], no, yes
	}
	if g.isInvariant(condition) {
		a, b := g.summed(yes, over, depth-1), g.summed(no, over, depth-1)
		if a == nil || b == nil || a == b {
			return pick(a == b, a, nil)
		}
		return term.If(condition, a, b)
	}
	if condition.Is(term.OpAnd) {
		return g.summed(term.If(condition.Args[0], term.If(condition.Args[1], yes, no), no), over, depth-1)
	}
	holds, ok := g.spanOf(condition)
	if !ok {
		return nil
	}
	usual, more := g.summed(no, over, depth-1), g.summed(term.Sub(yes, no), over.within(holds), depth-1)
	if usual == nil || more == nil {
		return nil
	}
	return plus(usual, more)
}

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func (g *probe) timesTrips(step *term.Term, over span) *term.Term {
	if !g.isInvariant(step) || step == term.Zero {
		return pick(step == term.Zero, step, nil)
	}
	below := func(limit *term.Term) *term.Term {
		return term.If(term.Less(g.counter, limit), g.counter, term.Max(limit, term.Zero))
	}
	trips := g.counter
	if over.limit != nil {
		trips = below(over.limit)
	}
	if over.low != nil {
		trips = term.Sub(trips, below(over.within(span{limit: over.low}).limit))
	}
	return pick(step == term.One, trips, term.Mul(step, trips))
}

// spanOf finds the iterations in which a comparison that is linear in the counter holds.
func (g *probe) spanOf(condition *term.Term) (holds span, ok bool) {
	if !term.IsComparison(condition) {
		return span{}, false
	}
	room := term.Sub(condition.Args[1], condition.Args[0])
	if condition.Is(term.OpLess) {
		room = term.Sub(room, term.One)
	}
	if quotient := g.quotientIn(room); quotient != nil {
		return g.spanOfQuotient(condition, room, quotient)
	}
	slope, rest := linearIn(room, g.counter)
	if slope == nil || slope.Sign() == 0 || !g.isInvariant(rest) || condition.Is(term.OpEqual) && slope.BitLen() > 1 {
		return span{}, false
	}
	reach := normal(term.Div(rest, term.Const(new(big.Int).Abs(slope))))
	switch {
	case condition.Is(term.OpEqual):
		at := normal(term.Mul(rest, term.Int(-slope.Int64())))
		return span{at, normal(term.Add(at, term.One))}, true
	case slope.Sign() < 0:
		return span{limit: normal(term.Add(reach, term.One))}, true
	default:
		return span{low: normal(term.Sub(term.Zero, reach))}, true
	}
}

func (g *probe) quotientIn(t *term.Term) *term.Term {
	for _, atom := range arith.Atoms(normal(t)) {
		if atom.Is(term.OpDiv) && atom.Args[0] == g.counter && atom.Args[1].IsConst() {
			return atom
		}
	}
	return nil
}

// spanOfQuotient is [probe.spanOf] for a comparison of the number of laps, which is the counter over a constant.
func (g *probe) spanOfQuotient(condition, room, quotient *term.Term) (span, bool) {
	inLaps := normal(room).Replace(map[*term.Term]*term.Term{quotient: g.counter})
	if g.quotientIn(inLaps) != nil {
		return span{}, false
	}
	laps, ok := g.spanOf(pick(condition.Is(term.OpEqual), term.Equal(term.Zero, inLaps), term.AtMost(term.Zero, inLaps)))
	for _, bound := range []**term.Term{&laps.low, &laps.limit} {
		if *bound != nil {
			*bound = normal(term.Mul(*bound, quotient.Args[1]))
		}
	}
	return laps, ok
}

// linearIn writes t as slope * symbol + rest. The slope is nil if the rest would mention the symbol.
func linearIn(t, symbol *term.Term) (slope *big.Int, rest *term.Term) {
	slope = new(big.Int)
	for _, m := range arith.Normalize(t).Monomials() {
		if len(m.Atoms) == 1 && m.Atoms[0] == symbol {
			slope = m.Coefficient
		}
	}
	if rest = normal(term.Sub(t, term.Mul(term.Const(slope), symbol))); slices.Contains(rest.Vars(), symbol.Index) {
		return nil, nil
	}
	return slope, rest
}
