package guard

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// requirement is the clauses that come from one text. Those of an `exists` share an input.
type requirement struct {
	text    string
	clauses []kernel.Clause
	// isWritten is set for the user's own.
	isWritten bool
}

// requirements lists all that makes a launch one that the theorems cover.
func (h *host) requirements() (all []requirement) {
	assume := func(condition *term.Term, format string, args ...any) {
		all = append(all, requirement{text: fmt.Sprintf(format, args...), clauses: []kernel.Clause{{Body: condition}}})
	}
	for _, limit := range kernel.Limits {
		for _, part := range conjuncts(limit) {
			assume(part, "%s", part.Show(shapeName))
		}
	}
	// The semantics has these built in: an address is a multiple of its unit, and allocations are apart.
	for _, b := range h.buffers {
		if b.align > 1 {
			assume(term.Equal(term.Mod(b.address, term.Int(b.align)), term.Zero), "%s.is_aligned_to(%d)", b.Name, b.align)
		}
		assume(term.AtMost(term.Add(b.address, b.bytes), term.Const(term.U64.Count())), "%s lies within the address space", b.Name)
		if b.Length.IsConst() {
			assume(term.AtMost(b.extent(), b.bytes), "%s.len() >= %s", b.Name, b.Length)
		}
	}
	clauses := h.kernel.Contract.Requires
	for i, c := range clauses {
		switch isWritten := c.Span != (kernel.Span{}); {
		case isWritten && i > 0 && c.Text == clauses[i-1].Text && c.Span == clauses[i-1].Span:
			all[len(all)-1].clauses = append(all[len(all)-1].clauses, c)
		case !isWritten && h.plain[c.Body] != "":
			assume(c.Body, "%s", h.plain[c.Body])
		default:
			all = append(all, requirement{c.Text, []kernel.Clause{c}, isWritten})
		}
	}
	for i, b := range h.buffers {
		for _, a := range h.buffers[:i] {
			if a.Allocation != b.Allocation && a.Stride > 0 && b.Stride > 0 {
				assume(term.Or(a.precedes(b), b.precedes(a)), "%s and %s do not overlap", a.Name, b.Name)
			}
		}
	}
	return all
}

func (b buffer) extent() *term.Term { return term.Mul(term.Int(b.Stride), b.Length) }

// precedes holds when no byte of b lies at or after the start of next.
func (b buffer) precedes(next buffer) *term.Term {
	return term.Or(term.Equal(b.Length, term.Zero), term.AtMost(term.Add(b.address, b.extent()), next.address))
}

func conjuncts(t *term.Term) []*term.Term {
	if t.Is(term.OpAnd) {
		return append(conjuncts(t.Args[0]), conjuncts(t.Args[1])...)
	}
	return []*term.Term{t}
}

func shapeName(t *term.Term) string {
	if t.Kind == term.KindInput && t.Index <= len(shape) {
		return shape[t.Index-1].name
	}
	return ""
}

// termsOf lists a clause's body and the bounds of its binders.
func termsOf(c kernel.Clause) []*term.Term {
	terms := []*term.Term{c.Body}
	for _, binder := range c.Binders {
		terms = append(terms, binder.Low, binder.Limit)
	}
	return terms
}

func mentions(t, part *term.Term) (found bool) {
	t.Walk(func(sub *term.Term) { found = found || sub == part })
	return found
}

// whenPresent makes an assumption about an enum's fields depend on their variants.
func (h *host) whenPresent(body *term.Term) *term.Term {
	var conditions []*term.Term
	body.Walk(func(part *term.Term) {
		if present := h.present[part]; present != nil && !slices.Contains(conditions, present) {
			conditions = append(conditions, present)
		}
	})
	if len(conditions) == 0 {
		return body
	}
	return term.Implies(term.All(conditions...), body)
}
