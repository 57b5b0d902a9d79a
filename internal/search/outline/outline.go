// Package outline mirrors the checker of theories/Check: the proof outline that Coq reads, the
// symbolic run of one thread, and the goals about two. It decides nothing and searches for nothing.
//
// Nothing here is trusted. Evidence names facts by number and is checked against the terms that Coq
// builds, so wherever this package differs from the theories, a check fails.
package outline

import (
	"github.com/cuq-verifier/cuq/internal/search/arith"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// The symbols that every script starts with, after the six of the thread's position.
const (
	Peer = iota + 7
	WatchedAllocation
	WatchedOffset
	Written
	FirstFreeSymbol
)

// Outline mirrors [proof_outline].
type Outline struct {
	Plan
	Main   *Script
	Owners map[int]Owner
	// Handovers has an entry for each read of shared memory. It is nil if the reader wrote the bytes.
	Handovers []*Level

	ForAgreement, ForRace, ForBarrier, ForInitialisation, ForProphecies []*Evidence
	// Lemmas are numbered from Clauses on. Some may be cited nowhere.
	Lemmas  []*Derived
	Clauses int
	Hulls   Hulls
}

// Plan is the part of an outline that is fixed before its script runs.
type Plan struct {
	Frozen    []int
	Publishes map[int][]*term.Term
	Width     int
	Steady    []int
	Protocols []*Protocol
	Phased    *Phased
	Zeroed    []Slot
	Channels  []*Channel
	Foresight
}

// Owner is the x, y and z index of the thread that first writes the watched byte.
type Owner [3]*term.Term

// Level says whether a thread meets its block or lanes of its warp.
type Level uint8

// The levels.
const (
	OfBlock Level = iota
	OfWarp
)

func (l Level) String() string { return [...]string{"OfBlock", "OfWarp"}[l] }

// LevelOf is the level of a meeting with this mask.
func LevelOf(mask *term.Term) Level {
	if mask == nil {
		return OfBlock
	}
	return OfWarp
}

// SlotKind tells the constructors of [slot] apart.
type SlotKind uint8

// The kinds of slot.
const (
	LocalSlot SlotKind = iota
	CountSlot
	WarpSyncsSlot
	LastSlot
	LoadedSlot
	NotedSlot
	MarkSlot
	RingSlot
)

// Slot is a local, or a ghost that follows from the thread's past.
type Slot struct {
	Kind         SlotKind
	Level        Level
	Local, Field int
}

// The fields of a [Last] slot, and of a [Loaded] one.
const (
	nameField, roundField = iota, iota
	sourceField, allocationField
	answerField, offsetField
	// FirstPublished is the field of the first value that a meeting publishes.
	FirstPublished, valueField
	// LoadedFields is the number of a [Loaded] slot's fields.
	LoadedFields = iota
)

// LastName and LastAnswer are those of the last meeting of the warp.
var LastName, LastAnswer = Last(OfWarp, nameField), Last(OfWarp, answerField)

// WarpSyncs counts the meetings of a warp that order memory.
var WarpSyncs = Slot{Kind: WarpSyncsSlot}

// Local is the slot of a local.
func Local(x int) Slot { return Slot{Kind: LocalSlot, Local: x} }

// Count counts the meetings of a level that a thread has left.
func Count(l Level) Slot { return Slot{Kind: CountSlot, Level: l} }

// Last is a field of the last meeting of a level.
func Last(l Level, field int) Slot { return Slot{Kind: LastSlot, Level: l, Field: field} }

// Loaded is a field of the last load into a local.
func Loaded(x, field int) Slot { return Slot{Kind: LoadedSlot, Local: x, Field: field} }

// ReferenceKind tells the constructors of [reference] apart.
type ReferenceKind uint8

// The kinds of reference.
const (
	OwnFact ReferenceKind = iota
	OtherFact
	ThirdFact
	ContractClause
	Link
)

// Reference names a hypothesis. Values instantiate a clause's binders.
type Reference struct {
	Kind   ReferenceKind
	Number int
	Values []*term.Term
}

// Evidence proves one goal.
type Evidence struct {
	Uses []Reference
	Why  *arith.Certificate
}

// Result says how a script goes on with an instruction's value. The zero Result forgets it.
type Result struct {
	Computed bool
	Exact    *Evidence
	Fresh    int
}

// Move is one of the types below.
//
//sumtype:decl
type Move interface{ move() }

// Step runs an instruction. A check is nil where its property is not claimed.
// If it is not trivial that the step keeps to the protocols, the last check is for that.
// If the plan has channels, one more check comes first, for what the step sends.
type Step struct {
	// Focus, if set, proves that the instruction's allocation or array index is a constant.
	Focus  *Focus
	Checks []*Evidence
	How    Result
}

// Focus proves that an operand is Value.
type Focus struct {
	Value int
	Why   *Evidence
}

// Jump follows a Goto, or a Branch on a constant.
type Jump struct{}

// Have adds a fact.
type Have struct {
	Fact *term.Term
	Why  *Evidence
}

// Learn names the value of a local.
type Learn struct{ Local, Symbol int }

// Bounded adds that a local is in the range of its type.
type Bounded struct{ Local int }

// Rewrite gives a slot an equal term.
type Rewrite struct {
	Slot  Slot
	Value *term.Term
	Why   *Evidence
}

// Name defines a symbol.
type Name struct {
	Symbol int
	Value  *term.Term
}

func (*Step) move()   {}
func (Jump) move()    {}
func (Have) move()    {}
func (Learn) move()   {}
func (Bounded) move() {}
func (Rewrite) move() {}
func (Name) move()    {}

// Binding gives a slot a term.
type Binding struct {
	Slot  Slot
	Value *term.Term
}

// CutPoint mirrors [cut_point].
type CutPoint struct {
	Block, FirstSymbol, Arity int
	Keeps                     []Slot
	Binds                     []Binding
	Invariants                []Fact
}

// Script is some moves, then labels, outermost first, then an ending.
type Script struct {
	Moves  []Move
	Labels []Label
	Ending Ending
}

// Label declares a cut point, with the script that goes on from it.
type Label struct {
	CutPoint *CutPoint
	Body     *Script
}

// Ending is one of the types below.
//
//sumtype:decl
type Ending interface{ ending() }

// Fork follows a Branch or, with a Condition, splits cases where it stands.
type Fork struct {
	Condition *term.Term
	Yes, No   *Script
}

// Absurd ends a path that no thread takes.
type Absurd struct{ Why *Evidence }

// Stop ends a path at a Return or an Abort.
type Stop struct{}

// Enter ends a path at a cut point.
type Enter struct {
	CutPoint *CutPoint
	Values   []*term.Term
	Whys     []*Evidence
}

func (Fork) ending()   {}
func (Absurd) ending() {}
func (Stop) ending()   {}
func (Enter) ending()  {}
