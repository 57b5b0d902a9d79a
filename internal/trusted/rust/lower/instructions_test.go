package lower_test

import (
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
)

// reference computes bit by bit what the lowering says with arithmetic.
type reference func(a, b, c uint32) uint32

func extract(a uint64, position, length uint32, top uint32, signed bool) (d uint64) {
	position, length = position&0xff, length&0xff
	for i := range top + 1 {
		if i < length && position+i <= top {
			d |= a >> (position + i) & 1 << i
		} else if signed && length > 0 {
			d |= a >> min(position+length-1, top) & 1 << i
		}
	}
	return d
}

func insert(a, b, position, length uint32) uint32 {
	for i := uint32(0); i < length&0xff && position&0xff+i < 32; i++ {
		at := position&0xff + i
		b = b&^(1<<at) | a>>i&1<<at
	}
	return b
}

// gather builds a word from the bytes that pick names, of the eight in a and b.
func gather(a, b uint32, pick func(i uint32) uint32) (d uint32) {
	for i := range uint32(4) {
		chosen := uint8((uint64(b)<<32 | uint64(a)) >> (pick(i) & 7 * 8))
		if pick(i)&8 != 0 {
			chosen = uint8(int8(chosen) >> 7)
		}
		d |= uint32(chosen) << (8 * i)
	}
	return d
}

func field(a, index, width uint32, sign string) uint32 {
	return uint32(extract(uint64(a), index*width, width, 31, sign == "s"))
}

func saturated(n, least, most int64) uint32 { return uint32(min(max(n, least), most)) }

func signed(a uint32) int64 { return int64(int32(a)) }

func choose(condition bool, yes, no uint32) uint32 {
	if condition {
		return yes
	}
	return no
}

// halfValue is the value of a 16-bit float without a sign, where infinity is one more number.
func halfValue(pattern uint32, fraction int) float64 {
	exponent, rest := int(pattern>>fraction), float64(pattern&(1<<fraction-1))
	if exponent > 0 {
		rest += math.Ldexp(1, fraction)
	}
	return math.Ldexp(rest, max(exponent, 1)-(1<<(14-fraction)-1)-fraction)
}

func toHalf(a uint32, fraction int) uint32 {
	size, infinity := math.Abs(float64(math.Float32frombits(a))), uint32(1<<15-1<<fraction)
	if math.IsNaN(size) {
		return 0x7fff
	}
	var below uint32
	for step := uint32(1 << 14); step > 0; step /= 2 {
		if below+step < infinity && halfValue(below+step, fraction) <= size {
			below += step
		}
	}
	middle := (halfValue(below, fraction) + halfValue(below+1, fraction)) / 2
	return a>>31<<15 | choose(size > middle || size == middle && below%2 == 1, below+1, below)
}

func fromHalf(a uint32, fraction int) uint32 {
	size, infinity, sign := a&0x7fff, uint32(1<<15-1<<fraction), a>>15&1<<31
	return choose(size > infinity, 0x7fffffff, sign|choose(size == infinity, 0x7f800000, math.Float32bits(float32(halfValue(size, fraction)))))
}

