package emitted

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

// place is where one element of the current access lies.
type place struct {
	kernel.Address
	ty term.Type
	// variable is set if the object has no allocation.
	variable *object
}

func (t *thread) place(index, count int) place {
	s, ty := t.current, isa.TypeOf(t.current.Type)
	a := isa.Access{Address: *s.Address, Space: s.Space, Displacement: term.Int(index * ty.Size()), Type: ty, Align: ty.Size(), Writes: s.Op != ptx.Ld}
	if index == 0 {
		a.Align *= count
	}
	return t.placeOf(a)
}

func (t *thread) Locate(a isa.Access) kernel.Address {
	at := t.placeOf(a)
	if at.variable != nil {
		t.Refuse("its address can be that of `%s`", at.variable.name)
	}
	return at.Address
}

func (t *thread) placeOf(a isa.Access) place {
	p := t.pointer(a.Base)
	if p.computed {
		t.Refuse("its address can be a number that was loaded or computed, and that derives from no parameter or variable")
	}
	// An access without a space takes the generic address of a variable that it names.
	if a.Base.Kind != ptx.Symbol || a.Space != ptx.GenericSpace {
		t.requireSpace(p, a.Space, a.Space != ptx.GenericSpace)
	}
	// An offset within bounds is the same with either sign, unless 32 bits must span dynamic shared memory.
	isDynamic := slices.ContainsFunc(p.origins, func(o origin) bool { return o.Extern })
	bits := cmp.Or(t.Width(a.Base), 64)
	offset := t.Wrap(term.IntegerType(bits, bits == 64 || !isDynamic), term.Add(p.offset, term.Int(a.Offset)))
	at := place{kernel.Address{Allocation: p.tag, Offset: t.Simplify(term.Add(offset, a.Displacement)), Align: a.Align}, a.Type, nil}
	for _, o := range p.origins {
		if o.tag.Value.Sign() < 0 {
			at.variable = o.object
		}
		if a.Writes && (o.Space == ptx.ConstSpace || o.Space == ptx.ParamSpace) {
			t.Refuse("it can write to the %s space", o.Space)
		}
	}
	if at.variable != nil && (len(p.origins) > 1 || at.variable.Align < at.Align) {
		t.Refuse("it can reach `%s` and other memory, or needs more than its alignment", at.variable.name)
	}
	return at
}

// check makes the faults of an access to a variable that has no allocation.
func (t *thread) check(at place) {
	inside := term.Within(term.Zero, at.Offset, term.Int(at.variable.Size-at.ty.Size()+1))
	t.Defined(term.And(term.Equal(at.Allocation, at.variable.tag), inside), "reaches outside "+map[bool]string{true: "its local memory", false: "`" + at.variable.name + "`"}[at.variable.Space == ptx.LocalSpace])
	t.Defined(term.IsMultiple(at.Offset, at.Align), "uses a misaligned address")
}

func (t *thread) Load(index, count int, mode kernel.Mode) *term.Term {
	at, result := t.place(index, count), t.web(t.current.Results[index])
	if at.variable != nil {
		t.check(at)
		return t.loadVariable(at)
	}
	local := t.Temporary(kernel.Local{Type: t.declaredType(at)})
	load := kernel.Load{Target: local, Address: at.Address, Mode: t.modeOf(mode)}
	if t.current.Semantics == ptx.Weak && (result == nil || len(result.uses) == 0) {
		// A compiler may widen a load, so bytes that are dropped need only exist.
		for _, needed := range t.Kernel.Requirements(load) {
			t.Require(needed.Otherwise, needed.Condition, needed.Reason)
		}
		return term.Zero
	}
	if t.Emit(load); t.current.Mode == "nc" {
		t.NoteReadOnly(at.Allocation)
	}
	return term.Var(local)
}

// declaredType reads a buffer's elements with the sign that its contract gives them. Either has the same bits.
func (t *thread) declaredType(at place) term.Type {
	for _, p := range t.Kernel.Parameters {
		if term.Int(p.Allocation) == at.Allocation && p.Value == nil && p.Type.Bits() == at.ty.Bits() {
			return p.Type
		}
	}
	return at.ty
}

func (t *thread) loadVariable(at place) *term.Term {
	o, size := at.variable, at.ty.Size()
	if o.Space == ptx.ParamSpace {
		return t.pickParameter(at)
	}
	if o.Space != ptx.LocalSpace {
		bytes, entries := append(slices.Clone(o.Contents), make([]byte, o.Size-len(o.Contents))...), []*big.Int(nil)
		for entry := range slices.Chunk(bytes, size) {
			slices.Reverse(entry)
			entries = append(entries, at.ty.Wrap(new(big.Int).SetBytes(entry)))
		}
		return t.Wrap(at.ty, term.Lookup(entries, term.Div(at.Offset, term.Int(size))))
	}
	sum, count := term.Zero, t.elementsOf(o)
	for i := range size / o.grain {
		part := t.Temporary(kernel.Local{Type: t.Kernel.Type(o.first)})
		t.Emit(kernel.Pick{Target: part, First: o.first, Count: count, Index: t.elementAt(at, i)})
		sum = term.Add(sum, term.Mul(term.Pow2(term.Int(8*i*o.grain)), term.Var(part)))
	}
	return sum
}

