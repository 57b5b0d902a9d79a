package refute_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

func TestTheHintNamesTheRepair(t *testing.T) {
	t.Parallel()
	for name, help := range map[string]string{
		"sync/mp_relaxed_flag":           "give the store on line 27 `Release` ordering, and the load on line 29 `Acquire` ordering",
		"sync/spin_lock_relaxed_unlock":  "give the update on line 23 `Release` ordering",
		"sync/last_block_missing_fence":  "give the update on line 30 `Acquire` ordering",
		"sync/broadcast_block_scope":     "give the store on line 25 the whole device's scope, and the load on line 27 the whole device's scope",
		"block/reduce_barrier_in_branch": "differs between threads",
		"block/rotate_missing_barrier":   "call `_syncthreads()` between lines",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			refutations := refute.Quick(t.Context(), lowertest.File(t, "../../../testdata/kernels/"+name+".rs")[0])
			require.NotEmpty(t, refutations)
			assert.Contains(t, refutations[0].Explanation.Help.String(), help)
		})
	}
}

func contracted(t *testing.T, requires string) *kernel.Kernel {
	t.Helper()
	return lowertest.File(t, lowertest.Write(t, "#![no_std]\n//@ requires "+requires+"\npub fn f(a: u32, b: u32) {}\n"))[0]
}

func TestTheSolverFindsALaunchThatSamplingMisses(t *testing.T) {
	t.Parallel()
	k := contracted(t, "a * 1021 + b * 7 == 77777777 && a <= 100000 && b <= 100000 && a % 13 == b % 11")
	launch, err := refute.Launch(t.Context(), k, refute.Options{Solver: "z3"})
	require.NoError(t, err)
	assert.Empty(t, refute.Broken(t.Context(), k, &launch))
}

func TestTheSolverBlamesTheClausesThatContradictEachOther(t *testing.T) {
	t.Parallel()
	_, err := refute.Launch(t.Context(), contracted(t, "a % 4 == 1 && a % 6 == 2"), refute.Options{Solver: "z3"})
	var unsatisfiable *refute.Unsatisfiable
	require.ErrorAs(t, err, &unsatisfiable)
	assert.Contains(t, err.Error(), "a % 6 == 2")
}

func TestAResultThatIsWrongAtTheEdgeOfATypeIsFound(t *testing.T) {
	t.Parallel()
	k := lowertest.File(t, lowertest.Write(t, `//@ requires out.len() == 1 && grid_dim.x * block_dim.x == 1
//@ ensures out[0] == a.abs()
pub fn magnitude(out: &mut [i32], a: i32) { out[0] = a.wrapping_abs() }`))[0]
	wrong := refute.Ensures(t.Context(), k, refute.QuickEndings)
	require.NotNil(t, wrong)
	assert.Contains(t, wrong.Explanation.Headline, "-2147483648")
}

// All threads together take millions of steps from the barrier to the next tile, and one alone few enough.
func TestARaceBehindALongLoopIsFoundWithShortBuffers(t *testing.T) {
	t.Parallel()
	k := lowertest.File(t, lowertest.Write(t, `#![feature(asm_experimental_arch, stdarch_nvptx)]
use core::arch::nvptx::*;
//@ requires block_dim.x == 128 && out.len() >= 128 * grid_dim.x
pub unsafe fn tiles(x: *const u32, out: *mut u32, tiles: usize) {
    let (t, mut sum) = (_thread_idx_x() as usize, 0);
    let tile: *mut u32;
    core::arch::asm!("{{ .shared .align 4 .b8 buf[512]; cvta.shared.u64 {}, buf; }}", out(reg64) tile);
    for k in 0..tiles {
        *tile.add(t) = *x.add(128 * k + t);
        _syncthreads();
        for j in 0..8192 { sum ^= *tile.add(j % 128) }
    }
    *out.add(128 * _block_idx_x() as usize + t) = sum;
}`))[0]
	found := refute.Search(t.Context(), k, []kernel.Property{kernel.Race}, refute.Options{})
	require.Len(t, found, 1)
	assert.Regexp(t, `x.len\(\) = \d{3}, out.len\(\) = 128, tiles = 2$`, found[0].Explanation.Launch.String())
}
