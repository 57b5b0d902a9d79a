package operators

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/frames"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// Where a backend's arithmetic is not Rust's. All threads run the same code, so what a compiler
// decides is an input of the launch: a proof covers each decision, and threads still agree on it.

// decision identifies an input across the visits of a block.
type decision struct {
	point *frames.Point
	span  mir.Span
	name  string
}

func (ops *Operators) backendInput(input kernel.Input) *term.Term {
	input.Role = kernel.Backend
	return ops.BoundedInput(input, term.Const(input.Type.Min()), term.Greatest(input.Type))
}

func (ops *Operators) decided(key decision, input kernel.Input) *term.Term {
	if key.name = input.Name; ops.decisions[key] == nil {
		ops.decisions[key] = ops.backendInput(input)
	}
	return ops.decisions[key]
}

// floatBinary applies one of MIR's operators to floats.
func (ops *Operators) floatBinary(op string, a, b values.Value, t *mir.Type) values.Value {
	f, x, y := ops.Format(a.Type), ops.Bits(a), ops.Bits(b)
	if op == "Rem" && ops.Evaluation == nil {
		return ops.Scalar(t, ops.floatRemainder(f, x, y))
	}
	result := ops.Scalar(t, ops.floatOperation(op, f, x, y))
	if held := ops.Bits(result); held.Kind == term.KindVar && ops.Crate.Dialect != rustc.Stock {
		ops.fusable[held.Index] = true
	}
	return result
}

// floatRemainder is exact where the compiler folds it. PTX has no such instruction, so at run time it
// takes a whole quotient's product from the dividend, which is wrong once that quotient is rounded.
func (ops *Operators) floatRemainder(f term.Format, x, y *term.Term) *term.Term {
	result := term.Float(term.FRem, f, x, y)
	if ops.Crate.Dialect == rustc.Stock && isPowerOfTwo(f, y) && math.Abs(f.Decode(y.Value)) >= 1 {
		return result // the quotient is exact, and LLVM restores the sign of a zero
	}
	for i, expansion := range remainderExpansions(ops.Crate.Dialect, f, x, y) {
		choice := kernel.Input{Type: term.Bool, Name: fmt.Sprintf("the backend computes the `%%` on line %d from a rounded quotient", ops.Span.Line)}
		choice.Name += [...]string{"", ", as libNVVM does", ", and fuses its product"}[i]
		if x.IsConst() && y.IsConst() {
			choice.MadeUp = "whether the compiler folds a `%` of constant floats"
		}
		if expansion = ops.Simplify(expansion); expansion != ops.Simplify(term.Float(term.FRem, f, x, y)) {
			result = term.If(ops.decided(decision{point: ops.Point, span: ops.Site.Span}, choice), expansion, result)
		}
	}
	return result
}

// remainderExpansions lists LLVM's, and for a dialect libNVVM's, whose product ptxas may fuse.
func remainderExpansions(dialect rustc.Dialect, f term.Format, x, y *term.Term) []*term.Term {
	quotient := term.Float(term.FTrunc, f, term.Float(term.FDiv, f, x, y))
	isInfinite := term.Float(term.FEqual, f, term.Magnitude(f, y), term.Const(f.Encode(math.Inf(1))))
	all := []*term.Term{term.If(isInfinite, x, term.Float(term.FFma, f, term.NegateFloat(f, quotient), y, x))}
	if dialect == rustc.Stock {
		return all
	}
	a, b := term.Magnitude(f, x), term.Magnitude(f, y)
	quotient = term.Float(term.FFloor, f, term.Float(term.FDiv, f, a, b))
	for _, rest := range []*term.Term{
		term.Float(term.FSub, f, a, term.Float(term.FMul, f, quotient, b)), term.Float(term.FFma, f, term.NegateFloat(f, quotient), b, a),
	} {
		all = append(all, term.If(term.Float(term.FLess, f, x, term.Zero), term.NegateFloat(f, rest), rest))
	}
	return all
}

// castToInteger is `as` from a float. Rust-CUDA turns saturation off, so a result out of range is open.
func (ops *Operators) castToInteger(v values.Value, t *mir.Type) values.Value {
	f, ty, x := ops.Format(v.Type), ops.ScalarType(t), ops.Bits(v)
	if ops.Crate.Dialect != rustc.RustCUDA || ops.Evaluation != nil {
		return ops.Scalar(t, term.FloatToInteger(f, ty, x))
	}
	whole := term.Float(term.FToInteger, f, x)
	inRange := ops.Simplify(term.And(term.Not(term.IsNaN(f, x)), term.Fits(ty, whole)))
	if inRange.IsTrue() {
		return ops.Scalar(t, whole)
	}
	what := fmt.Sprintf("the result of `as %s` on a float out of range, which Rust-CUDA does not saturate", t)
	if ty.Bits() == 8 {
		result := ops.Scalar(t, term.If(inRange, whole, ops.MadeUp(ty, what)))
		ops.byteCasts[ops.Bits(result).Index] = inRange
		return result
	}
	// The instruction gives one number for all floats below the range, one for those above, and one for NaNs.
	open := func(class string) *term.Term {
		return ops.decided(decision{}, kernel.Input{Name: fmt.Sprintf("%s %s as %s", class, v.Type, t), Type: ty, MadeUp: what})
	}
	outside := term.If(term.IsNaN(f, x), open("a NaN"), term.If(term.Less(whole, term.Zero), open("a low"), open("a high")))
	return ops.Scalar(t, term.If(inRange, whole, outside))
}

