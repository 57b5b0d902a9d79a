package compiled

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Kind tells synchronising operations apart.
type Kind uint8

// The kinds. The first four are in the order of [operation] in theories/Trusted/Compiled.v.
const (
	Loading Kind = iota
	Storing
	Updating
	Fencing
	BlockBarrier
	BlockVote
	WarpBarrier
	WarpVote
	WarpShuffle
	// CountedBarrier and OnMbarrier are written in PTX, so their instructions must have the very ordering.
	CountedBarrier
	OnMbarrier
	// Foreign is an instruction that may synchronise in a way that no kernel of cuq's asks for.
	Foreign
)

func (k Kind) String() string {
	return [...]string{"atomic load", "atomic store", "atomic update", "fence", "barrier", "barrier with a vote",
		"warp barrier", "warp vote", "shuffle", "barrier with a count", "operation on an mbarrier", "instruction"}[k]
}

// Operation is an atomic access, a fence or a meeting, of a kernel or of its PTX.
type Operation struct {
	Kind Kind
	Mode kernel.Mode
	// Span is its place in the Rust source, or its line in the PTX, where Text is the instruction.
	Span kernel.Span
	Text string

	size int
	// address is that of an access in the source.
	address kernel.Address
	// failure is the ordering of a conditional update that stores nothing.
	failure kernel.Ordering
	// compares marks a conditional update, and discards a `red`, whose read acquires nothing.
	compares, discards bool
	// optional marks an instruction that may stand for no operation: a fence or a volatile access.
	optional bool
	// aligned marks a meeting at which all threads must run the same instruction.
	aligned bool
	name    int
}

func (op *Operation) synchronises() bool { return op.Mode.Atomic || op.Kind > Fencing }

func (op *Operation) asksAsMuchAs(other *Operation) bool {
	return op.Mode == other.Mode && op.failure == other.failure && op.name == other.name
}

func (op *Operation) meetsBlock() bool { return op.Kind == BlockBarrier || op.Kind == BlockVote }

// step is one node of a program. Both a kernel and its PTX become programs, so each analysis is written once.
type step struct {
	// sets get value, which is nil if it is not known. In PTX it depends on uses alone, unless
	// it is personal, and so may differ between threads whatever they have in common.
	sets     []int
	value    *term.Term
	uses     []int
	personal bool
	// loads and stores say that the step accesses memory, at an address that is nil if it is not known.
	loads, stores bool
	address       *term.Term
	// reads is the type of what it loads, and comparands are what the source compares an atomic's result with.
	reads      term.Type
	comparands []*term.Term

	op *Operation
	// needs is what the source takes to hold here.
	needs *term.Term
	// condition chooses the first of two next steps. A step with none ends the thread.
	condition *term.Term
	next      []int
	returns   bool
	line      int
}

// program starts at step 0. Its variables 1 to 6 are the thread's position, as in a kernel.
type program struct {
	steps []step
	// rejoins has the first step that all returning paths from each step share, or none.
	rejoins      []int
	predecessors flow.Graph
	regions      map[int][]int
	idle         map[int]bool
}

// none stands for the end of a thread, and stuck for a step from which no path returns.
const (
	none  = -1
	stuck = -2
)

func (p *program) add(s step) int {
	p.steps = append(p.steps, s)
	return len(p.steps) - 1
}

// reach lists the steps on paths from some steps, which go no further than a step that stops them.
func (p *program) reach(from []int, stops func(int) bool) []int {
	return flow.Graph(func(at int) []int {
		if stops(at) {
			return nil
		}
		return p.steps[at].next
	}).Reach(from...)
}

// nextOperations lists the first operations and returns on the paths from some steps.
func (p *program) nextOperations(from ...int) []int {
	notable := func(at int) bool { return p.steps[at].op != nil || p.steps[at].returns }
	found := slices.DeleteFunc(p.reach(from, notable), func(at int) bool { return !notable(at) })
	slices.Sort(found)
	return found
}

// operations lists the steps that have one, and that some path reaches.
func (p *program) operations() []int {
	found := slices.DeleteFunc(p.reach([]int{0}, func(int) bool { return false }), func(at int) bool { return p.steps[at].op == nil })
	slices.Sort(found)
	return found
}

func (p *program) successors(at int) []int { return p.steps[at].next }

// finish readies a program that has all its steps.
func (p *program) finish() {
	all := make([]int, len(p.steps))
	for at := range all {
		all[at] = at
	}
	p.predecessors, p.regions, p.idle = flow.Graph(p.successors).Reversed(all), map[int][]int{}, map[int]bool{}
	toEnd := flow.Graph(func(at int) []int {
		if p.steps[at].returns {
			return []int{none}
		}
		return p.steps[at].next
	})
	postdominators := toEnd.Reversed(all).Dominators(none)
	p.rejoins = slices.Repeat([]int{stuck}, len(all))
	for at, rejoin := range postdominators {
		p.rejoins[at] = rejoin
	}
}

// region lists the steps between a branch and where its sides rejoin.
func (p *program) region(branch int) []int {
	end := func(at int) bool { return at == p.rejoins[branch] }
	if _, known := p.regions[branch]; !known {
		p.regions[branch] = slices.DeleteFunc(p.reach(p.steps[branch].next, end), end)
	}
	return p.regions[branch]
}
