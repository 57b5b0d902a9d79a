// Package assembly lowers inline PTX. It binds Rust's values to registers, and leaves what an instruction
// means to [isa].
package assembly

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/frames"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/memory"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
	"github.com/cuq-verifier/cuq/ptx"
)

// Assembler lowers the blocks of one kernel.
type Assembler struct {
	*memory.Model
	// OnlyTested marks the sizes of the launch that nothing reads but a [flatnessTest].
	OnlyTested map[int]bool

	// sharedOwners holds the one copy of each function that declares shared memory.
	sharedOwners map[string]frames.Call
	sharedUses   []sharedUse
}

// New starts a pass.
func New(model *memory.Model) *Assembler {
	return &Assembler{Model: model, OnlyTested: map[int]bool{}, sharedOwners: map[string]frames.Call{}}
}

// block lowers one asm! block.
type block struct {
	*Assembler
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
	slot values.Slot
	bits int
	// inWindow is set while it holds an address of the shared space, which is no generic address.
	inWindow bool
}

var (
	registerWidths = map[string]int{"reg16": 16, "reg32": 32, "reg64": 64}
	bytePointer    = mir.PtrTo(types.U8, true)
)

func (as *Assembler) newAssembly(source *mir.InlineAsm) *block {
	a := &block{Assembler: as, source: source, registers: map[ptx.Operand]*register{}}
	a.executor = isa.Executor{Machine: as.Machine, Thread: a}
	return a
}

// Inline lowers an asm! block, and returns its outputs by their positions among the operands.
func (as *Assembler) Inline(t *mir.InlineAsm, evaluate func(mir.Operand) values.Value) map[int]values.Value {
	a := as.newAssembly(t)
	a.run(t.Template, a.readOperands(evaluate))
	outputs := map[int]values.Value{}
	for i, operand := range t.Operands {
		if operand.Out != nil {
			outputs[i] = as.Snapshot(a.output(i, as.TypeOf(*operand.Out)))
		}
	}
	return outputs
}

func placeholder(index int) ptx.Operand { return ptx.Operand{Kind: ptx.Placeholder, Index: index} }

// readOperands fills the registers of the inputs, and returns the text of the constants.
func (a *block) readOperands(evaluate func(mir.Operand) values.Value) map[int]string {
	constants := map[int]string{}
	for i, operand := range a.source.Operands {
		switch {
		case operand.Kind == mir.AsmConst:
			constants[i] = a.Bits(evaluate(operand.In)).String()
		case registerWidths[operand.Register] == 0:
			a.Unsupported("this kind of operand of `asm!`")
		default:
			r := a.declare(placeholder(i), registerWidths[operand.Register])
			if operand.In != nil {
				a.input(r, evaluate(operand.In))
			}
		}
	}
	return constants
}

func (a *block) run(template string, constants map[int]string) {
	var err error
	a.template, err = ptx.ParseTemplate(template, constants)
	a.checkPTX(err)
	for _, declared := range a.template.Registers {
		a.declare(ptx.Operand{Kind: ptx.Declared, Name: declared.Name}, declared.Type.Bits)
	}
	for i, instruction := range a.template.Instructions {
		a.current, a.executor.Current, a.Instruction = instruction, instruction, i
		a.checkOptions()
		a.checkRegisters()
		a.guarded()
	}
	a.Instruction = 0
}

func (as *Assembler) checkPTX(err error) {
	if problem, ok := errors.AsType[*ptx.Error](err); ok {
		as.Unsupported("the inline PTX `%s` (%s)", problem.Text, problem.Reason)
	}
	as.CheckFact(err)
}

func (a *block) Refuse(format string, args ...any) {
	a.Unsupported("the inline PTX `%s` (%s)", a.current.Text, fmt.Sprintf(format, args...))
}

func (a *block) declare(name ptx.Operand, bits int) *register {
	a.registers[name] = &register{slot: (&values.Variable{Temporary: true}).Whole(), bits: bits}
	return a.registers[name]
}

func (a *block) input(r *register, v values.Value) {
	if a.registerBits(v.Type) > r.bits {
		a.Unsupported("a `%s` in a register of %d bits", v.Type, r.bits)
	}
	if types.IsPointer(v.Type) {
		a.WriteColumns(r.slot, v.Columns)
		return
	}
	ty := a.ScalarType(v.Type)
	bits := a.Unsigned(ty, a.Bits(v))
	if ty.Bits() < r.bits { // the rest of the register is not defined
		bits = term.Add(bits, term.Mul(term.Const(ty.Count()), a.AnyValue(r.kind().Type, "")))
	}
	a.fill(r, bits)
}

func (a *block) output(index int, t *mir.Type) values.Value {
	r := a.registers[placeholder(index)]
	v, holdsPointer := a.held(r)
	switch {
	case r.inWindow && types.IsPointer(t):
		a.Unsupported("an address of the shared space that leaves its `asm!` block as a pointer, without `cvta.shared`,")
	case r.inWindow:
		return a.Scalar(t, a.ExposeInWindow(a.PointerOf(v)))
	case holdsPointer && types.IsPointer(t):
		return values.Value{Type: t, Columns: v.Columns}
	case holdsPointer:
		return a.Scalar(t, a.Expose(a.PointerOf(v)))
	case types.IsPointer(t):
		return a.FromExposed(a.Bits(v)).Value(t)
	}
	return a.Scalar(t, a.Bits(v))
}

func (r *register) kind() kernel.Local { return kernel.Local{Type: term.IntegerType(r.bits, false)} }

func (a *block) fill(r *register, number *term.Term) {
	r.inWindow = false
	a.WriteColumns(r.slot, []values.Column{values.Single("", r.kind(), a.Hold(r.kind(), number))})
}

