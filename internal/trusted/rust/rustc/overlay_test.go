package rustc

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFlatteningKeepsTheDeclarations(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	chain := strings.Repeat("while v > 1 { ", 8) + "let _ = v + 2;" + strings.Repeat("}", 8) +
		strings.Repeat("if v == 1 { struct Inner; 1 } else ", 20) + "{ const LAST: u32 = 2; LAST }"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "other.rs"), []byte("pub struct Other;"), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "chain.rs"), []byte("mod other; pub fn f(v: u32) -> u32 { "+chain+" }"), 0o644))
	crate, err := buildFile(t.Context(), filepath.Join(dir, "chain.rs"), Options{})
	require.NoError(t, err)

	whole := declarationsFilter()
	require.NoError(t, crate.recompileTo(t.Context(), whole, "its declarations", printHIR))
	assert.Equal(t, string(whole.kept), string(crate.printShallowDeclarations(t.Context())))
}
