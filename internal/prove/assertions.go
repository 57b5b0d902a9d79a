package prove

import (
	"context"

	"github.com/cuq-verifier/cuq/internal/kernel"
	"github.com/cuq-verifier/cuq/internal/outline"
)

// Assertions makes one attempt to rule out the panics of a kernel that has no memory and no
// meetings, and whose assertions are about the values that it computes.
func Assertions(ctx context.Context, k *kernel.Kernel, thorough bool) *Result {
	s := &search{kernel: k, flow: newFlow(k), solver: newSolver(ctx, outline.NewChecker(k, outline.Plan{})), wanted: []kernel.Property{kernel.Panic}}
	s.needs = newNeeds(k, s.flow.whole.blocks, false)
	s.solver.note("%v", k)
	return s.try(strategy{thorough: thorough, keepsFloats: true})
}
