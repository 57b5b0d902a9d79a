package ptx

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Matrix is the one in memory that a [WmmaLoad] or a [WmmaStore] moves. It has Lines rows, or
// columns if it is column-major, each of Length elements of so many Bits.
type Matrix struct {
	Lines, Length, Bits int
	// Fragment is the number of bytes that one lane holds.
	Fragment int
	// Strided says that the last source is the number of elements from one line to the next.
	Strided bool
}

const (
	wmmaShapes = " m16n16k16|m8n32k16|m32n8k16|m16n16k8|m8n8k4|m8n8k32|m8n8k128 "
	wmmaAccess = " sync aligned? row|col" + wmmaShapes + spaces + "? f16|bf16|tf32|f32|f64|s32|s8|u8|s4|u4|b1"
	matrixRows = "sync aligned m8n8 x1|x2|x4 trans? shared|shared::cta? b16"
)

// isMma reports whether an instruction has a warp compute on fragments in its registers.
func isMma(opcode string, modifiers []string) bool {
	return slices.Contains(modifiers, "sync") && (opcode == "mma" || opcode == "movmatrix" || opcode == "wmma" && slices.Contains(modifiers, "mma"))
}

// measureMatrix reads modifiers that fit [wmmaAccess].
func (d *decoder) measureMatrix(modifiers []string, operands string) {
	var m, n, k int
	for _, modifier := range modifiers {
		if accepts(strings.TrimSpace(wmmaShapes), modifier) {
			_, _ = fmt.Sscanf(modifier, "m%dn%dk%d", &m, &n, &k)
		}
		if accepts(wmmaAccess[strings.LastIndex(wmmaAccess, " ")+1:], modifier) {
			_, _ = fmt.Sscan(strings.TrimLeft(modifier, "bfstu"), &d.Matrix.Bits)
		}
	}
	shape := map[string][2]int{"a": {m, k}, "b": {k, n}, "c": {m, n}, "d": {m, n}}[d.Mode]
	if slices.Contains(modifiers, "col") {
		slices.Reverse(shape[:])
	}
	d.Matrix.Lines, d.Matrix.Length, d.Matrix.Strided = shape[0], shape[1], strings.HasSuffix(operands, "u")
}

// fragment finds the registers that a lane has of a matrix in memory.
func (d *decoder) fragment(syntax *operandSyntax, written bool) error {
	d.Matrix.Fragment = max(1, len(syntax.Vector)) * max(d.Matrix.Bits, 32) / 8
	if d.Matrix.Length*d.Matrix.Bits%64 != 0 || d.Matrix.Fragment&(d.Matrix.Fragment-1) != 0 {
		return errors.New("no fragment has this shape")
	}
	return d.opaqueOperand(syntax, written)
}
