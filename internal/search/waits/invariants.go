package waits

import (
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/flow"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// guessInvariants says, of each loop that writes or polls a watched buffer, what may hold of the history variables at its head.
func (g *ghostProgram) guessInvariants() map[int][]kernel.Invariant {
	all := map[int][]kernel.Invariant{}
	if !g.asSignaller || g.Stuck == term.Zero {
		return all
	}
	for _, l := range flow.Loops(g.kernel) {
		for _, claim := range g.invariantsOf(newLoop(g.kernel, l)) {
			all[l.Header] = append(all[l.Header], kernel.Invariant{Condition: claim})
		}
	}
	return all
}

func (g *ghostProgram) invariantsOf(l *loop) (claims []*term.Term) {
	if g.Obligation == Tiles && l.Header == g.Head {
		// A look-back stays before its own tile, or else leaves the buffer.
		tile := g.hint(g.Tile).Replace(map[*term.Term]*term.Term{g.the(cell): g.Offset})
		inside := term.Less(g.Offset, g.kernel.Extent(term.Int(g.Buffer)))
		claims = append(claims, term.Implies(inside, term.Less(term.Add(tile, term.One), g.the(relayed))))
	}
	offsets, writes := l.written(g.Buffer)
	switch {
	case !writes:
	case g.Obligation == LastWrite:
		claims = append(claims, term.Not(g.the(blocks)))
		// The owner raises its flags in the order of their offsets.
		for _, offset := range offsets {
			owns := term.And(g.isStuck(), isMe(g.named(g.Owner)))
			claims = append(claims, term.Implies(term.And(owns, term.Less(g.the(cell), offset)), g.the(freed)))
		}
	case g.Obligation == Arrivals: // the ghost program's blocks come one later
		for each := 1; each <= 2; each++ {
			claims = append(claims, term.Implies(g.isMember(), term.Equal(g.the(changes), term.Mul(term.Int(each), prove.Trips(l.Header+1)))))
		}
	case g.Obligation == Tiles:
		claims = append(claims, term.Not(g.the(blocks)))
	case g.Obligation == Tickets:
		claims = append(claims, term.Equal(g.the(draws), g.the(changes)))
	}
	return claims
}
