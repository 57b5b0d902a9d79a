package ir

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// addresses says whose addresses a number may be. It maps a buffer to how far the number lies from
// the buffer's start, or to nil if that varies.
type addresses map[*Buffer]*term.Term

// merge widens a to cover b too, and reports whether that changed it.
func (a addresses) merge(b addresses) (changed bool) {
	for of, moved := range b {
		switch before, known := a[of]; {
		case !known:
			a[of], changed = moved, true
		case before != nil && before != moved:
			a[of], changed = nil, true
		}
	}
	return changed
}

// addressFlow follows the buffers' addresses through a kernel, whatever the order of its
// statements, to the places that test them. Pointers and the numbers made of them are alike there.
type addressFlow struct {
	*Builder
	// sources gives the buffer that each input places.
	sources             map[*term.Term]*Buffer
	locals, allocations map[int]addresses
	// notes is set while the tests that are seen count.
	changed, notes bool
}

func (b *Builder) newAddressFlow(statics []int) *addressFlow {
	f := &addressFlow{Builder: b, sources: map[*term.Term]*Buffer{}, locals: map[int]addresses{}, allocations: map[int]addresses{}}
	for _, allocation := range statics {
		f.sources[b.placement(allocation)] = &Buffer{Name: b.Kernel.Allocations[allocation-1].Name, IsStatic: true}
	}
	for _, p := range b.Buffers {
		f.sources[p.Position] = p
	}
	return f
}

// findPointerTests notes what the tidied code and the contract ask about the pointers among the parameters.
func (b *Builder) findPointerTests(clauses []*term.Term, checks AddressChecks) {
	f, counts := b.newAddressFlow(checks.statics), checks.others(b.Kernel)
	f.notes = true
	for _, clause := range clauses {
		f.of(clause)
	}
	f.settle(counts)
	f.notes = true
	f.sweep(counts)
}

// settle finds the addresses that the statements which count put in each local and allocation.
func (f *addressFlow) settle(counts func(kernel.Statement) bool) {
	for f.notes, f.changed = false, true; f.changed; {
		f.sweep(counts)
	}
}

func (f *addressFlow) sweep(counts func(kernel.Statement) bool) {
	f.changed = false
	for _, block := range f.Kernel.Blocks {
		for _, statement := range block.Statements {
			if f.Span = statement.Span; counts(statement) {
				f.step(statement.Instruction)
			}
		}
		if branch, ok := block.Terminator.(kernel.Branch); ok {
			f.Span = block.Span
			f.of(branch.Condition)
		}
	}
	f.Span = f.Kernel.Span
}

func (f *addressFlow) step(instruction kernel.Instruction) {
	for _, operand := range kernel.Operands(instruction) {
		f.of(operand)
	}
	switch in := instruction.(type) {
	case kernel.Assign:
		f.raise(f.locals, in.Target, f.of(in.Value))
	case kernel.Meet:
		f.raise(f.locals, in.Target, f.of(in.Value))
	case kernel.Pick:
		for i := range in.Count {
			f.raise(f.locals, in.Target, f.locals[in.First+i])
		}
	case kernel.Put:
		stored := f.of(in.Value)
		for i := range in.Count {
			f.raise(f.locals, in.First+i, stored)
		}
	case kernel.Load:
		f.raise(f.locals, in.Target, f.access(in.Address, nil))
	case kernel.Store:
		f.access(in.Address, f.of(in.Value))
	case kernel.Update:
		f.raise(f.locals, in.Target, f.access(in.Address, f.of(in.Value)))
	case kernel.Choose, kernel.Require, kernel.Fence:
	}
}

func (f *addressFlow) raise(holders map[int]addresses, holder int, more addresses) {
	if len(more) > 0 && holders[holder] == nil {
		holders[holder] = addresses{}
	}
	f.changed = holders[holder].merge(more) || f.changed
}

// access records what is stored at an address, and returns what may be loaded from it.
func (f *addressFlow) access(at kernel.Address, stored addresses) addresses {
	loaded := addresses{}
	for allocation := 1; allocation <= len(f.Kernel.Allocations); allocation++ {
		if !at.Allocation.IsConst() || at.Allocation == term.Int(allocation) {
			f.raise(f.allocations, allocation, stored)
			loaded.merge(f.allocations[allocation])
		}
	}
	return loaded
}

