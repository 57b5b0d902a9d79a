package kernel

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// String lists the kernel, for tests and for debugging.
func (k *Kernel) String() string {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for i, input := range k.Inputs {
		add("in%d: %s %s", FirstInput+i, input.Type, input.Name)
	}
	for i, a := range k.Allocations {
		add("allocation %d: %s %s at %s, %s bytes", i+1, [...]string{"global", "shared"}[a.Space], a.Name, a.Base, a.Extent)
	}
	for _, clause := range k.Contract.Requires {
		add("requires %v %s", clause.Binders, clause.Body)
	}
	for i, block := range k.Blocks {
		add("bb%d:", i)
		for _, statement := range block.Statements {
			note := ""
			if target, ok := Target(statement.Instruction); ok && target >= FirstLocal {
				note = fmt.Sprintf(" %s %s", k.Type(target), k.Locals[target-FirstLocal].Name)
			}
			add("  %s // line %d%s", describe(statement.Instruction), statement.Span.Line, note)
		}
		add("  %s", describe(block.Terminator))
	}
	return strings.Join(lines, "\n") + "\n"
}

func describe(node any) string {
	if assign, ok := node.(Assign); ok {
		return fmt.Sprintf("v%d = %s", assign.Target, assign.Value)
	}
	return strings.TrimPrefix(fmt.Sprintf("%T%v", node, node), "kernel.")
}

// Format is that of a float parameter.
func (p Parameter) Format() term.Format {
	if p.Type.Bits() == 64 {
		return term.F64
	}
	return term.F32
}

// Triple writes a size or an index in three dimensions.
func Triple(n [3]int64) string { return fmt.Sprintf("(%d, %d, %d)", n[0], n[1], n[2]) }

// Show writes a value of the parameter, or of one of its elements, as Rust would.
func (p Parameter) Show(value *big.Int) string {
	switch {
	case p.Type == term.Bool:
		return strconv.FormatBool(value.Sign() != 0)
	case !p.IsFloat:
		return value.String()
	}
	text := strconv.FormatFloat(p.Format().Decode(value), 'g', -1, p.Type.Bits())
	if !strings.ContainsAny(text, ".eIN") {
		text += ".0"
	}
	return text
}
