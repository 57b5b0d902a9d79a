package term_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

var operandVars = []*term.Term{term.Var(1), term.Var(2), term.Var(3)}

// operands are the values of [operandVars]. Memory holds 37 times each byte's offset.
type operands [3]*big.Int

func (o operands) Var(index int) *big.Int { return o[index-1] }
func (operands) Input(int) *big.Int       { return new(big.Int) }
func (operands) InitialByte(_ int, offset *big.Int) byte {
	return 37 * byte(term.U8.Wrap(offset).Uint64())
}

// Coq is slow to read and print numerals, so one digest stands for all the results with the same
// first operand. An exact sum with distinct odd weights shows any single difference.
const digestInCoq = `Local Open Scope Z_scope.
Definition value (t : term) (a b c : Z) : Z :=
  eval (Launch (fun _ => 0) (fun _ offset => 37 * offset)) (fun x => match x with 1 => a | 2 => b | _ => c end%positive) t.
Definition digest (t : term) (seconds thirds : list Z) (a : Z) : Z :=
  snd (fold_left (fun '(weight, sum) '(b, c) => (weight + 2, sum + weight * value t a b c)) (list_prod seconds thirds) (1, 0)).
Definition mismatches (f : Z -> Z) (expected : list (Z * Z)) : list Z :=
  map fst (filter (fun '(a, result) => negb (f a =? result)) expected).`

func digest(t *term.Term, seconds, thirds []*big.Int, a *big.Int) *big.Int {
	sum, weight := new(big.Int), int64(1)
	for _, b := range seconds {
		for _, c := range thirds {
			sum.Add(sum, new(big.Int).Mul(big.NewInt(weight), t.Eval(operands{a, b, c})))
			weight += 2
		}
	}
	return sum
}

// comparison collects functions for one run of coqc.
type comparison struct {
	file  *coq.File
	names []string
}

func newComparison() *comparison {
	file := emit.NewFile()
	file.Command("From Coq Require Import ZArith.")
	file.Command(digestInCoq)
	return &comparison{file: file}
}

func (c *comparison) function(name string, inCoq coq.Term, inGo func(*big.Int) *big.Int, values []*big.Int) {
	ident := coq.Ident(fmt.Sprint("wrong", len(c.names)))
	expected := coq.ListOf(values, func(a *big.Int) coq.Term { return coq.Pair(coq.Z(a), coq.Z(inGo(a))) })
	c.file.Define(ident, coq.App("list", coq.Ident("Z")), coq.App("mismatches", inCoq, expected))
	c.file.Command(fmt.Sprintf("Eval vm_compute in %s.", ident))
	c.names = append(c.names, name)
}

// term compares t on every combination of values for its variables.
func (c *comparison) term(t *term.Term, values []*big.Int) {
	others := [2][]*big.Int{{new(big.Int)}, {new(big.Int)}}
	for i := range len(t.Vars()) - 1 {
		others[i] = values
	}
	inCoq := coq.App("digest", emit.Term(t), coq.ListOf(others[0], coq.Z), coq.ListOf(others[1], coq.Z))
	c.function(coq.Show(emit.Term(t)), inCoq, func(a *big.Int) *big.Int { return digest(t, others[0], others[1], a) }, values)
}

func (c *comparison) run(t *testing.T) {
	t.Helper()
	answers := regexp.MustCompile(`= \[([^\]]*)\]`).FindAllStringSubmatch(coqtest.Accepts(t, c.file.String()), -1)
	require.Len(t, answers, len(c.names))
	for i, answer := range answers {
		assert.Empty(t, answer[1], "first operands on which Go and Coq differ about %s", c.names[i])
	}
}

func numbers(values ...int64) []*big.Int {
	all := make([]*big.Int, len(values))
	for i, value := range values {
		all[i] = big.NewInt(value)
	}
	return all
}

// integers are the limits of each type with their neighbours, and some random numbers.
func integers(random *rand.Rand) []*big.Int {
	values := numbers(0, 1, -1, 2, -2, 3, 7, -7)
	for _, bits := range []uint{7, 8, 16, 31, 32, 63, 64, 127, 128} {
		power := new(big.Int).Lsh(big.NewInt(1), bits)
		values = append(values, power, new(big.Int).Sub(power, big.NewInt(1)), new(big.Int).Neg(power), new(big.Int).Not(power))
	}
	for range 10 {
		values = append(values, big.NewInt(int64(random.Uint64())>>random.IntN(56)))
	}
	return values
}

