package lower

import (
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/internal/trusted/tidy"
	"github.com/cuq-verifier/cuq/mir"
)

// cursor is where the translation stands, in the MIR and in the kernel.
type cursor struct {
	frame *frame
	point *point
	site  mir.Site
	span  kernel.Span
	// instruction counts within an asm! block.
	instruction int
	// accessTag is that of the pointer which the latest address comes from.
	accessTag *term.Term

	block int
	// doomed is the last block that got a check which always fails.
	doomed int
	state  state
	// temporaries are the locals that live until the current MIR statement ends.
	temporaries []int
	// evaluation is set while a constant's body runs.
	evaluation *evaluation
}

func (l *lowering) newBlock() int {
	l.kernel.Blocks = append(l.kernel.Blocks, kernel.Block{})
	return len(l.kernel.Blocks) - 1
}

// newLocals adds count consecutive locals, and returns the first.
func (l *lowering) newLocals(local kernel.Local, count int) int {
	first := kernel.FirstLocal + len(l.kernel.Locals)
	for range count {
		l.kernel.Locals = append(l.kernel.Locals, local)
	}
	return first
}

// temporary adds a local that can hold any value.
func (l *lowering) temporary(kind kernel.Local) int {
	local := l.newLocals(kind, 1)
	l.temporaries, l.state[local] = append(l.temporaries, local), nil
	return local
}

// dropTemporaries forgets all but the first few temporaries.
func (l *lowering) dropTemporaries(keep int) {
	for _, local := range l.temporaries[keep:] {
		delete(l.state, local)
	}
	l.temporaries = l.temporaries[:keep]
}

func (l *lowering) emit(instruction kernel.Instruction) {
	if l.evaluation != nil {
		if in, ok := instruction.(kernel.Assign); !ok || !in.Value.IsConst() {
			l.unsupported("a constant whose value depends on memory or on an open result, or whose evaluation fails,")
		}
		return
	}
	l.note(instruction)
	l.markInstruction(instruction)
	block := &l.kernel.Blocks[l.block]
	block.Statements = append(block.Statements, kernel.Statement{Instruction: instruction, Span: l.span})
}

func (l *lowering) end(terminator kernel.Terminator) {
	l.kernel.Blocks[l.block].Terminator, l.kernel.Blocks[l.block].Span = terminator, l.span
}

func (l *lowering) simplify(t *term.Term) *term.Term { return tidy.Simplify(l.kernel, t) }

// set assigns a local. A nil term leaves it without a value.
func (l *lowering) set(local int, t *term.Term) {
	if t == nil {
		delete(l.state, local)
		return
	}
	t = l.simplify(t)
	l.state[local] = l.optionsOf(t).wrapped(l.kernel.Type(local))
	l.emit(kernel.Assign{Target: local, Value: t})
}

// hold puts a term in a temporary, which later assignments do not affect.
func (l *lowering) hold(kind kernel.Local, t *term.Term) *term.Term {
	if t = l.simplify(t); t.IsConst() {
		return term.Const(kind.Type.Wrap(t.Value))
	}
	local := l.temporary(kind)
	l.set(local, t)
	return l.get(local)
}

// wrap brings a term into the range of a type.
func (l *lowering) wrap(ty term.Type, t *term.Term) *term.Term {
	return l.hold(kernel.Local{Type: ty}, t)
}

// anyValue is a result that Rust or PTX leaves open. See [kernel.Choose].
func (l *lowering) anyValue(ty term.Type, function string, operands ...*term.Term) *term.Term {
	choose := kernel.Choose{Target: l.temporary(kernel.Local{Type: ty}), Function: function, Operands: operands}
	if function != "" {
		choose.MadeUp = "the result of `" + function + "`"
	}
	l.emit(choose)
	return term.Var(choose.Target)
}

// madeUp is any value, in place of one that cuq does not compute.
func (l *lowering) madeUp(ty term.Type, what string) *term.Term {
	local := l.temporary(kernel.Local{Type: ty})
	l.emit(kernel.Choose{Target: local, MadeUp: what})
	return term.Var(local)
}

func (l *lowering) require(fault kernel.Property, condition *term.Term, reason string) {
	if condition = l.simplify(condition); !condition.IsTrue() {
		l.emit(kernel.Require{Otherwise: fault, Condition: condition, Reason: reason})
	}
	if condition == term.Zero {
		l.doomed = l.block
	}
}

// defined makes it undefined behaviour for the condition to fail.
func (l *lowering) defined(condition *term.Term, reason string) {
	l.require(kernel.Memory, condition, reason)
}

// either lowers a two-way choice within one MIR statement.
func (l *lowering) either(condition *term.Term, yes, no func() value) value {
	if condition = l.simplify(condition); condition.IsTrue() {
		return yes()
	} else if condition.IsConst() {
		return no()
	}
	arms, after := [2]int{l.newBlock(), l.newBlock()}, l.newBlock()
	l.end(kernel.Branch{Condition: condition, Yes: arms[0], No: arms[1]})
	before, joined := l.state, state{}
	result := (&variable{temporary: true}).whole()
	var t *mir.Type
	for i, arm := range []func() value{yes, no} {
		l.block, l.state = arms[i], before.clone()
		v := arm()
		t = v.typ
		l.writeColumns(result, v.columns)
		l.end(kernel.Goto{Target: after})
		l.join(joined, l.state)
	}
	l.block, l.state = after, joined
	return value{t, l.readColumns(result)}
}

// when lowers an effect that happens only if a condition holds.
func (l *lowering) when(condition *term.Term, effect func()) {
	l.either(condition, func() value { effect(); return unit }, func() value { return unit })
}

// repeat lowers a loop from zero up to count within one MIR statement.
func (l *lowering) repeat(count *term.Term, body func(index *term.Term)) {
	count = l.wrap(term.U64, count)
	counter := l.temporary(kernel.Local{Type: term.U64})
	index := term.Var(counter)
	l.emit(kernel.Assign{Target: counter, Value: term.Zero})
	head, first, after := l.newBlock(), l.newBlock(), l.newBlock()
	l.end(kernel.Goto{Target: head})
	l.block = head
	l.end(kernel.Branch{Condition: term.Less(index, count), Yes: first, No: after})
	entry, outer := l.state, len(l.temporaries)
	for again := true; again; again = l.join(entry, l.state) {
		l.block, l.state = first, entry.clone()
		l.clearBlock(first)
		body(index)
		l.emit(kernel.Assign{Target: counter, Value: term.Add(index, term.One)})
		l.end(kernel.Goto{Target: head})
		l.dropTemporaries(outer)
	}
	l.block, l.state = after, entry
}

func notEqual(a, b *term.Term) *term.Term { return term.Not(term.Equal(a, b)) }

func isMultiple(t *term.Term, of int) *term.Term {
	return term.Equal(term.Mod(t, term.Int(of)), term.Zero)
}

func minimum(a, b *term.Term) *term.Term { return term.If(term.Less(b, a), b, a) }

func maximum(a, b *term.Term) *term.Term { return term.If(term.Less(b, a), a, b) }

func greatest(ty term.Type) *term.Term { return term.Sub(term.Const(ty.Limit()), term.One) }

func clamp(ty term.Type, t *term.Term) *term.Term {
	least := term.Const(ty.Min())
	return term.If(term.Less(t, least), least, minimum(t, greatest(ty)))
}
