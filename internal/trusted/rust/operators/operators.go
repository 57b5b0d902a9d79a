// Package operators gives MIR's operators and casts their meaning, as Rust defines it and as each backend compiles it.
package operators

import (
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/memory"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// Operators lowers arithmetic, and keeps what [Operators.OpenFloats] needs once all blocks are lowered.
type Operators struct {
	*memory.Model
	// fusable holds the locals that are set by float arithmetic which the backend may fuse.
	fusable map[int]bool
	// byteCasts gives, for a local that is set by a cast from a float to 8 bits, when that is in range.
	byteCasts map[int]*term.Term
	decisions map[decision]*term.Term
}

// New starts a pass.
func New(model *memory.Model) *Operators {
	return &Operators{model, map[int]bool{}, map[int]*term.Term{}, map[decision]*term.Term{}}
}

type Operator func(a, b *term.Term) *term.Term

func flipped(op Operator) Operator { return func(a, b *term.Term) *term.Term { return op(b, a) } }

var (
	comparisons = map[string]Operator{
		"Eq": term.Equal, "Ne": term.NotEqual, "Lt": term.Less, "Le": term.AtMost, "Gt": flipped(term.Less), "Ge": flipped(term.AtMost),
	}
	ringOperators    = map[string]Operator{"Add": term.Add, "Sub": term.Sub, "Mul": term.Mul}
	bitOperators     = map[string]Operator{"BitAnd": term.BitAnd, "BitOr": term.BitOr, "BitXor": term.BitXor}
	logicalOperators = map[string]Operator{"BitAnd": term.And, "BitOr": term.Or, "BitXor": term.NotEqual}
)

// Binary applies one of MIR's operators. t is the type of the result.
func (ops *Operators) Binary(op string, a, b values.Value, t *mir.Type) values.Value {
	switch {
	case op == "Offset":
		return ops.Offset(ops.PointerOf(a), a.Type.Elem, ops.Bits(b)).Value(t)
	case types.IsPointer(a.Type) && comparisons[op] != nil:
		return ops.Scalar(t, ops.ComparePointers(ops.PointerOf(a), ops.PointerOf(b), comparisons[op], op != "Eq" && op != "Ne"))
	case types.IsF16(a.Type):
		return ops.f16Binary(op, a, b, t)
	case a.Type.Kind == mir.TypeFloat:
		return ops.floatBinary(op, a, b, t)
	}
	ty, x, y := ops.ScalarType(a.Type), ops.Bits(a), ops.Bits(b)
	if name, ok := strings.CutSuffix(op, "WithOverflow"); ok {
		exact := ops.integerOperation(name, ty, x, y)
		return values.Tuple(ops.Scalar(a.Type, exact), ops.Scalar(types.Bool, ops.overflows(name, ty, x, y)))
	}
	if op == "Cmp" {
		return values.Value{Type: t}.Tagged(ops.Hold(values.TagKind, term.If(term.Less(x, y), term.Int(-1), term.If(term.Equal(x, y), term.Zero, term.One))))
	}
	return ops.Scalar(t, ops.openWideShift(op, ty, y, ops.integerOperation(op, ty, x, y)))
}

// integerOperation returns the result before it wraps.
func (ops *Operators) integerOperation(op string, ty term.Type, a, b *term.Term) *term.Term {
	name, unchecked := strings.CutSuffix(op, "Unchecked")
	switch {
	case comparisons[op] != nil:
		return comparisons[op](a, b)
	case ringOperators[name] != nil:
		exact := ringOperators[name](a, b)
		if unchecked {
			ops.Defined(term.Fits(ty, exact), "overflows in unchecked arithmetic")
		}
		return exact
	case ty == term.Bool && logicalOperators[op] != nil:
		return logicalOperators[op](a, b)
	case bitOperators[op] != nil:
		return bitOperators[op](a, b)
	case name == "Shl" || name == "Shr":
		if unchecked {
			ops.Defined(term.Within(term.Zero, b, term.Int(ty.Bits())), "shifts by too many bits in an unchecked shift")
		} else {
			b = term.Mod(b, term.Int(ty.Bits()))
		}
		if name == "Shl" {
			return term.Mul(a, term.Pow2(b))
		}
		return term.Div(a, term.Pow2(b))
	case op == "Div":
		ops.requireDivisible(ty, a, b)
		return term.Quot(a, b)
	case op == "Rem":
		ops.requireDivisible(ty, a, b)
		return term.Rem(a, b)
	}
	ops.Unsupported("the operator %s on integers", op)
	return nil
}

func (ops *Operators) requireDivisible(ty term.Type, a, b *term.Term) {
	ops.Defined(term.NotEqual(b, term.Zero), "divides by zero without a check")
	if ty.Signed() {
		ops.Defined(term.Not(term.And(term.Equal(b, term.Int(-1)), term.Equal(a, term.Const(ty.Min())))), "overflows in an unchecked division")
	}
}

func (ops *Operators) Unary(op string, a values.Value, t *mir.Type) values.Value {
	switch {
	case op == "PtrMetadata" && t.IsUnit():
		return values.Unit
	case op == "PtrMetadata" && t.Kind == mir.TypeInt:
		return ops.Scalar(t, ops.Part(a, values.LengthPath))
	case op == "Neg" && types.IsF16(t):
		return ops.Scalar(t, term.BitXor(ops.Bits(a), term.Int(isa.HalfSign)))
	case op == "Neg" && t.Kind == mir.TypeFloat:
		return ops.Scalar(t, term.NegateFloat(ops.Format(t), ops.Bits(a)))
	case op == "Neg":
		return ops.Scalar(t, term.Sub(term.Zero, ops.Bits(a)))
	case op == "Not":
		return ops.Scalar(t, term.Complement(ops.ScalarType(t), ops.Bits(a)))
	}
	ops.Unsupported("the operator %s on `%s`", op, a.Type)
	return values.Unit
}
