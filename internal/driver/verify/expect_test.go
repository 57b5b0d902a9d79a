package verify

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cuq-verifier/cuq/internal/trusted/judge"
)

func TestGateFailsOnlyOnAChange(t *testing.T) {
	racy := Expectation{Verdict: judge.Refuted, Properties: map[string]judge.Verdict{"race": judge.Refuted, "memory": judge.Unknown}}
	for name, c := range map[string]struct {
		expected     Expectation
		race, memory judge.Verdict
		partial      bool
		standing     Standing
		gate         judge.Verdict
	}{
		"as recorded":            {Expectation{Verdict: judge.Refuted}, judge.Refuted, judge.Unknown, false, Met, judge.Proved},
		"repaired":               {Expectation{Verdict: judge.Refuted}, judge.Proved, judge.Proved, false, Stale, judge.Proved},
		"no longer refuted":      {Expectation{Verdict: judge.Refuted}, judge.Unknown, judge.Proved, false, Changed, judge.Unknown},
		"refuted at last":        {Expectation{Verdict: judge.Unknown}, judge.Refuted, judge.Unknown, false, Changed, judge.Refuted},
		"supported at last":      {Expectation{Verdict: judge.Unsupported}, judge.Unknown, judge.Proved, false, Stale, judge.Proved},
		"supported, and faulty":  {Expectation{Verdict: judge.Unsupported}, judge.Refuted, judge.Proved, false, Changed, judge.Refuted},
		"no longer supported":    {Expectation{Verdict: judge.Unknown}, judge.Unsupported, judge.Unsupported, false, Changed, judge.Unsupported},
		"one is supported":       {Expectation{Verdict: judge.Unsupported, Properties: map[string]judge.Verdict{"race": judge.Unsupported}}, judge.Unknown, judge.Proved, false, Stale, judge.Proved},
		"a proof is lost":        {Expectation{Verdict: judge.Proved}, judge.Unknown, judge.Proved, false, Changed, judge.Unknown},
		"the fault is not asked": {Expectation{Verdict: judge.Refuted}, judge.Proved, judge.Proved, true, Met, judge.Proved},
		"worse in a partial run": {Expectation{Verdict: judge.Unknown}, judge.Refuted, judge.Proved, true, Changed, judge.Refuted},
		"each as recorded":       {racy, judge.Refuted, judge.Unknown, false, Met, judge.Proved},
		"one is repaired":        {racy, judge.Refuted, judge.Proved, false, Stale, judge.Proved},
		"another is refuted":     {racy, judge.Refuted, judge.Refuted, false, Changed, judge.Refuted},
	} {
		k := &Kernel{Expected: &c.expected}
		k.conclude([]Property{{Name: "race", Verdict: c.race}, {Name: "memory", Verdict: c.memory}})
		k.compare(c.partial)
		assert.Equal(t, c.standing, k.Expected.Standing, name)
		assert.Equal(t, c.gate, k.Gate(), name)
		assert.Equal(t, max(c.race, c.memory), k.Verdict, name)
	}
}

func TestATableThatIsSilentOnTerminationFollowsBarrier(t *testing.T) {
	for _, c := range []struct{ barrier, termination, gate judge.Verdict }{
		{judge.Refuted, judge.Refuted, judge.Proved},
		{judge.Refuted, judge.Unknown, judge.Proved},
		{judge.Unknown, judge.Unknown, judge.Proved},
		{judge.Unknown, judge.Refuted, judge.Refuted},
		{judge.Proved, judge.Unknown, judge.Unknown},
	} {
		k := &Kernel{Expected: &Expectation{Verdict: c.barrier, Properties: map[string]judge.Verdict{"barrier": c.barrier}}}
		k.conclude([]Property{{Name: "barrier", Verdict: c.barrier}, {Name: judge.Termination, Verdict: c.termination}})
		assert.Equal(t, c.gate, k.Gate(), "%v", c)
	}
}
