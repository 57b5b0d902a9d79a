package soundness_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/driver/verify"
	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// comparingCompiled is [comparing] with a fault that no optimiser removes.
const comparingCompiled = `//@ requires stored.len() >= 1
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn k%d(a: u64, b: u64, c: u64, expected: u64, stored: *mut Record) {
    if f%[1]d(a, b, c, &mut *stored) == expected { stored.cast::<u8>().wrapping_add(1 << 20).write_volatile(0) }
}
`

func lowerEmitted(t *testing.T, path string) []verify.Lowered {
	t.Helper()
	_, all, err := verify.LowerAll(t.Context(), []string{path}, verify.Options{Emitted: true, Jobs: 1, Timeout: time.Hour})
	require.NoError(t, err)
	return all
}

func TestThePTXOfRandomProgramsAgreesWithRustc(t *testing.T) {
	t.Parallel()
	var compared, refused atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d programs compared, %d unsupported or not computed", compared.Load(), refused.Load())
		assert.Less(t, refused.Load(), compared.Load())
	})
	for first := 0; first < *programs; first += batch {
		t.Run(fmt.Sprint(first), func(t *testing.T) {
			t.Parallel()
			d := dice{rand.New(rand.NewPCG(*seed, uint64(first))), programPhrases}
			functions, calls, kernels := make([]string, batch), make([]string, batch), ""
			for i := range functions {
				functions[i], kernels = d.program(fmt.Sprint("f", i)), kernels+fmt.Sprintf(comparingCompiled, i)
				calls[i] = fmt.Sprintf("|a, b, c| f%d(a, b, c, &mut unsafe { core::mem::zeroed() })", i)
			}
			source, inputs := prelude+strings.Join(functions, ""), d.inputs()
			results := lowertest.RunNatively(t, source, calls, inputs)
			for i, lowered := range lowerEmitted(t, lowertest.Write(t, source+kernels)) {
				if lowered.Kernel == nil {
					t.Log(lowered.Report.Properties[0].Findings[0].Message)
				}
				if lowered.Kernel == nil || hasUncomputedResult(lowered.Kernel) {
					refused.Add(1)
					continue
				}
				compared.Add(1)
				program := interp.Compile(lowered.Kernel)
				for j, input := range inputs {
					interpret(t, lowered.Kernel, program, input, results[i*len(inputs)+j], functions[i])
				}
			}
		})
	}
}

func hasUncomputedResult(k *kernel.Kernel) bool {
	return slices.ContainsFunc(k.Contract.Assumptions, func(line string) bool { return strings.HasSuffix(line, "may return any value") })
}

// agreeOnFaults requires that a run of the PTX finds no fault in a kernel whose source is proved.
func agreeOnFaults(t *testing.T, compiled *kernel.Kernel, about string) {
	t.Helper()
	require.NotNil(t, compiled, about)
	for _, refutation := range refute.Quick(t.Context(), compiled) {
		// LLVM copies barriers and warp operations, which the property ptx reports.
		assert.True(t, refutation.RestsOn != nil || refutation.Witness.Fault == kernel.Barrier, "%s\n%s", refutation.Explanation.Headline, about)
	}
}
