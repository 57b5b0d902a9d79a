package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// A kernel that takes the greatest of some floats, and then looks for the one that equals it, finds one unless all
// are NaN. Each step of the first loop gets a lemma that says so, which keeps the bits of floats out of other goals.

// extrema is what an explorer keeps about such locals.
type extrema struct {
	// sought has, for each, the test by which the kernel looks for it.
	sought map[int]*term.Term
	// candidatesFor has the floats of which one equals a value.
	candidatesFor map[*term.Term][]*term.Term
}

func floatTestsIn(t *term.Term) (all []*term.Term) {
	t.Walk(func(sub *term.Term) {
		if sub.Is(term.OpFloat) && slices.Contains([]term.FloatOp{term.FLess, term.FAtMost, term.FEqual}, sub.Op.Float) {
			all = append(all, sub)
		}
	})
	return all
}

// soughtExtrema lists the locals that a comparison with their own value changes, and for whose equal something is needed.
func (s *search) soughtExtrema() map[int]*term.Term {
	running, sought := flow.Set{}, map[int]*term.Term{}
	s.eachNeeded(func(instruction kernel.Instruction) {
		if in, ok := instruction.(kernel.Assign); ok && in.Value.Is(term.OpIf) {
			running[in.Target] = running[in.Target] || slices.ContainsFunc(floatTestsIn(in.Value), func(test *term.Term) bool {
				return test.Op.Float != term.FEqual && slices.Contains(test.Args[:2], term.Var(in.Target))
			})
		}
	})
	look := func(t *term.Term, except int) {
		for _, test := range floatTestsIn(t) {
			for _, side := range test.Args[:2] {
				if test.Op.Float == term.FEqual && test.Args[0] != test.Args[1] && side.Kind == term.KindVar && running[side.Index] && side.Index != except {
					sought[side.Index] = test
				}
			}
		}
	}
	s.eachNeeded(func(instruction kernel.Instruction) {
		if in, ok := instruction.(kernel.Assign); ok {
			look(in.Value, in.Target)
		}
	})
	for _, block := range s.kernel.Blocks {
		if b, ok := block.Terminator.(kernel.Branch); ok {
			look(b.Condition, 0)
		}
	}
	return sought
}

// concernsExtrema reports whether a loop computes one, or looks for one.
func (e *explorer) concernsExtrema(l *flow.Loop) bool {
	for local := range e.sought {
		if l.Assigns[local] || e.atEntry[l.Header][local] {
			return true
		}
	}
	return false
}

// aboutFloats shows a claim from some facts, and from what the floats' comparisons in them mean.
func (e *explorer) aboutFloats(p *path, claim *term.Term, facts ...*term.Term) bool {
	var instances []outline.Hypothesis
	facts = lists.Filter(facts, p.knows)
	for _, test := range floatTestsIn(term.All(append(facts, claim)...)) {
		instances = append(instances, e.solver.fromLibrary(outline.FloatOrder(test.Op.Format), test.Args[:2]...))
		for _, operand := range test.Args[:2] {
			facts = append(facts, term.Fits(test.Op.Format.Type(), operand))
		}
	}
	return e.haveFrom(p, claim, facts, instances...)
}

// followExtremum names a value that floats choose. If it is a sought one, it shows which floats may equal it.
func (e *explorer) followExtremum(p *path, slot outline.Slot, old *term.Term) {
	value := p.Store[slot]
	if !e.strategy.extrema || e.probing || !value.Is(term.OpIf) || !hasFloat(value) {
		return
	}
	name := e.define(p, value)
	e.rewrite(p, slot, name)
	e.bound(p, slot)
	test := e.sought[slot.Local]
	if test == nil || old == nil {
		return
	}
	equals := func(element, extremum *term.Term) *term.Term {
		if test.Args[0] == term.Var(slot.Local) {
			return term.Apply(test.Op, extremum, element)
		}
		return term.Apply(test.Op, element, extremum)
	}
	someEquals := func(elements []*term.Term, extremum *term.Term) *term.Term {
		some := term.Zero
		for _, element := range elements {
			some = either(some, equals(element, extremum))
		}
		return some
	}
	operands := floatTestsIn(value)[0].Args
	element := operands[0]
	if element == old {
		element = operands[1]
	}
	definitions := definitionsIn(p.Goal(term.One).Hypotheses())
	for _, t := range []*term.Term{element, old} {
		e.aboutFloats(p, equals(t, t), term.Equal(t, orZero(definitions[t])))
	}
	given, earlier := []*term.Term{term.Equal(name, value), equals(element, element), equals(old, old)}, e.candidatesFor[old]
	if earlier == nil && !old.IsConst() {
		earlier = []*term.Term{old}
	}
	step := equals(element, name)
	if earlier != nil {
		step = term.Or(term.Equal(name, old), step)
	}
	all := append(slices.Clip(earlier), element)
	if e.aboutFloats(p, step, given...) && e.haveFrom(p, someEquals(all, name), []*term.Term{step, someEquals(earlier, old)}) {
		e.candidatesFor[name] = all
		e.aboutFloats(p, equals(name, name), given...)
		p.retire(lists.Filter([]*term.Term{given[0], term.Equal(element, orZero(definitions[element])), step, someEquals(earlier, old)},
			func(fact *term.Term) bool { return fact != someEquals(all, name) })...)
	}
}
