package lower_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
)

// assumed is a kernel's contract and body, with a part of what the report must say is assumed of it.
type assumed struct{ requires, body, line string }

// checkAssumed lowers the kernels, which have the same parameters, from one file.
func checkAssumed(t *testing.T, prelude, parameters string, cases []assumed) {
	var source strings.Builder
	for i, c := range cases {
		fmt.Fprintf(&source, "//@ requires true%s\npub unsafe fn k%d(%s) { %s }\n", strings.TrimSuffix(" && "+c.requires, " && "), i, parameters, c.body)
	}
	entries := lowertest.Entries(t, lowertest.Write(t, header+prelude+"\n"+source.String()))
	require.Len(t, entries, len(cases))
	for i, entry := range entries {
		result, err := lower.Lower(t.Context(), entry, lower.Options{})
		if assert.NoError(t, err, cases[i]) {
			assert.Contains(t, strings.Join(result.Kernel.Contract.Assumptions, ";")+";", cases[i].line, cases[i])
		}
	}
}

func TestOnlyAxesThatCannotMatterAreAssumedFlat(t *testing.T) {
	const (
		lane    = `let lane: u32; core::arch::asm!("mov.u32 {}, %laneid;", out(reg32) lane);`
		shuffle = `let v: u32; core::arch::asm!("shfl.sync.bfly.b32 {}, {}, 1, 31, -1;", out(reg32) v, in(reg32) 1u32);`
	)
	checkAssumed(t, "", "x: *mut u32", []assumed{
		{"", "let _dropped = _thread_idx_y() + _block_dim_y() + _grid_dim_z(); *x = 1;", "the y and z sizes are 1"},
		{"", "*x = _block_idx_y();", "the z sizes are 1"},
		{"", "*x = _block_dim_y();", "the z sizes are 1"},
		{"", "if _grid_dim_z() > 1 { *x = 1 }", "the y sizes are 1"},
		{"block_dim.y <= 2", "*x = 1;", "the z sizes are 1"},
		{"", lane + "*x = lane;", "the y and z sizes are 1"},
		{"", lane + "*x = lane + _block_idx_z();", "the y sizes are 1"},
		{"block_dim.y == 1", shuffle + "*x = v;", "the z sizes are 1"},
	})
}

func TestStrictAssumesOnlyTheHardwaresLimits(t *testing.T) {
	result, err := lowerSource(t, "pub unsafe fn k() {}", lower.Options{Strict: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"the launch is within the hardware's limits"}, result.Kernel.Contract.Assumptions)
}

func TestAContractThatSizesTheGridDropsTheBoundOnThreads(t *testing.T) {
	var cases []assumed
	for axes, clauses := range map[string][]string{
		"y": {
			"grid_dim.x * block_dim.x >= n", "n <= 4 * grid_dim.x", "grid_dim.x == n.div_ceil(block_dim.x)", "x.len() == grid_dim.x",
			"!(grid_dim.x < n)", "n - grid_dim.x <= 0", "n / grid_dim.x <= 256", "n > 0 ==> grid_dim.x >= min(n, 1 << 30)",
			"forall i in 0..n: x[i] < grid_dim.x", "grid_dim.x >= x[0]", "grid_dim.x % n == 0",
			"n <= min(x.len(), grid_dim.x)",
			"grid_dim.x * block_dim.x <= 1 << 32", "grid_dim.x == 1 << 23",
		},
		"x": {"grid_dim.y * block_dim.y >= n"},
		"x and y": {
			"x.len() >= grid_dim.x * block_dim.x", "(grid_dim.x - 1) * block_dim.x < n", "grid_dim.x >= 2", "block_dim.x >= n",
			"forall i in 0..grid_dim.x: x[i] == 0", "n % grid_dim.x == 0", "grid_dim.x * n <= 1 << 32", "grid_dim.x % 2 == 0 && n > 1",
			"x.len() >= min(n, grid_dim.x * block_dim.x)", "x.len() >= grid_dim.x.max(n)", "x[grid_dim.x] <= n",
			"forall i in 0..grid_dim.x: x[i] < grid_dim.x",
		},
	} {
		for _, clause := range clauses {
			cases = append(cases, assumed{clause, "*x = _block_idx_y();", "at most 2^31 along " + axes + ";"})
		}
	}
	checkAssumed(t, "", "x: *mut u32, n: usize", cases)
}
