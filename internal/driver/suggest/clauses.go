package suggest

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// guesses are the clauses that a kernel's demands suggest.
type guesses struct {
	kernel *kernel.Kernel
	// bounds keep accesses and checks from failing, and ranges keep arithmetic from wrapping. Each is p >= 0.
	bounds, ranges []arith.Poly
	// conditions are the clauses that are no inequality.
	conditions []string
	// doubts are clauses that many such kernels need, and that no single demand calls for.
	doubts []string
	// unbounded lists the lengths that some index must stay below, where no bound on it was found.
	unbounded []*term.Term
}

func guess(k *kernel.Kernel) *guesses {
	demands, steers, isRead := demandsOf(k), steering(k), map[*term.Term]bool{}
	for _, d := range demands {
		if d.access != nil && !d.writes {
			isRead[d.access.Allocation] = true
		}
	}
	g := &guesses{kernel: k, conditions: alignments(k, demands)}
	for _, d := range demands {
		g.meet(d, asIfApart(k, d.condition))
		if g.doubts = lists.AppendNew(g.doubts, signs(k, d)...); d.access != nil {
			g.doubts = lists.AppendNew(g.doubts, contents(k, d, steers, isRead)...)
		}
	}
	for _, bound := range g.bounds {
		g.doubts = lists.AppendNew(g.doubts, notNegative(k, bound.Term())...)
	}
	rooms := pitches(demands)
	if pinsOf(k)[term.Input(kernel.BlockDimX)] == nil { // a block's shape may be the milder cure
		rooms = slices.DeleteFunc(rooms, speaksOfLaunch)
	}
	g.doubts = lists.AppendNew(g.doubts, g.texts(rooms)...)
	return g
}

func (g *guesses) meet(d demand, part *term.Term) {
	goals := inequalities(part, true)
	switch {
	case part == term.Zero && len(d.facts) > kernel.BlockZ: // the path itself is the fault, so its last test has to fail
		last := len(d.facts) - 1
		g.meet(demand{facts: d.facts[:last]}, negation(d.facts[last]))
	case part.IsConst():
	case part.Is(term.OpAnd):
		g.meet(d, part.Args[0])
		g.meet(d, part.Args[1])
	case len(goals) == 1:
		if g.bound(d, goals[0].Tighten()); d.access == nil && !d.wraps && isEvident(goals[0]) && !slices.ContainsFunc(goals[0].Monomials(), varies) && hasSigned(g.kernel, part) {
			g.conditions = lists.AppendNew(g.conditions, inequality(g.kernel, goals[0].Tighten()))
		}
	case part.Is(term.OpNot) && part.Args[0].Is(term.OpEqual) && part.Args[0].Args[1] == term.Zero && isFixed(part.Args[0].Args[0]):
		g.bound(d, arith.Expand(part.Args[0].Args[0]).Plus(-1))
	case isOfContents(part) && d.access == nil:
		g.conditions = lists.AppendNew(g.conditions, condition(g.kernel, part))
	}
}

func negation(t *term.Term) *term.Term {
	if t.Is(term.OpNot) {
		return t.Args[0]
	}
	return term.Not(t)
}

// hasSigned reports whether a parameter or an element in a term may be negative, which bounds overlook.
func hasSigned(k *kernel.Kernel, t *term.Term) bool {
	return len(notNegative(k, t)) > 0 || slices.ContainsFunc(elementsIn(t), func(element *term.Term) bool { return element.Op.Type.Signed() })
}

// bound adds the mildest clause that implies goal >= 0 on the demand's path.
func (g *guesses) bound(d demand, goal arith.Poly) {
	var best *arith.Poly
	var holds bool
	if restated, facts := withTestedElements(goal.Term(), d.facts); restated != goal.Term() {
		best, holds = g.mildest(arith.Expand(restated), facts)
	}
	if best == nil && !holds {
		best, holds = g.mildest(goal, d.facts)
	}
	switch length := lengthIn(g.kernel, goal); {
	case holds:
	case best != nil && d.wraps:
		g.ranges = strongest(g.ranges, withoutQuotient(*best))
	case best != nil:
		g.bounds = strongest(g.bounds, withoutQuotient(*best))
	case length != nil && !d.wraps:
		if g.unbounded = lists.AppendNew(g.unbounded, length); d.access != nil {
			g.doubts = lists.AppendNew(g.doubts, rowsNotEmpty(g.kernel, d.access.Offset)...)
		}
	}
}

