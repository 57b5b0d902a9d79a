package emitted

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

// web is the definitions of a register that reach some use in common, with their uses.
type web struct {
	bits       int
	defs, uses []*step
	provenance
	deferral

	// value is the local with its number, or with a pointer's offset. It need not be wrapped: only its low bits count.
	// It is zero until the web is first set, and in a constant.
	value int
	known *term.Term
	// tag is the local that says what it points into, if that can vary.
	tag int
}

func register(index int) ptx.Operand { return ptx.Operand{Kind: ptx.Declared, Index: index} }

// web is nil for an operand that is no register.
func (p *program) web(operand ptx.Operand) *web {
	if operand.Kind != ptx.Declared {
		return nil
	}
	return p.webs[operand.Index]
}

// mapOperands returns a copy of an instruction, with the operands that it reads and then those that it writes changed.
func mapOperands(in ptx.Instruction, change func(operand ptx.Operand, written bool) ptx.Operand) ptx.Instruction {
	if in.Guard != nil {
		in.Guard = new(change(*in.Guard, false))
	}
	if in.Address != nil {
		in.Address = &ptx.Address{Base: change(in.Address.Base, false), Offset: in.Address.Offset}
	}
	in.Sources, in.Results, in.Further = slices.Clone(in.Sources), slices.Clone(in.Results), slices.Clone(in.Further)
	for i, address := range in.Further {
		in.Further[i].Base = change(address.Base, false)
	}
	for i, source := range in.Sources {
		in.Sources[i] = change(source, false)
	}
	for i, result := range in.Results {
		in.Results[i] = change(result, true)
	}
	return in
}

// reads lists the operands that a step reads.
func (s *step) reads() []ptx.Operand {
	all := slices.Clone(s.Sources)
	if s.Guard != nil {
		all = append(all, *s.Guard)
	}
	for _, address := range s.Addresses() {
		all = append(all, address.Base)
	}
	return all
}

// next lists the steps that can follow one.
func (p *program) next(index int) []int {
	switch s := p.steps[index]; {
	case s.Op == ptx.Bra:
		return s.targets
	case s.Op == ptx.Exit || s.Op == ptx.Trap || s.refusal != "":
		return nil
	default:
		return []int{index + 1}
	}
}

func (p *program) findBlocks() {
	p.isFirst = flow.SetOf(0, len(p.steps))
	for i, s := range p.steps {
		if s.Op == ptx.Bra && s.Guard != nil {
			s.targets = append(s.targets, i+1)
		}
		if s.Op == ptx.Bra || len(p.next(i)) == 0 {
			p.isFirst.Add(i + 1)
			p.isFirst.Add(s.targets...)
		}
	}
	p.order = flow.Graph(p.successors).ReversePostorder(0)
}

func (p *program) block(first int) []*step {
	end := first + 1
	for !p.isFirst[end] {
		end++
	}
	return p.steps[first:end]
}

func (p *program) successors(first int) []int { return p.next(first + len(p.block(first)) - 1) }

// reachable lists the steps that can run, each after those that dominate it.
func (p *program) reachable() (all []*step) {
	for _, first := range p.order {
		all = append(all, p.block(first)...)
	}
	return all
}

// liveRegisters gives those that are live at the start of each block, by its position in the order.
func (p *program) liveRegisters(position map[int]int) flow.Liveness {
	edges := map[int][]int{}
	for i, first := range p.order {
		for _, next := range p.successors(first) {
			edges[i] = append(edges[i], position[next])
		}
	}
	return flow.Edges(edges).Live(len(p.order), func(i int, live flow.Set) {
		for _, s := range slices.Backward(p.block(p.order[i])) {
			for _, result := range s.Results {
				if result.Kind == ptx.Declared {
					delete(live, result.Index)
				}
			}
			for _, operand := range s.reads() {
				if operand.Kind == ptx.Declared {
					live[operand.Index] = true
				}
			}
		}
	})
}

// splitWebs gives each web a number of its own. A web with one definition is then dominated by it.
func (p *program) splitWebs() {
	var parent []int
	var webs []*web
	fresh := func(register int) int {
		parent, webs = append(parent, len(parent)), append(webs, &web{bits: p.webs[register].bits})
		return len(parent) - 1
	}
	root := func(node int) int {
		for ; parent[node] != node; node = parent[node] {
			parent[node] = parent[parent[node]]
		}
		return node
	}
	position := flow.Positions(p.order)
	atStart := make([]map[int]int, len(p.order))
	for i, live := range p.liveRegisters(position) {
		atStart[i] = map[int]int{}
		for _, register := range slices.Sorted(maps.Keys(live)) {
			atStart[i][register] = fresh(register)
		}
	}
	for i, first := range p.order {
		latest := maps.Clone(atStart[i])
		p.renumber(p.block(first), func(register int, _ *step, written bool) int {
			if written {
				latest[register] = fresh(register)
			}
			return latest[register]
		})
		for _, next := range p.successors(first) {
			for register, node := range atStart[position[next]] {
				parent[root(latest[register])] = root(node)
			}
		}
	}
	p.webs = webs
	p.renumber(p.reachable(), func(node int, s *step, written bool) int {
		if w := webs[root(node)]; written {
			w.defs = append(w.defs, s)
		} else {
			w.uses = append(w.uses, s)
		}
		return root(node)
	})
}

func (*program) renumber(steps []*step, number func(register int, s *step, written bool) int) {
	for _, s := range steps {
		s.Instruction = mapOperands(s.Instruction, func(operand ptx.Operand, written bool) ptx.Operand {
			if operand.Kind == ptx.Declared {
				operand.Index = number(operand.Index, s, written)
			}
			return operand
		})
	}
}

// isCopy reports whether a step gives its result the low bits of its source, and no others.
func (p *program) isCopy(s *step) bool {
	converts := s.Op == ptx.Cvt && s.Mode == "" && !s.Saturate && !s.Type.IsFloat() && !s.From.IsFloat() && s.Type.Bits <= s.From.Bits
	return (s.Op == ptx.Mov || converts) && len(s.Sources) == 1 && len(s.Results) == 1 && p.web(s.Results[0]) != nil && p.web(s.Results[0]).bits <= s.Type.Bits
}

// fixedOffset is how far an operand lies from the start of a variable, if that is always the same.
func (p *program) fixedOffset(operand ptx.Operand) (offset int, ok bool) {
	for operand.Kind == ptx.Declared && len(p.web(operand).defs) == 1 {
		s := p.web(operand).defs[0]
		switch {
		case s.Op == ptx.Add && isPlain(s) && s.Sources[1].Kind == ptx.Immediate && s.Sources[1].Value.BitLen() < 32:
			offset += int(s.Sources[1].Value.Int64())
		case s.Op != ptx.Cvta && !p.isCopy(s):
			return 0, false
		}
		operand = s.Sources[0]
	}
	return offset + operand.Index, operand.Kind == ptx.Symbol
}

// isPlain reports whether a step is on integers, and neither saturates nor carries.
func isPlain(s *step) bool { return !s.Type.IsFloat() && !s.Saturate && !s.CarryIn && !s.CarryOut }
