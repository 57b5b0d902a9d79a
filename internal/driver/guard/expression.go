package guard

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// Each template gives an operator's Rust, in terms of runtime.rs. In those of floats, `fN` is the format.
var (
	numbers = map[term.Code]string{
		term.OpAdd: "%s.plus(%s)?", term.OpSub: "%s.minus(%s)?", term.OpMul: "%s.times(%s)?",
		term.OpDiv: "%s.flooring(%s).0", term.OpMod: "%s.flooring(%s).1",
		term.OpQuot: "%s.truncating(%s).0", term.OpRem: "%s.truncating(%s).1",
		term.OpBitAnd: "%s.zip(%s, |a, b| a & b).bounded()?", term.OpBitOr: "%s.zip(%s, |a, b| a | b)", term.OpBitXor: "%s.zip(%s, |a, b| a ^ b).bounded()?",
		term.OpPow2: "%s.pow2()?", term.OpCountOnes: "%s.count_ones()", term.OpBitLength: "%s.bit_length()",
	}
	comparisons = map[term.Code]string{term.OpLess: "%s < %s", term.OpAtMost: "%s <= %s", term.OpEqual: "%s == %s"}
	floats      = map[term.FloatOp]string{
		term.FAdd:         "Int::from_fN(%s.as_fN() + %s.as_fN())",
		term.FSub:         "Int::from_fN(%s.as_fN() - %s.as_fN())",
		term.FMul:         "Int::from_fN(%s.as_fN() * %s.as_fN())",
		term.FDiv:         "Int::from_fN(%s.as_fN() / %s.as_fN())",
		term.FRem:         "Int::from_fN(%s.as_fN() %% %s.as_fN())",
		term.FSqrt:        "Int::from_fN(%s.as_fN().sqrt())",
		term.FFma:         "Int::from_fN(%s.as_fN().mul_add(%s.as_fN(), %s.as_fN()))",
		term.FLess:        "Int::of((%s.as_fN() < %s.as_fN()) as i128)",
		term.FAtMost:      "Int::of((%s.as_fN() <= %s.as_fN()) as i128)",
		term.FEqual:       "Int::of((%s.as_fN() == %s.as_fN()) as i128)",
		term.FFloor:       "Int::from_fN(%s.as_fN().floor())",
		term.FCeil:        "Int::from_fN(%s.as_fN().ceil())",
		term.FTrunc:       "Int::from_fN(%s.as_fN().trunc())",
		term.FNearest:     "Int::from_fN(%s.as_fN().round_ties_even())",
		term.FFromInteger: "Int::from_fN(%s.nearest(|n| n as fN as f64)? as fN)",
		term.FToInteger:   "Int::whole(%s.as_fN() as f64)?",
		term.FConvert:     "Int::from_fN(%s.as_fOther() as fN)",
	}
	formats = map[term.Format]*strings.Replacer{
		term.F32: strings.NewReplacer("fN", "f32", "fOther", "f64"),
		term.F64: strings.NewReplacer("fN", "f64", "fOther", "f32"),
	}
)

// condition is t as a Rust bool. Like [host.number], it leaves with `?` if a number grows too large.
func (h *host) condition(t *term.Term) string {
	switch {
	case t.IsConst():
		return fmt.Sprint(t.IsTrue())
	case t.Is(term.OpNot):
		return "!(" + h.condition(t.Args[0]) + ")"
	case t.Is(term.OpAnd):
		return h.condition(t.Args[0]) + " && " + h.condition(t.Args[1])
	case t.Is(term.OpOr):
		return "(" + h.condition(t.Args[0]) + " || " + h.condition(t.Args[1]) + ")"
	case t.Kind == term.KindApply && comparisons[t.Op.Code] != "":
		return h.fill(comparisons[t.Op.Code], t)
	default:
		return h.number(t) + " != Int::ZERO"
	}
}

// number is t as a Rust Int. It has no [host.unknowns].
func (h *host) number(t *term.Term) string {
	switch {
	case t.IsConst():
		return constant(t.Value)
	case t.Kind != term.KindApply:
		return h.code[t]
	case t.Is(term.OpIf):
		return fmt.Sprintf("(if %s { %s } else { %s })", h.condition(t.Args[0]), h.number(t.Args[1]), h.number(t.Args[2]))
	case t.Is(term.OpTable):
		entries := make([]string, len(t.Op.Table.Entries))
		for i, entry := range t.Op.Table.Entries {
			entries[i] = constant(entry)
		}
		return fmt.Sprintf("%s.entry_of(&[%s])", h.number(t.Args[0]), strings.Join(entries, ", "))
	case t.Is(term.OpFloat):
		return h.fill(formats[t.Op.Format].Replace(floats[t.Op.Float]), t)
	case numbers[t.Op.Code] != "":
		return h.fill(numbers[t.Op.Code], t)
	case t.Is(term.OpNot) || t.Is(term.OpAnd) || t.Is(term.OpOr) || comparisons[t.Op.Code] != "":
		return "Int::of((" + h.condition(t) + ") as i128)"
	default:
		panic(fmt.Sprintf("guard: unknown operator %s", t.Op.Code))
	}
}

func (h *host) fill(template string, t *term.Term) string {
	operands := make([]any, t.Op.Arity())
	for i := range operands {
		operands[i] = h.number(t.Args[i])
	}
	return fmt.Sprintf(template, operands...)
}

func constant(n *big.Int) string {
	if n.BitLen() < term.I128.Bits() {
		return fmt.Sprintf("Int::of(%s)", n)
	}
	var limbs []string
	for rest := new(big.Int).Abs(n); rest.Sign() > 0; rest = new(big.Int).Rsh(rest, 64) {
		limbs = append(limbs, term.U64.Wrap(rest).String())
	}
	return fmt.Sprintf("Int::from_limbs(&[%s])?.negated_if(%t)", strings.Join(limbs, ", "), n.Sign() < 0)
}
