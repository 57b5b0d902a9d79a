package prove_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

type weakening func(kernel.Mode) kernel.Mode

func relaxed(m kernel.Mode) kernel.Mode {
	m.Ordering = kernel.Relaxed
	return m
}

func ofBlockScope(m kernel.Mode) kernel.Mode {
	m.Scope = kernel.Cta
	return m
}

// weakened returns nil unless the instruction is an atomic or a fence that changes.
func weakened(instruction kernel.Instruction, weaken weakening) (changed kernel.Instruction) {
	switch in := instruction.(type) {
	case kernel.Load:
		if in.Mode.Atomic {
			in.Mode = weaken(in.Mode)
		}
		changed = in
	case kernel.Store:
		if in.Mode.Atomic {
			in.Mode = weaken(in.Mode)
		}
		changed = in
	case kernel.Update:
		m := weaken(kernel.Mode{Ordering: in.Success, Scope: in.Scope})
		in.Success, in.Scope = m.Ordering, m.Scope
		changed = in
	case kernel.Fence:
		m := weaken(kernel.Mode{Ordering: in.Ordering, Scope: in.Scope})
		changed = kernel.Fence{Ordering: m.Ordering, Scope: m.Scope}
	}
	if changed == nil || changed == instruction {
		return nil
	}
	return changed
}

// weakerMutants has a copy of k for each atomic or fence that can be weakened.
func weakerMutants(k *kernel.Kernel, weaken weakening) (mutants []*kernel.Kernel) {
	for i, block := range k.Blocks {
		for j, s := range block.Statements {
			if changed := weakened(s.Instruction, weaken); changed != nil {
				mutant := *k
				mutant.Blocks = slices.Clone(k.Blocks)
				mutant.Blocks[i].Statements = slices.Clone(block.Statements)
				mutant.Blocks[i].Statements[j].Instruction = changed
				mutants = append(mutants, &mutant)
			}
		}
	}
	return mutants
}

func TestNoRacyMutantWithAWeakerAtomicIsProved(t *testing.T) {
	t.Parallel()
	racy := 0
	for _, name := range provable(t) {
		if !strings.HasPrefix(name, "sync/") && !strings.HasPrefix(name, "stated/") {
			continue
		}
		k := load(t, name)
		for _, mutant := range slices.Concat(weakerMutants(k, relaxed), weakerMutants(k, ofBlockScope)) {
			for _, refutation := range refute.Quick(t.Context(), mutant) {
				racy++
				result := prove.Prove(t.Context(), mutant, prove.Options{Wanted: []kernel.Property{refutation.Witness.Fault}})
				assert.Empty(t, result.Established, "%s: %s", name, refutation.Explanation.Headline)
			}
		}
	}
	assert.Greater(t, racy, 10)
}

func provedOutline(t *testing.T, name string) (*kernel.Kernel, *outline.Outline) {
	t.Helper()
	k := load(t, name)
	result := prove.Prove(t.Context(), k, prove.Options{})
	require.Empty(t, result.Open)
	require.NotEmpty(t, result.Outline.Protocols)
	coqtest.Accepts(t, checking(k, result.Outline, kernel.Properties...))
	return k, result.Outline
}

func TestCoqRejectsAProtocolOnceAnOrderingIsWeakened(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"sync/mp_release_acquire", "sync/spin_lock_argmax", "sync/ticket_lock", "field/last_block_fixed"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k, proof := provedOutline(t, name+".rs")
			mutants := weakerMutants(k, relaxed)
			require.NotEmpty(t, mutants)
			for _, mutant := range append(mutants, weakerMutants(k, ofBlockScope)[0]) {
				coqtest.Rejects(t, checking(mutant, proof, kernel.Race))
			}
		})
	}
}

func TestCoqRejectsACounterWithTooSmallASupply(t *testing.T) {
	t.Parallel()
	k, proof := provedOutline(t, "sync/compact_atomic_slots.rs")
	proof.Protocols[0].Quota.Supply = term.One
	coqtest.Rejects(t, checking(k, proof, kernel.Panic))
}
