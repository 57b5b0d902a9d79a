package contract_test

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// launch is a scope together with a value for each of its inputs. Byte i of a buffer holds i.
type launch struct {
	names  map[string]contract.Value
	inputs []int64
	vars   map[int]*big.Int
	// tables has the bytes of partial sums, by allocation and offset.
	tables map[int]map[int64]byte
}

func newLaunch() *launch {
	l := &launch{inputs: []int64{64, 2, 1, 10, 3, 1, 256}, vars: map[int]*big.Int{}, tables: map[int]map[int64]byte{}}
	integer := func(ty term.Type) contract.Layout {
		return contract.Layout{Shape: contract.IntShape, Type: ty, Size: ty.Size()}
	}
	pointer := func(allocation int, offset *term.Term, length int64, element contract.Layout) contract.Pointer {
		return contract.Pointer{Allocation: allocation, Base: term.Int(4096), Offset: offset, Length: l.input(length), Null: term.Truth(length == 0), Element: element}
	}
	u8 := integer(term.U8)
	record := contract.Layout{Shape: contract.StructShape, Size: 8, Fields: map[string]contract.Field{
		"key":  {Offset: 2, Layout: integer(term.U16)},
		"tags": {Offset: 4, Layout: contract.Layout{Shape: contract.ArrayShape, Size: 3, Count: 3, Element: &u8}},
		"kind": {Offset: 7, Layout: contract.Layout{Size: 1}},
	}}
	n := contract.Int{Term: l.input(12), Type: term.U32}
	k := contract.Int{Term: l.input(-7), Type: term.I32}
	l.names = map[string]contract.Value{
		"n": n, "k": k, "sum": n, "type": n,
		"flag":         contract.Bool{Term: l.input(1)},
		"x":            pointer(1, term.Zero, 12, u8),
		"a":            contract.Float{Bits: l.input(term.F32.Encode(0.1).Int64()), Format: term.F32},
		"floats":       pointer(2, term.Zero, 4, contract.Layout{Shape: contract.FloatShape, Format: term.F32, Size: 4}),
		"records":      pointer(3, term.Zero, 4, record),
		"src":          pointer(4, l.input(0), 2, integer(term.U32)),
		"dst":          pointer(4, l.input(8), 2, integer(term.U32)),
		"wide":         pointer(4, l.input(0), 3, integer(term.U32)),
		"none":         pointer(4, l.input(4), 0, integer(term.U32)),
		"pair":         contract.Struct{Fields: map[string]contract.Value{"0": contract.Struct{Fields: map[string]contract.Value{"1": k}}, "rows": n}},
		"shape":        contract.Array{Elements: []contract.Value{n, k}},
		"pairs":        contract.Array{Elements: []contract.Value{contract.Struct{}, contract.Struct{}}},
		"mode":         contract.Opaque{What: "an enum"},
		"config::TILE": contract.Int{Term: term.Int(16), Type: term.U64},
	}
	return l
}

func (l *launch) input(value int64) *term.Term {
	l.inputs = append(l.inputs, value)
	return term.Input(len(l.inputs))
}

func (l *launch) Lookup(path string) (contract.Value, bool) { v, ok := l.names[path]; return v, ok }
func (l *launch) FreshInput(string) *term.Term              { return l.input(0) }
func (l *launch) Var(index int) *big.Int                    { return l.vars[index] }
func (l *launch) Input(index int) *big.Int                  { return big.NewInt(l.inputs[index-1]) }

func (l *launch) InitialByte(allocation int, offset *big.Int) byte {
	if table := l.tables[allocation]; table != nil {
		return table[offset.Int64()]
	}
	return byte(offset.Int64())
}

func (l *launch) FreshTable(string) int {
	number := 10 + len(l.tables)
	l.tables[number] = map[int64]byte{}
	return number
}

// tabulate sets each entry as its law asks.
func (l *launch) tabulate(law kernel.Clause, binders []kernel.Binder) {
	if len(binders) == 0 {
		for i, b := range kernel.Bytes(law.Defines.Op.Type, law.Body.Args[1].Eval(l)) {
			l.tables[law.Defines.Op.Allocation][law.Defines.Args[0].Eval(l).Int64()+int64(i)] = b
		}
		return
	}
	for i := binders[0].Low.Eval(l).Int64(); i < binders[0].Limit.Eval(l).Int64(); i++ {
		l.vars[binders[0].Var] = big.NewInt(i)
		l.tabulate(law, binders[1:])
	}
}

