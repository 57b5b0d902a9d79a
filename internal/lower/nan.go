package lower

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/term"
)

// Rust leaves the sign and the payload of a computed NaN open, and the model fixes them. Arithmetic
// and comparisons cannot tell. Where anything else may, the report says what is assumed.

// nanReach says how a value depends on the bits of a computed NaN.
type nanReach uint8

const (
	independent nanReach = iota
	mayBeNaN             // it is a float, and whether it is a NaN does not depend on them
	showsNaNBits
)

// nanFlow follows computed NaNs through a kernel, whatever the order of its statements.
type nanFlow struct {
	kernel              *kernel.Kernel
	locals, allocations map[int]nanReach
	changed, matters    bool
}

// nanBitsMatter reports whether they may decide a branch, a check, an address or a postcondition.
func nanBitsMatter(k *kernel.Kernel) bool {
	f := nanFlow{kernel: k, locals: map[int]nanReach{}, allocations: map[int]nanReach{}, changed: true}
	for f.changed && !f.matters {
		f.changed = false
		for _, block := range k.Blocks {
			for _, statement := range block.Statements {
				f.step(statement.Instruction)
			}
			if branch, ok := block.Terminator.(kernel.Branch); ok {
				f.decide(branch.Condition)
			}
		}
	}
	return f.matters || len(k.Contract.Ensures) > 0 && slices.ContainsFunc(k.Parameters, func(p kernel.Parameter) bool {
		reach := f.allocations[p.Allocation]
		return reach == showsNaNBits || reach == mayBeNaN && !p.IsFloat && p.Type != term.Integer
	})
}

func (f *nanFlow) step(instruction kernel.Instruction) {
	switch in := instruction.(type) {
	case kernel.Assign:
		f.raise(f.locals, in.Target, f.reach(in.Value))
	case kernel.Require:
		f.decide(in.Condition)
	case kernel.Pick:
		f.decide(in.Index)
		for i := range in.Count {
			f.raise(f.locals, in.Target, f.locals[in.First+i])
		}
	case kernel.Put:
		f.decide(in.Index)
		reach := f.reach(in.Value)
		for i := range in.Count {
			f.raise(f.locals, in.First+i, reach)
		}
	case kernel.Load:
		f.raise(f.locals, in.Target, f.access(in.Address, independent))
	case kernel.Store:
		f.access(in.Address, f.reach(in.Value))
	case kernel.Update:
		f.decide(in.Condition)
		f.raise(f.locals, in.Target, f.access(in.Address, f.reach(in.Value)))
	case kernel.Meet:
		if f.decide(in.Mask, in.Source); in.Kind != kernel.Shuffle {
			f.decide(in.Value)
		}
		f.raise(f.locals, in.Target, f.reach(in.Value))
	}
}

func (f *nanFlow) raise(holders map[int]nanReach, holder int, reach nanReach) {
	if holders[holder] < reach {
		holders[holder], f.changed = reach, true
	}
}

func (f *nanFlow) decide(terms ...*term.Term) {
	for _, t := range terms {
		f.matters = f.matters || t != nil && f.reach(t) != independent
	}
}

// access records what is stored at an address, and returns what may be loaded from it.
func (f *nanFlow) access(at kernel.Address, stored nanReach) (loaded nanReach) {
	f.decide(at.Allocation, at.Offset)
	known, isKnown := at.Allocation.Small()
	for allocation := 1; allocation <= len(f.kernel.Allocations); allocation++ {
		if !isKnown || allocation == known {
			f.raise(f.allocations, allocation, stored)
			loaded = max(loaded, f.allocations[allocation])
		}
	}
	return loaded
}

func (f *nanFlow) reach(t *term.Term) nanReach {
	parts := map[*term.Term]nanReach{}
	t.Walk(func(part *term.Term) {
		switch part.Kind {
		case term.KindVar:
			parts[part] = f.locals[part.Index]
		case term.KindApply:
			parts[part] = reachOfResult(part, parts)
		}
	})
	return parts[t]
}

func reachOfResult(t *term.Term, parts map[*term.Term]nanReach) nanReach {
	a, b, c := t.Args[0], t.Args[1], t.Args[2]
	most := max(parts[a], parts[b], parts[c])
	switch {
	case t.Is(term.OpFloat) && t.Op.Float.YieldsNaN():
		return max(most, mayBeNaN)
	case t.Is(term.OpFloat) && t.Op.Float != term.FFromInteger && most == mayBeNaN, most == independent:
		return independent
	case (t.Is(term.OpBitXor) || t.Is(term.OpMod)) && (b == signBit(term.F32) || b == signBit(term.F64)):
		return most // negation and abs
	case t.Is(term.OpIf) && parts[a] == independent && joinsEqualFloats(a, b):
		return parts[c]
	case t.Is(term.OpIf) && parts[a] == independent:
		return most
	default:
		return showsNaNBits
	}
}

// joinsEqualFloats recognises how min and max choose the sign of a zero. Equal floats are no NaNs.
func joinsEqualFloats(condition, result *term.Term) bool {
	return condition.Is(term.OpFloat) && condition.Op.Float == term.FEqual && (result.Is(term.OpBitAnd) || result.Is(term.OpBitOr)) &&
		slices.Contains(condition.Args[:2], result.Args[0]) && slices.Contains(condition.Args[:2], result.Args[1])
}
