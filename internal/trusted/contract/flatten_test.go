package contract

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyLongChainsOutsideMacrosAreCut(t *testing.T) {
	chain := func(arms int) string { return "if é {}" + strings.Repeat(" else if é {}", arms) }
	assert.Equal(t, "fn f() {\n"+chain(15)+" ;    "+chain(15)+" ;    "+chain(2)+" }", Flatten("fn f() {\n"+chain(34)+" }"))
	for _, source := range []string{
		"fn f() { " + chain(15) + chain(15) + " }",
		"fn f() { m!({ " + chain(20) + " }) }",
		"macro_rules! m { () => { " + chain(20) + " } }",
		`const S: &str = "` + chain(20) + `";`,
	} {
		assert.Empty(t, Flatten(source), source)
	}
}

func TestOnlyDeepLoopsThatDeclareNothingAreEmptied(t *testing.T) {
	nest := func(depth int, body string) string {
		return "fn f() {" + strings.Repeat("for i in 0..n {\n", depth) + body + strings.Repeat("}", depth+1)
	}
	assert.Equal(t, nest(7, "        "), Flatten(nest(7, "é += i;;")))
	for _, source := range []string{nest(6, "x += i;"), nest(7, "struct S;"), nest(7, "m!();"), nest(7, "g([0; 2]);"), nest(7, "g(|| 1);"), nest(6, "struct S where for<'a> S: T { x: u8 }")} {
		assert.Empty(t, Flatten(source), source)
	}
}
