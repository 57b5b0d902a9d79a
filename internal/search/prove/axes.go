package prove

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// An index with many axes, such as ((n*c + k)*h + y)*w + x, is too much for one search once its coordinates are
// quotients and choices. The source's own brackets show the axes, so each gets a lemma of its own.

// axis reads an index as outer*size + coordinate.
type axis struct{ outer, size, coordinate *term.Term }

// boundAxes adds the lemma that an index is below the product of its axes' sizes, if it has several.
func (e *explorer) boundAxes(p *path, t *term.Term) {
	for t.Kind == term.KindApply && (t.Is(term.OpMul) && t.Args[0].IsConst() || t.Is(term.OpSub) && t.Args[1].IsConst()) {
		t = lists.Filter(t.Args[:2], func(operand *term.Term) bool { return !operand.IsConst() })[0]
	}
	if e.strategy.patient && len(innermostAxes(t)) > 0 {
		e.sizeAbove(p, t)
	}
}

// sizeAbove returns a size below which p then knows an index to be, or nil.
func (e *explorer) sizeAbove(p *path, index *term.Term) *term.Term {
	for _, a := range innermostAxes(index) {
		if !e.isCoordinate(p, a.coordinate, a.size) {
			continue
		}
		if count := e.sizeAbove(p, a.outer); count != nil {
			size, premises := term.Mul(count, a.size), slices.Concat(limitsOf(a.coordinate, a.size), limitsOf(a.outer, count))
			if every(limitsOf(index, size), func(limit *term.Term) bool { return e.haveFrom(p, limit, premises) }) {
				return size
			}
		}
	}
	sizes := e.likelySizes()
	guarded := lists.Filter(sizes, func(size *term.Term) bool { return len(p.guardsOn(index, size)) > 0 })
	for _, size := range lists.AppendNew(guarded, sizes...) {
		if e.isCoordinate(p, index, size) {
			return size
		}
	}
	return nil
}

// limitsOf has first the one that a wrong size fails.
func limitsOf(coordinate, size *term.Term) []*term.Term {
	return []*term.Term{term.Less(coordinate, size), term.AtMost(term.Zero, coordinate)}
}

func (e *explorer) isCoordinate(p *path, t, size *term.Term) bool {
	limits, guards := limitsOf(t, size), p.guardsOn(t, size)
	return (len(guards) > 0 && e.haveFrom(p, limits[0], guards) || e.have(p, limits[0], arith.Normal)) && e.have(p, limits[1], arith.Full)
}

// guardsOn lists the branches taken that compare a coordinate with something that a size is part of.
func (p *path) guardsOn(coordinate, size *term.Term) (guards []*term.Term) {
	for _, fact := range p.Facts {
		if fact.Origin == outline.Condition && has(fact.Term, func(t *term.Term) bool { return t == size }) &&
			every(coordinate.Vars(), func(x int) bool { return slices.Contains(fact.Term.Vars(), x) }) {
			guards = append(guards, fact.Term)
		}
	}
	return guards
}

// likelySizes are the factors of the products that the contract gives as lengths.
func (e *explorer) likelySizes() (sizes []*term.Term) {
	for _, h := range e.solver.contract.plain {
		if product := h.Term.Args[0]; h.Term.Is(term.OpAtMost) && product.Is(term.OpMul) && e.isLength(h.Term.Args[1]) {
			sizes = lists.AppendNew(sizes, lists.Filter(operandsOf(term.OpMul, product), isSize)...)
		}
	}
	return sizes
}

func (e *explorer) isLength(t *term.Term) bool {
	return t.Kind == term.KindInput && t.Index >= kernel.FirstInput && e.Kernel.Inputs[t.Index-kernel.FirstInput].Role == kernel.Length
}

func isSize(t *term.Term) bool { return !t.IsConst() && isUniform(t) }

// innermostAxes takes as a size the last factor of each product in a sum, and then all its factors that threads share.
func innermostAxes(index *term.Term) (axes []axis) {
	summands := operandsOf(term.OpAdd, index)
	for _, summand := range summands {
		sizes := lists.Filter(operandsOf(term.OpMul, summand), isSize)
		if len(sizes) > 0 && len(summand.Vars()) > 0 {
			axes = lists.AppendNew(axes, axisOf(summands, sizes[len(sizes)-1:]), axisOf(summands, sizes))
		}
	}
	return axes
}

func axisOf(summands, sizes []*term.Term) axis {
	var outer, inner []*term.Term
	for _, summand := range summands {
		factors := operandsOf(term.OpMul, summand)
		rest := slices.Clone(factors)
		for _, size := range sizes {
			if i := slices.Index(rest, size); i >= 0 {
				rest = slices.Delete(rest, i, i+1)
			}
		}
		if len(rest)+len(sizes) == len(factors) {
			outer = append(outer, combined(term.Mul, term.One, rest))
		} else {
			inner = append(inner, summand)
		}
	}
	return axis{combined(term.Add, term.Zero, outer), combined(term.Mul, term.One, sizes), combined(term.Add, term.Zero, inner)}
}

func operandsOf(code term.Code, t *term.Term) []*term.Term {
	if t.Is(code) {
		return append(operandsOf(code, t.Args[0]), operandsOf(code, t.Args[1])...)
	}
	return []*term.Term{t}
}

func combined(apply func(a, b *term.Term) *term.Term, unit *term.Term, operands []*term.Term) *term.Term {
	if len(operands) == 0 {
		return unit
	}
	whole := operands[0]
	for _, operand := range operands[1:] {
		whole = apply(whole, operand)
	}
	return whole
}

func hasManyAxes(t *term.Term) bool {
	return has(t, func(sub *term.Term) bool {
		return sub.Is(term.OpAdd) && slices.ContainsFunc(innermostAxes(sub), func(a axis) bool { return len(innermostAxes(a.outer)) > 0 })
	})
}

// mayWrap reports whether t has a sum or a product that was not shown to stay in range.
func mayWrap(t *term.Term) bool {
	return has(t, func(sub *term.Term) bool { return wrapBits(sub) >= term.U32.Bits() && isIndex(sub) })
}

// needsPatience holds of an access whose goals would only fail slowly.
func needsPatience(s *outline.Summary) bool {
	if s.Touch == nil {
		return false
	}
	settled := map[*term.Term]*term.Term{}
	for _, fact := range s.Path {
		if fact.Origin == outline.Lemma && fact.Term.Is(term.OpEqual) && wrapBits(fact.Term.Args[0]) > 0 {
			settled[fact.Term.Args[0]] = fact.Term.Args[1]
		}
	}
	return mayWrap(s.Touch.Offset.Replace(settled)) && hasManyAxes(idealised(s.Touch.Offset))
}