// references has PTX that computes d from a, b and c. It may use the registers h, p, t and w.
func references() map[string]reference {
	all := map[string]reference{
		"bfi.b32 d, a, b, c, 11":   func(a, b, c uint32) uint32 { return insert(a, b, c, 11) },
		"bfi.b32 d, a, b, 9, c":    func(a, b, c uint32) uint32 { return insert(a, b, 9, c) },
		"prmt.b32 d, a, b, c":      func(a, b, c uint32) uint32 { return gather(a, b, func(i uint32) uint32 { return c >> (4 * i) }) },
		"prmt.b32 d, a, b, 0x0123": func(a, _, _ uint32) uint32 { return bits.ReverseBytes32(a) },
		"bfind.u32 d, a":           func(a, _, _ uint32) uint32 { return uint32(bits.Len32(a) - 1) },
		"bfind.s32 d, a":           func(a, _, _ uint32) uint32 { return uint32(bits.Len32(a^uint32(int32(a)>>31)) - 1) },
		"bfind.shiftamt.u32 d, a":  func(a, _, _ uint32) uint32 { return choose(a == 0, math.MaxUint32, uint32(bits.LeadingZeros32(a))) },
		"cnot.b32 d, a":            func(a, _, _ uint32) uint32 { return choose(a == 0, 1, 0) },
		"sad.s32 d, a, b, c":       func(a, b, c uint32) uint32 { return c + choose(int32(a) < int32(b), b-a, a-b) },
		"slct.u32.s32 d, a, b, c":  func(a, b, c uint32) uint32 { return choose(int32(c) >= 0, a, b) },
		"set.lt.u32.s32 d, a, b":   func(a, b, _ uint32) uint32 { return choose(int32(a) < int32(b), math.MaxUint32, 0) },
		"copysign.f32 d, a, b":     func(a, b, _ uint32) uint32 { return a&(1<<31) | b&^(1<<31) },
		"add.sat.s32 d, a, b":      func(a, b, _ uint32) uint32 { return saturated(signed(a)+signed(b), math.MinInt32, math.MaxInt32) },
		"sub.sat.s32 d, a, b":      func(a, b, _ uint32) uint32 { return saturated(signed(a)-signed(b), math.MinInt32, math.MaxInt32) },
		"mad.hi.sat.s32 d, a, b, c": func(a, b, c uint32) uint32 {
			return saturated(signed(a)*signed(b)>>32+signed(c), math.MinInt32, math.MaxInt32)
		},
		"cvt.sat.u8.s32 d, a":  func(a, _, _ uint32) uint32 { return saturated(signed(a), 0, 255) },
		"cvt.sat.s16.u32 d, a": func(a, _, _ uint32) uint32 { return min(a, math.MaxInt16) },
		"cvt.sat.s8.s32 d, a":  func(a, _, _ uint32) uint32 { return saturated(signed(a), -128, 127) },
		"cvt.pack.sat.u16.s32 d, a, b": func(a, b, _ uint32) uint32 {
			return saturated(signed(a), 0, 0xffff)<<16 | saturated(signed(b), 0, 0xffff)
		},

		"cvt.pack.sat.s8.s32.b32 d, a, b, c": func(a, b, c uint32) uint32 {
			return c<<16 | saturated(signed(a), -128, 127)&0xff<<8 | saturated(signed(b), -128, 127)&0xff
		},
		"add.cc.s32 t, a, b; addc.cc.u32 t, c, b; addc.u32 d, t, 0": func(a, b, c uint32) uint32 {
			_, carry := bits.Add32(a, b, 0)
			sum, carry := bits.Add32(c, b, carry)
			return sum + carry
		},
		"sub.cc.u32 t, a, b; subc.u32 d, c, 1":             func(a, b, c uint32) uint32 { return c - choose(a < b, 2, 1) },
		"mad.lo.cc.u32 t, a, b, c; madc.hi.u32 d, a, b, 0": func(a, b, c uint32) uint32 { return uint32((uint64(a)*uint64(b) + uint64(c)) >> 32) },

		"setp.lt.u32 p, a, b; setp.lt.or.u32 _|p, b, c, !p; selp.u32 d, 1, 0, p": func(a, b, c uint32) uint32 { return choose(b >= c || a >= b, 1, 0) },
		"mov.b64 w, {{a, b}}; and.b32 t, c, 127; bfe.s64 w, w, t, 40; mov.b64 {{_, d}}, w": func(a, b, c uint32) uint32 {
			return uint32(extract(uint64(b)<<32|uint64(a), c&127, 40, 63, true) >> 32)
		},
	}
	for mode, pick := range map[string]func(i, c uint32) uint32{
		"f4e": func(i, c uint32) uint32 { return c + i }, "b4e": func(i, c uint32) uint32 { return (c - i) & 7 },
		"rc8": func(_, c uint32) uint32 { return c }, "rc16": func(i, c uint32) uint32 { return c%2*2 + i%2 },
		"ecl": func(i, c uint32) uint32 { return max(i, c) }, "ecr": func(i, c uint32) uint32 { return min(i, c) },
	} {
		all["prmt.b32."+mode+" d, a, b, c"] = func(a, b, c uint32) uint32 { return gather(a, b, func(i uint32) uint32 { return pick(i, c&3) }) }
	}
	for mode, limit := range map[string]func(uint32) uint32{"clamp": func(n uint32) uint32 { return min(n, 32) }, "wrap": func(n uint32) uint32 { return n & 31 }} {
		all["shf.l."+mode+".b32 d, a, b, c"] = func(a, b, c uint32) uint32 { return b<<limit(c) | a>>(32-limit(c)) }
		all["shf.r."+mode+".b32 d, a, b, c"] = func(a, b, c uint32) uint32 { return b<<(32-limit(c)) | a>>limit(c) }
		all["bmsk."+mode+".b32 d, a, b"] = func(a, b, _ uint32) uint32 { return insert(math.MaxUint32, 0, limit(a), limit(b)) }
		all["szext."+mode+".s32 d, a, b"] = func(a, b, _ uint32) uint32 { return field(a, 0, limit(b), "s") }
	}
	for sign, other := range map[string]string{"s": "u", "u": "s"} {
		product := func(a, b uint32) int64 { return signed(field(a, 0, 24, sign)) * signed(field(b, 0, 24, sign)) }
		all["bfe."+sign+"32 d, a, b, c"] = func(a, b, c uint32) uint32 { return uint32(extract(uint64(a), b, c, 31, sign == "s")) }
		all["mul24.hi."+sign+"32 d, a, b"] = func(a, b, _ uint32) uint32 { return uint32(product(a, b) >> 16) }
		all["mad24.lo."+sign+"32 d, a, b, c"] = func(a, b, c uint32) uint32 { return uint32(product(a, b)) + c }
		for opcode, shape := range map[string][2]uint32{"dp4a": {4, 0}, "dp2a.lo": {2, 0}, "dp2a.hi": {2, 2}} {
			all[opcode+"."+sign+"32."+other+"32 d, a, b, c"] = func(a, b, c uint32) uint32 {
				for i := range shape[0] {
					c += field(a, i, 32/shape[0], sign) * field(b, shape[1]+i, 8, other)
				}
				return c
			}
		}
	}
	for _, table := range []uint32{0, 0x01, 0x1a, 0x40, 0x6a, 0x96, 0xca, 0xe8, 0xea, 0xf0, 0xfe, 0xff} {
		all[fmt.Sprint("lop3.b32 d, a, b, c, ", table)] = func(a, b, c uint32) (d uint32) {
			for i := range 32 {
				d |= table >> (a>>i&1*4 + b>>i&1*2 + c>>i&1) & 1 << i
			}
			return d
		}
	}
	for format, fraction := range map[string]int{"f16": 10, "bf16": 7} {
		all["cvt.u16.u32 h, a; cvt.f32."+format+" d, h"] = func(a, _, _ uint32) uint32 { return fromHalf(a, fraction) }
		all["cvt.rn."+format+"x2.f32 d, a, b"] = func(a, b, _ uint32) uint32 { return toHalf(a, fraction)<<16 | toHalf(b, fraction) }
	}
	return all
}

