package waits_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/lowertest"
	"github.com/cuq-verifier/cuq/internal/search/evidence"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/search/waits"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

func search(t *testing.T, k *kernel.Kernel) waits.Result {
	t.Helper()
	ranking := prove.Prove(t.Context(), k, prove.Options{Wanted: []kernel.Property{kernel.Barrier}, Termination: true}).Ranking
	require.NotNil(t, ranking)
	require.NotEmpty(t, ranking.Unranked)
	return waits.Prove(t.Context(), k, ranking.Unranked)
}

func checking(k *kernel.Kernel, proof *waits.Proof) string {
	file := emit.Claims{Proved: kernel.Properties[:1], Termination: emit.TerminationProof, Waits: true}.NewFile()
	emit.DefineKernel(file, k, nil)
	emit.DefineScheduling(file, k)
	file.Define("b", coq.Ident("WaitProof.waiting_argument"), evidence.Waits(proof))
	check := coq.App("WaitCheck.check_waits", emit.KernelName, emit.ContractName, coq.Ident("the_scheduling"),
		coq.App("WaitProof.waiting", coq.Ident("b")), coq.App("WaitProof.waits", coq.Ident("b")))
	file.Theorem("checked", coq.App("eq", check, coq.Bool(true)), emit.ByComputation)
	return file.String()
}

func TestEachWaitThatEndsHasAProofAndNoOther(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"retries.rs", "locks.rs", "signals.rs"} {
		for _, k := range lowertest.File(t, "testdata/"+file) {
			t.Run(k.Name, func(t *testing.T) {
				t.Parallel()
				kind, _, _ := strings.Cut(k.Name, "_")
				lacks, isOpen := map[string]waits.Guarantee{"endless": waits.Nothing, "ordered": waits.OrderedBlocks, "resident": waits.ResidentBlocks}[kind]
				result := search(t, k)
				assert.Equal(t, lacks, result.Lacks)
				require.Equal(t, isOpen, result.Proof == nil, "%+v", result.Culprit)
				if !isOpen {
					coqtest.Accepts(t, checking(k, result.Proof))
				}
			})
		}
	}
}

func named(t *testing.T, file, name string) *kernel.Kernel {
	t.Helper()
	all := lowertest.File(t, "testdata/"+file)
	return all[slices.IndexFunc(all, func(k *kernel.Kernel) bool { return k.Name == name })]
}

func withoutLastWrite(k *kernel.Kernel) *kernel.Kernel {
	mutant := *k
	mutant.Blocks = slices.Clone(k.Blocks)
	for b, block := range slices.Backward(k.Blocks) {
		for i, s := range slices.Backward(block.Statements) {
			if _, loads := s.Instruction.(kernel.Load); kernel.IsAtomic(s.Instruction) && !loads {
				mutant.Blocks[b].Statements = slices.Delete(slices.Clone(block.Statements), i, i+1)
				return &mutant
			}
		}
	}
	return &mutant
}

func TestCoqRejectsAProofOnceItsKernelCanHang(t *testing.T) {
	t.Parallel()
	anyOrder := func(k *kernel.Kernel) *kernel.Kernel {
		mutant := *k
		mutant.Contract.OrderedBlocks = false
		return &mutant
	}
	for _, c := range []struct {
		file, name string
		mutate     func(*kernel.Kernel) *kernel.Kernel
	}{
		{"locks.rs", "nested", withoutLastWrite},
		{"locks.rs", "tickets_in_shared_memory", withoutLastWrite},
		{"signals.rs", "all_threads_poll", withoutLastWrite},
		{"signals.rs", "chain_of_drawn_tiles", withoutLastWrite},
		{"signals.rs", "looking_back", anyOrder},
	} {
		k := named(t, c.file, c.name)
		proof := search(t, k).Proof
		require.NotNil(t, proof, c.name)
		assert.Contains(t, coqtest.Rejects(t, checking(c.mutate(k), proof)), "true = true", c.name)
	}
}

func TestCoqRejectsAProofThatLeavesOutAWait(t *testing.T) {
	t.Parallel()
	k := named(t, "locks.rs", "nested")
	proof := search(t, k).Proof
	require.NotNil(t, proof)
	proof.Waits = nil
	assert.Contains(t, coqtest.Rejects(t, checking(k, proof)), "true = true")
}

func TestOnlyRetriesEndWithoutIndependentThreads(t *testing.T) {
	t.Parallel()
	lock, retry := named(t, "locks.rs", "nested"), named(t, "retries.rs", "reloading")
	lock.Footprint.Arch, retry.Footprint.Arch = "sm_61", "sm_61"
	assert.Equal(t, waits.IndependentThreads, search(t, lock).Lacks)
	assert.NotNil(t, search(t, retry).Proof)
}
