package prove

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

const (
	// largestShown is the most nodes of a term that a report shows, and mostGivens the most hypotheses.
	largestShown, mostGivens = 60, 3
	// firstAlias is beyond any symbol of a script.
	firstAlias = 1 << 28
)

var (
	positionNames = []string{"thread_idx.x", "thread_idx.y", "thread_idx.z", "block_idx.x", "block_idx.y", "block_idx.z"}
	shapeNames    = []string{"block_dim.x", "block_dim.y", "block_dim.z", "grid_dim.x", "grid_dim.y", "grid_dim.z", "dynamic_shared"}
)

func isSourceName(name string) bool { return name != "" && name[0] != '_' }

// alias notes that a source variable has this value, for a person who reads an open goal.
func (e *explorer) alias(slot outline.Slot, value *term.Term) {
	if e.probing || slot.Kind != outline.LocalSlot || value == nil || value.Kind != term.KindApply {
		return
	}
	if name := e.Kernel.Locals[slot.Local-kernel.FirstLocal].Name; isSourceName(name) && !strings.HasSuffix(name, ".offset") {
		e.aliases[value] = name
	}
}

// phrasing writes the terms of one goal in the source's names. Two values of one variable differ by a prime.
type phrasing struct {
	*explorer
	// folded has a symbol for each value that has an alias, and given the name of each symbol so far.
	folded map[*term.Term]*term.Term
	given  map[*term.Term]string
	taken  map[string]bool
}

func (e *explorer) newPhrasing() *phrasing {
	return &phrasing{e, map[*term.Term]*term.Term{}, map[*term.Term]string{}, map[string]bool{}}
}

// goalText shows the part of a thread's goal that fails, and the branches that bear on it. It is empty if that is too long.
func (a *attempt) goalText(goal outline.Goal) string {
	var branches []*term.Term
	for _, h := range goal.Hypotheses() {
		if h.Origin == outline.Condition || h.Origin == outline.Asserted {
			branches = append(branches, h.Term)
		}
	}
	claim := goal.Claim
	if last := len(branches) - 1; claim.IsConst() && last >= 0 {
		claim, branches = term.Not(branches[last]), branches[:last]
	}
	parts := conjuncts(claim)
	claim = parts[max(slices.IndexFunc(parts, func(part *term.Term) bool {
		return part == parts[len(parts)-1] || a.solver.prove(outline.Goal{Claim: part, Hypotheses: goal.Hypotheses}, arith.Normal) == nil
	}), 0)]
	p := a.newPhrasing()
	if claim.IsConst() || exceeds(p.fold(claim), largestShown) {
		return ""
	}
	text, givens := p.text(claim), []string{}
	for _, branch := range slices.Backward(conjuncts(term.All(branches...))) {
		if len(givens) < mostGivens && !exceeds(p.fold(branch), largestShown/2) && mentions(branch, func(s int) bool { return slices.Contains(claim.Vars(), s) }) {
			givens = lists.AppendNew(givens, p.text(branch))
		}
	}
	if slices.Reverse(givens); len(givens) > 0 {
		text += ", given " + strings.Join(givens, " and ")
	}
	return text
}

// raceText shows the two accesses of a goal about two threads.
func (a *attempt) raceText(goal *outline.Goal) string {
	var places []string
	for _, summary := range goal.About[:min(2, len(goal.About))] {
		if p := a.newPhrasing(); summary.Touch != nil && !exceeds(p.fold(summary.Touch.Offset), largestShown) {
			places = append(places, p.element(summary.Touch.Allocation, summary.Touch.Offset))
		}
	}
	if len(places) < 2 {
		return ""
	}
	return fmt.Sprintf("%s of one thread does not overlap %s of another, unless they synchronise in between", places[0], places[1])
}

// fold puts a symbol in place of each value that has an alias.
func (p *phrasing) fold(t *term.Term) *term.Term {
	t.Walk(func(sub *term.Term) {
		if p.aliases[sub] != "" && p.folded[sub] == nil {
			p.folded[sub] = term.Var(firstAlias + len(p.folded))
		}
	})
	return t.Replace(p.folded)
}

func (p *phrasing) text(t *term.Term) string { return p.fold(t).Show(p.show) }

