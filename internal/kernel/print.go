package kernel

import (
	"fmt"
	"strings"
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
