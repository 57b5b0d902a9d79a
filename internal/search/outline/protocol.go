package outline

import (
	"math/big"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Protocol mirrors [protocol] and [discipline] of Protocol.v, which explains the fields.
// Each discipline uses some of those after Rule.
type Protocol struct {
	Cells         Cells
	Guards        []int
	Confined      bool
	LeaderAcquire *LeaderAcquire
	Rule          kernel.Discipline

	// Test is a flag's `raised`, or the `free` of a spin lock or a claim.
	Test *term.Term
	// Thread is a flag's sender, or the taker of a turn.
	Thread   NamedThread
	Barriers int
	Tickets  Cells
	Quota    Quota
	Relay    *Relay
}

// Cells mirrors [cells].
type Cells struct {
	Allocation     int
	First, Spacing *big.Int
	Start          *term.Term
	Type           term.Type
	Home           NamedThread
	Opening        int
	// Closing is nil if they never close.
	Closing *term.Term
}

// Coincide reports whether both are the same cells, whatever is said about them.
func (c Cells) Coincide(other Cells) bool {
	return c.Allocation == other.Allocation && c.First.Cmp(other.First) == 0
}

// NamedThread is a thread's six coordinates, over [Key] and [CellOffset].
type NamedThread [6]*term.Term

// The variables of a protocol's functions.
var (
	Value      = term.Var(1)
	Key        = term.Var(1)
	CellOffset = term.Var(2)
)

// Quota mirrors [quota].
type Quota struct {
	OwnKey, Keys, Supply, Allowance *term.Term
	Drawer                          NamedThread
	LeastStep, GreatestStep         int
	Descending                      bool
}

// Rising mirrors [rising].
func (q Quota) Rising(value *term.Term) *term.Term {
	if q.Descending {
		return term.Sub(term.Zero, value)
	}
	return value
}

// Relay mirrors [relay].
type Relay struct {
	Allocation, Offset, Size int
	Announces                *term.Term
	Cell                     *term.Term
}

// LeaderAcquire mirrors [leader_acquire].
type LeaderAcquire struct {
	After, ReleaseRound int
	If, Cell            *term.Term
}

// Note mirrors [note].
type Note uint8

// The notes.
const (
	Stage Note = iota
	Taken
	Sealed
	Marked
	Draws
	Spent
	Drawn
	DrawnFrom
	DrawnTo
	Told
	noteCount
)

func (n Note) String() string {
	return [...]string{"Stage", "Taken", "Sealed", "Marked", "Draws", "Spent", "Drawn", "DrawnFrom", "DrawnTo", "Told"}[n]
}

// Noted is the slot of a note of the protocol with this number.
func Noted(protocol int, n Note) Slot {
	return Slot{Kind: NotedSlot, Field: protocol*int(noteCount) + int(n)}
}

// Note is the inverse of [Noted].
func (s Slot) Note() (protocol int, n Note) {
	return s.Field / int(noteCount), Note(s.Field % int(noteCount))
}

// Notes lists the slots of all the protocols' notes.
func (p Plan) Notes() (slots []Slot) {
	for protocol := range p.Protocols {
		for n := range noteCount {
			slots = append(slots, Noted(protocol, n))
		}
	}
	return slots
}

// counter mirrors [counter_of].
func (p *Protocol) counter() (Cells, bool) {
	if p.Rule == kernel.TicketLock {
		return p.Tickets, true
	}
	return p.Cells, p.Rule == kernel.Counter || p.Rule == kernel.LastOne
}

// Involves reports whether the protocol looks at the values that go into and out of an allocation.
func (p *Protocol) Involves(allocation int) bool {
	counter, _ := p.counter()
	return allocation == p.Cells.Allocation || allocation == counter.Allocation || p.Relay != nil && allocation == p.Relay.Allocation
}
