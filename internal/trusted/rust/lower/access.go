package lower

import (
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// usage records what the code does with memory, for the checks that need the whole kernel.
type usage struct {
	written map[*term.Term]bool
	// readOnly holds a place at which each allocation is read past the coherent caches.
	readOnly map[*term.Term]kernel.Span
	// reduction is the place of a `red`, if there is one.
	reduction    *kernel.Span
	acquireFence bool
}

// note records and checks an instruction that is about to be emitted.
func (l *lowering) note(instruction kernel.Instruction) {
	if orders(instruction) {
		l.outdateVariants()
	}
	switch in := instruction.(type) {
	case kernel.Load:
		l.noteStride(in.Address, l.kernel.Type(in.Target))
	case kernel.Store:
		l.noteWrite(in.Address, in.Type, in.Value)
	case kernel.Update:
		l.noteWrite(in.Address, l.kernel.Type(in.Target), nil)
	case kernel.Fence:
		l.usage.acquireFence = l.usage.acquireFence || in.Ordering != kernel.Release
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Meet:
	}
}

func (l *lowering) noteWrite(at kernel.Address, ty term.Type, stored *term.Term) {
	l.noteStride(at, ty)
	l.requireCellsKept(at, ty, stored)
	for _, option := range l.optionsOf(at.Allocation) {
		l.usage.written[option] = true
	}
}

// noteStride lets reports count shared memory, which has no type, in the elements that are accessed.
func (l *lowering) noteStride(at kernel.Address, ty term.Type) {
	for _, option := range l.optionsOf(at.Allocation) {
		if number, _ := option.Small(); l.isIn(option, kernel.Shared) && l.kernel.Allocations[number-1].Stride == 1 {
			l.kernel.Allocations[number-1].Stride = ty.Size()
		}
	}
}

func (l *lowering) noteReadOnly(allocation *term.Term) {
	for _, option := range l.optionsOf(allocation) {
		l.usage.readOnly[option] = l.span
	}
}

// checkUsage stops at instructions that are weaker than the access that stands for them, where that can show.
func (l *lowering) checkUsage() {
	for i := range l.kernel.Allocations {
		if span, ok := l.usage.readOnly[term.Int(i+1)]; ok && l.usage.written[term.Int(i+1)] {
			l.span = span
			l.unsupported("`ld.global.nc` from a buffer that the kernel writes")
		}
	}
	if l.usage.reduction != nil && l.usage.acquireFence {
		l.span = *l.usage.reduction
		l.unsupported("`red`, whose read no fence can acquire, in a kernel with such a fence")
	}
}
