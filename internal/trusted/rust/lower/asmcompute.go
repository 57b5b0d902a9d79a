package lower

import (
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/ptx"
)

var (
	ptxComparisons = map[string]string{"eq": "Eq", "ne": "Ne", "lt": "Lt", "le": "Le", "gt": "Gt", "ge": "Ge"}
	ptxOperators   = map[ptx.Op]string{
		ptx.Add: "Add", ptx.Sub: "Sub", ptx.Mul: "Mul", ptx.Div: "Div", ptx.And: "BitAnd", ptx.Or: "BitOr", ptx.Xor: "BitXor",
	}
	ptxFloatFunctions = map[ptx.Op]string{ptx.Min: "minnum", ptx.Max: "maxnum", ptx.Abs: "fabs", ptx.Fma: "fma", ptx.Sqrt: "sqrt"}
	ptxHalves         = map[byte]halfFormat{'h': binary16, 'B': bfloat16}
	ptxRoundings      = map[string]term.FloatOp{"rni": term.FNearest, "rzi": term.FTrunc, "rmi": term.FFloor, "rpi": term.FCeil}
)

// compute lowers an instruction that only works on registers.
func (a *assembly) compute() {
	in, ty := a.current, typeOfPTX(a.current.Type)
	source := func(i int) *term.Term { return a.number(in.Sources[i], ty) }
	switch {
	case in.Op == ptx.Opaque:
		a.opaque()
	case in.Op == ptx.Mov:
		a.move()
	case in.Op == ptx.Cvt && in.Mode == "pack":
		a.setResult(0, term.U32, a.pack())
	case in.Op == ptx.Cvt:
		a.setResult(0, ty, a.convert())
	case in.Op == ptx.Selp:
		a.setResult(0, ty, term.If(a.number(in.Sources[2], term.Bool), source(0), source(1)))
	case in.Op == ptx.Slct:
		a.setResult(0, ty, term.If(term.Less(a.number(in.Sources[2], term.I32), term.Zero), source(1), source(0)))
	case in.Op == ptx.Setp:
		holds := a.wrap(term.Bool, a.compare(in.Type))
		first, second := a.combined(holds), a.combined(term.Not(holds))
		a.setResult(0, term.Bool, first)
		a.setResult(1, term.Bool, second)
	case in.Op == ptx.Set:
		a.setResult(0, ty, term.If(a.combined(a.compare(in.From)), term.Int(-1), term.Zero))
	case in.Type.Class == 'f':
		a.setResult(0, ty, a.floatResult())
	case in.Op == ptx.Add || in.Op == ptx.Sub:
		a.accumulate(ty, source(0), source(1))
	case slices.Contains([]ptx.Op{ptx.Mul, ptx.Mad, ptx.Mul24, ptx.Mad24}, in.Op):
		a.multiply(source(0), source(1))
	case in.Op == ptx.Bfind:
		a.setResult(0, term.U32, a.highestBit(source(0)))
	default:
		a.setResult(0, ty, a.integerResult(source))
	}
}

// opaque gives each result any value.
func (a *assembly) opaque() {
	for _, source := range a.current.Sources {
		if p, inWindow, ok := a.address(source); ok && !inWindow {
			a.expose(p)
		}
	}
	for _, result := range a.current.Results {
		if r := a.register(result); r != nil {
			a.fill(r, a.anyResult(r.kind().Type, a.current.Mode))
		}
	}
}

// combined joins a test with the instruction's predicate, if it has one.
func (a *assembly) combined(holds *term.Term) *term.Term {
	if in := a.current; in.Combine != "" {
		return logicalOperators[ptxOperators[ptx.Op(in.Combine)]](holds, a.number(in.Sources[2], term.Bool))
	}
	return holds
}

