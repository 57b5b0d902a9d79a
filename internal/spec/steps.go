package spec

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/prove"
	"github.com/cuq-verifier/cuq/internal/term"
)

type steps = map[kernel.Site][]*term.Term

// steps takes the return's assertion apart: the owner exists; a store reaches the element just
// when the owner is in the right iteration; it stores the right value.
func (s *search) steps(built *kernel.Kernel, o *observer, p *prepared) steps {
	if o.promise != nil {
		return nil
	}
	sources, right := s.sources(o.watched(), p), withValue(o.claim, o.watched().final(), o.the(current))
	all := steps{{}: o.aboutOwner(sources)}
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
			}
		}
	}
	return all
}

// cases sets apart the one thread that answers for the watched element, where it is the same throughout.
func (o *observer) cases() (all []*term.Term) {
	if o.promise == nil {
		return []*term.Term{isAt(o.plan.Owner[:])}
	}
	for _, condition := range o.promise.scope {
		all = append(all, promisedAt(term.Zero, o.index, term.Zero, condition))
	}
	if writer := o.steadyWriter(); writer != nil {
		all = append(all, isAt(writer))
	}
	return all
}

// steadyWriter is nil if the promise's writer depends on the round.
func (o *observer) steadyWriter() (writer []*term.Term) {
	for _, along := range o.promise.Writer {
		if slices.Contains(along.Vars(), roundVar.Index) {
			return nil
		}
		writer = append(writer, promisedAt(term.Zero, o.index, term.Zero, along))
	}
	return writer
}

func (o *observer) isOwner() *term.Term { return isAt(o.plan.Owner[:]) }

func isAt(position []*term.Term) *term.Term {
	var same []*term.Term
	for axis, along := range position {
		same = append(same, term.Equal(term.Var(axis+1), along))
	}
	return term.All(same...)
}

func (o *observer) aboutOwner(sources []source) (steps []*term.Term) {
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
		for _, equation := range from.Equations {
			steps = append(steps, term.Implies(o.isOwner(), equation.Replace(wanted)))
		}
	}
	return steps
}

func (o *observer) aboutStore(sources []source, span kernel.Span, exact *term.Term) (steps []*term.Term) {
	i := slices.IndexFunc(sources, func(from source) bool { return from.Span == span })
	if i < 0 {
		return nil
	}
	from, now := sources[i], []*term.Term{o.isOwner()}
	for _, equation := range from.Equations {
		steps = append(steps, term.Implies(exact, equation))
	}
	for _, header := range from.Loops {
		now = append(now, term.Equal(prove.Trips(header), from.At(prove.Trips(header))))
		steps = append(steps, term.Implies(exact, now[len(now)-1]))
	}
	return append(steps, term.Implies(exact, o.isOwner()), term.Implies(term.All(now...), exact))
}
