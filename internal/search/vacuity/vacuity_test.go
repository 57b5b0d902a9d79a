package vacuity_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/search/vacuity"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

func TestMain(m *testing.M) {
	rustc.RunAsWrapper()
	os.Exit(m.Run())
}

const (
	header = "#![feature(stdarch_nvptx)]\nuse core::arch::nvptx::*;\n"
	// Each case gives its clauses and a body.
	template = `//@ requires x.len() >= n && y.len() >= n
//@ %s
pub unsafe fn k%d(x: *const u32, y: *mut u32, n: usize, m: usize, on: bool) {
    let i = _block_idx_x() as usize * _block_dim_x() as usize + _thread_idx_x() as usize;
    %s
}
`
	copies  = "if i < n { *y.add(i) = *x.add(i) }"
	strides = "for j in (i..n).step_by(_grid_dim_x() as usize * _block_dim_x() as usize) { *y.add(j) = *x.add(j) }"
)

// summary names each finding, with the clauses to blame.
func summary(r vacuity.Report) string {
	var parts []string
	add := func(found bool, name string, clauses []kernel.Clause) {
		var texts []string
		for _, clause := range clauses {
			texts = append(texts, clause.Text)
		}
		if found {
			parts = append(parts, name+": "+strings.Join(texts, ", "))
		}
	}
	add(r.StoresNothing, "no store", r.DeadBecause)
	add(!r.StoresNothing && len(r.Dead) > 0, "dead", r.DeadBecause)
	add(r.Empty != nil, "empty", r.EmptyBecause)
	add(len(r.Cut) > 0, "cut", r.Cut)
	return strings.Join(parts, "; ")
}

func TestWhatAContractLeavesOutIsBlamedOnItsClauses(t *testing.T) {
	const itself = "forall i in 0..n: forall j in 0..n: x[i] != x[j]"
	cases := []struct{ clauses, body, expected string }{
		{"requires n == 0", copies, "no store: n == 0"},
		{"requires n == 0", strides, "no store: n == 0"},
		{"requires " + itself, copies, "no store: " + itself},
		{"requires " + itself, strides, "no store: " + itself},
		{"requires forall i in 0..n: x[i] < 0", copies, "no store: forall i in 0..n: x[i] < 0"},
		{"requires forall i in 0..n: x[i] < i", copies, "no store: forall i in 0..n: x[i] < i"},
		{"requires y.len() == 0 && m > 1", copies, "no store: y.len() >= n, y.len() == 0"},
		{"requires n * m <= n && m >= 2", copies, "no store: n * m <= n, m >= 2"},
		{"requires n % 256 == 0 && n < 256", strides, "no store: n % 256 == 0, n < 256"},
		{"requires !on", "if on { " + copies + " }", "no store: !on"},
		{"requires forall i in 0..n: x[i] < 9", "if i < n && *x.add(i) > 9 { *y.add(i) = 1 }", "no store: forall i in 0..n: x[i] < 9"},
		{"requires block_dim.x <= 64", "if i < n && _thread_idx_x() == 64 { core::sync::atomic::AtomicU32::from_ptr(y).fetch_add(1, core::sync::atomic::Ordering::Relaxed); }",
			"no store: block_dim.x <= 64"},

		{"requires n == 0", "if i < n { assert!(*x.add(i) > 0) }", "dead: n == 0"},
		{"requires n % 2 == 0", "if i < n / 2 { *y.add(i) = 1 } else if i == n / 2 && n % 2 == 1 { *y.add(i) = 2 }", "dead: n % 2 == 0"},
		{"requires n > 0", "if x.is_null() { *y = 1 } else { " + copies + " }", "dead: x.len() >= n, n > 0"},

		{"ensures forall i in n..0: y[i] == 0", copies, "empty: "},
		{"ensures forall i in 0..n: forall j in i..i: y[i] == y[j]", copies, "empty: "},
		{"requires m <= n\n//@ ensures forall i in n..m: y[i] == 0", copies, "empty: m <= n"},
		{"ensures on || forall i in n..n: y[i] == 0", copies, "empty: "},
		{"requires m < 1\n//@ ensures forall i in 0..n: y[i] == sum(j in 0..m: x[j])", copies, "empty: m < 1"},

		{"requires block_dim.x <= 2048", copies, "cut: block_dim.x <= 2048"},
		{"requires n <= 1 << 20 && grid_dim.y >= n", copies, "cut: n <= 1 << 20"},
		{"requires n < 4096 && block_dim.x == n", copies, "cut: n < 4096"},

		{"requires block_dim.x <= 1024 && n <= 4096 && n <= 8 && grid_dim.x * block_dim.x <= 1 << 31", copies, ""},
		{"requires forall i in 0..n: forall j in 0..i: x[i] != x[j]\n//@ ensures forall i in 0..n: forall j in 0..i: y[i] != y[j]", strides, ""},
		{"requires n > 1 << 40", "if i == 123_456_789 && x.read().wrapping_mul(31) == 7 { *y = 1 }", ""},
		{"requires n > 0", "if i % 2 == 0 && i % 4 == 1 { *y = 1 }", ""},
	}
	source := header
	for i, c := range cases {
		source += fmt.Sprintf(template, c.clauses, i, c.body)
	}
	kernels := lowertest.File(t, lowertest.Write(t, source))
	require.Len(t, kernels, len(cases))
	for i, k := range kernels {
		assert.Equal(t, cases[i].expected, summary(vacuity.Check(t.Context(), k)), cases[i])
	}
}

func TestRunsWithoutAContractGetPastTheirFirstAccess(t *testing.T) {
	const reader = "pub unsafe fn k(x: *const u32, y: *mut u32) { *y.add(_thread_idx_x() as usize) = *x.add(100) }"
	k, writes := lowertest.File(t, lowertest.Write(t, header+"//@ requires true\n"+reader))[0], false
	refute.Cover(t.Context(), k, func(s kernel.Statement) bool {
		_, stores := s.Instruction.(kernel.Store)
		writes = writes || stores
		return writes
	})
	assert.True(t, writes)
}