func (l *launch) holds(binders []kernel.Binder, body *term.Term) bool {
	if len(binders) == 0 {
		return body.Eval(l).Sign() != 0
	}
	for i := binders[0].Low.Eval(l).Int64(); i < binders[0].Limit.Eval(l).Int64(); i++ {
		l.vars[binders[0].Var] = big.NewInt(i)
		if !l.holds(binders[1:], body) {
			return false
		}
	}
	return true
}

// satisfies tries small values for the fresh inputs, which start at an index.
func (l *launch) satisfies(clauses []kernel.Clause, fresh int) bool {
	if fresh == len(l.inputs) {
		for _, law := range slices.Concat(clauses, clauses) { // a law may go on from the entries of a later one
			if law.Defines != nil {
				l.tabulate(law, law.Binders)
			}
		}
		return !slices.ContainsFunc(clauses, func(c kernel.Clause) bool { return !l.holds(c.Binders, c.Body) })
	}
	for l.inputs[fresh] = -2; l.inputs[fresh] < 20; l.inputs[fresh]++ {
		if l.satisfies(clauses, fresh+1) {
			return true
		}
	}
	return false
}

func translate(scope contract.Scope, lines ...string) (*contract.Translation, error) {
	source, err := contract.Scan("k.rs", "//@ "+strings.Join(lines, "\n//@ ")+"\nfn k() {}")
	if err != nil {
		return nil, err
	}
	return source.Functions[0].Contract.Translate(scope)
}

