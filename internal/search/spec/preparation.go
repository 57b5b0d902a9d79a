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

// table holds the partial results of a fold. The tables of its layout follow it.
type table struct {
	allocation int
	ty         term.Type
	low, limit *term.Term
	// next is a step of the fold at lawVar, and summand is set if that adds something to the total.
	next, summand *term.Term
}

var lawVar = term.Var(1)

// Layout mirrors [layout]: how a team holds the terms of a sum.
type Layout uint8

// The layouts.
const (
	Undivided Layout = iota
	InRuns
	InLanes
)

// tablesPerFold counts those of a layout too.
const tablesPerFold = 4

var farthestMark = term.Pow2(term.Int(70))

func (t table) at(nth int, index *term.Term) *term.Term {
	return term.Initial(t.allocation+nth, t.ty, term.Mul(index, term.Int(entryBytes)))
}

func (t table) entry(index *term.Term) *term.Term { return t.at(0, index) }

// mark is the sum before a mark, lane that of a lane, and part that of a lane before one of its terms.
func (t table) mark(index *term.Term) *term.Term { return t.at(1, index) }
func (t table) lane(index *term.Term) *term.Term { return t.at(2, index) }
func (t table) part(index *term.Term) *term.Term { return t.at(3, index) }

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
	layout := plan.Layout
	if plan.Method == Added {
		layout = Undivided // the team folds one thread's share
	}
	for _, f := range claim.Folds {
		switch {
		case len(f.Next.Folds) > 0:
			return nil, "it has a `sum` or a quantifier inside another"
		case f.Type == term.Integer:
			return nil, "its `sum` does not wrap as the kernel's does; write `sum(...) as u32`, with the kernel's type"
		}
		t := p.tabulate(f, vars, layout, plan.Measure)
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

func (p *prepared) tabulate(f kernel.Fold, vars bindings, layout Layout, measure *term.Term) table {
	t := table{allocation: p.reached.Allocation, ty: f.Type, low: f.Low.Replace(vars), limit: f.Limit.Replace(vars)}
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
		first := len(p.laws)
		switch layout {
		case InRuns:
			p.runLaws(t, measure.Replace(vars))
		case InLanes:
			p.laneLaws(t, measure.Replace(vars))
		default:
		}
		byTablesAlone(p.laws[first:])
	}
	p.tables, p.reached.Allocation = append(p.tables, t), p.reached.Allocation+tablesPerFold
	return t
}

func (t table) nextMark() *term.Term {
	return term.Wrap(t.ty, term.Sub(t.mark(term.Add(lawVar, term.One)), t.mark(lawVar)))
}

func (p *prepared) runLaws(t table, bound *term.Term) {
	least, count := term.Sub(term.Zero, farthestMark), t.count()
	p.lawBetween(least, farthestMark, term.Equal(t.nextMark(), term.If(term.Within(term.Zero, lawVar, bound), term.Wrap(t.ty, t.summand), term.Zero)))
	p.lawBetween(least, term.One, term.Equal(t.mark(lawVar), term.Zero))
	ends := term.Or(term.And(term.Equal(lawVar, count), term.AtMost(count, bound)), term.And(term.AtMost(count, lawVar), term.Equal(bound, count)))
	p.lawBetween(least, farthestMark, term.Implies(ends, term.Equal(t.mark(lawVar), t.entry(t.limit))))
}

func (p *prepared) laneLaws(t table, stride *term.Term) {
	here, wide := t.part(lawVar), term.Less(term.Zero, stride)
	p.lawBetween(term.Zero, stride, term.Equal(here, term.Zero))
	p.lawBetween(term.Zero, t.count(), term.Implies(wide, term.Equal(t.part(term.Add(lawVar, stride)), term.Wrap(t.ty, term.Add(here, t.summand)))))
	p.lawBetween(t.count(), term.Add(t.count(), stride), term.Equal(here, t.lane(term.Mod(lawVar, stride))))
	p.lawBetween(term.Zero, stride, term.Implies(term.AtMost(t.count(), lawVar), term.Equal(t.lane(lawVar), term.Zero)))
	p.lawBetween(term.Zero, stride, term.Equal(t.nextMark(), t.lane(lawVar)))
	p.law(term.Implies(wide, term.Equal(term.Wrap(t.ty, term.Sub(t.mark(stride), t.mark(term.Zero))), t.entry(t.limit))))
}
