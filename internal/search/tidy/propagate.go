package tidy

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/simplify"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/internal/trusted/validate"
)

// maxCopied is the most statements and jumps that are copied to skip a branch with a known outcome.
const maxCopied = 24

// propagation rewrites each block with what is known on all ways into it.
type propagation struct {
	kernel   *kernel.Kernel
	loops    map[int]*flow.Loop
	arriving map[int]*simplify.Facts
	// For each block, origins has the old block at which it starts, and atStart what is known there.
	origins []int
	atStart []*simplify.Facts
}

// propagate folds constants, copies and known conditions, and threads jumps. The blocks must be sorted.
func propagate(s *validate.Session) error {
	k := s.Draft
	loops := flow.Loops(k)
	if slices.ContainsFunc(loops, func(l *flow.Loop) bool { return l.Blocks[0] != l.Header }) {
		return ErrIrreducible
	}
	p := propagation{k, flow.ByHeader(loops), map[int]*simplify.Facts{0: simplify.NewFacts(k)}, inPlace(k), make([]*simplify.Facts, len(k.Blocks))}
	live := liveAtStart(k)
	for block := range len(k.Blocks) {
		if known := p.arriving[block]; known != nil {
			p.rewrite(block, known, live[block])
		}
	}
	s.Accept(p.origins, p.atStart)
	return nil
}

func (p *propagation) rewrite(index int, known *simplify.Facts, live flow.Set) {
	if l := p.loops[index]; l != nil {
		for local := range l.Assigns {
			known.Forget(local)
		}
	}
	known.Keep(live)
	block := p.kernel.Blocks[index]
	p.atStart[index] = known.CloneFor(p.kernel)
	for i, hint := range block.Invariants {
		block.Invariants[i].Condition = known.Simplify(hint.Condition)
	}
	block = p.run(known, block)
	switch jump := block.Terminator.(type) {
	case kernel.Goto:
		block.Terminator = kernel.Goto{Target: p.follow(jump.Target, known)}
	case kernel.Branch:
		otherwise := known.CloneFor(p.kernel)
		otherwise.Assume(simplify.Negate(jump.Condition))
		known.Assume(jump.Condition)
		block.Terminator = kernel.Branch{Condition: jump.Condition, Yes: p.follow(jump.Yes, known), No: p.follow(jump.No, otherwise)}
	case kernel.Return, kernel.Abort:
	}
	p.kernel.Blocks[index] = block
}

// follow passes facts along an edge, and returns the block that the edge should lead to.
func (p *propagation) follow(target int, known *simplify.Facts) int {
	if shortcut, after := p.shortcut(target, known); after != nil {
		before := known.CloneFor(p.kernel) // an edge back to a loop's head changes known
		if jump, ok := shortcut.Terminator.(kernel.Goto); ok {
			shortcut.Terminator = kernel.Goto{Target: p.follow(jump.Target, after)}
		}
		p.kernel.Blocks = append(p.kernel.Blocks, shortcut)
		p.origins, p.atStart = append(p.origins, target), append(p.atStart, before)
		return len(p.kernel.Blocks) - 1
	}
	if p.arriving[target] == nil {
		p.arriving[target] = known
	} else if !p.innerLoopNeeds(target) {
		p.arriving[target].Join(known)
	}
	return target
}

// innerLoopNeeds reports whether another loop is under way with the facts of a loop's head. A block hands
// its facts on without a copy, so an edge back to it weakens them for a block that is still to come.
func (p *propagation) innerLoopNeeds(head int) bool {
	if p.atStart[head] == nil {
		return false
	}
	waits := func(block int) bool { return p.atStart[block] == nil && p.arriving[block] == p.arriving[head] }
	for _, l := range p.loops {
		if p.atStart[l.Header] != nil && !l.Contains[head] && slices.ContainsFunc(l.Blocks, waits) {
			return true
		}
	}
	return false
}

// shortcut copies the code from target up to a branch that the facts decide. It never copies the
// head of a loop, so loops keep one entry. The facts that it returns are nil if there is no such branch.
func (p *propagation) shortcut(target int, known *simplify.Facts) (kernel.Block, *simplify.Facts) {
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
			after := known.CloneFor(p.kernel)
			if path = p.run(after, path); len(path.Terminator.Successors()) < 2 {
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
func (p *propagation) run(f *simplify.Facts, block kernel.Block) kernel.Block {
	statements := block.Statements
	block.Statements = nil
	for _, statement := range statements {
		statement.Instruction = f.Step(statement.Instruction)
		if in, ok := statement.Instruction.(kernel.Assign); ok && in.Value.Kind == term.KindVar {
			shareName(p.kernel, in.Target, in.Value.Index)
		}
		if in, ok := statement.Instruction.(kernel.Require); ok && in.Condition == term.Zero {
			block.Terminator, block.Span = kernel.Abort{Fault: in.Otherwise, Reason: in.Reason}, statement.Span
			return block
		}
		if statement.Instruction != nil {
			block.Statements = append(block.Statements, statement)
		}
	}
	if branch, ok := block.Terminator.(kernel.Branch); ok {
		branch.Condition = f.Simplify(branch.Condition)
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
