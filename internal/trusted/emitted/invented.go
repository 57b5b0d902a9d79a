package emitted

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

// A compiler may load a value before it knows that it is needed, as when `if (c) v = s[0]` becomes a load and a
// `selp`. Such a read races, or finds no value, only where the value is used. So a weak load, and what is computed
// from it, move to their uses if none of those is sure to run. That changes nothing else as long as the thread neither
// synchronises nor writes to the same object in between. The bounds are checked where the load stood.

// maxDeferred bounds the steps that one use makes up for.
const maxDeferred = 24

type deferral struct {
	// loads are the steps that move if this web does, and cost counts them with those that compute.
	loads []*step
	cost  int
	moves bool
	// deferred computes the web, and forcedIn is the block in which it last did.
	deferred *step
	forcedIn int
}

// isOnRegisters reports whether a step is known to touch nothing else.
func isOnRegisters(s *step) bool {
	return s.Op == ptx.Opaque || s.Op == ptx.Approximate || s.Op == ptx.Cvta || ptx.OnlyComputes(string(s.Op))
}

func computes(s *step) bool {
	return s.refusal == "" && isOnRegisters(s) && !s.CarryIn && !s.CarryOut &&
		!slices.ContainsFunc(s.Sources, func(operand ptx.Operand) bool { return operand.Kind == ptx.Special })
}

// canFault reports whether a step is a weak load that can race, or find no value.
func (p *program) canFault(s *step) bool {
	if s.Op != ptx.Ld || s.Semantics != ptx.Weak {
		return false
	}
	origins := p.provenanceOf(s.Address.Base).origins
	return slices.ContainsFunc(origins, func(o origin) bool { return o.Space == ptx.SharedSpace || o.Space == ptx.GlobalSpace && o.written })
}

func (p *program) deferLoads() {
	steps, blockOf, position := p.reachable(), map[*step]int{}, map[*step]int{}
	for _, first := range p.order {
		for i, s := range p.block(first) {
			blockOf[s], position[s] = first, first+i
		}
	}
	for _, s := range steps {
		p.noteLoads(s)
	}
	stale := map[*step]flow.Set{}
	for _, s := range slices.Backward(steps) {
		for _, result := range s.Results {
			w := p.web(result)
			if w == nil || len(w.loads) == 0 || slices.ContainsFunc(w.uses, func(use *step) bool { return blockOf[use] == blockOf[s] && p.needs(use, result) }) {
				continue
			}
			w.moves = !slices.ContainsFunc(w.loads, func(load *step) bool {
				if stale[load] == nil {
					stale[load] = p.afterChange(position[load])
				}
				return slices.ContainsFunc(w.uses, func(use *step) bool { return stale[load][position[use]] })
			})
		}
	}
}

func (p *program) noteLoads(s *step) {
	made := deferral{cost: 1}
	if p.canFault(s) {
		made.loads = []*step{s}
	} else if !computes(s) || len(s.Results) > 1 {
		return
	}
	for _, operand := range s.reads() {
		if w := p.web(operand); w != nil {
			made.loads, made.cost = lists.AppendNew(made.loads, w.loads...), made.cost+w.cost
		}
	}
	for _, result := range s.Results {
		if w := p.web(result); w != nil && len(w.defs) == 1 && len(made.loads) > 0 && made.cost <= maxDeferred {
			w.deferral = made
		}
	}
}

// needs reports whether a step reads a register where it stands, whatever else holds.
func (p *program) needs(s *step, operand ptx.Operand) bool {
	if s.Op == ptx.Selp && p.web(s.Sources[2]) != p.web(operand) {
		return false
	}
	return !computes(s) || slices.ContainsFunc(s.Results, func(result ptx.Operand) bool { return p.web(result) == nil || !p.web(result).moves })
}

// afterChange holds the steps at which a load may no longer give what it gave.
func (p *program) afterChange(load int) flow.Set {
	onward := flow.Graph(p.next).Without(func(index int) bool { return index == load })
	origins, changes := p.provenanceOf(p.steps[load].Address.Base).origins, []int(nil)
	for _, index := range onward.Reach(onward(load)...) {
		s := p.steps[index]
		overlaps := s.Address != nil && slices.ContainsFunc(p.provenanceOf(s.Address.Base).origins, func(theirs origin) bool {
			return slices.ContainsFunc(origins, func(ours origin) bool { return ours.object == theirs.object })
		})
		isWeak := s.Semantics == ptx.Weak && (s.Op == ptx.Ld || !overlaps)
		if !isWeak && s.Op != ptx.Bra && !isOnRegisters(s) {
			changes = append(changes, onward(index)...)
		}
	}
	return flow.SetOf(onward.Reach(changes...)...)
}

func (p *program) isDeferred(operand ptx.Operand) bool {
	return p.web(operand) != nil && p.web(operand).deferred != nil
}

// postpone sets aside the results of a step that move, and returns what is left of it.
func (t *thread) postpone(s *step) *step {
	moves := func(result ptx.Operand) bool { return t.web(result) != nil && t.web(result).moves }
	if !slices.ContainsFunc(s.Results, moves) || s.Op != ptx.Ld && !slices.ContainsFunc(s.Sources, t.isDeferred) {
		return s
	}
	left, held := *s, *s
	held.Instruction = mapOperands(s.Instruction, func(operand ptx.Operand, written bool) ptx.Operand {
		if w := t.web(operand); w != nil && len(w.defs) > 1 && !written { // it may change before the use
			t.webs = append(t.webs, &web{bits: w.bits, defs: []*step{s}, provenance: w.provenance})
			copied := register(len(t.webs) - 1)
			t.run(&step{Instruction: copyOf(copied, register(operand.Index), w.bits), span: s.span})
			operand.Index = copied.Index
		}
		return operand
	})
	if s.Op != ptx.Ld {
		t.web(s.Results[0]).deferred = &held
		return &step{Instruction: ptx.Instruction{Op: ptx.Nanosleep}, span: s.span}
	}
	left.Results = slices.Clone(s.Results)
	for i, result := range s.Results {
		if lane := held; moves(result) {
			lane.Results, lane.Address = s.Results[i:i+1], &ptx.Address{Base: held.Address.Base, Offset: s.Address.Offset + int64(i*s.Type.Bits/8)}
			t.web(result).deferred, left.Results[i] = &lane, ptx.Operand{Kind: ptx.Sink}
		}
	}
	return &left
}

func copyOf(to, from ptx.Operand, bits int) ptx.Instruction {
	return ptx.Instruction{Op: ptx.Mov, Type: ptx.Type{Class: 'b', Bits: bits}, Results: []ptx.Operand{to}, Sources: []ptx.Operand{from}}
}

func (t *thread) force(w *web) {
	if w.deferred != nil && w.forcedIn != t.Block {
		t.run(w.deferred)
		w.forcedIn = t.Block
	}
}

// choose translates a `selp` as a branch, so that only the chosen source is read.
func (t *thread) choose(s *step) {
	condition, arms, after := t.Number(s.Sources[2], term.Bool), [2]int{t.NewBlock(), t.NewBlock()}, t.NewBlock()
	t.End(kernel.Branch{Condition: condition, Yes: arms[0], No: arms[1]})
	if w := t.web(s.Results[0]); w != nil && len(w.defs) == 1 {
		w.defs = append(w.defs, s)
		defer func() { w.defs = w.defs[:1] }()
	}
	for i, arm := range arms {
		t.Block = arm
		t.run(&step{Instruction: copyOf(s.Results[0], s.Sources[i], s.Type.Bits), span: s.span})
		t.End(kernel.Goto{Target: after})
	}
	t.Block = after
}
