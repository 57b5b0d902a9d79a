package prove

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// plainOffset shortens the offset of a read, so that two reads of one element look alike. An element that has come
// through a tile has its index in digits, and each multiplied out.
func (e *explorer) plainOffset(p *path, offset *term.Term, fixed map[*term.Term]*term.Term) *term.Term {
	offset = normal(normal(offset).Rewrite(func(t *term.Term) *term.Term {
		if a, base := t.Args[0], t.Args[1]; (t.Is(term.OpDiv) || t.Is(term.OpMod)) && base.IsConst() && a.Kind == term.KindVar &&
			e.plainly(p, term.Within(term.Zero, a, base)).IsTrue() {
			return map[bool]*term.Term{true: a, false: term.Zero}[t.Is(term.OpMod)]
		}
		return t
	}))
	try := func(atom, value *term.Term) {
		shorter := arith.Normalize(offset.Replace(map[*term.Term]*term.Term{atom: value}))
		if len(shorter.Monomials()) < len(arith.Normalize(offset).Monomials()) {
			offset = shorter.Term()
		}
	}
	for _, number := range slices.SortedFunc(maps.Keys(fixed), func(a, b *term.Term) int { return cmp.Compare(a.Hash, b.Hash) }) {
		digits := arith.Normalize(number).Monomials()
		for _, m := range digits {
			if len(digits) > 1 && m.Term() == m.Atoms[0] {
				try(m.Atoms[0], term.Sub(fixed[number], term.Sub(number, m.Atoms[0])))
			}
		}
	}
	for _, atom := range arith.Atoms(offset) {
		if a, base := atom.Args[0], atom.Args[1]; atom.Is(term.OpMod) && base.IsConst() && len(a.Vars()) == 0 {
			try(atom, term.Sub(a, term.Mul(base, term.Div(a, base))))
		}
	}
	return offset
}

// equateOffsets shows that each read of a fact is at the offset that its plain form has, where that takes a division.
func (e *explorer) equateOffsets(p *path, fact, plain *term.Term) {
	kept := e.solver.contract.readsIn(plain)
	for _, read := range e.solver.contract.readsIn(fact) {
		if !has(normal(read.Args[0]), func(t *term.Term) bool { return t.Is(term.OpDiv) }) {
			continue
		}
		if short := e.resolved(p, read); slices.Contains(kept, short) && normal(read.Args[0]) != short.Args[0] &&
			e.have(p, term.Equal(read.Args[0], short.Args[0]), arith.Full) {
			e.have(p, term.Equal(read, short), arith.Full)
		}
	}
}

// padded describes a local that one path has read under several conditions, and the other has set to a constant.
// The ways in which those conditions fail have merged before, so [joinPoint.conditional] does not see them.
func (c *joinPoint) padded(slot outline.Slot) *term.Term {
	for i, p := range c.paths {
		value, padding := p.Store[slot], c.paths[len(c.paths)-1-i].Store[slot]
		if len(c.paths) != 2 || slot.Kind != outline.LocalSlot || isIndex(value) || !padding.IsConst() {
			continue
		}
		guards := c.since(p, func(f outline.Fact) bool { return f.Origin == outline.Condition })
		if chosen := term.If(term.All(guards...), value, padding); len(guards) > 0 && c.base.InScope(chosen) {
			return chosen
		}
	}
	return nil
}
