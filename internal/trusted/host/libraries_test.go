//go:build network

package host

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/trusted/host/store"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// The real cudarc and cust give a stand-in for the driver the launches that the summaries say.
func TestSummariesAgreeWithTheLibraries(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/libraries")))
	run(t, dir, nil, "rustc", "--edition=2021", "--crate-type=cdylib", "--crate-name=cuda", "driver.rs")
	environment := []string{"DOCS_RS=1", "LD_LIBRARY_PATH=" + dir, "RUSTFLAGS=-L " + dir + " -Clink-arg=-lcuda"}
	native := run(t, dir, environment, "cargo", "run", "--quiet", "--package", "probe")

	var summarised []string
	for _, v := range visitsIn(t, dir) {
		require.Len(t, v.Arguments, 2, v.Obstacle)
		buffer := v.Arguments[0].(*store.Buffer)
		allocation := buffer.Allocations[0]
		offset := buffer.Address.Replace(map[*term.Term]*term.Term{allocation.Base: term.Zero})
		summarised = append(summarised, fmt.Sprint(v.Shape, " byte ", offset, " of ", allocation.Bytes, ", ", v.Arguments[1].(store.Number).Term))
	}
	assert.Equal(t, native, summarised)
}
