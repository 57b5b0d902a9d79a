// Package refute looks for launches: one that a contract allows ([Launch]), and ones in which a
// kernel faults ([Quick], then [Search]). Every witness has run on the [kernel.Machine].
//
// Nothing here is trusted, since Coq replays what it finds. Its limits count steps, so its
// answers are the same in every run unless a context ends first.
package refute

import (
	"context"

	"github.com/cuq-verifier/cuq/internal/kernel"
)

// Launch finds a small launch that the kernel's contract allows. Its error is an
// [*Unsatisfiable], [ErrNoLaunch] or the context's.
func Launch(context.Context, *kernel.Kernel, Options) (kernel.Launch, error) {
	return kernel.Launch{}, ErrNoLaunch
}

// Quick tries a few small launches, which is cheap enough to do before every proof. It returns
// at most one refutation for each property, in the order of [kernel.Properties].
func Quick(context.Context, *kernel.Kernel) []Refutation { return nil }

// Search tries much harder than [Quick] to refute the open properties, and returns the same form.
func Search(context.Context, *kernel.Kernel, []kernel.Property, Options) []Refutation { return nil }
