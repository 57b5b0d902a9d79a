package memory

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/types"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

// variableSet holds the names and types of variables, in a form that == compares.
type variableSet string

func (s variableSet) has(v *values.Variable) bool {
	return s != "" && strings.Contains(string(s), keyOf(v))
}

func (s *variableSet) add(v *values.Variable) {
	if !s.has(v) {
		*s += variableSet(keyOf(v))
	}
}

func keyOf(v *values.Variable) string { return "\n" + v.Name + ": " + v.Type.String() + "\n" }

// flatten has the next pass make a variable flat, and reports whether it can be.
func (mem *Model) flatten(v *values.Variable) bool {
	if v.Type == nil || mem.WordSize(v.Type) == 0 {
		return false
	}
	mem.found.flat.add(v)
	return true
}

// WordOf is the size of a variable's words, and zero if it is not flat.
func (mem *Model) WordOf(v *values.Variable) int {
	switch {
	case !mem.known.flat.has(v):
		return 0
	case mem.known.bytewise.has(v):
		return 1
	}
	return mem.WordSize(v.Type)
}

// mayLeaveField precedes an operation that can take a pointer out of its field. One that comes from a
// reference to an array stays inside that array.
func (mem *Model) mayLeaveField(to values.Target) {
	if to.Variable != nil && to.Variable.Walked && to.Path != "" && !mem.flatten(to.Variable) && to.Width == 1 {
		mem.Unsupported("moving a pointer among the fields of a local `%s`, which are not numbers without padding,", to.Variable.Type)
	}
}

// staysInField precedes the check that a raw pointer lies in its array. Rust lets it go on to the
// other fields, so where it does, the fault is made to rest on a made-up value and refutes nothing.
func (mem *Model) staysInField(r values.Region, inside *term.Term) {
	if inside = mem.Simplify(inside); r.Variable.Walked && r.Path != "" && !inside.IsTrue() {
		beside := mem.MadeUp(term.Bool, "what lies beside an array in a local `"+r.Variable.Type.String()+"`")
		mem.Defined(term.Or(inside, beside), "reaches outside a local array")
		mem.Defined(term.Or(inside, term.Not(beside)), "reaches outside a local array")
	}
}

// flatPlace is all of a flat variable.
func (mem *Model) flatPlace(v *values.Variable) Place {
	whole := v.Whole()
	whole.Width = mem.elementsIn(v, v.Type)
	whole.Count = whole.Width
	return Place{Type: v.Type, access: values.Writable, slot: whole, declared: mem.Strip(types.Unsigned(8 * v.Word))}
}

// elementsIn counts the elements of a variable's regions that a type takes up.
func (mem *Model) elementsIn(v *values.Variable, t *mir.Type) int {
	if v.Word == 0 {
		return mem.Strip(t).Count
	}
	if own := mem.WordSize(t); own < v.Word {
		if own != 0 {
			mem.found.bytewise.add(v)
		}
		mem.Unsupported("the use of a local or constant `%s` as a `%s`", v.Type, t)
	}
	size, _ := mem.SizeOf(t)
	return size / v.Word
}

// requireAlignedWords checks a raw pointer into a flat variable, of whose address only the type tells.
func (mem *Model) requireAlignedWords(p Place) {
	if !p.raw || !p.inWords() {
		return
	}
	v := p.slot.Variable
	_, needed := mem.SizeOf(p.Type)
	if _, known := mem.SizeOf(v.Type); known < needed {
		mem.Unsupported("the use of a local or constant `%s` as a `%s`, which needs more alignment,", v.Type, p.Type)
	}
	mem.Defined(term.IsMultiple(term.Mul(p.slot.Position, term.Int(v.Word)), needed), "uses a misaligned pointer")
}

func (mem *Model) fieldOfWords(p Place, offset int) Place {
	v := p.slot.Variable
	p.slot.Position = mem.Simplify(term.Add(p.slot.Position, term.Int(offset/v.Word)))
	if p.slot.Count = mem.elementsIn(v, p.Type); p.raw {
		mem.Defined(term.AtMost(p.slot.Position, term.Int(p.slot.Width)), "moves a pointer out of its allocation")
	}
	return p
}

func (mem *Model) loadWords(p Place) values.Value {
	words, _ := values.Value{Columns: mem.ReadColumns(p.slot)}.Column("")
	if len(words.Terms) != p.slot.Count || slices.Contains(words.Terms, nil) {
		mem.Unsupported("this use of a `%s` that has no known value", p.Type)
	}
	word := p.slot.Variable.Word
	return mem.Decode(p.Type, 0, func(offset int, ty term.Type) *term.Term {
		number := term.Zero
		for i, part := range words.Terms[offset/word : (offset+ty.Size())/word] {
			number = term.Add(number, term.Mul(part, term.Pow2(term.Int(8*word*i))))
		}
		return mem.Wrap(ty, number)
	})
}

// Words gives a value of type t the form that it has in a flat variable.
func (mem *Model) Words(v values.Value, t *mir.Type, word int) []values.Column {
	size, _ := mem.SizeOf(t)
	words := values.Column{Kind: kernel.Local{Type: term.IntegerType(8*word, false)}, Terms: make([]*term.Term, size/word)}
	mem.encode(values.Value{Type: t, Columns: mem.initialised(v).Columns}, 0, func(offset int, ty term.Type, number *term.Term) {
		number = mem.Unsigned(ty, number)
		if ty.Size() == word {
			words.Terms[offset/word] = number
			return
		}
		for i := range ty.Size() / word {
			words.Terms[offset/word+i] = mem.Hold(words.Kind, term.Div(number, term.Pow2(term.Int(8*word*i))))
		}
	})
	return []values.Column{words}
}
