// Package emit writes kernels, contracts and the theorems about them as Coq text. Start a file
// with [NewFile] and [DefineKernel].
//
// No proof covers [DefineKernel] and [Term], so a misprinted kernel yields a theorem about the wrong one.
package emit

import (
	"strings"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// shippedNumerals bounds the numbers that theories/Trusted/Numerals.v names.
const shippedNumerals = 256

// shapeNames are the names that theories/Trusted/Launch.v gives to the first inputs.
var shapeNames = [...]coq.Ident{
	"block_dim_x", "block_dim_y", "block_dim_z", "grid_dim_x", "grid_dim_y", "grid_dim_z", "dynamic_shared",
}

// NewFile starts a file that imports the properties and the given modules of the library.
func NewFile(modules ...string) *coq.File {
	file := &coq.File{Predefined: IsShipped}
	file.Command("From Coq Require Import BinPosDef BinIntDef List.") // to import all of ZArith would cost more than most checks
	file.Command("From Cuq Require Import " + strings.Join(append([]string{"Properties", "Numerals"}, modules...), " ") + ".")
	file.Command("Import ListNotations.\n")
	return file
}

// IsShipped reports whether the library has a name for a numeral.
func IsShipped(n coq.Number) bool {
	return n.Value.Sign() >= 0 && n.Value.IsInt64() && n.Value.Int64() < shippedNumerals
}

// Term is t as a Coq [term]. The file that holds it defines repeated subterms once.
func Term(t *term.Term) coq.Term {
	switch {
	case t == term.Zero:
		return coq.Ident("zero")
	case t == term.One:
		return coq.Ident("one")
	case t.Kind == term.KindConst:
		return coq.App("Const", coq.Z(t.Value))
	case t.Kind == term.KindVar:
		return coq.App("Var", coq.Positive(t.Index))
	case t.Kind == term.KindInput && 0 < t.Index && t.Index < kernel.FirstInput:
		return shapeNames[t.Index-1]
	case t.Kind == term.KindInput:
		return coq.App("Input", coq.Positive(t.Index))
	default:
		return coq.Shared{Key: t, Type: "term", Build: func() coq.Term { return application(t) }}
	}
}

func application(t *term.Term) coq.Term {
	var parameters []coq.Term
	operands := t.Args[:t.Op.Arity()]
	switch t.Op.Code {
	case term.OpTable:
		parameters = []coq.Term{coq.ListOf(t.Op.Table.Entries, coq.Z)}
	case term.OpInitial:
		parameters = []coq.Term{coq.Int(t.Op.Allocation), Name(t.Op.Type)}
	case term.OpFloat:
		parameters, operands = []coq.Term{Name(t.Op.Float), Name(t.Op.Format)}, t.Args[:]
	default:
	}
	return coq.App(coq.Ident(t.Op.Code.String()), append(parameters, coq.Map(operands, Term)...)...)
}

// Name is a type, an ordering, a scope or any other value whose String is its name in Coq.
func Name[T interface{ String() string }](value T) coq.Term { return coq.Ident(value.String()) }

// Property is the constructor for p.
func Property(p kernel.Property) coq.Term {
	return [...]coq.Ident{"Race", "Barrier", "Memory", "Panic"}[p]
}
