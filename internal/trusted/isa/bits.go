package isa

import (
	"math/big"
	"math/bits"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

// permutations gives, for each mode of prmt and the low two bits of its selector, the selector of the plain form.
var permutations = map[string][4]int64{
	"f4e": {0x3210, 0x4321, 0x5432, 0x6543}, "b4e": {0x5670, 0x6701, 0x7012, 0x0123}, "rc8": {0x0000, 0x1111, 0x2222, 0x3333},
	"ecl": {0x3210, 0x3211, 0x3222, 0x3333}, "ecr": {0x0000, 0x1110, 0x2210, 0x3210}, "rc16": {0x1010, 0x3232, 0x1010, 0x3232},
}

// bitResult is the result, before it wraps, of an instruction on fields of bits.
func (e *Executor) bitResult() *term.Term {
	in, ty := e.Current, TypeOf(e.Current.Type)
	source := func(i int) *term.Term { return e.Number(in.Sources[i], ty) }
	amount := func(i int) *term.Term {
		if in.Saturate {
			return e.Wrap(term.U32, term.Min(e.word(i), term.Int(32)))
		}
		return e.Wrap(term.U32, term.BitField(e.word(i), 0, 5))
	}
	switch in.Op {
	case ptx.Bfe:
		return e.onField(1, func(unit, width *term.Term) *term.Term { return lowBits(term.Div(source(0), unit), width, ty.Signed()) })
	case ptx.Bfi:
		return e.onField(2, func(unit, width *term.Term) *term.Term {
			whole := source(1)
			return term.Add(whole, term.Mul(unit, term.Sub(lowBits(source(0), width, false), lowBits(term.Div(whole, unit), width, false))))
		})
	case ptx.Szext:
		return lowBits(source(0), amount(1), ty.Signed())
	case ptx.Bmsk:
		return term.Mul(term.Pow2(amount(0)), term.Sub(term.Pow2(amount(1)), term.One))
	case ptx.Shf:
		count := amount(2)
		if in.Mode == "l" {
			count = term.Sub(term.Int(32), count)
		}
		return term.Add(term.Div(source(0), term.Pow2(count)), term.Mul(source(1), term.Pow2(term.Sub(term.Int(32), count))))
	case ptx.Prmt:
		return e.permuted(in.Mode, source(0), source(1), source(2))
	case ptx.Lop3:
		table, isConstant := e.word(3).Small()
		if !isConstant || table > 0xff {
			e.Refuse("its table must be a constant below 256")
		}
		return logic(uint8(table), source(0), source(1), source(2))
	case ptx.Dp4a, ptx.Dp2a:
		return e.dotProduct()
	default:
	}
	e.Refuse("it has no semantics yet")
	return nil
}

// onLowBits is the result, before it wraps, of an instruction that is arithmetic on the low bits of its first source. It is nil for any other.
func (e *Executor) onLowBits() *term.Term {
	in, ty := e.Current, TypeOf(e.Current.Type)
	x := func() *term.Term { return e.Residue(in.Sources[0], ty) }
	switch last := in.Sources[len(in.Sources)-1]; {
	case ty == term.Bool:
	case in.Op == ptx.Neg:
		return term.Sub(term.Zero, x())
	case in.Op == ptx.Not:
		return term.Sub(term.Int(-1), x())
	case in.Op == ptx.Shl:
		return term.Mul(x(), term.Pow2(term.Min(e.Number(last, term.U32), term.Int(ty.Bits()))))
	case (in.Op == ptx.And || in.Op == ptx.Or) && last.Kind == ptx.Immediate:
		return withMask(in.Op, x(), ty.Wrap(last.Value).Uint64(), ty.Bits())
	}
	return nil
}

// withMask is `and` or `or` as a sum of remainders, by the runs of ones in a mask. It is nil if there are many.
func withMask(op ptx.Op, x *term.Term, mask uint64, width int) *term.Term {
	const mostRuns = 2
	if bits.OnesCount64(mask&^(mask<<1)) > mostRuns {
		return nil
	}
	below := func(position int) *term.Term {
		if position == width {
			return x
		}
		return term.Mod(x, term.Pow2(term.Int(position)))
	}
	kept := term.Zero
	for rest := mask; rest != 0; rest &= rest + rest&-rest {
		low := bits.TrailingZeros64(rest)
		kept = term.Add(kept, term.Sub(below(low+bits.TrailingZeros64(^(rest>>low))), below(low)))
	}
	if op == ptx.And {
		return kept
	}
	return term.Add(term.Sub(x, kept), term.Const(new(big.Int).SetUint64(mask)))
}

// lowBits is the number that the lowest bits of a spell.
func lowBits(a, width *term.Term, signed bool) *term.Term {
	if !signed {
		return term.Mod(a, term.Pow2(width))
	}
	half := term.Div(term.Pow2(width), term.Int(2))
	return term.Sub(term.Mod(term.Add(a, half), term.Pow2(width)), half)
}

// onField gives result the weight and the width of the field that two sources describe.
func (e *Executor) onField(first int, result func(unit, width *term.Term) *term.Term) *term.Term {
	position, width, size := e.word(first), e.word(first+1), e.Current.Type.Bits
	limited := func(n *term.Term) *term.Term {
		return e.Wrap(term.U32, term.Min(term.BitField(n, 0, 8), term.Int(size)))
	}
	exact := result(term.Pow2(limited(position)), limited(width))
	// The ISA both restricts the two to a byte and takes their low bytes. For 64 bits, cuq relies on neither.
	if small := e.Simplify(term.Less(term.Max(position, width), term.Int(256))); size == 64 && !small.IsTrue() {
		return term.If(small, exact, e.MadeUp(TypeOf(e.Current.Type), "a field whose position or width exceeds 255"))
	}
	return exact
}

func (m *Machine) permuted(mode string, low, high, selector *term.Term) *term.Term {
	if mode != "" {
		var plain []*big.Int
		for _, entry := range permutations[mode] {
			plain = append(plain, big.NewInt(entry))
		}
		selector = m.Wrap(term.U16, term.Lookup(plain, term.BitField(selector, 0, 2)))
	}
	sum := term.Zero
	for i := range 4 {
		word := term.If(term.BitField(selector, 4*i+2, 1), high, low)
		chosen := m.Wrap(term.U8, term.Div(word, term.Pow2(term.Mul(term.Int(8), term.BitField(selector, 4*i, 2)))))
		chosen = term.If(term.BitField(selector, 4*i+3, 1), term.Mul(term.Int(0xff), term.BitField(chosen, 7, 1)), chosen)
		sum = term.Add(sum, term.Mul(term.Int(1<<(8*i)), chosen))
	}
	return sum
}

// logic applies a truth table to each bit of some words. The last word gives the lowest bit of the table's index.
func logic(table uint8, words ...*term.Term) *term.Term {
	if len(words) == 0 {
		return term.Mul(term.Int(int(table&1)), term.Greatest(term.U32))
	}
	var ifClear, ifSet uint8
	for i := range 4 {
		ifClear, ifSet = ifClear|table>>(2*i)&1<<i, ifSet|table>>(2*i+1)&1<<i
	}
	last, rest := words[len(words)-1], words[:len(words)-1]
	otherwise, change := logic(ifClear, rest...), logic(ifClear^ifSet, rest...)
	switch ones := term.Greatest(term.U32); {
	case change == term.Zero:
		return otherwise
	case otherwise == term.Zero && change == ones:
		return last
	case otherwise == term.Zero:
		return term.BitAnd(change, last)
	case logic(ifSet, rest...) == ones:
		return term.BitOr(otherwise, last)
	case change == ones:
		return term.BitXor(otherwise, last)
	default:
		return term.BitXor(otherwise, term.BitAnd(change, last))
	}
}

func (e *Executor) dotProduct() *term.Term {
	in := e.Current
	count, first := 4, 0
	if in.Op == ptx.Dp2a {
		count, first = 2, map[string]int{"lo": 0, "hi": 2}[in.Mode]
	}
	part := func(word *term.Term, index, width int, of ptx.Type) *term.Term {
		return lowBits(term.Div(word, term.Int(1<<(index*width))), term.Int(width), of.Class == 's')
	}
	left, right, sum := e.word(0), e.word(1), e.word(2)
	for i := range count {
		sum = term.Add(sum, term.Mul(part(left, i, 32/count, in.Type), part(right, first+i, 8, in.From)))
	}
	return sum
}

// highestBit is bfind.
func (e *Executor) highestBit(x *term.Term) *term.Term {
	length := e.Wrap(term.U32, term.BitLength(term.Max(x, term.Sub(term.Int(-1), x))))
	found := term.Sub(length, term.One)
	if e.Current.Mode == "shiftamt" {
		return term.If(length, term.Sub(term.Int(e.Current.Type.Bits), length), found)
	}
	return found
}
