package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// express returns the code for as much of a requirement as the host can check, and why that is not all.
func (h *host) express(r requirement) (code, why string) {
	var searches []string
	for _, w := range h.witnesses(r) {
		low, limit := h.number(w.low), h.number(w.limit)
		h.code[w.input] = h.names.fresh("k")
		searches = append(searches, fmt.Sprintf("Int::exists(%s, %s, |%s: Int| Some(", low, limit, h.code[w.input]))
	}
	var parts []string
	for _, c := range r.clauses {
		if unknowns := h.unknowns(termsOf(c)...); len(unknowns) > 0 {
			why = cmp.Or(why, h.excuse(r, c, unknowns))
			if len(c.Binders) > 0 {
				c = h.knownRange(c)
			}
			c.Body = h.approximate(c.Body, true)
		}
		if c.Body.IsTrue() || h.evident[c.Body] {
			continue
		}
		if !r.isWritten {
			c.Body = h.whenPresent(c.Body)
		}
		parts = append(parts, h.quantified(c))
	}
	if len(parts) == 0 {
		return "", why
	}
	return strings.Join(searches, "") + strings.Join(parts, " && ") + strings.Repeat("))?", len(searches)), why
}

// knownRange leaves a quantified clause only if its part without unknowns needs no loop.
func (h *host) knownRange(c kernel.Clause) kernel.Clause {
	c.Body = h.approximate(c.Body, true)
	for i := range c.Binders {
		if len(h.unknowns(termsOf(c)...)) > 0 || !endsSuffice(c, i) {
			return kernel.Clause{Body: term.One}
		}
	}
	return c
}

// excuse says why a clause is not checked. It is empty for an assumption that is not the host's to
// keep, as on where shared memory lies.
func (h *host) excuse(r requirement, c kernel.Clause, unknowns []*term.Term) string {
	if slices.ContainsFunc(r.clauses, isLaw) {
		return "it has a `sum`"
	}
	if slices.ContainsFunc(unknowns, func(t *term.Term) bool { return t.Is(term.OpInitial) }) {
		return "it is about what device memory holds"
	}
	if r.isWritten && slices.Contains(unknowns, h.kernel.ResidentBlocks()) {
		return "only the driver knows how many blocks run at once; a cooperative launch fails unless all do"
	}
	concernsArgument := false
	c.Body.Walk(func(part *term.Term) {
		concernsArgument = concernsArgument || h.code[part] != "" && shapeName(part) == ""
	})
	if !r.isWritten && !concernsArgument {
		return ""
	}
	return "it depends on what the arguments do not show"
}

// isLaw reports whether a clause only defines the partial sums of another.
func isLaw(c kernel.Clause) bool { return c.Defines != nil }

// approximate returns a condition without unknowns that follows from t, or else one that implies it.
func (h *host) approximate(t *term.Term, weaker bool) *term.Term {
	switch {
	case len(h.unknowns(t)) == 0:
		return t
	case t.Is(term.OpAnd) || t.Is(term.OpOr):
		return term.Apply(t.Op, h.approximate(t.Args[0], weaker), h.approximate(t.Args[1], weaker))
	case t.Is(term.OpNot):
		return term.Not(h.approximate(t.Args[0], !weaker))
	default:
		return term.Truth(weaker)
	}
}

// witness is the input that stands for the number of an `exists`.
type witness struct{ input, low, limit *term.Term }

// witnesses finds the ranges to search, outermost first. The clauses still test each number found.
func (h *host) witnesses(r requirement) (found []witness) {
	var bodies []*term.Term
	for _, c := range r.clauses {
		if !isLaw(c) {
			bodies = append(bodies, c.Body)
		}
	}
	all, bound := term.All(bodies...), map[*term.Term]*term.Term{}
	for i, input := range h.kernel.Inputs {
		w := witness{input: term.Input(kernel.FirstInput + i)}
		if !r.isWritten || input.Type != term.Integer || h.isAssumedOf(w.input) {
			continue
		}
		all.Walk(func(part *term.Term) {
			if part.Is(term.OpAtMost) && part.Args[1] == w.input {
				w.low = cmp.Or(w.low, part.Args[0])
			} else if part.Is(term.OpLess) && part.Args[0] == w.input {
				w.limit = cmp.Or(w.limit, part.Args[1])
			}
		})
		if w.low != nil && w.limit != nil && len(h.unknowns(w.low.Replace(bound), w.limit.Replace(bound))) == 0 {
			found, bound[w.input] = append(found, w), term.Input(kernel.BlockDimX)
		}
	}
	return found
}

// isAssumedOf reports whether an assumption mentions an input, which none does of a witness.
func (h *host) isAssumedOf(input *term.Term) bool {
	return slices.ContainsFunc(h.kernel.Contract.Requires, func(c kernel.Clause) bool { return c.Span == kernel.Span{} && mentions(c.Body, input) })
}

func (h *host) quantified(c kernel.Clause) string {
	var loops strings.Builder
	for i, binder := range c.Binders {
		loop, variable := "for_all", term.Var(binder.Var)
		if endsSuffice(c, i) {
			loop = "at_both_ends"
		}
		low, limit := h.number(binder.Low), h.number(binder.Limit)
		h.code[variable] = h.names.fresh("i")
		fmt.Fprintf(&loops, "Int::%s(%s, %s, |%s: Int| Some(", loop, low, limit, h.code[variable])
	}
	return loops.String() + h.condition(c.Body) + strings.Repeat("))?", len(c.Binders))
}

// endsSuffice reports whether the values of a binder at which the rest of the clause holds have no gap.
func endsSuffice(c kernel.Clause, index int) bool {
	variable := term.Var(c.Binders[index].Var)
	inRange := func(b kernel.Binder) bool { return mentions(b.Low, variable) || mentions(b.Limit, variable) }
	return !slices.ContainsFunc(c.Binders[index+1:], inRange) && isConvex(c.Body, variable)
}

func isConvex(t, variable *term.Term) bool {
	a, b := t.Args[0], t.Args[1]
	switch {
	case t.Is(term.OpAnd):
		return isConvex(a, variable) && isConvex(b, variable)
	case t.Is(term.OpOr):
		return !mentions(a, variable) && isConvex(b, variable) || !mentions(b, variable) && isConvex(a, variable)
	case t.Is(term.OpLess) || t.Is(term.OpAtMost):
		return isAffine(a, variable) && isAffine(b, variable)
	default:
		return !mentions(t, variable)
	}
}

func isAffine(t, variable *term.Term) bool {
	a, b := t.Args[0], t.Args[1]
	switch {
	case t.Is(term.OpAdd) || t.Is(term.OpSub):
		return isAffine(a, variable) && isAffine(b, variable)
	case t.Is(term.OpMul):
		return !mentions(a, variable) && isAffine(b, variable) || !mentions(b, variable) && isAffine(a, variable)
	default:
		return t == variable || !mentions(t, variable)
	}
}
