package lower_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func TestMain(m *testing.M) {
	rustc.RunAsWrapper()
	os.Exit(m.Run())
}

func TestLabelledKernelsLowerToShortCode(t *testing.T) {
	files, err := filepath.Glob("../../../../testdata/kernels/flat/*.rs")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			kernels := lowertest.File(t, file)
			require.Len(t, kernels, 1)
			assert.Less(t, len(kernels[0].Locals), 60)
			assert.Less(t, len(kernels[0].Blocks), 40)
		})
	}
}

const header = "#![feature(abi_ptx, stdarch_nvptx, asm_experimental_arch)]\nuse core::arch::nvptx::*;\n"

func lowerSource(t *testing.T, source string, options lower.Options) (*lower.Result, error) {
	entries := lowertest.Entries(t, lowertest.Write(t, header+source))
	require.Len(t, entries, 1)
	return lower.Lower(t.Context(), entries[0], options)
}

// allows reports whether a launch meets the clauses without a quantifier.
func allows(k *kernel.Kernel, launch *kernel.Launch) bool {
	values := interp.NewEvaluator()
	values.Use(launch)
	return !slices.ContainsFunc(k.Contract.Requires, func(c kernel.Clause) bool { return len(c.Binders) == 0 && !values.Holds(c.Body) })
}

func TestContractsSeeParametersAndConstants(t *testing.T) {
	result, err := lowerSource(t, `
const TILE: usize = 99;
pub mod inner {
    const TILE: usize = 2 * size_of::<u32>();
    pub struct View { data: *mut u32, shape: [u8; 2] }
    //@ requires view.data.len() >= view.shape[1] * TILE && n < crate::TILE
    pub unsafe fn k(view: View, n: i8) { *view.data = 1; }
}`, lower.Options{})
	require.NoError(t, err)
	k := result.Kernel
	assert.True(t, allows(k, launchOf(k, 1, map[string]uint64{"view.shape[1]": 8, "n": 98})))
	assert.False(t, allows(k, launchOf(k, 1, map[string]uint64{"view.shape[1]": 9})))
	assert.False(t, allows(k, launchOf(k, 1, map[string]uint64{"n": 99})))
	assert.False(t, allows(k, launchOf(k, 1, map[string]uint64{"address of view.data": 0})), "no buffer is null")
	assert.False(t, allows(k, launchOf(k, 1, map[string]uint64{"view.data.len()": 1 << 61})), "no buffer exceeds isize::MAX bytes")
}

func TestTheBitsOfANaNAreOpenOnlyWhereTheyShow(t *testing.T) {
	const kernel = "pub unsafe fn %s(x: *mut f32, y: *mut u32, a: f32, b: f32) { %s }\n"
	entries := lowertest.Entries(t, lowertest.Write(t, "#![feature(core_float_math)]\n"+fmt.Sprintf(strings.Repeat(kernel, 9),
		"shown_constant", "let zero = 0f32; assert!((zero / zero).to_bits() == 0x7fff_ffff);",
		"shown_by_sign", "if 1f32.copysign(a / b) > 0.0 { *y = 1 }",
		"shown_by_order", "assert!((a + b).total_cmp(&a).is_le());",
		"shown_through_memory", "*x = a * b; *y.add(*x.cast::<u32>() as usize) = 1;",
		"hidden_in_inputs", "assert!(a.is_sign_negative() && (*x).to_bits() > 9);",
		"hidden_by_comparison", "*x = -(a / b).abs(); assert!((*x).max(a).min(0.0) < b);",
		"hidden_by_rounding", "*y.add(core::f32::math::round(a * b) as usize) = 1;",
		"hidden_by_cast", "*y.add((a * b) as usize) = 1;",
		"hidden_in_a_result", "*y = (a - b).to_bits() >> 16;",
	)))
	for _, entry := range entries {
		result, err := lower.Lower(t.Context(), entry, lower.Options{})
		require.NoError(t, err)
		assert.Equal(t, strings.HasPrefix(entry.Name, "shown"), strings.Contains(result.Kernel.String(), "Choose"), entry.Name)
	}
}

func TestIterationsAreNumberedOnlyWhereTheyMayDiffer(t *testing.T) {
	const source = "pub unsafe fn %s(x: *mut u32, n: u32) { let t = _thread_idx_x(); for i in 0..n { %s } }\n"
	entries := lowertest.Entries(t, lowertest.Write(t, header+fmt.Sprintf(strings.Repeat(source, 7),
		"differ_by_index", "if (t + i) % 2 == 0 { _syncthreads() }",
		"differ_by_data", "if *x.add(t as usize) == i { continue } _syncthreads();",
		"differ_by_inner_loop", "for _ in 0..(t ^ i) % 2 + 1 { _syncthreads() }",
		"differ_by_flag", "let mut go = i; if t > i { *x = 1; go += 1 } if go % 2 == 0 { _syncthreads() }",
		"same_after_a_branch", "if t < i { *x = 1 } if *x > i { _syncthreads() }",
		"same_inner_loop", "for j in 0..i { if t < j { *x = 1 } _syncthreads() }",
		"same_until_leaving", "if t + i > n { break } for _ in 0..t { *x = 1 } _syncthreads();",
	)))
	for _, entry := range entries {
		result, err := lower.Lower(t.Context(), entry, lower.Options{})
		require.NoError(t, err)
		numbered := false
		result.Kernel.EachInstruction(func(in kernel.Instruction) {
			meet, ok := in.(kernel.Meet)
			numbered = numbered || ok && meet.Source != term.Zero
		})
		assert.Equal(t, strings.HasPrefix(entry.Name, "differ"), numbered, entry.Name)
	}
}

