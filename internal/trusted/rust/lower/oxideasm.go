package lower

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/mir"
)

// cuda-oxide's ptx_asm! calls a stub with three byte strings in LLVM's syntax, and then the inputs.

var (
	constraintWidths = map[string]int{"h": 16, "r": 32, "f": 32, "l": 64, "d": 64, "q": 128}
	llvmTemplatePart = regexp.MustCompile(`\$\$|\$[0-9]+|[{}]`)
)

func (l *lowering) oxideAssembly(_ []string, c invocation) value {
	template, constraints, options := l.byteString(c.args[0]), strings.Split(l.byteString(c.args[1]), ","), l.byteString(c.args[2])
	a := l.newAssembly(&mir.InlineAsm{})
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
	for i, arg := range c.args[3:] {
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
		return a.output(0, c.result)
	}
	results := make([]value, outputs)
	for i := range results {
		results[i] = l.snapshot(a.output(i, c.result.Elems[i]))
	}
	return tuple(results...)
}

func (a *assembly) declareFor(index int, constraint string) *register {
	if constraintWidths[constraint] == 0 {
		a.Unsupported("the constraint `%s` of `ptx_asm!`", constraint)
	}
	return a.declare(placeholder(index), constraintWidths[constraint])
}

// oxideInput fills an input's register, or returns the text that stands for it.
func (a *assembly) oxideInput(index int, constraint string, arg value) (text string, isText bool) {
	switch tied, err := strconv.Atoi(constraint); {
	case constraint == "C":
		return strings.NewReplacer("{", "{{", "}", "}}").Replace(strings.TrimSuffix(a.byteString(arg), "\x00")), true
	case constraint == "n" && arg.typ.Kind == mir.TypeInt && a.bits(arg).IsConst():
		return a.bits(arg).Value.String(), true
	case err == nil && a.registers[placeholder(tied)] != nil:
		a.input(a.registers[placeholder(tied)], arg)
	default:
		a.input(a.declareFor(index, constraint), arg)
	}
	return "", false
}

// byteString reads a reference to a constant array of bytes.
func (l *lowering) byteString(v value) string {
	bytes, _ := l.behind(v, l.load).column("")
	text := make([]byte, len(bytes.terms))
	for i, t := range bytes.terms {
		if t == nil || !t.IsConst() {
			l.Unsupported("a `ptx_asm!` whose text is no constant")
		}
		text[i] = byte(t.Value.Uint64())
	}
	return string(text)
}