func TestTrueConditionsHoldAndTheirNegationsDoNot(t *testing.T) {
	for _, text := range []string{
		"1 + 2 * 3 == 7", "10 - 3 - 2 == 5", "1 << 2 + 1 == 8", "6 & 3 == 2", "1 | 6 ^ 3 & 5 == 7", "true || false && false",
		"false ==> false ==> false", "!(true || true ==> false)", "-1 as u8 == 255", "2 * 200 as i8 == -112", "(n < 13) == flag",
		"0xff_u8 == 255 && 0b101 == 5 && 0o17 == 15 && 1_000usize == 1000 && 010 == 10 && 0x1f32 == 7986 && -128i8 < 0",
		`b'a' == 97 && b'\n' == 10 && b'\0' == 0 && b'\xff' == 255`,
		"u32::MAX + 1 == 1 << 32 && i8::MIN == -128 && usize::BITS == 64 && core::u8::MAX == 255",
		"config::TILE == 16 && crate::config::TILE == 16 && r#type == sum && core::mem::size_of::<f64>() == 8",
		"k / 2 == -3 && k % 2 == -1 && n / -5 == -2 && (n - 19) / 2 == -3 && (3 - n) % 2 == -1 && k >> 1 == -4",
		"k * n / 5 == -16 && min(k, n) / 2 == -3 && (k | 1) / 2 == -3 && (n as i8 - 19) / 2 == -3 && n / 0 == 0 && n % 0 == n",
		"0x2 ^ 20 == 22 && n % 2 ^ 1 == 1 && 2 ^ n == 14", "forall i in -3..-2: i / 2 == -1", "n & !7 == 8", "k as u32 == 4294967289 && k as i64 == k && flag as u8 == 1",
		"min(n, k) == k && n.max(k) == n && k.abs() == 7 && n.pow(2) == 144 && n.pow(0) == 1 && 2.pow(n) == 4096",
		"n.div_ceil(5) == 3 && k.div_ceil(2) == -3 && n.div_ceil(k) == -1 && n.next_multiple_of(8) == 16 && n.is_multiple_of(4) && !n.is_multiple_of(0)",
		"block_dim.x.is_power_of_two() && (n + 4).is_power_of_two() && !n.is_power_of_two() && !(n - 12).is_power_of_two() && !(k - 1).is_power_of_two()",
		"block_dim.y == 2 && grid_dim.x == 10 && grid_dim.y == 3 && dynamic_shared == 256",
		"pair.0.1 == k && pair.rows == n && shape[1] == k && shape[n - 12] == n && shape[n - 11] == k && shape.len() == 2",
		"x[3] == 3 && *x == 0 && dst[1] == 0x0f0e0d0c && !x.is_empty() && none.is_empty()", "none.is_null() && !x.is_null()",
		"records[1].key == 0x0b0a && records[1].tags[2] == 14 && records.key == 0x0302 && records[0].tags.len() == 3",
		"src == wide && src != dst && x != src", "disjoint(src, dst) && disjoint(dst, src) && !disjoint(wide, dst) && disjoint(none, wide) && disjoint(x, src)",
		"dst.is_aligned_to(8) && !dst.is_aligned_to(16)", "if n < 5 { 1 } else if flag { 2 } else { 3 } == 2", "flag ^ false & true | false",
		"a == 0.1 && a as f64 != 0.1 && a > 0.0 && a >= 1e-1 && -a < 0.0 && a * 10.0 <= 1f32 && (-a).abs() == a && 0.1 as f32 == a",
		"f32::NAN == f32::NAN && !(f32::NAN <= a) && 0.0 == -0.0 && f64::NAN.is_nan() && a.is_finite() && !f32::NEG_INFINITY.is_finite()",
		"min(a, f32::NAN) == a && max(f32::NAN, a) == a && max(a, 2.0) == 2.0 && a.min(2.0) == a",
		"300.7 as u8 == 255 && -3.9 as i8 == -3 && -3.9 as u8 == 0 && f32::NAN as i32 == 0 && k as f32 == -7.0",
		"forall i in 0..x.len(): x[i] < n && x[i] >= 0", "forall i in 0..n: forall j in 0..i: x[j] < x[i]", "forall i in 5..5: false",
		"exists i in 0..=n: i == n", "!(exists i in 0..n: i == n)", "exists i in 0..n: exists j in 0..i: i * j == 110",
		"flag ==> forall i in 0..3: i < 3 && n == 12", "(forall i in 0..3: i < 2) ==> false", "(exists i in 0..3: i == 1) ==> flag",
		"(forall i in 0..3: i < 2) || (forall i in 0..3: i < 3)", "!((forall i in 0..2: i == 0) || (forall i in 0..2: i == 1))",
		"(forall n in 0..3: n < 3) && n == 12", "forall i in 1..3: forall i in 0..i: i < 2",
		"sum(i in 0..n: x[i]) == 66", "sum(i in 5..2: x[i]) == 0", "sum(i in k..2: i) == -27", "sum(i in 0..x.len(): x[i] - n) == -78",
		"sum(i in 4..n: x[i]) + sum(j in 0..4: x[j]) == 66", "forall i in 0..n: 2 * sum(j in 0..=i: x[j]) == i * (i + 1)",
		"forall d in 1..4: forall b in 0..3: sum(i in 4 * b..4 * b + 4: (x[i] % 4 < d) as u32) == d",
		"sum(i in 0..3: sum(j in 0..i: i * j + 1)) == 5", "forall i in 0..sum(j in 0..4: x[j]): i < 6",
	} {
		for condition, expected := range map[string]bool{text: true, "!(" + text + ")": false} {
			l := newLaunch()
			fresh := len(l.inputs)
			translation, err := translate(l, "requires "+condition)
			require.NoError(t, err, condition)
			require.Empty(t, translation.UnbuiltRequires, condition)
			assert.Equal(t, expected, l.satisfies(translation.Requires, fresh), condition)
		}
	}
}

func TestClausesHaveTheShapesThatTheProverExpects(t *testing.T) {
	for text, expected := range map[string][]string{
		"64 == block_dim.x && n >= 1": {"[] in1 == 64", "[] 1 <= in8"},
		"flag":                        {"[] in10 == 1"},
		"!flag":                       {"[] in10 == 0"},
		"(n + block_dim.x - 1) / block_dim.x < 9":   {"[] (((in8 + in1) - 1) / in1) < 9"},
		"k % 2 == x.len() % 2":                      {"[] Rem(in9, 2) == (in11 % 2)"},
		"n > 1 ==> k > 2 && k < 5":                  {"[] !(1 < in8) || (2 < in9)", "[] !(1 < in8) || (in9 < 5)"},
		"n > 1 || k > 2 && k < 5":                   {"[] (1 < in8) || ((2 < in9) && (in9 < 5))"},
		"forall i in 0..n: x[i] < n && i as u8 < 9": {"[{1 0 in8}] Initial1_U8(v1) < in8", "[{1 0 in8}] (v1 % 256) < 9"},
		"exists m in 1..9: n == 4 * m":              {"[] 1 <= in23", "[] in23 < 9", "[] in8 == (4 * in23)"},
	} {
		translation, err := translate(newLaunch(), "requires "+text)
		require.NoError(t, err, text)
		var shapes []string
		for _, clause := range translation.Requires {
			shapes = append(shapes, fmt.Sprint(clause.Binders, " ", clause.Body))
		}
		assert.Equal(t, expected, shapes, text)
	}
}

