package tidy

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// maxCopied is the most statements and jumps that are copied to skip a branch with a known outcome.
const maxCopied = 24

// propagation rewrites each block with what is known on all ways into it.
type propagation struct {
	kernel   *kernel.Kernel
	loops    map[int]*flow.Loop
	arriving map[int]*facts
}

// propagate folds constants, copies and known conditions, and threads jumps. The blocks must be sorted.
func propagate(k *kernel.Kernel) error {
	loops := flow.Loops(k)
	if slices.ContainsFunc(loops, func(l *flow.Loop) bool { return l.Blocks[0] != l.Header }) {
		return ErrIrreducible
	}
	p := propagation{k, flow.ByHeader(loops), map[int]*facts{0: newFacts(k)}}
	live := liveAtStart(k)
	for block := range len(k.Blocks) {
		if known := p.arriving[block]; known != nil {
			maps.DeleteFunc(known.values, func(local int, _ mentioning) bool { return !live[block][local] })
			p.rewrite(block, known)
		}
	}
	return nil
}

func (p *propagation) rewrite(index int, known *facts) {
	if l := p.loops[index]; l != nil {
		for local := range l.Assigns {
			known.forget(local)
		}
	}
	block := p.kernel.Blocks[index]
	for i, hint := range block.Invariants {
		block.Invariants[i].Condition = known.simplify(hint.Condition)
	}
	block = known.run(block)
	switch jump := block.Terminator.(type) {
	case kernel.Goto:
		block.Terminator = kernel.Goto{Target: p.follow(jump.Target, known)}
	case kernel.Branch:
		otherwise := known.clone()
		otherwise.assume(negate(jump.Condition))
		known.assume(jump.Condition)
		block.Terminator = kernel.Branch{Condition: jump.Condition, Yes: p.follow(jump.Yes, known), No: p.follow(jump.No, otherwise)}
	case kernel.Return, kernel.Abort:
	}
	p.kernel.Blocks[index] = block
}

// follow passes facts along an edge, and returns the block that the edge should lead to.
func (p *propagation) follow(target int, known *facts) int {
	if shortcut, after := p.shortcut(target, known); after != nil {
		if jump, ok := shortcut.Terminator.(kernel.Goto); ok {
			shortcut.Terminator = kernel.Goto{Target: p.follow(jump.Target, after)}
		}
		p.kernel.Blocks = append(p.kernel.Blocks, shortcut)
		return len(p.kernel.Blocks) - 1
	}
	if p.arriving[target] == nil {
		p.arriving[target] = known
	} else {
		p.arriving[target].join(known)
	}
	return target
}

// shortcut copies the code from target up to a branch that the facts decide. It never copies the
// head of a loop, so loops keep one entry. The facts that it returns are nil if there is no such branch.
func (p *propagation) shortcut(target int, known *facts) (kernel.Block, *facts) {
	var path kernel.Block
	for jumps := 0; p.loops[target] == nil && isPure(p.kernel.Blocks[target]); jumps++ {
		next := p.kernel.Blocks[target]
		path = kernel.Block{Statements: append(path.Statements, next.Statements...), Terminator: next.Terminator, Span: next.Span}
		if jumps+len(path.Statements) > maxCopied {
			break
		}
		if jump, ok := next.Terminator.(kernel.Goto); ok {
			target = jump.Target
			continue
		}
		if _, branches := next.Terminator.(kernel.Branch); branches {
			after := known.clone()
			if path = after.run(path); len(path.Terminator.Successors()) < 2 {
				return path, after
			}
		}
		break
	}
	return path, nil
}

// isPure reports whether a block only computes and checks.
func isPure(block kernel.Block) bool {
	for _, statement := range block.Statements {
		switch statement.Instruction.(type) {
		case kernel.Assign, kernel.Require:
		case kernel.Choose, kernel.Pick, kernel.Put, kernel.Load, kernel.Store, kernel.Update, kernel.Fence, kernel.Meet:
			return false
		}
	}
	return len(block.Invariants) == 0
}

// run returns a simplified copy of a block, and moves the facts to its end.
func (f *facts) run(block kernel.Block) kernel.Block {
	statements := block.Statements
	block.Statements = nil
	for _, statement := range statements {
		statement.Instruction = f.step(statement.Instruction)
		if in, ok := statement.Instruction.(kernel.Require); ok && in.Condition == term.Zero {
			block.Terminator, block.Span = kernel.Abort{Fault: in.Otherwise, Reason: in.Reason}, statement.Span
			return block
		}
		if statement.Instruction != nil {
			block.Statements = append(block.Statements, statement)
		}
	}
	if branch, ok := block.Terminator.(kernel.Branch); ok {
		branch.Condition = f.simplify(branch.Condition)
		switch {
		case branch.Condition.IsTrue():
			block.Terminator = kernel.Goto{Target: branch.Yes}
		case branch.Condition.IsConst():
			block.Terminator = kernel.Goto{Target: branch.No}
		default:
			block.Terminator = branch
		}
	}
	return block
}

// step simplifies an instruction and records its effect. It returns nil for one that has none.
func (f *facts) step(instruction kernel.Instruction) kernel.Instruction {
	if in, ok := instruction.(kernel.Update); ok {
		in.Address.Allocation, in.Address.Offset = f.simplify(in.Address.Allocation), f.simplify(in.Address.Offset)
		f.forget(in.Target)
		in.Condition, in.Value = f.simplify(in.Condition), f.simplify(in.Value)
		return in
	}
	instruction = kernel.MapOperands(instruction, f.simplify)
	switch in := instruction.(type) {
	case kernel.Assign:
		return f.stepAssign(in)
	case kernel.Require:
		if in.Condition.IsTrue() {
			return nil
		}
		f.assume(in.Condition)
	case kernel.Pick:
		if index, ok := in.Index.Small(); ok && 0 <= index && index < in.Count {
			return f.step(kernel.Assign{Target: in.Target, Value: term.Var(in.First + index)})
		}
	case kernel.Put:
		if index, ok := in.Index.Small(); ok && 0 <= index && index < in.Count {
			return f.step(kernel.Assign{Target: in.First + index, Value: in.Value})
		}
	case kernel.Choose, kernel.Load, kernel.Store, kernel.Update, kernel.Fence, kernel.Meet:
	}
	for _, local := range kernel.Written(instruction) {
		f.forget(local)
	}
	return instruction
}

func (f *facts) stepAssign(in kernel.Assign) kernel.Instruction {
	if in.Value.IsConst() {
		in.Value = term.Const(f.kernel.Type(in.Target).Wrap(in.Value.Value))
	}
	if in.Value == term.Var(in.Target) {
		return nil
	}
	if in.Value.Kind == term.KindVar {
		shareName(f.kernel, in.Target, in.Value.Index)
	}
	f.assign(in.Target, in.Value)
	return in
}
