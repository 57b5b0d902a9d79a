package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// induction is the strongest description of a loop's header that has not failed yet.
type induction struct {
	*probe
	loop       *flow.Loop
	candidates []candidate
}

// induct weakens the probe's guesses until every iteration keeps them. If the held tags turn out to
// drift, it leaves p as it was and does not close the loop.
func (e *explorer) induct(l *flow.Loop, p *path, guess *probe) (exits []*path, closed bool) {
	e.trips[Trips(l.Header)] = guess.counter
	defer delete(e.trips, Trips(l.Header))
	if e.strategy.values {
		e.latestTrips[Trips(l.Header)] = guess.counter
	}
	in := &induction{probe: guess, loop: l, candidates: e.candidates(l, guess)}
	for _, v := range guess.variables {
		if len(v.forms) > 2 || e.strategy.ranks {
			e.bound(p, v.slot)
		}
	}
	restore := e.checkpoint(p)
	for ; !e.stopped(); restore() {
		j := in.cutPoint()
		enter, failed := e.enterLoop(in, p, j, term.Zero)
		if e.weaken(in, failed) {
			continue
		}
		e.meanings[e.symbols(j.Arity)] = nil
		e.names[j.FirstSymbol] = "iterations"
		p.close(enter)
		body := p.node.label(j)
		start := body.node
		for _, v := range in.variables {
			e.name(v.slot, v.symbol)
			e.alias(v.slot, v.forms[0])
			if v.isOpen() || wrapBits(v.forms[0]) == 0 {
				e.bound(body, v.slot)
			}
		}
		backs, exits, drifts := e.around(l, body, in.held)
		if drifts {
			restore()
			return nil, false
		}
		if e.closeBackEdges(in, j, backs) {
			start.cycle = &cycle{in, j, backs}
			e.countIterations(in, exits)
			e.stateFinalValues(in, exits)
			for _, hint := range e.Kernel.Blocks[l.Header].Invariants {
				e.failedHints[hint] = !hint.IsRank && !slices.ContainsFunc(in.candidates, func(c candidate) bool { return c.hint == hint })
			}
			return exits, true
		}
	}
	return nil, true
}

// closeBackEdges enters the header from each path, or else weakens the induction.
func (e *explorer) closeBackEdges(in *induction, j *outline.CutPoint, backs []*path) bool {
	var failures []int
	for _, back := range backs {
		if e.forgetLost(in, back) {
			return false
		}
		enter, failed := e.enterLoop(in, back, j, term.Add(in.counter, term.One))
		failures = append(failures, failed...)
		back.close(enter)
	}
	return !e.weaken(in, failures)
}

// forgetLost stops tracking the slots that a path does not know as the cut point expects.
func (e *explorer) forgetLost(in *induction, back *path) bool {
	before := len(in.variables) + len(in.kept)
	in.variables = lists.Filter(in.variables, func(v *variable) bool { return back.Store[v.slot] != nil })
	in.kept = lists.Filter(in.kept, func(slot outline.Slot) bool { return back.Store[slot] == in.start[slot] })
	return len(in.variables)+len(in.kept) < before
}

// weaken gives up the claims at these positions, and reports whether there were any.
func (e *explorer) weaken(in *induction, failed []int) bool {
	opened := false
	if e.probing { // the probe of a loop around this one does not know their ranges
		failed = lists.Filter(failed, func(i int) bool {
			return i >= len(in.variables) || !in.variables[i].goesRound || in.variables[i].first.IsConst()
		})
	}
	for i, v := range in.variables {
		if slices.Contains(failed, i) && !v.isOpen() {
			v.forms = v.forms[1:]
			opened = opened || v.isOpen()
		}
	}
	var standing []candidate
	for i, c := range in.candidates {
		if !slices.Contains(failed, len(in.variables)+i) {
			standing = append(standing, c)
		}
	}
	if in.candidates = standing; opened {
		// A variable that has lost its closed form calls for other guesses.
		in.candidates = e.candidates(in.loop, in.probe)
	}
	return len(failed) > 0
}

// inForms puts the variables' current forms in place of their symbols.
func (g *probe) inForms(t *term.Term) *term.Term {
	forms := map[*term.Term]*term.Term{}
	for _, v := range g.variables {
		forms[v.symbol] = v.forms[0]
	}
	return t.Replace(forms)
}

func (in *induction) cutPoint() *outline.CutPoint {
	j := &outline.CutPoint{Block: in.loop.Header, FirstSymbol: in.counter.Index, Arity: in.arity, Keeps: in.kept}
	for _, v := range in.variables {
		j.Binds = append(j.Binds, outline.Binding{Slot: v.slot, Value: v.forms[0]})
	}
	for _, c := range in.candidates {
		claim := in.inForms(c.claim)
		if c.ofPrevious {
			previous := claim.Replace(map[*term.Term]*term.Term{in.counter: term.Sub(in.counter, term.One)})
			claim = term.Or(term.Equal(in.counter, term.Zero), previous)
		}
		j.Invariants = append(j.Invariants, outline.Fact{Term: claim, Origin: c.origin})
	}
	return j
}

func (in *induction) arguments(p *path, iterations *term.Term) []*term.Term {
	values := slices.Repeat([]*term.Term{term.Zero}, in.arity)
	values[0] = iterations
	for _, v := range in.variables {
		if v.isOpen() {
			values[v.symbol.Index-in.counter.Index] = p.Store[v.slot]
		}
	}
	return values
}

// countIterations states the counts of meetings after a loop by its number of trips, where that has
// a formula. An enclosing loop then finds that they step evenly.
func (e *explorer) countIterations(in *induction, exits []*path) {
	var trips *term.Term
	for _, guard := range in.guards() {
		if trips == nil {
			trips = in.tripsOf(idealised(in.inForms(guard)))
		}
	}
	if trips == nil || len(exits) != 1 {
		return
	}
	e.countSteps(in, exits[0], trips)
	for _, slot := range []outline.Slot{outline.Count(outline.OfBlock), outline.Count(outline.OfWarp), outline.WarpSyncs} {
		if count := exits[0].Store[slot]; count != nil {
			e.rewrite(exits[0], slot, count.Replace(map[*term.Term]*term.Term{in.counter: trips}))
		}
	}
}

// tripsOf is the first value of the counter at which a guard fails, or nil.
func (g *probe) tripsOf(guard *term.Term) *term.Term {
	if !guard.Is(term.OpLess) && !guard.Is(term.OpAtMost) {
		return nil
	}
	room := term.Sub(guard.Args[1], guard.Args[0])
	if guard.Is(term.OpAtMost) {
		room = term.Add(room, term.One)
	}
	atFirst := normal(room.Replace(map[*term.Term]*term.Term{g.counter: term.Zero}))
	step := normal(term.Sub(room, room.Replace(map[*term.Term]*term.Term{g.counter: term.Add(g.counter, term.One)})))
	if !g.isInvariant(atFirst) || !step.IsConst() || step.Value.Sign() <= 0 {
		return nil
	}
	return term.If(term.Less(term.Zero, atFirst), normal(term.Div(term.Add(atFirst, term.Sub(step, term.One)), step)), term.Zero)
}
