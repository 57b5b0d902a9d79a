package kernel

import "github.com/cuq-verifier/cuq/internal/trusted/term"

// Discipline tells the constructors of [discipline] in theories/Checker/Protocol.v apart.
type Discipline uint8

// The disciplines.
const (
	Flag Discipline = iota
	SpinLock
	Claim
	Turns
	TicketLock
	Counter
	LastOne
)

func (d Discipline) String() string {
	return [...]string{"Flag", "SpinLock", "Claim", "Turns", "TicketLock", "Counter", "LastOne"}[d]
}

// The variables of a [Protocol]'s terms.
var (
	// CellValue is what a cell holds, and CellIndex which element of its buffer it is.
	CellValue = term.Var(1)
	CellIndex = term.Var(2)
)

// Protocol is what a contract says about how threads use some atomic cells. It is a hint for the
// search, and no part of the contract in Coq. The search infers each term that is nil.
type Protocol struct {
	Rule Discipline
	// The cells lie in the elements of Stride bytes from Offset in Allocation. Shared memory has no
	// elements, so its Stride is zero.
	Allocation, Stride int
	Offset             *term.Term
	// Cells is their name in the clause.
	Cells string

	Start *term.Term
	// Test says, of CellValue, that a flag is raised or a lock is free.
	Test *term.Term
	// Thread has the six coordinates of a flag's sender, a turn's taker or a counter's drawers.
	Thread [6]*term.Term
	// Draws bounds the draws from one counter by all threads, and DrawsEach those by one thread.
	// A draw adds at most Step. A thread draws no more once its ticket has reached Until.
	Draws, DrawsEach, Step, Until *term.Term

	Span Span
}
