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

// withExactQuotients writes `4 * (n / 4)` as `n`, where one of the clauses makes them equal.
func withExactQuotients(k *kernel.Kernel, p arith.Poly, clauses []string) (sum arith.Poly) {
	for _, m := range monomials(p) {
		for i, atom := range m.Atoms {
			if !atom.Is(term.OpDiv) || !isParameter(atom.Args[0]) || !slices.Contains(clauses, fmt.Sprint(inputOf(k, atom.Args[0].Index).Name, " % ", atom.Args[1], " == 0")) {
				continue
			}
			if times, rest := new(big.Int).QuoRem(m.Coefficient, atom.Args[1].Value, new(big.Int)); rest.Sign() == 0 {
				m.Coefficient, m.Atoms[i] = times, atom.Args[0]
			}
		}
		sum = sum.Add(arith.Expand(m.Term()))
	}
	return sum
}

// pitches say that the rows which a store steps over are as long as the part of them that it writes.
func pitches(demands []demand) (rooms []arith.Poly) {
	for _, d := range lists.Filter(demands, func(d demand) bool { return d.writes }) {
		offset := arith.Expand(d.access.Offset)
		within := only(offset, func(m arith.Monomial) bool { return !slices.ContainsFunc(m.Atoms, isParameter) })
		row, ok := shortestStep(monomials(offset.Sub(within)))
		if !ok || within.Len() == 0 {
			continue
		}
		options := newEliminator(d.facts).lowerBounds(arith.Expand(row.Term()).Sub(within).Plus(-d.access.Align), 0)
		if slices.ContainsFunc(options, isEvident) {
			continue
		}
		options = lists.Filter(options, func(p arith.Poly) bool { return coefficient(p, row.Atoms[0]).Sign() > 0 })
		if general := slices.DeleteFunc(slices.Clone(options), speaksOfLaunch); len(general) > 0 {
			options = general
		}
		var mildest *arith.Poly
		for _, room := range options {
			if room = room.Tighten(); mildest == nil || isMilder(room, *mildest, nil) {
				mildest = &room
			}
		}
		if mildest != nil {
			rooms = strongest(rooms, *mildest)
		}
	}
	return rooms
}

// shortestStep is the least multiple of one parameter among the steps, if all of them have that parameter.
func shortestStep(steps []arith.Monomial) (row arith.Monomial, ok bool) {
	for _, m := range steps {
		if atoms := lists.Filter(m.Atoms, isParameter); len(atoms) == 1 && (!ok || m.Coefficient.Cmp(row.Coefficient) < 0) {
			row, ok = arith.Monomial{Coefficient: m.Coefficient, Atoms: atoms}, true
		}
	}
	return row, ok && !slices.ContainsFunc(steps, func(m arith.Monomial) bool { return !slices.Contains(m.Atoms, row.Atoms[0]) })
}

func speaksOfLaunch(p arith.Poly) (found bool) {
	p.Term().Walk(func(t *term.Term) { found = found || t.Kind == term.KindInput && !isParameter(t) })
	return found
}

// signs says that a signed parameter in an offset is not negative, and that an unsigned difference
// of parameters is not. The search for bounds takes both for granted.
func signs(k *kernel.Kernel, d demand) (clauses []string) {
	if d.wraps && d.condition.Is(term.OpLess) {
		isCompound := func(m arith.Monomial) bool { return len(lists.Filter(m.Atoms, isParameter)) < len(m.Atoms) }
		if p := arith.Expand(d.condition.Args[0]); !isEvident(p) && !slices.ContainsFunc(p.Monomials(), isCompound) {
			clauses = append(clauses, inequality(k, p))
		}
	}
	if d.access != nil {
		clauses = append(clauses, notNegative(k, d.access.Offset)...)
	}
	return clauses
}

// rowsNotEmpty is for an access to a row at an index that no test bounds, such as that of its maximum.
func rowsNotEmpty(k *kernel.Kernel, offset *term.Term) (clauses []string) {
	if row, ok := shortestStep(lists.Filter(monomials(arith.Expand(offset)), func(m arith.Monomial) bool { return slices.ContainsFunc(m.Atoms, isParameter) })); ok {
		clauses = append(clauses, inputOf(k, row.Atoms[0].Index).Name+" >= 1")
	}
	return clauses
}

func notNegative(k *kernel.Kernel, t *term.Term) (clauses []string) {
	t.Walk(func(part *term.Term) {
		if isParameter(part) && inputOf(k, part.Index).Type.Signed() {
			clauses = append(clauses, inputOf(k, part.Index).Name+" >= 0")
		}
	})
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
