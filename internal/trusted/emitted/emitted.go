// Package emitted turns the PTX that a compiler has emitted into a [kernel.Kernel]. Start with [Lower].
//
// It inlines calls, splits each register into the webs of its definitions and uses, finds the variables and
// buffers that each web can point into, and has package isa translate the instructions.
//
// No proof covers this package. It never skips or guesses: what it cannot read is a [*kernel.Unsupported].
package emitted

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/internal/trusted/validate"
	"github.com/cuq-verifier/cuq/ptx"
)

// Entry is a kernel that is not lowered yet.
type Entry struct {
	Name string
	// Span is its header, in the source if that is known.
	Span     kernel.Span
	Contract *contract.Contract
	Code     Code
	Bind     Binder
	// IsOwn says which source files a location may name. It is nil if none can be read.
	IsOwn     func(file string) bool
	Optimiser validate.Optimiser
	// IsConstant reports whether the source is known to let nothing change a variable. It may be nil.
	IsConstant func(symbol string) bool
	// IsCPP is set if the source is C++, and Variables then has those that a contract can name.
	IsCPP     bool
	Variables map[string]Variable
}

// Variable is one of a module's, as its source declares it.
type Variable struct {
	Symbol string
	Layout contract.Layout
}

// Binder makes a kernel's arguments, of which the contract says which may overlap.
type Binder func(context.Context, *ir.Builder, *contract.Contract) ir.Signature

// Options say what is assumed.
type Options struct {
	// Strict drops the assumptions about the launch's shape that go beyond the hardware's limits.
	Strict bool
}

// Result is a lowered kernel, with the clauses that it leaves out.
type Result struct {
	*ir.Draft
	UnbuiltRequires, UnbuiltEnsures []contract.NotBuilt
}

// Lower translates a kernel. The error is a [*kernel.Unsupported] for a construct without
// semantics, and a [*contract.Error] for a mistake in the contract.
func Lower(ctx context.Context, entry Entry, options Options) (result *Result, err error) {
	entry.Contract = contract.Merge(entry.Contract)
	for lifted := (ir.Defaults{}); ; {
		t := &thread{entry: entry, sizes: map[int]int{}, growths: map[int]int{}, buffers: map[int]*object{}}
		t.Machine = isa.NewMachine(ir.New(entry.Name, entry.Span, lifted), func() any { return t.current })
		if err = t.Attempt(func() { result = t.lower(ctx, options) }); t.Seen == lifted {
			return result, err
		}
		lifted = t.Seen
	}
}

// thread emits the code that each thread runs.
type thread struct {
	*isa.Machine
	*program
	entry    Entry
	executor *isa.Executor
	current  *step
	// starts has the kernel's block for each of the program's.
	starts map[int]int
	// sizes bounds the bits of each unwrapped local, but for what a loop adds to it. See [thread.growthOf] for growths.
	sizes, growths map[int]int
	buffers        map[int]*object
}

func (t *thread) lower(ctx context.Context, options Options) *Result {
	clauses := t.entry.Contract
	t.Kernel.Contract.EarlyExit = clauses.EarlyExit
	signature := t.entry.Bind(ctx, t.Builder, clauses)
	t.program = inline(t.Builder, t.entry, signature.Arguments)
	t.splitWebs()
	t.findOrigins()
	t.allocate()
	t.deferLoads()
	t.measure()
	allocations := len(t.Kernel.Allocations)
	signature.Scope = variableScope{signature.Scope, t}
	written, mistake := clauses.Translate(signature.Scope)
	if len(t.Kernel.Allocations) > allocations && !t.entry.IsCPP { // no name ties it to a variable of the PTX
		t.Unsupported("a contract that speaks of a static, for emitted code,")
	}
	if mistake != nil { // `p == q` is no mistake once the code turns out to test it too
		_ = t.Attempt(func() { t.lowerBody(ctx, &contract.Translation{}) })
		t.Check(mistake)
	}
	if t.NoteTests(written, ir.AddressChecks{}); t.Seen != t.Lifted {
		return nil // the contract alone calls for another pass
	}
	t.Kernel.Contract.Requires = append(t.Kernel.Contract.Requires, written.Requires...)
	t.Kernel.Contract.Ensures = written.Ensures
	t.lowerBody(ctx, written)
	t.attachProtocols(written.Protocols)
	t.CheckUsage()
	t.SeparateAddresses()
	if clauses.EarlyExit {
		t.Assume("allow early_exit: a thread that has returned holds no barrier up")
	}
	t.AssumeLaunch(written, ir.Launch{Strict: options.Strict, Sized: t.boundBlock()})
	if t.Settle() {
		t.Check(validate.Optimise(t.Kernel, t.entry.Optimiser))
	}
	return &Result{t.Draft(signature.Scope), written.UnbuiltRequires, written.UnbuiltEnsures}
}

