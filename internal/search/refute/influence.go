package refute

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// influence says what can decide a branch, an address or a requirement. Nothing else needs varying.
type influence struct {
	// steers holds such locals and inputs. It leaves out a length that only bounds accesses.
	steers map[*term.Term]bool
	// steersFrom holds the allocations whose contents do.
	steersFrom map[int]bool
	loadedAs   map[int]term.Type
	// synchronises says that the kernel has an atomic access or a fence.
	synchronises bool
	// integers and reals are the constants among such terms, in ascending order.
	integers []*big.Int
	reals    []float64

	kernel *kernel.Kernel
	seen   map[*term.Term]bool
}

func influenceIn(k *kernel.Kernel) influence {
	f := influence{
		steers: map[*term.Term]bool{}, steersFrom: map[int]bool{}, loadedAs: map[int]term.Type{},
		kernel: k, seen: map[*term.Term]bool{},
	}
	for known := -1; known != len(f.steers)+len(f.steersFrom); {
		known = len(f.steers) + len(f.steersFrom)
		for _, block := range slices.Backward(k.Blocks) {
			f.add(block.Condition())
			for _, statement := range slices.Backward(block.Statements) {
				f.follow(statement.Instruction)
			}
		}
	}
	for _, a := range k.Allocations {
		if a.Space == kernel.Shared && a.Extent.IsConst() && a.Stride > 0 {
			f.add(term.Div(a.Extent, term.Int(int64(a.Stride))))
		}
	}
	slices.SortFunc(f.integers, (*big.Int).Cmp)
	slices.Sort(f.reals)
	return f
}

func (f *influence) follow(instruction kernel.Instruction) {
	f.synchronises = f.synchronises || kernel.IsAtomic(instruction)
	target, sets := kernel.Target(instruction)
	wanted := sets && f.steers[term.Var(target)]
	if wanted {
		f.add(kernel.Operands(instruction)...)
	}
	switch in := instruction.(type) {
	case kernel.Require:
		f.require(in)
	case kernel.Pick:
		f.add(in.Index, term.Int(int64(in.Count)))
		for i := 0; wanted && i < in.Count; i++ {
			f.add(term.Var(in.First + i))
		}
	case kernel.Put:
		f.add(in.Index, term.Int(int64(in.Count)))
		if slices.ContainsFunc(kernel.Elements(in), func(local int) bool { return f.steers[term.Var(local)] }) {
			f.add(in.Value)
		}
	case kernel.Load:
		f.load(in.Address, target, wanted)
	case kernel.Update:
		f.load(in.Address, target, wanted)
		f.store(in.Address, in.Condition, in.Value)
	case kernel.Store:
		f.store(in.Address, in.Value)
	case kernel.Meet:
		f.add(in.Mask, in.Source)
	case kernel.Assign, kernel.Choose, kernel.Fence:
	}
}

func (f *influence) require(r kernel.Require) {
	if r.Otherwise != kernel.Memory {
		f.add(r.Condition)
		return
	}
	f.add(r.Condition.Substitute(func(leaf *term.Term) *term.Term {
		if i := leaf.Index - kernel.FirstInput; leaf.Kind == term.KindInput && i >= 0 && f.kernel.Inputs[i].Role == kernel.Length {
			return term.Var(kernel.ThreadX)
		}
		return nil
	}))
}

func (f *influence) load(at kernel.Address, target int, wanted bool) {
	f.add(at.Allocation, at.Offset)
	for _, allocation := range f.kernel.AllocationsAt(at) {
		if wanted {
			f.steersFrom[allocation], f.loadedAs[allocation] = true, f.kernel.Type(target)
		}
	}
}

func (f *influence) store(at kernel.Address, values ...*term.Term) {
	f.add(at.Allocation, at.Offset)
	if slices.ContainsFunc(f.kernel.AllocationsAt(at), func(allocation int) bool { return f.steersFrom[allocation] }) {
		f.add(values...)
	}
}

func (f *influence) add(terms ...*term.Term) {
	for _, t := range terms {
		if t == nil || f.seen[t] {
			continue
		}
		f.seen[t] = true
		switch {
		case t.IsConst():
			f.integers = append(f.integers, t.Value)
		case t.Kind != term.KindApply:
			f.steers[t] = true
		case t.Is(term.OpFloat) && t.Op.Float != term.FFromInteger:
			f.addFloatOperands(t)
		default:
			f.add(t.Args[:t.Op.Arity()]...)
		}
	}
}

func (f *influence) addFloatOperands(t *term.Term) {
	for _, operand := range t.Args[:t.Op.Arity()] {
		if operand.IsConst() {
			f.reals = append(f.reals, t.Op.Format.Decode(operand.Value))
		} else {
			f.add(operand)
		}
	}
}
