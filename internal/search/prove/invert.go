package prove

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// inverse says for which values of some unknown symbols an access covers the watched byte.
type inverse struct {
	unknown func(symbol int) bool
	// values has the unknown symbols, and the terms over them, that could be solved for.
	values map[*term.Term]*term.Term
	order  []*term.Term
	// reaches holds if the access happens, and covers the byte, at those values.
	reaches *term.Term
}

// invert reads an offset as a number whose digits are the unknowns. It is only a guess.
func invert(touch *outline.Touch, path []outline.Fact, plain func(*term.Term) *term.Term, unknown func(int) bool) *inverse {
	v := &inverse{unknown: unknown, values: map[*term.Term]*term.Term{}}
	var guards []*term.Term
	for _, fact := range path {
		if fact.Origin == outline.Condition {
			guards = lists.AppendNew(guards, conjuncts(plain(fact.Term))...)
		}
	}
	for _, guard := range guards {
		if guard.Is(term.OpEqual) && len(v.digits(term.Sub(guard.Args[0], guard.Args[1])).places) == 1 {
			v.solve(term.Sub(guard.Args[0], guard.Args[1]), term.Zero, 1)
		}
	}
	at := *touch
	at.Offset = plain(touch.Offset)
	v.solve(at.Offset, term.Var(outline.WatchedOffset), touch.Size)
	for i := 0; i < len(v.order); i++ {
		v.descend(v.order[i])
	}

	symbols := map[*term.Term]*term.Term{}
	v.reaches = term.One
	for _, atom := range v.order {
		if atom.Kind == term.KindVar {
			symbols[atom] = v.values[atom]
			v.reaches = both(v.reaches, term.AtMost(term.Zero, v.values[atom]))
		}
	}
	at.Offset = at.Offset.Replace(symbols)
	v.reaches = both(v.reaches, at.Watched(term.Var))
	for _, guard := range guards {
		if guard = guard.Replace(symbols); !mentions(guard, unknown) {
			v.reaches = both(v.reaches, recombinedIn(guard))
		}
	}
	return v
}

// numeral is known plus the sum of each place's digit times its weight.
type numeral struct {
	known  *term.Term
	places []place
}

type place struct{ digit, weight *term.Term }

func (v *inverse) digits(t *term.Term) numeral {
	polynomial := arith.Normalize(recombined(t))
	n := numeral{known: term.Const(polynomial.Constant())}
	for _, m := range polynomial.Monomials() {
		weight := term.Const(m.Coefficient)
		var digit *term.Term
		for _, atom := range m.Atoms {
			switch {
			case v.values[atom] != nil:
				weight = term.Mul(weight, v.values[atom])
			case !mentions(atom, v.unknown):
				weight = term.Mul(weight, atom)
			case digit == nil:
				digit = atom
			default:
				digit = term.Mul(digit, atom)
			}
		}
		switch i := slices.IndexFunc(n.places, func(p place) bool { return p.digit == digit }); {
		case digit == nil:
			n.known = term.Add(n.known, weight)
		case i < 0:
			n.places = append(n.places, place{digit, normal(weight)})
		default:
			n.places[i].weight = normal(term.Add(n.places[i].weight, weight))
		}
	}
	slices.SortStableFunc(n.places, func(a, b place) int { return typical(b.weight).CmpAbs(typical(a.weight)) })
	return n
}

// recombined cancels a quotient against its remainder, as in a / 18 * 18 + a % 18.
func recombined(t *term.Term) *term.Term {
	t = normal(t)
	for _, m := range arith.Normalize(t).Monomials() {
		for _, atom := range lists.Filter(m.Atoms, func(atom *term.Term) bool { return atom.Is(term.OpMod) }) {
			quotient := term.Div(atom.Args[0], atom.Args[1])
			other := normal(t.Replace(map[*term.Term]*term.Term{atom: term.Sub(atom.Args[0], term.Mul(atom.Args[1], quotient))}))
			if !has(other, func(sub *term.Term) bool {
				return sub == normal(quotient) || sub.Is(term.OpDiv) && !has(atom, func(inner *term.Term) bool { return inner == sub })
			}) {
				return other
			}
		}
	}
	return t
}

// recombinedIn is a comparison in which a quotient and its remainder are put together again.
func recombinedIn(guard *term.Term) *term.Term {
	if guard.Is(term.OpLess) || guard.Is(term.OpAtMost) {
		if gap := term.Sub(guard.Args[1], guard.Args[0]); recombined(gap) != normal(gap) {
			return term.Apply(guard.Op, term.Zero, recombined(gap))
		}
	}
	return guard
}

// typical is a weight's value where every input is fairly large. It serves to order weights.
func typical(weight *term.Term) *big.Int {
	const large = 1000
	if value := weight.Substitute(func(*term.Term) *term.Term { return term.Int(large) }); value.IsConst() {
		return value.Value
	}
	return big.NewInt(large)
}

// solve finds digits such that target is among the width numbers from t on.
func (v *inverse) solve(t, target *term.Term, width int) {
	n := v.digits(t)
	if len(n.places) == 0 {
		return
	}
	unit := new(big.Int)
	for _, p := range n.places {
		weight := arith.Normalize(p.weight)
		unit.GCD(nil, nil, unit, weight.Constant())
		for _, m := range weight.Monomials() {
			unit.GCD(nil, nil, unit, m.Coefficient)
		}
	}
	if unit.Sign() == 0 {
		return
	}
	rest := term.Sub(target, n.known)
	if typical(n.places[0].weight).Sign() < 0 {
		rest = term.Sub(term.Int(width-1), rest)
	}
	rest = normal(term.Div(rest, term.Const(unit)))
	for _, p := range n.places {
		weight := normal(term.Div(term.Mul(p.weight, term.Int(cmp.Or(typical(p.weight).Sign(), 1))), term.Const(unit)))
		v.values[p.digit], v.order = normal(term.Div(rest, weight)), append(v.order, p.digit)
		rest = normal(term.Mod(rest, weight))
	}
}

// descend solves for the operand of a digit that is no symbol.
func (v *inverse) descend(digit *term.Term) {
	value, a, b := v.values[digit], digit.Args[0], digit.Args[1]
	switch {
	case digit.Is(term.OpDiv):
		v.solve(a, term.Add(term.Mul(value, b), cmp.Or(v.values[term.Mod(a, b)], term.Zero)), 1)
	case digit.Is(term.OpMod) && v.values[term.Div(a, b)] == nil:
		if shift := v.digits(a).known; !shift.IsConst() {
			// A rotation wraps around.
			value = term.Add(shift, term.Mod(term.Sub(value, shift), b))
		}
		v.solve(a, value, 1)
	case digit.Is(term.OpBitXor):
		if a, b = a.Replace(v.values), b.Replace(v.values); mentions(b, v.unknown) {
			a, b = b, a
		}
		v.solve(a, term.BitXor(value, b), 1)
	}
}
