package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// unwrap adds a lemma for each wrap-around in t that cannot happen on p, and returns t without those.
// A sum that may wrap where it is computed is often small enough behind the guard of its use.
func (e *explorer) unwrap(p *path, t *term.Term) *term.Term {
	if e.probing {
		return likelyPlain(idealised(t))
	}
	plain := map[*term.Term]*term.Term{}
	t.Walk(func(sub *term.Term) {
		plain[sub] = sub
		if sub.Kind != term.KindApply {
			return
		}
		args := sub.Args
		for i := range sub.Op.Arity() {
			args[i] = plain[args[i]]
		}
		plain[sub] = withoutBias(term.Apply(sub.Op, args[:]...))
		if wrapBits(sub) > 0 && !p.knows(term.Equal(sub, args[0])) {
			e.boundAxes(p, args[0])
		}
		if wrapBits(sub) > 0 && !args[0].Is(term.OpFloat) && e.neverWraps(p, sub, args[0]) {
			plain[sub] = args[0]
		}
		if floored := flooring(plain[sub]); floored != nil && e.roundsDown(p, sub, floored) {
			plain[sub] = floored
		}
		if original, premise := unoptimised(plain[sub]); original != nil && e.simplifies(p, term.Equal(sub, original), premise) {
			plain[sub] = original
		}
	})
	e.boundAxes(p, plain[t])
	return plain[t]
}

// flooring is a signed quotient or remainder as it is for natural operands, or nil if t is neither.
func flooring(t *term.Term) *term.Term {
	switch {
	case t.Is(term.OpQuot):
		return term.Div(t.Args[0], t.Args[1])
	case t.Is(term.OpRem):
		return term.Mod(t.Args[0], t.Args[1])
	default:
		return nil
	}
}

func (e *explorer) roundsDown(p *path, signed, floored *term.Term) bool {
	return e.simplifies(p, term.Equal(signed, floored), term.And(term.AtMost(term.Zero, floored.Args[0]), term.Less(term.Zero, floored.Args[1])))
}

func (e *explorer) neverWraps(p *path, wrap, inner *term.Term) bool {
	return e.simplifies(p, term.Equal(wrap, inner), term.Within(term.Zero, inner, wrap.Args[1]))
}

// simplifies adds a lemma if its premise holds on p.
func (e *explorer) simplifies(p *path, lemma, premise *term.Term) bool {
	if p.knows(lemma) {
		return true
	}
	tried := [2]*term.Term{lemma, p.latestGuard()}
	if e.mayWrap[tried] {
		return false
	}
	var why *outline.Evidence
	if e.inRange(p, premise) != nil {
		why = e.shows(p, lemma, arith.Full)
	}
	if why == nil {
		e.mayWrap[tried] = true
		return false
	}
	p.move(outline.Have{Fact: lemma, Why: why})
	p.Assume(lemma, outline.Lemma)
	return true
}

// maxCostlyFailures is how often an attempt may spend its full effort on a range in vain.
const maxCostlyFailures = 6

// inRange tries to show that a value does not wrap, which may well be false.
func (e *explorer) inRange(p *path, claim *term.Term) *outline.Evidence {
	if !e.strategy.thorough && !e.strategy.patient || e.costlyFailures >= maxCostlyFailures {
		return e.shows(p, claim, arith.Normal)
	}
	why := e.shows(p, claim, arith.Full)
	if why == nil {
		e.costlyFailures++
	}
	return why
}

// latestGuard is the last fact that may have told p something new.
func (p *path) latestGuard() *term.Term {
	for _, fact := range slices.Backward(p.Facts) {
		if fact.Origin == outline.Condition || fact.Origin == outline.Asserted || fact.Origin == outline.Given {
			return fact.Term
		}
	}
	return nil
}
