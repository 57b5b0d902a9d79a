// Package frames says where the lowering stands in the MIR: in which inlined copy of which function, within which
// calls that rustc has inlined, and at which place in the user's source.
package frames

import (
	"fmt"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
	"github.com/cuq-verifier/cuq/ptx"
)

// Stack is the position, and the calls that lead to it.
type Stack struct {
	*values.Locals
	Position
	Namer Namer

	function rustc.Function
	calls    map[kernel.Span]*kernel.Span
	// What has been used of the limits.
	inlinedCalls, statements int
}

// NewStack takes the function that the kernel is, or is an instance of.
func NewStack(locals *values.Locals, function rustc.Function, namer Namer) *Stack {
	return &Stack{Locals: locals, Namer: namer, function: function, calls: map[kernel.Span]*kernel.Span{}}
}

// Limits that keep a huge kernel from exhausting memory.
const (
	MaxCallDepth    = 64
	maxRecursion    = 8
	maxInlinedCalls = 2000
	maxStatements   = 500_000
)

// Frame is one inlined copy of a function.
type Frame struct {
	// Name is the path that it was called by.
	Name string
	Body *mir.Body
	// Call is the block that calls it, and is nil for the kernel and for a constant.
	Call *Point
	// Result is where the caller wants the result, if it does, and next where it goes on.
	Result *mir.Place
	Next   int

	// Arguments maps the locals that are arguments of inlined calls to those calls' scopes.
	Arguments map[int]int
	Variables []*values.Variable
	Points    []*Point
	// Ranks orders the blocks so that only an edge which closes a loop leads to a lower or equal rank.
	Ranks []int
}

// Point is a MIR block of a frame.
type Point struct {
	Frame *Frame
	Index int
	// Block is the kernel block that its code starts in.
	Block int
	// Entry covers every state that has reached it so far.
	Entry ir.State
	// Order lists the ranks of the calls that lead to it, and then its own.
	Order []int
	// Span is the last place in the source on the first way to it.
	Span kernel.Span
	// Callees holds the frames that its terminator enters, by name.
	Callees map[string]*Frame
}

// Position is where the translation stands in the MIR.
type Position struct {
	Frame *Frame
	Point *Point
	Site  mir.Site
	// Instruction counts within an asm! block.
	Instruction int
	// AccessTag is that of the pointer which the latest address comes from.
	AccessTag *term.Term
	// Evaluation is set while a constant's body runs.
	Evaluation *Evaluation
}

// Evaluation is the concrete run of a constant's body.
type Evaluation struct {
	Next   *Point
	Result *values.Value
	Depth  int
}

func (st *Stack) NewFrame(instance *rustc.Instance, call *Point) *Frame {
	if st.Evaluation == nil {
		if st.inlinedCalls++; st.inlinedCalls > maxInlinedCalls {
			st.Unsupported("a kernel with more than %d calls to inline", maxInlinedCalls)
		}
		for _, block := range instance.Body.Blocks {
			if st.statements += len(block.Statements); st.statements > maxStatements {
				st.Unsupported("a kernel with more than %d statements of MIR, once its calls are inlined,", maxStatements)
			}
		}
	}
	body := instance.Body
	f := &Frame{Body: body, Call: call, Points: make([]*Point, len(body.Blocks)), Ranks: rankBlocks(body)}
	f.Variables, f.Arguments = make([]*values.Variable, len(body.Locals)), st.inlinedArguments(body)
	for _, v := range body.Vars {
		if v.Place != nil && len(v.Place.Projections) == 0 && !st.Crate.InSysroot(v.Span) && f.Variables[v.Place.Local] == nil {
			f.Variables[v.Place.Local] = &values.Variable{Name: v.Name}
		}
	}
	return f
}

func (f *Frame) Variable(local int) *values.Variable {
	if f.Variables[local] == nil {
		f.Variables[local] = &values.Variable{Name: fmt.Sprint("_", local)}
	}
	return f.Variables[local]
}

// rankBlocks numbers the reachable blocks from 1, in reverse postorder. A block's last successor comes first.
func rankBlocks(body *mir.Body) []int {
	backwards := flow.Graph(func(block int) []int {
		next := body.Blocks[block].Terminator.Successors()
		slices.Reverse(next)
		return next
	})
	ranks := make([]int, len(body.Blocks))
	for i, block := range backwards.ReversePostorder(0) {
		ranks[block] = i + 1
	}
	return ranks
}

// Branch lowers an exit that is taken if a condition holds, and goes on where it does not.
func (st *Stack) Branch(condition *term.Term, exit func()) {
	before := st.Position
	st.Fork(condition, exit)
	st.Position = before
}

func (st *Stack) TypeOf(p mir.Place) *mir.Type {
	t := st.Frame.Body.TypeOf(p)
	if t == nil {
		st.Unsupported("a place whose type MIR does not show")
	}
	return t
}

// RefuseDeepCall ends recursion that constants do not end.
func (st *Stack) RefuseDeepCall(name string) {
	depth, repeats := 0, 0
	for f := st.Frame; f.Call != nil; f = f.Call.Frame {
		if depth++; f.Name == name {
			repeats++
		}
	}
	switch {
	case repeats > maxRecursion && (st.Evaluation == nil || depth > MaxCallDepth):
		st.Unsupported("the recursive call of `%s`", name)
	case depth > MaxCallDepth:
		st.Unsupported("a call of `%s` that is more than %d calls deep", name, MaxCallDepth)
	}
}

// Emitted returns the kernel's PTX in a release build.
func (st *Stack) Emitted() ([]*ptx.Function, error) {
	return st.Crate.Emitted(st.Ctx, st.function, st.Kernel.Name)
}