// mildest is nil if the goal holds already, or if no clause was found for it.
func (g *guesses) mildest(goal arith.Poly, facts []*term.Term) (best *arith.Poly, holds bool) {
	e := newEliminator(facts)
	// A path can also have tested a fixed goal.
	if slices.ContainsFunc(e.facts, func(fact arith.Poly) bool { return isEvident(goal.Sub(fact)) }) {
		return nil, true
	}
	length := lengthIn(g.kernel, goal)
	for _, option := range e.lowerBounds(goal, 0) {
		switch option = option.Tighten(); {
		case g.isGiven(option):
			return nil, true
		case length != nil && coefficient(option, length).Sign() <= 0: // no length would satisfy this, or the next
		case length != nil && mentions(only(option, func(m arith.Monomial) bool { return product(m) != length }).Term(), length):
		case g.isUsable(option) && (best == nil || isMilder(option, *best, length)):
			best = &option
		}
	}
	return best, false
}

func mentions(t, part *term.Term) bool {
	return t.Replace(map[*term.Term]*term.Term{part: term.Zero}) != t
}

// lengthIn is the length that raises p, or nil.
func lengthIn(k *kernel.Kernel, p arith.Poly) *term.Term {
	for _, m := range monomials(p) {
		if t := product(m); t.Kind == term.KindInput && raises(m) && inputOf(k, t.Index).Role == kernel.Length {
			return t
		}
	}
	return nil
}

// isGiven reports whether p >= 0 follows from the hardware's limits, the default ones and the inputs' types.
func (g *guesses) isGiven(p arith.Poly) bool {
	if isEvident(p) {
		return true
	}
	least := new(big.Int)
	for _, monomial := range monomials(p) {
		size, factors := big.NewInt(1), monomial.Atoms
		for _, atom := range factors {
			switch isSize := atom.Kind == term.KindInput && atom.Index <= kernel.GridDimZ; {
			case lowers(monomial):
				size.Mul(size, g.greatest(atom))
			case !isSize:
				size.SetInt64(0)
			}
		}
		if lowers(monomial) && len(factors) == 2 && factors[0].Kind == term.KindInput && factors[0].Index <= kernel.GridDimZ &&
			factors[0].Index > kernel.BlockDimZ && factors[1] == term.Input(factors[0].Index-3) && g.boundsThreads(factors[0], factors[1]) {
			size.SetInt64(1 << 31)
		}
		least.Add(least, size.Mul(size, monomial.Coefficient))
	}
	return least.Sign() >= 0
}

// boundsThreads reports whether the default bound on the threads along a dimension is in force.
func (g *guesses) boundsThreads(grid, block *term.Term) bool {
	bound := term.AtMost(term.Mul(grid, block), term.Int(int64(1<<31)))
	return slices.ContainsFunc(g.kernel.Contract.Requires, func(c kernel.Clause) bool { return c.Body == bound })
}

func (g *guesses) greatest(atom *term.Term) *big.Int {
	switch {
	case atom.Is(term.OpInitial):
		return new(big.Int).Sub(atom.Op.Type.Limit(), one)
	case atom.IsConst():
		return new(big.Int).Abs(atom.Value)
	case atom.Is(term.OpMod) && atom.Args[1].IsConst():
		return atom.Args[1].Value
	case atom.Is(term.OpDiv), atom.Is(term.OpQuot):
		return g.greatest(atom.Args[0])
	case atom.Is(term.OpAdd):
		return new(big.Int).Add(g.greatest(atom.Args[0]), g.greatest(atom.Args[1]))
	case atom.Is(term.OpMul):
		return new(big.Int).Mul(g.greatest(atom.Args[0]), g.greatest(atom.Args[1]))
	case atom.Kind != term.KindInput:
		return term.U64.Limit()
	case atom.Index <= kernel.GridDimZ:
		return big.NewInt(kernel.Largest[atom.Index])
	case inputOf(g.kernel, atom.Index).Role == kernel.Length:
		return term.I64.Limit()
	}
	return new(big.Int).Sub(inputOf(g.kernel, atom.Index).Type.Limit(), one)
}

