package ptx

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// registerOpcode lists the instructions that write their first operand from the others, and do
	// nothing else, whatever their modifiers. They are the ISA's sections on integer, floating-point,
	// comparison, logic and video instructions, and `mov`, `cvt` and `prmt`.
	registerOpcode = anyOf(`add sub mul mad mul24 mad24 sad div rem abs neg min max popc clz bfind fns brev bfe bfi szext bmsk dp4a dp2a
		testp copysign fma rcp sqrt rsqrt sin cos lg2 ex2 tanh set setp selp slct and or xor not cnot lop3 shf shl shr mov cvt prmt
		v(add|sub|absdiff|min|max|set)[24]? vavrg[24] vshl vshr vmad`)

	// registerType and registerModifier list what those can have. `.cc` is absent, since it writes the carry flag.
	registerType     = anyOf(`pred b(8|16|32|64|128) [us](2|4|8|16|32|64) [us]16x2 (b?f16|f32)(x2)? f64 tf32 (e4m3|e5m2|e2m1|e2m3|e3m2)x[24] ue8m0x2 s2f6x2`)
	registerModifier = anyOf(`r[nzmp]i? rna rs approx full ftz sat satfinite relu oob NaN xorsign abs scaled::n2::ue8m0 pack v2 v4
		(eq|ne|lt|le|gt|ge)u? lo ls hi hs num nan and or xor finite infinite number notanumber normal subnormal
		add min max clamp wrap po shr7 shr15`)

	// laneSelector picks bytes or halves of a video instruction's operand.
	laneSelector = regexp.MustCompile(`\.[bh][0-7]{1,4}$`)
)

func anyOf(patterns string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.Join(strings.Fields(patterns), "|") + `)$`)
}

// OnlyComputes reports whether an opcode, such as "cvt", only ever computes registers from registers.
func OnlyComputes(opcode string) bool { return registerOpcode.MatchString(opcode) }

func isOpaque(opcode string, modifiers []string) bool {
	return OnlyComputes(opcode) && slices.ContainsFunc(modifiers, registerType.MatchString) && !slices.ContainsFunc(modifiers, isForeignModifier)
}

func isForeignModifier(modifier string) bool {
	return !registerType.MatchString(modifier) && !registerModifier.MatchString(modifier)
}

// opaqueOperands finds the registers that an [Opaque] instruction writes and reads.
func (d *decoder) opaqueOperands(syntax *instructionSyntax) error {
	if len(syntax.Operands) < 2 {
		return errors.New("a result and a source are needed")
	}
	for i, operand := range syntax.Operands {
		if err := d.opaqueOperand(operand, i == 0); err != nil {
			return fmt.Errorf("operand %d: %w", i+1, err)
		}
	}
	return nil
}

func (d *decoder) opaqueOperand(syntax *operandSyntax, written bool) error {
	if at := syntax.Address; d.Op == Tex && !written && at != nil && at.Offset == "" {
		syntax = &operandSyntax{Scalar: at.Base, Vector: slices.Clip(at.Rest)}
	}
	if syntax.Address != nil || syntax.IsList || syntax.Offset != "" {
		return errors.New("an address cannot stand here")
	}
	list, resolve := &d.Sources, func(part *scalarSyntax, ty Type) (Operand, error) { return d.source(part, ty, false) }
	if written {
		list, resolve = &d.Results, d.result
	}
	for _, part := range append(syntax.Vector, syntax.Scalar, syntax.Paired) {
		if part == nil || part.Number != "" && !written {
			continue
		}
		whole, ty := *part, word
		whole.Name, whole.Selector = laneSelector.ReplaceAllString(part.Name, ""), laneSelector.ReplaceAllString(part.Selector, "")
		if found, _ := d.lookup(whole.Name); found.predicate {
			ty = predicate
		}
		operand, err := resolve(&whole, ty)
		if err != nil {
			return err
		}
		*list = append(*list, operand)
	}
	return nil
}
