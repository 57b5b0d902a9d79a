// Package store has the values and the states of a symbolic run of host code. A state stands for at
// least the real ones: what is not computed is an [Unknown] symbol or an [Opaque] value.
package store

import (
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Source says what fixes a symbol's value.
type Source uint8

// The sources.
const (
	// Unknown has a value that cuq does not compute, so no refutation may depend on it.
	Unknown Source = iota
	// Chosen can really have each value of its range, as an argument of a public function can.
	Chosen
	// Failure is zero where a call of the driver succeeds, which a refutation takes it to do.
	Failure
)

// Symbol is a variable of the terms. Its name is for reports.
type Symbol struct {
	Name   string
	Range  interval.Interval
	Source Source
}

// World is what all the states of one run share.
type World struct {
	// Symbols[i] describes variable i+1.
	Symbols []Symbol
	// Escaped holds the types of the closures and structs that code has got which the run does not follow.
	Escaped map[string]bool

	bounds map[*term.Term]interval.Interval
	// clock orders the making of cells and opaque values.
	clock int
}

// NewWorld starts a run.
func NewWorld() *World {
	return &World{Escaped: map[string]bool{}, bounds: map[*term.Term]interval.Interval{}}
}

// Fork returns a world with the same symbols, to which more can be added while this one is shared.
func (w *World) Fork() *World {
	fork := NewWorld()
	fork.Symbols = slices.Clip(w.Symbols)
	return fork
}

// Symbol adds one.
func (w *World) Symbol(name string, values interval.Interval, source Source) *term.Term {
	w.Symbols = append(w.Symbols, Symbol{name, values, source})
	return term.Var(len(w.Symbols))
}

// Flag adds a symbol that is zero or one.
func (w *World) Flag(name string, source Source) *term.Term {
	return w.Symbol(name, interval.Of(term.Bool), source)
}

// Mentions reports whether a term has a symbol of this source.
func (w *World) Mentions(t *term.Term, source Source) bool {
	for _, index := range t.Vars() {
		if w.Symbols[index-1].Source == source {
			return true
		}
	}
	return false
}

// Wrap brings t into the range of a type, as a cast does.
func (w *World) Wrap(ty term.Type, t *term.Term) *term.Term {
	if w.Fits(ty, t).IsTrue() {
		return t
	}
	return term.Wrap(ty, t)
}

// Fits holds when t is in the range of a type.
func (w *World) Fits(ty term.Type, t *term.Term) *term.Term {
	return And(w.AtMost(term.Const(ty.Min()), t), w.Less(t, term.Const(ty.Limit())))
}

// Less is a < b, which is a constant if the symbols' ranges decide it.
func (w *World) Less(a, b *term.Term) *term.Term {
	switch {
	case w.boundsOf(a).Below(w.boundsOf(b)):
		return term.One
	case a == b || w.boundsOf(b).AtMost(w.boundsOf(a)):
		return term.Zero
	}
	return term.Less(a, b)
}

// AtMost is a <= b.
func (w *World) AtMost(a, b *term.Term) *term.Term { return Not(w.Less(b, a)) }

// Simplify folds the comparisons that the symbols' ranges decide, and the operations on constant floats.
func (w *World) Simplify(t *term.Term) *term.Term {
	return t.Rewrite(func(part *term.Term) *term.Term {
		switch a, b, c := part.Args[0], part.Args[1], part.Args[2]; {
		case part.Is(term.OpLess):
			return w.Less(a, b)
		case part.Is(term.OpAtMost):
			return w.AtMost(a, b)
		case part.Is(term.OpMod) && w.AtMost(term.Zero, a).IsTrue() && w.Less(a, b).IsTrue():
			return a
		case part.Is(term.OpFloat) && a.IsConst() && b.IsConst() && c.IsConst():
			return term.Const(part.Op.Float.Compute(part.Op.Format, a.Value, b.Value, c.Value))
		}
		return part
	})
}

func (w *World) boundsOf(t *term.Term) interval.Interval {
	switch known, ok := w.bounds[t]; {
	case ok:
		return known
	case t.IsConst():
		return interval.New(t.Value, t.Value)
	case t.Kind == term.KindVar:
		return w.Symbols[t.Index-1].Range
	}
	var result interval.Interval
	switch a, b := w.boundsOf(t.Args[0]), w.boundsOf(t.Args[1]); {
	case t.Is(term.OpAdd):
		result = a.Add(b)
	case t.Is(term.OpSub):
		result = a.Sub(b)
	case t.Is(term.OpMul):
		result = a.Mul(b)
	case t.Is(term.OpIf):
		result = b.Hull(w.boundsOf(t.Args[2]))
	case t.Is(term.OpMod) && b.Positive():
		result = interval.New(new(big.Int), b.Shift(-1).High)
	case t.Is(term.OpDiv) && a.Natural() && a.Bounded() && b.Positive():
		result = interval.New(new(big.Int), new(big.Int).Div(a.High, b.Low))
	case (t.Is(term.OpDiv) || t.Is(term.OpMod)) && a.Natural() && b.Natural():
		result = interval.New(new(big.Int), a.High)
	case isCondition(t):
		result = interval.Of(term.Bool)
	}
	w.bounds[t] = result
	return result
}
