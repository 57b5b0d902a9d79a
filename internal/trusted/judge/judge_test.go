package judge_test

import (
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/search/evidence"
	"github.com/cuq-verifier/cuq/internal/trusted/compiled"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// panics claims that a kernel's only thread panics at its first step.
func panics(ending kernel.Terminator) judge.Searched {
	launch := kernel.Launch{Inputs: slices.Repeat([]*big.Int{big.NewInt(1)}, kernel.DynamicShared)}
	witness := kernel.Witness{Launch: launch, Schedule: []kernel.Turn{{Steps: 1}}}
	return judge.Searched{
		Module: "K", Subject: judge.Subject{Kernel: &kernel.Kernel{Blocks: []kernel.Block{{Terminator: ending}}}},
		Claims:   emit.Claims{Refuted: []kernel.Property{kernel.Panic}},
		Evidence: judge.Evidence{Launch: evidence.Launch(launch), Witnesses: map[kernel.Property]coq.Term{kernel.Panic: evidence.Witness(witness)}},
	}
}

func TestARulingNeedsATheoremThatCoqAccepts(t *testing.T) {
	t.Parallel()
	decision, err := judge.Decide(t.Context(), coqtest.Library(t), panics(kernel.Abort{Fault: kernel.Panic}))
	require.NoError(t, err)
	assert.Equal(t, judge.Ruling{Verdict: judge.Refuted, Theorem: "K.panic_refuted"}, decision.On("panic"))
	assert.Equal(t, judge.Unknown, decision.On("race").Verdict)

	decision, err = judge.Decide(t.Context(), coqtest.Library(t), panics(kernel.Return{}))
	require.ErrorAs(t, err, new(*coq.Rejection))
	assert.Equal(t, judge.Unknown, decision.On("panic").Verdict)
}

func TestADoubtAboutThePTXDecidesNothing(t *testing.T) {
	t.Parallel()
	decision, err := judge.Decide(t.Context(), nil, judge.Compiled{Result: &compiled.Result{Doubts: []compiled.Problem{{}}}})
	require.NoError(t, err)
	assert.Equal(t, judge.Unknown, decision.On(judge.PTX).Verdict)
}
