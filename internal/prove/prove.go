// Package prove searches for proof outlines. Start with [Prove].
//
// Nothing here is trusted: a wrong outline only fails its check in Coq.
package prove

import (
	"context"

	"github.com/cuq-verifier/cuq/internal/kernel"
)

// Prove establishes as many of the wanted properties as it can before its context ends.
func Prove(_ context.Context, _ *kernel.Kernel, options Options) *Result {
	result := &Result{}
	for _, property := range options.Wanted {
		result.Open = append(result.Open, Obligation{Property: property, What: "a thread faults"})
	}
	return result
}