func TestEachConjunctKeepsItsTextAndLine(t *testing.T) {
	translation, err := translate(newLaunch(), "may_alias src, dst", "requires (n > 0) && grid_dim.y", "  == 3 // rows")
	require.NoError(t, err)
	require.Len(t, translation.Requires, 2)
	assert.Equal(t, "(n > 0)", translation.Requires[0].Text)
	assert.Equal(t, "grid_dim.y == 3", translation.Requires[1].Text)
	assert.Equal(t, "k.rs:2", translation.Requires[1].Span.String())
	assert.Equal(t, [3]bool{false, true, false}, translation.Mentions)
}

func TestWhatNoTermExpressesIsReported(t *testing.T) {
	for _, text := range []string{
		"sum(i in 0..n: 1 << i) < 9", "forall i in 0..n: forall j in 0..i: sum(m in 0..n: j) < 9",
		"sum(i in 0..x.len(): x.len()) < 9", "forall i in 0..n: exists j in 0..n: x[j] == i", "(forall i in 0..n: x[i] > 0) == flag",
		"sum(i in 0..4: floats[i]) < 1.0", "mode == 1", "records[0].kind == 1", "pairs[n].0 == 1",
	} {
		translation, err := translate(newLaunch(), "requires n > 0 && "+text, "ensures x[block_dim.z] == old(x[0]) && "+text)
		require.NoError(t, err, text)
		assert.Len(t, translation.Requires, 1, text)
		require.Len(t, translation.UnbuiltRequires, 1, text)
		assert.Equal(t, text, translation.UnbuiltRequires[0].Text)
		if strings.Contains(text, " in ") {
			assert.Len(t, translation.Ensures, 2, text)
		} else {
			require.Len(t, translation.UnbuiltEnsures, 1, text)
			assert.Equal(t, 2, translation.UnbuiltEnsures[0].Span.Line)
		}
		assert.True(t, translation.Mentions[2])
	}
}

