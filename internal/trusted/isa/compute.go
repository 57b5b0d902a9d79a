package isa

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

var (
	integerOperators = map[ptx.Op]func(a, b *term.Term) *term.Term{ptx.And: term.BitAnd, ptx.Or: term.BitOr, ptx.Xor: term.BitXor}
	logicalOperators = map[ptx.Op]func(a, b *term.Term) *term.Term{ptx.And: term.And, ptx.Or: term.Or, ptx.Xor: term.NotEqual}
	floatOperators   = map[ptx.Op]term.FloatOp{ptx.Add: term.FAdd, ptx.Sub: term.FSub, ptx.Mul: term.FMul, ptx.Div: term.FDiv, ptx.Fma: term.FFma, ptx.Sqrt: term.FSqrt}
	halves           = map[byte]Half{'h': Binary16, 'B': BFloat16}
	roundings        = map[string]term.FloatOp{"rni": term.FNearest, "rzi": term.FTrunc, "rmi": term.FFloor, "rpi": term.FCeil}
)

// compute lowers an instruction that only works on registers.
func (e *Executor) compute() {
	in, ty := e.Current, TypeOf(e.Current.Type)
	source := func(i int) *term.Term { return e.Number(in.Sources[i], ty) }
	low := func(i int, ty term.Type) *term.Term { return e.Residue(in.Sources[i], ty) }
	switch {
	case in.Op == ptx.Opaque:
		e.opaque()
	case in.Op == ptx.Mov:
		e.move()
	case in.Op == ptx.Cvt && in.Mode == "pack":
		e.setResult(0, term.U32, e.pack())
	case in.Op == ptx.Cvt:
		e.setResult(0, ty, e.convert())
	case in.Op == ptx.Selp:
		e.setResult(0, ty, term.If(e.Number(in.Sources[2], term.Bool), low(0, ty), low(1, ty)))
	case in.Op == ptx.Slct:
		e.setResult(0, ty, term.If(term.Less(e.Number(in.Sources[2], term.I32), term.Zero), source(1), source(0)))
	case in.Op == ptx.Setp:
		holds := e.Wrap(term.Bool, e.compare(in.Type))
		first, second := e.combined(holds), e.combined(term.Not(holds))
		e.setResult(0, term.Bool, first)
		e.setResult(1, term.Bool, second)
	case in.Op == ptx.Set:
		e.setResult(0, ty, term.If(e.combined(e.compare(in.From)), term.Int(-1), term.Zero))
	case in.Type.Class == 'f':
		e.setResult(0, ty, e.floatResult())
	case (in.Op == ptx.Add || in.Op == ptx.Sub || in.Op == ptx.Mul || in.Op == ptx.Mad) && in.Mode != "hi" && !in.Saturate && !in.CarryIn && !in.CarryOut:
		e.setResult(0, resultType(in), e.Sum(low))
	case in.Op == ptx.Add || in.Op == ptx.Sub:
		e.accumulate(ty, source(0), source(1))
	case slices.Contains([]ptx.Op{ptx.Mul, ptx.Mad, ptx.Mul24, ptx.Mad24}, in.Op):
		e.multiply(source(0), source(1))
	case in.Op == ptx.Bfind:
		e.setResult(0, term.U32, e.highestBit(source(0)))
	default:
		e.setResult(0, ty, e.integerResult(source))
	}
}

func resultType(in ptx.Instruction) term.Type {
	if in.Mode == "wide" {
		in.Type.Bits *= 2
	}
	return TypeOf(in.Type)
}

// Sum is the result, before it wraps, of an add, sub, mul or mad that keeps the low bits. So low may give it any
// number that wraps to a source.
func (e *Executor) Sum(low func(source int, ty term.Type) *term.Term) *term.Term {
	in := e.Current
	factor := func(i int) *term.Term {
		if in.Mode == "wide" {
			return e.Number(in.Sources[i], TypeOf(in.Type))
		}
		return low(i, TypeOf(in.Type))
	}
	switch x, y := factor(0), factor(1); in.Op {
	case ptx.Add:
		return term.Add(x, y)
	case ptx.Sub:
		return term.Sub(x, y)
	case ptx.Mul:
		return term.Mul(x, y)
	default:
		return term.Add(term.Mul(x, y), low(2, resultType(in)))
	}
}

// opaque gives each result any value.
func (e *Executor) opaque() {
	var operands []*term.Term
	for _, source := range e.Current.Sources {
		if bits := e.Width(source); bits > 0 {
			operands = append(operands, e.Number(source, term.IntegerType(bits, false)))
		}
	}
	for i, result := range e.Current.Results {
		if bits := e.Width(result); bits > 0 {
			ty := term.IntegerType(bits, false)
			e.setResult(i, ty, e.AnyResult(ty, e.Current.Mode, operands...))
		}
	}
}

