package emitted

import (
	"cmp"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

// An address is kept as an offset into the object that it derives from. A proof needs no more of provenance than
// that the offset is right, since an access within bounds reaches that object whatever it derives from.

// origin is an object that an address can lie in.
type origin struct {
	*object
	// inWindow is set for an address of the object's own space, which is no generic address.
	inWindow bool
}

// provenance says what a register can hold.
type provenance struct {
	origins []origin
	// constant says that it can be a constant such as null, and computed that it can be any other number.
	constant, computed bool
}

func (p *provenance) merge(other provenance) (changed bool) {
	for _, o := range other.origins {
		if !slices.Contains(p.origins, o) {
			p.origins, changed = append(p.origins, o), true
		}
	}
	changed = changed || other.constant && !p.constant || other.computed && !p.computed
	p.constant, p.computed = p.constant || other.constant, p.computed || other.computed
	return changed
}

func (p *program) provenanceOf(operand ptx.Operand) provenance {
	switch o := p.objects[operand.Name]; {
	case operand.Kind == ptx.Declared:
		return p.web(operand).provenance
	case operand.Kind == ptx.Symbol && o != nil:
		return provenance{origins: []origin{{o, o.Space != ptx.GlobalSpace}}}
	default:
		return provenance{constant: operand.Kind == ptx.Immediate, computed: operand.Kind != ptx.Immediate}
	}
}

func (p *program) isPointer(operand ptx.Operand) bool {
	return len(p.provenanceOf(operand).origins) > 0
}

// carriers lists the sources whose provenance a step's result takes. It is empty for a step that makes a number.
func (p *program) carriers(s *step) []ptx.Operand {
	const narrowest = 32
	if len(s.Results) != 1 || len(s.Sources) == 0 || p.web(s.Results[0]) == nil || s.Type.Bits < narrowest || !isPlain(s) {
		return nil
	}
	first, last := s.Sources[0], s.Sources[len(s.Sources)-1]
	var carriers []ptx.Operand
	switch masks := s.Op == ptx.Or || s.Op == ptx.Xor || s.Op == ptx.And && last.Kind == ptx.Immediate && last.Value.Bit(s.Type.Bits-1) == 1; {
	case s.Op == ptx.Selp:
		carriers = s.Sources[:2]
	case s.Op == ptx.Cvta, s.Op == ptx.Mov && len(s.Sources) == 1, s.Op == ptx.Cvt && s.Mode == "" && s.From.Bits >= narrowest && !s.From.IsFloat():
		carriers = s.Sources
	case (s.Op == ptx.Add || s.Op == ptx.Sub || masks) && p.isPointer(first) && !p.isPointer(last):
		carriers = s.Sources[:1]
	case (s.Op == ptx.Add && !p.isPointer(first) || s.Op == ptx.Mad && s.Mode != "hi") && p.isPointer(last):
		carriers = s.Sources[len(s.Sources)-1:]
	}
	// Only an address in a window fits 32 bits.
	isNarrow := s.Type.Bits == narrowest && s.Mode != "wide" || s.From.Bits == narrowest
	if isNarrow && slices.ContainsFunc(carriers, func(operand ptx.Operand) bool {
		return slices.ContainsFunc(p.provenanceOf(operand).origins, func(o origin) bool { return !o.inWindow })
	}) {
		return nil
	}
	return carriers
}

// findOrigins settles the origins first, since what counts as a number depends on them.
func (t *thread) findOrigins() {
	steps := t.reachable()
	for _, withNumbers := range []bool{false, true} {
		for changed := true; changed; {
			changed = false
			for _, s := range steps {
				for i, result := range s.Results {
					if w := t.web(result); w != nil {
						made := t.resultOf(s, i)
						made.constant, made.computed = made.constant && withNumbers, made.computed && withNumbers
						changed = w.merge(made) || changed
					}
				}
			}
		}
	}
	for _, s := range steps {
		t.noteObjects(s)
	}
}

func (t *thread) resultOf(s *step, index int) (made provenance) {
	if field := t.loadedPointer(s, index); field != nil {
		return provenance{origins: []origin{{object: t.bufferObject(field.Buffer)}}, constant: field.Present != nil}
	}
	carriers := t.carriers(s)
	for _, carrier := range carriers {
		made.merge(t.provenanceOf(carrier))
	}
	made.constant, made.computed = made.constant || s.Op == enter, made.computed || len(carriers) == 0 && s.Op != enter
	for i := range made.origins {
		if s.Op == ptx.Cvta {
			made.origins[i].inWindow = s.Mode == "to" && s.Space != ptx.GlobalSpace
		}
	}
	return made
}

// pointer is an offset into the object that a tag numbers, or with the tag zero a plain number.
type pointer struct {
	provenance
	tag, offset *term.Term
}

func (t *thread) pointer(operand ptx.Operand) pointer {
	p := pointer{t.provenanceOf(operand), term.Zero, nil}
	switch w := t.web(operand); {
	case len(p.origins) == 0:
		p.offset = t.Residue(operand, term.IntegerType(cmp.Or(t.Width(operand), 64), true))
	case w != nil:
		p.offset, p.tag = t.valueOf(w), t.tagOf(w)
	default:
		p.tag, p.offset = p.origins[0].tag, term.Int(operand.Index)
	}
	return p
}

func (t *thread) tagOf(w *web) *term.Term {
	if len(w.origins) == 0 {
		return term.Zero
	}
	if w.tag == 0 {
		options := ir.Options{w.origins[0].tag}
		for _, o := range w.origins {
			options = options.Union(ir.Options{o.tag})
		}
		if w.constant || w.computed {
			options = options.Union(ir.Options{term.Zero})
		}
		if len(options) == 1 {
			return options[0]
		}
		w.tag = t.NewLocals(kernel.Local{Type: term.I32, Tag: true}, 1)
		t.State[w.tag] = options
	}
	return term.Var(w.tag)
}

// start is the address from which a pointer's offset counts.
func (t *thread) start(p pointer) *term.Term {
	start := term.Zero
	for _, o := range p.origins {
		if slices.Contains(p.origins, origin{o.object, !o.inWindow}) {
			t.Refuse("an operand is a generic address on some paths only")
		}
		start = term.If(term.Equal(p.tag, o.tag), t.addressOf(o), start)
	}
	return start
}

func (t *thread) asNumber(p pointer) *term.Term { return t.Simplify(term.Add(t.start(p), p.offset)) }

// moveAddress translates a step that makes a pointer, and reports whether this is one.
func (t *thread) moveAddress(s *step) bool {
	carriers := t.carriers(s)
	if s.Op == ptx.Cvta && !t.isPointer(s.Sources[0]) {
		t.SetNumber(s.Results[0], term.U64, t.convertNumber(s))
		return true
	}
	if !slices.ContainsFunc(carriers, t.isPointer) {
		return t.compareOffsets(s) || t.loadParameter(s)
	}
	p, ty := t.pointer(carriers[0]), isa.TypeOf(s.Type)
	switch {
	case s.Op == ptx.Selp:
		other, chosen := t.pointer(carriers[1]), t.Number(s.Sources[2], term.Bool)
		p.tag, p.offset = term.If(chosen, p.tag, other.tag), term.If(chosen, p.offset, other.offset)
	case s.Op == ptx.Cvta:
		t.requireSpace(p, s.Space, s.Mode != "to")
		if (p.constant || p.computed) && s.Space != ptx.GlobalSpace {
			t.Refuse("its operand can be no address of that space")
		}
	case s.Op == ptx.Cvt && s.From.Bits < s.Type.Bits:
		// Outside its window, the high bits of an address depend on where its object lies.
		offset := t.Wrap(term.I32, p.offset)
		p.offset = term.If(term.Within(term.Zero, offset, term.Int(windowBytes)), offset, t.MadeUp(term.U64, "the high bits of an address that has left its space"))
	case s.Op == ptx.Mov || s.Op == ptx.Cvt:
	case s.Op == ptx.Add || s.Op == ptx.Sub || s.Op == ptx.Mad:
		p.offset = t.executor.Sum(func(i int, ty term.Type) *term.Term {
			if &s.Sources[i] == &carriers[0] {
				return p.offset
			}
			return t.Residue(s.Sources[i], ty)
		})
	default:
		operator := map[ptx.Op]func(a, b *term.Term) *term.Term{ptx.And: term.BitAnd, ptx.Or: term.BitOr, ptx.Xor: term.BitXor}[s.Op]
		p.offset = term.Sub(operator(t.Number(s.Sources[0], ty), t.Number(s.Sources[1], ty)), t.start(p))
	}
	t.assign(t.web(s.Results[0]), p, ty)
	return true
}

// convertNumber is a `cvta` of a number, which changes no address of the global space.
func (t *thread) convertNumber(s *step) *term.Term {
	if s.Space != ptx.GlobalSpace {
		return t.MadeUp(term.U64, "an address that no variable gives")
	}
	return t.Residue(s.Sources[0], term.U64)
}

// compareOffsets translates a test for equality, or a difference, of two pointers into one object. Its address cancels.
func (t *thread) compareOffsets(s *step) bool {
	if s.Op != ptx.Sub && (s.Op != ptx.Setp || s.Mode != "eq" && s.Mode != "ne") || !isPlain(s) || len(s.Sources) > 2 ||
		len(s.Results) > 1 || t.web(s.Results[0]) == nil {
		return false
	}
	a, b := t.provenanceOf(s.Sources[0]), t.provenanceOf(s.Sources[1])
	if len(a.origins) != 1 || !slices.Equal(a.origins, b.origins) || a.constant || a.computed || b.constant || b.computed {
		return false
	}
	ty, difference := isa.TypeOf(s.Type), term.Sub(t.pointer(s.Sources[0]).offset, t.pointer(s.Sources[1]).offset)
	if s.Op == ptx.Setp {
		ty, difference = term.Bool, term.Equal(term.Equal(t.Wrap(ty, difference), term.Zero), term.Truth(s.Mode == "eq"))
	}
	t.SetNumber(s.Results[0], ty, difference)
	return true
}

// requireSpace refuses a pointer that can lie in another space, or is not in the form that is needed.
func (t *thread) requireSpace(p pointer, space ptx.Space, inWindow bool) {
	for _, o := range p.origins {
		if space != ptx.GenericSpace && o.Space != space || o.inWindow != (inWindow && space != ptx.GlobalSpace) {
			t.Refuse("its address can be of another space")
		}
	}
}
