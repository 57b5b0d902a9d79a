package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	// maxRanked of a loop's variables may have a part in its rank.
	maxRanked = 8
	// maxLevels is the length of the longest lexicographic rank.
	maxLevels = 3
)

// distance is how far a variable is from one end of its type. It is less than limit.
type distance struct{ value, limit *term.Term }

// guessRank tries the gaps that the guards leave and each variable's way to the end of its type, then
// several variables together, and then the rarer kinds. It returns nil if none is a rank.
func (a *attempt) guessRank(c *cycle) *term.Term {
	variables := c.steering()
	distances := c.distances(variables)
	simple := c.gaps()
	for _, d := range distances {
		simple = lists.AppendNew(simple, d.value)
	}
	first := func(guesses []*term.Term, effort arith.Effort) *term.Term {
		for _, guess := range guesses {
			if a.isRank(c, guess, effort) {
				return guess
			}
		}
		return nil
	}
	if rank := first(simple, arith.Normal); rank != nil {
		return rank
	}
	if rank := a.lexicographic(c, distances); rank != nil {
		return rank
	}
	if rank := first(slices.Concat(c.sizes(variables), c.approaches(), c.whileGuarded(distances)), arith.Normal); rank != nil {
		return rank
	}
	return first(c.laps(variables), arith.Full)
}

// exactGuards is [probe.guards], but a bound keeps its wrap-arounds, as a hash does.
func (g *probe) exactGuards() []*term.Term {
	return g.guardsAs(func(condition *term.Term) *term.Term {
		return condition.Rewrite(func(sub *term.Term) *term.Term {
			if wrapBits(sub) >= 32 && !g.isInvariant(sub) {
				return sub.Args[0]
			}
			return withoutBias(sub)
		})
	})
}

// steering lists the integers that a loop changes, those in its guards first.
func (c *cycle) steering() []*variable {
	changing := lists.Filter(c.variables, func(v *variable) bool {
		return v.slot.Kind == outline.LocalSlot && c.moves(v.symbol) && !hasFloat(term.All(v.next...))
	})
	tested := term.All(c.exactGuards()...).Vars()
	ordered := lists.Filter(changing, func(v *variable) bool { return slices.Contains(tested, v.symbol.Index) })
	ordered = lists.AppendNew(ordered, changing...)
	return ordered[:min(len(ordered), maxRanked)]
}

// gaps lists how far each guard that orders two values is from failing.
func (c *cycle) gaps() (all []*term.Term) {
	for _, guard := range c.exactGuards() {
		if guard.Is(term.OpNot) && (guard.Args[0].Is(term.OpLess) || guard.Args[0].Is(term.OpAtMost)) {
			guard = term.AtMost(guard.Args[0].Args[1], guard.Args[0].Args[0])
		}
		if guard.Is(term.OpLess) || guard.Is(term.OpAtMost) {
			all = lists.AppendNew(all, c.inForms(term.Sub(guard.Args[1], guard.Args[0])))
		}
	}
	return all
}

// distances leaves out a way that a constant step goes against.
func (c *cycle) distances(variables []*variable) (all []distance) {
	for _, v := range variables {
		value := v.forms[0]
		steps := func(sign int) bool {
			return every(v.steps(), func(step *term.Term) bool { return step.IsConst() && step.Value.Sign() == sign })
		}
		ty, atLeastZero := v.ty, func(t *term.Term) *term.Term { return t }
		if ty == term.Integer { // mostly the offset of a pointer
			ty, atLeastZero = term.U64, func(t *term.Term) *term.Term { return term.If(term.Less(t, term.Zero), term.Zero, t) }
		}
		if !steps(1) {
			all = append(all, distance{atLeastZero(term.Sub(value, term.Const(ty.Min()))), term.Const(ty.Count())})
		}
		if !steps(-1) {
			all = append(all, distance{atLeastZero(term.Sub(term.Sub(term.Const(ty.Limit()), term.One), value)), term.Const(ty.Count())})
		}
	}
	return all
}

// lexicographic adds up the distances that never grow. Where that sum stands still, the same goes for the
// others, and so on. The types bound each sum, so that one number holds them all.
func (a *attempt) lexicographic(c *cycle, distances []distance) *term.Term {
	rank, left := term.Zero, slices.Clone(distances)
	for range maxLevels {
		sum, limit := term.Zero, term.Zero
		left = slices.DeleteFunc(left, func(d distance) bool {
			isSteady := every(c.returns, func(back *path) bool {
				claim := term.AtMost(c.next(back, d.value), d.value)
				if rank != term.Zero {
					claim = term.Or(term.Less(c.next(back, rank), rank), claim)
				}
				return a.solver.prove(back.Goal(claim), arith.Normal) != nil
			})
			if isSteady {
				sum, limit = term.Add(sum, d.value), term.Add(limit, d.limit)
			}
			return isSteady
		})
		if sum == term.Zero {
			return nil
		}
		if rank = term.Add(term.Mul(limit, rank), sum); a.isRank(c, rank, arith.Normal) {
			return rank
		}
	}
	return nil
}

