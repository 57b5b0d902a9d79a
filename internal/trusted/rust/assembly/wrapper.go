package assembly

import (
	"fmt"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/mir"
)

// AsPTX lowers a function as the PTX that it wraps, so that the two have one meaning. In the code, {0} is the result
// and {1} the first argument. A bare opcode takes them all in that order. An array takes a register for each
// element. {results} and {arguments} are vectors of all the registers of their kind, and {first} is the first argument.
func (as *Assembler) AsPTX(code string, args []values.Value, result *mir.Type) values.Value {
	a := as.newAssembly(&mir.InlineAsm{})
	var names []string
	declare := func(t *mir.Type) *register {
		names = append(names, fmt.Sprintf("{%d}", len(names)))
		return a.declare(placeholder(len(names)-1), as.registerBits(t))
	}
	outputs, element := 1, result
	if result.Kind == mir.TypeArray {
		outputs, element = as.Length(result), result.Elem
	} else if result.IsUnit() || result.Kind == mir.TypeBool {
		element = types.U32
	}
	for range outputs {
		declare(element)
	}
	for _, arg := range args {
		if arg.Type.Kind != mir.TypeArray {
			a.input(declare(arg.Type), arg)
			continue
		}
		for i := range as.Length(arg.Type) {
			a.input(declare(arg.Type.Elem), arg.Element(i, as.Length(arg.Type), arg.Type.Elem))
		}
	}
	if !strings.Contains(code, " ") {
		code += " " + strings.Join(names, ", ")
	}
	vector := func(names []string) string { return "{{" + strings.Join(names, ", ") + "}}" }
	a.run(strings.NewReplacer("{results}", vector(names[:outputs]), "{arguments}", vector(names[outputs:]), "{first}", fmt.Sprintf("{%d}", outputs)).Replace(code)+";", nil)
	if result.IsUnit() {
		return values.Unit
	}
	elements := make([]values.Value, outputs)
	for i := range elements {
		elements[i] = as.Snapshot(a.output(i, element))
	}
	if result.Kind == mir.TypeBool {
		return as.Scalar(result, as.Bits(elements[0]))
	} else if result.Kind != mir.TypeArray {
		return elements[0]
	}
	return values.Array(result, elements)
}

func (as *Assembler) registerBits(t *mir.Type) int {
	if types.IsPointer(t) {
		return 64
	}
	return as.ScalarType(t).Bits()
}
