package lower

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/frames"
	"github.com/cuq-verifier/cuq/mir"
)

// maxVisits bounds the blocks that are lowered, each as often as the state before it grows.
const maxVisits = 200_000

// edge passes the current state to a MIR block, and returns the kernel block to jump to.
func (l *lowering) edge(f *frames.Frame, index int) int {
	if block := f.Body.Blocks[index]; len(block.Statements) == 0 && l.Evaluation == nil {
		// rustc shares one such block among a whole function, so only the jump says where the fault is.
		if _, ok := block.Terminator.Kind.(*mir.Unreachable); ok {
			l.Kernel.Blocks = append(l.Kernel.Blocks, kernel.Block{Terminator: unreachable, Span: l.Span})
			return len(l.Kernel.Blocks) - 1
		}
	}
	l.DropTemporaries(0)
	p, isNew := f.Points[index], f.Points[index] == nil
	if isNew {
		p = &frames.Point{Frame: f, Index: index, Block: l.NewBlock(), Entry: ir.State{}, Span: l.Span, Callees: map[string]*frames.Frame{}}
		if f.Call != nil {
			p.Order = slices.Clip(f.Call.Order)
		}
		p.Order, f.Points[index] = append(p.Order, f.Ranks[index]), p
	}
	if l.Evaluation != nil {
		l.Evaluation.Next = p
	} else if changed := l.Join(p.Entry, l.State); (isNew || changed) && !slices.Contains(l.pending, p) {
		l.pending = append(l.pending, p)
	}
	return p.Block
}

func (l *lowering) jump(f *frames.Frame, index int) { l.End(kernel.Goto{Target: l.edge(f, index)}) }

// walk lowers blocks until the state before each is stable. Only a block's last visit counts.
func (l *lowering) walk() {
	for visits := 0; len(l.pending) > 0; visits++ {
		l.CheckFact(l.Ctx.Err())
		if visits > maxVisits {
			l.Unsupported("a kernel of this size")
		}
		p := slices.MinFunc(l.pending, func(a, b *frames.Point) int { return slices.Compare(a.Order, b.Order) })
		l.pending = slices.DeleteFunc(l.pending, func(other *frames.Point) bool { return other == p })
		l.Position, l.Cursor = frames.Position{}, ir.Cursor{State: p.Entry.Clone(), Span: p.Span}
		l.ClearBlock(p.Block)
		l.failures[p.Block] = l.Attempt(func() { l.visit(p) })
	}
	l.reportFailure(0, map[int]bool{})
}

// reportFailure stops at the first reachable block that could not be lowered.
func (l *lowering) reportFailure(block int, seen map[int]bool) {
	if !seen[block] {
		seen[block] = true
		l.CheckFact(l.failures[block])
		for _, next := range l.Kernel.Blocks[block].Terminator.Successors() {
			l.reportFailure(next, seen)
		}
	}
}

func (l *lowering) visit(p *frames.Point) {
	l.Frame, l.Point, l.Block, l.Doomed = p.Frame, p, p.Block, -1
	block := p.Frame.Body.Blocks[p.Index]
	l.attachHints(p)
	for _, statement := range block.Statements {
		l.MoveTo(statement.Site)
		l.ResetParts()
		l.statement(statement)
		l.DropTemporaries(0)
		if l.Doomed == l.Block {
			l.End(unreachable)
			return
		}
	}
	l.MoveTo(block.Terminator.Site)
	l.ResetParts()
	l.terminator(block.Terminator)
}