// halfEdges are ties, limits and subnormal numbers of the 16-bit formats, as f32 and as themselves.
var halfEdges = []uint64{
	0x3300_0000, 0x3300_0001, 0x33c0_0000, 0x387f_e000, 0x387f_dfff, 0x3880_0000, 0x3f80_1000, 0x3f80_3000, 0x477f_efff, 0x477f_f000,
	0x3f80_8000, 0x3f81_8000, 0x7f7f_8000, 0x0001_8000, 0x007f_ffff, 0x03ff, 0x7bff, 0x7c00, 0xfc00, 0x7c01, 0x7f80, 0x7f81,
}

func TestInstructionsAgreeWithReferences(t *testing.T) {
	all, source := references(), header
	var codes []string
	for code := range all {
		source += fmt.Sprintf(`pub unsafe fn k%d(out: *mut u64, a: u64, b: u64, c: u64) {
    let d: u32;
    core::arch::asm!("{{ .reg .b16 h; .reg .pred p; .reg .b32 t; .reg .b64 w; %s; }} // {a} {b} {c}",
        d = out(reg32) d, a = in(reg32) a as u32, b = in(reg32) b as u32, c = in(reg32) c as u32);
    *out = d as u64;
}
`, len(codes), regexp.MustCompile(`\b[a-d]\b`).ReplaceAllString(code, "{$0}"))
		codes = append(codes, code)
	}
	inputs := testInputs()
	for _, edge := range halfEdges {
		inputs = append(inputs, [3]uint64{edge, edge | 1<<31, 0})
	}
	entries := lowertest.Entries(t, lowertest.Write(t, source))
	require.Len(t, entries, len(codes))
	for _, entry := range entries {
		index, err := strconv.Atoi(entry.Name[1:])
		require.NoError(t, err)
		t.Run(codes[index], func(t *testing.T) {
			result, err := lower.Lower(t.Context(), entry, lower.Options{})
			require.NoError(t, err)
			for _, in := range inputs {
				expected := all[codes[index]](uint32(in[0]), uint32(in[1]), uint32(in[2]))
				require.Equal(t, fmt.Sprint(expected), runLowered(result.Kernel, in), "on %#x", in)
			}
		})
	}
}

func TestOpenResultsDecideNothing(t *testing.T) { haveTheirVerdicts(t, "testdata/instructions.rs") }

func TestCopiesMatricesAndStoredPointers(t *testing.T) { haveTheirVerdicts(t, "testdata/modern.rs") }

// haveTheirVerdicts holds each kernel of a file to the verdict that its name ends in.
func haveTheirVerdicts(t *testing.T, file string) {
	for _, entry := range lowertest.Entries(t, file) {
		t.Run(entry.Name, func(t *testing.T) {
			result, err := lower.Lower(t.Context(), entry, lower.Options{})
			require.NoError(t, err)
			assert.Equal(t, entry.Name[strings.LastIndex(entry.Name, "_")+1:], searchedVerdict(t.Context(), result.Kernel))
		})
	}
}
