package prove

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

var errAssertion = errors.New("an assertion stays open")

// Guidance takes the hard goals of [Assertions] apart. Whatever in it fails is left out.
type Guidance struct {
	// Cases are conditions on a thread's position and the inputs. Threads are grouped by the first that fails.
	Cases []*term.Term
	// Splits are conditions, over [Trips] as well, on which to fork ahead of a statement.
	Splits map[kernel.Site]*term.Term
	// Steps are lemmas to try ahead of some statements, over locals and [Trips].
	Steps map[kernel.Site][]*term.Term
	// Verbatim are those steps that are equations under a condition, and whose left side is not to be simplified.
	Verbatim []*term.Term
	// Results are locals in which loops gather their results.
	Results []int
	// Rolled are the headers of loops that it is no use to unroll.
	Rolled []int
	// Sure says that the steps about memory are likely to hold, and so worth a full effort. A thorough
	// attempt then spends as much on the hints, in place of unrolling loops.
	Sure bool
	// Insists says the same of the steps about indices.
	Insists bool
}

// assertions is what an explorer keeps while it follows values.
type assertions struct {
	Guidance
	undecided map[[2]*term.Term]bool
	stuck     *kernel.Statement
	// forks are the conditions that Splits has led to.
	forks []*term.Term
	// latestTrips lets a step after a loop speak of its iterations.
	latestTrips map[*term.Term]*term.Term
}

// Assertions makes one attempt to rule out the panics of a kernel that has no memory and no
// meetings, and whose assertions are about the values that it computes.
func Assertions(ctx context.Context, k *kernel.Kernel, guidance Guidance, thorough bool) *Result {
	s := newSearch(ctx, k, []kernel.Property{kernel.Panic})
	s.solver.note("%v", k)
	s.solver.hasLemmas = true
	a := &attempt{explorer: s.explorer(strategy{thorough: thorough, values: true}, outline.Plan{}), wanted: s.wanted}
	a.assertions = assertions{Guidance: guidance, undecided: map[[2]*term.Term]bool{}, latestTrips: map[*term.Term]*term.Term{}}
	if a.run(); a.outline != nil {
		a.discharge()
	}
	if a.stuck != nil {
		return &Result{Open: []Obligation{{Property: kernel.Panic, What: byAThread(a.stuck.Instruction.(kernel.Require).Reason), Spans: []kernel.Span{a.stuck.Span}}}}
	}
	return a.result()
}

// cases splits the start of a script, and puts the threads that meet every condition first.
func (e *explorer) cases(start *path) (all []*path) {
	e.takeSteps(start)
	for _, condition := range e.Cases {
		if condition = e.plainly(start, e.Pin(condition)); !condition.IsConst() {
			yes, no := e.fork(start, condition, true)
			start, all = yes, append(all, no)
		}
	}
	all = append(all, start)
	slices.Reverse(all)
	return all
}

// splitHere returns nil unless the guidance has a condition that is open on p.
func (e *explorer) splitHere(p *path) []*path {
	condition := e.Splits[kernel.Site{Block: p.Block, Index: p.Done}]
	if condition == nil || e.probing {
		return nil
	}
	if condition = e.Pin(condition).Replace(e.trips); mentions(condition, func(x int) bool { return x < 0 }) || !p.InScope(condition) {
		return nil
	}
	if condition = e.plainly(p, condition); condition.IsConst() {
		return nil
	}
	e.forks = lists.AppendNew(e.forks, condition)
	yes, no := e.fork(p, condition, true)
	return []*path{yes, no}
}

// sides keeps the paths that a split has set apart from merging again.
func (e *explorer) sides(p *path) string {
	return fmt.Sprint(slices.IndexFunc(e.forks, p.knows))
}

func (e *explorer) takeSteps(p *path) {
	for _, step := range e.Steps[kernel.Site{Block: p.Block, Index: p.Done}] {
		claim := e.Operand(p.Context, step)
		if claim == nil || e.probing {
			continue
		}
		if claim = claim.Replace(e.trips).Replace(e.latestTrips); !p.InScope(claim) || mentions(claim, func(x int) bool { return x < 0 }) {
			continue
		}
		if !slices.Contains(e.Verbatim, step) {
			e.step(p, claim)
		} else if equation := claim.Args[1]; claim.Is(term.OpOr) && equation.Is(term.OpEqual) && e.plainly(p, claim.Args[0]) == term.Zero {
			e.have(p, term.Equal(equation.Args[0], e.resolved(p, equation.Args[1])), arith.Full)
		}
	}
}

