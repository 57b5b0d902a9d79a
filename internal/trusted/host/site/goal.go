package site

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Goal mirrors [visit] in theories/Trusted/Sites.v: the demands hold wherever the facts do.
type Goal struct {
	Facts, Demands []*term.Term
	// Symbols[i] is the variable of the case that is variable i+1 here.
	Symbols []*term.Term
}

// Covering is a goal that holds only if every launch of the case meets its demands.
func (c *Case) Covering() Goal {
	// Each fact shortens the others, which undoes the merging of paths that have since been ruled out.
	facts, known := c.Facts, map[*term.Term]*term.Term{}
	settle := func(t *term.Term) *term.Term { return t.Replace(known).Rewrite(shorten) }
	for count := -1; count < len(known); {
		count = len(known)
		for _, fact := range facts {
			if known[fact], known[store.Not(fact)] = term.One, term.Zero; fact.IsConst() {
				delete(known, term.One)
				delete(known, term.Zero)
			}
		}
		var next []*term.Term
		for _, fact := range facts {
			if fact.Kind == term.KindApply && !fact.Is(term.OpNot) {
				fact = shorten(term.Apply(fact.Op, settle(fact.Args[0]), settle(fact.Args[1]), settle(fact.Args[2])))
			}
			next = lists.AppendNew(next, store.Conjuncts(fact)...)
		}
		facts = next
	}
	facts = slices.DeleteFunc(facts, func(fact *term.Term) bool { return fact.Kind == term.KindVar || store.Not(fact).Kind == term.KindVar })
	demands := make([]*term.Term, len(c.Demands))
	for i, d := range c.Demands {
		demands[i] = settle(d.Condition)
	}
	return c.goal(facts, demands)
}

func shorten(t *term.Term) *term.Term {
	a, b := t.Args[0], t.Args[1]
	switch isLogic := t.Is(term.OpAnd) || t.Is(term.OpOr); {
	case isLogic && a.IsConst() && b.Kind == term.KindApply:
		return b
	case isLogic && b.IsConst() && a.Kind == term.KindApply:
		return a
	}
	return t
}

// Exact is a goal that fails only if a real run breaks one demand. The calls of the driver succeed in
// it, and it does not depend on what is not known.
func (c *Case) Exact(demand int) Goal {
	succeeds, isKnown := map[*term.Term]*term.Term{}, map[*term.Term]*term.Term{}
	for i, symbol := range c.World.Symbols {
		if symbol.Source == store.Failure {
			succeeds[term.Var(i+1)] = term.Zero
		}
		isKnown[term.Var(i+1)] = term.Truth(symbol.Source != store.Unknown)
	}
	broken := c.Demands[demand].Condition.Replace(succeeds)
	facts := []*term.Term{known(broken, isKnown)}
	// The driver refuses more shared memory, unless the host has opted in.
	for _, fact := range append(slices.Clone(c.Facts), term.AtMost(c.Shape[kernel.DynamicShared-1], term.Int(kernel.StaticSharedLimit))) {
		fact = fact.Replace(succeeds)
		facts = lists.AppendNew(facts, fact, known(fact, isKnown))
	}
	return c.goal(slices.DeleteFunc(facts, (*term.Term).IsTrue), []*term.Term{broken})
}

// known holds where the value of t does not depend on those of the unknown symbols. It adds to done.
func known(t *term.Term, done map[*term.Term]*term.Term) *term.Term {
	if t.IsConst() {
		return term.One
	} else if done[t] != nil {
		return done[t]
	}
	x, y := t.Args[0], t.Args[1]
	a, b, c := known(x, done), known(y, done), known(t.Args[2], done)
	switch done[t] = store.And(a, b, c); {
	case t.Is(term.OpIf):
		done[t] = store.And(a, store.If(x, b, c))
	case t.Is(term.OpAnd):
		done[t] = store.Or(done[t], store.Or(store.And(a, term.Not(x)), store.And(b, term.Not(y))))
	case t.Is(term.OpOr):
		done[t] = store.Or(done[t], store.Or(store.And(a, x), store.And(b, y)))
	}
	return done[t]
}

// goal adds the symbols' ranges, and numbers them afresh, so that other code of the host does not change it.
func (c *Case) goal(facts, demands []*term.Term) (g Goal) {
	var used []int
	facts = slices.Concat(facts, c.given)
	for _, t := range slices.Concat(demands, facts) {
		used = lists.AppendNew(used, t.Vars()...)
	}
	renamed := map[*term.Term]*term.Term{}
	for i, index := range used {
		symbol, values := term.Var(i+1), c.World.Symbols[index-1].Range
		if renamed[term.Var(index)], g.Symbols = symbol, append(g.Symbols, term.Var(index)); values.Low != nil {
			g.Facts = append(g.Facts, term.AtMost(term.Const(values.Low), symbol))
		}
		if values.High != nil {
			g.Facts = append(g.Facts, term.AtMost(symbol, term.Const(values.High)))
		}
	}
	for _, fact := range facts {
		g.Facts = append(g.Facts, fact.Replace(renamed))
	}
	for _, demand := range demands {
		g.Demands = append(g.Demands, demand.Replace(renamed))
	}
	return g
}
