package guard

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// host ties a kernel's inputs to the arguments of its guard.
type host struct {
	kernel    *kernel.Kernel
	names     namespace
	arguments []*argument
	buffers   []buffer
	// code holds a Rust expression of type Int for each input that the host knows.
	code map[*term.Term]string
	// present holds, for the inputs of an enum's field, when the launch passes its variant.
	present map[*term.Term]*term.Term
	// evident holds the conditions that an argument's type ensures.
	evident map[*term.Term]bool
	// plain has words for the bounds on a position that only mean that a pointer is not null.
	plain map[*term.Term]string
	// lastInput is that of the kernel's, or of those that stand for a Buffer's fields.
	lastInput int
}

// argument is a parameter of the guard. It gathers a field from all the elements of an array.
type argument struct {
	name, source, element string
	lengths               []int
}

func (a *argument) rustType() string {
	text := a.element
	for _, length := range slices.Backward(a.lengths) {
		text = fmt.Sprintf("[%s; %d]", text, length)
	}
	return text
}

// buffer is a pointer among the parameters, with the Buffer that the host gives for it.
type buffer struct {
	kernel.Parameter
	code           string
	address, bytes *term.Term
	align          int
}

// shape lists inputs 1 to 7.
var shape = []struct{ name, code string }{
	{"block_dim.x", "block.0"}, {"block_dim.y", "block.1"}, {"block_dim.z", "block.2"},
	{"grid_dim.x", "grid.0"}, {"grid_dim.y", "grid.1"}, {"grid_dim.z", "grid.2"},
	{"dynamic_shared", "dynamic_shared"},
}

const discriminantOf = "discriminant of "

func newHost(k *kernel.Kernel) *host {
	h := &host{
		kernel: k, names: namespace{"launch": true}, lastInput: kernel.FirstInput + len(k.Inputs) - 1,
		code: map[*term.Term]string{}, present: map[*term.Term]*term.Term{}, evident: map[*term.Term]bool{}, plain: map[*term.Term]string{},
	}
	for i, size := range shape {
		h.bindNumber(term.Input(i+1), term.U32, "launch."+size.code)
	}
	for i, p := range k.Parameters {
		switch {
		case p.Value == nil && i+1 < len(k.Parameters) && isOptional(p, k.Parameters[i+1]):
			p.Name = strings.TrimSuffix(p.Name, ".Some.0")
			h.bindNumber(k.Parameters[i+1].Value, term.Bool, "("+h.addBuffer(p)+".address != 0)")
		case p.Value == nil:
			h.addBuffer(p)
		case h.code[p.Value] == "":
			h.addScalar(p)
		}
	}
	for i := range k.Allocations {
		h.place(i + 1)
	}
	return h
}

// isOptional recognises an Option that is stored as a pointer, with null for None.
func isOptional(p, tag kernel.Parameter) bool {
	return p.NonNull && p.Present != nil && discriminantOf+p.Name == tag.Name+".Some.0" && p.Present.Args[0] == term.Equal(tag.Value, term.One)
}

var subscript = regexp.MustCompile(`\[(\d+)\]`)

// argument returns the Rust expression for a parameter, and adds it to the signature.
func (h *host) argument(source, element string) string {
	subscripts := subscript.FindAllStringSubmatch(source, -1)
	source = subscript.ReplaceAllString(source, "[..]")
	index := slices.IndexFunc(h.arguments, func(a *argument) bool { return a.source == source })
	if index < 0 {
		name := h.names.fresh(strings.TrimPrefix(source, discriminantOf))
		index, h.arguments = len(h.arguments), append(h.arguments, &argument{name, source, element, make([]int, len(subscripts))})
	}
	a := h.arguments[index]
	code := a.name
	for depth, match := range subscripts {
		at, _ := strconv.Atoi(match[1])
		a.lengths[depth], code = max(a.lengths[depth], at+1), code+match[0]
	}
	return code
}

