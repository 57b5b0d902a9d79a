package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// probe is what one trial iteration from arbitrary values suggests about a loop.
type probe struct {
	// counter is the symbol for the number of iterations so far. The variables' symbols follow it.
	counter   *term.Term
	arity     int
	start     outline.Store
	entry     *outline.Context
	kept      []outline.Slot
	held      []outline.Binding
	variables []*variable

	// known facts hold before the loop, and the facts of backs and of body start with them.
	known int
	backs []*path
	body  *node

	drifts bool
	// recalls says that the last meeting is described by the iteration before, and not by peeling one off.
	recalls bool
	// irregular says that a variable grows or shrinks by a factor, or picks from a table.
	irregular bool
	// initialises says that the body may be the first to write some shared memory.
	initialises bool
}

// variable is a slot that a loop may change.
type variable struct {
	slot          outline.Slot
	symbol, first *term.Term
	ty            term.Type
	// whole lists its values after an iteration, and next the possible branches of those.
	whole, next []*term.Term
	// forms describe it at the header, the most telling first. The last is its bare symbol.
	forms []*term.Term
	// goesRound marks the stage or the phase bit of a ring.
	goesRound bool
}

func (v *variable) isOpen() bool { return len(v.forms) == 1 }

// steps lists by how much the variable may change in one iteration.
func (v *variable) steps() []*term.Term {
	var steps []*term.Term
	for _, next := range v.next {
		steps = lists.AppendNew(steps, signedStep(v.ty, normal(term.Sub(next, v.symbol))))
	}
	return steps
}

// stepsByInput reports whether the launch decides how far the variable moves, and so how long the loop is.
func (v *variable) stepsByInput() bool {
	return slices.ContainsFunc(v.steps(), func(step *term.Term) bool { return !step.IsConst() && isUniform(step) })
}

func (g *probe) changes(symbol int) bool {
	return symbol >= g.counter.Index && symbol < g.counter.Index+g.arity
}

// atHeader reports whether t means something at the start of an iteration.
func (g *probe) atHeader(t *term.Term) bool {
	return !mentions(t, func(symbol int) bool { return symbol >= g.counter.Index+g.arity })
}

func (g *probe) isInvariant(t *term.Term) bool {
	return !mentions(t, func(symbol int) bool { return symbol >= g.counter.Index })
}

// probe leaves p as it was.
func (e *explorer) probe(l *flow.Loop, p *path, held []outline.Binding) *probe {
	nextSymbol, wasProbing := e.nextSymbol, e.probing
	defer func() { e.nextSymbol, e.probing = nextSymbol, wasProbing }()
	e.probing = true

	g := &probe{counter: term.Var(e.symbols(1)), start: p.Clone().Store, held: held, known: len(p.Facts), body: &node{parent: p.node, depth: p.node.depth + 1}}
	g.entry, g.recalls = p.Clone(), e.strategy.prophecies
	x := p.Clone()
	for _, slot := range e.slotsAt(l.Header, p.Store) {
		if e.mayChange(l, slot) && !slices.ContainsFunc(held, func(tag outline.Binding) bool { return tag.Slot == slot }) {
			v := &variable{slot: slot, symbol: term.Var(e.symbols(1)), first: p.Store[slot], ty: e.typeOf(slot)}
			g.variables, x.Store[slot] = append(g.variables, v), v.symbol
		} else {
			g.kept = append(g.kept, slot)
		}
	}
	g.arity, x.NextSymbol = 1+len(g.variables), e.nextSymbol
	g.backs, _, g.drifts = e.around(l, &path{x, g.body}, held)

	g.variables = lists.Filter(g.variables, func(v *variable) bool {
		return every(g.backs, func(back *path) bool { return back.Store[v.slot] != nil })
	})
	for _, v := range g.variables {
		for _, back := range g.backs {
			v.whole = lists.AppendNew(v.whole, back.Store[v.slot])
			v.next = lists.AppendNew(v.next, e.possibleValues(back, back.Store[v.slot])...)
		}
	}
	if g.guessForms(); e.strategy.ranks {
		for _, v := range lists.Filter(g.variables, func(v *variable) bool { return len(v.forms) > 2 }) {
			v.forms = []*term.Term{v.forms[0], v.symbol}
		}
	}
	if e.phasing != nil {
		g.solveRecurrences()
	}
	e.classify(g)
	return g
}

func (e *explorer) mayChange(l *flow.Loop, slot outline.Slot) bool {
	if slot.Kind == outline.LocalSlot || slot.Kind == outline.LoadedSlot {
		return l.Assigns[slot.Local]
	}
	if slot.Kind == outline.RingSlot {
		return e.changesNote(l, slot)
	}
	return l.Meets || slot.Kind == outline.NotedSlot || slot.Kind == outline.MarkSlot
}

