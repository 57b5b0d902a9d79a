package refute_test

import (
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/evidence"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// judged is a module that Coq accepts if its checker gives a hang the expected answer.
func judged(module string, k *kernel.Kernel, hang *refute.Hang, expected bool) string {
	file := &coq.File{Predefined: emit.NewFile().Predefined}
	emit.DefineKernel(file, k, nil)
	emit.DefineScheduling(file, k)
	file.Define(emit.HangName, coq.Ident("Hang.hang"), evidence.Hang(hang))
	check := coq.App("Hang.check_hang", emit.KernelName, emit.ContractName, coq.Ident("the_scheduling"), emit.HangName)
	file.Theorem("checked", coq.App("eq", coq.App("Bool.eqb", check, coq.Bool(expected)), coq.Bool(true)), emit.ByComputation)
	return fmt.Sprintf("Module %s.\n%s\nEnd %[1]s.\n", module, file)
}

func hangImports() string {
	return emit.Claims{Termination: emit.TerminationRefutation}.NewFile().String()
}

func findHang(t *testing.T, k *kernel.Kernel, work int) *refute.Hang {
	t.Helper()
	return refute.FindHang(t.Context(), k, refute.HangOptions{Options: refute.Options{Solver: "z3"}, Work: work, Safe: true})
}

// told has part of what a report says about some of the kernels.
var told = map[string]string{
	"stride_wraps":             "i stays between 0 and 4294966272, in steps of 1024",
	"next_power_of_two":        "in each iteration: power = 0",
	"newton":                   "x = NaN",
	"leader_stays":             "in each iteration: pending = true",
	"full_table":               "never leaves a loop",
	"lock_order":               "have all take their locks in one order",
	"livelock":                 "keep each other in a loop",
	"job_not_counted":          "spins on `state[1]`",
	"too_many_blocks":          "add `//@ requires grid_dim.x <= resident_blocks`",
	"chain_in_any_order":       "add `//@ allow ordered_blocks`",
	"raised_after_the_barrier": "waits here for thread 32 of block 0",
}

func TestEachKindOfHangIsFoundAndChecked(t *testing.T) {
	t.Parallel()
	file := hangImports()
	for _, k := range lowertest.File(t, "testdata/hangs.rs") {
		t.Run(k.Name, func(t *testing.T) {
			if strings.HasPrefix(k.Name, "ends_") {
				assert.Nil(t, findHang(t, k, refute.QuickHangs))
				return
			}
			hang := findHang(t, k, refute.ThoroughHangs)
			require.NotNil(t, hang)
			e := hang.Explanation
			assert.Contains(t, fmt.Sprint(e.Headline, e.Labels, e.Help), told[k.Name])
			file += judged(k.Name, k, hang, true)
		})
	}
	coqtest.Accepts(t, file)
}

func TestCoqRejectsAHangThatIsNone(t *testing.T) {
	t.Parallel()
	kernels := map[string]*kernel.Kernel{}
	for _, k := range lowertest.File(t, "testdata/hangs.rs") {
		kernels[k.Name] = k
	}
	for name, c := range map[string]struct {
		kernel string
		spoil  func(*kernel.Kernel, *refute.Hang)
	}{
		"the_bound_is_met": {"inclusive_bound", func(_ *kernel.Kernel, h *refute.Hang) {
			for i, input := range h.Launch.Inputs {
				h.Launch.Inputs[i] = new(big.Int).Rsh(input, uint(input.BitLen()/32))
			}
		}},
		"the_trap_is_too_small":   {"inclusive_bound", func(_ *kernel.Kernel, h *refute.Hang) { clear(h.Traps[0].AtBlocks) }},
		"the_lap_is_half_a_cycle": {"find_root", func(_ *kernel.Kernel, h *refute.Hang) { h.Lap[0].Steps, h.Lap = 1, h.Lap[:1] }},
		"there_is_room":           {"chain_in_any_order", func(_ *kernel.Kernel, h *refute.Hang) { h.Resident = 2 }},
		"blocks_start_in_order":   {"chain_in_any_order", func(k *kernel.Kernel, _ *refute.Hang) { k.Contract.OrderedBlocks = true }},
		"a_thread_is_starved": {"lock_order", func(_ *kernel.Kernel, h *refute.Hang) {
			h.Stem[0].Turns = []kernel.Turn{{Thread: h.Stuck[0], Steps: 1}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			k := *kernels[c.kernel]
			hang := findHang(t, &k, refute.QuickHangs)
			require.NotNil(t, hang)
			c.spoil(&k, hang)
			coqtest.Accepts(t, hangImports()+judged(name, &k, hang, false))
		})
	}
}
