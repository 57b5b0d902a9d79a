package compiled_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/trusted/compiled"
	"github.com/cuq-verifier/cuq/internal/trusted/emitted"
)

const (
	proved = "proved"
	weaker = "fault: this .* is compiled to something weaker"
	split  = "fault: the compiler has copied a barrier"
)

// compileBodies makes a kernel of each body, in one run of rustc.
func compileBodies(t *testing.T, bodies map[string]string) map[string]subject {
	t.Helper()
	source := `#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]
use core::arch::{asm, nvptx::*};
use core::sync::atomic::{Ordering::*, *};
`
	for _, name := range slices.Sorted(maps.Keys(bodies)) {
		source += fmt.Sprintf(`#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn %s(a: &AtomicU32, b: &AtomicU32, byte: &[AtomicU8], x: *const u32, f: *const f32, y: *mut u32, n: usize) {
    let t = _thread_idx_x() as usize; %s
}
`, name, bodies[name])
	}
	all := map[string]subject{}
	for _, s := range compileAll(t, lowertest.Write(t, source)) {
		all[s.kernel.Name] = s
	}
	require.Len(t, all, len(bodies))
	return all
}

func outcome(result *compiled.Result) string {
	switch {
	case len(result.Faults) > 0:
		return "fault: " + result.Faults[0].Message
	case len(result.Doubts) > 0:
		return "doubt: " + result.Doubts[0].Message
	}
	return proved
}

func TestShapesOfSynchronisation(t *testing.T) {
	t.Parallel()
	cases := map[string]struct{ outcome, body string }{
		"orderings_by_thread":      {proved, `if t % 2 == 0 { a.compare_exchange(0, 1, Acquire, Relaxed); } else { a.compare_exchange(0, 1, Relaxed, Relaxed); }`},
		"orderings_by_parameter":   {proved, `if n > 3 { while a.compare_exchange(0, 1, Relaxed, Relaxed).is_err() {} } else { while a.compare_exchange(0, 1, AcqRel, Acquire).is_err() {} }`},
		"orderings_by_data":        {proved, `if *x.add(t) > 7 { a.compare_exchange(0, 1, Release, Relaxed); } else { a.compare_exchange(0, 1, Relaxed, Relaxed); }`},
		"orderings_by_float":       {proved, `if *f.add(t) > 0.5 { a.compare_exchange(0, 1, Release, Relaxed); } else { a.compare_exchange(0, 1, Acquire, Relaxed); }`},
		"orderings_by_ticket":      {proved, `if b.fetch_add(1, Relaxed) == 77 { a.compare_exchange(0, 1, SeqCst, SeqCst); } else { a.compare_exchange(0, 1, Relaxed, Relaxed); }`},
		"one_side_unsampled":       {proved, `if n == 123457 { a.compare_exchange(0, 1, Release, Relaxed); } else { a.compare_exchange(0, 1, Relaxed, Relaxed); }`},
		"loop_after_loop":          {proved, `while a.compare_exchange_weak(0, 1, Relaxed, Relaxed).is_err() {} while a.compare_exchange_weak(0, 1, Acquire, Relaxed).is_err() {}`},
		"lock_in_a_loop":           {proved, `for i in 0..n { while a.compare_exchange(0, 1, Acquire, Relaxed).is_err() {} *y += 1; while a.compare_exchange(1, 0, Release, Relaxed).is_err() {} }`},
		"two_polls":                {proved, `while a.load(Relaxed) == 0 {} while b.load(Acquire) == 0 {} *y = 1;`},
		"volatile_poll":            {proved, `for i in 0..n { while y.read_volatile() == 0 {} if i > 2 { b.load(Acquire); } }`},
		"peeled":                   {proved, `for i in 0..n { if i == 0 { a.load(Acquire); } else { a.load(Relaxed); } }`},
		"merged_updates":           {proved, `_syncthreads(); if t < n { a.fetch_add(1, Relaxed); } else { b.fetch_add(1, Relaxed); }`},
		"merged_fences":            {proved, `*y = 1; fence(Release); fence(AcqRel); a.store(1, Relaxed); fence(SeqCst); fence(SeqCst);`},
		"fence_after_retries":      {proved, `while a.swap(1, Acquire) != 0 { while a.load(Relaxed) != 0 {} } fence(Acquire); *y += 1; a.store(0, Release);`},
		"jump_table":               {proved, `let v = match *x.add(t) { 0 => *x.add(9), 1 => *x.add(3) * 3, 2 => *x.add(n) / 7, 3 => { *y = 2; 4 } 4 => *x.add(2) ^ 5, 5 => { *y.add(1) = 3; 8 } 6 => *x.add(7) + 2, _ => 0 }; *y.add(t) = v; _syncthreads();`},
		"loops_for_updates":        {proved, `a.fetch_nand(3, AcqRel); b.fetch_add(1, Relaxed); a.fetch_nand(1, Relaxed);`},
		"panics":                   {proved, `let s = core::slice::from_raw_parts(x, n); let v: u32 = s[t..t + 2].iter().sum(); assert!(v > 0, "v {v}"); _syncthreads(); *y.add(t) = s[v as usize] / v;`},
		"uniform_branch":           {proved, `if n > 5 { *y.add(t) = 1; } _syncthreads(); if n > 5 { *y.add(t) += 1; }`},
		"barriers_of_two_loops":    {proved, `let mut i = t; while i < n * 64 { _syncthreads(); i += 64; } for _ in 0..n { _syncthreads(); }`},
		"both_sides_unsampled":     {"doubt: could not tell whether", `*y.add(t) = 1; _syncthreads(); if *y.add(t / 2) > 7 { a.compare_exchange(0, 1, Release, Relaxed); } else { a.compare_exchange(0, 1, Relaxed, Relaxed); }`},
		"weak_on_one_side":         {weaker, `if t % 2 == 0 { a.swap(1, Acquire); } else { a.swap(1, Relaxed); }`},
		"weak_beside_strong":       {weaker, `if t % 2 == 0 { a.fetch_add(1, Acquire); } else { a.compare_exchange(0, 1, Acquire, Relaxed); }`},
		"one_fence_for_many_cells": {weaker, `fence(Release); for i in 0..n { (*(y as *const AtomicU32).add(i)).fetch_add(1, Release); }`},
		"split_after_a_spin":       {split, `if t == 0 { while a.load(Acquire) == 0 {} } _syncthreads(); if t == 0 { a.store(0, Release); }`},
		"split_by_a_locked_read":   {"doubt: could not rule out", `while a.compare_exchange(0, 1, Acquire, Relaxed).is_err() {} let v = *y; *y = v + 1; a.store(0, Release); if v == 0 { *y.add(1) = 1; } _syncthreads(); if v == 0 { *y.add(2) = 1; }`},
		"split_by_a_ticket":        {"doubt: could not rule out", `let v = a.fetch_add(1, Relaxed) as usize; if v < n { *y.add(v) = 1; } _syncthreads(); if v < n { *y.add(v) += 1; }`},
		"byte_lock":                {"fault: this 8-bit atomic update", `while byte[0].swap(1, Relaxed) != 0 {} fence(Acquire); *y += 1; byte[0].store(0, Release);`},
		"byte_among_others":        {"doubt: this 8-bit atomic update", `byte[t].fetch_or(1, Relaxed); byte[n].load(Relaxed);`},
		"byte_flag":                {proved, `byte[0].store(1, Release); while byte[1].load(Acquire) == 0 {}`},
	}
	bodies := map[string]string{}
	for name, c := range cases {
		bodies[name] = c.body
	}
	var code *emitted.Module
	for name, s := range compileBodies(t, bodies) {
		if code == nil {
			code = parse(t, s.text)
		}
		assert.Regexp(t, "^"+cases[name].outcome, outcome(s.checkIn(t, code)), name)
		assert.True(t, compiled.Applies(s.kernel), name)
	}
}