// combined joins a test with the instruction's predicate, if it has one.
func (e *Executor) combined(holds *term.Term) *term.Term {
	if in := e.Current; in.Combine != "" {
		return logicalOperators[ptx.Op(in.Combine)](holds, e.Number(in.Sources[2], term.Bool))
	}
	return holds
}

// move copies, packs or unpacks.
func (e *Executor) move() {
	in := e.Current
	if ty := TypeOf(in.Type); len(in.Sources)+len(in.Results) == 2 {
		e.setResult(0, ty, e.Residue(in.Sources[0], ty))
		return
	}
	partBits := in.Type.Bits / len(in.Sources)
	whole := term.Zero
	for i, source := range in.Sources {
		whole = term.Add(whole, term.Mul(term.Pow2(term.Int(i*partBits)), e.Number(source, term.IntegerType(partBits, false))))
	}
	partBits = in.Type.Bits / len(in.Results)
	for i := range in.Results {
		e.setResult(i, term.IntegerType(partBits, false), term.BitField(whole, i*partBits, partBits))
	}
}

func (e *Executor) convert() *term.Term {
	in := e.Current
	if !in.Type.IsFloat() && !in.From.IsFloat() && !in.Saturate && in.Type.Bits <= in.From.Bits {
		return e.Residue(in.Sources[0], TypeOf(in.From))
	}
	x, to, from := e.Number(in.Sources[0], TypeOf(in.From)), term.FormatOf(in.Type.Bits), term.FormatOf(in.From.Bits)
	if rounding, ok := roundings[in.Mode]; ok {
		x = term.Float(rounding, from, x)
	}
	switch half := halves[in.Type.Class]; {
	case half != 0 && len(in.Sources) == 2:
		return term.Add(term.Mul(term.Const(term.U16.Count()), e.Narrowed(half, x)), e.Narrowed(half, e.word(1)))
	case half != 0:
		return e.Narrowed(half, x)
	case halves[in.From.Class] != 0:
		return halves[in.From.Class].Widened(x)
	case in.From.Class != 'f' && in.Saturate:
		return term.Clamp(TypeOf(in.Type), x)
	case in.From.Class != 'f' && in.Type.Class != 'f':
		return x
	case in.From.Class != 'f':
		return term.Float(term.FFromInteger, to, x)
	case in.Type.Class != 'f':
		// What a NaN becomes differs between types and between editions of the ISA.
		return term.If(term.IsNaN(from, x), e.MadeUp(TypeOf(in.Type), "the integer that a NaN is converted to"), term.FloatToInteger(from, TypeOf(in.Type), x))
	case from == to:
		return x
	default:
		return term.Float(term.FConvert, to, x)
	}
}

// pack is cvt.pack: two saturated numbers, below what fits of a third.
func (e *Executor) pack() *term.Term {
	in, ty, packed := e.Current, TypeOf(e.Current.Type), term.Zero
	if len(in.Sources) == 3 {
		packed = e.word(2)
	}
	for _, source := range in.Sources[:2] {
		packed = term.Add(term.Mul(packed, term.Const(ty.Count())), term.Mod(term.Clamp(ty, e.Number(source, term.I32)), term.Const(ty.Count())))
	}
	return packed
}

type comparison = func(a, b *term.Term) *term.Term

// related applies eq, ne, lt, le, gt or ge.
func related(relation string, x, y *term.Term, equal, less, atMost comparison) *term.Term {
	switch relation {
	case "eq":
		return equal(x, y)
	case "ne":
		return term.Not(equal(x, y))
	case "lt":
		return less(x, y)
	case "le":
		return atMost(x, y)
	case "gt":
		return less(y, x)
	default:
		return atMost(y, x)
	}
}

func (e *Executor) compare(t ptx.Type) *term.Term {
	in := e.Current
	x, y := e.Number(in.Sources[0], TypeOf(t)), e.Number(in.Sources[1], TypeOf(t))
	if t.Class != 'f' {
		return related(in.Mode, x, y, term.Equal, term.Less, term.AtMost)
	}
	f := term.FormatOf(t.Bits)
	test := func(op term.FloatOp) comparison {
		return func(a, b *term.Term) *term.Term { return term.Float(op, f, a, b) }
	}
	unordered := term.Or(term.IsNaN(f, x), term.IsNaN(f, y))
	switch relation, orUnordered := strings.CutSuffix(in.Mode, "u"); {
	case in.Mode == "nan":
		return unordered
	case in.Mode == "num":
		return term.Not(unordered)
	case orUnordered:
		return term.Or(unordered, related(relation, x, y, test(term.FEqual), test(term.FLess), test(term.FAtMost)))
	default:
		return term.And(term.Not(unordered), related(relation, x, y, test(term.FEqual), test(term.FLess), test(term.FAtMost)))
	}
}

