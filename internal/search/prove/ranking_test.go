package prove_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

func rankLoops(t *testing.T, k *kernel.Kernel) *prove.Result {
	t.Helper()
	result := prove.Prove(t.Context(), k, prove.Options{Wanted: []kernel.Property{kernel.Barrier}, Termination: true})
	require.NotNil(t, result.Ranking)
	return result
}

func TestEachLoopThatEndsHasARankAndNoOther(t *testing.T) {
	t.Parallel()
	for _, k := range lowertest.File(t, "testdata/loops.rs") {
		t.Run(k.Name, func(t *testing.T) {
			assert.Equal(t, strings.HasPrefix(k.Name, "endless_"), len(rankLoops(t, k).Ranking.Unranked) > 0)
		})
	}
}
