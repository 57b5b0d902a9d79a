package lower

import (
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
	ptxRoundings      = map[string]term.FloatOp{"rni": term.FNearest, "rzi": term.FTrunc, "rmi": term.FFloor, "rpi": term.FCeil}
)

// compute lowers an instruction that only works on registers.
func (a *assembly) compute() {
	in, ty := a.current, typeOfPTX(a.current.Type)
	source := func(i int) *term.Term { return a.number(in.Sources[i], ty) }
	switch {
	case in.Op == ptx.Mov:
		a.move()
	case in.Op == ptx.Cvt:
		a.setResult(0, ty, a.convert())
	case in.Op == ptx.Selp:
		a.setResult(0, ty, term.If(a.number(in.Sources[2], term.Bool), source(0), source(1)))
	case in.Op == ptx.Setp:
		holds := a.wrap(term.Bool, a.compare(source(0), source(1)))
		a.setResult(0, term.Bool, holds)
		a.setResult(1, term.Bool, term.Not(holds))
	case in.Type.Class == 'f':
		a.setResult(0, ty, a.floatResult())
	case in.Op == ptx.Mul || in.Op == ptx.Mad:
		a.multiply(term.Mul(source(0), source(1)))
	default:
		a.setResult(0, ty, a.integerResult(source))
	}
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
	switch {
	case in.From.Class != 'f' && in.Type.Class != 'f':
		return x
	case in.From.Class != 'f':
		return term.Float(term.FFromInteger, to, x)
	case in.Type.Class != 'f':
		// What a NaN becomes differs between types and between editions of the ISA.
		return term.If(isNaN(from, x), a.anyValue(typeOfPTX(in.Type), ""), floatToInteger(from, typeOfPTX(in.Type), x))
	case from == to:
		return x
	default:
		return term.Float(term.FConvert, to, x)
	}
}

func (a *assembly) compare(x, y *term.Term) *term.Term {
	in := a.current
	if in.Type.Class != 'f' {
		return comparisons[ptxComparisons[in.Mode]](x, y)
	}
	f := formatOf(in.Type.Bits)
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
	case in.Op == ptx.Rcp:
		return term.Float(term.FDiv, f, term.Const(f.Encode(1)), args[0])
	case ptxFloatFunctions[in.Op] != "":
		return a.floatFunction(ptxFloatFunctions[in.Op], f, args)
	default:
		return a.floatOperation(ptxOperators[in.Op], f, args[0], args[1])
	}
}

func (a *assembly) multiply(product *term.Term) {
	in, ty := a.current, typeOfPTX(a.current.Type)
	switch in.Mode {
	case "hi":
		product = term.Div(product, term.Const(ty.Count()))
	case "wide":
		ty = integerType(2*ty.Bits(), ty.Signed())
	}
	if in.Op == ptx.Mad {
		product = term.Add(product, a.number(in.Sources[2], ty))
	}
	a.setResult(0, ty, product)
}

func (a *assembly) integerResult(source func(int) *term.Term) *term.Term {
	in, ty, x := a.current, typeOfPTX(a.current.Type), source(0)
	switch in.Op {
	case ptx.Add, ptx.Sub, ptx.And, ptx.Or, ptx.Xor:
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
	}
	a.refuse("it has no semantics yet")
	return nil
}