func (e *Executor) floatResult() *term.Term {
	in, f := e.Current, term.FormatOf(e.Current.Type.Bits)
	args := make([]*term.Term, len(in.Sources))
	for i, source := range in.Sources {
		args[i] = e.Number(source, f.Type())
	}
	switch in.Op {
	case ptx.Approximate:
		return e.AnyValue(f.Type(), in.Mode, args...)
	case ptx.Neg:
		return term.NegateFloat(f, args[0])
	case ptx.Copysign:
		return term.WithSignOf(f, args[1], args[0])
	case ptx.Rcp:
		return term.Float(term.FDiv, f, term.Const(f.Encode(1)), args[0])
	case ptx.Abs:
		return term.Magnitude(f, args[0])
	case ptx.Min:
		return term.LeastFloat(f, args[0], args[1])
	case ptx.Max:
		return term.GreatestFloat(f, args[0], args[1])
	default:
		return term.Float(floatOperators[in.Op], f, args...)
	}
}

func (e *Executor) multiply(x, y *term.Term) {
	in, ty := e.Current, TypeOf(e.Current.Type)
	lowWidth := ty.Bits()
	if in.Op == ptx.Mul24 || in.Op == ptx.Mad24 {
		x, y, lowWidth = lowBits(x, term.Int(24), ty.Signed()), lowBits(y, term.Int(24), ty.Signed()), 16
	}
	product := term.Mul(x, y)
	if in.Mode == "hi" {
		product = term.Div(product, term.Pow2(term.Int(lowWidth)))
	}
	if len(in.Sources) == 2 {
		e.setResult(0, ty, product)
	} else {
		e.accumulate(ty, product, e.Number(in.Sources[2], ty))
	}
}

// accumulate ends an addition or a subtraction, which may saturate, or use and set the carry flag.
func (e *Executor) accumulate(ty term.Type, x, y *term.Term) {
	in, combine, subtracts := e.Current, term.Add, e.Current.Op == ptx.Sub
	if subtracts {
		combine = term.Sub
	}
	unsigned := term.IntegerType(ty.Bits(), false)
	if in.CarryOut {
		x, y = e.Wrap(unsigned, x), e.Wrap(unsigned, y)
	}
	result := combine(x, y)
	switch {
	case in.Saturate:
		result = term.Clamp(ty, result)
	case in.CarryIn && e.carry != nil && e.isBorrow == subtracts:
		result = combine(result, e.carry)
	case in.CarryIn: // another block has set the flag, or an operation of the other kind
		result = combine(result, e.MadeUp(term.Bool, "the carry flag"))
	}
	if in.CarryOut {
		if e.carry, e.isBorrow = nil, subtracts; in.Guard == nil {
			e.carry = e.Wrap(term.Bool, term.Not(term.Fits(unsigned, result)))
		}
	}
	e.setResult(0, ty, result)
}

func (e *Executor) integerResult(source func(int) *term.Term) *term.Term {
	in, ty := e.Current, TypeOf(e.Current.Type)
	if result := e.onLowBits(); result != nil {
		return result
	}
	switch x := source(0); in.Op {
	case ptx.And, ptx.Or, ptx.Xor:
		if ty == term.Bool {
			return logicalOperators[in.Op](x, source(1))
		}
		return integerOperators[in.Op](x, source(1))
	case ptx.Div:
		y := source(1)
		return term.If(term.Equal(y, term.Zero), e.AnyValue(ty, ""), term.Quot(x, y))
	case ptx.Rem:
		// The ISA leaves the result open for a divisor of zero, and for negative operands.
		y := source(1)
		if e.IsCompiled {
			return term.If(term.Equal(y, term.Zero), e.AnyValue(ty, ""), term.Rem(x, y))
		}
		return term.If(term.And(term.AtMost(term.Zero, x), term.Less(term.Zero, y)), term.Mod(x, y), e.AnyValue(ty, ""))
	case ptx.Min:
		return term.Min(x, source(1))
	case ptx.Max:
		return term.Max(x, source(1))
	case ptx.Abs:
		return term.Max(x, term.Sub(term.Zero, x))
	case ptx.Not:
		return term.Not(x)
	case ptx.Shr:
		return term.Div(x, term.Pow2(term.Min(e.Number(in.Sources[1], term.U32), term.Int(ty.Bits()))))
	case ptx.Popc:
		return term.CountOnes(x)
	case ptx.Clz:
		return term.LeadingZeros(ty.Bits(), x)
	case ptx.Brev:
		return term.Reversed(ty.Bits(), 1, x)
	case ptx.Cnot:
		return term.Equal(x, term.Zero)
	case ptx.Sad:
		y := source(1)
		return term.Add(source(2), term.Sub(term.Max(x, y), term.Min(x, y)))
	default:
		return e.bitResult()
	}
}
