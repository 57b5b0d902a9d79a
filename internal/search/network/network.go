// Package network proves what a block's threads fold together, by running them on tokens. Start with [Find].
//
// It mirrors theories/Spec/Network.v, and finds the notes that the run there needs: where values are fed in, which
// way branches go, and what the results are. Nothing here is trusted.
package network

import (
	"maps"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Network mirrors [network].
type Network struct {
	Operation
	Type    term.Type
	Tracked []int
	ByWarp  bool
	// Scope is over [Argument] for the warp, and over the block's index.
	Scope                *term.Term
	Notes                map[kernel.Site]Note
	PastShows, PastFeeds []int
	Classes              []Class
	// Inner are the assignments that fold.
	Inner []kernel.Assign
}

// Argument is the variable of an operation's terms: a mark, or a value.
var Argument = term.Var(1)

// Operation mirrors [operation]. It adds if it has Before, and chooses otherwise.
type Operation struct {
	Before                       *term.Term
	Rises                        bool
	Common, Reader, Limit, Claim *term.Term
}

// Class is the block sizes from Low to High that Pace divides.
type Class struct{ Low, High, Pace int64 }

// Span is the terms of a sum between two marks.
type Span struct{ From, To *term.Term }

// Feed mirrors [feed].
type Feed struct {
	Value *term.Term
	Type  term.Type
	Spans []Span
}

// Show mirrors [show].
type Show struct {
	If, Value *term.Term
	Type      term.Type
	Span      Span
}

// Way is the kind of a [route].
type Way uint8

// The ways.
const (
	Onward Way = iota
	TakesYes
	TakesNo
	Rejoins
	Leaps
)

// Note mirrors [note], with its route. Target and Region are for the last two ways.
type Note struct {
	Feed   *Feed
	Shows  []Show
	Way    Way
	Target int
	Region []int
}

// Sites lists the sites that have notes, in order.
func (n *Network) Sites() []kernel.Site {
	return slices.SortedFunc(maps.Keys(n.Notes), func(a, b kernel.Site) int {
		return slices.Compare([]int{a.Block, a.Index}, []int{b.Block, b.Index})
	})
}

// NotesOf mirrors [note_finder]. It has a note for each statement of each block, and one for its terminator.
func (n *Network) NotesOf(k *kernel.Kernel) [][]Note {
	all, sites := make([][]Note, len(k.Blocks)), n.Sites()
	for b, block := range k.Blocks {
		all[b] = make([]Note, len(block.Statements)+1)
		for _, site := range slices.Backward(sites) {
			own := k.Blocks[site.Block]
			if i := len(block.Statements) - len(own.Statements) + site.Index; i >= 0 && slices.Equal(looks(block, i), looks(own, site.Index)) {
				all[b][i] = n.Notes[site]
			}
		}
	}
	return all
}

func looks(block kernel.Block, from int) (all []*term.Term) {
	last := term.Zero
	switch t := block.Terminator.(type) {
	case kernel.Branch:
		all, last = []*term.Term{term.Int(t.Yes), term.Int(t.No)}, t.Condition
	case kernel.Goto:
		all = []*term.Term{term.Int(t.Target)}
	case kernel.Return:
		last = term.One
	case kernel.Abort:
	}
	all = append(all, last)
	for _, s := range block.Statements[from:] {
		switch in := s.Instruction.(type) {
		case kernel.Assign:
			all = append(all, term.Var(in.Target), in.Value)
		case kernel.Store:
			all = append(all, in.Address.Allocation, in.Address.Offset, in.Value)
		case kernel.Require:
			all = append(all, in.Condition)
		case kernel.Put:
			all = append(all, in.Index)
		case kernel.Choose, kernel.Pick, kernel.Load, kernel.Update, kernel.Fence, kernel.Meet:
			all = append(all, term.Zero)
			if x, ok := kernel.Target(in); ok {
				all = append(all, term.Var(x))
			}
		}
	}
	return all
}

// Rank is a thread's rank in its block, as [own_rank] writes it.
var Rank = term.Add(term.Var(kernel.ThreadX), term.Mul(term.Input(kernel.BlockDimX),
	term.Add(term.Var(kernel.ThreadY), term.Mul(term.Input(kernel.BlockDimY), term.Var(kernel.ThreadZ)))))

var ownWarp = term.Div(Rank, term.Int(kernel.WarpSize))

// At is t at a value of [Argument].
func At(t, argument *term.Term) *term.Term {
	return t.Replace(map[*term.Term]*term.Term{Argument: argument})
}

// InScope holds of the threads that fold.
func (n *Network) InScope() *term.Term { return At(n.Scope, ownWarp) }

// Between is the sum of a span's terms, before it wraps.
func (o Operation) Between(s Span) *term.Term {
	return term.Sub(At(o.Before, s.To), At(o.Before, s.From))
}

// Bounded says that the claim holds unless a value is better than the limit.
func (o Operation) Bounded(value *term.Term) *term.Term {
	if o.Rises {
		return term.Implies(term.AtMost(value, o.Limit), o.Claim)
	}
	return term.Implies(term.AtMost(o.Limit, value), o.Claim)
}

// Claims mirrors [claims_of].
func (n *Network) Claims(note Note, last kernel.Terminator) (all []*term.Term) {
	if f := note.Feed; f != nil && n.Before == nil {
		all = append(all, term.All(term.Fits(n.Type, f.Value), At(n.Common, f.Value), term.Implies(term.Equal(Rank, n.Reader), n.Bounded(f.Value))))
	} else if f != nil {
		total := n.Between(f.Spans[len(f.Spans)-1])
		for _, span := range slices.Backward(f.Spans[:len(f.Spans)-1]) {
			total = term.Add(n.Between(span), total)
		}
		all = append(all, term.Equal(f.Value, term.Wrap(f.Type, total)))
	}
	if branch, ok := last.(kernel.Branch); ok && note.Way == TakesYes {
		all = append(all, branch.Condition)
	} else if ok && note.Way == TakesNo {
		all = append(all, term.Not(branch.Condition))
	}
	for i, claim := range all {
		all[i] = term.Implies(n.InScope(), claim)
	}
	return all
}

// Givens mirrors [givens_of].
func (n *Network) Givens(note Note) (all []*term.Term) {
	for _, s := range note.Shows {
		var fact *term.Term
		if near := term.One; n.Before == nil {
			if n.ByWarp {
				near = term.Equal(term.Div(n.Reader, term.Int(kernel.WarpSize)), ownWarp)
			}
			fact = term.And(At(n.Common, s.Value), term.Implies(term.And(term.Within(term.Zero, n.Reader, kernel.BlockSize), near), n.Bounded(s.Value)))
		} else {
			fact = term.Equal(s.Value, term.Wrap(s.Type, n.Between(s.Span)))
		}
		all = append(all, term.Implies(n.InScope(), term.Implies(s.If, fact)))
	}
	return all
}
