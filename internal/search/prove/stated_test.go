package prove_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
)

// restated lowers a labelled kernel with one `protocol` clause in place of its own.
func restated(t *testing.T, name, protocol string) (*lower.Result, error) {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(kernelsDir, name+".rs"))
	require.NoError(t, err)
	dir, err := filepath.Abs(kernelsDir)
	require.NoError(t, err)
	text := regexp.MustCompile(`//@ protocol.*\n`).ReplaceAllString(string(source), "")
	text = strings.Replace(text, "//@ requires", "//@ protocol "+protocol+"\n//@ requires", 1)
	text = strings.Replace(text, "../gpu.rs", filepath.Join(dir, "gpu.rs"), 1)
	return lower.Lower(t.Context(), lowertest.Entries(t, lowertest.Write(t, text))[0], lower.Options{})
}

func TestEachKindOfProtocolCanBeStated(t *testing.T) {
	t.Parallel()
	for name, protocol := range map[string]string{
		"sync/ticket_lock":               "ticket_lock(serving, draws = grid_dim.x, thread.x = 0)",
		"more_sync/blocks_in_turn":       "turns(turn, block.x = value)",
		"more_sync/first_visitor":        "claim(seen, free = value == 0)",
		"more_sync/last_block_countdown": "last_one(left, start = grid_dim.x, draws_each = 1)",
		"more_sync/reserve_ranges":       "counter(used, step = 3, draws = x.len())",
		"more_sync/shared_lock":          "spin_lock(lock)",
		"more_sync/work_queue":           "counter(next, until = x.len())",
	} {
		lowered, err := restated(t, name, protocol)
		require.NoError(t, err, name)
		result := prove.Prove(t.Context(), lowered.Kernel, prove.Options{})
		assert.Empty(t, result.FailedProtocols, name)
		assert.Empty(t, result.Open, name)
	}
}

func TestAFalseProtocolProvesNothingAndSaysWhy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, protocol, why string }{
		{"mirrored_flags", "flag(flags, block.x = cell)", "this access"},
		{"mirrored_flags", "flag(flags)", "which one thread raises"},
		{"mirrored_flags", "flag(data)", "no atomic operation on `data`"},
		{"epoch_flag", "flag(ready, start = 0)", "what `ready` starts as"},
		{"versioned_lock", "spin_lock(version, start = version[0], free = false)", "no access that may race"},
	} {
		lowered, err := restated(t, "stated/"+c.name, c.protocol)
		require.NoError(t, err, c.protocol)
		result := prove.Prove(t.Context(), lowered.Kernel, prove.Options{Wanted: []kernel.Property{kernel.Race}})
		assert.Equal(t, c.name == "versioned_lock", len(result.Established) > 0, "%s: only that lock can be inferred", c.protocol)
		require.Len(t, result.FailedProtocols, 1, c.protocol)
		assert.Contains(t, result.FailedProtocols[0].Why, c.why, c.protocol)
	}
	_, err := restated(t, "more_sync/shared_lock", "spin_lock(lok)")
	assert.ErrorContains(t, err, "kernels.rs:10: `lok` is no buffer")
}
