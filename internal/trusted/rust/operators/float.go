package operators

import (
	"regexp"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

var (
	floatOperators = map[string]term.FloatOp{
		"Add": term.FAdd, "Sub": term.FSub, "Mul": term.FMul, "Div": term.FDiv, "Rem": term.FRem,
		"Eq": term.FEqual, "Lt": term.FLess, "Le": term.FAtMost,
	}
	mirroredComparisons = map[string]string{"Gt": "Lt", "Ge": "Le"}

	// exactFunctions have one right result, and go by the names of core's intrinsics.
	exactFunctions = map[string]term.FloatOp{
		"sqrt": term.FSqrt, "fma": term.FFma, "floor": term.FFloor, "ceil": term.FCeil, "trunc": term.FTrunc,
		"round_ties_even": term.FNearest,
	}
	// openFunctions have a precision that Rust does not fix.
	openFunctions = regexp.MustCompile(`^(a?(sin|cos|tan)h?|atan2|exp(2|10|m1)?|log(2|10|1p)?|powi?|cbrt|hypot|erfc?|rsqrt|fmuladd)$`)
)

func (ops *Operators) floatOperation(op string, f term.Format, a, b *term.Term) *term.Term {
	if mirrored, ok := mirroredComparisons[op]; ok {
		op, a, b = mirrored, b, a
	}
	if op == "Ne" {
		return term.Not(term.Float(term.FEqual, f, a, b))
	}
	operator, ok := floatOperators[op]
	if !ok {
		ops.Unsupported("the operator %s on floats", op)
	}
	return term.Float(operator, f, a, b)
}

// FloatFunction applies a function of floats. It returns nil for a name that it does not know.
func (ops *Operators) FloatFunction(name string, f term.Format, args []*term.Term) *term.Term {
	if op, ok := exactFunctions[name]; ok && len(args) == op.Arity() {
		return term.Float(op, f, args...)
	}
	switch {
	case openFunctions.MatchString(name):
		return ops.AnyValue(f.Type(), name, args...)
	case name == "fabs" && len(args) == 1:
		return term.Magnitude(f, args[0])
	case name == "round" && len(args) == 1:
		// Adding the greatest float below one half rounds ties away from zero, and nothing else wrongly.
		almostHalf := term.Sub(term.Const(f.Encode(0.5)), term.One)
		return term.Float(term.FTrunc, f, term.Float(term.FAdd, f, args[0], term.WithSignOf(f, almostHalf, args[0])))
	case len(args) != 2:
		return nil
	}
	a, b := args[0], args[1]
	switch ops.Crate.Dialect {
	case rustc.RustCUDA: // its backend has only the functions that ignore a NaN
		name = strings.Replace(name, "imum", "num", 1)
	case rustc.CUDAOxide: // its backend compares and selects, so of two zeroes it takes the second
		if beaten := map[string]*term.Term{"minnum": term.Float(term.FAtMost, f, b, a), "maxnum": term.Float(term.FAtMost, f, a, b)}[name]; beaten != nil {
			return term.If(term.Or(term.IsNaN(f, a), beaten), b, a)
		}
	case rustc.Stock:
	}
	switch name {
	case "copysign":
		return term.WithSignOf(f, a, b)
	case "minnum":
		return term.LeastFloat(f, a, b)
	case "maxnum":
		return term.GreatestFloat(f, a, b)
	case "minimum":
		return term.If(term.Or(term.IsNaN(f, a), term.IsNaN(f, b)), term.Float(term.FAdd, f, a, b), term.LeastFloat(f, a, b))
	case "maximum":
		return term.If(term.Or(term.IsNaN(f, a), term.IsNaN(f, b)), term.Float(term.FAdd, f, a, b), term.GreatestFloat(f, a, b))
	default:
		return nil
	}
}
