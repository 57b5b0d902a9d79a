package contract

import (
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// function is a built-in function or method. Its apply is nil for arguments that do not fit its usage.
type function struct {
	usage string
	arity int
	apply func(t *translator, args []Value) Value
}

var (
	minimum = &function{"two integers or two floats", 2, extreme(false)}
	maximum = &function{"two integers or two floats", 2, extreme(true)}

	functions = map[string]*function{
		"min": minimum, "max": maximum,
		"old": {"one value", 1, func(*translator, []Value) Value { return nil }}, // [translator.old] reads every proper call
		"disjoint": {"two pointers", 2, func(t *translator, args []Value) Value {
			if p, q, ok := both[Pointer](args[0], args[1]); ok {
				t.noteOverlap(p, q, false)
				return Bool{disjoint(p, q)}
			}
			return nil
		}},
	}

	methods = map[string]*function{
		"min": minimum, "max": maximum,
		"len":             {"a pointer, a slice or an array", 1, length},
		"is_empty":        {"a pointer, a slice or an array", 1, isEmpty},
		"is_null":         {"a pointer", 1, isNull},
		"is_aligned_to":   {"a pointer and a constant power of two", 2, isAlignedTo},
		"is_power_of_two": {"one integer", 1, isPowerOfTwo},
		"abs":             {"one number", 1, absolute},
		"pow":             {"an integer and a constant from 0 to 128, or the number 2 and an integer", 2, power},
		"is_nan":          {"one float", 1, floatTest(Float.isNaN)},
		"is_finite":       {"one float", 1, floatTest(Float.isFinite)},
		"is_multiple_of": onIntegers(func(_ *translator, a, b *term.Term) Value {
			return Bool{term.Equal(term.Mod(a, b), term.Zero)}
		}),
		"div_ceil": onIntegers(func(t *translator, a, b *term.Term) Value { return Int{Term: t.roundedUp(a, b)} }),
		"next_multiple_of": onIntegers(func(t *translator, a, b *term.Term) Value {
			return Int{Term: term.Mul(t.roundedUp(a, b), b)}
		}),
	}
)

func (t *translator) call(n *node, args []Value) (Value, error) {
	name := strings.TrimPrefix(withoutLibrary(n.word), "cmp::")
	switch {
	case n.form == genericForm:
		return t.sizeOf(n)
	case name == "old" && t.keyword != ensuresWord:
		return nil, t.fail("`old` belongs in an `ensures`; write `%s` without it", n.text)
	case functions[name] == nil:
		return nil, t.fail("a contract cannot call `%s`; it knows sum, size_of, %s", n.word, names(functions))
	default:
		return t.apply(n, functions[name], args)
	}
}

func (t *translator) method(n *node, args []Value) (Value, error) {
	if methods[n.word] == nil {
		return nil, t.fail("a contract cannot call the method `%s`; it knows %s", n.word, names(methods))
	}
	return t.apply(n, methods[n.word], args)
}

func names(table map[string]*function) string {
	return strings.Join(slices.Sorted(maps.Keys(table)), ", ")
}

func (t *translator) apply(n *node, f *function, args []Value) (Value, error) {
	if len(args) == f.arity {
		if result := f.apply(t, args); result != nil {
			return result, nil
		}
	}
	return nil, t.fail("`%s` in `%s` works on %s", n.word, n.text, f.usage)
}

func (t *translator) sizeOf(n *node) (Value, error) {
	ty, known := intTypes[n.variable]
	if format, isFloat := floatTypes[n.variable]; isFloat {
		ty, known = format.Type(), true
	}
	if strings.TrimPrefix(withoutLibrary(n.word), "mem::") != "size_of" || !known || len(n.args) > 0 {
		return nil, t.fail("a contract cannot call `%s`; the only generic function is `size_of` of a number type", n.text)
	}
	return Int{term.Int(ty.Size()), term.U64}, nil
}

func onIntegers(apply func(t *translator, a, b *term.Term) Value) *function {
	return &function{"two integers", 2, func(t *translator, args []Value) Value {
		if a, b, ok := both[Int](args[0], args[1]); ok {
			return apply(t, a.Term, b.Term)
		}
		return nil
	}}
}

func floatTest(test func(Float) *term.Term) func(*translator, []Value) Value {
	return func(_ *translator, args []Value) Value {
		if f, ok := asFloat(args[0], nil); ok {
			return Bool{test(f)}
		}
		return nil
	}
}

func extreme(isMaximum bool) func(*translator, []Value) Value {
	return func(_ *translator, args []Value) Value {
		switch a, b, ok := both[Int](args[0], args[1]); {
		case ok && isMaximum:
			return Int{Term: greatest(a.Term, b.Term)}
		case ok:
			return Int{Term: least(a.Term, b.Term)}
		default:
			return floatExtreme(isMaximum, args[0], args[1])
		}
	}
}

func length(t *translator, args []Value) Value {
	switch v := args[0].(type) {
	case Pointer:
		t.floors[v.Length], t.widths[v.Length] = new(big.Int), term.U64.Bits()
		return Int{Term: v.Length}
	case storedArray:
		return Int{Term: v.elements.Length}
	case Array:
		return Int{Term: term.Int(len(v.Elements))}
	default:
		return nil
	}
}

func isEmpty(t *translator, args []Value) Value {
	if count, ok := length(t, args).(Int); ok {
		return Bool{term.Equal(count.Term, term.Zero)}
	}
	return nil
}

func isNull(_ *translator, args []Value) Value {
	if p, ok := args[0].(Pointer); ok {
		return Bool{p.Null}
	}
	return nil
}

func isAlignedTo(_ *translator, args []Value) Value {
	p, isPointer := args[0].(Pointer)
	align, isInt := args[1].(Int)
	if !isPointer || !isInt || !align.Term.IsConst() || !powerOfTwo(align.Term).IsTrue() {
		return nil
	}
	return Bool{term.Equal(term.Mod(plus(p.Base, p.Offset), align.Term), term.Zero)}
}

func isPowerOfTwo(_ *translator, args []Value) Value {
	if x, ok := args[0].(Int); ok {
		return Bool{powerOfTwo(x.Term)}
	}
	return nil
}

// maxBlockSize is the bound that [kernel.Limits] puts on every size of a block.
const maxBlockSize = 1024

func powerOfTwo(x *term.Term) *term.Term {
	if x.Kind != term.KindInput || x.Index < kernel.BlockDimX || x.Index > kernel.BlockDimZ {
		return term.And(term.Less(term.Zero, x), term.Equal(x, term.Pow2(term.Sub(term.BitLength(x), term.One))))
	}
	var cases []*term.Term
	for size := 1; size <= maxBlockSize; size *= 2 {
		cases = append(cases, term.Equal(x, term.Int(size)))
	}
	return term.Any(cases...)
}

func absolute(_ *translator, args []Value) Value {
	if x, ok := args[0].(Int); ok {
		return Int{Term: greatest(x.Term, term.Sub(term.Zero, x.Term))}
	}
	return onFloats(args[0], args[0], floatMagnitude)
}

func power(_ *translator, args []Value) Value {
	const maxExponent = 128
	base, exponent, ok := both[Int](args[0], args[1])
	if !ok {
		return nil
	}
	if base.Term == term.Int(2) && !exponent.Term.IsConst() {
		return Int{Term: term.Pow2(exponent.Term)}
	}
	count, small := exponent.Term.Small()
	switch {
	case !small || count < 0 || count > maxExponent:
		return nil
	case count == 0:
		return Int{Term: term.One}
	}
	product := base.Term
	for range count - 1 {
		product = term.Mul(product, base.Term)
	}
	return Int{Term: product}
}

// roundedUp is a / b, rounded up. The first form is the one that kernels compute.
func (t *translator) roundedUp(a, b *term.Term) *term.Term {
	if t.natural(b) {
		return term.Div(term.Sub(term.Add(a, b), term.One), b)
	}
	return term.Sub(term.Zero, term.Div(term.Sub(term.Zero, a), b))
}
