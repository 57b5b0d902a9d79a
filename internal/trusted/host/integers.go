package host

import (
	"strings"

	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// wrapped is t as a number of the type of like.
func (w *walker) wrapped(like store.Number, t *term.Term) store.Number {
	like.Term = w.world.Wrap(like.Type, t)
	return like
}

func (w *walker) binary(op string, x, y store.Number) store.Value {
	if holds := w.compare(op, x, y); holds != nil {
		return store.Bool(holds)
	}
	op, flagsOverflow := strings.CutSuffix(strings.TrimSuffix(op, "Unchecked"), "WithOverflow")
	switch exact := w.arithmetic(op, x, y); {
	case exact == nil:
		return w.world.Opaque("the result of `" + op + "`")
	case flagsOverflow:
		return store.Tuple("", w.wrapped(x, exact), store.Bool(store.Not(w.world.Fits(x.Type, exact))))
	case strings.HasPrefix(op, "Bit") || op == "Shr" || op == "Rem" || op == "Div" && !x.Type.Signed():
		x.Term = exact
		return x
	default:
		return w.wrapped(x, exact)
	}
}

// compare is nil for any other operation.
func (w *walker) compare(op string, x, y store.Number) *term.Term {
	equal, less, atMost := store.Equal, w.world.Less, w.world.AtMost
	if x.IsFloat {
		format, isKnown := map[term.Type]term.Format{term.U32: term.F32, term.U64: term.F64}[x.Type]
		if !isKnown {
			return nil
		}
		test := func(op term.FloatOp) func(a, b *term.Term) *term.Term {
			return func(a, b *term.Term) *term.Term { return term.Less(term.Zero, term.Float(op, format, a, b)) }
		}
		equal, less, atMost = test(term.FEqual), test(term.FLess), test(term.FAtMost)
	}
	switch a, b := x.Term, y.Term; strings.ToLower(op) {
	case "eq":
		return equal(a, b)
	case "ne":
		return store.Not(equal(a, b))
	case "lt":
		return less(a, b)
	case "le":
		return atMost(a, b)
	case "gt":
		return less(b, a)
	case "ge":
		return atMost(b, a)
	}
	return nil
}

// arithmetic is the result before it wraps, or nil.
func (w *walker) arithmetic(op string, x, y store.Number) *term.Term {
	a, b := x.Term, y.Term
	power := func() *term.Term { return term.Pow2(term.Mod(b, term.Int(x.Type.Bits()))) }
	switch isBool := x.Type == term.Bool; {
	case x.IsFloat:
	case op == "Add":
		return term.Add(a, b)
	case op == "Sub":
		return term.Sub(a, b)
	case op == "Mul":
		return term.Mul(a, b)
	case op == "Div" && x.Type.Signed():
		return term.Quot(a, b)
	case op == "Div":
		return term.Div(a, b)
	case op == "Rem" && x.Type.Signed():
		return term.Rem(a, b)
	case op == "Rem":
		return term.Mod(a, b)
	case op == "Shl":
		return term.Mul(a, power())
	case op == "Shr":
		return term.Div(a, power())
	case op == "BitAnd" && isBool:
		return store.And(a, b)
	case op == "BitOr" && isBool:
		return store.Or(a, b)
	case op == "BitAnd" && isPowerOfTwo(term.Add(b, term.One), x.Type).IsTrue():
		return term.Mod(a, term.Add(b, term.One))
	case op == "BitAnd" && !x.Type.Signed() && isPowerOfTwo(term.Sub(term.Const(x.Type.Count()), b), x.Type).IsTrue():
		unit := term.Sub(term.Const(x.Type.Count()), b)
		return term.Mul(term.Div(a, unit), unit)
	case op == "BitAnd":
		return term.BitAnd(a, b)
	case op == "BitOr":
		return term.BitOr(a, b)
	case op == "BitXor":
		return term.BitXor(a, b)
	}
	return nil
}

// isPowerOfTwo says it in both the ways in which a contract does.
func isPowerOfTwo(x *term.Term, ty term.Type) *term.Term {
	var cases []*term.Term
	for i := range ty.Bits() {
		cases = append(cases, term.Equal(x, term.Pow2(term.Int(i))))
	}
	return store.And(term.Any(cases...), term.Less(term.Zero, x), term.Equal(x, term.Pow2(term.Sub(term.BitLength(x), term.One))))
}

func divCeil(a, b *term.Term) *term.Term { return term.Div(term.Add(a, term.Sub(b, term.One)), b) }

func (w *walker) least(a, b *term.Term) *term.Term { return store.If(w.world.AtMost(a, b), a, b) }

func (w *walker) most(a, b *term.Term) *term.Term { return store.If(w.world.AtMost(a, b), b, a) }

// onIntegers applies where every argument is an integer. Three numbers are passed, of which any that are missing are zero.
func onIntegers(summarise func(c *call, x store.Number, b, d *term.Term) store.Value) summary {
	return func(c *call) store.Value {
		all := []store.Number{{}, {Term: term.Zero}, {Term: term.Zero}}
		for i := range c.args {
			v, _ := c.target(i)
			n, ok := v.(store.Number)
			if !ok || n.IsFloat || i >= len(all) {
				return nil
			}
			all[i] = n
		}
		return summarise(c, all[0], all[1].Term, all[2].Term)
	}
}

// exactly gives the result of a method of integers before it wraps, and when it has one.
func (c *call) exactly(method string, x store.Number, b *term.Term) (result, isDefined *term.Term) {
	a, divides := x.Term, store.Not(store.Equal(b, term.Zero))
	switch count, isSmall := b.Small(); {
	case method == "add" || method == "sub" || method == "mul":
		return c.arithmetic(strings.ToUpper(method[:1])+method[1:], x, store.Number{Term: b}), term.One
	case method == "pow" && isSmall && count <= 8:
		for result = term.One; count > 0; count-- {
			result = term.Mul(a, result)
		}
		return result, term.One
	case x.Type.Signed():
	case method == "div":
		return term.Div(a, b), divides
	case method == "rem":
		return term.Mod(a, b), divides
	case method == "div_ceil":
		return divCeil(a, b), divides
	case method == "next_multiple_of":
		return term.Mul(divCeil(a, b), b), divides
	case method == "next_power_of_two":
		return term.Pow2(term.BitLength(term.Sub(a, term.One))), term.One
	}
	return nil, nil
}

// overflowing is for the methods that differ only in what they do with a result that does not fit.
func overflowing(c *call, x store.Number, b, _ *term.Term) store.Value {
	mode, method, _ := strings.Cut(c.name, "_")
	if mode != "checked" && mode != "saturating" && mode != "wrapping" {
		mode, method = "", c.name
	}
	exact, isDefined := c.exactly(method, x, b)
	if exact == nil {
		return nil
	}
	fits := c.world.Fits(x.Type, exact)
	if method == "div" || method == "rem" || method == "div_ceil" {
		fits = term.One
	}
	switch x.Term = exact; {
	case mode == "checked":
		return optional(x, store.And(isDefined, fits))
	case mode == "saturating":
		x.Term = c.most(term.Const(x.Type.Min()), c.least(exact, greatest(x.Type)))
	case mode == "" && c.Crate.OverflowChecks:
		c.state.Assume(fits)
	case !fits.IsTrue():
		x = c.wrapped(x, exact)
	}
	c.state.Assume(isDefined)
	return x
}

// convert is From, Into, TryFrom and TryInto.
func convert(c *call, x store.Number, _, _ *term.Term) store.Value {
	if classOf(c.result) == "size" {
		return c.size(0)
	}
	to := c.result
	if classOf(to) == "Result" {
		to = to.Args()[0]
	}
	n, _ := numberOf(to)
	switch n.Term = x.Term; {
	case classOf(to) != "int":
		return nil
	case to == c.result:
		return n
	}
	return c.fallible(n, store.Not(c.world.Fits(n.Type, n.Term)))
}

func integerSummaries() map[string]summary {
	number := func(compute func(c *call, a, b, d *term.Term) *term.Term) summary {
		return onIntegers(func(c *call, x store.Number, b, d *term.Term) store.Value {
			x.Term = compute(c, x.Term, b, d)
			return x
		})
	}
	extreme := number(func(c *call, a, b, _ *term.Term) *term.Term {
		if c.name == "min" {
			return c.least(a, b)
		}
		return c.most(a, b)
	})
	ofValues := func(c *call) store.Value { // that of two references is a reference
		if classOf(c.result) != "int" {
			return nil
		}
		return extreme(c)
	}
	return map[string]summary{
		"int::add sub mul div rem pow div_ceil next_multiple_of next_power_of_two wrapping_add wrapping_sub wrapping_mul " +
			"saturating_add saturating_sub saturating_mul checked_add checked_sub checked_mul checked_div checked_rem " +
			"checked_pow checked_next_multiple_of checked_next_power_of_two": onIntegers(overflowing),
		"int::from into try_from try_into": onIntegers(convert),
		"int::min max":                     ofValues,
		"cmp::min max":                     ofValues,
		"int::clamp": number(func(c *call, a, low, high *term.Term) *term.Term {
			c.state.Assume(c.world.AtMost(low, high))
			return c.most(low, c.least(a, high))
		}),
		"int::eq ne lt le gt ge": onIntegers(func(c *call, x store.Number, b, _ *term.Term) store.Value {
			return store.Bool(c.compare(c.name, x, store.Number{Term: b}))
		}),
		"int::is_power_of_two": onIntegers(func(_ *call, x store.Number, _, _ *term.Term) store.Value {
			return store.Bool(isPowerOfTwo(x.Term, x.Type))
		}),
		"int::is_multiple_of": onIntegers(func(_ *call, x store.Number, b, _ *term.Term) store.Value {
			return store.Bool(store.Equal(term.Mod(x.Term, b), term.Zero))
		}),
		"mem::size_of": func(c *call) store.Value {
			if size := c.sizeOf(c.path.Last().Args[0]); size > 0 {
				return store.Size(term.Int(size))
			}
			return nil
		},
	}
}
