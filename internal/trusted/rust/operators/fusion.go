package operators

import (
	"fmt"
	"maps"
	"math"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Both dialects' backends, and ptxas after them, may fuse a float product with a sum that it reaches,
// so that only the sum is rounded. Stock rustc writes `.rn` on both, which forbids that.

// origin says whether a value may be a product.
type origin uint8

const (
	noProduct     origin = iota
	knownProduct         // its factors are in [fusion.factors]
	storedProduct        // it went through memory or an indexed array, where a compiler can still follow it
)

// origins has locals by their numbers, and allocations by the negations of theirs.
type origins map[int]origin

type fusion struct {
	*Operators
	demand *ir.Demand
	// factors gives two locals whose rounded product a local equals: itself and 1, if it is no product.
	factors map[int][2]int
}

// allowFusion makes each sum that matters either fused or not, at the backend's choice.
func (ops *Operators) allowFusion(d *ir.Demand) {
	if len(ops.fusable) == 0 {
		return
	}
	f := fusion{ops, d, map[int][2]int{}}
	before := f.follow()
	ops.RewriteBlocks(func(block int, instruction kernel.Instruction) kernel.Instruction {
		if in, ok := instruction.(kernel.Assign); ok {
			if f.setFactors(in, before[block]); ops.fusable[in.Target] && d.Has(in.Target) {
				instruction = kernel.Assign{Target: in.Target, Value: f.sum(in.Value, before[block])}
			}
		}
		f.step(instruction, before[block])
		return instruction
	})
}

// follow finds where products may be at the start of each block.
func (f *fusion) follow() map[int]origins {
	order, before := flow.Order(f.Kernel), map[int]origins{}
	for _, block := range order {
		before[block] = origins{}
	}
	for changed := true; changed; {
		changed = false
		for _, block := range order {
			after := maps.Clone(before[block])
			for _, statement := range f.Kernel.Blocks[block].Statements {
				f.step(statement.Instruction, after)
			}
			for _, next := range f.Kernel.Blocks[block].Terminator.Successors() {
				for holder, from := range after {
					if before[next][holder] < from {
						before[next][holder], changed = from, true
					}
				}
			}
		}
	}
	return before
}

func (f *fusion) step(instruction kernel.Instruction, state origins) {
	result := noProduct
	switch in := instruction.(type) {
	case kernel.Assign:
		if result = originOf(in.Value, state); f.fusable[in.Target] && factorsOf(in.Value) != nil {
			result = knownProduct
		}
	case kernel.Pick:
		for i := range in.Count {
			result = max(result, stored(state[in.First+i]))
		}
	case kernel.Put:
		for i := range in.Count {
			f.record(state, in.First+i, stored(max(state[in.First+i], originOf(in.Value, state))))
		}
	case kernel.Load:
		for _, allocation := range f.Kernel.AllocationsAt(in.Address) {
			result = max(result, state[-allocation])
		}
	case kernel.Store:
		for _, allocation := range f.Kernel.AllocationsAt(in.Address) {
			state[-allocation] = max(state[-allocation], stored(originOf(in.Value, state)))
		}
	case kernel.Choose, kernel.Require, kernel.Update, kernel.Fence, kernel.Meet:
	}
	if target, ok := kernel.Target(instruction); ok {
		f.record(state, target, result)
	}
}

func (f *fusion) record(state origins, local int, from origin) {
	if from == noProduct || !f.demand.Has(local) {
		delete(state, local)
		return
	}
	state[local] = from
	if _, has := f.factors[local]; !has && from == knownProduct {
		first := f.NewLocals(kernel.Local{Type: f.Kernel.Type(local)}, 2)
		f.factors[local] = [2]int{first, first + 1}
	}
}

func stored(from origin) origin {
	if from == noProduct {
		return noProduct
	}
	return storedProduct
}

func isNegation(t *term.Term) bool {
	return t.Is(term.OpBitXor) && (t.Args[1] == term.SignBit(term.F32) || t.Args[1] == term.SignBit(term.F64))
}

func originOf(t *term.Term, state origins) origin {
	switch {
	case t.Kind == term.KindVar:
		return state[t.Index]
	case isNegation(t):
		return originOf(t.Args[0], state)
	default:
		return noProduct
	}
}

// factorsOf is nil unless the term is a product, or a division by a power of two, which becomes one.
func factorsOf(t *term.Term) []*term.Term {
	switch f := t.Op.Format; {
	case t.Is(term.OpFloat) && t.Op.Float == term.FMul:
		return t.Args[:2]
	case t.Is(term.OpFloat) && t.Op.Float == term.FDiv && isPowerOfTwo(f, t.Args[1]):
		return []*term.Term{t.Args[0], term.Const(f.Encode(1 / f.Decode(t.Args[1].Value)))}
	default:
		return nil
	}
}

func isPowerOfTwo(f term.Format, t *term.Term) bool {
	if !t.IsConst() {
		return false
	}
	fraction, _ := math.Frexp(f.Decode(t.Value))
	return math.Abs(fraction) == 0.5
}

// heldFactors gives the factors of a term whose origin is knownProduct.
func (f *fusion) heldFactors(t *term.Term) []*term.Term {
	if isNegation(t) {
		inner := f.heldFactors(t.Args[0])
		return []*term.Term{term.BitXor(inner[0], t.Args[1]), inner[1]}
	}
	return []*term.Term{term.Var(f.factors[t.Index][0]), term.Var(f.factors[t.Index][1])}
}

func (f *fusion) setFactors(in kernel.Assign, state origins) {
	holders, has := f.factors[in.Target]
	if !has {
		return
	}
	values := []*term.Term{in.Value, term.Const(term.FormatOf(f.Kernel.Type(in.Target).Bits()).Encode(1))}
	switch {
	case f.fusable[in.Target]:
		values = factorsOf(in.Value)
	case originOf(in.Value, state) == knownProduct:
		values = f.heldFactors(in.Value)
	}
	for i, holder := range holders {
		f.Emit(kernel.Assign{Target: holder, Value: values[i]})
	}
}

// sum adds to a sum or a difference the ways in which it may be fused. It leaves any other term alone.
func (f *fusion) sum(t *term.Term, state origins) *term.Term {
	if !t.Is(term.OpFloat) || t.Op.Float != term.FAdd && t.Op.Float != term.FSub {
		return t
	}
	format, addends := t.Op.Format, [2]*term.Term{t.Args[0], t.Args[1]}
	if t.Op.Float == term.FSub {
		addends[1] = term.NegateFloat(format, addends[1])
	}
	for i, addend := range addends {
		switch originOf(addend, state) {
		case knownProduct:
			fused := term.Float(term.FFma, format, append(f.heldFactors(addend), addends[1-i])...)
			choice := fmt.Sprintf("the backend fuses the sum on line %d with the product on its %s", f.Span.Line, [...]string{"left", "right"}[i])
			t = term.If(f.backendInput(kernel.Input{Name: choice, Type: term.Bool}), fused, t)
		case storedProduct:
			change := f.MadeUp(format.Type(), "a sum that the backend may fuse with a product that was stored")
			t = term.If(term.Equal(change, term.Zero), t, change)
		case noProduct:
		}
	}
	return t
}
