package term

import (
	"fmt"
	"strings"
)

var infix = map[Code]string{
	OpAdd: "+", OpSub: "-", OpMul: "*", OpDiv: "/", OpMod: "%", OpBitAnd: "&", OpBitOr: "|", OpBitXor: "^",
	OpLess: "<", OpAtMost: "<=", OpEqual: "==", OpAnd: "&&", OpOr: "||",
}

// String shows t with variables as v1, v2, ... and inputs as in1, in2, ...
func (t *Term) String() string { return t.Show(func(*Term) string { return "" }) }

// Show prints t for people. A subterm for which name returns a text is printed as that text.
func (t *Term) Show(name func(*Term) string) string {
	if text := name(t); text != "" {
		return text
	}
	switch t.Kind {
	case KindConst:
		return t.Value.String()
	case KindVar:
		return fmt.Sprint("v", t.Index)
	case KindInput:
		return fmt.Sprint("in", t.Index)
	case KindApply:
	}
	symbol, isInfix := infix[t.Op.Code]
	operands := make([]string, t.Op.Arity())
	for i := range operands {
		arg := t.Args[i]
		operands[i] = arg.Show(name)
		if isInfix && arg.Kind == KindApply && infix[arg.Op.Code] != "" && name(arg) == "" {
			operands[i] = "(" + operands[i] + ")"
		}
	}
	function := t.Op.Code.String()
	switch {
	case isInfix:
		return strings.Join(operands, " "+symbol+" ")
	case t.Is(OpNot):
		function = "!"
	case t.Is(OpFloat):
		function = t.Op.Float.String()
	case t.Is(OpInitial):
		function = fmt.Sprintf("Initial%d_%s", t.Op.Allocation, t.Op.Type)
	}
	return function + "(" + strings.Join(operands, ", ") + ")"
}
