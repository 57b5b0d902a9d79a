// Package noalias applies Rust's rule on references to a kernel as it is lowered. The lowering tells a
// [Tracker] of calls and accesses, and then calls [Tracker.Enforce]. No proof covers it.
package noalias

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// Call identifies one inlined copy of a function. Calls are compared with ==.
type Call any

// Protector is a pointer among the arguments of a call. If it is a reference that rustc marks
// `noalias`, what is reached through it during the call is reserved to it.
type Protector struct {
	Call  Call
	Local int
	// Path leads from the argument to the pointer.
	Path string
}

// Reference is a protector that rustc marks `noalias`.
type Reference struct {
	*mir.Type
	// Description is for reports.
	Description string
}

// Pointee is what a protector points into as it enters its call.
type Pointee struct {
	Allocation *term.Term
	// Variables are those that Allocation may stand for.
	Variables []any
	// Referent is what it covers as a reference to a type. It may leave parts out.
	Referent func(*mir.Type) []Interval
}

// Place is a part of a variable.
type Place struct {
	Variable any
	Path     string
	// Locals is asked late, since a variable gains locals as it is written.
	Locals func() []Interval
}

// Program is what the rule needs to know of the MIR.
type Program interface {
	// OpenCalls lists the calls that are under way, innermost first.
	OpenCalls() []Call
	// Reference is nil unless a protector is one.
	Reference(Protector) *Reference
	// StoresVariants reports whether an enum is stored in an allocation.
	StoresVariants(allocation *term.Term) bool
}

// Tracker follows one kernel's lowering. A pointer's tag numbers the set of protectors that it derives from.
type Tracker struct {
	*ir.Builder
	program Program
	// sharedRefWrites is set if the contract allows atomic writes through a shared reference.
	sharedRefWrites bool

	protectors []Protector
	// sets holds indices of protectors, in ascending order. Set 0 is empty.
	sets [][]int
	tags map[string]*term.Term
	// exposed is a local that no code sets. Its options are the tags of pointers that became numbers.
	exposed int
	// marks holds those of each block.
	marks map[int][]mark
}

// NewTracker starts before any code is emitted.
func NewTracker(b *ir.Builder, program Program, sharedRefWrites bool) *Tracker {
	return &Tracker{
		Builder: b, program: program, sharedRefWrites: sharedRefWrites,
		sets: [][]int{nil}, tags: map[string]*term.Term{"[]": term.Zero}, exposed: b.NewLocals(TagKind, 1), marks: map[int][]mark{},
	}
}

// protection is a protector with the marks that concern it.
type protection struct {
	Protector
	index   int
	entries []mark
	// during are the marks within its call, and accesses those of them that may reach what it points into.
	during, accesses []mark
}

// Enforce changes the lowered code for the rule: during a call, what is reached
// through a `noalias` argument and written is reached in no other way. The kernel checks the rule
// within each thread. Between threads it can fail only in the calls that are returned.
func (t *Tracker) Enforce() []SynchronisingCall {
	var marks []mark
	for _, block := range flow.Order(t.Kernel) {
		marks = append(marks, t.marks[block]...)
	}
	t.refuseFormerVariants(marks)
	all, checks := t.protections(marks), newEdits()
	calls := t.synchronisingCalls(all, marks)
	for _, p := range all {
		if t.Span = p.entries[0].span; t.mayAlias(p) {
			if r := t.program.Reference(p.Protector); r != nil {
				t.monitor(p, r, checks)
			}
		}
	}
	if len(checks.before) > 0 {
		t.Kernel.Blocks = checks.applied(t.Kernel.Blocks)
	}
	return calls
}

func (t *Tracker) protections(marks []mark) []protection {
	entries, during := map[int][]mark{}, map[Call][]mark{}
	for _, m := range marks {
		if m.pointee != nil {
			entries[m.protector] = append(entries[m.protector], m)
		}
		for _, c := range m.calls {
			during[c] = append(during[c], m)
		}
	}
	var all []protection
	for index, p := range t.protectors {
		var allocations ir.Options
		var variables []any
		for _, entry := range entries[index] {
			allocations, variables = append(allocations, entry.allocations...), append(variables, entry.pointee.Variables...)
		}
		accesses := slices.DeleteFunc(slices.Clone(during[p.Call]), func(m mark) bool {
			return !overlap(m.allocations, allocations) && !slices.Contains(variables, m.place.Variable)
		})
		if len(accesses) > 0 {
			all = append(all, protection{p, index, entries[index], during[p.Call], accesses})
		}
	}
	return all
}
