package site

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/interval"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/lists"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

const pointerSize = 8

var allMemory = term.Const(interval.Of(term.I64).High)

// mismatch says how the arguments differ from the parameters.
type mismatch string

func (m mismatch) Error() string { return string(m) }

// passed is a pointer among the parameters, with the buffer that it gets.
type passed struct {
	kernel.Parameter
	buffer     *store.Buffer
	bytes      *term.Term
	isSameType bool
}

func (p passed) isWhole() bool {
	all := p.buffer.Allocations
	return len(all) == 1 && all[0].Origin == store.Whole && all[0].Base == p.buffer.Address
}

// slot is a parameter as the kernel's source has it.
type slot struct {
	name  string
	size  int
	parts []kernel.Parameter
}

func (s slot) isSlice() bool {
	return len(s.parts) == 1 && s.parts[0].Name == s.name && s.parts[0].Length != nil && s.size > pointerSize
}

func rootOf(name string) string { return name[:strings.IndexAny(name+".", ".[")] }

func slotsOf(k *kernel.Kernel) (all []slot) {
	for _, piece := range k.Footprint.Parameters {
		if name := rootOf(piece.Name); len(all) == 0 || all[len(all)-1].name != name {
			all = append(all, slot{name: name, parts: lists.Filter(k.Parameters, func(p kernel.Parameter) bool {
				return rootOf(strings.TrimPrefix(p.Name, "discriminant of ")) == name
			})})
		}
		all[len(all)-1].size += piece.Size
	}
	return all
}

// bind gives a value to the inputs of every parameter.
func (m *meeting) bind(splitsSlices bool) error {
	slots := slotsOf(m.kernel)
	for _, p := range m.kernel.Parameters {
		if !slices.ContainsFunc(slots, func(s slot) bool { return s.name == rootOf(strings.TrimPrefix(p.Name, "discriminant of ")) }) {
			return fmt.Errorf("cuq does not know how `%s` is passed", p.Name)
		}
	}
	wanted := len(slots)
	if !m.IsTyped {
		for _, s := range slots {
			if s.size == 0 || s.isSlice() && !splitsSlices || len(s.parts) != 1 && splitsSlices {
				return fmt.Errorf("cuq does not know how `%s` is passed", s.name)
			} else if s.isSlice() {
				wanted++
			}
		}
	}
	if len(m.Arguments) != wanted {
		return mismatch(fmt.Sprintf("it passes %d arguments for %d parameters", len(m.Arguments), wanted))
	}
	var obstacle error // a mismatch comes first
	rest := m.Arguments
	for _, s := range slots {
		argument, length := rest[0], store.Value(nil)
		if rest = rest[1:]; s.isSlice() && !m.IsTyped {
			length, rest = rest[0], rest[1:]
		}
		if err := m.bindSlot(s, argument, length); isMismatch(err) {
			return err
		} else if obstacle == nil {
			obstacle = err
		}
	}
	return obstacle
}

func isMismatch(err error) bool {
	_, ok := errors.AsType[mismatch](err)
	return ok
}

// leaf is a number, a buffer or an unknown part of an argument, named as a contract would.
type leaf struct {
	name  string
	value store.Value
}

func leavesOf(name string, v store.Value) (all []leaf) {
	r, ok := v.(*store.Record)
	if !ok || r.Rest != nil || r.Fields[store.Tag] != nil {
		return []leaf{{name, v}}
	}
	for i := 0; r.Fields[store.Key{Index: i}] != nil; i++ {
		step := "." + strconv.Itoa(i)
		if r.Fields[store.Length] != nil {
			step = "[" + strconv.Itoa(i) + "]"
		} else if i < len(r.Names) {
			step = strings.TrimSuffix("."+r.Names[i], ".")
		}
		all = append(all, leavesOf(name+step, r.Fields[store.Key{Index: i}])...)
	}
	return all
}

