package prove_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func TestCoqRejectsAWrongRing(t *testing.T) {
	t.Parallel()
	k := load(t, "more_counters/grid_rounds.rs")
	result := prove.Prove(t.Context(), k, prove.Options{})
	require.Empty(t, result.Open)
	proof := result.Outline
	require.Len(t, proof.PhaseRings(), 1)
	coqtest.Accepts(t, checking(k, proof, kernel.Race))
	coqtest.Rejects(t, checking(weakerMutants(k, relaxed)[0], proof, kernel.Race))

	ring := proof.PhaseRings()[0]
	right := *ring
	for _, change := range []func(){
		func() { ring.Givers = term.One },
		func() {
			ring.Deadlines = []outline.Deadline{{Level: outline.OfBlock, After: term.Add(right.Deadlines[0].After, term.One)}}
		},
	} {
		change()
		coqtest.Rejects(t, checking(k, proof, kernel.Race))
		*ring = right
	}
}