// of returns the addresses that a term may be, and notes the tests in it.
func (f *addressFlow) of(t *term.Term) addresses {
	parts := map[*term.Term]addresses{}
	t.Walk(func(part *term.Term) {
		switch {
		case part.Kind == term.KindVar:
			parts[part] = f.locals[part.Index]
		case f.sources[part] != nil:
			parts[part] = addresses{f.sources[part]: term.Zero}
		case part.Kind == term.KindApply && slices.ContainsFunc(part.Args[:], func(arg *term.Term) bool { return len(parts[arg]) > 0 }):
			parts[part] = f.result(part, parts)
		}
	})
	return parts[t]
}

// result is for an operation with an address among its operands.
func (f *addressFlow) result(t *term.Term, parts map[*term.Term]addresses) addresses {
	x, y := t.Args[0], t.Args[1]
	left, right := parts[x], parts[y]
	both := len(left) > 0 && len(right) > 0
	switch {
	case t.Is(term.OpIf):
		f.test(NullTest, left)
		arms := addresses{}
		arms.merge(right)
		arms.merge(parts[t.Args[2]])
		return arms
	case both && (t.Is(term.OpEqual) || t.Is(term.OpBitXor)):
		f.relate(EqualityTest, left, right)
	case both && (term.IsComparison(t) || t.Is(term.OpSub)):
		f.relate(OrderTest, left, right)
	case term.IsComparison(t) || t.Is(term.OpNot):
		if slices.ContainsFunc(t.Args[:2], func(side *term.Term) bool { return side == term.Zero || side == term.One }) {
			f.test(NullTest, left)
			f.test(NullTest, right)
		}
		if t.Is(term.OpEqual) && y.IsConst() && y != term.Zero { // a sentinel, such as usize::MAX
			f.testLowBits(left, term.BitAnd(y, term.Sub(term.Zero, y)))
		}
	case (t.Is(term.OpMod) || t.Is(term.OpRem)) && !isWide(y):
		f.testLowBits(left, term.Sub(y, term.One))
	case t.Is(term.OpBitAnd) && y.IsConst() && !isWide(term.Add(y, term.One)):
		f.testLowBits(left, y)
	case t.Is(term.OpInitial) || t.Is(term.OpBitLength):
	default:
		return f.moved(t, parts)
	}
	return nil
}

// isWide reports whether a modulus keeps enough of an address to stand for it.
func isWide(modulus *term.Term) bool {
	return term.AtMost(term.Const(term.U32.Count()), modulus).IsTrue()
}

func (f *addressFlow) moved(t *term.Term, parts map[*term.Term]addresses) addresses {
	result := addresses{}
	for _, arg := range t.Args {
		for of, before := range parts[arg] {
			var after *term.Term
			if before != nil {
				after = f.Simplify(t.Replace(map[*term.Term]*term.Term{arg: before}).Substitute(f.withoutPlacement))
			}
			result.merge(addresses{of: after})
		}
	}
	return result
}

func (f *addressFlow) withoutPlacement(leaf *term.Term) *term.Term {
	if leaf.Kind == term.KindInput && leaf.Index >= kernel.FirstInput && f.Kernel.Inputs[leaf.Index-kernel.FirstInput].Role == kernel.Placement {
		return term.Zero
	}
	return nil
}

func (f *addressFlow) note(kind TestKind, a, b *Buffer) {
	if f.notes && !f.unasked[unaskedTest{f.Span, kind}] {
		f.noteTest(kind, a, b)
	}
}

func (f *addressFlow) test(kind TestKind, tested addresses) {
	for b := range tested {
		f.note(kind, b, b)
	}
}

// testLowBits notes a test that a pointer's alignment would decide. One for a greater alignment is open anyway.
func (f *addressFlow) testLowBits(tested addresses, mask *term.Term) {
	for b := range tested {
		if term.Less(mask, term.Int(b.Align)).IsTrue() {
			f.test(AlignmentTest, addresses{b: nil})
		}
	}
}

func (f *addressFlow) relate(kind TestKind, left, right addresses) {
	for a, ours := range left {
		for b, theirs := range right {
			switch {
			case a == b:
			case ours == nil || ours != theirs: // these are equal where the buffers overlap in part
				f.note(OrderTest, a, b)
			default:
				f.note(kind, a, b)
			}
		}
	}
}
