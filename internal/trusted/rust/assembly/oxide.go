package assembly

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/mir"
)

// cuda-oxide's ptx_asm! calls a stub with three byte strings in LLVM's syntax, and then the inputs.

var (
	constraintWidths = map[string]int{"h": 16, "r": 32, "f": 32, "l": 64, "d": 64, "q": 128}
	llvmTemplatePart = regexp.MustCompile(`\$\$|\$[0-9]+|[{}]`)
)

// OxideBlock lowers the call of such a stub.
func (as *Assembler) OxideBlock(args []values.Value, result *mir.Type) values.Value {
	template, constraints, options := as.byteString(args[0]), strings.Split(as.byteString(args[1]), ","), as.byteString(args[2])
	a := as.newAssembly(&mir.InlineAsm{})
	a.optionNames = map[string]string{"PURE": "the option `register_only`", "NOMEM": "the lack of `clobber(\"memory\")`"}
	if options != "" {
		a.source.Options = append(a.source.Options, "PURE")
	}
	if !slices.Contains(constraints, "~{memory}") {
		a.source.Options = append(a.source.Options, "NOMEM")
	}
	outputs := 0
	for ; outputs < len(constraints) && strings.HasPrefix(constraints[outputs], "="); outputs++ {
		// No constraint can keep an output from sharing an input's register.
		a.source.Operands = append(a.source.Operands, mir.AsmOperand{Kind: mir.AsmOut, Late: true})
		a.declareFor(outputs, constraints[outputs][1:])
	}
	pasted := map[string]string{"$$": "$", "{": "{{", "}": "}}"}
	for i, arg := range args[3:] {
		a.source.Operands = append(a.source.Operands, mir.AsmOperand{Kind: mir.AsmIn})
		if text, isText := a.oxideInput(outputs+i, constraints[outputs+i], arg); isText {
			pasted["$"+strconv.Itoa(outputs+i)] = text
		}
	}
	a.source.Template = llvmTemplatePart.ReplaceAllStringFunc(template, func(part string) string {
		if text, ok := pasted[part]; ok {
			return text
		}
		return "{" + part[1:] + "}"
	})
	a.run(a.source.Template, nil)
	if outputs == 1 {
		return a.output(0, result)
	}
	results := make([]values.Value, outputs)
	for i := range results {
		results[i] = as.Snapshot(a.output(i, result.Elems[i]))
	}
	return values.Tuple(results...)
}

func (a *block) declareFor(index int, constraint string) *register {
	if constraintWidths[constraint] == 0 {
		a.Unsupported("the constraint `%s` of `ptx_asm!`", constraint)
	}
	return a.declare(placeholder(index), constraintWidths[constraint])
}

// oxideInput fills an input's register, or returns the text that stands for it.
func (a *block) oxideInput(index int, constraint string, arg values.Value) (text string, isText bool) {
	switch tied, err := strconv.Atoi(constraint); {
	case constraint == "C":
		return strings.NewReplacer("{", "{{", "}", "}}").Replace(strings.TrimSuffix(a.byteString(arg), "\x00")), true
	case constraint == "n" && arg.Type.Kind == mir.TypeInt && a.Bits(arg).IsConst():
		return a.Bits(arg).Value.String(), true
	case err == nil && a.registers[placeholder(tied)] != nil:
		a.input(a.registers[placeholder(tied)], arg)
	default:
		a.input(a.declareFor(index, constraint), arg)
	}
	return "", false
}

// byteString reads a reference to a constant array of bytes.
func (as *Assembler) byteString(v values.Value) string {
	bytes, _ := as.Behind(v, as.LoadPlace).Column("")
	text := make([]byte, len(bytes.Terms))
	for i, t := range bytes.Terms {
		if t == nil || !t.IsConst() {
			as.Unsupported("a `ptx_asm!` whose text is no constant")
		}
		text[i] = byte(t.Value.Uint64())
	}
	return string(text)
}
