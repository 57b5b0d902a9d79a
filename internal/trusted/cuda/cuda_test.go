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

const source = "\ufeff" + `#include "my sizes/sizes.h"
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
`

func TestWhatTheSourceSaysOfItsVariables(t *testing.T) {
	compiler, err := exec.CommandContext(t.Context(), "../../../scripts/install-nvcc.sh").Output()
	require.NoError(t, err)
	t.Setenv(cuda.Setting, strings.TrimSpace(string(compiler)))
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
	assert.Equal(t, map[string]bool{"by_fixed": false, "by_loose": true, "shifted": false, "lockstep": true}, faults)
}
