package emitted

import (
	"bytes"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

// printf is the step that calls vprintf. Its sources point to the format and to the arguments.
const printf ptx.Op = "printf"

func (f *frame) printing(s *step, arguments []ptx.Operand) {
	for _, argument := range arguments {
		if variable := f.passed[argument.Name]; variable != nil && variable.slots[0].size == pointerSize {
			s.Sources = append(s.Sources, register(variable.slots[0].register))
		}
	}
	if s.Op = printf; len(s.Sources) != 2 {
		s.refusal = "its arguments are not the function's"
	}
}

// print checks what vprintf reads: the format, its arguments, and the strings among those.
func (t *thread) print(s *step) {
	format, arguments := t.text(s.Sources[0]), t.pointer(s.Sources[1])
	t.Undecided(kernel.Memory, term.NotEqual(t.Wrap(term.I64, format.offset), term.Zero), "prints with a format that starts within a string")
	for _, o := range format.origins {
		text, _, _ := bytes.Cut(o.Contents, []byte{0})
		for _, printed := range t.PrintedBy(string(text)) {
			start, isFixed := t.fixedOffset(s.Sources[1])
			if !isFixed || len(arguments.origins) != 1 || arguments.origins[0].Space != ptx.LocalSpace {
				t.Refuse("the arguments of its format are at no fixed place in local memory")
			}
			local, at := arguments.origins[0].object, start+printed.Offset
			t.Defined(term.Or(term.NotEqual(format.tag, o.tag), term.Truth(0 <= at && at+printed.Size <= local.Size)), "prints more arguments than it passes")
			if printed.IsString {
				t.text(t.storedBefore(s, local, at))
			}
		}
	}
}

// text requires that an operand points into a constant that ends in a zero.
func (t *thread) text(operand ptx.Operand) pointer {
	p := t.pointer(operand)
	if p.constant || p.computed || slices.ContainsFunc(p.origins, func(o origin) bool {
		isEmpty := o.Size == 1 && ownConstant.MatchString(o.Name) // it needs no initialiser
		return o.inWindow || !t.isTable(o.object) && !isEmpty || len(o.Contents) == o.Size && !bytes.HasSuffix(o.Contents, []byte{0})
	}) {
		t.Refuse("it can print a string that is no constant, or has no closing zero")
	}
	for _, o := range p.origins {
		inside := term.Within(term.Zero, t.Wrap(term.I64, p.offset), term.Int(o.Size))
		t.Defined(term.Or(term.NotEqual(p.tag, o.tag), inside), "prints a string from outside its bounds")
	}
	return p
}

// storedBefore is the operand that a step's block has put in the eight bytes at an offset of a local variable.
func (t *thread) storedBefore(later *step, local *object, at int) ptx.Operand {
	var changed []ptx.Operand
	for i := slices.Index(t.steps, later); !t.isFirst[i]; i-- {
		s := t.steps[i-1]
		changed = append(changed, s.Results...)
		if s.Op != ptx.St || !slices.ContainsFunc(t.provenanceOf(s.Address.Base).origins, func(o origin) bool { return o.object == local }) {
			continue
		}
		start, isFixed := t.fixedOffset(s.Address.Base)
		past, size := at-start-int(s.Address.Offset), s.Type.Bits/8
		if isFixed && (past <= -pointerSize || past >= size*len(s.Sources)) {
			continue
		}
		if isFixed && size == pointerSize && past%size == 0 &&
			!slices.ContainsFunc(changed, func(result ptx.Operand) bool { return t.web(result) == t.web(s.Sources[past/size]) }) {
			return s.Sources[past/size]
		}
		break
	}
	t.Refuse("it is not known which string it prints")
	return ptx.Operand{}
}
