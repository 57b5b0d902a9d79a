package compiled

import (
	"math/big"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

var (
	unsignedTypes = map[int]term.Type{1: term.Bool, 8: term.U8, 16: term.U16, 32: term.U32, 64: term.U64}
	signedTypes   = map[int]term.Type{8: term.I8, 16: term.I16, 32: term.I32, 64: term.I64}

	binary = map[string]func(a, b *term.Term) *term.Term{
		"add": term.Add, "sub": term.Sub, "div": term.Quot, "rem": term.Rem, "and": term.BitAnd, "or": term.BitOr, "xor": term.BitXor,
		"min": func(a, b *term.Term) *term.Term { return term.If(term.Less(a, b), a, b) },
		"max": func(a, b *term.Term) *term.Term { return term.If(term.Less(a, b), b, a) },
	}
	comparisons = map[string]func(a, b *term.Term) *term.Term{
		"eq": term.Equal, "lt": term.Less, "lo": term.Less, "le": term.AtMost, "ls": term.AtMost,
		"ne": func(a, b *term.Term) *term.Term { return term.Not(term.Equal(a, b)) },
		"gt": flipped(term.Less), "hi": flipped(term.Less), "ge": flipped(term.AtMost), "hs": flipped(term.AtMost),
	}
	word = ptx.Type{Class: 'u', Bits: 32}
)

func flipped(f func(a, b *term.Term) *term.Term) func(a, b *term.Term) *term.Term {
	return func(a, b *term.Term) *term.Term { return f(b, a) }
}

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
	if ty.Class == 's' {
		return signedTypes[ty.Bits]
	}
	return unsignedTypes[ty.Bits]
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
func (t *translator) arithmetic(s ptx.Statement, sources []ptx.Argument) *term.Term {
	types := typesOf(s)
	plain := !slices.ContainsFunc(sources, func(a ptx.Argument) bool { return len(a.Parts) != 1 }) &&
		!slices.ContainsFunc(s.Modifiers, func(m string) bool { return m == "sat" || m == "cc" || m == "relu" })
	if !plain || len(types) == 1 || len(sources) == 0 {
		return nil
	}
	ty := types[0]
	as := func(i int, ty ptx.Type) *term.Term { return t.operand(sources[i].Parts[0], ty) }
	var value *term.Term
	switch {
	case ty.Class == 'f' && ty.Bits >= 32 && s.Opcode == "setp" && len(sources) == 2 && len(s.Modifiers) == 2:
		return compareFloats(s.Modifiers[0], map[int]term.Format{32: term.F32, 64: term.F64}[ty.Bits], as(0, ty), as(1, ty))
	case slices.ContainsFunc(types, func(ty ptx.Type) bool { return ty.Class == 'f' }):
		return nil
	case s.Opcode == "cvt" && len(types) == 3:
		// A narrow result fills its register according to its sign.
		return asType(ty, as(0, types[1]))
	case s.Opcode == "setp" && len(sources) == 2 && comparisons[s.Modifiers[0]] != nil:
		return comparisons[s.Modifiers[0]](as(0, ty), as(1, ty))
	case (s.Opcode == "mul" || s.Opcode == "mad") && len(sources) >= 2:
		return product(s, ty, as, len(sources))
	case len(sources) == 1:
		value = unary(s.Opcode, as(0, ty))
	case len(sources) == 2 && binary[s.Opcode] != nil:
		value = binary[s.Opcode](as(0, ty), as(1, ty))
	case len(sources) == 2 && s.Opcode == "shl":
		value = term.Mul(as(0, ty), power(as(1, word)))
	case len(sources) == 2 && s.Opcode == "shr":
		value = term.Div(as(0, ty), power(as(1, word)))
	case len(sources) == 3 && s.Opcode == "selp":
		value = term.If(as(2, ptx.Type{}), as(0, ty), as(1, ty))
	case len(sources) == 3 && s.Opcode == "bfe" && ty.Class == 'u':
		value = term.Mod(term.Div(as(0, ty), power(as(1, word))), power(as(2, word)))
	}
	if value == nil {
		return nil
	}
	return term.Wrap(unsignedTypes[ty.Bits], value)
}

// compareFloats is nil for a test that it does not know. Each unordered test denies an ordered one.
func compareFloats(test string, format term.Format, a, b *term.Term) *term.Term {
	if denied, ok := map[string]string{"equ": "ne", "neu": "eq", "ltu": "ge", "leu": "gt", "gtu": "le", "geu": "lt"}[test]; ok {
		return term.Not(compareFloats(denied, format, a, b))
	}
	less, greater := term.Float(term.FLess, format, a, b), term.Float(term.FLess, format, b, a)
	equal := term.Float(term.FEqual, format, a, b)
	return map[string]*term.Term{
		"eq": equal, "ne": term.Or(less, greater), "lt": less, "gt": greater, "le": term.Or(less, equal), "ge": term.Or(greater, equal),
	}[test]
}

// power clamps its exponent, as PTX's shifts do.
func power(exponent *term.Term) *term.Term { return term.Pow2(binary["min"](exponent, term.Int(64))) }

func unary(opcode string, a *term.Term) *term.Term {
	switch opcode {
	case "mov", "cvta":
		return a
	case "neg":
		return term.Sub(term.Zero, a)
	case "not":
		return term.Sub(term.Int(-1), a)
	case "popc":
		return term.CountOnes(a)
	default:
		return nil
	}
}

func product(s ptx.Statement, ty ptx.Type, as func(int, ptx.Type) *term.Term, operands int) *term.Term {
	value := term.Mul(as(0, ty), as(1, ty))
	if slices.Contains(s.Modifiers, "hi") {
		value = term.Div(value, term.Pow2(term.Int(int64(ty.Bits))))
	} else if slices.Contains(s.Modifiers, "wide") {
		ty.Bits *= 2
	}
	if operands == 3 {
		value = term.Add(value, as(2, ty))
	}
	return term.Wrap(unsignedTypes[ty.Bits], value)
}
