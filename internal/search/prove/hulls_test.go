package prove_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// rows has each thread store to 16 elements of a row of 20, and then to the element last.
func rows(t *testing.T, last int) *kernel.Kernel {
	t.Helper()
	var stores strings.Builder
	for i := range 16 {
		fmt.Fprintf(&stores, "*y.add(20 * t + %d) = 0; ", i)
	}
	return lowertest.File(t, lowertest.Write(t, header+fmt.Sprintf(`
//@ requires grid_dim.x == 1 && y.len() >= 40 * block_dim.x
pub unsafe fn rows(y: *mut u32) { unsafe { let t = _thread_idx_x() as usize; %s *y.add(20 * t + %d) = 1; } }`, &stores, last)))[0]
}

func TestARowOfStoresHasOneGoalAndCoqRejectsAStoreOutsideItsHull(t *testing.T) {
	t.Parallel()
	k, racy := rows(t, 19), rows(t, 20)
	result := prove.Prove(t.Context(), k, prove.Options{Wanted: []kernel.Property{kernel.Race}})
	require.Empty(t, result.Open)
	assert.LessOrEqual(t, len(result.Outline.ForRace), 2)
	coqtest.Accepts(t, checking(k, result.Outline, kernel.Race))

	assert.NotContains(t, prove.Prove(t.Context(), racy, prove.Options{}).Established, kernel.Race)
	coqtest.Rejects(t, checking(racy, result.Outline, kernel.Race))
	result.Outline.Hulls.Places[16].Strides++
	coqtest.Rejects(t, checking(racy, result.Outline, kernel.Race))
}
