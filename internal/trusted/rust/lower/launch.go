package lower

import (
	"slices"

	"github.com/cuq-verifier/cuq/internal/trusted/contract"
	"github.com/cuq-verifier/cuq/internal/trusted/ir"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
	"github.com/cuq-verifier/cuq/internal/trusted/term"
	"github.com/cuq-verifier/cuq/internal/trusted/validate"
)

// assumeLaunch adds what the contract allows, and what is assumed about the launch's shape.
func (l *lowering) assumeLaunch(written *contract.Translation, strict bool) {
	if l.entry.Contract.EarlyExit {
		l.Assume("allow early_exit: a thread that has returned holds no barrier up")
	}
	if l.entry.Contract.SharedRefWrites {
		l.Assume("allow shared_ref_writes: an atomic write through a shared reference is no fault")
	}
	l.AssumeLaunch(written, ir.Launch{Strict: strict, Sized: l.primitives.Sized, OnlyTested: l.assembler.OnlyTested})
}

// dropFlatAxes removes the tests of the y and z sizes that the dialects make, where the contract has them be 1.
func (l *lowering) dropFlatAxes() {
	flat := map[*term.Term]*term.Term{}
	for _, size := range []int{kernel.BlockDimY, kernel.BlockDimZ, kernel.GridDimY, kernel.GridDimZ} {
		isFixed := func(c kernel.Clause) bool {
			return len(c.Binders) == 0 && c.Body == term.Equal(term.Input(size), term.One)
		}
		if slices.ContainsFunc(l.Kernel.Contract.Requires, isFixed) {
			flat[term.Input(size)] = term.One
		}
	}
	l.Kernel.MapTerms(func(t *term.Term) *term.Term { return t.Replace(flat) })
	if err := validate.Optimise(l.Kernel, l.entry.Optimiser); err != nil {
		l.Unsupported("%v", err)
	}
}
