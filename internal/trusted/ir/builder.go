// Package ir builds a [kernel.Kernel] for a front end. It emits code while it tracks which constants each local
// can hold, and makes the inputs, the allocations and the default assumptions. It knows no source language.
package ir

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/simplify"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Builder is the state of one pass over a kernel's source.
type Builder struct {
	Kernel *kernel.Kernel
	Cursor
	// Admit sees each instruction first, if it is set, and says whether to emit it.
	Admit func(kernel.Instruction) bool
	// Lifted is what this pass does without, and Seen adds what it finds. If they end up different, the front end starts over.
	Lifted, Seen Defaults
	// InputOptions lists the values of the inputs that are tags.
	InputOptions map[*term.Term]Options
	Buffers      []*Buffer
	// Addressed holds the allocations whose addresses become numbers.
	Addressed map[int]bool
	// Written holds the allocations that some store may reach.
	Written map[*term.Term]bool

	unasked  map[unaskedTest]bool
	asserted map[addressCheck]bool
	tookFlat [3]bool
}

// Cursor is where the next instruction goes.
type Cursor struct {
	Span  kernel.Span
	Block int
	// Doomed is the last block that got a check which always fails.
	Doomed int
	State  State
	// Temporaries are the locals that live until the source's current statement ends.
	Temporaries []int
}

// Defaults lists the default assumptions that a kernel's own code contradicts.
type Defaults struct {
	// varies marks the axes that a lane took to be flat, and that are not. See [Builder.IsFlat].
	varies [3]bool
	tests  *pointerTests
	// Arrives is set if a thread can arrive at a barrier without waiting there.
	Arrives bool
}

// New starts a kernel, at its entry block.
func New(name string, span kernel.Span, lifted Defaults) *Builder {
	b := &Builder{
		Kernel: &kernel.Kernel{Name: name, Span: span}, Lifted: lifted, Seen: lifted, InputOptions: map[*term.Term]Options{},
		Addressed: map[int]bool{}, Written: map[*term.Term]bool{}, unasked: map[unaskedTest]bool{}, asserted: map[addressCheck]bool{},
	}
	b.Cursor = Cursor{Span: span, State: State{}, Block: b.NewBlock()}
	return b
}

// Emit appends an instruction to the current block.
func (b *Builder) Emit(instruction kernel.Instruction) {
	if b.Admit != nil && !b.Admit(instruction) {
		return
	}
	b.noteAccess(instruction)
	block := &b.Kernel.Blocks[b.Block]
	block.Statements = append(block.Statements, kernel.Statement{Instruction: instruction, Span: b.Span})
}

// NewBlock adds an empty block.
func (b *Builder) NewBlock() int {
	b.Kernel.Blocks = append(b.Kernel.Blocks, kernel.Block{})
	return len(b.Kernel.Blocks) - 1
}

// NewLocals adds count consecutive locals, and returns the first.
func (b *Builder) NewLocals(local kernel.Local, count int) int {
	first := kernel.FirstLocal + len(b.Kernel.Locals)
	for range count {
		b.Kernel.Locals = append(b.Kernel.Locals, local)
	}
	return first
}

// Temporary adds a local that can hold any value.
func (b *Builder) Temporary(kind kernel.Local) int {
	local := b.NewLocals(kind, 1)
	b.Temporaries, b.State[local] = append(b.Temporaries, local), nil
	return local
}

// DropTemporaries forgets all but the first few temporaries.
func (b *Builder) DropTemporaries(keep int) {
	for _, local := range b.Temporaries[keep:] {
		delete(b.State, local)
	}
	b.Temporaries = b.Temporaries[:keep]
}

// End ends the current block.
func (b *Builder) End(terminator kernel.Terminator) {
	b.Kernel.Blocks[b.Block].Terminator, b.Kernel.Blocks[b.Block].Span = terminator, b.Span
}

// Simplify returns a shorter term of the same value.
func (b *Builder) Simplify(t *term.Term) *term.Term { return simplify.Term(b.Kernel, t) }

// Set assigns a local. A nil term leaves it without a value.
func (b *Builder) Set(local int, t *term.Term) {
	if t == nil {
		delete(b.State, local)
		return
	}
	t = b.Simplify(t)
	b.State[local] = b.OptionsOf(t).Wrapped(b.Kernel.Type(local))
	b.Emit(kernel.Assign{Target: local, Value: t})
}

