package suggest

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func isParameter(atom *term.Term) bool {
	return atom.Kind == term.KindInput && atom.Index >= kernel.FirstInput
}

// alignments lists what aligns the accesses: the start of a buffer, and the parameters in an offset.
func alignments(k *kernel.Kernel, demands []demand) (clauses []string) {
	var formats []string
	factors := map[string]int{}
	need := func(format string, factor int) {
		formats, factors[format] = lists.AppendNew(formats, format), max(factors[format], factor)
	}
	for _, d := range demands {
		if d.access == nil {
			continue
		}
		allocation, _ := d.access.Allocation.Small()
		if buffer := bufferOf(k, allocation); buffer != nil && d.access.Align > max(buffer.Stride, 1) {
			need(buffer.Name+".is_aligned_to(%d)", d.access.Align)
		}
		for _, m := range monomials(arith.Expand(d.access.Offset)) {
			factor := d.access.Align >> min(m.Coefficient.TrailingZeroBits(), 30)
			for _, atom := range lists.Filter(m.Atoms, isParameter) {
				if input := inputOf(k, atom.Index); factor > 1 && input.Role != kernel.Placement {
					need(input.Name+" %% %d == 0", factor)
				}
			}
		}
	}
	for _, format := range formats {
		clauses = append(clauses, fmt.Sprintf(format, factors[format]))
	}
	return clauses
}

// pitches say that the rows which a store steps over are as long as the part of them that it writes.
func pitches(demands []demand) (rooms []arith.Poly) {
	for _, d := range demands {
		if !d.writes {
			continue
		}
		var pitch []*term.Term
		var scale *big.Int
		var within arith.Poly
		for _, m := range monomials(arith.Expand(d.access.Offset)) {
			index := slices.IndexFunc(m.Atoms, isParameter)
			if index < 0 {
				within = within.Add(arith.Expand(m.Term()))
			} else if pitch = lists.AppendNew(pitch, m.Atoms[index]); scale == nil || m.Coefficient.Cmp(scale) < 0 {
				scale = m.Coefficient
			}
		}
		if len(pitch) != 1 || within.Len() == 0 {
			continue
		}
		goal := arith.Expand(term.Mul(term.Const(scale), pitch[0])).Sub(within).Plus(-d.access.Align)
		options := newEliminator(d.facts).lowerBounds(goal, 0)
		for _, room := range options {
			if room = room.Tighten(); !slices.ContainsFunc(options, isEvident) && coefficient(room, pitch[0]).Sign() > 0 && !slices.ContainsFunc(rooms, room.Equal) {
				rooms = append(rooms, room)
			}
		}
	}
	return rooms
}

func speaksOfLaunch(p arith.Poly) (found bool) {
	p.Term().Walk(func(t *term.Term) { found = found || t.Kind == term.KindInput && !isParameter(t) })
	return found
}

// signs says that a signed parameter in an offset is not negative, and that an unsigned difference
// of parameters is not. The search for bounds takes both for granted.
func signs(k *kernel.Kernel, d demand) (clauses []string) {
	if d.wraps && d.condition.Is(term.OpLess) && len(d.condition.Vars()) == 0 && len(elementsIn(d.condition)) == 0 {
		if p := arith.Expand(d.condition.Args[0]); !isEvident(p) && !speaksOfLaunch(p) {
			clauses = append(clauses, inequality(k, p))
		}
	}
	if d.access != nil {
		d.access.Offset.Walk(func(t *term.Term) {
			if isParameter(t) && inputOf(k, t.Index).Type.Signed() {
				clauses = append(clauses, inputOf(k, t.Index).Name+" >= 0")
			}
		})
	}
	return clauses
}

// withoutQuotient restates a bound on a quotient by a number as one on its dividend.
func withoutQuotient(p arith.Poly) arith.Poly {
	all := p.Monomials()
	if len(all) != 1 || all[0].Coefficient.CmpAbs(one) != 0 {
		return p
	}
	quotient := product(all[0])
	if !quotient.Is(term.OpDiv) || !quotient.Args[1].IsConst() || quotient.Args[1].Value.Sign() <= 0 {
		return p
	}
	dividend, divisor, rest := quotient.Args[0], quotient.Args[1], term.Const(p.Constant())
	if raises(all[0]) {
		return arith.Expand(term.Add(dividend, term.Mul(divisor, rest))).Tighten()
	}
	return arith.Expand(term.Sub(term.Mul(divisor, term.Add(rest, term.One)), dividend)).Plus(-1).Tighten()
}