func TestExchangedOrderingsAreRefuted(t *testing.T) {
	t.Parallel()
	const strong, weak = "a.compare_exchange(0, 1, Acquire, Relaxed)", "a.compare_exchange(0, 1, Relaxed, Relaxed)"
	for name, s := range compileBodies(t, map[string]string{
		"sides":     fmt.Sprintf("if t %% 2 == 0 { %s; } else { %s; }", strong, weak),
		"unsampled": fmt.Sprintf("if n == 123457 { %s; } else { %s; }", strong, weak),
		"loops":     fmt.Sprintf("while %s.is_err() {} while %s.is_err() {}", strong, weak),
	}) {
		assert.Regexp(t, weaker, outcome(s.check(t, strings.NewReplacer("atom.acquire", "atom.relaxed", "atom.relaxed", "atom.acquire").Replace(s.text))), name)
	}
}

func TestCopiesMeetOnlyFromVolta(t *testing.T) {
	t.Parallel()
	const around = "if t < n { *y.add(t) = 1 } asm!(%q); if t < n { *y.add(t + 1) = 2 }"
	for name, s := range compileBodies(t, map[string]string{"block": fmt.Sprintf(around, "barrier.sync 0;"), "warp": fmt.Sprintf(around, "bar.warp.sync -1;")}) {
		assert.Equal(t, proved, outcome(s.check(t, s.text)), name)
		assert.Contains(t, outcome(s.check(t, regexp.MustCompile(`sm_\d+`).ReplaceAllString(s.text, "sm_61"))), "has copied a barrier", name)
	}
}

func TestWhereTheCheckAndTheMappingApply(t *testing.T) {
	t.Parallel()
	const blockFence = `asm!("fence.acq_rel.cta;");`
	cases := map[string]struct {
		applies, fits bool
		body          string
	}{
		"plain":                {false, true, "*y.add(t) = *x.add(t);"},
		"relaxed":              {false, true, "a.fetch_add(1, Relaxed); b.store(a.load(Relaxed), Relaxed);"},
		"bytes_only_updated":   {false, false, "byte[t].fetch_add(1, Relaxed);"},
		"acquires_on_failure":  {true, true, "a.compare_exchange(0, 1, Relaxed, Acquire);"},
		"seq_cst":              {true, true, "a.compare_exchange(0, 1, SeqCst, SeqCst);"},
		"whole_update":         {true, true, blockFence + "a.compare_exchange(0, 1, AcqRel, Acquire);"},
		"broken_chain":         {true, false, blockFence + "a.compare_exchange(0, 1, SeqCst, SeqCst);"},
		"seq_cst_in_a_block":   {true, false, `asm!("fence.sc.cta;"); a.load(SeqCst);`},
		"seq_cst_at_two_sizes": {true, false, "*y.cast::<u8>() = 1; AtomicU32::from_ptr(y).load(SeqCst);"},
	}
	bodies := map[string]string{}
	for name, c := range cases {
		bodies[name] = c.body
	}
	for name, s := range compileBodies(t, bodies) {
		assert.Equal(t, cases[name].applies, compiled.Applies(s.kernel), name)
		assert.Equal(t, cases[name].fits, compiled.FitsMapping(s.kernel, s.check(t, s.text).Matches), name)
	}
}