// isUsable rejects a clause that cannot be written, or that leaves a size no room to be above one.
func (g *guesses) isUsable(p arith.Poly) bool {
	if above := only(p, raises); above.IsConstant() {
		for _, m := range lists.Filter(monomials(p), lowers) {
			if above.Constant().CmpAbs(new(big.Int).Lsh(m.Coefficient, 1)) < 0 {
				return false
			}
		}
	}
	return !strings.Contains(inequality(g.kernel, p), unspeakable)
}

// isMilder compares two clauses at a typical launch. A buffer's length is best bounded by the
// parameters, and a fixed array's by the block's size.
func isMilder(p, q arith.Poly, length *term.Term) bool {
	parameter := int64(100)
	if length == nil || length.Index == kernel.DynamicShared {
		parameter = 10_000
	}
	slack := func(p arith.Poly) *big.Int {
		return written(p).Rewrite(func(t *term.Term) *term.Term {
			switch {
			case t.Kind == term.KindInput && t.Index <= kernel.BlockDimZ:
				return term.Int(500)
			case t.Kind == term.KindInput && t.Index <= kernel.GridDimZ:
				return term.Int(1000)
			case t.Kind == term.KindInput, t.Is(term.OpInitial):
				return term.Int(parameter)
			}
			return t
		}).Value
	}
	if p.Len() > q.Len()+1 || q.Len() > p.Len()+1 { // a long one mixes facts that have little to do with each other
		return p.Len() < q.Len()
	}
	a, b := slack(p), slack(q)
	return a != nil && (b == nil || a.Cmp(b) > 0)
}

// strongest adds an inequality to others, and keeps none that another evidently implies.
func strongest(all []arith.Poly, p arith.Poly) []arith.Poly {
	if slices.ContainsFunc(all, func(q arith.Poly) bool { return isEvident(p.Sub(q)) }) {
		return all
	}
	return append(slices.DeleteFunc(all, func(q arith.Poly) bool { return isEvident(q.Sub(p)) }), p)
}

func (g *guesses) texts(all []arith.Poly) []string {
	var exact []arith.Poly
	for _, p := range all {
		exact = strongest(exact, withExactQuotients(g.kernel, p, g.conditions))
	}
	var texts []string
	for _, p := range exact {
		texts = lists.AppendNew(texts, inequality(g.kernel, p))
	}
	return texts
}

// usualLengths lists clauses that might be enough for a length, the mildest first.
func (g *guesses) usualLengths(length *term.Term) []string {
	var sizes, products, unread []string
	r := readsOf(g.kernel)
	for i, input := range g.kernel.Inputs {
		isSize := input.Role == kernel.Length || input.Role == kernel.Scalar && input.Type != term.Bool
		if isSize && term.Input(kernel.FirstInput+i) != length && !slices.Contains(g.unbounded, term.Input(kernel.FirstInput+i)) {
			if !r.leaves[term.Input(kernel.FirstInput+i)] { // such as the length of a raw pointer
				unread = append(unread, input.Name)
				continue
			}
			sizes = append(sizes, input.Name)
			for _, other := range sizes {
				products = append(products, other+" * "+input.Name)
			}
			products = append(products, "grid_dim.x * "+input.Name)
		}
	}
	launch := []string{"block_dim.x", "grid_dim.x", "grid_dim.x * block_dim.x"}
	var numbers, scaled []string
	for _, size := range slices.Sorted(slices.Values(lists.AppendNew(r.sizes, 32, 256, 1024))) {
		numbers = append(numbers, fmt.Sprint(size))
	}
	for factor := 2; factor <= 32; factor *= 2 {
		scaled = append(scaled, fmt.Sprint(factor, " * block_dim.x"), fmt.Sprint(factor, " * grid_dim.x * block_dim.x"))
	}
	var clauses []string
	for _, size := range slices.Concat(sizes, launch, products, numbers, scaled, unread) {
		clauses = append(clauses, inputOf(g.kernel, length.Index).Name+" >= "+size)
	}
	return clauses
}
