package refute

import (
	"context"
	"math/big"

	"github.com/cuq-verifier/cuq/internal/interp"
	"github.com/cuq-verifier/cuq/internal/trusted/kernel"
)

// WrongAfter explains the first postcondition that is false once all of a machine's threads have
// returned, or returns nil if it finds none. The first label is at that postcondition.
func WrongAfter(ctx context.Context, k *kernel.Kernel, launch *kernel.Launch, machine *interp.Machine) *Explanation {
	if len(k.Contract.Ensures) == 0 {
		return nil
	}
	e := &ending{subject: newSubject(ctx, k), machine: machine, vars: map[int]*big.Int{}}
	e.Launch = *launch
	for i, p := range k.Contract.Ensures {
		if at, fails := e.failure(p, nil); fails {
			e.Broken, e.At = i, at
			explanation := e.contrast()
			return &explanation
		}
	}
	return nil
}