func TestAShiftStaysBehindTheBranchThatBoundsIt(t *testing.T) {
	result, err := lowerSource(t, "pub unsafe fn k(out: *mut u64, a: u64, b: u32) { *out = a.checked_shl(b).unwrap_or(7); }", lower.Options{})
	require.NoError(t, err)
	assert.Contains(t, result.Kernel.String(), "Branch", "Coq evaluates both arms of an If")
}

func TestAliasedBuffersShareAnAllocation(t *testing.T) {
	const body = "pub unsafe fn k(a: *mut u32, b: &[u32], c: *mut u32) { *a = b[0] + *c; }"
	result, err := lowerSource(t, "//@ may_alias a, b\n"+body, lower.Options{})
	require.NoError(t, err)
	parameters := result.Kernel.Parameters
	assert.Equal(t, parameters[0].Allocation, parameters[1].Allocation)
	assert.NotEqual(t, parameters[0].Allocation, parameters[2].Allocation)
	assert.NotEqual(t, parameters[0].Offset, parameters[1].Offset)

	_, err = lowerSource(t, "//@ may_alias a, d\n"+body, lower.Options{})
	var mistake *contract.Error
	require.ErrorAs(t, err, &mistake)
	assert.Equal(t, 3, mistake.Span.Line)
}

func TestLanesFollowTheRankInABlockOfSeveralRows(t *testing.T) {
	result, err := lowerSource(t, `pub unsafe fn k() {
    let lane: u32;
    core::arch::asm!("mov.u32 {}, %laneid;", out(reg32) lane);
    assert!(lane == (_thread_idx_y() * 8 + _thread_idx_x()) % 32);
}`, lower.Options{})
	require.NoError(t, err)
	launch := launchOf(result.Kernel, 8, nil)
	launch.Inputs[kernel.BlockDimY-1] = term.Int(6).Value
	_, err = interp.Run(result.Kernel, launch)
	assert.NoError(t, err)
}

func TestHintsReachTheirLoops(t *testing.T) {
	result, err := lowerSource(t, `pub unsafe fn k(x: *mut u32, n: u32) {
    let mut sum = 0;
    //@ invariant sum <= 3 * i
    for i in 0..n { sum += *x.add(i as usize) % 3; }
    //@ invariant sum <= x.len()
    while sum > 9 { sum /= 2; }
    //@ invariant forall j in 0..3: sum > j
    while sum > 0 { sum /= 3; }
}`, lower.Options{})
	require.NoError(t, err)
	var texts []string
	for _, block := range result.Kernel.Blocks {
		for _, hint := range block.Invariants {
			texts = append(texts, hint.Text)
			assert.NotEmpty(t, hint.Condition.Vars())
		}
	}
	assert.ElementsMatch(t, []string{"sum <= 3 * i", "sum <= x.len()"}, texts)
	require.Len(t, result.UnusedHints, 1)
	assert.Equal(t, 9, result.UnusedHints[0].Span.Line)
}

func TestTheProfileDecidesWhetherArithmeticWraps(t *testing.T) {
	for checks, expected := range map[string]string{"true": "panic", "false": "7"} {
		dir := lowertest.WriteFiles(t, map[string]string{
			"Cargo.toml": "[package]\nname = \"k\"\nedition = \"2024\"\n[dependencies]\nhelp = { path = \"help\" }\n" +
				"[profile.release]\noverflow-checks = " + checks,
			"cuq.toml":        "[kernels.\"total::<3>\"]\nrequires = [\"a >= help::BIAS[0] + N - 3\"]",
			"src/lib.rs":      "#![no_std]\nmod other { const N: u64 = 0; }\npub unsafe fn total<const N: u64>(out: *mut u64, a: u64) { *out = help::sum([a, N]); }",
			"help/Cargo.toml": "[package]\nname = \"help\"\nedition = \"2024\"",
			"help/src/lib.rs": "#![no_std]\npub static BIAS: [u64; 1] = [5];\n" +
				"#[inline(never)] pub fn sum<const N: usize>(all: [u64; N]) -> u64 { all.iter().sum::<u64>() + BIAS[0] }",
		})
		crates, err := rustc.Build(t.Context(), dir, rustc.Options{})
		require.NoError(t, err)
		entries, err := lowertest.Discover(t.Context(), crates[0])
		require.NoError(t, err)
		require.Len(t, entries, 1)
		result, err := lower.Lower(t.Context(), entries[0], lower.Options{})
		require.NoError(t, err)
		assert.Equal(t, expected, runLowered(result.Kernel, [3]uint64{1<<64 - 1}))
		assert.False(t, allows(result.Kernel, launchOf(result.Kernel, 1, map[string]uint64{"a": 4})))
	}
}

func TestASavedDumpNamesItsOwnLines(t *testing.T) {
	dir := lowertest.WriteFiles(t, map[string]string{"k.mir": `fn k(_1: *mut u64, _2: u64) -> () {
    debug a => _2;
    let mut _0: ();
    bb0: {
        (*_1) = Add(copy _2, const 1_u64);
        return;
    }
}
fn odd(_1: *mut u64) -> () {
    let mut _0: ();
    bb0: {
        Retag(_1);
        return;
    }
}
`})
	entries := lowertest.Entries(t, filepath.Join(dir, "k.mir"))
	result, err := lower.Lower(t.Context(), entries[0], lower.Options{})
	require.NoError(t, err)
	assert.Equal(t, "5", runLowered(result.Kernel, [3]uint64{4}))
	_, err = lower.Lower(t.Context(), entries[1], lower.Options{})
	assert.ErrorContains(t, err, "k.mir:12: the MIR statement `Retag(_1)")
}