func (t *thread) lowerBody(ctx context.Context, written *contract.Translation) {
	t.starts = map[int]int{}
	for _, first := range t.order {
		t.starts[first] = t.NewBlock()
	}
	t.End(kernel.Goto{Target: t.starts[0]})
	for _, first := range t.order {
		t.Check(ctx.Err())
		t.Block, t.executor = t.starts[first], &isa.Executor{Machine: t.Machine, Thread: t, IsCompiled: true}
		block := t.block(first)
		for _, s := range block {
			t.run(t.postpone(s))
			t.DropTemporaries(0)
		}
		if last := block[len(block)-1]; last.Op != ptx.Bra && len(t.successors(first)) > 0 {
			t.End(kernel.Goto{Target: t.starts[first+len(block)]})
		}
	}
	t.Expand()
	t.OpenNaNs(ir.DemandIn(t.Kernel))
	t.Span = t.entry.Span
	checks := t.FindAddressChecks(nil)
	if err := validate.Optimise(t.Kernel, t.entry.Optimiser); err != nil {
		t.Unsupported("%v", err)
	}
	t.NoteTests(written, checks)
}

// run translates a step, perhaps in the midst of another.
func (t *thread) run(s *step) {
	defer func(outer *step, in ptx.Instruction, span kernel.Span) {
		if outer != nil {
			t.current, t.executor.Current, t.Span = outer, in, span
		} else {
			t.current = nil
		}
	}(t.current, t.executor.Current, t.Span)
	t.current, t.executor.Current, t.Span = s, t.withSign(s.Instruction), s.span
	switch {
	case s.refusal != "":
		t.Refuse("%s", s.refusal)
	case s.Op == enter:
		t.enter(s)
	case s.Op == printf:
		t.print(s)
	case s.Op == ptx.Bra:
		t.jump(s)
	case s.Op == ptx.Exit:
		t.End(kernel.Return{})
	case s.Op == ptx.Trap:
		t.End(kernel.Abort{Fault: kernel.Panic, Reason: cmp.Or(s.Mode, "traps")})
	case s.Op == ptx.Selp && (t.isDeferred(s.Sources[0]) || t.isDeferred(s.Sources[1])):
		t.choose(s)
	case !t.moveAddress(s):
		t.executor.Execute()
	}
}

func (t *thread) jump(s *step) {
	if len(s.Sources) == 0 {
		var jump kernel.Terminator = kernel.Goto{Target: t.starts[s.targets[0]]}
		if s.Guard != nil {
			jump = kernel.Branch{Condition: t.Number(*s.Guard, term.Bool), Yes: t.starts[s.targets[0]], No: t.starts[s.targets[1]]}
		}
		t.End(jump)
		return
	}
	index := t.Number(s.Sources[0], term.U32)
	for i, target := range s.targets {
		t.Fork(term.Equal(index, term.Int(i)), func() { t.End(kernel.Goto{Target: t.starts[target]}) })
	}
	t.End(kernel.Abort{Fault: kernel.Memory, Reason: "jumps outside its table of branches"})
}

func (t *thread) Refuse(format string, args ...any) {
	t.Unsupported("the PTX `%s` (%s)", t.current.Text, fmt.Sprintf(format, args...))
}

// attachProtocols finds the cells that are variables, by their names.
func (t *thread) attachProtocols(protocols []kernel.Protocol) {
	for _, stated := range protocols {
		if stated.Allocation == 0 {
			stated.Allocation = 1 + slices.IndexFunc(t.Kernel.Allocations, func(a kernel.Allocation) bool { return a.Name == stated.Cells })
		}
		if stated.Allocation == 0 {
			t.Check(&contract.Error{Span: stated.Span, Message: "`" + stated.Cells + "` is no buffer or variable of this kernel; check its spelling"})
		}
		t.Kernel.Contract.Protocols = append(t.Kernel.Contract.Protocols, stated)
	}
}

// boundBlock assumes what the entry's directives say of a block, since no other launch starts. It returns the axes that they size.
func (t *thread) boundBlock() (sized [3]bool) {
	directives := t.entry.Code.Function.Directives
	if most := directives[".maxntid"]; most != nil {
		threads := 1
		for _, size := range most {
			threads *= size
		}
		text := fmt.Sprintf("a block has at most %d threads, as `.maxntid` says", threads)
		t.Given(term.AtMost(kernel.BlockSize, term.Int(threads)), text)
		t.Assume("%s", text)
	}
	if exact := directives[".reqntid"]; exact != nil {
		for axis, size := range slices.Concat(exact, []int{1, 1})[:3] {
			sized[axis] = size != 1
			t.Given(term.Equal(term.Input(kernel.BlockDimX+axis), term.Int(size)), fmt.Sprintf("block_dim.%s == %d", ir.Axes[axis], size))
		}
		t.Assume("a block has the shape that `.reqntid` says")
	}
	return sized
}

// measure fills in what the kernel asks of the architecture.
func (t *thread) measure() {
	const largeParametersVersion = 81
	f, module := &t.Kernel.Footprint, t.entry.Code.Module
	f.Arch, f.LargeParameters = fmt.Sprint("sm_", module.Target), module.Version >= largeParametersVersion && module.Target >= 70
	for _, o := range t.used {
		piece := kernel.Piece{Size: o.Size, Align: o.Align, Name: o.name, Span: o.firstUse}
		if o.Space == ptx.SharedSpace && !o.Extern {
			f.StaticShared = append(f.StaticShared, piece)
		}
	}
	for _, o := range t.parameters {
		f.Parameters = append(f.Parameters, kernel.Piece{Size: o.Size, Align: o.Align, Name: o.name})
	}
}
