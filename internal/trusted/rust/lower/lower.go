// Package lower turns a function's MIR into a [kernel.Kernel]. Start with [Lower].
//
// It is an abstract interpreter that emits code as it goes. It inlines calls and drops, and tracks which constants
// each local can hold, so that it resolves pointers to locals and never reads an arm that cannot run. This package
// walks the blocks, evaluates constants and binds the parameters. What a statement means is up to those beside it.
//
// No proof covers them, so a misread statement yields a theorem about the wrong kernel. They
// never skip or guess: what they cannot read is a [*kernel.Unsupported].
package lower

import (
	"context"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/assembly"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/frames"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/memory"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/noalias"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/operators"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/primitives"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/validate"
	"github.com/cuq-verifier/cuq/mir"
)

// Options say what is assumed.
type Options struct {
	// Strict drops the assumptions about the launch's shape that go beyond the hardware's limits.
	Strict bool
}

// Result is a lowered kernel, with the clauses that it leaves out.
type Result struct {
	Kernel *kernel.Kernel
	// UnbuiltRequires are preconditions missing from the kernel's contract. While there is one, a
	// witness may break the contract.
	UnbuiltRequires []contract.NotBuilt
	// UnbuiltEnsures are postconditions missing from the kernel's contract.
	UnbuiltEnsures []contract.NotBuilt
	// UnusedHints are invariants that no loop could be given. They affect no verdict's truth.
	UnusedHints []contract.NotBuilt
	// SynchronisingCalls hold the part of `memory` that is no fault of Kernel.
	SynchronisingCalls []SynchronisingCall
}

// SynchronisingCall is a part of a [Result].
type SynchronisingCall = noalias.SynchronisingCall

// Lower translates a kernel. The error is a [*kernel.Unsupported] for a construct without
// semantics, and a [*contract.Error] for a mistake in the contract.
func Lower(ctx context.Context, entry Entry, options Options) (*Result, error) {
	l, result, err := lowerFully(ctx, entry, options)
	if err != nil && !l.Kernel.Footprint.Assembles() {
		err = &Oversized{err, l.Kernel.Footprint}
	}
	return result, err
}

func lowerFully(ctx context.Context, entry Entry, options Options) (*lowering, *Result, error) {
	l, result, err := lowerEntry(ctx, entry, options)
	if err == nil || !l.missesCore {
		return l, result, err
	}
	// Asking for each function of core by itself is slower, but gets past the inliner's depth limit.
	if plain, ok := entry.withoutInlining(ctx); ok {
		if l, result, second := lowerEntry(ctx, plain, options); second == nil || !l.missesCore {
			return l, result, second
		}
	}
	return l, nil, err
}

func lowerEntry(ctx context.Context, entry Entry, options Options) (l *lowering, result *Result, err error) {
	var known memory.Traits
	for {
		l = newLowering(ctx, entry, known, ir.New(entry.Name, entry.Span, known.Lifted))
		err = l.Attempt(func() { result = l.run(options) })
		if l.FoundTraits() == known {
			return l, result, err
		}
		known = l.FoundTraits()
	}
}

// lowering is one pass over a kernel's MIR.
type lowering struct {
	*memory.Model
	operators  *operators.Operators
	assembler  *assembly.Assembler
	primitives *primitives.Library

	entry      Entry
	parameters scope
	// elements gives the type of each buffer's elements.
	elements  map[*ir.Buffer]*mir.Type
	constants map[string]values.Value
	pending   []*frames.Point
	// failures holds what stopped a block, which matters if the block stays reachable.
	failures    map[int]error
	missesCore  bool
	unusedHints map[kernel.Span]contract.NotBuilt
}

func newLowering(ctx context.Context, entry Entry, known memory.Traits, b *ir.Builder) *lowering {
	entry.Contract = contract.Merge(entry.Contract)
	l := &lowering{
		entry: entry, elements: map[*ir.Buffer]*mir.Type{}, constants: map[string]values.Value{},
		failures: map[int]error{}, unusedHints: map[kernel.Span]contract.NotBuilt{},
	}
	machine := isa.NewMachine(b, func() any { return meetingSite{l.Point, l.Instruction} })
	machine.Kernel.Contract.EarlyExit = entry.Contract.EarlyExit
	locals := &values.Locals{Context: types.NewContext(ctx, machine, entry.Crate)}
	l.Model = memory.NewModel(frames.NewStack(locals, entry.Function, entry.Namer), entry.Contract, known)
	l.operators, l.assembler = operators.New(l.Model), assembly.New(l.Model)
	l.primitives = primitives.New(l.operators, l.assembler)
	return l
}

func (l *lowering) run(options Options) *Result {
	isCore, err := l.Crate.IsCore(l.Ctx)
	l.CheckFact(err)
	l.CoreIsReal = isCore
	l.AssumeGap(l.Crate.Gaps().Accesses)
	l.Frame = l.NewFrame(l.entryInstance(), nil)
	l.measureParameters()
	l.parameters = l.scopeOf(l.bindParameters())
	translation, err := l.entry.Contract.Translate(l.parameters)
	if err != nil { // `p == q` is no mistake once the code turns out to test it too
		_ = l.Attempt(func() { l.lowerBody(&contract.Translation{}) })
	}
	l.CheckFact(err)
	l.Kernel.Contract.Requires = append(l.Kernel.Contract.Requires, translation.Requires...)
	l.operators.DropInexactEnsures(translation)
	l.Kernel.Contract.Ensures = translation.Ensures
	calls := l.lowerBody(translation)
	l.attachProtocols(translation.Protocols)
	l.CheckUsage()
	l.CheckPadding()
	l.MeasureMemory()
	l.SeparateAddresses()
	if l.assumeLaunch(translation, options.Strict); l.Crate.Dialect != rustc.Stock {
		l.dropFlatAxes()
	}
	if l.Settle() {
		l.Check(validate.Optimise(l.Kernel, l.entry.Optimiser))
	}
	l.Aliases.Finish(calls, l.entry.Optimiser)
	return &Result{l.Kernel, translation.UnbuiltRequires, translation.UnbuiltEnsures, l.listUnusedHints(), calls}
}

func (l *lowering) lowerBody(written *contract.Translation) []SynchronisingCall {
	l.jump(l.Frame, 0)
	l.walk()
	l.assembler.CheckSharedPlacement()
	l.CheckStoredPointers()
	calls := l.Aliases.Enforce()
	l.Expand()
	l.operators.OpenFloats()
	l.Aliases.InCalls(calls, l.operators.OpenFloats)
	l.Span = l.entry.Span
	checks := l.FindAddressChecks(l.GlobalStatics())
	if err := validate.Optimise(l.Kernel, l.entry.Optimiser); err != nil {
		l.Unsupported("%v", err)
	}
	l.NoteTests(written, checks)
	return calls
}

func (l *lowering) entryInstance() *rustc.Instance {
	if l.entry.Instance != nil {
		instance, err := l.Crate.Resolve(l.Ctx, l.entry.Instance)
		l.CheckFact(err)
		return instance
	}
	if len(l.entry.Function.Generics) > 0 {
		l.Unsupported("a generic kernel without an instance that cuq can name, in its crate or in cuq.toml,")
	}
	body, err := l.Crate.Body(l.entry.Function.Item)
	l.CheckFact(err)
	return &rustc.Instance{Body: body, Crate: l.Crate}
}

// meetingSite tells the meetings of a kernel apart: each inlined copy of a call is its own.
type meetingSite struct {
	point       *frames.Point
	instruction int
}