// possibleValues lists the branches of a conditional term that p's facts do not rule out.
func (e *explorer) possibleValues(p *path, t *term.Term) []*term.Term {
	if !t.Is(term.OpIf) {
		return []*term.Term{t}
	}
	var values []*term.Term
	if e.solver.prove(p.Goal(term.Not(t.Args[0])), arith.Quick) == nil {
		values = e.possibleValues(p, t.Args[1])
	}
	if len(values) == 0 || e.solver.prove(p.Goal(t.Args[0]), arith.Quick) == nil {
		values = append(values, e.possibleValues(p, t.Args[2])...)
	}
	return values
}

// guessForms gives closed forms to variables that stay the same, go round, or step evenly.
func (g *probe) guessForms() {
	unchanged := map[*term.Term]*term.Term{}
	for _, v := range g.variables {
		if every(v.next, func(next *term.Term) bool { return next == v.symbol }) {
			unchanged[v.symbol] = v.first
		}
	}
	for _, v := range g.variables {
		for i, next := range v.next {
			if next != v.symbol {
				v.next[i] = next.Replace(unchanged)
			}
		}
		v.forms = append(g.closedForms(v), v.symbol)
	}
	g.guessCopies()
	for range g.variables {
		for _, v := range lists.Filter(g.variables, (*variable).isOpen) {
			v.forms = append(g.delayedForms(v), v.symbol)
		}
	}
}

// delayedForms describes an offset that each iteration sets from closed forms, as for a copy that a later one completes.
func (g *probe) delayedForms(v *variable) []*term.Term {
	if v.slot.Kind != outline.LocalSlot && (v.slot.Kind != outline.LastSlot || !g.recalls) || v.ty != term.Integer ||
		len(v.whole) != 1 || !g.atHeader(v.whole[0]) || g.mentionsOpen(v.whole[0]) {
		return nil
	}
	before := g.inForms(v.whole[0]).Replace(map[*term.Term]*term.Term{g.counter: term.Sub(g.counter, term.One)})
	return []*term.Term{term.If(term.Equal(g.counter, term.Zero), v.first, before)}
}

func (g *probe) closedForms(v *variable) []*term.Term {
	ty, steps := v.ty, v.steps()
	if even := lists.Filter(steps, g.isInvariant); len(even) == 1 || len(steps) == 0 {
		if len(even) == 0 || even[0] == term.Zero {
			return []*term.Term{v.first}
		}
		exact := term.Add(v.first, term.Mul(g.counter, even[0]))
		if ty == term.Integer {
			return []*term.Term{exact}
		}
		return []*term.Term{exact, term.Wrap(ty, exact)}
	}
	if len(v.next) != 1 {
		return nil
	}
	if next := v.next[0]; next.Is(term.OpMod) && next.Args[1].IsConst() && wrapBits(next) == 0 {
		if step := normal(term.Sub(next.Args[0], v.symbol)); step.IsConst() {
			return []*term.Term{term.Mod(term.Add(v.first, term.Mul(g.counter, step)), next.Args[1])}
		}
	}
	after := func(value *term.Term) *term.Term {
		return v.next[0].Replace(map[*term.Term]*term.Term{v.symbol: value})
	}
	switch second := after(v.first); {
	case !g.isInvariant(second):
		return nil
	case second == v.next[0]:
		return []*term.Term{term.If(term.Equal(g.counter, term.Zero), v.first, second)}
	case normal(after(second)) == normal(v.first):
		return []*term.Term{term.If(term.Equal(term.Mod(g.counter, term.Int(2)), term.Zero), v.first, second)}
	default:
		return nil
	}
}

// classify looks for reasons to unroll the loop.
func (e *explorer) classify(g *probe) {
	changing := func(t *term.Term) bool { return mentions(e.withoutTables(t), g.changes) }
	irregular := func(t *term.Term) bool {
		return has(t, func(sub *term.Term) bool {
			return (sub.Is(term.OpPow2) || sub.Is(term.OpTable)) && changing(sub.Args[0])
		})
	}
	for _, v := range g.variables {
		g.irregular = g.irregular || v.isOpen() && slices.ContainsFunc(v.next, func(next *term.Term) bool { return scales(next, v.symbol) })
	}
	g.body.walk(func(n *node) {
		if fork, ok := n.script.Ending.(outline.Fork); ok && fork.Condition != nil && fork.Condition.Is(term.OpEqual) {
			g.irregular = g.irregular || changing(fork.Condition) && fork.Condition.Args[1].IsConst()
		}
		for _, s := range n.summaries {
			g.initialises = g.initialises || e.firstWrites[s] != 0
			g.irregular = g.irregular || s.Touch != nil && irregular(s.Touch.Offset)
		}
		for _, d := range n.pending {
			g.irregular = g.irregular || irregular(d.goal.Claim)
		}
	})
}

// scales reports whether next is about a constant multiple or fraction of current.
func scales(next, current *term.Term) bool {
	monomials := arith.Normalize(next).Monomials()
	if len(monomials) != 1 || len(monomials[0].Atoms) != 1 {
		return false
	}
	atom := monomials[0].Atoms[0]
	if atom == current {
		return monomials[0].Coefficient.BitLen() > 1
	}
	return (atom.Is(term.OpDiv) || atom.Is(term.OpQuot)) && atom.Args[1].IsConst() && slices.Contains(atom.Vars(), current.Index)
}
