package prove_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/prove"
)

const openKernels = `#![feature(stdarch_nvptx)]
use core::arch::nvptx::*;
//@ requires starts.len() > block_dim.x
pub unsafe fn row(starts: *const u32, col: *const u32) -> u32 {
    let (mut k, mut sum) = (*starts.add(_thread_idx_x() as usize) as usize, 0);
    while k < *starts.add(_thread_idx_x() as usize + 1) as usize { sum ^= *col.add(k); k += 1 }
    sum
}
pub fn indexed(x: &[u32], n: u32, m: u32) -> u32 { if n < 100 { x[(n * m) as usize] } else { 0 } }
//@ requires grid_dim.x == 1 && a.len() > 2 * block_dim.x
pub unsafe fn shift(a: *mut u32) { let p = a.add(2 * _thread_idx_x() as usize); *p = *p.add(2) }
pub unsafe fn search(x: &[u32], out: *const u32, mut key: u64) -> u32 {
    let mut at = 1;
    while key > 1 { at = 2 * at + *out.add(at) as usize % 2; key /= 2 }
    at as u32
}`

func TestAnOpenGoalIsShownInTheNamesOfTheSource(t *testing.T) {
	t.Parallel()
	goals := map[string]string{
		"row":     "k < col.len(), given k < starts[thread_idx.x + 1]",
		"indexed": "((n * m) as u32) < x.len(), given n < 100",
		"shift":   "a[2 * thread_idx.x + 2] of one thread does not overlap a[2 * thread_idx.x] of another, unless they synchronise in between",
		"search":  "at < out.len(), given 1 < key",
	}
	for _, k := range lowertest.File(t, lowertest.Write(t, openKernels)) {
		open := prove.Prove(t.Context(), k, prove.Options{IsRefuted: prove.KnownToFault}).Open
		require.NotEmpty(t, open, k.Name)
		assert.Equal(t, goals[k.Name], open[0].Goal)
		assert.Equal(t, k.Name == "search", open[0].Limit != "", k.Name)
	}
}
