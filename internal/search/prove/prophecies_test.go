package prove_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/search/outline"
	"github.com/cuq-verifier/cuq/internal/search/prove"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
)

func TestCoqRejectsAProphecyThatNeedNotComeTrue(t *testing.T) {
	t.Parallel()
	k := load(t, "more_production/compact_ballot.rs")
	result := prove.Prove(t.Context(), k, prove.Options{})
	require.Empty(t, result.Open)
	require.NotEmpty(t, result.Outline.Prophecies)
	// The second clause is a limit on a length, which the proof does without.
	requiring := func(clause *term.Term) *kernel.Kernel {
		changed := *k
		changed.Contract.Requires = slices.Clone(k.Contract.Requires)
		changed.Contract.Requires[1].Body = clause
		return &changed
	}
	coqtest.Accepts(t, checking(requiring(term.One), result.Outline, kernel.Panic))
	// A contract must not decide what a table holds.
	coqtest.Rejects(t, checking(requiring(result.Outline.ResultAt(0, term.Zero)), result.Outline, kernel.Panic))

	unowed := *result.Outline
	unowed.ForProphecies = unowed.ForProphecies[:len(unowed.ForProphecies)-1]
	coqtest.Rejects(t, checking(k, &unowed, kernel.Panic))

	// The kernel's update is no draw from any other cell.
	elsewhere := *result.Outline
	elsewhere.Prophecies = slices.Clone(elsewhere.Prophecies)
	i := slices.IndexFunc(elsewhere.Prophecies, func(p outline.Prophecy) bool { return p.Tickets != nil })
	moved := *elsewhere.Prophecies[i].Tickets
	moved.Offset--
	elsewhere.Prophecies[i].Tickets = &moved
	coqtest.Rejects(t, checking(k, &elsewhere, kernel.Panic))
}
