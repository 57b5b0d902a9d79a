package outline

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// naming gives one thread of a goal its own copy of the symbols.
type naming struct {
	symbol  func(int) *term.Term
	renamed map[*term.Term]*term.Term
}

// FirstCopy is the name of a symbol in the first thread of a goal.
func FirstCopy(symbol int) int { return 4 * symbol }

// newNaming shares some symbols with the first thread, whose copy is number 0.
func newNaming(copyNumber int, shared ...int) *naming {
	symbol := func(s int) *term.Term {
		if slices.Contains(shared, s) {
			return term.Var(FirstCopy(s))
		}
		return term.Var(FirstCopy(s) + copyNumber)
	}
	return &naming{symbol, map[*term.Term]*term.Term{}}
}

func (n *naming) rename(t *term.Term) *term.Term {
	if t != nil && n.renamed[t] == nil {
		n.renamed[t] = t.Substitute(func(leaf *term.Term) *term.Term {
			if leaf.Kind == term.KindVar {
				return n.symbol(leaf.Index)
			}
			return nil
		})
	}
	return n.renamed[t]
}

// view is a summary as one thread of a goal.
type view struct {
	*Summary
	*naming
}

func viewsOf(all []*Summary, names *naming) []view {
	views := make([]view, len(all))
	for i, summary := range all {
		views[i] = view{summary, names}
	}
	return views
}

func (v view) ghost(slot Slot) *term.Term { return v.rename(v.Ghosts[slot]) }
func (v view) lane() *term.Term           { return v.rename(kernel.Lane) }
func (v view) warp() *term.Term           { return v.rename(kernel.Warp) }

func (v view) mask() *term.Term {
	if v.Meeting == nil {
		return nil
	}
	return v.rename(v.Meeting.Mask)
}

func (v view) published() []*term.Term {
	published := make([]*term.Term, len(v.Meeting.Published))
	for i, value := range v.Meeting.Published {
		published[i] = v.rename(value)
	}
	return published
}

func (v view) position(first int) []*term.Term {
	return []*term.Term{v.symbol(first), v.symbol(first + 1), v.symbol(first + 2)}
}

func (v view) hypotheses(kind ReferenceKind) []Hypothesis {
	hypotheses := cite(kind, v.Path)
	for i := range hypotheses {
		hypotheses[i].Term = v.rename(hypotheses[i].Term)
	}
	return hypotheses
}

func sameWarp(a, b view) *term.Term { return term.Equal(a.warp(), b.warp()) }

func distinct(first int, a, b view) *term.Term {
	return term.Not(pairwiseEqual(a.position(first), b.position(first)))
}

func pairwiseEqual(xs, ys []*term.Term) *term.Term {
	equal := make([]*term.Term, min(len(xs), len(ys)))
	for i := range equal {
		equal[i] = term.Equal(xs[i], ys[i])
	}
	return term.All(equal...)
}

// relate gives unknown where either thread lacks the slot.
func relate(unknown *term.Term, relation func(x, y *term.Term) *term.Term, slot Slot, a, b view) *term.Term {
	x, y := a.ghost(slot), b.ghost(slot)
	if x == nil || y == nil {
		return unknown
	}
	return relation(x, y)
}

func agree(slot Slot, a, b view) *term.Term      { return relate(term.One, term.Equal, slot, a, b) }
func knownEqual(slot Slot, a, b view) *term.Term { return relate(term.Zero, term.Equal, slot, a, b) }

func invites(a, b view) *term.Term {
	if a.mask() == nil {
		return term.One
	}
	return term.Bit(a.mask(), b.lane())
}

func sameRound(l Level, a, b view) *term.Term {
	if l == OfBlock {
		return knownEqual(Count(l), a, b)
	}
	return term.And(knownEqual(Count(l), a, b), sameWarp(a, b))
}

// links mirrors [link].
func (c *Checker) links(a, b view) []Hypothesis {
	published := func(l Level) *term.Term {
		same := []*term.Term{agree(Last(l, nameField), a, b)}
		for field := FirstPublished; field < c.Width; field++ {
			same = append(same, agree(Last(l, field), a, b))
		}
		return term.Implies(sameRound(l, a, b), term.All(same...))
	}
	answered := func(l Level) *term.Term {
		if c.Kernel.Contract.EarlyExit {
			return term.One
		}
		return term.Implies(term.And(sameRound(l, a, b), knownEqual(Last(l, sourceField), a, b)), agree(Last(l, answerField), a, b))
	}
	peers := term.One
	// The peer is of use only once a warp has met, and the lanes in this link cost the search time.
	if a.Ghosts[Count(OfWarp)] != nil {
		peers = term.And(term.Equal(a.symbol(Peer), b.lane()), term.Equal(b.symbol(Peer), a.lane()))
	}
	all := []*term.Term{peers, published(OfBlock), published(OfWarp), answered(OfBlock), answered(OfWarp)}
	for _, x := range c.Steady {
		same := func(field int) *term.Term { return knownEqual(Loaded(x, field), a, b) }
		all = append(all, term.Implies(term.All(same(roundField), same(allocationField), same(offsetField)),
			agree(Loaded(x, valueField), a, b)))
	}
	hypotheses := make([]Hypothesis, len(all))
	for i, link := range all {
		hypotheses[i] = Hypothesis{Reference{Kind: Link, Number: i}, Fact{Term: c.Pin(link)}}
	}
	return hypotheses
}
