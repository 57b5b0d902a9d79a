package interp

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// number is an exact integer that stays in a machine word while it fits one.
type number struct {
	small int64
	large *big.Int // nil if the value fits an int64
}

func fromBig(n *big.Int) number {
	if n.IsInt64() {
		return number{small: n.Int64()}
	}
	return number{large: n}
}

func fromUnsigned(n uint64) number {
	if n <= math.MaxInt64 {
		return number{small: int64(n)}
	}
	return number{large: new(big.Int).SetUint64(n)}
}

func fromTruth(holds bool) number {
	if holds {
		return number{small: 1}
	}
	return number{}
}

func (n number) big() *big.Int {
	if n.large != nil {
		return n.large
	}
	return big.NewInt(n.small)
}

func (n number) holds() bool { return n.small != 0 || n.large != nil }

var wordMask = new(big.Int).SetUint64(math.MaxUint64)

// low is n modulo 2^64.
func (n number) low() uint64 {
	switch {
	case n.large == nil:
		return uint64(n.small)
	case n.large.IsUint64():
		return n.large.Uint64()
	default:
		return new(big.Int).And(n.large, wordMask).Uint64()
	}
}

func (n number) compare(m number) int {
	switch {
	case n.large != nil && m.large != nil:
		return n.large.Cmp(m.large)
	case n.large != nil:
		return n.large.Sign()
	case m.large != nil:
		return -m.large.Sign()
	case n.small < m.small:
		return -1
	case n.small > m.small:
		return 1
	default:
		return 0
	}
}

func (n number) wrap(ty term.Type) number {
	width := ty.Bits()
	switch {
	case width == 0:
		return n
	case width > 64:
		return fromBig(ty.Wrap(n.big()))
	case ty.Signed():
		return number{small: int64(n.low()<<(64-width)) >> (64 - width)}
	default:
		return fromUnsigned(n.low() << (64 - width) >> (64 - width))
	}
}

// image is a value as it lies in memory, least significant byte first.
type image [16]byte

func (n number) image(size int) (bytes image) {
	low := n.low()
	for i := range min(size, 8) {
		bytes[i] = byte(low >> (8 * i))
	}
	if size > 8 {
		high := fromBig(new(big.Int).Rsh(n.big(), 64)).image(8)
		copy(bytes[8:], high[:8])
	}
	return bytes
}

func (bytes *image) number(ty term.Type) number {
	var low, high uint64
	for i := range 8 {
		low |= uint64(bytes[i]) << (8 * i)
		high |= uint64(bytes[8+i]) << (8 * i)
	}
	if ty.Bits() <= 64 && ty != term.Integer {
		return number{small: int64(low)}.wrap(ty)
	}
	whole := new(big.Int).Lsh(new(big.Int).SetUint64(high), 64)
	return fromBig(whole.Or(whole, new(big.Int).SetUint64(low))).wrap(ty)
}

// wordOperators compute on machine words, and report whether the result is exact.
var wordOperators = map[term.Code]func(a, b int64) (int64, bool){
	term.OpAdd: func(a, b int64) (int64, bool) { return a + b, (a+b > a) == (b > 0) },
	term.OpSub: func(a, b int64) (int64, bool) { return a - b, (a-b < a) == (b > 0) },
	term.OpMul: func(a, b int64) (int64, bool) {
		high, low := bits.Mul64(uint64(max(a, -a)), uint64(max(b, -b)))
		return a * b, high == 0 && low <= math.MaxInt64
	},
	term.OpDiv:       byPositive(func(a, b int64) int64 { return a/b + a%b>>63 }),
	term.OpMod:       byPositive(func(a, b int64) int64 { return a%b + b&(a%b>>63) }),
	term.OpQuot:      byPositive(func(a, b int64) int64 { return a / b }),
	term.OpRem:       byPositive(func(a, b int64) int64 { return a % b }),
	term.OpBitAnd:    func(a, b int64) (int64, bool) { return a & b, true },
	term.OpBitOr:     func(a, b int64) (int64, bool) { return a | b, true },
	term.OpBitXor:    func(a, b int64) (int64, bool) { return a ^ b, true },
	term.OpPow2:      func(a, _ int64) (int64, bool) { return 1 << (a & 63), 0 <= a && a < 63 },
	term.OpCountOnes: func(a, _ int64) (int64, bool) { return int64(bits.OnesCount64(uint64(a))), a >= 0 },
	term.OpBitLength: func(a, _ int64) (int64, bool) { return int64(bits.Len64(uint64(a))), a >= 0 },
}

func byPositive(divide func(a, b int64) int64) func(a, b int64) (int64, bool) {
	return func(a, b int64) (int64, bool) {
		if b <= 0 {
			return 0, false
		}
		return divide(a, b), true
	}
}

func inputsOf(l *kernel.Launch) []number {
	inputs := make([]number, len(l.Inputs)+1)
	for i, value := range l.Inputs {
		inputs[i+1] = fromBig(value)
	}
	return inputs
}

func initial(l *kernel.Launch, allocation int, offset int64, ty term.Type) number {
	var bytes image
	l.Read(allocation, offset, bytes[:ty.Size()])
	return bytes.number(ty)
}
