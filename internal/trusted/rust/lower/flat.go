package lower

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// A variable keeps each field in locals of its own, so a pointer cannot get from one to the next.
// Once one tries, the variables of that type are flat in the next pass: one array of words, in the
// order of rustc's layout. That takes a type that is nothing but numbers of one size.

// wordSize returns the size of the numbers that fill a type, and zero if it is not of that kind.
func (l *lowering) wordSize(t *mir.Type) int {
	parts := l.strip(t)
	element := parts.element
	switch {
	case parts.maybeUninit || parts.leaf != element:
		return 0
	case element.Kind == mir.TypeInt || element.Kind == mir.TypeFloat:
		return element.Bits / 8
	}
	var layout *rustc.Layout
	if isScalar(element) || isPointer(element) || l.attempt(func() { layout = l.layout(element) }) != nil || layout.Kind != rustc.Struct {
		return 0
	}
	word, padding := 0, int(layout.Size)
	for i, field := range layout.Fields {
		own := l.wordSize(l.fieldType(element, field))
		if own == 0 || i > 0 && own != word {
			return 0
		}
		size, _ := l.sizeOf(field.Type)
		word, padding = own, padding-size
	}
	if padding != 0 {
		return 0
	}
	return word
}

// typeSet holds types in a form that == compares.
type typeSet string

func (s typeSet) has(t *mir.Type) bool {
	return s != "" && strings.Contains(string(s), "\n"+t.String()+"\n")
}

// flatten has the next pass make a variable flat, and reports whether it can be.
func (l *lowering) flatten(v *variable) bool {
	if v.typ == nil || l.wordSize(v.typ) == 0 {
		return false
	}
	if !l.found.flat.has(v.typ) {
		l.found.flat += typeSet("\n" + v.typ.String() + "\n")
	}
	return true
}

// mayLeaveField precedes an operation that can take a pointer out of its field. One that comes from a
// reference to an array stays inside that array.
func (l *lowering) mayLeaveField(to target) {
	if to.variable != nil && to.variable.walked && to.path != "" && !l.flatten(to.variable) && to.width == 1 {
		l.unsupported("moving a pointer among the fields of a local `%s`, which are not numbers of one size without padding,", to.variable.typ)
	}
}

// flatPlace is all of a flat variable.
func (l *lowering) flatPlace(v *variable) place {
	v.word = l.wordSize(v.typ)
	whole := v.whole()
	whole.width = l.elementsIn(v, v.typ)
	whole.count = whole.width
	return place{typ: v.typ, access: writable, slot: whole, declared: l.strip(unsignedType(8 * v.word))}
}

// elementsIn counts the elements of a variable's regions that a type takes up.
func (l *lowering) elementsIn(v *variable, t *mir.Type) int {
	if v.word == 0 {
		return l.strip(t).count
	}
	if l.wordSize(t) != v.word {
		l.unsupported("the use of a local or constant `%s` as a `%s`", v.typ, t)
	}
	size, _ := l.sizeOf(t)
	return size / v.word
}

// requireAlignedWords checks a raw pointer into a flat variable, of whose address only the type tells.
func (l *lowering) requireAlignedWords(p place) {
	v := p.slot.variable
	_, needed := l.sizeOf(p.typ)
	if _, known := l.sizeOf(v.typ); known < needed {
		l.unsupported("the use of a local or constant `%s` as a `%s`, which needs more alignment,", v.typ, p.typ)
	}
	l.defined(isMultiple(term.Mul(p.slot.position, term.Int(v.word)), needed), "uses a misaligned pointer")
}

func (l *lowering) fieldOfWords(p place, parent *mir.Type, field int) place {
	v := p.slot.variable
	p.slot.position = l.simplify(term.Add(p.slot.position, term.Int(int(l.layout(parent).Fields[field].Offset)/v.word)))
	if p.slot.count = l.elementsIn(v, p.typ); p.raw {
		l.defined(term.AtMost(p.slot.position, term.Int(p.slot.width)), "moves a pointer out of its allocation")
	}
	return p
}

func (l *lowering) loadWords(p place) value {
	words, _ := value{columns: l.readColumns(p.slot)}.column("")
	if len(words.terms) != p.slot.count || slices.Contains(words.terms, nil) {
		l.unsupported("this use of a `%s` that has no known value", p.typ)
	}
	return l.decode(p.typ, 0, func(offset int, ty term.Type) *term.Term { return l.wrap(ty, words.terms[offset/ty.Size()]) })
}

// words gives a value of type t the form that it has in a flat variable.
func (l *lowering) words(v value, t *mir.Type) []column {
	word := l.wordSize(t)
	size, _ := l.sizeOf(t)
	words := column{kind: kernel.Local{Type: integerType(8*word, false)}, terms: make([]*term.Term, size/word)}
	l.encode(value{t, l.initialised(v).columns}, 0, func(offset int, ty term.Type, number *term.Term) {
		words.terms[offset/word] = l.unsigned(ty, number)
	})
	return []column{words}
}
