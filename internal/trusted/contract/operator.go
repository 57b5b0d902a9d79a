package contract

import (
	"math/big"
	"regexp"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// maxBits bounds the constants that a contract computes.
const maxBits = 4096

func (t *translator) unary(n *node, operand Value) (Value, error) {
	switch v := operand.(type) {
	case Int:
		if n.word == "-" {
			return Int{Term: term.Sub(term.Zero, v.Term)}, nil
		}
		if n.word == "!" {
			return Int{Term: term.Sub(term.Int(-1), v.Term)}, nil
		}
	case Bool:
		if n.word == "!" {
			return Bool{term.Not(v.Term)}, nil
		}
	case Float, untypedFloat:
		if n.word == "-" {
			return onFloats(v, v, negateFloat), nil
		}
	case Pointer:
		if n.word == "*" {
			return t.read(v, term.Zero), nil
		}
	}
	return nil, t.fail("`%s` does not apply to `%s`, which is %s", n.word, n.args[0].text, operand.kind())
}

func (t *translator) binary(n *node, left, right Value) (Value, error) {
	if p, q, ok := both[Pointer](left, right); ok {
		return t.comparePointers(n, p, q)
	}
	if a, b, ok := both[Int](left, right); ok && !n.isConnective() {
		return t.integerBinary(n, a.Term, b.Term)
	}
	if a, b, ok := both[Bool](left, right); ok {
		if precedence[n.word] == comparisonLevel {
			return Bool{compareIntegers(n.word, a.Term, b.Term)}, nil
		}
		if operation := logicalOperations[n.word]; operation != nil {
			return Bool{operation(a.Term, b.Term)}, nil
		}
	}
	if result := floatBinary(n.word, left, right); result != nil {
		return result, nil
	}
	return nil, t.fail("`%s` does not apply to %s and %s in `%s`%s", n.word, left.kind(), right.kind(), n.text, operandHint(n, left, right))
}

func operandHint(n *node, operands ...Value) string {
	for i, operand := range operands {
		switch operand.(type) {
		case Pointer:
			return "; write `" + n.args[i].text + ".len()` or `" + n.args[i].text + "[0]`"
		case Float, untypedFloat:
			return "; convert one side with `as`, or write a literal such as `1.0`"
		}
	}
	return ""
}

type operation = func(a, b *term.Term) *term.Term

var (
	logicalOperations = map[string]operation{
		"&&": term.And, "&": term.And, "||": term.Or, "|": term.Or, "==>": term.Implies,
		"^": func(a, b *term.Term) *term.Term { return term.Not(term.Equal(a, b)) },
	}
	integerOperations = map[string]operation{
		"+": term.Add, "-": term.Sub, "*": term.Mul, "&": term.BitAnd, "|": term.BitOr, "^": term.BitXor,
	}
)

func (t *translator) integerBinary(n *node, a, b *term.Term) (Value, error) {
	switch n.word {
	case "/":
		return Int{Term: t.quotient(a, b)}, nil
	case "%":
		return Int{Term: t.remainder(a, b)}, nil
	case "^":
		if base, exponent, ok := meantAsPower(n, b); ok {
			return nil, t.fail("`^` in `%s` is exclusive or; write `%s.pow(%s)` for a power, or a hexadecimal number if you mean it", n.text, base, exponent)
		}
	case "<<", ">>":
		if amount, small := b.Small(); b.IsConst() && (!small || amount < 0 || amount > maxBits) {
			return nil, t.fail("`%s` shifts by %s; shift by 0 to %d bits", n.text, b, maxBits)
		}
		if n.word == "<<" {
			return Int{Term: term.Mul(a, term.Pow2(b))}, nil
		}
		return Int{Term: term.Div(a, term.Pow2(b))}, nil
	}
	if operation := integerOperations[n.word]; operation != nil {
		return Int{Term: operation(a, b)}, nil
	}
	return Bool{compareIntegers(n.word, a, b)}, nil
}

// meantAsPower recognises a `^` between decimal literals. The operator binds loosely, so in
// `4 * 2 ^ 20 - 1` they are only the ends of its operands.
func meantAsPower(n *node, right *term.Term) (base, exponent string, ok bool) {
	before, after := n.args[0], n.args[1]
	if before.isDecimal() && after.isDecimal() {
		return before.text, after.text, true
	}
	for before.form == binaryForm {
		before = before.args[1]
	}
	for after.form == binaryForm {
		after = after.args[0]
	}
	isExponent := after.isDecimal() && after.text != "1" || after.form == nameForm && right.IsConst()
	return before.text, after.text, (before.is(intForm, "2") || before.is(intForm, "10")) && isExponent
}

var decimal = regexp.MustCompile(`^[0-9][0-9_]*(?:[iu]\w+)?$`)

func (n *node) isDecimal() bool { return n.form == intForm && decimal.MatchString(n.word) }

func compareIntegers(operator string, a, b *term.Term) *term.Term {
	switch operator {
	case "<":
		return term.Less(a, b)
	case "<=":
		return term.AtMost(a, b)
	case ">":
		return term.Less(b, a)
	case ">=":
		return term.AtMost(b, a)
	case "!=":
		return term.Not(compareIntegers("==", a, b))
	}
	if a.IsConst() {
		a, b = b, a
	}
	if a.Is(term.OpRem) && b == term.Zero { // whether a number divides another does not depend on the rounding
		a = term.Mod(a.Args[0], a.Args[1])
	}
	return term.Equal(a, b)
}

// quotient truncates. Rounding down is the same for natural numbers, and easier to reason about.
func (t *translator) quotient(a, b *term.Term) *term.Term {
	if t.natural(a) && t.natural(b) {
		return term.Div(a, b)
	}
	return term.Quot(a, b)
}

func (t *translator) remainder(a, b *term.Term) *term.Term {
	if t.natural(a) && t.natural(b) {
		return term.Mod(a, b)
	}
	return term.Rem(a, b)
}

func (t *translator) natural(a *term.Term) bool {
	floor := t.floor(a)
	return floor != nil && floor.Sign() >= 0
}

func (t *translator) noteType(v Int) {
	if v.Type != term.Integer && !v.Type.Signed() && !t.natural(v.Term) {
		t.floors[v.Term] = new(big.Int)
	}
}

// floor is a number that a term is never below, or nil.
func (t *translator) floor(a *term.Term) *big.Int {
	if a.IsConst() {
		return a.Value
	}
	floor, known := t.floors[a]
	if !known && a.Kind == term.KindApply {
		floor = t.floorOfApplication(a)
		t.floors[a] = floor
	}
	return floor
}

func (t *translator) floorOfApplication(a *term.Term) *big.Int {
	x, y, z := a.Args[0], a.Args[1], a.Args[2]
	switch {
	case a.Is(term.OpAdd) && t.floor(x) != nil && t.floor(y) != nil:
		return new(big.Int).Add(t.floor(x), t.floor(y))
	case a.Is(term.OpSub) && t.floor(x) != nil && y.IsConst():
		return new(big.Int).Sub(t.floor(x), y.Value)
	case a.Is(term.OpPow2), a.Is(term.OpIf) && t.natural(y) && t.natural(z):
		return new(big.Int)
	case !t.natural(x) || !t.natural(y):
		return nil
	case a.Is(term.OpMul):
		return new(big.Int).Mul(t.floor(x), t.floor(y))
	case a.Is(term.OpDiv), a.Is(term.OpMod), a.Is(term.OpBitAnd), a.Is(term.OpBitOr), a.Is(term.OpBitXor):
		return new(big.Int)
	default:
		return nil
	}
}

func (t *translator) cast(n *node, operand Value) (Value, error) {
	ty, toInt := intTypes[n.word]
	format, toFloat := floatTypes[n.word]
	if !toInt && !toFloat {
		return nil, t.fail("cannot cast to `%s` in `%s`; name an integer type, `f32` or `f64`", n.word, n.text)
	}
	target := Value(Float{Format: format})
	if toInt {
		target = nil
	}
	f, fromFloat := asFloat(operand, target)
	i, fromInt := operand.(Int)
	b, fromBool := operand.(Bool)
	switch {
	case fromBool && toInt:
		return Int{b.Term, ty}, nil
	case fromInt && toInt && holds(ty, i.Type):
		return i, nil
	case fromInt && toInt:
		t.wrapSums(i.Term, ty)
		return Int{term.Wrap(ty, i.Term), ty}, nil
	case fromInt:
		return Float{term.Float(term.FFromInteger, format, i.Term), format}, nil
	case fromFloat && toInt:
		whole := term.Float(term.FToInteger, f.Format, f.Bits)
		return Int{least(greatest(whole, term.Const(ty.Min())), term.Sub(term.Const(ty.Limit()), term.One)), ty}, nil
	case fromFloat && f.Format == format:
		return f, nil
	case fromFloat:
		return Float{term.Float(term.FConvert, format, f.Bits), format}, nil
	default:
		return nil, t.fail("`%s` is %s, which cannot be cast to `%s`", n.args[0].text, operand.kind(), n.word)
	}
}

// holds reports whether one type has every value of another.
func holds(outer, inner term.Type) bool {
	return inner != term.Integer && outer.Min().Cmp(inner.Min()) <= 0 && inner.Limit().Cmp(outer.Limit()) <= 0
}

func least(a, b *term.Term) *term.Term { return term.If(term.AtMost(a, b), a, b) }

func greatest(a, b *term.Term) *term.Term { return term.If(term.AtMost(a, b), b, a) }
