package lower

import (
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// The model has no meeting that reduces or compares. Each of these waits as a vote does, and gives
// any result that agrees with what the thread itself knows.

// reduce is redux.sync.
func (l *lowering) reduce(mode string, ty term.Type, own, mask *term.Term) *term.Term {
	l.meet(kernel.Ballot, mask, term.Zero, term.Zero)
	combine := map[string]operator{"min": minimum, "max": maximum, "and": term.BitAnd, "or": term.BitOr}[mode]
	others := l.anyResult(ty, "redux.sync")
	if combine == nil {
		return others
	}
	return combine(own, others)
}

// match is match.sync. For the mode all, it also says whether the values agree.
func (l *lowering) match(mode string, mask *term.Term) (lanes, agree *term.Term) {
	present := l.meet(kernel.Ballot, mask, term.One, term.Zero)
	if mode == "any" {
		return l.withOwnLane(term.BitAnd(present, l.anyResult(term.U32, "match.any.sync"))), nil
	}
	agree = l.anyResult(term.Bool, "match.all.sync")
	return term.If(agree, present, term.Zero), agree
}

// activeLanes is activemask. It waits for nobody, and lanes need not be converged.
func (l *lowering) activeLanes() *term.Term {
	return l.withOwnLane(l.anyResult(term.U32, "activemask"))
}

func (l *lowering) withOwnLane(lanes *term.Term) *term.Term {
	return term.BitOr(lanes, term.Pow2(l.lane()))
}
