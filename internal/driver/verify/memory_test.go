package verify

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cuq-verifier/cuq/internal/search/refute"
	"github.com/cuq-verifier/cuq/internal/trusted/cache"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

func TestOnlyAnAnswerThatMoreTimeCannotChangeIsKept(t *testing.T) {
	m := &verdictCache{records: cache.Records(t.TempDir())}
	recalled := func(fault kernel.Property, work func(*job)) bool {
		j := jobFor("k", panicking)
		require.True(t, j.lower(t.Context()))
		j.lowered.Kernel.Blocks[0].Terminator = kernel.Abort{Fault: fault}
		return m.reuseOr(j, func() { work(j); j.abandon(judge.Unknown, Finding{Message: "open"}) })
	}
	outOfTime := func(j *job) {
		_, _ = stage(t.Context(), j.clock, 0, func(context.Context) (int, error) { return 0, nil })
	}
	assert.False(t, recalled(kernel.Panic, outOfTime))
	assert.False(t, recalled(kernel.Panic, func(j *job) { j.failure("checking", assert.AnError) }))
	assert.False(t, recalled(kernel.Panic, func(*job) {}))
	assert.True(t, recalled(kernel.Panic, outOfTime))
	assert.False(t, recalled(kernel.Memory, func(*job) {}), "another kernel")
	m.setting = "other tools"
	assert.False(t, recalled(kernel.Panic, func(*job) {}))
}

func TestMoveRenumbersLinesOrFails(t *testing.T) {
	m := &renumbering{
		from: []place{{"a.rs", "a.rs", 3}, {"a.rs", "a.rs", 4}, {"b.rs", "b.rs", 4}},
		to:   []place{{"a.rs", "a.rs", 4}, {"a.rs", "a.rs", 5}, {"b.rs", "b.rs", 4}},
	}
	assert.Equal(t, "(* a.rs:4  x *) (* a.rs:5  y *) (* b.rs:4 *)", m.comments("(* a.rs:3  x *) (* a.rs:4  y *) (* b.rs:4 *)"))
	assert.False(t, m.failed)
	m.advice = []refute.Advice{{{Text: "write `line 3` before line "}, {Line: 3}}, {{Text: "check it before line "}, {Line: 4}}}
	findings := []Finding{{Help: "write `line 3` before line 3"}}
	m.findings(findings)
	assert.Equal(t, "write `line 3` before line 4", findings[0].Help)
	assert.False(t, m.failed)
	m.findings([]Finding{{Help: "check it before line 4"}})
	assert.True(t, m.failed, "the help does not say which file")
}