func (p *phrasing) show(t *term.Term) string {
	switch {
	case t.Kind == term.KindVar:
		return p.symbol(t)
	case t.Kind == term.KindInput && t.Index < kernel.FirstInput:
		return shapeNames[t.Index-1]
	case t.Kind == term.KindInput:
		return p.Kernel.Inputs[t.Index-kernel.FirstInput].Name
	case t.Is(term.OpInitial) && t.Op.Allocation < 0:
		return "(what the warp computes)"
	case t.Is(term.OpInitial):
		return p.element(t.Op.Allocation, t.Args[0])
	case t.Is(term.OpLess):
		return p.atLeastZero(arith.Expand(term.Sub(t.Args[1], t.Args[0])).Plus(-1))
	case t.Is(term.OpAtMost):
		return p.atLeastZero(arith.Expand(term.Sub(t.Args[1], t.Args[0])))
	case t.Is(term.OpNot) && t.Args[0].Is(term.OpEqual):
		return p.operand(t.Args[0].Args[0]) + " != " + p.operand(t.Args[0].Args[1])
	case t.Is(term.OpAdd) && wrapBits(t.Args[0]) != 0 && t.Args[0].Args[0].Is(term.OpSub) && t.Args[0].Args[0].Args[1] == t.Args[1]:
		return fmt.Sprintf("(%s as i%d)", p.operand(t.Args[0].Args[0].Args[0]), wrapBits(t.Args[0]))
	case wrapBits(t) >= 16:
		return fmt.Sprintf("(%s as u%d)", p.operand(t.Args[0]), wrapBits(t))
	case t.Is(term.OpIf):
		return fmt.Sprintf("(if %s { %s } else { %s })", t.Args[0].Show(p.show), t.Args[1].Show(p.show), t.Args[2].Show(p.show))
	default:
		return ""
	}
}

func (p *phrasing) operand(t *term.Term) string {
	if t.Kind == term.KindApply && p.show(t) == "" {
		return "(" + t.Show(p.show) + ")"
	}
	return t.Show(p.show)
}

func (p *phrasing) symbol(t *term.Term) string {
	if t.Index <= kernel.BlockZ {
		return positionNames[t.Index-1]
	}
	if p.given[t] != "" {
		return p.given[t]
	}
	name := p.names[t.Index]
	for value, symbol := range p.folded {
		if symbol == t {
			name = p.aliases[value]
		}
	}
	if loaded := p.meanings[t.Index]; loaded != nil && !isSourceName(name) {
		name = p.text(loaded)
	} else if !isSourceName(name) {
		name = "value"
	}
	for p.taken[name] {
		name += "'"
	}
	p.given[t], p.taken[name] = name, true
	return name
}

// element names what lies at an offset: "tile[t + 1]", or "x at byte 2 * i".
func (p *phrasing) element(allocation int, offset *term.Term) string {
	in, bytes := p.Kernel.Allocations[allocation-1], arith.Expand(p.fold(offset))
	stride, parts := big.NewInt(int64(max(in.Stride, 1))), monomials(bytes)
	if !every(parts, func(m arith.Monomial) bool { return new(big.Int).Rem(m.Coefficient, stride).Sign() == 0 }) {
		return in.Name + " at byte " + p.sum(parts)
	}
	for i, m := range parts {
		parts[i].Coefficient = new(big.Int).Quo(m.Coefficient, stride)
	}
	return in.Name + "[" + p.sum(parts) + "]"
}

// monomials has the constant last.
func monomials(poly arith.Poly) []arith.Monomial {
	if poly.Constant().Sign() == 0 {
		return poly.Monomials()
	}
	return append(poly.Monomials(), arith.Monomial{Coefficient: poly.Constant()})
}

func (p *phrasing) atLeastZero(poly arith.Poly) string {
	poly = poly.Tighten()
	sign := " <= "
	// An odd constant, such as 255, is one below the source's bound.
	if c := poly.Constant(); c.Sign() < 0 && c.BitLen() == 1 || c.Sign() > 0 && c.Bit(0) == 1 {
		poly, sign = poly.Plus(1), " < "
	}
	var below, above []arith.Monomial
	for _, m := range monomials(poly) {
		if m.Coefficient.Sign() > 0 {
			above = append(above, m)
		} else {
			below = append(below, arith.Monomial{Coefficient: new(big.Int).Neg(m.Coefficient), Atoms: m.Atoms})
		}
	}
	return p.sum(below) + sign + p.sum(above)
}

func (p *phrasing) sum(parts []arith.Monomial) string {
	var text strings.Builder
	for i, m := range parts {
		var factors []string
		if size := new(big.Int).Abs(m.Coefficient).String(); size != "1" || len(m.Atoms) == 0 {
			factors = append(factors, size)
		}
		for _, atom := range m.Atoms {
			factors = append(factors, p.operand(atom))
		}
		switch {
		case m.Coefficient.Sign() < 0:
			text.WriteString(" - ")
		case i > 0:
			text.WriteString(" + ")
		}
		text.WriteString(strings.Join(factors, " * "))
	}
	return cmp.Or(strings.TrimSpace(text.String()), "0")
}

// limitAt says which documented limit, if any, has made the search describe the code at some places less well.
func (a *attempt) limitAt(spans []kernel.Span) string {
	for block, code := range a.Kernel.Blocks {
		if !slices.Contains(spans, code.Span) && !slices.ContainsFunc(code.Statements, func(s kernel.Statement) bool { return slices.Contains(spans, s.Span) }) {
			continue
		}
		for _, l := range flow.Loops(a.Kernel) {
			if limit := a.tooLong[l.Header]; l.Contains[block] && limit >= maxUnrolledAlone {
				return fmt.Sprintf("the loop around it may pass the limit of %d iterations that cuq unrolls (docs/limits.md), and then needs an `invariant`", limit)
			}
		}
	}
	return ""
}
