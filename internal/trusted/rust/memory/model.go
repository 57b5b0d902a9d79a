// Package memory gives Rust's places and pointers their meaning: loads and stores of variables and of allocations,
// the bytes of values, and the checks whose failure is undefined behaviour.
package memory

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/frames"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/noalias"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Model lowers the accesses of one pass over a kernel.
type Model struct {
	*frames.Stack
	Aliases *noalias.Tracker
	// UpdatesSharedRefs is set once an atomic may write through a shared reference.
	UpdatesSharedRefs bool

	contract *contract.Contract
	// known is what this pass takes for granted, and found adds what it has seen.
	known, found Traits
	allocations  map[any]int
	// The options of these two locals, which no code sets, list allocations. See [Model.Expose].
	exposed, exposedReadOnly int
	views                    map[*term.Term]*views
	// inWindow holds the allocations whose addresses in the shared space become numbers.
	inWindow map[int]bool
	stored   storedPointers
	// cells lists what stays valid in each allocation, and loadedFrom the address of each loaded number.
	cells      map[*term.Term][]cell
	loadedFrom map[*term.Term]kernel.Address
	// guarded lists what a write at another type could leave invalid.
	guarded map[*term.Term][]cell
}

// NewModel sees each instruction that is emitted from then on.
func NewModel(stack *frames.Stack, c *contract.Contract, known Traits) *Model {
	mem := &Model{
		Stack: stack, contract: c, known: known, found: known, allocations: map[any]int{}, inWindow: map[int]bool{},
		views: map[*term.Term]*views{}, cells: map[*term.Term][]cell{}, guarded: map[*term.Term][]cell{}, loadedFrom: map[*term.Term]kernel.Address{},
	}
	mem.Admit = mem.admit
	mem.exposed, mem.exposedReadOnly = mem.NewLocals(values.AllocationKind, 1), mem.NewLocals(values.AllocationKind, 1)
	mem.Aliases = noalias.NewTracker(mem.Builder, mem, c.SharedRefWrites)
	return mem
}

// admit records and checks an instruction that is about to be emitted. A constant's body emits none.
func (mem *Model) admit(instruction kernel.Instruction) bool {
	if mem.Evaluation != nil {
		if in, ok := instruction.(kernel.Assign); !ok || !in.Value.IsConst() {
			mem.Unsupported("a constant whose value depends on memory or on an open result, or whose evaluation fails,")
		}
		return false
	}
	if noalias.Orders(instruction) {
		mem.Aliases.OutdateVariants()
	}
	switch in := instruction.(type) {
	case kernel.Store:
		mem.requireCellsKept(in.Address, in.Type, in.Value)
	case kernel.Update:
		stored := in.Value
		if slices.Contains(stored.Vars(), in.Target) {
			stored = nil
		}
		mem.requireCellsKept(in.Address, mem.Kernel.Type(in.Target), stored)
	case kernel.Assign, kernel.Choose, kernel.Pick, kernel.Put, kernel.Require, kernel.Load, kernel.Fence, kernel.Meet:
	}
	mem.Aliases.MarkInstruction(instruction, mem.AccessTag)
	return true
}

// Traits are rare properties of a kernel that need longer code. A pass that finds one starts over.
type Traits struct {
	// pointersWrap is set if a pointer can leave its allocation without a fault.
	pointersWrap bool
	// punsBuffers is set if a buffer whose elements have invalid values is accessed at another type.
	punsBuffers bool
	// flat holds the variables in which a pointer moves from field to field, and bytewise those of
	// them in which it reaches a part of a number.
	flat, bytewise variableSet
	// fillsByField is set if a field of a MaybeUninit is used before the whole has a value.
	fillsByField bool
	Lifted       ir.Defaults
}

// ClearBlock readies a block to be lowered again.
func (mem *Model) ClearBlock(block int) {
	mem.Kernel.Blocks[block] = kernel.Block{}
	mem.Aliases.ClearBlock(block)
}

// repeat lowers a loop from zero up to count within one MIR statement.
func (mem *Model) repeat(count *term.Term, body func(index *term.Term)) {
	count = mem.Wrap(term.U64, count)
	counter := mem.Temporary(kernel.Local{Type: term.U64})
	index := term.Var(counter)
	mem.Emit(kernel.Assign{Target: counter, Value: term.Zero})
	head, first, after := mem.NewBlock(), mem.NewBlock(), mem.NewBlock()
	mem.End(kernel.Goto{Target: head})
	mem.Block = head
	mem.End(kernel.Branch{Condition: term.Less(index, count), Yes: first, No: after})
	entry, outer := mem.State, len(mem.Temporaries)
	for again := true; again; again = mem.Join(entry, mem.State) {
		mem.Block, mem.State = first, entry.Clone()
		mem.ClearBlock(first)
		body(index)
		mem.Emit(kernel.Assign{Target: counter, Value: term.Add(index, term.One)})
		mem.End(kernel.Goto{Target: head})
		mem.DropTemporaries(outer)
	}
	mem.Block, mem.State = after, entry
}

// FoundTraits are those that this pass took for granted, and those that it has seen.
func (mem *Model) FoundTraits() Traits {
	found := mem.found
	found.Lifted = mem.Seen
	return found
}
