package soundness_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

// loopPhrases make loops and waits, each near the line between ending and hanging.
var loopPhrases = map[string]phrase{
	"statement": {
		leaves: lines(`
{ let mut at = $from as $T; while at $below $bound as $T { v ^= at as u32; at += $step as $T; } }
{ let mut left = $bound as $T; while left $above 0 { v += 1; left $shrinks; } }
{ let mut size = $from as $T; while size < $bound as $T { size $grows; } v += size as u32; }
for at in ($from as $T..=$bound as $T).step_by($small) { v ^= at as u32; }
{ let (mut low, mut high) = (0, x.len()); while low < high { let mid = low + (high - low $nudge) / 2; if x.get(mid) < Some(&v) { low = mid $raise } else { high = mid } } }
{ let (mut a, mut b) = (n, m); while b $above 0 { (a, b) = $euclid; } v += a; }
{ let mut at = 0; while at < x.len() { if x[at] == $small { $skips } at += 1; } }
{ let mut seen = cells[0].load(Relaxed); while let Err(found) = cells[0].$exchange(seen, $update, Relaxed, Relaxed) { $retry } }
{ while $locked {} v += 1; $unlock }
{ let ticket = cells[2].fetch_add($stride, Relaxed); while cells[3].load(Acquire) != ticket {} $serve }
{ if $raiser { cells[4].store($stride, Release); } $pause while cells[4].load(Acquire) $lowered {} }
{ if t == 0 { cells[5].fetch_add(1, Release); while cells[5].load(Acquire) $short $arrivals {} } $pause }
if t == 0 { if $waiter { while ready[$neighbour].load(Acquire) == 0 {} } ready[b as usize].store(1, Release); }`),
		others: lines(`
$statement
$statement
$statement $statement
if $condition { $statement }
if $condition { return; } $statement
for _ in 0..2 { $statement }`),
	},
	"from":      {leaves: []string{"0u32", "1u32", "1u32", "t", "m"}},
	"bound":     {leaves: []string{"n", "n", "(n % 100)", "(n / 2)", "x.len()", "255u32"}},
	"step":      {leaves: []string{"1u32", "1u32", "$small_u32", "m", "(m % 4 + 1)", "gpu::block_dim_x()"}},
	"below":     {leaves: []string{"<", "<", "<", "<=", "!="}},
	"above":     {leaves: []string{">", ">", "!="}},
	"shrinks":   {leaves: []string{"-= 1", "-= $small", "/= 2", ">>= 1", "&= left - 1", "-= left / 2"}},
	"grows":     {leaves: []string{"*= 2", "+= size / 2 + 1", "= size.saturating_mul(2).max(1)"}},
	"nudge":     {leaves: []string{"", "", "", "+ 1"}},
	"raise":     {leaves: []string{"+ 1", "+ 1", ""}},
	"euclid":    {leaves: []string{"(b, a % b)", "(b, a % b)", "(b, a / b)", "if a > b { (a - b, b) } else { (a, b - a) }"}},
	"skips":     {leaves: []string{"break;", "at += 1; continue;", "continue;", "at /= 2;"}},
	"exchange":  {leaves: []string{"compare_exchange", "compare_exchange_weak"}},
	"update":    {leaves: []string{"seen + 1", "seen.max(t)", "seen"}},
	"retry":     {leaves: []string{"seen = found;", "seen = found;", "seen = cells[0].load(Relaxed);", "v += found;", "seen = found + 1;"}},
	"locked":    {leaves: []string{"cells[1].swap(1, Acquire) != 0", "cells[1].compare_exchange(0, 1, Acquire, Relaxed).is_err()"}},
	"unlock":    {leaves: []string{"$free", "$free", "$free", "if $condition { $free }", "gpu::sync_threads(); $free", "cells[1].store(t % 2, Release);"}},
	"free":      {leaves: []string{"cells[1].store(0, Release);", "cells[1].swap(0, Release);"}},
	"stride":    {leaves: []string{"1", "1", "1", "2"}},
	"serve":     {leaves: []string{"cells[3].store(ticket + 1, Release);", "cells[3].fetch_add(1, Release);", "if $condition { cells[3].fetch_add(1, Release); }"}},
	"raiser":    {leaves: []string{"t == 0", "t == 0", "t == 1", "t == 0 && b == 0", "t == 0 && b + 1 == gpu::grid_dim_x()"}},
	"lowered":   {leaves: []string{"== 0", "== 0", "!= 1"}},
	"pause":     {leaves: []string{"", "gpu::sync_threads();"}},
	"short":     {leaves: []string{"<", "<", "!=", "<="}},
	"arrivals":  {leaves: []string{"gpu::grid_dim_x()", "gpu::grid_dim_x()", "2", "b + 1"}},
	"waiter":    {leaves: []string{"b > 0", "b > 0", "b > 0 && b + 1 < gpu::grid_dim_x()", "true"}},
	"neighbour": {leaves: []string{"b as usize - 1", "b as usize - 1", "b as usize / 2", "b as usize + 1"}},
	"condition": {leaves: []string{"t == 0", "t < $small", "b % 2 == 0", "n > $small", "v != $small"}},
	"blocks": {leaves: []string{
		"requires grid_dim.x <= resident_blocks", "requires grid_dim.x <= resident_blocks", "allow ordered_blocks", "requires grid_dim.x == 1", "allow early_exit",
	}},
}

