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

// libdevice applies a function of that library which takes numbers and returns a float. None has an effect.
func (l *lowering) libdevice(name string, c invocation) value {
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
