package outline

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Phased is a protocol with the rule [Phased]. A plan that has it has no other.
type Phased struct {
	Rings    []*Ring
	Guards   []int
	Confined bool
}

// Ring mirrors [ring] of Protocol.v, which explains the fields.
type Ring struct {
	Cells                          Cells
	Start, Stride, Size, HeadStart int
	Key, Givers                    *term.Term
	GiverAt                        NamedThread
	Alone, ByFences                bool
	Shares
	Dial
	Ripe          *term.Term
	Hearsays      []Hearsay
	Announcements []Announcement
	Deadlines     []Deadline
	Fills         []Fill
}

// Shares mirrors [shares].
type Shares struct {
	Usual, Grain, Extra, Play, Slack int64
	FirstOdd, OddOnes                *term.Term
}

// Dial mirrors [dial]. Without a renewal, Unseen and Renewed are nil.
type Dial struct{ InPhase, Gathered, HasPassed, IsLive, IsSigned, Unseen, Renewed *term.Term }

// Phase is the second variable of a [Dial], after [Value].
var Phase = term.Var(2)

// Hearsay mirrors [hearsay].
type Hearsay struct {
	From             int
	Voucher, Vouched *term.Term
}

// Announcement mirrors [announcement].
type Announcement struct {
	Level     Level
	Announcer int
	Announced *term.Term
}

// Deadline mirrors [deadline].
type Deadline struct {
	Level Level
	After *term.Term
}

// Fill says that a ring initialises an allocation, by the deadline with a number if there is one.
type Fill struct{ Allocation, Deadline int }

// RingNote mirrors [ring_note].
type RingNote uint8

// The notes of a ring.
const (
	Finished RingNote = iota
	Added
	Withheld
	Sighted
	Unacquired
	Fenced
	ringNoteCount
)

func (n RingNote) String() string {
	return [...]string{"Finished", "Given", "Withheld", "Sighted", "Unacquired", "Fenced"}[n]
}

// OfRing is the slot of a note of the ring with this number.
func OfRing(ring int, n RingNote) Slot { return Slot{Kind: RingSlot, Local: ring, Field: int(n)} }

// PhaseRings is empty unless the plan is phased.
func (p Plan) PhaseRings() []*Ring {
	if p.Phased == nil {
		return nil
	}
	return p.Phased.Rings
}

// RingNotes lists the slots of all the rings' notes.
func (p Plan) RingNotes() (slots []Slot) {
	for ring := range p.PhaseRings() {
		for n := range ringNoteCount {
			slots = append(slots, OfRing(ring, n))
		}
	}
	return slots
}

// HasRingIn reports whether an allocation holds the cells of a ring.
func (p Plan) HasRingIn(allocation int) bool {
	return slices.ContainsFunc(p.PhaseRings(), func(r *Ring) bool { return r.Cells.Allocation == allocation })
}

// Total mirrors [total].
func (r *Ring) Total() *term.Term {
	return term.Add(term.Mul(term.Int(r.Usual), r.Givers), term.Mul(term.Int(r.Extra), r.OddOnes))
}

// CellOf mirrors [cell_of].
func (r *Ring) CellOf(step *term.Term) *term.Term {
	if r.Size == 1 {
		return term.Int(r.Start)
	}
	return term.Add(term.Int(r.Start), term.Mul(term.Int(r.Stride), term.Mod(step, term.Int(r.Size))))
}

// PhaseOf mirrors [phase_of].
func (r *Ring) PhaseOf(step *term.Term) *term.Term {
	if r.Size == 1 {
		return step
	}
	return term.Div(step, term.Int(r.Size))
}

// Has mirrors [in_ring].
func (r *Ring) Has(offset *term.Term) *term.Term {
	past := term.Sub(offset, term.Int(r.Start))
	return term.And(term.Within(term.Zero, past, term.Int(r.Stride*r.Size)), term.Equal(term.Mod(past, term.Int(r.Stride)), term.Zero))
}
