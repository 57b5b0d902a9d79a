package ir

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// use is a set of ways in which a value is read. Reading it as a float cannot tell two NaNs apart.
type use uint8

const (
	asF32 use = 1 << iota
	asF64
	asBits
)

func asFloat(f term.Format) use { return asF32 << f }

// Demand says which values can decide a branch, a check, an address or a postcondition, whatever the
// order of the statements. No verdict depends on any other value.
type Demand struct {
	kernel      *kernel.Kernel
	terms       map[*term.Term]use
	allocations map[int]use
	changed     bool
}

func newDemand(k *kernel.Kernel) *Demand {
	return &Demand{kernel: k, terms: map[*term.Term]use{}, allocations: map[int]use{}}
}

// DemandIn takes a kernel whose blocks all have their ends.
func DemandIn(k *kernel.Kernel) *Demand {
	d, order := newDemand(k), flow.Order(k)
	d.addResults()
	for d.changed = true; d.changed; {
		d.changed = false
		for _, index := range slices.Backward(order) {
			d.add(asBits, k.Blocks[index].Condition())
			for _, statement := range slices.Backward(k.Blocks[index].Statements) {
				d.step(statement.Instruction)
			}
		}
	}
	return d
}

// addResults marks the allocations that a postcondition reads. A contract never takes a float's bits.
func (d *Demand) addResults() {
	claims := newDemand(d.kernel) // its variables are binders, not locals
	for _, p := range d.kernel.Contract.Ensures {
		for _, binder := range p.Binders {
			claims.add(asBits, binder.Low, binder.Limit)
		}
		p.Claim.Rewrite(func(t *term.Term) *term.Term { claims.add(asBits, t); return t })
	}
	for t, how := range claims.terms {
		if how != asBits {
			how &^= asBits
		}
		if t.Is(term.OpInitial) && t.Op.Allocation < 0 {
			d.allocations[-t.Op.Allocation] |= how
		}
	}
}

// Has reports whether a local's value can decide anything.
func (d *Demand) Has(local int) bool { return d.of(local) != 0 }

// HasFloats reports whether an operation on floats can.
func (d *Demand) HasFloats() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(d.terms)), func(t *term.Term) bool { return t.Is(term.OpFloat) })
}

func (d *Demand) of(local int) use { return d.terms[term.Var(local)] }

func (d *Demand) step(instruction kernel.Instruction) {
	switch in := instruction.(type) {
	case kernel.Assign:
		d.add(d.of(in.Target), in.Value)
	case kernel.Choose: // its operands are only hints
	case kernel.Pick:
		d.add(asBits, in.Index)
		for i := 0; i < in.Count && d.of(in.Target) != 0; i++ {
			d.add(d.of(in.Target), term.Var(in.First+i))
		}
	case kernel.Put:
		d.add(asBits, in.Index)
		for i := range in.Count {
			d.add(d.of(in.First+i), in.Value)
		}
	case kernel.Load:
		d.access(in.Address, d.of(in.Target), nil)
	case kernel.Store:
		d.access(in.Address, 0, in.Value)
	case kernel.Update:
		d.add(asBits, in.Condition)
		d.access(in.Address, d.of(in.Target), in.Value)
	case kernel.Meet:
		if d.add(asBits, in.Mask, in.Source); in.Kind != kernel.Shuffle {
			d.add(asBits, in.Value)
		}
		d.add(d.of(in.Target), in.Value)
	case kernel.Require, kernel.Fence:
		d.add(asBits, kernel.Operands(instruction)...)
	}
}

func (d *Demand) access(at kernel.Address, loaded use, stored *term.Term) {
	d.add(asBits, at.Allocation, at.Offset)
	for _, allocation := range d.kernel.AllocationsAt(at) {
		d.changed = d.changed || loaded&^d.allocations[allocation] != 0
		d.allocations[allocation] |= loaded
		d.add(d.allocations[allocation], stored)
	}
}

func (d *Demand) add(how use, terms ...*term.Term) {
	for _, t := range terms {
		if t == nil || t.IsConst() || how&^d.terms[t] == 0 {
			continue
		}
		if d.terms[t], d.changed = d.terms[t]|how, true; t.Kind == term.KindApply {
			d.addOperands(t, how)
		}
	}
}

func (d *Demand) addOperands(t *term.Term, how use) {
	a, b, c := t.Args[0], t.Args[1], t.Args[2]
	if f, ok := formatOfExtreme(t); ok {
		d.add(asFloat(f), c.Args[0].Args[:2]...)
		return
	}
	switch {
	case t.Is(term.OpFloat) && t.Op.Float == term.FConvert:
		d.add(asFloat(term.F64-t.Op.Format), a)
	case t.Is(term.OpFloat) && t.Op.Float == term.FAdd && a.Kind == term.KindVar && slices.Equal(b.Vars(), a.Vars()):
		d.add(asFloat(t.Op.Format), a) // `round` reads the sign, but a NaN of either sign gives a NaN
	case t.Is(term.OpFloat) && t.Op.Float != term.FFromInteger:
		d.add(asFloat(t.Op.Format), a, b, c)
	case (t.Is(term.OpBitXor) || t.Is(term.OpMod)) && (how == asF32 && b == term.SignBit(term.F32) || how == asF64 && b == term.SignBit(term.F64)):
		d.add(how, a) // negation and abs
	case t.Is(term.OpIf):
		d.add(asBits, a)
		d.add(how, b, c)
	default:
		d.add(asBits, a, b, c)
	}
}
