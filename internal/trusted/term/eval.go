package term

import (
	"math/big"
	"math/bits"
)

// Env gives the leaves of a term their values. Callers must not change what it or [Term.Eval] returns.
type Env interface {
	Var(index int) *big.Int
	Input(index int) *big.Int
	// InitialByte is what the launch leaves at an offset of an allocation.
	InitialByte(allocation int, offset *big.Int) byte
}

// Eval computes t's value.
func (t *Term) Eval(env Env) *big.Int {
	switch t.Kind {
	case KindConst:
		return t.Value
	case KindVar:
		return env.Var(t.Index)
	case KindInput:
		return env.Input(t.Index)
	case KindApply:
	}
	a := t.Args[0].Eval(env)
	switch {
	case t.Op.Code == OpIf && a.Sign() != 0:
		return t.Args[1].Eval(env)
	case t.Op.Code == OpIf:
		return t.Args[2].Eval(env)
	case t.Op.Code == OpInitial:
		bytes := make([]byte, t.Op.Type.Size())
		for i := range bytes {
			bytes[len(bytes)-1-i] = env.InitialByte(t.Op.Allocation, new(big.Int).Add(a, big.NewInt(int64(i))))
		}
		return t.Op.Type.Wrap(new(big.Int).SetBytes(bytes))
	}
	return t.Op.compute(a, t.Args[1].Eval(env), t.Args[2].Eval(env))
}

// compute applies any operator but OpIf and OpInitial.
func (op Op) compute(a, b, c *big.Int) *big.Int {
	switch op.Code {
	case OpAdd:
		return new(big.Int).Add(a, b)
	case OpSub:
		return new(big.Int).Sub(a, b)
	case OpMul:
		return new(big.Int).Mul(a, b)
	case OpDiv, OpQuot:
		quotient, _ := divide(a, b, op.Code == OpDiv)
		return quotient
	case OpMod, OpRem:
		_, remainder := divide(a, b, op.Code == OpMod)
		return remainder
	case OpBitAnd:
		return new(big.Int).And(a, b)
	case OpBitOr:
		return new(big.Int).Or(a, b)
	case OpBitXor:
		return new(big.Int).Xor(a, b)
	case OpLess:
		return Truth(a.Cmp(b) < 0).Value
	case OpAtMost:
		return Truth(a.Cmp(b) <= 0).Value
	case OpEqual:
		return Truth(a.Cmp(b) == 0).Value
	case OpNot:
		return Truth(a.Sign() == 0).Value
	case OpAnd:
		return Truth(a.Sign() != 0 && b.Sign() != 0).Value
	case OpOr:
		return Truth(a.Sign() != 0 || b.Sign() != 0).Value
	case OpFloat:
		return op.Float.Compute(op.Format, a, b, c)
	case OpPow2, OpCountOnes, OpBitLength, OpTable:
		return op.computeOnNatural(a)
	case OpIf, OpInitial:
	}
	panic("cannot compute " + op.Code.String())
}

// computeOnNatural applies the operators that give zero for a negative operand.
func (op Op) computeOnNatural(a *big.Int) *big.Int {
	switch {
	case a.Sign() < 0:
		return new(big.Int)
	case op.Code == OpPow2:
		return new(big.Int).Lsh(big.NewInt(1), uint(a.Uint64()))
	case op.Code == OpBitLength:
		return big.NewInt(int64(a.BitLen()))
	case op.Code == OpCountOnes:
		ones := 0
		for _, word := range a.Bits() {
			ones += bits.OnesCount(uint(word))
		}
		return big.NewInt(int64(ones))
	case a.IsInt64() && a.Int64() < int64(len(op.Table.Entries)):
		return op.Table.Entries[a.Int64()]
	default:
		return new(big.Int)
	}
}

func divide(a, b *big.Int, roundDown bool) (quotient, remainder *big.Int) {
	if b.Sign() == 0 {
		return new(big.Int), a
	}
	quotient, remainder = new(big.Int).QuoRem(a, b, new(big.Int))
	if roundDown && remainder.Sign()*b.Sign() < 0 {
		quotient.Sub(quotient, big.NewInt(1))
		remainder.Add(remainder, b)
	}
	return quotient, remainder
}
