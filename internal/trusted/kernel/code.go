package kernel

import "github.com/cuq-verifier/cuq/internal/trusted/term"

// Block is a run of statements and the jump that ends it.
type Block struct {
	Statements []Statement
	Terminator Terminator
	// Span is the terminator's place in the source.
	Span Span
	// Invariants are the user's hints for the loop that this block heads. They are never trusted.
	Invariants []Invariant
}

// Condition is that of the block's branch, or nil if it ends otherwise.
func (b Block) Condition() *term.Term {
	branch, _ := b.Terminator.(Branch)
	return branch.Condition
}

// Invariant is a condition over locals and inputs that the user expects to hold at a loop's head.
type Invariant struct {
	Condition *term.Term
	// IsRank says that Condition is no condition, but a number that each iteration lowers.
	IsRank bool
	Text   string
	Span   Span
}

// Statement is an instruction with its place in the source.
type Statement struct {
	Instruction Instruction
	Span        Span
}

// Instruction is one of the types below. A value that it puts in a local wraps to the local's type.
//
//sumtype:decl
type Instruction interface{ instruction() }

// Assign sets a local.
type Assign struct {
	Target int
	Value  *term.Term
}

// Choose sets a local to any value, for a result that Rust or PTX leaves open.
type Choose struct {
	Target int
	// Function and Operands tell a concrete run which value is realistic, such as "ex2" of one
	// operand. The result and the operands are floats of Target's width. Without a Function it is zero,
	// and the Operands only say what the value is computed from.
	Function string
	Operands []*term.Term
	// MadeUp describes the value, such as "the result of `ex2`", if the compiled kernel has a fixed one
	// that cuq does not compute. A fault that depends on it is no refutation.
	MadeUp string
}

// Pick reads local First+Index, one of Count locals that hold an array.
type Pick struct {
	Target       int
	First, Count int
	Index        *term.Term
}

// Put sets local First+Index, one of Count locals that hold an array.
type Put struct {
	First, Count int
	Index, Value *term.Term
}

// Require faults unless its condition holds.
type Require struct {
	// Otherwise is Memory for every undefined operation that is no race or divergence.
	Otherwise Property
	Condition *term.Term
	// Reason completes "thread 0 ...", for reports: "divides by zero".
	Reason string
	// Help says what to do about it, if the reason alone tells.
	Help string
	// Supposed tells the search that the condition describes the value just chosen. Coq never sees it.
	Supposed bool
}

// Load reads a value of its target's type.
type Load struct {
	Target  int
	Address Address
	Mode    Mode
	// InFlight is as for a [Store].
	InFlight bool
}

// Store writes a value, wrapped to Type.
type Store struct {
	Type    term.Type
	Address Address
	Mode    Mode
	Value   *term.Term
	// InFlight marks an access that an asynchronous copy makes again, since it has not completed. Coq never sees it.
	InFlight bool
}

// Update is an atomic read-modify-write. It loads Target, and then stores Value if Condition
// holds; both see the loaded Target. If it stores nothing, its ordering is Failure.
type Update struct {
	Target           int
	Address          Address
	Success, Failure Ordering
	Scope            Scope
	Condition, Value *term.Term
}

// Fence is a memory fence.
type Fence struct {
	Ordering Ordering
	Scope    Scope
}

// Meet waits for a group of threads, and sets Target to the group's answer.
type Meet struct {
	Target int
	// Name counts from 1. Calls meet only if they share it, as the copies of one call do.
	Name int
	// Operation, such as "shfl.down", is set unless the instruction is aligned. From sm_70 on, calls with
	// the same one may meet. Coq never sees it.
	Operation string
	// Repeats counts the instructions right after it that it stands for too. Coq never sees it.
	// It is -1 if the meeting is a part of an instruction that another stands for.
	Repeats int
	// Counted is "sync" or "arrive" if it stands for a barrier with a number of threads. Coq never sees it.
	Counted string
	Kind    Collective
	// Mask names the lanes of the caller's warp. It is nil where the whole block meets.
	Mask *term.Term
	// Value is what this thread contributes. Source is the lane that a Shuffle reads; of any other kind, it
	// is a number on which all who meet must agree. Neither is nil.
	Value, Source *term.Term
}

