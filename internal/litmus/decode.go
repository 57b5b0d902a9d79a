package litmus

import (
	"slices"
	"strings"
)

// functions take an update's old value or an instruction's first operand, and then the other operands.
var functions = map[string]func(a, b, c int32) int32{
	"mov":  func(a, _, _ int32) int32 { return a },
	"add":  func(a, b, _ int32) int32 { return a + b },
	"sub":  func(a, b, _ int32) int32 { return a - b },
	"mul":  func(a, b, _ int32) int32 { return a * b },
	"and":  func(a, b, _ int32) int32 { return a & b },
	"or":   func(a, b, _ int32) int32 { return a | b },
	"xor":  func(a, b, _ int32) int32 { return a ^ b },
	"exch": func(_, b, _ int32) int32 { return b },
	"cas":  func(a, b, c int32) int32 { return choose(a == b, c, a) },
	"goto": func(_, _, _ int32) int32 { return 1 },
	"beq":  func(a, b, _ int32) int32 { return choose[int32](a == b, 1, 0) },
	"bne":  func(a, b, _ int32) int32 { return choose[int32](a != b, 1, 0) },
	"blt":  func(a, b, _ int32) int32 { return choose[int32](a < b, 1, 0) },
	"ble":  func(a, b, _ int32) int32 { return choose[int32](a <= b, 1, 0) },
	"bgt":  func(a, b, _ int32) int32 { return choose[int32](a > b, 1, 0) },
	"bge":  func(a, b, _ int32) int32 { return choose[int32](a >= b, 1, 0) },
}

func choose[T int32 | string](test bool, yes, no T) T {
	if test {
		return yes
	}
	return no
}

// form is a family of instructions.
type form struct {
	opcode opcode
	// words has the choices for each dotted part of the name, with `|` between them.
	words []string
	// operands has a letter for each: d a result, m a location, v a value, n a number, l a label.
	operands string
}

const (
	scopes     = "cta|gpu|sys"
	strengths  = "relaxed|acquire|release|acq_rel"
	arithmetic = "add|sub|mul|and|or|xor"
)

var forms = []form{
	{opLoad, []string{"ld", "weak"}, "dm"},
	{opLoad, []string{"ld", "relaxed|acquire", scopes}, "dm"},
	{opStore, []string{"st", "weak"}, "mv"},
	{opStore, []string{"st", "relaxed|release", scopes}, "mv"},
	{opAtom, []string{"atom", strengths, scopes, arithmetic + "|exch"}, "dmv"},
	{opAtom, []string{"atom", strengths, scopes, "cas"}, "dmvv"},
	{opRed, []string{"red", strengths, scopes, arithmetic}, "mv"},
	{opFence, []string{"fence", "acquire|release|acq_rel|sc", scopes}, ""},
	{opSync, []string{"bar", "cta", "sync"}, "n"},
	{opSync, []string{"bar", "cta", "sync"}, "nv"},
	{opSync, []string{"bar", "cta", "sync"}, "nvn"},
	{opArrive, []string{"bar", "cta", "arrive"}, "n"},
	{opArrive, []string{"bar", "cta", "arrive"}, "nv"},
	{opArrive, []string{"bar", "cta", "arrive"}, "nvn"},
	{opCompute, []string{"ld|mov"}, "dv"},
	{opCompute, []string{arithmetic}, "dvv"},
	{opJump, []string{"goto"}, "l"},
	{opJump, []string{"beq|bne|blt|ble|bgt|bge"}, "vvl"},
}

// unmodelled has the parts of a name that Dat3M or PTX know and the model does not.
var unmodelled = map[string]string{
	"proxy": "proxies", "sust": "proxies", "suld": "proxies", "suatom": "proxies", "sured": "proxies",
	"tld": "proxies", "cold": "proxies", "cluster": "cluster scope", "div": "division",
}

func (f form) names(words []string) bool {
	return slices.EqualFunc(f.words, words, func(choices, word string) bool { return slices.Contains(strings.Split(choices, "|"), word) })
}

func (r *reader) instruction(name string, operands []string) *instruction {
	in := &instruction{line: r.line, text: strings.TrimSpace(name + " " + strings.Join(operands, ", "))}
	words := strings.Split(name, ".")
	for _, word := range words {
		if feature, lacking := unmodelled[word]; lacking {
			r.lack("`%s` needs %s, which the model lacks", name, feature)
			return in
		}
	}
	index := slices.IndexFunc(forms, func(f form) bool { return f.names(words) && len(f.operands) == len(operands) })
	if index < 0 {
		known := slices.ContainsFunc(forms, func(f form) bool { return f.names(words) })
		r.reject("`%s` %s", name, choose(known, "has the wrong number of operands", "is not an instruction of a litmus test"))
		return in
	}
	in.opcode = forms[index].opcode
	for _, word := range words {
		switch {
		case functions[word] != nil:
			in.function = word
		case scopeNames[word] != "":
			in.scope = word
		case orderingNames[word] != "":
			in.semantics = word
		}
	}
	if in.function == "" {
		in.function = "mov"
	}
	for i, kind := range forms[index].operands {
		r.operandOf(in, kind, operands[i])
	}
	if in.isBarrier() && len(in.operands) == 3 && in.operands[2].number < 1 {
		r.reject("a barrier's quorum must be at least 1")
	}
	return in
}

func (r *reader) operandOf(in *instruction, kind rune, text string) {
	switch kind {
	case 'd':
		in.result = r.register(text)
	case 'm':
		in.location = r.location(text)
	case 'v':
		in.operands = append(in.operands, r.operand(text))
	case 'n':
		in.operands = append(in.operands, operand{number: r.number(text)})
	case 'l':
		in.label = text
	}
}

func (in *instruction) reads() bool {
	return in.opcode == opLoad || in.opcode == opAtom || in.opcode == opRed
}
func (in *instruction) writes() bool {
	return in.opcode == opStore || in.opcode == opAtom || in.opcode == opRed
}
func (in *instruction) isBarrier() bool { return in.opcode == opSync || in.opcode == opArrive }
