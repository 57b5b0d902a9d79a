package contract_test

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
)

func texts(conditions []contract.Condition) []string {
	var all []string
	for _, condition := range conditions {
		all = append(all, condition.Text)
	}
	return all
}

func TestEverySampleScans(t *testing.T) {
	samples := os.DirFS("../../../testdata/kernels")
	contracts := map[string]*contract.Contract{}
	require.NoError(t, fs.WalkDir(samples, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".rs") {
			return err
		}
		text, err := fs.ReadFile(samples, path)
		require.NoError(t, err)
		if strings.Contains(string(text), "//! expect: rejected") {
			return nil
		}
		source, err := contract.Scan(path, string(text))
		require.NoError(t, err)
		for _, f := range source.Functions {
			contracts[f.Name] = f.Contract
		}
		return nil
	}))
	assert.Equal(t, []string{"x.len() >= n"}, texts(contracts["contract_decoy"].Requires))
}

func TestOnlyRealCommentsCount(t *testing.T) {
	for _, decoy := range []string{
		"/* /* */\n//@ requires no\n*/", "/*/\n//@ requires no\n*/", "const S: &str = \"\\\"\n//@ requires no\n\\\\\";",
		"const S: &str = r##\"\"#\n//@ requires no\n\"##;", `const S: &[u8] = br"\";`, `const C: [char; 4] = ['"', '\'', '{', '\u{7b}'];`,
		`const B: u8 = b'"';`, "struct S<'a, 'b>(&'a u8, &'b u8);", "// //@ requires no \"", "\ufeff", "type F = fn(u8);",
		"#!/bin/it's \"", "// @author A",
	} {
		source, err := contract.Scan("k.rs", decoy+"\r\n//@ requires yes\r\nfn k() {}")
		require.NoError(t, err, decoy)
		require.Len(t, source.Functions, 1, decoy)
		assert.Equal(t, []string{"yes"}, texts(source.Functions[0].Contract.Requires), decoy)
	}
}

const headers = `//@ requires a
/// Documentation.
#[inline]
//@   && b
// A comment.
//@ may_alias p, view.q, r
//@ allow early_exit, shared_ref_writes
//@ ensures c
pub unsafe extern "ptx-kernel" fn first<const N: usize>() -> S<{ N }> where S: Fn() -> u8, {
    const fn r#inner() {}
    //@ invariant i <= n
    'outer: while i < n {
        //@ invariant j > 0
        let x = loop {};
    }
}
#[cuda_std::kernel] pub(crate) fn second() {} #[cfg_attr(all(a, b), inline, kernel(x))] fn third() {}
#[cfg_attr(kernel, inline)] #[doc(kernel)] extern fn helper() {}
trait T { fn declared(x: [u8; 2]); }
macro_rules! m { () => {
    //@ requires d
    $(#[$meta])* $vis fn $name() {}
} }
`

func TestHeaders(t *testing.T) {
	source, err := contract.Scan("k.rs", headers)
	require.NoError(t, err)
	type header struct {
		name, abi      string
		line           int
		public, kernel bool
	}
	var found []header
	for _, f := range source.Functions {
		found = append(found, header{f.Name, f.ABI, f.Header.Line, f.Public, f.IsKernel()})
	}
	assert.Equal(t, []header{
		{"first", "ptx-kernel", 9, true, true}, {"inner", "", 10, false, false}, {"second", "", 17, false, true},
		{"third", "", 17, false, true}, {"helper", "C", 18, false, false}, {"$name", "", 22, false, true},
	}, found)

	first := source.Functions[0].Contract
	assert.Equal(t, []string{"a && b"}, texts(first.Requires))
	assert.Equal(t, []string{"c"}, texts(first.Ensures))
	require.Len(t, first.MayAlias, 2)
	assert.Equal(t, "view.q", first.MayAlias[0].Second)
	assert.True(t, first.EarlyExit && first.SharedRefWrites)

	require.Len(t, source.Invariants, 2)
	assert.Equal(t, []int{12, 14}, []int{source.Invariants[0].LoopLine, source.Invariants[1].LoopLine})

	for position, name := range map[[2]int]string{{9, 0}: "first", {10, 9}: "inner", {15, 1}: "first", {17, 1}: "second", {17, 92}: "third"} {
		assert.Equal(t, name, source.FunctionAt(position[0], position[1]).Name)
	}
	assert.Nil(t, source.FunctionAt(19, 0))
}