// ends pairs each changing value that a guard keeps from a fixed one with that one.
func (g *probe) ends() (pairs [][2]*term.Term) {
	for _, guard := range g.exactGuards() {
		if !guard.Is(term.OpNot) || !guard.Args[0].Is(term.OpEqual) {
			continue
		}
		moving, end := guard.Args[0].Args[0], guard.Args[0].Args[1]
		if g.isInvariant(moving) {
			moving, end = end, moving
		}
		if g.isInvariant(end) {
			pairs = append(pairs, [2]*term.Term{moving, end})
		}
	}
	return pairs
}

func magnitude(t *term.Term) *term.Term {
	return term.If(term.Less(t, term.Zero), term.Sub(term.Zero, t), t)
}

// approaches suits a value that comes to its end from either side.
func (c *cycle) approaches() (all []*term.Term) {
	for _, pair := range c.ends() {
		all = append(all, magnitude(c.inForms(term.Sub(pair[0], pair[1]))))
	}
	return all
}

// whileGuarded suits a variable whose last step may go anywhere, as to the -1 that ends a list.
func (c *cycle) whileGuarded(distances []distance) (all []*term.Term) {
	if guards := c.exactGuards(); len(guards) > 0 {
		for _, d := range distances {
			all = append(all, term.If(c.inForms(term.All(guards...)), d.value, term.Int(-1)))
		}
	}
	return all
}

// laps measures the way of a variable that wraps around, upwards or downwards, to a value that ends the loop.
func (c *cycle) laps(variables []*variable) (all []*term.Term) {
	for _, pair := range c.ends() {
		moving, end := pair[0], pair[1]
		for _, v := range variables {
			isNext := slices.ContainsFunc(slices.Concat(v.whole, v.next), func(next *term.Term) bool { return idealised(next) == idealised(moving) })
			if v.ty == term.Integer || !isNext && moving != v.symbol {
				continue
			}
			// A loop that tests after the step has a whole lap to go from the end itself.
			before := term.AtMost
			if isNext {
				before = term.Less
			}
			way := func(from, to *term.Term) *term.Term {
				return term.Add(term.Sub(to, from), term.If(before(from, to), term.Zero, term.Const(v.ty.Count())))
			}
			all = lists.AppendNew(all, way(v.forms[0], end), way(end, v.forms[0]))
		}
	}
	return all
}

// sizes suits a variable that shrinks towards zero from either side, and two that change places.
func (c *cycle) sizes(variables []*variable) (all []*term.Term) {
	open := lists.Filter(variables, func(v *variable) bool { return v.isOpen() && v.ty != term.Bool })
	for i, v := range open {
		if v.ty.Signed() || v.ty == term.Integer {
			all = append(all, magnitude(v.symbol))
		}
		for _, w := range open[:i] {
			if slices.Contains(term.All(v.next...).Vars(), w.symbol.Index) && slices.Contains(term.All(w.next...).Vars(), v.symbol.Index) {
				all = append(all, term.Add(v.symbol, w.symbol))
			}
		}
	}
	return all
}

// boundsForRanks guesses the invariants that keep a variable's next step from wrapping, or from passing its end.
func (g *probe) boundsForRanks() (claims []*term.Term) {
	for _, v := range lists.Filter(g.variables, (*variable).isOpen) {
		for _, guard := range g.exactGuards() {
			if (guard.Is(term.OpLess) || guard.Is(term.OpAtMost)) && g.isInvariant(guard.Args[1]) && slices.Contains(guard.Vars(), v.symbol.Index) {
				claims = append(claims, term.Or(term.AtMost(v.symbol, guard.Args[1]), term.AtMost(v.symbol, v.first)))
			}
		}
		for _, next := range v.next {
			switch {
			case next.Is(term.OpMod) && wrapBits(next) == 0 && g.isInvariant(next.Args[1]):
				claims = append(claims, term.Less(v.symbol, next.Args[1]))
			case next.Is(term.OpBitAnd) && g.isInvariant(next.Args[1]):
				claims = append(claims, term.AtMost(v.symbol, next.Args[1]))
			}
		}
	}
	for _, pair := range g.ends() {
		for _, v := range lists.Filter(g.variables, func(v *variable) bool { return v.symbol == pair[0] }) {
			claims = append(claims, term.Implies(term.AtMost(v.first, pair[1]), term.AtMost(v.symbol, pair[1])),
				term.Implies(term.AtMost(pair[1], v.first), term.AtMost(pair[1], v.symbol)))
		}
	}
	return claims
}

// flagsForRanks says of each flag that it holds what the iteration before has computed.
func (g *probe) flagsForRanks() (all []candidate) {
	for _, v := range g.variables {
		if v.ty == term.Bool && v.isOpen() && len(v.whole) == 1 && g.atHeader(v.whole[0]) && !g.mentionsOpen(v.whole[0]) {
			all = append(all, candidate{claim: term.Equal(v.symbol, v.whole[0]), ofPrevious: true})
		}
	}
	return all
}
