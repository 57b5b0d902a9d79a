package nearmiss_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cuq-verifier/cuq/internal/driver/survey/nearmiss"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
)

// find passes over the mistakes that the scan reports itself.
func find(text string) error {
	source, _ := contract.Scan("k.rs", text)
	return nearmiss.Find("k.rs", source)
}

func TestACommentThatWasMeantAsAClauseIsAnError(t *testing.T) {
	for comment, message := range map[string]string{
		"////@ ensures b == 7":                         "k.rs:2: this comment is no contract",
		"/// Adds.\n/// //@ ensures b == 7":            "k.rs:3: this comment is no contract",
		"//!@ensures b == 7":                           "k.rs:2: this comment is no contract",
		"// @ensrues b == 7":                           "k.rs:2: this comment is no contract; start the line with `//@ ensures`",
		"/**\n * Adds.\n * @ensures b == 7\n */":       "k.rs:4: this comment is no contract",
		"/*@\n  ensures b == 7;\n@*/":                  "k.rs:3: this comment is no contract",
		"// ensures forall i in 0..n: b[i] == 7":       "k.rs:2: this comment reads as a clause",
		"/** Adds. @ensures b == 7 */":                 "k.rs:2: this comment is no contract",
		"// ensures forall i in 0..n:\n//   b[i] == 7": "k.rs:2: this comment reads as a clause",
		"/// ensures: b == 7":                          "k.rs:2: this comment reads as a clause",
		"//# requires b > 0":                           "k.rs:2: this comment reads as a clause",
		"//     && b > 0":                              "k.rs:2: this comment continues the `requires`",
		"/// || b > 0":                                 "k.rs:2: this comment continues",
		"// @   && b > 0":                              "k.rs:2: this comment continues",
		"/* + 1 */":                                    "k.rs:2: this comment continues",
		"// * min(b,\n//   c)":                         "k.rs:2: this comment continues",
		"// Also:\n#[inline]\n// && b > 0":             "k.rs:4: this comment continues",
		"//@ ensures b &&\n// c &&\n//@ d":             "k.rs:3: this comment continues the `ensures`",
		"//@ may_alias p, q\n// , r":                   "k.rs:3: this comment continues the `may_alias`",
		"//@ ensures b[0] == c\n//   .min(d) // why":   "k.rs:3: this comment continues",
	} {
		err := find("//@ requires a > n\n" + comment + "\nfn k() {}")
		assert.ErrorContains(t, err, message, comment)
	}
}

func TestProseIsNoClause(t *testing.T) {
	for _, comment := range []string{
		"// requires sm_80", "// ensures that b is > 0", "/// Ensures: b == 7", "// //@ ensures b == 7", "// //@ && b", "// ------", "// --- setup",
		"// - one thread per row", "/// - fast", "/// * `a`: the input", "// (optional)", "// n <= 1024", "// allow for overlap", "// @param a",
		"/// > Note", "/// | a | b |", "// => one pass", "/**/", "/***/", "/*@{*/", "// me@requires.example", "//", "// === Kernel ===",
		"/// ```\n/// //@ ensures b == 7\n/// ```",
	} {
		err := find("//@ requires a > n\n" + comment + "\nfn k() {}")
		assert.NoError(t, err, comment)
	}
	err := find("// requires n > 0\n#[kernel] fn k() {}\n// ensures n > 0\nfn helper() {}")
	assert.NoError(t, err)
}

func TestAMarkThatIsMistyped(t *testing.T) {
	for _, line := range []string{"// @requires a", "// @ requires a", "/// @requires a", "///@ requires a", "/*@ requires a */", "// @Require a"} {
		err := find(line + "\nfn k() {}")
		assert.ErrorContains(t, err, "k.rs:1: this comment is no contract; start the line with `//@ requires`", line)
	}
}