func (t *thread) elementAt(at place, part int) *term.Term {
	return t.Simplify(term.Add(term.Div(at.Offset, term.Int(at.variable.grain)), term.Int(part)))
}

func (t *thread) Store(index, count int, mode kernel.Mode, number *term.Term) {
	at := t.place(index, count)
	o := at.variable
	if o == nil {
		t.Emit(kernel.Store{Type: t.declaredType(at), Address: at.Address, Mode: t.modeOf(mode), Value: number})
		return
	}
	t.check(at)
	for i := range at.ty.Size() / o.grain {
		part := t.Simplify(term.Div(number, term.Pow2(term.Int(8*i*o.grain))))
		t.Emit(kernel.Put{Count: t.elementsOf(o), First: o.first, Index: t.elementAt(at, i), Value: part})
	}
}

func (t *thread) Modify(u ir.Update) *term.Term {
	at := t.place(0, 1)
	if at.variable != nil {
		t.Refuse("PTX defines no atomic operation on local memory")
	}
	return t.Update(at.ty, at.Address, u)
}

// parameterAt is the kernel's parameter that a step loads from, with the offset, if both are fixed.
func (p *program) parameterAt(s *step) (o *object, offset int) {
	if s.Op != ptx.Ld {
		return nil, 0
	}
	offset, isFixed := p.fixedOffset(s.Address.Base)
	origins := p.provenanceOf(s.Address.Base).origins
	if !isFixed || len(origins) != 1 || origins[0].Space != ptx.ParamSpace {
		return nil, 0
	}
	return origins[0].object, offset + int(s.Address.Offset)
}

// loadedPointer is the pointer among the arguments that one result of a step is, or nil.
func (p *program) loadedPointer(s *step, index int) *ir.Field {
	o, offset := p.parameterAt(s)
	if o == nil || s.Type.Bits != 64 {
		return nil
	}
	for _, field := range o.fields {
		if field.Buffer != nil && field.Offset == offset+index*field.Size {
			return &field
		}
	}
	return nil
}

// loadParameter translates a load from a fixed place among the arguments, and reports whether this is one.
func (t *thread) loadParameter(s *step) bool {
	o, offset := t.parameterAt(s)
	ty := isa.TypeOf(s.Type)
	if o == nil || offset < 0 || offset+len(s.Results)*ty.Size() > o.Size {
		return false
	}
	for i, result := range s.Results {
		if field := t.loadedPointer(s, i); field != nil && t.web(result) != nil {
			t.assign(t.web(result), t.fieldPointer(*field), ty)
		} else if t.web(result) != nil {
			t.SetNumber(result, ty, t.parameterBytes(o, offset+i*ty.Size(), ty))
		}
	}
	return true
}

func (t *thread) fieldPointer(field ir.Field) pointer {
	o, present := t.bufferObject(field.Buffer), cmp.Or(field.Present, term.One)
	return pointer{provenance{origins: []origin{{object: o}}}, term.If(present, o.tag, term.Zero), term.If(present, field.Buffer.Offset, term.Zero)}
}

// parameterBytes is a number whose low bits are the bytes at an offset of a parameter.
func (t *thread) parameterBytes(o *object, offset int, ty term.Type) *term.Term {
	sum := term.Zero
	for at := offset; at < offset+ty.Size(); {
		part, size := (*term.Term)(nil), 1
		for _, field := range o.fields {
			if field.Offset > at || at >= field.Offset+field.Size {
				continue
			}
			if part, size = field.Number, field.Offset+field.Size-at; part == nil {
				part = t.asNumber(t.fieldPointer(field))
			}
			if part = term.Div(part, term.Pow2(term.Int(8*(at-field.Offset)))); at+size < offset+ty.Size() {
				part = term.Mod(part, term.Pow2(term.Int(8*size)))
			}
		}
		if part == nil {
			part = t.MadeUp(term.U8, "a byte of a parameter that has no name")
		}
		sum, at = term.Add(sum, term.Mul(term.Pow2(term.Int(8*(at-offset))), part)), at+size
	}
	return t.Simplify(sum)
}

// pickParameter loads from an array among the arguments.
func (t *thread) pickParameter(at place) *term.Term {
	size := at.ty.Size()
	count := at.variable.Size / size
	first := t.NewLocals(kernel.Local{Type: at.ty}, count)
	for i := range count {
		t.Emit(kernel.Assign{Target: first + i, Value: t.parameterBytes(at.variable, i*size, at.ty)})
	}
	picked := t.Temporary(kernel.Local{Type: at.ty})
	t.Emit(kernel.Pick{Target: picked, First: first, Count: count, Index: t.Simplify(term.Div(at.Offset, term.Int(size)))})
	return term.Var(picked)
}
