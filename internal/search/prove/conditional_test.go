package prove_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

func conditionalProof(t *testing.T, source string) *prove.ConditionalProof {
	t.Helper()
	conditional := prove.ProveConditionally(t.Context(), lowertest.File(t, lowertest.Write(t, header+source))[0])
	assert.Equal(t, kernel.Properties, conditional.Established)
	return conditional
}

func TestALoopWithNoBoundOwesItsInvariant(t *testing.T) {
	t.Parallel()
	conditional := conditionalProof(t, `
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
//@ requires 1 <= n && n <= 1000 && step <= 1000
pub fn counting(flag: &AtomicU32, n: u64, step: u64) {
    let (mut a, mut b) = (0u32, 0u64);
    //@ invariant b == a * step % n
    while a < 1000 {
        if flag.load(Relaxed) == 1 { a += 1; b = (b + step) % n; }
    }
    assert!(b == a as u64 * step % n);
}`)
	require.Len(t, conditional.OpenGoals, 1)
	assert.Equal(t, "an iteration breaks the invariant", conditional.OpenGoals[0].What)
}

func TestOnlyThePropertyThatIsOpenOwesAGoal(t *testing.T) {
	t.Parallel()
	conditional := conditionalProof(t, `
//@ requires grid_dim.x == 1 && block_dim.x == n && n <= 256 && out.len() >= n && stride * inverse % n == 1
pub unsafe fn permute(out: *mut u32, n: u32, stride: u32, inverse: u32) { unsafe {
    let tile: *mut u32;
    core::arch::asm!("{{ .shared .align 4 .b32 tile[256]; cvta.shared.u64 {}, tile; }}", out(reg64) tile);
    let (t, n) = (_thread_idx_x() as usize, n as usize);
    *tile.add(t) = inverse;
    _syncthreads();
    *out.add(t * stride as usize % n) = *tile.add(n - 1 - t);
}}`)
	assert.Len(t, conditional.GoalsOf(kernel.Race), 1)
	assert.Empty(t, conditional.GoalsOf(kernel.Barrier, kernel.Memory, kernel.Panic))
}
