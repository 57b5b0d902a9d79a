package contract

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyLongChainsOutsideMacrosAreCut(t *testing.T) {
	chain := func(arms int) string { return "if é {}" + strings.Repeat(" else if é {}", arms) }
	assert.Equal(t, "fn f() {\n"+chain(15)+" ;    "+chain(15)+" ;    "+chain(2)+" }", CutElseChains("fn f() {\n"+chain(34)+" }"))
	for _, source := range []string{
		"fn f() { " + chain(15) + chain(15) + " }",
		"fn f() { m!({ " + chain(20) + " }) }",
		"macro_rules! m { () => { " + chain(20) + " } }",
		`const S: &str = "` + chain(20) + `";`,
	} {
		assert.Empty(t, CutElseChains(source), source)
	}
}
