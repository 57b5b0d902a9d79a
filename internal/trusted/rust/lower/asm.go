package lower

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
	"github.com/cuq-verifier/cuq/ptx"
)

// assembly lowers one asm! block.
type assembly struct {
	*lowering
	source    *mir.InlineAsm
	template  *ptx.Template
	registers map[ptx.Operand]*register
	current   ptx.Instruction
	// wroteLate is set once a `lateout` or `inlateout` operand is written.
	wroteLate bool
	// optionNames gives another syntax's words for the options of `asm!`.
	optionNames map[string]string
	executor    isa.Executor
}

// register holds an unsigned number of some width, or a pointer.
type register struct {
	slot slot
	bits int
	// inWindow is set while it holds an address of the shared space, which is no generic address.
	inWindow bool
}

var (
	registerWidths = map[string]int{"reg16": 16, "reg32": 32, "reg64": 64}
	bytePointer    = mir.PtrTo(u8Type, true)
)

func (l *lowering) newAssembly(source *mir.InlineAsm) *assembly {
	a := &assembly{lowering: l, source: source, registers: map[ptx.Operand]*register{}}
	a.executor = isa.Executor{Machine: l.Machine, Thread: a}
	return a
}

func (l *lowering) inlineAsm(t *mir.InlineAsm) {
	a := l.newAssembly(t)
	a.run(t.Template, a.readOperands())
	outputs := map[int]value{}
	for i, operand := range t.Operands {
		if operand.Out != nil {
			outputs[i] = l.snapshot(a.output(i, l.typeOf(*operand.Out)))
		}
	}
	for i, operand := range t.Operands {
		if operand.Out != nil {
			l.write(*operand.Out, outputs[i])
		}
	}
	if t.Target == mir.NoBlock {
		l.End(unreachable)
	} else {
		l.jump(l.frame, t.Target)
	}
}

func placeholder(index int) ptx.Operand { return ptx.Operand{Kind: ptx.Placeholder, Index: index} }

// readOperands fills the registers of the inputs, and returns the text of the constants.
func (a *assembly) readOperands() map[int]string {
	constants := map[int]string{}
	for i, operand := range a.source.Operands {
		switch {
		case operand.Kind == mir.AsmConst:
			constants[i] = a.bits(a.operand(operand.In)).String()
		case registerWidths[operand.Register] == 0:
			a.Unsupported("this kind of operand of `asm!`")
		default:
			r := a.declare(placeholder(i), registerWidths[operand.Register])
			if operand.In != nil {
				a.input(r, a.operand(operand.In))
			}
		}
	}
	return constants
}

func (a *assembly) run(template string, constants map[int]string) {
	var err error
	a.template, err = ptx.ParseTemplate(template, constants)
	a.checkPTX(err)
	for _, declared := range a.template.Registers {
		a.declare(ptx.Operand{Kind: ptx.Declared, Name: declared.Name}, declared.Type.Bits)
	}
	for i, instruction := range a.template.Instructions {
		a.current, a.executor.Current, a.instruction = instruction, instruction, i
		a.checkOptions()
		a.checkRegisters()
		a.guarded()
	}
	a.instruction = 0
}

func (l *lowering) checkPTX(err error) {
	if problem, ok := errors.AsType[*ptx.Error](err); ok {
		l.Unsupported("the inline PTX `%s` (%s)", problem.Text, problem.Reason)
	}
	l.check(err)
}

func (a *assembly) Refuse(format string, args ...any) {
	a.Unsupported("the inline PTX `%s` (%s)", a.current.Text, fmt.Sprintf(format, args...))
}

func (a *assembly) declare(name ptx.Operand, bits int) *register {
	a.registers[name] = &register{slot: (&variable{temporary: true}).whole(), bits: bits}
	return a.registers[name]
}

func (a *assembly) input(r *register, v value) {
	if a.registerBits(v.typ) > r.bits {
		a.Unsupported("a `%s` in a register of %d bits", v.typ, r.bits)
	}
	if isPointer(v.typ) {
		a.writeColumns(r.slot, v.columns)
		return
	}
	ty := a.scalarType(v.typ)
	bits := a.unsigned(ty, a.bits(v))
	if ty.Bits() < r.bits { // the rest of the register is not defined
		bits = term.Add(bits, term.Mul(term.Const(ty.Count()), a.AnyValue(r.kind().Type, "")))
	}
	a.fill(r, bits)
}

func (a *assembly) output(index int, t *mir.Type) value {
	r := a.registers[placeholder(index)]
	v, holdsPointer := a.held(r)
	switch {
	case r.inWindow:
		a.Unsupported("an address of the shared space that leaves its `asm!` block without `cvta.shared`")
	case holdsPointer && isPointer(t):
		return value{t, v.columns}
	case holdsPointer:
		return a.scalar(t, a.expose(a.pointer(v)))
	case isPointer(t):
		return a.fromExposed(a.bits(v)).value(t)
	}
	return a.scalar(t, a.bits(v))
}

func (r *register) kind() kernel.Local { return kernel.Local{Type: term.IntegerType(r.bits, false)} }

func (a *assembly) fill(r *register, number *term.Term) {
	r.inWindow = false
	a.writeColumns(r.slot, []column{single("", r.kind(), a.Hold(r.kind(), number))})
}

