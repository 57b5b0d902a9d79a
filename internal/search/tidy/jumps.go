package tidy

import (
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/simplify"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/internal/trusted/validate"
)

// straighten removes needless jumps, and leaves the blocks sorted.
func straighten(s *validate.Session) {
	k := s.Draft
	for before := -1; before != len(k.Blocks); {
		before = len(k.Blocks)
		for i := range k.Blocks {
			block := &k.Blocks[i]
			block.Terminator = retarget(block.Terminator, func(target int) int { return skipEmpty(k, target) })
			simplifyBranch(k, block)
		}
		s.Accept(sortBlocks(k), nil)
		if mergeChains(k) {
			s.Accept(sortBlocks(k), nil)
		}
	}
}

func isEmpty(block kernel.Block) bool { return len(block.Statements)+len(block.Invariants) == 0 }

// skipEmpty follows jumps from empty blocks. It counts them, since an empty loop has no end.
func skipEmpty(k *kernel.Kernel, target int) int {
	for range k.Blocks {
		jump, ok := k.Blocks[target].Terminator.(kernel.Goto)
		if !ok || !isEmpty(k.Blocks[target]) {
			break
		}
		target = jump.Target
	}
	return target
}

// simplifyBranch replaces a branch whose arms agree, or of which one faults at once.
func simplifyBranch(k *kernel.Kernel, block *kernel.Block) {
	branch, ok := block.Terminator.(kernel.Branch)
	if !ok {
		return
	}
	if branch.Yes == branch.No {
		block.Terminator = kernel.Goto{Target: branch.Yes}
		return
	}
	for _, arm := range []kernel.Branch{branch, {Condition: simplify.Negate(branch.Condition), Yes: branch.No, No: branch.Yes}} {
		failure := k.Blocks[arm.No]
		if abort, ok := failure.Terminator.(kernel.Abort); ok && isEmpty(failure) {
			check := kernel.Require{Otherwise: abort.Fault, Condition: arm.Condition, Reason: abort.Reason}
			block.Statements = append(block.Statements, kernel.Statement{Instruction: check, Span: failure.Span})
			block.Terminator = kernel.Goto{Target: arm.Yes}
			return
		}
	}
}

// mergeChains appends each block to its only predecessor, if that has no other successor.
func mergeChains(k *kernel.Kernel) (merged bool) {
	before := flow.Of(k).Reversed(flow.Order(k))
	for i := range k.Blocks {
		block := &k.Blocks[i]
		for {
			jump, ok := block.Terminator.(kernel.Goto)
			if !ok || jump.Target <= i || len(before(jump.Target)) != 1 {
				break
			}
			// A block with one predecessor heads no loop, so its hints have no use.
			next := k.Blocks[jump.Target]
			block.Statements, block.Terminator, block.Span = append(block.Statements, next.Statements...), next.Terminator, next.Span
			k.Blocks[jump.Target], merged = kernel.Block{Terminator: kernel.Return{}}, true
		}
	}
	return merged
}

// flattenDiamonds turns a branch that only chooses one local's value into an If term.
func flattenDiamonds(s *validate.Session) {
	k := s.Draft
	defer s.Accept(inPlace(k), nil)
	for i, block := range k.Blocks {
		branch, ok := block.Terminator.(kernel.Branch)
		if !ok {
			continue
		}
		yes, afterYes := soleAssignment(k, branch.Yes)
		no, afterNo := soleAssignment(k, branch.No)
		switch {
		case yes.Target != 0 && afterYes == branch.No:
			no, afterNo = kernel.Assign{Target: yes.Target, Value: term.Var(yes.Target)}, afterYes
		case no.Target != 0 && afterNo == branch.Yes:
			yes, afterYes = kernel.Assign{Target: no.Target, Value: term.Var(no.Target)}, afterNo
		}
		if yes.Target != 0 && yes.Target == no.Target && afterYes == afterNo && !isTag(k, yes.Target) {
			choice := kernel.Assign{Target: yes.Target, Value: term.If(branch.Condition, yes.Value, no.Value)}
			k.Blocks[i].Statements = append(block.Statements, kernel.Statement{Instruction: choice, Span: block.Span})
			k.Blocks[i].Terminator = kernel.Goto{Target: afterYes}
		}
	}
}

// soleAssignment takes apart a block of one assignment and a jump. Otherwise the target is zero.
func soleAssignment(k *kernel.Kernel, index int) (kernel.Assign, int) {
	block := k.Blocks[index]
	if jump, ok := block.Terminator.(kernel.Goto); ok && len(block.Statements) == 1 && len(block.Invariants) == 0 {
		if in, ok := block.Statements[0].Instruction.(kernel.Assign); ok && isCheap(k, in.Value) {
			return in, jump.Target
		}
	}
	return kernel.Assign{}, 0
}

// isCheap reports whether a term can be evaluated where its branch is not taken, as the arms of an
// If are. A shift that only the branch bounds could take gigabytes there.
func isCheap(k *kernel.Kernel, t *term.Term) bool {
	const widestShift = 255
	cheap := true
	t.Walk(func(part *term.Term) {
		cheap = cheap && (!part.Is(term.OpPow2) || simplify.Bounds(k, part.Args[0]).AtMost(interval.Between(widestShift, widestShift)))
	})
	return cheap
}
