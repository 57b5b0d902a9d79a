package kernel

import "github.com/cuq-verifier/cuq/internal/trusted/term"

// Contract says which launches a verdict covers, within the hardware's [Limits].
type Contract struct {
	// Requires holds the user's clauses and every implicit assumption. A conjunction is split into
	// its parts, and an input with a fixed value is written Equal(input, constant).
	Requires []Clause
	// Ensures is no part of the contract in Coq, but a list of its own.
	Ensures []Postcondition
	// Protocols are hints, which Coq never sees.
	Protocols []Protocol
	// EarlyExit lets a barrier pass without the threads that have returned.
	EarlyExit bool
	// OrderedBlocks says that blocks start in the order of their indices. In Coq, only termination knows of it.
	OrderedBlocks bool

	// Assumptions say in words what is assumed or allowed beyond the user's `requires`, for reports.
	Assumptions []string
}

// Clause says that Body holds for all values of its binders. It mentions no other variable.
type Clause struct {
	Binders []Binder
	Body    *term.Term

	// Text and Span are for reports. The span of an implicit assumption is zero.
	Text string
	Span Span
	// Use tells the search where to instantiate the clause. Coq never sees it.
	Use Use
	// Defines is set in the law of a table of partial sums, whose Body equates this entry with a term. Coq never sees it.
	Defines *term.Term
}

// Use says for which elements a quantified clause is needed.
type Use uint8

// The uses.
const (
	Anywhere Use = iota
	InGoals      // only the elements that a goal itself reads
	InTables     // only those of them that are entries of tables
)

// Binder lets a variable range over Low <= Var < Limit. The bounds may mention earlier binders.
type Binder struct {
	Var        int
	Low, Limit *term.Term
}

// Largest is the most threads or blocks that the hardware has in each dimension, by the input that holds the size.
var Largest = [...]int64{BlockDimX: 1024, BlockDimY: 1024, BlockDimZ: 64, GridDimX: 1<<31 - 1, GridDimY: 65535, GridDimZ: 65535}

// Limits mirrors [hardware_limits] in theories/Trusted/Launch.v.
var Limits = []*term.Term{
	limit(BlockDimX), limit(BlockDimY), limit(BlockDimZ), limit(GridDimX), limit(GridDimY), limit(GridDimZ),
	term.AtMost(BlockSize, term.Int(1024)),
	term.And(term.AtMost(term.Zero, term.Input(DynamicShared)), term.AtMost(term.Input(DynamicShared), term.Int(1<<32-1))),
}

func limit(input int) *term.Term {
	return term.And(term.AtMost(term.One, term.Input(input)), term.AtMost(term.Input(input), term.Int(Largest[input])))
}
