package verify

import (
	"context"
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/coqtest"
	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/emit"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/rust/rustc"
)

func jobFor(name string, lower func(context.Context) (*translation, error)) *job {
	j := newJob(subject{Name: name, lower: lower}, &sources{crate: &rustc.Crate{}}, Options{})
	j.module, j.clock = emit.ModuleName(name), startClock(time.Hour)
	return j
}

// panicking is a kernel whose first step panics.
func panicking(context.Context) (*translation, error) {
	return &translation{Kernel: &kernel.Kernel{Blocks: []kernel.Block{{Terminator: kernel.Abort{Fault: kernel.Panic}}}}}, nil
}

func TestAFailingKernelHidesNoOther(t *testing.T) {
	crashes := jobFor("crashes", func(context.Context) (*translation, error) { panic("oops") })
	crashesLater := jobFor("later", func(context.Context) (*translation, error) { return &translation{}, nil })
	hangs := jobFor("hangs", func(context.Context) (*translation, error) { <-t.Context().Done(); return nil, nil })
	works := jobFor("works", panicking)

	options := Options{Jobs: 1, Timeout: time.Millisecond}
	require.NoError(t, each(t.Context(), []*job{crashes, crashesLater, hangs, works}, options, func(j *job) { j.translate(t.Context()) }))

	for j, message := range map[*job]string{
		crashes:      "cuq failed while translating `crashes`: oops",
		crashesLater: "cuq failed while working on `later`",
		hangs:        "ran out of time while translating `hangs`",
	} {
		assert.Equal(t, judge.Unknown, j.report.Verdict)
		require.Len(t, j.report.Properties, len(kernel.Properties)+1, "the four kinds of fault, and termination")
		assert.Contains(t, j.report.Properties[0].Findings[0].Message, message)
	}
	assert.Contains(t, crashes.report.Properties[0].Findings[0].Notes[0], "job_test.go")
	assert.Contains(t, works.report.Module.Text, "Abort Panic")
}

func TestFalseEvidenceCostsOnlyItsOwnVerdict(t *testing.T) {
	j := jobFor("list", panicking) // also the name of a module of Coq's own
	require.True(t, j.lower(t.Context()))
	launch := kernel.Launch{}
	for range kernel.FirstInput - 1 {
		launch.Inputs = append(launch.Inputs, big.NewInt(1))
	}
	found := material{launch: &launch, refutations: map[kernel.Property]refute.Refutation{}}
	for _, p := range []kernel.Property{kernel.Race, kernel.Panic} {
		found.refutations[p] = refute.Refutation{Witness: kernel.Witness{Launch: launch, Schedule: []kernel.Turn{{Steps: 1}}, Fault: p}}
	}

	j.coq = coqtest.Library(t)
	accepted, decision := j.certify(t.Context(), found)

	assert.Equal(t, judge.Refuted, j.explain("panic", decision, accepted).Verdict)
	assert.Equal(t, "List.panic_refuted", j.explain("panic", decision, accepted).Theorem)
	race := j.explain("race", decision, accepted)
	assert.Equal(t, judge.Unknown, race.Verdict)
	assert.Equal(t, "coqc rejected the evidence on `list`", race.Findings[0].Message)
	assert.NotContains(t, decision.Text, "race_refuted")
}
