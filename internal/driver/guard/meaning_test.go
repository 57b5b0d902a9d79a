package guard

import (
	"fmt"
	"math"
	"math/big"
	"math/rand"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// These tests compare compiled guards with term.Eval, which the tests of package term compare with Coq.

// valuation is a launch as Coq has it, with the values of bound variables.
type valuation map[*term.Term]*big.Int

func (v valuation) Var(index int) *big.Int       { return v[term.Var(index)] }
func (v valuation) Input(index int) *big.Int     { return v[term.Input(index)] }
func (valuation) InitialByte(int, *big.Int) byte { return 0 }
func (v valuation) holds(t *term.Term) bool      { return t == nil || t.Eval(v).Sign() != 0 }

// satisfies mirrors [satisfies] in theories/Trusted/Launch.v.
func (v valuation) satisfies(c kernel.Clause) bool {
	if len(c.Binders) == 0 {
		return v.holds(c.Body)
	}
	b := c.Binders[0]
	for n := b.Low.Eval(v).Int64(); n < b.Limit.Eval(v).Int64(); n++ {
		if v[term.Var(b.Var)] = big.NewInt(n); !v.satisfies(kernel.Clause{Binders: c.Binders[1:], Body: c.Body}) {
			return false
		}
	}
	return true
}

// allows reports whether some small values of the free inputs satisfy the clauses.
func (v valuation) allows(clauses []kernel.Clause, free []*term.Term) bool {
	if len(free) == 0 {
		return !slices.ContainsFunc(clauses, func(c kernel.Clause) bool { return !v.satisfies(c) })
	}
	later := func(c kernel.Clause) bool {
		return slices.ContainsFunc(free[1:], func(t *term.Term) bool { return mentions(c.Body, t) })
	}
	now := slices.DeleteFunc(slices.Clone(clauses), later)
	rest := slices.DeleteFunc(slices.Clone(clauses), func(c kernel.Clause) bool { return !later(c) })
	for n := range int64(8) {
		if v[free[0]] = big.NewInt(n); v.allows(now, nil) && v.allows(rest, free[1:]) {
			return true
		}
	}
	return false
}

// anyOf is mostly small, and else near a power of two.
func anyOf(random *rand.Rand, ty term.Type) *big.Int {
	n := big.NewInt(random.Int63n(9))
	if random.Intn(5) == 0 {
		n.Add(n, big.NewInt(-4)).Add(n, new(big.Int).Lsh(big.NewInt(1), uint(random.Intn(ty.Bits()+1))))
	}
	if ty.Signed() && random.Intn(2) == 0 {
		n.Neg(n)
	}
	return ty.Wrap(n)
}

func anyFloat(random *rand.Rand, format term.Format) *big.Int {
	special := []float64{0, math.NaN(), math.Inf(1), 0.5, 1.5, 2.5, 3, 1e20, 1e38, 1e300, 1e-40, random.Float64(), random.Float64() * 1e16}
	return format.Encode(special[random.Intn(len(special))] * float64(1-2*random.Intn(2)))
}

// randomLaunch leaves free the inputs that stand for an `exists`.
func randomLaunch(random *rand.Rand, k *kernel.Kernel) (v valuation, free []*term.Term) {
	v = valuation{}
	for i, usual := range []int64{32, 1, 1, 4, 1, 1, 128} {
		if v[term.Input(i+1)] = big.NewInt(usual); random.Intn(16) == 0 {
			v[term.Input(i+1)] = anyOf(random, term.U32)
		}
	}
	for i, input := range k.Inputs {
		switch t := term.Input(kernel.FirstInput + i); {
		case input.Type == term.Integer:
			free = append(free, t)
		case strings.HasPrefix(input.Name, "size of "): // the allocation of a may_alias is all of memory
			v[t] = big.NewInt(math.MaxInt64)
		case strings.Contains(input.Name, "/"):
			v[t] = big.NewInt(1)
		case input.Role == kernel.Placement:
			v[t] = big.NewInt([]int64{0, 8, 8 + random.Int63n(12), 8 + random.Int63n(900), 8 + random.Int63n(900)}[random.Intn(5)])
		case input.Role == kernel.Length:
			v[t] = anyOf(random, term.U32)
		case input.Role == kernel.FloatBits:
			v[t] = anyFloat(random, term.Format(input.Type.Size()/8))
		default:
			v[t] = anyOf(random, input.Type)
		}
	}
	for _, p := range k.Parameters {
		if p.Primitive == "char" {
			v[p.Value] = big.NewInt('a' + random.Int63n(2))
		} else if strings.HasPrefix(p.Name, discriminantOf) {
			v[p.Value] = big.NewInt(random.Int63n(2))
		}
	}
	return v, free
}

// arguments are what a host passes for a launch, and apart says that no two allocations share a byte.
func (v valuation) arguments(random *rand.Rand, g *Guard) (words []string, apart bool) {
	type span struct{ allocation, start, end int64 }
	var spans []span
	given := map[string][]string{}
	for input := kernel.BlockDimX; input <= kernel.DynamicShared; input++ {
		words = append(words, v.Input(input).String())
	}
	apart = true
	for _, p := range g.kernel.Parameters {
		source := strings.TrimSuffix(subscript.ReplaceAllString(p.Name, "[..]"), ".Some.0")
		switch {
		case !v.holds(p.Present) && p.Value == nil:
			given[source] = append(given[source], "0 0")
		case !v.holds(p.Present):
			given[source] = append(given[source], "0")
		case p.Value != nil:
			given[source] = append(given[source], v[p.Value].String())
		default:
			start := term.Add(g.kernel.Allocations[p.Allocation-1].Base, p.Offset).Eval(v).Int64()
			ours := span{int64(p.Allocation), start, start + int64(p.Stride)*p.Length.Eval(v).Int64()}
			apart = apart && !slices.ContainsFunc(spans, func(s span) bool {
				return s.allocation != ours.allocation && max(s.start, ours.start) < min(s.end, ours.end)
			})
			spans = append(spans, ours)
			given[source] = append(given[source], fmt.Sprint(start, ours.end-start+random.Int63n(int64(p.Stride))))
		}
	}
	for _, a := range g.arguments {
		words = append(words, given[a.source]...)
	}
	return words, apart
}

// isPassable rules out the launches that no host can tell from another: those in which a field of
// an absent variant is invalid, or a reference in an Option is null.
func (v valuation) isPassable(k *kernel.Kernel) bool {
	return !slices.ContainsFunc(k.Parameters, func(p kernel.Parameter) bool {
		if p.Value != nil {
			return !v.holds(p.Present) && !v.holds(p.Value)
		}
		return p.Present != nil && !v.holds(k.Allocations[p.Allocation-1].Base)
	})
}

func checkRandomLaunches(t *testing.T, run program, index int, g *Guard) {
	random, clauses := rand.New(rand.NewSource(1)), slices.Clone(g.kernel.Contract.Requires)
	for _, limit := range kernel.Limits {
		clauses = append(clauses, kernel.Clause{Body: limit})
	}
	var calls []string
	var allowed []bool
	for len(calls) < 500 {
		if v, free := randomLaunch(random, g.kernel); v.isPassable(g.kernel) {
			words, apart := v.arguments(random, g)
			calls, allowed = append(calls, fmt.Sprint(index, " ", strings.Join(words, " "))), append(allowed, apart && v.allows(clauses, free))
		}
	}
	require.Subset(t, allowed, []bool{true, false})
	for i, answer := range run(t, calls) {
		require.Equal(t, allowed[i], answer == "ok", "%s: %s", calls[i], answer)
	}
}

// numbersKernel takes five i128, and has these clauses.
func numbersKernel(conditions ...*term.Term) *kernel.Kernel {
	k := &kernel.Kernel{Name: "k"}
	for i, name := range []string{"a", "b", "c", "d", "e"} {
		k.Inputs = append(k.Inputs, kernel.Input{Name: name, Type: term.I128})
		k.Parameters = append(k.Parameters, kernel.Parameter{Name: name, Type: term.I128, Primitive: "i128", Value: term.Input(kernel.FirstInput + i)})
	}
	for _, c := range conditions {
		k.Contract.Requires = append(k.Contract.Requires, kernel.Clause{Body: c, Span: kernel.Span{Line: 1}})
	}
	return k
}

func TestEveryOperatorKeepsItsMeaning(t *testing.T) {
	input := func(i int) *term.Term { return term.Input(kernel.FirstInput + i) }
	a, b, c, d, result := input(0), input(1), input(2), input(3), input(4)
	wide, divisor := term.Add(term.Mul(term.Mul(a, b), c), d), term.Mul(c, d)
	terms := []*term.Term{
		term.Pow2(term.Rem(a, term.Int(1000))), term.Lookup([]*big.Int{big.NewInt(7), new(big.Int).Lsh(big.NewInt(-3), 200)}, a),
	}
	for code := term.OpAdd; code <= term.OpIf; code++ {
		if op := (term.Op{Code: code}); code != term.OpPow2 {
			terms = append(terms, term.Apply(op, []*term.Term{wide, divisor, a}[:op.Arity()]...))
		}
	}
	for _, format := range []term.Format{term.F32, term.F64} {
		terms = append(terms, term.Float(term.FFromInteger, format, wide))
		for op := term.FAdd; op <= term.FConvert; op++ {
			terms = append(terms, term.Float(op, format, []*term.Term{a, b, c}[:op.Arity()]...))
		}
	}
	random := rand.New(rand.NewSource(1))
	var guards []*Guard
	var calls []string
	for i, subject := range terms {
		digest := term.Mod(subject, term.Int(1<<61-1))
		guards = append(guards, New("c", numbersKernel(term.Equal(digest, result)), nil))
		for range 300 {
			v := valuation{}
			for _, operand := range []*term.Term{a, b, c, d} {
				if v[operand] = anyOf(random, term.I128); random.Intn(3) == 0 {
					v[operand] = term.I128.Wrap(new(big.Int).Rand(random, term.I128.Count()))
				} else if subject.Is(term.OpFloat) && subject.Op.Float != term.FFromInteger {
					v[operand] = anyFloat(random, subject.Op.Format)
				}
			}
			calls = append(calls, fmt.Sprint(i, " 1 1 1 1 1 1 0 ", v[a], v[b], v[c], v[d], digest.Eval(v)))
		}
	}
	answers := compile(t, guards)(t, calls)
	assert.Len(t, answers, len(calls))
	for i, answer := range answers {
		require.Equal(t, "ok", answer, "%s in %s", terms[i/300], calls[i])
	}
}
