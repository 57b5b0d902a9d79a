package lower

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/mir"
)

const libdevicePrefix = "__nv_"

// cLibraryCall matches the functions of the C library that std and core declare.
var cLibraryCall = regexp.MustCompile(`^(?:sys::cmath|num::(?:imp::)?libm)::(\w+)$`)

// libdeviceNames gives core's names for the functions that libdevice calls otherwise.
var libdeviceNames = map[string]string{"fmin": "minnum", "fmax": "maxnum", "rint": "round_ties_even", "nearbyint": "round_ties_even"}

// libdeviceInstructions gives the PTX of the functions that are no more than that.
var libdeviceInstructions = func() map[string]string {
	const findFirst = "{{ .reg .b# r; .reg .b32 n; brev.b# r, {1}; bfind.shiftamt.u# n, r; add.u32 {0}, n, 1; }}"
	all := map[string]string{
		"abs": "abs.s32", "llabs": "abs.s64", "brev": "brev.b32", "brevll": "brev.b64",
		"clz": "clz.b32", "clzll": "clz.b64", "popc": "popc.b32", "popcll": "popc.b64",
		"ffs": strings.ReplaceAll(findFirst, "#", "32"), "ffsll": strings.ReplaceAll(findFirst, "#", "64"),
		"float_as_int": "mov.b32", "int_as_float": "mov.b32", "float_as_uint": "mov.b32", "uint_as_float": "mov.b32",
		"double_as_longlong": "mov.b64", "longlong_as_double": "mov.b64",
		"half2float": "cvt.f32.f16", "float2half_rn": "cvt.rn.f16.f32",
	}
	for prefix, sign := range map[string]string{"": "s", "u": "u"} {
		for name, code := range map[string]string{
			"min": "min.#32", "max": "max.#32", "llmin": "min.#64", "llmax": "max.#64",
			"mulhi": "mul.hi.#32", "mul64hi": "mul.hi.#64", "mul24": "mul24.lo.#32", "sad": "sad.#32",
		} {
			all[prefix+name] = strings.Replace(code, "#", sign, 1)
		}
	}
	for float, from := range map[string]string{"float": "f32", "double": "f64"} {
		for integer, to := range map[string]string{"int": "s32", "uint": "u32", "ll": "s64", "ull": "u64"} {
			all[integer+"2"+float+"_rn"] = "cvt.rn." + from + "." + to
			for suffix, rounding := range map[string]string{"_rn": "rni", "_rz": "rzi", "_rd": "rmi", "_ru": "rpi"} {
				all[float+"2"+integer+suffix] = "cvt." + rounding + "." + to + "." + from
			}
		}
	}
	return all
}()

// libdevice applies a function of that library which takes numbers and returns one. None has an effect.
func (l *lowering) libdevice(name string, c invocation) value {
	switch {
	case libdeviceInstructions[name] != "":
		return l.asPTX(libdeviceInstructions[name], c)
	case name == "byte_perm" && len(c.args) == 3:
		// It is documented to ignore the selector's bits that make prmt copy a sign.
		signs := term.BitAnd(l.Wrap(term.U32, l.bits(c.args[2])), term.Int(0x8888))
		return l.either(term.NotEqual(signs, term.Zero), func() value { return l.unmodelled(c) }, func() value { return l.asPTX("prmt.b32", c) })
	case c.result.Kind != mir.TypeFloat:
		return l.unmodelled(c)
	}
	if name = strings.TrimPrefix(name, "fast_"); c.result.Bits == 32 {
		name = strings.TrimSuffix(name, "f")
	}
	f, args := l.format(c.result), l.allBits(c.args)
	if name == "fmod" && len(args) == 2 {
		return l.scalar(c.result, term.Float(term.FRem, f, args...))
	}
	if result := l.floatFunction(cmp.Or(libdeviceNames[name], name), f, args); result != nil {
		return l.scalar(c.result, result)
	}
	return l.unmodelled(c)
}

// libmCall lowers a function of the crate libm, which both dialects' backends replace by libdevice's.
// It reports whether the call is of one.
func (l *lowering) libmCall(c invocation) (value, bool) {
	if l.crate.Dialect == rustc.Stock || c.path.Self != nil || len(c.path.Segments) != 2 || c.path.Segments[0].Name != rustc.MathLibrary ||
		!allScalar(c.args) {
		return unit, false
	}
	if shadowed, err := l.crate.Declares(l.ctx, rustc.MathLibrary); err != nil || shadowed {
		l.check(err)
		return unit, false
	}
	switch name := c.path.Last().Name; {
	case c.result.Kind == mir.TypeFloat:
		return l.libdevice(name, c), true
	case name == "sincos", name == "sincosf":
		c.result = c.args[0].typ
		return tuple(l.libdevice("sin", c), l.libdevice("cos", c)), true
	}
	return unit, false
}

func allScalar(values []value) bool {
	return !slices.ContainsFunc(values, func(v value) bool { return !isScalar(v.typ) })
}
