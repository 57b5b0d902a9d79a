package outline

import (
	"iter"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Foresight mirrors [foresight], without its evidence.
type Foresight struct {
	Prophecies []Prophecy
	Sites      []ProphecySite
}

// Prophecy mirrors [prophecy]. One of Tickets is always Tabled, and has no Promise.
type Prophecy struct {
	Tabled bool
	// Promise is over [PromisedValue], [PromisedLane] and [PromisedKey].
	Promise *term.Term
	Tickets *Tickets
}

// Tickets is a counter whose draws each have Stride places to themselves, and add at most those below Supply.
type Tickets struct {
	Allocation, Offset, Stride int
	Type                       term.Type
	Supply                     *term.Term
}

// ProphecySite mirrors [prophecy_site]. Its terms are over locals.
type ProphecySite struct {
	Target, In  int
	Key, Detail *term.Term
}

// The variables of a promise.
var PromisedValue, PromisedLane, PromisedKey = term.Var(1), term.Var(2), term.Var(3)

// Mark is the least key that a thread may still use for a prophecy.
func Mark(number int) Slot { return Slot{Kind: MarkSlot, Field: number} }

// Query mirrors [query].
type Query struct {
	In, Target                      int
	Kind                            kernel.Collective
	Key, Index, Given, Source, Mask *term.Term
}

// Terms lists its operands.
func (q *Query) Terms() []*term.Term { return []*term.Term{q.Key, q.Index, q.Given, q.Source, q.Mask} }

func (q *Query) with(f func(*term.Term) *term.Term) *Query {
	if q == nil {
		return nil
	}
	return &Query{q.In, q.Target, q.Kind, f(q.Key), f(q.Index), f(q.Given), f(q.Source), f(q.Mask)}
}

// QueryFor mirrors [query_for], for sites whose instructions all have the right form.
func (f Foresight) QueryFor(instruction kernel.Instruction) *Query {
	for _, s := range f.Sites {
		draws := f.Prophecies[s.In].Tickets != nil
		if meet, ok := instruction.(kernel.Meet); ok && meet.Target == s.Target && meet.Mask != nil && !draws {
			return &Query{s.In, s.Target, meet.Kind, s.Key, s.Detail, meet.Value, meet.Source, meet.Mask}
		}
		if update, ok := instruction.(kernel.Update); ok && update.Target == s.Target && draws {
			return &Query{s.In, s.Target, kernel.Sync, s.Key, s.Key, s.Detail, term.Zero, term.Zero}
		}
	}
	return nil
}

// cellSize is the distance between two entries of a table.
const cellSize = 16

func (f Foresight) inTable(number, which int, index *term.Term) *term.Term {
	ty := term.U32
	if t := f.Prophecies[number].Tickets; t != nil {
		ty = t.Type
	}
	return term.Initial(-2*(number+1)-which, ty, term.Mul(term.Int(cellSize), index))
}

// ResultAt reads the answer or the ticket that a prophecy foretells.
func (f Foresight) ResultAt(number int, index *term.Term) *term.Term {
	return f.inTable(number, 0, index)
}

// AmountAt reads how much a draw adds.
func (f Foresight) AmountAt(number int, key *term.Term) *term.Term { return f.inTable(number, 1, key) }

// IndexOf is the index at which t is a [Foresight.ResultAt] of a prophecy, or nil.
func (f Foresight) IndexOf(number int, t *term.Term) *term.Term {
	if !t.Is(term.OpInitial) || t.Op != f.ResultAt(number, term.Zero).Op {
		return nil
	}
	if t.Args[0].Is(term.OpMul) && t.Args[0].Args[0] == term.Int(cellSize) {
		return t.Args[0].Args[1]
	}
	return term.Div(t.Args[0], term.Int(cellSize))
}

func (t *Tickets) start() *term.Term   { return term.Initial(t.Allocation, t.Type, term.Int(t.Offset)) }
func (t *Tickets) ceiling() *term.Term { return term.Add(t.start(), t.Supply) }

// unnumbered is the number by which evidence cites the first clause of the prophecies, until the lemmas are counted.
const unnumbered = 1 << 30

// OnTickets mirrors [clauses_on]. With one key it bounds that draw's tickets, and with two it keeps theirs apart.
func (c *Checker) OnTickets(f Foresight, number int, keys ...*term.Term) Hypothesis {
	first := func(x int) *term.Term { return f.ResultAt(number, term.Var(x)) }
	limit := func(x int) *term.Term { return term.Add(first(x), f.AmountAt(number, term.Var(x))) }
	clause := kernel.Clause{Body: term.And(term.AtMost(term.Zero, first(1)),
		term.Or(term.Equal(f.AmountAt(number, term.Var(1)), term.Zero), term.AtMost(limit(1), f.Prophecies[number].Tickets.ceiling())))}
	if len(keys) == 2 {
		clause.Body = term.Any(term.Equal(term.Var(1), term.Var(2)), term.AtMost(limit(1), first(2)), term.AtMost(limit(2), first(1)))
	}
	for i := range keys {
		clause.Binders = append(clause.Binders, kernel.Binder{Var: i + 1, Low: term.Zero, Limit: term.Const(term.U128.Count())})
	}
	position := unnumbered + len(keys) - 1
	for _, p := range f.Prophecies[:number] {
		if p.Tickets != nil {
			position += 2
		}
	}
	return c.InstanceOf(clause, position, keys)
}

// Close gives an outline the lemmas that follow so many clauses, and numbers the prophecies' clauses after them.
func (o *Outline) Close(lemmas []*Derived, clauses int) {
	if o.Lemmas, o.Clauses = lemmas, clauses; len(o.Prophecies) == 0 {
		return
	}
	o.eachEvidence(func(whys ...*Evidence) {
		for _, why := range whys {
			for i := 0; why != nil && i < len(why.Uses); i++ {
				if why.Uses[i].Number >= unnumbered {
					why.Uses[i].Number += clauses + len(lemmas) - unnumbered
				}
			}
		}
	})
}

func promised(promise, value, lane, key *term.Term) *term.Term {
	return promise.Replace(map[*term.Term]*term.Term{PromisedValue: value, PromisedLane: lane, PromisedKey: key})
}

func (f Foresight) stride(number int) int {
	if t := f.Prophecies[number].Tickets; t != nil {
		return t.Stride
	}
	return 1
}

// Foresee mirrors [foresee], after a step whose summary has this query.
func (c *Checker) Foresee(x *Context, q *Query) {
	x.Store[Mark(q.In)] = term.Add(q.Key, term.Int(c.stride(q.In)))
	p, result := c.Prophecies[q.In], x.Store[Local(q.Target)]
	if result == nil {
		return
	}
	assume := func(fact *term.Term, origin Origin) { x.Assume(c.Pin(fact), origin) }
	voted := func(lane *term.Term) *term.Term { return promised(p.Promise, term.One, lane, q.Key) }
	if p.Tabled {
		assume(term.Equal(result, c.ResultAt(q.In, q.Index)), Given)
	}
	switch peer := term.Var(Peer); {
	case p.Tickets != nil:
		assume(term.Equal(q.Given, c.AmountAt(q.In, q.Index)), Given)
	case q.Kind == kernel.Shuffle:
		assume(promised(p.Promise, result, q.Source, q.Key), Given)
	case q.Kind == kernel.Ballot:
		assume(term.Implies(term.Less(term.Zero, result), voted(term.Sub(term.BitLength(result), term.One))), Given)
		// Where the answer is in a table, the peer's own vote says as much.
		origin := Given
		if p.Tabled {
			origin = Checked
		}
		assume(term.Implies(term.Bit(result, peer), term.And(term.Bit(q.Mask, peer), voted(peer))), origin)
		if count := p.Voters(q); count != nil {
			assume(term.Equal(result, term.Sub(term.Pow2(count), term.One)), Given)
		}
	}
}

// FirstLanesVote promises that exactly the lanes below a count vote. The count is over [PromisedKey].
func FirstLanesVote(count *term.Term) *term.Term {
	return term.Equal(PromisedValue, term.Less(PromisedLane, count))
}

// Voters mirrors [first_lanes]: it is how many lanes vote by a promise of [FirstLanesVote], or else nil.
func (p Prophecy) Voters(q *Query) *term.Term {
	if q.Kind != kernel.Ballot || q.Mask != kernel.EveryLane || !p.Promise.Is(term.OpEqual) || !p.Promise.Args[1].Is(term.OpLess) {
		return nil
	}
	count, whole := promised(p.Promise.Args[1].Args[1], term.Zero, term.Zero, q.Key), term.Int(kernel.WarpSize)
	return term.If(term.Less(count, term.Zero), term.Zero, term.If(term.Less(count, whole), count, whole))
}

func (v view) query() *Query { return v.Query.with(v.rename) }

// The positions of a meeting's duties.
const (
	inOrderDuty = iota
	promiseDuty
)

func (p *Pairs) duties(a view, q *Query) []*term.Term {
	prophecy, inOrder := p.Prophecies[q.In], term.Zero
	if least := a.ghost(Mark(q.In)); least != nil {
		inOrder = term.AtMost(least, q.Key)
	}
	if t := prophecy.Tickets; t != nil {
		return []*term.Term{
			inOrder, term.AtMost(term.Zero, q.Key), term.Within(term.Zero, q.Given, term.Int(t.Stride+1)),
			term.Or(term.Equal(q.Given, term.Zero), term.AtMost(term.Add(q.Key, q.Given), t.Supply)),
			term.All(term.AtMost(term.Zero, t.start()), term.AtMost(term.Zero, t.Supply), term.Fits(t.Type, t.ceiling())),
		}
	}
	duties := []*term.Term{inOrderDuty: term.One, promiseDuty: term.One}
	if prophecy.Tabled {
		duties[inOrderDuty] = inOrder
	}
	switch q.Kind {
	case kernel.Shuffle:
		duties[promiseDuty] = promised(prophecy.Promise, term.Wrap(term.U32, q.Given), a.lane(), q.Key)
	case kernel.Ballot:
		duties[promiseDuty] = term.If(q.Given, promised(prophecy.Promise, term.One, a.lane(), q.Key), promised(prophecy.Promise, term.Zero, a.lane(), q.Key))
	default:
	}
	return duties
}

// Owed is a goal of the prophecy with this number. OfPromise says that it goes with the promise.
type Owed struct {
	Goal
	Number    int
	OfPromise bool
}

// Debts mirrors [prophecy_goals].
func (p *Pairs) Debts() (all []Owed) {
	if len(p.Prophecies) == 0 {
		return nil
	}
	owe := func(number int, ofPromise bool, goals []Goal) {
		for _, goal := range goals {
			all = append(all, Owed{goal, number, ofPromise})
		}
	}
	sites := slices.DeleteFunc(slices.Clone(p.firsts), func(a view) bool { return a.Query == nil })
	for _, a := range sites {
		for i, duty := range p.duties(a, a.query()) {
			owe(a.Query.In, i == promiseDuty && a.Meeting != nil, p.never(false, []view{a}, term.Not(duty)))
		}
	}
	for _, a := range p.firsts {
		for number, prophecy := range p.Prophecies {
			if t := prophecy.Tickets; t != nil && a.Touch != nil && a.Touch.Writes && a.Touch.Allocation == t.Allocation && (a.Query == nil || a.Query.In != number) {
				owe(number, false, p.never(false, []view{a}, intersect(a.rename(a.Touch.Offset), a.Touch.Size, term.Int(t.Offset), t.Type.Size())))
			}
		}
	}
	for _, r := range []round{{goals: p.otherKey, seconds: p.neighbours}, {goals: p.neighbourContest, seconds: p.neighbours}, {goals: p.strangerContest, seconds: p.strangers}} {
		for _, a := range sites {
			for _, b := range r.seconds {
				owe(a.Query.In, false, r.goals(a, b))
			}
		}
	}
	return all
}

// ProphecyGoals lists the goals of [Pairs.Debts].
func (p *Pairs) ProphecyGoals() iter.Seq[Goal] {
	var goals []Goal
	for _, debt := range p.Debts() {
		goals = append(goals, debt.Goal)
	}
	return slices.Values(goals)
}

func intersect(x *term.Term, xSize int, y *term.Term, ySize int) *term.Term {
	return term.And(term.Less(x, term.Add(y, term.Int(ySize))), term.Less(y, term.Add(x, term.Int(xSize))))
}

func (p *Pairs) otherKey(a, b view) []Goal {
	if a.Meeting == nil || b.Meeting == nil || a.Meeting.Name != b.Meeting.Name {
		return nil
	}
	same := term.Zero
	if b.Query != nil && b.Query.In == a.Query.In {
		same = term.Equal(b.query().Key, a.query().Key)
	}
	return p.atOneSyncPoint(a, b, term.Not(same))
}

func (p *Pairs) contest(a, b view) (claims, then *term.Term) {
	q, r := a.query(), b.query()
	switch prophecy := p.Prophecies[q.In]; {
	case r == nil || q.In != r.In || !prophecy.Tabled:
		return term.Zero, term.One
	case prophecy.Tickets != nil:
		return intersect(q.Key, p.stride(q.In), r.Key, p.stride(q.In)), term.Not(distinct(kernel.ThreadX, a, b))
	default:
		return term.Equal(q.Index, r.Index), term.All(term.Equal(q.Key, r.Key), term.Equal(q.Source, r.Source), sameWarp(a, b), term.Bit(q.Mask, b.lane()))
	}
}

func (p *Pairs) neighbourContest(a, b view) []Goal {
	claims, then := p.contest(a, b)
	return p.neighboursNever(a, b, claims, term.Not(then))
}

func (p *Pairs) strangerContest(a, b view) []Goal {
	claims, _ := p.contest(a, b)
	return p.never(false, []view{a, b}, claims, distinct(kernel.BlockX, a, b))
}
