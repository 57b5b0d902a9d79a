package prove

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/simplify"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// This file undoes what optimisers do to arithmetic and to loops. Each step is a guess until it is proved.

// unoptimised is what a compiler may have made t from, and a premise under which the two are equal. It is nil if t is plain.
func unoptimised(t *term.Term) (plain, premise *term.Term) {
	a, b, c := t.Args[0], t.Args[1], t.Args[2]
	switch {
	case t.Is(term.OpIf) && b.Kind == term.KindVar && a.Is(term.OpEqual) && a.Args[1] == term.Zero && divides(c, a.Args[0]):
		return c, term.Not(a) // a division by zero gives any value
	case t.Is(term.OpSub) && b.Is(term.OpMul):
		return asRemainder(a, b)
	case t.Is(term.OpDiv) && b.IsConst():
		return asQuotient(a, b)
	case t.Is(term.OpBitOr):
		if plain, premise = asSum(a, b); plain == nil {
			return asSum(b, a)
		}
	}
	return plain, premise
}

func divides(t, divisor *term.Term) bool {
	return (t.Is(term.OpDiv) || t.Is(term.OpQuot) || t.Is(term.OpMod) || t.Is(term.OpRem)) && t.Args[1] == divisor
}

// asRemainder matches a - a / b * b.
func asRemainder(a, product *term.Term) (plain, premise *term.Term) {
	for i, q := range product.Args[:2] {
		if b := product.Args[1-i]; q.Is(term.OpDiv) && normal(q.Args[1]) == normal(b) && normal(q.Args[0]) == normal(a) {
			return term.Mod(q.Args[0], q.Args[1]), term.Less(term.Zero, q.Args[1])
		}
	}
	return nil, nil
}

// asQuotient matches the sign of a number that is not negative, and m * x / 2^s for x / d.
func asQuotient(a, power *term.Term) (plain, premise *term.Term) {
	const leastMultiplier = 14
	shift := power.Value.BitLen() - 1
	if shift < 0 || int(power.Value.TrailingZeroBits()) != shift {
		return nil, nil
	}
	if shift == 31 || shift == 63 {
		return term.Zero, term.Within(term.Zero, a, power)
	}
	if a.Is(term.OpDiv) && a.Args[1].IsConst() {
		a, power = a.Args[0], term.Mul(a.Args[1], power)
	}
	if !a.Is(term.OpMul) || !a.Args[0].IsConst() || a.Args[0].Value.Sign() < 0 || a.Args[0].Value.BitLen() < leastMultiplier {
		return nil, nil
	}
	m, x := a.Args[0], a.Args[1]
	d := term.Add(term.Div(power, m), term.One)
	excess := term.Sub(term.Mul(m, d), power)
	if d == term.One || d.Value.BitLen() > m.Value.BitLen() {
		return nil, nil
	}
	return term.Div(x, d), term.Within(term.Zero, term.Mul(excess, x), power)
}

// asSum matches high | low, where low fits the zeroes at the end of high.
func asSum(high, low *term.Term) (plain, premise *term.Term) {
	zeroes := simplify.Factor(high, nil).TrailingZeroBits()
	if high.Is(term.OpSub) && high.Args[1].Is(term.OpMod) && high.Args[1].Args[0] == high.Args[0] && high.Args[1].Args[1].IsConst() {
		zeroes = high.Args[1].Args[1].Value.TrailingZeroBits()
	}
	if zeroes == 0 || simplify.Factor(low, nil).TrailingZeroBits() >= zeroes {
		return nil, nil
	}
	return term.Add(high, low), term.Within(term.Zero, low, term.Const(new(big.Int).Lsh(big.NewInt(1), zeroes)))
}

// likelyPlain is t as if every such premise held.
func likelyPlain(t *term.Term) *term.Term {
	return t.Rewrite(func(sub *term.Term) *term.Term {
		if plain, _ := unoptimised(sub); plain != nil {
			return plain
		}
		return sub
	})
}

// unwrapOffset spends on the range of an offset what its bounds would cost anyway. An address of PTX wraps as a whole.
func (e *explorer) unwrapOffset(p *path, instruction kernel.Instruction, allocation *int) {
	at, accesses := kernel.AddressOf(instruction)
	if !accesses || allocation == nil || e.probing || at.Offset.Kind != term.KindVar || e.costlyFailures >= maxCostlyFailures/3 {
		return
	}
	offset, ty := p.Store.Local(at.Offset.Index), e.Kernel.Type(at.Offset.Index)
	if !ty.Signed() || !offset.Is(term.OpAdd) || wrapBits(offset.Args[0]) != ty.Bits() || !offset.Args[0].Args[0].Is(term.OpSub) {
		return
	}
	exact := offset.Args[0].Args[0].Args[0]
	inBounds := term.Within(term.Zero, exact, e.Operand(p.Context, e.Kernel.Extent(term.Int(*allocation))))
	why := e.shows(p, inBounds, arith.Full)
	if why == nil {
		e.costlyFailures++
		return
	}
	p.move(outline.Have{Fact: inBounds, Why: why})
	p.Assume(inBounds, outline.Lemma)
	e.rewrite(p, outline.Local(at.Offset.Index), exact)
}

