package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// maxInstances limits the instances of one clause in one goal.
const maxInstances = 24

// contract offers a contract's clauses as hypotheses. It instantiates a `forall` wherever a goal
// reads the buffer that the clause is about.
type contract struct {
	checker    *outline.Checker
	plain      []outline.Hypothesis
	quantified []quantifiedClause
	reads      map[*term.Term][]*term.Term
	// foresight is that of the attempt in hand.
	foresight outline.Foresight
}

type quantifiedClause struct {
	kernel.Clause
	number int
	// stage puts the laws of partial sums after the clauses that read those, and their order after the laws.
	stage int
	// ends are values that each binder takes in any goal that has an instance.
	ends []*term.Term
	// triggers has an entry for each binder.
	triggers [][]trigger
}

// trigger is a read at start + stride * binder.
type trigger struct {
	op            term.Op
	start, stride *term.Term
}

func newContract(checker *outline.Checker) *contract {
	c := &contract{checker: checker, reads: map[*term.Term][]*term.Term{}}
	for i, clause := range checker.Clauses {
		if len(clause.Binders) == 0 {
			if instance := checker.Instance(i, nil); !instance.Term.IsTrue() {
				c.plain = append(c.plain, instance)
			}
			continue
		}
		c.quantify(clause, i)
	}
	return c
}

func (c *contract) quantify(clause kernel.Clause, number int, ends ...*term.Term) {
	quantified := quantifiedClause{Clause: clause, number: number, ends: ends}
	for _, binder := range clause.Binders {
		quantified.triggers = append(quantified.triggers, c.triggersOf(clause, binder))
	}
	if clause.Defines != nil {
		quantified.stage = 1
	} else if len(ends) > 0 && c.isPartialSum(quantified.triggers[0][0].op) {
		quantified.stage = 2
	}
	c.quantified = append(c.quantified, quantified)
	slices.SortStableFunc(c.quantified, func(a, b quantifiedClause) int { return a.stage - b.stage })
}

func (c *contract) triggersOf(clause kernel.Clause, binder kernel.Binder) []trigger {
	var triggers []trigger
	whole := clause.Body
	for _, other := range clause.Binders {
		whole = term.And(whole, term.Less(other.Low, other.Limit))
	}
	for _, read := range c.readsIn(c.checker.Pin(whole)) {
		if !slices.Equal(read.Args[0].Vars(), []int{binder.Var}) || clause.Use == kernel.InTables && !c.isEntry(read) {
			continue
		}
		at := func(value *term.Term) *term.Term {
			return read.Args[0].Replace(map[*term.Term]*term.Term{term.Var(binder.Var): value})
		}
		triggers = lists.AppendNew(triggers, trigger{read.Op, normal(at(term.Zero)), normal(term.Sub(at(term.One), at(term.Zero)))})
	}
	return triggers
}

// isEntry reports whether a read is from a table, at an index that a trigger can be solved for.
func (c *contract) isEntry(read *term.Term) bool {
	return read.Op.Allocation > len(c.checker.Kernel.Allocations) && !has(read, func(sub *term.Term) bool { return sub.Is(term.OpMod) })
}

func (c *contract) readsIn(t *term.Term) []*term.Term {
	reads, known := c.reads[t]
	if !known {
		t.Walk(func(sub *term.Term) {
			if sub.Is(term.OpInitial) {
				reads = append(reads, sub)
			}
		})
		c.reads[t] = reads
	}
	return reads
}

func (c *contract) clausesFor(claim *term.Term, hypotheses []outline.Hypothesis) []outline.Hypothesis {
	if len(c.quantified) == 0 && len(c.foresight.Prophecies) == 0 {
		return c.plain
	}
	reads := slices.Clone(c.readsIn(claim))
	for _, h := range slices.Backward(hypotheses) {
		reads = lists.AppendNew(reads, c.readsIn(h.Term)...)
	}
	all, stage := slices.Concat(c.plain, c.onTickets(claim)), 0
	for _, clause := range c.quantified {
		if clause.stage > stage {
			stage, reads = clause.stage, lists.AppendNew(reads, c.partialSumsIn(all)...)
		}
		wanted := reads
		if clause.Use != kernel.Anywhere {
			wanted = c.readsIn(claim)
		}
		for _, values := range clause.instances(wanted) {
			if clause.ends == nil || isAscending(values) {
				all = append(all, c.checker.InstanceOf(clause.Clause, clause.number, values))
			}
		}
	}
	return all
}

// isPartialSum reports whether an operator reads the table of a `sum` in the contract.
func (c *contract) isPartialSum(op term.Op) bool {
	return slices.ContainsFunc(c.checker.Clauses, func(law kernel.Clause) bool { return law.Defines != nil && law.Defines.Op == op })
}

func (c *contract) partialSumsIn(hypotheses []outline.Hypothesis) (all []*term.Term) {
	for _, h := range hypotheses {
		all = lists.AppendNew(all, lists.Filter(c.readsIn(h.Term), func(read *term.Term) bool { return c.isPartialSum(read.Op) })...)
	}
	return all
}

// atLast gives each of some binders its last value in t. A law mentions those around its sum only in its range.
func atLast(binders []kernel.Binder, t *term.Term) *term.Term {
	for _, b := range slices.Backward(binders) {
		t = t.Replace(map[*term.Term]*term.Term{term.Var(b.Var): term.Sub(b.Limit, term.One)})
	}
	return normal(t)
}

func (q quantifiedClause) instances(reads []*term.Term) [][]*term.Term {
	instances := [][]*term.Term{nil}
	for i, triggers := range q.triggers {
		var values []*term.Term
		if len(triggers) == 0 && q.Defines != nil {
			values = append(values, atLast(q.Binders[:i+1], term.Var(q.Binders[i].Var)))
		}
		for _, read := range reads {
			for _, t := range triggers {
				if t.op == read.Op {
					values = lists.AppendNew(values, arith.Normalize(term.Div(term.Sub(read.Args[0], t.start), t.stride)).Term())
				}
			}
		}
		if len(values) > 0 {
			values = lists.AppendNew(values, q.ends...)
		}
		var longer [][]*term.Term
		for _, instance := range instances {
			for _, value := range values {
				longer = append(longer, append(slices.Clip(instance), value))
			}
		}
		instances = longer[:min(len(longer), maxInstances*(1+len(q.ends)))]
	}
	return instances
}
