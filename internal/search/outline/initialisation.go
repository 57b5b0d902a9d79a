package outline

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Clock is the slot that counts the meetings of a level that order memory.
func Clock(l Level) Slot {
	if l == OfBlock {
		return Count(OfBlock)
	}
	return WarpSyncs
}

// ReadsShared reports whether a summary needs a handover.
func (c *Checker) ReadsShared(s *Summary) bool {
	return s.Touch != nil && s.Touch.Reads && c.IsShared(s.Touch.Allocation)
}

// OwnerMayMention reports whether a symbol can stand in an [Owner].
func OwnerMayMention(symbol int) bool { return symbol < kernel.FirstLocal || symbol == WatchedOffset }

// ReadGoals mirrors [read_goals].
func (p *Pairs) ReadGoals(read *Summary, owner Owner, handover *Level) []Goal {
	a := view{read, p.firsts[0].naming}
	touch := *read.Touch
	touch.Offset = a.rename(touch.Offset)
	unwritten := []*term.Term{touch.Watched(a.symbol), term.Not(a.symbol(Written))}
	position := []*term.Term{a.rename(owner[0]), a.rename(owner[1]), a.rename(owner[2])}
	if handover == nil || *handover == OfWarp && p.Kernel.Contract.EarlyExit {
		return p.flagGoals(a, position, unwritten)
	}
	goals := p.never(false, []view{a}, slices.Concat(unwritten, noSuchOwner(*handover, position, a))...)
	for _, b := range p.neighbours {
		if late := p.ownerIsLate(*handover, position, a, b); late != nil {
			goals = append(goals, p.neighboursNever(a, b, slices.Concat(late, unwritten)...)...)
		}
	}
	return goals
}

func noSuchOwner(l Level, position []*term.Term, a view) []*term.Term {
	ofOwner := func(t *term.Term) *term.Term {
		return t.Replace(map[*term.Term]*term.Term{
			term.Var(kernel.ThreadX): position[0], term.Var(kernel.ThreadY): position[1], term.Var(kernel.ThreadZ): position[2],
		})
	}
	exists := []*term.Term{term.Zero}
	if clock := a.ghost(Clock(l)); clock != nil {
		exists[0] = term.Less(term.Zero, clock)
	}
	var conditions []*term.Term
	if l == OfWarp {
		conditions = append(conditions, term.Equal(a.symbol(Peer), ofOwner(kernel.Lane)))
		exists = append(exists, term.Equal(a.warp(), ofOwner(kernel.Warp)))
	}
	for i, index := range position {
		exists = append(exists, term.Within(term.Zero, index, term.Input(kernel.BlockDimX+i)))
	}
	return append(conditions, term.Not(term.All(exists...)))
}

func oneBehind(slot Slot, unknown *term.Term, a, b view) *term.Term {
	return relate(unknown, func(x, y *term.Term) *term.Term { return term.Equal(x, term.Add(y, term.One)) }, slot, a, b)
}

// ownerIsLate gives the conditions under which b is the owner, and has not written in time for a.
func (p *Pairs) ownerIsLate(l Level, position []*term.Term, a, b view) []*term.Term {
	isOwner := pairwiseEqual(b.position(kernel.ThreadX), position)
	if b.isEnd() && p.Kernel.Contract.EarlyExit {
		return []*term.Term{relate(term.One, term.Less, Count(OfBlock), b, a), isOwner}
	}
	if b.Meeting == nil || LevelOf(b.Meeting.Mask) != l || l == OfWarp && b.Meeting.Kind != kernel.Sync {
		return nil
	}
	fieldIs := func(field int, value *term.Term) *term.Term {
		if remembered := a.ghost(Last(l, field)); remembered != nil {
			return term.Equal(remembered, value)
		}
		return term.One
	}
	remembers := []*term.Term{fieldIs(nameField, term.Int(b.Meeting.Name))}
	for i, value := range b.published() {
		remembers = append(remembers, fieldIs(FirstPublished+i, value))
	}
	return []*term.Term{
		oneBehind(Clock(l), term.One, a, b), isOwner, term.Not(b.symbol(Written)), invites(b, a),
		term.Implies(oneBehind(Count(l), term.Zero, a, b), term.All(remembers...)),
	}
}