// checkByteCasts requires such a cast to be in range if its result matters. libNVVM converts to 16 bits
// and takes the upper 8 for clear, so it drops bounds checks that the result then breaks.
func (ops *Operators) checkByteCasts(d *ir.Demand) {
	if len(ops.byteCasts) == 0 {
		return
	}
	ops.RewriteBlocks(func(_ int, instruction kernel.Instruction) kernel.Instruction {
		if in, ok := instruction.(kernel.Assign); ok && ops.byteCasts[in.Target] != nil && d.Has(in.Target) {
			harmless := ops.MadeUp(term.Bool, "a cast to 8 bits of a float out of range, which Rust-CUDA can leave wider than its type")
			ops.Defined(term.Or(ops.byteCasts[in.Target], harmless), "casts a float that is out of range to 8 bits, where `(x as u32).min(255)` is safe")
		}
		return instruction
	})
}

// overflows says whether checked arithmetic reports an overflow. Rust-CUDA extends the signs of 8-bit
// operands and asks about 16 bits, so it misses every overflow of an i8, and some of a product of u8.
func (ops *Operators) overflows(op string, ty term.Type, a, b *term.Term) *term.Term {
	miscompiled := ops.Crate.Dialect == rustc.RustCUDA && (!a.IsConst() || !b.IsConst())
	if miscompiled && ty == term.I128 && op == "Mul" {
		ops.Unsupported("a checked product of `i128`, whose overflow Rust-CUDA tests as if it were unsigned,")
	}
	switch {
	case !miscompiled || ty.Bits() != 8 || ty == term.U8 && op != "Mul":
		return term.Not(term.Fits(ty, ringOperators[op](a, b)))
	case ty == term.I8:
		return term.Zero
	}
	extended := func(x *term.Term) *term.Term { return term.Wrap(term.U16, term.Wrap(term.I8, x)) }
	return term.Not(term.Fits(term.U16, term.Mul(extended(a), extended(b))))
}

// saturating is `saturating_add` or `saturating_sub`, which Rust-CUDA builds on its checked arithmetic.
func (ops *Operators) saturating(op string, ty term.Type, a, b *term.Term) *term.Term {
	exact := ringOperators[op](a, b)
	if ops.overflows(op, ty, a, b) == term.Zero {
		return exact
	}
	return term.Clamp(ty, exact)
}

// openWideShift leaves a shift of 128 bits by 0 open. Rust-CUDA then shifts one half by 64, which LLVM
// folds to any number once it knows the count.
func (ops *Operators) openWideShift(op string, ty term.Type, count, result *term.Term) *term.Term {
	isShift := strings.HasPrefix(op, "Shl") || strings.HasPrefix(op, "Shr")
	if !isShift || ty.Bits() != 128 || ops.Crate.Dialect != rustc.RustCUDA || ops.Evaluation != nil {
		return result
	}
	return term.If(term.IsMultiple(count, 128), ops.MadeUp(ty, "the result of a 128-bit shift by 0, which Rust-CUDA miscompiles"), result)
}

// DropInexactEnsures leaves the postconditions on floats open if the builder is told to round otherwise.
// The searches for proofs of the other properties know no law of floats.
func (ops *Operators) DropInexactEnsures(written *contract.Translation) {
	option := ops.Crate.InexactFloatOption()
	written.Ensures = slices.DeleteFunc(written.Ensures, func(p kernel.Postcondition) (inexact bool) {
		p.Claim.Rewrite(func(claim *term.Term) *term.Term {
			claim.Walk(func(t *term.Term) { inexact = inexact || option != "" && t.Is(term.OpFloat) })
			return claim
		})
		if inexact {
			reason := fmt.Sprintf("a build script sets `%s`, and cuq knows only IEEE's floats", option)
			written.UnbuiltEnsures = append(written.UnbuiltEnsures, contract.NotBuilt{Keyword: "ensures", Text: p.Text, Span: p.Span, Reason: reason})
		}
		return inexact
	})
}

// OpenFloats adds the results that a compiler may give in place of the model's, where a verdict can depend on them.
func (ops *Operators) OpenFloats() {
	ops.Position = frames.Position{}
	d := ir.DemandIn(ops.Kernel)
	if ops.Crate.Dialect == rustc.RustCUDA && d.HasFloats() {
		if option := ops.Crate.InexactFloatOption(); option != "" {
			ops.Assume("no fault depends on how the builder's `%s` rounds", option)
		} else {
			ops.Assume("the builder's `ftz`, `fast_div` and `fast_sqrt` are off, as by default")
		}
	}
	if len(ops.fusable)+len(ops.byteCasts) > 0 {
		ops.checkByteCasts(d)
		ops.allowFusion(d)
		d = ir.DemandIn(ops.Kernel)
	}
	ops.OpenNaNs(d)
}
