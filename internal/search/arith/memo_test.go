package arith

import (
	"runtime"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"

	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// It is not parallel, since the other tests' searches are within no Use.
func TestTermsAreForgottenOnlyOutOfUse(t *testing.T) {
	release := Use()
	seen := weak.Make(atomOf(term.Var(987654), nil).term)
	Forget()
	runtime.GC()
	assert.NotNil(t, seen.Value())
	release()
	Forget()
	runtime.GC()
	assert.Nil(t, seen.Value())
}
