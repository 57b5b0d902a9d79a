package cuda_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/search/tidy"
	"github.com/cuq-verifier/cuq/internal/trusted/cuda"
	"github.com/cuq-verifier/cuq/internal/trusted/emitted"
)

const source = "\ufeff" + `#include <cstdio>
#include "my sizes/sizes.h"
static const __device__ int fixed[4] = {3, 1, 0, 2};
__device__ int loose[4] = {3, 1, 0, 2};
namespace settings { __constant__ unsigned shift; }

//@ requires grid_dim.x == 1 && block_dim.x == 4 && out.len() == 4
__global__ void by_fixed(int *out) { out[fixed[threadIdx.x]] = ONE; }
//@ requires grid_dim.x == 1 && block_dim.x == 4 && out.len() == 4
__global__ void by_loose(int *out) { out[loose[threadIdx.x]] = ONE; }
//@ requires grid_dim.x == 1 && block_dim.x == 4 && out.len() == 6 && *shift <= 2
__global__ void shifted(int *out) { out[threadIdx.x + settings::shift] = ONE; }
//@ requires grid_dim.x == 1 && block_dim.x == 32 && data.len() == 64
__global__ void lockstep(volatile int *data) {
    data[threadIdx.x] += data[threadIdx.x + 32];
    data[threadIdx.x] += data[threadIdx.x + 16];
}

//@{
__device__ void fill(int *a, int *b) { a[7] = b[7]; }
//@}
//@ requires grid_dim.x == 1 && block_dim.x == 1 && rows[0].len() == 8 && rows[1].len() == 4
template <class... T> __global__ void pack(T... rows) { fill(rows...); }
template __global__ void pack(int *, int *);

enum class Step : signed char { back = -1, stay };
//@ requires grid_dim.x == 1 && block_dim.x == 1 && out.len() == 4 && step < 4
__global__ void by_step(Step step, int *out) { out[(int)step] = ONE; }

namespace core { __noinline__ __device__ int has_failed(int x) { return x > 3; } }
//@ requires grid_dim.x == 1 && block_dim.x == 1 && out.len() == 4
__global__ void no_panic(int *out) { out[0] = core::has_failed(out[1]); }

extern __shared__ float staged[];
//@ requires staged.len() >= 4 * block_dim.x && staged.is_aligned_to(16)
__global__ void stages() { ((float4 *)staged)[threadIdx.x] = {}; }
//@ requires staged.len() >= block_dim.x
__global__ void stages_more() { ((float4 *)staged)[threadIdx.x] = {}; }

__global__ void prints(int n) { printf("%d %s %s %f", n, n ? "" : "none", __func__, 1.0); }
__global__ void prints_more(int n) { printf("%d %lld", n); }
__global__ void prints_outside(int n) { printf("%s", "abc" + n); }
`

func useCompiler(t *testing.T) {
	compiler, err := exec.CommandContext(t.Context(), "../../../scripts/install-nvcc.sh").Output()
	require.NoError(t, err)
	t.Setenv(cuda.Setting, strings.TrimSpace(string(compiler)))
}

func TestWhatTheSourceSaysOfItsVariables(t *testing.T) {
	useCompiler(t)
	dir := lowertest.WriteFiles(t, map[string]string{"k.cu": strings.ReplaceAll(source, "\n", "\r\n"), "my sizes/sizes.h": "#define ONE 1\n"})
	listing, err := cuda.List(t.Context(), filepath.Join(dir, "k.cu"), "")
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(dir, "k.cu"), filepath.Join(dir, "my sizes", "sizes.h")}, listing.Files)

	faults := map[string]bool{}
	for _, entry := range listing.Kernels {
		entry.Optimiser = tidy.Optimise
		result, err := emitted.Lower(t.Context(), entry, emitted.Options{})
		require.NoError(t, err, entry.Name)
		require.Empty(t, result.UnbuiltRequires, entry.Name)
		faults[entry.Name] = len(refute.Quick(t.Context(), result.Kernel)) > 0
	}
	assert.Equal(t, map[string]bool{
		"by_fixed": false, "by_loose": true, "shifted": false, "lockstep": true, "pack<int *,int *>": true, "by_step": true, "no_panic": false,
		"stages": false, "stages_more": true, "prints": false, "prints_more": true, "prints_outside": true,
	}, faults)
}

func TestAnEntryReachesEachOverloadOnce(t *testing.T) {
	useCompiler(t)
	dir := lowertest.WriteFiles(t, map[string]string{
		"k.cu":     "__global__ void fill(int *out) {}\n__global__ void fill(float *out) {}\n",
		"cuq.toml": "kernels.'*fill*'.ensures = ['true']\nkernels.fill.ensures = ['true']\nkernels._Z4fillPi.ensures = ['true']\n",
	})
	listing, err := cuda.List(t.Context(), filepath.Join(dir, "k.cu"), "")
	require.NoError(t, err)
	clauses := map[string]int{}
	for _, k := range listing.Kernels {
		clauses[k.Name] = len(k.Contract.Ensures)
	}
	assert.Equal(t, map[string]int{"_Z4fillPi": 3, "_Z4fillPf": 2}, clauses)
}

func TestNoClauseOrFlagIsLost(t *testing.T) {
	useCompiler(t)
	const k, clause, listed = "__global__ void k(int n) {}\n", "//@ requires n < 4\n", "cuda.files = ['src/*.cu']\n"
	for name, c := range map[string]struct {
		files map[string]string
		words string
	}{
		"under an #if":      {map[string]string{"src/k.cu": "#ifdef SMALL\n" + clause + "#endif\n" + k}, "belongs to no function"},
		"after a #line":     {map[string]string{"src/k.cu": "#line 50\n" + clause + k}, "`#line` hides"},
		"above a prototype": {map[string]string{"src/k.cu": "#include \"k.h\"\n" + k, "src/k.h": clause + "__global__ void k(int n);\n"}, "belongs to no function"},
		"beside a mistake":  {map[string]string{"src/k.cu": k, "cuq.toml": listed + "kernels.k.require = []\n"}, "unknown key"},
		"in a nearer file":  {map[string]string{"src/k.cu": k, "cuq.toml": listed, "src/cuq.toml": "kernels.k.ensures = ['false']\n"}, "move this entry"},
	} {
		_, err := cuda.List(t.Context(), filepath.Join(lowertest.WriteFiles(t, c.files), "src", "k.cu"), "")
		require.ErrorContains(t, err, c.words, name)
	}

	dir := lowertest.WriteFiles(t, map[string]string{"src/k.cu": k, "checks/cuq.toml": "cuda.files = ['../src/*.cu']\n"})
	_, err := cuda.Survey([]string{filepath.Join(dir, "src", "k.cu"), filepath.Join(dir, "checks", "cuq.toml")})
	require.ErrorContains(t, err, "and not from here")
}
