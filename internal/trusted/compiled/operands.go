package compiled

import (
	"math/big"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/isa"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

var word = ptx.Type{Class: 'u', Bits: 32}

// typesOf lists a statement's types, and ends with the zero type.
func typesOf(s ptx.Statement) []ptx.Type {
	var types []ptx.Type
	for _, modifier := range s.Modifiers {
		if ty, ok := ptx.TypeNamed(modifier); ok {
			types = append(types, ty)
		}
	}
	return append(types, ptx.Type{})
}

// asType reads bits as a number of a type. The zero type leaves them as they are.
func asType(ty ptx.Type, bits *term.Term) *term.Term { return term.Wrap(readType(ty), bits) }

func readType(ty ptx.Type) term.Type {
	if ty.Bits == 0 || ty.Bits > 64 {
		return term.Integer
	}
	return isa.TypeOf(ty)
}

// isPersonal reports whether a name's value may differ between threads for reasons of its own: it is
// the stack's address, or a special register that is not understood.
func isPersonal(name string) bool {
	return strings.HasPrefix(name, "__local_depot") || slices.ContainsFunc([]string{"%warpid", "%lanemask", "%clock", "%globaltimer", "%pm"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (t *translator) operand(name string, ty ptx.Type) *term.Term {
	if denied, negated := strings.CutPrefix(name, "!"); negated {
		return term.Not(t.operand(denied, ty))
	}
	if strings.HasPrefix(name, "0f") || strings.HasPrefix(name, "0d") {
		name = "0x" + name[2:] // the bits of a float
	}
	if n, ok := new(big.Int).SetString(strings.TrimSuffix(name, "U"), 0); ok {
		return asType(ty, term.Const(n))
	}
	register, axisName, _ := strings.Cut(name, ".")
	switch axis := max(strings.Index("xyz", axisName), 0); register {
	case "%tid":
		return term.Var(kernel.ThreadX + axis)
	case "%ctaid":
		return term.Var(kernel.BlockX + axis)
	case "%ntid":
		return term.Input(kernel.BlockDimX + axis)
	case "%nctaid":
		return term.Input(kernel.GridDimX + axis)
	case "%laneid":
		return kernel.Lane
	default:
		return asType(ty, term.Var(t.variable(t.qualified(name))))
	}
}

// arithmetic is the result of an integer instruction or a comparison, or nil. It serves only to run samples.
func (t *translator) arithmetic(s ptx.Statement, decoded ptx.Step, arguments []ptx.Argument) *term.Term {
	var sources []*term.Term
	for _, argument := range arguments {
		for _, name := range argument.Parts {
			sources = append(sources, t.operand(name, ptx.Type{}))
		}
	}
	switch {
	case decoded.Op == "" || decoded.Err != nil || len(sources) != len(decoded.Sources):
		return nil
	case decoded.Op == ptx.Cvta:
		return sources[0]
	case !ptx.OnlyComputes(s.Opcode), decoded.Op != ptx.Setp && (decoded.Type.IsFloat() || decoded.From.IsFloat()):
		return nil // a compiler may round floats otherwise than the source does
	}
	return isa.Formula(decoded.Instruction, sources)
}

// decoded has a step for each of a function's statements. They are blank if it cannot be decoded.
func (t *translator) decoded(f *ptx.Function) []ptx.Step {
	if t.code[f] == nil {
		t.code[f] = make([]ptx.Step, len(f.Body))
		if code, err := f.Decode(); err == nil {
			t.code[f] = code.Steps
		}
	}
	return t.code[f]
}
