package prove

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// maxVariants limits how many paths stay apart at one block because their tags differ.
const maxVariants = 8

// join merges paths that stand at the start of one block.
func (e *explorer) join(paths []*path) []*path {
	if len(paths) < 2 || e.stopped() {
		return paths
	}
	groups := groupBy(paths, e.tagsOf)
	if len(groups) > maxVariants {
		groups = [][]*path{paths}
	}
	merged := make([]*path, len(groups))
	for i, group := range groups {
		if merged[i] = group[0]; len(group) > 1 {
			merged[i] = e.merge(group)
		}
	}
	return merged
}

func (e *explorer) tagsOf(p *path) (key string) {
	key = e.sides(p)
	for _, slot := range e.slotsAt(p.Block, p.Store) {
		if value := p.Store[slot]; e.isTag(slot) && value.IsConst() {
			key += fmt.Sprint(slot.Local, "=", value, " ")
		}
	}
	return key
}

func groupBy[T any, K comparable](all []T, keyOf func(T) K) [][]T {
	var groups [][]T
	positions := map[K]int{}
	for _, item := range all {
		key := keyOf(item)
		if _, known := positions[key]; !known {
			positions[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[positions[key]] = append(groups[positions[key]], item)
	}
	return groups
}

// joinPoint is a set of paths, seen from the last point that they all share.
type joinPoint struct {
	paths []*path
	base  *outline.Context
	// chosen has the slots whose values differ, and that a conditional term describes.
	chosen map[outline.Slot]*term.Term
	// rejected has the invariants that some path could not show.
	rejected map[*term.Term]bool
}

func (e *explorer) merge(paths []*path) *path {
	top := commonAncestor(paths)
	e.generalise(paths, top.end)
	c := &joinPoint{paths, top.end, map[outline.Slot]*term.Term{}, map[*term.Term]bool{}}
	slots := lists.Filter(e.slotsAt(paths[0].Block, paths[0].Store), func(slot outline.Slot) bool {
		return every(paths, func(p *path) bool { return p.Store[slot] != nil })
	})
	for _, slot := range slots {
		if c.chosen[slot] = c.conditional(slot); c.chosen[slot] == nil && (e.strategy.values || e.strategy.listsAccesses) {
			c.chosen[slot] = c.padded(slot)
		}
	}
	for !e.stopped() {
		j, arguments := c.cutPoint(slots, e.nextSymbol)
		j.Invariants = lists.Filter(j.Invariants, func(f outline.Fact) bool { return !e.isKnown(c.base, f.Term) })
		enters := make([]outline.Enter, len(paths))
		var failures []int
		for i, p := range paths {
			var failed []int
			enters[i], failed = e.entry(p, j, arguments(p))
			failures = append(failures, failed...)
		}
		if len(failures) > 0 {
			c.giveUp(j, failures)
			continue
		}
		for i, p := range paths {
			p.close(enters[i])
		}
		e.symbols(j.Arity)
		body := top.label(j)
		for _, bound := range j.Binds {
			if c.chosen[bound.Slot] == nil {
				e.name(bound.Slot, bound.Value)
				e.bound(body, bound.Slot)
			}
		}
		return body
	}
	return paths[0]
}

// isKnown reports whether a disjunction adds nothing to what x knows.
func (e *explorer) isKnown(x *outline.Context, fact *term.Term) bool {
	return !e.probing && fact.Is(term.OpOr) && x.InScope(fact) && e.solver.prove(x.Goal(fact), arith.Quick) != nil
}

// giveUp drops the claims that failed. Bindings go first, since the invariants' symbols depend on them.
func (c *joinPoint) giveUp(j *outline.CutPoint, failures []int) {
	for _, position := range failures {
		if position < len(j.Binds) {
			c.chosen[j.Binds[position].Slot] = nil
		} else {
			c.rejected[j.Invariants[position-len(j.Binds)].Term] = true
		}
	}
}

// pathFacts is what one path has learnt since the paths parted, with the value of interest at its end.
type pathFacts struct {
	facts []*term.Term
	value *term.Term
}

func (c *joinPoint) since(p *path, keep func(outline.Fact) bool) []*term.Term {
	var facts []*term.Term
	for _, fact := range p.Facts[len(c.base.Facts):] {
		if keep(fact) && !fact.Term.IsTrue() {
			facts = lists.AppendNew(facts, fact.Term)
		}
	}
	return facts
}

// branches groups paths by their first fact, which it takes off. The fact of those that have none is nil.
func branches(paths []pathFacts) (firsts []*term.Term, rests [][]pathFacts) {
	first := func(t pathFacts) *term.Term {
		if len(t.facts) == 0 {
			return nil
		}
		return t.facts[0]
	}
	rests = groupBy(paths, first)
	for _, group := range rests {
		firsts = append(firsts, first(group[0]))
		for i, t := range group {
			group[i].facts = t.facts[min(1, len(t.facts)):]
		}
	}
	return firsts, rests
}

// conditional describes a slot without a new symbol, so that two threads can be seen to agree on it.
// It returns nil if it cannot.
func (c *joinPoint) conditional(slot outline.Slot) *term.Term {
	paths := make([]pathFacts, len(c.paths))
	for i, p := range c.paths {
		paths[i] = pathFacts{c.since(p, func(f outline.Fact) bool { return f.Origin == outline.Condition }), p.Store[slot]}
	}
	value := decide(paths)
	if slot.Kind != outline.LocalSlot {
		value = decideAbove(paths)
	}
	if value == nil || !c.base.InScope(value) || value != paths[0].value && exceeds(value, 2*maxTerm) {
		return nil
	}
	return value
}

// decideAbove takes out what values that differ by constants have in common, so that a count stays a sum.
func decideAbove(paths []pathFacts) *term.Term {
	common, gaps := paths[0].value, slices.Clone(paths)
	for i, t := range paths {
		gaps[i].value = normal(term.Sub(t.value, common))
	}
	if common.IsConst() || !every(gaps, func(t pathFacts) bool { return t.value.IsConst() }) {
		return decide(paths)
	}
	switch gap := decide(gaps); gap {
	case nil:
		return nil
	case term.Zero:
		return common
	default:
		return term.Add(common, gap)
	}
}

func decide(paths []pathFacts) *term.Term {
	if every(paths, func(t pathFacts) bool { return t.value == paths[0].value }) {
		return paths[0].value
	}
	firsts, rests := branches(paths)
	if slices.Contains(firsts, nil) {
		return nil
	}
	var value *term.Term
	for i, rest := range slices.Backward(rests) {
		switch here := decide(rest); {
		case here == nil:
			return nil
		case value == nil:
			value = here
		default:
			value = term.If(firsts[i], here, value)
		}
	}
	return value
}

// disjunction says that the facts of some path hold.
func disjunction(paths []pathFacts) *term.Term {
	firsts, rests := branches(paths)
	if slices.Contains(firsts, nil) {
		return term.One
	}
	cases := make([]*term.Term, len(rests))
	for i, rest := range rests {
		cases[i] = disjunction(rest)
	}
	if len(cases) == 2 && cases[0] == cases[1] && (firsts[0] == term.Not(firsts[1]) || firsts[1] == term.Not(firsts[0])) {
		return cases[0]
	}
	for i := range cases {
		cases[i] = both(firsts[i], cases[i])
	}
	return term.Any(cases...)
}

// cutPoint has a symbol for each slot that is not chosen, and then one for each symbol of a single
// path that its invariants mention.
func (c *joinPoint) cutPoint(slots []outline.Slot, first int) (j *outline.CutPoint, arguments func(*path) []*term.Term) {
	j = &outline.CutPoint{Block: c.paths[0].Block, FirstSymbol: first}
	var open []outline.Binding
	for _, slot := range slots {
		switch value := c.chosen[slot]; {
		case value == nil:
			open = append(open, outline.Binding{Slot: slot, Value: term.Var(first + len(open))})
			j.Binds = append(j.Binds, open[len(open)-1])
		case every(c.paths, func(p *path) bool { return p.Store[slot] == c.base.Store[slot] }):
			j.Keeps = append(j.Keeps, slot)
		default:
			j.Binds = append(j.Binds, outline.Binding{Slot: slot, Value: value})
		}
	}
	var borrowed []*term.Term
	for _, fact := range c.invariants(open) {
		fact.Term = fact.Term.Substitute(func(leaf *term.Term) *term.Term {
			if leaf.Kind != term.KindVar || leaf.Index < c.base.NextSymbol || leaf.Index >= first {
				return nil
			}
			borrowed = lists.AppendNew(borrowed, leaf)
			return term.Var(first + len(open) + slices.Index(borrowed, leaf))
		})
		if !c.rejected[fact.Term] {
			j.Invariants = append(j.Invariants, fact)
		}
	}
	j.Arity = len(open) + len(borrowed)
	return j, func(p *path) []*term.Term {
		var values []*term.Term
		for _, bound := range open {
			values = append(values, p.Store[bound.Slot])
		}
		return append(values, borrowed...)
	}
}

// invariants are the facts of every path, and then what some path knows of values and of its writes.
func (c *joinPoint) invariants(open []outline.Binding) []outline.Fact {
	var invariants []outline.Fact
	common := map[*term.Term]bool{}
	for _, fact := range c.paths[0].Facts[len(c.base.Facts):] {
		if fact.Origin != outline.Checked && fact.Origin != outline.Rewrote && fact.Origin != outline.Premise && !common[fact.Term] && c.base.InScope(fact.Term) &&
			every(c.paths[1:], func(p *path) bool { return p.knows(fact.Term) }) {
			common[fact.Term] = true
			invariants = append(invariants, fact)
		}
	}
	var values, writes []pathFacts
	wrote := false
	for _, p := range c.paths {
		var equations []*term.Term
		for _, bound := range open {
			equations = append(equations, term.Equal(bound.Value, p.Store[bound.Slot]))
		}
		own := c.since(p, func(f outline.Fact) bool { return f.Origin == outline.Wrote && !common[f.Term] })
		wrote = wrote || len(own) > 0
		values = append(values, pathFacts{facts: append(c.about(p, equations, false, common), equations...)})
		writes = append(writes, pathFacts{facts: c.about(p, own, true, common)})
	}
	if some := disjunction(values); !some.IsTrue() && !exceeds(some, 20*maxTerm) {
		invariants = append(invariants, outline.Fact{Term: some, Origin: outline.Given})
	}
	if wrote {
		invariants = append(invariants, outline.Fact{Term: disjunction(writes), Origin: outline.Wrote})
	}
	return invariants
}

// about lists p's own facts, without those on symbols that only p has and that the subjects do not depend on.
func (c *joinPoint) about(p *path, subjects []*term.Term, withWrites bool, common map[*term.Term]bool) []*term.Term {
	useful := flow.Set{}
	useful.AddVars(subjects...)
	private := func(symbol int) bool { return symbol >= c.base.NextSymbol }
	for _, fact := range slices.Backward(c.since(p, func(f outline.Fact) bool { return f.Origin == outline.Given })) {
		if mentions(fact, func(symbol int) bool { return private(symbol) && useful[symbol] }) {
			useful.AddVars(fact)
		}
	}
	return c.since(p, func(f outline.Fact) bool {
		informs := f.Origin == outline.Condition || f.Origin == outline.Given || withWrites && f.Origin == outline.Wrote
		return informs && !common[f.Term] && !mentions(f.Term, func(symbol int) bool { return private(symbol) && !useful[symbol] })
	})
}
