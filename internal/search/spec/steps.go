package spec

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

type steps = map[kernel.Site][]*term.Term

// guidance also sets apart the iteration in which the owner stores the element, ahead of its loads.
func (s *search) guidance(built *kernel.Kernel, o *ghostProgram, p *prepared) prove.Guidance {
	if o.isAboutUpdates() {
		return s.updateGuidance(built, o, p)
	}
	g := prove.Guidance{Cases: o.cases(), Steps: s.steps(built, o, p)}
	if o.invariant == nil {
		sources := s.sources(o.watched(), p)
		s.splitAt(&g, o, sources)
		s.tileSteps(&g, o, p)
		if len(sources) > 0 && sources[0].width > 1 && len(p.chosen) > 0 {
			// Each element of a vector has a store of its own.
			g.Sure, g.Insists = true, true
			for place := range sources[0].width - 1 {
				g.Cases = append(g.Cases, term.Less(term.Int(place), term.Mod(p.chosen[len(p.chosen)-1], term.Int(sources[0].width))))
			}
		}
	} else {
		s.stagingSteps(&g, o)
	}
	return g
}

func (s *search) splitAt(g *prove.Guidance, o *ghostProgram, sources []source) {
	g.Splits = map[kernel.Site]*term.Term{}
	for _, from := range sources {
		if len(from.Loops) == 0 {
			continue
		}
		site := s.startOfBody(from)
		if g.Splits[site] != nil {
			continue
		}
		g.Splits[site] = o.isNow(from)
		for _, equation := range slices.Backward(from.Equations) {
			g.Steps[site] = slices.Insert(g.Steps[site], 0, term.Implies(o.isNow(from), equation))
		}
	}
}

// startOfBody is where the innermost loop around a store comes to its first access.
func (s *search) startOfBody(from source) kernel.Site {
	l := s.loops[slices.IndexFunc(s.loops, func(l *flow.Loop) bool { return l.Header == from.Loops[len(from.Loops)-1] })]
	first := slices.IndexFunc(l.Blocks, func(block int) bool { return accesses(s.kernel.Blocks[block]) || s.entersInner(l, block) })
	return kernel.Site{Block: l.Blocks[max(first, 0)]}
}

// entersInner reports whether a block leads into a loop inside l.
func (s *search) entersInner(l *flow.Loop, block int) bool {
	return slices.ContainsFunc(s.loops, func(inner *flow.Loop) bool {
		return inner.Header != l.Header && l.Contains[inner.Header] && slices.Contains(s.kernel.Blocks[block].Terminator.Successors(), inner.Header)
	})
}

func accesses(block kernel.Block) bool {
	return slices.ContainsFunc(block.Statements, func(s kernel.Statement) bool {
		_, ok := kernel.AddressOf(s.Instruction)
		return ok
	})
}

// isNow holds of the owner, in the iteration in which a store reaches the element.
func (o *ghostProgram) isNow(from source) *term.Term {
	now := []*term.Term{o.isOwner()}
	for _, header := range from.Loops {
		now = append(now, term.Equal(prove.Trips(header), from.At(prove.Trips(header))))
	}
	return term.All(now...)
}

// steps takes the return's assertion apart: the owner exists; a store reaches the element just
// when the owner is in the right iteration; it stores the right value.
func (s *search) steps(built *kernel.Kernel, o *ghostProgram, p *prepared) steps {
	if o.invariant != nil {
		return nil
	}
	sources, right := s.sources(o.watched(), p), withValue(o.claim, o.watched().final(), o.the(current))
	all := steps{{}: slices.Concat(o.aboutVectors(sources, p), o.aboutOwner(sources), o.aboutDigits(sources, p))}
	for b, block := range built.Blocks {
		for i, statement := range block.Statements {
			site := kernel.Site{Block: b, Index: i}
			switch in := statement.Instruction.(type) {
			case kernel.Assign:
				switch exact, value := in.Value.Args[0], in.Value.Args[1]; {
				case in.Target == o.local(when) && in.Value.Is(term.OpIf):
					all[site] = o.aboutStore(sources, statement.Span, exact)
				case in.Target == o.local(current) && in.Value.Is(term.OpIf):
					all[site] = []*term.Term{term.Implies(exact, right.Replace(bindings{o.the(current): value}))}
				}
			case kernel.Require:
				if _, returns := block.Terminator.(kernel.Return); returns && i == len(block.Statements)-1 {
					all[site] = append(all[site], term.Implies(o.wrote(), right))
				}
			case kernel.Choose, kernel.Pick, kernel.Put, kernel.Load, kernel.Store, kernel.Update, kernel.Fence, kernel.Meet:
			}
		}
	}
	return all
}

// cases sets apart the one thread that answers for the watched element, where it is the same throughout.
func (o *ghostProgram) cases() (all []*term.Term) {
	if o.invariant == nil {
		return []*term.Term{isAt(o.plan.Owner[:])}
	}
	if writer := o.steadyWriter(); writer != nil {
		all = append(all, isAt(writer))
	}
	return all
}

