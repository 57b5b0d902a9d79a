package lower

import (
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// cursor is where the translation stands in the MIR.
type cursor struct {
	frame *frame
	point *point
	site  mir.Site
	// instruction counts within an asm! block.
	instruction int
	// accessTag is that of the pointer which the latest address comes from.
	accessTag *term.Term
	// evaluation is set while a constant's body runs.
	evaluation *evaluation
}

// branch lowers an exit that is taken if a condition holds, and goes on where it does not.
func (l *lowering) branch(condition *term.Term, exit func()) {
	before := l.cursor
	l.Fork(condition, exit)
	l.cursor = before
}

// either lowers a two-way choice within one MIR statement.
func (l *lowering) either(condition *term.Term, yes, no func() value) value {
	if condition = l.Simplify(condition); condition.IsTrue() {
		return yes()
	} else if condition.IsConst() {
		return no()
	}
	arms, after := [2]int{l.NewBlock(), l.NewBlock()}, l.NewBlock()
	l.End(kernel.Branch{Condition: condition, Yes: arms[0], No: arms[1]})
	before, joined := l.State, ir.State{}
	result := (&variable{temporary: true}).whole()
	var t *mir.Type
	for i, arm := range []func() value{yes, no} {
		l.Block, l.State = arms[i], before.Clone()
		v := arm()
		t = v.typ
		l.writeColumns(result, v.columns)
		l.End(kernel.Goto{Target: after})
		l.Join(joined, l.State)
	}
	l.Block, l.State = after, joined
	return value{t, l.readColumns(result)}
}

// when lowers an effect that happens only if a condition holds.
func (l *lowering) when(condition *term.Term, effect func()) {
	l.either(condition, func() value { effect(); return unit }, func() value { return unit })
}

// repeat lowers a loop from zero up to count within one MIR statement.
func (l *lowering) repeat(count *term.Term, body func(index *term.Term)) {
	count = l.Wrap(term.U64, count)
	counter := l.Temporary(kernel.Local{Type: term.U64})
	index := term.Var(counter)
	l.Emit(kernel.Assign{Target: counter, Value: term.Zero})
	head, first, after := l.NewBlock(), l.NewBlock(), l.NewBlock()
	l.End(kernel.Goto{Target: head})
	l.Block = head
	l.End(kernel.Branch{Condition: term.Less(index, count), Yes: first, No: after})
	entry, outer := l.State, len(l.Temporaries)
	for again := true; again; again = l.Join(entry, l.State) {
		l.Block, l.State = first, entry.Clone()
		l.clearBlock(first)
		body(index)
		l.Emit(kernel.Assign{Target: counter, Value: term.Add(index, term.One)})
		l.End(kernel.Goto{Target: head})
		l.DropTemporaries(outer)
	}
	l.Block, l.State = after, entry
}
