package contract

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

var (
	intTypes = map[string]term.Type{
		"u8": term.U8, "u16": term.U16, "u32": term.U32, "u64": term.U64, "u128": term.U128, "usize": term.U64,
		"i8": term.I8, "i16": term.I16, "i32": term.I32, "i64": term.I64, "i128": term.I128, "isize": term.I64,
	}
	floatTypes = map[string]term.Format{"f32": term.F32, "f64": term.F64}

	// floatConstants are indexed by format.
	floatConstants = map[string][2]float64{
		"MAX": {math.MaxFloat32, math.MaxFloat64}, "MIN": {-math.MaxFloat32, -math.MaxFloat64},
		"MIN_POSITIVE": {0x1p-126, 0x1p-1022}, "EPSILON": {0x1p-23, 0x1p-52}, "NAN": {math.NaN(), math.NaN()},
		"INFINITY": {math.Inf(1), math.Inf(1)}, "NEG_INFINITY": {math.Inf(-1), math.Inf(-1)},
	}

	intParts = regexp.MustCompile(`^(0[xob])?([0-9a-fA-F_]+)([ui]\w+)?$`)
	bases    = map[string]int{"": 10, "0x": 16, "0o": 8, "0b": 2}
)

func (t *translator) intLiteral(text string) (Value, error) {
	if quoted, isByte := strings.CutPrefix(text, "b'"); isByte {
		b, _, _, err := strconv.UnquoteChar(strings.Replace(quoted, `\0`, `\x00`, 1), '\'')
		if err != nil {
			return nil, t.fail("`%s` is no byte", text)
		}
		return Int{term.Int(int(b)), term.U8}, nil
	}
	parts := intParts.FindStringSubmatch(text)
	if parts == nil {
		return nil, t.fail("`%s` is no number", text)
	}
	value, valid := new(big.Int).SetString(strings.ReplaceAll(parts[2], "_", ""), bases[parts[1]])
	ty, typed := intTypes[parts[3]]
	if !valid || parts[3] != "" && !typed {
		return nil, t.fail("`%s` is no number", text)
	}
	// The magnitude of a signed type's least value is a literal, as in `-128i8`.
	if typed && value.Cmp(ty.Limit()) >= 0 && value.CmpAbs(ty.Min()) != 0 {
		return nil, t.fail("`%s` does not fit its type; drop the suffix", text)
	}
	return Int{Term: term.Const(value)}, nil
}

func (t *translator) floatLiteral(text string) (Value, error) {
	digits, width, typed := strings.Cut(strings.ReplaceAll(text, "_", ""), "f")
	var literal untypedFloat
	for _, format := range formats {
		// The only failure is a number out of range, which rounds to infinity.
		value, _ := strconv.ParseFloat(digits, format.Type().Bits())
		literal[format] = term.Const(format.Encode(value))
	}
	format := term.F64
	if typed {
		format = floatTypes["f"+width]
	}
	switch {
	case math.IsInf(format.Decode(literal[format].Value), 0):
		return nil, t.fail("`%s` does not fit its type; write `f32::INFINITY` or `f64::INFINITY`", text)
	case typed:
		return Float{literal[format], format}, nil
	default:
		return literal, nil
	}
}

// withoutLibrary drops the name of the standard library from a path.
func withoutLibrary(path string) string {
	return strings.TrimPrefix(strings.TrimPrefix(path, "core::"), "std::")
}

func builtinConstant(path string) (Value, bool) {
	if path == "true" || path == "false" {
		return Bool{term.Truth(path == "true")}, true
	}
	owner, name, _ := strings.Cut(withoutLibrary(path), "::")
	if format, isFloat := floatTypes[owner]; isFloat {
		values, known := floatConstants[name]
		return Float{term.Const(format.Encode(values[format])), format}, known
	}
	switch ty, isInt := intTypes[owner]; {
	case isInt && name == "MIN":
		return Int{term.Const(ty.Min()), ty}, true
	case isInt && name == "MAX":
		return Int{term.Sub(term.Const(ty.Limit()), term.One), ty}, true
	case isInt && name == "BITS":
		return Int{term.Int(ty.Bits()), term.U32}, true
	default:
		return nil, false
	}
}