// move copies, packs or unpacks.
func (a *assembly) move() {
	in := a.current
	partBits := in.Type.Bits / len(in.Sources)
	whole := term.Zero
	for i, source := range in.Sources {
		whole = term.Add(whole, term.Mul(term.Pow2(term.Int(i*partBits)), a.number(source, integerType(partBits, false))))
	}
	partBits = in.Type.Bits / len(in.Results)
	for i := range in.Results {
		a.setResult(i, integerType(partBits, false), bitField(whole, i*partBits, partBits))
	}
}

func (a *assembly) convert() *term.Term {
	in := a.current
	x, to, from := a.number(in.Sources[0], typeOfPTX(in.From)), formatOf(in.Type.Bits), formatOf(in.From.Bits)
	if rounding, ok := ptxRoundings[in.Mode]; ok {
		x = term.Float(rounding, from, x)
	}
	switch half := ptxHalves[in.Type.Class]; {
	case half != 0 && len(in.Sources) == 2:
		return term.Add(term.Mul(term.Const(term.U16.Count()), a.narrowed(half, x)), a.narrowed(half, a.word(1)))
	case half != 0:
		return a.narrowed(half, x)
	case ptxHalves[in.From.Class] != 0:
		return ptxHalves[in.From.Class].widened(x)
	case in.From.Class != 'f' && in.Saturate:
		return clamp(typeOfPTX(in.Type), x)
	case in.From.Class != 'f' && in.Type.Class != 'f':
		return x
	case in.From.Class != 'f':
		return term.Float(term.FFromInteger, to, x)
	case in.Type.Class != 'f':
		// What a NaN becomes differs between types and between editions of the ISA.
		return term.If(isNaN(from, x), a.madeUp(typeOfPTX(in.Type), "the integer that a NaN is converted to"), floatToInteger(from, typeOfPTX(in.Type), x))
	case from == to:
		return x
	default:
		return term.Float(term.FConvert, to, x)
	}
}

// pack is cvt.pack: two saturated numbers, below what fits of a third.
func (a *assembly) pack() *term.Term {
	in, ty, packed := a.current, typeOfPTX(a.current.Type), term.Zero
	if len(in.Sources) == 3 {
		packed = a.word(2)
	}
	for _, source := range in.Sources[:2] {
		packed = term.Add(term.Mul(packed, term.Const(ty.Count())), term.Mod(clamp(ty, a.number(source, term.I32)), term.Const(ty.Count())))
	}
	return packed
}

func (a *assembly) compare(t ptx.Type) *term.Term {
	in := a.current
	x, y := a.number(in.Sources[0], typeOfPTX(t)), a.number(in.Sources[1], typeOfPTX(t))
	if t.Class != 'f' {
		return comparisons[ptxComparisons[in.Mode]](x, y)
	}
	f := formatOf(t.Bits)
	unordered := term.Or(isNaN(f, x), isNaN(f, y))
	switch relation, orUnordered := strings.CutSuffix(in.Mode, "u"); {
	case in.Mode == "nan":
		return unordered
	case in.Mode == "num":
		return term.Not(unordered)
	case orUnordered:
		return term.Or(unordered, a.floatOperation(ptxComparisons[relation], f, x, y))
	default:
		return term.And(term.Not(unordered), a.floatOperation(ptxComparisons[relation], f, x, y))
	}
}

func (a *assembly) floatResult() *term.Term {
	in, f := a.current, formatOf(a.current.Type.Bits)
	args := make([]*term.Term, len(in.Sources))
	for i, source := range in.Sources {
		args[i] = a.number(source, f.Type())
	}
	switch {
	case in.Op == ptx.Approximate:
		return a.anyValue(f.Type(), in.Mode, args...)
	case in.Op == ptx.Neg:
		return negateFloat(f, args[0])
	case in.Op == ptx.Copysign:
		return withSignOf(f, args[1], args[0])
	case in.Op == ptx.Rcp:
		return term.Float(term.FDiv, f, term.Const(f.Encode(1)), args[0])
	case ptxFloatFunctions[in.Op] != "":
		return a.floatFunction(ptxFloatFunctions[in.Op], f, args)
	default:
		return a.floatOperation(ptxOperators[in.Op], f, args[0], args[1])
	}
}