// steadyWriter is nil if the barrier invariant's writer depends on the round.
func (o *ghostProgram) steadyWriter() (writer []*term.Term) {
	for _, along := range o.invariant.Writer {
		if slices.Contains(along.Vars(), roundVar.Index) {
			return nil
		}
		writer = append(writer, invariantAt(term.Zero, o.index, term.Zero, along))
	}
	return writer
}

func (o *ghostProgram) isOwner() *term.Term { return isAt(o.plan.Owner[:]) }

func (o *ghostProgram) aboutOwner(sources []source) (steps []*term.Term) {
	for axis, along := range o.plan.Owner {
		if !along.IsConst() {
			steps = append(steps, term.Within(term.Zero, along, term.Input(axis+1)))
		}
	}
	for _, from := range sources[:min(len(sources), 1)] {
		wanted := bindings{}
		for _, header := range from.Loops {
			wanted[prove.Trips(header)] = from.At(prove.Trips(header))
			steps = append(steps, term.AtMost(term.Zero, from.At(prove.Trips(header))))
		}
		for _, equation := range slices.Backward(from.Equations) {
			steps = append(steps, term.Implies(o.isOwner(), equation.Replace(wanted)))
		}
	}
	return steps
}

// aboutDigits says which binders a store gets back, where it divides its index by the length of a row.
func (o *ghostProgram) aboutDigits(sources []source, p *prepared) (steps []*term.Term) {
	if len(p.chosen) != 2 {
		return nil
	}
	for _, from := range sources {
		index, digits := elements(o.watched().Offset, o.watched().Type.Size()), p.chosen
		if width := term.Int(from.width); from.width > 1 {
			index, digits = inVectors(o.watched(), from.width), []*term.Term{digits[0], term.Div(digits[1], width)}
		}
		from.Value.Walk(func(t *term.Term) {
			if length := t.Args[1]; (t.Is(term.OpDiv) || t.Is(term.OpMod)) && !length.IsConst() && len(length.Vars()) == 0 && isKnown(t) {
				for _, digit := range digits {
					steps = lists.AppendNew(steps, term.Implies(o.isOwner(), term.Equal(term.Apply(t.Op, index, length), digit)))
				}
			}
		})
	}
	return steps
}

// aboutVectors places the element in its vector.
func (o *ghostProgram) aboutVectors(sources []source, p *prepared) []*term.Term {
	if len(sources) == 0 || sources[0].width <= 1 || len(p.chosen) == 0 {
		return nil
	}
	width, last := term.Int(sources[0].width), p.chosen[len(p.chosen)-1]
	place := term.Add(term.Mul(width, inVectors(o.watched(), sources[0].width)), term.Mod(last, width))
	return []*term.Term{term.Implies(term.One, term.Equal(elements(o.watched().Offset, o.watched().Type.Size()), place))}
}

// stagingSteps sets apart the iteration in which a loop stores the watched element of a shared buffer.
func (s *search) stagingSteps(g *prove.Guidance, o *ghostProgram) {
	here := func(t *term.Term) *term.Term { return invariantAt(term.Zero, o.index, term.Zero, asInvariant(t)) }
	g.Splits, g.Steps = map[kernel.Site]*term.Term{}, steps{}
	for _, from := range o.invariant.sources {
		if len(from.Loops) == 0 || !from.Round.IsConst() {
			continue
		}
		site, exact := s.startOfBody(from), term.Equal(from.Offset, o.watched().Offset)
		if g.Splits[site] != nil {
			continue
		}
		g.Splits[site] = exact
		unknowns := []*term.Term{term.Var(kernel.ThreadX), term.Var(kernel.ThreadY), term.Var(kernel.ThreadZ)}
		for _, header := range from.Loops {
			unknowns = append(unknowns, prove.Trips(header))
		}
		var now []*term.Term
		for _, unknown := range unknowns {
			now = append(now, term.Equal(unknown, here(from.At(unknown))))
			g.Steps[site] = append(g.Steps[site], term.Implies(exact, now[len(now)-1]))
		}
		g.Steps[site] = append(g.Steps[site], term.Implies(term.All(now...), exact))
		if extent := s.kernel.Allocations[o.invariant.Buffer-1].Extent; extent.IsConst() {
			g.Cases = lists.AppendNew([]*term.Term{term.Within(term.Zero, o.index, elements(extent, o.invariant.Type.Size()))}, g.Cases...)
		}
	}
}

func (o *ghostProgram) aboutStore(sources []source, span kernel.Span, exact *term.Term) (steps []*term.Term) {
	i := slices.IndexFunc(sources, func(from source) bool { return from.Span.InAnyCall() == span.InAnyCall() })
	if i < 0 {
		return nil
	}
	from := sources[i]
	for _, equation := range from.Equations {
		steps = append(steps, term.Implies(exact, equation))
	}
	for _, header := range from.Loops {
		if wanted := from.At(prove.Trips(header)); wanted.Is(term.OpMod) && !wanted.Args[1].IsConst() {
			steps = append(steps, term.Less(prove.Trips(header), wanted.Args[1]))
		}
		steps = append(steps, term.Implies(exact, term.Equal(prove.Trips(header), from.At(prove.Trips(header)))))
	}
	return append(steps, term.Implies(exact, o.isOwner()), term.Implies(o.isNow(from), exact))
}
