package term

import (
	"math"
	"math/big"
)

// Format is an IEEE-754 binary format.
type Format uint8

// The formats.
const (
	F32 Format = iota
	F64
)

// String is the format's name in Coq.
func (f Format) String() string { return [...]string{"F32", "F64"}[f] }

// Type is the type of the format's bit patterns.
func (f Format) Type() Type { return [...]Type{U32, U64}[f] }

// FloatOp is an operation on bit patterns. It rounds to nearest, ties to even, and its NaN has
// every bit but the sign set. Negation, abs and copysign are bit operations, so they are not here.
type FloatOp uint8

// The floating-point operations.
const (
	FAdd FloatOp = iota
	FSub
	FMul
	FDiv
	FRem // Rust's `%`
	FSqrt
	FFma
	FLess
	FAtMost
	FEqual
	FFloor
	FCeil
	FTrunc
	FNearest     // to an integral value, ties to even
	FFromInteger // the operand is a number, not a bit pattern
	FToInteger   // truncates; zero for a NaN, and ±2^128 for an infinity, so that callers can saturate
	FConvert     // from the other format to this one
)

var floatOpNames = [...]string{
	"FAdd", "FSub", "FMul", "FDiv", "FRem", "FSqrt", "FFma", "FLess", "FAtMost", "FEqual",
	"FFloor", "FCeil", "FTrunc", "FNearest", "FFromInteger", "FToInteger", "FConvert",
}

// String is the operation's name in Coq.
func (op FloatOp) String() string { return floatOpNames[op] }

// Arity is the number of operands that op uses.
func (op FloatOp) Arity() int {
	switch {
	case op == FFma:
		return 3
	case op == FSqrt || op >= FFloor:
		return 1
	default:
		return 2
	}
}

// YieldsNaN reports whether op's result is a float that can be a NaN.
func (op FloatOp) YieldsNaN() bool {
	return op != FLess && op != FAtMost && op != FEqual && op != FFromInteger && op != FToInteger
}

// Decode is the value of a bit pattern.
func (f Format) Decode(pattern *big.Int) float64 {
	bits := f.Type().Wrap(pattern).Uint64()
	if f == F32 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// Encode is the bit pattern nearest to value.
func (f Format) Encode(value float64) *big.Int {
	switch {
	case math.IsNaN(value):
		return new(big.Int).SetUint64(1<<(f.Type().Bits()-1) - 1)
	case f == F32:
		return big.NewInt(int64(math.Float32bits(float32(value))))
	default:
		return new(big.Int).SetUint64(math.Float64bits(value))
	}
}

func (f Format) round(exact *big.Float) *big.Int {
	if f == F32 {
		single, _ := exact.Float32()
		return f.Encode(float64(single))
	}
	double, _ := exact.Float64()
	return f.Encode(double)
}

// Compute applies op. Rounding an f32 operation through float64 is exact for all but FFma.
func (op FloatOp) Compute(f Format, a, b, c *big.Int) *big.Int {
	x, y := f.Decode(a), f.Decode(b)
	switch op {
	case FLess:
		return Truth(x < y).Value
	case FAtMost:
		return Truth(x <= y).Value
	case FEqual:
		return Truth(x == y).Value
	case FFma:
		return f.fusedMultiplyAdd(x, y, f.Decode(c))
	case FFromInteger:
		return f.round(new(big.Float).SetInt(a))
	case FToInteger:
		return truncate(x)
	case FConvert:
		return f.Encode((F64 - f).Decode(a))
	default:
		return f.Encode(arithmetic[op](x, y))
	}
}

var arithmetic = map[FloatOp]func(x, y float64) float64{
	FAdd:     func(x, y float64) float64 { return x + y },
	FSub:     func(x, y float64) float64 { return x - y },
	FMul:     func(x, y float64) float64 { return x * y },
	FDiv:     func(x, y float64) float64 { return x / y },
	FRem:     math.Mod,
	FSqrt:    func(x, _ float64) float64 { return math.Sqrt(x) },
	FFloor:   func(x, _ float64) float64 { return math.Floor(x) },
	FCeil:    func(x, _ float64) float64 { return math.Ceil(x) },
	FTrunc:   func(x, _ float64) float64 { return math.Trunc(x) },
	FNearest: func(x, _ float64) float64 { return math.RoundToEven(x) },
}

func (f Format) fusedMultiplyAdd(x, y, z float64) *big.Int {
	fused := math.FMA(x, y, z)
	if f == F64 || fused == 0 || math.IsNaN(fused) || math.IsInf(fused, 0) {
		return f.Encode(fused)
	}
	// Wide enough for the exact sum of any f32 and any product of two.
	const precision = 1024
	return f.round(new(big.Float).SetPrec(precision).Add(big.NewFloat(x*y), big.NewFloat(z)))
}

func truncate(x float64) *big.Int {
	if math.IsNaN(x) {
		return new(big.Int)
	}
	if math.IsInf(x, 0) {
		x = math.Copysign(0x1p128, x)
	}
	whole, _ := big.NewFloat(x).Int(nil)
	return whole
}
