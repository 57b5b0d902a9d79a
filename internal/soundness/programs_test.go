package soundness_test

import (
	"cmp"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/evidence"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/lower"
)

var (
	seed     = flag.Uint64("seed", 1, "where the random sequences start")
	programs = flag.Int("programs", batch, "how many random programs to compare with rustc")
	replays  = flag.Int("replays", 8, "how many programs of each 25 Coq runs too, which costs more than all the rest")
)

const (
	batch         = 25
	inputsPerCase = 12
)

//go:embed testdata/prelude.rs
var prelude string

// Each kernel has undefined behaviour exactly if its function returns the expected number, so a
// witness that Coq accepts shows what the function computes under Coq's semantics.
const comparing = `//@ requires stored.len() >= 1
pub unsafe extern "ptx-kernel" fn k%d(a: u64, b: u64, c: u64, expected: u64, stored: *mut Record) {
    if f%[1]d(a, b, c, &mut *stored) == expected { core::hint::unreachable_unchecked() }
}
`

func TestRandomProgramsAgreeWithRustc(t *testing.T) {
	t.Parallel()
	var compared, refused atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d programs compared, %d unsupported", compared.Load(), refused.Load())
		assert.Less(t, refused.Load(), compared.Load()/4)
	})
	for first := 0; first < *programs; first += batch {
		t.Run(fmt.Sprint(first), func(t *testing.T) {
			t.Parallel()
			d := dice{rand.New(rand.NewPCG(*seed, uint64(first))), programPhrases}
			functions, calls, kernels := make([]string, batch), make([]string, batch), ""
			for i := range functions {
				functions[i], kernels = d.program(fmt.Sprint("f", i)), kernels+fmt.Sprintf(comparing, i)
				calls[i] = fmt.Sprintf("|a, b, c| f%d(a, b, c, &mut unsafe { core::mem::zeroed() })", i)
			}
			source, inputs := prelude+strings.Join(functions, ""), d.inputs()
			results := lowertest.RunNatively(t, source, calls, inputs)
			file := emit.NewFile(emit.WitnessModule).String()
			for i, entry := range lowertest.Entries(t, lowertest.Write(t, source+kernels)) {
				lowered, err := lower.Lower(t.Context(), entry, lower.Options{})
				if _, unsupported := errors.AsType[*kernel.Unsupported](err); unsupported {
					t.Log(err)
					refused.Add(1)
					continue
				}
				require.NoError(t, err, functions[i])
				var witness kernel.Witness
				program := interp.Compile(lowered.Kernel)
				for j, input := range inputs {
					witness = interpret(t, lowered.Kernel, program, input, results[i*len(inputs)+j], functions[i])
				}
				if compared.Add(1); i < *replays {
					file += replayed(fmt.Sprint("K", i), lowered.Kernel, witness)
				}
			}
			coqtest.Accepts(t, file)
		})
	}
}

func (d dice) inputs() [][3]uint64 {
	draw := func() uint64 {
		edge := uint64(1) << pick(d, 7, 8, 15, 16, 31, 32, 63)
		return pick(d, d.Uint64N(12), d.Uint64N(300), -d.Uint64N(12), edge, edge-1, -edge, math.MaxUint64, d.Uint64(), d.Uint64())
	}
	inputs := make([][3]uint64, inputsPerCase)
	for i := range inputs {
		inputs[i] = [3]uint64{draw(), draw(), draw()}
	}
	return inputs
}

// interpret requires a kernel to end as its function did natively, and returns that run.
func interpret(t *testing.T, k *kernel.Kernel, program *interp.Program, input [3]uint64, native, source string) kernel.Witness {
	t.Helper()
	expected, returned := new(big.Int).SetString(native, 10)
	wanted := kernel.Memory
	if !returned {
		expected, wanted = new(big.Int), kernel.Panic
	}
	witness := firstFault(k, program, input, expected)
	require.NotNil(t, witness, "on %d, natively %s:\n%s", input, native, source)
	require.Equal(t, wanted, witness.Fault, "on %d, natively %s:\n%s", input, native, source)
	if returned {
		require.Nil(t, firstFault(k, program, input, new(big.Int).Xor(expected, big.NewInt(1))), "on %d, a fault that is none:\n%s", input, source)
	}
	return *witness
}

func firstFault(k *kernel.Kernel, program *interp.Program, input [3]uint64, expected *big.Int) (witness *kernel.Witness) {
	values := map[string]*big.Int{"expected": expected}
	for i, name := range []string{"a", "b", "c"} {
		values[name] = new(big.Int).SetUint64(input[i])
	}
	launch := &kernel.Launch{Inputs: slices.Repeat([]*big.Int{big.NewInt(1)}, kernel.FirstInput-1)}
	for _, in := range k.Inputs {
		launch.Inputs = append(launch.Inputs, cmp.Or(values[in.Name], big.NewInt(1)))
	}
	m := program.Start(launch)
	m.Run(interp.Plan{Threads: []kernel.Thread{{}}, Budget: 1 << 20, OnFault: func(fault *interp.Fault) bool {
		witness = new(m.Witness(fault))
		return false
	}})
	return witness
}

func replayed(module string, k *kernel.Kernel, witness kernel.Witness) string {
	file := &coq.File{Predefined: emit.NewFile().Predefined}
	emit.DefineKernel(file, k, nil)
	claims := emit.Claims{Refuted: []kernel.Property{witness.Fault}}
	file.Define(emit.LaunchName, coq.Ident("sparse_launch"), evidence.Launch(witness.Launch))
	file.Define(emit.WitnessName(witness.Fault), coq.Ident("witness"), evidence.Witness(witness))
	claims.State(file)
	return fmt.Sprintf("Module %s.\n%s\nEnd %[1]s.\n", module, file)
}
