package contract

import "github.com/cuq-verifier/cuq/internal/trusted/term"

// storedArray is an array inside a buffer. It is no [Pointer], since `==` must not compare its address.
type storedArray struct{ elements Pointer }

func (storedArray) kind() string { return "an array" }

// element is what the launch leaves at an index.
func (p Pointer) element(index *term.Term) Value {
	return p.load(p.Element, plus(p.Offset, times(p.Element.Size, index)))
}

func (p Pointer) load(layout Layout, offset *term.Term) Value {
	switch layout.Shape {
	case IntShape:
		loaded := term.Initial(p.Allocation, layout.Type, offset)
		if layout.Type == term.Bool {
			if p.Element.Shape != IntShape && p.Allocation > 0 { // the same bit, as a kernel loads it from a struct
				loaded = term.Wrap(term.Bool, term.Initial(p.Allocation, term.U8, offset))
			}
			return Bool{loaded}
		}
		return Int{loaded, layout.Type}
	case FloatShape:
		return Float{term.Initial(p.Allocation, layout.Format.Type(), offset), layout.Format}
	case StructShape:
		fields := map[string]Value{}
		for name, field := range layout.Fields {
			fields[name] = p.load(field.Layout, plus(offset, term.Int(field.Offset)))
		}
		return Struct{fields}
	case PointerShape:
		return layout.Stored(offset)
	case ArrayShape:
		p.Offset, p.Length, p.Element = offset, term.Int(layout.Count), *layout.Element
		return storedArray{p}
	default:
		return Opaque{"data in memory that is no number, struct or array"}
	}
}

// end is the offset after the last element.
func (p Pointer) end() *term.Term { return plus(p.Offset, times(p.Element.Size, p.Length)) }

// disjoint holds when no byte belongs to both pointers' elements.
func disjoint(p, q Pointer) *term.Term {
	if p.Allocation != q.Allocation || p.Element.Size == 0 || q.Element.Size == 0 {
		return term.One
	}
	return term.Any(
		term.AtMost(p.end(), q.Offset), term.AtMost(q.end(), p.Offset),
		term.AtMost(p.Length, term.Zero), term.AtMost(q.Length, term.Zero),
	)
}

// Overlap is a question that a precondition asks about two allocations, and that their being apart decided.
type Overlap struct {
	First, Second int
	// OnlyEqual is set if it only asks whether two pointers are equal.
	OnlyEqual bool
}

// noteOverlap leaves out a clause that only demands what holds anyway.
func (t *translator) noteOverlap(p, q Pointer, onlyEqual bool) {
	if root := t.source.root; p.Allocation != q.Allocation && !root.is(callForm, "disjoint") && !root.is(binaryForm, "!=") {
		t.overlaps = append(t.overlaps, Overlap{p.Allocation, q.Allocation, onlyEqual})
	}
}

func (t *translator) comparePointers(n *node, p, q Pointer) (Value, error) {
	switch {
	case n.word != "==" && n.word != "!=":
		return nil, t.fail("`%s` does not apply to the pointers in `%s`; use `==`, `!=` or `disjoint`", n.word, n.text)
	case p.Allocation == q.Allocation:
		return Bool{compareIntegers(n.word, p.Offset, q.Offset)}, nil
	case n.word == "!=":
		t.noteOverlap(p, q, true)
		return Bool{term.One}, nil
	default:
		return nil, t.fail("`%s` never holds, since each pointer has its own allocation; add `may_alias %s, %s`", n.text, n.args[0].text, n.args[1].text)
	}
}

func plus(a, b *term.Term) *term.Term {
	switch term.Zero {
	case a:
		return b
	case b:
		return a
	default:
		return term.Add(a, b)
	}
}

func times(factor int, a *term.Term) *term.Term {
	if factor == 1 {
		return a
	}
	return term.Mul(a, term.Int(factor))
}
