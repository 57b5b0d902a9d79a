package assembly

import (
	"fmt"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/mir"
)

// AsPTX lowers a function as the PTX that it wraps, so that the two have one meaning.
// In the code, {0} is the result and {1} the first argument. A bare opcode takes them all in that order.
func (as *Assembler) AsPTX(code string, args []values.Value, result *mir.Type) values.Value {
	isBare := !strings.Contains(code, " ")
	a := as.newAssembly(&mir.InlineAsm{})
	a.declare(placeholder(0), as.registerBits(result))
	if isBare {
		code += " {0}"
	}
	for i, arg := range args {
		if a.input(a.declare(placeholder(i+1), as.registerBits(arg.Type)), arg); isBare {
			code += fmt.Sprintf(", {%d}", i+1)
		}
	}
	a.run(code+";", nil)
	return a.output(0, result)
}

func (as *Assembler) registerBits(t *mir.Type) int {
	if types.IsPointer(t) {
		return 64
	}
	return as.ScalarType(t).Bits()
}