func (a *assembly) multiply(x, y *term.Term) {
	in, ty := a.current, typeOfPTX(a.current.Type)
	lowWidth := ty.Bits()
	if in.Op == ptx.Mul24 || in.Op == ptx.Mad24 {
		x, y, lowWidth = lowBits(x, term.Int(24), ty.Signed()), lowBits(y, term.Int(24), ty.Signed()), 16
	}
	product := term.Mul(x, y)
	switch in.Mode {
	case "hi":
		product = term.Div(product, term.Pow2(term.Int(lowWidth)))
	case "wide":
		ty = integerType(2*ty.Bits(), ty.Signed())
	}
	if len(in.Sources) == 2 {
		a.setResult(0, ty, product)
	} else {
		a.accumulate(ty, product, a.number(in.Sources[2], ty))
	}
}

// accumulate ends an addition or a subtraction, which may saturate, or use and set the carry flag.
func (a *assembly) accumulate(ty term.Type, x, y *term.Term) {
	in, combine, subtracts := a.current, term.Add, a.current.Op == ptx.Sub
	if subtracts {
		combine = term.Sub
	}
	unsigned := integerType(ty.Bits(), false)
	if in.CarryOut {
		x, y = a.wrap(unsigned, x), a.wrap(unsigned, y)
	}
	result := combine(x, y)
	switch {
	case in.Saturate:
		result = clamp(ty, result)
	case in.CarryIn && a.carry != nil && a.isBorrow == subtracts:
		result = combine(result, a.carry)
	case in.CarryIn: // another block has set the flag, or an operation of the other kind
		result = combine(result, a.madeUp(term.Bool, "the carry flag"))
	}
	if in.CarryOut {
		if a.carry, a.isBorrow = nil, subtracts; in.Guard == nil {
			a.carry = a.wrap(term.Bool, term.Not(term.Fits(unsigned, result)))
		}
	}
	a.setResult(0, ty, result)
}

func (a *assembly) integerResult(source func(int) *term.Term) *term.Term {
	in, ty, x := a.current, typeOfPTX(a.current.Type), source(0)
	switch in.Op {
	case ptx.And, ptx.Or, ptx.Xor:
		return a.integerOperation(ptxOperators[in.Op], ty, x, source(1))
	case ptx.Div:
		y := source(1)
		return term.If(term.Equal(y, term.Zero), a.anyValue(ty, ""), term.Quot(x, y))
	case ptx.Rem:
		// The ISA leaves the result open for a divisor of zero, and for negative operands.
		y := source(1)
		return term.If(term.And(term.AtMost(term.Zero, x), term.Less(term.Zero, y)), term.Mod(x, y), a.anyValue(ty, ""))
	case ptx.Min:
		return minimum(x, source(1))
	case ptx.Max:
		return maximum(x, source(1))
	case ptx.Abs:
		return maximum(x, term.Sub(term.Zero, x))
	case ptx.Neg:
		return term.Sub(term.Zero, x)
	case ptx.Not:
		return complement(ty, x)
	case ptx.Shl:
		return term.Mul(x, term.Pow2(minimum(a.number(in.Sources[1], term.U32), term.Int(ty.Bits()))))
	case ptx.Shr:
		return term.Div(x, term.Pow2(minimum(a.number(in.Sources[1], term.U32), term.Int(ty.Bits()))))
	case ptx.Popc:
		return term.CountOnes(x)
	case ptx.Clz:
		return leadingZeros(ty.Bits(), x)
	case ptx.Brev:
		return reversed(ty.Bits(), 1, x)
	case ptx.Cnot:
		return term.Equal(x, term.Zero)
	case ptx.Sad:
		y := source(1)
		return term.Add(source(2), term.Sub(maximum(x, y), minimum(x, y)))
	default:
		return a.bitResult()
	}
}
