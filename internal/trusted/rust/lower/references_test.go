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
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
)

// verdictWithCalls adds to [searchedVerdict] the rule on references between threads.
func verdictWithCalls(ctx context.Context, result *lower.Result) string {
	verdict := searchedVerdict(ctx, result.Kernel)
	for _, call := range result.SynchronisingCalls {
		if call.FirstRun != nil && len(refute.Sharings(ctx, result.Kernel, call.FirstRun, refute.Quick(ctx, call.FirstRun), "")) > 0 {
			return "refuted"
		}
		proof := prove.Prove(ctx, call.Unordered, prove.Options{Wanted: []kernel.Property{kernel.Race}})
		if verdict == "proved" && !slices.Contains(proof.Established, kernel.Race) {
			verdict = "unknown"
		}
	}
	return verdict
}

func TestReferencesAreFollowedThroughCalls(t *testing.T) {
	for _, entry := range lowertest.Entries(t, "testdata/references.rs") {
		t.Run(entry.Name, func(t *testing.T) {
			result, err := lower.Lower(t.Context(), entry, lower.Options{})
			require.NoError(t, err)
			assert.Equal(t, entry.Name[strings.LastIndex(entry.Name, "_")+1:], verdictWithCalls(t.Context(), result))
		})
	}
}
