package lower_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
)

func TestDumpsOfOtherCompilers(t *testing.T) {
	t.Parallel()
	for _, dump := range []string{"1.85.mir", "1.90.mir", "1.97-nightly.mir", "1.102-nightly.mir"} {
		draft, err := lower.NewDraft(t.Context(), lowertest.Entries(t, filepath.Join("testdata", "compilers", dump))[0], lower.Options{})
		require.NoError(t, err, dump)
		faults := func(lengths string) []refute.SampledFault {
			clauses, err := contract.Requiring("total.len() >= 1", lengths)
			require.NoError(t, err)
			k, err := draft.With(clauses)
			require.NoError(t, err)
			sample := refute.Probe(t.Context(), k)
			require.True(t, sample.Ran)
			return sample.Faults
		}
		assert.Empty(t, faults("weights.len() >= x.len()"), dump)
		short := faults("weights.len() + 1 == x.len()")
		require.Len(t, short, 1, dump)
		assert.Equal(t, kernel.Memory, short[0].Property, dump)
	}
}

func TestOrderingsInAnIntrinsicsName(t *testing.T) {
	t.Parallel()
	lowered, err := lower.Lower(t.Context(), lowertest.Entries(t, filepath.Join("testdata", "compilers", "exchange-1.85.mir"))[0], lower.Options{})
	require.NoError(t, err)
	var orders []kernel.Ordering
	for _, block := range lowered.Kernel.Blocks {
		for _, statement := range block.Statements {
			if update, ok := statement.Instruction.(kernel.Update); ok {
				orders = append(orders, update.Success, update.Failure)
			}
		}
	}
	assert.Equal(t, []kernel.Ordering{kernel.Release, kernel.Acquire}, orders)
}

func TestIntrinsicsOfALaterRelease(t *testing.T) {
	t.Parallel()
	lowered, err := lower.Lower(t.Context(), lowertest.Entries(t, filepath.Join("testdata", "compilers", "renamed-1.102-nightly.mir"))[0], lower.Options{})
	require.NoError(t, err)
	sample := refute.Probe(t.Context(), lowered.Kernel)
	require.True(t, sample.Ran)
	assert.Empty(t, sample.Faults)
}
