// Package lower turns a function's MIR into a [kernel.Kernel]. Start with [Lower].
//
// It is an abstract interpreter that emits code as it goes. It inlines calls and drops, splits
// aggregates into scalar locals, and tracks which constants each local can hold, so that it resolves
// pointers to locals and never reads an arm that cannot run. An optimiser then shortens the result.
//
// No proof covers this package, so a misread statement yields a theorem about the wrong kernel. It
// never skips or guesses: what it cannot read is a [*kernel.Unsupported].
package lower

import (
	"context"
	"errors"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/noalias"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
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
	var known traits
	for {
		l = newLowering(ctx, entry, known, ir.New(entry.Name, entry.Span, known.lifted))
		err = l.Attempt(func() { result = l.run(options) })
		if l.found.lifted = l.Seen; l.found == known {
			return l, result, err
		}
		known = l.found
	}
}

// traits are rare properties of a kernel that need longer code. A pass that finds one starts over.
type traits struct {
	// pointersWrap is set if a pointer can leave its allocation without a fault.
	pointersWrap bool
	// punsBuffers is set if a buffer with a [cell] is accessed at another type.
	punsBuffers bool
	// flat holds the variables in which a pointer moves from field to field, and bytewise those of
	// them in which it reaches a part of a number.
	flat, bytewise variableSet
	// fillsByField is set if a field of a MaybeUninit is used before the whole has a value.
	fillsByField bool
	lifted       ir.Defaults
}

// lowering is the state of one kernel's translation.
type lowering struct {
	*isa.Machine
	// What has been used of the limits.
	inlinedCalls, statements, parts int

	ctx   context.Context
	entry Entry
	crate *rustc.Crate
	// coreIsReal is set unless a module or a dependency has taken the name `core`.
	coreIsReal bool
	// known is what this pass takes for granted, and found adds what it has seen.
	known, found traits

	cursor
	backendNotes
	pending []*point
	// failures holds what stopped a block, which matters if the block stays reachable.
	failures map[int]error

	aliases *noalias.Tracker
	// captures holds the types of what each closure captures.
	captures    map[string][]*mir.Type
	targets     []target
	constants   map[string]value
	allocations map[any]int
	// sharedOwners holds the one copy of each function that declares shared memory.
	sharedOwners map[string]functionCopy
	sharedUses   []sharedUse
	parameters   scope
	// elements gives the type of each buffer's elements.
	elements map[*ir.Buffer]*mir.Type
	// The options of these two locals, which no code sets, list allocations. See [lowering.expose].
	exposed, exposedReadOnly int
	views                    map[*term.Term]*views
	missesCore               bool
	updatesSharedRefs        bool
	// What cuda-oxide's attributes say: sized marks the axes that they give more than one thread.
	sized             [3]bool
	uncheckedIndexing bool
	dynamicAlignment  int
	// onlyTested marks the sizes of the launch that nothing reads but a [flatnessTest].
	onlyTested map[int]bool
	// cells lists what stays valid in each allocation, and loadedFrom the address of each loaded number.
	cells       map[*term.Term][]cell
	loadedFrom  map[*term.Term]kernel.Address
	unusedHints map[kernel.Span]contract.NotBuilt
}

func newLowering(ctx context.Context, entry Entry, known traits, b *ir.Builder) *lowering {
	l := &lowering{
		ctx: ctx, entry: entry, crate: entry.Crate, known: known, found: known,
		elements: map[*ir.Buffer]*mir.Type{},
		failures: map[int]error{}, constants: map[string]value{}, allocations: map[any]int{},
		onlyTested: map[int]bool{}, views: map[*term.Term]*views{},
		sharedOwners: map[string]functionCopy{},
		cells:        map[*term.Term][]cell{}, loadedFrom: map[*term.Term]kernel.Address{}, unusedHints: map[kernel.Span]contract.NotBuilt{},
	}
	l.backendNotes = newBackendNotes()
	l.entry.Contract = contract.Merge(entry.Contract)
	l.Machine = isa.NewMachine(b, func() any { return meetingSite{l.point, l.instruction} })
	l.Admit, l.Kernel.Contract.EarlyExit = l.admit, l.entry.Contract.EarlyExit
	l.exposed, l.exposedReadOnly = l.NewLocals(allocationKind, 1), l.NewLocals(allocationKind, 1)
	l.aliases, l.captures = noalias.NewTracker(l.Builder, l, l.entry.Contract.SharedRefWrites), map[string][]*mir.Type{}
	return l
}

