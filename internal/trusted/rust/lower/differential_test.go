package lower_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// pureCrate wraps a file of testdata/pure, whose public functions map three u64 to one.
const pureCrate = `#![feature(abi_ptx, core_float_math, f16)]
#![allow(warnings)]
#[path = %q]
pub mod cases;
fn mix<const N: usize>(all: [u64; N]) -> u64 {
    let (mut hash, mut i) = (0u64, 0);
    while i < N { hash = hash.wrapping_mul(1_000_003).wrapping_add(all[i]); i += 1; }
    hash
}
`

// TestPureFunctionsAgreeWithNativeCode runs each function natively, and lowered on the kernel machine.
func TestPureFunctionsAgreeWithNativeCode(t *testing.T) {
	files, err := filepath.Glob("testdata/pure/*.rs")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			path, err := filepath.Abs(file)
			require.NoError(t, err)
			source := fmt.Sprintf(pureCrate, path)
			names, inputs := publicCases(t, source), testInputs()
			expected := lowertest.RunNatively(t, source, names, inputs)
			for i, name := range names {
				source += fmt.Sprintf("pub unsafe extern \"ptx-kernel\" fn k%d(out: *mut u64, a: u64, b: u64, c: u64) { *out = %s(a, b, c); }\n", i, name)
			}
			entries := lowertest.Entries(t, lowertest.Write(t, source))
			require.Len(t, entries, len(names))
			for i, entry := range entries {
				t.Run(strings.TrimPrefix(names[i], "cases::"), func(t *testing.T) {
					result, err := lower.Lower(t.Context(), entry, lower.Options{})
					require.NoError(t, err)
					for j, input := range inputs {
						require.Equal(t, expected[i*len(inputs)+j], runLowered(result.Kernel, input), "on %d", input)
					}
				})
			}
		})
	}
}

func publicCases(t *testing.T, source string) []string {
	crates, err := rustc.Build(t.Context(), lowertest.Write(t, source), rustc.Options{})
	require.NoError(t, err)
	functions, err := crates[0].Functions(t.Context())
	require.NoError(t, err)
	var names []string
	for _, function := range functions {
		if function.Public {
			names = append(names, function.Name)
		}
	}
	return names
}

// testInputs mixes small numbers, the limits of each width, special floats and random bits.
func testInputs() [][3]uint64 {
	edges := []uint64{0, math.MaxUint64, 0x7f80_0000, 0x7fc0_0000, 0x7ff0 << 48, 0xfff8 << 48, 0x3eff_ffff}
	for _, bit := range []int{7, 8, 15, 16, 31, 32, 63} {
		edges = append(edges, 1<<bit, 1<<bit-1, -(uint64(1) << bit))
	}
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() uint64 {
		return [...]uint64{random.Uint64N(12), random.Uint64N(300), -random.Uint64N(12), edges[random.IntN(len(edges))], random.Uint64()}[random.IntN(5)]
	}
	var inputs [][3]uint64
	for _, edge := range edges {
		inputs = append(inputs, [3]uint64{edge, math.MaxUint64, draw()})
	}
	for range 200 {
		inputs = append(inputs, [3]uint64{draw(), draw(), draw()})
	}
	return inputs
}

func runLowered(k *kernel.Kernel, input [3]uint64) string {
	launch := launchOf(k, 1, map[string]uint64{"a": input[0], "b": input[1], "c": input[2]})
	machine, err := interp.Run(k, launch)
	if fault, ok := errors.AsType[*interp.Fault](err); ok && fault.Property == kernel.Panic {
		return lowertest.Panicked
	}
	if err != nil {
		return err.Error()
	}
	return machine.Read(1, 0, term.U64).String()
}

// launchOf makes a launch of one block. Buffers have 64 elements and lie apart, unless values says otherwise.
func launchOf(k *kernel.Kernel, threads int64, values map[string]uint64) *kernel.Launch {
	launch := &kernel.Launch{Inputs: slices.Repeat([]*big.Int{big.NewInt(1)}, kernel.FirstInput-1)}
	launch.Inputs[kernel.BlockDimX-1] = big.NewInt(threads)
	launch.Inputs[kernel.DynamicShared-1] = new(big.Int).SetUint64(values["dynamic_shared"])
	for i, input := range k.Inputs {
		value, given := values[input.Name]
		switch {
		case !given && input.Role == kernel.Length:
			value = 64
		case !given && input.Role == kernel.Placement:
			value = 1 << (20 + 4*i%40)
		}
		launch.Inputs = append(launch.Inputs, input.Type.Wrap(new(big.Int).SetUint64(value)))
	}
	return launch
}
