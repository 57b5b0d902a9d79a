package prove_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

const kernelsDir = "../../../testdata/kernels"

// provable lists the files that are labelled proved and are not known to stay open.
func provable(t *testing.T) []string {
	t.Helper()
	open, err := os.ReadFile(filepath.Join(kernelsDir, "open.txt"))
	require.NoError(t, err)
	files, err := filepath.Glob(filepath.Join(kernelsDir, "*", "*.rs"))
	require.NoError(t, err)
	var names []string
	for _, file := range files {
		name := filepath.Base(filepath.Dir(file)) + "/" + filepath.Base(file)
		if !lowertest.IsSampled(name) {
			continue
		}
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		if strings.Contains(string(source), "//! expect: proved") && !slices.Contains(strings.Fields(string(open)), name) {
			names = append(names, name)
		}
	}
	require.NotEmpty(t, names)
	return names
}

func load(t *testing.T, name string) *kernel.Kernel {
	t.Helper()
	kernels := lowertest.File(t, filepath.Join(kernelsDir, name))
	require.Len(t, kernels, 1)
	return kernels[0]
}

const header = "#![no_std]\n#![feature(asm_experimental_arch, stdarch_nvptx)]\nuse core::arch::nvptx::*;\n"

func proveSource(t *testing.T, source string) *prove.Result {
	t.Helper()
	return prove.Prove(t.Context(), lowertest.File(t, lowertest.Write(t, header+source))[0], prove.Options{})
}

func TestAHintClosesALoopAndAFalseOneIsReported(t *testing.T) {
	t.Parallel()
	const source = `
//@ requires x.len() > n * n && n <= 1000
pub fn squares(x: &[u8], n: usize) {
    let (mut i, mut square) = (0, 0);
    HINT
    while i < n {
        square += 2 * i + 1;
        i += 1;
    }
    assert!(square == n * n);
}`
	hinted := proveSource(t, strings.Replace(source, "HINT", "//@ invariant square == i * i", 1))
	assert.Empty(t, hinted.Open)
	assert.Empty(t, hinted.FailedHints)

	misled := proveSource(t, strings.Replace(source, "HINT", "//@ invariant square == i", 1))
	assert.NotContains(t, misled.Established, kernel.Panic)
	assert.Len(t, misled.FailedHints, 1)
}

func TestLoopsThatAreNestedTooDeeplyNameTheLimit(t *testing.T) {
	t.Parallel()
	nested := func(depth int) *prove.Result {
		return proveSource(t, "pub fn nest(x: &[u8]) {"+strings.Repeat("let mut i = 0; while i < x.len() { i += 1;", depth)+strings.Repeat("}", depth+1))
	}
	assert.Empty(t, nested(6).Open)
	assert.Contains(t, nested(17).Open[0].Help, "nested beyond the limit of 16")
}

func TestLanesThatWaitInARingAreNotProved(t *testing.T) {
	t.Parallel()
	result := proveSource(t, `
//@ requires block_dim.x == 32
pub unsafe fn ring() {
    let t = unsafe { _thread_idx_x() };
    if t < 3 {
        let masks = match t { 0 => [3u32, 5], 1 => [6, 3], _ => [5, 6] };
        for mask in masks {
            unsafe { core::arch::asm!("bar.warp.sync {};", in(reg32) mask) };
        }
    }
}`)
	assert.NotContains(t, result.Established, kernel.Barrier)
	assert.Contains(t, result.Open[0].What, "ring")
}