// generalise gives paths one term for a slot where some have only a special case of it. A compiler forks to spare
// small operands a division of 64 bits, and to skip a loop that has no iteration.
func (e *explorer) generalise(paths []*path, base *outline.Context) {
	for _, slot := range e.slotsAt(paths[0].Block, paths[0].Store) {
		var values []*term.Term
		for _, p := range paths {
			values = lists.AppendNew(values, p.Store[slot])
		}
		if len(values) == 1 || slices.Contains(values, nil) || slot.Kind != outline.LocalSlot {
			continue
		}
		for _, general := range values {
			if base.InScope(general) && every(paths, func(p *path) bool { return isCaseOf(general, p.Store[slot], p.Facts[len(base.Facts):]) }) &&
				every(paths, func(p *path) bool { return e.rewrite(p, slot, general) }) {
				break
			}
		}
	}
}

// isCaseOf guesses whether two terms are equal under some facts.
func isCaseOf(general, special *term.Term, facts []outline.Fact) bool {
	if general == special {
		return true
	}
	if divides(general, general.Args[1]) && wrapBits(general) == 0 {
		return idealised(special) == idealised(general) || general.Is(term.OpDiv) && special == term.Zero || general.Is(term.OpMod) && special == general.Args[0]
	}
	return !exceeds(general, maxTerm) && slices.ContainsFunc(facts, func(f outline.Fact) bool {
		test := conjuncts(f.Term)[0]
		return f.Origin == outline.Condition && test.Is(term.OpEqual) && test.Args[1] == term.Zero && test.Args[0].Is(term.OpMod) &&
			normal(normal(general).Replace(map[*term.Term]*term.Term{normal(test.Args[0]): term.Zero})) == normal(special)
	})
}

// stateFinalValues takes the number of iterations out of the locals after a loop that counts by one to an exact end.
func (e *explorer) stateFinalValues(in *induction, exits []*path) {
	if len(exits) != 1 || !e.testsLast(in.loop) {
		return
	}
	for _, guard := range in.guards() {
		if !guard.Is(term.OpNot) || !guard.Args[0].Is(term.OpEqual) {
			continue
		}
		gap := in.inForms(term.Sub(guard.Args[0].Args[0], guard.Args[0].Args[1]))
		for _, last := range []*term.Term{normal(term.Add(in.counter, gap)), normal(term.Sub(in.counter, gap))} {
			for _, slot := range e.slotsAt(exits[0].Block, exits[0].Store) {
				if value := exits[0].Store[slot]; in.isInvariant(last) && slot.Kind == outline.LocalSlot && slices.Contains(value.Vars(), in.counter.Index) {
					e.rewrite(exits[0], slot, normal(value.Replace(map[*term.Term]*term.Term{in.counter: last})))
				}
			}
		}
	}
}

// testsLast reports whether a loop can end just before its next iteration, as one that a compiler has rotated does.
func (e *explorer) testsLast(l *flow.Loop) bool {
	return slices.ContainsFunc(l.Blocks, func(block int) bool {
		end, branches := e.Kernel.Blocks[block].Terminator.(kernel.Branch)
		return branches && (end.Yes == l.Header && !l.Contains[end.No] || end.No == l.Header && !l.Contains[end.Yes])
	})
}

// rotatedGuards guesses that the test which ends each iteration is also made before the first.
func (g *probe) rotatedGuards() []*term.Term {
	var claims []*term.Term
	for _, guard := range g.guards() {
		before := map[*term.Term]*term.Term{}
		for _, v := range g.variables {
			if steps := v.steps(); len(steps) == 1 && g.isInvariant(steps[0]) {
				before[v.symbol] = term.Sub(v.symbol, steps[0])
			}
		}
		if term.IsComparison(guard) && !g.mentionsOpen(guard) {
			claims = append(claims, term.Apply(guard.Op, normal(guard.Args[0].Replace(before)), normal(guard.Args[1].Replace(before))))
		}
	}
	return claims
}

// guessCopies gives a closed form to each variable that only follows others, as a counter's wider copy does.
func (g *probe) guessCopies() {
	for _, v := range g.variables {
		if !v.isOpen() || len(v.next) != 1 || !g.atHeader(v.next[0]) || g.mentionsOpen(v.next[0]) || hasFloat(v.next[0]) {
			continue
		}
		at := func(t, count *term.Term) *term.Term {
			return normal(t.Replace(map[*term.Term]*term.Term{g.counter: count}))
		}
		if form := at(g.inForms(v.next[0]), term.Sub(g.counter, term.One)); at(form, term.Zero) == normal(v.first) {
			v.forms = []*term.Term{form, v.symbol}
		}
	}
}