func TestMistakesAreErrors(t *testing.T) {
	for _, c := range [][2]string{
		{"requires", "the clause is empty"},
		{"requires n >", "ends too early"},
		{"requires n = 3", "write `==`"},
		{"requires 0 < n < 9", "cannot be chained"},
		{"requires n", "`n` is an integer, but a bool is needed"},
		{"requires m > 0", "`m` is no parameter or constant"},
		{"ensures m > 0", "`m` is no parameter or constant"},
		{"requires sum(i in 0..n: x[i]) < m", "`m` is no parameter or constant"},
		{"requires sum(i in 0..n: flag) < 1", "`sum` adds numbers"},
		{"requires (forall i in 0..n: i > 0) && i > 0", "`i` is no parameter"},
		{"requires block_dim > 0", "needs a dimension"},
		{"requires cluster_dim.x == 2", "clusters are not supported"},
		{"requires x > 0", "write `x.len()` or `x[0]`"},
		{"requires x.len > 0", "write `x.len()`"},
		{"requires a > 0", "an f32 and an integer"},
		{"requires a > 0f64", "an f32 and an f64"},
		{"requires flag ==> n", "a bool is needed"},
		{"requires -flag", "`-` does not apply"},
		{"requires pair.cols > 0", "its fields are 0, rows"},
		{"requires shape[2] > 0", "outside an array of 2"},
		{"requires n[0] > 0", "cannot be indexed"},
		{"requires x[a] > 0", "not an integer"},
		{"requires records[0].tags == records[1].tags", "an array and an array"},
		{"requires x == src", "add `may_alias x, src`"},
		{"requires src < dst", "use `==`, `!=` or `disjoint`"},
		{"requires x.is_aligned_to(3)", "constant power of two"},
		{"requires n.is_null()", "works on a pointer"},
		{"requires old(n) > 0", "belongs in an `ensures`"},
		{"requires f(n)", "cannot call `f`"},
		{"requires n.f()", "cannot call the method `f`"},
		{"requires min(n) > 0", "two integers or two floats"},
		{"requires size_of::<T>() > 0", "`size_of` of a number type"},
		{"requires n as bool", "cannot cast to `bool`"},
		{"requires x as u64 > 0", "cannot be cast"},
		{"requires if flag { 1 } else { true }", "the branches of"},
		{"requires n <= 2 ^ 20", "write `2.pow(20)`"},
		{"requires n <= 3u32^4", "write `3u32.pow(4)`"},
		{"requires n <= 4 * 10 ^ 6 - 1", "write `10.pow(6)`"},
		{"requires n <= 2 ^ config::TILE", "write `2.pow(config::TILE)`"},
		{"requires 256u8 > 0", "does not fit"},
		{"requires 1e39f32 > 0.0", "does not fit"},
		{"requires 0b12 > 0", "is no number"},
		{"requires 1u7 > 0", "is no number"},
		{"requires 1 << 99999999999 > 0", "shift by 0 to"},
		{"requires 9.pow(128).pow(128) > 0", "too large"},
		{"requires n" + strings.Repeat(".abs()", 40) + " > 0", "too large"},
		{"requires " + strings.Repeat("(", 99) + "flag" + strings.Repeat(")", 99), "levels of nesting"},
		{"requires " + strings.Repeat("forall i in 0..1: ", 99) + "flag", "levels of nesting"},
		{"requires " + strings.Repeat("!", 5000) + "flag", "tokens"},
		{"may_alias x", "two or more parameters"},
		{"may_alias x, x", "twice"},
		{"may_alias x, n", "a pointer is needed"},
		{"may_alias x, src", "cannot share an allocation"},
		{"allow races", "cannot allow `races`"},
	} {
		_, err := translate(newLaunch(), c[0])
		var mistake *contract.Error
		if assert.ErrorAs(t, err, &mistake, c[0]) {
			assert.Contains(t, mistake.Message, c[1])
			assert.Equal(t, "k.rs:1", mistake.Span.String())
		}
	}
}

func TestAParameterCannotHideTheLaunch(t *testing.T) {
	l := newLaunch()
	l.names["grid_dim"], l.names["dynamic_shared"] = l.names["n"], l.names["n"]
	l.names["block_dim"] = contract.Struct{Fields: map[string]contract.Value{"x": l.names["n"]}}
	translation, err := translate(l, "requires grid_dim.x == grid_dim")
	require.NoError(t, err)
	assert.Equal(t, "in4 == in8", translation.Requires[0].Body.String())
	for _, text := range []string{"block_dim.x", "dynamic_shared"} {
		_, err = translate(l, "requires 1 == "+text)
		assert.ErrorContains(t, err, "names both the launch and")
	}
}

func TestAnInvariantIsOneTerm(t *testing.T) {
	source, err := contract.Scan("k.rs", "fn k() {\n//@ invariant i % 2 == 0 && i <= n\n//@ invariant forall j in 0..i: j < n\nloop {} }")
	require.NoError(t, err)
	l := newLaunch()
	l.names["i"] = contract.Int{Term: term.Var(9), Type: term.U64}
	condition, err := source.Invariants[0].Translate(l)
	require.NoError(t, err)
	assert.Equal(t, "((v9 % 2) == 0) && (v9 <= in8)", condition.String())
	_, err = source.Invariants[1].Translate(l)
	var notBuilt *contract.NotBuilt
	require.ErrorAs(t, err, &notBuilt)
	assert.Equal(t, 3, notBuilt.Span.Line)
}

func FuzzTranslate(f *testing.F) {
	f.Add("forall i in 0..x.len(): flag ==> records[i].key < n as u8 && -a < 1.5")
	f.Add("flag(src, raised = value == n, block.x = cell / 2)")
	f.Add("if n.pow(2) > 1 { sum(i in 0..=3: shape[i]) } else { pair.0.1 } == size_of::<u8>()")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "\n") {
			return
		}
		for _, word := range []string{"requires ", "protocol "} {
			if _, err := translate(newLaunch(), word+text); err != nil {
				var mistake *contract.Error
				require.ErrorAs(t, err, &mistake)
			}
		}
	})
}