func (m *meeting) bindSlot(s slot, argument, length store.Value) error {
	leaves := leavesOf(s.name, argument)
	if len(leaves) == 1 && len(s.parts) == 1 && (m.IsTyped || s.size == s.parts[0].Type.Size() || s.parts[0].Length != nil) {
		leaves[0].name = s.parts[0].Name // what wraps it does not matter
	}
	if !m.IsTyped && !slices.EqualFunc(leaves, s.parts, func(l leaf, p kernel.Parameter) bool { return l.name == p.Name }) {
		return fmt.Errorf("cuq cannot match the fields of what it passes for `%s`", s.name)
	}
	for _, p := range s.parts {
		var v store.Value
		if i := slices.IndexFunc(leaves, func(l leaf) bool { return l.name == p.Name }); i >= 0 {
			v = leaves[i].value
		}
		var err error
		if p.Length == nil {
			err = m.bindScalar(p, v)
		} else {
			err = m.bindPointer(p, v, length)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func describe(ty term.Type, isFloat bool) string {
	if isFloat {
		return fmt.Sprintf("a float of %d bits", 8*ty.Size())
	}
	return fmt.Sprintf("an integer of %d bits", 8*ty.Size())
}

// scalar reads an argument as the kernel does, whatever its sign.
func (m *meeting) scalar(p kernel.Parameter, v store.Value) (*term.Term, error) {
	n, isNumber := v.(store.Number)
	b, isBuffer := v.(*store.Buffer)
	switch {
	case isNumber && n.Type.Size() == p.Type.Size() && n.IsFloat == p.IsFloat && p.Type == term.Bool:
		return n.Term, nil
	case isNumber && n.Type.Size() == p.Type.Size() && n.IsFloat == p.IsFloat:
		return m.World.Wrap(p.Type, n.Term), nil
	case m.IsTyped:
		return m.World.Symbol("what it passes for `"+p.Name+"`", interval.Of(p.Type), store.Unknown), nil
	case isNumber:
		return nil, mismatch(fmt.Sprintf("it passes %s for `%s`, which is %s", describe(n.Type, n.IsFloat), p.Name, describe(p.Type, p.IsFloat)))
	case isBuffer && (!b.IsRaw || p.IsFloat || p.Type.Size() != pointerSize):
		return nil, mismatch(fmt.Sprintf("it passes a buffer for `%s`, which is %s", p.Name, describe(p.Type, p.IsFloat)))
	}
	return nil, notFollowed(p, v)
}

func notFollowed(p kernel.Parameter, v store.Value) error {
	if o, ok := v.(*store.Opaque); ok && !o.IsChosen {
		return fmt.Errorf("for `%s` it passes %s", p.Name, o.Name)
	}
	return fmt.Errorf("cuq does not follow what it passes for `%s`", p.Name)
}

func (m *meeting) bindScalar(p kernel.Parameter, v store.Value) (err error) {
	if m.inputs[p.Value], err = m.scalar(p, v); !p.IsFloat {
		m.Values = append(m.Values, Named{p.Name, m.inputs[p.Value]})
	}
	return err
}

func (m *meeting) bindPointer(p kernel.Parameter, v, length store.Value) error {
	b, _ := v.(*store.Buffer)
	if n, ok := v.(store.Number); ok && (n.IsFloat || n.Type.Size() != pointerSize) {
		return mismatch(fmt.Sprintf("it passes %s for `%s`, which is a pointer", describe(n.Type, n.IsFloat), p.Name))
	} else if ok && n.Term == term.Zero {
		b = &store.Buffer{Element: mir.Primitive("u8"), Stride: 1, Length: term.Zero, Address: term.Int(1 << 16), Null: term.One}
	} else if b == nil {
		return notFollowed(p, v)
	}
	it := passed{Parameter: p, buffer: b, isSameType: m.IsTyped && !b.IsRaw || p.Type == term.Bool && b.Element.Kind == mir.TypeBool}
	size, count := b.Stride, b.Length
	switch isFloat, isScalar := b.Element.Kind == mir.TypeFloat, b.Element.Bits > 0; {
	case it.isSameType:
	case size == 0:
		return fmt.Errorf("cuq does not know the size of `%s`", b.Element)
	case isScalar && p.Type != term.Integer && !b.IsRaw && size > 1 && p.Stride > 1 && (size != p.Stride || isFloat != p.IsFloat):
		return mismatch(fmt.Sprintf("it passes a buffer of `%s` for `%s`, of which each element is %s", b.Element, p.Name, describe(p.Type, p.IsFloat)))
	case size != p.Stride:
		count = term.Div(term.Mul(term.Int(size), count), term.Int(p.Stride))
	}
	stated := count
	if p.Length.IsConst() {
		stated = p.Length
	} else if length != nil {
		var err error
		if stated, err = m.scalar(kernel.Parameter{Name: p.Name + ".len()", Type: term.U64}, length); err != nil {
			return err
		}
	}
	if m.require(m.World.AtMost(stated, count), "%[1]s has %[1]s.len() elements", p.Name); !p.Length.IsConst() {
		m.inputs[p.Length] = stated
	}
	it.bytes = term.Mul(term.Int(p.Stride), stated)
	m.buffers, m.Values = append(m.buffers, it), append(m.Values, Named{p.Name + ".len()", stated})
	return m.place(it)
}

// scaled reads a term as a number times an input.
func scaled(t *term.Term) (unit, input *term.Term) {
	if t.Is(term.OpMul) && t.Args[0].IsConst() && t.Args[1].Kind == term.KindInput {
		return t.Args[0], t.Args[1]
	} else if t.Kind == term.KindInput {
		return term.One, t
	}
	return nil, nil
}

// place says where a buffer lies. An allocation that several share becomes all of memory.
func (m *meeting) place(b passed) error {
	allocation, address := m.kernel.Allocations[b.Allocation-1], b.buffer.Address
	unit, position := scaled(allocation.Base)
	if b.Offset != term.Zero && position != nil && allocation.Extent.Kind == term.KindInput {
		m.inputs[position], m.inputs[allocation.Extent] = term.One, allMemory
		offset := b.Offset
		if offset.Is(term.OpSub) && offset.Args[1] == allocation.Base {
			offset = offset.Args[0]
		} else {
			address = term.Sub(address, unit)
		}
		unit, position = scaled(offset)
	} else if b.Offset != term.Zero {
		position = nil
	}
	if position == nil {
		return fmt.Errorf("cuq cannot tell where `%s` lies", b.Name)
	}
	m.require(term.Equal(term.Mod(address, unit), term.Zero), "%s.is_aligned_to(%s)", b.Name, unit)
	// A kernel that does not test for null cannot tell it from any other empty buffer.
	if m.inputs[position] = term.Div(address, unit); !slices.ContainsFunc(m.kernel.Contract.Requires, func(c kernel.Clause) bool {
		return c.Body == term.AtMost(term.One, position) && c.Span == kernel.Span{}
	}) {
		m.inputs[position] = store.If(b.buffer.Null, term.Zero, m.inputs[position])
	}
	return nil
}