// step keeps an equation even if it is evident, since [explorer.resolved] rewrites with it, and
// likewise a digit's bound, which later steps would have to derive.
func (e *explorer) step(p *path, claim *term.Term) {
	if a, b := claim.Args[0], claim.Args[1]; claim.Is(term.OpOr) && b.Is(term.OpEqual) && isIndex(b) && e.plainly(p, a) == term.Zero {
		e.have(p, b, arith.Full)
	} else if claim.Is(term.OpLess) && isIndex(claim) {
		e.have(p, claim, arith.Normal)
	} else if claim = e.plainly(p, claim); e.Sure && !isIndex(claim) || e.Insists && claim != term.Zero {
		e.have(p, claim, arith.Full)
	} else if claim != term.Zero {
		e.have(p, claim, arith.Normal)
	}
}

func (e *explorer) have(p *path, claim *term.Term, effort arith.Effort) bool {
	if claim.IsTrue() || p.knows(claim) {
		return true
	}
	why := e.shows(p, claim, effort)
	if why != nil {
		p.move(outline.Have{Fact: claim, Why: why})
		p.Assume(claim, outline.Given)
	}
	return why != nil
}

// isAboutIndices reports whether a guess has nothing to do with what a loop reads or gathers. Of those, only hints say anything.
func (e *explorer) isAboutIndices(g *probe, claim *term.Term) bool {
	return !slices.ContainsFunc(g.variables, func(v *variable) bool {
		isResult := v.slot.Kind == outline.LocalSlot && slices.Contains(e.Results, v.slot.Local)
		return slices.Contains(claim.Vars(), v.symbol.Index) &&
			(isResult || !every(v.next, func(next *term.Term) bool { return isIndex(next) && g.atHeader(next) }))
	})
}

// insistOnHints spends a full effort on a loop's hints. The solver remembers what it finds.
func (e *explorer) insistOnHints(in *induction, p *path, j *outline.CutPoint, iterations *term.Term) {
	if !e.Sure || !e.strategy.thorough {
		return
	}
	for i, claim := range j.EntryClaims(p.Context, in.arguments(p, iterations))[len(in.variables):] {
		if in.candidates[i].hint.Condition != nil {
			e.shows(p, claim, arith.Full)
		}
	}
}

// asHint leaves out of a guess at an invariant what is settled on entry to its loop.
func (e *explorer) asHint(g *probe, claim *term.Term) *term.Term {
	if !e.strategy.values {
		return claim
	}
	return e.plainly(&path{Context: g.entry}, claim)
}

// withoutInnerWraps uses that a sum wraps to the same value whether or not its terms wrap first.
func withoutInnerWraps(t *term.Term) *term.Term {
	if wrapBits(t) == 0 {
		return t
	}
	var bare func(*term.Term) *term.Term
	bare = func(sub *term.Term) *term.Term {
		switch {
		case sub.Is(term.OpAdd) || sub.Is(term.OpSub):
			return term.Apply(sub.Op, bare(sub.Args[0]), bare(sub.Args[1]))
		case sub.Is(term.OpMod) && sub.Args[1] == t.Args[1] && !sub.Args[0].Is(term.OpFloat):
			return bare(sub.Args[0])
		default:
			return sub
		}
	}
	return term.Mod(bare(t.Args[0]), t.Args[1])
}

// withoutSignedWraps is [withoutInnerWraps] for a signed type.
func withoutSignedWraps(ty term.Type, t *term.Term) *term.Term {
	var bare func(*term.Term) *term.Term
	bare = func(sub *term.Term) *term.Term {
		switch inner := Unwrapped(ty, sub); {
		case inner != sub:
			return bare(inner)
		case sub.Is(term.OpAdd) || sub.Is(term.OpSub):
			return term.Apply(sub.Op, bare(sub.Args[0]), bare(sub.Args[1]))
		default:
			return sub
		}
	}
	if !ty.Signed() || Unwrapped(ty, t) == t {
		return t
	}
	return term.Wrap(ty, bare(t))
}

