package suggest_test

import (
	"context"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/driver/suggest"
	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
)

const bounded = `#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
use core::arch::nvptx::*;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
unsafe fn index() -> usize { _block_idx_x() as usize * _block_dim_x() as usize + _thread_idx_x() as usize }
pub unsafe extern "ptx-kernel" fn guarded(a: *mut u32, n: usize) { if index() < n { *a.add(index()) = 0 } }
pub unsafe extern "ptx-kernel" fn inclusive(a: *mut u32, n: usize) { if index() <= n { *a.add(index()) = 0 } }
pub unsafe extern "ptx-kernel" fn unguarded(a: *mut u32) { *a.add(2 * index() + 1) = 0 }
pub unsafe extern "ptx-kernel" fn rows(a: *mut u32, h: usize, w: usize) {
    if index() < h { for j in 0..w { *a.add(index() * w + j) = 0 } }
}
pub unsafe extern "ptx-kernel" fn divides(a: *mut u32, d: u32) { if index() == 0 { *a = 7 / d } }
pub unsafe extern "ptx-kernel" fn strided(n: u32, step: u32) { let mut i = 0; while i < n { i += step } }
pub unsafe extern "ptx-kernel" fn meet(count: &AtomicU32) {
    if _thread_idx_x() == 0 { count.fetch_add(1, Relaxed); while count.load(Relaxed) < _grid_dim_x() as u32 {} }
}
pub unsafe extern "ptx-kernel" fn per_warp() {
    let (cells, t): (*mut u32, _);
    core::arch::asm!("{{ .shared .align 4 .b8 cells[12]; cvta.shared.u64 {}, cells; }}", out(reg64) cells);
    t = _thread_idx_x() as usize;
    if t % 32 == 0 { *cells.add(t / 32) = 1 }
    _syncthreads();
    cells.add(2).read_volatile();
}
pub unsafe extern "ptx-kernel" fn unwraps(a: &[u32], j: usize) { core::hint::black_box(a.get(j).copied().unwrap()); }
pub unsafe extern "ptx-kernel" fn traps(a: &[i32]) { if index() < a.len() && a[index()] < 0 { trap() } }
#[derive(Clone, Copy)] pub enum Sign { Minus = -1, Plus = 1 }
pub unsafe extern "ptx-kernel" fn tags(a: &[u8]) { if index() < a.len() { core::hint::black_box(*a.as_ptr().cast::<Sign>().add(index())); } }
pub unsafe extern "ptx-kernel" fn detours(a: *mut u32, b: &AtomicU32) {
    let t = index();
    if t >= 100 { return }
    if t < 10 { b.load(Relaxed); } if t < 20 { b.load(Relaxed); } if t < 30 { b.load(Relaxed); } if t < 40 { b.load(Relaxed); }
    *a.add(3 * t) = 0;
}
pub unsafe extern "ptx-kernel" fn idle(_a: *mut u32) {}`

func TestInferFindsTheMildestBound(t *testing.T) {
	got := map[string]string{}
	for _, entry := range lowertest.Entries(t, lowertest.Write(t, bounded)) {
		draft := func(ctx context.Context, clauses *contract.Contract) (*ir.Draft, error) {
			entry.Contract = clauses
			return lower.NewDraft(ctx, entry, lower.Options{})
		}
		suggestion, err := suggest.Infer(t.Context(), verify.Amendable{Stated: entry.Contract, Draft: draft})
		require.NoError(t, err)
		got[entry.Name] = strings.Join(suggestion.Requires, "; ")
	}
	assert.Equal(t, map[string]string{
		"guarded":   "a.len() >= n",
		"inclusive": "a.len() > n",
		"unguarded": "a.len() >= 2 * grid_dim.x * block_dim.x",
		"rows":      "a.len() >= h * w",
		"divides":   "d >= 1; a.len() >= 1",
		"strided":   "n + step <= 4294967296; step >= 1",
		"meet":      "*count == 0; grid_dim.x <= resident_blocks",
		"per_warp":  "block_dim.x == 96",
		"unwraps":   "a.len() > j",
		"traps":     "forall i in 0..a.len(): a[i] >= 0",
		"tags":      "forall i in 0..a.len(): (a[i] == 255) || (a[i] == 1)",
		"detours":   "a.len() >= 298",
		"idle":      "",
	}, got)
}

// No run has row 2, which the search for bounds allows for and the prover cannot rule out.
const spilling = `#![feature(abi_ptx, stdarch_nvptx)]
use core::arch::nvptx::*;
pub unsafe extern "ptx-kernel" fn spills(a: &mut [[f32; 2]], b: *mut u32) {
    let i = _block_idx_x() as usize * _block_dim_x() as usize + _thread_idx_x() as usize;
    if i < a.len() {
        let cells = &mut a[i];
        cells[0] = 10.0;
        cells[(cells[0] as usize & 1) + 1] = 1.0;
        *b.add(i) = 0;
    }
}`

func TestAnUnprovedGuessStaysOnlyIfItAvoidsAFault(t *testing.T) {
	entry := lowertest.Entries(t, lowertest.Write(t, spilling))[0]
	requires := func(excludes string) []string {
		suggestion, err := suggest.Infer(t.Context(), verify.Amendable{
			Draft: func(ctx context.Context, clauses *contract.Contract) (*ir.Draft, error) {
				entry.Contract = clauses
				return lower.NewDraft(ctx, entry, lower.Options{})
			},
			Excludes: func(context.Context, *kernel.Kernel) string { return excludes },
		})
		require.NoError(t, err)
		return suggestion.Requires
	}
	assert.Len(t, requires(""), 2)
	assert.Equal(t, []string{"b.len() >= a.len()"}, requires("a launch breaks it"))
}

func TestEntriesMakeOneTOMLFileWithOnlyConfirmedClauses(t *testing.T) {
	clauses := []string{"n > 0", "it's \"odd\" \\ \a"}
	entry := func(name string, verdict judge.Verdict, clauses []string) suggest.Outcome {
		return suggest.Outcome{Suggestion: suggest.Suggestion{Requires: clauses}, Table: name, Report: &verify.Kernel{Name: name, Verdict: verdict}}
	}
	var file struct {
		Kernels map[string]map[string][]string
	}
	text := suggest.TOML([]suggest.Outcome{
		entry("m::größe<'a>\a", judge.Proved, clauses), entry("ab", judge.Proved, clauses[:1]), entry("open", judge.Unknown, clauses),
	})
	require.NoError(t, toml.Unmarshal([]byte(text), &file))
	assert.Equal(t, clauses, file.Kernels["m::größe<'a>\a"]["requires"])
	assert.Equal(t, clauses[:1], file.Kernels["ab"]["requires"])
	assert.Empty(t, file.Kernels["open"])
}

func TestInferTriesTheCratesShapeOnAWait(t *testing.T) {
	source := strings.Split(bounded, "pub ")[0] + `pub unsafe extern "ptx-kernel" fn k(count: &AtomicU32) { count.fetch_add(1, Relaxed); while count.load(Relaxed) < 24 {} }`
	entry := lowertest.Entries(t, lowertest.Write(t, source))[0]
	draft := func(ctx context.Context, clauses *contract.Contract) (*ir.Draft, error) {
		entry.Contract = clauses
		return lower.NewDraft(ctx, entry, lower.Options{})
	}
	suggestion, err := suggest.Infer(t.Context(), verify.Amendable{Draft: draft, Shape: []string{"block_dim.x == 24", "grid_dim.x == 1"}})
	require.NoError(t, err)
	assert.Contains(t, suggestion.Requires, "block_dim.x == 24")
}