// Collective says what a meeting computes.
type Collective uint8

// The collectives. A meeting orders memory if it is a Sync or of the whole block.
const (
	Sync    Collective = iota // answers zero
	Tally                     // answers how many threads gave a value other than zero
	Ballot                    // answers which lanes did, one bit each
	Shuffle                   // answers the value of the source lane
	Match                     // answers which lanes gave the source as their value
)

func (c Collective) String() string {
	return [...]string{"Sync", "Tally", "Ballot", "Shuffle", "Match"}[c]
}

// AsksForSource reports whether the answer depends on the source. Any other source numbers an iteration.
func (c Collective) AsksForSource() bool { return c == Shuffle || c == Match }

// OrdersMemory reports whether accesses before the meeting happen before those after it.
func (m Meet) OrdersMemory() bool { return m.Mask == nil || m.Kind == Sync }

func (Assign) instruction()  {}
func (Choose) instruction()  {}
func (Pick) instruction()    {}
func (Put) instruction()     {}
func (Require) instruction() {}
func (Load) instruction()    {}
func (Store) instruction()   {}
func (Update) instruction()  {}
func (Fence) instruction()   {}
func (Meet) instruction()    {}

// Address is a byte offset into an allocation, with the alignment that the access needs.
type Address struct {
	Allocation, Offset *term.Term
	Align              int
}

// Ordering is Rust's atomic ordering.
type Ordering uint8

// The orderings.
const (
	Relaxed Ordering = iota
	Acquire
	Release
	AcqRel
	SeqCst
)

func (o Ordering) String() string {
	return [...]string{"Relaxed", "Acquire", "Release", "AcqRel", "SeqCst"}[o]
}

// Acquires reports whether a read with this ordering does.
func (o Ordering) Acquires() bool { return o == Acquire || o == AcqRel || o == SeqCst }

// Releases reports whether a write with this ordering does.
func (o Ordering) Releases() bool { return o == Release || o == AcqRel || o == SeqCst }

// Scope is the set of threads among which an atomic operation holds.
type Scope uint8

// The scopes, by PTX's names.
const (
	Cta Scope = iota
	Gpu
	Sys
)

func (s Scope) String() string { return [...]string{"Cta", "Gpu", "Sys"}[s] }

// Mode says how an access synchronises. The zero Mode is a plain access.
type Mode struct {
	Atomic   bool
	Ordering Ordering
	Scope    Scope
}

// Terminator is one of the types below. Blocks are named by their index.
//
//sumtype:decl
type Terminator interface {
	Successors() []int
	terminator()
}

// Goto continues at a block.
type Goto struct{ Target int }

// Branch continues at Yes if its condition holds, and else at No.
type Branch struct {
	Condition *term.Term
	Yes, No   int
}

// Return ends the thread.
type Return struct{}

// Abort is a fault: a panic, or code that is undefined to reach.
type Abort struct {
	Fault  Property
	Reason string
}

func (Goto) terminator()   {}
func (Branch) terminator() {}
func (Return) terminator() {}
func (Abort) terminator()  {}

// Successors lists the blocks that can follow.
func (g Goto) Successors() []int { return []int{g.Target} }

// Successors lists the blocks that can follow.
func (b Branch) Successors() []int { return []int{b.Yes, b.No} }

// Successors lists the blocks that can follow.
func (Return) Successors() []int { return nil }

// Successors lists the blocks that can follow.
func (Abort) Successors() []int { return nil }

// Site is a statement of a block or, one past the last statement, its terminator.
type Site struct{ Block, Index int }

// SpanAt is the place in the source of a site.
func (k *Kernel) SpanAt(site Site) Span {
	if site.Block >= len(k.Blocks) {
		return k.Span
	}
	block := k.Blocks[site.Block]
	if site.Index < len(block.Statements) {
		return block.Statements[site.Index].Span
	}
	return block.Span
}

// InstructionAt is the instruction at a site, or nil for a terminator.
func (k *Kernel) InstructionAt(site Site) Instruction {
	if site.Block < len(k.Blocks) && site.Index < len(k.Blocks[site.Block].Statements) {
		return k.Blocks[site.Block].Statements[site.Index].Instruction
	}
	return nil
}
