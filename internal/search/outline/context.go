package outline

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Origin says why a fact holds. Coq does not know it: it guides the search alone.
type Origin uint8

// The origins of facts.
const (
	// Given describes a symbol: its range, its definition, or an invariant.
	Given Origin = iota
	// Condition is a branch taken.
	Condition
	// Asserted is a passed check that would have panicked.
	Asserted
	// Checked is any other passed requirement.
	Checked
	// Lemma follows from earlier facts.
	Lemma
	// Wrote says when the thread has written the watched byte.
	Wrote
	// Rewrote says the same of a store to bytes that the thread has accessed before.
	Rewrote
	// Cases is a disjunction to split first, such as an instance of a lemma by enumeration.
	Cases
	// Reading is what a ring guarantees of the value in its cell, which is the newest symbol of the fact.
	Reading
	// Premise is a lemma for the next reading.
	Premise
)

// Fact is a term that holds on a path.
type Fact struct {
	Term   *term.Term
	Origin Origin
}

// Store holds the terms of the slots that are known.
type Store map[Slot]*term.Term

// Slots lists the known slots in a fixed order.
func (s Store) Slots() []Slot {
	return slices.SortedFunc(maps.Keys(s), func(a, b Slot) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Level, b.Level),
			cmp.Compare(a.Local, b.Local), cmp.Compare(a.Field, b.Field))
	})
}

func (s Store) update(slot Slot, value *term.Term) {
	if value == nil {
		delete(s, slot)
	} else {
		s[slot] = value
	}
}

func (s Store) forget(dropped func(Slot) bool) {
	maps.DeleteFunc(s, func(slot Slot, _ *term.Term) bool { return dropped(slot) })
}

// Local is the term of a local, or nil.
func (s Store) Local(x int) *term.Term {
	if x < kernel.FirstLocal {
		return term.Var(x)
	}
	return s[Local(x)]
}

// Context is what a script knows at one point of one path.
type Context struct {
	// Done statements of Block have run.
	Block, Done int
	Store       Store
	Facts       []Fact
	// NextSymbol is above every symbol in scope.
	NextSymbol int
}

// Start is the context in which a script begins.
func (c *Checker) Start() *Context {
	x := &Context{Store: Store{}, NextSymbol: FirstFreeSymbol}
	for _, slot := range c.Zeroed {
		x.Store[slot] = term.Zero
	}
	for n := kernel.ThreadX; n <= kernel.BlockZ; n++ {
		x.Assume(c.Pin(term.Within(term.Zero, term.Var(n), term.Input(n))), Given)
	}
	x.Assume(term.Within(term.Zero, term.Var(Peer), term.Int(kernel.WarpSize)), Given)
	return x
}

// Clone is a copy that can change on its own.
func (x *Context) Clone() *Context {
	return &Context{x.Block, x.Done, maps.Clone(x.Store), slices.Clip(x.Facts), x.NextSymbol}
}

// Assume adds a fact.
func (x *Context) Assume(fact *term.Term, origin Origin) {
	x.Facts = append(x.Facts, Fact{fact, origin})
}

// GoTo moves to the start of a block.
func (x *Context) GoTo(block int) { x.Block, x.Done = block, 0 }

// InScope reports whether t mentions no symbol that is declared later.
func (x *Context) InScope(t *term.Term) bool {
	return !slices.ContainsFunc(t.Vars(), func(symbol int) bool { return symbol >= x.NextSymbol })
}

// Goal is a claim under the facts that are known now.
func (x *Context) Goal(claim *term.Term) Goal {
	facts := slices.Clip(x.Facts)
	return Goal{Claim: claim, Hypotheses: func() []Hypothesis { return cite(OwnFact, facts) }}
}

// Inside is the context of the body of a cut point that is declared at x.
func (x *Context) Inside(j *CutPoint) *Context {
	inside := &Context{Block: j.Block, Store: Store{}, NextSymbol: j.FirstSymbol + j.Arity}
	inside.Facts = slices.Concat(x.Facts, j.Invariants)
	for _, slot := range j.Keeps {
		inside.Store.update(slot, x.Store[slot])
	}
	for _, bound := range j.Binds {
		inside.Store[bound.Slot] = bound.Value
	}
	return inside
}

// WithArguments is t with these values for the cut point's symbols.
func (j *CutPoint) WithArguments(values []*term.Term, t *term.Term) *term.Term {
	return t.Substitute(func(leaf *term.Term) *term.Term {
		if at := leaf.Index - j.FirstSymbol; leaf.Kind == term.KindVar && at >= 0 && at < j.Arity {
			return values[at]
		}
		return nil
	})
}

// EntryClaims are what must hold to enter a cut point from x: one for each binding, then one for each invariant.
func (j *CutPoint) EntryClaims(x *Context, values []*term.Term) []*term.Term {
	var claims []*term.Term
	for _, bound := range j.Binds {
		claim := term.Zero
		if now := x.Store[bound.Slot]; now != nil {
			claim = term.Equal(now, j.WithArguments(values, bound.Value))
		}
		claims = append(claims, claim)
	}
	for _, invariant := range j.Invariants {
		claims = append(claims, j.WithArguments(values, invariant.Term))
	}
	return claims
}

// Summary is an access, an arrival or a return, with what is known there. At most one of Touch and
// Meeting is set.
type Summary struct {
	Touch   *Touch
	Meeting *Meeting
	Path    []Fact
	Ghosts  Store
	Span    kernel.Span
	// Query is nil but at the site of a prophecy.
	Query *Query
}

// Touch mirrors [Touches].
type Touch struct {
	Allocation, Size int
	Offset           *term.Term
	Mode             kernel.Mode
	Reads, Writes    bool
	// Into is the target of a Load, or zero.
	Into int
}

// Meeting mirrors [Meets].
type Meeting struct {
	Name      int
	Kind      kernel.Collective
	Mask      *term.Term
	Published []*term.Term
}

// Summary describes a return at x.
func (x *Context) Summary(span kernel.Span) *Summary {
	ghosts := Store{}
	for slot, value := range x.Store {
		if slot.Kind != LocalSlot {
			ghosts[slot] = value
		}
	}
	return &Summary{Path: slices.Clip(x.Facts), Ghosts: ghosts, Span: span}
}

func (s *Summary) isEnd() bool { return s.Touch == nil && s.Meeting == nil }
