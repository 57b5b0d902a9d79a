package isa

import (
	"cmp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

// Open is the variable that stands for whatever a [Formula] leaves open.
var Open = term.Var(0)

// Formula gives the first result of an instruction that only computes, as one term over its sources.
func Formula(in ptx.Instruction, sources []*term.Term) *term.Term {
	b := ir.New("", kernel.Span{}, ir.Defaults{})
	t := &symbolic{builder: b, in: in, sources: sources, values: map[*term.Term]*term.Term{}, result: Open}
	e := Executor{Machine: NewMachine(b, nil), Thread: t, Current: in}
	if b.Attempt(e.compute) != nil {
		return Open
	}
	value := func(local *term.Term) *term.Term { return cmp.Or(t.values[local], Open) }
	for _, statement := range b.Kernel.Blocks[0].Statements {
		if assign, ok := statement.Instruction.(kernel.Assign); ok {
			t.values[term.Var(assign.Target)] = term.Wrap(b.Kernel.Type(assign.Target), assign.Value.Substitute(value))
		}
	}
	return t.result.Substitute(value)
}

// symbolic is a thread with one instruction's registers, and no memory.
type symbolic struct {
	Thread
	builder *ir.Builder
	in      ptx.Instruction
	sources []*term.Term
	// values gives each of the builder's locals as a term over the sources.
	values map[*term.Term]*term.Term
	result *term.Term
}

func (t *symbolic) Number(operand ptx.Operand, ty term.Type) *term.Term {
	if operand.Kind == ptx.Immediate && !operand.Negated {
		return term.Const(ty.Wrap(operand.Value))
	}
	local := term.Var(t.builder.Temporary(kernel.Local{Type: ty}))
	t.values[local] = term.Wrap(ty, t.sources[slices.Index(t.in.Sources, operand)])
	return local
}

func (t *symbolic) Residue(operand ptx.Operand, ty term.Type) *term.Term {
	return t.Number(operand, ty)
}

func (t *symbolic) SetNumber(register ptx.Operand, ty term.Type, number *term.Term) {
	if register == t.in.Results[0] {
		t.result = term.Wrap(ty, number)
	}
}

func (t *symbolic) Width(ptx.Operand) int { return 0 }

func (t *symbolic) Refuse(format string, args ...any) { t.builder.Unsupported(format, args...) }
