package lower

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/mir"
)

// Limits that keep a huge kernel from exhausting memory.
const (
	maxCallDepth    = 64
	maxRecursion    = 8
	maxVisits       = 200_000
	maxInlinedCalls = 2000
	maxStatements   = 500_000
	// maxParts bounds the fields and elements that one statement, or the parameters, are taken apart into.
	maxParts = 1 << 17
)

// frame is one inlined copy of a function.
type frame struct {
	// name is the path that it was called by.
	name string
	body *mir.Body
	// call is the block that calls it, and is nil for the kernel and for a constant.
	call *point
	// result is where the caller wants the result, if it does, and next where it goes on.
	result *mir.Place
	next   int

	// arguments maps the locals that are arguments of inlined calls to those calls' scopes.
	arguments map[int]int
	variables []*variable
	points    []*point
	// ranks orders the blocks so that only an edge which closes a loop leads to a lower or equal rank.
	ranks []int
}

// point is a MIR block of a frame.
type point struct {
	frame *frame
	index int
	// block is the kernel block that its code starts in.
	block int
	// entry covers every state that has reached it so far.
	entry ir.State
	// order lists the ranks of the calls that lead to it, and then its own.
	order []int
	// span is the last place in the source on the first way to it.
	span kernel.Span
	// callees holds the frames that its terminator enters, by name.
	callees map[string]*frame
}

func (l *lowering) newFrame(instance *rustc.Instance, call *point) *frame {
	if l.evaluation == nil {
		if l.inlinedCalls++; l.inlinedCalls > maxInlinedCalls {
			l.Unsupported("a kernel with more than %d calls to inline", maxInlinedCalls)
		}
		for _, block := range instance.Body.Blocks {
			if l.statements += len(block.Statements); l.statements > maxStatements {
				l.Unsupported("a kernel with more than %d statements of MIR, once its calls are inlined,", maxStatements)
			}
		}
	}
	body := instance.Body
	f := &frame{body: body, call: call, points: make([]*point, len(body.Blocks)), ranks: rankBlocks(body)}
	f.variables, f.arguments = make([]*variable, len(body.Locals)), l.inlinedArguments(body)
	for _, v := range body.Vars {
		if v.Place != nil && len(v.Place.Projections) == 0 && !l.crate.InSysroot(v.Span) && f.variables[v.Place.Local] == nil {
			f.variables[v.Place.Local] = &variable{name: v.Name}
		}
	}
	return f
}

// takeApart counts the parts of a type, of which a few nested ones can have billions.
func (l *lowering) takeApart(parts int) {
	if l.parts += parts; l.parts > maxParts {
		l.Unsupported("a value with more than %d fields and elements", maxParts)
	}
}

func (f *frame) variable(local int) *variable {
	if f.variables[local] == nil {
		f.variables[local] = &variable{name: fmt.Sprint("_", local)}
	}
	return f.variables[local]
}

func successors(terminator mir.Terminator) []int {
	var all []int
	switch t := terminator.Kind.(type) {
	case *mir.Goto:
		all = []int{t.Target}
	case *mir.SwitchInt:
		for _, arm := range t.Cases {
			all = append(all, arm.Target)
		}
		all = append(all, t.Otherwise)
	case *mir.Drop:
		all = []int{t.Target}
	case *mir.Call:
		all = []int{t.Target}
	case *mir.Assert:
		all = []int{t.Target}
	case *mir.InlineAsm:
		all = []int{t.Target}
	}
	return slices.DeleteFunc(all, func(block int) bool { return block == mir.NoBlock })
}

// rankBlocks numbers the blocks in reverse postorder.
func rankBlocks(body *mir.Body) []int {
	ranks, seen, next := make([]int, len(body.Blocks)), make([]bool, len(body.Blocks)), len(body.Blocks)
	var visit func(int)
	visit = func(block int) {
		if seen[block] {
			return
		}
		seen[block] = true
		for _, successor := range successors(body.Blocks[block].Terminator) {
			visit(successor)
		}
		ranks[block] = next
		next--
	}
	visit(0)
	return ranks
}

// edge passes the current state to a MIR block, and returns the kernel block to jump to.
func (l *lowering) edge(f *frame, index int) int {
	if block := f.body.Blocks[index]; len(block.Statements) == 0 && l.evaluation == nil {
		// rustc shares one such block among a whole function, so only the jump says where the fault is.
		if _, ok := block.Terminator.Kind.(*mir.Unreachable); ok {
			l.Kernel.Blocks = append(l.Kernel.Blocks, kernel.Block{Terminator: unreachable, Span: l.Span})
			return len(l.Kernel.Blocks) - 1
		}
	}
	l.DropTemporaries(0)
	p, isNew := f.points[index], f.points[index] == nil
	if isNew {
		p = &point{frame: f, index: index, block: l.NewBlock(), entry: ir.State{}, span: l.Span, callees: map[string]*frame{}}
		if f.call != nil {
			p.order = slices.Clip(f.call.order)
		}
		p.order, f.points[index] = append(p.order, f.ranks[index]), p
	}
	if l.evaluation != nil {
		l.evaluation.next = p
	} else if changed := l.Join(p.entry, l.State); (isNew || changed) && !slices.Contains(l.pending, p) {
		l.pending = append(l.pending, p)
	}
	return p.block
}

func (l *lowering) jump(f *frame, index int) { l.End(kernel.Goto{Target: l.edge(f, index)}) }

// walk lowers blocks until the state before each is stable. Only a block's last visit counts.
func (l *lowering) walk() {
	for visits := 0; len(l.pending) > 0; visits++ {
		l.check(l.ctx.Err())
		if visits > maxVisits {
			l.Unsupported("a kernel of this size")
		}
		p := slices.MinFunc(l.pending, func(a, b *point) int { return slices.Compare(a.order, b.order) })
		l.pending = slices.DeleteFunc(l.pending, func(other *point) bool { return other == p })
		l.cursor, l.Cursor = cursor{}, ir.Cursor{State: p.entry.Clone(), Span: p.span}
		l.clearBlock(p.block)
		l.failures[p.block] = l.Attempt(func() { l.visit(p) })
	}
	l.reportFailure(0, map[int]bool{})
}

// reportFailure stops at the first reachable block that could not be lowered.
func (l *lowering) reportFailure(block int, seen map[int]bool) {
	if !seen[block] {
		seen[block] = true
		l.check(l.failures[block])
		for _, next := range l.Kernel.Blocks[block].Terminator.Successors() {
			l.reportFailure(next, seen)
		}
	}
}

func (l *lowering) visit(p *point) {
	l.frame, l.point, l.Block, l.Doomed = p.frame, p, p.block, -1
	block := p.frame.body.Blocks[p.index]
	l.attachHints(p)
	for _, statement := range block.Statements {
		l.moveTo(statement.Site)
		l.parts = 0
		l.statement(statement)
		l.DropTemporaries(0)
		if l.Doomed == l.Block {
			l.End(unreachable)
			return
		}
	}
	l.moveTo(block.Terminator.Site)
	l.parts = 0
	l.terminator(block.Terminator)
}

// clearBlock readies a block to be lowered again.
func (l *lowering) clearBlock(block int) {
	l.Kernel.Blocks[block] = kernel.Block{}
	l.aliases.ClearBlock(block)
}