// Hold puts a term in a temporary, which later assignments do not affect.
func (b *Builder) Hold(kind kernel.Local, t *term.Term) *term.Term {
	if t = b.Simplify(t); t.IsConst() {
		return term.Const(kind.Type.Wrap(t.Value))
	}
	local := b.Temporary(kind)
	b.Set(local, t)
	return b.Get(local)
}

// Wrap brings a term into the range of a type.
func (b *Builder) Wrap(ty term.Type, t *term.Term) *term.Term {
	return b.Hold(kernel.Local{Type: ty}, t)
}

// AnyValue is a result that the language leaves open. See [kernel.Choose].
func (b *Builder) AnyValue(ty term.Type, function string, operands ...*term.Term) *term.Term {
	choose := kernel.Choose{Target: b.Temporary(kernel.Local{Type: ty}), Function: function, Operands: operands}
	if function != "" {
		choose.MadeUp = "the result of `" + function + "`"
	}
	b.Emit(choose)
	return term.Var(choose.Target)
}

// MadeUp is any value, in place of one that cuq does not compute from the operands.
func (b *Builder) MadeUp(ty term.Type, what string, operands ...*term.Term) *term.Term {
	local := b.Temporary(kernel.Local{Type: ty})
	b.Emit(kernel.Choose{Target: local, MadeUp: what, Operands: operands})
	return term.Var(local)
}

// AnyResult stands for the result of a function or an instruction, and says so in the report.
func (b *Builder) AnyResult(ty term.Type, name string, operands ...*term.Term) *term.Term {
	b.Assume("`%s` may return any value", name)
	return b.MadeUp(ty, "the result of `"+name+"`", operands...)
}

// Require makes it a fault for the condition to fail.
func (b *Builder) Require(fault kernel.Property, condition *term.Term, reason string) {
	if condition = b.Simplify(condition); !condition.IsTrue() {
		b.Emit(kernel.Require{Otherwise: fault, Condition: condition, Reason: reason})
	}
	if condition == term.Zero {
		b.Doomed = b.Block
	}
}

// Defined makes it undefined behaviour for the condition to fail.
func (b *Builder) Defined(condition *term.Term, reason string) {
	b.Require(kernel.Memory, condition, reason)
}

// Undecided stands for what the model cannot tell. Where the condition holds, no proof of the property gets past
// this point, and no refutation ends at it.
func (b *Builder) Undecided(property kernel.Property, condition *term.Term, reason string) {
	if condition = b.Simplify(condition); condition != term.Zero {
		b.Require(property, term.Not(term.And(condition, b.MadeUp(term.Bool, "whether a thread "+reason))), reason)
	}
}

// When emits an effect that happens only if a condition holds. It must set none of the front end's variables.
func (b *Builder) When(condition *term.Term, effect func()) {
	if condition = b.Simplify(condition); condition.IsConst() {
		if condition.IsTrue() {
			effect()
		}
		return
	}
	yes, after := b.NewBlock(), b.NewBlock()
	b.End(kernel.Branch{Condition: condition, Yes: yes, No: after})
	before := b.State
	b.Block, b.State = yes, before.Clone()
	effect()
	b.End(kernel.Goto{Target: after})
	b.Join(before, b.State)
	b.Block, b.State = after, before
}

// Until repeats an effect, under the same rule, until the condition that it returns holds.
func (b *Builder) Until(effect func() *term.Term) {
	head, after := b.NewBlock(), b.NewBlock()
	b.End(kernel.Goto{Target: head})
	b.Block = head
	b.End(kernel.Branch{Condition: b.Simplify(effect()), Yes: after, No: head})
	b.Block = after
}

// Rewrite has emit make a finished block's code again, from its statements.
func (b *Builder) Rewrite(block int, emit func([]kernel.Statement)) {
	old, admit := b.Kernel.Blocks[block], b.Admit
	b.Kernel.Blocks[block].Statements, b.Block, b.State, b.Admit = nil, block, State{}, nil
	emit(old.Statements)
	b.Span, b.Admit = old.Span, admit
	b.End(old.Terminator)
}

// Fork lets leave end a block of its own if a condition holds, and goes on where it does not.
func (b *Builder) Fork(condition *term.Term, leave func()) {
	yes, no := b.NewBlock(), b.NewBlock()
	b.End(kernel.Branch{Condition: condition, Yes: yes, No: no})
	before := b.Cursor
	b.Block, b.State, b.Temporaries = yes, b.State.Clone(), slices.Clone(b.Temporaries)
	leave()
	b.Cursor, b.Block = before, no
}
