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
// Once one tries, or views it at another type, the variable is flat in the next pass: one array of
// words, in the order of rustc's layout. That takes a type that is nothing but numbers.

// wordSize returns the size of the smallest of the numbers that fill a type, and zero if it is not of that kind.
func (l *lowering) wordSize(t *mir.Type) int {
	parts := l.strip(t)
	element := parts.element
	switch {
	case parts.maybeUninit || parts.leaf != element:
		return 0
	case element.Kind == mir.TypeInt || element.Kind == mir.TypeFloat:
		return element.Bits / 8
	case element.Kind == mir.TypeStr:
		return 1
	}
	var layout *rustc.Layout
	if isScalar(element) || isPointer(element) || l.Attempt(func() { layout = l.layout(element) }) != nil || layout.Kind != rustc.Struct {
		return 0
	}
	word, padding := 0, int(layout.Size)
	for i, field := range layout.Fields {
		own := l.wordSize(l.fieldType(element, field))
		if own == 0 {
			return 0
		}
		if i == 0 || own < word {
			word = own
		}
		size, _ := l.sizeOf(field.Type)
		padding -= size
	}
	if padding != 0 {
		return 0
	}
	return word
}

// variableSet holds the names and types of variables, in a form that == compares.
type variableSet string

func (s variableSet) has(v *variable) bool {
	return s != "" && strings.Contains(string(s), v.key())
}

func (s *variableSet) add(v *variable) {
	if !s.has(v) {
		*s += variableSet(v.key())
	}
}

func (v *variable) key() string { return "\n" + v.name + ": " + v.typ.String() + "\n" }

// flatten has the next pass make a variable flat, and reports whether it can be.
func (l *lowering) flatten(v *variable) bool {
	if v.typ == nil || l.wordSize(v.typ) == 0 {
		return false
	}
	l.found.flat.add(v)
	return true
}

// wordOf is the size of a variable's words, and zero if it is not flat.
func (l *lowering) wordOf(v *variable) int {
	switch {
	case !l.known.flat.has(v):
		return 0
	case l.known.bytewise.has(v):
		return 1
	}
	return l.wordSize(v.typ)
}

// mayLeaveField precedes an operation that can take a pointer out of its field. One that comes from a
// reference to an array stays inside that array.
func (l *lowering) mayLeaveField(to target) {
	if to.variable != nil && to.variable.walked && to.path != "" && !l.flatten(to.variable) && to.width == 1 {
		l.Unsupported("moving a pointer among the fields of a local `%s`, which are not numbers without padding,", to.variable.typ)
	}
}

// staysInField precedes the check that a raw pointer lies in its array. Rust lets it go on to the
// other fields, so where it does, the fault is made to rest on a made-up value and refutes nothing.
func (l *lowering) staysInField(r region, inside *term.Term) {
	if inside = l.Simplify(inside); r.variable.walked && r.path != "" && !inside.IsTrue() {
		beside := l.MadeUp(term.Bool, "what lies beside an array in a local `"+r.variable.typ.String()+"`")
		l.Defined(term.Or(inside, beside), "reaches outside a local array")
		l.Defined(term.Or(inside, term.Not(beside)), "reaches outside a local array")
	}
}

// flatPlace is all of a flat variable.
func (l *lowering) flatPlace(v *variable) place {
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
	if own := l.wordSize(t); own < v.word {
		if own != 0 {
			l.found.bytewise.add(v)
		}
		l.Unsupported("the use of a local or constant `%s` as a `%s`", v.typ, t)
	}
	size, _ := l.sizeOf(t)
	return size / v.word
}

// requireAlignedWords checks a raw pointer into a flat variable, of whose address only the type tells.
func (l *lowering) requireAlignedWords(p place) {
	if !p.raw || !p.inWords() {
		return
	}
	v := p.slot.variable
	_, needed := l.sizeOf(p.typ)
	if _, known := l.sizeOf(v.typ); known < needed {
		l.Unsupported("the use of a local or constant `%s` as a `%s`, which needs more alignment,", v.typ, p.typ)
	}
	l.Defined(term.IsMultiple(term.Mul(p.slot.position, term.Int(v.word)), needed), "uses a misaligned pointer")
}

func (l *lowering) fieldOfWords(p place, offset int) place {
	v := p.slot.variable
	p.slot.position = l.Simplify(term.Add(p.slot.position, term.Int(offset/v.word)))
	if p.slot.count = l.elementsIn(v, p.typ); p.raw {
		l.Defined(term.AtMost(p.slot.position, term.Int(p.slot.width)), "moves a pointer out of its allocation")
	}
	return p
}

func (l *lowering) loadWords(p place) value {
	words, _ := value{columns: l.readColumns(p.slot)}.column("")
	if len(words.terms) != p.slot.count || slices.Contains(words.terms, nil) {
		l.Unsupported("this use of a `%s` that has no known value", p.typ)
	}
	word := p.slot.variable.word
	return l.decode(p.typ, 0, func(offset int, ty term.Type) *term.Term {
		number := term.Zero
		for i, part := range words.terms[offset/word : (offset+ty.Size())/word] {
			number = term.Add(number, term.Mul(part, term.Pow2(term.Int(8*word*i))))
		}
		return l.Wrap(ty, number)
	})
}

// words gives a value of type t the form that it has in a flat variable.
func (l *lowering) words(v value, t *mir.Type, word int) []column {
	size, _ := l.sizeOf(t)
	words := column{kind: kernel.Local{Type: term.IntegerType(8*word, false)}, terms: make([]*term.Term, size/word)}
	l.encode(value{t, l.initialised(v).columns}, 0, func(offset int, ty term.Type, number *term.Term) {
		number = l.unsigned(ty, number)
		if ty.Size() == word {
			words.terms[offset/word] = number
			return
		}
		for i := range ty.Size() / word {
			words.terms[offset/word+i] = l.Hold(words.kind, term.Div(number, term.Pow2(term.Int(8*word*i))))
		}
	})
	return []column{words}
}