func (h *host) addScalar(p kernel.Parameter) {
	h.present[p.Value] = p.Present
	switch {
	case p.Primitive == "f32" || p.Primitive == "f64":
		h.bindNumber(p.Value, p.Type, h.argument(p.Name, p.Primitive)+".to_bits()")
	case p.Primitive == "" || p.IsFloat: // a discriminant, or the bits of a float that stable Rust lacks
		h.bindNumber(p.Value, p.Type, h.argument(p.Name, strings.ToLower(p.Type.String())))
	default:
		h.bindNumber(p.Value, p.Type, h.argument(p.Name, p.Primitive))
	}
}

func (h *host) bindNumber(input *term.Term, ty term.Type, code string) {
	if h.code[input] = "Int::of(" + code + " as i128)"; ty == term.U128 {
		h.code[input] = "Int::unsigned(" + code + ")"
	}
	h.evident[term.AtMost(term.Const(ty.Min()), input)] = true
	h.evident[term.AtMost(input, greatest(ty))] = true
}

func greatest(ty term.Type) *term.Term { return term.Sub(term.Const(ty.Limit()), term.One) }

func (h *host) newInput(code string) *term.Term {
	h.lastInput++
	h.bindNumber(term.Input(h.lastInput), term.U64, code)
	return term.Input(h.lastInput)
}

func (h *host) addBuffer(p kernel.Parameter) (code string) {
	code = h.argument(p.Name, "Buffer")
	b := buffer{Parameter: p, code: code, address: h.newInput(code + ".address"), bytes: h.newInput(code + ".bytes")}
	h.buffers, h.present[b.address], h.present[b.bytes] = append(h.buffers, b), p.Present, p.Present
	if !p.Length.IsConst() && p.Stride > 0 {
		h.bindNumber(p.Length, term.U64, fmt.Sprintf("(%s.bytes / %d)", code, p.Stride))
		h.present[p.Length] = p.Present
	}
	return code
}

// place solves for the inputs that say where an allocation's buffers lie.
func (h *host) place(number int) {
	allocation := h.kernel.Allocations[number-1]
	var members []*buffer
	var codes []string
	for i, b := range h.buffers {
		if b.Allocation == number {
			members, codes = append(members, &h.buffers[i]), append(codes, b.code)
		}
	}
	if len(members) > 1 { // the launch may choose any allocation that holds them all
		position, align, _ := h.unknownOf(allocation.Base)
		hull := fmt.Sprintf("Buffer::hull(&[%s], %d)", strings.Join(codes, ", "), align)
		h.bindNumber(position, term.U64, fmt.Sprintf("(%s.address / %d)", hull, align))
		h.bindNumber(allocation.Extent, term.U64, hull+".bytes")
	}
	for _, b := range members {
		position, align, origin := h.unknownOf(term.Add(allocation.Base, b.Offset))
		b.align, h.present[position] = align, b.Present
		h.plain[term.AtMost(term.One, position)] = b.Name + " is not null"
		h.plain[term.AtMost(term.Zero, position)] = b.Name + " is not null"
		if origin == term.Zero {
			h.bindNumber(position, term.U64, fmt.Sprintf("(%s.address / %d)", b.code, align))
		} else {
			h.code[position] = h.number(term.Div(term.Sub(b.address, origin), term.Int(align)))
		}
	}
}

// unknownOf writes an address as origin + unit * input, for its one input that has no code yet.
func (h *host) unknownOf(address *term.Term) (input *term.Term, unit int, origin *term.Term) {
	input = h.unknowns(address)[0]
	origin = address.Replace(map[*term.Term]*term.Term{input: term.Zero})
	return input, int(new(big.Int).Sub(address.Eval(only{input}), address.Eval(only{})).Int64()), origin
}

// only gives one input the value 1, and all else 0.
type only struct{ input *term.Term }

func (o only) Input(index int) *big.Int     { return term.Truth(term.Input(index) == o.input).Value }
func (only) Var(int) *big.Int               { return term.Zero.Value }
func (only) InitialByte(int, *big.Int) byte { return 0 }

// unknowns lists the parts of terms that the host does not know: inputs, and reads of memory.
func (h *host) unknowns(terms ...*term.Term) (found []*term.Term) {
	for _, t := range terms {
		t.Walk(func(part *term.Term) {
			if part.Kind == term.KindInput && h.code[part] == "" || part.Is(term.OpInitial) {
				found = append(found, part)
			}
		})
	}
	return found
}
