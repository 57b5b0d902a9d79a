package verify

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestGateFailsOnlyOnAChange(t *testing.T) {
	racy := Expectation{Verdict: Refuted, Properties: map[string]Verdict{"race": Refuted, "memory": Unknown}}
	for name, c := range map[string]struct {
		expected     Expectation
		race, memory Verdict
		partial      bool
		standing     Standing
		gate         Verdict
	}{
		"as recorded":            {Expectation{Verdict: Refuted}, Refuted, Unknown, false, Met, Proved},
		"repaired":               {Expectation{Verdict: Refuted}, Proved, Proved, false, Stale, Proved},
		"no longer refuted":      {Expectation{Verdict: Refuted}, Unknown, Proved, false, Changed, Unknown},
		"refuted at last":        {Expectation{Verdict: Unknown}, Refuted, Unknown, false, Changed, Refuted},
		"supported at last":      {Expectation{Verdict: Unsupported}, Unknown, Proved, false, Stale, Proved},
		"supported, and faulty":  {Expectation{Verdict: Unsupported}, Refuted, Proved, false, Changed, Refuted},
		"no longer supported":    {Expectation{Verdict: Unknown}, Unsupported, Unsupported, false, Changed, Unsupported},
		"one is supported":       {Expectation{Verdict: Unsupported, Properties: map[string]Verdict{"race": Unsupported}}, Unknown, Proved, false, Stale, Proved},
		"a proof is lost":        {Expectation{Verdict: Proved}, Unknown, Proved, false, Changed, Unknown},
		"the fault is not asked": {Expectation{Verdict: Refuted}, Proved, Proved, true, Met, Proved},
		"worse in a partial run": {Expectation{Verdict: Unknown}, Refuted, Proved, true, Changed, Refuted},
		"each as recorded":       {racy, Refuted, Unknown, false, Met, Proved},
		"one is repaired":        {racy, Refuted, Proved, false, Stale, Proved},
		"another is refuted":     {racy, Refuted, Refuted, false, Changed, Refuted},
	} {
		k := &Kernel{Expected: &c.expected}
		k.conclude([]Property{{Name: "race", Verdict: c.race}, {Name: "memory", Verdict: c.memory}})
		k.compare(c.partial)
		assert.Equal(t, c.standing, k.Expected.Standing, name)
		assert.Equal(t, c.gate, k.Gate(), name)
		assert.Equal(t, max(c.race, c.memory), k.Verdict, name)
	}
}