func TestIntegerOperatorsAgreeWithCoq(t *testing.T) {
	c, values, small := newComparison(), integers(rand.New(rand.NewPCG(1, 2))), numbers(-2, -1, 0, 1, 2, 3, 63, 64, 200)
	for code := term.OpAdd; code <= term.OpIf; code++ {
		op := term.Op{Code: code}
		if applied := term.Apply(op, operandVars[:op.Arity()]...); code == term.OpPow2 || code == term.OpIf {
			c.term(applied, small)
		} else {
			c.term(applied, values)
		}
	}
	c.term(term.Lookup(numbers(5, -6, 7), operandVars[0]), values)
	for ty := term.Integer; ty <= term.I128; ty++ {
		wrap := coq.App("wrap", emit.Name(ty))
		c.function("Type.Wrap to "+ty.String(), wrap, ty.Wrap, values)
		c.function("Wrap to "+ty.String(), wrap, func(a *big.Int) *big.Int { return term.Wrap(ty, operandVars[0]).Eval(operands{a}) }, values)
		c.term(term.Initial(1, ty, operandVars[0]), small)
	}
	c.run(t)
}

// specialFloats are zeroes, infinities, NaNs, and the ends of the normal and subnormal ranges.
func specialFloats(f term.Format) []*big.Int {
	one, infinity := f.Encode(1), f.Encode(math.Inf(1))
	leastNormal := new(big.Int).Lsh(big.NewInt(1), infinity.TrailingZeroBits())
	next := func(pattern *big.Int, by int64) *big.Int { return new(big.Int).Add(pattern, big.NewInt(by)) }
	return []*big.Int{
		f.Encode(0), f.Encode(math.Copysign(0, -1)), infinity, f.Encode(math.Inf(-1)), f.Encode(math.NaN()), next(infinity, 1),
		big.NewInt(1), next(leastNormal, -1), leastNormal, next(infinity, -1), one, next(one, 1), next(one, -1), f.Encode(-1), f.Encode(-0.5),
	}
}

// randomFloats are a few patterns of any size, and others so close in size that their sums round.
func randomFloats(f term.Format, random *rand.Rand, count int) []*big.Int {
	var values []*big.Int
	for range count / 3 {
		values = append(values, f.Type().Wrap(new(big.Int).SetUint64(random.Uint64())),
			f.Encode(random.NormFloat64()), f.Encode(math.Ldexp(random.NormFloat64(), random.IntN(60))))
	}
	return values
}

func TestFloatOperationsAgreeWithCoq(t *testing.T) {
	c, random := newComparison(), rand.New(rand.NewPCG(3, 4))
	floats := func(f term.Format) []*big.Int {
		values := slices.Concat(specialFloats(f), randomFloats(f, random, 12))
		// Ties, for rounding to an integer and to f32, where the last three underflow or overflow.
		for _, x := range []float64{0.5, 1.5, -2.5, 3, 0x1p23 - 0.5, 0x1p52 - 0.5, 1 + 0x1p-24, 1 + 0x3p-24, 0x1p-150, 0x3p-150, 0x1p128 - 0x1p103} {
			values = append(values, f.Encode(x))
		}
		return values
	}
	for _, f := range []term.Format{term.F32, term.F64} {
		values := floats(f)
		for op := term.FAdd; op <= term.FConvert; op++ {
			applied := term.Float(op, f, operandVars[:op.Arity()]...)
			switch op {
			case term.FFma:
				c.term(applied, specialFloats(f))
				// In f32, (1 + 2^-12)^2 + 2^-80 comes out wrong if it is rounded to f64 first.
				c.term(applied, append(randomFloats(f, random, 9), f.Encode(1+0x1p-12), f.Encode(0x1p-80)))
			case term.FFromInteger:
				c.term(applied, append(integers(random), numbers(1<<24+1, 1<<24+3, 1<<53+1, 1<<53+3, 1<<60+1<<36+1)...))
			case term.FConvert:
				c.term(applied, floats(term.F64-f))
			default:
				c.term(applied, values)
			}
		}
	}
	c.run(t)
}