// held returns what a register holds, which is any number before it is written.
func (a *block) held(r *register) (v values.Value, holdsPointer bool) {
	if len(a.ReadColumns(r.slot)) == 0 {
		a.fill(r, a.AnyValue(r.kind().Type, ""))
	}
	v = a.Snapshot(values.Value{Type: bytePointer, Columns: a.ReadColumns(r.slot)})
	_, holdsPointer = v.Column(values.AllocationPath)
	return v, holdsPointer
}

// register returns the register that an operand names, or nil if it is of another kind.
func (a *block) register(operand ptx.Operand) *register {
	r := a.registers[ptx.Operand{Kind: operand.Kind, Index: operand.Index, Name: operand.Name}]
	if r == nil && operand.Kind == ptx.Placeholder {
		a.Refuse("it has no operand %d", operand.Index)
	}
	return r
}

func (a *block) Number(operand ptx.Operand, ty term.Type) *term.Term {
	var result *term.Term
	switch r := a.register(operand); {
	case operand.Kind == ptx.Immediate:
		result = term.Const(operand.Value)
	case operand.Kind == ptx.Special:
		result = a.ReadRegister(operand.Name[1:])
	case r != nil && r.bits >= ty.Bits():
		if v, holdsPointer := a.held(r); r.inWindow {
			result = a.ExposeInWindow(a.PointerOf(v))
		} else if holdsPointer {
			result = a.Expose(a.PointerOf(v))
		} else {
			result = a.Bits(v)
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
func (a *block) address(operand ptx.Operand) (p values.Pointer, inWindow, ok bool) {
	if operand.Kind == ptx.Symbol {
		return values.Pointer{Allocation: term.Int(a.sharedSymbol(operand.Name)), Offset: term.Zero, Access: values.Writable}, true, true
	}
	if r := a.register(operand); r != nil {
		if v, holdsPointer := a.held(r); holdsPointer {
			return a.PointerOf(v), r.inWindow, true
		}
	}
	return values.Pointer{}, false, false
}

func (a *block) Residue(operand ptx.Operand, ty term.Type) *term.Term {
	return a.Number(operand, ty)
}

func (a *block) SetNumber(result ptx.Operand, ty term.Type, number *term.Term) {
	a.fill(a.register(result), a.Wrap(ty, number))
}

func (a *block) Width(result ptx.Operand) int {
	if r := a.register(result); r != nil {
		return r.bits
	}
	return 0
}

func (a *block) setAddress(p values.Pointer, inWindow bool) {
	if r := a.register(a.current.Results[0]); r != nil {
		if a.current.Guard != nil || r.bits < 64 && !inWindow {
			a.Refuse("an address is written under a guard, or to a narrow register")
		}
		a.WriteColumns(r.slot, p.Value(bytePointer).Columns)
		r.inWindow = inWindow
	}
}

func (a *block) guarded() {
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
		a.Branch(condition, func() { a.End(kernel.Return{}) })
	default:
		a.When(condition, a.execute)
	}
}

// checkRegisters sees to what depends on which registers the compiler picks. It may go on
// keeping a variable in that of an input, or give the same one to a late output.
func (a *block) checkRegisters() {
	in, wroteLate := a.current, a.wroteLate
	for i, operand := range a.source.Operands {
		written := slices.Contains(in.Results, placeholder(i))
		read := slices.Contains(in.Sources, placeholder(i)) || slices.ContainsFunc(in.Addresses(), func(at ptx.Address) bool { return at.Base == placeholder(i) })
		switch {
		case operand.Kind == mir.AsmIn && written:
			a.Refuse("it writes to an `in` operand, which must be `inout`")
		case operand.Kind == mir.AsmIn && read && wroteLate:
			r := a.register(placeholder(i))
			if _, holdsPointer := a.held(r); holdsPointer {
				a.Refuse("it reads an input after a late output is written, which may share its register")
			}
			a.Assume("an input that inline PTX reads after it has written a late output may hold any value, since the two may share a register")
			a.fill(r, a.MadeUp(r.kind().Type, "an input that is read after a late output is written"))
		}
		a.wroteLate = a.wroteLate || written && operand.Late
	}
}

// checkOptions stops at a block that does what its options rule out, since the compiler relies on them.
func (a *block) checkOptions() {
	op := a.current.Op
	writes := slices.Contains([]ptx.Op{
		ptx.St, ptx.Atom, ptx.Red, ptx.Fence, ptx.Barrier, ptx.WarpBarrier, ptx.Stmatrix, ptx.WmmaStore,
		ptx.Copy, ptx.CopyUnless, ptx.CopyGroup, ptx.BulkCopy, ptx.ProxyFence, ptx.CountedBarrier, ptx.Mbarrier, ptx.ArriveExpecting, ptx.MbarrierWait,
	}, op)
	synchronises := op == ptx.Ld && a.current.Semantics != ptx.Weak
	hasEffect := slices.Contains([]ptx.Op{ptx.Shfl, ptx.Vote, ptx.Redux, ptx.Match, ptx.Elect, ptx.Mma, ptx.Ldmatrix, ptx.WmmaLoad, ptx.Trap, ptx.Exit}, op)
	for _, option := range a.source.Options {
		if option == "NOMEM" && (writes || a.current.Address != nil) || option == "READONLY" && (writes || a.current.Semantics == ptx.Acquire) ||
			option == "PURE" && (writes || synchronises || hasEffect) {
			a.Refuse("%s rules it out", cmp.Or(a.optionNames[option], "the option `"+strings.ToLower(option)+"`"))
		}
	}
}