// held returns what a register holds, which is any number before it is written.
func (a *assembly) held(r *register) (v value, holdsPointer bool) {
	if len(a.readColumns(r.slot)) == 0 {
		a.fill(r, a.AnyValue(r.kind().Type, ""))
	}
	v = a.snapshot(value{bytePointer, a.readColumns(r.slot)})
	_, holdsPointer = v.column(allocationPath)
	return v, holdsPointer
}

// register returns the register that an operand names, or nil if it is of another kind.
func (a *assembly) register(operand ptx.Operand) *register {
	r := a.registers[ptx.Operand{Kind: operand.Kind, Index: operand.Index, Name: operand.Name}]
	if r == nil && operand.Kind == ptx.Placeholder {
		a.Refuse("it has no operand %d", operand.Index)
	}
	return r
}

func (a *assembly) Number(operand ptx.Operand, ty term.Type) *term.Term {
	var result *term.Term
	switch r := a.register(operand); {
	case operand.Kind == ptx.Immediate:
		result = term.Const(operand.Value)
	case operand.Kind == ptx.Special:
		result = a.specialRegister(operand.Name[1:])
	case r != nil && !r.inWindow && r.bits >= ty.Bits():
		if v, holdsPointer := a.held(r); holdsPointer {
			result = a.expose(a.pointer(v))
		} else {
			result = a.bits(v)
		}
	}
	if result == nil {
		a.Refuse("one of its operands cannot be read as a number of %d bits", ty.Bits())
	}
	if operand.Negated {
		result = term.Not(result)
	}
	return a.Wrap(ty, result)
}

// address reads an operand that holds a pointer, and reports whether it does.
func (a *assembly) address(operand ptx.Operand) (p pointer, inWindow, ok bool) {
	if operand.Kind == ptx.Symbol {
		return pointer{allocation: term.Int(a.sharedSymbol(operand.Name)), offset: term.Zero, access: writable}, true, true
	}
	if r := a.register(operand); r != nil {
		if v, holdsPointer := a.held(r); holdsPointer {
			return a.pointer(v), r.inWindow, true
		}
	}
	return pointer{}, false, false
}

func (a *assembly) Residue(operand ptx.Operand, ty term.Type) *term.Term {
	return a.Number(operand, ty)
}

func (a *assembly) SetNumber(result ptx.Operand, ty term.Type, number *term.Term) {
	a.fill(a.register(result), a.Wrap(ty, number))
}

func (a *assembly) Width(result ptx.Operand) int {
	if r := a.register(result); r != nil {
		return r.bits
	}
	return 0
}

func (a *assembly) setAddress(p pointer, inWindow bool) {
	if r := a.register(a.current.Results[0]); r != nil {
		if a.current.Guard != nil || r.bits < 64 && !inWindow {
			a.Refuse("an address is written under a guard, or to a narrow register")
		}
		a.writeColumns(r.slot, p.value(bytePointer).columns)
		r.inWindow = inWindow
	}
}

func (a *assembly) guarded() {
	condition := term.One
	if guard := a.current.Guard; guard != nil {
		condition = a.Number(*guard, term.Bool)
		// Both paths must leave a number in each register that the instruction names.
		for i, operand := range slices.Concat(a.current.Results, a.current.Sources) {
			if r := a.register(operand); r != nil {
				if _, holdsPointer := a.held(r); holdsPointer && i < len(a.current.Results) {
					a.Refuse("an address is overwritten under a guard")
				}
			}
		}
	}
	switch a.current.Op {
	case ptx.Trap:
		a.Require(kernel.Panic, term.Not(condition), "traps")
	case ptx.Exit:
		a.branch(condition, func() { a.End(kernel.Return{}) })
	default:
		a.when(condition, a.execute)
	}
}

// checkRegisters stops where the result depends on which registers the compiler picks. It may go on
// keeping a variable in that of an input, or give the same one to a late output.
func (a *assembly) checkRegisters() {
	in, wroteLate := a.current, a.wroteLate
	for i, operand := range a.source.Operands {
		written := slices.Contains(in.Results, placeholder(i))
		read := slices.Contains(in.Sources, placeholder(i)) || in.Address != nil && in.Address.Base == placeholder(i)
		switch {
		case operand.Kind == mir.AsmIn && written:
			a.Refuse("it writes to an `in` operand, which must be `inout`")
		case operand.Kind == mir.AsmIn && read && wroteLate:
			a.Refuse("it reads an input after a late output is written, which may share its register")
		}
		a.wroteLate = a.wroteLate || written && operand.Late
	}
}

// checkOptions stops at a block that does what its options rule out, since the compiler relies on them.
func (a *assembly) checkOptions() {
	op := a.current.Op
	writes := slices.Contains([]ptx.Op{ptx.St, ptx.Atom, ptx.Red, ptx.Fence, ptx.Barrier, ptx.WarpBarrier}, op)
	synchronises := op == ptx.Ld && a.current.Semantics != ptx.Weak
	hasEffect := slices.Contains([]ptx.Op{ptx.Shfl, ptx.Vote, ptx.Redux, ptx.Match, ptx.Trap, ptx.Exit}, op)
	for _, option := range a.source.Options {
		if option == "NOMEM" && (writes || op == ptx.Ld) || option == "READONLY" && (writes || a.current.Semantics == ptx.Acquire) ||
			option == "PURE" && (writes || synchronises || hasEffect) {
			a.Refuse("%s rules it out", cmp.Or(a.optionNames[option], "the option `"+strings.ToLower(option)+"`"))
		}
	}
}