func (l *lowering) run(options Options) *Result {
	isCore, err := l.crate.IsCore(l.ctx)
	l.check(err)
	l.coreIsReal = isCore
	l.assumeGap(l.crate.Gaps().Accesses)
	l.frame = l.newFrame(l.entryInstance(), nil)
	l.measureParameters()
	l.parameters = l.scopeOf(l.bindParameters())
	translation, err := l.entry.Contract.Translate(l.parameters)
	if err != nil { // `p == q` is no mistake once the code turns out to test it too
		_ = l.Attempt(func() { l.lowerBody(&contract.Translation{}) })
	}
	l.check(err)
	l.Kernel.Contract.Requires = append(l.Kernel.Contract.Requires, translation.Requires...)
	l.dropInexactEnsures(translation)
	l.Kernel.Contract.Ensures = translation.Ensures
	calls := l.lowerBody(translation)
	l.attachProtocols(translation.Protocols)
	l.CheckUsage()
	l.checkPadding()
	l.measureMemory()
	l.SeparateAddresses()
	if l.assumeLaunch(translation, options.Strict); l.crate.Dialect != rustc.Stock {
		l.dropFlatAxes()
	}
	if l.Settle(l.crate.Arch()) {
		l.Check(validate.Optimise(l.Kernel, l.entry.Optimiser))
	}
	l.aliases.Finish(calls, l.entry.Optimiser)
	return &Result{l.Kernel, translation.UnbuiltRequires, translation.UnbuiltEnsures, l.listUnusedHints(), calls}
}

func (l *lowering) lowerBody(written *contract.Translation) []SynchronisingCall {
	l.jump(l.frame, 0)
	l.walk()
	l.checkSharedPlacement()
	calls := l.aliases.Enforce()
	l.openFloats()
	l.aliases.InCalls(calls, l.openFloats)
	l.Span = l.entry.Span
	checks := l.FindAddressChecks(l.globalStatics(), insertedCheck)
	if err := validate.Optimise(l.Kernel, l.entry.Optimiser); err != nil {
		l.Unsupported("%v", err)
	}
	l.NoteTests(written, checks)
	return calls
}

func (l *lowering) globalStatics() (allocations []int) {
	for key, allocation := range l.allocations {
		if _, isStatic := key.(staticKey); isStatic && l.IsIn(term.Int(allocation), kernel.Global) {
			allocations = append(allocations, allocation)
		}
	}
	return allocations
}

func (l *lowering) entryInstance() *rustc.Instance {
	if l.entry.Instance != nil {
		instance, err := l.crate.Resolve(l.ctx, l.entry.Instance)
		l.check(err)
		return instance
	}
	if len(l.entry.Function.Generics) > 0 {
		l.Unsupported("a generic kernel without an instance that cuq can name, in its crate or in cuq.toml,")
	}
	body, err := l.crate.Body(l.entry.Function.Item)
	l.check(err)
	return &rustc.Instance{Body: body, Crate: l.crate}
}

// check stops the current statement if there is an error.
func (l *lowering) check(err error) {
	if unknown, ok := errors.AsType[*rustc.UnknownError](err); ok {
		l.Unsupported("code that needs a missing fact (%s)", unknown.Reason)
	}
	l.Check(err)
}

// assumeGap lists one of the input's [rustc.Gaps], and reports whether it has that one.
func (l *lowering) assumeGap(line string) bool {
	if line != "" {
		l.Assume("%s", line)
	}
	return line != ""
}

func spanOf(span mir.Span) kernel.Span {
	return kernel.Span{File: span.File, Line: span.Line, Column: span.Col, EndLine: span.EndLine, EndColumn: span.EndCol}
}