const loopingKernel = `//@ $blocks
//@ requires block_dim.x <= 64 && cells.len() == 6 && ready.len() > grid_dim.x
//@ requires cells[1] == 0 && cells[2] == 0 && cells[3] == 0 && cells[4] == 0 && cells[5] == 0
//@ requires forall b in 0..ready.len(): ready[b] == 0
pub unsafe extern "ptx-kernel" fn k%d(x: &[u32], cells: &[AtomicU32], ready: &[AtomicU32], out: &AtomicU32, n: u32, m: u32) {
    let (t, b, mut v) = (gpu::thread_idx_x(), gpu::block_idx_x(), m);
    $statement
    out.store(v, Relaxed);
}
`

// cuq looks for a hang only where it has no proof, so this looks for one in every kernel.
func TestNoRandomKernelThatHangsIsProvedToEnd(t *testing.T) {
	t.Parallel()
	counts := newTally(t)
	for first := 0; first < *kernels; first += batch {
		t.Run(fmt.Sprint(first), func(t *testing.T) {
			t.Parallel()
			d := dice{rand.New(rand.NewPCG(*seed, uint64(first))), loopPhrases}
			sources := make([]string, min(batch, *kernels-first))
			for i := range sources {
				sources[i] = d.expand(fmt.Sprintf(loopingKernel, i), "", 1)
			}
			path := lowertest.Write(t, kernelHeader(t)+"use core::sync::atomic::{AtomicU32, Ordering::*};\n"+strings.Join(sources, ""))
			options := verify.Options{Properties: []string{judge.Termination}, Jobs: 1, Timeout: time.Minute, NoCache: true}
			result, err := verify.Run(t.Context(), []string{path}, options)
			require.NoError(t, err)
			require.Len(t, result.Kernels, len(sources))
			for i, k := range lowertest.File(t, path) {
				reported := result.Kernels[i]
				require.Equal(t, k.Name, reported.Name)
				assert.NotContains(t, fmt.Sprint(reported.Properties[0].Findings, reported.Warnings), "bug in cuq", sources[i])
				switch {
				case reported.Verdict == judge.Refuted:
					counts.refuted.Add(1)
				case reported.Verdict != judge.Proved:
					counts.open.Add(1)
					t.Log(reported.Properties[0].Findings, "\n", sources[i])
				case assert.Nil(t, refute.FindHang(t.Context(), k, refute.HangOptions{Work: refute.QuickHangs}), sources[i]):
					counts.proved.Add(1)
				}
			}
		})
	}
}
