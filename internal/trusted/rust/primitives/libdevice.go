package primitives

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/values"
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
func (lib *Library) libdevice(name string, c Invocation) values.Value {
	switch {
	case libdeviceInstructions[name] != "":
		return lib.assembler.AsPTX(libdeviceInstructions[name], c.Args, c.Result)
	case name == "byte_perm" && len(c.Args) == 3:
		// It is documented to ignore the selector's bits that make prmt copy a sign.
		signs := term.BitAnd(lib.Wrap(term.U32, lib.Bits(c.Args[2])), term.Int(0x8888))
		return lib.Either(term.NotEqual(signs, term.Zero), func() values.Value { return lib.unmodelled(c.Path.Last().Name, c) }, func() values.Value { return lib.assembler.AsPTX("prmt.b32", c.Args, c.Result) })
	case c.Result.Kind != mir.TypeFloat:
		return lib.unmodelled(c.Path.Last().Name, c)
	}
	if name = strings.TrimPrefix(name, "fast_"); c.Result.Bits == 32 {
		name = strings.TrimSuffix(name, "f")
	}
	f, args := lib.Format(c.Result), lib.AllBits(c.Args)
	if name == "fmod" && len(args) == 2 {
		return lib.Scalar(c.Result, term.Float(term.FRem, f, args...))
	}
	if result := lib.operators.FloatFunction(cmp.Or(libdeviceNames[name], name), f, args); result != nil {
		return lib.Scalar(c.Result, result)
	}
	return lib.unmodelled(c.Path.Last().Name, c)
}

// libmCall lowers a function of the crate libm, which both dialects' backends replace by libdevice's.
// It reports whether the call is of one.
func (lib *Library) libmCall(c Invocation) (values.Value, bool) {
	if lib.Crate.Dialect == rustc.Stock || c.Path.Self != nil || len(c.Path.Segments) != 2 || c.Path.Segments[0].Name != rustc.MathLibrary ||
		!values.AllScalar(c.Args) {
		return values.Unit, false
	}
	if shadowed, err := lib.Crate.Declares(lib.Ctx, rustc.MathLibrary); err != nil || shadowed {
		lib.CheckFact(err)
		return values.Unit, false
	}
	switch name := c.Path.Last().Name; {
	case c.Result.Kind == mir.TypeFloat:
		return lib.libdevice(name, c), true
	case name == "sincos", name == "sincosf":
		c.Result = c.Args[0].Type
		return values.Tuple(lib.libdevice("sin", c), lib.libdevice("cos", c)), true
	}
	return values.Unit, false
}
