package network

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// visitor is a thread at a site where part of the fold leaves it.
type visitor struct {
	*strand
	inputs []token
}

// Place is a thread's rank in its team, in the shortest form that a kernel allows.
func Place(k *kernel.Kernel, byWarp bool) *term.Term {
	place := Rank
	if isFlat(k) {
		place = term.Var(kernel.ThreadX)
	}
	if byWarp {
		return term.Mod(place, term.Int(kernel.WarpSize))
	}
	return place
}

// showResults finds one statement about each result that all its visitors bear out, and reports whether there is any.
func (s *scout) showResults() (found bool) {
	lane := Place(s.kernel, true)
	guards := []*term.Term{term.One, term.Equal(lane, term.Zero), term.Equal(Place(s.kernel, false), term.Zero), term.Equal(lane, term.Int(kernel.WarpSize-1))}
	for site, locals := range s.results {
		for _, x := range locals {
			for _, guard := range guards {
				if show, ok := s.showOf(Show{guard, term.Var(x), s.kernel.Type(x), Span{term.Zero, term.Zero}}, s.visitors[site]); ok {
					s.change(site, func(note *Note) { note.Shows = append(note.Shows, show) })
					found = true
					break
				}
			}
		}
	}
	return found
}

// showOf completes a show with its span.
func (s *scout) showOf(show Show, visitors []visitor) (_ Show, ok bool) {
	visitors = slices.DeleteFunc(slices.Clone(visitors), func(v visitor) bool { return v.value(show.If).equals(numbered(number{})) })
	holds := func() bool {
		return len(visitors) > 0 && !slices.ContainsFunc(visitors, func(v visitor) bool {
			s.machine.inputs = v.inputs
			return !s.machine.isShown(v.strand, show)
		})
	}
	if s.Before == nil {
		return show, holds()
	}
	spanning := slices.DeleteFunc(slices.Clone(visitors), func(v visitor) bool { return len(v.value(show.Value).form) != 2 })
	end := func(side int) []*term.Term {
		return s.marks(spanning, func(v visitor) int64 { return v.value(show.Value).form[side].mark })
	}
	ends := end(1)
	for _, show.Span.From = range end(0) {
		for _, show.Span.To = range ends {
			if holds() {
				return show, true
			}
		}
	}
	return show, false
}

func (v visitor) value(t *term.Term) token { return v.tokenOf(v.inputs, v.locals, t) }

// marks lists the terms that may be each visitor's mark: a constant, or a line in the block's size, the thread's
// position or one local, through the first visitor and the first that differs from it.
func (s *scout) marks(visitors []visitor, markOf func(visitor) int64) (all []*term.Term) {
	if len(visitors) == 0 {
		return nil
	}
	first, threads := visitors[0], term.Input(kernel.BlockDimX)
	other := slices.IndexFunc(visitors, func(v visitor) bool { return markOf(v) != markOf(first) })
	if pinned(s.kernel, kernel.BlockDimX) == threads && markOf(first) > 0 {
		all = append(all, threads)
	}
	if other < 0 {
		return append(all, term.Int(markOf(first)))
	}
	place := Place(s.kernel, s.ByWarp)
	variables := []*term.Term{place, threads, term.Div(place, term.Int(kernel.WarpSize))}
	for x := kernel.FirstLocal; x < len(first.locals); x++ {
		variables = append(variables, term.Var(x))
	}
	for _, variable := range variables {
		a, b, rise := first.value(variable), visitors[other].value(variable), markOf(visitors[other])-markOf(first)
		run := b.n.small - a.n.small
		if a.kind != exactly || b.kind != exactly || run == 0 || rise%run != 0 {
			continue
		}
		line := variable
		if rise != run {
			line = term.Mul(term.Int(rise/run), variable)
		}
		if shift := markOf(first) - rise/run*a.n.small; shift != 0 {
			line = term.Add(line, term.Int(shift))
		}
		all = append(all, line)
	}
	return all
}
