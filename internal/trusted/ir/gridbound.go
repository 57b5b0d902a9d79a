package ir

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// mostThreads is the default bound on the threads along one dimension.
var mostThreads = term.Pow2(term.Int(31))

// safeGrid is the largest grid size that keeps to mostThreads with any block.
var safeGrid = term.Div(mostThreads, term.Int(1024))

// polarity says how a part bears on a whole: whether raising the part can raise it, or lower it.
type polarity struct{ raises, lowers bool }

var (
	positive = polarity{raises: true}
	mixed    = polarity{raises: true, lowers: true}
)

func (p polarity) flipped() polarity { return polarity{p.lowers, p.raises} }

// sizesGrid reports whether a precondition says itself how large a grid size gets: it bounds the
// size from below by an argument or a length, or compares it with a number beyond safeGrid.
func sizesGrid(clause kernel.Clause, size *term.Term) bool {
	whole, isArgument := clause.Body, isChosen
	for _, b := range clause.Binders {
		if term.HasPart(b.Limit, func(t *term.Term) bool { return t == size }) {
			isArgument = isScalarInput // what each block or thread has for itself does not size the grid
		}
		whole = term.Implies(term.Within(b.Low, term.Var(b.Var), b.Limit), whole)
	}
	found := false
	visitPolarities(whole, positive, func(t *term.Term, p polarity) {
		if found || !term.IsComparison(t) {
			return
		}
		var occurs polarity
		visitPolarities(t, p, func(part *term.Term, p polarity) {
			occurs = polarity{occurs.raises || part == size && p.raises, occurs.lowers || part == size && p.lowers}
		})
		if term.HasPart(t, isArgument) {
			found = occurs.raises
		} else {
			found = occurs != polarity{} && term.HasPart(t, func(part *term.Term) bool { return term.Less(safeGrid, part).IsTrue() })
		}
	})
	return found
}

// isExtreme reports whether a choice is a minimum or a maximum.
func isExtreme(choice *term.Term) bool {
	test, a, b := choice.Args[0], choice.Args[1], choice.Args[2]
	return test == term.AtMost(a, b) || test == term.AtMost(b, a)
}

// isChosen reports whether a term is a number that the caller chooses, other than a size of the launch.
func isChosen(t *term.Term) bool {
	return t.Kind == term.KindVar || isScalarInput(t) || t.Is(term.OpInitial)
}

func isScalarInput(t *term.Term) bool {
	return t.Kind == term.KindInput && t.Index >= kernel.DynamicShared
}

// visitPolarities visits each part of a term with its polarity. It takes factors to be sizes, which are not negative.
func visitPolarities(t *term.Term, p polarity, visit func(*term.Term, polarity)) {
	if visit(t, p); t.Kind != term.KindApply {
		return
	}
	operands := [3]polarity{mixed, mixed, mixed}
	switch t.Op.Code {
	case term.OpAdd, term.OpAnd, term.OpOr, term.OpPow2:
		operands = [3]polarity{p, p}
	case term.OpMul:
		if !slices.ContainsFunc(t.Args[:2], func(factor *term.Term) bool { return term.Less(factor, term.Zero).IsTrue() }) {
			operands = [3]polarity{p, p}
		}
	case term.OpSub, term.OpDiv, term.OpQuot:
		operands = [3]polarity{p, p.flipped()}
	case term.OpLess, term.OpAtMost, term.OpNot:
		operands = [3]polarity{p.flipped(), p}
	case term.OpIf:
		if operands = [3]polarity{mixed, p, p}; isExtreme(t) {
			operands[0] = polarity{}
		}
	case term.OpInitial: // which element is read bounds no size
		return
	case term.OpMod, term.OpRem:
		if t.Args[1].IsConst() && t.Args[1].Value.BitLen() > 32 { // a cast
			operands[0] = p
		}
		operands[1] = polarity{} // one divides every number
	case term.OpBitAnd, term.OpBitOr, term.OpBitXor, term.OpCountOnes, term.OpBitLength, term.OpEqual, term.OpTable, term.OpFloat:
	}
	for i, operand := range t.Args[:t.Op.Arity()] {
		if operands[i] != (polarity{}) {
			visitPolarities(operand, operands[i], visit)
		}
	}
}
