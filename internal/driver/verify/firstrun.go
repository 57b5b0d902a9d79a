package verify

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/cuq-verifier/cuq/coq"
	"github.com/cuq-verifier/cuq/internal/trusted/judge"
	"github.com/cuq-verifier/cuq/theories"
)

// partialProver checks a kernel's modules against a partial library, until one needs the whole.
type partialProver struct {
	theories.Queue
	build func() (*theories.Library, error)
	whole atomic.Pointer[theories.Library]
}

func (p *partialProver) Prove(ctx context.Context, module, text string, theorems []string) error {
	if whole := p.whole.Load(); whole != nil {
		return whole.Prove(ctx, module, text, theorems)
	}
	return p.Queue.Prove(ctx, module, text, theorems)
}

func (t *tools) newProver() judge.Prover {
	if t.library.Partial {
		return &partialProver{Queue: t.pool.NewQueue(), build: t.whole}
	}
	return t.pool.NewQueue()
}

// decide is the stage in which Coq checks a module. What a partial library rejects is tried again
// with the whole, whose compiling takes none of the kernel's time.
func (j *job) decide(ctx context.Context, share float64, check func(context.Context) (judge.Decision, error)) (judge.Decision, error) {
	partial, _ := j.coq.(*partialProver)
	incomplete := partial != nil && partial.whole.Load() == nil
	decision, err := stage(ctx, j.clock, share, check)
	if _, rejected := errors.AsType[*coq.Rejection](err); !rejected || !incomplete {
		return decision, err
	}
	resume := j.clock.pause()
	whole, err := partial.build()
	if resume(); err != nil {
		return decision, err
	}
	partial.whole.Store(whole)
	return stage(ctx, j.clock, share, check)
}
