package contract

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// A `sum` in a `requires` is the difference of two partial sums, which the launch holds in a table that the
// kernel cannot reach. A clause, the table's law, ties each entry to the one before. Every launch can meet the
// law, provided that no entry overflows and no two share a place. So the same executions are covered.

const (
	entryType = term.I128
	// unbounded is a width that no entry has.
	unbounded = 1 << 16
)

// sums is what a translator keeps for the sums of a `requires`.
type sums struct {
	// around lists the binders of the expression in hand, the outermost first.
	around []kernel.Binder
	laws   []kernel.Clause
	// widths has, for some terms, a number of bits that holds their absolute value.
	widths map[*term.Term]int
	// tables has the table for each summand that mentions no variable but its index, which is anyIndex there.
	tables map[*term.Term]int
}

var anyIndex = term.Var(0)

// enter puts a binder around what is translated until the returned function is called.
func (t *translator) enter(name string, b kernel.Binder) (leave func()) {
	unbind := t.bind(name, term.Var(b.Var))
	t.around, t.widths[term.Var(b.Var)] = append(t.around, b), max(t.width(b.Low), t.width(b.Limit))
	return func() {
		t.around = t.around[:len(t.around)-1]
		unbind()
	}
}

// tabulated is the sum of a summand over the innermost binder, or else the reason why no table holds it.
func (t *translator) tabulated(summand *term.Term) (sum *term.Term, obstacle string) {
	own, outer := t.around[len(t.around)-1], t.around[:len(t.around)-1]
	index := term.Var(own.Var)
	bits := t.width(summand) + t.width(index)
	if bits >= entryType.Bits()-1 {
		return nil, "its `sum` may not fit in 128 bits"
	}
	// Each value of the other variables has its own partial sums, and these are interleaved.
	place := index
	for _, b := range outer {
		if !slices.Contains(summand.Vars(), b.Var) {
			continue
		}
		if len(b.Low.Vars())+len(b.Limit.Vars()) > 0 {
			return nil, "its `sum` adds terms in a variable whose range depends on another"
		}
		place = term.Add(term.Mul(place, term.Sub(b.Limit, b.Low)), term.Sub(term.Var(b.Var), b.Low))
	}
	key := summand.Replace(map[*term.Term]*term.Term{index: anyIndex})
	table, shared := t.tables[key]
	if !shared {
		table = t.scope.FreshTable("partial sums")
	}
	if place == index {
		t.tables[key] = table
	}
	entry := func(at *term.Term) *term.Term {
		return term.Initial(table, entryType, term.Mul(place.Replace(map[*term.Term]*term.Term{index: at}), term.Int(entryType.Size())))
	}
	next := entry(term.Add(index, term.One))
	t.laws = append(t.laws, kernel.Clause{Binders: slices.Clone(t.around), Body: term.Equal(next, term.Add(entry(index), summand)), Defines: next})
	sum = term.If(term.AtMost(own.Low, own.Limit), term.Sub(entry(own.Limit), entry(own.Low)), term.Zero)
	t.widths[sum] = bits + 1
	return sum, ""
}

// width is a number of bits that holds the absolute value of a.
func (t *translator) width(a *term.Term) int {
	if known, ok := t.widths[a]; ok {
		return known
	}
	bits := unbounded
	switch x, y := a.Args[0], a.Args[1]; {
	case a.IsConst():
		bits = a.Value.BitLen()
	case a.Is(term.OpAdd), a.Is(term.OpSub), a.Is(term.OpBitAnd), a.Is(term.OpBitOr), a.Is(term.OpBitXor):
		bits = max(t.width(x), t.width(y)) + 1
	case a.Is(term.OpMul):
		bits = t.width(x) + t.width(y)
	case a.Is(term.OpDiv), a.Is(term.OpQuot), a.Is(term.OpRem):
		bits = t.width(x)
	case a.Is(term.OpMod):
		bits = max(t.width(x), t.width(y))
	case a.Is(term.OpIf):
		bits = max(t.width(y), t.width(a.Args[2]))
	}
	t.widths[a] = min(bits, unbounded)
	return t.widths[a]
}
