package assembly

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/ptx"
)

// To LLVM an asm! block is an instruction like any other, and each copy that it emits of a `.shared`
// declaration is an array of its own. It can copy a block that follows a place where paths meet, as
// when it unrolls a loop or threads a jump, and merge identical blocks that lie on different paths.
// Where either is possible, the emitted PTX must show that it has done neither.

// sharedUse is an instruction that names an array which its own asm! block declares.
type sharedUse struct {
	sharedSite
	instruction int
	template    string
	span        kernel.Span
}

// CheckSharedPlacement needs the kernel's blocks as they were lowered.
func (as *Assembler) CheckSharedPlacement() {
	if len(as.sharedUses) == 0 {
		return
	}
	order := flow.Order(as.Kernel)
	uses := slices.DeleteFunc(slices.Clone(as.sharedUses), func(u sharedUse) bool { return !slices.Contains(order, u.point.Block) })
	before, afterJoin := flow.Of(as.Kernel).Reversed(order), flow.Set{}
	for _, block := range order {
		afterJoin[block] = len(before(block)) > 1 || afterJoin.HasAny(before(block))
	}
	dominator := flow.Of(as.Kernel).Dominators(0)
	dominates := func(a, b sharedUse) bool {
		block := b.point.Block
		for block != a.point.Block && block != 0 {
			block = dominator[block]
		}
		return block == a.point.Block
	}
	copied := slices.IndexFunc(uses, func(u sharedUse) bool { return afterJoin[u.point.Block] })
	merged := slices.IndexFunc(uses, func(a sharedUse) bool {
		return slices.ContainsFunc(uses, func(b sharedUse) bool { return a.template == b.template && !dominates(a, b) && !dominates(b, a) })
	})
	if copied < 0 && merged < 0 {
		return
	}
	as.Span = uses[max(copied, merged)].span
	const advice = "(declare it before the kernel's first branch or loop)"
	if copied >= 0 && merged >= 0 { // a count would not show one of each
		as.Unsupported("a `.shared` array that the compiler may copy, or merge with another, %s", advice)
	}
	functions, err := as.Emitted()
	as.CheckFact(as.Ctx.Err())
	switch emitted := countUses(functions, uses); {
	case err != nil:
		as.Unsupported("a `.shared` array that the compiler may copy or merge, where there is no PTX to tell %s", advice)
	case emitted > len(uses):
		as.Unsupported("a `.shared` array that the compiler copies into several %s", advice)
	case emitted < len(uses):
		as.Unsupported("a `.shared` array that the compiler merges with another, or leaves out %s", advice)
	}
}

func countUses(functions []*ptx.Function, uses []sharedUse) int {
	count := 0
	for _, f := range functions {
		for _, statement := range f.Body {
			for _, argument := range statement.Arguments {
				if slices.ContainsFunc(uses, func(u sharedUse) bool { return slices.Contains(argument.Parts, u.name) }) {
					count++
				}
			}
		}
	}
	return count
}
