package lower

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/mir"
)

// wrappers gives the PTX that functions stand for, by patterns of their names. `$1` is a pattern's first group.
type wrappers []struct {
	name *regexp.Regexp
	code string
}

// code is empty for a name that matches no pattern.
func (all wrappers) code(name string) string {
	for _, w := range all {
		if w.name.MatchString(name) {
			return w.name.ReplaceAllString(name, w.code)
		}
	}
	return ""
}

// asPTX lowers a function as the PTX that it wraps, so that the two have one meaning.
// In the code, {0} is the result and {1} the first argument. A bare opcode takes them all in that order.
func (l *lowering) asPTX(code string, c invocation) value {
	isBare := !strings.Contains(code, " ")
	a := l.newAssembly(&mir.InlineAsm{})
	a.declare(placeholder(0), l.registerBits(c.result))
	if isBare {
		code += " {0}"
	}
	for i, arg := range c.args {
		if a.input(a.declare(placeholder(i+1), l.registerBits(arg.typ)), arg); isBare {
			code += fmt.Sprintf(", {%d}", i+1)
		}
	}
	a.run(code+";", nil)
	return a.output(0, c.result)
}

func (l *lowering) registerBits(t *mir.Type) int {
	if isPointer(t) {
		return 64
	}
	return l.scalarType(t).Bits()
}

// unmodelled stands for a function of numbers whose result cuq does not compute.
func (l *lowering) unmodelled(c invocation) value {
	return l.scalar(c.result, l.AnyResult(l.scalarType(c.result), c.path.Last().Name, l.allBits(lists.Filter(c.args, func(v value) bool { return isScalar(v.typ) }))...))
}
