package prove_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/search/evidence"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

// barriers lists the names of a kernel's calls that order memory.
func barriers(k *kernel.Kernel) (names []int) {
	for _, block := range k.Blocks {
		for _, s := range block.Statements {
			if meet, ok := s.Instruction.(kernel.Meet); ok && meet.Kind == kernel.Sync && !slices.Contains(names, meet.Name) {
				names = append(names, meet.Name)
			}
		}
	}
	return names
}

// without replaces a barrier by a statement that does nothing, so that scripts still fit the kernel.
func without(k *kernel.Kernel, name int) *kernel.Kernel {
	mutant := *k
	mutant.Blocks = slices.Clone(k.Blocks)
	for i, block := range k.Blocks {
		mutant.Blocks[i].Statements = slices.Clone(block.Statements)
		for j, s := range block.Statements {
			if meet, ok := s.Instruction.(kernel.Meet); ok && meet.Name == name {
				mutant.Blocks[i].Statements[j].Instruction = kernel.Assign{Target: meet.Target, Value: term.Zero}
			}
		}
	}
	return &mutant
}

func TestNoFaultyMutantWithoutABarrierIsProved(t *testing.T) {
	t.Parallel()
	for _, name := range provable(t) {
		if strings.Contains(name, "flat/") || strings.HasPrefix(name, "traps/") {
			continue
		}
		t.Run(strings.TrimSuffix(name, ".rs"), func(t *testing.T) {
			t.Parallel()
			k, faulty := load(t, name), 0
			for _, barrier := range barriers(k) {
				mutant := without(k, barrier)
				for _, refutation := range refute.Quick(t.Context(), mutant) {
					faulty++
					result := prove.Prove(t.Context(), mutant, prove.Options{Wanted: []kernel.Property{refutation.Witness.Fault}, IsRefuted: prove.KnownToFault})
					assert.Empty(t, result.Established, "without barrier %d: %s", barrier, refutation.Explanation.Headline)
				}
			}
			assert.Equal(t, len(barriers(k)) > 0, faulty > 0, "some barrier must be needed")
		})
	}
}

// checking asks Coq whether an outline shows these properties of a kernel.
func checking(k *kernel.Kernel, o *outline.Outline, claimed ...kernel.Property) string {
	file := emit.Claims{Proved: claimed}.NewFile()
	emit.DefineKernel(file, k, nil)
	file.Define(emit.OutlineName, coq.Ident("proof_outline"), evidence.Outline(o))
	check := coq.App("check", emit.KernelName, emit.ContractName, emit.OutlineName, coq.ListOf(claimed, emit.Property))
	file.Theorem("checked", coq.App("eq", check, coq.Bool(true)), emit.ByComputation)
	return file.String()
}

func TestCoqRejectsAnOutlineThatShowsTooLittle(t *testing.T) {
	t.Parallel()
	k := load(t, "block/reverse_segments.rs")
	result := prove.Prove(t.Context(), k, prove.Options{})
	require.Empty(t, result.Open)
	coqtest.Accepts(t, checking(k, result.Outline, kernel.Properties...))

	mutant := without(k, barriers(k)[0])
	coqtest.Accepts(t, checking(mutant, result.Outline, kernel.Panic))
	coqtest.Rejects(t, checking(mutant, result.Outline, kernel.Race))
	coqtest.Rejects(t, checking(mutant, result.Outline, kernel.Memory))

	onlyRace := prove.Prove(t.Context(), k, prove.Options{Wanted: []kernel.Property{kernel.Race}})
	coqtest.Accepts(t, checking(k, onlyRace.Outline, kernel.Race))
	coqtest.Rejects(t, checking(k, onlyRace.Outline, kernel.Memory))
}

func TestCoqRejectsAnOutlineThatLeavesAStallOpen(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"warp/three_lane_ring.rs", "block/barrier_by_turns.rs"} {
		k := load(t, name)
		result := prove.Prove(t.Context(), k, prove.Options{})
		require.Equal(t, []kernel.Property{kernel.Race, kernel.Memory, kernel.Panic}, result.Established)
		coqtest.Accepts(t, checking(k, result.Outline, result.Established...))
		coqtest.Rejects(t, checking(k, result.Outline, kernel.Barrier))
	}
}