func TestMisplacedLinesAreErrors(t *testing.T) {
	for text, message := range map[string]string{
		"//@ requires a\nstruct S;\nfn k() {}":            "k.rs:1: this `//@` line belongs to no function or loop",
		"fn k() {}\n//@ requires a":                       "k.rs:2: this `//@` line belongs to no",
		"fn k(\n//@ requires a\na: bool) {}":              "k.rs:2: this `//@` line belongs to no",
		"#[a(\n//@ requires a\n)] fn k() {}":              "k.rs:2: this `//@` line belongs to no",
		"//@ invariant a\nimpl A for B {}":                "k.rs:1: this `//@` line belongs to no",
		"fn k() {\n//@ invariant a\nlet i = 0; loop {} }": "k.rs:2: this `//@` line belongs to no",
		"fn j() {} //@ requires a\nfn k() {}":             "k.rs:1: this `//@` comment follows code",
		"//@ require a\nfn k() {}":                        "k.rs:1: `require` is no clause word; write `requires`",
		"//@ requires a\n//@ ensure (b)\nfn k() {}":       "k.rs:2: `ensure` is no clause word; write `ensures`",
		"//@ requires a //@ ensures b\nfn k() {}":         "k.rs:1: a second `//@` stands on this line",
		"//@ assume a\nfn k() {}":                         "k.rs:1: `assume` is no clause word; start the line with",
		"//@ requires a\n//@ assume b\nfn k() {}":         "from `assume b` on",
		"//@ invariant a\nfn k() {}":                      "k.rs:1: an `invariant` stands above a function",
		"fn k() {\n//@ requires a\nloop {} }":             "k.rs:2: `requires` stands above a loop",
		"trait T {\n//@ requires a\nfn k(); }":            "k.rs:2: `k` has no body here",
		"\n/* /* */":                                      "k.rs:2: a comment or a string starts here",
		"r#\"\"":                                          "k.rs:1: a comment or a string starts here",
		"fn k() {\n)":                                     "k.rs:2: this `)` closes nothing",
		"fn k() {":                                        "k.rs:1: this `{` is never closed",
	} {
		_, err := contract.Scan("k.rs", text)
		assert.ErrorContains(t, err, message, text)
	}
}

func TestConditionsAreEvaluated(t *testing.T) {
	source, err := contract.Scan("k.rs", `#[cfg(any(a, feature = "b"))] mod m { #![cfg(not(c))] #[cfg(all(a, d))] fn f() {} fn g() {} } fn h() {}`)
	require.NoError(t, err)
	held := map[string][]bool{}
	for _, f := range source.Functions {
		for _, c := range f.Cfgs {
			held[f.Name] = append(held[f.Name], c.Holds([]string{`feature="b"`, "d"}))
		}
	}
	assert.Equal(t, map[string][]bool{"f": {true, true, false}, "g": {true, true}}, held)
}

func TestAnElseNegatesTheConditionsBeforeIt(t *testing.T) {
	source, err := contract.Scan("k.rs", `cfg_if! { if #[cfg(a)] { f!(); } else if #[cfg(b)] { g!(); } else { h!(); } } i!();`)
	require.NoError(t, err)
	conditions := map[string][]string{}
	for _, m := range source.Macros {
		for _, c := range m.Cfgs {
			conditions[m.Name] = append(conditions[m.Name], c.Text)
		}
	}
	assert.Equal(t, map[string][]string{"f": {"a"}, "g": {"not(a)", "b"}, "h": {"not(a)", "not(b)"}}, conditions)
}

func FuzzScan(f *testing.F) {
	f.Add(headers)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := contract.Scan("k.rs", text); err != nil {
			var mistake *contract.Error
			require.ErrorAs(t, err, &mistake)
		}
	})
}

func TestLinesAsPeopleTypeThem(t *testing.T) {
	for _, line := range []string{"//@requires a", "//@ requires a;", "//@\trequires\ta ; // why", "\ufeff//@ requires a\r"} {
		source, err := contract.Scan("k.rs", line+"\nfn k() {}")
		require.NoError(t, err, line)
		assert.Equal(t, []string{"a"}, texts(source.Functions[0].Contract.Requires), line)
	}
	config, err := contract.ParseConfig("cuq.toml", "\ufeff[kernels.k]\r\nrequires = [\"a\"]\r\n")
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, texts(config.Entries[0].Contract.Requires))
}
