package spec

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// entryBytes is the distance between the entries of a table.
const entryBytes = 16

// prepared mirrors theories/Spec/Preparation.v: a postcondition as one term over new inputs and tables.
type prepared struct {
	laws    []kernel.Clause
	claim   *term.Term
	reached Frontier
	// chosen has the input for each binder.
	chosen []*term.Term
	tables []table
}

// table holds the partial results of a fold. The tables of a tree's levels follow it.
type table struct {
	allocation int
	ty         term.Type
	low, limit *term.Term
	// next is a step of the fold at lawVar, and summand is set if that adds something to the total.
	next, summand *term.Term
	levels        int
}

var lawVar = term.Var(1)

func (t table) entry(index *term.Term) *term.Term { return t.level(-1, index) }

// level is the sum of the terms whose position is index, modulo the stride of a tree's level.
func (t table) level(n int, index *term.Term) *term.Term {
	return term.Initial(t.allocation+1+n, t.ty, term.Mul(index, term.Int(entryBytes)))
}

// lane is the part of the widest level's sum that comes before a position.
func (t table) lane(index *term.Term) *term.Term { return t.level(t.levels, index) }

func (t table) count() *term.Term { return term.Sub(t.limit, t.low) }

type bindings map[*term.Term]*term.Term

func (b bindings) with(variable int, value *term.Term) bindings {
	more := maps.Clone(b)
	more[term.Var(variable)] = value
	return more
}

// prepare returns a reason if no table can hold one of the folds.
func prepare(plan *Plan, post kernel.Postcondition) (p *prepared, obstacle string) {
	p, vars := &prepared{reached: plan.Free}, bindings{}
	for _, binder := range post.Binders {
		chosen := term.Input(p.reached.Input)
		p.law(term.AtMost(binder.Low.Replace(vars), chosen))
		p.law(term.Less(chosen, binder.Limit.Replace(vars)))
		vars, p.chosen = vars.with(binder.Var, chosen), append(p.chosen, chosen)
		p.reached.Input++
	}
	claim := post.Claim.Rewrite(func(t *term.Term) *term.Term { return thawed(plan.ReadOnly, t) })
	strides := plan.Strides
	if plan.Method == Added {
		strides = nil // the tree is over one thread's share
	}
	for _, f := range claim.Folds {
		switch {
		case len(f.Next.Folds) > 0:
			return nil, "it has a `sum` or a quantifier inside another"
		case f.Type == term.Integer:
			return nil, "its `sum` does not wrap as the kernel's does; write `sum(...) as u32`, with the kernel's type"
		}
		t := p.tabulate(f, vars, strides)
		vars = vars.with(f.Total, t.entry(t.limit))
	}
	p.claim = claim.Value.Replace(vars)
	return p, ""
}

func thawed(readOnly []int, t *term.Term) *term.Term {
	return t.Rewrite(func(sub *term.Term) *term.Term {
		if sub.Is(term.OpInitial) && slices.Contains(readOnly, -sub.Op.Allocation) {
			return term.Initial(-sub.Op.Allocation, sub.Op.Type, sub.Args[0])
		}
		return sub
	})
}

func (p *prepared) law(body *term.Term) { p.laws = append(p.laws, kernel.Clause{Body: body}) }

func (p *prepared) lawBetween(low, limit, body *term.Term) {
	p.laws = append(p.laws, kernel.Clause{Binders: []kernel.Binder{{Var: lawVar.Index, Low: low, Limit: limit}}, Body: body, Use: kernel.InGoals})
}

// byTablesAlone keeps a read of the kernel's own memory from calling up the laws.
func byTablesAlone(clauses []kernel.Clause) []kernel.Clause {
	for i, clause := range clauses {
		if clause.Use == kernel.InGoals {
			clauses[i].Use = kernel.InTables
		}
	}
	return clauses
}

func (p *prepared) tabulate(f kernel.Fold, vars bindings, strides []*term.Term) table {
	t := table{allocation: p.reached.Allocation, ty: f.Type, low: f.Low.Replace(vars), limit: f.Limit.Replace(vars), levels: len(strides)}
	next := f.Next.Value
	t.next = next.Replace(vars.with(f.Total, t.entry(lawVar)).with(f.Index, lawVar))
	p.law(term.Equal(t.entry(t.low), term.Zero))
	p.law(term.Implies(term.Less(t.limit, t.low), term.Equal(t.entry(t.limit), term.Zero)))
	p.lawBetween(t.low, t.limit, term.Equal(t.entry(term.Add(lawVar, term.One)), term.Wrap(t.ty, t.next)))
	if f.Type == term.Bool && next.Is(term.OpOr) && next.Args[0] == term.Var(f.Total) {
		// Unlike the other laws, this one is wanted for what the hypotheses read too.
		found := term.Implies(next.Args[1].Replace(vars.with(f.Index, lawVar)), t.entry(t.limit))
		p.laws = append(p.laws, kernel.Clause{Binders: []kernel.Binder{{Var: lawVar.Index, Low: t.low, Limit: t.limit}}, Body: found})
	}
	if next.Is(term.OpAdd) && next.Args[0] == term.Var(f.Total) {
		t.summand = next.Args[1].Replace(vars.with(f.Index, term.Add(t.low, lawVar)))
		for level := range strides {
			p.levelLaws(t, strides, level)
		}
		if len(strides) > 0 {
			p.laneLaws(t, strides[0])
		}
	}
	p.tables, p.reached.Allocation = append(p.tables, t), p.reached.Allocation+2+len(strides)
	return t
}

func (p *prepared) laneLaws(t table, stride *term.Term) {
	first, here := len(p.laws), t.lane(lawVar)
	p.lawBetween(term.Zero, stride, term.Equal(here, term.Zero))
	p.lawBetween(term.Zero, t.count(),
		term.Implies(term.Less(term.Zero, stride), term.Equal(t.lane(term.Add(lawVar, stride)), term.Wrap(t.ty, term.Add(here, t.summand)))))
	p.lawBetween(t.count(), term.Add(t.count(), stride), term.Equal(here, t.level(0, term.Mod(lawVar, stride))))
	byTablesAlone(p.laws[first:])
}

func (p *prepared) levelLaws(t table, strides []*term.Term, level int) {
	stride, here := strides[level], t.level(level, lawVar)
	leaf := term.If(term.Less(lawVar, t.count()), term.Wrap(t.ty, t.summand), term.Zero)
	p.lawBetween(term.Zero, stride, term.Implies(term.AtMost(t.count(), stride), term.Equal(here, leaf)))
	p.law(term.Implies(term.Equal(stride, term.One), term.Equal(t.level(level, term.Zero), t.entry(t.limit))))
	if level > 0 {
		halves := term.Add(t.level(level-1, lawVar), t.level(level-1, term.Add(lawVar, stride)))
		p.lawBetween(term.Zero, stride, term.Implies(term.Equal(strides[level-1], term.Mul(term.Int(2), stride)), term.Equal(here, term.Wrap(t.ty, halves))))
	}
}