// wrapEachChoice moves the wrap-around of a result inside the choice of what to add to it.
func (e *explorer) wrapEachChoice(p *path, local int) {
	value, ty := p.Store[outline.Local(local)], e.Kernel.Type(local)
	var each func(*term.Term) *term.Term
	each = func(t *term.Term) *term.Term {
		if t.Is(term.OpIf) {
			return term.If(t.Args[0], each(t.Args[1]), each(t.Args[2]))
		}
		return term.Wrap(ty, t)
	}
	if choice := Unwrapped(ty, value); choice != value && choice.Is(term.OpIf) && slices.Contains(e.Results, local) {
		// The solver remembers this proof, which the path's facts would only get in the way of.
		e.solver.from(nil, term.Equal(value, each(choice)), arith.Full)
		e.rewrite(p, outline.Local(local), each(choice))
	}
}

// Unwrapped is what t wraps to a type, or t itself if it is no such wrap-around.
func Unwrapped(ty term.Type, t *term.Term) *term.Term {
	inner := t
	t.Walk(func(sub *term.Term) {
		if term.Wrap(ty, sub) == t {
			inner = sub
		}
	})
	return inner
}

// beforeValue proves an assertion in its plainest form, from which the assertion itself then follows.
func (e *explorer) beforeValue(p *path, s kernel.Statement) {
	e.takeSteps(p)
	if in, ok := s.Instruction.(kernel.Require); ok && in.Otherwise == kernel.Panic && !e.probing {
		claim := e.plainly(p, e.operand(p, in.Condition))
		if !e.have(p, claim, arith.Full) && !e.stopped() {
			e.err, e.stuck = errAssertion, &s
		}
		e.substitute(p, claim)
	}
}

// afterValue puts what a statement has computed or supposed into its plainest form.
func (e *explorer) afterValue(p *path, s kernel.Statement, knownBefore int) {
	if e.probing {
		return
	}
	switch in := s.Instruction.(type) {
	case kernel.Assign:
		if value := p.Store[outline.Local(in.Target)]; value != nil {
			e.rewrite(p, outline.Local(in.Target), e.resolved(p, value))
			e.rewrite(p, outline.Local(in.Target), withoutInnerWraps(p.Store[outline.Local(in.Target)]))
			e.rewrite(p, outline.Local(in.Target), withoutSignedWraps(e.Kernel.Type(in.Target), p.Store[outline.Local(in.Target)]))
			e.wrapEachChoice(p, in.Target)
		}
	case kernel.Require:
		if len(p.Facts) == knownBefore || in.Otherwise != kernel.Panic && !in.Supposed {
			return
		}
		last, plain := len(p.Facts)-1, term.One
		if in.Supposed {
			last = e.regularise(p, last)
			p.Facts[last].Origin = outline.Checked
			plain = e.plainly(p, p.Facts[last].Term)
			e.equateOffsets(p, p.Facts[last].Term, plain)
			if p.Facts[last].Origin = outline.Given; plain == p.Facts[last].Term || !e.have(p, plain, arith.Normal) {
				return
			}
		}
		p.Facts[last].Origin = outline.Checked
		e.substitute(p, plain)
	case kernel.Choose, kernel.Pick, kernel.Put, kernel.Load, kernel.Store, kernel.Update, kernel.Fence, kernel.Meet:
	}
}

// regularise follows a fact with one that has fewer irregular terms, if it can, and returns the position of the later.
func (e *explorer) regularise(p *path, position int) int {
	fact := p.Facts[position].Term
	regular := e.regularised(p, fact)
	if regular == fact {
		return position
	}
	given := p.Goal(regular).Hypotheses()[position:]
	given[0].Origin = outline.Cases
	e.solver.summarised[fact] = nil
	for _, equation := range given[1:] {
		e.solver.summarised[fact] = append(e.solver.summarised[fact], equation.Term.Args[0])
	}
	why := e.solver.from(given, regular, arith.Full)
	if why == nil {
		return position
	}
	p.Facts[position].Origin = outline.Checked
	p.move(outline.Have{Fact: regular, Why: why})
	p.Assume(regular, outline.Given)
	return len(p.Facts) - 1
}

// substitute gives each local that an equation is about the term that it equals.
func (e *explorer) substitute(p *path, fact *term.Term) {
	if !fact.Is(term.OpEqual) || fact.Args[0].IsConst() || !p.knows(fact) {
		return
	}
	for _, slot := range p.Store.Slots() {
		if p.Store[slot] == fact.Args[0] {
			e.rewrite(p, slot, fact.Args[1])
		}
	}
}
