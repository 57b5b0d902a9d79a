package prove

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

func TestAStepThatNeverEndsLeavesTimeForTheOthers(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	a := &attempt{explorer: &explorer{solver: &solver{ctx: ctx}}}
	step := func(p kernel.Property, endless bool) func() {
		return func() {
			if endless {
				<-a.solver.ctx.Done()
			}
			if a.solver.ctx.Err() != nil {
				a.open = append(a.open, Obligation{Property: p})
			}
		}
	}
	a.inTurn(step(kernel.Memory, true), step(kernel.Panic, false), step(kernel.Race, false))
	assert.Equal(t, []Obligation{{Property: kernel.Memory}}, a.open)
}
