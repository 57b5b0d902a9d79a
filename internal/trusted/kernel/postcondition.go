package kernel

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Postcondition mirrors theories/Trusted/Postcondition.v: Claim holds for all values of the binders.
// Its terms read allocation a after the launch as allocation -a.
type Postcondition struct {
	Binders []Binder
	Claim   Expression

	// The rest is for reports. Names are those of the binders.
	Text     string
	Span     Span
	Names    []string
	Equation *Equation
}

// Expression is Value, after the folds have given their variables values, in order.
type Expression struct {
	Folds []Fold
	Value *term.Term
}

// Fold starts variable Total at zero, and sets it to Next, wrapped to Type, for each Low <= Index < Limit.
type Fold struct {
	Total, Index int
	Type         term.Type
	Low, Limit   *term.Term
	Next         Expression
}

// Equation is the comparison in which a claim ends. Its terms may use the claim's folds.
type Equation struct {
	Actual, Expected *term.Term
	// Text is the side that Actual stands for, and Shown says how to print both.
	Text  string
	Shown Parameter
}

// Rewrite returns e with each of its terms passed through change.
func (e Expression) Rewrite(change func(*term.Term) *term.Term) Expression {
	folds := slices.Clone(e.Folds)
	for i, f := range folds {
		folds[i].Low, folds[i].Limit, folds[i].Next = change(f.Low), change(f.Limit), f.Next.Rewrite(change)
	}
	return Expression{folds, change(e.Value)}
}

// Counterexample is a whole execution, after which one postcondition fails at some values of its binders.
type Counterexample struct {
	Launch   Launch
	Schedule []Turn
	Broken   int
	At       []*big.Int
}
