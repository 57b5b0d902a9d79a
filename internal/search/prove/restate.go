package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// restate follows the condition that p has just taken with one that has no rounded-up quotient.
// A loop from `step_by` counts its iterations down, while its body needs to know about the index.
func (e *explorer) restate(p *path) {
	last := len(p.Facts) - 1
	if p.Facts[last].Origin != outline.Condition {
		return
	}
	plain := withoutCeiling(conjuncts(e.unwrap(p, p.Facts[last].Term))[0])
	if plain == nil {
		return
	}
	if e.strategy.values && !e.probing {
		// The solver remembers this proof, which the facts about the element would only get in the way of.
		all := p.Goal(plain).Hypotheses()
		e.solver.from(slices.Concat(all[:kernel.BlockZ], all[last:]), plain, arith.Full)
	}
	if why := e.shows(p, plain, arith.Full); why != nil {
		p.Facts[last].Origin = outline.Lemma
		p.move(outline.Have{Fact: plain, Why: why})
		p.Assume(plain, outline.Condition)
	}
}

// withoutCeiling multiplies a comparison out by the divisor of its rounded-up quotient, or returns nil.
func withoutCeiling(comparison *term.Term) *term.Term {
	if !comparison.Is(term.OpLess) && !comparison.Is(term.OpAtMost) {
		return nil
	}
	room := term.Sub(comparison.Args[1], comparison.Args[0])
	if comparison.Is(term.OpLess) {
		room = term.Sub(room, term.One)
	}
	for _, m := range arith.Normalize(room).Monomials() {
		dividend, divisor := ceilingOf(m.Atoms[0])
		if dividend == nil || len(m.Atoms) > 1 || m.Coefficient.BitLen() != 1 {
			continue
		}
		rest := term.Sub(room, m.Term())
		if m.Coefficient.Sign() < 0 {
			return term.AtMost(dividend, normal(term.Mul(rest, divisor)))
		}
		return term.Less(normal(term.Mul(term.Sub(term.Int(-1), rest), divisor)), dividend)
	}
	return nil
}

// plainCeiling writes a quotient that is rounded up by a test as one division, if its divisor is constant.
func plainCeiling(t *term.Term) *term.Term {
	dividend, divisor := ceilingOf(t)
	if dividend == nil || !divisor.IsConst() || t.Args[1].Is(term.OpIf) || t.Args[2].Is(term.OpIf) {
		return t
	}
	return term.Div(normal(term.Add(dividend, term.Sub(divisor, term.One))), divisor)
}

// ceilingOf recognises a conditional that rounds a quotient up, by the remainder that it tests.
func ceilingOf(t *term.Term) (dividend, divisor *term.Term) {
	if !t.Is(term.OpIf) {
		return nil, nil
	}
	if gap := arith.Normalize(term.Sub(t.Args[1], t.Args[2])); gap.IsConstant() && gap.Constant().BitLen() == 1 && t.Args[0].Kind == term.KindApply {
		for _, m := range arith.Normalize(term.Sub(t.Args[0].Args[0], t.Args[0].Args[1])).Monomials() {
			if remainder := m.Atoms[0]; remainder.Is(term.OpMod) {
				return dividendOf(t, remainder.Args[1]), remainder.Args[1]
			}
		}
	}
	for _, branch := range t.Args[1:] {
		if dividend, divisor = ceilingOf(branch); dividend != nil {
			break
		}
	}
	return dividend, divisor
}

// dividendOf undoes the normal form, which takes multiples of a constant divisor out of a quotient.
func dividendOf(ceiling, divisor *term.Term) *term.Term {
	floor := ceiling.Args[1]
	if arith.Normalize(term.Sub(floor, ceiling.Args[2])).Constant().Sign() > 0 {
		floor = ceiling.Args[2]
	}
	for _, m := range arith.Normalize(floor).Monomials() {
		if quotient := m.Term(); normal(quotient).Is(term.OpDiv) && normal(quotient).Args[1] == divisor {
			return normal(term.Add(normal(quotient).Args[0], term.Mul(term.Sub(floor, quotient), divisor)))
		}
	}
	return nil
}
