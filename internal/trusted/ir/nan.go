package ir

import (
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// OpenNaNs gives a computed NaN any sign and payload wherever its bits are read. Rust and PTX leave them open,
// and the constant folder and the hardware do differ, but the model's arithmetic has one NaN.
func (b *Builder) OpenNaNs(d *Demand) {
	shown := map[*term.Term]term.Format{}
	for t, how := range d.terms {
		if f, ok := formatOfNaN(t); ok && how != asFloat(f) {
			shown[t] = f
		}
	}
	if len(shown) == 0 {
		return
	}
	b.RewriteBlocks(func(_ int, instruction kernel.Instruction) kernel.Instruction {
		return kernel.MapOperands(instruction, func(operand *term.Term) *term.Term {
			opened := map[*term.Term]*term.Term{}
			operand.Walk(func(t *term.Term) {
				if f, ok := shown[t]; ok {
					other := b.AnyValue(f.Type(), "")
					opened[t] = term.If(term.And(term.IsNaN(f, t), term.IsNaN(f, other)), other, t)
				}
			})
			return operand.Replace(opened)
		})
	})
}

// formatOfNaN recognises a term that can compute a NaN.
func formatOfNaN(t *term.Term) (term.Format, bool) {
	if t.Is(term.OpFloat) {
		return t.Op.Format, t.Op.Float.YieldsNaN()
	}
	return formatOfExtreme(t)
}

// formatOfExtreme recognises [term.LeastFloat] and [term.GreatestFloat].
func formatOfExtreme(t *term.Term) (term.Format, bool) {
	if !t.Is(term.OpIf) || !t.Args[2].Is(term.OpIf) || !t.Args[2].Args[0].Is(term.OpFloat) {
		return 0, false
	}
	equal := t.Args[2].Args[0]
	f, a, b := equal.Op.Format, equal.Args[0], equal.Args[1]
	return f, t == term.LeastFloat(f, a, b) || t == term.GreatestFloat(f, a, b)
}

// RewriteBlocks passes each reachable instruction through change, which may emit code ahead of it.
func (b *Builder) RewriteBlocks(change func(block int, instruction kernel.Instruction) kernel.Instruction) {
	for _, index := range flow.Order(b.Kernel) {
		statements := b.Kernel.Blocks[index].Statements
		b.Kernel.Blocks[index].Statements = nil
		for _, statement := range statements {
			b.Cursor = Cursor{Block: index, Span: statement.Span, State: State{}}
			statement.Instruction = change(index, statement.Instruction)
			b.Kernel.Blocks[index].Statements = append(b.Kernel.Blocks[index].Statements, statement)
		}
	}
}
