package lower_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/search/spec"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

// searchedVerdict is the verdict that the searches would put to Coq.
func searchedVerdict(ctx context.Context, k *kernel.Kernel) string {
	if slices.ContainsFunc(refute.Quick(ctx, k), func(r refute.Refutation) bool { return r.RestsOn == nil }) {
		return "refuted"
	}
	if len(k.Contract.Ensures) > 0 {
		if wrong := refute.Ensures(ctx, k, refute.QuickEndings); wrong != nil && wrong.RestsOn == nil {
			return "refuted"
		}
		if _, open := spec.Prove(ctx, k); open != nil {
			return "unknown"
		}
	}
	if len(prove.Prove(ctx, k, prove.Options{Wanted: kernel.Properties}).Established) < len(kernel.Properties) {
		return "unknown"
	}
	return "proved"
}

func TestArithmeticIsTheBackends(t *testing.T) {
	dialects := map[string]rustc.Dialect{"stock": rustc.Stock, "rustcuda": rustc.RustCUDA, "oxide": rustc.CUDAOxide}
	for _, entry := range lowertest.Entries(t, "testdata/backends.rs") {
		t.Run(entry.Name, func(t *testing.T) {
			words := strings.Split(entry.Name, "_")
			require.Contains(t, dialects, words[0])
			entry.Crate.Dialect = dialects[words[0]]
			result, err := lower.Lower(t.Context(), entry, lower.Options{})
			require.NoError(t, err)
			assert.Equal(t, words[len(words)-1], searchedVerdict(t.Context(), result.Kernel))
		})
	}
}

func TestLocalArraysFitAThread(t *testing.T) {
	_, err := lowerSource(t, `pub unsafe fn k(i: usize, out: *mut u128) {
    let (mut a, mut b, mut c) = ([0; 16384], [0; 16384], [0; 2]);
    (a[i], b[i], c[i]) = (1, 2, 3);
    *out = a[i / 2] + b[i / 2] + c[i / 2];
}`, lower.Options{})
	assert.ErrorContains(t, err, "524320 bytes of local arrays")
}
